"""An I2S microphone as a board's source: its clock, the decimation to a model's rate, and their gateware."""

from ramnet_boards.microphone.plan import Microphone

__all__ = ["Microphone"]
