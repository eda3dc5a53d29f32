"""Holding training rows back, so that a model is judged on rows that are as new to it as later data will be."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.learn.serial import serially_correlated
from ramnet.network import Array
from ramnet.network.inputs import is_missing
from ramnet.windows import Windows

HeldBackBy = Literal["validation", "groups", "stretches", "rows"]
FOLDS = 5
HELD_SHARE_OF_GROUPS = 0.2
"""Groups and stretches differ more than single rows do, so it takes more of them to give a steady figure."""
MOST_OF_A_CLASS = 2 / 3
"""A group with more than this share of some class's rows is held back only if no other can be."""


@dataclass(frozen=True, eq=False)
class Split:
    """The units in which a table's rows are held back. Make one with `Split.of`.

    Parameters
    ----------
    by : {"groups", "stretches", "rows"}
        Whole groups; a stretch of consecutive rows of each class; or single rows at random.
    targets : ndarray
        Each row's class index.
    groups : ndarray or None
        Each row's group, numbered from 0.
    windows : Windows or None
        The rows, if they are windows of a signal. None that is trained on then overlaps one that is held back.

    Examples
    --------
    >>> import numpy as np
    >>> from ramnet.learn.split import Split
    >>> subjects = np.repeat(["a", "b", "c", "d"], 10)
    >>> split = Split.of(np.zeros((40, 1), dtype=int), np.arange(40) % 2, subjects)
    >>> kept, held = split.hold_back(0.25, np.random.default_rng(0))
    >>> split.by, len(held), len(set(subjects[held]))
    ('groups', 10, 1)
    """

    by: HeldBackBy
    targets: Array
    groups: Array | None = None
    windows: Windows | None = None

    @classmethod
    def of(cls, integers: Array | Windows, targets: Array, groups: ArrayLike | None = None) -> Self:
        """By `groups` if any can be held back, else by stretches if neighbouring rows are alike, else by rows.

        A group that has all the rows of some class is never held back. Rows must be in the order of their file.
        """
        windows = Windows.of(integers) if len(integers.shape) == 3 else None
        if groups is not None:
            numbers = number_groups(groups, len(targets))[1]
            if _largest_shares(targets, numbers).min() < 1:
                return cls("groups", targets, numbers, windows)
        if windows is None:
            return cls("stretches" if serially_correlated(np.asarray(integers), targets) else "rows", targets)
        # Groups that cannot be held back are recordings, and the windows of one recording are alike.
        is_serial = groups is not None or windows.overlap or serially_correlated(windows.levels(), targets)
        return cls("stretches" if is_serial else "rows", targets, None, windows)

    def hold_back(self, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
        """Rows to train on, and about that `share` held back, each in order. Every class keeps some rows."""
        if self.by == "rows":
            return hold_back(self.targets, share, rng)
        if self.groups is None:
            held = _first_of_each_class(self.targets, share, np.arange(len(self.targets))[::-1])
        else:
            held = _choose_groups(self.targets, self.groups, share, rng)[self.groups]
        if self.windows is None:
            return np.flatnonzero(~held), np.flatnonzero(held)
        # A class that the overlap would leave with nothing to train on is not held back.
        while len(lost := np.setdiff1d(self.targets, self.targets[~self.windows.touching(held)])):
            held &= ~self.windows.touching(np.isin(self.targets, lost))
        return np.flatnonzero(~self.windows.touching(held)), np.flatnonzero(held)

    def apart(self) -> tuple[Array, Array | None]:
        """For cross-validation on windows: those to use, and for each a group that no other group's windows overlap."""
        assert self.windows is not None
        if self.by != "stretches":
            return np.arange(len(self.targets)), self.groups
        folds, is_used = stretch_folds(self.targets, FOLDS), np.ones(len(self.targets), dtype=bool)
        for fold in range(FOLDS):
            is_used &= (folds == fold) | ~self.windows.touching(is_used & (folds == fold))
        return np.flatnonzero(is_used), folds[is_used]

    def folds(self, count: int, rng: np.random.Generator) -> Array:
        """Each row's fold for cross-validation, or -1 for those that must always be trained on, to keep a class."""
        targets = self.targets
        if self.groups is not None:
            spare = (_largest_shares(targets, self.groups) < 1)[self.groups]
            folds = np.full(len(targets), -1)
            folds[spare] = GroupFolds(count).assign(self.groups[spare], targets[spare])
        elif self.by == "stretches":
            folds = stretch_folds(targets, count)
        else:
            order, folds = rng.permutation(len(targets)), np.empty(len(targets), dtype=np.int64)
            folds[order] = rank_in_class(targets[order]) % count
        in_one_fold = np.bincount(np.unique(targets * (count + 1) + folds + 1) // (count + 1)) == 1
        always = in_one_fold[targets]
        if self.groups is not None:
            always = np.isin(self.groups, self.groups[always])
        return np.where(always, -1, folds)


def hold_back(targets: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows to train on and single rows held back at random, each in order. Every class gives that share."""
    held = _first_of_each_class(targets, share, rng.permutation(len(targets)))
    return np.flatnonzero(~held), np.flatnonzero(held)


def rank_in_class(targets: Array) -> Array:
    """For each row, how many rows of its class come before it."""
    order = np.argsort(targets.astype(np.uint16), kind="stable")
    sizes = np.bincount(targets)
    ranks = np.empty(len(targets), dtype=np.int64)
    ranks[order] = np.arange(len(targets)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks


def stretch_folds(targets: Array, count: int) -> Array:
    """Each row's fold, where a fold is one stretch of consecutive rows of each class."""
    return np.asarray(rank_in_class(targets) * count // np.bincount(targets)[targets])


def number_groups(groups: ArrayLike, n_rows: int) -> tuple[list[Any], Array]:
    """The distinct groups in the order in which they first appear, and each row's index among them."""
    values = np.asarray(groups)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"there are {n_rows} rows, but groups has the shape {values.shape}. Give each row one group.")
    numbers: dict[Any, int] = {}
    indices = np.array([numbers.setdefault(value, len(numbers)) for value in values.ravel().tolist()], dtype=np.int64)
    if any(not isinstance(value, str) and is_missing(value) for value in numbers):
        raise InputError("some rows have no group. Give each row one, or leave those rows out.")
    return list(numbers), indices


class GroupFolds:
    """Deals groups out to folds as they first appear, so that the folds are the same however a stream is cut.

    A group goes to the fold with the fewest groups that start with the same class, and of those to the smallest.
    """

    def __init__(self, count: int) -> None:
        self._folds: dict[Any, int] = {}
        self._sizes = [0] * count
        self._sizes_by_class: dict[int, list[int]] = {}

    def assign(self, groups: ArrayLike, targets: Array) -> Array:
        """The fold of each of these next rows."""
        names, indices = number_groups(groups, len(targets))
        first_rows = np.unique(indices, return_index=True)[1]
        for name, target in zip(names, targets[first_rows].tolist(), strict=True):
            if name not in self._folds:
                of_class = self._sizes_by_class.setdefault(target, [0] * len(self._sizes))
                *_, fold = min(zip(of_class, self._sizes, range(len(of_class)), strict=True))
                self._folds[name] = fold
                of_class[fold] += 1
                self._sizes[fold] += 1
        return np.array([self._folds[name] for name in names], dtype=np.int64)[indices]

    def move_classes(self, places: Array) -> None:
        self._sizes_by_class = {int(places[target]): sizes for target, sizes in self._sizes_by_class.items()}


class StreamFolds:
    """The folds of rows that come in parts. The first part decides `by`, and each part is cut into stretches alone."""

    def __init__(self) -> None:
        self.by: HeldBackBy | None = None
        self._groups = GroupFolds(FOLDS)

    def assign(self, integers: Array, targets: Array, groups: ArrayLike | None) -> Array | None:
        """The fold of each of these next rows, or None if single rows are to be left out."""
        if self.by is None:
            self.by = Split.of(integers, targets).by if groups is None else "groups"
        if (groups is not None) != (self.by == "groups"):
            raise InputError("some parts of the rows have groups, and some have none. Give groups with every part.")
        if groups is not None:
            return self._groups.assign(groups, targets)
        return stretch_folds(targets, FOLDS) if self.by == "stretches" else None

    def move_classes(self, places: Array) -> None:
        """Class c becomes class `places[c]`."""
        self._groups.move_classes(places)


def _first_of_each_class(targets: Array, share: float, order: Array) -> Array:
    """A mask of that share of each class, taken in this order. The last row of a class is never taken."""
    sizes = np.bincount(targets)
    quota = np.minimum(np.round(sizes * share), sizes - 1)
    taken = np.zeros(len(targets), dtype=bool)
    taken[order] = rank_in_class(targets[order]) < quota[targets[order]]
    return taken


def _cells(targets: Array, groups: Array) -> tuple[Array, Array, Array]:
    """For each group and class that share rows: the group, the class, and the group's share of the class's rows."""
    sizes = np.bincount(targets)
    cells, counts = np.unique(groups * len(sizes) + targets, return_counts=True)
    group, target = np.divmod(cells, len(sizes))
    return group, target, counts / sizes[target]


def _largest_shares(targets: Array, groups: Array) -> Array:
    """For each group, the largest share that it has of any class's rows."""
    group, _, shares = _cells(targets, groups)
    largest = np.zeros(group[-1] + 1)
    np.maximum.at(largest, group, shares)
    return largest


def _choose_groups(targets: Array, groups: Array, share: float, rng: np.random.Generator) -> Array:
    """A mask of the groups to hold back: that share of each class's own groups, and of the groups of mixed classes."""
    group, target, _ = _cells(targets, groups)
    sizes, largest = np.bincount(groups), _largest_shares(targets, groups)
    strata = np.where(np.bincount(group) == 1, target[np.unique(group, return_index=True)[1]], -1)
    candidates = rng.permutation(np.flatnonzero(largest <= max(MOST_OF_A_CLASS, largest.min())))
    held = np.zeros(len(sizes), dtype=bool)
    for stratum in np.unique(strata[candidates]):
        members = candidates[strata[candidates] == stratum]
        midpoints = np.cumsum(sizes[members]) - sizes[members] / 2
        held[members[: max(np.searchsorted(midpoints, share * sizes[strata == stratum].sum()), 1)]] = True
    for emptied in np.setdiff1d(target, target[~held[group]]):
        if held[holders := group[target == emptied]].all():
            held[holders[0]] = False
    return held
