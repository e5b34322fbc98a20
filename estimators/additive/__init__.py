"""Additive regression by penalised least squares, each component with a smoothness of its own."""

from estimators.additive.design import AdditiveDesign
from estimators.additive.fit import fit_additive, fit_additive_tv, paper_basis_size
from estimators.additive.results import AdditiveFit, Component

__all__ = [
    "AdditiveDesign",
    "AdditiveFit",
    "Component",
    "fit_additive",
    "fit_additive_tv",
    "paper_basis_size",
]
