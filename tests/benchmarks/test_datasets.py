"""Without a data folder the benchmarks fetch their sets. OpenML is stood in for."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import datasets
from benchmarks.__main__ import WITH_DATA, WITHOUT_DATA
from ramnet import InputError
from tests.pages import ROOT


@pytest.fixture(autouse=True)
def openml(monkeypatch):
    table = pd.DataFrame({"speaker": pd.Categorical(["x"] * 6000), "value": np.arange(6000) % 200 / 8 - 3})
    monkeypatch.setattr(
        datasets, "fetch_openml", lambda **_: (table, pd.Series(map(str, range(6000)), dtype="category"))
    )


def test_a_fixed_split_keeps_the_order(tmp_path):
    X, y, _, y_test = datasets.load("uci/satimage", tmp_path)
    assert (X.dtype, X[:3].tolist(), y[-1], y_test[0]) == (np.uint8, [[1], [2], [3]], "4434", "4435")


def test_other_sets_test_on_a_third():
    X, y, _, y_test = datasets.load("uci-bthowen-split/vowel", None)
    assert (X.shape, len({*y, *y_test})) == ((4000, 1), 6000)


def test_a_set_with_no_loader_is_named():
    with pytest.raises(InputError, match="mass-spectra is not in the data folder"):
        datasets.load("mass-spectra", None)


def test_every_benchmark_that_the_docs_name_is_run_and_listed():
    pages = "".join(page.read_text() for page in ROOT.glob("docs/**/*.md"))
    for name in WITH_DATA + WITHOUT_DATA:
        assert f"benchmarks.{name}" in pages
        assert f"`{name}`" in (ROOT / "docs/how-to/benchmarks.md").read_text()
