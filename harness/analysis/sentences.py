"""What a slope says, in plain words."""

import math
from collections import defaultdict

from harness.analysis.records import Fit, Slope
from harness.design import Design, describe

MOST_NAMED = 6


def of_fit(design: Design, fit: Fit) -> str:
    """The finding, and then whatever qualifies it."""
    notes = [_finding(design, fit)]
    by_reason = defaultdict(list)
    for cell, reason in fit.left_out.items():
        by_reason[reason].append(cell)
    notes += [f"Left out: {_named(design, fit, at)} ({why})." for why, at in by_reason.items()]
    if fit.failed:
        notes.append(f"Failed replicates, which the fit does not see: {fit.failed:,}.")
    if fit.dominated:
        notes.append(
            f"One replicate dominates the mean at {_named(design, fit, fit.dominated)}; "
            'consider the median (statistic="median").'
        )
    return " ".join(notes)


def of_gap(fit: Fit, versus: str, difference: Slope) -> str:
    if math.isnan(difference.value):
        return f"{fit.method} and {versus} have fewer than two usable sizes in common."
    if difference.high < 0 or difference.low > 0:
        relation = f"is {'below' if difference.value < 0 else 'above'}"
    else:
        relation = "cannot be told from"
    return (
        f"The slope of {fit.method} {relation} that of {versus}: "
        f"the difference is {_with_interval(difference)}."
    )


def _finding(design: Design, fit: Fit) -> str:
    claim, slope = fit.claim, fit.slope
    subject = f"The {claim.statistic} {design.labels.get(claim.metric, claim.metric)}"
    if fit.sizes < 2:
        since = "" if claim.start is None else f" from {claim.start:g} on"
        return (
            f"{subject} has no slope: fewer than two values of {claim.against}{since} are usable."
        )
    numbers = f"slope {_with_interval(slope)}"
    if fit.log_power:
        numbers += f" after dividing by log({claim.against})^{fit.log_power:g}"
    if fit.theory is not None:
        numbers += f" against {fit.theory:.3g} ± {fit.tolerance:.2g}"
    return f"{subject} {_course(fit)}{_bend(fit)}: {numbers}."


def _course(fit: Fit) -> str:
    slope, axis = fit.slope, fit.claim.against
    flat = slope.low <= 0 <= slope.high
    moves = "falls" if slope.value < 0 else "grows"
    if fit.verdict is None:
        return f"shows no clear trend in {axis}" if flat else f"{moves} with {axis}"
    if fit.verdict == "inconclusive":
        if fit.sizes < 3:
            return "is usable at only two sizes, too few for a verdict"
        return "neither confirms nor contradicts the claimed rate"
    if not fit.theory:
        return (
            "stays level, as claimed" if fit.verdict == "matches" else f"{moves}, unlike the claim"
        )
    should = "fall" if fit.theory < 0 else "grow"
    if fit.verdict == "slower" and (flat or slope.value * fit.theory < 0):
        return f"does not {should} as claimed"
    pace = {"matches": "at the claimed rate", "faster": "faster than claimed"}
    return f"{should}s {pace.get(fit.verdict, 'more slowly than claimed')}"


def _bend(fit: Fit) -> str:
    if fit.still_bends:
        return f", and is still bending at the largest {fit.claim.against}"
    return f", and bends over this range of {fit.claim.against}" if fit.bends else ""


def _with_interval(slope: Slope) -> str:
    if math.isnan(slope.mcse):
        return f"{slope.value:z.2f} (no interval, with one replicate at each size)"
    digits = 3 if slope.mcse < 0.05 else 2
    value, low, high = (f"{x:z.{digits}f}" for x in (slope.value, slope.low, slope.high))
    return f"{value} (95% interval {low} to {high})"


def _named(design: Design, fit: Fit, cells: list[int]) -> str:
    names = [
        describe({factor: design.cells[cell][factor] for factor in fit.claim.across})
        for cell in cells[:MOST_NAMED]
    ]
    more = f" and {len(cells) - MOST_NAMED} more" if len(cells) > MOST_NAMED else ""
    return "; ".join(names) + more
