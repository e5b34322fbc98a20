"""What a study found, in sentences, and how it was run."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from harness.analysis.records import Fit
from harness.report.escaping import line
from harness.report.layout import text
from harness.report.rounding import bare, count, duration, fixed
from harness.report.tables import theory
from harness.report.view import Family, View

MOST_NAMED = 4
VERDICTS = {
    "matches": "Matches",
    "faster": "Faster than",
    "slower": "Slower than",
    "inconclusive": "Inconclusive about",
}


class Finding(NamedTuple):
    lead: str
    sentences: list[str]
    warning: bool = False


def unfinished(view: View) -> str:
    """The notice at the top of an unfinished run; empty for a finished one."""
    if view.results.complete:
        return ""
    wanted = sum(view.design.replicates) * len(view.design.methods)
    return (
        f"This run is unfinished: {len(view.results):,} of {wanted:,} results are in, "
        "and every number below may change."
    )


def size(view: View) -> str:
    cells, methods = len(view.design.cells), len(view.design.methods)
    replicates = (
        f"{_span(view.design.replicates)} replicate{'s' * (max(view.design.replicates) > 1)}"
    )
    return f"{count(cells, 'cell')}, {count(methods, 'method')}, {replicates}"


def findings(view: View) -> list[Finding]:
    found = [Finding(f"Slope of {f.subject}", list(_rates(view, f))) for f in view.families]
    for estimand in view.results.estimands:
        found.append(Finding(f"Estimates of {view.estimand(estimand)}", _nominal(view, estimand)))
    for metric in view.metrics:
        sentences = [*_winners(view, metric), *_minima(view, metric)] or _extent(view, metric)
        sentences += [*_ratios(view, metric), *_agreement(view, metric)]
        found.append(Finding(f"Mean {view.label(metric)}", sentences))
    failed = list(_failures(view))
    found.append(Finding("Failures", failed or ["No replicate failed."], bool(failed)))
    found.append(Finding("To check", list(suspicions(view)), warning=True))
    found.append(Finding("Precision", list(_cautions(view)), warning=True))
    return [finding for finding in found if finding.sentences]


def suspicions(view: View) -> Iterator[str]:
    """Results that more often come from a slip in the study than from its subject."""
    results, twins = view.results, defaultdict(list)
    summaries = [results.summaries(m) for m in results.summarized if results.has_replicates(m)]
    for method in view.design.methods:
        own = [each for by_key in summaries for key, each in by_key.items() if key[1] == method]
        found = [each for each in own if each.ok > 2]
        if any(each.mcse for each in found):
            twins[tuple(each[:2] for each in found)].append(method)
        elif not all(each.mean.is_integer() for each in found):
            yield f"Every replicate of {method} is alike; does the study set a seed of its own?"
    for methods in twins.values():
        if len(methods) > 1:
            yield f"The results of {_listed(methods)} are identical throughout."


def provenance(view: View) -> list[tuple[str, str]]:
    design = view.design
    replicates = f"{_span(design.replicates)} in each cell"
    if goal := design.precision:
        bounds = [f"{100 * goal.relative:g}% of it"] if goal.relative else []
        bounds += [f"{goal.absolute:g}"] if goal.absolute else []
        replicates += ", until the Monte Carlo error of each metric's mean is within "
        replicates += " or ".join(bounds)
    seconds = view.results.summaries("seconds").values()
    total = sum(each.mean * each.ok for each in seconds if each.ok)
    facts = [
        *((view.label(factor), levels(view, factor)) for factor in design.factors),
        ("Cells", f"{len(design.cells):,}"),
        ("Methods", ", ".join(map(line, design.methods))),
        ("Replicates", replicates),
        ("Seed", str(design.seed)),
        ("Started", design.started.replace("T", " ")),
        ("Time in methods", f"{duration(total)}, over all workers" if total else ""),
        ("Versions", ", ".join(f"{name} {number}" for name, number in design.versions.items())),
    ]
    return [fact for fact in facts if fact[1]]


def levels(view: View, factor: str) -> str:
    """A factor's levels; a long run of numbers by its ends."""
    shown = [text(level) for level in view.levels[factor]]
    if len(shown) > 12 and factor in view.numeric:
        return f"{', '.join(shown[:3])}, …, {shown[-1]} ({len(shown):,} values)"
    return ", ".join(shown)


def _span(counts: list[int]) -> str:
    return " to ".join(f"{end:,}" for end in sorted({min(counts), max(counts)}))


def _rates(view: View, family: Family) -> Iterator[str]:
    """One sentence for each verdict, then for bending and for the slopes' differences."""
    fits = [fit for fit in family.fits if not math.isnan(fit.slope.value)]
    judged = replace(family, fits=[fit for fit in family.fits if fit.verdict])
    for verdict, words in VERDICTS.items():
        if alike := [fit for fit in fits if fit.verdict == verdict]:
            claimed = theory(alike[0]) if len({fit.theory for fit in alike}) == 1 else "rate"
            if verdict in ("faster", "slower") and all((fit.theory or 0) > 0 for fit in alike):
                words = f"Grows {words.lower()}"
            yield f"{words} the claimed {claimed}{_which(view, judged, alike)}: {_slopes(alike)}."
    if unclaimed := _ranges((f.method, *f.slope[:2]) for f in fits if f.verdict is None):
        yield f"With no rate claimed: {unclaimed}."
    if unfitted := [fit for fit in family.fits if math.isnan(fit.slope.value)]:
        yield f"No slope could be fitted{_which(view, family, unfitted)}."
    if bent := [fit for fit in fits if fit.bends]:
        yield f"The curve bends{_which(view, family, bent)}: these sizes are not yet asymptotic."
    gaps = [gap for fit in fits if (gap := view.gap(fit))]
    if gaps := [gap for gap in gaps if not math.isnan(gap.difference.p_value)]:
        differ = sum(gap.difference.p_value < 0.05 for gap in gaps)
        sizes = _range([gap.difference[:2] for gap in gaps])
        beyond = f"{'beyond' if differ else 'within'} Monte Carlo error"
        beyond += f" in {differ} of {len(gaps)} comparisons" * (0 < differ < len(gaps))
        yield f"Slopes differ from those of {gaps[0].versus} by {sizes}, {beyond}."


def _slopes(fits: list[Fit]) -> str:
    return f"slope{'s' * (len(fits) > 1)} {_range([fit.slope[:2] for fit in fits])}"


def _which(view: View, family: Family, fits: list[Fit]) -> str:
    """Some of a family's fits in words, such as " for joint and oracle where snr = 7"."""
    everything = _by_method(family.fits)
    named = len(everything) < len(view.methods(family.metric))
    owners = f" for {_listed(list(everything))}" * named
    if len(fits) == len(family.fits):
        return owners + f" in all {len(fits)} fits" * (len(fits) > 1)
    places = defaultdict(list)
    for method, own in _by_method(fits).items():
        chosen = [cell for fit in own for cell in fit.cells]
        among = [cell for fit in everything[method] for cell in fit.cells]
        places[view.region(chosen, among)].append(method)
    if None in places or len(places) > 2 or sum(len(place or "") for place in places) > 60:
        return f"{owners} in {len(fits)} of {len(family.fits)} fits"
    return ", and".join(
        f" for {_listed(methods)}" * (named or len(methods) < len(everything))
        + (f" where {place}" if place else " throughout" * (len(places) > 1))
        for place, methods in sorted(places.items(), key=lambda each: each[0] or "")
    )


def _winners(view: View, metric: str) -> Iterator[str]:
    best = view.results.best(metric)
    wins = defaultdict(list)
    for cell, winner in best.items():
        if winner.clear_winner:
            wins[winner.method].append(cell)
    for method, cells in sorted(wins.items(), key=lambda each: -len(each[1]))[:MOST_NAMED]:
        yield f"Lowest for {method}{_where(view, cells)}."
    if len(wins) > MOST_NAMED:
        yield f"Lowest for {count(len(wins) - MOST_NAMED, 'other method')} in fewer cells."
    if tied := [cell for cell, winner in best.items() if not winner.clear_winner]:
        yield f"Paired tests find no clear winner{_where(view, tied)}."


def _ratios(view: View, metric: str) -> Iterator[str]:
    paired = view.results.paired(metric) if view.compares_by_ratio(metric) else {}
    if ranges := _ranges(
        (key[1], each.mean_ratio, each.ratio_mcse) for key, each in paired.items()
    ):
        yield f"{view.comparison(metric)}: {ranges}."


def _minima(view: View, metric: str) -> Iterator[str]:
    methods = view.methods(metric)
    if view.tuning and metric in view.results.losses and len(view.scenarios) * len(methods) <= 4:
        for cells in view.scenarios:
            for method in methods:
                if (cell := view.minimum(metric, method, cells)) is not None:
                    names = [method * (len(methods) > 1), view.name(cell, view.outer)]
                    owner = ", ".join(filter(None, names))
                    yield f"Lowest at {view.name(cell, view.inner)}{f' ({owner})' * bool(owner)}."


def _agreement(view: View, metric: str) -> Iterator[str]:
    sources = defaultdict(list)
    for _, each in view.agreements(metric):
        if math.isfinite(each.mean):
            sources[each.reference_label].append(each)
    for label, stated in sources.items():
        scores = [abs(each.z_score) for each in stated if not math.isnan(each.z_score)]
        ratios = [each.mean_ratio for each in stated if math.isfinite(each.mean_ratio)]
        parts = []
        if ratios:
            ends = dict.fromkeys(str(fixed(end(ratios), 2)) for end in (min, max))
            parts.append(f"the ratio is {' to '.join(ends)}")
        if scores:
            beyond = sum(score > 3 for score in scores)
            tail = f" ({beyond} above 3)" if beyond else ""
            parts.append(f"the largest |z| is {bare(max(scores), 0.5)}{tail}")
        if parts:
            against = f"Against {count(len(stated), 'reference value')} ({label})"
            yield f"{against}, {' and '.join(parts)}."


def _extent(view: View, metric: str) -> list[str]:
    """Where no method can be said to win, the range of each one's means."""
    summaries = view.results.summaries(metric)
    ranges = _ranges((method, each.mean, each.mcse) for (_, method), each in summaries.items())
    return [f"{ranges}."] * bool(ranges)


def _nominal(view: View, estimand: str) -> list[str]:
    performance = view.results.performance(estimand).items()
    ranges = {
        name: _ranges((key[1], *each[name][:2]) for key, each in performance if name in each)
        for name in ("bias", "coverage")
    }
    return [f"{name.capitalize()}: {words}." for name, words in ranges.items() if words]


def _ranges(values: Iterable[tuple[str, float, float]]) -> str:
    """From (method, value, error) in every cell, the range of each method's values."""
    found = defaultdict(list)
    for method, value, error in values:
        if math.isfinite(value):
            found[method].append((value, error))
    if len(found) > MOST_NAMED:
        return f"{_range([pair for own in found.values() for pair in own])} over all methods"
    return "; ".join(f"{_range(own)} for {method}" for method, own in found.items())


def _failures(view: View) -> Iterator[str]:
    results = view.results
    failed: dict[str, Counter[int]] = defaultdict(Counter)
    for failure in results.failures:
        failed[failure.method][failure.cell] += failure.count
    for method, cells in failed.items():
        tried = sum(results.attempted[cell, method] for cell in view.cells)
        yield f"{method} failed in {cells.total():,} of {tried:,} replicates{_in(view, cells)}."
    for metric in (metric for metric in results.summarized if metric in results.metrics):
        unusable: Counter[str] = Counter()
        for (cell, method), summary in results.summaries(metric).items():
            unusable[method] += summary.failed - failed.get(method, Counter())[cell]
        if unusable := +unusable:
            yield (
                f"{view.label(metric)} is missing, NaN or infinite in "
                f"{count(unusable.total(), 'result')} of {_listed(list(unusable))}."
            )
    if failed:
        yield "Means and slopes rest on the replicates that succeeded."


def _cautions(view: View) -> Iterator[str]:
    for metric in view.metrics:
        ruled = [key for key, each in view.results.summaries(metric).items() if each.dominated]
        if ruled:
            methods = _listed(list(dict.fromkeys(method for _, method in ruled)))
            yield (
                f"One replicate dominates the mean {view.label(metric)} of {methods}"
                f"{_where(view, {cell for cell, _ in ruled})}; the median is the safer guide there."
            )
    if cells := view.results.imprecise:
        yield f"The cap on replicates was reached short of the precision{_where(view, cells)}."


def _where(view: View, cells: Collection[int]) -> str:
    total = len(view.cells)
    if len(cells) == total:
        return f" in all {total:,} cells" if total > 1 else ""
    share = f" in {len(cells):,} of {total:,} cells"
    if region := view.region(cells, view.cells):
        return f"{share}, where {region}"
    chosen = set(cells)
    held = [c for panel in view.scenarios if 2 * len(chosen & {*panel}) > len(panel) for c in panel]
    region = view.region(held, view.cells) if 2 * len(chosen & {*held}) > len(chosen) else None
    return f"{share}, mostly where {region}" if region else share


def _in(view: View, cells: Collection[int]) -> str:
    return f",{where}" if (where := _where(view, cells)) else ""


def _range(values: list[tuple[float, float]]) -> str:
    """From the least to the greatest of some (value, error) pairs."""
    ends = dict.fromkeys(bare(*end(values)) for end in (min, max))
    return " to ".join(ends)


def _by_method(fits: Iterable[Fit]) -> dict[str, list[Fit]]:
    groups = defaultdict(list)
    for fit in fits:
        groups[fit.method].append(fit)
    return groups


def _listed(names: list[str]) -> str:
    if len(names) > MOST_NAMED:
        return count(len(names), "method")
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
