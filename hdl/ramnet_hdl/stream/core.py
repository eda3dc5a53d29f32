# amaranth: UnusedElaboratable=no
"""The stream core: from a signal's steps, through windows, front-end units and a voting part, to results."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFO

from ramnet.network import Model, as_network
from ramnet_hdl.core import Core
from ramnet_hdl.options import Options
from ramnet_hdl.signals import pick, pieces
from ramnet_hdl.stream.frame_design import FrameDesign, stream_design
from ramnet_hdl.stream.framing import Framer
from ramnet_hdl.stream.ordering import Order
from ramnet_hdl.stream.ring import Ring
from ramnet_hdl.stream.unit import Unit


class StreamCore(Core):
    """The core for a model with a front end. It takes a signal a time step at a time, or an image a pixel at a time.

    It gives a result for each window or image. docs/reference/stream.md has its rules.

    Parameters
    ----------
    network : Network or fitted estimator
        A model with a front end.
    options : Options, optional
        The core's options; the defaults if left out.
    **fields
        Fields of `Options` to change, such as `interval=100`.

    Attributes
    ----------
    samples : stream, in
        Its payload has `data`, one packed step; `last`, which ends a recording; and with that `error`, if the step is
        cut short. With `interface="plain"`, `ready` is always high, and `last` and `error` are ignored. For images,
        `last` is what `options.framing` says of TLAST, and with "video" `first` starts a frame.
    results : stream, out
        As for `ParallelCore`. With `interface="plain"`, its `ready` is ignored.
    registers : register port, in
        Only if the core is reloadable.
    design : StreamDesign
        The parts that were chosen to keep up with `options.interval`.
    latency, interval : int
        The most clocks from a window's last step to its result, and the fewest from one step to the next.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> from ramnet.stages import FrontEnd, Pool, Statistic
    >>> from ramnet.windows import Windowing
    >>> from dataclasses import replace
    >>> voting = Network.from_arrays(Schema.uniform(1, ["calm", "loud"]), [[0]], [[0, 1]], votes=[1])
    >>> peak = FrontEnd(64, [], [Pool(0, 0, Statistic.MAXIMUM, 0, 64)])
    >>> network = voting.behind(peak, replace(voting.schema, windowing=Windowing(window=64, hop=64)))
    >>> core = StreamCore(network, interval=1)
    >>> len(core.samples.payload.data), core.interval
    (8, 1)
    """

    def __init__(self, network: Model, options: Options | None = None, **fields: Any) -> None:
        network = as_network(network)
        options = (options or Options()).for_network(network, **fields)
        self.design = design = stream_design(network, options)
        self.latency, self.interval = design.latency, design.interval
        self._voting = voting = design.voting.build()
        self._values = stream.Signature(design.unit.beat_bits).create(path=("pooled",))
        if options.folded:
            self.capacity = voting.capacity
        address_bits = len(voting.registers.requests.payload.address) if options.writable else 0
        super().__init__(network, options, voting.scores.shape().elem_shape, address_bits=address_bits)

    def bench_wires(self) -> dict[str, Value]:
        values = self._values
        return super().bench_wires() | {"values": values.payload, "values_valid": values.valid & values.ready}

    def files(self) -> dict[str, str]:
        return {} if self.options.memory_mapped else self._voting.files()

    def details(self) -> dict[str, Any]:
        design = self.design
        return {
            "unit": design.unit.kind,
            **design.unit.details(),
            "units": design.n_units,
            "ring_steps": design.ring_steps,
            "window_clocks": design.window_clocks,
            "values_bits": design.unit.beat_bits,
            "voting": self._voting.details(),
            **({"frame": design.frames.details()} if isinstance(design, FrameDesign) else {}),
        }

    def elaborate(self, platform: object) -> Module:
        m, design, steps, can_wait = Module(), self.design, self.samples, self.options.back_pressure
        if isinstance(design, FrameDesign):
            steps = design.take_frames(m, steps, self._voting.settled if self.options.trainable else 1)
        step = steps.payload
        m.submodules.framer = framer = Framer(design.windowing, design.n_units, None if can_wait else design.interval)
        m.submodules.order = order = Order(design.queue_depth, 0 if can_wait else design.latency + 1)
        m.submodules.voting = self._voting
        units = [design.unit.build() for _ in framer.feeds]
        have_room = [self._feed(m, index, feed, units[index], step.data) for index, feed in enumerate(framer.feeds)]
        has_room = Cat(order.ready, *have_room).all() if can_wait else 1
        # The edge gathers a step's beats only while `ready` is high, so an empty register must not hold them up.
        is_ready = has_room | ~steps.valid if self.sample_beats > 1 else has_room
        if self.options.trainable:
            # A walk outlasts a reset. If steps were taken meanwhile, their window could be later than the latency.
            has_room, is_ready = has_room & self._voting.settled, is_ready & self._voting.settled
        m.d.comb += steps.ready.eq(is_ready)
        m.d.comb += framer.take.eq(steps.valid & has_room)
        if can_wait:
            m.d.comb += [framer.last.eq(step.last), framer.error.eq(step.error), order.last.eq(step.last)]
        m.d.comb += [order.due.eq(framer.due), order.good.eq(framer.good)]

        self._collect(m, units)
        design.voting.connect(m, self._values, self._voting)
        if self.options.writable:
            wiring.connect(m, wiring.flipped(self.registers), self._voting.registers)
        self._deliver(m, order.next)
        return m

    def _feed(self, m: Module, index: int, feed: Any, unit: Unit, data: Value) -> Value:
        """Give a unit its steps, through a ring if it needs one. Returns whether the next step can be taken."""
        m.submodules[f"unit{index}"] = unit
        if not self.design.ring:
            m.d.comb += [unit.steps.payload.eq(data), unit.steps.valid.eq(feed.step), unit.abort.eq(feed.abort)]
            return unit.steps.ready | ~feed.would_step
        m.submodules[f"ring{index}"] = ring = Ring(self.design.ring, can_wait=self.options.back_pressure)
        wiring.connect(m, feed, ring.feed)
        wiring.connect(m, ring.steps, unit.steps)
        m.d.comb += [ring.data.eq(data), unit.abort.eq(ring.abort)]
        return ring.ready

    def _collect(self, m: Module, units: list[Unit]) -> None:
        """Take the units' values in turn. Where there are several units, a window's values are one beat."""
        values, turn = self._values, Signal(range(len(units)))
        m.d.comb += values.payload.eq(pick([unit.values.payload for unit in units], turn))
        m.d.comb += values.valid.eq(pick([unit.values.valid for unit in units], turn))
        m.d.comb += [unit.values.ready.eq(values.ready & (turn == index)) for index, unit in enumerate(units)]
        with m.If(values.valid & values.ready):
            m.d.sync += turn.eq(Mux(turn == len(units) - 1, 0, turn + 1))

    def _deliver(self, m: Module, due: stream.Interface) -> None:
        """Give the result that is next: the voting part's for a good window, and else a flagged one at once."""
        voted, result, is_good = self._voting.results, self.results.payload, due.payload.good
        is_given = self.results.valid & self.results.ready if self.options.back_pressure else self.results.valid
        m.d.comb += [due.ready.eq(is_given), result.last.eq(due.payload.last)]
        if self.options.folded:
            is_voted, decision, scores = voted.valid, voted.payload.decision, self._voting.scores
            m.d.comb += voted.ready.eq(is_given & is_good)
        else:
            is_voted, decision, scores = self._queued_votes(m, is_given & is_good)
        m.d.comb += [self.results.valid.eq(due.valid & (is_voted | ~is_good)), result.decision.eq(decision)]
        m.d.comb += [result.error.eq(~is_good | voted.payload.error), self.scores.eq(scores)]
        if self.options.scores:
            m.d.comb += result.scores.eq(scores)
        was_offered = Signal()
        m.d.sync += was_offered.eq(self.results.valid & ~is_given)
        m.d.comb += self.scores_valid.eq(self.results.valid & ~was_offered)

    def _queued_votes(self, m: Module, pop: Value) -> tuple[Value, Value, Value]:
        """Whether a result of the parallel voting part is waiting, and the decision and the scores of the oldest."""
        decision, scores, constants = self._voting.results.payload.decision, self._voting.scores, self.constant_scores
        varying = [score for index, score in enumerate(scores) if index not in constants]
        is_voted, oldest = self._queued(m, "decisions", decision, pop)
        # A queue of their own, which synthesis drops if only benches read the scores.
        _, queued = self._queued(m, "scores", Cat(varying), pop)
        shape = scores.shape().elem_shape
        kept = iter(pieces(queued, shape.width))
        whole = (Const(constants[i], shape) if i in constants else next(kept) for i in range(len(scores)))
        return is_voted, oldest, Cat(whole)

    def _queued(self, m: Module, name: str, value: Value, pop: Value) -> tuple[Value, Value]:
        """Queue a part of the parallel voting part's results. Returns whether there is one, and the oldest."""
        m.submodules[f"queued_{name}"] = queue = SyncFIFO(width=max(len(value), 1), depth=self.design.queue_depth)
        m.d.comb += [queue.w_data.eq(value), queue.w_en.eq(self._voting.results.valid), queue.r_en.eq(pop)]
        return queue.r_rdy, queue.r_data
