"""The learned method's hidden layer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from sklearn.datasets import load_digits

from ramnet import InputError, LearnedNTupleClassifier
from ramnet.learn.learned.batch import Batch
from ramnet.learn.learned.hidden import LayeredBackfit
from ramnet.learn.learned.loss import Flip, SoftmaxLoss

X, Y = load_digits(return_X_y=True)
X = X.astype(np.uint8)


def packed(bits):
    return np.packbits(bits, axis=-1, bitorder="little").view(np.uint64)


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.integers(1, 7))
def test_a_hidden_bits_deltas_follow_the_loss_before_and_after_it_flips(seed, n_readers):
    rng, n_rows, loss = np.random.default_rng(seed), 512, SoftmaxLoss(3.0, 1.0, 30, np.ones(3))
    scores, targets = rng.integers(8, 20, (n_rows, 3)), rng.integers(3, size=n_rows)
    bits, flipped_rows = rng.random((2, n_rows)) < 0.5
    classes, changes = np.sort(rng.integers(3, size=n_readers)), rng.integers(-1, 2, (n_readers, n_rows))
    moves = changes.T @ np.eye(3, dtype=int)[classes]
    batch = Batch(np.arange(n_rows, dtype=np.uint32), rng.random(n_rows, dtype=np.float32))

    def losses(scores):
        return -log_softmax((scores - np.eye(3)[targets]) / 3, axis=1)[np.arange(n_rows), targets]

    def check(scores, moves, changes, bits):
        deltas, flip = np.empty(n_rows, np.float32), Flip(classes, packed(changes > 0), packed(changes < 0))
        total = gradients.of_hidden_bit(flip, packed(bits), deltas)
        rise = 2 * np.tanh((losses(scores + moves) - losses(scores)) / 2)  # 2·(r − 1) / (r + 1)
        assert_allclose(deltas, np.where(bits, -rise, rise) * batch.weights, atol=1e-5)
        assert total == pytest.approx(np.abs(deltas).sum(), rel=1e-4)
        return flip

    gradients = loss.gradients(scores, targets, batch)
    gradients.start_round()
    gradients.flip_hidden_bit(check(scores, moves, changes, bits), packed(flipped_rows))
    signs = np.where(flipped_rows, -1, 1)
    check(scores + moves * flipped_rows[:, None], moves * signs[:, None], changes * signs, bits ^ flipped_rows)


def test_a_hidden_layer_learns_a_rule_of_more_bits_than_the_voters_can_read():
    bits = (np.random.default_rng(0).random((8000, 18)) < 0.25).astype(np.uint8)
    labels = bits.reshape(-1, 6, 3).any(axis=2).sum(axis=1) > 3
    flat, layered = (
        LearnedNTupleClassifier(2, n_hidden_nodes=count, entry_bits=1).fit(bits[:6000], labels[:6000])
        for count in (0, 12)
    )
    assert not flat.network_.hidden and len(layered.network_.hidden) == 1
    assert layered.score(bits[6000:], labels[6000:]) > flat.score(bits[6000:], labels[6000:]) + 0.1


@pytest.mark.parametrize("tuple_size", [2, 6, 8])
def test_the_network_gives_the_scores_that_the_search_saw(tuple_size, monkeypatch):
    seen, prune = [], LayeredBackfit.prune

    def prune_and_score(search, *arguments):
        prune(search, *arguments)
        nodes = [(c, *voter) for c, voters in enumerate(search.voters) for voter in voters]
        bits = np.unpackbits(np.hstack(list(search._pool.patterns)).view(np.uint8), axis=1, bitorder="little")
        bits = bits[: len(X), : search._pool.n_bits]
        bits = np.column_stack([bits, *(t[bits[:, w] @ (1 << np.arange(len(w)))] for w, t in search.hidden)])
        seen.append(sum(np.outer(t[bits[:, w] @ (1 << np.arange(len(w)))], np.eye(10)[c]) for c, w, t in nodes))

    monkeypatch.setattr(LayeredBackfit, "prune", prune_and_score)
    network = LearnedNTupleClassifier(30, n_hidden_nodes=25, tuple_size=tuple_size).fit(X, Y).network_
    scores = network.scores(X)
    assert_array_equal(scores - scores[:, :1], seen[0] - seen[0][:, :1])
    assert 0 < sum(len(node.wires) > 1 for node in network.hidden[0]) <= 25
    assert {wire for node in network.nodes for wire in node.wires} == set(range(len(network.hidden[0])))


def test_giving_unread_hidden_nodes_a_bit_to_copy_changes_no_score(monkeypatch):
    employ, n_read = LayeredBackfit._employ_unread_nodes, []

    def employ_and_compare(search):
        before = search.scores.copy()
        employ(search)
        search.load(search.voters, search.hidden)
        assert_array_equal(search.scores, before)
        n_read.append(np.count_nonzero(search._uses[search._pool.n_bits :]))

    monkeypatch.setattr(LayeredBackfit, "_employ_unread_nodes", employ_and_compare)
    LearnedNTupleClassifier(30, n_hidden_nodes=25).fit(X, Y)
    assert n_read and set(n_read) == {25}


def test_the_model_is_the_same_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr("ramnet.learn.learned.backfit.THREADED_ROWS", 0)
    one, three = (LearnedNTupleClassifier(20, n_hidden_nodes=9, n_jobs=n).fit(X, Y).network_ for n in (1, 3))
    assert one.hidden and one.hash == three.hash


def test_more_hidden_nodes_than_bits_train():
    bits = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 50)
    labels = bits[:, 0] ^ bits[:, 1]
    assert LearnedNTupleClassifier(2, n_hidden_nodes=600).fit(bits, labels).score(bits, labels) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_hidden_nodes": -1}, "number of hidden nodes"),
        ({"n_hidden_nodes": 10**6}, "number of hidden nodes"),
        ({"n_hidden_nodes": 5, "entry_bits": 3}, "only 1-bit tables learn with a hidden layer"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        LearnedNTupleClassifier(20, **options).fit(X, Y)
