"""Kill a run at random moments, and compare its rows with those of an undisturbed run.

python benchmarks/soak.py [--kills 100] [--seed 0]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

STUDY = """
import os
import time
import numpy as np
from harness import Study, batched

def paced(x, replicate):
    time.sleep(float(os.environ["PACE"]))
    if replicate % 97 == 5:
        raise ValueError("a failure that must be stored exactly once")
    return np.median(x) + np.random.normal()

study = Study(
    grid={"n": [10, 100, 1000]},
    generate=lambda rng, n: rng.normal(size=n),
    methods={"paced": paced, "stacked": batched(lambda x: x.mean(axis=1))},
)
"""
REPLICATES_PER_KILL = 400


def soak(folder: Path, kills: int, seed: int) -> tuple[Counter[str], pa.Table, pa.Table]:
    """The kills by victim, and the rows of the disturbed and the undisturbed run."""
    rng, done = random.Random(seed), Counter[str]()
    (folder / "study.py").write_text(STUDY)

    def start(out: str, pace: float) -> psutil.Popen:
        command = [sys.executable, "-P", "-c", "from harness.cli import main; main()"]
        command += ["run", "study.py", "--no-report", "-o", out, "--workers", "2"]
        command += ["--replicates", str(REPLICATES_PER_KILL * kills)]
        environment = psutil.Process().environ() | {"PACE": str(pace)}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return psutil.Popen(command, cwd=folder, env=environment, **quiet)

    run = start("disturbed", 0.005)
    while done.total() < kills:
        time.sleep(rng.uniform(0.3, 3))
        assert run.poll() is None, f"the run ended by itself, with status {run.returncode}"
        victim, workers = rng.choice(["client", "worker", "both"]), run.children()
        if victim != "client":
            if not workers:
                continue
            with suppress(psutil.NoSuchProcess):
                rng.choice(workers).kill()
        if victim != "worker":
            run.kill()
            run.wait()
            run = start("disturbed", 0.005)
        done[victim] += 1
    run.terminate()
    run.wait()
    tables = []
    for out in ("disturbed", "undisturbed"):
        assert start(out, 0).wait() == 0
        tables.append(pq.read_table(folder / out / "results.parquet").drop_columns("seconds"))
    return done, tables[0], tables[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as scratch:
        done, disturbed, undisturbed = soak(Path(scratch), **vars(parser.parse_args()))
    same = disturbed.equals(undisturbed)
    print(f"{dict(done)}: {len(disturbed):,} rows, {'identical' if same else 'DIFFERENT'}")
    sys.exit(0 if same else 1)
