"""The stream core, which takes a signal one time step at a time. See docs/reference/stream.md."""

from ramnet_hdl.stream.core import StreamCore
from ramnet_hdl.stream.design import StreamDesign
from ramnet_hdl.stream.frame_design import stream_design
from ramnet_hdl.stream.voting import STREAM

__all__ = ["STREAM", "StreamCore", "StreamDesign", "stream_design"]
