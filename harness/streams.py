"""Random streams that are addressed by name and replicate, so that order never matters."""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import PCG64, Generator, Philox, SeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import NDArray


def seed_words(address: str, replicates: range) -> NDArray[np.uint64]:
    """256 bits for each replicate, shape (replicates, 4).

    They are the output of the Philox cipher, keyed by the address, at counter `replicate`.
    """
    key = int.from_bytes(hashlib.sha256(address.encode()).digest()[:16])
    cipher = Philox(key=key, counter=replicates.start)
    return cipher.random_raw(4 * len(replicates)).reshape(-1, 4)


def generator(words: NDArray[np.uint64]) -> Generator:
    return Generator(PCG64(_Seed(words)))  # type: ignore[arg-type]


class _Seed(ISpawnableSeedSequence):
    """Words that are random already, and so skip the hashing that is most of a generator's cost."""

    _sequence: SeedSequence | None = None

    def __init__(self, words: NDArray[np.uint64]) -> None:
        self.words = words

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> NDArray[Any]:
        if n_words == 4 and dtype is np.uint64:
            return self.words
        return self._hashed().generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> list[Any]:
        return self._hashed().spawn(n_children)

    def _hashed(self) -> SeedSequence:
        self._sequence = self._sequence or SeedSequence(self.words.tolist())
        return self._sequence


class Streams:
    """The `rng` of a batched function: a sequence of generators, one to a replicate.

    It also draws from all of them at once: `rng.normal(size=n)` has shape (replicates, n), and
    row r is what the plain form of the study would have drawn in replicate r.
    """

    def __init__(self, generators: list[Generator]) -> None:
        self._generators = generators

    def __len__(self) -> int:
        return len(self._generators)

    def __getitem__(self, index: int) -> Generator:
        return self._generators[index]

    def __iter__(self) -> Iterator[Generator]:
        return iter(self._generators)

    def __getattr__(self, name: str) -> Callable[..., NDArray[Any]]:
        if name.startswith("_"):
            raise AttributeError(name)
        draw = getattr(Generator, name)
        return lambda *args, **kwargs: np.array([draw(rng, *args, **kwargs) for rng in self])
