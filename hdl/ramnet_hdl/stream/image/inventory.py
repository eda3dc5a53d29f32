"""What an image unit takes of an FPGA, by counting the bits of its parts."""

from collections import defaultdict
from collections.abc import Sequence

from ramnet.stages.convolutions import POOL, Convolutions
from ramnet_hdl.block_ram import mapping
from ramnet_hdl.families import Weights, weighted_luts
from ramnet_hdl.memories import Size
from ramnet_hdl.options import Options
from ramnet_hdl.resources import Resources
from ramnet_hdl.stream.image.layer import LayerDesign
from ramnet_hdl.stream.image.levels import Clip
from ramnet_hdl.stream.image.lines import line_ram, ring_rows
from ramnet_hdl.stream.image.values import Words

LUTS: Weights = {
    # xilinx, ice40, ecp5, gowin
    "tree": (1.0, 1.0, 1.0, 1.0),  # a LUT that a tree's plan has
    "control": (1.6, 2.1, 2.7, 2.5),  # a bit of a counter, with what decodes it
    "add": (1.0, 1.0, 1.1, 1.1),  # a bit of an accumulator
    "shift": (0.0, 1.0, 1.0, 1.0),  # a bit of the multiplexer before one that shifts only in some turns
    "select": (0.35, 0.7, 0.8, 0.8),  # a bit of a 2:1 multiplexer in a tree of them
    "compare": (0.3, 0.5, 0.6, 0.6),  # a bit that a comparison reads
    "invert": (1.0, 1.0, 1.0, 1.0),
}
"""The LUTs for one of each kind of part, as Yosys maps them."""


class Inventory:
    """A unit's `parts` by kind, and its `resources`."""

    def __init__(self, options: Options) -> None:
        self._family = options.family
        self.parts: dict[str, float] = defaultdict(float)
        self._flip_flops = self._block_rams = 0

    @property
    def resources(self) -> Resources:
        return Resources(weighted_luts(self.parts, LUTS, self._family), self._flip_flops, self._block_rams)

    def add_pixels(self, stage: Convolutions, clips: Sequence[Clip], pace: int) -> None:
        self._counters(stage.height, stage.width, pace)
        for clip in clips:
            self.parts["add"] += clip.total_bits if clip.start else 0
            self.parts["compare"] += 2 * (clip.upper_bits + clip.bits) if clip.upper_bits else 0
            self._flip_flops += clip.bits + clip.upper_bits

    def add_layer(self, layer: LayerDesign) -> None:
        shape, schedule, trees, ram = layer.shape, layer.schedule, layer.trees, line_ram(layer.shape, layer.schedule)
        self._counters(schedule.n_turns, schedule.n_digits, 2 * shape.width, shape.height, *[ring_rows(shape)] * 2)
        self._counters(*shape.output_shape[:2])
        self._store(ram, schedule.n_digits, shape.size)
        self._flip_flops += layer.block_clocks * (3 + sum(side.bit_length() for side in shape.output_shape[:2]))

        # Each bit of a row's digits goes through the window only as far as the oldest column that is read.
        oldest: dict[tuple[int, int, bool], int] = {}
        for term, _ in trees.inputs:
            chain = term.row, term.bit, term.is_negative and schedule.n_turns == 1
            oldest[chain] = max(oldest.get(chain, 0), shape.size - 1 - term.column)
        self._flip_flops += sum(1 + POOL * schedule.n_digits * age for age in oldest.values())
        self.parts["invert"] += sum(is_inverted for _, _, is_inverted in oldest)
        if schedule.n_turns > 1:
            self.parts["invert"] += schedule.n_turns
            self._flip_flops += len(trees.inputs) + 2 * schedule.n_turns

        used = trees.circuit.resources(trees.outputs, trees.latency)
        self.parts["tree"] += used.luts
        self._flip_flops += used.flip_flops
        for tree, clip in zip(trees.filters, layer.clips, strict=True):
            sum_bits = layer.sum_bits(tree, clip) if schedule.clocks > 1 else 0
            self.parts["add"] += sum_bits
            self.parts["invert"] += 0 if sum_bits else clip.start.bit_count()  # Adding a constant inverts its ones.
            self.parts["shift"] += sum_bits if schedule.n_turns > 1 else 0
            self.parts["compare"] += 2 * (clip.upper_bits + clip.bits)
            self._flip_flops += sum_bits + clip.upper_bits + 3 * clip.bits + 1

    def add_values(self, words: Words, n_slots: int) -> None:
        self._counters(words.per_image, words.per_image, *[2 * n_slots] * 3)
        self._store(words.ram(n_slots), words.per_position, 1)

    def _counters(self, *states: int) -> None:
        bits = sum((each - 1).bit_length() for each in states)
        self.parts["control"] += bits
        self._flip_flops += bits

    def _store(self, ram: Size, n_words: int, copies: int) -> None:
        """A `Writer` of so many words, and its RAMs."""
        _, blocks, banks = mapping(*ram, self._family, rom=False)
        self._counters(2 * n_words)
        self.parts["select"] += (n_words - 1 + copies * (banks - 1)) * ram.width
        self._flip_flops += n_words * ram.width
        self._block_rams += copies * blocks
