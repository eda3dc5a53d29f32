"""Ctrl-C and SIGTERM during `ramnet train`."""

import json
import os
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from ramnet import Network
from ramnet.data import survey, training
from ramnet.data.formats import delimited
from ramnet.learn.methods import METHODS
from ramnet_cli import interrupts
from ramnet_cli.interrupts import Interrupts
from tests.cli.test_train import saved, table


@pytest.fixture(autouse=True)
def in_a_folder_with_ctrl_c(tmp_path, monkeypatch):
    """A shell's background jobs start with the signal ignored."""
    monkeypatch.chdir(tmp_path)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def interrupt_at(monkeypatch, wanted, *signals):
    """Sends this process the signals when a progress bar first shows a text."""
    left = list(signals)

    def progress(task, done, total):
        while wanted in task and left:
            os.kill(os.getpid(), left.pop())

    @contextmanager
    def bar():
        yield progress

    for module in "run", "data":
        monkeypatch.setattr(f"ramnet_cli.training.{module}.progress_bar", bar)


@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGTERM], [signal.SIGTERM] * 2], ids=str)
def test_an_interrupt_saves_the_best_model_so_far(ramnet, monkeypatch, signals):
    interrupt_at(monkeypatch, "validation", *signals)
    printed = ramnet("train", saved(table()), "-o", "m.ramnet", "--nodes", 12, status=130)
    assert "interrupted: saved the best model so far to m.ramnet" in printed.err
    assert json.loads(ramnet("evaluate", "m.ramnet", "data.csv", "--json").out)["accuracy"] > 0.8
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("method", METHODS)
def test_an_interrupt_before_there_is_a_model_waits_for_one(ramnet, monkeypatch, method):
    interrupt_at(monkeypatch, "reading", signal.SIGINT)
    options = "--method", method, "--test", "data.csv", "--json"
    assert json.loads(ramnet("train", saved(table()), "-o", "m.ramnet", *options, status=130).out)["accuracy"] > 0.8
    assert Network.load("m.ramnet").notes["method"] == method


@pytest.mark.parametrize(
    ("options", "figure"),
    [(("--task", "regression", "--label", "far"), "r2"), (("--task", "anomaly", "--normal", "a"), "auc")],
)
def test_every_task_has_a_model_to_save_after_an_interrupt(ramnet, monkeypatch, options, figure):
    interrupt_at(monkeypatch, "reading", signal.SIGINT)
    printed = ramnet("train", saved(table()), "-o", "m.ramnet", *options, "--test", "data.csv", "--json", status=130)
    assert json.loads(printed.out)[figure] > 0.5 and Network.load("m.ramnet").task == options[1]


def test_counting_in_chunks_goes_on_until_it_has_seen_every_class(ramnet, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 10_000)
    monkeypatch.setattr(survey, "SAMPLE_VALUES", 1)
    monkeypatch.setattr(training, "WHOLE_VALUES", 1)
    interrupt_at(monkeypatch, "Counting", signal.SIGTERM)
    data = saved(table(9000).sort_values("label", kind="stable"))
    printed = ramnet("train", data, "-o", "m.ramnet", "--method", "bayes", "--json", "--test", data, status=130)
    figures = json.loads(printed.out)
    assert 6000 < figures["rows"] < 9000
    assert figures["accuracy"] > 0.9


def test_a_second_interrupt_stops_at_once_and_leaves_the_old_file(ramnet, monkeypatch):
    monkeypatch.setattr(interrupts, "ECHO_SECONDS", 0)
    interrupt_at(monkeypatch, "Searching", signal.SIGINT, signal.SIGTERM)
    Path("m.ramnet").write_text("precious")
    ramnet("train", saved(table()), "-o", "m.ramnet", "--force", status=130)
    assert Path("m.ramnet").read_text() == "precious"


def test_a_second_interrupt_is_one_whatever_it_was_turned_into(monkeypatch):
    def dispatcher():
        """Stands in for numba's, in which a KeyboardInterrupt comes out as a SystemError."""
        try:
            os.kill(os.getpid(), signal.SIGINT)
        except KeyboardInterrupt as error:
            raise SystemError from error

    monkeypatch.setattr(interrupts, "ECHO_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt), Interrupts():
        dispatcher()
        dispatcher()


def test_a_tool_that_reports_no_progress_is_stopped_by_the_first_signal():
    with Interrupts() as interrupts:
        with pytest.raises(KeyboardInterrupt), interrupts.stopping_at_once():
            signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
        assert interrupts.requested
