"""Which addresses a map of 32-bit registers has, and which gaps in it are worth trying."""

from collections.abc import Mapping

from ramnet_hdl.registers import RegisterBlock

ALL_BITS = 0xFFFF_FFFF
ALL_BYTES = 0b1111


def register_bits(blocks: Mapping[str, RegisterBlock], address: int) -> int:
    """The width of the register at an address, or 0 if there is none."""
    for block in blocks.values():
        lane, rest = divmod(address - block.base, block.lane_stride)
        word, part = divmod(rest // 4, block.word_stride // 4)
        if 0 <= lane < block.lanes and word < block.depth and part < block.parts:
            return min(block.bits - 32 * part, 32)
    return 0


def unmapped_addresses(blocks: Mapping[str, RegisterBlock], address_bits: int) -> list[int]:
    """The gaps that are one address bit away from the start of a block."""
    near = {block.base ^ 1 << place for block in blocks.values() for place in range(2, address_bits)}
    return sorted(address for address in near if not register_bits(blocks, address))
