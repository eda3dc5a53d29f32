"""How much a model depends on each column."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ramnet.explaining.shapley import columns_read
from ramnet.network import Array, Network
from ramnet.network.probabilities import evidence

FEWEST_ROWS, MOST_NUMBERS = 64, 1 << 28
"""Each column takes a pass over the rows, so a wide table gets fewer of them."""
TILES_A_SIDE, MOST_IMAGES = 8, 256


def importances(network: Network, integers: Array) -> Array:
    """Each input's share of the mean change in the scores when it alone is given another sample's value.

    `integers` are samples in a random order. The shares add up to 1, or are all 0 if nothing changes any score.
    An image that is convolved is changed a tile at a time, and there is a share for each channel of each pixel.
    """
    if shape := network.schema.image_shape:
        tiles = _tiles(*shape[:2])
        changes = _changes(network, integers[:MOST_IMAGES], [np.s_[:, tiles == each] for each in np.unique(tiles)])
        changes = np.repeat((changes / np.bincount(tiles))[tiles], shape[2])
    else:
        changes = np.zeros(len(network.schema.inputs))
        columns = np.arange(len(changes)) if network.front_end else columns_read(network)
        changes[columns] = _changes(network, integers, [np.s_[..., column] for column in columns])
    return changes / (changes.sum() or 1)


def _tiles(height: int, width: int) -> Array:
    """For each pixel, the number of its tile."""
    down, across = min(height, TILES_A_SIDE), min(width, TILES_A_SIDE)
    return np.add.outer(np.arange(height) * down // height * across, np.arange(width) * across // width).ravel()


def _changes(network: Network, integers: Array, parts: Sequence[Any]) -> Array:
    """How far the scores move as each part, which is an index into `integers`, is taken from the sample before."""
    mixed = integers[: max(MOST_NUMBERS // (integers[0].size * max(len(parts), 1)), FEWEST_ROWS)].copy()
    before, changes = _outcomes(network, mixed), np.zeros(len(parts))
    # Targets have units of their own, so each counts by its own spread.
    spreads = before.std(axis=0) if network.task == "regression" else np.ones(before.shape[1])
    for index, part in enumerate(parts):
        own = mixed[part].copy()
        mixed[part] = np.roll(own, 1, axis=0)
        changes[index] = np.sum(np.abs(_outcomes(network, mixed) - before) / np.where(spreads > 0, spreads, 1))
        mixed[part] = own
    return changes


def _outcomes(network: Network, integers: Array) -> Array:
    """The scores. Those of classes are taken from their mean, since what is added to all changes no answer."""
    if network.task != "classification":
        return network.engine.scores(integers).astype(np.float64)
    by_class = evidence(network.output, network.engine.merits(integers))
    return np.asarray(by_class * by_class.shape[1] - by_class.sum(axis=1, keepdims=True))
