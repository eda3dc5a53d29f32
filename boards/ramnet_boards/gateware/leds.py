"""What the LEDs show."""

from amaranth import Module, Signal, Value
from amaranth.lib import data

from ramnet.network import Network

LEDS = 10
"""Enough for any class index."""


def pattern(network: Network, result: data.View) -> Value:
    """A result's decision, or else where the first target's value lies in its range.

    A value's highest bit goes to the first LED, so that it can be read on a board that has only a few.
    """
    if network.task != "regression":
        return result.decision
    lowest, highest = network.score_ranges[0]
    return (result.scores[0] - lowest)[: max(highest - lowest, 1).bit_length()][::-1][:LEDS]


def meaning(network: Network) -> str:
    """What `pattern` shows, in words."""
    return {"classification": "the class", "regression": "the value", "anomaly": "the alarm"}[network.task]


def blinking(m: Module, clock_hz: float) -> Value:
    """High and low in turn, for half a second to a second each."""
    blink = Signal(int(clock_hz).bit_length())
    m.d.sync += blink.eq(blink + 1)
    return blink[-1]
