"""Scheduling, against a simulated clock."""

import heapq

import numpy as np
import pytest

from harness.execution.program import Block
from harness.run.backlog import Backlog


def simulate(costs, replicates, threads):
    """Each cell's replicates as they were run, and the share of the time that threads were busy."""
    whole = [Block(cell, {}, "", None, ("m",), range(replicates)) for cell in range(len(costs))]
    backlog, running, now = Backlog(whole, len(costs)), [], 0.0
    ran = [[] for _ in costs]
    while backlog or running:
        while backlog and len(running) < threads:
            blocks, budget = backlog.take(threads)
            spent, rest, learnt = 0.0, [], {}
            for block in blocks:
                cost = costs[block.cell]
                head, tail = block.split(max(0, int(np.ceil((budget - spent) / cost))))
                ran[block.cell] += head.replicates
                spent += head.rows * cost
                learnt |= {block.cell: cost} if head.rows else {}
                rest += [tail] if tail.rows else []
            heapq.heappush(running, (now + spent + 0.005, id(rest), rest, learnt))
        now, _, rest, learnt = heapq.heappop(running)
        backlog.learn(learnt)
        backlog.put_back(rest)
    return ran, replicates * sum(costs) / (now * threads)


@pytest.mark.parametrize("threads", [2, 32])
@pytest.mark.parametrize("seed", range(4))
def test_unequal_cells_run_once_each_and_keep_the_threads_busy(threads, seed):
    rng = np.random.default_rng(seed)
    costs = 10 ** rng.uniform(-4, -1, size=rng.integers(1, 30))
    replicates = int(30 * threads / costs.sum()) + 1
    ran, busy = simulate(costs.tolist(), replicates, threads)
    assert all(sorted(each) == list(range(replicates)) for each in ran)
    assert busy > 0.9
