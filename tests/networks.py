"""Random networks of every shape, and inputs that exercise them. Everything follows from a seed."""

import random

import numpy as np

from ramnet import Encoder, Input, Network, Node, Projection, Schema, Test
from ramnet.stages import Tanimoto


def random_network(
    seed, *, n_nodes=None, n_classes=None, n_inputs=None, projection=None, n_hidden=None, hashed=None, signed=None,
    shared=None, widths=None, max_wires=7,
):  # fmt: skip
    """A network whose unstated features are drawn too. `hashed`, `signed` and `shared` allow such nodes."""
    rng = random.Random(seed)

    def drawn(value, choices):
        return rng.choice(choices) if value is None else value

    n_classes = drawn(n_classes, [2, 3, 5, 11])
    projection = drawn(projection, [False, False, True])
    hashed, signed, shared = (drawn(flag, [False, True]) for flag in (hashed, signed, shared))
    widths = drawn(widths, [[1], [8], [8], [1, 3, 8, 12, 16], [16, 32]] + ([] if projection else [[8, 33, 64]]))
    inputs = []
    for index in range(drawn(n_inputs, [1, 2, 5, 13])):
        bits = rng.choice(widths)
        inputs.append(Input(f"x{index}", bits=bits, signed=bits > 1 and rng.random() < 0.4))
    schema = Schema(inputs, range(n_classes), named=False)
    encoder = _random_encoder(rng, schema, projection)

    def node(n_bits, voting):
        is_hashed = hashed and rng.random() < 0.5
        n_wires = rng.randint(1, 3 * max_wires if is_hashed else max_wires)
        entries = 1 << (rng.randint(1, max_wires) if is_hashed else n_wires)
        is_shared = voting and shared and rng.random() < 0.6
        low, high = (
            rng.choice([(-4, 1), (-128, 127), (0, 5), (-999, -3)]) if voting and signed and not is_hashed else (0, 1)
        )
        draw = np.random.default_rng(rng.getrandbits(32))
        return Node(
            [rng.randrange(n_bits) for _ in range(n_wires)],
            draw.integers(low, high + 1, (entries, n_classes) if is_shared else entries),
            vote=rng.randrange(n_classes) if voting and not is_shared else None,
            hashes=draw.integers(0, entries, (rng.randint(1, 3), n_wires)) if is_hashed else None,
        )

    n_bits, hidden = len(encoder), []
    for _ in range(drawn(n_hidden, [0, 0, 1, 2])):
        hidden.append([node(n_bits, False) for _ in range(rng.choice([1, 5, 9]))])
        n_bits = len(hidden[-1])
    nodes = [node(n_bits, True) for _ in range(drawn(n_nodes, [1, 2, 3, 5, 7, 20]))]
    return Network(schema, encoder, nodes, [rng.randint(-2, 2) for _ in range(n_classes)], hidden)


def tanimoto_network(seed, *, n_classes=None, n_bits=None):
    """Random templates over 1-bit inputs. Some are empty, some equal, and some classes have none."""
    rng = np.random.default_rng(seed)
    n_classes, n_bits = n_classes or int(rng.choice([2, 3, 5])), n_bits or int(rng.choice([1, 4, 9]))
    templates = (rng.random((n_classes, n_bits)) < rng.choice([0, 0.3, 0.6, 0.6, 1], (n_classes, 1))).astype(int)
    sizes = [size if index == 1 or rng.random() < 0.85 else None for index, size in enumerate(templates.sum(axis=1))]
    nodes = [Node([bit], [[0] * (n_classes + 1), [*templates[:, bit], 1]]) for bit in range(n_bits)]
    schema = Schema.uniform(n_bits, range(n_classes), bits=1)
    return Network(schema, Encoder.thermometer([[0]] * n_bits), nodes, output=Tanimoto(sizes))


def _random_encoder(rng, schema, with_projection):
    ranges = [(rule.lowest, rule.highest) for rule in schema.inputs]
    projection = None
    if with_projection:
        matrix = [[rng.randint(-9, 9) for _ in ranges] for _ in range(rng.randint(1, 3))]
        projection = Projection(matrix, [rng.randint(-99, 99) for _ in matrix], rng.randint(0, 4))
        ranges = Encoder([0], [0], [0], projection).value_ranges(ranges)
    bits = []
    for _ in range(rng.choice([1, 6, 17, 30])):
        source, test = rng.randrange(len(ranges)), rng.choice([Test.ABOVE] * 4 + [Test.EQUAL, Test.BIT])
        low, high = ranges[source]
        if test == Test.BIT:
            operand = rng.randint(0, min((high - low).bit_length(), 63))
        else:
            operand = rng.choice([low - 1, low, high, high + 45]) if rng.random() < 0.1 else rng.randint(low, high)
        bits.append((source, test, operand))
    return Encoder(*zip(*bits, strict=True), projection)


def random_integers(network, count, seed=0):
    """(count, inputs) port integers, many of them at the ends of their range or beside an operand."""
    rng, encoder = random.Random(seed), network.encoder
    columns = []
    for index, rule in enumerate(network.schema.inputs):
        operands = [] if encoder.projection else encoder.operands[encoder.sources == index].tolist()
        edges = [rule.lowest, rule.highest, *(operand + step for operand in operands for step in (-1, 0, 1))]
        edges = [edge for edge in edges if rule.lowest <= edge <= rule.highest]
        columns.append(
            [rng.choice(edges) if rng.random() < 0.4 else rng.randint(rule.lowest, rule.highest) for _ in range(count)]
        )
    return np.ascontiguousarray(np.array(columns, dtype=network.schema.dtype).reshape(len(columns), count).T)
