"""Training the layers by gradient steps, through a linear model of their last map. Only the layers are kept."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from ramnet.engine.convolutions import LANES
from ramnet.engine.simd import aligned
from ramnet.front_ends.convolution import Weights
from ramnet.front_ends.images.crops import Crops
from ramnet.front_ends.images.layer import WEIGHT_DECAY, Layer, Plan
from ramnet.integers import Array
from ramnet.progress import Progress
from ramnet.stages import Convolution
from ramnet.threads import thread_count
from ramnet.windows import Windows

BATCH, PART = 128, 64
"""A step learns a batch of images, in parts that threads may share. The result does not depend on the threads."""
RATE, LINEAR_RATE = 0.0055, 0.0018
DROPOUT, SMOOTHING = 0.15, 0.1
PRUNING, ROUNDING, MIRROR_TEST = (0.1, 0.5), (0.55, 0.85), 0.2
"""When in training, as shares of it, taps are dropped, taps are rounded, and mirrored images are tried."""
CHANGES = 16
"""Pruning and rounding each take so many steps."""
MIRROR_LOSS = 1.1
"""Mirrored images are fair examples if, before any was learned, their loss is under this many times the others'."""


@dataclass(frozen=True, eq=False)
class Pictures:
    """Images of levels, and what is to be learned of them."""

    images: Windows
    wanted: Array
    """Class indices, or (images, targets) values with a mean of 0 and a spread of 1."""
    weights: Array

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: Array | slice) -> "Pictures":
        return Pictures(self.images[rows], self.wanted[rows], self.weights[rows])


class Trainer:
    """`crops` says how the images are altered. Training may add mirroring to it."""

    def __init__(self, plans: Sequence[Plan], pictures: Pictures, crops: Crops, rng: np.random.Generator) -> None:
        self._pictures, self.crops, self._rng = pictures, crops, rng
        self._sample = self._in_lanes(np.asarray(pictures.images[rng.integers(len(pictures), size=PART)]))
        self._layers, maps = list[Layer](), self._sample
        for plan in plans:
            self._layers.append(Layer(plan, maps, rng))
            maps = self._layers[-1].forward(maps)[0]
        self._means, self._scale = maps.mean(axis=(0, 4)).reshape(-1, 1), np.float32(1.4 / self._layers[-1].spread)
        n_outputs = pictures.wanted.shape[1] if pictures.wanted.ndim == 2 else int(pictures.wanted.max()) + 1
        self._linear = Weights(
            rng.normal(0, 0.3 / math.sqrt(len(self._means)), (n_outputs, len(self._means))), WEIGHT_DECAY
        )
        self._linear_biases = Weights(np.zeros((n_outputs, 1)), 0)
        # Drawn once, and read from a random place at each step. It also scales the levels to a spread of about 1.
        is_kept = rng.random(2 * maps.size, dtype=np.float32) >= DROPOUT
        self._dropout = is_kept * self._scale / (1 - DROPOUT)

    def train(self, n_steps: int, mirror_test: Pictures | None, n_jobs: int | None, progress: Progress) -> None:
        rng, n_images = self._rng, len(self._pictures)
        order = np.concatenate([rng.permutation(n_images) for _ in range(n_steps * BATCH // n_images + 1)])
        events: list[tuple[float, Callable[[], None]]] = []
        for change in (np.arange(CHANGES) + 1) / CHANGES:
            events.append((np.interp(change, (0, 1), PRUNING), partial(self._prune, 1 - (1 - change) ** 3)))
            events.append((np.interp(change, (0, 1), ROUNDING), partial(self._round, 1 - (1 - change) ** 2)))
        if mirror_test:
            events.append((MIRROR_TEST, partial(self._try_mirroring, mirror_test)))
        events.sort(key=lambda event: event[0], reverse=True)
        with ThreadPoolExecutor(min(thread_count(n_jobs), BATCH // PART)) as pool:
            for step in range(n_steps):
                if step % 10 == 0:
                    progress("Training filters", step, n_steps)
                done = (step + 0.5) / n_steps
                while events and events[-1][0] <= done:
                    events.pop()[1]()
                parts = [self._pictures[rows] for rows in order[step * BATCH :][:BATCH].reshape(-1, PART)]
                each = map if thread_count(n_jobs) == 1 else pool.map
                self._step(
                    list(each(self._gradients, parts, rng.spawn(len(parts)))), min(20 * done, 1, 1.6 - 1.6 * done)
                )

    def finished(self) -> list[Convolution]:
        """The layers as they stand, however far training got."""
        self._prune(1)
        self._round(1)
        return [layer.finished() for layer in self._layers]

    def _prune(self, share: float) -> None:
        maps = self._sample
        for layer in self._layers:
            outputs = layer.forward(maps)[0]
            layer.prune(share, maps, outputs)
            maps = outputs

    def _round(self, share: float) -> None:
        for layer in self._layers:
            layer.round(share)

    def _try_mirroring(self, held: Pictures) -> None:
        losses = np.zeros(2)
        for rows in np.resize(np.arange(len(held)), (math.ceil(len(held) / PART), PART)):
            part = held[rows]
            for is_mirrored in 0, 1:
                images = self.crops.moved(part.images, np.zeros((PART, 2), np.int64), np.full(PART, is_mirrored))
                inputs = self._inputs(self._maps(images)[0][-1]) * self._scale
                losses[is_mirrored] += (self._errors(inputs, part) ** 2).sum()
        self.crops = self.crops._replace(mirrored=bool(losses[1] < MIRROR_LOSS * losses[0]))

    def _in_lanes(self, images: Array) -> Array:
        groups = images.reshape(-1, LANES, self.crops.height, self.crops.width, images.shape[2])
        maps: Array = aligned((len(groups), *groups.shape[2:], LANES), np.float32)
        maps[:] = np.moveaxis(groups, 1, -1)
        return maps

    def _maps(self, images: Array) -> tuple[list[Array], list[Array]]:
        """Every map, from the pixels on, and each layer's routes."""
        maps, routes = [self._in_lanes(images)], []
        for layer in self._layers:
            outputs, route = layer.forward(maps[-1])
            maps.append(outputs)
            routes.append(route)
        return maps, routes

    def _inputs(self, last_maps: Array) -> Array:
        return np.asarray(last_maps.reshape(len(last_maps), -1, LANES) - self._means)

    def _errors(self, inputs: Array, part: Pictures) -> Array:
        """The loss's gradient by the linear model's (groups, outputs, LANES) outputs."""
        outputs, wanted = self._linear.values @ inputs + self._linear_biases.values, part.wanted
        if wanted.ndim == 1:
            outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
            outputs /= outputs.sum(axis=1, keepdims=True)
            wanted = (1 - SMOOTHING) * (wanted[:, None] == np.arange(outputs.shape[1])) + SMOOTHING / outputs.shape[1]
        errors = (outputs - wanted.reshape(len(outputs), LANES, -1).swapaxes(1, 2)) * part.weights.reshape(-1, 1, LANES)
        return np.asarray(errors, dtype=np.float32)

    def _gradients(self, part: Pictures, rng: np.random.Generator) -> list[Array]:
        """By the linear model's numbers, and then by each layer's from the last to the first."""
        maps, routes = self._maps(self.crops(part.images, rng))
        inputs = self._inputs(maps[-1])
        kept = self._dropout[rng.integers(inputs.size) :][: inputs.size].reshape(inputs.shape)
        inputs *= kept
        errors = self._errors(inputs, part)
        gradients = [(errors @ inputs.swapaxes(1, 2)).sum(axis=0), errors.sum(axis=(0, 2))[:, None]]
        by_map = (self._linear.values.T @ errors * kept).reshape(maps[-1].shape)
        for number, layer in reversed(list(enumerate(self._layers))):
            own, by_map = layer.backward(maps[number], routes[number], by_map, to_maps=number > 0)
            gradients += own
        return gradients

    def _step(self, by_part: list[list[Array]], pace: float) -> None:
        numbers = [self._linear, self._linear_biases]
        numbers += [each for layer in reversed(self._layers) for each in (layer.weights, layer.biases)]
        for each, first, *others in zip(numbers, *by_part, strict=True):
            each.step(sum(others, first), pace * (LINEAR_RATE if each is self._linear else RATE))
        for layer in self._layers:
            layer.refresh()
