"""Every command and snippet on the pages about the model, the methods and the commands, and the examples."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from ramnet import Network
from ramnet_cli.main import SECTIONS
from tests.pages import ROOT, blocks


def parts(seed):
    rng, y = np.random.default_rng(seed), np.arange(120) % 3
    columns = {"level": 900 * y + rng.integers(0, 1200, 120), "tilt": rng.normal(y - 1).round(2)}
    labels = np.array(["good", "scrap", "worn"])[y]
    return pd.DataFrame(columns | {"finish": rng.choice(["gloss", "matt"], 120), "label": labels})


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["train", "test", "other"]):
        parts(seed).to_csv(f"{name}.csv", index=False)
    for seed, name in enumerate(["library", "unknowns"]):
        parts(seed).drop(columns="finish").to_csv(f"{name}.csv", index=False)


@pytest.mark.parametrize(
    "page", ["model", "model-file", "methods", "features", "commands", "train", "images", "wisard"]
)
def test_the_page_runs(ramnet, page):
    ramnet("train", "train.csv", "-o", "model.ramnet", "--method", "bayes")
    assert blocks(f"{page}.md")
    for language, text in blocks(f"{page}.md", "sh|python|json"):
        if language == "json":
            Path("schema.json").write_text(text)
        elif language == "python":
            exec(text, {})
        else:
            for line in text.splitlines():
                assert ramnet(*shlex.split(line)[1:]).out


def test_every_command_is_listed():
    page = (ROOT / "docs/reference/commands.md").read_text()
    assert [name for names in SECTIONS.values() for name in names if not re.search(rf"[|,] `{name}\b", page)] == []


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def measurements(name, seed):
    """Two classes, which differ in the first two of six columns."""
    rng, y = np.random.default_rng(seed), np.arange(40) % 2
    X = rng.integers(0, 9, (40, 6)) + 20 * y[:, None] * (np.arange(6) < 2)
    pd.DataFrame(X, columns=list("abcdef")).assign(label=np.array(["p", "q"])[y]).to_csv(name, index=False)


def test_the_mass_spectra_example(example):
    measurements("train.csv", 0)
    measurements("test.csv", 1)
    printed = example("mass_spectra.py", ".", "--keep", "2", "--nodes", "4", "--simulator", "icarus")
    assert re.search(r"2 masses, \d nodes: 100.0%.*\n40 test spectra among [\d,]+ vectors, 0 mismatches", printed)
    assert Network.load("spectra/spectra.ramnet").schema.titles == ["a", "b"]
    assert Image.open("spectra/masses.png").width


def test_the_roman_glass_example(example):
    measurements("all.csv", 0)
    first, *scores = example("roman_glass.py", "all.csv").splitlines()
    assert re.match(r"Fisher weights: [ab] [\d.]+, [ab] ", first)
    assert len(scores) == 5
    assert all(float(line.rpartition(" ")[2].rstrip("%")) > 80 for line in scores)
    assert Image.open("glass.png").width
