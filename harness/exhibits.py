"""Curves and surfaces that a study saves from chosen replicates, for the report to draw."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


class Curve:
    """The values `y` at the points `x`."""

    z = None

    def __init__(self, x: ArrayLike, y: ArrayLike) -> None:
        self.x, self.y = np.array(x, float), np.array(y, float)
        if self.x.ndim != 1 or self.x.shape != self.y.shape:
            raise ValueError("a Curve needs two vectors of one length")


class Surface:
    """The values `z[i, j]` at `(x[i], y[j])`; NaN outside the support."""

    def __init__(self, x: ArrayLike, y: ArrayLike, z: ArrayLike) -> None:
        self.x, self.y, self.z = np.array(x, float), np.array(y, float), np.array(z, float)
        if self.z.ndim != 2 or self.z.shape != self.x.shape + self.y.shape:
            raise ValueError("a Surface needs vectors x and y, and z of shape (len(x), len(y))")


Picture = Curve | Surface | Mapping[str, Curve | Surface]


@dataclass(frozen=True)
class Exhibit:
    """A figure of one replicate's fits beside the truth, in the cells that `where` picks.

    `fitted` is called like a plain `score`, and `truth` with factors. Each returns a `Curve`, a
    `Surface`, or a mapping from the names of panels to these.
    """

    title: str
    fitted: Callable[..., Picture] | None = None
    truth: Callable[..., Picture] | None = None
    _: KW_ONLY
    where: Mapping[str, Iterable[Any]] = field(default_factory=dict)
    replicate: int = 0
    methods: Sequence[str] | None = None
    xlabel: str = ""
    ylabel: str = ""


def panels(picture: Picture) -> dict[str, Curve | Surface]:
    named = dict(picture) if isinstance(picture, Mapping) else {"": picture}
    if not all(isinstance(each, Curve | Surface) for each in named.values()):
        raise TypeError("an exhibit must return a Curve, a Surface or a mapping of these")
    return {str(name): each for name, each in named.items()}
