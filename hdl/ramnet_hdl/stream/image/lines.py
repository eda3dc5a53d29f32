"""A layer's line buffers, and the sweep that reads them."""

from typing import NamedTuple

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value

from ramnet.stages.convolutions import POOL
from ramnet_hdl.logic.circuit import read
from ramnet_hdl.memories import Size, block_ram
from ramnet_hdl.stream.counters import Counter
from ramnet_hdl.stream.image.positions import Position, Writer
from ramnet_hdl.stream.image.schedule import LayerShape, Schedule

READ_CLOCKS = 1


class Sweep(NamedTuple):
    """What is read in this clock. `row` and `column` are those of the next map, and hold with `ends_block`."""

    turn: Signal
    ends_response: Signal
    """Also high between sweeps."""
    is_first_response: Signal
    ends_block: Signal
    row: Signal
    column: Signal


def ring_rows(shape: LayerShape) -> int:
    """A sweep reads `size` + 1 rows, and two more may come before it is over."""
    return 1 << (shape.size + 2).bit_length()


def line_ram(shape: LayerShape, schedule: Schedule) -> Size:
    """The RAM of one row of the filters. Its address is a digit, a column and a row of the ring."""
    row_bits = (schedule.n_digits - 1).bit_length() + (shape.width - 1).bit_length()
    return Size(ring_rows(shape) << row_bits, shape.n_channels * schedule.digit_bits)


def sweep_clocks(shape: LayerShape, schedule: Schedule) -> int:
    """From the position that ends a row, to the last read of the sweep that it starts."""
    return schedule.n_digits + 1 + POOL * shape.swept_columns * schedule.clocks


class Lines(Elaboratable):
    """Stores the latest rows of a map, and sweeps along them whenever they make another row of the next map.

    At each column a sweep reads for the upper row of responses and then for the lower, so the four responses of a
    block follow each other. `digits[i]` is a digit of every channel, for row i of the filters, `READ_CLOCKS` after
    `sweep`. Each such row has its own copy of the ring, turned by one row, so that all are read at one address.
    """

    def __init__(self, shape: LayerShape, schedule: Schedule, source: Position) -> None:
        self._shape, self._schedule, self._source = shape, schedule, source
        self.digits = [Signal(line_ram(shape, schedule).width, name=f"digits{i}") for i in range(shape.size)]
        self.sweep = Sweep(
            Signal(range(schedule.n_turns), name="turn"),
            Signal(name="ends_response"),
            Signal(name="is_first_response"),
            Signal(name="ends_block"),
            Signal(range(shape.output_shape[0]), name="block_row", reset_less=True),
            Signal(range(shape.output_shape[1]), name="block_column"),
        )

    def elaborate(self, platform: object) -> Module:
        m, shape, schedule = Module(), self._shape, self._schedule
        bits = schedule.digit_bits
        padded = [Cat(level, Const(0, bits)) for level in self._source.levels]
        words = [Cat(level[bits * digit :][:bits] for level in padded) for digit in range(schedule.n_digits)]
        writer = Writer(m, self._source, words)

        # Consecutive rows of the ring. A sweep reads the first two, and the others are written, one in each copy.
        n_rows = ring_rows(shape)
        ring = [Signal(range(n_rows), init=index, name=f"ring_row{index}") for index in range(POOL + shape.size)]
        advances, starts = self._row_ends(m, writer)
        with m.If(advances):
            m.d.sync += [row.eq(following) for row, following in zip(ring, [*ring[1:], ring[-1] + 1], strict=True)]
        address = self._sweep(m, starts, ring[:POOL])

        for index, (digits, row) in enumerate(zip(reversed(self.digits), ring[POOL:], strict=True)):
            m.submodules[f"copy{index}"] = ram = block_ram(line_ram(shape, schedule))
            reading, writing = ram.read_port(), ram.write_port()
            m.d.comb += [writing.addr.eq(Cat(writer.index, writer.column, row)), writing.data.eq(writer.word)]
            m.d.comb += [writing.en.eq(writer.is_writing), reading.addr.eq(address), digits.eq(reading.data)]
        return m

    def _row_ends(self, m: Module, writer: Writer) -> tuple[Value, Value]:
        """Whether a row of the ring is now full, and whether a sweep starts, which is a clock later.

        The last sweep waits for the map's last row even if it does not read it, because the image may yet break off.
        """
        shape, ends_row, starts = self._shape, Signal(), Signal()
        last_read = shape.size + POOL * (shape.output_shape[0] - 1)
        due = [*range(shape.size, last_read, POOL), shape.height - 1]
        m.d.comb += ends_row.eq(writer.finishes & (writer.column == shape.width - 1))
        m.d.sync += starts.eq(ends_row & _is_among(writer.row, due))
        row = Signal.like(self.sweep.row, name="due_row")
        m.d.sync += [row.eq((writer.row - shape.size)[1:]), self.sweep.row.eq(Mux(starts, row, self.sweep.row))]
        return ends_row if last_read == shape.height - 1 else ends_row & (writer.row != shape.height - 1), starts

    def _sweep(self, m: Module, starts: Value, rows: list[Signal]) -> Value:
        """Returns the address to read."""
        shape, schedule, sweep, is_sweeping = self._shape, self._schedule, self.sweep, Signal()
        turn, digit = Counter("read_turn", schedule.n_turns), Counter("read_digit", schedule.n_digits)
        is_lower, column = Counter("is_lower", POOL), Counter("read_column", shape.swept_columns)
        ends_response = digit.count(m, turn.count(m, is_sweeping))
        ends_column = is_lower.count(m, ends_response)
        ends_sweep = column.count(m, ends_column)
        m.d.sync += is_sweeping.eq(starts | (is_sweeping & ~ends_sweep))
        m.d.comb += [
            sweep.turn.eq(turn.value),
            sweep.ends_response.eq(ends_response | ~is_sweeping),
            sweep.is_first_response.eq(ends_response & ~is_lower.value & (column.value[0] != shape.size % 2)),
            sweep.ends_block.eq(ends_column & _is_among(column.value, range(shape.size, shape.swept_columns, POOL))),
            sweep.column.eq((column.value - shape.size)[1:]),
        ]
        upper, lower = (Signal.like(rows[0], name=name, reset_less=True) for name in ("upper_row", "lower_row"))
        with m.If(starts):
            m.d.sync += [upper.eq(rows[0]), lower.eq(rows[1])]
        stored_column = Cat(column.value, 0)[: len(self._source.column)]
        return Cat(digit.value, stored_column, Mux(is_lower.value, lower, upper))


def _is_among(number: Value, members: range | list[int]) -> Value:
    return read([sum(1 << member for member in members)], list(number))
