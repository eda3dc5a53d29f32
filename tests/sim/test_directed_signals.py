"""What a stream of steps is owed, and the signals that are directed at a front end. No hardware is simulated here."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from ramnet import Encoder, Network, Node, Schema, Windowing
from ramnet.stages import Activation, FilterBank, FrontEnd, Pool, Statistic
from ramnet.windows import Windows
from ramnet_sim.expected import due_results, expected_results
from ramnet_sim.recordings import PortRecording, in_pieces, port_recordings
from ramnet_sim.vectors import directed
from ramnet_sim.vectors.front_end_coverage import front_end_coverage
from tests.networks import random_signal, random_signal_network


def network_of(front_end, n_channels=1, hop=None, bits=8):
    windowing = Windowing(front_end.window, hop or front_end.window)
    schema = replace(Schema.uniform(n_channels, "ab", bits=bits, signed=True), windowing=windowing)
    values = Schema.of_ranges(front_end.output_ranges(schema.ranges), "ab")
    nodes = [Node([bit], [0, 1 + bit], vote=1) for bit in range(len(front_end.pools))]
    return Network(values, Encoder.thermometer([[20]] * len(nodes)), nodes).behind(front_end, schema)


def test_the_results_of_a_stream_worked_by_hand():
    # Recordings of 7, 2 and 6 steps, and 3 steps of another. Windows of 3 steps end at their steps 2, 4 and 6.
    due = due_results(Windowing(3, 2), np.isin(np.arange(18), [6, 8, 14]))
    assert due.ends.tolist() == [2, 4, 6, 8, 11, 13, 14, 17]
    assert due.ends[due.flagged].tolist() == [8, 14] and due.ends[due.lasts].tolist() == [6, 8, 14]


def test_an_early_step_flags_just_the_windows_that_hold_it():
    assert due_results(Windowing(3, 1), [0] * 8, early=[4]).flagged.tolist() == [0, 0, 1, 1, 1, 0]
    assert not due_results(Windowing(2, 4), [0] * 8, early=[2, 3]).flagged.any()


def test_a_step_that_is_cut_short_completes_no_window():
    assert due_results(Windowing(2, 2), [0, 1, 0, 1], cut_short=[1]).flagged.tolist() == [True, False]


def test_the_expected_scores_are_those_of_each_recordings_windows():
    network = random_signal_network(3, window=5, hop=2)
    steps = random_signal(network.schema, 23)
    expected = expected_results(network, steps, np.isin(np.arange(23), [9, 22]))
    windows = np.array([steps[start : start + 5] for start in (0, 2, 4, 10, 12, 14, 16, 18)])
    assert expected.scores[~expected.flagged].tolist() == network.reference_scores(windows).tolist()
    layout = network.result_layout(with_scores=True)
    assert layout.unpack(expected.packed(network, layout)).errors.tolist() == [0, 0, 0, 1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(("window", "hop", "n_steps"), list(product([1, 4], [1, 3, 6], [2, 4, 22, 23])))
def test_the_pieces_of_a_long_recording_have_each_window_once(window, hop, n_steps):
    windowing = Windowing(window, hop)
    pieces = list(in_pieces(PortRecording("r", np.arange(n_steps)[:, None] + 100, 100), windowing, 2))
    starts = [piece.steps[start, 0] for piece in pieces for start in windowing.starts(len(piece.steps))]
    assert starts == (windowing.starts(n_steps) + 100).tolist()
    assert all(piece.first == piece.steps[0, 0] for piece in pieces) and pieces[-1].steps[-1, 0] == 99 + n_steps


def test_each_way_to_give_a_signal_is_played_uncut():
    network = network_of(FrontEnd(4, [], [Pool(0, 0, Statistic.SUM, 0, 4)]), hop=2)
    signal = np.arange(22)

    def spans(X):
        return [(each.steps[0, 0], each.steps[-1, 0]) for each in port_recordings(network, X)]

    assert spans(signal) == spans(signal[:, None]) == [(0, 21)]
    assert spans(signal.reshape(2, 11)) == spans(signal.reshape(2, 11, 1)) == [(0, 10), (11, 21)]
    assert spans(Windows(signal[:, None], [0, 2, 4, 9, 11], 4)) == [(0, 7), (9, 14)]


def test_a_few_windows_take_every_filter_on_the_window_to_both_its_ends():
    taps = np.random.default_rng(0).integers(-7, 8, (12, 9, 2))
    bank = FilterBank(taps, stride=4, dilation=2, bits=32)
    network = network_of(FrontEnd(200, [bank], [Pool(1, f, Statistic.SUM, 3, 40) for f in range(12)]), n_channels=2)
    sums = bank.apply(directed(network, limit=8).integers)[:, 3:40]  # Only these positions reach a pool.
    reached = zip(sums.min(axis=(0, 1)).tolist(), sums.max(axis=(0, 1)).tolist(), strict=True)
    assert list(reached) == bank.sum_ranges(network.schema.ranges)


@pytest.mark.parametrize("activation", list(Activation))
def test_an_extreme_is_carried_back_through_the_bank_before(activation):
    first = FilterBank([[[3], [-2], [1]], [[-1], [-1], [2]]], stride=3, activation=activation)
    second = FilterBank([[[5, 0], [0, -4], [-3, 0], [0, 2]]], source=1, bits=32)
    front_end = FrontEnd(12, [first, second], [Pool(2, 0, Statistic.MAXIMUM, 0, 1, bits=32)])
    network = network_of(front_end)
    values = front_end.apply(directed(network, limit=20).integers)
    lowest, highest = network.value_ranges[0]
    # Through an absolute value the sign is a guess, and the two ends of a signed range differ by one.
    assert values.min() <= 0.99 * lowest < 0 < 0.99 * highest <= values.max()


def test_every_pool_on_the_window_is_taken_to_its_ends():
    pools = [Pool(0, 0, statistic, 1, 7, threshold=5) for statistic in Statistic]
    network = network_of(FrontEnd(8, [], pools))
    values = network.front_end.apply(directed(network).integers)
    assert list(zip(values.min(axis=0).tolist(), values.max(axis=0).tolist(), strict=True)) == network.value_ranges


def test_coverage_counts_only_what_was_reached():
    # The filter's sum is from -255 to 255 and saturates at ±127. The pool's is from -254 to 254, and does not.
    front_end = FrontEnd(3, [FilterBank([[[1], [-1]]], bits=8)], [Pool(1, 0, Statistic.SUM, 0, 2)])
    network = network_of(front_end)

    def counts(*window):
        return list(front_end_coverage(front_end, network.schema, np.reshape(window, (1, 3, 1))).values())

    assert counts(127, 0, 0) == [(0, 4), (0, 2)]
    assert counts(127, -1, 0) == [(1, 4), (1, 2)]
    assert counts(-128, 0, 0) == [(0, 4), (1, 2)]
    assert counts(-128, 1, 3) == [(2, 4), (1, 2)]
    coverage = directed(network).coverage
    assert coverage["full accumulators"] == (4, 4) and coverage["encoder bits both ways"] == (1, 1)
    assert directed(network, limit=1).coverage["encoder bits both ways"] == (0, 1)


@pytest.mark.parametrize("seed", range(6))
def test_directed_signals_fit_the_port_and_repeat(seed):
    network = random_signal_network(seed)
    made, (lowest, highest) = directed(network, seed, 40), np.array(network.schema.ranges).T
    assert len(made.integers) == 40 and (lowest <= made.integers).all() and (made.integers <= highest).all()
    assert made.scores.tolist() == network.reference_scores(made.integers).tolist()
    assert made.integers.tolist() == directed(network, seed, 40).integers.tolist()
