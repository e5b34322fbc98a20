"""Filling the parameters of a user's function by name."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from harness.errors import StudyError
from harness.stacks import batched

GENERATOR = "a random generator"


@dataclass(frozen=True)
class Call:
    """A user's function, and the names that it takes after its first argument."""

    function: Callable[..., Any]
    names: tuple[str, ...]
    batched: bool

    def fill(self, supplies: Mapping[str, Any], *first: Any) -> Any:
        return self.function(*first, **{name: supplies[name] for name in self.names})


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # some built-in functions, such as max, have no signature
        return [inspect.Parameter("args", inspect.Parameter.VAR_POSITIONAL)]


def read_call(role: str, function: Any, offered: Collection[str], first: str | None) -> Call:
    """Check that `function` can be given the `first` argument, and the rest from `offered`."""
    if not callable(function):
        raise StudyError(f"{role} must be a function, not {type(function).__name__}.")
    is_batched = isinstance(function, batched)
    function = function.function if is_batched else function
    rest = parameters(function)
    if first:
        if not rest or rest[0].kind > inspect.Parameter.VAR_POSITIONAL:
            raise StudyError(f"{role} must take {first} as its first argument; add it.")
        if first == GENERATOR and (name := rest[0].name) in offered:
            raise StudyError(
                f"The first argument of {role} is {first}, so it cannot be {name!r}; put a "
                "parameter for it in front."
            )
        rest = rest[1:]
    names = []
    for parameter in rest:
        name = parameter.name
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.default is not parameter.empty:
            if name in offered:
                raise StudyError(
                    f"The parameter {name!r} of {role} has a default and is also a name that the "
                    "study supplies; remove the default, or wrap the function in a lambda that "
                    "says which is meant."
                )
        elif name not in offered:
            raise StudyError(
                f"Nothing supplies the parameter {name!r} of {role}; {_remedy(name, first)}, or "
                f"use one of {', '.join(offered)}."
            )
        elif parameter.kind == parameter.POSITIONAL_ONLY:
            raise StudyError(f"The parameter {name!r} of {role} is filled by name; remove the '/'.")
        else:
            names.append(name)
    return Call(function, tuple(names), is_batched)


def _remedy(name: str, first: str | None) -> str:
    if name in ("rng", "setup", "data", "replicate"):
        return "remove it"
    unpack = ", unpack it from the first argument" * (first not in (None, GENERATOR))
    return f"give it a default, add it to the grid{unpack}"
