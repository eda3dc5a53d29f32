"""How a sample lies on a core's port, as little-endian bytes. A result's layout belongs to the output stage."""

import numpy as np

from ramnet.errors import InputError
from ramnet.integers import Array
from ramnet.network.schema import Schema
from ramnet.stages import HighestScore, ResultLayout, Results
from ramnet.stages.result import WORD_BITS


def input_offsets(schema: Schema) -> list[int]:
    """The lowest bit of each input in a sample. Inputs are padded to whole bytes, unless all are 1 bit wide."""
    if _is_dense(schema):
        return list(range(len(schema.inputs)))
    return [0, *np.cumsum([8 * -(-rule.bits // 8) for rule in schema.inputs[:-1]], dtype=np.int64).tolist()]


def sample_bytes(schema: Schema) -> int:
    return -(-(input_offsets(schema)[-1] + schema.inputs[-1].bits) // 8)


def _is_dense(schema: Schema) -> bool:
    return all(rule.bits == 1 for rule in schema.inputs)


def pack_samples(schema: Schema, integers: Array) -> Array:
    """The bytes of each sample. They are not padded to a bus's beats: for a core, use `Manifest.pack`.

    Parameters
    ----------
    schema : Schema
    integers : array of shape (samples, inputs)
        As `Network.integers` gives them.

    Returns
    -------
    array of uint8, of shape (samples, bytes)

    Examples
    --------
    >>> pack_samples(Schema.uniform(2, "ab", bits=12, signed=True), np.array([[-1, 258]])).tobytes().hex(" ")
    'ff 0f 02 01'
    """
    integers = np.asarray(integers)
    if integers.ndim != 2 or integers.shape[1] != len(schema.inputs) or integers.dtype.kind not in "biuO":
        raise InputError(
            f"samples to pack must be (samples, {len(schema.inputs)}) integers. Use `network.integers(X)`."
        )
    ends = zip(
        schema.inputs, integers.min(axis=0, initial=0).tolist(), integers.max(axis=0, initial=0).tolist(), strict=True
    )
    for rule, lowest, highest in ends:
        if lowest < rule.lowest or highest > rule.highest:
            raise InputError(
                f"input {rule.name!r} is outside {rule.lowest} to {rule.highest}. Use `network.integers(X)`."
            )
    if _is_dense(schema):
        return np.packbits(integers.astype(np.uint8), axis=1, bitorder="little")
    bits = schema.inputs[0].bits
    if bits in (8, 16, 32, 64) and all(rule.bits == bits for rule in schema.inputs) and integers.dtype != object:
        return integers.astype(f"<u{bits // 8}", order="C").view(np.uint8)
    packed = np.empty((len(integers), sample_bytes(schema)), dtype=np.uint8)
    for index, (rule, offset) in enumerate(zip(schema.inputs, input_offsets(schema), strict=True)):
        words = integers[:, index].astype("<i8" if rule.signed else "<u8").view("<u8") & ((1 << rule.bits) - 1)
        count = -(-rule.bits // 8)
        packed[:, offset // 8 : offset // 8 + count] = words.view(np.uint8).reshape(-1, 8)[:, :count]
    return packed


def unpack_samples(schema: Schema, packed: Array) -> Array:
    """The inverse of `pack_samples`. Padding is ignored.

    Parameters
    ----------
    schema : Schema
    packed : array of uint8, of shape (samples, bytes)

    Examples
    --------
    >>> unpack_samples(Schema.uniform(1, "ab", bits=12, signed=True), np.array([[255, 15]], dtype=np.uint8)).tolist()
    [[-1]]
    """
    if _is_dense(schema):
        return np.unpackbits(packed, axis=1, count=len(schema.inputs), bitorder="little")
    integers = np.empty((len(packed), len(schema.inputs)), dtype=schema.dtype)
    for index, (rule, offset) in enumerate(zip(schema.inputs, input_offsets(schema), strict=True)):
        count, spare = -(-rule.bits // 8), 64 - rule.bits
        words = np.zeros((len(packed), 8), dtype=np.uint8)
        words[:, :count] = packed[:, offset // 8 : offset // 8 + count]
        integers[:, index] = (words.view("<u8")[:, 0] << spare).view("<i8" if rule.signed else "<u8") >> spare
    return integers


def pack_results(scores: Array, *, with_scores: bool) -> Array:
    """The bytes of results in which the highest score wins. `Network.pack_results` serves any output.

    Parameters
    ----------
    scores : array of shape (results, classes)
    with_scores : bool
        Whether the port carries the scores.

    Examples
    --------
    >>> pack_results(np.array([[3, 9]]), with_scores=False).tolist()
    [[1, 0, 0, 0]]
    """
    output = HighestScore()
    return output.layout(range(scores.shape[1]), with_scores=with_scores).pack(output.apply(scores), scores)


def unpack_results(packed: Array) -> Results:
    """Split results into their fields. They must have no padding: for a core's beats, use `Manifest.unpack`.

    Parameters
    ----------
    packed : array of uint8, of shape (results, bytes)

    Examples
    --------
    >>> results = unpack_results(pack_results(np.array([[3, 9]]), with_scores=True))
    >>> results.decisions.tolist(), results.scores.tolist()
    ([1], [[3, 9]])
    """
    packed = np.asarray(packed)
    n_words, rest = divmod(8 * packed.shape[1], WORD_BITS)
    if rest or not n_words:
        raise InputError(f"a result is whole 32-bit words, not {packed.shape[1]} bytes. Use `Manifest.unpack`.")
    return ResultLayout.of([f"score_{index}" for index in range(n_words - 1)]).unpack(packed)
