"""The counters that the stream core's parts share."""

from amaranth import Module, Mux, Signal, Value, signed


class Counter:
    """Counts from 0 to `n` - 1, and round again."""

    def __init__(self, name: str, n: int) -> None:
        self.value, self._n = Signal(range(n), name=name), n
        self.is_last = self.value == n - 1

    def count(self, m: Module, step: Value) -> Value:
        """Go on wherever `step` is high. Returns when it wraps round, which is the step of an outer counter."""
        wraps = Signal(name=f"{self.value.name}_wraps")
        m.d.comb += wraps.eq(step & self.is_last)
        with m.If(step):
            m.d.sync += self.value.eq(self.value + 1)
        if self._n.bit_count() > 1:
            with m.If(wraps):
                m.d.sync += self.value.eq(0)
        return wraps


class Countdown:
    """`is_zero` after so many `count`s, and straight from a register: the counter runs one lower, to its sign bit."""

    def __init__(self, name: str, start: int, most: int) -> None:
        self._less_one = Signal(signed(max(most - 1, 0).bit_length() + 1), init=start - 1, name=name)
        self.is_zero = self._less_one[-1]

    def load(self, m: Module, count: int) -> None:
        m.d.sync += self._less_one.eq(count - 1)

    def count(self, m: Module, *, then: int = 0) -> None:
        """One less or, from zero, `then`."""
        m.d.sync += self._less_one.eq(Mux(self.is_zero, then - 1, self._less_one - 1))
