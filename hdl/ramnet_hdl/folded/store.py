"""The former home of two functions, until the boards have moved to the new one."""

from ramnet_hdl.signals import pick, pieces

__all__ = ["pick", "pieces"]
