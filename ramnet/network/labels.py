"""Class labels: their order, and finding them in a class list whichever file type they came from."""

import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal, InvalidOperation
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError, LimitError
from ramnet.integers import Array

Label = bool | int | float | str


def as_number(label: Label) -> Decimal | None:
    """The value of a label that is a finite number or spells one."""
    try:
        number = Decimal(int(label) if isinstance(label, bool) else str(label))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def loose(text: str) -> str:
    """`text` without what people vary when they type it: letter case, stray spaces, a character's Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def value_key(label: Label) -> Decimal | str:
    """The same for labels of equal value, such as `1` and `"1.0"`, or of equal `loose` text."""
    number = None if "_" in str(label) else as_number(label)  # Python reads 1_0 as 10.
    return loose(str(label)) if number is None else number


def in_order(labels: Iterable[Label]) -> tuple[Label, ...]:
    """The distinct labels in the order of their class indices: by value when all are numbers, else as text."""
    distinct = {label.item() if isinstance(label, np.generic) else label for label in labels}
    by_text = sorted(distinct, key=str)
    if any(as_number(label) is None for label in by_text):
        return tuple(by_text)
    return tuple(sorted(by_text, key=lambda label: as_number(label) or 0))


class ClassList(tuple[Label, ...]):
    """A schema's classes, of which the last `n_spare` were reserved for later models.

    Those are known to a core only by their indices. Each is called "spare 1", "spare 2" and so on until it is named.
    """

    n_spare: int

    def __new__(cls, labels: Iterable[Label] = (), n_spare: int = 0) -> Self:
        self = super().__new__(cls, (label.item() if isinstance(label, np.generic) else label for label in labels))
        limits.check_whole("the number of spare classes", n_spare, 0, len(self))
        self.n_spare = int(n_spare)
        return self

    @property
    def fixed(self) -> tuple[Label, ...]:
        return self[: len(self) - self.n_spare]

    @property
    def unnamed(self) -> list[int]:
        """The indices of the spare classes that are still free."""
        first = len(self.fixed)
        return [index for index in range(first, len(self)) if self[index] == _spare_name(index - first)]

    def with_spare(self, count: int) -> Self:
        """These classes, and so many more spare ones."""
        limits.check_whole("the number of spare classes", count, 0, limits.MAX_CLASSES)
        added, lookup = [_spare_name(self.n_spare + index) for index in range(count)], Lookup(self)
        if taken := [name for name in added if lookup.index(name) >= 0]:
            raise InputError(f"a class is named {taken[0]!r}, like a spare class. Rename it.")
        return type(self)([*self, *added], self.n_spare + count)

    def naming(self, labels: Iterable[Label]) -> Self:
        """These classes, with each of the labels that is not among them in the place of the first free spare one."""
        lookup, free = Lookup(self), self.unnamed
        new = [label for label in in_order(labels) if lookup.index(label) < 0]
        if len(new) > len(free):
            listed = ", ".join(map(repr, new[:10])) + (", …" if len(new) > 10 else "")
            raise LimitError(
                f"the new classes are {listed}, but the free spare classes are {len(free)}. "
                "Correct the labels, or train a model with more --spare-classes and generate its core."
            )
        names = dict(zip(free, new, strict=False))
        return type(self)([names.get(index, label) for index, label in enumerate(self)], self.n_spare)


def _spare_name(index: int) -> str:
    return f"spare {index + 1}"


def label_array(labels: Sequence[Label]) -> Array:
    """The labels as an array in which each keeps its type."""
    return np.array(labels, dtype=object if len(set(map(type, labels))) > 1 else None)


class Lookup:
    """Finds a spelling in a list: exactly, else as the one entry of equal value or of equal `loose` text."""

    def __init__(self, entries: Sequence[Label]) -> None:
        self._exact = {str(entry): index for index, entry in enumerate(entries)}
        self._near: dict[Decimal | str, int] = {}
        for index, entry in enumerate(entries):
            key = value_key(entry)
            self._near[key] = -1 if key in self._near else index

    def index(self, entry: Label) -> int:
        """The entry's position, or -1."""
        found = self._exact.get(str(entry))
        return self._near.get(value_key(entry), -1) if found is None else found


def class_indices(classes: Sequence[Label], labels: ArrayLike, *, allow_unknown: bool = False) -> Array:
    """Each label's index in `classes`. A label that is not there is an error, or -1 if allowed."""
    labels = np.asarray(labels)
    distinct, inverse = np.unique(labels.astype(str) if labels.dtype == object else labels, return_inverse=True)
    lookup = Lookup(classes)
    indices = np.array([lookup.index(label) for label in distinct.tolist()], dtype=np.int32)
    if not allow_unknown and (indices < 0).any():
        known = ", ".join(repr(label) for label in classes[:10]) + (", …" if len(classes) > 10 else "")
        raise InputError(
            f"label {distinct[indices < 0].tolist()[0]!r:.100} is not one of the classes ({known}). "
            "Correct the label, or train with a schema that has it."
        )
    return indices[inverse]
