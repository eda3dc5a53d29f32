"""The counting methods train from a file in chunks, and get the model that one pass gives."""

import numpy as np
import pandas as pd
import pytest

from ramnet import Network
from ramnet.data import survey, training
from ramnet.data.formats import delimited
from ramnet.learn.counting import CountingClassifier


@pytest.mark.parametrize(
    "options",
    [["--method", "ntuple", "--tuple-size", 4, "--bleach", 30], ["--method", "ntuple"], ["--method", "bayes"]],
    ids=["ntuple", "chosen bleach", "bayes"],
)
def test_chunked_counting_equals_one_pass_with_the_same_input_rules(ramnet, tmp_path, monkeypatch, options):
    rng, y = np.random.default_rng(0), np.sort(np.arange(6000) % 3)  # The last class comes only in late chunks.
    columns = {"count": rng.integers(0, 40, 6000) + 9 * y, "level": rng.normal(20 + 5 * y, 6).round(2)}
    pd.DataFrame(columns | {"label": y}).to_csv(data := tmp_path / "data.csv", index=False)
    options = [*options, "--thresholds", "15,22,28,40"]
    ramnet("train", data, "-o", tmp_path / "whole.ramnet", *options)

    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 10_000)
    monkeypatch.setattr(survey, "SAMPLE_VALUES", 1)
    monkeypatch.setattr(training, "WHOLE_VALUES", 1)
    sizes, fit_chunks = [], CountingClassifier.fit_chunks

    def counted(self, schema, sample, parts, *rest, groups):
        parts = (sizes.append(len(part.targets)) or part for part in parts)
        return fit_chunks(self, schema, sample, parts, *rest, groups=groups)

    monkeypatch.setattr(CountingClassifier, "fit_chunks", counted)
    ramnet("train", data, "-o", tmp_path / "chunked.ramnet", *options, "--like", tmp_path / "whole.ramnet")
    assert (len(sizes) > 5, sum(sizes)) == (True, 6000)
    assert Network.load(tmp_path / "chunked.ramnet") == Network.load(tmp_path / "whole.ramnet")
