"""From scores to probabilities: a softmax at a temperature, which is kept in the notes and so changes no hash."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.integers import Array
from ramnet.network.columns import Table
from ramnet.stages import Output, Tanimoto

if TYPE_CHECKING:
    from ramnet.network.network import Network

SEARCHED_OCTAVES, SEARCH_STEPS = 14, 14
"""The temperature is sought by bisection, within this many doublings either side of the evidence's spread."""


def evidence(output: Output, scores: Array) -> Array:
    """(samples, classes) floats that rank the classes as the output does: scores, or Tanimoto similarities."""
    merits = output.merits(scores).astype(np.float64)
    if not isinstance(output, Tanimoto):
        return merits
    ratios = np.minimum(merits, 0.5)  # s / (n + t), where the similarity is s / (n + t - s).
    return np.asarray(ratios / (1 - ratios))


def probabilities(network: "Network", scores: Array) -> Array:
    check_calibrated(network)
    return _softmax(_as_trained(network, scores) / network.notes["temperature"])


def is_calibrated(network: "Network") -> bool:
    temperature = network.notes.get("temperature")
    return network.task == "classification" and isinstance(temperature, int | float) and 0 < temperature < math.inf


def check_calibrated(network: "Network") -> None:
    _check_task(network)
    if not is_calibrated(network):
        raise InputError(
            "this model has no calibration, so its scores cannot be turned into probabilities. Train it again or, in "
            "Python, use `network.calibrated(X, y)` with labelled rows that it was not trained on."
        )


def calibrated(network: "Network", X: Table, y: ArrayLike) -> "Network":
    _check_task(network)
    scores, targets = network.scores(X), network.schema.class_indices(y)
    if len(targets) != len(scores) or not len(scores):
        raise InputError(f"there are {len(scores):,} samples and {len(targets):,} labels. Give some, with one each.")
    return network.with_notes(temperature=best_temperature(_as_trained(network, scores), targets))


def with_moved_bias(network: "Network", shifts: Array) -> "Network":
    """The network with `shifts` added to its biases. They move its decisions, and leave its probabilities alone."""
    moved = np.add(network.notes.get("moved_bias", 0), shifts)
    return network.replace(bias=network.bias + shifts).with_notes(moved_bias=moved.tolist())


def best_temperature(evidence: Array, targets: Array, weights: Array | None = None) -> float:
    """The temperature of least log loss for these (rows, classes), in which a class that cannot occur has -inf."""
    possible = np.isfinite(evidence).all(axis=0)
    rows = possible[targets]
    # Classes come first, since NumPy is slow along a short last axis.
    behind = np.ascontiguousarray(evidence[rows][:, possible].T)
    behind -= behind.max(axis=0)
    if not behind.any():
        return 1.0
    own = behind[np.cumsum(possible)[targets[rows]] - 1, np.arange(behind.shape[1])]
    # Label smoothing: without it, a few rows that are all right would drive the temperature to 0.
    smoothing = 1 / (len(own) + 2)
    wanted = (1 - smoothing) * own + smoothing * behind.mean(axis=0)
    spread = -float(behind.mean())
    low, high = spread / 2**SEARCHED_OCTAVES, spread * 2**SEARCHED_OCTAVES
    for _ in range(SEARCH_STEPS):
        middle = math.sqrt(low * high)
        odds = np.exp(np.maximum(behind / middle, -60))
        expected = (odds * behind).sum(axis=0) / odds.sum(axis=0)
        is_too_sure = np.average(expected - wanted, weights=None if weights is None else weights[rows]) > 0
        low, high = (middle, high) if is_too_sure else (low, middle)
    return float(f"{high:.6g}")


def _as_trained(network: "Network", scores: Array) -> Array:
    """The evidence before any bias was moved, with -inf for the classes that had no training rows."""
    scores, notes = np.asarray(scores), network.notes
    if scores.ndim != 2 or scores.shape[1] != network.n_scores:
        raise InputError(f"scores must have the shape (samples, {network.n_scores}), but have {scores.shape}.")
    result = evidence(network.output, scores) - notes.get("moved_bias", [0])[: len(network.classes)]
    result[:, notes.get("absent_classes", [])] = -np.inf
    return np.asarray(result)


def _check_task(network: "Network") -> None:
    if network.task != "classification":
        gives = "values" if network.task == "regression" else "a score and an alarm"
        raise InputError(f"only a classifier has probabilities, and this {network.task} model gives {gives}.")


def _softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
