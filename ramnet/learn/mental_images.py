"""Mental images (DRASiW): the counts of a class, read back to the bits that address them."""

from collections.abc import Sequence

import numpy as np

from ramnet.engine.simd import kernel
from ramnet.errors import InputError
from ramnet.learn.histograms import AddressHistogram
from ramnet.network import Array, Network
from ramnet.network.columns import find_columns


def bit_totals(histograms: Sequence[AddressHistogram], wires: Sequence[Array], n_bits: int) -> Array:
    """(histograms' columns, bits): the sum of the counts at the addresses in which each bit is 1."""
    totals = np.zeros((histograms[0].shape[1], n_bits), dtype=histograms[0].cells().counts.dtype)
    for histogram, each in zip(histograms, wires, strict=True):
        _add_to_bits(*histogram.cells(), each, totals)
    return totals


def by_column(totals: Array, network: Network, names: Sequence[str]) -> Array:
    """Totals for the encoder's bits, added up for each column of a table, which may have these `names`."""
    if network.front_end or network.encoder.projection is not None:
        raise InputError('behind a front end or a projection, a bit belongs to no one column. Use by="bit".')
    schema = network.schema
    names = list(names) if schema.named else []
    columns = np.array(find_columns(schema.titles, names) if names else schema.positions)
    result = np.zeros((len(names) or schema.n_columns, len(totals)), dtype=totals.dtype)
    np.add.at(result, columns[network.encoder.sources], totals.T)
    return result.T


@kernel
def _add_to_bits(addresses: Array, columns: Array, counts: Array, wires: Array, totals: Array) -> None:
    for cell in range(len(addresses)):
        for place in range(len(wires)):
            is_set = np.int64(addresses[cell] >> np.uint64(place)) & 1
            totals[columns[cell], wires[place]] += counts[cell] * is_set
