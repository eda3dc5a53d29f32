"""Which maps are due at a step, and their positions. It all follows from the step's number in its window."""

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value

from ramnet_hdl.stream.serial.program import Program
from ramnet_hdl.stream.serial.table import address_bits


class Schedule(Elaboratable):
    """Counts a step at each `advance`, and must be reset for each window.

    `positions` has the step divided by each of the program's strides. A clock later, `due` has a bit for each bank, and
    `is_last` marks the window's last step.
    """

    def __init__(self, program: Program) -> None:
        self._program, window = program, program.front_end.window
        self.advance = Signal()
        self.positions = [Signal(address_bits(-(-window // each)), name=f"position_{each}") for each in program.strides]
        self.due = Signal(len(program.front_end.banks), reset_less=True)
        self.is_last = Signal(reset_less=True)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        program, window = self._program, self._program.front_end.window
        step = Signal(address_bits(window))
        with m.If(self.advance):
            m.d.sync += step.eq(step + 1)
        phases: dict[int, Value] = {}
        for stride, position in zip(program.strides, self.positions, strict=True):
            if stride.bit_count() == 1:
                phases[stride] = step[: stride.bit_length() - 1]
                m.d.comb += position.eq(step >> stride.bit_length() - 1)
            else:
                phases[stride] = phase = Signal(range(stride), name=f"phase_{stride}")
                wraps = phase == stride - 1
                with m.If(self.advance):
                    m.d.sync += [phase.eq(Mux(wraps, 0, phase + 1)), position.eq(position + wraps)]
        due = [
            _at_least(step, steps.start) & (phases[steps.step] == steps.start % steps.step)
            for steps in (ring.due for ring in program.rings[1:])
        ]
        m.d.sync += [self.due.eq(Cat(due)), self.is_last.eq(step == window - 1)]
        return m


def _at_least(value: Value, constant: int) -> Value:
    """As gates, since synthesis would give `>=` a carry chain."""
    result: Value = Const(1)
    for place, bit in enumerate(value):
        result = bit & result if constant >> place & 1 else bit | result
    return result
