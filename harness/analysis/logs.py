"""Logarithms of means and medians, each with every replicate's share in its error.

Slopes and ratios are weighted sums of such logarithms. Adding the shares replicate by replicate
carries the covariance between samples that were computed from the same data.
"""

from typing import NamedTuple

import numpy as np

from harness.analysis.moments import Counts, centre, largest_and_rest, norm, order_statistics
from harness.analysis.records import Array, Slope
from harness.analysis.student import critical, p_value


class Logs(NamedTuple):
    """Arrays over samples. A logarithm's variance is sum(shares^2) + unshared."""

    statistic: Array
    value: Array  # its logarithm; NaN unless the statistic is clearly positive
    shares: Array  # (sample, replicate); zero where a replicate is missing
    unshared: Array  # variance that no pairing cancels
    ok: Counts

    @np.errstate(all="ignore")
    def interval(self) -> tuple[Array, Array, Array]:
        """Each statistic's standard error, and the ends of its 95% interval."""
        variance, df = _variance_and_df(self.shares.copy(), self.unshared, self.ok)
        error = np.where((self.ok > 1) & np.isfinite(self.value), np.sqrt(variance), np.nan)
        factor = np.exp(critical(df) * error)
        return self.statistic * error, self.statistic / factor, self.statistic * factor

    def take(self, samples: Counts) -> "Logs":
        return Logs._make(field[samples] for field in self)

    @np.errstate(all="ignore")
    def over(self, other: "Logs") -> "Logs":
        """The ratio of two statistics of the same replicates."""
        ratio, shares = self.statistic / other.statistic, self.shares - other.shares
        unshared = self.unshared + other.unshared
        return Logs(ratio, self.value - other.value, shares, unshared, self.ok)


@np.errstate(all="ignore")
def log_mean(x: Array) -> Logs:
    """By the jackknife. Axes of x: (sample, replicate)."""
    mean, deviations, ok = centre(x)
    clear = mean > 2 * norm(deviations) / np.sqrt(ok * (ok - 1.0))
    del deviations
    top, largest, rest = largest_and_rest(x)
    # Leaving out replicate r changes the log mean by log(1 - x_r / total), plus a constant.
    change = np.log1p(x / -(largest + rest)[:, None])
    outweighs = np.flatnonzero(largest > rest)  # there 1 - x_r / total would cancel
    change[outweighs, top[outweighs]] = (np.log(rest) - np.log(largest + rest))[outweighs]
    shares = centre(change)[1]
    shares *= -np.sqrt((ok - 1) / ok)[:, None]
    positive = (mean > 0) & ((rest > 0) | (ok == 1)) & (clear | ~np.any(x < 0, axis=1))
    shares[~positive | (ok == 1)] = 0
    return Logs(mean, np.where(positive, np.log(mean), np.nan), shares, np.zeros(len(x)), ok)


@np.errstate(all="ignore")
def log_median(x: Array) -> Logs:
    """From the order statistics about two standard errors either side of the median.

    The jackknife fails for a median. A replicate's share is only the side that it falls on.
    """
    ok = np.sum(~np.isnan(x), axis=1)
    middle = (ok + 1) / 2
    rank = np.maximum(np.round(middle - np.sqrt(ok)), 1)
    low, median, high = order_statistics(x, rank, middle, ok + 1 - rank)
    z = (middle - rank) / (np.sqrt(ok) / 2)  # the count below the true median is Binomial(ok, 1/2)
    mcse = np.nan_to_num(np.where(low > 0, (np.log(high) - np.log(low)) / (2 * z), 0))
    sides = centre(np.sign(x - median[:, None]))[1]
    # Two medians differ even where no replicate changes sides, so a part never cancels.
    private = 2 / (ok + 2)
    shares = sides * np.nan_to_num(mcse * np.sqrt(1 - private) / norm(sides))[:, None]
    return Logs(median, np.where(low > 0, np.log(median), np.nan), shares, private * mcse**2, ok)


@np.errstate(all="ignore")
def weighted_sums(logs: Logs, weights: Array, data: Counts) -> list[Slope]:
    """Each row of `weights` times the logarithms, with Welch's interval.

    Samples with the same number in `data` are paired; all others are independent.
    """
    order = np.argsort(data, kind="stable")
    starts = np.flatnonzero(np.diff(data[order], prepend=-1))
    counts = np.minimum.reduceat(logs.ok[order], starts)
    parts, freedom = np.empty((2, len(weights), len(starts)))  # axes (sum, data set)
    for i, row in enumerate(weights[:, order]):
        shares = logs.shares[order]
        shares *= row[:, None]
        if len(starts) < len(order):
            shares = np.add.reduceat(shares, starts)
        unshared = np.add.reduceat(row**2 * logs.unshared[order], starts)
        parts[i], freedom[i] = _variance_and_df(shares, unshared, counts)
    variance = parts.sum(axis=1)
    welch = 1 / np.sum((parts / variance[:, None]) ** 2 / freedom, axis=1)
    df = np.fmax(welch, freedom.min(axis=1))
    value, mcse = weights @ logs.value, np.where(df >= 1, np.sqrt(variance), np.nan)
    reach = critical(df) * mcse
    columns = value, mcse, value - reach, value + reach, p_value(value, mcse, df)
    return [Slope(*row) for row in np.transpose(columns).tolist()]


def _variance_and_df(shares: Array, unshared: Array, ok: Counts) -> tuple[Array, Array]:
    """Satterthwaite's degrees of freedom, 2 v^2 / var(v), for the variance v. Overwrites `shares`.

    They are ok - 1 for normal shares, and far fewer if a few replicates carry most of v.
    """
    squares = np.square(shares, out=shares)
    shared = squares.sum(axis=1)
    noise = np.einsum("sr,sr->s", squares, squares) - shared**2 / ok
    variance = shared + unshared
    return variance, np.fmin(2 * variance**2 / np.maximum(noise, 0), ok - 1)
