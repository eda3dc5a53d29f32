"""`ramnet explain`, and the page about it."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

from ramnet import BayesClassifier, Network, SignalFrontEnd
from tests.pages import blocks


@pytest.fixture
def parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"level": rng.integers(100, size=300), "finish": rng.choice(["matt", "gl\x1boss"], 300)})
    table["label"] = np.where(table["level"] > 70, "scrap", np.where(table["finish"] == "matt", "good", "worn"))
    table.to_csv("test.csv", index=False)
    BayesClassifier().fit(table.iloc[:, :2], table["label"]).network_.save("model.ramnet")
    return table


def test_the_command_gives_what_python_gives(ramnet, parts):
    network, row = Network.load("model.ramnet"), int(np.flatnonzero(parts["label"] == "worn")[3])
    printed = json.loads(ramnet("explain", "model.ramnet", "test.csv", "--row", row + 1, "--json").out)
    assert printed == json.loads(json.dumps({"row": row + 1, **network.explain(parts, row).to_json()}))
    words = ramnet("explain", "model.ramnet", "test.csv", "--row", row + 1, "--against", "good", "--top", 1).out
    assert "lead of worn over good" in words and "finish is" in words and "\x1b" not in words
    parts[row : row + 1].to_csv("one.csv", index=False)
    assert "made-up samples" in ramnet("explain", "model.ramnet", "one.csv").out
    given = json.loads(ramnet("explain", "model.ramnet", "one.csv", "--background", "test.csv", "--json").out)
    assert given["contributions"] == printed["contributions"]


@pytest.mark.parametrize(
    ("options", "message"),
    [("--row 0", "counted from 1"), ("--row 301", "from 1 to 300"), ("--against x", "'x'"), ("--group a", "--group")],
)
def test_bad_requests_are_refused(ramnet, parts, options, message):
    assert message in ramnet("explain", "model.ramnet", "test.csv", *options.split(), status=2).err


def test_a_window_of_a_recording(ramnet, tmp_path):
    y = np.arange(1600) // 400 % 2
    signal = pd.DataFrame({"force": np.random.default_rng(0).normal(0, 1 + 9 * y).round(3)})
    BayesClassifier(front_end=SignalFrontEnd(window=16, max_values=4)).fit(signal, y).network_.save(tmp_path / "model")
    signal.to_csv(tmp_path / "run.csv", index=False)
    printed = json.loads(ramnet("explain", tmp_path / "model", tmp_path / "run.csv", "--row", 30, "--json").out)
    assert printed["answer"] == 1 and "of force" in printed["reasons"][0]["condition"]


def test_the_page_runs(ramnet, parts):
    scope = {}
    for language, text in blocks("explaining.md"):
        if language == "python":
            exec(text, scope)
        else:
            for line in text.splitlines():
                assert ramnet(*shlex.split(line)[1:]).out
    assert scope["explanation"].reasons
