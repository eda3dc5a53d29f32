"""The front end for images: its rules, the engine and the file."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ramnet import InputError, Network, Windowing
from ramnet.stages import Convolution, Convolutions, Levels
from tests.networks import random_image_network, random_integers

seeds = st.integers(0, 2**32)
ONE = Levels([0], [0], 4)


def plain_level(levels, channel, number):
    return min(max((int(number) + int(levels.offsets[channel])) // 2 ** int(levels.shifts[channel]), 0), levels.top)


@given(seeds)
def test_i1_to_i3_each_place_is_the_level_of_the_greatest_of_four_sums(seed):
    network = random_image_network(seed)
    stage, [image] = network.front_end, random_integers(network, 1, seed)
    maps = [each[0] for each in stage.maps(image[None])]
    assert tuple(each.shape for each in maps) == stage.shapes
    for (y, x, c), level in np.ndenumerate(maps[0]):
        assert level == plain_level(stage.pixels, c, image[y * stage.width + x, c])
    for layer, source, result in zip(stage.layers, maps, maps[1:], strict=False):
        for (y, x, f), level in np.ndenumerate(result):
            corners = (source[2 * y + i :, 2 * x + j :][: layer.size, : layer.size] for i in (0, 1) for j in (0, 1))
            assert level == plain_level(layer.levels, f, max((each * layer.taps[f]).sum() for each in corners))
    assert_array_equal(stage.apply(image[None])[0], maps[-1].ravel())


@given(seeds, st.sampled_from([1, 17, 40]))
def test_the_engine_and_the_file_keep_every_score(tmp_path_factory, seed, count):
    network, path = random_image_network(seed), tmp_path_factory.mktemp("images") / "m"
    images = random_integers(network, count, seed)
    network.save(path)
    loaded, wanted = Network.load(path), network.reference_scores(images)
    assert (loaded, loaded.schema) == (network, network.schema)
    for given_as in images, images.reshape(count, -1), images.reshape(count, *network.front_end.shapes[0]):
        assert_array_equal(loaded.scores(given_as), wanted)


@given(seeds)
def test_narrowing_keeps_the_values_and_a_value_depends_on_its_field_alone(seed):
    network, rng = random_image_network(seed), np.random.default_rng(seed)
    stage, images = network.front_end, random_integers(network, 6, seed)
    values = stage.apply(images)
    chosen = rng.integers(values.shape[1], size=2)
    narrow, moved = stage.narrowed_to(chosen)
    assert len(narrow.layers[-1]) == min(len(stage.layers[-1]), 4)
    assert_array_equal(narrow.apply(images)[:, moved], values[:, chosen])
    (stride, side), (y, x, _) = stage.field(len(stage.layers)), np.unravel_index(chosen[0], stage.shapes[-1])
    square = np.s_[:, y * stride : y * stride + side, x * stride : x * stride + side]
    others = images[::-1].reshape(6, *stage.shapes[0]).copy()
    others[square] = images.reshape(others.shape)[square]
    assert_array_equal(stage.apply(others.reshape(images.shape))[:, chosen[0]], values[:, chosen[0]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Convolutions(3, 9, ONE, [Convolution(np.ones((1, 3, 3, 1), int), ONE)]), "must fit an image of 3 × 9"),
        (lambda: Convolutions(4, 4, ONE, [Convolution(np.ones((1, 1, 1, 2), int), ONE)]), "taps for 2 channels"),
        (lambda: Convolutions(4, 4, ONE, [Convolution([[[[1]]]], Levels([2**23], [0], 4))]), "could pass 24 bits"),
        (lambda: Convolution([[[[128]]]], ONE), "at most ±127"),
        (lambda: Windowing(9, 3, image=(3, 3)), "a hop of 9"),
        (lambda: random_image_network(0, height=8, width=9).scores(np.zeros((2, 9, 8))), "must be 8 × 9"),
    ],
)
def test_what_does_not_fit_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_the_schema_must_have_the_same_image():
    network = random_image_network(0, height=8, width=9)
    with pytest.raises(InputError, match="the same image"):
        network.replace(schema=replace(network.schema, windowing=Windowing.of_image(9, 8)))
