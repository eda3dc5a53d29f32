"""A model that was trained elsewhere, as its own library evaluates it: with real thresholds and real entries."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ramnet import limits
from ramnet.errors import InputError, LimitError
from ramnet.integers import Array, width
from ramnet.network import Input, Schema
from ramnet.network.columns import Table, as_table, column
from ramnet.network.inputs import is_missing
from ramnet.network.labels import Label, in_order
from ramnet.threads import chunks

BITS_AT_ONCE = 1 << 27
"""Rows are evaluated in chunks that have about this many bits in the widest layer."""
LARGEST_ENTRY = 1e100
"""Anything above this is damage, and its sums could overflow."""


class Column(NamedTuple):
    """One of the source's inputs. A `bit` is a column that the source takes only as 0 or 1."""

    name: str
    kind: Literal["number", "bit", "category"] = "number"
    categories: tuple[str, ...] = ()
    missing_is_high: bool = False
    """Whether a missing value is above every threshold. Otherwise it is above none."""

    def category_rule(self, others: Sequence[str] = ()) -> Input:
        """The input rule of a category, which also knows these `others`."""
        categories = tuple(dict.fromkeys([*self.categories, *others]))
        # CatBoost takes no missing category, so its users spell one as "nan" or as empty text.
        missing = next((code for code, text in enumerate(categories) if is_missing(text)), len(categories))
        return Input(self.name, kind="category", bits=width(0, len(categories)), categories=categories, missing=missing)


class Lut(NamedTuple):
    """A node whose (2**wires, columns) table may hold any numbers. Its first wire is the lowest address bit."""

    wires: tuple[int, ...]
    table: Array
    vote: int | None = None
    """The score that its one column adds to. Without it, a voting node has a column for each score."""

    @property
    def scores(self) -> slice:
        return slice(None) if self.vote is None else slice(self.vote, self.vote + 1)

    def read(self, bits: Array) -> Array:
        """From (bits, samples) to (samples, columns)."""
        return np.asarray(self.table[(1 << np.arange(len(self.wires))) @ bits[list(self.wires)]])


@dataclass(frozen=True, kw_only=True)
class Source:
    """Bit i tests column `tested[i]`: whether it is above `thresholds[i]` or, for a category, has that code.

    Values are first rounded to the type of `thresholds`, as the libraries do. The `hidden` layers and the `votes`
    follow as in a `Network`. The `classes` are in the source's own order, and the first of them wins a tie.
    """

    library: str
    columns: Sequence[Column]
    named: bool
    tested: Array
    thresholds: Array
    hidden: Sequence[Sequence[Lut]] = ()
    votes: Sequence[Lut]
    bias: Array
    classes: Sequence[Label] = ()
    targets: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.n_nodes > limits.MAX_NODES:
            raise LimitError(f"it has {self.n_nodes:,} nodes; the limit is {limits.MAX_NODES:,}. Train a smaller one.")
        entries = [self.bias, *(lut.table for lut in self.votes if lut.table.dtype != bool)]
        if np.isnan(self.thresholds).any() or not all((np.abs(each) < LARGEST_ENTRY).all() for each in entries):
            raise InputError("a threshold or an entry is not a finite number. Train it again.")
        if not len(self.schema.classes or self.targets) == len(self.classes or self.targets) == len(self.bias):
            raise InputError(f"its {len(self.bias):,} scores need a class label each, and no label twice.")

    @property
    def n_nodes(self) -> int:
        return sum(map(len, self.hidden)) + len(self.votes)

    @cached_property
    def schema(self) -> Schema:
        """The schema by which data is read for it. Its rules for numbers are yet to be chosen."""
        inputs = [
            each.category_rule() if each.kind == "category" else Input(each.name, kind="real") for each in self.columns
        ]
        return Schema(tuple(inputs), in_order(self.classes), targets=tuple(self.targets), named=self.named)

    def values(self, X: Table) -> Array:
        """(columns, samples) floats: numbers, with NaN where they are missing, and the codes of categories."""
        table = as_table(X)
        values = np.empty((len(self.columns), len(table)))
        for index, (rule, position) in enumerate(zip(self.schema.inputs, self.schema.locate(table), strict=True)):
            cells = column(table, position)
            if rule.kind == "category":
                cells = rule.convert(cells).integers
            elif cells.dtype.kind not in "biuf":
                rule.convert(cells)  # It refuses text that is no number.
                cells = np.array([np.nan if is_missing(cell) else float(cell) for cell in cells])
            if self.columns[index].kind == "bit" and not (is_bit := (cells == 0) | (cells == 1)).all():
                raise InputError(
                    f"the checkpoint has no thresholds, so it takes only 0 and 1, but column {position + 1} holds "
                    f"{cells[is_bit.argmin()]:g}. Save its `thresholds` with it, or give the binarised data."
                )
            values[index] = cells
        return values

    def scores(self, values: Array) -> Array:
        """The (samples, scores) floats of these `values`."""
        widest = max(len(self.tested), *map(len, self.hidden), 1)
        parts = chunks(values.shape[1], max(BITS_AT_ONCE // widest, 1))
        return np.concatenate([self._scores(values[:, rows]) for rows in parts])

    def _scores(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            values = values.astype(self.thresholds.dtype)
        bits = np.empty((len(self.tested), values.shape[1]), dtype=bool)
        for bit, index, threshold in zip(bits, self.tested, self.thresholds, strict=True):
            x, tested = values[index], self.columns[index]
            if tested.kind == "category":
                bit[:] = x == threshold
            else:
                bit[:] = ~(x <= threshold) if tested.missing_is_high else x > threshold
        for layer in self.hidden:
            bits = np.array([lut.read(bits)[:, 0] for lut in layer])
        scores = np.tile(self.bias, (values.shape[1], 1))
        for lut in self.votes:
            scores[:, lut.scores] += lut.read(bits)
        return scores
