"""The commands on models with sparse tables, bleaching for each sample, or clusters."""

import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from ramnet import BayesClassifier, BloomClassifier, ClusWisardClassifier, Network, NTupleClassifier
from ramnet.stages import BestCluster, Bleaching, SparseTable
from ramnet_cli.report.mental_images import MentalImages, bit_shares
from tests.cli.test_report import SCRIPT, Page
from tests.cli.test_train import saved, table

BLEACHED = "--method", "ntuple", "--tuple-size", 3, "--bleach", "sample", "--bleach-levels", 3
SPARSE = "--method", "ntuple", "--tuple-size", 40, "--nodes", 3
CLUSTERS = "--method", "cluswisard", "--tuple-size", 4, "--max-clusters", 2, "--min-score", 0.9
every_kind = pytest.mark.parametrize("options", [BLEACHED, SPARSE, CLUSTERS], ids=["bleached", "sparse", "clusters"])


@pytest.fixture
def train(ramnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(table(60, seed=1), "test.csv")

    def run(*options, status=0):
        printed = ramnet("train", saved(table()), "-o", "m.ramnet", *options, status=status)
        return printed.err if status else Network.load("m.ramnet")

    return run


def test_the_options_reach_the_model(train):
    assert train(*BLEACHED).output == Bleaching(3)
    assert train(*BLEACHED[:-1], "all").output.levels == 80
    assert train(*CLUSTERS).output == BestCluster((0, 0, 1, 1, 2, 2))
    assert train(*CLUSTERS[:-1], 0, "--growth-interval", "inf").output == BestCluster((0, 1, 2))
    for options in SPARSE, (*BLEACHED, "--tables", "sparse"), (*CLUSTERS, "--tables", "sparse"):
        assert {type(node.table) for node in train(*options).nodes} == {SparseTable}


@every_kind
def test_predict_evaluate_and_report_agree_with_the_reference(ramnet, train, options):
    network, rows = train(*options), pd.read_csv("test.csv")
    scores = network.trace(rows).scores
    labels = network.labels(network.output.apply(scores))
    printed = pd.read_csv(io.StringIO(ramnet("predict", "m.ramnet", "test.csv", "--scores", "--probabilities").out))
    assert_array_equal(printed[network.score_names], scores)
    assert_array_equal(printed.label, labels)
    assert_array_equal(printed.filter(like="probability").idxmax(axis=1).str.removeprefix("probability_"), labels)
    accuracy = (labels == rows.label).mean()
    assert json.loads(ramnet("evaluate", "m.ramnet", "test.csv", "--json").out)["accuracy"] == accuracy > 0.4
    ramnet("report", "m.ramnet", "test.csv", "-o", "page.html")
    text = Page(Path("page.html").read_text(encoding="utf-8")).text
    assert f"Accuracy {accuracy:.2%}" in text
    assert re.search("Mental images .* a b c noise near far", text)


@pytest.mark.parametrize("options", [BLEACHED, CLUSTERS], ids=["bleached", "clusters"])
def test_a_trained_model_passes_verify(ramnet, train, options):
    train(*options, "--thresholds", 3)
    printed = ramnet("verify", "m.ramnet", "test.csv", "--simulator", "icarus", "--max-directed", 8, "--json")
    figures = json.loads(printed.out)
    assert (figures["passed"], figures["mismatches"], figures["data_vectors"]) == (True, 0, 60)


def test_explore_tries_clusters_when_they_are_named(ramnet, train):
    ramnet("explore", saved(table()), "--method", "cluswisard", "--trials", 1, "--jobs", 1, "-o", "front")
    assert Network.load("front/cluswisard-t6-c4.ramnet").notes["method"] == "cluswisard"


@every_kind
def test_like_keeps_the_output_and_the_kind_of_table(ramnet, train, options):
    network = train(*options, "--tables", "sparse")
    ramnet("train", "test.csv", "-o", "again.ramnet", "--like", "m.ramnet")
    again = Network.load("again.ramnet")
    assert (again.output, type(again.nodes[0].table)) == (network.output, SparseTable)
    assert len(again.nodes) <= len(network.nodes)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--method", "ntuple", "--bleach", "each"), "--bleach is 'each'. Give a count such as 2, or `sample`"),
        (("--method", "bloom", "--bleach", "sample"), "--bleach sample does not apply to --method bloom"),
        (("--method", "cluswisard", "--bleach", "sample"), "--bleach does not apply to --method cluswisard"),
        (("--method", "ntuple", "--bleach-levels", 4), "Give --bleach sample too"),
        (("--method", "ntuple", "--max-clusters", 4), "--max-clusters does not apply to --method ntuple"),
        (("--method", "cluswisard", "--max-clusters", 0), "the number of clusters is 0"),
        (("--method", "ntuple", "--tuple-size", 65, "--thresholds", 29), "64"),
        ((*SPARSE, "--tables", "dense"), "Use sparse tables"),
        ((*CLUSTERS, "--unknown", 0.1), "Leave out --unknown"),
        ((*BLEACHED, "--max-false-alarm", 0.1, "--positive", "a"), "Leave out --max-false-alarm"),
    ],
)
def test_options_that_do_not_go_together_are_refused(train, options, cause):
    assert cause in train(*options, status=2)
    assert not Path("m.ramnet").exists()


def darkness(address):
    picture = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))
    return (np.asarray(picture.convert("L")) < 128).astype(int).tolist()


LETTERS = np.array([[1, 1, 1, 0, 1, 0], [1, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1]])


@pytest.mark.parametrize("tables", ["dense", "sparse"])
def test_mental_images_show_what_was_learned(tables):
    X, y = np.repeat(LETTERS, 30, axis=0), np.repeat(["T", "L", "L"], 30)
    network = ClusWisardClassifier(3, min_score=1, tables=tables).fit(X, y).network_
    of_l, of_t = ([darkness(each) for each in own] for own in MentalImages.of(network, (2, 3)).pictures)
    shapes = LETTERS.reshape(3, 2, 3).tolist()
    assert (of_t, sorted(of_l)) == (shapes[:1], sorted(shapes[1:]))
    network = NTupleClassifier(3, bleach="sample", bleach_levels=60, tables=tables).fit(X[:75], y[:75]).network_
    assert_allclose(bit_shares(network).T, [X[30:75].mean(axis=0), LETTERS[0]])


def test_columns_get_a_row_each_and_their_names_stay_text(ramnet, train):
    y = np.arange(40) % 2
    rows = pd.DataFrame({SCRIPT: 9 * y, "finish": np.array(["gloss", "matt"])[y], "label": y})
    network = NTupleClassifier(1, bleach=1).fit(rows.iloc[:, :2], y).network_
    shown = {name: [darkness(each) for each in strips] for name, strips in MentalImages.of(network, None).rows}
    assert shown == {SCRIPT: [[[0]], [[1]]], "finish is gloss": [[[1]], [[0]]], "finish is matt": [[[0]], [[1]]]}
    network.save("m.ramnet")
    ramnet("report", "m.ramnet", saved(rows), "-o", "page.html")
    assert "script" not in Page(Path("page.html").read_text(encoding="utf-8")).tags


@pytest.mark.parametrize("learner", [BayesClassifier(), BloomClassifier(4), NTupleClassifier(project=1)], ids=repr)
def test_tables_that_cannot_be_read_back_have_no_mental_images(learner):
    assert MentalImages.of(learner.fit(LETTERS, [0, 1, 1]).network_, (2, 3)) is None
