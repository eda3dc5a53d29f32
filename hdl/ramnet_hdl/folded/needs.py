"""What a model needs of a folded core."""

from typing import NamedTuple, Self

from ramnet import limits
from ramnet.integers import width
from ramnet.network import Model, Network, Schema, as_network
from ramnet_hdl.folded.comparisons import code_sets
from ramnet_hdl.folded.support import CUTOFFS, FOLDED, hashes_of, output_hash


class Needs(NamedTuple):
    """The smallest slot that holds each of a network's nodes, and the sets that their wires test."""

    tuple_size: int
    address_bits: int
    hashes: int
    entry_bits: int
    sets: int
    code_bits: int

    @classmethod
    def of(cls, network: Network) -> Self:
        tables, sets = [node.table for node in network.nodes], set(code_sets(network).values())
        return cls(
            max(len(node.wires) for node in network.nodes),
            max(table.n_rows for table in tables).bit_length() - 1,
            max(0 if words is None else len(words) for words in map(hashes_of, network.nodes)),
            max(1 if table.one_bit else max(table.entry_bits, 2) for table in tables),
            len(sets),
            max((each.code_bits for each in sets), default=0),
        )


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
    return {
        "max_nodes": max(sum(1 if all_shared else len(node.classes) for node in each.nodes) for each in voting),
        "max_tuple_size": max(need.tuple_size for need in needs),
        "max_entry_bits": max(need.entry_bits for need in needs),
        "max_sets": max(need.sets for need in needs),
    }
