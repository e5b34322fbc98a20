"""Density estimators on the ordered simplex, and the integrals and samplers behind them.

Equation numbers are those of Butucea, Delmas, Dutfoy and Fischer, "Fast adaptive estimation of
log-additive exponential models in Kullback-Leibler divergence".
"""

from estimators.density.aggregate import AggregateDensity, fit_aggregate
from estimators.density.degrees import balanced_degree, theorem_degrees
from estimators.density.kernel import KernelDensity, fit_kernel
from estimators.density.ridge import RidgeDensity, fit_ridge
from estimators.density.series import SeriesDensity, fit_series
from estimators.density.support import Density

__all__ = [
    "AggregateDensity",
    "Density",
    "KernelDensity",
    "RidgeDensity",
    "SeriesDensity",
    "balanced_degree",
    "fit_aggregate",
    "fit_kernel",
    "fit_ridge",
    "fit_series",
    "theorem_degrees",
]
