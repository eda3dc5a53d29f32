"""A stream core for images: the parts that take frames from the bus, in front of those that take the image's pixels."""

from dataclasses import replace

from amaranth import Module, Value
from amaranth.lib import stream

from ramnet.errors import InputError, LimitError
from ramnet.network import Model, Network, as_network
from ramnet.network.packing import sample_bytes
from ramnet_hdl.core import sample_beats
from ramnet_hdl.families import FABRICS
from ramnet_hdl.frames import Frames
from ramnet_hdl.options import MAX_INTERVAL, Options
from ramnet_hdl.resources import Resources
from ramnet_hdl.stream.design import StreamDesign
from ramnet_hdl.stream.frame_checker import FrameChecker
from ramnet_hdl.stream.scaler import Scaler, ScalerDesign


def stream_design(network: Model, options: Options) -> StreamDesign:
    """The design of a model's stream core, with whatever checks and scales its frames.

    Parameters
    ----------
    network : Network or fitted estimator
        A model with a front end.
    options : Options

    Examples
    --------
    >>> from dataclasses import replace
    >>> from ramnet import Network, Schema, Windowing
    >>> from ramnet.stages import Convolution, Convolutions, Levels
    >>> voting = Network.from_arrays(Schema.uniform(1, ["dark", "light"]), [[0]], [[0, 1]], votes=[1])
    >>> levels = Levels([0], [0], bits=8)
    >>> brightest = Convolutions(2, 2, levels, [Convolution([[[[1]]]], levels)])
    >>> network = voting.behind(brightest, replace(voting.schema, windowing=Windowing.of_image(2, 2)))
    >>> stream_design(network, Options(downscale=4)).describe()
    'a scaler, an image unit and parallel voting'
    """
    network = as_network(network)
    options = options.for_network(network)
    frames = Frames.of(network.schema.windowing, options)
    return FrameDesign(network, options, frames) if frames else StreamDesign(network, options)


class FrameDesign(StreamDesign):
    """Its `interval` and `latency` count from the pixels of the `frames` on the bus."""

    def __init__(self, network: Network, options: Options, frames: Frames) -> None:
        self.frames, n_beats = frames, sample_beats(network.schema, options).n_beats
        if frames.framing == "video" and n_beats > 1:
            bits = 8 * sample_bytes(network.schema)
            raise InputError(f"--framing video takes a pixel a beat, and a pixel has {bits} bits. Drop --bus-width.")
        self._scaler = scaler = frames.scaling and ScalerDesign(frames.scaling, network.schema)
        behind = replace(options, framing=None, downscale=None, frame_width=None, frame_height=None)
        if scaler:
            self._design_behind(scaler, network, behind, max(n_beats, scaler.interval(1)))
            pace, self.interval = self.interval, max(n_beats, scaler.interval(self.interval))
            self.latency += scaler.latency(self.interval, pace)
            self.resources += scaler.resources(options.family)
        else:
            super().__init__(network, behind)
        self.latency += frames.framing == "video"
        if frames.framing != "count":
            counted = (frames.height - 1).bit_length() + (frames.width - 1).bit_length()
            held = 8 * sample_bytes(network.schema) + 3 if frames.framing == "video" else 0
            luts = round((0.8 if FABRICS[options.family].lut_inputs == 6 else 1.6) * counted) + 8
            self.resources += Resources(luts, counted + held + 1)

    def _design_behind(self, scaler: ScalerDesign, network: Network, options: Options, least: int) -> None:
        """The smallest parts that keep up with the scaler. No interval below `least` can be met."""

        def design_for(interval: int) -> None:
            StreamDesign.__init__(self, network, replace(options, interval=min(scaler.pace(interval), MAX_INTERVAL)))

        allowed, cause = options.interval or least, "the bus or the division of each block's sum takes longer"
        if allowed >= least:
            try:
                return design_for(allowed)
            except LimitError:
                least = scaler.interval(StreamDesign(network, replace(options, interval=None)).interval)
                cause = "the voting part or the bus takes longer than a frame lasts"
        if options.interval:
            raise LimitError(f"--interval {allowed} cannot be met: {cause}. Use --interval {least} or more.")
        return design_for(least)

    def describe(self) -> str:
        return f"{'a scaler, ' if self._scaler else ''}{super().describe()}"

    def take_frames(self, m: Module, source: stream.Interface, enable: Value | int) -> stream.Interface:
        """Add the parts, which take nothing unless `enable` is high. Returns the pixels of the model's images."""
        if self.frames.framing == "count":
            return source
        m.submodules.checker = checker = FrameChecker(self.frames, self.network.schema, source)
        m.d.comb += checker.enable.eq(enable)
        if not self._scaler:
            return checker.pixels
        m.submodules.scaler = scaler = Scaler(self._scaler, checker)
        return scaler.pixels
