"""The stages that a `Network` is a chain of, and the nodes and tables in them.

See docs/explanations/architecture.md.
"""

from ramnet.stages.alarm import Alarm
from ramnet.stages.back_end import BackEnd, Unsupported
from ramnet.stages.best_cluster import BestCluster
from ramnet.stages.bleaching import Bleaching
from ramnet.stages.clear_lead import ClearLead
from ramnet.stages.convolutions import Convolution, Convolutions, Levels
from ramnet.stages.encoder import Encoder, Test
from ramnet.stages.filters import Activation, FilterBank
from ramnet.stages.front_end import FrontEnd
from ramnet.stages.hidden import HiddenLayer
from ramnet.stages.highest_score import HighestScore
from ramnet.stages.node import Node
from ramnet.stages.output import Output
from ramnet.stages.pooling import Pool, Statistic
from ramnet.stages.projection import Projection
from ramnet.stages.result import Field, ResultLayout, Results
from ramnet.stages.stage import Stage
from ramnet.stages.tables import BloomTable, DenseTable, NodeTable, SparseTable
from ramnet.stages.tanimoto import Tanimoto
from ramnet.stages.value import Value
from ramnet.stages.votes import Votes

STAGES: tuple[type[Stage], ...] = (
    FrontEnd, Convolutions, Projection, Encoder, HiddenLayer, Votes,
    HighestScore, Tanimoto, ClearLead, Bleaching, BestCluster, Value, Alarm,
)  # fmt: skip
"""Every stage that a model file can hold."""
AnyFrontEnd = FrontEnd | Convolutions
"""The stages that read a window: of a signal, and of an image's pixels."""

__all__ = [
    "STAGES",
    "Activation",
    "Alarm",
    "AnyFrontEnd",
    "BackEnd",
    "BestCluster",
    "Bleaching",
    "BloomTable",
    "ClearLead",
    "Convolution",
    "Convolutions",
    "DenseTable",
    "Encoder",
    "Field",
    "FilterBank",
    "FrontEnd",
    "HiddenLayer",
    "HighestScore",
    "Levels",
    "Node",
    "NodeTable",
    "Output",
    "Pool",
    "Projection",
    "ResultLayout",
    "Results",
    "SparseTable",
    "Stage",
    "Statistic",
    "Tanimoto",
    "Test",
    "Unsupported",
    "Value",
    "Votes",
]
