"""What a function's code says, apart from its comments, docstrings and layout."""

import ast
import dis
import linecache
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@dataclass(frozen=True)
class Reading:
    text: str
    globals: list[str]
    names: list[str]  # of globals and attributes
    strings: list[str]
    imports: list[tuple[str, int, tuple[str, ...]]]  # module, level, and the names taken from it


def read(code: CodeType) -> Reading:
    """Read a function and those nested in it."""
    return _read(code, code.co_filename)


@lru_cache(maxsize=4096)
def _read(code: CodeType, file: str) -> Reading:
    """`file` is for the cache: code from two files may be equal, and only one have its source."""
    global_names, imports = set(), []
    names: set[str] = set()
    strings: list[str] = []
    for inner in _nested(code):
        steps = [step for step in dis.get_instructions(inner) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                global_names.add(step.argval)
            elif step.opname == "LOAD_CONST" and isinstance(step.argval, str):
                strings.append(step.argval)
            elif step.opname == "IMPORT_NAME":
                level, members = (earlier.argval for earlier in steps[index - 2 : index])
                imports.append((step.argval, level, members or ()))
        names.update(inner.co_names)
        if "import_module" in inner.co_names:
            words = [word for word in inner.co_consts if isinstance(word, str)]
            imports += [(word, 0, ()) for word in words if word.replace(".", "_").isidentifier()]
    node = _definition(code)
    text = _normal_form(node) if node else _bytecode(code)
    return Reading(text, sorted(global_names), sorted(names), strings, imports)


def formula(function: Callable[..., Any]) -> str:
    """A name for an axis: a lambda's expression, or the function's name."""
    code = getattr(function, "__code__", None)
    node = _definition(code) if code else None
    if isinstance(node, ast.Lambda):
        return re.sub(r"\b(np|numpy|math)\.", "", ast.unparse(node.body))
    if code and code.co_name == "<lambda>":
        return f"f({', '.join(code.co_varnames[: code.co_argcount])})"
    return getattr(function, "__name__", "x")


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _definition(code: CodeType) -> Definition | None:
    """The function's syntax tree, if its source is at hand and still compiles to this code."""
    linecache.checkcache(code.co_filename)
    codes, nodes = _parse("".join(linecache.getlines(code.co_filename)))
    if code not in codes:
        return None
    named = [node for node in nodes.get(code.co_firstlineno, []) if _name(node) == code.co_name]
    if len(named) > 1:  # lambdas that share a line: take the innermost that holds the code
        spans = [(line, column) for line, _, column, end in code.co_positions() if end]
        named = [node for node in named if spans and all(_holds(node, span) for span in spans)]
    return named[-1] if named else None


@lru_cache(maxsize=256)
def _parse(source: str) -> tuple[set[CodeType], dict[int, list[Definition]]]:
    """A file's code objects, and its definitions by first line, outermost first."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            codes = set(_nested(compile(tree, "", "exec", dont_inherit=True)))
    except SyntaxError:
        return set(), {}
    nodes: dict[int, list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
            nodes.setdefault(first, []).append(node)
    for definitions in nodes.values():
        for definition in definitions:
            _strip(definition)
    return codes, nodes


def _name(node: Definition) -> str:
    return getattr(node, "name", "<lambda>")


def _holds(node: Any, position: tuple[Any, Any]) -> bool:
    body = node.body
    return (body.lineno, body.col_offset) <= position < (body.end_lineno, body.end_col_offset)


def _strip(node: Definition) -> None:
    """Drop a function's docstring and annotations."""
    if not isinstance(node, ast.Lambda):
        node.returns = None
        if ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
        for argument in ast.iter_child_nodes(node.args):
            if isinstance(argument, ast.arg):
                argument.annotation = None


def _normal_form(node: Definition) -> str:
    body = node.body if isinstance(node.body, list) else [node.body]
    return "\n".join(map(ast.unparse, [node.args, *body]))


def _bytecode(code: CodeType) -> str:
    """For code typed at a prompt, or whose file has changed since it was loaded."""

    def constant(value: Any) -> Any:
        if isinstance(value, frozenset):
            return sorted(map(repr, value))
        return _bytecode(value) if isinstance(value, CodeType) else value

    parts = (code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames)
    return repr((*parts, [constant(value) for value in code.co_consts]))
