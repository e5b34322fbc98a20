"""Running a block of replicates in this process. Nothing here knows of Dask."""

import math
import pickle
from collections.abc import Callable, Iterator, MutableSequence
from contextlib import contextmanager
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from harness.design import Level
from harness.errors import kind_of
from harness.execution.chunk import COUNT, GENERATING, IDLE, STAGE, Chunk, Context
from harness.execution.faults import caught_warnings
from harness.execution.guards import GLOBAL_GENERATORS, DrawWatch, checksum, isolate
from harness.execution.program import Block, Harvest, Program, Shared
from harness.exhibits import Curve, Surface, panels
from harness.stacks import item

MAX_STACK, MAX_PLAIN = 1024, 4096  # replicates in a chunk
STACK_BYTES = 4 * 2**20  # of data in a stack, so that its temporaries stay in the cache
STACK_SECONDS, PLAIN_SECONDS = 1.0, 0.1  # a stack has fixed costs to spread; a plain chunk has few
NEAR = 0.2  # a relative difference in a level that should leave a replicate's cost much the same


class BlockRunner:
    """Cuts blocks into chunks, and redoes them with a guard if they touched shared state.

    The two guards, reseeding the global generators and copying the levels and setup for each
    call, change no result of code that does not need them. So only code seen to need them pays.
    """

    def __init__(
        self,
        program: Program,
        position: MutableSequence[int] | None = None,
        on_error: Callable[[BaseException], None] = lambda error: None,
        always_seed: bool = False,
    ) -> None:
        self._pristine = program
        self._context = Context(program, None, position or [IDLE, 0, 0], on_error)
        self._always_seed = always_seed
        self._draws_globally = False
        self._sizes: dict[tuple[int, tuple[str, ...]], int] = {}
        self._latest: Block | None = None
        self._setup = b""
        self._restore()

    def use_setup(self, packed: bytes) -> None:
        self._setup = packed
        self._context.setup = None  # free the last one first
        self._context.setup = pickle.loads(packed)

    def run(self, block: Block, seconds: float) -> Harvest:
        """Run at least one replicate, and go on for about `seconds`."""
        deadline = perf_counter() + seconds
        before = self._checksum(block)
        harvest, rest = Harvest(), block
        first_visit = (block.cell, block.methods) not in self._sizes
        if first_visit and self._latest and _alike(block, self._latest):
            self._sizes[block.cell, block.methods] = self._sizes[self._latest.cell, block.methods]
        with self._environment() as warned:
            while True:
                rest = self._advance(rest, harvest, warned)
                finished = not rest.rows or bool(harvest.rest) or perf_counter() > deadline
                if (finished or first_visit) and self._checksum(block) != before:
                    self._context.copied = True
                    self._restore()
                    return self.run(block, seconds)
                if finished:
                    break
                first_visit = False
        harvest.rest += [rest] if rest.rows else []
        return harvest

    def draw(self, index: int, block: Block) -> dict[str, Curve | Surface]:
        """An exhibit's picture of the block's one method and replicate, or of its truth."""
        context = replace(self._context, seeded=True, copied=True)
        chunk, (fitted, truth) = Chunk(context, block), context.program.exhibits[index]
        replicate = block.replicates.start
        with self._environment():
            context.position[STAGE], context.position[COUNT] = GENERATING, 1
            if truth and not block.methods:
                shared = context.shared(block).items()
                return panels(truth.call.fill({name: isolate(each.value) for name, each in shared}))
            assert fitted
            stacked = context.stacked(block)
            unit = block.replicates if stacked else replicate
            generate, rng = chunk.bind_generate(stacked)
            data = generate(rng(unit), unit, None)
            result = chunk.bind_method(block.methods[0], stacked)(isolate(data), unit, None)
            if stacked:
                result, data = (
                    item(result, 0),
                    item(data, 0) if "data" in fitted.call.names else None,
                )
            return panels(chunk.bind(fitted, "exhibit", False)(result, replicate, data))

    def _advance(self, block: Block, harvest: Harvest, warned: dict[Any, Any]) -> Block:
        """Run the next chunk into `harvest`, and return what is left of the block."""
        context, key = self._context, (block.cell, block.methods)
        stacked = context.stacked(block)
        # One global generator cannot give each replicate of a stack its own stream.
        one_by_one = block.single or (stacked and self._draws_globally)
        chunks = math.ceil(len(block.replicates) / (1 if one_by_one else self._sizes.get(key, 1)))
        head, tail = block.split(math.ceil(len(block.replicates) / chunks))
        count = len(head.replicates)
        context.seeded = self._draws_globally or count == 1 or (self._always_seed and not stacked)
        watch = None if context.seeded else DrawWatch(self._generators(block))
        warned.clear()
        began = perf_counter()
        chunk = Chunk(context, head).run()
        each = (perf_counter() - began) / count
        if watch and watch.tripped():
            self._draws_globally = True
            return self._advance(block, harvest, warned)

        size = (
            min(MAX_STACK, STACK_SECONDS / each)
            if stacked
            else min(MAX_PLAIN, PLAIN_SECONDS / each)
        )
        self._sizes[key] = max(1, int(min(size, STACK_BYTES * count / (chunk.weight or 1))))
        self._latest = block
        in_methods = sum(float(o.seconds.sum()) for o in chunk.outcomes if not o.fault)
        for outcome in chunk.outcomes:
            outcome.overhead = max(0.0, each - in_methods / count)
        harvest.outcomes += chunk.outcomes
        harvest.warnings += [(source, *found) for (source, _), found in warned.items()]
        harvest.costs[block.cell] = each / (len(block.methods) - len(chunk.unfinished) or 1)
        if chunk.unfinished:
            harvest.rest.append(replace(head, methods=chunk.unfinished))
        return tail

    @contextmanager
    def _environment(self) -> Iterator[dict[tuple[str, str], tuple[str, int]]]:
        """Apply the user's settings for warnings, and count those raised, by source and kind."""
        program, position = self._context.program, self._context.position
        methods = list(program.methods)
        warned: dict[tuple[str, str], tuple[str, int]] = {}

        def count(message: Warning, category: type, *_: Any) -> None:
            stage, text = position[STAGE], f"{category.__name__}: {message}"
            source = methods[stage] if stage >= 0 else "generate"
            example, seen = warned.get((source, kind_of(text)), (text, 0))
            warned[source, kind_of(text)] = example, seen + 1

        try:
            with (
                caught_warnings(program.warning_filters, count),
                np.errstate(**program.float_errors),
            ):
                yield warned
        finally:
            position[STAGE] = IDLE

    def _generators(self, block: Block) -> list[Any]:
        program = self._context.program
        stages = [program.generate, program.score, *program.methods.values()]
        holders: list[Any] = [*stages, *self._context.shared(block).values()]
        return [*GLOBAL_GENERATORS, *(g for each in holders if each for g in each.generators)]

    def _checksum(self, block: Block) -> int | None:
        if self._context.copied:
            return 0
        return checksum([each.value for each in self._context.shared(block).values()])

    def _restore(self) -> None:
        """Start again from the levels and the setup as they arrived."""

        def fresh(level: Shared) -> Shared:
            keep = [*GLOBAL_GENERATORS, *level.generators]
            return replace(level, value=isolate(level.value, keep))

        factors = self._pristine.levels.items()
        levels = {name: {key: fresh(each) for key, each in f.items()} for name, f in factors}
        self._context.program = replace(self._pristine, levels=levels)
        if self._setup:
            self.use_setup(self._setup)


def _alike(block: Block, other: Block) -> bool:
    """Whether one's chunk size will do for the other. Otherwise a lone replicate goes first."""

    def near(a: Level, b: Level) -> bool:
        numbers = not isinstance(a, str) and not isinstance(b, str)
        return a == b or (numbers and math.isclose(float(a), float(b), rel_tol=NEAR))

    levels = block.levels.values(), other.levels.values()
    return block.methods == other.methods and all(map(near, *levels))
