"""One layer: line buffers, a window of registers, and for each filter a tree, an accumulator and a maximum."""

from functools import cached_property

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value

from ramnet.stages.convolutions import POOL
from ramnet_hdl.options import Options
from ramnet_hdl.signals import delayed
from ramnet_hdl.stream.image.levels import Clip, pooled
from ramnet_hdl.stream.image.lines import READ_CLOCKS, Lines, Sweep, sweep_clocks
from ramnet_hdl.stream.image.positions import Position
from ramnet_hdl.stream.image.schedule import LayerShape, Schedule
from ramnet_hdl.stream.image.trees import Tree, Trees

WINDOW_CLOCKS = READ_CLOCKS + 1
POOL_CLOCKS = 2


class LayerDesign:
    """A layer with its schedule. The trees are planned only when its size or its latency is asked for."""

    def __init__(self, shape: LayerShape, schedule: Schedule, options: Options) -> None:
        self.shape, self.schedule, self.options = shape, schedule, options

    @cached_property
    def trees(self) -> Trees:
        return Trees(self.shape, self.schedule, self.options)

    @cached_property
    def clips(self) -> list[Clip]:
        """For each filter's total over all digits."""
        levels, schedule = self.shape.convolution.levels, self.schedule
        weight = sum(1 << schedule.digit_bits * digit for digit in range(schedule.n_digits))
        return [
            Clip(weight * tree.highest, offset - weight * tree.excess, shift, levels.bits)
            for tree, offset, shift in zip(
                self.trees.filters, levels.offsets.tolist(), levels.shifts.tolist(), strict=True
            )
        ]

    def sum_bits(self, tree: Tree, clip: Clip) -> int:
        """The width of a filter's accumulator, without the low bits that have been shifted out of it."""
        most = highest = clip.start + tree.highest
        for _ in range(1, self.schedule.n_digits):
            highest = (highest >> self.schedule.digit_bits) + tree.highest
            most = max(most, highest)
        return max(most.bit_length(), 1)

    @property
    def tree_clocks(self) -> int:
        """From a read of the line buffers to the trees' sums."""
        return WINDOW_CLOCKS + (self.schedule.n_turns > 1) + self.trees.latency

    @property
    def block_clocks(self) -> int:
        """From the last read for a block to its position of the next map."""
        return self.tree_clocks + 1 + POOL_CLOCKS

    @property
    def latency(self) -> int:
        """From the last position of the map that it reads, to the last of the map that it gives."""
        return sweep_clocks(self.shape, self.schedule) + self.block_clocks


class Layer(Elaboratable):
    """Turns the positions of `source` into those of `result`. Nothing in it ever waits."""

    def __init__(self, design: LayerDesign, source: Position, result: Position) -> None:
        self._design, self._source, self._result = design, source, result

    def elaborate(self, platform: object) -> Module:
        m, design, result = Module(), self._design, self._result
        m.submodules.lines = lines = Lines(design.shape, design.schedule, self._source)
        sweep, trees, clocks = lines.sweep, design.trees, design.tree_clocks
        self._feed_trees(m, lines)
        sums = Signal(len(trees.outputs), name="tree_sums")
        m.d.comb += sums.eq(trees.circuit.build(m, trees.outputs, trees.latency))

        clears = shifts = Value.cast(1)
        if design.schedule.clocks > 1:
            clears = delayed(m, sweep.ends_response, clocks, "clears")
        if design.schedule.n_turns > 1:
            shifts = delayed(m, sweep.turn == 0, clocks, "shifts")
        is_partial = delayed(m, ~clears, 1, "is_partial")
        flags = is_partial, delayed(m, sweep.is_first_response, clocks + 2, "was_first")
        start = 0
        for index, (tree, clip, best) in enumerate(zip(trees.filters, design.clips, result.levels, strict=True)):
            total = self._accumulate(
                m, f"filter{index}", sums[start : start + len(tree.word)], tree, clip, clears, shifts
            )
            pooled(m, clip, total, best, flags, design.options.family)
            start += len(tree.word)
        self._say_where(m, sweep)
        return m

    def _feed_trees(self, m: Module, lines: Lines) -> None:
        """Shift each row's digits through the window, and give the trees their terms."""
        shape, schedule, turn = self._design.shape, self._design.schedule, lines.sweep.turn
        column_digits = POOL * schedule.n_digits
        moves = delayed(m, turn == 0, READ_CLOCKS, "moves") if schedule.n_turns > 1 else None

        def window_row(digits: Value, name: str) -> list[Value]:
            chain = [digits]
            for index in range(1 + column_digits * (shape.size - 1)):
                register = Signal(len(digits), name=f"{name}_{index}", reset_less=True)
                m.d.sync += register.eq(chain[-1] if moves is None else Mux(moves, chain[-1], register))
                chain.append(register)
            return chain[:0:-column_digits]

        window = [window_row(digits, f"window{row}") for row, digits in enumerate(lines.digits)]
        inputs = self._design.trees.inputs.items()
        if moves is None:
            # A second window of inverted digits takes an inverter for each row, and not for each row and column.
            inverse = [window_row(~digits, f"inverse{row}") for row, digits in enumerate(lines.digits)]
            for (term, _), wire in inputs:
                m.d.comb += wire.eq((inverse if term.is_negative else window)[term.row][term.column][term.bit])
            return
        rests = [delayed(m, turn != each, WINDOW_CLOCKS, f"rests{each}") for each in range(schedule.n_turns)]
        for (term, own_turn), wire in inputs:
            m.d.sync += wire.eq(Mux(rests[own_turn], term.is_negative, window[term.row][term.column][term.bit]))

    def _accumulate(
        self, m: Module, name: str, word: Value, tree: Tree, clip: Clip, clears: Value, shifts: Value
    ) -> Signal:
        """The filter's total, a clock after its last sum. The accumulator moves down before each digit's first turn."""
        schedule, total = self._design.schedule, Signal(clip.total_bits, name=f"{name}_total", reset_less=True)
        if schedule.clocks == 1:
            m.d.sync += total.eq(word + clip.start)
            return total
        bits, n_low = schedule.digit_bits, schedule.digit_bits * (schedule.n_digits - 1)
        width = n_low + self._design.sum_bits(tree, clip)
        state, following = (
            Signal(width + bits, name=f"{name}_state", reset_less=True),
            Signal(width, name=f"{name}_sum"),
        )
        moved = Mux(shifts, state[bits:], state[:width]) if schedule.n_turns > 1 else state[bits:]
        m.d.comb += following.eq(Cat(moved[:n_low], word + moved[n_low:]))
        m.d.sync += [state.eq(Mux(clears, Const(clip.start << n_low + bits), following)), total.eq(following)]
        return total

    def _say_where(self, m: Module, sweep: Sweep) -> None:
        result, clocks = self._result, self._design.block_clocks
        ends = Signal(clocks, name="ends_block_line")
        m.d.sync += ends.eq(Cat(sweep.ends_block, ends))
        m.d.comb += [result.valid.eq(ends[-1]), result.row.eq(delayed(m, sweep.row, clocks, "block_row"))]
        m.d.comb += result.column.eq(delayed(m, sweep.column, clocks, "block_column"))
