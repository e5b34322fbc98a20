"""Telling the user of failures and warnings, once for each kind."""

from collections import Counter, defaultdict
from textwrap import shorten
from time import monotonic

import numpy as np

from harness.design import describe
from harness.errors import IncompleteRun, kind_of
from harness.execution.program import Fault, Harvest, Outcome
from harness.rows import Failure, Rows
from harness.run.progress import say
from harness.run.request import Request

MAX_KINDS = 8  # shown in each list
HOPELESS_COUNT, HOPELESS_SECONDS = 20, 3.0


class Incidents:
    def __init__(self, request: Request, succeeded: set[str]) -> None:
        self._request = request
        self._succeeded = succeeded  # the methods with a good row, stored or new
        self._began = monotonic()
        self._shown: set[tuple[object, ...]] = set()
        self._failures: Counter[str] = Counter()
        self._failed_cells: set[int] = set()
        self._hopeless: set[str] = set()
        self._warnings: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}

    def note(self, harvest: Harvest) -> None:
        for source, text, count in harvest.warnings:
            self._examples.setdefault((source, kind_of(text)), text)
            self._warnings[source, kind_of(text)] += count
        for outcome in harvest.outcomes:
            if outcome.fault:
                self._note_failure(outcome, outcome.fault)
            if outcome.method not in self._succeeded:
                if any(np.isfinite(values).any() for values in outcome.metrics.values()):
                    self._succeeded.add(outcome.method)
                else:
                    self._failures[outcome.method] += len(outcome.replicates)
                    self._failed_cells.add(outcome.cell)
        slow = monotonic() - self._began > HOPELESS_SECONDS
        for method, count in self._failures.items():
            if method not in self._succeeded | self._hopeless and count >= (
                3 if slow else HOPELESS_COUNT
            ):
                self._hopeless.add(method)
                say(f"The method {method!r} has failed on every replicate so far ({count:,}).")

    def stop_if_hopeless(self, cells: set[int]) -> None:
        """Give up once every method has done nothing but fail, in each of these cells."""
        everything = len(self._hopeless) == len(self._request.design.methods)
        long_enough = monotonic() - self._began > HOPELESS_SECONDS
        if everything and long_enough and not self._succeeded and cells <= self._failed_cells:
            raise IncompleteRun("Stopped, since every method has failed on every replicate.")

    def recap(self, results: Rows) -> None:
        """All the study's failures, and this run's warnings, grouped with counts."""
        groups: defaultdict[tuple[str, str], list[Failure]] = defaultdict(list)
        for failure in results.failures:
            groups[failure.method, kind_of(failure.error)].append(failure)
        failures = []
        for (method, _), group in groups.items():
            cells = len({failure.cell for failure in group})
            where = f"{cells} cells" if cells > 1 else describe(results.design.cells[group[0].cell])
            failures.append((sum(f.count for f in group), f"{method} ({where}): {group[0].error}"))
        _list("Failed replicates (--retry-failed runs them again):", failures)
        _list("Warnings:", [(n, f"{k[0]}: {self._examples[k]}") for k, n in self._warnings.items()])
        for method in results.never_succeeded:
            say(f"The method {method!r} never gave a finite result.")

    def _note_failure(self, outcome: Outcome, fault: Fault) -> None:
        kind = kind_of(fault.message), fault.frames
        if kind in self._shown or len(self._shown) > MAX_KINDS:
            return
        self._shown.add(kind)
        if len(self._shown) > MAX_KINDS:
            say("Further kinds of failure are listed at the end.")
            return
        cell, replicate = self._request.design.cells[outcome.cell], int(outcome.replicates[0])
        command = self._request.replay_command(outcome.cell, outcome.method, replicate)
        where = ", ".join(filter(None, [describe(cell), f"replicate {replicate}"]))
        again = f"\n  To see it again: {command}" if command else ""
        say(f"{outcome.method} failed at {where}:\n{fault}{again}")


def _list(title: str, counted: list[tuple[int, str]]) -> None:
    if counted:
        counted = sorted(counted, key=lambda each: -each[0])
        lines = [f"{count:>9,}  {shorten(text, 200)}" for count, text in counted[:MAX_KINDS]]
        if rest := counted[MAX_KINDS:]:
            lines.append(f"{sum(count for count, _ in rest):>9,}  of {len(rest):,} other kinds")
        say("\n".join([title, *lines]))
