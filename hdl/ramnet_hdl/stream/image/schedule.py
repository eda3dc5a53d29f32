"""How a layer spreads the work for one response over the clocks that it has."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ramnet.integers import Array
from ramnet.stages.convolutions import POOL, Convolutions
from ramnet_hdl.families import Fabric
from ramnet_hdl.parallel.encoder import signed_digits


@dataclass(frozen=True)
class Schedule:
    """Levels are cut into `n_digits` digits of `digit_bits`, lowest first, and each digit has `n_turns` clocks.

    In each turn a filter's tree adds up another share of its taps.
    """

    digit_bits: int
    n_digits: int
    n_turns: int

    @property
    def clocks(self) -> int:
        """For one response."""
        return self.n_digits * self.n_turns


class LayerShape:
    """What is known of layer `number`, counted from 0, before it has a schedule."""

    def __init__(self, stage: Convolutions, number: int) -> None:
        self.number, self.convolution = number, stage.layers[number]
        self.size, self.bits = self.convolution.size, stage.levels[number].bits
        self.height, self.width, self.n_channels = stage.shapes[number]
        self.output_shape = stage.shapes[number + 1]
        self.swept_columns = POOL * self.output_shape[1] + self.size - 1
        self.row_pixels: int = POOL**number * stage.width
        """The fewest pixels that come between the ends of two rows of the map that it reads."""

    def least_pace(self, schedule: Schedule) -> int:
        """The fewest clocks for a pixel at which a sweep is always over when the next is due."""
        return -(-self.swept_columns * schedule.clocks // self.row_pixels)

    def smallest(self, pace: int, most_digits: int, fabric: Fabric) -> Schedule:
        """The schedule that keeps up in the fewest LUTs."""
        schedules = self._schedules(fabric.most_turns)
        fitting = (each for each in schedules if each.n_digits <= most_digits and self.least_pace(each) <= pace)
        return min(fitting, key=lambda each: (self._rough_luts(each, fabric), each.clocks))

    def _schedules(self, most_turns: int) -> Iterator[Schedule]:
        for digit_bits in sorted({-(-self.bits // n_digits) for n_digits in range(1, self.bits + 1)}):
            for n_turns in range(1, most_turns + 1):
                yield Schedule(digit_bits, -(-self.bits // digit_bits), n_turns)

    @cached_property
    def _terms(self) -> Array:
        """(filters, places): how many signed binary digits of a filter's taps have each place."""
        taps = self.convolution.taps
        counts = np.zeros((len(taps), int(np.abs(taps).max()).bit_length() + 1), dtype=np.int64)
        for tap in np.unique(taps).tolist():
            for place, _ in signed_digits(tap):
                counts[:, place] += (taps == tap).sum(axis=(1, 2, 3))
        return counts

    def _rough_luts(self, schedule: Schedule, fabric: Fabric) -> float:
        """Enough to rank schedules, without planning their trees."""
        bits, n_turns, is_lut6 = schedule.digit_bits, schedule.n_turns, fabric.lut_inputs == 6
        heights = sum((np.pad(self._terms, ((0, 0), (bit, bits - 1 - bit))) for bit in range(bits)), np.array(0))
        n_full, rest = np.divmod(heights, n_turns)
        merged = fabric.lut_inputs - 1  # The inputs that each LUT of a wide gate does away with.
        gates = n_full * -(-(n_turns - 1) // merged) + -(-(rest - 1) // merged)
        tree_bits = n_full + (rest > 0)
        luts = gates.sum() + (0.8 if is_lut6 else 2.2) * np.maximum(tree_bits - 1, 0).sum()
        if schedule.clocks > 1:
            sum_bits = np.log2(1 + heights @ 2 ** np.arange(heights.shape[1])).sum()
            luts += sum_bits * (1 if is_lut6 or n_turns == 1 else 2)
        inverters = self.size * self.n_channels * bits
        return float(luts + (inverters if n_turns == 1 else n_turns + 4))
