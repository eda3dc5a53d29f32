"""Random models that fit a reloadable core, so that all of its comparator, its adders and its spare room get used."""

import numpy as np

from ramnet.network import Array, Encoder, Network, Node, Test
from ramnet.stages import DenseTable, Tanimoto
from ramnet.stages.encoder import set_operand
from ramnet_hdl.folded import Capacity

MOST_CODES = 64


def random_model(network: Network, capacity: Capacity, samples: Array, rng: np.random.Generator) -> Network:
    """One like `network`, whose tests lie at and beside the values that these port integers give."""
    values = network.front_end.apply(samples) if network.front_end else samples
    encoder = _encoder(network.after_front_end(), capacity, values, rng)
    n_bits, hidden = len(encoder), []
    for layer in network.hidden:
        hidden.append([_rewired(node, n_bits, rng) for node in layer])
        n_bits = len(layer)
    if isinstance(network.output, Tanimoto):  # Its scores count bits, and cannot be just anything.
        nodes = [_rewired(node, n_bits, rng) for node in network.nodes]
        return network.replace(encoder=encoder, hidden=hidden, nodes=nodes)
    if capacity.hashes or capacity.bleach_levels:  # Only the model's own tables are sure to fit.
        nodes = [_rewired(node, n_bits, rng) for node in network.nodes]
    else:
        count = capacity.nodes if rng.random() < 0.7 else rng.integers(capacity.nodes) + 1
        nodes = [_dense_node(capacity, n_bits, rng) for _ in range(count)]
    model = network.replace(encoder=encoder, hidden=hidden, nodes=nodes, bias=[0] * network.n_scores)
    return model.replace(bias=_bias(model, capacity, rng))


def _encoder(voting: Network, capacity: Capacity, values: Array, rng: np.random.Generator) -> Encoder:
    """There is a test for each wire of the core."""
    bits: list[tuple[int, Test, int]] = []
    sets: list[tuple[int, Test, int]] = []
    for source in rng.integers(values.shape[1], size=capacity.nodes * capacity.tuple_size).tolist():
        test = [Test.ABOVE, Test.ABOVE, Test.EQUAL, Test.BIT, Test.MEMBER][rng.integers(5 if capacity.sets else 4)]
        if test == Test.BIT:
            bits.append((source, test, int(rng.integers(voting.schema.inputs[source].bits))))
        elif test != Test.MEMBER:
            bits.append((source, test, int(rng.choice(values[:, source])) - int(rng.integers(2))))
        elif len(sets) < capacity.sets:
            codes = np.flatnonzero(rng.random(min(1 << capacity.code_bits, MOST_CODES)) < 0.5)
            sets.append((source, test, set_operand(codes.tolist())))
    sources, tests, operands = zip(*bits, *sets, strict=True)
    return Encoder(sources, tests, operands)


def _rewired(node: Node, n_bits: int, rng: np.random.Generator) -> Node:
    table = node.table.kept.with_entries(rng.permutation(node.table.kept.entries)).bleached_like(node.table)
    return Node(rng.integers(n_bits, size=len(node.wires)).tolist(), table, vote=node.vote)


def _dense_node(capacity: Capacity, n_bits: int, rng: np.random.Generator) -> Node:
    wires = rng.integers(n_bits, size=capacity.tuple_size).tolist()
    half = 1 << capacity.entry_bits - 1
    lowest, stop = (0, 2) if capacity.entry_bits == 1 else (-half, half)
    entries = rng.integers(lowest, stop, (1 << len(wires), capacity.columns))
    if capacity.columns == 1:
        return Node(wires, DenseTable(entries[:, 0]), vote=int(rng.integers(capacity.n_sums)))
    return Node(wires, DenseTable(np.pad(entries, [(0, 0), (0, capacity.n_scores - capacity.n_sums)])))


def _bias(model: Network, capacity: Capacity, rng: np.random.Generator) -> list[int]:
    """Anything that leaves the scores within their width. Half the time the biases are close, so that scores tie."""
    half, (least, greatest) = 1 << capacity.score_bits - 1, model.score_range
    if capacity.counter_bits:  # Learning may raise every entry.
        greatest = len(model.nodes)
    lowest, stop = -half - min(least, 0), half - max(greatest, 0)
    bias = rng.integers(lowest, stop, capacity.n_scores)
    if rng.random() < 0.5:
        bias = (bias[0] + rng.integers(-1, 2, len(bias))).clip(lowest, stop - 1)
    if capacity.cutoff == "margin":
        bias[-1] = rng.choice([int(rng.integers(-half, half)), min(int(rng.integers(4)), half - 1)])
    return list(bias.tolist())
