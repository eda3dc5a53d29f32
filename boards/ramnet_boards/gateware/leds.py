"""What the LEDs show."""

from amaranth import Module, Signal, Value

LEDS = 10
"""Enough for any class index."""


def blinking(m: Module, clock_hz: float) -> Value:
    """High and low in turn, for half a second to a second each."""
    blink = Signal(int(clock_hz).bit_length())
    m.d.sync += blink.eq(blink + 1)
    return blink[-1]
