"""The chain of stages: what may follow what, and that the hash and the file miss nothing."""

import dataclasses
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ramnet import BayesClassifier, Encoder, Input, InputError, Network, Node, Projection, Schema
from ramnet.network import as_network, format1
from ramnet.stages import (
    STAGES,
    Alarm,
    BestCluster,
    Bleaching,
    ClearLead,
    Convolution,
    Convolutions,
    FilterBank,
    FrontEnd,
    HiddenLayer,
    HighestScore,
    Levels,
    Pool,
    ResultLayout,
    Tanimoto,
    Value,
    Votes,
)
from ramnet.stages.stage import Saved
from tests.networks import random_integers, random_network, tanimoto_network

SCHEMA = Schema.uniform(1, [0, 1])
PROJECTION, ENCODER = Projection([[1]], [0]), Encoder([0, 0], [0, 0], [5, 9])
HIDDEN, VOTES = HiddenLayer([Node([0], [0, 1])]), Votes([Node([0], [0, 1], vote=0)], [0, 0])

CHANGED = {
    FrontEnd: (
        FrontEnd(4, [FilterBank([[[1]]])], [Pool(1, 0, 0, 0, 2)]),
        {"window": 5, "banks": [FilterBank([[[2]]])], "pools": [Pool(1, 0, 0, 0, 3)]},
    ),
    Convolutions: (
        Convolutions(2, 2, Levels([0], [0], 4), [Convolution([[[[1]]]], Levels([0], [0], 4))]),
        {
            "height": 3,
            "width": 3,
            "pixels": Levels([1], [0], 4),
            "layers": [Convolution([[[[1]]]], Levels([0], [1], 4))],
        },
    ),
    Projection: (PROJECTION, {"matrix": [[2]], "offset": [1], "shift": 1}),
    Encoder: (ENCODER, {"sources": [0, 1], "tests": [0, 1], "operands": [5, 8]}),
    HiddenLayer: (HIDDEN, {"nodes": [Node([0], [1, 0])]}),
    Votes: (VOTES, {"nodes": [Node([0], [0, 1], vote=1)], "bias": [0, 1]}),
    HighestScore: (HighestScore(), {}),
    ClearLead: (ClearLead(), {}),
    Bleaching: (Bleaching(2), {"levels": 3}),
    BestCluster: (BestCluster([0, 1, 0]), {"owners": [0, 1, 1]}),
    Value: (Value([3]), {"fraction_bits": [-3]}),
    Alarm: (Alarm(), {}),
    Tanimoto: (Tanimoto([1, 2]), {"template_sizes": [1, None]}),
}
"""An example of each stage, and another value for each of its fields."""


def saved(stage):
    settings, tensors = stage.save()
    return settings, {name: tensor.tolist() for name, tensor in tensors.items()}


@pytest.mark.parametrize("kind", STAGES)
def test_every_field_of_a_stage_is_saved_and_so_hashed(kind):
    stage, changes = CHANGED[kind]
    fields = {field.name for field in dataclasses.fields(kind)} - {"projection"}  # In a chain it is a stage itself.
    assert set(changes) == fields
    assert saved(kind.load(stage.save())) == saved(stage)
    for name, value in changes.items():
        assert saved(dataclasses.replace(stage, **{name: value})) != saved(stage)


def test_format_1_takes_nothing_that_it_has_no_name_for():
    parts = [(stage.kind, stage.save()) for stage in (ENCODER, VOTES, HighestScore())]
    assert format1.join(parts)
    assert format1.join([*parts[:2], ("highest score", Saved({"least_margin": 2}, {}))]) is None
    assert format1.join([*parts[:2], ("highest score", Saved({}, {"margins": np.zeros(2, int)}))]) is None
    assert format1.join([("filter", Saved({}, {})), *parts]) is None


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ([ENCODER, VOTES], "last stage must be an output"),
        ([VOTES, HighestScore()], "votes stage reads bits or hidden, but is given integers"),
        ([PROJECTION, PROJECTION, ENCODER, VOTES, HighestScore()], "is given values"),
        ([ENCODER, VOTES, HighestScore(), HighestScore()], "is given decisions"),
        ([Encoder([0], [0], [0], PROJECTION), VOTES, HighestScore()], "a stage of its own"),
        ([ENCODER, VOTES, Tanimoto([1, 1])], "each of the 3 scores"),
        ([ENCODER, Votes(VOTES.nodes, [0, 0, 0]), Tanimoto([1])], "a template size for each class"),
        ([ENCODER, Votes(VOTES.nodes, [0, -1, 0]), Tanimoto([1, 1])], "scores of 0 or more"),
    ],
)
def test_stages_that_do_not_fit_together_are_refused(stages, message):
    with pytest.raises(InputError, match=message):
        Network.from_stages(SCHEMA, stages)


@given(st.integers(0, 2**32))
def test_the_chain_and_the_constructor_are_two_views_of_one_network(seed):
    network = random_network(seed)
    assert Network.from_stages(network.schema, network.stages) == network
    assert Network(network.schema, network.encoder, network.nodes, network.bias, network.hidden) == network
    steps = network.trace_integers(random_integers(network, 9, seed)).steps
    for (stage, _, outputs), ranges in zip(steps, network.ranges[1:], strict=True):
        columns = outputs.reshape(9, -1).T
        assert all(low <= min(each) and max(each) <= high for each, (low, high) in zip(columns, ranges, strict=True))
        assert stage.describe()


@given(st.integers(0, 2**32))
def test_r7_tanimoto_picks_the_least_distance_and_the_first_of_equals(seed):
    network = tanimoto_network(seed)
    integers = np.vstack([random_integers(network, 12, seed), np.zeros(len(network.nodes), np.uint8)])
    templates = np.array([node.table.entries[1, :-1] for node in network.nodes]).T
    wanted = []
    for x in integers:
        distances = {
            index: Fraction(int((x ^ templates[index]).sum()), int((x | templates[index]).sum()) or 1)
            for index in network.output.templates
        }
        wanted.append(min(distances, key=distances.get))
    assert network.trace_integers(integers).decisions.tolist() == network.decide(integers).tolist() == wanted


def test_tanimoto_is_exact_where_floats_are_not():
    top = 2**31 - 1
    scores = np.array([[top - 2, top - 1, 0]], dtype=np.int32)
    assert Tanimoto([top - 1, top]).apply(scores).tolist() == [1]


def header_of(path):
    with safe_open(path, framework="numpy") as stored:
        return json.loads(stored.metadata()["ramnet"])


def test_a_model_is_saved_in_the_earliest_format_that_holds_it(tmp_path):
    for network, format in (random_network(0), 1), (tanimoto_network(0), 2):
        network.save(tmp_path / "m")
        assert header_of(tmp_path / "m")["format"] == format
        assert Network.load(tmp_path / "m") == network


def test_a_file_with_an_unknown_stage_is_refused_by_name(tmp_path):
    tanimoto_network(0).save(tmp_path / "m")
    header, tensors = header_of(tmp_path / "m"), safetensors.numpy.load_file(tmp_path / "m")
    header["model"]["stages"].insert(0, {"kind": "wavelet", "settings": {}})
    safetensors.numpy.save_file(tensors, tmp_path / "later", metadata={"ramnet": json.dumps(header)})
    with pytest.raises(InputError, match=r"does not know, 'wavelet'\. Upgrade ramnet"):
        Network.load(tmp_path / "later")


@pytest.mark.parametrize("stored", sorted(Path(__file__).parent.glob("stored/*.ramnet")), ids=lambda path: path.stem)
def test_a_stored_model_is_saved_again_byte_for_byte(tmp_path, stored):
    Network.load(stored).save(tmp_path / "m")
    assert (tmp_path / "m").read_bytes() == stored.read_bytes()


def test_the_layout_of_a_result():
    layout = ResultLayout.of(["score_a", "score_b"])
    packed = np.vstack([layout.pack(np.array([258]), np.array([[-2, 7]])), layout.flagged()])
    assert packed.tolist() == [[2, 1, 0, 0, 254, 255, 255, 255, 7, 0, 0, 0], [0, 0, 1, *[0] * 9]]
    padded = np.pad(packed, [(0, 0), (0, 4)])
    assert [each.tolist() for each in layout.unpack(padded)] == [[258, 0], [False, True], [[-2, 7], [0, 0]]]
    assert not layout.has_stray_bits(padded).any()
    padded[0, 2], padded[1, 12] = 2, 1
    assert layout.has_stray_bits(padded).all()


@pytest.mark.parametrize("thresholds", [[[0.25, 0.5, 0.75]] * 2, [[3, 7.2, 7.9], [1]], [[0.31], [0.47]]])
@pytest.mark.parametrize("kind", ["integer", "real"])
def test_thresholds_that_the_rule_cannot_tell_apart_are_refused(thresholds, kind):
    arrays = {"wiring": [[0]], "tables": [[0, 1]], "votes": [1], "thresholds": thresholds}
    with pytest.raises(InputError, match=r"cannot tell the thresholds .* apart") as refusal:
        Network.from_arrays(Schema.uniform(2, "ab", kind=kind), **arrays)
    advised = int(str(refusal.value).split("fraction_bits=")[1].split()[0])
    assert Network.from_arrays(Schema.uniform(2, "ab", kind="real", fraction_bits=advised), **arrays)


@pytest.mark.parametrize("thresholds", [[[0.5], [0.5]], [[5, 5], [-0.5, 2.5]], [[-7, -1, 255, 300], [1]]])
def test_thresholds_between_or_beyond_the_integers_are_taken(thresholds):
    network = Network.from_arrays(Schema.uniform(2, "ab"), [[0]], [[0, 1]], votes=[1], thresholds=thresholds)
    X = np.arange(256).repeat(2).reshape(-1, 2)
    assert network.trace(X).bits.tolist() == [[x > t for each in thresholds for t in each] for x in range(256)]


@pytest.mark.parametrize("convert", [np.array, lambda rows: np.array(rows, dtype=object), pd.DataFrame])
def test_lost_fractions_are_counted(convert):
    schema = Schema([Input("a"), Input("b", kind="real"), Input("c", kind="real", fraction_bits=1)], "ab", named=False)
    converted = schema.convert(convert([[0.5, 0.5, 0.3], [2.0, 300.5, 0.3], [np.nan, 7.25, 0.3]]))
    assert (converted.rounded, converted.saturated, converted.filled) == (3, 1, 1)


def test_what_is_not_one_network_is_refused_with_the_reason():
    X, y = [[0], [1], [0], [1]], [0, 1, 0, 1]
    for model, reason in [
        (make_pipeline(StandardScaler(), BayesClassifier()).fit(X, y), "Pipeline .* outside the network"),
        (BayesClassifier(), "not fitted"),
        (GridSearchCV(BayesClassifier(), {"alpha": [1]}, cv=2).fit(X, y), "best_estimator_"),
        ("model.ramnet", "Network.load"),
    ]:
        with pytest.raises(InputError, match=reason):
            as_network(model)
