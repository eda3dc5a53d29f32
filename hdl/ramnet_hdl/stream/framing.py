"""Counting a recording's steps into windows, and dealing the windows to the units in turn."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ramnet.windows import Windowing
from ramnet_hdl.stream.counters import Countdown

FEED = wiring.Signature({name: Out(1) for name in ("step", "completes", "abort", "would_step", "would_complete")})
"""What a step means to one unit.

With `step` it belongs to one of the unit's windows, and with `completes` it is also that window's last. With `abort`
the unit's unfinished windows are given up. `would_step` and `would_complete` tell of the next step, before it comes.
"""


class Framer(wiring.Component):
    """Tells what each step means, in the clock in which it is taken.

    `take` marks a step, `last` a recording's last, and `error` one that is cut short. `due` marks a step that yields a
    result, and `good` one whose window went whole to a unit. With `interval`, a step that comes sooner than so many
    clocks after the one before goes to no unit, and spoils every window that holds it.
    """

    def __init__(self, windowing: Windowing, n_units: int, interval: int | None = None) -> None:
        self._windowing, self._interval = windowing, interval
        ports = {"take": In(1), "last": In(1), "error": In(1), "due": Out(1), "good": Out(1)}
        super().__init__({**ports, "feeds": Out(FEED).array(n_units)})

    def elaborate(self, platform: object) -> Module:
        m, window, hop, n_units = Module(), self._windowing.window, self._windowing.hop, len(self.feeds)
        to_start = Countdown("to_start", 0, hop - 1)
        to_end = Countdown("to_end", window - 1, max(window, hop) - 1)
        early, is_spoiled = self._watch_pace(m) if self._interval else (self.error & self.last, 0)
        breaks, is_whole = Signal(), Signal()
        m.d.comb += [breaks.eq(self.last | early), is_whole.eq(to_end.is_zero & ~early & ~Value.cast(is_spoiled))]
        m.d.comb += [self.due.eq(self.take & (to_end.is_zero | self.last)), self.good.eq(self.take & is_whole)]

        # The units that get the next window to start, and the next to end.
        starting, ending = Signal(range(n_units)), Signal(range(n_units))
        next_ending = Mux(is_whole, _after(ending, n_units), ending)
        with m.If(self.take):
            to_start.count(m, then=hop - 1)
            to_end.count(m, then=hop - 1)
            m.d.sync += ending.eq(next_ending)
            with m.If(breaks):
                m.d.sync += starting.eq(next_ending)
            with m.Elif(to_start.is_zero):
                m.d.sync += starting.eq(_after(starting, n_units))
            with m.If(self.last):
                to_start.load(m, 0)
                to_end.load(m, window - 1)

        overlaps = n_units * hop < window
        wants_every_step = n_units == 1 and hop <= window and not self._interval
        for index, feed in enumerate(self.feeds):
            is_open = Signal(name=f"is_open{index}")
            wants = 1 if wants_every_step else is_open | (to_start.is_zero & (starting == index))
            completes = is_whole & (ending == index)
            stays_open = 1 if overlaps else ~completes
            m.d.comb += [
                feed.step.eq(self.take & wants & (~breaks | completes)),
                feed.completes.eq(self.take & completes),
                feed.abort.eq(self.take & breaks & is_open & stays_open),
                feed.would_step.eq(wants),
                feed.would_complete.eq(to_end.is_zero & (ending == index)),
            ]
            with m.If(self.take):
                m.d.sync += is_open.eq(~breaks & wants & stays_open)
        return m

    def _watch_pace(self, m: Module) -> tuple[Value, Value]:
        """Whether a step would now be early, and whether one of the `window` - 1 steps before it was."""
        assert self._interval
        to_pace = Countdown("to_pace", 0, self._interval - 1)
        to_clean = Countdown("to_clean", 0, self._windowing.window - 1)
        to_pace.count(m)
        with m.If(self.take):
            to_pace.load(m, self._interval - 1)
            with m.If(to_pace.is_zero):
                to_clean.count(m)
            with m.Else():
                to_clean.load(m, self._windowing.window - 1)
        return ~to_pace.is_zero, ~to_clean.is_zero


def _after(turn: Value, n_units: int) -> Value:
    return Mux(turn == n_units - 1, 0, turn + 1)
