"""What a design takes of an FPGA."""

from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Resources:
    """What a design takes of an FPGA, or what an FPGA has, in the family's own cells.

    Parameters
    ----------
    luts : int
        Look-up tables, those that serve as RAM included. They have 6 inputs on Xilinx, and 4 on the other families.
    flip_flops : int
    block_rams : int
        Of 4 kbit on the iCE40, and of 18 kbit on the other families.
    multipliers : int
        DSP blocks.
    large_rams : int
        The iCE40 UltraPlus's single-port RAMs of 256 kbit.

    Examples
    --------
    >>> from ramnet_hdl import Resources
    >>> total = Resources(luts=900, block_rams=3) + Resources(luts=400, flip_flops=250)
    >>> print(total)
    1,300 LUTs, 250 flip-flops and 3 block RAMs
    >>> total.fits(Resources(1280, 1280, 16))
    False
    >>> print(Resources(luts=50, multipliers=1) * 2)
    100 LUTs, 0 flip-flops, 0 block RAMs and 2 multipliers
    """

    luts: int = 0
    flip_flops: int = 0
    block_rams: int = 0
    multipliers: int = 0
    large_rams: int = 0

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __mul__(self, copies: int) -> "Resources":
        return Resources(*(count * copies for count in astuple(self)))

    def __str__(self) -> str:
        parts = [f"{self.luts:,} LUTs", f"{self.flip_flops:,} flip-flops", f"{self.block_rams:,} block RAMs"]
        for count, name in (self.multipliers, "multiplier"), (self.large_rams, "large RAM"):
            if count:
                parts.append(f"{count:,} {name}{'' if count == 1 else 's'}")
        return f"{', '.join(parts[:-1])} and {parts[-1]}"

    def fits(self, size: "Resources") -> bool:
        """Whether `size` has at least as many of every kind."""
        return all(needed <= there for needed, there in zip(astuple(self), astuple(size), strict=True))
