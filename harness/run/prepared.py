"""A request made ready to run: its code packed and fingerprinted, and its setups built."""

import random
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from harness.calls import Call, read_call
from harness.design import Cell, describe, identity
from harness.errors import StudyError
from harness.execution.faults import current_filters, fault_of
from harness.execution.guards import GLOBAL_GENERATORS, isolate, reseed
from harness.execution.program import Block, Program, Shared, Stage
from harness.execution.sandbox import Job
from harness.run.request import Request
from harness.store.series import Series
from harness.streams import generator, seed_words
from harness.usercode.digest import digest
from harness.usercode.fingerprint import Fingerprint
from harness.usercode.origin import Origins, versions
from harness.usercode.settings import settings
from harness.usercode.shipping import modules_named, pack


class Prepared:
    """`blocks[cell]` is a cell's block with no work in it; `series[cell, method]` keys its rows."""

    def __init__(self, request: Request) -> None:
        self.request, self.design = request, request.design
        self._origins = Origins()
        self._prints: list[Fingerprint] = []
        self._marks: dict[int, str] = {}  # by the id of a stage or shared value
        self.program = self._program()
        code, needed = pack(self.program, origins := Origins())
        self.libraries = needed | {name.partition(".")[0] for name in self.program.libraries}
        self.packed, _ = pack((settings(origins, self.libraries), code), origins)
        self.job = Job(uuid.uuid4().hex, tuple(self.program.methods), request.timeout, [*sys.path])
        self.setups: dict[str, bytes] = {}
        self._setup_at: dict[str, str] = {}
        self.blocks = [self._block(index, cell) for index, cell in enumerate(self.design.cells)]
        self.series = {
            (block.cell, method): self._series(block, method)
            for block in self.blocks
            for method in self.design.methods
        }
        self.design = replace(self.design, versions=versions(self.libraries))

    def block(self, cell: int, methods: tuple[str, ...], replicates: range) -> Block:
        return replace(self.blocks[cell], methods=methods, replicates=replicates)

    def set_epoch(self, method: str, epoch: int) -> None:
        for block in self.blocks:
            self.series[block.cell, method] = replace(self.series[block.cell, method], epoch=epoch)

    def mark(self, holder: Stage | Shared | None) -> str:
        return self._marks.get(id(holder), "")

    def level_marks(self, cell: Cell) -> str:
        """The fingerprint of the objects behind a cell's labels."""
        levels = self.program.levels
        return digest(*(self.mark(levels[name][identity(cell[name])]) for name in sorted(cell)))

    def _program(self) -> Program:
        study, grid = self.request.study, self.request.grid
        generate = self._stage(study.generate)
        methods = {name: self._stage(study.methods[name]) for name in self.design.methods}
        score = self._stage(study.score) if study.score else None
        levels = {
            name: {identity(label): self._level(name, label) for label in grid.labels(name)}
            for name in grid.factors
        }
        exhibits, offered = [], [*grid.factors, *(["setup"] if study.setup else [])]
        for exhibit in study.exhibits:
            role, fitted, truth = f"the exhibit {exhibit.title!r}", None, None
            if exhibit.fitted:
                fitted = self._stage(study.read_scorer(role, exhibit.fitted))
            if exhibit.truth:
                truth = self._stage(read_call(role, exhibit.truth, offered, None))
            exhibits.append((fitted, truth))
        return Program(
            generate,
            methods,
            score,
            levels,
            exhibits,
            modules=modules_named({name for each in self._prints for name in each.modules}),
            libraries=sorted({name for each in self._prints for name in each.libraries}),
            quoted=[pair for each in self._prints for pair in each.quoted],
            definitions=[value for each in self._prints for value in each.definitions],
            warning_filters=current_filters(),
            float_errors=dict(np.geterr()),
        )

    def _fingerprint(self, value: Any) -> Fingerprint:
        self._prints.append(Fingerprint(value, self._origins, self.request.root))
        return self._prints[-1]

    def _stage(self, call: Call) -> Stage:
        found = self._fingerprint((call.function, call.batched))
        stage = Stage(call, found.generators)
        self._marks[id(stage)] = found.digest
        return stage

    def _level(self, factor: str, label: Any) -> Shared:
        entry = self.request.grid.entry(factor, label)
        if not entry.labelled:
            return Shared(entry.value, [])
        found = self._fingerprint(entry.value)
        level = Shared(entry.value, found.generators)
        self._marks[id(level)] = found.digest
        return level

    def _address(self, cell: Cell, factors: list[str]) -> str:
        levels = sorted(f"{name}={identity(cell[name])}" for name in factors)
        return digest(str(self.design.seed), *levels)

    def _block(self, index: int, cell: Cell) -> Block:
        setup = self.request.study.setup
        address = self._address(cell, self.design.data_factors)
        return Block(
            index, cell, address, self._setup(setup, cell) if setup else None, (), range(0)
        )

    def _setup(self, setup: Call, cell: Cell) -> str:
        """Build a cell's setup, unless another cell has the same, and return its digest."""
        address = self._address(cell, self.request.study.factors_of(setup)) + "/setup"
        if address not in self._setup_at:
            supplies = {name: isolate(v) for name, v in self.request.grid.values(cell).items()}
            supplies["rng"] = generator(seed_words(address, range(1))[0])
            try:
                with _reproducibly(address):
                    value = setup.fill(supplies)
            except Exception as error:
                raise StudyError(f"setup failed at {describe(cell)}:\n{fault_of(error)}") from error
            found = Fingerprint(value, self._origins, self.request.root)
            self.setups[found.digest], needed = pack(Shared(value, found.generators), self._origins)
            self.libraries |= needed
            self._setup_at[address] = found.digest
        return self._setup_at[address]

    def _series(self, block: Block, method: str) -> Series:
        study, program = self.request.study, self.program
        named = study.factors_of(study.generate, study.setup, study.score, study.methods[method])
        cell = {name: block.levels[name] for name in named}
        marks = {
            "seed": str(self.design.seed),
            "generate": self.mark(program.generate),
            "score": self.mark(program.score),
            "method": self.mark(program.methods[method]),
            "levels": self.level_marks(cell),
            "setup": digest(block.setup or "", *sorted(self.design.data_factors)),
        }
        return Series(method, cell, marks | self._strictness)

    @cached_property
    def _strictness(self) -> dict[str, str]:
        """A mark for the warnings that are turned into failures, if there are any."""
        strict = [str(each) for each in self.program.warning_filters if each[0] == "error"]
        strict += [kind for kind, mode in self.program.float_errors.items() if mode == "raise"]
        return {"strict": digest(*sorted(strict))} if strict else {}


@contextmanager
def _reproducibly(address: str) -> Iterator[None]:
    """One BLAS thread and seeded global generators, all given back as they were."""
    from threadpoolctl import threadpool_limits

    states = np.random.get_state(), random.getstate()
    reseed(GLOBAL_GENERATORS, address, 0)
    try:
        with threadpool_limits(1):
            yield
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])
