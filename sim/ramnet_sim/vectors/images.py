"""Directed images, and a count of the corners of the convolutions that they reach."""

from collections.abc import Iterator
from itertools import islice, zip_longest

import numpy as np

from ramnet.network import Array, Schema
from ramnet.stages.convolutions import POOL, REFERENCE_PIXELS, Convolution, Convolutions
from ramnet.threads import chunks
from ramnet_sim.vectors.coverage import Covered

MOST_IMAGES = 2048
MOST_NUMBERS = 1 << 21
"""Large images are fewer: about this many numbers in all."""
LEAST_IMAGES = 32


def directed_images(stage: Convolutions, schema: Schema, rng: np.random.Generator, limit: int) -> Array:
    """At most `limit` (images, pixels, channels) port integers. Kinds take turns, so that a few have some of each."""
    count = min(limit, MOST_IMAGES, max(MOST_NUMBERS // schema.sample_size, LEAST_IMAGES))
    lowest, highest = np.array(schema.ranges).T
    # Pixels outside this span all give the same level. It is a little wider, so that they saturate too.
    pixels = stage.pixels
    dark = np.clip(-pixels.offsets - 1, lowest, highest)
    bright = np.clip((pixels.top + 1 << pixels.shifts) - pixels.offsets, lowest, highest)
    turns = zip_longest(
        (np.where(is_high, highest, lowest) for is_high in _extremes(stage, rng)),
        (np.rint(dark + (bright - dark) * _random_picture(stage.shapes[0], rng)) for _ in range(count)),
        (np.where(is_high, highest, lowest) for is_high in _test_patterns(stage.shapes[0])),
    )
    images = list(islice((image for turn in turns for image in turn if image is not None), count))
    return np.array(images, dtype=schema.dtype).reshape(-1, stage.window, len(pixels))


def _test_patterns(shape: tuple[int, int, int]) -> Iterator[Array]:
    """Where the image is at full scale: nowhere, in checks, stripes, halves, corners and one channel; both ways."""
    (height, width, n_channels), (y, x, channel) = shape, np.indices(shape)
    corners = (y % (height - 1) == 0) & (x % (width - 1) == 0)
    patterns = [y < 0, (x + y) % 2 == 0, x % 4 < 2, y % 4 < 2, 2 * x < width, 2 * y < height, corners]
    for is_high in patterns + [channel == each for each in range(n_channels) if n_channels > 1]:
        yield is_high
        yield ~is_high


def _extremes(stage: Convolutions, rng: np.random.Generator) -> Iterator[Array]:
    """For each filter, both ways: where the image is at full scale to drive its sum to an end, at the first place."""
    filters = [(number, index) for number, layer in enumerate(stage.layers) for index in range(len(layer))]
    for number, index in rng.permutation(filters).tolist():
        for sign in 1, -1:
            weights = sign * stage.layers[number].taps[index].astype(np.float64)
            for layer in reversed(stage.layers[:number]):
                weights = _carried_back(layer, weights)
            # Repeating it puts it at other places too.
            side = len(weights) + len(weights) % POOL
            tile = np.pad(weights > 0, [(0, side - len(weights))] * 2 + [(0, 0)])
            yield tile[np.ix_(np.arange(stage.height) % side, np.arange(stage.width) % side)]


def _carried_back(layer: Convolution, weights: Array) -> Array:
    """Weights on a square of a layer's map, as weights on the map before it.

    A maximum rises with any one of its responses, but falls only with all of them.
    """
    weights, reach = weights / 2.0**layer.levels.shifts, POOL * len(weights)
    responses = np.minimum(weights, 0).repeat(POOL, axis=0).repeat(POOL, axis=1) / POOL**2
    responses[::POOL, ::POOL] += np.maximum(weights, 0)
    before = np.zeros((reach + layer.size - 1, reach + layer.size - 1, layer.taps.shape[3]))
    for i, j in np.ndindex(layer.size, layer.size):
        before[i : i + reach, j : j + reach] += responses @ layer.taps[:, i, j]
    return before


def _random_picture(shape: tuple[int, int, int], rng: np.random.Generator) -> Array:
    """From 0 to 1: patches of noise, blocks or stripes, of any contrast and colour, painted over one another."""
    (height, width, n_channels), (y, x) = shape, np.indices(shape[:2])
    picture = np.zeros(shape)
    for layer in range(rng.integers(1, 7)):
        if rng.random() < 0.5:
            tall, wide = np.exp(rng.random(2) * np.log(max(height, width) / 2)).astype(int)
            texture = rng.uniform(-1, 1, (height, width, rng.choice([1, n_channels])))[y // tall, x // wide]
        else:
            down, across = rng.normal(size=2) * np.exp(rng.uniform(-2, 0.5))
            texture = np.sin(down * y + across * x + rng.uniform(0, 2 * np.pi))[:, :, None]
        paint = rng.random(rng.choice([1, n_channels])) + np.exp2(rng.uniform(-4, 1)) * texture
        distance = np.hypot(
            (y / height - rng.random()) * rng.uniform(1, 6), (x / width - rng.random()) * rng.uniform(1, 6)
        )
        picture = np.where((distance[:, :, None] < 1) | (layer == 0), paint, picture)
    return picture.clip(0, 1)


def image_coverage(stage: Convolutions, schema: Schema, images: Array) -> dict[str, Covered]:
    """The ends at which a channel of a map was clipped, of those where the bounds on its sum allow that."""
    bounds = [
        schema.ranges,
        *(layer.sum_ranges(levels.top) for layer, levels in zip(stage.layers, stage.levels, strict=False)),
    ]
    reached: list[list[Array]] = [[] for _ in bounds]
    for rows in chunks(len(images), max(REFERENCE_PIXELS // stage.window, 1)):
        numbers = images[rows].reshape(-1, *stage.shapes[0])
        for number, levels in enumerate(stage.levels):
            reached[number] += [numbers.min(axis=(0, 1, 2)), numbers.max(axis=(0, 1, 2))]
            if number < len(stage.layers):
                numbers = stage.layers[number].maxima(levels.apply(numbers))
    hit = total = 0
    for levels, bound, ends in zip(stage.levels, bounds, reached, strict=True):
        possible, seen = (
            np.reshape(each, (-1, len(levels))).astype(np.int64) + levels.offsets >> levels.shifts
            for each in (np.transpose(bound), ends)
        )
        hit += int((seen < 0).any(axis=0).sum() + (seen > levels.top).any(axis=0).sum())
        total += int((possible < 0).any(axis=0).sum() + (possible > levels.top).any(axis=0).sum())
    return {"saturations": Covered(hit, total)}
