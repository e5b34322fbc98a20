"""What is sent to run a block of replicates, and what comes back."""

import traceback
from dataclasses import dataclass, field, replace
from textwrap import indent
from types import FunctionType, ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from harness.calls import Call
from harness.design import Cell

Frame = tuple[str, int, str]  # file, line and function
Filter = tuple[str, str, str, str, str]  # action, text, category's module and name, and module


@dataclass(frozen=True)
class Stage:
    """A user's function, with the random generators that it reaches other than through `rng`."""

    call: Call
    generators: list[Any]


@dataclass(frozen=True)
class Shared:
    """A level or a value of `setup`, with the random generators inside it."""

    value: Any
    generators: list[Any]


@dataclass(frozen=True)
class Program:
    """The code of a study."""

    generate: Stage
    methods: dict[str, Stage]
    score: Stage | None
    levels: dict[str, dict[str, Shared]]  # by factor, then by the identity of the label
    exhibits: list[tuple[Stage | None, Stage | None]]  # fitted and truth
    modules: dict[str, ModuleType]  # the user's own, where a function imports them when called
    libraries: list[str]  # likewise
    quoted: list[tuple[FunctionType, dict[str, Any]]]  # globals named only in a formula or query
    definitions: list[Any]  # the functions and classes of the study's own file
    warning_filters: list[Filter]
    float_errors: dict[str, Any]  # as `np.seterr` takes them


@dataclass(frozen=True)
class Block:
    """Consecutive replicates of some methods in one cell."""

    cell: int
    levels: Cell
    address: str  # of the random streams: the seed, and the levels that the data depend on
    setup: str | None  # the digest of the cell's value of `setup`
    methods: tuple[str, ...]
    replicates: range
    single: bool = False  # a stack of these died, so they run one at a time
    suspect: bool = False  # this replicate killed a process once; a second time is its own fault

    @property
    def rows(self) -> int:
        return len(self.replicates) * len(self.methods)

    def split(self, count: int) -> tuple[Self, Self]:
        head, tail = self.replicates[:count], self.replicates[count:]
        return replace(self, replicates=head), replace(self, replicates=tail)


@dataclass(frozen=True)
class Fault:
    status: str
    message: str
    frames: tuple[Frame, ...] = ()  # the user's part of the traceback

    def in_generate(self) -> Self:
        """As it is stored with every method, which is not to blame for it."""
        return replace(self, message=f"In generate: {self.message}")

    def __str__(self) -> str:
        """With the lines of source, which only the client has."""
        lines = traceback.format_list([traceback.FrameSummary(*frame) for frame in self.frames])
        return "".join(lines) + indent(self.message, "  ")


@dataclass
class Outcome:
    """Rows of one cell and method that have the same metrics, or the same fault."""

    cell: int
    method: str
    replicates: NDArray[np.int64]
    seconds: NDArray[np.float64]  # in the method itself
    metrics: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    fault: Fault | None = None
    overhead: float = 0.0  # seconds per replicate in `generate`, `score` and the harness


@dataclass
class Harvest:
    """What some blocks gave in the time allowed."""

    outcomes: list[Outcome] = field(default_factory=list)
    rest: list[Block] = field(default_factory=list)  # not reached
    warnings: list[tuple[str, str, int]] = field(default_factory=list)  # source, text, count
    costs: dict[int, float] = field(default_factory=dict)  # a cell's latest seconds per row

    def add(self, other: Self) -> None:
        self.outcomes += other.outcomes
        self.warnings += other.warnings
        self.costs |= other.costs


def failed(block: Block, method: str, replicate: int, fault: Fault) -> Outcome:
    return Outcome(block.cell, method, np.array([replicate]), np.array([np.nan]), fault=fault)
