from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramnet import Encoder, Input, Network, Node, Projection, Schema, Test, Windowing
from ramnet.network.packing import pack_samples
from ramnet.stages import Alarm, BloomTable, ClearLead, FrontEnd, Pool, Statistic, Value
from ramnet.stages.encoder import set_operand
from ramnet_sim.vectors import directed, directing
from ramnet_sim.vectors.cells import cells
from tests.networks import random_network, with_sets

TESTS = (
    st.tuples(st.sampled_from([0, 1]), st.integers(-70, 70))
    | st.tuples(st.just(2), st.sampled_from([*range(8), 63]))
    | st.tuples(st.just(3), st.integers(0, 2**70))
)


def outcomes(tests, values):
    encoder = Encoder([0] * len(tests), *zip(*tests, strict=True))
    return {tuple(row) for row in encoder.apply(np.array(values)[:, None]).tolist()}


def entries_read(network, integers):
    """Every (layer, node, row, column), worked out plainly."""
    found = set()
    trace = network.trace_integers(integers)
    for depth, bits in enumerate([trace.bits, *trace.hidden]):
        for index, node in enumerate(network.layers[depth]):
            table = node.table
            for wires in np.unique(bits[:, node.wires], axis=0):
                words = table.hashes if isinstance(table, BloomTable) else [1 << np.arange(len(wires))]
                rows = [int(np.bitwise_xor.reduce(each * wires)) for each in words]
                found |= set(product([depth], [index], rows, range(table.n_columns)))
    return found


@pytest.fixture
def solved_only(monkeypatch):
    """Leaves next to nothing to luck or to trying every outcome."""
    monkeypatch.setattr(directing, "RANDOM_SAMPLES", 0)
    monkeypatch.setattr(directing, "MOST_OUTCOMES", 0)


@given(st.lists(TESTS, min_size=1, max_size=6), st.integers(-64, 0), st.integers(0, 64))
def test_cells_are_exactly_the_outcomes_that_can_happen(tests, low, high):
    found = cells(tuple(tests), (low, high))
    assert set(found.outcomes) == outcomes(tests, range(low, high + 1)) and found.complete
    for outcome, (first, last) in zip(found.outcomes, found.ranges, strict=True):
        assert low <= first <= last <= high and outcomes(tests, range(first, last + 1)) == {outcome}


@pytest.mark.parametrize("seed", range(16))
def test_every_reachable_entry_is_addressed(seed, solved_only):
    hidden = seed % 3
    network = random_network(seed, n_inputs=3, widths=[4], projection=False, n_hidden=hidden, hashed=not hidden)
    everything = np.array(list(product(*(range(low, high + 1) for low, high in network.schema.ranges))))
    reachable, made = entries_read(network, everything), directed(network, seed)
    assert entries_read(network, made.integers) == reachable
    assert made.coverage["table entries"] == (len(reachable), len(reachable))


@pytest.mark.parametrize("seed", range(4))
def test_every_entry_behind_sets_is_addressed(seed, solved_only):
    network = with_sets(random_network(seed, n_inputs=2, widths=[6], projection=False, n_hidden=seed % 2, hashed=False))
    everything = np.array(list(product(*(range(low, high + 1) for low, high in network.schema.ranges))))
    reachable = len(entries_read(network, everything))
    assert directed(network, seed).coverage["table entries"] == (reachable, reachable)


def test_any_wrong_member_of_a_set_or_stuck_bit_of_its_input_shows(solved_only):
    encoder = Encoder([0], [Test.MEMBER], [set_operand([2, 3, 77, 199])])
    made = directed(Network(Schema.uniform(1, "ab", bits=16, signed=True), encoder, [Node([0], [0, 1], vote=0)]))
    assert set(range(-1, 257)) <= set(made.integers[:, 0].tolist())
    for place in range(15):
        assert (encoder.apply(made.integers & ~(1 << place)) != encoder.apply(made.integers)).any()


def test_entries_that_luck_would_never_reach():
    encoder = Encoder(range(12), [Test.EQUAL] * 12, [2**31 + 7 * i for i in range(12)])
    network = Network(Schema.uniform(12, "ab", bits=32), encoder, [Node(range(12), np.arange(4096) % 2, vote=0)])
    assert len(set(network.trace_integers(directed(network).integers).addresses[:, 0])) == 4096


@pytest.mark.parametrize("seed", range(12))
def test_both_sides_of_every_threshold_and_the_ends(seed, solved_only):
    network = random_network(seed, projection=False)
    made, encoder = directed(network, seed), network.encoder.take(network.used_bits)
    pack_samples(network.schema, made.integers)  # It refuses anything that the port cannot carry.
    for source, test, operand in zip(encoder.sources, encoder.tests, encoder.operands.tolist(), strict=True):
        low, high = network.schema.ranges[source]
        wanted = {low, high, *([] if test == Test.BIT else [operand, operand + 1])}
        assert {value for value in wanted if low <= value <= high} <= set(made.integers[:, source].tolist())
    assert np.array_equal(made.scores, network.reference_scores(made.integers))


@pytest.mark.parametrize("signed", [False, True])
def test_any_stuck_bit_of_an_input_changes_each_comparison_that_it_can(signed, solved_only):
    encoder = Encoder([0, 1], [Test.ABOVE, Test.EQUAL], [700, -3 if signed else 3500])
    network = Network(Schema.uniform(2, "ab", bits=12, signed=signed), encoder, [Node([0, 1], [0, 1, 2, 3], vote=0)])
    made, half = directed(network).integers.astype(np.int64), 2048 * signed
    for place, stuck in product(range(12), range(2)):
        faulty = ((made & ~(1 << place) | stuck << place) + half) % 4096 - half
        assert (encoder.apply(faulty) != encoder.apply(made)).any(axis=0).all()


def test_thresholds_and_entries_behind_a_projection(solved_only):
    rng = np.random.default_rng(0)
    projection = Projection(rng.integers(-9, 10, (4, 30)), [5, -300, 0, 77], shift=2)
    encoder = Encoder.thermometer([[-900, 3, 1100]] * 4, projection)
    nodes = [Node(range(i, 12, 3), rng.integers(2, size=(16, 2))) for i in range(3)]
    network = Network(Schema.uniform(30, "ab", bits=8), encoder, nodes)
    made = directed(network)
    assert made.coverage["table entries"] == (96, 96) and made.coverage["threshold sides"] == (32, 32)
    for values, (low, high) in zip(projection.apply(made.integers).T, network.value_ranges, strict=True):
        assert {low, -900, -899, 3, 4, 1100, 1101, high} <= set(values.tolist())


def test_scores_reach_their_ends_and_classes_tie():
    tables = [[i % 3 == 0, i % 3 != 0] for i in range(64)]
    network = Network.from_arrays(Schema.uniform(64, "abcd", bits=1), np.c_[:64], tables, votes=np.arange(64) // 16)
    made = directed(network)
    assert made.scores.min(axis=0).tolist() == [0] * 4 and made.scores.max(axis=0).tolist() == [16] * 4
    assert [made.coverage[name] for name in ("winning classes", "tied pairs", "score span")] == [
        (4, 4),
        (6, 6),
        (68, 68),
    ]


def counting(schema, votes, bias, output):
    """Each score counts some of 64 bits, so that random samples stay far from its ends."""
    nodes = [Node([i], [i % 3 == 0, i % 3 != 0], vote=i * votes // 64) for i in range(64)]
    return Network(schema, Encoder.thermometer([[0]] * 64), nodes, bias, output=output)


def test_a_value_reaches_its_extremes():
    made = directed(counting(Schema.uniform(64, (), targets=["u", "v"], bits=1), 2, [-7, 0], Value([1, 2])))
    assert (made.scores.min(axis=0).tolist(), made.scores.max(axis=0).tolist()) == ([-7, 0], [25, 32])
    assert made.coverage == {"table entries": (128, 128), "threshold sides": (128, 128), "value span": (66, 66)}


@pytest.mark.parametrize(("threshold", "reached"), [(58, {57, 58, 59}), (64, {63, 64})])
def test_a_score_falls_at_and_beside_the_alarms_threshold(threshold, reached):
    made = directed(counting(Schema.uniform(64, (), bits=1), 1, [0, threshold], Alarm()))
    assert reached <= set(made.scores[:, 0].tolist())
    assert made.coverage["alarm threshold sides"] == (len(reached), 3)
    assert made.coverage["answers"] == (len(reached) - 1, 2)


def test_each_class_leads_by_the_margin_and_by_one_more_and_less():
    made = directed(counting(Schema.uniform(64, "abcd", bits=1), 4, [0, 0, 0, 0, 11], ClearLead()))
    leads = {(row.argmax(), row.max() - np.sort(row)[-2]) for row in made.scores[:, :-1]}
    assert set(product(range(4), [10, 11, 12])) <= leads
    assert [made.coverage[name] for name in ("answers", "tied pairs", "margin sides")] == [(5, 5), (6, 6), (12, 12)]


def test_windows_are_found_at_and_beside_the_alarms_threshold():
    """Only sums from 999,000 to 1,001,999 come near it, of the 2,097,120 that there are."""
    schema = Schema([Input("x", bits=16)], (), windowing=Windowing(32, 32))
    front_end = FrontEnd(32, [], [Pool(0, 0, Statistic.SUM, 0, 32, bits=32)])
    encoder = Encoder.thermometer([np.arange(500_999, 1_500_000, 1000)])
    nodes = [Node([bit], [0, 1], vote=0) for bit in range(len(encoder))]
    values = Schema.of_ranges(front_end.output_ranges(schema.ranges), ())
    made = directed(Network(values, encoder, nodes, [0, 500], output=Alarm()).behind(front_end, schema), limit=20)
    assert len(made.integers) == 20 and {499, 500, 501} <= set(made.scores[:, 0].tolist())
    assert (made.coverage["answers"], made.coverage["alarm threshold sides"]) == ((2, 2), (3, 3))


@pytest.mark.parametrize("limit", [1, 9, 700])
def test_a_limit_holds_and_the_report_owns_up(limit):
    network = Network.from_arrays(Schema.uniform(11, "ab", bits=1), [range(11)], [np.arange(2048) % 2], votes=[0])
    made = directed(network, limit=limit)
    assert len(made.integers) == limit
    assert made.coverage["table entries"] == (len(entries_read(network, made.integers)), 2048)


def test_vectors_follow_from_the_seed():
    network = random_network(1)
    first, again, other = (directed(network, seed).integers.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_a_model_with_few_input_bits_gets_every_sample():
    network = Network.from_arrays(Schema.uniform(2, "ab", bits=5), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    assert len(np.unique(directed(network).integers, axis=0)) == 1024
