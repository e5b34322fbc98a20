"""Running blocks in a child process, so that a crash or a hang becomes one replicate's row."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

from harness.errors import StudyError
from harness.execution.chunk import GENERATING, IDLE
from harness.execution.process import Abandoned, Died, Process
from harness.execution.program import Block, Fault, Harvest, failed

MAX_IDLE_DEATHS = 5


@dataclass(frozen=True)
class Job:
    """What a sandbox needs for one run."""

    run: str  # unique, so that no two runs share a child
    methods: tuple[str, ...]  # those of the program, in its order
    timeout: float | None
    search_path: list[str]  # the client's `sys.path`, where the child is on the client's machine


def within(seconds: float) -> Callable[[], bool]:
    """A `wanted` for work that is to be abandoned after this long."""
    end = monotonic() + seconds
    return lambda: monotonic() < end


class Sandbox:
    """A child process that holds one program, and is replaced whenever it dies."""

    def __init__(self, job: Job, program: bytes) -> None:
        self.job, self._program = job, program
        self._killed = False
        self._idle_deaths = 0  # in a row
        self._start()

    def run(
        self,
        blocks: Iterable[Block],
        setups: Mapping[str, bytes],
        seconds: float,
        wanted: Callable[[], bool] = lambda: True,
    ) -> Harvest:
        """Work through the blocks for about `seconds`, and hand back those not reached."""
        queue, harvest = deque(blocks), Harvest()
        deadline = None
        while queue and (deadline is None or monotonic() < deadline):
            block = queue.popleft()
            try:
                self._prepare(block, setups, wanted)
                deadline = deadline or monotonic() + seconds
                part = self._ask("run", block, deadline - monotonic(), wanted=wanted)
                self._idle_deaths = 0
            except Died as death:
                self._idle_deaths += death.stage == IDLE
                if self._idle_deaths > MAX_IDLE_DEATHS:
                    raise StudyError(
                        f"The study's process keeps dying outside any replicate: "
                        f"{death.fault.message}."
                    ) from None
                part = self._blame(block, death)
            if isinstance(part, Fault):
                raise RuntimeError(f"The block runner failed:\n{part}")
            harvest.add(part)
            queue.extendleft(reversed(part.rest))
        harvest.rest = list(queue)
        return harvest

    def draw(self, exhibit: int, block: Block, setups: Mapping[str, bytes]) -> Any:
        """An exhibit's panels, or the `Fault` that prevented them."""
        try:
            self._prepare(block, setups, lambda: True)
            return self._ask("draw", exhibit, block, wanted=lambda: True)
        except Died as death:
            return death.fault

    def kill(self) -> None:
        """Stop the work that another thread is waiting for."""
        self._killed = True
        self._process.kill()

    def close(self) -> None:
        self._process.close()

    def _start(self) -> None:
        self._process = Process(self._program, self.job.search_path, self.job.timeout is not None)
        self._loaded = False
        self._setup: str | None = None

    def _restart(self) -> None:
        self._process.close()
        self._start()

    def _prepare(
        self, block: Block, setups: Mapping[str, bytes], wanted: Callable[[], bool]
    ) -> None:
        fault = None if self._loaded else self._receive(wanted)
        self._loaded = True
        if not fault and block.setup and block.setup != self._setup:
            fault = self._ask("use_setup", setups[block.setup], wanted=wanted)
            self._setup = block.setup
        if fault:
            self._restart()
            raise StudyError(f"A worker could not load the study: {fault.message}")

    def _ask(self, name: str, *arguments: Any, wanted: Callable[[], bool]) -> Any:
        self._process.send(name, *arguments)
        return self._receive(wanted)

    def _receive(self, wanted: Callable[[], bool]) -> Any:
        try:
            return self._process.receive(self.job.timeout, wanted)
        except (Died, Abandoned):
            if self._killed:
                raise Abandoned from None
            self._restart()
            raise

    def _blame(self, block: Block, death: Died) -> Harvest:
        """Mark the replicate that was running, if it is known to be at fault; all else is redone.

        A crash counts only the second time, since the first may have been a kill from outside.
        """
        if death.stage == IDLE:
            return Harvest(rest=[block])
        before, rest = block.split(death.first - block.replicates.start)
        running, after = rest.split(death.count)
        blamed = block.methods if death.stage == GENERATING else (self.job.methods[death.stage],)
        others = replace(running, methods=tuple(m for m in block.methods if m not in blamed))
        harvest = Harvest(rest=[part for part in (before, others, after) if part.rows])
        if death.count > 1:
            harvest.rest.insert(0, replace(running, methods=blamed, single=True))
        elif death.fault.status == "crashed" and not block.suspect:
            harvest.rest.insert(0, replace(running, methods=blamed, suspect=True))
        else:
            fault = death.fault.in_generate() if death.stage == GENERATING else death.fault
            harvest.outcomes = [failed(block, method, death.first, fault) for method in blamed]
        return harvest
