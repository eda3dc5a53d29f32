"""The sign-off must see every kind of core, and be able to fail. `make signoff-short` shows that it passes."""

import random
import re
import shlex
from collections import Counter
from dataclasses import replace
from math import comb
from typing import get_args

import pytest

from ramnet import CheckFailed, Test
from ramnet.stages import STAGES, NodeTable
from ramnet_hdl import Options
from ramnet_hdl.options import Arch, Interface, Voting
from ramnet_hdl.stream import stream_design
from ramnet_hdl.stream.unit import AnyUnitDesign
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff import faults, trials
from ramnet_sim.signoff.catalogue import CATALOGUE
from ramnet_sim.signoff.cores import small_network
from ramnet_sim.signoff.coverage import Tally
from ramnet_sim.signoff.mutation import MutationCover, Outcome
from ramnet_sim.signoff.netlist import synthesize
from ramnet_sim.signoff.signing import FULL, SHORT, Findings, examine, shortfalls
from ramnet_sim.signoff.unreachable import Branch, are_unreachable, constant_bits
from tests.test_back_ends import concrete_kinds

CORES = [(network, options.for_network(network)) for network, options in CATALOGUE.values()]


def tables_of(network):
    return {type(node.table) for layer in network.layers for node in layer}


def test_the_cores_have_every_stage_table_and_output():
    assert {type(stage) for network, _ in CORES for stage in network.stages} == set(STAGES)
    for is_folded in False, True:  # Each has hardware of its own for these.
        networks = [network for network, options in CORES if options.folded == is_folded]
        assert set().union(*map(tables_of, networks)) == set(concrete_kinds(NodeTable))
        assert {test for network in networks for _, test, _ in network.encoder} == set(Test)


def test_the_cores_have_every_architecture_unit_and_bus():
    assert {options.arch for _, options in CORES} == set(get_args(Arch))
    assert {options.voting for _, options in CORES} == {None, *get_args(Voting)}
    assert {options.interface for _, options in CORES} == set(get_args(Interface))
    units = {stream_design(network, options).unit.kind for network, options in CORES if network.front_end}
    assert units == {unit.kind for unit in concrete_kinds(AnyUnitDesign)} >= {"parallel", "serial", "image"}
    assert any(options.reloadable for _, options in CORES)
    assert {network.task for network, options in CORES if options.trainable} == {"classification", "anomaly"}


def test_a_failing_seed_prints_the_command_that_replays_it(ramnet, tmp_path):
    network, folder = small_network(), tmp_path / "my core"
    faults.write_impostor(network, faults.flipped_entry(network, 5, 7), folder / "rtl", Options(interface="plain"))
    network.save(folder / "model.ramnet")
    with pytest.raises(CheckFailed, match=r"seed 7: vector \d+ differs") as failure:
        examine("impostor", Shipped.of(network, folder / "rtl"), replace(SHORT, mutants=1), 7, folder)
    replay = re.search(r"\nreplay: ramnet (.*)", str(failure.value))[1]
    assert "differs" in ramnet(*shlex.split(replay), status=1).err


@pytest.fixture(scope="module")
def core():
    network, options = CATALOGUE["parallel"]
    return Shipped.of(network, options=options)


def outcomes(core, folder, played):
    netlist = synthesize(core)
    cover = MutationCover(core, netlist, random.Random(0).sample(netlist.mutants(), 12), folder)
    assert cover.play(played) is None
    return Counter(cover.outcomes(seconds=60).values())


def test_a_bench_that_plays_nothing_is_shown_to_miss_mutants(core, tmp_path):
    """The model checker finds a difference in each mutant that the real bench catches."""
    caught = outcomes(core, tmp_path, trials.trials_of(core, 0, tmp_path))[Outcome.CAUGHT]
    idle = outcomes(core, tmp_path, [])
    assert idle[Outcome.CAUGHT] == 0 and idle[Outcome.MISSED] >= caught >= 9


def test_a_bench_that_compares_nothing_is_shown_to_miss_mutants(core, tmp_path, monkeypatch):
    monkeypatch.setattr(trials.PlanTrial, "fault", lambda self, bench: bench.simulate(self.plan.seed))
    blind = outcomes(core, tmp_path, trials.trials_of(core, 0, tmp_path))
    assert blind[Outcome.CAUGHT] == 0 and blind[Outcome.MISSED] >= 6


def test_only_what_no_input_can_reach_is_waived(core, tmp_path):
    lines = list(enumerate(core.verilog.splitlines(), 1))
    empty = next(number for number, line in lines if line.endswith("begin end"))
    reset = next(number for number, line in lines if line.endswith("if (rst) begin"))
    assert are_unreachable(core, [Branch(empty, "if")], tmp_path)
    for kind in "if", "else":
        assert not are_unreachable(core, [Branch(empty, "if"), Branch(reset, kind)], tmp_path)
    assert {"m_axis_tkeep[0]", "m_axis_tvalid"} & constant_bits(core) == {"m_axis_tkeep[0]"}


def unmet(effort, coverage=(), **counts):
    total = effort.mutants * len(CATALOGUE)
    counted = Counter({Outcome(name): count for name, count in counts.items()})
    counted[Outcome.CAUGHT] = total - counted.total()
    return list(shortfalls([Findings("all", total, counted, [], dict(coverage))], effort))


def test_each_goal_can_be_missed():
    assert not unmet(FULL, equivalent=1000) and unmet(FULL, missed=1) and unmet(FULL, undecided=1000)
    assert unmet(FULL, {"line": Tally(999, 0, ["a branch"])}) and unmet(SHORT, {"toggle": Tally(9, 0, ["a bit"])})


def test_an_unlucky_draw_does_not_fail_the_short_sign_off_and_a_weak_bench_does():
    """The chances that docs/testplan.md gives."""
    total = SHORT.mutants * len(CATALOGUE)
    allowed = next(count for count in range(total) if unmet(SHORT, missed=count + 1))

    def chance_to_fail(share):
        return 1 - sum(comb(total, k) * share**k * (1 - share) ** (total - k) for k in range(allowed + 1))

    assert chance_to_fail(0.001) < 1e-6 and chance_to_fail(0.02) > 0.98
