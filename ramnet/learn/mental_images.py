"""Mental images (DRASiW): counts, read back to the inputs that made them."""

from collections.abc import Iterable

import numpy as np

from ramnet.engine.simd import kernel
from ramnet.errors import InputError
from ramnet.learn.estimator import NetworkEstimator
from ramnet.learn.histograms import Cells
from ramnet.network import Array


def mental_images(
    estimator: NetworkEstimator, tuples: Iterable[tuple[Array, Cells]], n_discriminators: int, by: str
) -> Array:
    """(discriminators, columns or bits), from each tuple's wires and counts.

    A bit gets the sum of the counts at the addresses in which it is 1.
    """
    if by not in ("column", "bit"):
        raise InputError(f'by is {by!r}. Use "column" or "bit".')
    totals = np.zeros((n_discriminators, len(estimator.encoder_)), dtype=np.int64)
    for wires, cells in tuples:
        totals = totals.astype(np.result_type(totals, cells.counts), copy=False)
        _add_to_bits(*cells, wires, totals)
    if by == "bit":
        return totals
    network = estimator.network_
    if network.front_end or network.encoder.projection is not None:
        raise InputError('behind a front end or a projection, a bit belongs to no one column. Use by="bit".')
    return estimator._by_column(network.encoder.sources, totals.T).T


@kernel
def _add_to_bits(addresses: Array, columns: Array, counts: Array, wires: Array, totals: Array) -> None:
    for cell in range(len(addresses)):
        for place in range(len(wires)):
            is_set = np.int64(addresses[cell] >> np.uint64(place)) & 1
            totals[columns[cell], wires[place]] += counts[cell] * is_set
