"""Runs of rows with one value, and the columns whose runs mark a subject, a machine or a recording."""

import re
from collections.abc import Sequence

import numpy as np

from ramnet.network import Array

LEAST_RECORDINGS, LEAST_ROWS = 3, 5
"""A column whose name says nothing needs this many values, in runs of this many rows, to pass for recordings."""


def run_lengths(codes: Array) -> Array:
    return np.diff(np.flatnonzero(np.diff(codes, prepend=-1, append=-1)))


def comes_in_runs(codes: Array) -> bool:
    """Whether the value changes far less often from row to row than it would if the rows were shuffled."""
    shares = np.bincount(codes) / len(codes)
    n_values, n_changes = np.count_nonzero(shares), len(run_lengths(codes)) - 1
    if_shuffled = len(codes) * (1 - (shares**2).sum())
    return bool(n_values > 1 and n_changes <= max(if_shuffled / 4, min(n_values - 1, if_shuffled / 2)))


def are_recordings(codes: Array, classes: Array) -> bool:
    """Whether the runs are of about one length, and no value comes back within a class.

    A measurement that the file is sorted by has short runs in its tails.
    """
    lengths = run_lengths(codes)
    usual = np.median(lengths)
    if len(np.unique(codes)) < LEAST_RECORDINGS or usual < LEAST_ROWS:
        return False
    n_pairs = len(np.unique(codes * (classes.max() + 1) + classes))
    return len(lengths) <= n_pairs and bool(((usual / 2 <= lengths) & (lengths <= usual * 2)).mean() >= 0.8)


def are_independent(codes: Array, classes: Array) -> bool:
    """Whether the classes are spread over the values as evenly as chance would have it, by a chi-squared test."""
    table = np.zeros((codes.max() + 1, classes.max() + 1))
    np.add.at(table, (codes, classes), 1)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(codes)
    freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    return bool(((table - expected) ** 2 / expected).sum() <= freedom + 4 * np.sqrt(2 * freedom))


def are_numbered(texts: Sequence[str]) -> bool:
    """Whether the texts differ only in a number, as `S01` and `S02` do."""
    return len({re.sub(r"\d+", "0", text) for text in texts}) == 1
