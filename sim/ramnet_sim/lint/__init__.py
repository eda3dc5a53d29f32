"""What `verify` and `prove` require of a core's Verilog before they judge what it computes.

Verilator has no X, and Yosys takes an X for whatever suits it. So both could pass a design that another tool reads
differently, unless the causes are ruled out first. docs/how-to/verification.md lists them.
"""

from ramnet_sim.lint.source import VerilogSource
from ramnet_sim.lint.structure import UnsoundDesign, check_structure
from ramnet_sim.shipped import Shipped

__all__ = ["UnsoundDesign", "lint"]


def lint(core: Shipped, timeout: float = 3600) -> None:
    """Raise `InputError` if tools could read the text differently, or `UnsoundDesign` if the design is not defined."""
    source = VerilogSource(f"{core.manifest.name}.v", core.verilog)
    source.check_portable()
    check_structure(source, core, timeout)
