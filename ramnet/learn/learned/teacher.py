"""Rows for the nodes to learn a front end's values from, labelled by a linear classifier.

A front end's values are chosen for a linear classifier, and one of those carries over to new subjects and machines
better than nodes that are fitted to the same rows. So the nodes learn its answers, on many more rows than there are.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from ramnet.front_ends.linear import FitLinear, Scaler
from ramnet.learn.estimator import Rows
from ramnet.network import Array, Schema

FEWEST_ROWS, MOST_ROWS = 10_000, 100_000
SPREAD, NOISE = 0.7, 0.3


def taught_rows(
    schema: Schema, rows: Rows, class_weights: Array, fit_linear: FitLinear, rng: np.random.Generator
) -> Rows:
    """The rows, and then made-up ones. Each of those is a row moved by the difference of two others of its class."""
    scaler, targets = Scaler(rows.integers), rows.targets
    scaled = scaler.scale(rows.integers)
    sizes, by_class = np.bincount(targets), np.argsort(targets, kind="stable")
    chances = sizes[targets] ** -0.5
    picked = rng.choice(len(targets), min(max(20 * len(targets), FEWEST_ROWS), MOST_ROWS), p=chances / chances.sum())
    firsts, counts = (np.cumsum(sizes) - sizes)[targets[picked]], sizes[targets[picked]]
    one, other = (scaled[by_class[firsts + rng.integers(counts)]] for _ in range(2))
    made = scaled[picked] + np.float32(SPREAD) * (one - other)
    # Few rows span few directions, and the nodes must learn the teacher's answers in the others too.
    made += np.float32(min(NOISE * scaled.shape[1] / len(targets), 0.6)) * rng.standard_normal(made.shape, np.float32)
    integers = scaler.unscale(made).clip(*np.array(schema.ranges).T).astype(rows.integers.dtype)
    with threadpool_limits(1):
        labels = fit_linear(scaled, targets, class_weights[targets]).predict(scaler.scale(integers))
    return Rows(np.vstack([rows.integers, integers]), np.concatenate([targets, labels]))
