"""The datapath between streams."""

from dataclasses import replace
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data
from amaranth.lib.memory import Memory

from ramnet.network import Model, Network, as_network
from ramnet_hdl.core import Core, result_beats, sample_beats
from ramnet_hdl.families import FABRICS
from ramnet_hdl.options import Options
from ramnet_hdl.parallel.datapath import NetworkCircuit, ParallelDatapath


class ParallelCore(Core):
    """Takes a sample every clock, and gives its result `latency` clocks later.

    The datapath never stops, so no enable has to reach all of its registers. Results wait in a queue instead, and
    `samples.ready`, a register, is high while the queue has room for all that is under way.
    With `interface="plain"` there is no queue: `samples.ready` is always high, and `results.ready` is ignored.

    Parameters
    ----------
    network : Network or fitted estimator
        The model.
    options : Options, optional
        The core's options; the defaults if left out.
    **fields
        Fields of `Options` to change, such as `bus_width=64`.

    Attributes
    ----------
    samples : stream, in
        Its payload has `data`, one packed sample; and `last` and `error`, which come out again with the result.
    results : stream, out
        Its payload has `decision`, `last`, `error` and `scores`. A classifier's `scores` is empty unless `scores=True`.
    latency, interval : int
        Clocks from a sample to its result, and from one sample to the next.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> core = ParallelCore(network, scores=True)
    >>> len(core.samples.payload.data), len(core.results.payload.scores), core.interval
    (16, 2, 1)
    """

    interval = 1

    def __init__(self, network: Model, options: Options | None = None, **fields: Any) -> None:
        options = replace(options or Options(), **fields)
        network = options.core_network(as_network(network))
        self.logic = NetworkCircuit(network, options)
        self.queue_depth = queue_depth(network, options, self.logic)
        self.latency = self.logic.latency + 1 if self.queue_depth else self.logic.latency
        super().__init__(network, options, self.logic.score_shape)

    def details(self) -> dict[str, Any]:
        return {"datapath_latency": self.logic.latency, "queue_depth": self.queue_depth}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.datapath = datapath = ParallelDatapath(self.logic)
        sample, latency = self.samples.payload, self.logic.latency
        taken = self.samples.valid & self.samples.ready
        m.d.comb += [datapath.sample.eq(sample.data), self.scores.eq(datapath.scores)]

        def delayed_like_datapath(name: str, bit: Signal) -> Signal:
            line, arrived = (
                Signal(latency, name=f"{name}_line", reset_less=name != "valid"),
                Signal(name=f"arrived_{name}"),
            )
            m.d.sync += line.eq(Cat(bit, line))
            m.d.comb += arrived.eq(line[-1])
            return arrived

        arrived = Signal.like(self.results.payload)
        m.d.comb += [
            self.scores_valid.eq(delayed_like_datapath("valid", taken)),
            arrived.last.eq(delayed_like_datapath("last", sample.last)),
            arrived.error.eq(delayed_like_datapath("error", sample.error)),
            arrived.decision.eq(datapath.decision),
        ]
        if self.options.scores:
            m.d.comb += arrived.scores.eq(datapath.scores)
        if self.queue_depth:
            self._queue(m, arrived)
        else:
            m.d.comb += self.samples.ready.eq(1)
            m.d.comb += [self.results.payload.eq(arrived), self.results.valid.eq(self.scores_valid)]
        if self.options.scores:
            # Constants go round the queue. Synthesis drops the bits of a memory that only ever hold 0.
            for index, score in self.constant_scores.items():
                m.d.comb += [arrived.scores[index].eq(0), self.results.payload.scores[index].eq(score)]
        return m

    def _queue(self, m: Module, arrived: data.View) -> None:
        depth = self.queue_depth
        attrs = {} if FABRICS[self.options.family].lut_ram else {"ram_style": "registers"}
        m.submodules.queue = queue = Memory(shape=arrived.shape().size, depth=depth, init=[], attrs=attrs)
        write, read = queue.write_port(), queue.read_port(domain="comb")
        # Three counts, modulo twice the depth: samples taken, results that have arrived, and results given.
        n_taken, n_arrived, n_given = (
            Signal(range(2 * depth), name=name) for name in ("n_taken", "n_arrived", "n_given")
        )
        m.d.comb += [write.addr.eq(n_arrived), write.data.eq(arrived), write.en.eq(self.scores_valid)]
        m.d.comb += [read.addr.eq(n_given), self.results.payload.eq(read.data)]
        m.d.comb += self.results.valid.eq(n_arrived != n_given)
        for count, step in (
            (n_taken, self.samples.valid & self.samples.ready),
            (n_arrived, self.scores_valid),
            (n_given, self.results.valid & self.results.ready),
        ):
            with m.If(step):
                m.d.sync += count.eq(count + 1)
        # This is a clock late, so it leaves room for the sample that may be taken meanwhile.
        m.d.sync += self.samples.ready.eq((n_taken - n_given)[: len(n_taken)] < depth - 1)


def queue_depth(network: Network, options: Options, logic: NetworkCircuit) -> int:
    """A power of two that holds all results under way at the full rate of the bus."""
    if not options.back_pressure:
        return 0
    if options.memory_mapped:
        return 2  # One sample at a time, and the place that the queue keeps spare.
    n_in, n_out = sample_beats(network.schema, options).n_beats, result_beats(network, options).n_beats
    under_way = -(-(logic.latency + n_out) // max(n_in, n_out))
    return 1 << (under_way + 1).bit_length()
