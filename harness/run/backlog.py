"""The work that is left, cut into tasks by its measured cost."""

from collections import defaultdict, deque
from collections.abc import Iterable

import numpy as np

from harness.execution.program import Block

SHORTEST, USUAL, LONGEST = 0.04, 0.5, 2.0  # a task's seconds, which an interruption loses
TASK_SECONDS = 0.01  # what one costs the client; with many threads, tasks grow so that it keeps up
MAX_BLOCKS = 256  # in a task


class Backlog:
    """Serves untried cells first, and then the cell with the most seconds of work left.

    So every cell is measured early, and the run ends with short tasks from all of them.
    """

    def __init__(self, blocks: Iterable[Block], cells: int) -> None:
        self._queues: defaultdict[int, deque[Block]] = defaultdict(deque)
        self._rows = np.zeros(cells)
        self._cost = np.full(cells, np.nan)  # seconds per row
        self._urgency = np.full(cells, -1.0)  # seconds left; infinite if untried, -1 if empty
        self._guess: float | None = None  # the cost of the cell measured last
        self.put_back(list(blocks))

    def __bool__(self) -> bool:
        return bool(self._queues)

    @property
    def seconds_per_row(self) -> float | None:
        """The mean cost of the rows that are left."""
        if self._guess is None or not self._rows.any():
            return self._guess
        known = self._cost[~np.isnan(self._cost)].mean()
        return float(np.average(np.nan_to_num(self._cost, nan=known), weights=self._rows))

    def take(self, threads: int) -> tuple[list[Block], float]:
        """The next task: its blocks, and the seconds after which it should hand back the rest."""
        rows = self._rows.sum()
        longest = min(LONGEST, max(USUAL, 4 * threads * TASK_SECONDS))
        left = rows * (self.seconds_per_row or 0)
        target = min(longest, max(SHORTEST, threads * TASK_SECONDS, left / (3 * threads)))
        blocks: list[Block] = []
        room, guessed_rows = target, rows / (2 * threads)  # a guess may not starve other threads
        while self and len(blocks) < MAX_BLOCKS:
            cell = int(self._urgency.argmax())
            block, measured = self._queues[cell][0], not np.isnan(self._cost[cell])
            cost = self._cost[cell] if measured else self._guess or 1e-9
            fitting = room / cost if measured else min(room / cost, guessed_rows)
            count = int(fitting / len(block.methods))
            if blocks and count < min(len(block.replicates), fitting / room * target / 4):
                break  # a sliver of a block would waste the fixed cost of a stack
            head, tail = self._queues[cell].popleft().split(max(1, count))
            if tail.rows:
                self._queues[cell].appendleft(tail)
            blocks.append(head)
            self._rows[cell] -= head.rows
            self._rank(cell, cost)
            room -= head.rows * cost
            guessed_rows -= 0 if measured else head.rows
            if room <= 0 or guessed_rows <= 0 or self._guess is None:
                break
        return blocks, 2 * target

    def put_back(self, blocks: list[Block]) -> None:
        for block in reversed(blocks):
            self._queues[block.cell].appendleft(block)
            self._rows[block.cell] += block.rows
            self._rank(block.cell, np.nan_to_num(self._cost[block.cell], nan=np.inf, posinf=np.inf))

    def learn(self, costs: dict[int, float]) -> None:
        for cell, cost in costs.items():
            self._cost[cell] = self._guess = cost
            self._rank(cell, cost)

    def _rank(self, cell: int, cost: float) -> None:
        self._urgency[cell] = self._rows[cell] * cost if self._rows[cell] else -1.0
        if not self._rows[cell]:
            self._queues.pop(cell, None)
