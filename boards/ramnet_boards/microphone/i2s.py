"""The controller's side of an I2S bus, as the INMP441's data sheet asks for it."""

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ramnet_boards.microphone.decimation import WORD_BITS

FRAME_BITS = 64
"""The periods of SCK in a frame: half for the left channel, while WS is low, and half for the right."""
START_FRAMES = 2**18 // FRAME_BITS
"""A microphone gives zeros for so long after it is powered."""


class I2SReceiver(wiring.Component):
    """Drives `sck` at one in `divider` clocks, and `ws`, and gives the words on `sd`, with `right` for their channel.

    It gives none during the first `start_frames` frames.
    """

    def __init__(self, divider: int, start_frames: int = START_FRAMES) -> None:
        self._divider, self._start_frames = divider, start_frames
        words = stream.Signature(signed(WORD_BITS), always_ready=True)
        super().__init__({"sck": Out(1), "ws": Out(1), "sd": In(1), "words": Out(words), "right": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clocks = Signal(range(self._divider))
        period = Signal(range(FRAME_BITS))
        frames_to_skip = Signal(range(self._start_frames + 1), init=self._start_frames)
        m.d.comb += [self.ws.eq(period[-1]), self.right.eq(period[-1])]
        m.d.sync += [clocks.eq(clocks + 1), self.words.valid.eq(0)]
        # SD changes after SCK falls, so the low half is the longer. It follows our clock, so needs no synchronizer.
        with m.If(clocks == (self._divider - 1) // 2):
            m.d.sync += [self.sck.eq(1), self.words.payload.eq(Cat(self.sd, self.words.payload[:-1]))]
            # The top bit comes a period after WS changes. After the last, nothing drives SD.
            m.d.sync += self.words.valid.eq((period[:-1] == WORD_BITS) & (frames_to_skip == 0))
        with m.If(clocks == self._divider - 1):
            m.d.sync += [self.sck.eq(0), clocks.eq(0), period.eq(period + 1)]
            with m.If(period.all() & (frames_to_skip != 0)):
                m.d.sync += frames_to_skip.eq(frames_to_skip - 1)
        return m
