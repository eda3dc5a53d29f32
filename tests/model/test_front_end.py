"""The front end's rules, F1 to F5 in docs/explanations/front-ends.md, and that the engine and the file keep to them."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramnet import Encoder, Input, InputError, LimitError, Network, Node, Schema, Windowing, Windows
from ramnet.engine.front_end import CompiledFrontEnd
from ramnet.stages import Activation, FilterBank, FrontEnd, HighestScore, Pool, Statistic, Votes
from tests.networks import random_integers, random_signal, random_signal_network

SEEDS = st.integers(0, 2**32)


def column(*numbers):
    return np.array(numbers)[None, :, None]


def by_hand(stage, window):
    """The rules in Python's own integers, one number at a time."""

    def narrow(x, owner):
        return max(min(x >> owner.shift, 2 ** (owner.bits - 1) - 1), 1 - 2 ** (owner.bits - 1))

    def log(x):
        digits = f"{abs(x) + 1:b}"
        return 8 * (len(digits) - 1) + int((digits + "000")[1:4], 2)

    maps = [window.tolist()]
    for bank in stage.banks:
        source, activate = maps[bank.source], [int, abs, lambda x: max(x, 0), log][bank.activation]
        stretches = [source[p :: bank.dilation][: bank.taps.shape[1]] for p in range(0, len(source), bank.stride)]
        maps.append(
            [
                [
                    activate(narrow(int((taps * np.array(stretch, dtype=object)).sum()) + int(offset), bank))
                    for taps, offset in zip(bank.taps, bank.offsets, strict=True)
                ]
                for stretch in stretches
                if len(stretch) == bank.taps.shape[1]
            ]
        )
    values = []
    for pool in stage.pools:
        x = [row[pool.channel] for row in maps[pool.source][pool.start : pool.stop]]
        statistics = sum(x), max(x), min(x), sum(map(abs, x)), sum(each > pool.threshold for each in x)
        values.append(narrow(statistics[pool.statistic], pool))
    return values


def test_f1_a_filter_has_no_padding_and_starts_at_the_first_step():
    bank = FilterBank([[[1], [10]]], [100], stride=2, dilation=3)
    assert bank.apply(column(0, 1, 2, 3, 4, 5, 6)).ravel().tolist() == [130, 152]


def test_f2_sums_round_down_and_saturate_at_opposite_ends():
    bank = FilterBank([[[1]]], shift=1, bits=4)
    assert bank.apply(column(-99, -16, -3, 3, 15, 16)).ravel().tolist() == [-7, -7, -2, 1, 7, 7]


def test_f3_the_logarithm_is_within_two_of_eight_times_log2():
    x = np.concatenate([np.arange(5000), 2**31 - 1 - np.arange(9)])
    errors = 8 * np.log2(x + 1) - Activation.LOG.apply(x)
    assert errors.min() >= 0 and errors.max() < 2
    assert Activation.LOG.apply(-x).tolist() == Activation.LOG.apply(x).tolist()


def test_f4_each_statistic_pools_its_own_stretch():
    pools = [Pool(0, 0, statistic, 1, 4, threshold=-2) for statistic in Statistic]
    assert FrontEnd(5, [], pools).apply(column(99, -5, 3, -2, 99)).tolist() == [[-4, 3, -5, 10, 1]]


@given(SEEDS)
def test_f5_a_result_depends_on_its_window_alone(seed):
    network = random_signal_network(seed)
    windowing = network.schema.windowing
    signal = random_signal(network.schema, 4 * windowing.window + 3, seed)
    alone = [network.scores(signal[start : start + windowing.window])[0] for start in windowing.starts(len(signal))]
    assert network.scores(signal).tolist() == np.array(alone).tolist()


@given(SEEDS)
def test_the_reference_the_engine_and_the_rules_by_hand_agree(seed):
    network = random_signal_network(seed)
    stage, windows = network.front_end, random_integers(network, 37, seed)
    values = stage.apply(windows)
    assert values[:4].tolist() == [by_hand(stage, window) for window in windows[:4]]
    compiled = CompiledFrontEnd(stage, network.schema.ranges)
    assert compiled(windows).tolist() == values.tolist()
    assert compiled.last_map(windows).tolist() == stage.maps(windows)[-1].tolist()
    assert network.scores(windows).tolist() == network.reference_scores(windows).tolist()
    assert network.after_front_end().scores(values).tolist() == network.scores(windows).tolist()
    for each, ranges in zip(
        [*stage.maps(windows), values[None]], [*stage.map_ranges(network.schema.ranges), network.ranges[1]], strict=True
    ):
        lowest, highest = np.array(ranges).T
        assert (lowest <= each).all() and (each <= highest).all()


@given(SEEDS)
def test_taking_some_values_keeps_them_and_drops_the_filters_of_the_rest(seed):
    network = random_signal_network(seed)
    stage, windows = network.front_end, random_integers(network, 9, seed)
    chosen = np.random.default_rng(seed).permutation(len(stage.pools))[: 1 + seed % 3]
    taken = stage.take(chosen)
    assert taken.apply(windows).tolist() == stage.apply(windows)[:, chosen].tolist()
    read = {(pool.source, pool.channel) for pool in taken.pools}
    read |= {(bank.source, channel) for bank in taken.banks for each in bank.supports for channel in each.channels}
    assert read >= {(n, f) for n, bank in enumerate(taken.banks, start=1) for f in range(len(bank))}


def test_the_file_holds_every_field_of_a_bank_a_pool_and_the_windowing(tmp_path):
    bank, pool = FilterBank([[[1], [2]]]), Pool(0, 0, Statistic.SUM, 0, 2)
    banks = {"taps": [[[1], [3]]], "offsets": [1], "source": 1, "stride": 2, "dilation": 2, "shift": 1, "bits": 9}
    pools = {"source": 1, "channel": 1, "statistic": 1, "start": 1, "stop": 3, "threshold": 1, "shift": 1, "bits": 9}
    banks |= {"activation": Activation.LOG}
    assert set(banks) == set(vars(bank)) and set(pools) == set(vars(pool))

    def network(bank=bank, pool=pool, **windowing):
        schema = Schema([Input("a")], "ab", windowing=Windowing(**{"window": 9, "hop": 9} | windowing))
        stage = FrontEnd(9, [FilterBank([[[1]]]), bank, FilterBank([[[1]], [[1]]])], [pool])
        return Network.from_stages(
            schema, [stage, Encoder([0], [0], [0]), Votes([Node([0], [0, 1], vote=0)], [0, 0]), HighestScore()]
        )

    pool = dataclasses.replace(pool, source=3)
    networks = [
        network(pool=pool),
        *(network(dataclasses.replace(bank, **{name: value}), pool) for name, value in banks.items()),
        *(network(pool=dataclasses.replace(pool, **{name: value})) for name, value in pools.items()),
        *(network(pool=pool, **change) for change in ({"hop": 3}, {"rate": 50}, {"clips": True})),
    ]
    assert len({each.hash for each in networks}) == len(networks)
    for each in networks:
        each.save(tmp_path / "model.ramnet")
        assert Network.load(tmp_path / "model.ramnet") == each


def test_a_signal_may_be_given_in_several_shapes():
    network = random_signal_network(1, window=6, hop=3, n_channels=1)
    recordings = random_signal(network.schema, 24).reshape(2, 12, 1)
    expected = network.scores(np.array([each[start : start + 6] for each in recordings for start in (0, 3, 6)]))
    for X in (recordings, recordings[:, :, 0], recordings.tolist(), Windows.cut(recordings, Windowing(6, 3))):
        assert network.scores(X).tolist() == expected.tolist()
    for X in (recordings[0], recordings[0, :, 0], pd.DataFrame(recordings[0])):
        assert network.scores(X).tolist() == expected[:3].tolist()
    assert np.shares_memory(Windows.cut(recordings, Windowing(6, 1)).signal, recordings)
    with pytest.raises(InputError, match="5 steps, which is shorter than the window of 6"):
        network.scores(recordings[:, :5])
    with pytest.raises(InputError, match="2 columns, but the model takes 1"):
        network.scores(np.zeros((1, 6, 2)))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Windowing(8, 0), InputError, "the hop is 0"),
        (lambda: Windowing(8, 8, rate=0), InputError, "sampling rate"),
        (lambda: Windowing(2**20 + 1, 1), LimitError, "shorter window"),
        (lambda: Schema([Input(f"x{i}") for i in range(257)], "ab", windowing=Windowing(1, 1)), LimitError, "257 chan"),
        (lambda: FilterBank([[[128]]]), InputError, "at most ±127"),
        (lambda: FrontEnd(2, [FilterBank([[[1]] * 3])], [Pool(0, 0, 0, 0, 1)]), InputError, "reaches further"),
        (lambda: FrontEnd(2, [FilterBank([[[1]]], source=1)], [Pool(0, 0, 0, 0, 1)]), InputError, "before it"),
        (lambda: FrontEnd(2, [], [Pool(0, 0, 0, 0, 3)]), InputError, "inside"),
        (lambda: FrontEnd(2, [], [Pool(0, 1, 0, 0, 2)]).output_ranges([(0, 1)]), InputError, "channel"),
        (lambda: FrontEnd(2, [], [Pool(0, 0, 0, 0, 2)]).output_ranges([(0, 2**32)]), LimitError, "--input-bits"),
        (lambda: Windows(np.zeros((4, 1)), [2], 3), InputError, "outside"),
    ],
)
def test_what_does_not_fit_is_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()
