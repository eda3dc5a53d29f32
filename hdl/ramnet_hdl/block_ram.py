"""How many block RAMs a memory takes, by the choice that Yosys makes among a family's shapes."""

from typing import NamedTuple

from ramnet_hdl.options import Family


class Shape(NamedTuple):
    """A block RAM set up as `depth` words of `width` bits, with a write enable for every `grain` bits.

    It counts as `blocks` block RAMs, and has the `cost` that Yosys's memory library gives it.
    """

    depth: int
    width: int
    grain: int
    blocks: int
    cost: int


def _with_parity(bits: int, blocks: int, cost: int) -> list[Shape]:
    """The shapes of a block that has a ninth bit for each byte, down to 512 words."""
    widths = [1, 2, 4, 9, 18, 36, 72]
    return [
        Shape(bits >> step, width, min(width, 9), blocks, cost)
        for step, width in enumerate(widths)
        if bits >> step >= 512
    ]


SHAPES: dict[Family, list[Shape]] = {
    # The iCE40's write port can mask single bits, whatever the width of its read port.
    "ice40": [Shape(4096 // width, width, 1, 1, 64) for width in (2, 4, 8, 16)],
    "ecp5": _with_parity(1 << 14, 1, 128),
    "gowin": _with_parity(1 << 14, 1, 128),
    "xilinx": [*_with_parity(1 << 14, 1, 129), *_with_parity(1 << 15, 2, 257), Shape(1 << 16, 1, 1, 4, 513)],
}


class Mapping(NamedTuple):
    """A memory in `blocks` block RAMs. Its words lie in `banks` ranges of addresses, with a multiplexer behind them."""

    cost: float
    blocks: int
    banks: int


def mapping(depth: int, width: int, family: Family, *, rom: bool) -> Mapping:
    """The cheapest way to hold a memory with one clocked read port and, unless it is a ROM, one write port."""

    def using(shape: Shape) -> Mapping:
        banks, grain = -(-depth // shape.depth), 1 if rom else shape.grain
        # Several banks share a block's word if each has write enables of its own.
        count = -(-banks * (width + -width % grain) // shape.width)
        selecting = (banks - 1) * width + (0 if rom or banks == 1 else banks)
        return Mapping(count * shape.cost + selecting / 2, count * shape.blocks, banks)

    return min(map(using, SHAPES[family]), key=lambda each: each.cost)


def block_rams(depth: int, width: int, family: Family, *, rom: bool) -> int:
    """On Xilinx, in blocks of 18 kbit."""
    return mapping(depth, width, family, rom=rom).blocks
