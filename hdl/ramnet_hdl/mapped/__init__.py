"""The registers through which a CPU uses a core. See docs/reference/memory-mapped.md; the logic is in `edges`."""

from ramnet_hdl.mapped.registers import ControlBit, RegisterMap, StatusBit
from ramnet_hdl.registers import ID

__all__ = ["ID", "ControlBit", "RegisterMap", "StatusBit"]
