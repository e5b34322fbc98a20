"""One pass over a few replicates: generate, then each method and its score."""

from collections.abc import Callable, MutableSequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from time import perf_counter
from typing import Any

import numpy as np

from harness.design import identity
from harness.execution.faults import fault_of
from harness.execution.guards import GLOBAL_GENERATORS, IMMUTABLE, isolate, reseed
from harness.execution.metrics import columns, named
from harness.execution.program import Block, Outcome, Program, Shared, Stage, failed
from harness.stacks import Items, item, stack, weight
from harness.streams import Streams, generator, seed_words

# The position says what is running, for whoever must find out after a crash or a hang.
STAGE, FIRST, COUNT = range(3)
IDLE, GENERATING = -2, -1  # other stages are indices into the program's methods
PATIENCE = 2.0  # seconds of one replicate's methods after which they are handed in

Unit = Any  # a replicate's number, or the range of a stack
Bound = Callable[[Any, Unit, Any], Any]  # takes the first argument, the unit, and the data


@dataclass
class Context:
    """What every chunk of a block runs with."""

    program: Program
    setup: Shared | None
    position: MutableSequence[int]
    on_error: Callable[[BaseException], None]
    seeded: bool = False  # reseed the global generators before each call
    copied: bool = False  # give each call its own copy of the levels and the setup

    def shared(self, block: Block) -> dict[str, Shared]:
        levels = self.program.levels
        found = {name: levels[name][identity(label)] for name, label in block.levels.items()}
        return found | ({"setup": self.setup} if self.setup else {})

    def stacked(self, block: Block) -> bool:
        program = self.program
        stages = [program.generate, program.score, *(program.methods[m] for m in block.methods)]
        return any(stage and stage.call.batched for stage in stages)


class Chunk:
    """Runs a block whole: as one stack if any of its functions is batched, else one by one."""

    def __init__(self, context: Context, block: Block) -> None:
        self.context, self.block = context, block
        self.outcomes: list[Outcome] = []
        self.unfinished: tuple[str, ...] = ()  # methods that a slow replicate did not reach
        self.weight = 0  # of the stack of data, in bytes
        self._shared = context.shared(block)
        self._returned: dict[str, list[tuple[int, float, Any]]] = {m: [] for m in block.methods}

    def run(self) -> "Chunk":
        block, position = self.block, self.context.position
        stacked = self.context.stacked(block)
        generate, rng = self.bind_generate(stacked)
        steps = [self._step(method, stacked) for method in block.methods]
        alone = len(block.replicates) == 1
        position[COUNT] = len(block.replicates) if stacked else 1
        for unit in [block.replicates] if stacked else block.replicates:
            position[FIRST] = unit.start if isinstance(unit, range) else unit
            position[STAGE] = GENERATING
            began = perf_counter()
            try:
                data = generate(rng(unit), unit, None)
            except BaseException as error:
                self._fail(error, unit, block.methods, generating=True)
                continue
            if stacked:
                self.weight = weight(data)
            if alone:  # handing in means generating again, so that must be the smaller part
                hand_in = perf_counter() + max(PATIENCE, 5 * (perf_counter() - began))
            for index, step in enumerate(steps):
                if alone and perf_counter() > hand_in:
                    self.unfinished = block.methods[index:]
                    break
                step(data, unit)
        position[STAGE] = IDLE
        for method, returned in self._returned.items():
            for _, alike in groupby(returned, key=lambda row: tuple(row[2])):
                self._tabulate(method, list(alike))
        return self

    def bind_generate(self, stacked: bool) -> tuple[Bound, Callable[[Unit], Any]]:
        return self.bind(self.context.program.generate, "data", stacked), self._streams("data")

    def bind_method(self, name: str, stacked: bool) -> Bound:
        return self.bind(self.context.program.methods[name], f"method {name}", stacked)

    def bind(self, stage: Stage, stream: str, stacked: bool) -> Bound:
        """The user's function with its named parameters filled, for one replicate or a stack."""
        function, names = stage.call.function, stage.call.names
        shared = {name: self._shared[name] for name in names if name in self._shared}
        hidden = [*stage.generators, *(g for each in shared.values() for g in each.generators)]
        generators = list({id(each): each for each in [*GLOBAL_GENERATORS, *hidden]}.values())
        fixed = {name: each.value for name, each in shared.items()}
        as_taken = _as_stack if stage.call.batched else lambda value: value

        varying: dict[str, Callable[[Unit, Any], Any]] = {}
        if "rng" in names:
            streams = self._streams(stream)
            varying["rng"] = lambda unit, _: streams(unit)
        if "replicate" in names:
            varying["replicate"] = lambda unit, _: unit if type(unit) is int else np.array(unit)
        if "data" in names:
            varying["data"] = lambda _, data: isolate(as_taken(data))
        for name in shared if self.context.copied else ():
            if type(fixed[name]) not in IMMUTABLE:
                varying[name] = partial(_fresh, fixed.pop(name), generators)
        seeded, address = self.context.seeded, f"{self.block.address}/{stream}"

        def call(first: Any, unit: Unit, data: Any) -> Any:
            if seeded:
                reseed(generators, address, unit if type(unit) is int else unit.start)
            if not varying:
                return function(first, **fixed)
            return function(first, **fixed, **{k: get(unit, data) for k, get in varying.items()})

        def each(first: Any, unit: range, data: Any) -> Items:
            return Items(
                isolate(call(item(first, i), replicate, item(data, i) if "data" in names else None))
                for i, replicate in enumerate(unit)
            )

        if stage.call.batched:
            return lambda first, unit, data: call(_as_stack(first), unit, data)
        return each if stacked else call

    def _streams(self, stream: str) -> Callable[[Unit], Any]:
        replicates = self.block.replicates
        words, offset = seed_words(f"{self.block.address}/{stream}", replicates), replicates.start

        def streams(unit: Unit) -> Any:
            if type(unit) is int:
                return generator(words[unit - offset])
            return Streams([generator(each) for each in words])

        return streams

    def _step(self, name: str, data_stacked: bool) -> Callable[[Any, Unit], None]:
        """A function that fits and scores one method on a unit's data, and records the result."""
        program, position = self.context.program, self.context.position
        index = list(program.methods).index(name)
        stacked = any(
            stage and stage.call.batched for stage in (program.methods[name], program.score)
        )
        method = self.bind_method(name, stacked)
        score = program.score and self.bind(program.score, "score", stacked)
        record = self._returned[name].append

        def step(data: Any, unit: Unit) -> None:
            position[STAGE] = index
            try:
                argument = isolate(data)
                began = perf_counter()
                result = method(argument, unit, None)
                seconds = perf_counter() - began
                if score:
                    result = score(result, unit, data)
                if stacked:
                    self._record_stack(name, unit, seconds / len(unit), result)
                else:
                    record((unit, seconds, named(result)))
            except BaseException as error:
                self._fail(error, unit, (name,))

        def stepwise(data: Any, unit: range) -> None:
            try:
                singles = [item(data, i) for i in range(len(unit))]
            except BaseException as error:
                return self._fail(error, unit, (name,))
            for replicate, single in zip(unit, singles, strict=True):
                position[FIRST], position[COUNT] = replicate, 1
                step(single, replicate)
            position[FIRST], position[COUNT] = unit.start, len(unit)
            return None

        return stepwise if data_stacked and not stacked else step

    def _record_stack(self, method: str, unit: range, seconds: float, result: Any) -> None:
        if isinstance(result, Items):
            rows = zip(unit, result, strict=True)
            self._returned[method] += [(r, seconds, named(each)) for r, each in rows]
        else:
            metrics = columns(named(result), len(unit))
            times = np.full(len(unit), seconds)
            replicates = np.arange(unit.start, unit.stop)
            self.outcomes.append(Outcome(self.block.cell, method, replicates, times, metrics))

    def _tabulate(self, method: str, rows: list[tuple[int, float, Any]]) -> None:
        """Make an outcome of rows with the same metrics; one that holds no numbers fails alone."""
        replicates, seconds, returned = zip(*rows, strict=True)
        try:
            metrics = columns({k: [each[k] for each in returned] for k in returned[0]}, len(rows))
        except Exception as error:
            if len(rows) == 1:
                self._fail(error, replicates[0], (method,))
            else:
                self._tabulate(method, rows[: len(rows) // 2])
                self._tabulate(method, rows[len(rows) // 2 :])
        else:
            outcome = Outcome(
                self.block.cell, method, np.array(replicates), np.array(seconds), metrics
            )
            self.outcomes.append(outcome)

    def _fail(
        self, error: BaseException, unit: Unit, methods: tuple[str, ...], generating: bool = False
    ) -> None:
        """Record one replicate's failure, or halve a stack until the bad replicates are alone."""
        if type(unit) is int or len(unit) == 1:
            self.context.on_error(error)
            fault, replicate = fault_of(error), unit if type(unit) is int else unit.start
            fault = fault.in_generate() if generating else fault
            self.outcomes += [failed(self.block, method, replicate, fault) for method in methods]
            return
        error.__traceback__ = None  # its frames hold the stack's arrays
        position = self.context.position
        position[STAGE] = IDLE
        for half in replace(self.block, methods=methods).split(len(unit) // 2):
            while half.methods:
                chunk = Chunk(self.context, half).run()
                self.outcomes += chunk.outcomes
                half = replace(half, methods=chunk.unfinished)
        position[FIRST], position[COUNT] = unit.start, len(unit)


def _fresh(value: Any, generators: list[Any], unit: Unit, data: Any) -> Any:
    return isolate(value, generators)


def _as_stack(value: Any) -> Any:
    return stack(value) if type(value) is Items else value
