"""The learned method: its beam, its kernels beside plain versions, and what users rely on."""

import itertools
import threading
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import log_loss

from ramnet import Encoder, InputError, LearnedNTupleClassifier, NTupleClassifier, Schema
from ramnet.engine.planes import PlaneEncoder
from ramnet.engine.voting import Voting
from ramnet.features.cost import comparator_luts
from ramnet.learn.beam import beams, select
from ramnet.learn.learned import copies, kernels, settings
from ramnet.learn.learned.batch import draw_batch
from ramnet.learn.learned.loss import SoftmaxLoss
from ramnet.learn.learned.swaps import best_swaps
from ramnet.learn.learned.transposing import columns_of, patterns_of

X, Y = load_digits(return_X_y=True)
X = X.astype(np.uint8)
TRAIN, TEST = (X[::2], Y[::2]), (X[1::2], Y[1::2])
A1, A2, B1 = (0.9, (0, 1)), (0.8, (0, 2)), (0.7, (3, 4))
seeds = st.integers(0, 2**32)
one_bit = partial(LearnedNTupleClassifier, entry_bits=1)


@pytest.fixture(scope="module")
def fitted():
    return one_bit(200).fit(*TRAIN)


def test_the_sibling_cap_of_the_worked_example():
    assert select([[A1, A2], [B1]], 2, siblings=1) == [A1, B1]
    assert select([[A1, A2], [B1]], 2) == [A1, A2]


def test_skipped_siblings_fill_the_room_left_and_sets_count_once():
    assert select([[A1, A2], [(0.85, (1, 0)), B1]], 3, siblings=1) == [A1, A2, B1]


def test_a_wider_beam_finds_what_hill_climbing_misses():
    worth = {(0,): 2, (1,): 1, (2,): 0, (0, 1): 2, (0, 2): 2, (1, 2): 5}

    def expand(parent):
        children = (tuple(sorted({*parent, bit})) for bit in range(3) if bit not in parent)
        return [(worth[child], child) for child in children if child in worth]

    assert [list(beams((), expand, width))[-1][0] for width in (1, 2)] == [(2, (0, 1)), (5, (1, 2))]


def layouts(bits):
    n_bits = bits.shape[1]
    patterns = patterns_of(PlaneEncoder(Encoder.thermometer([[0]] * n_bits), [(0, 1)] * n_bits)(bits))
    return patterns, columns_of(patterns, np.arange(len(bits), dtype=np.uint32), 1)


def plain_cells(bits, wires):
    return bits[:, wires] @ (1 << np.arange(len(wires)))


def unpacked(words):
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")


@given(seeds, st.sampled_from([1, 64, 65, 513]))
def test_transposing_keeps_every_bit(seed, n_bits):
    rng = np.random.default_rng(seed)
    bits, rows = rng.integers(2, size=(1024, n_bits), dtype=np.uint8), rng.integers(1024, size=512, dtype=np.uint32)
    patterns, _ = layouts(bits)
    assert_array_equal(unpacked(np.hstack(list(patterns)))[:, :n_bits], bits)
    assert_array_equal(unpacked(columns_of(patterns, rows, 2))[:n_bits], bits[rows].T)


@given(seeds, st.integers(1, 8))
def test_votes_and_sums_equal_plain_ones(seed, size):
    rng = np.random.default_rng(seed)
    bits, wires = rng.integers(2, size=(4608, 20), dtype=np.uint8), rng.permutation(20)[:size].astype(np.uint32)
    table, deltas = rng.integers(2, size=1 << size, dtype=np.uint8), rng.integers(-9, 9, 4608).astype(np.float32)
    (_, columns), cells = layouts(bits), plain_cells(bits, wires)
    assert_array_equal(unpacked(kernels.votes_of(columns, wires, table)), table[cells])
    assert_array_equal(kernels.cell_sums(columns, wires, deltas), np.bincount(cells, deltas, 1 << size))


@given(seeds, st.integers(1, 8))
def test_the_scores_of_nodes_given_as_arrays_equal_plain_ones(seed, size):
    rng = np.random.default_rng(seed)
    bits, votes = rng.integers(2, size=(600, 20), dtype=np.uint8), rng.integers(3, size=9)
    wires, tables = rng.integers(20, size=(9, size)), rng.integers(2, size=(9, 1 << size), dtype=np.uint8)
    planes = PlaneEncoder(Encoder.thermometer([[0]] * 20), [(0, 1)] * 20)(bits)
    plain = np.column_stack([table[plain_cells(bits, own)] for own, table in zip(wires, tables, strict=True)])
    assert_array_equal(Voting.of_arrays(wires, tables, votes, 3)(planes, 600), plain @ np.eye(3)[votes])


@given(seeds, st.integers(1, 8), st.integers(1, 5))
def test_the_best_swaps_equal_trying_every_one(seed, size, count):
    rng = np.random.default_rng(seed)
    bits, wires = rng.integers(2, size=(512, 24), dtype=np.uint8), rng.permutation(24)[:size].astype(np.uint32)
    rows = rng.permutation(512)[: rng.integers(1, 512)].astype(np.uint32)
    times = (rng.integers(1, 40, len(rows)) * rng.choice([-1, 1], len(rows))).astype(np.int16)
    prices = np.append(rng.integers(64, size=24) / 16, np.full(488, np.inf))

    def score(place, bit):
        changed = np.where(np.arange(size) == place, bit, wires)
        return np.abs(np.bincount(plain_cells(bits[rows], changed), times)).sum() - prices[changed].sum()

    patterns, columns = layouts(bits)
    found = best_swaps(patterns, columns, np.arange(512, dtype=np.uint32), rows, times, wires, 0, prices, count)
    scores, places, new = zip(*found, strict=True)
    every = [score(place, bit) for place in range(size) for bit in range(24) if bit not in wires]
    assert list(scores) == sorted(every, reverse=True)[:count] == list(map(score, places, new))


def test_gradients_are_the_probability_halfway_less_the_truth():
    rng = np.random.default_rng(0)
    scores, targets, votes = rng.integers(9, size=(512, 3)), rng.integers(3, size=512), rng.integers(2, size=512)
    chosen, weights = SoftmaxLoss(2.1, 2.25, 9, np.ones(3)), np.ones(512, np.float32)
    gradients = chosen.gradients(scores.astype(np.int8), targets, draw_batch(weights, weights, 512, rng))
    deltas, packed = np.empty(512, np.float32), np.packbits(votes, bitorder="little").view(np.uint64)
    gradients.start_round()
    gradients.of_vote(0, packed, deltas)
    logits = scores - chosen.margin * np.eye(3)[targets] + np.outer(0.5 - votes, [1, 0, 0])
    assert_allclose(deltas, softmax(logits / chosen.temperature, axis=1)[:, 0] - (targets == 0), atol=1e-5)


def test_a_batch_weighs_as_much_as_the_rows_that_it_stands_for():
    rng = np.random.default_rng(0)
    scores, targets = rng.integers(9, size=(200_000, 3), dtype=np.int8), rng.integers(3, size=200_000)
    weights = (targets > 0).astype(np.float32)
    importance = SoftmaxLoss(2.1, 2.25, 9, np.ones(3)).importance(scores, targets, weights)
    batch = draw_batch(importance, weights, 20_000, rng)
    assert len(batch.rows) < 21_000
    assert_allclose(np.bincount(targets[batch.rows], batch.weights), np.bincount(targets, weights), rtol=0.05)


def test_learned_wiring_beats_random_wiring_of_five_times_the_size(fitted):
    assert fitted.network_.n_nodes <= 200
    assert fitted.score(*TEST) > max(0.95, NTupleClassifier(6, n_tuples=100).fit(*TRAIN).score(*TEST))


def test_probabilities_agree_with_the_decision_and_are_calibrated(fitted):
    probabilities = fitted.predict_proba(TEST[0])
    assert_array_equal(probabilities.argmax(axis=1), fitted.predict(TEST[0]))
    assert abs(probabilities.max(axis=1).mean() - fitted.score(*TEST)) < 0.04
    assert log_loss(TEST[1], probabilities) < 0.2


@pytest.mark.parametrize(
    "options", [*({"tuple_size": size} for size in (2, 4, 8)), {"beam_width": 4}, {"beam_width": 4, "siblings": 1}]
)
def test_every_setting_trains(options):
    learner = one_bit(200, **options).fit(*TRAIN)
    assert max(len(node.wires) for node in learner.network_.nodes) == options.get("tuple_size", 6)
    assert learner.score(*TEST) > 0.9


def test_knowing_the_cost_of_comparators_saves_a_quarter_of_them(fitted, monkeypatch):
    monkeypatch.setattr("ramnet.learn.learned.one_bit.comparator_luts", lambda encoder, *_: np.zeros(len(encoder)))
    networks = fitted.network_, one_bit(200).fit(*TRAIN).network_
    thrifty, careless = (comparator_luts(each.encoder, each.schema.ranges, 6).sum() for each in networks)
    assert thrifty < 0.75 * careless
    assert all(len(each.used_bits) == len(each.encoder) for each in networks)


def test_nodes_and_wires_that_do_not_pay_are_dropped():
    table = np.random.default_rng(0).integers(256, size=(2000, 6))
    assert one_bit(40).fit(np.zeros_like(table), table[:, 0] > 99).network_.n_nodes == 1
    table[:, 0] &= 0b1000_1111
    easy = one_bit(40).fit(table, table[:, 0] > 127)
    assert easy.score(table, table[:, 0] > 127) == 1
    assert sum(len(node.wires) for node in easy.network_.nodes) < 40 * 3


def test_augmenting_helps_on_shifted_images():
    def framed(images, shift):
        return np.roll(np.pad(images.reshape(-1, 8, 8), [(0, 0), (2, 2), (2, 2)]), shift, axis=2).reshape(-1, 144)

    plain, augmented = (
        one_bit(200, image_shape=(12, 12), augment=augment)
        .fit(framed(TRAIN[0], 0), TRAIN[1])
        .score(framed(TEST[0], 1), TEST[1])
        for augment in (False, True)
    )
    assert augmented > plain + 0.15


def test_copies_keep_to_the_range_and_leave_categories_and_gaps_alone():
    rng = np.random.default_rng(0)
    rules = [{"name": "a"}, {"name": "b", "missing": None}, {"name": "c", "kind": "category", "categories": "xyz"}]
    schema = Schema.from_dict({"inputs": rules, "classes": [0, 1]})
    integers = np.stack([rng.choice(each, 500) for each in ([0, 9, 255], [0, 254, 255], [0, 1, 2])], 1).astype(np.uint8)
    moved = copies.jittered(schema, integers, rng.integers(500, size=(500, copies.NEIGHBOURS)), slice(0, 500), rng)
    assert_array_equal(moved[:, 1] == 255, integers[:, 1] == 255)
    assert_array_equal(moved[:, 2], integers[:, 2])
    assert 0 < np.abs(moved[:, 0] - integers[:, 0].astype(int)).max() <= 255 * copies.JITTER + 1


def test_an_interrupted_fit_leaves_the_best_model_so_far():
    def progress(task, done, total):
        if "validation" in task and done > total / 3:
            raise KeyboardInterrupt

    learner = one_bit(200)
    with pytest.raises(KeyboardInterrupt):
        learner.fit(*TRAIN, progress=progress)
    assert min(learner.score(*TEST), learner.validation_score_) > 0.88


def test_an_interrupt_at_any_call_of_progress_leaves_a_model(monkeypatch):
    monkeypatch.setattr("ramnet.learn.learned.backfit.THREADED_ROWS", 0)
    table, labels = make_blobs(300, 4, centers=3, random_state=1)
    learner, callers = one_bit(12, n_jobs=2), []
    learner.fit(table, labels, progress=lambda *_: callers.append(threading.current_thread()))
    assert set(callers) == {threading.current_thread()}
    assert len(callers) > 4 * (learner.n_iter_ + 1)  # Each round of each sweep and of pruning, and before them.
    for allowed in [*range(8), *range(8, len(callers), 7), len(callers) - 1]:
        calls = iter(range(len(callers)))

        def progress(*_, calls=calls, allowed=allowed):
            if next(calls) == allowed:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            learner.fit(table, labels + allowed, progress=progress)
        assert min(learner.score(table, labels + allowed), learner.validation_score_) > 0.9


@pytest.mark.parametrize(("rise", "sweeps"), [(0, 40), (0.02, 15)])
def test_a_long_search_outlasts_a_plateau_but_stops_when_the_loss_rises(rise, sweeps, monkeypatch):
    rng, numbers = np.random.default_rng(0), itertools.count()

    def held_back(self, scores, targets):
        """Level or rising, with noise in each row. The second sweep is the luckiest, by a standard error."""
        noise, number = rng.normal(size=len(targets)), next(numbers)
        return 5 + noise - noise.mean() + (-((2 / len(targets)) ** 0.5) if number == 1 else rise * number)

    derive = settings.derive
    monkeypatch.setattr(settings, "derive", lambda nodes, _, *others: derive(nodes, 102_400, *others))
    monkeypatch.setattr(SoftmaxLoss, "held_back", held_back)
    table, labels = make_blobs(1000, 4, centers=2, random_state=0)
    learner = one_bit(4).fit(table[:200], labels[:200], X_val=table[200:], y_val=labels[200:])
    assert (learner.settings_.sweeps, learner.settings_.patience) == (40, 13)
    assert learner.n_iter_ == sweeps + learner.settings_.last_sweeps


def test_validation_rows_are_judged_but_never_learned():
    learner = one_bit(100).fit(*TRAIN, X_val=TEST[0], y_val=(TEST[1] + 1) % 10)
    assert learner.validation_score_ < 0.05
    assert learner.score(*TEST) > 0.88


def test_a_hundred_classes_train():
    table, labels = make_blobs(2000, 8, centers=100, random_state=0)
    assert one_bit(600).fit(table[::2], labels[::2]).score(table[1::2], labels[1::2]) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_nodes": 9}, "at least 10"),
        ({"tuple_size": 9}, "2 to 8"),
        ({"augment": True}, "--image-shape"),
        ({"image_shape": (8, 9)}, "64 columns"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        one_bit(**options).fit(*TRAIN)
