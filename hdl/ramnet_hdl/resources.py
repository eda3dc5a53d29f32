"""What a design takes of an FPGA."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Resources:
    """What a design takes of an FPGA, or what an FPGA has, in the family's own cells.

    Parameters
    ----------
    luts, flip_flops, block_rams : int
        docs/resources.md says which cells count as which.

    Examples
    --------
    >>> from ramnet_hdl import Resources
    >>> total = Resources(luts=900, block_rams=3) + Resources(luts=400, flip_flops=250)
    >>> print(total)
    1,300 LUTs, 250 flip-flops and 3 block RAMs
    >>> total.fits(Resources(1280, 1280, 16))
    False
    """

    luts: int = 0
    flip_flops: int = 0
    block_rams: int = 0

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(self.luts + other.luts, self.flip_flops + other.flip_flops, self.block_rams + other.block_rams)

    def __str__(self) -> str:
        return f"{self.luts:,} LUTs, {self.flip_flops:,} flip-flops and {self.block_rams:,} block RAMs"

    def fits(self, size: "Resources") -> bool:
        return self.luts <= size.luts and self.flip_flops <= size.flip_flops and self.block_rams <= size.block_rams
