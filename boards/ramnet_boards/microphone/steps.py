"""From the pins of an I2S bus to a core's time steps."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ramnet.network.packing import sample_bytes
from ramnet_boards.gateware.steps import packed_step
from ramnet_boards.microphone.decimator import Decimator
from ramnet_boards.microphone.i2s import START_FRAMES, I2SReceiver
from ramnet_boards.microphone.plan import Microphone


class MicrophoneSteps(wiring.Component):
    """Gives `microphone.steps` of the words on `sd`, packed in `step` while `step_valid` is high for a clock."""

    def __init__(self, microphone: Microphone, start_frames: int = START_FRAMES) -> None:
        self._microphone, self._start_frames = microphone, start_frames
        step = Out(8 * sample_bytes(microphone.schema))
        super().__init__({"sck": Out(1), "ws": Out(1), "sd": In(1), "step": step, "step_valid": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        microphone = self._microphone
        m.submodules.receiver = receiver = I2SReceiver(microphone.divider, self._start_frames)
        m.d.comb += [self.sck.eq(receiver.sck), self.ws.eq(receiver.ws), receiver.sd.eq(self.sd)]
        words, decimations = [receiver.words.payload], microphone.decimations
        if len(decimations) == 2:  # The left word waits for the right, so that the two filters run in step.
            words.insert(0, left := Signal.like(words[0], name="left", reset_less=True))
            with m.If(receiver.words.valid):
                m.d.sync += left.eq(receiver.words.payload)
        frame_is_in = receiver.words.valid & (receiver.right == len(words) - 1)
        decimators = [Decimator(decimation, microphone.interval) for decimation in decimations]
        for channel, (word, decimator) in enumerate(zip(words, decimators, strict=True)):
            m.submodules[f"decimator{channel}"] = decimator
            m.d.comb += [decimator.words.payload.eq(word), decimator.words.valid.eq(frame_is_in)]
        m.d.comb += self.step.eq(packed_step(m, microphone.schema, [each.steps.payload for each in decimators]))
        m.d.comb += self.step_valid.eq(decimators[0].steps.valid)
        return m
