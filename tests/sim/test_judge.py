"""The judge must object to each thing that can go wrong, so spoil a true record in each way."""

from dataclasses import replace

import numpy as np
import pytest

from ramnet_sim.cosim.benches import Harness, design_of
from ramnet_sim.cosim.judge import judge
from ramnet_sim.cosim.plan import stress
from ramnet_sim.cosim.protocol import Recording
from ramnet_sim.samples import Vectors
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff.cores import CORES, small_network
from tests.networks import random_integers

BEATS = 8


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    core = Shipped.of(small_network(), options=CORES["parallel"])
    integers = random_integers(core.network, 50)
    plan = stress(core, Vectors(integers, core.network.reference_scores(integers), "vector"), seed=0, clocks=5000)
    folder = tmp_path_factory.mktemp("judge")
    return plan, Harness(core, design_of(core), folder).play(plan), folder


def objection(played, **changes):
    plan, record, _ = played
    verdict = judge(plan, record._replace(**changes))
    assert verdict.wrong > 0
    return verdict.fault.text


def changed(rows, field, place, mask):
    rows = rows.copy()
    rows[field][place] ^= mask
    return rows


def test_a_true_record_passes(played):
    plan, record, _ = played
    verdict = judge(plan, record)
    assert verdict.fault is None and verdict.wrong == 0
    assert verdict.checked >= sum(len(episode.vectors) for episode in plan.episodes if not episode.cut) > 0


def test_the_stress_has_all_that_it_promises(played):
    plan, record, folder = played
    assert not record.shown["ready"].all() and record.shown["last"].any()
    assert any(episode.lengths.min() < 3 for episode in plan.episodes)
    assert any(episode.reset_clocks > 1 for episode in plan.episodes)
    taken = np.diff(record.taken["clock"].searchsorted(record.spans.tolist())).ravel()
    assert any(count not in [0, *each.lengths.cumsum()] for count, each in zip(taken, plan.episodes, strict=True))
    first = np.fromfile(folder / "beats", dtype=np.uint8).reshape(-1, 3)[: 3 * len(plan.episodes[0].vectors)]
    assert (first[1::3, 1] >> 4).any() and (first[2::3, 0] >> 5).any() and first[2::3, 1].any()  # Junk padding.


@pytest.mark.parametrize(
    ("field", "place", "mask", "text"),
    [
        ("data", (0, 0), 1, "differs"),
        ("data", (1, 0), 1, "error flag"),
        ("data", (1, 1), 128, "padding not zero"),
        ("data", (BEATS - 1, 1), 128, "on the `scores` wire"),
        ("last", 2, True, "TLAST is high on beat 2"),
        ("last", BEATS - 1, True, "on beat 7"),
        ("kept", 3, True, "TKEEP"),
    ],
)
def test_a_wrong_beat(played, field, place, mask, text):
    assert text in objection(played, shown=changed(played[1].shown, field, place, mask))


def test_a_wrong_score_on_the_wire(played):
    assert "differs" in objection(played, scored=changed(played[1].scored, "scores", (1, 2), 1 << 30))


def test_a_lost_or_repeated_result(played):
    record = played[1]
    count = len(played[0].episodes[0].vectors)
    last = slice(BEATS * (count - 1), BEATS * count)
    assert "got no result" in objection(played, shown=np.delete(record.shown, last))
    extra = record.shown[last].copy()
    extra["clock"] += BEATS
    assert "no sample since the last reset" in objection(played, shown=np.insert(record.shown, last.stop, extra))
    assert "has not been high" in objection(played, scored=np.delete(record.scored, count - 1))
    assert "no sample is waiting" in objection(played, scored=np.insert(record.scored, count, record.scored[count - 1]))


def test_a_stalled_beat_must_stay(played):
    shown = played[1].shown
    at = np.flatnonzero((shown["repeats"][:-1] > 0) & shown["ready"][1:])[0]
    assert "changes while it is stalled" in objection(played, shown=changed(shown, "data", (at + 1, 0), 1))
    assert "TVALID falls" in objection(played, shown=changed(shown, "repeats", at, shown["repeats"][at]))


@pytest.mark.parametrize(("figure", "step"), [("latency", 1), ("latency", -1), ("interval", 1), ("interval", -1)])
def test_the_manifests_timing_must_be_exact(played, figure, step):
    plan, record, _ = played
    manifest = replace(plan.core.manifest, **{figure: getattr(plan.core.manifest, figure) + step})
    assert f"manifest's {figure}" in judge(replace(plan, core=replace(plan.core, manifest=manifest)), record).fault.text


def test_a_dead_core_is_no_pass(played):
    plan, record, _ = played
    verdict = judge(plan, Recording(record.spans, *(rows[:0] for rows in record[1:])))
    assert verdict.checked == 0 and "was never taken" in verdict.fault.text
