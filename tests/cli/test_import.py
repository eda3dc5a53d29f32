"""`ramnet import`, and the hardware of what it gives."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ramnet import Network
from tests import sources
from tests.pages import blocks
from tests.sources import NAMES, catboost_model, catboost_sums, rows, written


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(model := catboost_model(3), Path("catboost.json"))
    for seed, name in (3, "train.csv"), (4, "test.csv"):
        labels = np.array(["worn", "good", "scrap"])[catboost_sums(model, rows(seed)).argmax(axis=1)]
        pd.DataFrame(rows(seed), columns=NAMES).assign(label=labels).to_csv(name, index=False)


def imported(ramnet, *options, source="catboost.json", status=0):
    return json.loads(ramnet("import", source, "-o", "m.ramnet", "--json", *options, status=status).out)


def test_the_page_runs_and_its_model_is_proved(ramnet):
    [(_, text)] = blocks("import.md", "sh")
    for line in text.splitlines():
        assert ramnet(*shlex.split(line)[1:]).out
    assert json.loads(ramnet("evaluate", "model.ramnet", "train.csv", "--json").out)["accuracy"] == 1
    assert json.loads(ramnet("prove", "model.ramnet", "--rtl", "rtl", "--json").out)["status"] == "proved"
    ramnet("info", "model.ramnet")
    ramnet("explain", "model.ramnet", "test.csv", "--row", 1)
    ramnet("report", "model.ramnet", "test.csv", "-o", "page.html")


def test_too_few_answers_kept_fail_and_write_no_model(ramnet):
    figures = imported(ramnet, "--data", "train.csv", "--entry-bits", 2, status=1)
    assert 0.5 < figures["kept"] < 0.99
    assert not Path("m.ramnet").exists()
    assert imported(ramnet, "--data", "train.csv", "--entry-bits", 2, "--min-kept", 0.5) == figures
    assert Network.load("m.ramnet").hash == figures["hash"]


def test_the_data_may_have_no_label_and_another_order_of_columns(ramnet):
    pd.read_csv("train.csv", dtype=str)[NAMES[::-1]].to_csv("other.csv", index=False, sep=";")
    assert imported(ramnet, "--data", "other.csv") == imported(ramnet, "--data", "train.csv")


def test_exported_json_comes_back(ramnet):
    first = imported(ramnet)
    ramnet("export", "m.ramnet", "--format", "json", "-o", "out", "--name", "net")
    assert imported(ramnet, source="out/net_network.json")["hash"] == first["hash"]


def test_a_network_of_several_layers_passes_verify_when_folded(ramnet):
    layers = [sources.difflogic_layer(np.random.default_rng(n_in), n_in, 12) for n_in in (5, 12, 12)]
    sources.save_for_ramnet("gates.npz", sources.Sequential([*layers, sources.group_sum(2)]), [5])
    assert imported(ramnet, source="gates.npz")["nodes_dropped"] > 0
    assert len(Network.load("m.ramnet").hidden) == 2
    figures = json.loads(ramnet("verify", "m.ramnet", "--arch", "folded", "--simulator", "icarus", "--json").out)
    assert (figures["passed"], figures["mismatches"]) == (True, 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--min-kept", 0.9), "--min-kept needs --data"),
        (("--data", "train.csv", "--min-kept", 99), "from 0 to 1, such as 0.95"),
        (("--entry-bits", 1), "entry bits is 1"),
        (("-o", "catboost.json"), "catboost.json"),
    ],
)
def test_bad_options_are_named(ramnet, options, cause):
    assert cause in ramnet("import", "catboost.json", "-o", "m.ramnet", *options, status=2).err
