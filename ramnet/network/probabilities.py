"""From scores to probabilities. The calibration is kept in the notes, and so changes no hash.

They are a softmax of the scores at a temperature. That may be adjusted by which class wins, and the winner may get a
bonus. So a common class can win with more certainty than a rare one, and yet the winner is always the most probable.
"""

import math
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.integers import Array
from ramnet.network.columns import Table
from ramnet.stages import Output, Tanimoto

if TYPE_CHECKING:
    from ramnet.network.network import Network

LOG_SHARPNESS = -6, 10
"""Bounds on the logarithm of the evidence's spread over the temperature."""
WINNERS_SPREAD, MOST_BY_WINNER = 0.7, 10
"""The standard deviation of the prior on each winner's own two numbers, and a bound on them."""
TOLERANCE = 1e-5
TEMPERATURES = 1e-100, 1e100
"""Between these, no score's logit overflows."""


def evidence(output: Output, merits: Array) -> Array:
    """The output's (samples, classes) merits as floats on an even scale: scores, or Tanimoto similarities."""
    merits = merits.astype(np.float64)
    if not isinstance(output, Tanimoto):
        return merits
    ratios = np.minimum(merits, 0.5)  # s / (n + t), where the similarity is s / (n + t - s).
    return np.asarray(ratios / (1 - ratios))


def probabilities(network: "Network", scores: Array) -> Array:
    check_calibrated(network)
    scores = np.asarray(scores)
    if scores.ndim != 2 or scores.shape[1] != network.n_scores:
        raise InputError(f"scores must have the shape (samples, {network.n_scores}), but have {scores.shape}.")
    return of_merits(network, network.output.merits(scores))


def of_merits(network: "Network", merits: Array) -> Array:
    """A calibrated network's probabilities, from its output's (samples, classes) merits."""
    logits = _as_trained(network, merits)
    winners = logits.argmax(axis=1)
    logits = (logits - logits.max(axis=1, keepdims=True)) / network.notes["temperature"]
    if by_winner := network.notes.get("by_winner"):
        log_factors, bonuses = np.take(by_winner, winners, axis=1)
        logits *= np.exp(log_factors)[:, None]
        logits[np.arange(len(logits)), winners] = bonuses
    odds = np.exp(logits)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def is_calibrated(network: "Network") -> bool:
    """Whether the notes hold a calibration that suits the network. Anyone may write notes, so each part is checked."""
    notes, n_classes = network.notes, len(network.classes)
    by_winner = notes.get("by_winner") or [[0] * n_classes] * 2
    moved, absent = notes.get("moved_bias", [0] * n_classes), notes.get("absent_classes", [])
    return (
        network.task == "classification"
        and _are_within([notes.get("temperature")], *TEMPERATURES)
        and isinstance(by_winner, list)
        and [_are_within(row, -MOST_BY_WINNER, MOST_BY_WINNER) and len(row) for row in by_winner] == [n_classes] * 2
        and _are_within(moved, -(2**32), 2**32)
        and len(moved) >= n_classes
        and _are_within(absent, 0, n_classes - 1, int)
        and len(set(absent)) < n_classes
    )


def _are_within(values: Any, lowest: float, highest: float, *kinds: type) -> bool:
    """Whether this is a list of numbers in that range, and of these `kinds` if any are given."""
    kinds = kinds or (int, float)
    return isinstance(values, list) and all(type(each) in kinds and lowest <= each <= highest for each in values)


def check_calibrated(network: "Network") -> None:
    _check_task(network)
    if not is_calibrated(network):
        raise InputError(
            "this model has no calibration, so its scores cannot be turned into probabilities. Train it again or, in "
            "Python, use `network.calibrated(X, y)` with labelled rows that it was not trained on."
        )


def calibrated(network: "Network", X: Table, y: ArrayLike) -> "Network":
    _check_task(network)
    merits, targets = network.merits(X), network.schema.class_indices(y)
    if len(targets) != len(merits) or not len(merits):
        raise InputError(f"there are {len(merits):,} samples and {len(targets):,} labels. Give some, with one each.")
    return network.with_notes(**calibration(_as_trained(network, merits), targets))


def with_moved_bias(network: "Network", shifts: Array) -> "Network":
    """The network with `shifts` added to its biases. They move its decisions, and leave its probabilities alone."""
    moved = np.add(network.notes.get("moved_bias", 0), shifts)
    return network.replace(bias=network.bias + shifts).with_notes(moved_bias=moved.tolist())


def calibration(evidence: Array, targets: Array, weights: Array | None = None) -> dict[str, Any]:
    """The notes that give these (rows, classes) the least log loss. A class that cannot occur has -inf."""
    temperature, by_winner = _fit(evidence, targets, weights, by_winner=True)
    return {"temperature": temperature, "by_winner": by_winner.round(4).tolist()}


def best_temperature(evidence: Array, targets: Array, weights: Array | None = None) -> float:
    """`calibration` for a plain softmax, which is the same whichever class wins."""
    return _fit(evidence, targets, weights, by_winner=False)[0]


def _fit(evidence: Array, targets: Array, weights: Array | None, *, by_winner: bool) -> tuple[float, Array]:
    """The temperature, and (2, classes): for each winner, the logarithm of a factor on the logits, and its bonus."""
    possible, result = np.asarray(np.isfinite(evidence).all(axis=0)), np.zeros((2, evidence.shape[1]))
    rows = possible[targets]
    if not rows.any():
        return 1.0, result
    # Classes come first, since NumPy is slow along a short last axis.
    behind = np.ascontiguousarray(evidence[rows][:, possible].T)
    (n_classes, n_rows), winners = behind.shape, behind.argmax(axis=0)
    behind -= behind.max(axis=0)
    spread = -float(behind.mean()) or 1.0
    behind /= spread
    shares = np.ones(n_rows) if weights is None else weights[rows]
    shares = shares / shares.sum()
    # Label smoothing: without it, a few rows that are all right would drive the temperature to 0.
    smoothing, own = 1 / (n_rows + 2), np.cumsum(possible)[targets[rows]] - 1
    wanted_behind = (1 - smoothing) * behind[own, np.arange(n_rows)] + smoothing * behind.mean(axis=0)
    wanted_wins = (1 - smoothing) * (own == winners) + smoothing / n_classes
    ridge = (shares @ shares) / WINNERS_SPREAD**2

    def loss(parameters: Array) -> tuple[float, Array]:
        common, own = parameters[0], parameters[1:]
        sharpness, bonus = np.exp(common + own[winners]), own[n_classes + winners]
        odds = np.exp(np.maximum(behind * sharpness, -60))
        totals = odds.sum(axis=0) + np.expm1(bonus)
        value = shares @ (np.log(totals) - sharpness * wanted_behind - bonus * wanted_wins) + ridge * (own @ own) / 2
        slopes = (
            sharpness * ((odds * behind).sum(axis=0) / totals - wanted_behind),
            np.exp(bonus) / totals - wanted_wins,
        )
        by_own = np.concatenate([np.bincount(winners, shares * each, minlength=n_classes) for each in slopes])
        return value, np.append(by_own[:n_classes].sum(), by_own + ridge * own)

    most = MOST_BY_WINNER if by_winner else 0
    bounds = [LOG_SHARPNESS, *[(-most, most)] * n_classes, *[(0, most)] * n_classes]
    minimize, thread_pools = _optimiser()
    with thread_pools.limit(limits=1):  # Threads would slow such small sums down, and change their last digits.
        best = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, method="L-BFGS-B", tol=TOLERANCE).x
    result[:, possible] = best[1:].reshape(2, -1)
    return float(f"{spread / math.exp(best[0]):.6g}"), result


@cache
def _optimiser() -> tuple[Any, Any]:
    """SciPy's `minimize`, and the threads of the libraries behind it. They are slow to load."""
    from scipy.optimize import minimize
    from threadpoolctl import ThreadpoolController

    return minimize, ThreadpoolController()


def _as_trained(network: "Network", merits: Array) -> Array:
    """The evidence before any bias was moved, with -inf for the classes that had no training rows."""
    notes = network.notes
    result = evidence(network.output, merits) - notes.get("moved_bias", [0])[: len(network.classes)]
    result[:, notes.get("absent_classes", [])] = -np.inf
    return np.asarray(result)


def _check_task(network: "Network") -> None:
    if network.task != "classification":
        gives = "values" if network.task == "regression" else "a score and an alarm"
        raise InputError(f"only a classifier has probabilities, and this {network.task} model gives {gives}.")
