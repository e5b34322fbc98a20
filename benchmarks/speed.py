"""Time everything that users call, small and large, as whole processes.

    python benchmarks/speed.py [--only PATTERN] [--repeat 3] [--baseline CASE=COMMAND ...]

A baseline's runs alternate with those of its case. Times are medians, and memory is the peak of
the largest process. Needs a Unix.
"""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PYTHON = shlex.quote(sys.executable)
RATEBENCH = shlex.quote(str(Path(sys.executable).with_name("ratebench")))
STUDIES, FITS = (shlex.quote(str(HERE / name)) for name in ("studies.py", "fits.py"))
ANALYSIS = (
    "import harness; r = harness.load('out'); r.summary(), r.rates(), r.comparisons(), r.measures()"
)


@dataclass(frozen=True)
class Case:
    """A command, timed in a fresh folder after the `before` command has run there."""

    command: str
    before: str = ""
    self_timed: bool = False  # it prints its own seconds, which leave out imports and data


def run(words: str, report: bool = False) -> str:
    return f"{RATEBENCH} run {words} -o out {'' if report else '--no-report'}"


def afterwards(name: str, study: str, first: str = "true") -> dict[str, Case]:
    """What users do with a finished run."""
    done = f"{first} && {run(study)}"
    return {
        f"{name}-resume": Case(run(study), done),
        f"{name}-plan": Case(f"{RATEBENCH} plan {study} -o out", done),
        f"{name}-report": Case(f"{RATEBENCH} report out", done),
        f"{name}-analysis": Case(f"{PYTHON} -c {shlex.quote(ANALYSIS)}", done),
    }


def cases() -> dict[str, Case]:
    def listed(command: str) -> list[str]:
        lines = subprocess.check_output(command, shell=True, text=True).splitlines()
        return [line.split()[0] for line in lines]

    new = f"{RATEBENCH} new study.py"
    ten_million = f"{STUDIES}:assessed --replicates 1250000"
    return {
        "help": Case(f"{RATEBENCH} --help"),
        "list": Case(f"{RATEBENCH} list"),
        "starter": Case(run("study.py"), new),
        "starter-with-report": Case(run("study.py", report=True), new),
        "starter-python": Case(f"{PYTHON} -c 'import study; study.study.run(report=False)'", new),
        **afterwards("starter", "study.py", new),
        "mean": Case(run(f"{STUDIES}:mean --replicates 250000")),
        "mean-batched": Case(run(f"{STUDIES}:mean_batched --replicates 250000")),
        "mean-10000-cells": Case(run(f"{STUDIES}:mean --set n=2:10001 --replicates 10")),
        **afterwards("million", f"{STUDIES}:assessed --replicates 125000"),
        "ten-million": Case(run(ten_million)),
        **afterwards("ten-million", ten_million),
        **{name: Case(run(name)) for name in listed(f"{RATEBENCH} list")},
        "density-tables": Case(run("density --set n=200,500,1000 --replicates 1000")),
        "density-large": Case(run("density --set n=50000")),
        "additive-large": Case(run("additive --set n=50000")),
        **afterwards("additive", "additive"),
        **{
            name: Case(f"{PYTHON} {FITS} {name}", self_timed=True)
            for name in listed(f"{PYTHON} {FITS}")
        },
    }


def measure(case: Case) -> tuple[float, float]:
    """Seconds and megabytes."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        options = {"shell": True, "cwd": folder, "stdout": log, "stderr": log}
        subprocess.run(case.before, check=True, **options)
        began = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(case.command, **options).pid, 0)
        seconds = time.perf_counter() - began
        log.seek(0)
        printed = log.read()
    if status:
        sys.exit(f"{case.command} failed:\n{printed}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return float(printed) if case.self_timed else seconds, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--only", default=".*", help="a regular expression for whole names of cases"
    )
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--baseline", action="append", default=[], metavar="CASE=COMMAND")
    options, known = parser.parse_args(), cases()
    baselines = dict(each.split("=", 1) for each in options.baseline)
    if strangers := baselines.keys() - known.keys():
        parser.error(f"no case {strangers.pop()}; choose from {', '.join(known)}")
    print(f"{'case':<24}{'seconds':>9}{'MB':>7}{'baseline':>10}{'ratio':>7}")
    for name, case in known.items():
        if re.fullmatch(options.only, name):
            pair = [case, Case(baselines[name])] if name in baselines else [case]
            ours, *theirs = zip(
                *([measure(each) for each in pair] for _ in range(options.repeat)), strict=True
            )
            seconds = statistics.median(each[0] for each in ours)
            line = f"{name:<24}{seconds:>9.3f}{max(each[1] for each in ours):>7.0f}"
            for runs in theirs:
                baseline = statistics.median(each[0] for each in runs)
                line += f"{baseline:>10.2f}{baseline / seconds:>7.1f}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
