"""Forgetting rows.

Counts cannot tell whether a row was learned: other rows may have written each of its addresses, and taking it out would
then damage theirs. So a fingerprint of each learned row is kept.
"""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ramnet.engine.simd import kernel
from ramnet.errors import InputError
from ramnet.learn.base import Rows
from ramnet.learn.counting import CountingClassifier
from ramnet.learn.leave_out import Batch, TupleCounts
from ramnet.network import Array, Schema
from ramnet.network.columns import Table
from ramnet.threads import chunks


class NeverLearned(UserWarning):
    """Some rows that were given to `forget` had not been learned, and changed nothing.

    Examples
    --------
    >>> import warnings
    >>> from ramnet import NTupleClassifier
    >>> with warnings.catch_warnings(action="error", category=NeverLearned):
    ...     NTupleClassifier().fit([[0], [1]], ["off", "on"]).forget([[1]], ["off"])
    Traceback (most recent call last):
    ramnet.learn.forgetting.NeverLearned: row 0 was never learned with that label, or is forgotten already. It changed nothing.
    """  # noqa: E501


class ForgettingClassifier(CountingClassifier):
    """A learner that can take rows out of its counts again."""

    _counts: TupleCounts
    _ledger: list[Array]
    """An entry for each row in the counts, in the parts in which they came."""

    def forget(self, X: Table, y: ArrayLike) -> Self:
        """Undo the learning of these rows, so that the counts are those of the other rows alone.

        The input rules, the thresholds, the wiring and the classes stay. A bleach that is tuned is tuned again.

        A row that was learned several times loses its latest copy, with the weight that it had. A row that was never
        learned with this label changes nothing, and a `NeverLearned` warning names it.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, columns)
        y : array-like of shape (rows,)

        Returns
        -------
        self

        Examples
        --------
        >>> from ramnet import NTupleClassifier
        >>> model = NTupleClassifier(bleach=1).fit([[0, 0], [0, 1], [1, 1]], ["off", "on", "on"])
        >>> model.forget([[0, 1]], ["on"]).class_count_.tolist()
        [1, 1]
        """
        check_is_fitted(self, "network_")
        self._refuse_front_end()
        if not self._notes_rows:
            raise InputError("`fit_chunks` keeps no record of its rows, so they cannot be forgotten. Use partial_fit.")
        table = self._check(X)
        targets = self.schema_.class_indices(self._check_y(y, len(table)), allow_unknown=True)
        rows, ledger = Rows(self.schema_.convert(table).integers, targets), np.concatenate(self._ledger)
        prints = fingerprints(rows.integers, self.schema_)
        positions = latest_copies(_labelled(ledger["print"], ledger["target"]), _labelled(prints, targets))
        is_known = positions >= 0
        if is_known.sum() == len(ledger):
            raise InputError("these are all the rows that were learned, and a model needs some. Fit it afresh instead.")
        if not is_known.all():
            warnings.warn(_never_learned(np.flatnonzero(~is_known)), NeverLearned, stacklevel=2)
        if is_known.any():
            self._remove(rows.integers[is_known], ledger, positions[is_known])
            self._derive(None)
        return self

    def _remove(self, integers: Array, ledger: Array, positions: Array) -> None:
        targets, folds, weights, prints = (ledger[name][positions] for name in ("target", "fold", "weight", "print"))
        batch = Batch(self._planes(integers), targets.astype(np.int32), None if folds[0] < 0 else folds, weights)
        self._counts.remove(batch, positions, self.n_jobs)
        self._class_sizes = self._class_sizes - self._sizes(targets, weights).astype(self._class_sizes.dtype)
        self._ledger = [np.delete(ledger, positions)]
        kept = latest_copies(fingerprints(self._kept_rows.integers, self.schema_), prints)
        self._kept_rows.drop(kept[kept >= 0])
        self._importances = []

    def _reset(self, rows: Rows) -> None:
        super()._reset(rows)
        self._ledger = []

    def _note(self, rows: Rows, folds: Array | None) -> None:
        entries = np.empty(len(rows.targets), [("print", "u8"), ("weight", "f8"), ("target", "i2"), ("fold", "i1")])
        entries["print"], entries["target"] = fingerprints(rows.integers, self.schema_), rows.targets
        entries["weight"] = 1 if self._row_weights is None else self._row_weights
        entries["fold"] = -1 if folds is None else folds
        self._ledger.append(entries)

    def _move_classes(self, places: Array) -> None:
        super()._move_classes(places)
        for entries in self._ledger:
            entries["target"] = places[entries["target"]]


def fingerprints(integers: Array, schema: Schema) -> Array:
    """A 64-bit hash of each row of the port's integers."""
    dtype = np.dtype(np.uint64) if schema.dtype.hasobject else schema.dtype
    n_inputs, result = len(schema.inputs), np.empty(len(integers), dtype=np.uint64)
    n_words = -(-n_inputs * dtype.itemsize // 8)
    words = np.zeros((max(2**15 // n_words, 1), n_words), dtype=np.uint64)  # It stays in the cache.
    for part in chunks(len(integers), len(words)):
        values = integers[part].astype(object) % 2**64 if schema.dtype.hasobject else integers[part]
        words.view(dtype)[: len(values), :n_inputs] = values
        _hash_rows(words, result[part])
    return result


def latest_copies(known: Array, wanted: Array) -> Array:
    """The index in `known` of each wanted value, or -1. Repeats take its copies in turn, from the last."""
    candidates = np.flatnonzero(np.isin(known, wanted))
    candidates = candidates[np.argsort(known[candidates], kind="stable")]
    order = np.argsort(wanted, kind="stable")
    known, wanted = known[candidates], wanted[order]
    repeats = np.arange(len(wanted)) - wanted.searchsorted(wanted)
    places = known.searchsorted(wanted, side="right") - 1 - repeats
    is_found = places >= known.searchsorted(wanted)
    result = np.full(len(wanted), -1)
    result[order[is_found]] = candidates[places[is_found]]
    return result


def _labelled(prints: Array, targets: Array) -> Array:
    return np.asarray(prints + targets.astype(np.uint64))


def _never_learned(rows: Array) -> str:
    if len(rows) == 1:
        return f"row {rows[0]} was never learned with that label, or is forgotten already. It changed nothing."
    listed = ", ".join(map(str, rows[:10])) + (f" and {len(rows) - 10:,} more" if len(rows) > 10 else "")
    return f"rows {listed} were never learned with those labels, or are forgotten already. They changed nothing."


@kernel
def _hash_rows(words: Array, result: Array) -> None:
    """Each word is offset by its place and mixed, with the constants of SplitMix64, and a row's are added up."""
    for row in range(len(result)):
        total, offset = np.uint64(0), np.uint64(0)
        for place in range(words.shape[1]):
            offset += np.uint64(0x9E3779B97F4A7C15)
            x = words[row, place] + offset
            x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            total += x ^ x >> np.uint64(31)
        result[row] = total
