"""The outputs for values, alarms and "unknown", and the test for membership of a set."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramnet import Encoder, InputError, Network, Node, Schema, Test
from ramnet.network.file import Contents
from ramnet.stages import Alarm, ClearLead, HighestScore, Value
from ramnet.stages.encoder import set_members, set_operand
from tests.networks import random_integers, random_network, random_signal_network, with_output, with_sets

SEEDS = st.integers(0, 2**32)
ENCODER, NODES = Encoder.thermometer([[9]]), [Node([0], [-3, 6], vote=0)]


def assert_the_engine_and_the_file_keep(network, folder):
    trace = network.trace_integers(random_integers(network, 70))
    assert network.engine.scores(trace.integers).tolist() == trace.scores.tolist()
    assert network.engine.decide(trace.integers).tolist() == trace.decisions.tolist()
    assert Contents.of(network.schema, network.stages).format == 2
    network.save(folder / "m")
    assert Network.load(folder / "m").reference_scores(trace.integers).tolist() == trace.scores.tolist()


@given(SEEDS)
def test_r2_a_set_test_is_true_of_its_members_alone(tmp_path_factory, seed):
    network = with_sets(random_network(seed), seed)
    trace = network.trace_integers(random_integers(network, 30, seed))
    for bit, (source, test, operand) in enumerate(network.encoder):
        if test == Test.MEMBER:
            assert trace.bits[:, bit].tolist() == [x in set_members(operand) for x in trace.values[:, source].tolist()]
    assert_the_engine_and_the_file_keep(network, tmp_path_factory.mktemp("sets"))


@pytest.mark.parametrize("operand", [-1, 1 << 4096])
def test_a_set_holds_only_small_numbers(operand):
    with pytest.raises(InputError, match="from 0 to 4,095"):
        Encoder([0], [Test.MEMBER], [operand])
    assert set_members(set_operand([4095, 0, 0])) == [0, 4095]


@given(SEEDS, st.sampled_from([Value, Alarm, ClearLead]), st.sampled_from([random_network, random_signal_network]))
def test_every_output_has_the_engine_and_the_file(tmp_path_factory, seed, kind, draw):
    network = with_output(draw(seed), kind, seed)
    assert_the_engine_and_the_file_keep(network, tmp_path_factory.mktemp("outputs"))
    assert network.without_encoder().score_names == network.score_names


@given(st.lists(st.integers(-3, 3), min_size=3, max_size=6))
def test_r7_a_class_must_lead_every_other_by_the_margin(row):
    *scores, margin = row
    best = scores.index(max(scores))
    is_clear = all(scores[best] - score >= margin for index, score in enumerate(scores) if index != best)
    assert ClearLead().apply(np.array([row])).tolist() == [best if is_clear else len(scores)]


def test_r7_a_lead_does_not_overflow():
    assert ClearLead().apply(np.array([[2**31 - 1, -(2**31), 2**31 - 1]], dtype=np.int32)).tolist() == [0]


def test_each_task_answers_in_its_own_terms():
    X = [[0], [10]]
    value = Network(Schema.uniform(1, targets=["load"]), ENCODER, NODES, [1], output=Value([2]))
    alarm = Network(Schema.uniform(1), ENCODER, NODES, [0, 5], output=Alarm())
    doubting = Network(Schema.uniform(1, [1, 2]), ENCODER, NODES, [0, 0, 4], output=ClearLead())
    assert value.predict(X).tolist() == [-0.5, 1.75]
    assert alarm.predict(X).tolist() == ["normal", "anomaly"]
    assert doubting.predict(X).tolist() == ["unknown", 1]
    fields = [[field.name for field in each.result_layout(with_scores=False).fields] for each in (value, alarm)]
    assert fields == [["zero", "error", "value"], ["alarm", "error", "score", "threshold"]]


@pytest.mark.parametrize(
    ("schema", "output", "message"),
    [
        (Schema.uniform(1), HighestScore(), "a schema with classes"),
        (Schema.uniform(1, "ab"), Value([0, 0]), "a schema with targets"),
        (Schema.uniform(1, "ab"), Alarm(), "no classes and no targets"),
        (Schema.uniform(1, targets="xy"), Value([0]), "each of the 2 targets"),
        (Schema.uniform(1, ["known", "unknown"]), ClearLead(), "Rename the class"),
    ],
)
def test_an_output_must_suit_the_schema(schema, output, message):
    with pytest.raises(InputError, match=message):
        Network(schema, ENCODER, NODES, output=output)
