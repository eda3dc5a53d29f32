"""What the C templates need to know of an image's convolutions: the rows that each layer keeps, and its taps."""

from typing import Any, NamedTuple

import numpy as np

from ramnet.integers import Array
from ramnet.stages.convolutions import POOL, Convolution, Convolutions


class SparseLayer(NamedTuple):
    """A layer that keeps, end to end, the `n_rows` rows of the map before it that one row of its own depends on."""

    n_rows: int
    row_length: int
    """The levels in each of those rows."""
    n_channels: int
    taps: Array
    """Those that are not 0, filter by filter."""
    places: Array
    """Where each tap's level is in the rows, counted from the filter's corner."""
    filter_ends: Array
    """The taps up to the end of each filter."""

    @classmethod
    def of(cls, layer: Convolution, width: int) -> "SparseLayer":
        filters, rows, columns, channels = where = np.nonzero(layer.taps)
        n_channels = layer.taps.shape[3]
        places = (rows * width + columns) * n_channels + channels
        ends = np.cumsum(np.bincount(filters, minlength=len(layer)))
        return cls(layer.size + POOL - 1, width * n_channels, n_channels, layer.taps[where], places, ends)


def convolution_values(stage: Convolutions) -> dict[str, Any]:
    layers = [SparseLayer.of(layer, width) for layer, (_, width, _) in zip(stage.layers, stage.shapes, strict=False)]
    return {
        "sparse_layers": layers,
        "pool": POOL,
        "pooled_type": "uint8_t",
        "n_pools": int(np.prod(stage.shapes[-1])),
        "rows_bytes": sum(layer.n_rows * layer.row_length for layer in layers),
    }
