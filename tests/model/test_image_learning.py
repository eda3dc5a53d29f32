"""Training convolutions, and every kind of learner behind them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

from ramnet import (
    BayesClassifier,
    ImageFrontEnd,
    InputError,
    LearnedNTupleClassifier,
    LearnedNTupleRegressor,
    NTupleDetector,
    Windows,
)
from ramnet.engine.convolutions import LANES
from ramnet.front_ends.images.crops import Crops
from ramnet.front_ends.images.layer import Layer, Plan
from ramnet.front_ends.images.plans import plan_layers

seeds = st.integers(0, 2**32)
DIGITS, LABELS = load_digits(return_X_y=True)
DIGITS = DIGITS.astype(np.uint8).reshape(-1, 8, 8)


def strokes(count, seed=0, kinds="-|", side=14):
    """Noisy images with a short stroke anywhere, and each one's kind and row."""
    rng = np.random.default_rng(seed)
    images, labels = rng.integers(90, size=(count, side, side), dtype=np.uint8), rng.choice(list(kinds), count)
    places, steps = rng.integers(2, side - 2, size=(count, 2)), {"-": (0, 1), "|": (1, 0), "/": (1, -1), "\\": (1, 1)}
    for image, label, place in zip(images, labels, places, strict=True):
        image[tuple((place + np.outer(range(-2, 3), steps[label])).T)] += 160
    return images, labels, places[:, 0]


def small(**options):
    return ImageFrontEnd(max_taps=300, **options)


def random_layer(seed):
    rng = np.random.default_rng(seed)
    maps = rng.integers(16, size=(2, 7, 8, 3, LANES)).astype(np.float32)
    return Layer(Plan(4, int(rng.integers(1, 4)), 9), maps, rng), maps, rng


@given(seeds)
def test_a_finished_layer_gives_the_very_levels_that_were_trained_on(seed):
    layer, maps, rng = random_layer(seed)
    layer.biases.values += rng.normal(size=4).astype(np.float32)
    layer.prune(1, maps, layer.forward(maps)[0])
    layer.round(1)
    finished, images = layer.finished(), np.moveaxis(maps, -1, 1).reshape(-1, 7, 8, 3)
    sizes = np.abs(finished.taps[finished.taps != 0])
    assert len(sizes) <= 9 and not (sizes & sizes - 1).any()
    trained = np.moveaxis(layer.forward(maps)[0], -1, 1)
    assert_array_equal(finished.apply(images), trained.reshape(-1, *trained.shape[2:]))


@given(seeds)
def test_gradients_are_those_of_the_greatest_response_where_it_is_not_clipped(seed):
    layer, maps, rng = random_layer(seed)
    outputs, routes = layer.forward(maps)
    by_output = rng.normal(size=outputs.shape).astype(np.float32)
    gradients, by_map = layer.backward(maps, routes, by_output, to_maps=True)
    taps = np.zeros(layer._tap_shape)
    taps.flat[layer._indices] = layer._taps
    size, wanted_by_map, by_tap = taps.shape[1], np.zeros(maps.shape), np.zeros(taps.shape)
    for (g, y, x, f, lane), gradient in np.ndenumerate(by_output[..., :1]):
        corners = [
            np.s_[g, 2 * y + i : 2 * y + i + size, 2 * x + j : 2 * x + j + size, :, lane] for i, j in np.ndindex(2, 2)
        ]
        sums = [(maps[corner] * taps[f]).sum() + layer._offsets[f] for corner in corners]
        if 0 <= max(sums) < 16:
            wanted_by_map[corners[np.argmax(sums)]] += gradient * taps[f]
            by_tap[f] += gradient * (maps[corners[np.argmax(sums)]] - layer._means)
    assert_allclose(by_map[..., 0], wanted_by_map[..., 0], atol=1e-4)
    by_output[..., 1:] = 0
    gradients, _ = layer.backward(maps, routes, by_output, to_maps=False)
    assert_allclose(gradients.by_weight, by_tap.flat[layer._indices], atol=1e-3)


@given(seeds)
def test_a_crop_is_the_image_moved_with_its_edges_drawn_out(seed):
    rng = np.random.default_rng(seed)
    images, (down, right), mirrored = rng.integers(99, size=(2, 4, 5, 2)), rng.integers(-2, 3, 2), rng.integers(2)
    copies = Crops(4, 5).moved(
        Windows.of_images(images, (4, 5, 2))[1:], np.array([[down, right]]), np.array([mirrored])
    )
    wanted = np.pad(images[1], [(2, 2), (2, 2), (0, 0)], mode="edge")[2 + down :][:4, 2 + right :][:, :5]
    assert_array_equal(copies.reshape(4, 5, 2), wanted[:, ::-1] if mirrored else wanted)


@given(st.integers(4, 300), st.integers(4, 300), st.sampled_from([1, 3]), st.integers(32, 100_000))
def test_layers_fit_any_image_and_keep_to_their_taps(height, width, n_channels, n_taps):
    plans = plan_layers(height, width, n_channels, n_taps)
    for plan in plans:
        height, width = ((side - plan.size + 1) // 2 for side in (height, width))
    assert min(height, width) >= 1 and sum(plan.taps for plan in plans) <= n_taps


@pytest.mark.parametrize(("entry_bits", "tuple_size"), [(None, 6), (4, 2), (1, 6)])
def test_strokes_anywhere_are_told_apart_far_better_than_by_flat_nodes(entry_bits, tuple_size):
    (images, labels, _), (others, wanted, _) = strokes(2000, side=16), strokes(500, 1, side=16)
    convolved = LearnedNTupleClassifier(32, tuple_size=tuple_size, entry_bits=entry_bits, front_end=small()).fit(
        images, labels
    )
    nodes = convolved.network_.nodes
    assert len(nodes) <= 32 and all(
        n.table.entry_bits <= (entry_bits or 7) and len(n.wires) <= tuple_size for n in nodes
    )
    flat = LearnedNTupleClassifier(32, entry_bits=1).fit(images.reshape(2000, -1), labels)
    assert convolved.score(others, wanted) > max(0.9, flat.score(others.reshape(500, -1), wanted) + 0.2)
    assert abs(convolved.validation_score_ - convolved.score(others, wanted)) < 0.1
    assert convolved.held_back_by_ == "rows" and convolved.network_.front_end.n_taps <= 300


@pytest.mark.parametrize(("kinds", "is_fair"), [("-|", True), ("/\\", False)])
def test_images_are_mirrored_only_if_that_keeps_their_answers(kinds, is_fair):
    images, labels, _ = strokes(1000, kinds=kinds, side=16)
    learner = LearnedNTupleClassifier(32, front_end=small(augment=True)).fit(images, labels)
    assert learner.network_.notes["mirrored"] is is_fair and learner.score(*strokes(300, 1, kinds, 16)[:2]) > 0.9


def test_digits_are_never_mirrored_and_threads_change_nothing():
    first, second = (
        BayesClassifier(front_end=small(augment=True), n_jobs=n_jobs).fit(DIGITS[::2], LABELS[::2]) for n_jobs in (1, 2)
    )
    assert first.network_ == second.network_ and not first.network_.notes["mirrored"]
    assert first.score(DIGITS[1::2], LABELS[1::2]) > 0.85


def test_a_regressor_finds_where_a_stroke_is_and_a_detector_finds_a_blot():
    (images, _, rows), (others, _, wanted) = strokes(800), strokes(200, 1)
    assert LearnedNTupleRegressor(40, front_end=small()).fit(images, rows).score(others, wanted) > 0.8
    others[100:, 3:8, 3:8] = 255
    detector = NTupleDetector(entry_bits=1, front_end=ImageFrontEnd()).fit(images)
    assert roc_auc_score(np.arange(200) < 100, detector.score_samples(others)) > 0.9


@pytest.mark.parametrize(
    "convert", [lambda x: x / 255, lambda x: x * np.uint16(16), lambda x: x - 3000.0, lambda x: x > 99]
)
def test_pixels_of_any_scale_are_learned(convert):
    images = convert(DIGITS * np.uint8(15))
    learner = LearnedNTupleClassifier(front_end=small()).fit(images[::2], LABELS[::2])
    assert learner.score(images[1::2], LABELS[1::2]) > 0.9


def test_an_earlier_front_end_is_kept_and_an_interrupt_leaves_a_model():
    def progress(task, done, total):
        if task == "Training filters" and done > total / 3:
            raise KeyboardInterrupt

    images, labels, _ = strokes(400)
    learner = LearnedNTupleClassifier(16, front_end=small())
    with pytest.raises(KeyboardInterrupt):
        learner.fit(images, labels, progress=progress)
    stage = learner.network_.front_end
    assert learner.score(images, labels) > 0.7 and stage.n_taps <= 300
    assert BayesClassifier(front_end=stage).fit(images, labels).network_.front_end is stage


@pytest.mark.parametrize(
    ("front_end", "images", "message"),
    [
        (ImageFrontEnd(), DIGITS.reshape(-1, 64), "needs the images' shape"),
        (ImageFrontEnd(), DIGITS[:, :3], "smaller than a filter"),
        (ImageFrontEnd(), [*DIGITS[1:], DIGITS[0, :7]], "different sizes"),
        (ImageFrontEnd((8, 8, 3)), DIGITS, "must be 8 × 8 × 3"),
        (ImageFrontEnd((4, 16)), DIGITS, "must be 4 × 16"),
        (ImageFrontEnd(max_taps=5), DIGITS, "from 32"),
    ],
)
def test_what_cannot_be_convolved_is_refused(front_end, images, message):
    with pytest.raises(InputError, match=message):
        BayesClassifier(front_end=front_end).fit(images, LABELS)
