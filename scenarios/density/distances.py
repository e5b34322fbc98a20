"""How far a fitted density is from the truth."""

from functools import lru_cache

import numpy as np

from estimators.density import KernelDensity, SeriesDensity
from estimators.density.chain import Chain
from estimators.density.chunks import chunks
from estimators.density.likelihood import log_factors, log_normaliser
from estimators.density.quadrature import Rule, graded_rule
from scenarios.density.grid import kernel_losses
from scenarios.density.truth import Array, Truth


def losses(
    fit: SeriesDensity | KernelDensity, truth: Truth, *, tolerance: float = 1e-5
) -> dict[str, Array]:
    """The divergence `kl` = int f log(f / fit), and the squared distance `l2sq` = int (f - fit)^2.

    Each is a number, or one per sample for a stack of fits. Series-type fits take any dimension.
    A kernel fit needs a grid, which is refined until the relative error is below `tolerance`.
    """
    if fit.shape[-1:] != truth.shape or tuple(fit.support) != truth.support:
        raise ValueError(
            f"The truth has {truth.shape[0]} coordinates on {truth.support}, but the fit has "
            f"{fit.shape[-1]} on {fit.support}."
        )
    if isinstance(fit, KernelDensity):
        kl, l2sq = kernel_losses(fit.stack(), truth, tolerance)
    else:
        kl, l2sq = _series_losses(fit.stack(), truth)
    return {"kl": kl.reshape(fit.shape[:-1])[()], "l2sq": l2sq.reshape(fit.shape[:-1])[()]}


def _series_losses(fits: SeriesDensity, truth: Truth) -> tuple[Array, Array]:
    """KL is linear in theta, and the squared distance is three integrals of product form."""
    kl = fits.psi - np.tensordot(fits.theta, truth.moments(fits.theta.shape[-1])) - truth.entropy
    l2sq = np.empty_like(kl)
    # The rule that resolves a fit's square, joined with the truth's, resolves their product.
    rows = np.arange(len(kl))
    coarse = _log_squared_norm(fits, graded_rule(1))
    for level in range(1, 10):
        fine = _log_squared_norm(fits[rows], graded_rule(2**level))
        settled = np.abs(fine - coarse) < 1e-9
        overlap = _log_overlap(fits[rows[settled]], truth, 2**level)
        l2sq[rows[settled]] = truth.squared_norm - 2 * np.exp(overlap) + np.exp(fine[settled])
        rows, coarse = rows[~settled], fine[~settled]
        if not rows.size:
            return kl, l2sq
    raise ValueError("The fit has a spike too narrow for its square to be integrated.")


def _log_squared_norm(fits: SeriesDensity, rule: Rule) -> Array:
    logs = np.empty_like(fits.psi)
    for part in chunks(len(logs), 2 * fits.shape[-1] * len(rule.nodes)):
        with np.errstate(invalid="ignore"):  # too coarse a rule can give a negative integral
            logs[part] = log_normaliser(rule, 2 * fits.theta[part])
    return logs - 2 * fits.psi


def _log_overlap(fits: SeriesDensity, truth: Truth, panels: int) -> Array:
    """log of the integral of the truth times each fit."""
    rule, truth_logs = _joint_rule(truth, panels)
    logs = np.empty_like(fits.psi)
    for part in chunks(len(logs), 2 * truth_logs.size):
        logs[part] = Chain(rule, log_factors(rule, fits.theta[part]) + truth_logs).log_mass
    return logs - fits.psi - truth.chain.log_mass


@lru_cache(maxsize=64)
def _joint_rule(truth: Truth, panels: int) -> tuple[Rule, Array]:
    rule = truth.rule.joined(graded_rule(panels))
    return rule, truth.logs(rule.nodes)[:, None]
