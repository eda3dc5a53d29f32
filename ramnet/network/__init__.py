"""The integer model, whose rules are in docs/reference/model.md."""

from ramnet.integers import Array
from ramnet.network.inputs import Converted, Input
from ramnet.network.model import Model, as_network
from ramnet.network.network import Network
from ramnet.network.schema import Schema
from ramnet.network.trace import Trace
from ramnet.stages import Encoder, Node, Projection, Test

__all__ = [
    "Array",
    "Converted",
    "Encoder",
    "Input",
    "Model",
    "Network",
    "Node",
    "Projection",
    "Schema",
    "Test",
    "Trace",
    "as_network",
]
