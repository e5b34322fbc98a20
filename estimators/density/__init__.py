"""Density estimators on the ordered simplex, and the integrals and samplers behind them.

Equation numbers are those of Butucea, Delmas, Dutfoy and Fischer, "Fast adaptive estimation of
log-additive exponential models in Kullback-Leibler divergence".
"""

from estimators.density.aggregate import AggregateDensity, fit_aggregate, theorem_degrees
from estimators.density.kernel import KernelDensity, fit_kernel
from estimators.density.series import SeriesDensity, fit_series

__all__ = [
    "AggregateDensity",
    "KernelDensity",
    "SeriesDensity",
    "fit_aggregate",
    "fit_kernel",
    "fit_series",
    "theorem_degrees",
]
