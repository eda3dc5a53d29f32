"""`train --hidden-nodes`, from a table to a proved core."""

import pytest
from sklearn.datasets import load_digits

from ramnet import Network


@pytest.fixture
def digits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load_digits(as_frame=True).frame.iloc[:600].to_csv("digits.csv", index=False)
    return "digits.csv"


def hidden_nodes(path):
    return sum(len(node.wires) > 1 for layer in Network.load(path).hidden for node in layer)


def test_its_core_is_proved_and_a_model_like_it_has_a_hidden_layer_too(ramnet, digits):
    ramnet("train", digits, "-o", "first.ramnet", "--nodes", 20, "--hidden-nodes", 12)
    ramnet("prove", "first.ramnet")
    ramnet("train", digits, "-o", "second.ramnet", "--like", "first.ramnet", "--seed", 1)
    assert 0 < hidden_nodes("second.ramnet") <= hidden_nodes("first.ramnet") <= 12


def test_both_layers_shrink_to_fit_a_board(ramnet, digits, monkeypatch):
    monkeypatch.setattr("ramnet_cli.training.board.fullness", lambda network, board: len(network.nodes) / 30)
    ramnet("train", digits, "-o", "model.ramnet", "--nodes", 60, "--hidden-nodes", 40, "--board", "icebreaker")
    assert len(Network.load("model.ramnet").nodes) <= 30
    assert 0 < hidden_nodes("model.ramnet") <= 20


@pytest.mark.parametrize("options", [("--method", "bayes"), ("--task", "regression")])
def test_other_learners_refuse_it(ramnet, digits, options):
    result = ramnet("train", digits, "-o", "model.ramnet", "--hidden-nodes", 4, *options, status=2)
    assert "--hidden-nodes does not apply" in result.err
