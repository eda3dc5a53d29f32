"""A network as the contents of a folded core's memories. A memory is a (words, bits) array of 0 and 1, bit 0 first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet.network import Array, Network, Node
from ramnet.stages.encoder import set_members
from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.folded.comparisons import NEVER, CodeSet, Compare, code_sets, comparisons
from ramnet_hdl.folded.support import FOLDED, hashes_of


class _Slot(NamedTuple):
    node: Node
    table: Array
    """(rows, columns)."""
    vote: int


@dataclass(frozen=True)
class MemoryImage:
    """`wiring` and `tables` hold a memory for each lane, and every lane has a copy of `members`.

    The first `nodes` slots and the first `sets` sets are in use.
    """

    model_hash: str
    bias: Array
    nodes: int
    wiring: list[Array]
    tables: list[Array]
    votes: Array
    sets: int
    members: Array

    @classmethod
    def of(cls, network: Network, capacity: Capacity, counts: Sequence[Array] | None = None) -> Self:
        """The image of a network that the capacity holds. `counts` stand in for its nodes' tables."""
        model_hash, network = network.hash, network.after_front_end().lowered(FOLDED)
        tables = [node.table.entries for node in network.nodes] if counts is None else counts
        if counts is None and capacity.learns_normal:
            tables = [1 - table for table in tables]  # An entry of 1 is an address that was never seen.
        slots = [slot for pair in zip(network.nodes, tables, strict=True) for slot in _slots(*pair, capacity)]
        lanes, total = capacity.lanes, capacity.rounds * capacity.lanes
        rows = np.zeros((total, 1 << capacity.address_bits, capacity.columns, capacity.cell_bits), dtype=np.uint8)
        for index, slot in enumerate(slots):
            rows[index, : len(slot.table)] = to_bits(slot.table, capacity.cell_bits)
        votes = [slot.vote for slot in slots] + [0] * (total - len(slots))
        sets = code_sets(network)
        numbers = {each: number for number, each in enumerate(dict.fromkeys(sets.values()))}
        wires = _wires(
            network, [slot.node for slot in slots], {bit: numbers[each] for bit, each in sets.items()}, capacity
        )
        return cls(
            model_hash,
            network.bias,
            len(slots),
            [wires[lane::lanes].reshape(capacity.wiring) for lane in range(lanes)],
            [rows[lane::lanes].reshape(capacity.tables) for lane in range(lanes)],
            to_bits(votes, capacity.vote_bits).reshape(capacity.votes),
            len(numbers),
            _members(list(numbers), capacity),
        )


def _slots(node: Node, table: Array, capacity: Capacity) -> list[_Slot]:
    """A node takes a slot for each score that it adds to, unless the slots have a column for every score."""
    columns = table.reshape(len(table), -1)
    if not capacity.shared:
        return [
            _Slot(node, columns[:, [index]], vote) for index, vote in enumerate(node.classes) if vote < capacity.n_sums
        ]
    if node.vote is not None:
        columns = np.pad(columns, [(0, 0), (node.vote, capacity.n_scores - 1 - node.vote)])
    return [_Slot(node, columns[:, : capacity.n_sums], 0)]


def _members(sets: Sequence[CodeSet], capacity: Capacity) -> Array:
    listed = np.zeros((capacity.sets, 1 << capacity.code_bits), dtype=np.uint8)
    for row, (base, mask) in zip(listed, sets, strict=False):
        row[[(base + code) % len(row) for code in set_members(mask)]] = 1
    return listed.reshape(capacity.members)


def _wires(network: Network, nodes: Sequence[Node], set_numbers: Mapping[int, int], capacity: Capacity) -> Array:
    """(slots, steps, bits of a wiring word). Spare steps get a test that is always false."""
    widths = capacity.wire_fields.values()
    first_hash = len(widths) - capacity.hashes

    def word(source: int, compare: Compare, operand: int, set_number: int = 0) -> Array:
        stored = (operand >> capacity.unread_bits) % 2**capacity.value_bits
        return np.array([source, compare, stored, set_number][:first_hash], dtype=np.uint64)

    words = {bit: word(*each, set_numbers.get(bit, 0)) for bit, each in comparisons(network).items()}
    fields = np.zeros((capacity.rounds * capacity.lanes, capacity.steps, len(widths)), dtype=np.uint64)
    fields[:, :, :first_hash] = word(0, *NEVER)
    for slot, node in zip(fields, nodes, strict=False):
        n = len(node.wires)
        slot[:n, :first_hash] = [words[wire] for wire in node.wires]
        if capacity.hashes:
            # A plain address is a hash too, and reading a row again does not change the AND.
            hashes = hashes_of(node)
            hashes = 1 << np.arange(n) if hashes is None else hashes
            slot[:n, first_hash:] = np.resize(hashes, (capacity.hashes, n)).T
    return np.concatenate([to_bits(fields[:, :, index], bits) for index, bits in enumerate(widths)], axis=2)


def to_bits(values: ArrayLike, bits: int) -> Array:
    """The low bits of integers of up to 64 bits, in two's complement, along a new last axis."""
    octets = np.asarray(values).astype("<u8", order="C")[..., None].view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=bits, bitorder="little")


def to_integers(bits: Array) -> list[int]:
    """Each row of a (words, bits) array as an unsigned integer."""
    return [int.from_bytes(row, "little") for row in np.packbits(bits, axis=1, bitorder="little").tolist()]
