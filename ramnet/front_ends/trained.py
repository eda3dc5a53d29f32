"""Candidates whose taps are trained: the layers of a small convolutional network, as banks."""

from collections.abc import Sequence

import numpy as np

from ramnet import limits
from ramnet.engine.front_end import CompiledFrontEnd
from ramnet.front_ends.convolution import BATCH, ConvolutionalNetwork, Shape
from ramnet.front_ends.draft import Draft, on_each_channel
from ramnet.front_ends.examples import Examples
from ramnet.integers import Array
from ramnet.progress import Progress
from ramnet.stages import Activation, FrontEnd, Pool, Statistic

ON_BANDS = Shape(16, 4, 2), Shape(48, 6, 1)
ON_READINGS = Shape(16, 7, 2), Shape(16, 5, 2), Shape(32, 5, 1)
MOST_NUMBERS = 1 << 26
"""The maps that are trained on hold at most this many numbers."""
EPOCHS, MOST_STEPS = 60, 2500


def equalised(draft: Draft, source: int) -> int:
    """The map with its channels scaled to about one spread, since a layer's taps share one scale."""
    spreads = draft.maps[source].std(axis=(0, 1))
    spreads[spreads == 0] = max(spreads.max(), 1)
    if spreads.max() < 1.5 * spreads.min():
        return source
    gains = np.round(8 * spreads.min() / spreads).clip(1, limits.MAX_TAP).astype(np.int64)
    return draft.add_bank(source, on_each_channel([[1]], len(gains)) * gains)


def add_trained(
    draft: Draft, source: int, shapes: Sequence[Shape], examples: Examples, rng: np.random.Generator, progress: Progress
) -> None:
    """Train layers of these shapes on one map, and offer the last one's filters."""
    if not (shapes := _fitting(shapes, draft.length(source))):
        return
    maps, targets = _training_maps(draft, source, examples)
    means = draft.maps[source].mean(axis=(0, 1)).astype(np.float32)
    scale = 1 / max(float((draft.maps[source] - means).std()), 1e-3)
    wanted = np.eye(len(examples.class_weights), dtype=np.float32)

    def draw(count: int) -> tuple[Array, Array]:
        rows = rng.integers(len(maps), size=count)
        return (maps[rows] - means) * np.float32(scale), wanted[targets[rows]]

    network = ConvolutionalNetwork(shapes, draft.channels(source), len(examples.class_weights), rng)
    n_steps = min(EPOCHS * len(maps) // BATCH, MOST_STEPS)
    network.train(draw, n_steps, lambda step: progress("Training filters", step, n_steps))
    for layer in network.layers:
        # A layer reads the float (x - means) * scale where its bank reads the integer x.
        rounded, unit = layer.rounded()
        taps = rounded.T.reshape(layer.shape.filters, layer.shape.length, -1).astype(np.int64)
        offsets = np.round(layer.biases.values / (unit * scale) - taps.sum(axis=1) @ means).astype(np.int64)
        source = draft.add_bank(source, taps, offsets, stride=layer.shape.stride, activation=Activation.POSITIVE)
        means, scale = np.zeros(len(taps), dtype=np.float32), scale * unit * 2 ** draft.banks[-1].shift
    draft.add_pools(source, [Statistic.MAXIMUM, Statistic.SUM])


def _fitting(shapes: Sequence[Shape], length: int) -> list[Shape]:
    """The first layers, as far as they fit a map of this length."""
    fitting = []
    for shape in shapes:
        if (length := (length - shape.length) // shape.stride + 1) < 1:
            break
        fitting.append(shape)
    return fitting


def _training_maps(draft: Draft, source: int, examples: Examples) -> tuple[Array, Array]:
    n_channels = draft.channels(source)
    pools = [Pool(source, channel, Statistic.SUM, 0, 1) for channel in range(n_channels)]
    path = FrontEnd(draft.window, draft.banks, pools).take(range(n_channels))
    compiled, dtype = CompiledFrontEnd(path, draft.ranges), np.int16 if source else np.float32
    count = MOST_NUMBERS // (draft.length(source) * n_channels)
    return examples.evaluate(lambda windows: compiled.map(windows, len(path.banks)).astype(dtype), count)
