"""What boosting may choose from: thresholds, also where the target jumps, and sets of categories."""

import math

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from ramnet import limits
from ramnet.features.thresholds import round_between
from ramnet.learn.boosted.columns import Column, encoder_columns, set_column
from ramnet.network import Array, Encoder, Schema, Test

JUMPS, JUMP_CHI_SQUARED = 7, 60
"""A value gets at most so many thresholds at jumps. Each must lower the squared error by so many rows' variance."""
JUMP_NUMBERS = 1 << 22
"""Jumps are sought on a sample of the rows that has this many values × scores."""


def default_thresholds(n_values: int, n_rows: int) -> int:
    return int(max(min(3 * math.sqrt(n_rows), 255, 16_384 / n_values), 7))


def with_jumps(encoder: Encoder, values: Array, wanted: Array) -> Encoder:
    """The encoder with more thresholds, exactly where the (scores, rows) `wanted` jumps between two of its own."""
    bits, counts = list(encoder), np.bincount(encoder.sources[encoder.tests == Test.ABOVE])
    sources = np.flatnonzero(counts > JUMPS).tolist()
    rows = slice(None, None, max(len(sources) * wanted.size // JUMP_NUMBERS, 1))
    targets = wanted[:, rows].T
    least_gain = JUMP_CHI_SQUARED * targets.var(axis=0).mean() / len(targets)
    for source in sources:
        distinct, ranks = np.unique(values[rows, source], return_inverse=True)
        if len(distinct) > counts[source] + 1:
            tree = DecisionTreeRegressor(max_leaf_nodes=JUMPS + 1, min_impurity_decrease=least_gain, random_state=0)
            splits = tree.fit(ranks[:, None], targets).tree_
            for below in splits.threshold[splits.feature == 0].astype(int).tolist():
                bits.append((source, Test.ABOVE, round_between(int(distinct[below]), int(distinct[below + 1]))))
    return Encoder.of_bits(bits, encoder.projection)


class Offer:
    """The columns for these (rows, values). With `sets`, they stand in for a category's tests for equality."""

    def __init__(self, schema: Schema, encoder: Encoder, values: Array, *, sets: bool) -> None:
        self._values = values
        # In the encoder's order, which does not depend on that of a file's columns.
        n_categories = {source: len(schema.inputs[source].categories) for source in encoder.sources.tolist() if sets}
        self._n_codes = {source: min(n + 1, limits.MAX_SET_CODES) for source, n in n_categories.items() if n > 2}
        kept = [bit for bit, (source, _, code) in enumerate(encoder) if not 0 <= code < self._n_codes.get(source, 0)]
        self._fixed = encoder_columns(encoder.take(kept), values) if kept else []

    def columns(self, rows: Array, wanted: Array, weights: Array) -> list[Column]:
        """The columns at these rows, of which the first are learned, with the (scores, rows) `wanted` and `weights`."""
        fixed = [column._replace(bins=column.bins[rows]) for column in self._fixed]
        sets = [
            set_column(source, self._values[rows, source], n_codes, of_score, weights, score)
            for source, n_codes in self._n_codes.items()
            for score, of_score in enumerate(wanted)
        ]
        return fixed + [column for column in sets if column.bits]
