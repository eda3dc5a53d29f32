"""The encoder: from numbers to the bits that nodes read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self, final

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError
from ramnet.integers import Array, Range, exact
from ramnet.stages.projection import Projection
from ramnet.stages.stage import Saved, Stage


class Test(IntEnum):
    """How the encoder makes a bit from a value x and an operand.

    Attributes
    ----------
    ABOVE
        x > operand.
    EQUAL
        x == operand.
    BIT
        Bit number `operand` of x in two's complement, from 0 to 63.
    MEMBER
        x is in a set of numbers from 0 to 4,095, such as a category's codes. Bit v of the operand says whether v is.

    Examples
    --------
    >>> Encoder([0, 0], [Test.EQUAL, Test.BIT], [6, 0]).apply(np.array([[6], [7]])).tolist()
    [[1, 0], [0, 1]]
    >>> Encoder([0], [Test.MEMBER], [set_operand([1, 70])]).apply(np.array([[1], [2], [70]])).tolist()
    [[1], [0], [1]]
    """

    __test__ = False  # Not a pytest class.

    ABOVE = 0
    EQUAL = 1
    BIT = 2
    MEMBER = 3


_TEST_WORDS = {
    Test.ABOVE: "thresholds",
    Test.EQUAL: "tests for equality",
    Test.BIT: "single bits",
    Test.MEMBER: "sets of categories",
}


def set_operand(members: Iterable[int]) -> int:
    """The operand of the `Test.MEMBER` that is true of these numbers."""
    distinct = set(map(int, members))
    if not all(0 <= member < limits.MAX_SET_CODES for member in distinct):
        raise InputError(f"a set holds numbers from 0 to {limits.MAX_SET_CODES - 1:,}.")
    return sum(1 << member for member in distinct)


def set_members(operand: int) -> list[int]:
    """The inverse of `set_operand`, in rising order."""
    return [member for member in range(operand.bit_length()) if operand >> member & 1]


@final
@dataclass(frozen=True, eq=False, init=False)
class Encoder(Stage):
    """The comparators that turn a sample's numbers into the bits that nodes read.

    Bit i makes the test `tests[i]` of the value `sources[i]` against `operands[i]`. `Encoder.thermometer` builds the
    usual kind, which compares each value with some thresholds.

    Parameters
    ----------
    sources : array of shape (bits,)
        The index of the value that each bit tests.
    tests : array of shape (bits,)
        Each is a `Test`.
    operands : array of shape (bits,)
        An operand may lie outside its value's range.
    projection : Projection, optional
        The values are its results, and without it the inputs. In a `Network` it is a stage of its own.

    Examples
    --------
    >>> Encoder.thermometer([[3, 7], [0]]).apply(np.array([[5, 1]])).tolist()
    [[1, 0, 1]]
    """

    kind = "encoder"
    reads = ("integers", "pooled", "values")
    gives = "bits"
    sources: Array
    tests: Array
    operands: Array
    projection: Projection | None

    def __init__(
        self, sources: ArrayLike, tests: ArrayLike, operands: ArrayLike, projection: Projection | None = None
    ) -> None:
        vars(self).update(
            sources=exact(sources, "sources"),
            tests=exact(tests, "tests"),
            operands=exact(operands, "operands"),
            projection=projection,
        )
        if self.sources.ndim != 1 or not len(self) or not self.sources.shape == self.tests.shape == self.operands.shape:
            raise InputError("an encoder needs at least one bit, and a source, a test and an operand for each.")
        if not np.isin(self.tests, list(Test)).all():
            raise InputError("an encoder's tests must be 0 (above), 1 (equal), 2 (bit) or 3 (member).")
        picked = self.operands[self.tests == Test.BIT]
        if ((picked < 0) | (picked > 63)).any():
            raise InputError("a bit test must name a bit from 0 to 63.")
        if any(mask < 0 or mask >> limits.MAX_SET_CODES for mask in self.operands[self.tests == Test.MEMBER].tolist()):
            raise InputError(f"a set holds numbers from 0 to {limits.MAX_SET_CODES - 1:,}.")

    @classmethod
    def thermometer(cls, thresholds: Sequence[ArrayLike], projection: Projection | None = None) -> Self:
        """One bit `x > t` for each threshold t of each value, in that order."""
        lists = [exact(each, "thresholds").ravel().tolist() for each in thresholds]
        sources = [source for source, each in enumerate(lists) for _ in each]
        return cls(sources, [Test.ABOVE] * len(sources), [t for each in lists for t in each], projection)

    @classmethod
    def of_bits(cls, bits: Iterable[tuple[int, int, int]], projection: Projection | None = None) -> Self:
        """From the source, the test and the operand of each bit, as iterating gives them."""
        sources, tests, operands = zip(*bits, strict=True)
        return cls(np.array(sources), np.array(tests), operands, projection)

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        """The source, the test and the operand of each bit."""
        return zip(self.sources.tolist(), self.tests.tolist(), self.operands.tolist(), strict=True)

    def take(self, bits: ArrayLike) -> Self:
        """The encoder that makes only these bits, in this order."""
        bits = np.asarray(bits)
        return type(self)(self.sources[bits], self.tests[bits], self.operands[bits], self.projection)

    @property
    def stages(self) -> tuple[Stage, ...]:
        """The stages that it stands for in a network: its projection, if it has one, and its tests."""
        if self.projection is None:
            return (self,)
        return self.projection, Encoder(self.sources, self.tests, self.operands)

    def value_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        """The range of each value that the bits test, given the inputs' ranges."""
        return list(inputs) if self.projection is None else self.projection.output_ranges(inputs)

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        if self.projection is not None:
            raise InputError("in a chain, a projection is a stage of its own. Give `*encoder.stages`.")
        if self.sources.min() < 0 or self.sources.max() >= len(inputs):
            raise InputError(f"the encoder's sources must be from 0 to {len(inputs) - 1}.")
        return [(0, 1)] * len(self)

    def apply(self, inputs: Array) -> Array:
        values = inputs if self.projection is None else self.projection.apply(inputs)
        bits = np.empty((len(values), len(self)), dtype=np.uint8, order="F")
        for i, (source, test, operand) in enumerate(self):
            x = values[:, source]
            if test == Test.ABOVE:
                bits[:, i] = x > operand
            elif test == Test.EQUAL:
                bits[:, i] = x == operand
            elif test == Test.MEMBER:
                bits[:, i] = np.isin(x, set_members(operand))
            else:
                bits[:, i] = (x >> operand) & 1
        return bits

    def describe(self) -> str:
        counts = sorted(Counter(self.tests.tolist()).items())
        return f"{len(self):,} bits: " + ", ".join(f"{count:,} {_TEST_WORDS[test]}" for test, count in counts)

    def save(self) -> Saved:
        # Operands are a setting because those of unsigned 64-bit and of signed inputs share no tensor type.
        operands = [0 if test == Test.MEMBER else operand for _, test, operand in self]
        sets = [set_members(operand) for _, test, operand in self if test == Test.MEMBER]
        settings = {"operands": operands, "sets": sets} if sets else {"operands": operands}
        return Saved(settings, {"sources": self.sources, "tests": self.tests})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        tests, operands = saved.tensors["tests"], list(saved.settings["operands"])
        for bit, members in zip(np.flatnonzero(tests == Test.MEMBER), saved.settings.get("sets", []), strict=True):
            operands[bit] = set_operand(members)
        return cls(saved.tensors["sources"], tests, operands)

    def to_json(self) -> dict[str, Any]:
        bits = [
            {"value": source, "test": Test(test).name.lower()}
            | ({"members": set_members(operand)} if test == Test.MEMBER else {"operand": operand})
            for source, test, operand in self
        ]
        return {"bits": bits}
