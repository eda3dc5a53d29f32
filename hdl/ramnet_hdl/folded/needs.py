"""What a model needs of a folded core."""

from typing import NamedTuple, Self

from ramnet import limits
from ramnet.integers import width
from ramnet.network import Model, Network, Schema, as_network
from ramnet.stages import Bleaching, BloomTable, NodeTable, SparseTable
from ramnet_hdl.folded import cuckoo
from ramnet_hdl.folded.comparisons import code_sets
from ramnet_hdl.folded.support import CUTOFFS, FOLDED, output_hash


class Needs(NamedTuple):
    """The smallest slot that holds each of a network's nodes, the sets that their wires test, and its layers.

    `keys` are the most of any sparse table, where an empty one counts as 1. `hidden` has the nodes of each hidden
    layer. `bleach_levels` is 0 unless the core can hold counts in place of the voting nodes' entries.
    """

    tuple_size: int
    address_bits: int
    hashes: int
    entry_bits: int
    sets: int
    code_bits: int
    keys: int
    hidden: tuple[int, ...]
    bleach_levels: int

    @classmethod
    def of(cls, network: Network) -> Self:
        nodes, sets = [node for layer in network.layers for node in layer], set(code_sets(network).values())
        tables = [node.table for node in nodes]
        return cls(
            max(len(node.wires) for node in nodes),
            max(map(_address_bits, tables)),
            max(map(_hashes, tables)),
            max(1 if table.one_bit else max(table.entry_bits, 2) for table in tables),
            len(sets),
            max((each.code_bits for each in sets), default=0),
            max((max(len(table.keys), 1) for table in tables if isinstance(table, SparseTable)), default=0),
            tuple(map(len, network.hidden)),
            # A lane ANDs a Bloom table's rows, which is right for bits and not for counts.
            0 if any(isinstance(table, BloomTable) for table in tables) else _bleach_levels(network),
        )


def _bleach_levels(network: Network) -> int:
    output = network.output
    if isinstance(output, Bleaching) and all(node.table.levels == output.levels for node in network.nodes):
        return output.levels
    return 0


def _address_bits(table: NodeTable) -> int:
    return cuckoo.address_bits_for(len(table.keys)) if isinstance(table, SparseTable) else width(0, table.n_rows - 1)


def _hashes(table: NodeTable) -> int:
    if isinstance(table, BloomTable):
        return len(table.hashes)
    return cuckoo.READS if isinstance(table, SparseTable) else 0


def count_sums(network: Network) -> int:
    """The scores that nodes may add to."""
    return network.n_scores - 1 if output_hash(network.output) in CUTOFFS else network.n_scores


def room_for_codes(schema: Schema, needed: int) -> int:
    """The width of any category's code, and of those that the first model's sets hold. With neither, of any input."""
    categories = [rule for rule in schema.inputs if rule.kind == "category"]
    codes = [max(len(rule.categories), rule.highest if rule.missing is None else rule.missing) for rule in categories]
    bits = max([needed, *(width(0, code) for code in codes)]) or max(rule.bits for rule in schema.inputs)
    return min(bits, width(0, limits.MAX_SET_CODES - 1))


def room_for(*networks: Model) -> dict[str, int]:
    """The options that give a reloadable core room for each of these models, whichever it is generated from.

    Parameters
    ----------
    *networks : Network or fitted estimator

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> room_for(network, network.replace(nodes=network.nodes * 3))
    {'max_nodes': 3, 'max_tuple_size': 2, 'max_entry_bits': 1, 'max_sets': 0}
    """
    voting = [as_network(network).after_front_end().lowered(FOLDED) for network in networks]
    needs = [Needs.of(network) for network in voting]
    # Where slots each name their score, a node that adds to every score takes several.
    all_shared = all(any(node.vote is None for node in network.nodes) for network in voting)
    room = {
        "max_nodes": max(sum(1 if all_shared else len(node.classes) for node in each.nodes) for each in voting),
        "max_tuple_size": max(need.tuple_size for need in needs),
        "max_entry_bits": max(need.entry_bits for need in needs),
        "max_sets": max(need.sets for need in needs),
    }
    if layers := max(len(need.hidden) for need in needs):
        room |= {"max_hidden_nodes": max(sum(need.hidden) for need in needs), "max_hidden_layers": layers}
    if keys := max(need.keys for need in needs):
        room["max_keys"] = keys
    return room
