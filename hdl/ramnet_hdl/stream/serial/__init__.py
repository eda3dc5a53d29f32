"""The serial front-end unit: one multiplier for each lane walks the taps. See docs/reference/stream.md."""

from ramnet_hdl.stream.serial.design import SerialDesign, serial_designs

__all__ = ["SerialDesign", "serial_designs"]
