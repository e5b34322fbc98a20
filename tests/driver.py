"""A throwaway project folder in which tests drive the real command."""

import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from textwrap import dedent

import psutil
import pyarrow.parquet as pq

COMMAND = [sys.executable, "-P", "-c", "from harness.cli import main; main()"]
HEADER = """
import os
import numpy as np
from harness import *

def tally(*words):
    with open(os.environ["TALLY"], "a") as file:
        print(*words, file=file)
"""


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.out = self.folder / "results" / "study"
        tally = str(self.folder / "tally.txt")
        # Python trusts a cached module whose source has the same size and whole second.
        self.env = os.environ | {"TALLY": tally, "PYTHONDONTWRITEBYTECODE": "1"}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))

    def study(self, text):
        self.write("study.py", HEADER + dedent(text))

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def start(self, *words, command=COMMAND, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        words = [*command, *map(str, words)]
        return subprocess.Popen(words, cwd=self.folder, env=self.env, **pipes | options)

    def call(self, *words, status=0, **options):
        """All that the command printed."""
        return finish(self.start(*words, **options), status)

    def run(self, *words, **options):
        return self.call("run", "study.py", "--no-report", *words, **options)

    def tallies(self):
        """How often each line was tallied since the last look."""
        path = Path(self.env["TALLY"])
        lines = path.read_text().splitlines() if path.exists() else []
        if lines:  # else a writer may just have opened it
            path.unlink()
        return Counter(lines)

    def rows(self, out=None):
        return rows(self.folder / out if out else self.out)

    def parts(self):
        return sorted((self.out / "store").glob("[0-9]*.parquet"))


def rows(out):
    """A run's rows without their timings."""
    return pq.read_table(Path(out) / "results.parquet").drop_columns("seconds").to_pylist()


def finish(process, status=0):
    try:
        printed = "".join(filter(None, process.communicate(timeout=120)))
    finally:
        process.kill()
    assert process.returncode == status, printed
    assert "Traceback" not in printed, printed
    return printed


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
