"""The batched form: functions that take a whole stack of replicates at once."""

from collections.abc import Callable, Mapping
from functools import update_wrapper
from typing import Any

import numpy as np


class batched:
    """Mark `generate`, a method or `score` as taking a stack of replicates.

    A stack is an array whose first axis runs over replicates, a tuple or dict of stacks, or any
    other object whose `[i]` is replicate i. `rng` becomes a `Streams` and `replicate` an array.
    Batched and plain functions may be mixed in one study.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function, updated=())
        self.function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


class Items(list[Any]):
    """What a plain function returned for each replicate of a stack."""


def rebuild(like: tuple[Any, ...], members: list[Any]) -> tuple[Any, ...]:
    """A tuple, or a named tuple of the same type as `like`."""
    return like._make(members) if hasattr(like, "_make") else tuple(members)


def item(stacked: Any, index: int) -> Any:
    """One replicate of a stack."""
    if isinstance(stacked, tuple):
        return rebuild(stacked, [item(member, index) for member in stacked])
    if isinstance(stacked, Mapping):
        return {name: item(member, index) for name, member in stacked.items()}
    return stacked[index]


def stack(items: list[Any]) -> Any:
    """The inverse of `item`. Anything but numbers and arrays of one shape stays a list."""
    first = items[0]
    if isinstance(first, tuple):
        return rebuild(first, [stack(list(members)) for members in zip(*items, strict=True)])
    if isinstance(first, Mapping):
        return {name: stack([each[name] for each in items]) for name in first}
    numeric = all(type(each) is np.ndarray or np.isscalar(each) for each in items)
    return np.array(items) if numeric and len(set(map(np.shape, items))) == 1 else list(items)


def weight(value: Any, depth: int = 6) -> int:
    """Roughly the bytes that a stack holds."""
    if isinstance(size := getattr(value, "nbytes", None), int):
        return size
    if isinstance(value, Mapping):
        value = list(value.values())
    members = value if isinstance(value, list | tuple) else getattr(value, "__dict__", {}).values()
    return 8 + sum(weight(member, depth - 1) for member in members) if depth else 8
