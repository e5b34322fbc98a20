"""What runs on a Dask worker: a thread that borrows a sandbox, and no code of the user's."""

import pickle
import sys
import zlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np

from harness.errors import StudyError
from harness.execution import pool
from harness.execution.program import Block
from harness.execution.sandbox import Job
from harness.streams import generator, seed_words


@cache
def signature() -> dict[str, str]:
    """What must be the same here as on the client, for the rows to be the same."""
    rng = generator(seed_words("signature", range(1))[0])
    draws = [
        *(rng.random(9), rng.normal(size=999), rng.exponential(size=99), rng.gamma(0.7, size=99)),
        *(rng.integers(99, size=9), rng.permutation(9), rng.choice(99, 9, replace=False)),
        *(rng.standard_t(5, 9), rng.beta(2, 3, 9), rng.binomial(99, 0.4, 9), rng.poisson(30, 9)),
    ]
    return {
        "Python": "{}.{}".format(*sys.version_info),
        "ratebench": version("ratebench"),
        "NumPy": f"{zlib.crc32(np.concatenate(draws).astype(np.float32).tobytes()):08x}",
    }


def complaints(expected: dict[str, str], libraries: Iterable[str]) -> list[str]:
    """Why this worker cannot run the study."""
    found = [
        f"lacks {name}" for name in libraries if name not in sys.modules and not find_spec(name)
    ]
    for name, here in signature().items():
        if here != expected[name] and name == "NumPy":
            found.append(f"has NumPy {np.__version__}, which draws other numbers than the client's")
        elif here != expected[name]:
            found.append(f"has {name} {here}, not {expected[name]}")
    return found


def run_task(
    expected: dict[str, str],
    job: Job,
    program: bytes,
    setups: dict[str, bytes],
    blocks: list[Block],
    seconds: float,
) -> bytes:
    from distributed import get_worker

    worker = get_worker()
    key = worker.get_current_task()
    if problems := complaints(expected, ()):  # it joined after the client last looked
        raise StudyError(f"The worker {worker.address} {' and '.join(problems)}.")

    def wanted() -> bool:
        task = worker.state.tasks.get(key)
        closing = worker.status.name in ("closing", "closed", "failed")
        return task is not None and task.state != "cancelled" and not closing

    with pool.borrow(job, program) as sandbox:
        return pickle.dumps(sandbox.run(blocks, setups, seconds, wanted), protocol=5)
