"""The cores that are signed off. Together they have every stage, table, output, architecture and bus.

They are tiny, so that the model checker can decide their mutants.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ramnet.network import Input, Network, Schema
from ramnet.stages import (
    Activation,
    Alarm,
    BestCluster,
    Bleaching,
    BloomTable,
    ClearLead,
    Convolution,
    Convolutions,
    DenseTable,
    Encoder,
    FilterBank,
    FrontEnd,
    Levels,
    Node,
    Pool,
    Projection,
    SparseTable,
    Statistic,
    Tanimoto,
    Test,
    Value,
)
from ramnet.stages.encoder import set_operand
from ramnet.windows import Windowing
from ramnet_hdl.options import Options
from ramnet_sim.signoff.cores import CORES, small_network


class SmallCore(NamedTuple):
    network: Network
    options: Options


_TWO_CLASSES, _THREE_CLASSES = ("x", "y"), ("x", "y", "z")
_INPUTS = Input("a", bits=3), Input("b", bits=3, signed=True), Input("c", bits=3)
_EVERY_TEST = Encoder(
    [0, 0, 1, 1, 2, 2],
    [Test.ABOVE, Test.EQUAL, Test.ABOVE, Test.BIT, Test.MEMBER, Test.ABOVE],
    [4, 3, -2, 0, set_operand([1, 2, 7]), 2],
)
_HIDDEN = [
    Node(wires, table)
    for wires, table in [
        ([0, 2, 4], [0, 1, 1, 0, 1, 0, 0, 1]),
        ([1, 3, 5], [1, 0, 0, 1, 1, 1, 0, 0]),
        ([4, 3, 0], [0, 1, 1, 1, 0, 0, 1, 0]),
        ([5, 2, 1], [1, 0, 1, 0, 0, 1, 0, 1]),
    ]
]


def _dense(wiring: Sequence[Sequence[int]], n_columns: int, lowest: int, highest: int) -> list[Node]:
    """Nodes that vote for every score. Their entries are so small that scores often tie."""
    draw = np.random.default_rng(0).integers
    return [Node(wires, draw(lowest, highest + 1, (1 << len(wires), n_columns))) for wires in wiring]


def _every_test() -> Network:
    """1-bit votes for one class each, as `learned` makes them, beside signed ones for all."""
    pairs = list(combinations(range(6), 2))
    single = [Node(wires, [0, 1, 1, 0], vote=0) for wires in pairs[::2]]
    schema = Schema((Input("a", bits=6), *_INPUTS[1:]), _THREE_CLASSES)
    encoder = Encoder(_EVERY_TEST.sources, _EVERY_TEST.tests, [41, 13, *_EVERY_TEST.operands[2:]])
    return Network(schema, encoder, [*_dense(pairs[1::4], 3, -2, 1), *single], [-4, 0, 1])


def _clusters_behind_a_projection() -> Network:
    projection = Projection([[3, -1, 0], [-1, 5, 2]], [1, 0], shift=1)
    encoder = Encoder([0, 0, 0, 1, 1, 1], [Test.ABOVE] * 6, [2, 5, 8, -7, 0, 6], projection)
    bloom = Node([0, 1, 2], BloomTable([[0, 1, 1], [1, 1, 0], [1, 0, 1], [1, 1, 1]], [[1, 2, 3], [2, 3, 1]]))
    sparse = Node([1, 2, 3], SparseTable([1, 4, 6], [[0, 2, 1], [3, 0, 1], [1, 1, 3], [1, 0, 0]]))
    return Network(
        Schema(_INPUTS, _TWO_CLASSES), encoder, [bloom, sparse], hidden=[_HIDDEN], output=BestCluster((1, 0, 1))
    )


def _tanimoto() -> Network:
    templates = np.array([[1, 1, 0, 0, 0], [0, 1, 1, 1, 0], [1, 0, 1, 1, 1]])
    nodes = [Node([bit], [[0, 0, 0, 0], [*column, 1]]) for bit, column in enumerate(templates.T)]
    output = Tanimoto(tuple(templates.sum(axis=1).tolist()))
    return Network(Schema.uniform(5, "xyz", bits=1), Encoder.thermometer([[0]] * 5), nodes, output=output)


def _hidden_layer() -> Network:
    tables = _dense(list(combinations(range(4), 3)), 1, -2, 1)
    nodes = [Node(node.wires, node.table.matrix[:, 0], vote=index % 2) for index, node in enumerate(tables)]
    return Network(Schema(_INPUTS, _TWO_CLASSES), _EVERY_TEST, nodes, hidden=[_HIDDEN])


def _bloom_and_sparse() -> Network:
    bloom = Node([0, 2, 4], BloomTable([[0, 1], [1, 1], [1, 0], [1, 1]], [[1, 2, 3], [2, 3, 1]]))
    sparse = Node([1, 3, 5], SparseTable([2, 4, 7], [[0, 1], [1, 0], [1, 1], [0, 0]]))
    return Network(Schema(_INPUTS, _TWO_CLASSES), _EVERY_TEST, [bloom, sparse], [-1, -1])


def _bleaching() -> Network:
    tables = [[1, 1], [2, 1], [0, 2], [2, 0]], [[1, 2], [0, 1], [2, 2], [1, 0]]
    nodes = [Node([bit, bit + 1], DenseTable(table).bleached(2)) for bit, table in enumerate(tables)]
    return Network(
        Schema.uniform(3, "xy", bits=2), Encoder.thermometer([[1], [0], [2]]), nodes, [-1] * 4, output=Bleaching(2)
    )


def _unknown() -> Network:
    encoder = Encoder([0, 0, 1, 1], [Test.ABOVE, Test.MEMBER, Test.EQUAL, Test.BIT], [1, set_operand([0, 3]), 2, 0])
    nodes = [Node([0, 2], [1, -2, 0, 1], vote=0), Node([1, 3], [-1, 1, 0, -2], vote=1)]
    return Network(Schema.uniform(2, "xy", bits=2), encoder, nodes, [0, 1, 1], output=ClearLead())


def _learner() -> Network:
    encoder = Encoder.thermometer([[0, 2], [1, 2]])
    return Network(Schema.uniform(2, "xy", bits=2), encoder, _dense([[0, 2], [3, 1]], 2, 0, 1))


def _behind(front_end: FrontEnd | Convolutions, schema: Schema, voting: Network) -> Network:
    """The voting network's own schema gives only the answers."""
    classes, targets = voting.classes, voting.schema.targets
    values = replace(Schema.of_ranges(front_end.output_ranges(schema.ranges), "xy"), classes=classes, targets=targets)
    return voting.replace(schema=values).behind(front_end, replace(schema, classes=classes, targets=targets))


def _signal(window: int, hop: int, *channels: Input) -> Schema:
    return Schema(channels, _TWO_CLASSES, windowing=Windowing(window, hop))


def _one_node_a_value(thresholds: Sequence[int]) -> Network:
    nodes = [Node([bit], [0, 1], vote=bit % 2) for bit in range(len(thresholds))]
    encoder = Encoder.thermometer([[each] for each in thresholds])
    return Network(Schema.uniform(len(thresholds), "xy"), encoder, nodes, [-1, -1])


def _regression_on_a_signal() -> Network:
    bank = FilterBank(np.array([[[1], [-2], [1]]]), np.array([1]), bits=4, activation=Activation.ABSOLUTE)
    pools = [Pool(1, 0, Statistic.SUM, 0, 2), Pool(0, 0, Statistic.MINIMUM, 1, 4)]
    schema, nodes = Schema(_INPUTS[:2], (), targets=("y",)), _dense([[0, 1], [1, 2]], 1, -3, 4)
    voting = Network(schema, Encoder.thermometer([[4, 9], [-3]]), nodes, [5], output=Value((2,)))
    return _behind(FrontEnd(4, [bank], pools), _signal(4, 3, Input("x", bits=3, signed=True)), voting)


def _many_filters() -> Network:
    """In parallel, each filter would take a multiplier, so the serial unit is the smaller."""
    taps = np.array([[5, -3], [-7, 6], [3, 7], [-5, -6], [6, 3]])[:, :, None]
    bank = FilterBank(taps, np.array([-2, 0, 5, 3, -4]), stride=2, shift=1, bits=4)
    pools = [Pool(1, statistic, statistic, 0, 2, threshold=1, bits=4) for statistic in Statistic]
    schema = _signal(4, 3, Input("x", bits=3, signed=True))
    return _behind(FrontEnd(4, [bank], pools), schema, _one_node_a_value([0, 3, -4, 5, 0]))


def _detector() -> Network:
    front_end = FrontEnd(2, [], [Pool(0, 0, Statistic.MAXIMUM, 0, 2), Pool(0, 0, Statistic.MINIMUM, 0, 2)])
    nodes = [Node([0, 2], [0, 1, 0, 1], vote=0), Node([1, 3], [1, 0, 0, 1], vote=0)]
    voting = Network(Schema(_INPUTS[:2], ()), Encoder.thermometer([[1, 2], [0, 1]]), nodes, [0, 1], output=Alarm())
    return _behind(front_end, _signal(2, 2, Input("x", bits=2)), voting)


def _image(height: int, width: int, taps: Sequence[Sequence[int]]) -> Network:
    layer = Convolution(np.array(taps)[None, :, :, None], Levels(np.array([0]), np.array([0]), bits=2))
    stage = Convolutions(height, width, Levels(np.array([-1]), np.array([1]), bits=2), [layer])
    schema = Schema((Input("grey", bits=3),), _TWO_CLASSES, windowing=Windowing.of_image(height, width))
    return _behind(stage, schema, _one_node_a_value([1] * len(stage.output_ranges(schema.ranges))))


CATALOGUE = {
    "parallel": SmallCore(_every_test(), Options(bus_width=16, scores=True)),
    "projection": SmallCore(_clusters_behind_a_projection(), Options(interface="plain", scores=True, family="ice40")),
    "tanimoto": SmallCore(_tanimoto(), Options(interface="wishbone", scores=True)),
    "folded": SmallCore(small_network(), CORES["folded"]),
    "hidden": SmallCore(_hidden_layer(), Options(arch="folded", lanes=2, scores=True)),
    "hashed": SmallCore(_bloom_and_sparse(), Options(arch="folded", scores=True)),
    "bleaching": SmallCore(_bleaching(), Options(arch="folded", scores=True)),
    "reloadable": SmallCore(_unknown(), Options(arch="folded", interface="wishbone", reloadable=True, scores=True)),
    "trainable": SmallCore(
        _learner(), Options(arch="folded", interface="axi-lite", trainable=True, counter_bits=2, scores=True)
    ),
    "filters": SmallCore(_regression_on_a_signal(), Options(interface="plain", interval=3)),
    "serial": SmallCore(_many_filters(), Options(bus_width=8)),
    "detector": SmallCore(
        _detector(), Options(interface="axi-lite", stream_input=True, trainable=True, counter_bits=1, interval=8)
    ),
    "image": SmallCore(_image(5, 4, [[1, -2], [-1, 1]]), Options()),
    "video": SmallCore(_image(2, 2, [[1]]), Options(framing="video", frame_width=7, frame_height=6)),
}
