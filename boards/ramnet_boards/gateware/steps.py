"""From a source's readings to a time step as a core takes it."""

from collections.abc import Sequence

from amaranth import Module, Mux, Shape, Signal, Value

from ramnet.network import Schema
from ramnet.network.packing import input_offsets, sample_bytes


def saturate(value: Value, shape: Shape) -> Value:
    """`value`, or the nearest that `shape` holds."""
    negative = value[-1] if value.shape().signed else 0
    excess = (value[:-1] if value.shape().signed else value)[shape.width - shape.signed :]
    if not len(excess):  # The Verilog that Yosys writes for `all` of no bits is false.
        return value if shape.signed else Mux(negative, 0, value)
    highest = (1 << shape.width - shape.signed) - 1
    below = Mux(excess.all(), value, -highest - 1) if shape.signed else 0
    return Mux(negative, below, Mux(excess.any(), highest, value))


def packed_step(m: Module, schema: Schema, readings: Sequence[Value]) -> Value:
    """A reading for each channel, packed as `pack_samples` does. Each saturates as in its input rule."""
    step = Signal(8 * sample_bytes(schema))
    for reading, rule, offset in zip(readings, schema.inputs, input_offsets(schema), strict=True):
        m.d.comb += step[offset : offset + rule.bits].eq(saturate(reading, Shape(rule.bits, rule.signed)))
    return step
