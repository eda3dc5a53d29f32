from collections.abc import Sequence

from ramnet.integers import Array
from ramnet.stages import Encoder, HiddenLayer, HighestScore, Node, Votes


def encode(encoder: Encoder, values: Array) -> Array:
    return encoder.stages[-1].apply(values)


def address(node: Node, bits: Array) -> Array:
    return node.addresses(bits)


def stages(encoder: Encoder, hidden: Sequence[Sequence[Node]], integers: Array) -> tuple[Array, list[Array]]:
    values = integers if encoder.projection is None else encoder.projection.apply(integers)
    layers = [encode(encoder, values)]
    for layer in hidden:
        layers.append(HiddenLayer(layer).apply(layers[-1]))
    return values, layers


def scores(nodes: Sequence[Node], bias: Array, bits: Array) -> Array:
    return Votes(nodes, bias).apply(bits)


def decide(scores: Array) -> Array:
    return HighestScore().apply(scores)
