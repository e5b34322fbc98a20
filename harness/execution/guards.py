"""Keeping replicates apart when code changes its input or draws from a global generator."""

import copy
import dataclasses
import io
import pickle
import random
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from harness.stacks import rebuild
from harness.streams import generator, seed_words
from harness.usercode.shipping import Pickler, global_generator

IMMUTABLE = frozenset(
    {type(None), bool, int, float, complex, str, bytes, range, *np.sctypeDict.values()} - {np.void}
)
GLOBAL_GENERATORS = [global_generator(0), global_generator(1)]


def isolate(value: Any, keep: Iterable[Any] = GLOBAL_GENERATORS) -> Any:
    """A deep copy that shares read-only arrays, and the generators in `keep`."""
    kind = type(value)
    if kind is np.ndarray and not value.dtype.hasobject:
        return value.copy("K") if value.flags.writeable else value
    if kind in IMMUTABLE:
        return value
    if kind is dict:
        return {k: v if type(v) in IMMUTABLE else isolate(v, keep) for k, v in value.items()}
    if kind is tuple or (
        isinstance(value, tuple) and hasattr(kind, "_make") and not hasattr(value, "__dict__")
    ):
        return rebuild(value, [isolate(member, keep) for member in value])
    memo = {id(each): each for each in keep}
    if dataclasses.is_dataclass(kind):
        for member in getattr(value, "__dict__", {}).values():
            if type(member) is np.ndarray and not member.flags.writeable:
                memo[id(member)] = member
    return copy.deepcopy(value, memo)


def checksum(values: list[Any]) -> int | None:
    """A number that changes when any of the values is changed in place."""
    if all(type(value) in IMMUTABLE for value in values):
        return 0
    file = io.BytesIO()
    arrays: list[pickle.PickleBuffer] = []
    try:
        Pickler(file, protocol=5, buffer_callback=arrays.append).dump(values)
    except Exception:  # they came in a pickle, so this too is a change
        return None
    views = [file.getbuffer(), *(array.raw() for array in arrays if not array.raw().readonly)]
    return hash(tuple(map(zlib.crc32, views)))


def reseed(generators: Iterable[Any], address: str, replicate: int) -> None:
    """Give each generator a stream of its own for this replicate."""
    for index, each in enumerate(generators):
        words = seed_words(f"{address}/global {index}", range(replicate, replicate + 1))[0]
        if isinstance(each, random.Random):
            each.seed(words.tobytes())
        elif isinstance(each, np.random.RandomState):
            each.seed(words.view(np.uint32))
        else:
            seed = generator(words).bit_generator.seed_seq
            # With the seed too, from which `spawn` and SciPy's samplers derive other generators.
            each.bit_generator.__setstate__(type(each.bit_generator)(seed).__getstate__())


class DrawWatch:
    """Tells whether anything has drawn from some generators, or seeded them."""

    def __init__(self, generators: list[Any]) -> None:
        self._generators = [each for each in generators if type(each) is not random.SystemRandom]
        for each in self._generators:
            each.random()  # else code that seeds and draws could end in the state it began in
        self._before = self._states()

    def tripped(self) -> bool:
        return self._states() != self._before

    def _states(self) -> list[Any]:
        return [_state(each) for each in self._generators]


def _state(each: Any) -> Any:
    if isinstance(each, random.Random):
        return each.getstate()
    legacy = isinstance(each, np.random.RandomState)
    return pickle.dumps(each.get_state(legacy=False) if legacy else each.bit_generator)
