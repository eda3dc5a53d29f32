"""The shape and the timing of a folded core, which are known without building it."""

from amaranth import Signal, signed
from amaranth.lib import data

from ramnet.network import Model, as_network
from ramnet_hdl.core import constant_scores, result_beats
from ramnet_hdl.folded.accumulators import sum_stage
from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.folded.intake import Chunking
from ramnet_hdl.folded.support import FOLDED
from ramnet_hdl.logic.circuit import Circuit, constant
from ramnet_hdl.options import Options
from ramnet_hdl.outputs import Scores, decide
from ramnet_hdl.signals import sign_flipped


class FoldedDesign:
    """A folded core's sizes and timing, worked out quickly and without building its logic.

    Parameters
    ----------
    network : Network or fitted estimator
    options : Options

    Attributes
    ----------
    capacity : Capacity
    latency, interval : int
        The core's, in clocks.
    circuit, scores, decision, decision_clocks
        The output stage's logic, the register that it reads, the bits that it gives, and its latency.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> design = FoldedDesign(network.replace(nodes=network.nodes * 40), Options(arch="folded", lanes=2))
    >>> design.interval  # 20 rounds of 2 wires
    40
    """

    def __init__(self, network: Model, options: Options) -> None:
        network = options.core_network(as_network(network)).lowered(FOLDED)
        self.capacity = capacity = Capacity.of(network, options)
        self.n_stages = sum_stage(capacity) + 1

        self.scores = Signal(data.ArrayLayout(signed(capacity.score_bits), capacity.n_scores), reset_less=True)
        self.circuit = Circuit(options.family, options.levels)
        # Inverting a score's sign bit takes away the lowest value of its type. A cut-off is compared with scores
        # after the tournament, and they are still in their register then.
        half, constants = 1 << capacity.score_bits - 1, constant_scores(network, options)
        words = [
            constant(constants[index] + half, capacity.score_bits)
            if index in constants
            else self.circuit.input("biased", sign_flipped(score), steady=bool(capacity.cutoff))
            for index, score in enumerate(self.scores)
        ]
        self.decision = decide(self.circuit, network.output, Scores(words, (-half, half - 1)))
        self.decision_clocks = self.circuit.latency(self.decision)

        walk_clocks, out_beats = capacity.wiring.depth, result_beats(network, options).n_beats
        self.latency = walk_clocks + self.n_stages + self.decision_clocks + 2
        compute_interval = max(
            # With one step a round, a clock must be left in which the sums go back to the biases.
            walk_clocks + 1 if capacity.steps == 1 else walk_clocks,
            # The scores stay in their register until their result has left.
            self.decision_clocks + out_beats + 1,
            # A walk cannot stall, so it starts only when the result of the last but one has left.
            (self.latency + out_beats) // 2,
        )
        self.chunking = Chunking.of(capacity, options, compute_interval)
        self.interval = max(compute_interval, self.chunking.chunks + 1)
