"""What each column held in training, and the nodes that notice a value outside that."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from ramnet import limits
from ramnet.features.thresholds import roundest
from ramnet.learn.anomaly.room import seen_range
from ramnet.network import Array, Encoder, Input, Schema, Test
from ramnet.stages.encoder import set_operand

FENCE_REACHES = 2, 10
"""How many spans beyond its range a column's fence may stand, nearest first."""


class Step(IntEnum):
    """How far out a value lies: past the edge of its column's range, well past it, or past the fence."""

    EDGE = 0
    NEAR = 1
    FENCE = 2


class Bit(NamedTuple):
    """One bit of an encoder."""

    source: int
    test: Test
    operand: int


class Table(NamedTuple):
    """A node whose wires are not numbered yet."""

    bits: Sequence[Bit]
    entries: Array

    def read(self, integers: Array) -> Array:
        return np.asarray(self.entries[addresses_of(self.bits, integers)])


def addresses_of(bits: Sequence[Bit], integers: Array) -> Array:
    """The address that each row presents to a node of these wires."""
    return np.asarray(Encoder.of_bits(bits).apply(integers) @ (1 << np.arange(len(bits))))


def number_wires(tuples: Sequence[Sequence[Bit]]) -> tuple[Encoder, list[tuple[int, ...]]]:
    """The encoder that makes each distinct bit once, and the wires of each tuple."""
    wires = {bit: wire for wire, bit in enumerate(sorted({bit for bits in tuples for bit in bits}))}
    return Encoder.of_bits(wires), [tuple(wires[bit] for bit in bits) for bits in tuples]


@dataclass(frozen=True, eq=False)
class Seen:
    """The range of one column's values or, for a category, its codes too."""

    source: int
    rule: Input
    lowest: int
    highest: int
    has_missing: bool
    codes: Array | None

    @classmethod
    def of(cls, schema: Schema, source: int, integers: Array) -> Self:
        rule, values = schema.inputs[source], integers[:, source]
        codes = np.unique(values) if rule.kind == "category" else None
        return cls(source, rule, *seen_range(rule, values), bool((values > rule.ceiling).any()), codes)

    @property
    def is_constant(self) -> bool:
        return self.lowest == self.highest

    def bounds(self, step: Step, reach: int | None) -> tuple[int, int]:
        """A number is past this step if it is not above the first threshold, or above the second."""
        span, rule = self.highest - self.lowest, self.rule
        if step is Step.FENCE and reach is None:
            return rule.lowest - 1, rule.highest
        if step is Step.FENCE and reach != FENCE_REACHES[0]:
            span = span or max(abs(self.highest), 1)
        gap = (0, span // 4, (reach or 0) * span)[step]
        low = roundest(self.lowest - 1 - gap - gap // 4, self.lowest - 1 - gap)
        high = roundest(self.highest + gap, self.highest + gap + gap // 4)
        # A value that saturates is past every step, unless normal values do so too.
        return max(low, min(rule.lowest, self.lowest - 1)), min(high, max(rule.ceiling - 1, self.highest))

    def is_past(self, step: Step, reach: int | None, integers: Array) -> Array:
        """For each row. An unseen category is past the edge, and past the fence if there is one."""
        values = integers[:, self.source]
        if self.codes is not None:
            return np.asarray(~np.isin(values, self.codes) & self._has(step, reach))
        low, high = self.bounds(step, reach)
        is_past = (values <= low) | (values > high)
        return np.asarray(is_past & (values != self.rule.fill) if self.has_missing else is_past)

    def table(self, weights: dict[Step, int], reach: int | None) -> Table:
        """The node that adds up the weights of the steps that this column's value is past."""
        rule, above, below = self.rule, dict[Bit, int](), dict[Bit, int]()
        for step, weight in weights.items():
            if self.codes is None:
                low, high = (Bit(self.source, Test.ABOVE, bound) for bound in self.bounds(step, reach))
                below[low], above[high] = below.get(low, 0) + weight, above.get(high, 0) + weight
            elif self._has(step, reach):
                side, bit = self._unseen_test()
                side_weights = above if side else below
                side_weights[bit] = side_weights.get(bit, 0) + weight
        excuses = [Bit(self.source, Test.EQUAL, rule.fill)] if self.has_missing else []
        bits = [*below, *above, *excuses]
        is_set = dict(zip(bits, np.arange(1 << len(bits)) >> np.arange(len(bits))[:, None] & 1, strict=True))
        entries = np.zeros(1 << len(bits), dtype=np.int64)
        entries += sum(weight * is_set[bit] for bit, weight in above.items())
        entries += sum(weight * (1 - is_set[bit]) for bit, weight in below.items())
        return Table(bits, entries * (1 - is_set[excuses[0]]) if excuses else entries)

    def _has(self, step: Step, reach: int | None) -> bool:
        return step is Step.EDGE or (step is Step.FENCE and reach is not None)

    def _unseen_test(self) -> tuple[bool, Bit]:
        """A test of a category's code, and what it gives for one that was not seen."""
        assert self.codes is not None
        present = self.codes[self.codes <= self.rule.ceiling].tolist()
        if len(present) <= self.highest < limits.MAX_SET_CODES and present:
            return False, Bit(self.source, Test.MEMBER, set_operand(present))
        return True, Bit(self.source, Test.ABOVE, self.highest if present else -1)


class Trial(NamedTuple):
    """What the columns of the `kept` rows held, and the integers and weights of rows that are new to those."""

    columns: list[Seen]
    held: Array
    weights: Array
    kept: Array


def joined(tables: Sequence[Table], most: int) -> Table:
    """One node for the sum of several, whose entries stop at `most`."""
    entries = np.zeros(1, dtype=np.int64)
    for table in tables:
        entries = np.add.outer(table.entries, entries).ravel()
    return Table([bit for table in tables for bit in table.bits], np.minimum(entries, most))


def place_fences(columns: Sequence[Seen], trials: Sequence[Trial], most_alarms: int) -> list[int | None]:
    """Each column's reach, or None for no fence, so that at most so many of the trials' held rows are past any fence.

    The fences move out together: if one column had a wild value, the next may come in another. If that is not enough,
    the columns that raise the most alarms lose theirs. Constant columns lose theirs if one only seemed constant.
    """
    for reach in FENCE_REACHES:
        alarms = np.hstack([[seen.is_past(Step.FENCE, reach, each.held) for seen in each.columns] for each in trials])
        if alarms[[seen.codes is None for seen in columns]].any(axis=0).sum() <= most_alarms:
            break
    raised, reaches = np.zeros(alarms.shape[1], dtype=bool), list[int | None]([reach] * len(columns))
    for index in np.argsort(alarms.sum(axis=1), kind="stable"):
        if (raised | alarms[index]).sum() <= most_alarms:
            raised |= alarms[index]
        else:
            reaches[index] = None
    if any(each.columns[i].is_constant for i, reach in enumerate(reaches) if reach is None for each in trials):
        return [None if seen.is_constant else reach for seen, reach in zip(columns, reaches, strict=True)]
    return reaches
