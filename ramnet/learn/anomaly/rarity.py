"""Nodes that read bits at random, and give more the fewer normal rows presented their address.

Trees know only what their probes showed them. These nodes need no probes, and so they make other mistakes.
"""

from collections.abc import Sequence

import numpy as np

from ramnet.learn.anomaly.ranges import Bit, Table, addresses_of
from ramnet.network import Array, Test

USUAL_COUNT = 8
"""An address that so many rows presented gives 0."""
LARGEST_SHARE = 0.4
"""One that no row presented gives this share of a tree's largest entry."""


def rarity_nodes(
    tests: Sequence[Sequence[Bit]], integers: Array, count: int, size: int, largest: int, rng: np.random.Generator
) -> list[Table]:
    """`tests` has the bits that each column offers. A wire picks a column, and then one of its bits."""
    if not (offering := [bits for bits in tests if bits]):
        return []
    bits = [bit for each in offering for bit in each]
    chances = np.concatenate([_chances(each) for each in offering]) / len(offering)
    rarities = np.log((USUAL_COUNT + 0.5) / (np.arange(USUAL_COUNT + 1) + 0.5))
    by_count = np.round(max(LARGEST_SHARE * largest, 1) * rarities / rarities[0]).astype(np.int64)
    tables = []
    for _ in range(count):
        wires = [bits[index] for index in rng.choice(len(bits), min(size, len(bits)), replace=False, p=chances)]
        counts = np.bincount(addresses_of(wires, integers), minlength=1 << len(wires))
        tables.append(Table(wires, by_count[np.minimum(counts, USUAL_COUNT)]))
    return tables


def _chances(bits: Sequence[Bit]) -> Array:
    """Half of them are equal. The other half goes by the gaps between thresholds, so that the tails get their share."""
    equal = np.full(len(bits), 1 / len(bits))
    if len(bits) < 3 or bits[0].test is not Test.ABOVE:
        return equal
    gaps = np.gradient([float(bit.operand - bits[0].operand) for bit in bits])
    return np.asarray((equal + gaps / gaps.sum()) / 2)
