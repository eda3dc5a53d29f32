"""Made-up anomalies, to rank detectors where there are no real ones."""

import numpy as np

from ramnet.learn.base import Rows
from ramnet.network import Array, Schema

MOST_READINGS = 1 << 23


def with_made_up_anomalies(schema: Schema, normal: Rows, seed: int) -> Rows:
    """These rows or windows with the target 0, and an altered copy of each with the target 1."""
    rng, size = np.random.default_rng(seed), int(np.prod(normal.integers.shape[1:]))
    chosen = np.sort(rng.permutation(len(normal.targets))[: max(MOST_READINGS // size, 1)])
    originals = np.asarray(normal.integers[chosen])
    alter = _altered_images if schema.image_shape else _altered_windows if schema.windowing else _altered_rows
    altered = alter(schema, originals, rng)
    return Rows(np.concatenate([originals, altered]), np.repeat([0, 1], len(originals)))


def _altered_rows(schema: Schema, rows: Array, rng: np.random.Generator) -> Array:
    """Either about half of the columns come from another row, or one number moves by 1 to 3 standard deviations."""
    moved = np.where(rng.random(len(rows)) < 0.5, rng.integers(rows.shape[1], size=len(rows)), -1)
    result = np.where(rng.random(rows.shape) < 0.5, rng.permutation(rows), rows)
    for index, rule in enumerate(schema.inputs):
        is_present = rows[:, index] <= rule.ceiling
        if rule.kind != "category" and len(chosen := np.flatnonzero(is_present & (moved == index))):
            spread = max(rows[is_present, index].astype(np.float64).std(), 1)
            changes = spread * rng.uniform(1, 3, len(chosen)) * rng.choice([-1, 1], len(chosen))
            values = (int(value) + int(change) for value, change in zip(rows[chosen, index], changes, strict=True))
            result[chosen] = rows[chosen]
            result[chosen, index] = [min(max(value, rule.lowest), rule.ceiling) for value in values]
    return result


def _altered_windows(schema: Schema, windows: Array, rng: np.random.Generator) -> Array:
    """Either a tone is added, of a fifth to all of the window's spread, or that spread changes by up to twice."""
    count, length, _ = windows.shape
    has_tone, strength, cycles, phase = rng.random((4, count, 1, 1))
    swings, strength = windows - windows.mean(axis=1, keepdims=True), 0.2 + 0.8 * strength
    tones = np.sin(2 * np.pi * (cycles / 2 * np.arange(length)[:, None] + phase)) * swings.std(axis=1, keepdims=True)
    gains = 2 ** (strength * rng.choice([-1, 1], strength.shape))
    changes = np.where(has_tone < 0.5, strength * tones, (gains - 1) * swings)
    return np.asarray(np.round(windows + changes).clip(*np.transpose(schema.ranges)), dtype=windows.dtype)


def _altered_images(schema: Schema, images: Array, rng: np.random.Generator) -> Array:
    """A patch, of an eighth to a half of each side, is either inverted or taken from elsewhere in another image."""
    assert schema.image_shape is not None
    originals, sides = images.reshape(-1, *schema.image_shape), np.array(schema.image_shape[:2])
    result, ends = originals.copy(), images.min(axis=(0, 1)).astype(np.int64) + images.max(axis=(0, 1))
    for image in result:
        height, width = size = np.maximum(sides * rng.uniform(1 / 8, 1 / 2, 2), 1).astype(np.int64)
        place, source = (np.s_[y : y + height, x : x + width] for y, x in rng.integers(sides - size + 1, size=(2, 2)))
        image[place] = ends - image[place] if rng.random() < 0.5 else originals[rng.integers(len(images))][source]
    return result.reshape(images.shape)
