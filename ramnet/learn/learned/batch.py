"""The rows that one sweep works on. Most rows are soon learned with room to spare, and a few stand in for those."""

from typing import NamedTuple

import numpy as np

from ramnet.engine.planes import BLOCK
from ramnet.network import Array


class Batch(NamedTuple):
    rows: Array
    """Indices into the pool, padded to whole blocks with rows that weigh nothing."""
    weights: Array


def draw_batch(importance: Array, weights: Array, size: int, rng: np.random.Generator) -> Batch:
    """About `size` rows, by importance sampling. Their new weights make up for the rest, without bias."""
    chances = _chances(importance, size)
    picked = np.flatnonzero(rng.random(len(chances), dtype=np.float32) < chances)
    rows, new_weights = (np.zeros(-(-max(len(picked), 1) // BLOCK) * BLOCK, dtype=t) for t in (np.uint32, np.float32))
    rows[: len(picked)], new_weights[: len(picked)] = picked, weights[picked] / chances[picked]
    return Batch(rows, new_weights)


def _chances(importance: Array, size: int) -> Array:
    """In proportion to `importance`, but at most 1, and adding up to about `size`."""
    if np.count_nonzero(importance) <= size:
        return (importance > 0).astype(np.float32)
    scale = size / importance.sum(dtype=np.float64)
    for _ in range(3):
        scale *= size / np.minimum(importance * np.float32(scale), 1).sum(dtype=np.float64)
    return np.asarray(np.minimum(importance * np.float32(scale), 1))
