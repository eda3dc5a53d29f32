"""The commands on a model that convolves, with pictures of a bar that lies or stands anywhere."""

import base64
import io
import json
import re
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from ramnet import BayesClassifier, Encoder, Network, Node, Schema, Windowing
from ramnet.explaining.regions import passed_back, regions
from ramnet.front_ends.images.front_end import FilterTraining
from ramnet.front_ends.images.plans import default_taps
from ramnet.learn.base import Rows
from ramnet.stages import Convolution, Convolutions, Levels
from ramnet_hdl import estimate
from ramnet_hdl.explore import Trial
from ramnet_hdl.explore.made_up import with_made_up_anomalies
from ramnet_hdl.explore.space import SearchSpace
from tests.cli.test_explore import in_a_thread
from tests.cli.test_interrupts import in_a_folder_with_ctrl_c, interrupt_at  # noqa: F401
from tests.networks import random_image_network, random_integers

SMALL = "--convolve", "--max-taps", 64


def bars(count, seed=0, channels=1):
    rng, labels = np.random.default_rng(seed), np.array(["lying", "standing"])[np.arange(count) % 2]
    images = rng.integers(0, 40, (count, 8, 10, channels), dtype=np.uint8)
    for image, label in zip(images, labels, strict=True):
        y, x = rng.integers(1, 4, 2)
        image[np.s_[y, x : x + 4] if label == "lying" else np.s_[y : y + 4, x]] = 250
    return images, labels


def write_pictures(folder, images, labels):
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        Path(folder, label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.squeeze()).save(Path(folder, label, f"{index:03}.png"))


def write_table(name, images, labels):
    pixels = pd.DataFrame(images.reshape(len(images), -1)).add_prefix("p")
    pixels.assign(who=np.arange(len(images)) // 20, label=labels).to_csv(name, index=False)


def corner_model():
    """A 3 × 3 filter of red minus blue, which one node reads in the second row and third column of its map."""
    taps = np.zeros((1, 3, 3, 3), dtype=int)
    taps[0, 0, 0, 0], taps[0, 2, 2, 2] = 2, -1
    stage = Convolutions(8, 10, Levels([0] * 3, [4] * 3, 4), [Convolution(taps, Levels([0], [0], 4))])
    schema = Schema(Schema.uniform(3).inputs, ["lying", "standing"], named=False, windowing=Windowing.of_image(8, 10))
    values = Schema.of_ranges(stage.output_ranges(schema.ranges), schema.classes)
    return Network(values, Encoder([6], [0], [7]), [Node([0], [-3, 3], vote=1)]).behind(stage, schema)


def test_pictures_are_trained_on_predicted_and_evaluated(ramnet):
    write_pictures("train", *bars(120, channels=3))
    write_pictures("test", *(test := bars(20, 1, channels=3)))
    printed = ramnet("train", "train", "-o", "m", *SMALL, "--augment", "--nodes", 20, "--test", "test", "--json")
    figures, network = json.loads(printed.out), Network.load("m")
    assert (figures["image_shape"], figures["taps"]) == ([8, 10, 3], network.front_end.n_taps)
    assert figures["taps"] <= 64 and figures["accuracy"] >= 0.9 and "window" not in figures
    assert json.loads(ramnet("evaluate", "m", "test", "--json").out)["accuracy"] == figures["accuracy"]
    lines = pd.read_csv(io.StringIO(ramnet("predict", "m", "test", "--scores").out))
    assert list(lines) == ["label", "score_lying", "score_standing", "file"]
    order = [int(Path(file).stem) for file in lines["file"]]
    assert_array_equal(lines.iloc[:, 1:3], network.scores(test[0][order]))


def test_a_table_of_pixels_has_groups_and_like_keeps_the_filters(ramnet):
    write_table("a.csv", *bars(100))
    write_table("b.csv", *bars(60, 1))
    printed = ramnet("train", "a.csv", "-o", "m", *SMALL, "--image-shape", "8x10", "--group", "who", "--nodes", 10)
    assert "held back: whole groups" in printed.err
    ramnet("train", "b.csv", "-o", "n", "--like", "m", "--validation", "a.csv", "--unknown", 0.1)
    old, new = Network.load("m"), Network.load("n")
    assert (new.schema, new.front_end.to_json()) == (old.schema, old.front_end.to_json()) and new != old
    assert ramnet("predict", "n", "b.csv", "--id", "who").out.splitlines()[0] == "who,label"
    assert "keeps the model's front end" in ramnet("train", "b.csv", "-o", "o", "--like", "m", *SMALL, status=2).err


@pytest.mark.parametrize("options", ["--method bayes", "--task regression --nodes 8", "--task anomaly"])
def test_other_tasks_and_methods_convolve(ramnet, options):
    images, labels = bars(60)
    np.savez("a.npz", X=images[..., 0], **({} if "anomaly" in options else {"y": (labels == "lying") * 1}))
    ramnet("train", "a.npz", "-o", "m", *SMALL, *options.split())
    network, lines = Network.load("m"), ramnet("predict", "m", "a.npz").out.splitlines()[1:]
    assert [line.split(",")[0] for line in lines] == list(map(str, network.predict(images).tolist()))
    assert network.schema.ranges == [(0, 255)]
    assert "filter 1." in ramnet("explain", "m", "a.npz").out


@pytest.mark.parametrize("method", ["learned", "ntuple"])
def test_an_interrupt_stops_the_filters_and_saves_a_model(ramnet, monkeypatch, method):
    np.savez("a.npz", **dict(zip("Xy", bars(40), strict=True)))
    finished, train = [], FilterTraining.train
    monkeypatch.setattr(FilterTraining, "train", lambda *given: finished.append(train(*given)))
    interrupt_at(monkeypatch, "filters", signal.SIGINT)
    assert (
        "interrupted" in ramnet("train", "a.npz", "-o", "m", *SMALL, "--method", method, "--nodes", 8, status=130).err
    )
    assert Network.load("m").schema.image_shape == (8, 10, 1) and not finished


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("a.csv --convolve", "needs the images' shape, but a.csv has only rows of 80 values. Give --image-shape"),
        ("a.csv --convolve --image-shape 2x40", "2 × 40 are smaller than a filter"),
        ("a.csv --convolve --window 4", "--window does not apply to images"),
        ("a.csv --convolve --select information:4", "--select does not apply to images"),
        ("a.csv --convolve --max-values 9", "Use --max-taps"),
        ("a.csv --max-taps 64", "Give --convolve too"),
        ("a.csv --convolve --like flat", "flat is not for images to convolve"),
        ("sizes --convolve", "is 9 × 9 pixels, but lying/000.png is 10 × 8. Scale all the pictures"),
    ],
)
def test_bad_input_gets_its_remedy(ramnet, options, message):
    images, labels = bars(20)
    pd.DataFrame(images.reshape(20, -1)).add_prefix("p").assign(label=labels).to_csv("a.csv", index=False)
    BayesClassifier().fit([[0], [1]], [0, 1]).network_.save("flat")
    write_pictures("sizes", images[:2], labels[:2])
    Image.new("L", (9, 9)).save("sizes/standing/odd.png")
    assert message in " ".join(ramnet("train", *options.split(), "-o", "m", status=2).err.split())


def test_a_board_that_is_too_small_gets_fewer_taps(ramnet, monkeypatch):
    monkeypatch.setattr("ramnet_cli.training.board.fullness", lambda network, board: network.front_end.n_taps / 70)
    np.savez("a.npz", **dict(zip("Xy", bars(60), strict=True)))
    printed = ramnet("train", "a.npz", "-o", "m", "--convolve", "--nodes", 40, "--board", "icebreaker")
    assert re.search(r"training again with \d+ taps", printed.err) and Network.load("m").front_end.n_taps <= 70


def test_photographs_without_convolve_get_a_note(ramnet):
    images, labels = bars(8, channels=3)
    for name, X in ("colour", np.tile(images, (1, 2, 2, 1))), ("grey", np.tile(images[..., 0], (1, 2, 2))):
        np.savez(f"{name}.npz", X=X, y=labels)
        printed = ramnet("train", f"{name}.npz", "-o", name, "--method", "template")
        assert ("--convolve" in printed.err) == (name == "colour")


def test_info_the_report_and_explain_name_the_filter_and_its_region(ramnet):
    corner_model().save("m")
    images, labels = np.zeros((20, 8, 10, 3), np.uint8), bars(20)[1]
    images[1::2, 2, 4, 0] = 255
    np.savez("a.npz", X=images, y=labels)
    [layer] = json.loads(ramnet("info", "m", "--json").out)["front_end"]["layers"]
    assert layer == {"filters": 1, "size": 3, "taps": 2, "map_shape": [3, 4, 1], "bits": 4, "side": 4, "stride": 2}
    assert re.search("values read +1 of 12", ramnet("info", "m").out)

    region, found = "rows 2 to 5, columns 4 to 7", json.loads(ramnet("explain", "m", "a.npz", "--row", 2, "--json").out)
    assert [(each["condition"], each["value"]) for each in found["reasons"]] == [(f"filter 1.1 ({region}) > 7", "15")]
    assert {name: share for name, share in found["contributions"].items() if share} == {region: 3}

    ramnet("report", "m", "a.npz", "-o", "page.html")
    page = Path("page.html").read_text()
    assert "20 images" in page and f"most in {region}" in page

    def drawn(title):
        [data] = re.findall(f'base64,([^"]+)" alt="{title}"', page)
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(data))))

    taps, is_dark = drawn("Its taps"), drawn("Where it is read")[:, :, 0] < 128
    assert [taps[at, at].tolist() for at in range(3)] == [[255, 127, 127], [127, 127, 127], [127, 127, 63]]
    assert is_dark[2:6, 4:8].all() and is_dark.sum() == 16


@pytest.mark.parametrize("seed", range(12))
def test_use_is_passed_back_only_to_a_value_s_own_region(seed):
    network = random_image_network(seed)
    stage, value = network.front_end, seed % len(network.value_ranges)
    pixels = passed_back(stage, np.eye(len(network.value_ranges))[value])[0]
    inside = pixels[regions(stage)[value // len(stage.layers[-1])].pixels]
    assert inside.sum() == pytest.approx(pixels.sum())
    if all(layer.taps.any(axis=(1, 2, 3)).all() for layer in stage.layers):
        assert pixels.sum() == pytest.approx(1)
    found = network.explain(random_integers(network, 20, seed))
    assert sum(found.contributions.values()) == pytest.approx(found.total - found.baseline, abs=1e-9)


def test_importances_are_a_picture_of_where_the_model_looks():
    images = np.zeros((40, 8, 10, 3), np.uint8)
    images[1::2, 2, 4, 0] = 255
    model = BayesClassifier(front_end=corner_model().front_end).fit(images, np.arange(40) % 2)
    shares = model.feature_importances_.reshape(8, 10, 3).sum(axis=2)
    assert shares[2, 4] == pytest.approx(1)


def test_explore_finds_stream_cores_whose_trials_share_their_filters(ramnet, monkeypatch):
    monkeypatch.setattr("ramnet_hdl.explore.processes", lambda count=None: in_a_thread)
    monkeypatch.setattr("ramnet_hdl.explore.task._front_ends", {})
    monkeypatch.setattr("ramnet_hdl.explore.space.default_taps", lambda n_channels: 64)
    trainings, train = [], FilterTraining.train
    monkeypatch.setattr(FilterTraining, "train", lambda *given: trainings.append(train(*given)))
    np.savez("a.npz", **dict(zip("Xy", bars(300), strict=True)))
    printed = ramnet("explore", "a.npz", "--convolve", "--interval", 4, "--method", "learned", "--trials", 2, "--json")
    found = json.loads(printed.out)
    best, network = found["best"], Network.load(found["best"]["model"])
    assert (found["trials"], len(trainings), best["arch"]) == (2, 1, "stream")
    assert best["score"] > 0.8 and best["interval"] <= 4 and network.front_end.n_taps <= 64
    assert best["luts"] == estimate(network, interval=4, voting=best["voting"], lanes=best["lanes"] or 1).luts


def test_a_search_tries_other_taps_and_makes_up_anomalous_patches():
    schema = corner_model().schema
    rows = Rows.of(schema, *bars(100, channels=3))
    space = SearchSpace(rows.integers, schema)
    usual, neighbours = default_taps(3), list(space.neighbours(space.first()[0]))
    assert {each.max_taps for each in neighbours} == {usual // 2, usual, 2 * usual}
    assert all(Trial.is_name(each.name) for each in neighbours)
    originals, altered = with_made_up_anomalies(schema, rows, 0).integers.reshape(2, 100, 80, 3)
    assert 0.01 < (originals != altered).any(axis=2).mean() < 0.25
