"""The former name of `inventory`, until the benchmarks have moved to the new one."""

from ramnet_hdl.folded.inventory import LUTS, Inventory

__all__ = ["LUTS", "Inventory"]
