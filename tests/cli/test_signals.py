"""`train`, `predict` and `evaluate` on recordings."""

import json
import shlex
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from ramnet import Network
from ramnet.learn.methods import METHODS
from ramnet_hdl import Options
from ramnet_hdl.folded import Capacity
from tests.cli.test_interrupts import interrupt_at
from tests.networks import random_signal, random_signal_network
from tests.pages import blocks

QUICK = "--window", 32, "--method", "bayes", "--max-values", 8


def write_log(path, seed=0):
    """Three people sit and then walk, at 50 Hz. One row of the first is lost."""
    rng, steps = np.random.default_rng(seed), np.arange(1200)
    walks = steps % 400 >= 200
    channels = rng.integers(-20, 20, (2, 1200)) + (walks * 300 * np.sin([steps / 2, steps / 3])).astype(int)
    table = {"ms": 20 * steps, "subject": np.repeat(["ann", "bo", "cy"], 400), "ax": channels[0], "ay": channels[1]}
    pd.DataFrame(table | {"activity": np.where(walks, "walk", "sit")}).drop(100).to_csv(path, index=False)


@pytest.fixture(autouse=True)
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_log("log.csv")
    write_log("other.csv", seed=1)


@pytest.fixture
def train(ramnet):
    return lambda *arguments: json.loads(ramnet("train", *arguments, "-o", "m.ramnet", "--json").out)


def test_the_page_does_what_it_says(ramnet, capsys):
    page = dict(blocks("recordings.md", r"\w+"))
    trained, predicted = (ramnet(*shlex.split(line)[1:]) for line in page["sh"].splitlines())
    assert trained.err == page["text"]
    assert predicted.out.startswith(page["csv"])
    exec(page["python"], {})
    assert capsys.readouterr().out == "70 [100, 299, 400, 400]\n"


def test_predict_has_the_reference_scores_of_every_window_and_names_a_short_recording(ramnet):
    network = random_signal_network(3, window=8, hop=5, n_channels=2, widths=[12])
    network.save("m.ramnet")
    whole = random_signal(network.schema, 40)
    Path("new").mkdir()
    for name, steps in {"=a": whole[:20], "b": whole[20:27], "c": whole[27:]}.items():
        np.save(f"new/{name}.npy", steps)
    printed = ramnet("predict", "m.ramnet", "new", "--scores")
    header, *rows = (line.split(",") for line in printed.out.splitlines())
    assert header[:3] == ["recording", "start", "label"]
    assert [" ".join(row[:2]) for row in rows] == ["'=a.npy 0", "'=a.npy 5", "'=a.npy 10", "c.npy 0", "c.npy 5"]
    expected = network.reference_scores(np.array([whole[at : at + 8] for at in (0, 5, 10, 27, 32)]))
    assert [list(map(int, row[3:])) for row in rows] == expected.tolist()
    assert "1 recording skipped (shorter than the window of 8 steps): b.npy" in printed.err


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_a_log_and_evaluate_agrees_with_its_test(ramnet, train, method):
    figures = train("log.csv", "--window", 32, "--method", method, "--max-values", 8, "--test", "other.csv")
    assert (figures["window"], figures["hop"], figures["rate"], figures["inputs"]) == (32, 32, 50, 2)
    assert len(Network.load("m.ramnet").front_end.pools) <= 8
    evaluated = json.loads(ramnet("evaluate", "m.ramnet", "other.csv", "--json").out)
    assert evaluated["accuracy"] == figures["accuracy"] > 0.9
    assert evaluated["rows"] == figures["rows"]


def test_predict_copies_columns_from_each_windows_first_row(ramnet, train):
    train("log.csv", *QUICK)
    lines = ramnet("predict", "m.ramnet", "log.csv", "--id", "ms", "--line-numbers").out.splitlines()
    assert (lines[0], lines[4]) == ("line,ms,recording,start,label", "102,2020,ann,100,sit")


def test_sound_needs_no_window_and_one_file_gives_one_line(ramnet, train):
    rng = np.random.default_rng(0)
    for name, pitch in ("high", 2.0), ("low", 0.3):
        Path("sound", name).mkdir(parents=True)
        for take in range(10):
            tone = np.sin(pitch * np.arange(50 + take) + take) / 2 + rng.normal(0, 0.02, 50 + take)
            soundfile.write(f"sound/{name}/{take}.wav", tone, 8000)
    figures = train("sound", "--method", "bayes", "--hop", 10, "--augment")
    assert (figures["window"], figures["hop"], figures["rate"]) == (59, 10, 8000)
    assert ramnet("predict", "m.ramnet", "sound/low/3.wav").out == "recording,start,label\n3.wav,0,low\n"
    assert "is sound, not a table" in ramnet("search", "sound/low/3.wav", "sound/low/4.wav", status=2).err
    assert "a folder of recordings" in ramnet("features", "sound", status=2).err


def test_a_converters_width_and_chosen_channels_reach_the_schema(train):
    train("log.csv", *QUICK, "--columns", "ay", "--input-bits", 12, "--signed")
    schema = Network.load("m.ramnet").schema
    assert (schema.titles, schema.ranges) == (["ay"], [(-2048, 2047)])


def test_like_keeps_the_ports_and_the_front_end_and_a_schema_file_the_ports(ramnet, train):
    train("log.csv", *QUICK, "--hop", 8)
    first = Network.load(Path("m.ramnet").rename("first.ramnet"))
    train("other.csv", "--like", "first.ramnet")
    again = Network.load("m.ramnet")
    assert again.schema == first.schema
    Capacity.of(first, Options(arch="folded", reloadable=True)).check(again)
    probe = random_signal(first.schema, 320).reshape(10, 32, 2)
    assert np.array_equal(again.front_end.apply(probe), first.front_end.apply(probe))
    for option, message in ("--window", "the fixed schema has 32"), ("--max-values", "keeps the model's front end"):
        assert message in ramnet("train", "log.csv", "-o", "x", "--like", "first.ramnet", option, 16, status=2).err
    Path("schema.json").write_text(json.dumps(first.schema.to_dict()))
    train("other.csv", "--schema", "schema.json", "--method", "bayes")
    assert Network.load("m.ramnet").schema == first.schema


@pytest.mark.parametrize("validation", [(), ("--validation", "other.csv")])
def test_an_alarm_is_set_on_held_back_windows(train, validation):
    figures = train("log.csv", *QUICK, "--hop", 4, "--max-false-alarm", 0.1, "--positive", "walk", *validation)
    assert figures["false_alarm_rate"] <= 0.1
    assert figures["detection_rate"] > 0.9


def test_one_group_trains_with_a_note(ramnet):
    pd.read_csv("log.csv").assign(subject="ann").to_csv("one.csv", index=False)
    printed = ramnet("train", "one.csv", "-o", "m", "--window", 32, "--method", "ntuple", "--group", "subject")
    assert "since there is only one" in printed.err


def test_narrow_images_get_a_hint(ramnet):
    np.savez("a.npz", X=np.random.default_rng(0).integers(0, 9, (20, 30, 3)), y=np.arange(20) % 2)
    assert "use --window 30" in ramnet("train", "a.npz", "-o", "m", "--method", "bayes").err
    assert Network.load("m").front_end is None
    assert "single readings are ranked" in ramnet("features", "a.npz").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--window 32 --hop 0", "the hop is 0"),
        ("--window 0", "the window is 0"),
        ("--window 600000", "the limit is 1,048,576"),
        ("--window 32 --rate nan", "the sampling rate is nan"),
        ("--hop 8", "Give --window too"),
        ("--max-operations 8", "Give --window too"),
        ("--window 32 --select information:1", "--select does not apply to a signal"),
        ("--window 32 --method ntuple --alphabet 4", "--alphabet describes raw inputs"),
        ("--window 32 --input-bits 48 --signed", "from 1 to 32"),
    ],
)
def test_options_that_cannot_hold_are_refused(ramnet, options, message):
    assert message in ramnet("train", "log.csv", "-o", "m", *options.split(), status=2).err
    assert not Path("m").exists()


@pytest.mark.parametrize("task", ["reading", "Choosing values"])
def test_an_interrupt_before_there_is_a_front_end_still_saves_a_model(ramnet, monkeypatch, task):
    interrupt_at(monkeypatch, task, signal.SIGTERM)
    printed = ramnet(
        "train", "log.csv", "-o", "m", "--window", 32, "--nodes", 4, "--test", "other.csv", "--json", status=130
    )
    assert json.loads(printed.out)["accuracy"] > 0.8
    assert Network.load("m").schema.windowing.rate == 50
