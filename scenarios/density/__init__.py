"""Known densities on the ordered simplex, to draw from and to measure fits against."""

from scenarios.density.distances import losses
from scenarios.density.margins import maximum_entropy, truncation
from scenarios.density.models import known_smoothness, named_truth
from scenarios.density.truth import Truth

__all__ = ["Truth", "known_smoothness", "losses", "maximum_entropy", "named_truth", "truncation"]
