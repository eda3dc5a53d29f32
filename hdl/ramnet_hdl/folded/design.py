"""The shape and the timing of a folded core, which are known without building it."""

from amaranth import Cat, Signal, signed
from amaranth.lib import data

from ramnet.network import Network
from ramnet.network.packing import result_bytes
from ramnet_hdl.core import cut
from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.folded.intake import Chunking
from ramnet_hdl.folded.tally import sum_stage
from ramnet_hdl.logic.argmax import argmax
from ramnet_hdl.logic.circuit import Circuit
from ramnet_hdl.options import Options


class FoldedDesign:
    """`latency` and `interval` are the core's. `circuit` makes the `decision` from `scores` in `deciding` clocks."""

    def __init__(self, network: Network, options: Options) -> None:
        self.capacity = capacity = Capacity.of(network, options)
        self.writable = options.writable
        self.n_stages = sum_stage(capacity) + 1

        self.scores = Signal(data.ArrayLayout(signed(capacity.score_bits), capacity.n_classes), reset_less=True)
        self.circuit = Circuit(options.family, options.levels)
        in_order = [self.circuit.input("biased", Cat(score[:-1], ~score[-1])) for score in self.scores]
        self.decision = argmax(self.circuit, in_order)
        self.deciding = self.circuit.latency(self.decision)

        walk = capacity.wiring.depth
        self.latency = walk + self.n_stages + self.deciding + 2
        result_beats = cut(result_bytes(network.schema, scores=options.scores), options)[1]
        computing = max(
            # With one step a round, a clock must be left in which the sums go back to the biases.
            walk + (capacity.steps == 1),
            # The scores stay in their register until their result has left.
            self.deciding + result_beats + 1,
            # A walk cannot stall, so it starts only when the result of the last but one has left.
            (self.latency + result_beats) // 2,
        )
        self.chunking = Chunking.of(capacity, options, computing)
        self.interval = max(computing, self.chunking.chunks + 1)
