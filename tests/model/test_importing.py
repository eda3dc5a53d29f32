"""Imported models against their sources' own rules, and the files that must be refused."""

import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ramnet import InputError, Network
from ramnet.errors import CheckFailed
from ramnet.importing import from_catboost, from_difflogic, from_dwn, from_json, from_torchlogix
from ramnet.importing.files import read_model
from ramnet.stages import BestCluster, Bleaching
from ramnet_sim.export.description import describe
from tests import sources
from tests.model.test_model_file import STORED
from tests.networks import random_network, wisard_network
from tests.sources import NAMES, Sequential, catboost_model, catboost_sums, group_sum, rows, save_for_ramnet, written

SEEDS = st.integers(0, 2**32)
few = settings(max_examples=15)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sources")


@few
@given(SEEDS, st.booleans())
def test_catboost_classes_are_all_kept(folder, seed, with_data):
    model, X = catboost_model(seed), rows(seed)
    X[::7, 1] = X[::5, 2] = np.nan
    network = from_catboost(written(model, folder / "m.json"), X if with_data else None)
    kept = network.predict(X) == np.array(["worn", "good", "scrap"])[catboost_sums(model, X).argmax(axis=1)]
    assert network.notes["kept"] == kept.mean() == 1 if with_data else kept.mean() > 0.99
    assert network.schema.titles == NAMES


@pytest.mark.parametrize("cut", [0.5, 0.3])
def test_one_catboost_score_decides_between_two_classes_at_its_threshold(folder, cut):
    model, X = catboost_model(1, "Logloss", 1, [7, 3]), rows(1)
    model["model_info"]["binclass_probability_threshold"] = str(cut)
    is_second = 1 / (1 + np.exp(-catboost_sums(model, X)[:, 0])) > cut
    assert 0 < is_second.mean() < 1
    assert_array_equal(from_catboost(written(model, folder / "m.json"), X).predict(X), np.where(is_second, 3, 7))


@few
@given(SEEDS, st.sampled_from([1, 3]), st.sampled_from([1e-6, 1, 1e6]))
def test_catboost_values_stay_within_a_hundredth_of_their_deviation(folder, seed, n_targets, scale):
    model, X = catboost_model(seed, "MultiRMSE", n_targets, None), rows(seed)
    model["scale_and_bias"] = scale, [100 * scale] * n_targets
    values = catboost_sums(model, X)
    errors = from_catboost(written(model, folder / "m.json"), X).predict(X).reshape(values.shape) - values
    assert (np.abs(errors) <= values.std(axis=0) / 100).all()


def test_one_hot_categories_are_matched_by_name(folder):
    model = catboost_model(2, "RMSE", 1, None, categorical=True)
    X = pd.DataFrame(rows(2), columns=NAMES).assign(finish=np.resize(["gloss", "matt", "raw"], 400))
    network = from_catboost(written(model, folder / "m.json"), X, entry_bits=20)
    assert_allclose(network.predict(X.iloc[:, ::-1]), catboost_sums(model, X.to_numpy())[:, 0], atol=1e-4)


def test_the_least_width_is_chosen_and_a_narrower_one_fails(folder):
    path, X = written(catboost_model(3), folder / "m.json"), rows(3)
    network = from_catboost(path, X)
    *narrower, (width, kept) = network.notes["kept_by_entry_bits"].items()
    assert kept == 1 > max(share for _, share in narrower)
    assert max(node.table.entry_bits for node in network.nodes) == int(width)
    with pytest.raises(CheckFailed, match=r"of 400 answers are kept, which is under 99%.*--min-kept"):
        from_catboost(path, X, entry_bits=2)
    assert from_catboost(path, X, entry_bits=2, min_kept=0.5).notes["kept"] == narrower[0][1]


def thermometer(seed):
    return sources.binarization(np.sort(rows(seed, 400)[:4].T.astype(np.float32)))


def answers(model, X):
    return np.array([model(row).argmax() for row in X])


@few
@given(SEEDS, st.booleans(), st.booleans())
def test_a_dwn_keeps_every_answer(folder, seed, ste, shuffled):
    rng, X, encoder = np.random.default_rng(seed), rows(seed)[:60], thermometer(seed)
    layers = [sources.dwn_layer(rng, 12, 20, learned=True), sources.dwn_layer(rng, 20, 14, ste=ste)]
    model = Sequential([*layers, group_sum(3, rng.permutation(14) if shuffled else None)])
    save_for_ramnet(folder / "m.npz", model, [3], thresholds=encoder.get_thresholds())
    assert_array_equal(from_dwn(folder / "m.npz", X).predict(X), answers(Sequential([encoder, *model]), X))


@few
@given(SEEDS)
def test_a_difflogic_network_keeps_every_score_with_fewer_nodes(folder, seed):
    rng, X = np.random.default_rng(seed), np.arange(64)[:, None] >> np.arange(6) & 1
    layers = [sources.difflogic_layer(rng, n_in, 30) for n_in in (6, 30, 30)]
    save_for_ramnet(folder / "m.npz", model := Sequential([*layers, group_sum(3)]), [6])
    network = from_difflogic(folder / "m.npz")
    assert_array_equal(network.scores(X), [model(row) for row in X.tolist()])
    assert network.n_nodes < network.notes["source_nodes"] == 90
    for layer, readers in zip(network.hidden, network.layers[1:], strict=True):
        tables = {(node.wires, *(node.table.entries ^ node.table.entries[0])) for node in layer}
        assert len(tables) == len(layer) == len({wire for node in readers for wire in node.wires})
        assert all(0 < node.table.entries.mean() < 1 for node in layer)


@few
@given(SEEDS, st.permutations(["b", "a", "c"]))
def test_a_torchlogix_network_keeps_every_answer_and_its_ties(folder, seed, labels):
    rng, X = np.random.default_rng(seed), rows(seed)[:60]
    layers = [sources.torchlogix_layer(rng, 12, 9, learned=True), sources.torchlogix_layer(rng, 9, 6)]
    model = Sequential([thermometer(seed), *layers, group_sum(3)])
    save_for_ramnet(folder / "m.npz", model, [3], classes=labels, columns=NAMES)
    network = from_torchlogix(folder / "m.npz", table := pd.DataFrame(X, columns=NAMES))
    assert_array_equal(network.predict(table.iloc[:, ::-1]), np.array(labels)[answers(model, X)])


def gates(path, *others):
    layer = sources.difflogic_layer(np.random.default_rng(0), 4, 12)
    save_for_ramnet(path, Sequential([*others, layer, group_sum(2)]), [4])
    return path


def test_safetensors_hold_the_same_model_as_an_npz(folder):
    arrays = dict(np.load(gates(folder / "m.npz")))
    metadata = {name: json.dumps(arrays.pop(name).tolist()) for name in ("layers", "shape", "k")} | {"format": "pt"}
    safetensors.numpy.save_file(arrays, folder / "m.safetensors", metadata)
    assert from_difflogic(folder / "m.safetensors") == from_difflogic(folder / "m.npz")


def assert_json_comes_back(network, folder):
    assert from_json(written(describe(network), folder / "m.json")).hash == network.hash


@given(SEEDS, st.sampled_from([random_network, wisard_network]))
def test_our_json_comes_back_with_its_hash(folder, seed, make):
    assert_json_comes_back(make(seed), folder)


def test_every_stage_comes_back_from_our_json(folder):
    stored = map(Network.load, STORED.glob("*.ramnet"))
    for network in *stored, wisard_network(1, Bleaching), wisard_network(1, BestCluster):
        assert_json_comes_back(network, folder)


def test_changed_json_needs_its_hash_deleted(folder):
    exported = describe(network := random_network(0))
    exported["bias"] = (network.bias + 1).tolist()
    with pytest.raises(InputError, match="delete its `hash`"):
        from_json(written(exported, folder / "m.json"))
    del exported["hash"]
    assert_array_equal(from_json(written(exported, folder / "m.json")).bias, network.bias + 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(trees=m.pop("oblivious_trees")), 'non-symmetric trees.*grow_policy="SymmetricTree"'),
        (lambda m: m["features_info"].update(ctrs=[{}]), "categorical statistics.*one_hot_max_size"),
        (lambda m: m["features_info"].pop("cat_features_hash"), "only the hashes of its categories.*pool="),
        (lambda m: m["model_info"]["params"]["loss_function"].update(type="Poisson"), "the loss Poisson.*RMSE"),
        (lambda m: m["oblivious_trees"][0]["leaf_values"].pop(), "truncated or damaged"),
        (lambda m: m["scale_and_bias"].__setitem__(0, float("nan")), "not a finite number"),
        (lambda m: m["scale_and_bias"].__setitem__(0, 0), "the same answer for every input"),
    ],
)
def test_a_catboost_model_that_is_no_network_is_refused_with_the_way_out(folder, change, message):
    change(model := catboost_model(2, categorical=True))
    with pytest.raises(InputError, match=message):
        from_catboost(written(model, folder / "m.json"))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def as_torch_saves(path, trap):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps(trap))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("m.json", lambda path, trap: path.write_bytes(pickle.dumps(trap))),
        ("m.pkl", lambda path, trap: path.write_bytes(pickle.dumps(trap, protocol=0))),
        ("m.pt", as_torch_saves),
        ("m.npz", lambda path, trap: np.savez(path, layers=np.array([trap]))),
    ],
)
def test_a_pickle_is_refused_and_never_run(tmp_path, name, save):
    save(tmp_path / name, Trap(tmp_path / "sprung"))
    with pytest.raises(InputError, match=r"a pickle.*can run any code.*docs/how-to/import\.md"):
        read_model(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_other_files_and_layers_are_refused_by_name(folder):
    with pytest.raises(InputError, match=r"layer 0 is a LogicConv2d, which ramnet does not know.*dense layers"):
        read_model(gates(folder / "m.npz", sources.module("LogicConv2d", None)))
    with pytest.raises(InputError, match=r"a model of difflogic, and not of DWN\. Use from_difflogic"):
        from_dwn(gates(folder / "m.npz"))
    with pytest.raises(InputError, match="takes only 0 and 1, but column 2 holds 9"):
        from_difflogic(folder / "m.npz", [[0, 9, 1, 0]])
    with pytest.raises(InputError, match="a ramnet model already"):
        read_model(STORED / "format1.ramnet")
    np.savez(folder / "m.npz", weights=np.zeros((3, 16)))
    with pytest.raises(InputError, match="lacks 'layers', which a state dict alone does not hold"):
        read_model(folder / "m.npz")
    (folder / "m.cbm").write_bytes(b"CBM1" + bytes(40))
    with pytest.raises(InputError, match=r'binary format.*format="json"'):
        read_model(folder / "m.cbm")


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.99])
def test_a_truncated_file_is_named_as_one(folder, share):
    safetensors.numpy.save_file({"0.weights": np.zeros((99, 16))}, folder / "m.safetensors")
    for path in gates(folder / "m.npz"), written(catboost_model(0), folder / "m.json"), folder / "m.safetensors":
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
        with pytest.raises(InputError, match=r"truncated.*Copy or save it again"):
            read_model(path)
