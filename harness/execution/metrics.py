"""Turning what `score` returned into columns of numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.execution.guards import IMMUTABLE


def named(returned: Any) -> dict[str, Any]:
    """The metrics by name, copied in case the user's function reuses its buffers."""
    if type(returned) is not dict:
        if isinstance(returned, Mapping) or hasattr(returned, "keys"):
            returned = dict(returned)
        elif hasattr(returned, "_asdict"):
            returned = {k: v for k, v in returned._asdict().items() if not k.startswith("_")}
        elif returned is None or isinstance(returned, tuple):
            raise TypeError(
                f"the result is {'a tuple' if returned else returned}, not a number or a mapping "
                "of metrics; return one of these, from the method or from a `score`"
            )
        else:
            returned = {"estimate": returned}
    return {k: v if type(v) in IMMUTABLE else _snapshot(v) for k, v in returned.items()}


def _snapshot(value: Any) -> Any:
    array = np.array(value, subok=True)
    return array if type(array) is np.ndarray else np.ma.filled(array.astype(float), np.nan)


def columns(metrics: Mapping[str, Any], count: int) -> dict[str, NDArray[np.float64]]:
    """Metrics of `count` replicates as arrays of shape (count,) or (count, length)."""
    return {name: _column(name, values, count) for name, values in metrics.items()}


def _column(name: str, values: Any, count: int) -> NDArray[np.float64]:
    if not isinstance(name, str) or not name:
        raise TypeError(f"a metric's name must be a string with something in it, not {name!r}")
    array = np.asarray(values)
    if array.shape[:1] != (count,):
        raise ValueError(f"the batched metric {name!r} needs one entry for each replicate")
    if array.ndim > 2 or not array.size:
        raise ValueError(
            f"the metric {name!r} has shape {array.shape[1:]}; return a number or vector"
        )
    if array.dtype.kind not in "biufO":
        raise TypeError(f"the metric {name!r} must be a real number, not {array.flat[0].item()!r}")
    try:
        return array.astype(float)
    except TypeError:
        raise TypeError(f"the metric {name!r} must be a real number, or None if missing") from None
