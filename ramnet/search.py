"""Library search: the stored binary patterns nearest to a query."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet.engine.simd import kernel, popcount
from ramnet.errors import InputError
from ramnet.limits import check_whole
from ramnet.network import Array
from ramnet.threads import chunks, map_threads

DISTANCES = "hamming", "normalised", "tanimoto"
BLOCK = 256
"""Patterns are compared this many at a time, laid out so that one vector instruction serves several."""
QUERY_CHUNK = 64


class Matches(NamedTuple):
    indices: Array
    """(queries, k) rows of the library, nearest first; of equals, the earlier row first."""
    distances: Array


class Library:
    """Binary patterns, packed for finding those nearest to a query.

    Parameters
    ----------
    patterns : array-like of shape (patterns, bits)
        0 and 1.
    distance : {"hamming", "normalised", "tanimoto"}, default "hamming"
        The bits that differ; that over the length; or that over the bits that either pattern has, and 0 for two empty
        patterns.

    Examples
    --------
    >>> from ramnet import Library
    >>> matches = Library([[1, 1, 0, 1], [0, 0, 1, 0]]).search([[1, 0, 1, 0]], k=2)
    >>> matches.indices.tolist(), matches.distances.tolist()
    ([[1, 0]], [[1.0, 3.0]])
    """

    def __init__(self, patterns: ArrayLike, distance: str = "hamming") -> None:
        if distance not in DISTANCES:
            raise InputError(f"distance {distance!r} is unknown. Use one of {', '.join(DISTANCES)}.")
        self._store(_pack(patterns), np.shape(patterns)[1], distance)

    @classmethod
    def of_words(cls, words: Array) -> Self:
        """A Hamming library of patterns that are already packed, as (patterns, words) uint64."""
        library = cls.__new__(cls)
        library._store(words, 64 * words.shape[1], "hamming")
        return library

    def _store(self, words: Array, n_bits: int, distance: str) -> None:
        if not len(words):
            raise InputError("the library has no patterns. Give at least one.")
        self._size, self.n_bits, self.distance = len(words), n_bits, distance
        padded = np.pad(words, ((0, -len(words) % BLOCK), (0, 0)))
        self._blocks = np.ascontiguousarray(padded.reshape(-1, BLOCK, words.shape[1]).transpose(0, 2, 1))
        self._weights = np.bitwise_count(padded).sum(axis=1, dtype=np.int64).reshape(-1, BLOCK)

    def __len__(self) -> int:
        return self._size

    def search(self, queries: ArrayLike, k: int = 1, *, n_jobs: int | None = None) -> Matches:
        """The nearest patterns to each query. Memory grows with the result, not with the library.

        Parameters
        ----------
        queries : array-like of shape (queries, bits)
        k : int, default 1
            How many matches to give for each.
        n_jobs : int, optional
            Threads; by default RAMNET_THREADS, or all cores.

        Returns
        -------
        Matches
            `indices` and `distances`, each (queries, k), nearest first. Of equals the earlier pattern comes first.
        """
        return self.search_words(self._queries(queries), k, n_jobs=n_jobs)

    def search_words(self, words: Array, k: int = 1, *, n_jobs: int | None = None) -> Matches:
        """`search` for queries that are packed like the library."""
        k = check_whole("the number of matches", k, 1, len(self))
        indices, distances = np.zeros((len(words), k), dtype=np.int64), np.full((len(words), k), np.inf)
        tanimoto = self.distance == "tanimoto"

        def work(rows: slice) -> None:
            _search(self._blocks, self._weights, len(self), words[rows], tanimoto, indices[rows], distances[rows])
            order = np.lexsort((indices[rows], distances[rows]))
            for result in indices, distances:
                result[rows] = np.take_along_axis(result[rows], order, axis=1)

        map_threads(work, chunks(len(words), QUERY_CHUNK), n_jobs)
        return Matches(indices, distances / self.n_bits if self.distance == "normalised" else distances)

    def distances(self, queries: ArrayLike) -> Array:
        """(queries, patterns): every distance."""
        words = self._queries(queries)
        result = np.empty((len(words), *self._weights.shape))
        _measure_all(self._blocks, self._weights, words, self.distance == "tanimoto", result)
        flat = result.reshape(len(words), self._weights.size)[:, : len(self)]
        return flat / self.n_bits if self.distance == "normalised" else flat

    def _queries(self, queries: ArrayLike) -> Array:
        words = _pack(queries)
        if np.shape(queries)[1] != self.n_bits:
            raise InputError(f"the queries have {np.shape(queries)[1]} bits, but the library has {self.n_bits}.")
        return words


def _pack(patterns: ArrayLike) -> Array:
    bits = np.asarray(patterns)
    if bits.ndim != 2 or not bits.shape[1]:
        raise InputError(f"patterns must be the rows of a 2-D array, but the shape is {bits.shape}.")
    packed = np.zeros((len(bits), -(-bits.shape[1] // 64) * 8), dtype=np.uint8)
    for rows in chunks(len(bits), 1024):
        ones = bits[rows] == 1
        if (bits[rows] != ones).any():
            raise InputError("patterns must hold only 0 and 1. Threshold them first, as in `X > 0`.")
        packed[rows, : -(-bits.shape[1] // 8)] = np.packbits(ones, axis=1)
    return packed.view(np.uint64)


@kernel
def _measure(block: Array, weights: Array, query: Array, tanimoto: bool, differing: Array, distances: Array) -> None:
    """The distances from one query to a (words, 256) block of patterns that have `weights` ones."""
    differing[:] = 0
    weight = 0
    for word in range(len(query)):
        bits = query[word]
        weight += popcount(bits)
        for i in range(BLOCK):
            differing[i] += popcount(block[word, i] ^ bits)
    for i in range(BLOCK):
        # |x| + |y| + |x XOR y| is twice |x OR y|.
        distances[i] = 2 * differing[i] / max(weights[i] + weight + differing[i], 1) if tanimoto else differing[i]


@kernel
def _measure_all(blocks: Array, weights: Array, queries: Array, tanimoto: bool, result: Array) -> None:
    differing = np.empty(BLOCK, dtype=np.int64)
    for b in range(len(blocks)):
        for q in range(len(queries)):
            _measure(blocks[b], weights[b], queries[q], tanimoto, differing, result[q, b])


@kernel
def _search(
    blocks: Array, weights: Array, size: int, queries: Array, tanimoto: bool, indices: Array, nearest: Array
) -> None:
    """Keep each query's (k,) `nearest` as a heap, farthest first. A block serves all queries from the cache."""
    differing, distances = np.empty(BLOCK, dtype=np.int64), np.empty(BLOCK)
    for b in range(len(blocks)):
        for q in range(len(queries)):
            _measure(blocks[b], weights[b], queries[q], tanimoto, differing, distances)
            worst, nearer = nearest[q, 0], 0
            for i in range(BLOCK):
                nearer += distances[i] < worst
            for i in range(min(BLOCK, size - b * BLOCK) if nearer else 0):
                if distances[i] < nearest[q, 0]:
                    _replace_farthest(nearest[q], indices[q], distances[i], b * BLOCK + i)


@kernel
def _replace_farthest(nearest: Array, indices: Array, distance: float, index: int) -> None:
    """Sift a match down the heap. Of equals the later row counts as farther, and `index` is the latest so far."""
    place, child = 0, 1
    while child < len(nearest):
        if child + 1 < len(nearest) and (nearest[child + 1], indices[child + 1]) > (nearest[child], indices[child]):
            child += 1
        if nearest[child] <= distance:
            break
        nearest[place], indices[place] = nearest[child], indices[child]
        place, child = child, 2 * child + 1
    nearest[place], indices[place] = distance, index
