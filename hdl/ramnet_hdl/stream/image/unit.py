"""The image unit's designs, and the unit itself."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property

import numpy as np
from amaranth import Module, Mux, Signal, Value

from ramnet.errors import LimitError
from ramnet.network import Network
from ramnet.stages.convolutions import POOL, Convolutions
from ramnet_hdl.families import FABRICS
from ramnet_hdl.options import Options
from ramnet_hdl.resources import Resources
from ramnet_hdl.signals import sign_flipped
from ramnet_hdl.stream.counters import Countdown, Counter
from ramnet_hdl.stream.image import inventory
from ramnet_hdl.stream.image.layer import Layer, LayerDesign
from ramnet_hdl.stream.image.levels import Clip
from ramnet_hdl.stream.image.positions import Position
from ramnet_hdl.stream.image.schedule import LayerShape
from ramnet_hdl.stream.image.values import ValueBuffer, Words
from ramnet_hdl.stream.unit import AnyUnitDesign, Unit, unpacked

MAX_FILTERS = 2048
"""Of one layer. Their sums lie side by side in one wire."""
MAX_TAPS = 200_000


class ImagePlanner:
    """Makes the designs of a network's image unit. They share the work of planning their layers."""

    def __init__(self, network: Network, options: Options) -> None:
        assert isinstance(network.front_end, Convolutions)
        self._network, self._options, self._stage = network, options, network.front_end
        if (n_filters := max(map(len, self._stage.layers))) > MAX_FILTERS:
            raise LimitError(f"a layer has {n_filters:,} filters; a core's limit is {MAX_FILTERS:,}. Use fewer.")
        if (n_taps := self._stage.n_taps) > MAX_TAPS:
            raise LimitError(f"the filters have {n_taps:,} taps; a core's limit is {MAX_TAPS:,}. Train with fewer.")
        self._shapes = [LayerShape(self._stage, number) for number in range(len(self._stage.layers))]
        self._layer = cache(lambda shape, schedule: LayerDesign(shape, schedule, options))

    def designs(self, interval: int, pause: Callable[[int], int] = lambda beat_bits: 0) -> Iterator["ImageDesign"]:
        """The smallest layers that keep up with an interval, with each width of beat that they can fill.

        `pause` gives the clocks for which an image's values will be kept waiting, in beats of so many bits.
        """
        layers, position_clocks = list[LayerDesign](), interval
        for shape in self._shapes:
            schedule = shape.smallest(interval, position_clocks, FABRICS[self._options.family])
            layers.append(self._layer(shape, schedule))
            position_clocks = POOL * POOL * schedule.clocks
        n_filters, bits = len(self._stage.layers[-1]), self._stage.levels[-1].bits
        for per_word in range(1, n_filters + 1):
            words = Words(self._stage.shapes[-1], bits, per_word)
            if not n_filters % per_word and words.per_position <= position_clocks:
                yield ImageDesign(self._network, self._options, layers, words, pause(words.beat_bits))


class ImageDesign(AnyUnitDesign):
    """A unit that takes a pixel every `pace` clocks, image after image, even if each one's values wait for `pause`."""

    kind = "image"
    buffers_values = True

    def __init__(
        self, network: Network, options: Options, layers: Sequence[LayerDesign], words: Words, pause: int
    ) -> None:
        super().__init__(network, options)
        assert isinstance(network.front_end, Convolutions)
        self.front_end, self.layers, self.words, self._pause = network.front_end, layers, words, pause
        paces = [layer.shape.least_pace(layer.schedule) for layer in layers]
        self.pace = max(*paces, layers[0].schedule.n_digits, -(-(words.per_image + pause) // self.window))
        self.gaps, self.beat_bits = np.full(self.window, self.pace), words.beat_bits
        pixels = self.front_end.pixels
        self.pixel_clips = [
            Clip((1 << rule.bits) - 1, offset - (rule.signed << rule.bits - 1), shift, pixels.bits)
            for rule, offset, shift in zip(
                self.schema.inputs, pixels.offsets.tolist(), pixels.shifts.tolist(), strict=True
            )
        ]
        """For each channel, less the lowest value of its type."""

    @cached_property
    def latency(self) -> int:  # type: ignore[override]
        return 1 + sum(layer.latency for layer in self.layers) + self.words.latency

    @property
    def n_slots(self) -> int:
        """For the last maps of the image that is coming and of those whose values have yet to leave."""
        return 1 << (-(-(self.latency + self._pause) // (self.window * self.pace))).bit_length()

    @cached_property
    def resources(self) -> Resources:
        parts = inventory.Inventory(self.options)
        parts.add_pixels(self.front_end, self.pixel_clips, self.pace)
        for layer in self.layers:
            parts.add_layer(layer)
        parts.add_values(self.words, self.n_slots)
        return parts.resources

    def details(self) -> dict[str, int]:
        details = {"pace": self.pace}
        for number, layer in enumerate(self.layers, start=1):
            details |= {
                f"layer{number}_digits": layer.schedule.n_digits,
                f"layer{number}_turns": layer.schedule.n_turns,
            }
        return details

    def build(self) -> "ImageUnit":
        return ImageUnit(self)


class ImageUnit(Unit):
    """Only the pixels ever wait: for the pace, and before an image's first for a free slot in the buffer of values."""

    def __init__(self, design: ImageDesign) -> None:
        self._design = design
        super().__init__(design)

    def elaborate(self, platform: object) -> Module:
        m, design, stage = Module(), self._design, self._design.front_end
        maps = [
            Position.of(f"map{number}", shape, levels.bits)
            for number, (shape, levels) in enumerate(zip(stage.shapes, stage.levels, strict=True))
        ]
        for number, layer in enumerate(design.layers, start=1):
            m.submodules[f"layer{number}"] = Layer(layer, maps[number - 1], maps[number])
        m.submodules.buffer = buffer = ValueBuffer(design.words, design.n_slots, maps[-1], self.values)
        self._take_pixels(m, maps[0], buffer.n_sent)

        pixel = unpacked(design.schema, self.steps.payload)
        for number, clip, result in zip(pixel, design.pixel_clips, maps[0].levels, strict=True):
            unsigned = sign_flipped(number) if number.shape().signed else number
            total = Signal(clip.total_bits, name=f"{result.name}_total", reset_less=True)
            m.d.sync += total.eq(unsigned + clip.start)
            level, is_under, is_over = clip.split(m, total, design.options.family)
            m.d.comb += result.eq(Mux(is_under, 0, Mux(is_over, stage.pixels.top, level)))
        return m

    def _take_pixels(self, m: Module, first_map: Position, n_sent: Value) -> None:
        design, take = self._design, self.steps.valid & self.steps.ready
        row, column = Counter("row", design.front_end.height), Counter("column", design.front_end.width)
        n_taken = Signal(len(n_sent))
        with m.If(row.count(m, column.count(m, take))):
            m.d.sync += n_taken.eq(n_taken + 1)
        with m.If(self.abort):
            m.d.sync += [row.value.eq(0), column.value.eq(0)]
        m.d.sync += [first_map.valid.eq(take), first_map.row.eq(row.value), first_map.column.eq(column.value)]

        is_ready = n_taken != n_sent ^ design.n_slots
        if design.pace > 1:
            pause = Countdown("pause", 0, design.pace - 1)
            pause.count(m)
            with m.If(take):
                pause.load(m, design.pace - 1)
            is_ready &= pause.is_zero
        m.d.comb += self.steps.ready.eq(is_ready)
