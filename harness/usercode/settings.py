"""The statements at the top of a user's file that configure a library.

Only functions travel to a worker, and the file is never run there. Without these statements a
worker would compute in, say, single precision where the user's own Python uses double.
"""

import ast
import linecache
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from harness.usercode.origin import Origins

_SETTER = re.compile(r"(^|\.)set[a-z_]*$|(config|environ)\.update$")
_HARMLESS = ("str", "int", "float", "bool", "dict")  # calls that may be made again


@dataclass(frozen=True)
class Setting:
    source: str  # with the imports that it needs
    values: dict[str, Any]  # of the other names in it

    def apply(self) -> None:
        exec(self.source, dict(self.values))


def settings(origins: Origins, libraries: Collection[str]) -> list[Setting]:
    """Those that concern these libraries or the environment, in the order in which they ran."""
    modules = reversed(origins.user_modules())  # a file's imports run before the rest of it
    return [setting for module in modules for setting in _read(vars(module), {"os", *libraries})]


def _read(scope: dict[str, Any], libraries: set[str]) -> Iterator[Setting]:
    try:
        statements = ast.parse("".join(linecache.getlines(scope.get("__file__") or ""))).body
    except SyntaxError:  # it is being edited
        return
    imports: dict[str, str] = {}
    for statement in statements:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            imports |= _bindings(statement, libraries)
        elif isinstance(statement, ast.Assign | ast.Expr):
            subject = re.split(r"\W", ast.unparse(statement))[0]
            if subject in imports and (source := _repeatable(statement, scope)):
                nodes = ast.walk(ast.parse(source))
                names = sorted({node.id for node in nodes if isinstance(node, ast.Name)})
                lines = [*(imports[name] for name in names if name in imports), source]
                values = {name: scope[name] for name in names if name in scope.keys() - imports}
                yield Setting("\n".join(lines), values)


def _bindings(statement: ast.Import | ast.ImportFrom, libraries: set[str]) -> dict[str, str]:
    """The names that it takes from these libraries, each with an import of its own."""
    home = getattr(statement, "module", None)
    prefix = f"from {home} import" if home else "import"
    return {
        alias.asname or alias.name.partition(".")[0]: f"{prefix} {ast.unparse(alias)}"
        for alias in statement.names
        if (home or alias.name).partition(".")[0] in libraries
    }


def _repeatable(statement: ast.stmt, scope: dict[str, Any]) -> str | None:
    """`a.b = c`, `a[b] = c`, `a.set_b(c)` or `a.config.update(c)`, if c opens or makes nothing."""
    match statement:
        case ast.Assign(targets=[ast.Attribute() | ast.Subscript() as target]):
            with suppress(Exception):  # not all that can be set can be read
                value = eval(ast.unparse(target), scope)
                return f"{ast.unparse(target)} = {ast.literal_eval(repr(value))!r}"
        case ast.Expr(ast.Call() as call) if _SETTER.search(ast.unparse(call.func)):
            inner = [node for node in ast.walk(call) if isinstance(node, ast.Call)][1:]
            if all(ast.unparse(node.func) in _HARMLESS for node in inner):
                return ast.unparse(call)
    return None
