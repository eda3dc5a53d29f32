"""The front ends as sums and small functions: rules F1 to F4 for signals, and I1 to I3 for images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, reduce
from typing import Protocol, TypeVar

import numpy as np

from ramnet.integers import Array, Range
from ramnet.stages import Activation, Convolutions, FrontEnd, Levels, Pool, Statistic
from ramnet.stages.filters import narrowed
from ramnet_sim.proof import words
from ramnet_sim.proof.gate_graph import GateGraph
from ramnet_sim.proof.words import Word

N = TypeVar("N")
"""A prover's record of one number."""

LOG_FRACTION_BITS = 3
BLOCK = 2


class Role(Enum):
    """What a number is for. That tells the prover where to look for it in the core."""

    SUM = auto()
    MAP = auto()
    OPERAND = auto()
    STATISTIC = auto()
    VALUE = auto()


@dataclass(frozen=True, eq=False)
class Function:
    """`logic` takes a circuit and a word for each argument. The prover checks that the outcome lies within `span`.

    `reference` does the same for arrays. It only helps to find the number in the core.
    """

    name: str
    logic: Callable[..., Word]
    span: Range
    reference: Callable[..., Array]


class Arithmetic(Protocol[N]):
    """What the specification is built in. It finds each number in the core, and shows that the two are equal."""

    def total(self, name: str, role: Role, terms: Sequence[tuple[int, N]], constant: int = 0) -> N:
        """The constant plus each number times its weight."""

    def filter_total(self, name: str, index: int, terms: Sequence[tuple[int, N]]) -> N:
        """The same for a filter of an image, to which a core may have added any constant."""

    def apply(self, function: Function, role: Role, *arguments: N) -> N:
        """With the role VALUE, this is the front end's next value."""


def state_values(arithmetic: Arithmetic[N], stage: object, steps: Sequence[Sequence[N]], ranges: list[Range]) -> None:
    """Build the values in their order, from a window's (steps, channels) and the range of each channel."""
    if isinstance(stage, FrontEnd):
        _signal(arithmetic, stage, steps, ranges)
    else:
        assert isinstance(stage, Convolutions)
        _image(arithmetic, stage, steps)


def _signal(arithmetic: Arithmetic[N], stage: FrontEnd, steps: Sequence[Sequence[N]], inputs: list[Range]) -> None:
    ranges = stage.map_ranges(inputs)

    @cache
    def response(number: int, channel: int) -> Function:
        """F2 and F3."""
        bank = stage.banks[number - 1]

        def logic(circuit: GateGraph, total: Word) -> Word:
            return _ACTIVATIONS[bank.activation](circuit, _narrowed(circuit, total, bank.shift, bank.bits))

        def reference(totals: Array) -> Array:
            return bank.activation.apply(narrowed(totals, bank.shift, bank.bits))

        return Function(f"the response of filter {channel} in bank {number}", logic, ranges[number][channel], reference)

    @cache
    def at(number: int, position: int, channel: int) -> N:
        """F1. A number that no pool needs is left out."""
        if not number:
            return steps[position][channel]
        bank = stage.banks[number - 1]
        taps = bank.taps[channel]
        terms = [
            (int(taps[k, c]), at(bank.source, position * bank.stride + k * bank.dilation, c))
            for k, c in np.argwhere(taps).tolist()
        ]
        name = f"the sum of filter {channel} in bank {number}"
        total = arithmetic.total(name, Role.SUM, terms, int(bank.offsets[channel]))
        return arithmetic.apply(response(number, channel), Role.MAP, total)

    for index, pool in enumerate(stage.pools):
        numbers = [at(pool.source, position, pool.channel) for position in range(pool.start, pool.stop)]
        _pool(arithmetic, f"pool {index}", pool, numbers, ranges[pool.source][pool.channel])


def _pool(arithmetic: Arithmetic[N], name: str, pool: Pool, numbers: list[N], span: Range) -> None:
    """F4, a position at a time."""

    def above(circuit: GateGraph, x: Word) -> Word:
        return [words.greater(circuit, x, words.constant(pool.threshold)), 0]

    def finished(circuit: GateGraph, statistic: Word) -> Word:
        return _narrowed(circuit, statistic, pool.shift, pool.bits)

    operands = {
        Statistic.COUNT: Function(f"the comparison of {name}", above, (0, 1), lambda x: x > pool.threshold),
        Statistic.ABSOLUTE_SUM: Function(f"the magnitude of {name}", _magnitude, (0, max(map(abs, span))), np.abs),
    }
    extremes = {
        Statistic.MAXIMUM: Function(f"the maximum of {name}", _maximum, span, np.maximum),
        Statistic.MINIMUM: Function(f"the minimum of {name}", _minimum, span, np.minimum),
    }

    def gather(so_far: N, x: N) -> N:
        if pool.statistic in extremes:
            return arithmetic.apply(extremes[pool.statistic], Role.STATISTIC, so_far, x)
        return arithmetic.total(f"the sum of {name}", Role.STATISTIC, [(1, so_far), (1, x)])

    if pool.statistic in operands:
        numbers = [arithmetic.apply(operands[pool.statistic], Role.OPERAND, x) for x in numbers]
    value = Function(
        f"the value of {name}", finished, pool.output_range(*span), lambda x: narrowed(x, pool.shift, pool.bits)
    )
    arithmetic.apply(value, Role.VALUE, reduce(gather, numbers))


def _image(arithmetic: Arithmetic[N], stage: Convolutions, pixels: Sequence[Sequence[N]]) -> None:
    levels = [
        [_level(f"the level of channel {channel} in map {number}", each, channel) for channel in range(len(each))]
        for number, each in enumerate(stage.levels)
    ]

    @cache
    def at(number: int, y: int, x: int, channel: int) -> N:
        """I1 and I3."""
        if not number:
            return arithmetic.apply(levels[0][channel], Role.MAP, pixels[y * stage.width + x][channel])
        block = [total(number, BLOCK * y + i, BLOCK * x + j, channel) for i, j in np.ndindex(BLOCK, BLOCK)]
        return arithmetic.apply(
            levels[number][channel], Role.VALUE if number == len(stage.layers) else Role.MAP, *block
        )

    def total(number: int, y: int, x: int, channel: int) -> N:
        """I2."""
        taps = stage.layers[number - 1].taps[channel]
        terms = [(int(taps[i, j, c]), at(number - 1, y + i, x + j, c)) for i, j, c in np.argwhere(taps).tolist()]
        return arithmetic.filter_total(f"the sum of filter {channel} in layer {number}", channel, terms)

    for place in np.ndindex(stage.shapes[-1]):
        at(len(stage.layers), *place)


def _level(name: str, levels: Levels, channel: int) -> Function:
    """The level of the greatest of some numbers."""
    offset, shift, top = int(levels.offsets[channel]), int(levels.shifts[channel]), (1 << levels.bits) - 1

    def logic(circuit: GateGraph, *numbers: Word) -> Word:
        greatest = reduce(lambda a, b: _maximum(circuit, a, b), numbers)
        return _kept_within(circuit, words.shifted(words.add(circuit, greatest, words.constant(offset)), shift), 0, top)

    return Function(name, logic, (0, top), lambda *each: np.clip(np.max(each, axis=0) + offset >> shift, 0, top))


def _maximum(circuit: GateGraph, a: Word, b: Word) -> Word:
    return words.choose(circuit, words.greater(circuit, a, b), a, b)


def _minimum(circuit: GateGraph, a: Word, b: Word) -> Word:
    return words.choose(circuit, words.greater(circuit, a, b), b, a)


def _kept_within(circuit: GateGraph, x: Word, lowest: int, highest: int) -> Word:
    return _minimum(circuit, _maximum(circuit, x, words.constant(lowest)), words.constant(highest))


def _narrowed(circuit: GateGraph, total: Word, shift: int, bits: int) -> Word:
    most = (1 << bits - 1) - 1
    return _kept_within(circuit, words.shifted(total, shift), -most, most)


def _magnitude(circuit: GateGraph, x: Word) -> Word:
    return _maximum(circuit, x, words.add(circuit, [bit ^ 1 for bit in x], [0], carry=1))


def _logarithm(circuit: GateGraph, x: Word) -> Word:
    """Each bit of |x| + 1 that is 1 overrules those below it."""
    number = words.add(circuit, _magnitude(circuit, x), words.constant(1))
    padded, outcome = [*[0] * LOG_FRACTION_BITS, *number], words.constant(0)
    for place, bit in enumerate(number):
        outcome = words.choose(circuit, bit, [*padded[place:][:LOG_FRACTION_BITS], *words.constant(place)], outcome)
    return outcome


_ACTIVATIONS: dict[Activation, Callable[[GateGraph, Word], Word]] = {
    Activation.NONE: lambda circuit, x: x,
    Activation.ABSOLUTE: _magnitude,
    Activation.POSITIVE: lambda circuit, x: _maximum(circuit, x, [0]),
    Activation.LOG: _logarithm,
}
