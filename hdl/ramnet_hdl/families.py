"""What the generator and the estimates need to know about each FPGA family."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import get_args

from ramnet_hdl.options import Family, Options


@dataclass(frozen=True)
class Fabric:
    """A family's logic cells. benchmarks/estimate_weights.py fits the fractional costs to what Yosys makes."""

    lut_inputs: int
    adder_inputs: int
    """How many inputs of the LUT that feeds one bit of a carry chain are free for other logic."""
    chain_ends: int
    """The extra LUTs that it takes to enter and leave a carry chain."""
    chain_has_xor: bool
    """Whether a carry chain makes each sum bit itself, so that a position that adds a single bit needs no LUT."""
    select_luts: float
    """LUTs for each 2:1 multiplexer in a table too large for one LUT. Few where wide LUTs have their own."""
    compare_luts: float
    """LUTs for each bit of a comparator on a carry chain."""
    threshold_luts: float
    """Yosys's LUTs for each LUT that we plan in a wide comparison with a constant.

    It is not 1 because Yosys maps the comparisons again, for the least delay.
    """
    mapping_loss: float
    """Yosys's LUTs for each LUT that we plan. Below 1 where it merges small ones, as at a carry chain's ends."""
    lut_ram: bool
    """Whether LUTs can serve as distributed RAM."""
    multiplier_bits: int
    """The wider operand of a DSP block's multiplier."""
    digits_in_logic: int
    """A parallel unit multiplies by taps of up to so many digits in base 4 with LUTs, and by longer ones with DSPs.

    It is 2 where DSP blocks are few, and where Yosys leaves their registers unused, so that they limit the clock.
    """
    most_turns: int
    """How many of an image filter's terms may take turns at one input of its adder tree.

    Each turn needs flip-flops with a set or reset of their own. Many kinds of those lengthen an ECP5's wires.
    """

    def multiplexer_luts(self, choices: int) -> float:
        """About the LUTs for each bit of a multiplexer of two or more words."""
        return -(-(choices - 1) // 3) if self.lut_inputs == 6 else 0.87 * (choices - 1) + 0.13


_LUT4 = Fabric(
    lut_inputs=4,
    adder_inputs=1,
    chain_ends=2,
    chain_has_xor=False,
    select_luts=0.09,
    compare_luts=1.6,
    threshold_luts=1.12,
    mapping_loss=0.97,
    lut_ram=True,
    multiplier_bits=18,
    digits_in_logic=2,
    most_turns=4,
)
FABRICS: dict[Family, Fabric] = {
    "xilinx": Fabric(
        lut_inputs=6,
        adder_inputs=5,
        chain_ends=0,
        chain_has_xor=True,
        select_luts=1.95,
        compare_luts=0.68,
        threshold_luts=1.28,
        mapping_loss=1.02,
        lut_ram=True,
        multiplier_bits=25,
        digits_in_logic=1,
        most_turns=32,
    ),
    "ice40": replace(
        _LUT4,
        chain_ends=1,
        select_luts=0.81,
        compare_luts=1.03,
        threshold_luts=1.05,
        mapping_loss=0.88,
        lut_ram=False,
        multiplier_bits=16,
    ),
    "ecp5": _LUT4,
    "gowin": _LUT4,
}


Weights = Mapping[str, tuple[float, float, float, float]]
"""The LUTs for one of each kind of part: on Xilinx, iCE40, ECP5 and Gowin."""


def weighted_luts(parts: Mapping[str, float], weights: Weights, family: Family) -> int:
    """The LUTs for so many parts of each kind."""
    column = get_args(Family).index(family)
    return round(sum(count * weights[part][column] for part, count in parts.items()))


def multipliers(bits: int, options: Options) -> int:
    """The DSP blocks that multiply a number of so many bits by a tap. 0 on a part that has none."""
    if options.family == "ice40" and not options.ultraplus:
        return 0
    # A single bit that is left over takes a few LUTs.
    return max(-(-(bits - 1) // FABRICS[options.family].multiplier_bits), 1)
