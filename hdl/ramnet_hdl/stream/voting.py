# amaranth: UnusedElaboratable=no
"""What follows the front end: a parallel or a folded core whose samples are the front end's values."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream

from ramnet.network import Network
from ramnet.network.packing import sample_bytes
from ramnet.stages import BackEnd, Convolutions, FrontEnd
from ramnet_hdl import folded
from ramnet_hdl.core import Core, result_beats, sample_beats
from ramnet_hdl.options import Options
from ramnet_hdl.parallel.core import ParallelCore
from ramnet_hdl.parallel.datapath import PARALLEL, NetworkCircuit
from ramnet_hdl.resources import Resources
from ramnet_hdl.stream.gathering import Gathering, can_gather

STREAM = BackEnd("the stream core", [FrontEnd, Convolutions, *PARALLEL.known])


class VotingDesign:
    """The voting part behind units whose values come in beats of `beat_bits`.

    Attributes
    ----------
    interval : int
        The fewest clocks from one window's values to the next's, the beats of the result included.
    pause : int
        The most clocks for which it keeps the values of a window waiting, at that interval.
    latency : int
        Clocks from the edge that takes the values' last beat, to the edge that can take its result.
    is_bound_by_intake : bool
        Whether taking the values in sets a folded part's interval, so that more lanes would not shorten it.
    """

    def __init__(self, network: Network, options: Options, beat_bits: int) -> None:
        self._network, voting = network, network.after_front_end()
        n_out, sample_bits = result_beats(network, options).n_beats, 8 * sample_bytes(voting.schema)
        self._n_beats = -(-sample_bits // beat_bits)
        self._gathering: Gathering | None = None
        self.is_bound_by_intake = False
        shared: dict[str, Any] = {"interval": None, "voting": None, "scores": False, "stream_input": False}
        if options.folded:
            self._options = replace(options, arch="folded", interface="axis", bus_width=None, **shared)
            if self._n_beats > 1:
                self._options = replace(self._options, bus_width=beat_bits)
            design = folded.FoldedDesign(voting, self._options)
            self.interval, self.latency = design.interval + n_out + 1, design.latency
            self.is_bound_by_intake = design.interval == design.chunking.chunks + 1
            # It takes a chunk a clock, and none until the walk before has begun.
            self.pause = design.chunking.chunks - sample_beats(voting.schema, self._options).n_beats + 2
            self.resources = folded.estimate(voting, self._options)
        else:
            self._options = replace(options, arch="parallel", interface="plain", bus_width=None, **shared)
            self.interval, self.pause = max(n_out, self._n_beats), 0
            self.latency, self.resources = 0, Resources()
            if isinstance(network.front_end, Convolutions) and can_gather(lowered := voting.lowered(PARALLEL)):
                self._gathering = Gathering(lowered, self._options, beat_bits)
                self.latency, self.resources = self._gathering.latency, self._gathering.resources
            elif self._n_beats > 1:
                self.latency, self.resources = 1, Resources(flip_flops=sample_bits)
            latency, resources = _parallel_part(network, self._options, options.scores, self._gathering is None)
            self.latency, self.resources = self.latency + latency, self.resources + resources

    def build(self) -> Core:
        if self._options.folded:
            return _FoldedVoting(self._network, self._options)
        return ParallelCore(_voting_network(self._network, self._gathering is None), self._options)

    def connect(self, m: Module, values: stream.Interface, core: Core) -> None:
        """Feed the core that `build` gave from a unit's values."""
        if self._gathering:
            self._gathering.connect(m, values, core)
            return
        index = Signal(range(self._n_beats), name="value_beat")
        is_final = index == self._n_beats - 1
        with m.If(values.valid & values.ready):
            m.d.sync += index.eq(Mux(is_final, 0, index + 1))
        if core.takes_beats:
            beat = core.beats.payload
            m.d.comb += [beat.data.eq(values.payload), beat.index.eq(index), beat.end.eq(is_final)]
            m.d.comb += [core.beats.valid.eq(values.valid), values.ready.eq(core.beats.ready)]
            return
        sample: Value = values.payload
        if self._n_beats > 1:
            sample = Signal(self._n_beats * len(values.payload), name="gathered_values", reset_less=True)
            with m.If(values.valid):
                m.d.sync += sample.eq(Cat(sample[len(values.payload) :], values.payload))
        domain = m.d.sync if self._n_beats > 1 else m.d.comb
        domain += core.samples.valid.eq(values.valid & is_final)
        m.d.comb += [core.samples.payload.data.eq(sample), values.ready.eq(1)]


def _voting_network(network: Network, with_encoder: bool) -> Network:
    voting = network.after_front_end()
    return voting if with_encoder else voting.lowered(PARALLEL).without_encoder()


@lru_cache(maxsize=1)
def _parallel_part(network: Network, options: Options, scores: bool, with_encoder: bool) -> tuple[int, Resources]:
    """Its latency and size. They are the same behind every width of beat, of which a design tries several."""
    logic = NetworkCircuit(_voting_network(network, with_encoder), options)
    return logic.latency, logic.resources(scores=scores) + Resources(flip_flops=logic.latency)


class _FoldedVoting(folded.FoldedCore):
    """A folded core whose registers give the hashes of the whole model, front end included."""

    def __init__(self, network: Network, options: Options) -> None:
        super().__init__(network.after_front_end(), options)
        self.network, self.capacity = network, folded.Capacity.of(network, options)
