"""F4 in hardware: each pool of a map takes in the map's newest position, at a pool a clock."""

from amaranth import Cat, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import data

from ramnet_hdl.memories import Size, block_ram
from ramnet_hdl.stream.serial.narrowing import negated
from ramnet_hdl.stream.serial.program import POOL_OPERAND_STAGE, Program

OVERHEAD = POOL_OPERAND_STAGE + 1
"""A map's pools take so many clocks, and one each."""


class Pooling(Elaboratable):
    """Runs the pools of the map that `settings` describe while `run` is high. `done` marks its last clock.

    It asks for ring words through `address`, and has each in `operand` three clocks later. `position` is the newest of
    the map. While it does not run, `accumulated` is the accumulator that `index` named when `read` was last high.
    """

    def __init__(self, program: Program, settings: data.View, position: Value, operand: Value) -> None:
        self._program, self._settings, self._position, self._operand = program, settings, position, operand
        self.run, self.done = Signal(), Signal()
        self.address = Signal(range(max(program.ring_words, 2)))
        self.read = Signal()
        self.index = Signal(program.pool_table.address_bits)
        self.accumulated = Signal(program.accumulator)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        program, settings, position, operand = self._program, self._settings, self._position, self._operand
        index, previous = (Signal.like(self.index, name=name, reset_less=True) for name in ("pool", "previous_pool"))
        filled = Signal(OVERHEAD)
        m.d.sync += [index.eq(Mux(self.run, index + 1, settings.first_pool)), previous.eq(index)]
        m.d.sync += filled.eq(Cat(1, filled))
        pool = program.pool_table.read(m, "pools", index)
        m.d.comb += [self.address.eq(pool.line | position & settings.mask), self.done.eq(filled[-1] & pool.is_last)]

        number = negated(operand, pool.absolute & (operand < 0))
        term = Signal(number.shape(), reset_less=True)
        is_first, is_open = Signal(reset_less=True), Signal(reset_less=True)
        m.d.sync += term.eq(Mux(pool.count, operand > pool.threshold, number))
        # The first position replaces the accumulator, so it does not matter what came before, or what a reset left.
        m.d.sync += [is_first.eq(position == pool.first), is_open.eq(position <= pool.last)]

        m.submodules.accumulators = memory = block_ram(Size(program.n_accumulators, program.accumulator.width))
        read, write = memory.read_port(), memory.write_port()
        extreme = Signal(program.word if program.word.width <= len(self.accumulated) else program.accumulator)
        m.d.comb += [
            read.addr.eq(Mux(self.run, index, self.index)),
            read.en.eq(self.run | self.read),
            self.accumulated.eq(read.data),
            extreme.eq(self.accumulated),
            write.addr.eq(previous),
            write.data.eq(Mux(is_first | pool.extreme, 0, self.accumulated) + term),
            write.en.eq(self.run & filled[-1] & is_open & (is_first | ~pool.extreme | (term > extreme) ^ pool.minimum)),
        ]
        return m
