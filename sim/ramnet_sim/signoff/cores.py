"""Small models and options that the tests share. catalogue.py has the cores that are signed off."""

import numpy as np

from ramnet.network import Encoder, Input, Network, Node, Schema, Test
from ramnet_hdl.options import Options

CLASSES = "x", "y", "z"
CORES = {
    "parallel": Options(name="parallel", bus_width=16, scores=True),
    "folded": Options(name="folded", arch="folded", bus_width=16, scores=True, lanes=2),
}
"""A sample takes three beats and a result eight, so that short frames and both gearboxes come into play."""


def tiny_network() -> Network:
    """Few enough input bits for the proof of the stream rules, in two bytes, so that a sample can take two beats."""
    nodes = [Node([0, 1], [[0, 1, 0], [1, 0, 0], [0, 0, 1], [0, 1, 1]]), Node([1], [[0, 0, 0], [1, 0, 1]])]
    return Network(Schema((Input("a", bits=2), Input("b", bits=1)), CLASSES), Encoder.thermometer([[1], [0]]), nodes)


def small_network() -> Network:
    """Signed and unsigned inputs with padding, all tests but sets, and entries so small that scores often tie."""
    rng = np.random.default_rng(0)
    inputs = Input("a"), Input("b", signed=True), Input("c", bits=12), Input("d", bits=5)
    above, equal, bit = Test.ABOVE, Test.EQUAL, Test.BIT
    tests = [
        [(above, 40), (above, 201), (bit, 3)],
        [(above, -70), (equal, -3), (bit, 9)],
        [(above, 700), (above, 3500), (bit, 6)],
        [(above, 4), (equal, 13), (above, 26)],
    ]
    sources, kinds, operands = np.array([(source, *test) for source, each in enumerate(tests) for test in each]).T
    encoder = Encoder(sources, kinds, operands)
    # Nodes take the bits in turn, each from three different inputs, so that either lane meets every kind of test.
    wiring = [[3 * ((node + step) % 4) + (node // 2 + step) % 3 for step in range(3)] for node in range(12)]
    nodes = [Node(wires, rng.integers(-4, 4, size=(8, 3))) for wires in wiring]
    return Network(Schema(inputs, CLASSES), encoder, nodes, bias=[1, 0, -1])
