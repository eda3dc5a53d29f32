"""Altered copies of the training rows. Tables memorise the rows that they see; copies teach them the rows nearby."""

from collections.abc import Sequence

import numpy as np

from ramnet.engine.simd import kernel
from ramnet.network import Array, Schema
from ramnet.search import Library
from ramnet.threads import chunks, map_threads

NEIGHBOURS = 10
JITTER = 0.6
GROUP = 8192
"""Neighbours are sought within random groups of at most this many rows of a class, so time grows only as the rows."""

SHIFT, STRAIN, WOBBLE = 1.0, 0.04, 0.022
"""An image shifts by up to SHIFT pixels, turns, scales and shears by about STRAIN, and bends by WOBBLE of its size.

The last two are multiplied by a strength.
"""
KNOTS = 4


def neighbours(bits: Array, targets: Array, known: Array, rng: np.random.Generator, n_jobs: int | None) -> Array:
    """(rows, 10): for each row, the `known` rows of its class that are nearest by their packed `bits`."""
    result = np.repeat(np.arange(len(targets))[:, None], NEIGHBOURS, axis=1)
    order = rng.permutation(len(targets))
    order = order[np.argsort(targets[order], kind="stable")]
    classes = np.split(order, np.cumsum(np.bincount(targets))[:-1])

    def work(rows: Array) -> None:
        if len(stored := rows[known[rows]]):
            found = Library.of_words(bits[stored]).search_words(bits[rows], min(NEIGHBOURS, len(stored)), n_jobs=1)
            result[rows] = stored[found.indices[:, np.arange(NEIGHBOURS) % found.indices.shape[1]]]

    map_threads(work, [rows for each in classes for rows in np.array_split(each, len(each) // GROUP + 1)], n_jobs)
    return result


def jittered(schema: Schema, integers: Array, near: Array, rows: slice, rng: np.random.Generator) -> Array:
    """These rows, each moved along the difference of two of its neighbours: the way that its class varies there.

    Categories and missing values stay as they are.
    """
    own = integers[rows]
    picks = np.take_along_axis(near[rows], rng.integers(NEIGHBOURS, size=(len(own), 2)), axis=1)
    first, second = integers[picks[:, 0]], integers[picks[:, 1]]
    real = np.float32 if integers.itemsize <= 2 else np.float64
    moved = first.astype(real)
    moved -= second.astype(real)
    moved *= JITTER
    moved += own.astype(real)
    moved += rng.random((len(own), 1), dtype=real)
    # Past 2**53 a float cannot hold a step, so such values stay too.
    lowest, highest = np.array([(max(r.lowest, -(2**53)), min(r.ceiling, 2**53)) for r in schema.inputs], dtype=real).T
    result = np.floor(moved, out=moved).clip(lowest, highest, out=moved)
    result = (result.astype(np.int64) if integers.dtype.hasobject else result).astype(integers.dtype)
    for column, rule in enumerate(schema.inputs):
        if rule.kind == "category":
            result[:, column] = own[:, column]
        elif rule.missing is None or rule.bits > 53:
            fixed = [
                (x[:, column] > min(rule.ceiling, 2**53)) | (x[:, column] < -(2**53)) for x in (own, first, second)
            ]
            result[:, column] = np.where(np.any(fixed, axis=0), own[:, column], result[:, column])
    return np.asarray(result)


def distorted(integers: Array, shape: Sequence[int], strength: float, rng: np.random.Generator) -> Array:
    """Images of `shape` (height, width, and perhaps channels), each slightly shifted, turned and bent."""
    count, size = len(integers), np.array(shape[:2], dtype=np.float64)
    knots = np.stack(np.meshgrid(*(np.linspace(-side / 2, side / 2, KNOTS) for side in size), indexing="ij"))
    moves = rng.normal(0, strength * WOBBLE * size.min(), (count, 2, KNOTS, KNOTS))
    moves += (rng.normal(0, strength * STRAIN, (count, 2, 2, 1, 1)) * knots).sum(axis=2)
    moves += rng.uniform(-SHIFT, SHIFT, (count, 2, 1, 1))
    images = np.ascontiguousarray(integers).reshape(count, shape[0], shape[1], -1)
    result = np.empty_like(images)
    for part in chunks(count, 4096):
        _resample(images[part], moves[part], result[part])
    return result.reshape(integers.shape)


@kernel
def _resample(images: Array, moves: Array, result: Array) -> None:
    """Read (images, height, width, channels) at places displaced by (images, 2, knots, knots) `moves`.

    The moves and the pixels are interpolated linearly, and the edge pixels go on outside the image.
    """
    _, height, width, channels = images.shape
    along = np.empty((2, KNOTS))
    for i in range(len(images)):
        for row in range(height):
            knot, part = divmod(row * (KNOTS - 1) / height, 1)
            for axis in range(2):
                for j in range(KNOTS):
                    along[axis, j] = moves[i, axis, int(knot), j] * (1 - part) + moves[i, axis, int(knot) + 1, j] * part
            for column in range(width):
                place = column * ((KNOTS - 1) / width)
                k = np.uint64(place)
                part, after = place - k, k + np.uint64(1)
                y = min(max(row + along[0, k] * (1 - part) + along[0, after] * part, 0), height - 1)
                x = min(max(column + along[1, k] * (1 - part) + along[1, after] * part, 0), width - 1)
                top, left = np.uint32(y), np.uint32(x)
                bottom, right = np.uint32(min(top + 1, height - 1)), np.uint32(min(left + 1, width - 1))
                y, x = y - top, x - left
                for c in range(channels):
                    upper = images[i, top, left, c] * (1 - x) + images[i, top, right, c] * x
                    lower = images[i, bottom, left, c] * (1 - x) + images[i, bottom, right, c] * x
                    result[i, row, column, c] = np.floor(upper * (1 - y) + lower * y + 0.5)
