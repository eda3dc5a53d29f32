"""Benches for what only a folded core does: reloading and learning. See docs/reference/folded.md."""

from ramnet_sim.folded.check import check_registers
from ramnet_sim.folded.counters import Counters
from ramnet_sim.folded.driver import BusError, FoldedDriver

__all__ = ["BusError", "Counters", "FoldedDriver", "check_registers"]
