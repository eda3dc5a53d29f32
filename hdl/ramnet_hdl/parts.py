"""The FPGAs whose sizes we know, and the sizes of core that are tried in them."""

from dataclasses import dataclass

from ramnet_hdl.options import Family
from ramnet_hdl.resources import Resources

LANES = (1, 2, 3, 4, 6, 8, 12, 16)
"""The numbers of lanes that are tried when a folded core is fitted to a part or a budget."""


@dataclass(frozen=True)
class Fpga:
    """One FPGA, without its package or speed grade."""

    family: Family
    size: Resources
    """Block RAMs are of 4 kbit on the iCE40, and of 18 kbit on the others."""


PARTS = {
    "iCE40HX1K": Fpga("ice40", Resources(1280, 1280, 16)),
    "iCE40UP5K": Fpga("ice40", Resources(5280, 5280, 30, 8, 4)),
    "iCE40LP8K": Fpga("ice40", Resources(7680, 7680, 32)),
    "iCE40HX8K": Fpga("ice40", Resources(7680, 7680, 32)),
    "LFE5U-12F": Fpga("ecp5", Resources(12_096, 12_096, 32, 28)),
    "LFE5U-25F": Fpga("ecp5", Resources(24_288, 24_288, 56, 28)),
    "LFE5U-45F": Fpga("ecp5", Resources(43_848, 43_848, 108, 72)),
    "LFE5U-85F": Fpga("ecp5", Resources(83_640, 83_640, 208, 156)),
    "GW1NR-9C": Fpga("gowin", Resources(8640, 6480, 26, 20)),
    "xc7a35ti": Fpga("xilinx", Resources(20_800, 41_600, 100, 90)),
    "xc7a100ti": Fpga("xilinx", Resources(63_400, 126_800, 270, 240)),
}
"""By the name that Amaranth's platforms give the device."""
