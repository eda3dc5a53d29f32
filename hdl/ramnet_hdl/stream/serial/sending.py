"""At the end of a window, the pools' accumulators go through the narrowing and leave as bytes."""

from amaranth import Cat, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import stream

from ramnet_hdl.signals import pick, pieces
from ramnet_hdl.stream.serial.program import POOL_OPERAND_STAGE, VALUE_STAGE, Program


class Sending(Elaboratable):
    """Sends every value from the clock in which its reset ends. `done` marks the last byte, which takes VALUE_STAGE
    clocks and one for each byte if `values` never waits.

    It names an accumulator by `index`, gives the narrowing its `shift` and `limit`, and takes the result from
    `narrowed`. All of that pipeline must stand still while `flow` is low.
    """

    def __init__(self, program: Program, narrowed: Value, values: stream.Interface) -> None:
        self._program, self._narrowed, self._values = program, narrowed, values
        shapes = program.value_table.shapes
        self.index = Signal(program.value_table.address_bits)
        self.shift, self.limit = Signal(shapes["shift"]), Signal(shapes["limit"])
        self.flow, self.done = Signal(), Signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        values, most_bytes = self._values, max(self._program.value_bytes)
        index = Signal.like(self.index, name="value", init=(POOL_OPERAND_STAGE - 1) % (1 << len(self.index)))
        filled, byte = Signal(VALUE_STAGE), Signal(range(max(most_bytes, 2)))
        row = self._program.value_table.read(m, "values", index, self.flow)
        padded = Signal(8 * most_bytes)
        m.d.comb += [
            self.index.eq(index ^ row.moved),
            self.shift.eq(row.shift),
            self.limit.eq(row.limit),
            padded.eq(self._narrowed),
            values.valid.eq(filled[-1]),
            # Between values the pipeline holds what lies past the ends of memories, which simulators show as X.
            values.payload.eq(Mux(values.valid, pick(pieces(padded, 8), byte), 0)),
            self.flow.eq(~values.valid | values.ready & (byte == row.last_byte)),
            self.done.eq(values.valid & self.flow & row.is_last),
        ]
        with m.If(self.flow):
            m.d.sync += [index.eq(index + 1), filled.eq(Cat(1, filled)), byte.eq(0)]
        with m.Elif(values.ready):
            m.d.sync += byte.eq(byte + 1)
        return m
