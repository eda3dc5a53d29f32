"""Finding the words that behave like a number in simulation, among the many that passed through a core."""

from collections.abc import Iterator, Sequence

import numpy as np

from ramnet.engine.simd import kernel
from ramnet.network import Array
from ramnet_sim.proof import words
from ramnet_sim.proof.gate_graph import Literal
from ramnet_sim.proof.words import Word


class WordIndex:
    """`held` has (words, bits) arrays of literals, and `patterns` each node's values, 64 to a word.

    A word is listed twice, as an unsigned and as a signed number. Its signature is a weighted sum of its values. The
    weights add up to 0, so two numbers that differ by a constant have the same.
    """

    def __init__(self, held: Sequence[Array], patterns: Array) -> None:
        self._weights = np.random.default_rng(0).integers(-(2**63), 2**63, 64 * patterns.shape[1])
        self._weights[-1:] -= self._weights.sum(keepdims=True)
        bits_of_bytes = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
        byte_weights = self._weights.reshape(-1, 8) @ bits_of_bytes.T
        self._readings = [each for block in held for each in (np.pad(block, [(0, 0), (0, 1)]), block)]
        entries = [np.zeros((4, 0), dtype=np.int64)]
        for number, block in enumerate(self._readings):
            signatures = _signatures(block, patterns.view(np.uint8), byte_weights)
            entries.append(np.array([signatures, block.max(axis=1), np.full(len(block), number), range(len(block))]))
        table = np.hstack(entries)
        self._signatures, self._newest, self._blocks, self._rows = table[:, np.lexsort(table[1::-1])].copy()

    def like(self, values: Array, after: Literal) -> Iterator[Word]:
        """First those that were made after that term, and then the others. In both, the nearest to it come first."""
        signature = values @ self._weights
        start, stop = (int(self._signatures.searchsorted(signature, side)) for side in ("left", "right"))
        first = start + int(self._newest[start:stop].searchsorted(after | 1, "right"))
        for indices in range(first, stop), range(first - 1, start - 1, -1):
            yield from (words.trimmed(self._readings[self._blocks[i]][self._rows[i]].tolist()) for i in indices)


@kernel
def _signatures(block: Array, patterns: Array, byte_weights: Array) -> Array:
    """Of (words, bits) signed words, from (nodes, bytes) patterns and the weight of each value of each byte."""
    signatures = np.zeros(len(block), dtype=np.int64)
    for row in range(len(block)):
        for place in range(block.shape[1]):
            literal, own = block[row, place], 0
            for byte in range(patterns.shape[1]):
                own += byte_weights[byte, patterns[literal >> 1, byte]]
            is_negative = (literal & 1) != (place == block.shape[1] - 1)
            signatures[row] += (-own if is_negative else own) << place
    return signatures
