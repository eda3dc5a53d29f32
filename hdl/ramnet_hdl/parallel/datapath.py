"""The whole network as one feed-forward circuit, from a packed sample to the scores and the decision."""

from collections.abc import Callable
from typing import Any

import numpy as np
from amaranth import Cat, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ramnet.errors import LimitError
from ramnet.network import Network
from ramnet.network.packing import sample_bytes
from ramnet.stages import BackEnd, Encoder, HiddenLayer, Projection, Stage, Votes
from ramnet_hdl.core import check_sample_bits, score_shape
from ramnet_hdl.logic.circuit import Circuit
from ramnet_hdl.logic.sums import add
from ramnet_hdl.options import Options, check_key_bits
from ramnet_hdl.outputs import OUTPUTS, decide
from ramnet_hdl.parallel.encoder import encode, project, unpack
from ramnet_hdl.parallel.nodes import TABLE_READERS, hidden_layer, voting_layer
from ramnet_hdl.resources import Resources

MAX_TABLE_BITS = 1 << 28
MAX_SUMMED_BITS = 1_000_000


_BUILDERS: dict[type[Stage], Callable[[Circuit, Network, Any, Any], Any]] = {
    Projection: project,
    Encoder: encode,
    HiddenLayer: hidden_layer,
    Votes: voting_layer,
}
"""Each adds a stage to the circuit. It is given the network, the stage, and what the stage before it gave."""
PARALLEL = BackEnd("the parallel core", [*_BUILDERS, *OUTPUTS, *TABLE_READERS])


class NetworkCircuit:
    """A network's logic, with its latency and cost. Making it is quick, and elaborates nothing."""

    def __init__(self, network: Network, options: Options) -> None:
        network = network.lowered(PARALLEL)
        _check_size(network)
        self.sample = Signal(8 * sample_bytes(network.schema), name="packed")
        self.score_shape = score_shape(*network.score_range)
        self.circuit = circuit = Circuit(options.family, options.levels)
        self.inputs = unpack(circuit, network.schema, self.sample)
        signal: Any = dict(enumerate(self.inputs))
        for stage in network.stages[:-1]:
            signal = _BUILDERS[type(stage)](circuit, network, stage, signal)
        self.decision = decide(circuit, network.output, signal)
        lowest, width = signal.span[0], self.score_shape.width
        scores = (add(circuit, f"score_{i}", [(word, 0)], lowest, width) for i, word in enumerate(signal.words))
        self.scores = [bit for score in scores for bit in score]
        self.latency = circuit.latency([*self.decision, *self.scores])

    def resources(self, *, scores: bool) -> Resources:
        """Scores that no port carries are there for benches alone, and synthesis drops them."""
        return self.circuit.resources([*self.decision, *(self.scores if scores else [])], self.latency)


class ParallelDatapath(wiring.Component):
    """`decision` and `scores` follow `sample` by `plan.latency` clocks. There is no enable and no reset."""

    def __init__(self, plan: NetworkCircuit) -> None:
        self.plan = plan
        scores = data.ArrayLayout(plan.score_shape, len(plan.scores) // plan.score_shape.width)
        super().__init__({"sample": In(len(plan.sample)), "decision": Out(len(plan.decision)), "scores": Out(scores)})

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self.plan
        m.d.comb += plan.sample.eq(self.sample)
        outputs = plan.circuit.build(m, [*plan.decision, *plan.scores], plan.latency)
        m.d.comb += Cat(self.decision, self.scores).eq(outputs)
        return m


def _check_size(network: Network) -> None:
    check_sample_bits(8 * sample_bytes(network.schema))
    check_key_bits(network)
    if network.table_bits > MAX_TABLE_BITS:
        raise LimitError(
            f"the tables have {network.table_bits:,} bits; a parallel core's limit is {MAX_TABLE_BITS:,}. "
            "Use a smaller tuple size, or --method bloom."
        )
    summed = sum(len(node.classes) * node.table.entry_bits for node in network.nodes)
    if projection := network.encoder.projection:
        summed += int(np.count_nonzero(projection.matrix, axis=0) @ [rule.bits for rule in network.schema.inputs])
    if summed > MAX_SUMMED_BITS:
        raise LimitError(
            f"the core would add up {summed:,} bits every clock; the limit is {MAX_SUMMED_BITS:,}. "
            "Use fewer nodes, classes, bleaching levels or projected values, or --arch folded."
        )
