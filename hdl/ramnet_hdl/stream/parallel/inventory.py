"""What a parallel unit takes of an FPGA, by counting the bits of its parts."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ramnet.integers import Range, width
from ramnet.stages.filters import Activation
from ramnet.stages.pooling import Pool, Statistic
from ramnet_hdl.families import FABRICS, Weights, multipliers, weighted_luts
from ramnet_hdl.resources import Resources
from ramnet_hdl.stream.parallel.arithmetic import ACTIVATION_CLOCKS
from ramnet_hdl.stream.parallel.schedule import Product, Schedule
from ramnet_hdl.stream.unit import UnitDesign

LUTS: Weights = {
    # xilinx, ice40, ecp5, gowin
    "control": (1.97, 1.7, 2.06, 2.06),  # a bit of a counter, with what decodes it
    "add": (0.35, 0.97, 0.9, 0.9),  # a bit of an adder
    "accumulate": (0.45, 1.82, 2.2, 2.2),  # a bit of an adder with a multiplexer before it
    "select": (0.71, 1.13, 1.09, 1.09),  # a bit of a 2:1 multiplexer or of a gate
    "saturate": (0.62, 0.83, 0.94, 0.94),  # a bit that saturation tests or sets
    "table": (0.81, 1.24, 1.18, 1.18),  # a LUT's worth of a table of taps
    "compare": (0.78, 1.0, 1.1, 1.1),  # a bit of a comparator
    "logarithm": (2.85, 5.46, 6.42, 6.42),  # a bit that goes into one
    "digit": (0.79, 0.57, 0.46, 0.46),  # a bit of a product with one digit of a tap
}
"""The LUTs for one of each kind of part. benchmarks/stream_weights.py fits them to Yosys."""


class Inventory:
    """A unit's `parts` by kind, its `flip_flops` and its `multipliers`."""

    def __init__(self, design: UnitDesign, schedules: Sequence[Schedule]) -> None:
        self._options, ranges = design.options, design.map_ranges
        self.parts: dict[str, float] = defaultdict(float)
        self.flip_flops, self.multipliers = 2 * sum(width(*each) for each in ranges[0]), 0
        for timing in design.front_end.timings:
            self._counter(timing.length)
        self._counter(design.front_end.window * design.latency)
        for schedule in schedules:
            self._bank(schedule, ranges[schedule.bank.source])
        for pool in design.front_end.pools:
            self._pool(pool, ranges[pool.source][pool.channel])

    def _counter(self, states: int) -> None:
        self.parts["control"] += states.bit_length()
        self.flip_flops += states.bit_length()

    def _bank(self, schedule: Schedule, source: Sequence[Range]) -> None:
        bank = schedule.bank
        self._counter(bank.stride * schedule.n_slots * schedule.n_turns)
        self.flip_flops += 5 * (schedule.tree_clocks + 3)
        operands = {product.channels for chain in schedule.filters for group in chain for product in group}
        operand_bits = {channels: max(width(*source[index]) for index in channels) for channels in operands}
        for channels, bits in operand_bits.items():
            self.parts["select"] += (len(channels) - 1) * bits
            self.flip_flops += bits
        choices = (bank.stride > 1 or schedule.n_slots > 1) + (schedule.group_size > 1)
        for chain, span in zip(schedule.filters, bank.sum_ranges(source), strict=True):
            sum_bits = width(*span)
            self.flip_flops += len(chain) * schedule.group_size * sum_bits
            for group in filter(None, chain):
                bits = max(self._product(product, operand_bits[product.channels]) for product in group)
                n_terms = sum(product.n_terms for product in group)
                self.parts["add"] += (n_terms - 1) * (bits + 1)
                self.parts["accumulate" if choices else "add"] += sum_bits
                self.parts["select"] += sum_bits if choices > 1 else 0
                if any(product.digits for product in group):
                    self.flip_flops += max(n_terms - 1, schedule.tree_clocks) * (bits + 1)
            bits = self._narrowing(span, bank.shift, bank.bits)
            if bank.activation in (Activation.ABSOLUTE, Activation.LOG) and span[0] < 0:
                self.parts["add"] += max(sum_bits - bank.shift, 0)
            if bank.activation is Activation.LOG:
                self.parts["logarithm"] += bits
            self.flip_flops += bits * min(ACTIVATION_CLOCKS[bank.activation], 3)

    def _product(self, product: Product, bits: int) -> int:
        """Returns the product's width."""
        tap_bits = width(int(product.taps.min()), int(product.taps.max()))
        table_luts = -(-product.taps.size // 2 ** FABRICS[self._options.family].lut_inputs)
        if not product.digits:
            self.parts["table"] += tap_bits * table_luts
            self.multipliers += multipliers(bits, self._options)
            if self._options.family in ("ecp5", "gowin"):  # On the others, these are inside the DSP block.
                self.flip_flops += bits + 2 * tap_bits
        for digit in product.digits.values():
            if choice_bits := (len(np.unique(digit)) - 1).bit_length():
                self.parts["table"] += choice_bits * table_luts
                self.parts["digit"] += bits
                self.flip_flops += bits + choice_bits
        return bits + tap_bits

    def _narrowing(self, span: Range, shift: int, bits: int) -> int:
        """Returns the width of what is left."""
        shifted_bits = width(span[0] >> shift, span[1] >> shift)
        most = (1 << bits - 1) - 1
        passes_top, passes_bottom = span[1] >> shift > most, span[0] >> shift < -most
        # A register's own set or reset holds one end, so that only the test for it takes LUTs.
        if passes_top and passes_bottom:
            self.parts["saturate"] += shifted_bits
        elif passes_top:
            self.parts["saturate"] += shifted_bits - bits + 1
        elif passes_bottom:
            self.parts["saturate"] += shifted_bits / 3
        return min(shifted_bits, bits)

    def _pool(self, pool: Pool, channel: Range) -> None:
        span, channel_bits = pool.statistic_range(*channel), width(*channel)
        bits = width(*span)
        self.flip_flops += bits + self._narrowing(span, pool.shift, pool.bits)
        self.flip_flops += 1 if pool.statistic is Statistic.COUNT else channel_bits
        if pool.statistic not in (Statistic.SUM, Statistic.ABSOLUTE_SUM):
            # A comparison with a constant is half as large.
            self.parts["compare"] += channel_bits / (2 if pool.statistic is Statistic.COUNT else 1)
        if pool.statistic not in (Statistic.MAXIMUM, Statistic.MINIMUM):
            self.parts["accumulate"] += bits
        if pool.statistic is Statistic.ABSOLUTE_SUM and channel[0] < 0:
            self.parts["add"] += channel_bits


def estimate(design: UnitDesign, schedules: Sequence[Schedule]) -> Resources:
    inventory = Inventory(design, schedules)
    luts = weighted_luts(inventory.parts, LUTS, design.options.family)
    return Resources(luts, inventory.flip_flops, multipliers=inventory.multipliers)
