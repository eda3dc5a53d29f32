"""Classes that a first model reserves, and that a later one names."""

import pickle

import numpy as np
import pytest

from ramnet import BayesClassifier, InputError, Network, Schema
from ramnet_hdl import Options
from ramnet_hdl.folded import Capacity


def write(path, labels):
    """Each label has a cluster of its own, in the order given."""
    rng = np.random.default_rng(0)
    rows = [(*rng.integers(10, size=2) + 40 * index, label) for index, label in enumerate(labels) for _ in range(30)]
    path.write_text("a,b,label\n" + "".join(f"{a},{b},{label}\n" for a, b, label in rng.permutation(rows)))
    return path


@pytest.mark.parametrize(
    "labels, method",
    [
        (["good", "worn", "cracked", "bent"], ["--entry-bits", 1, "--nodes", 16]),
        (["good", "worn", "cracked", "bent"], ["--entry-bits", 8, "--nodes", 16]),
        ([5, 7, 2, 1], ["--method", "ntuple", "--tuple-size", 4]),
        ([5, 7, 2, 1], ["--method", "bayes"]),
    ],
)
def test_later_models_name_them_and_fit_the_first_ones_core(ramnet, tmp_path, labels, method):
    paths = [tmp_path / f"{count}.ramnet" for count in (2, 3, 4)]
    data = [write(tmp_path / f"{count}.csv", labels[:count]) for count in (2, 3, 4)]
    ramnet("train", data[0], "-o", paths[0], "--spare-classes", 2, "--input-bits", 8, *method)
    assert "of spare 1, with index 2" in ramnet("train", data[1], "-o", paths[1], "--like", paths[0]).err
    ramnet("train", data[2], "-o", paths[2], "--like", paths[1])
    first, second, third = map(Network.load, paths)
    assert first.classes == (*labels[:2], "spare 1", "spare 2") and second.classes == (*labels[:3], "spare 2")
    assert third.classes == tuple(labels)
    everywhere = np.mgrid[0:256:5, 0:256:5].reshape(2, -1).T
    assert set(first.predict(everywhere)) == set(labels[:2]) and "spare 2" not in set(second.predict(everywhere))
    for encoder in True, False:
        assert Schema.from_dict(Options(encoder=encoder).core_network(third).schema.to_dict()).classes == third.classes
    capacity = Capacity.of(first, Options(arch="folded", reloadable=True, max_nodes=64, max_tuple_size=8))
    for network, path, rows in zip((first, second, third), paths, data, strict=True):
        capacity.check(network)
        ramnet("evaluate", path, rows, "--min-accuracy", 0.9)
    too_many = write(tmp_path / "5.csv", [*labels, 9])
    assert "free spare classes are 0" in ramnet("train", too_many, "-o", paths[0], "--like", paths[2], status=2).err


def test_one_cannot_win_whichever_class_is_held_back_by_its_bias():
    schema = Schema.uniform(1, "ab").with_spare_classes(1)
    *real, spare = BayesClassifier(schema=schema).fit([[0]] * 9 + [[9], [20]], [*"a" * 10, "b"]).network_.score_ranges
    assert all(spare[1] < lowest for lowest, _ in real)


def test_only_their_number_is_in_the_hash():
    plain = Schema.uniform(1, ["a", "b"])
    one, two = plain.with_spare_classes(1), plain.with_spare_classes(2)
    named = one.with_classes_named(["c"])
    assert named.hash == one.hash == pickle.loads(pickle.dumps(named)).select([0]).hash
    assert len({plain.hash, one.hash, two.hash, Schema.uniform(1, ["a", "b", "c"]).hash}) == 4
    assert named != Schema.uniform(1, ["a", "b", "c"]) and "spare_classes" not in plain.to_dict()


def test_an_estimator_keeps_its_classes_sorted():
    schema = Schema.uniform(1, [5, 7]).with_spare_classes(1).with_classes_named([2])
    fit = BayesClassifier(schema=schema).fit([[0], [9], [20]], [5, 7, 2])
    assert fit.classes_.tolist() == [2, 5, 7] and fit.predict_proba([[20]]).argmax() == 0


def test_what_is_refused():
    with pytest.raises(InputError, match="only a classifier"):
        Schema.uniform(1, targets=["y"]).with_spare_classes(1)
    with pytest.raises(InputError, match="like a spare class"):
        Schema.uniform(1, ["Spare 1", "used"]).with_spare_classes(1)
    with pytest.raises(InputError, match="spare classes"):
        Schema.from_dict({"inputs": [{"name": "x"}], "classes": ["a", "b"], "spare_classes": 3})
