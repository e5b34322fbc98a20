"""Density estimators on the ordered simplex, and additive regression.

Every fit takes one sample, or a stack of samples on a leading axis; `fit[i]` is then the fit to
sample i. Each family is imported on first use, so that one never pays for the other's imports.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from estimators._input import FitError

if TYPE_CHECKING:
    from estimators.additive import fit_additive, fit_additive_tv
    from estimators.density import fit_aggregate, fit_kernel, fit_ridge, fit_series

__all__ = [
    "FitError",
    "fit_additive",
    "fit_additive_tv",
    "fit_aggregate",
    "fit_kernel",
    "fit_ridge",
    "fit_series",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    family = "additive" if name.startswith("fit_additive") else "density"
    return getattr(import_module(f"{__name__}.{family}"), name)


def __dir__() -> list[str]:
    return __all__
