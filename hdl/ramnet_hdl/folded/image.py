"""A network as the contents of a folded core's memories. A memory is a (words, bits) array of 0 and 1, bit 0 first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet.network import Array, Network, Node
from ramnet.stages import BloomTable, SparseTable
from ramnet.stages.encoder import set_members
from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.folded.comparisons import NEVER, CodeSet, Compare, code_sets, comparisons
from ramnet_hdl.folded.cuckoo import HashedRows, place
from ramnet_hdl.folded.support import FOLDED


class _Slot(NamedTuple):
    wires: Array
    """(wires, fields): the fields of each wiring word that come before the hashes."""
    rows: HashedRows
    vote: int = 0


@dataclass(frozen=True)
class MemoryImage:
    """`wiring` and `tables` hold a memory for each lane, and every lane has a copy of `members`.

    The first `nodes` voting slots and the first `sets` sets are in use.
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
        if counts is None and capacity.learns_normal:
            counts = [1 - node.table.matrix for node in network.nodes]  # An entry of 1 is an address never seen.
        sets, lanes = code_sets(network), capacity.lanes
        numbers = {each: number for number, each in enumerate(dict.fromkeys(sets.values()))}
        words = np.zeros((len(network.encoder), len(capacity.wire_fields) - capacity.hashes), dtype=np.uint64)
        for bit, test in comparisons(network).items():
            words[bit] = _test_word(capacity, *test, numbers[sets[bit]] if bit in sets else 0)

        slots: dict[int, _Slot] = {}
        first_round = 0
        for layer in network.hidden:
            layer_slots = (_Slot(words[list(node.wires)], _rows(node, capacity)) for node in layer)
            slots.update(enumerate(layer_slots, first_round * lanes))
            words = _hidden_words(capacity, first_round, len(layer))
            first_round += capacity.layer_rounds(len(layer))
        voting = []
        for index, node in enumerate(network.nodes):
            rows = _rows(node, capacity) if counts is None else HashedRows(counts[index], None)
            voting += _voting_slots(node, words[list(node.wires)], rows, capacity)
        slots.update(enumerate(voting, capacity.hidden_rounds * lanes))

        wires, tables = _wires(slots, capacity), _tables(slots, capacity)
        votes = [slot.vote for slot in voting] + [0] * (capacity.voting_rounds * lanes - len(voting))
        return cls(
            model_hash,
            network.bias,
            len(voting),
            [wires[lane::lanes].reshape(capacity.wiring) for lane in range(lanes)],
            [tables[lane::lanes].reshape(capacity.tables) for lane in range(lanes)],
            to_bits(votes, capacity.vote_bits).reshape(capacity.votes),
            len(numbers),
            _members(list(numbers), capacity),
        )


def _rows(node: Node, capacity: Capacity) -> HashedRows:
    table = node.table.kept if capacity.bleach_levels else node.table
    if isinstance(table, SparseTable):
        return place(table, len(node.wires), capacity.hashes)
    return HashedRows(table.matrix, table.hashes if isinstance(table, BloomTable) else None)


def _voting_slots(node: Node, wires: Array, rows: HashedRows, capacity: Capacity) -> list[_Slot]:
    """A node takes a slot for each score that it adds to, unless the slots have a column for every score."""
    columns = rows.entries.reshape(len(rows.entries), -1)
    if not capacity.shared:
        return [
            _Slot(wires, rows._replace(entries=columns[:, [index]]), vote)
            for index, vote in enumerate(node.classes)
            if vote < capacity.n_sums
        ]
    if node.vote is not None:
        columns = np.pad(columns, [(0, 0), (node.vote, capacity.n_scores - 1 - node.vote)])
    return [_Slot(wires, rows._replace(entries=columns[:, : capacity.n_sums]))]


def _members(sets: Sequence[CodeSet], capacity: Capacity) -> Array:
    listed = np.zeros((capacity.sets, 1 << capacity.code_bits), dtype=np.uint8)
    for row, (base, mask) in zip(listed, sets, strict=False):
        row[[(base + code) % len(row) for code in set_members(mask)]] = 1
    return listed.reshape(capacity.members)


def _word(capacity: Capacity, **fields: int) -> Array:
    """The fields of a wiring word that come before its hashes. Those that are not given are 0."""
    names = list(capacity.wire_fields)
    return np.array([fields.get(name, 0) for name in names[: len(names) - capacity.hashes]], dtype=np.uint64)


def _test_word(capacity: Capacity, source: int, compare: Compare, operand: int, set_number: int = 0) -> Array:
    stored = (operand >> capacity.unread_bits) % 2**capacity.value_bits
    return _word(capacity, source=source, test=compare, operand=stored, set=set_number)


def _hidden_words(capacity: Capacity, first_round: int, n_nodes: int) -> Array:
    """The word of a wire from each node of a hidden layer."""
    words, n_sources = [], 1 << capacity.wire_fields["source"]
    for node in range(n_nodes):
        turn, lane = divmod(node, capacity.lanes)
        operand, source = divmod(first_round + turn << capacity.lane_bits | lane, n_sources)
        words.append(_word(capacity, source=source, operand=operand, hidden=1))
    return np.array(words)


def _wires(slots: Mapping[int, _Slot], capacity: Capacity) -> Array:
    """(slots, steps, bits of a wiring word). Spare steps get a test that is always false."""
    names, widths = list(capacity.wire_fields), capacity.wire_fields.values()
    first_hash = len(widths) - capacity.hashes
    fields = np.zeros((capacity.rounds * capacity.lanes, capacity.steps, len(widths)), dtype=np.uint64)
    fields[:, :, :first_hash] = _test_word(capacity, 0, *NEVER)
    for index, (wires, rows, _) in slots.items():
        n = len(wires)
        fields[index, :n, :first_hash] = wires
        if rows.keys is not None:
            fields[index, :, names.index("sparse")] = 1
        if capacity.hashes:
            # A plain address is a hash too, and reading a row again does not change the AND.
            hashes = 1 << np.arange(n) if rows.hashes is None else rows.hashes
            fields[index, :n, first_hash:] = np.resize(hashes, (capacity.hashes, n)).T
    return np.concatenate([to_bits(fields[:, :, index], bits) for index, bits in enumerate(widths)], axis=2)


def _tables(slots: Mapping[int, _Slot], capacity: Capacity) -> Array:
    """(slots, rows, bits of a row). A hidden node has only the first cell."""
    shape = capacity.rounds * capacity.lanes, 1 << capacity.address_bits, capacity.row_bits
    tables = np.zeros(shape, dtype=np.uint8)
    for index, (_, rows, _) in slots.items():
        entries = to_bits(rows.entries, capacity.cell_bits).reshape(len(rows.entries), -1)
        tables[index, : len(entries), : entries.shape[1]] = entries
        if rows.keys is not None:
            tables[index, : len(entries), -capacity.key_bits :] = to_bits(rows.keys, capacity.key_bits)
    return tables


def to_bits(values: ArrayLike, bits: int) -> Array:
    """The low bits of integers of up to 64 bits, in two's complement, along a new last axis."""
    octets = np.asarray(values).astype("<u8", order="C")[..., None].view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=bits, bitorder="little")
