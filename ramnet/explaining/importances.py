"""How much a model depends on each column."""

import numpy as np

from ramnet.explaining.shapley import columns_read
from ramnet.network import Array, Network
from ramnet.network.probabilities import evidence

FEWEST_ROWS, MOST_NUMBERS = 64, 1 << 28
"""Each column takes a pass over the rows, so a wide table gets fewer of them."""


def importances(network: Network, integers: Array) -> Array:
    """Each input's share of the mean change in the scores when it alone is given another sample's value.

    `integers` are samples in a random order. The shares add up to 1, or are all 0 if nothing changes any score.
    """
    n_inputs = len(network.schema.inputs)
    columns = np.arange(n_inputs) if network.front_end else columns_read(network)
    mixed = integers[: max(MOST_NUMBERS // (integers[0].size * max(len(columns), 1)), FEWEST_ROWS)].copy()
    before, changes = _outcomes(network, mixed), np.zeros(n_inputs)
    # Targets have units of their own, so each counts by its own spread.
    spreads = before.std(axis=0) if network.task == "regression" else np.ones(before.shape[1])
    for column in columns:
        own = mixed[..., column].copy()
        mixed[..., column] = np.roll(own, 1, axis=0)
        changes[column] = np.sum(np.abs(_outcomes(network, mixed) - before) / np.where(spreads > 0, spreads, 1))
        mixed[..., column] = own
    return changes / (changes.sum() or 1)


def _outcomes(network: Network, integers: Array) -> Array:
    """The scores. Those of classes are taken from their mean, since what is added to all changes no answer."""
    scores = network.engine.scores(integers)
    if network.task != "classification":
        return scores.astype(np.float64)
    by_class = evidence(network.output, scores)
    return np.asarray(by_class * by_class.shape[1] - by_class.sum(axis=1, keepdims=True))
