"""How a result lies on a core's port, as little-endian bytes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ramnet.integers import Array

WORD_BITS = 32


@dataclass(frozen=True)
class Field:
    """Some bits of a sample or of a result.

    Parameters
    ----------
    name : str
    offset : int
        The place of its lowest bit.
    bits : int
    signed : bool
        Whether it is in two's complement.

    Examples
    --------
    >>> ResultLayout.of(["score_a"]).scores
    (Field(name='score_a', offset=32, bits=32, signed=True),)
    """

    name: str
    offset: int
    bits: int
    signed: bool


class Results(NamedTuple):
    """The fields of some results.

    Attributes
    ----------
    decisions : array of shape (results,)
        Indices into the model's `answers`: usually class indices.
    errors : array of shape (results,)
        Whether each result is flagged, which leaves its other fields without meaning.
    scores : array of shape (results, scores), or None if the port carries none

    Examples
    --------
    >>> import numpy as np
    >>> ResultLayout.of([]).unpack(np.array([[2, 0, 0, 0]]))
    Results(decisions=array([2], dtype=int32), errors=array([False]), scores=None)
    """

    decisions: Array
    errors: Array
    scores: Array | None


@dataclass(frozen=True)
class ResultLayout:
    """The fields of a result. The first 32-bit word holds the decision and the error flag, and each other a score.

    Parameters
    ----------
    fields : tuple of Field
        The decision, the error flag, and the scores if the port carries them. All other bits are 0.

    Examples
    --------
    >>> import numpy as np
    >>> layout = ResultLayout.of(["score_a", "score_b"])
    >>> layout.pack(np.array([1]), np.array([[-1, 5]])).tobytes().hex(" ", 4)
    '01000000 ffffffff 05000000'
    """

    fields: tuple[Field, ...]

    @classmethod
    def of(cls, score_names: Sequence[str], decision_name: str = "class") -> Self:
        """The layout of a decision, followed by these scores."""
        scores = (Field(name, WORD_BITS * word, WORD_BITS, True) for word, name in enumerate(score_names, 1))
        return cls((Field(decision_name, 0, 16, False), Field("error", 16, 1, False), *scores))

    @property
    def decision(self) -> Field:
        """The field of the decision, such as the class index."""
        return self.fields[0]

    @property
    def error(self) -> Field:
        """The field of the error flag."""
        return self.fields[1]

    @property
    def scores(self) -> tuple[Field, ...]:
        """The fields of the scores, if the port carries them."""
        return self.fields[2:]

    @property
    def bytes(self) -> int:
        """The size of a result, without any padding to whole beats."""
        return WORD_BITS // 8 * (1 + len(self.scores))

    def pack(self, decisions: Array, scores: Array) -> Array:
        """The (results, bytes) bytes of these results. The scores are left out if the layout has none."""
        words = np.column_stack([decisions << self.decision.offset, scores[:, : len(self.scores)]])
        return np.ascontiguousarray(words, dtype="<i4").view(np.uint8)

    def flagged(self) -> Array:
        """The bytes of a flagged result, which is 0 but for the error flag."""
        return np.frombuffer((1 << self.error.offset).to_bytes(self.bytes, "little"), dtype=np.uint8)

    def unpack(self, packed: Array) -> Results:
        """The fields of (results, bytes or more) bytes."""
        words = np.ascontiguousarray(packed[:, : self.bytes], dtype=np.uint8).view("<i4")
        decisions, errors = (words[:, 0] >> field.offset & (1 << field.bits) - 1 for field in self.fields[:2])
        return Results(decisions, errors == 1, words[:, 1:] if self.scores else None)

    def mask(self, n_bytes: int) -> Array:
        """So many bytes, with a 1 in each bit that belongs to a field."""
        used = sum(((1 << field.bits) - 1) << field.offset for field in self.fields)
        return np.frombuffer(used.to_bytes(n_bytes, "little"), dtype=np.uint8)

    def has_stray_bits(self, packed: Array) -> Array:
        """Whether each row of (results, bytes or more) bytes has a 1 outside all fields, the padding included."""
        return np.asarray((packed & ~self.mask(packed.shape[1])).any(axis=1))
