"""What a small memory takes, such as a queue: LUTs that serve as RAM or, where a family has none, flip-flops."""

from typing import NamedTuple

from ramnet_hdl.block_ram import mapping
from ramnet_hdl.families import FABRICS
from ramnet_hdl.options import Family
from ramnet_hdl.resources import Resources

_MOST_FLIP_FLOPS = 64
"""Without LUT RAM, Yosys puts a larger memory in block RAM if it can."""


class _Primitive(NamedTuple):
    """A RAM of `depth` words of `width` bits. It takes so many `luts`, and has a `cost` in Yosys's memory library."""

    depth: int
    width: int
    luts: int
    cost: int

    def copies(self, depth: int, width: int) -> int:
        return -(-depth // self.depth) * -(-width // self.width)


_PRIMITIVES: dict[Family, list[_Primitive]] = {
    "xilinx": [_Primitive(64, 3, luts=4, cost=8), _Primitive(32, 6, luts=4, cost=8)],
    "ecp5": [_Primitive(16, 4, luts=6, cost=4)],
    "gowin": [_Primitive(16, 4, luts=6, cost=4)],
}


def unclocked_memory(depth: int, width: int, family: Family) -> Resources:
    """A memory with one write port, and a read port without a register. That rules out block RAM."""
    fabric = FABRICS[family]
    if not fabric.lut_ram:
        return Resources(luts=round(0.75 * (depth - 1) * width) + depth, flip_flops=depth * width)
    primitive = _primitive(depth, width, family)
    banks = -(-depth // primitive.depth)
    # Several banks need a write enable each, and a multiplexer behind them.
    selecting = banks + round(fabric.multiplexer_luts(banks) * width) if banks > 1 else 0
    return Resources(luts=primitive.copies(depth, width) * primitive.luts + selecting)


def clocked_memory(depth: int, width: int, family: Family) -> Resources:
    """A memory that is read through a register. Yosys puts it in block RAM where its library makes that cheaper."""
    in_blocks = mapping(depth, width, family, rom=False)
    if FABRICS[family].lut_ram:
        primitive = _primitive(depth, width, family)
        is_small = primitive.copies(depth, width) * primitive.cost <= in_blocks.cost
    else:
        is_small = depth * width <= _MOST_FLIP_FLOPS
    if is_small:
        return unclocked_memory(depth, width, family) + Resources(flip_flops=width)
    return Resources(luts=width, flip_flops=width, block_rams=in_blocks.blocks)


def _primitive(depth: int, width: int, family: Family) -> _Primitive:
    return min(_PRIMITIVES[family], key=lambda each: each.copies(depth, width))
