"""ClusWiSARD, beside its rule written out with dictionaries."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from ramnet import ClusWisard, ClusWisardClassifier, Encoder, InputError, LimitError, Network, NTupleClassifier, Schema
from ramnet.stages import DenseTable, SparseTable

IRIS = load_iris(return_X_y=True)


def read(row, tuples):
    return [(index, *row[list(wires)]) for index, wires in enumerate(tuples)]


def plain_clusters(rows, tuples, most, min_score, interval, assign):
    """The rows of each cluster."""
    clusters = []
    for row in rows:
        written = [Counter(address for each in own for address in read(each, tuples)) for own in clusters]
        counts = [[each[address] for address in read(row, tuples)] for each in written]
        known = [np.count_nonzero(each) / len(tuples) for each in counts]
        likeness = [sum(each) / len(own) for each, own in zip(counts, clusters, strict=True)]
        accepting = [i for i, own in enumerate(clusters) if known[i] >= min(1, min_score + len(own) / interval)]
        if not accepting and len(clusters) < most:
            clusters.append([row])
        elif accepting and assign == "all":
            for index in accepting:
                clusters[index].append(row)
        else:
            merits = known if assign == "all" else likeness
            clusters[max(accepting or range(len(clusters)), key=merits.__getitem__)].append(row)
    return clusters


def on_bits(n_bits, classes=(0, 1)):
    return {"schema": Schema.uniform(n_bits, classes, bits=1), "thresholds": Encoder.thermometer([[0]] * n_bits)}


def noisy_patterns(n_rows, n_bits, seed):
    rng = np.random.default_rng(seed)
    patterns = rng.integers(2, size=(5, n_bits))
    return patterns[rng.integers(5, size=n_rows)] ^ (rng.random((n_rows, n_bits)) < 2 / n_bits)


@settings(max_examples=25)
@given(
    size=st.sampled_from([1, 3, 12, 13, 33, 64]),
    most=st.sampled_from([1, 2, 5, 65]),
    min_score=st.sampled_from([0, 0.3, 1]),
    interval=st.sampled_from([3, 40, math.inf]),
    assign=st.sampled_from(["one", "all"]),
    seed=st.integers(0, 99),
)
def test_scores_sizes_and_mental_images_follow_the_rule(size, most, min_score, interval, assign, seed):
    n_bits, y = 3 * size + 2, np.arange(90) % 2
    X, queries = np.split(noisy_patterns(100, n_bits, seed), [90])
    options = {"max_clusters": most, "min_score": min_score, "growth_interval": interval, "assign": assign}
    model = ClusWisardClassifier(size, shuffle=False, **options, **on_bits(n_bits)).fit(X[:70], y[:70])
    model.partial_fit(X[70:], y[70:])
    tuples, scores = model.mapping_, []
    for label in 0, 1:
        clusters = plain_clusters(X[y == label], tuples, most, min_score, interval, assign)
        assert model.cluster_sizes_[label].tolist() == list(map(len, clusters))
        assert_array_equal(model.mental_images()[label], [np.sum(own, axis=0) for own in clusters])
        seen = [{address for row in own for address in read(row, tuples)} for own in clusters]
        scores.append(np.array([[len(each.intersection(read(row, tuples))) for each in seen] for row in queries]))
    assert_array_equal(model.network_.scores(queries), np.hstack(scores))
    assert_array_equal(model.decision_function(queries), scores[1].max(axis=1) - scores[0].max(axis=1))
    assert type(model.network_.nodes[0].table) is (DenseTable if size <= 12 else SparseTable)


def test_one_cluster_for_each_class_is_plain_wisard():
    model = ClusWisardClassifier(6, max_clusters=1).fit(*IRIS)
    plain = NTupleClassifier(mapping=model.mapping_, bleach=1).fit(*IRIS)
    assert_array_equal(model.network_.scores(IRIS[0]), plain.network_.scores(IRIS[0]))


def test_clusters_learn_what_saturates_one_discriminator():
    X, blob = make_blobs(1600, centers=[[0, 0], [9, 9], [0, 9], [9, 0]], random_state=0)
    options = {"tuple_size": 1, "thresholds": [3, 4.5, 6]}
    one, several = (ClusWisardClassifier(max_clusters=n, **options).fit(X[:800], blob[:800] // 2) for n in (1, 4))
    assert one.score(X[800:], blob[800:] // 2) < 0.6 < 0.9 < several.score(X[800:], blob[800:] // 2)


def test_a_class_may_first_come_in_a_later_part(tmp_path):
    (X, y), model = IRIS, ClusWisardClassifier(6, schema=ClusWisardClassifier().fit_schema(*IRIS))
    model.partial_fit(X[50:], y[50:])
    assert 0 not in model.predict(X)
    assert not model.predict_proba(X)[:, 0].any()
    model.partial_fit(X[:50], y[:50]).network_.save(tmp_path / "m.ramnet")
    assert (Network.load(tmp_path / "m.ramnet").predict_proba(X[:50]).argmax(axis=1) == 0).all()
    with pytest.raises(InputError, match="only 10 samples"):
        ClusWisardClassifier().partial_fit(X[::15], y[::15])


def test_a_row_counts_for_its_weight():
    X, weights = noisy_patterns(80, 9, 0), np.arange(80) % 3 + 1
    model = ClusWisardClassifier(3, **on_bits(9)).fit(X, np.arange(80) % 2, sample_weight=weights)
    assert_array_equal(model.mental_images()[1].sum(axis=0), weights[1::2] @ X[1::2])
    assert model.cluster_sizes_[1].sum() == weights[1::2].sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tuple_size": 65}, "tuple size is 65.* 1 to 64"),
        ({"mapping": [[0] * 65]}, "tuple size is 65"),
        ({"mapping": "information"}, "random or listed"),
        ({"min_score": 30}, "minimum score is 30"),
        ({"growth_interval": 0}, "growth interval is 0"),
        ({"assign": "best"}, "assign is 'best'"),
        ({"tables": "bloom"}, "tables is 'bloom'"),
        ({"tuple_size": 40, "tables": "dense"}, "tuple size 40 needs .* Use sparse tables"),
    ],
)
@pytest.mark.parametrize("learner", [ClusWisard, ClusWisardClassifier])
def test_bad_settings_are_refused(learner, options, message):
    with pytest.raises((InputError, LimitError), match=message):
        learner(**options).fit(*IRIS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_clusterer_keeps_scikit_learns_conventions():
    check_estimator(ClusWisard())


@pytest.mark.parametrize("tables", ["dense", "sparse"])
def test_the_clusterers_entries_are_shares_of_its_rows(tables):
    X = noisy_patterns(100, 40, 0)
    model = ClusWisard(3, min_score=0.5, growth_interval=50, shuffle=False, tables=tables, **on_bits(40)).fit(X)
    clusters = plain_clusters(X, model.mapping_, 3, 0.5, 50, "one")
    assert_array_equal(model.mental_images(), [np.sum(own, axis=0) for own in clusters])
    for own, scores in zip(clusters, model.network_.scores(X).T, strict=True):
        counts = Counter(address for row in own for address in read(row, model.mapping_))
        assert scores.tolist() == [sum(-(-127 * counts[a] // len(own)) for a in read(row, model.mapping_)) for row in X]


def test_the_clusterer_finds_how_many_patterns_there_are():
    rng, truth = np.random.default_rng(0), np.arange(300) % 5
    X = rng.integers(2, size=(5, 200))[truth] ^ (rng.random((300, 200)) < 0.02)
    model = ClusWisard(50, min_score=0.5, growth_interval=math.inf).fit(X)
    assert (model.network_.classes, model.cluster_sizes_.tolist()) == ((0, 1, 2, 3, 4), [60] * 5)
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_a_lone_cluster_is_the_answer_for_everything():
    model = ClusWisard().fit(np.ones((9, 2)))
    assert model.predict([[1, 1], [0, 0]]).tolist() == [0, 0]
    assert model.cluster_sizes_.tolist() == [9]
