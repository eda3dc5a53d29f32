"""Playing plans on a stream core in Icarus, without the rest of `verify`."""

from ramnet_sim.cosim.benches import Cocotb, design_of
from ramnet_sim.cosim.judge import judge
from ramnet_sim.cosim.signal_plan import whole_recordings
from ramnet_sim.recordings import numbered


def recordings_plan(core, recordings):
    [plan] = whole_recordings(core, numbered("recording", recordings), seed=0, clocks=1 << 30)
    return plan


def assert_plays(core, plans, folder):
    bench = Cocotb(core, design_of(core), folder, "icarus")
    for plan in plans:
        verdict = judge(plan, bench.play(plan))
        assert verdict.fault is None and verdict.answers > 0
