"""Second-stage candidates: two banks on the bands' loudness, whose taps are trained as a convolutional network."""

import numpy as np

from ramnet.engine.front_end import CompiledFrontEnd
from ramnet.front_ends.convolution import BATCH, ConvolutionalNetwork, Shape
from ramnet.front_ends.draft import Draft
from ramnet.front_ends.examples import Examples
from ramnet.integers import Array
from ramnet.progress import Progress
from ramnet.stages import Activation, FrontEnd, Pool, Statistic
from ramnet.threads import chunks

SHAPES = Shape(filters=16, length=4, stride=2), Shape(filters=48, length=6, stride=1)
"""Together they span about a quarter of the window, with some 6,000 taps: six block RAMs of an iCE40."""
MOST_NUMBERS = 1 << 26
"""The maps that are trained on hold at most this many numbers."""
EPOCHS, FEWEST_STEPS, MOST_STEPS = 60, 500, 2500
COLOURING = 8, 3, 3, 3, 3, 3
"""In training, a window's loudness changes by random cosines across the bands, as another microphone would change it.
These are their spreads, from the flat one on, in eighths of a doubling."""


class SecondStage:
    """It reads the draft's map number `source`."""

    def __init__(self, draft: Draft, source: int, examples: Examples, progress: Progress) -> None:
        self._draft, self._source, self._examples, self._progress = draft, source, examples, progress
        _, length, n_channels = draft.maps[source].shape
        pools = [Pool(source, channel, Statistic.SUM, 0, 1) for channel in range(n_channels)]
        path = FrontEnd(draft.window, draft.banks, pools).take(range(n_channels))
        compiled = CompiledFrontEnd(path, examples.ranges)
        self._maps, self._rows = examples.evaluate(
            lambda windows: compiled.last_map(windows).astype(np.int16), MOST_NUMBERS // (length * n_channels)
        )
        self._means = draft.maps[source].mean(axis=(0, 1)).astype(np.float32)
        self._scale = 1 / max(float((draft.maps[source] - self._means).std()), 1e-3)

    def trial(self, fold: int) -> float:
        """The accuracy on a fold, after training on the others."""
        examples, rows = self._examples, self._rows
        network = self._train(np.flatnonzero(examples.outside(fold)[rows]))
        originals = np.unique(rows, return_index=True)[1]
        held = originals[examples.folds[rows[originals]] == fold]
        scores = [network.scores(self._inputs(self._maps[held[part]])) for part in chunks(len(held), 1024)]
        is_right = np.concatenate(scores).argmax(axis=1) == examples.targets[rows[held]]
        return float(np.average(is_right, weights=examples.weights(rows[held])))

    def trained_draft(self) -> Draft:
        """Train on all windows. The new draft has the layers as banks, and offers only the last one's filters."""
        draft, source, means, scale = self._draft.copy(), self._source, self._means, self._scale
        draft.pools.clear()
        for layer in self._train(np.arange(len(self._maps))).layers:
            # A layer reads the float (x - means) * scale where its bank reads the integer x.
            rounded, unit = layer.rounded()
            taps = rounded.T.reshape(layer.shape.filters, layer.shape.length, -1).astype(np.int64)
            offsets = np.round(layer.biases.values / (unit * scale) - taps.sum(axis=1) @ means).astype(np.int64)
            source = draft.add_bank(source, taps, offsets, stride=layer.shape.stride, activation=Activation.POSITIVE)
            means, scale = np.zeros(len(taps), dtype=np.float32), scale * unit * 2 ** draft.banks[-1].shift
        draft.add_pools(source, [Statistic.MAXIMUM, Statistic.SUM])
        return draft

    def _inputs(self, maps: Array) -> Array:
        return np.asarray((maps - self._means) * np.float32(self._scale))

    def _coloured(self, maps: Array, rng: np.random.Generator) -> Array:
        """Silence, such as pads a clip, stays as it is."""
        n_bands = maps.shape[2] // self._draft.channels(0)
        cosines = np.cos(np.pi * np.outer(range(len(COLOURING)), np.arange(maps.shape[2]) % n_bands + 0.5) / n_bands)
        changes = rng.normal(0, COLOURING, (len(maps), 1, len(COLOURING))) @ cosines
        return np.asarray(np.maximum(maps + (maps > 0) * changes.astype(np.float32), 0))

    def _train(self, learned: Array) -> ConvolutionalNetwork:
        n_classes, rng = len(self._examples.class_weights), np.random.default_rng(self._examples.seed)
        network = ConvolutionalNetwork(SHAPES, self._maps.shape[2], n_classes, rng)
        n_steps = min(max(EPOCHS * len(learned) // BATCH, FEWEST_STEPS), MOST_STEPS)
        for step in range(n_steps):
            self._progress("Training filters", step, n_steps)
            batch = rng.choice(learned, BATCH)
            inputs = self._inputs(self._coloured(self._maps[batch], rng))
            network.learn(inputs, self._examples.targets[self._rows[batch]], (step + 1) / n_steps)
        return network
