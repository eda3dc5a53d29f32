"""What boosting minimises. `wanted` and `scores` are (scores, rows) floats."""

from typing import Protocol

import numpy as np

from ramnet.network import Array


class Loss(Protocol):
    precision: int
    """The bits in which a node's entries need to differ. Later nodes make up for the rounding of earlier ones."""

    def start(self, wanted: Array, weights: Array) -> Array:
        """The best constant scores."""

    def derivatives(self, scores: Array, wanted: Array) -> tuple[Array, Array | float]:
        """The first and the second derivative of each row's loss by each score."""


class SquaredError:
    """For values, which are scaled to a mean of 0 and a spread of about 1."""

    precision = 4

    def start(self, wanted: Array, weights: Array) -> Array:
        return np.asarray(np.average(wanted, axis=1, weights=weights))

    def derivatives(self, scores: Array, wanted: Array) -> tuple[Array, Array | float]:
        return scores - wanted, 1


class CrossEntropy:
    """For classes: `wanted` is 1 for a row's own. Of two classes only the second has a score, and the first's is 0."""

    precision = 3

    def start(self, wanted: Array, weights: Array) -> Array:
        shares = (np.sum(wanted * weights, axis=1, dtype=np.float64) + 0.5) / (weights.sum(dtype=np.float64) + 1)
        return np.asarray(np.log(shares / (1 - shares) if len(wanted) == 1 else shares / shares.max()))

    def derivatives(self, scores: Array, wanted: Array) -> tuple[Array, Array | float]:
        if len(scores) == 1:
            chances = 1 / (1 + np.exp(np.minimum(-scores, 40)))
        else:
            chances = np.exp(np.maximum(scores - scores.max(axis=0), -40))
            chances /= chances.sum(axis=0)
        return chances - wanted, np.maximum(chances * (1 - chances), 1e-4)
