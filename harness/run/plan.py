"""What the store lacks, and why."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from harness.execution.program import Block
from harness.run import stored
from harness.run.prepared import Prepared
from harness.store.series import Series
from harness.store.store import Store

_CHANGES = {
    "seed": "the seed changed",
    "generate": "generate changed",
    "score": "score changed",
    "method": "the method {!r} changed",
    "levels": "a level's object changed",
    "setup": "the value of setup changed",
    "strict": "other warnings are now errors",
}


@dataclass
class Plan:
    blocks: list[Block] = field(default_factory=list)
    reused: int = 0
    repeated: int = 0  # rows equal to another cell's, since the method names no factor that differs
    reasons: Counter[str] = field(default_factory=Counter)  # rows to compute

    @property
    def rows(self) -> int:
        return self.reasons.total()

    def sentence(self, reuse: str = "Reusing", compute: str = "computing") -> str:
        reasons = [f"{count:,} {why}" for why, count in self.reasons.most_common() if count]
        only = len(reasons) == 1
        why = reasons[0].partition(" ")[2] if only else ", ".join(reasons)
        work = f"{compute} {self.rows:,} rows ({why})" if self.rows else "nothing to compute"
        repeats = f" {self.repeated:,} more repeat these in other cells." if self.repeated else ""
        text = f"{reuse} {self.reused:,} rows; {work}." if self.reused else f"{work}."
        return text[0].upper() + text[1:] + repeats


def make_plan(
    prepared: Prepared, store: Store, counts: list[int], settled: list[int] | None = None
) -> Plan:
    """The blocks that would bring each cell to its count of replicates.

    Failures among a cell's first `settled` replicates have had their retry in this run.
    """
    plan = Plan()
    home: dict[str, tuple[int, str]] = {}  # the cell that computes each series
    for (cell, method), series in prepared.series.items():
        plan.repeated += counts[cell]
        if series.key not in home or counts[cell] > counts[home[series.key][0]]:
            home[series.key] = cell, method
    earlier = defaultdict(list)
    for series in store.series.values():
        earlier[series.place].append(series)

    gaps: defaultdict[int, dict[str, list[range]]] = defaultdict(dict)
    for key, (cell, method) in home.items():
        series, count = prepared.series[cell, method], counts[cell]
        missing = store.missing(key, count)
        retried = range(settled[cell] if settled else 0, count)
        again = stored.failures(store, key, retried) if prepared.request.retry_failed else []
        why = "not yet run" if key in store.series else _reason(series, earlier[series.place])
        plan.reasons[why] += sum(map(len, missing))
        plan.reasons["failed before"] += sum(map(len, again))
        plan.reused += count - sum(map(len, missing + again))
        plan.repeated -= count
        gaps[cell][method] = missing + again
    for cell, by_method in gaps.items():
        plan.blocks += [prepared.block(cell, *piece) for piece in _overlay(by_method)]
    return plan


def _reason(series: Series, earlier: list[Series]) -> str:
    """Why a series has no rows, judged by the stored one that is most like it."""
    if not earlier:
        return "new"
    differences = (
        [m for m in _CHANGES if old.marks.get(m) != series.marks.get(m)] for old in earlier
    )
    if changed := min(differences, key=len):
        return "as " + _CHANGES[changed[0]].format(series.method)
    return f"stale, as replays of {series.method!r} differ from its stored rows"


def _overlay(gaps: dict[str, list[range]]) -> list[tuple[tuple[str, ...], range]]:
    """Ranges of replicates with the methods that lack them, so that these share each draw."""
    events = sorted(
        (end, method)
        for method, ranges in gaps.items()
        for gap in ranges
        for end in (gap.start, gap.stop)
    )
    pieces: list[tuple[tuple[str, ...], range]] = []
    lacking: set[str] = set()
    start = 0
    for end, toggles in groupby(events, key=lambda event: event[0]):
        if lacking:
            pieces.append(
                (tuple(method for method in gaps if method in lacking), range(start, end))
            )
        for _, method in toggles:
            lacking ^= {method}
        start = end
    return pieces
