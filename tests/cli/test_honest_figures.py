"""What `ramnet train` reports holds on another recording."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

from ramnet.data import survey, training
from ramnet.data.formats import delimited
from tests.cli.test_train import saved
from tests.pages import blocks


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def train(ramnet):
    """Gives the figures, and the lines that were said."""

    def run(data, *options):
        printed = ramnet("train", data, "-o", "m.ramnet", "--json", *options)
        return json.loads(printed.out), printed.err.splitlines()

    return run


@pytest.mark.parametrize(
    ("name", "start", "step"), [("timestamp", 812_000, 20), ("Time (s)", 0.03, 0.01), ("a", 9, -1)]
)
def test_a_loggers_clock_is_not_learned(train, name, start, step):
    def recording(seed, labels):
        rng, label = np.random.default_rng(seed), np.repeat(labels, 100)
        clock = start + step * np.cumsum(rng.normal(1, 0.05, 200))
        vib = rng.normal(2.5 * (label == "worn"), 0.8).round(2)
        return saved(pd.DataFrame({name: clock.round(5), "vib": vib, "label": label}), f"{seed}.csv")

    figures, said = train(recording(0, ["good", "worn"]), "--test", recording(1, ["worn", "good"]), "--nodes", 8)
    assert f"left out: column {name!r} (a clock or counter); --keep COL keeps one" in said
    assert figures["accuracy"] >= 0.8


def test_coin_flips_are_not_predicted_from_a_copy_of_them(train):
    for seed, name in enumerate(["train", "test"]):
        rows = np.random.default_rng(seed).integers([100, 100, 2], size=(300, 3))
        saved(pd.DataFrame(rows, columns=["a", "b", "label"]), f"{name}.csv")
        np.savetxt(f"{name}.txt", rows[:, 2], fmt="%d")
    options = "--labels", "train.txt", "--test", "test.csv", "--test-labels", "test.txt", "--nodes", 12
    figures, said = train("train.csv", *options)
    assert "left out: column 'label' (a copy of the label); --keep COL keeps one" in said
    assert figures["accuracy"] < 0.65


def people(seed, n_people=40, n_rows=25):
    """Each person's readings are their own, and tell nothing of the diagnosis but by who it is."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(n_people), n_rows)
    readings = rng.normal(size=(n_people, 5))[who] + rng.normal(0, 0.05, (len(who), 5))
    return pd.DataFrame(readings.round(3), columns=list("abcde")).assign(
        rig=who, label=np.array(["ill", "well"])[who % 2]
    )


@pytest.mark.parametrize("source", ["named", "found", "archive", "stretches"])
def test_validation_does_not_flatter(train, source):
    rows, options = people(0, 100, 10), []
    if source == "named":
        data, options = saved(rows.sample(frac=1, random_state=0)), ["--group", "rig"]
    elif source == "found":
        data = saved(rows.rename(columns={"rig": "Patient"}))
    elif source == "archive":
        rows = rows.sample(frac=1, random_state=0)
        np.savez(data := "data.npz", X=rows[list("abcde")], y=rows.label.to_numpy(str), groups=rows.rig)
    else:
        data = saved(rows.sort_values("label", kind="stable").drop(columns="rig"))
    figures, said = train(data, "--nodes", 40, *options)
    assert (figures["inputs"], figures["validation_accuracy"] < 0.85) == (5, True)
    assert said[-2].startswith(f"held back: whole {'stretches' if source == 'stretches' else 'groups'}")


def test_random_rows_would_flatter(train):
    figures, said = train(saved(people(0, 100, 10).sample(frac=1, random_state=0)), "--drop", "rig", "--nodes", 40)
    assert (said[-2], figures["validation_accuracy"] > 0.9) == ("held back: random rows", True)


@pytest.fixture(params=["whole", "in chunks"])
def any_size(request, monkeypatch):
    if request.param == "in chunks":
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 20_000)
        monkeypatch.setattr(survey, "SAMPLE_VALUES", 1)
        monkeypatch.setattr(training, "WHOLE_VALUES", 1)


@pytest.mark.parametrize("method", ["learned", "ntuple"])
@pytest.mark.parametrize(("n_groups", "cause"), [(1, "there is only one"), (2, "a class would be left with no rows")])
def test_groups_that_cannot_be_held_back_are_explained(train, any_size, method, n_groups, cause):
    rows = people(0, 100).sort_values("label", kind="stable").assign(rig=lambda rows: rows.rig % n_groups)
    figures, said = train(saved(rows), "--group", "rig", "--nodes", 8, "--method", method)
    assert said[-3].startswith("held back: whole stretches")
    assert said[-2].startswith(f"note: no group can be held back, since {cause}")
    assert figures["inputs"] == 5


def test_an_alarm_is_set_on_whole_groups(train, any_size):
    data = saved(people(0, 200, 20).sample(frac=1, random_state=0))
    options = "--method", "ntuple", "--tuple-size", 14, "--max-false-alarm", 0.1, "--positive", "ill"
    figures, said = train(data, "--group", "rig", *options)
    assert "held back: whole groups" in said
    assert figures["detection_rate"] < 0.5 < train(data, "--drop", "rig", *options)[0]["detection_rate"]


def test_the_page_on_training_data(ramnet):
    page = dict(blocks("training-data.md", r"\w+"))
    rows = np.arange(600)
    rng, walks = np.random.default_rng(0), rows // 25 % 2
    columns = {"ms": 20 * rows + rng.integers(0, 3, 600), "subject": rows // 100 + 1}
    columns |= {"rms": rng.normal(2 * walks).round(2), "peak": rng.integers(0, 90, 600) + 50 * walks}
    saved(pd.DataFrame(columns | {"moving": walks, "activity": np.array(["sit", "walk"])[walks]}), "walks.csv")
    said = [ramnet(*shlex.split(line)[1:]).err for line in page["sh"].splitlines()]
    assert said[0] == page["text"]
    exec(page["python"], scope := {})
    assert scope["model"].held_back_by_ == "groups"
