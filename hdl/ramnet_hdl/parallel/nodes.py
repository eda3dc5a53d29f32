"""R3 to R6 in logic: hidden layers, and the voting layer with its sums."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ramnet.integers import width
from ramnet.network import Array, Network
from ramnet.stages import BloomTable, DenseTable, HiddenLayer, Node, NodeTable, SparseTable, Votes
from ramnet_hdl.logic.circuit import Bit, Circuit, Word, constant
from ramnet_hdl.logic.gates import differs, greater, matches, parity
from ramnet_hdl.logic.sums import add
from ramnet_hdl.outputs import Scores
from ramnet_hdl.parallel.tables import LOGIC_ADDRESS_BITS, read_table, readdressed, variables

Bits = Mapping[int, Bit]
"""What the stage before gives, by wire."""
MERGED_ADDRESS_BITS = 6
"""Dense tables with no more address bits than this may be added up into one."""


def hidden_layer(circuit: Circuit, network: Network, layer: HiddenLayer, bits: Bits) -> Bits:
    depth = network.hidden.index(layer.nodes)
    words = (_read(circuit, f"hidden{depth}_{i}", node, bits)[0] for i, node in enumerate(layer.nodes))
    return {index: word[0] if word else 0 for index, word in enumerate(words)}


def voting_layer(circuit: Circuit, network: Network, votes: Votes, bits: Bits) -> Scores:
    floor = _floor(network)
    terms: list[list[tuple[Word, int]]] = [[] for _ in votes.bias]
    offsets = [bias - floor for bias in votes.bias.tolist()]
    for members, address in _groups(votes.nodes, bits, circuit.fabric.lut_inputs):
        name, first = f"node_{members[0]}", votes.nodes[members[0]]
        if address is None:
            least = _least(first.table)
            words = _read(circuit, name, first, bits)
        else:
            table = np.zeros((1 << len(address), len(first.classes)), dtype=np.int64)
            for node in (votes.nodes[index] for index in members):
                table += readdressed(node.table.matrix, [bits[wire] for wire in node.wires], address)
            least = table.min(axis=0)
            words = read_table(circuit, name, address, table - least)
        for index, word, offset in zip(first.classes, words, least.tolist(), strict=True):
            terms[index].append((word, 0))
            offsets[index] += offset
    sums = [
        add(circuit, f"sum_{index}", terms[index], offsets[index], max((highest - floor).bit_length(), 1))
        for index, (_, highest) in enumerate(votes.score_ranges)
    ]
    return Scores(sums, (floor, network.score_range[1]))


def _floor(network: Network) -> int:
    """What the sums leave out: the least that any score can be, so that the output compares short unsigned words.

    Scores that are part of the answer would take another adder to put that back. So they leave out nothing, or else
    a power of two, which only inverts the sign bit.
    """
    lowest, highest = network.score_range
    if not network.output.always_gives_scores:
        return lowest
    return 0 if lowest >= 0 else -1 << width(lowest, highest) - 1


def _least(table: NodeTable) -> Array:
    """What is taken off each column, so that its entries are unsigned."""
    return np.zeros_like(table.lowest) if table.one_bit else table.lowest


def _read(circuit: Circuit, name: str, node: Node, bits: Bits) -> list[Word]:
    """What the node gives in each column, less `_least`."""
    table, address = node.table, [bits[wire] for wire in node.wires]
    read = TABLE_READERS[type(table)]
    if table.counts is None or len(address) <= LOGIC_ADDRESS_BITS:
        return read(circuit, name, table, address)
    # A count takes far fewer bits than its levels do, so a large bleached table is read first and compared after.
    counts, least, words = read(circuit, name, table.counts, address), _least(table.counts).tolist(), list[Word]()
    for column, (lowest, highest) in enumerate(zip(table.lowest.tolist(), table.highest.tolist(), strict=True)):
        level, index = divmod(column, len(counts))
        if lowest == highest:
            words.append([lowest])
        else:
            bleach = constant(level - least[index], len(counts[index]))
            words.append([greater(circuit, f"{name}_level{level + 1}", counts[index], bleach, most_luts=3)])
    return words


def _read_dense(circuit: Circuit, name: str, table: DenseTable, address: Word) -> list[Word]:
    least = _least(table)
    return read_table(circuit, name, address, table.matrix - least if least.any() else table.matrix)


def _read_bloom(circuit: Circuit, name: str, table: BloomTable, address: Word) -> list[Word]:
    entries, readings = table.matrix, []
    for k, words in enumerate(table.hashes.tolist()):
        row = [
            parity(
                circuit, f"{name}_hash{k}", [bit for bit, word in zip(address, words, strict=True) if word >> place & 1]
            )
            for place in range(table.n_rows.bit_length() - 1)
        ]
        readings.append([word[0] if word else 0 for word in read_table(circuit, f"{name}_read{k}", row, entries)])
    return [[matches(circuit, name, column, [1] * len(column))] for column in zip(*readings, strict=True)]


def _read_sparse(circuit: Circuit, name: str, table: SparseTable, address: Word) -> list[Word]:
    """The address is compared with every key. Each bit is the last row's, unless a key whose row differs hits."""
    least = _least(table)
    if len(address) <= LOGIC_ADDRESS_BITS:
        return read_table(circuit, name, address, table.read(np.arange(1 << len(address))) - least)
    keys = [constant(key, len(address)) for key in table.keys.tolist()]
    hits = np.array([matches(circuit, f"{name}_key", address, key) for key in keys], dtype=np.int64)

    def entry_bit(plane: Array) -> Bit:
        flipping = hits[plane[:-1] != plane[-1]].tolist()
        return (matches if plane[-1] else differs)(circuit, name, flipping, [0] * len(flipping))

    columns = (table.matrix - least.astype(np.int64)).T
    return [[entry_bit(column >> place & 1) for place in range(int(column.max()).bit_length())] for column in columns]


TABLE_READERS: dict[type[NodeTable], Callable[[Circuit, str, Any, Word], list[Word]]] = {
    DenseTable: _read_dense,
    BloomTable: _read_bloom,
    SparseTable: _read_sparse,
}


def _groups(nodes: Sequence[Node], bits: Bits, lut_inputs: int) -> Iterator[tuple[list[int], Word | None]]:
    """Nodes whose tables are added up into one, and its address. That is None for a node that stays on its own.

    Nodes on the same bits always share a table. Small ones fill a LUT together, where that leaves fewer bits to add.
    """
    alike: dict[tuple[range, Word], list[int]] = defaultdict(list)
    for index, node in enumerate(nodes):
        address = variables([bits[wire] for wire in node.wires])
        if isinstance(node.table, DenseTable) and len(address) <= MERGED_ADDRESS_BITS:
            alike[node.classes, address].append(index)
        else:
            yield [index], None
    filling: dict[range, tuple[list[int], Word]] = {}
    for (classes, wanted), members in alike.items():
        if all(nodes[index].table.one_bit for index in members) and not 1 < len(wanted) <= lut_inputs // 3:
            yield members, wanted
            continue
        others, taken = filling.get(classes, ([], ()))
        if others and len(variables([*taken, *wanted])) > lut_inputs:
            yield others, taken
            others, taken = [], ()
        filling[classes] = [*others, *members], variables([*taken, *wanted])
    yield from filling.values()
