"""Van de Geer and Muro's y = f(x) + g(z) + noise: truths, sampler, methods and losses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import copysign, pi, sqrt
from typing import Self

import numpy as np
from numpy.typing import NDArray

from estimators.additive import AdditiveDesign, Component, paper_basis_size
from harness import Curve, Exhibit, Streams, batched

Array = NDArray[np.float64]
Pair = Sequence[Component]  # the estimates of f and of g

SCENARIOS: dict[str, Sequence[float]] = {"rho": [0.2, 0.8], "snr": [0.5, 7]}
LABELS = {
    "rho": "correlation",
    "snr": "SNR",
    "mse_f": "MSE of f",
    "mse_g": "MSE of g",
    "risk": "MSE of f + MSE of g",
}
DERIVATIVES = (3, 2)
JUMPS = {0.3: 2.0, 0.55: -3.0, 0.75: 1.5}


def arch(x: Array) -> Array:
    """The paper's f, before centring."""
    # -10 sin(1.9 x + 0.2 pi) by the half-angle formula: NumPy vectorises tan, but not sin.
    t = np.tan(0.95 * x + 0.1 * pi)
    return -20 * t / (1 + t * t)


def peak(z: Array) -> Array:
    """The paper's g, before centring."""
    return 3 * np.exp(-500 * (z - 0.1) ** 2)


def wave(z: Array) -> Array:
    """A g that a few hundred rows can resolve."""
    return np.sin(2 * pi * z)


def steps(z: Array) -> Array:
    """A g with the `JUMPS`, which is of bounded variation and no smoother."""
    return np.add.reduce([size * (z >= at) for at, size in JUMPS.items()])


@dataclass(frozen=True)
class Model:
    """f = `arch` and g = `rough`, each less its mean. X and U are uniform, and Z = aX + (1 - a)U.

    For a negative correlation `mixing` is -a, and 1 - X takes the place of X in Z.
    """

    rough: Callable[[Array], Array]
    mixing: float
    mean_f: float
    mean_g: float
    sigma: float

    def f(self, x: Array) -> Array:
        return arch(x) - self.mean_f

    def g(self, z: Array) -> Array:
        return self.rough(z) - self.mean_g

    def draw(self, rng: Streams, n: int) -> "Sample":
        """A stack of samples. Their rows come in order of x, which speeds up every later step."""
        x, u = np.sort(rng.random(n)), rng.random(n)
        a = abs(self.mixing)
        z = a * (x if self.mixing >= 0 else 1 - x) + (1 - a) * u
        f, g = self.f(x), self.g(z)
        return Sample(x, z, f + g + self.sigma * rng.standard_normal(n), f, g)


@cache
def model(rough: Callable[[Array], Array], rho: float, snr: float) -> Model:
    """The model with corr(X, Z) = rho and var(f + g) / sigma^2 = snr."""
    if not (-1 < rho < 1 and snr > 0):
        raise ValueError(f"rho must lie in (-1, 1) and snr be positive, not {rho} and {snr}.")
    a = abs(rho) / (abs(rho) + sqrt(1 - rho**2))
    x, z, weights = _quadrature(a)
    f, g = arch(x if rho >= 0 else 1 - x), rough(z)
    mean_f, mean_g = np.sum(weights * f), np.sum(weights * g)
    signal = np.sum(weights * (f + g - mean_f - mean_g) ** 2)
    return Model(rough, copysign(a, rho), mean_f, mean_g, sqrt(signal / snr))


def _quadrature(a: float) -> tuple[Array, Array, Array]:
    """Nodes x and z, and weights, for the law of (X, aX + (1 - a)U). Axes (z node, x node)."""
    nodes, weights = np.polynomial.legendre.leggauss(16)
    nodes, weights = (nodes + 1) / 2, weights / 2
    # Panels end where the density of Z has a corner, or g a jump.
    edges = np.unique([*np.linspace(0, 1, 21), a, 1 - a, *JUMPS])[:, None]
    z = (edges[:-1] + np.diff(edges, axis=0) * nodes).reshape(-1, 1)
    dz = (np.diff(edges, axis=0) * weights).reshape(-1, 1)
    with np.errstate(divide="ignore"):
        low, high = np.clip([(z - 1 + a) / a, z / a], 0, 1)
    return low + (high - low) * nodes, z, dz * (high - low) * weights / (1 - a)


@dataclass
class Sample:
    """A stack of samples with the true components at them, all with axes (replicate, row)."""

    x: Array
    z: Array
    y: Array
    f: Array
    g: Array

    def __getitem__(self, replicate: int) -> "Sample":
        return Sample(*(v[replicate] for v in (self.x, self.z, self.y, self.f, self.g)))


class SplineSample(Sample):
    """A sample with the paper's spline bases, which all methods share and none may change."""

    def __init__(self, sample: Sample) -> None:
        super().__init__(**vars(sample))
        size = paper_basis_size(self.y.shape[1])
        self.design = AdditiveDesign.of([self.x, self.z], DERIVATIVES, size)
        # The harness sizes stacks by this; counting the bases too would leave them tiny.
        self.nbytes = 5 * self.y.nbytes

    def __deepcopy__(self, memo: object) -> Self:
        return self


def paper_penalties(n: int, c_lambda: float = 14, c_mu: float = 0.3) -> Array:
    """The simulation's penalties: lambda^2 and mu^2 stand beside the residual sum of squares."""
    return theorem_penalties(n, c_lambda, c_mu) / n


def theorem_penalties(n: int, c_lambda: float, c_mu: float) -> Array:
    """lambda^2 and mu^2, at the rates of Theorem 3.1 for three and two derivatives."""
    return np.array([c_lambda * n ** (-3 / 7), c_mu * n ** (-2 / 5)]) ** 2


def fit_jointly(sample: SplineSample, penalties: Array) -> Pair:
    """Fit both components at once."""
    return sample.design.fit(sample.y, penalties, "ridge").components


def fit_with_oracle(sample: SplineSample, penalties: Array) -> Pair:
    """Fit each component with the other one known."""
    return tuple(
        sample.design.only(j).fit(sample.y - other, penalties[j], "ridge").components[0]
        for j, other in enumerate([sample.g, sample.f])
    )


@batched
def losses(fit: Pair, data: Sample) -> dict[str, Array]:
    """Mean squared errors over the sample, without re-centring."""
    errors = {"mse_f": fit[0].fitted - data.f, "mse_g": fit[1].fitted - data.g}
    return {name: np.vecdot(error, error) / error.shape[-1] for name, error in errors.items()}


@batched
def losses_and_risk(fit: Pair, data: Sample) -> dict[str, Array]:
    """`losses`, and their sum."""
    errors = losses(fit, data)
    return errors | {"risk": errors["mse_f"] + errors["mse_g"]}


def curves(rough: Callable[[Array], Array], sizes: list[int]) -> Exhibit:
    """The fitted against the true components as n grows, at correlation 0.8 and SNR 7."""

    def fitted(fit: Pair) -> dict[str, Curve]:
        grids = [np.linspace(part.breaks[0], part.breaks[-1], 401) for part in fit]
        return {name: Curve(t, part(t)) for name, t, part in zip("fg", grids, fit, strict=True)}

    def truth(rho: float, snr: float) -> dict[str, Curve]:
        t, true = np.linspace(0, 1, 401), model(rough, rho, snr)
        return {"f": Curve(t, true.f(t)), "g": Curve(t, true.g(t))}

    return Exhibit(
        "Fitted and true components as n grows",
        fitted,
        truth,
        where={"rho": [0.8], "snr": [7], "n": sizes},
        xlabel="covariate",
        ylabel="component",
    )


def derivatives(order: int) -> dict[str, Curve]:
    """A derivative of the paper's f and g."""
    t = np.linspace(0, 1, 401)
    f = -10 * 1.9**order * np.sin(1.9 * t + 0.2 * pi + order * pi / 2)
    # Rodrigues' formula: the derivatives of exp(-s^2) are Hermite polynomials times it.
    hermite = np.polynomial.Hermite.basis(order)(sqrt(500) * (t - 0.1))
    g = (-sqrt(500)) ** order * hermite * peak(t)
    primes = "′" * order
    return {f"f{primes}": Curve(t, f), f"g{primes}": Curve(t, g)}
