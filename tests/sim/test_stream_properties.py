"""Random front ends: the reference, the engine, the C export and the generated Verilog give the same scores."""

import numpy as np
import pytest

from ramnet.stages import FrontEnd, Pool, Statistic
from ramnet_hdl import Options
from ramnet_hdl.stream.parallel import ParallelDesign
from ramnet_sim.cosim.signal_plan import stress
from ramnet_sim.shipped import Shipped
from ramnet_sim.vectors import directed
from tests.hdl.stream_bench import network_of
from tests.networks import random_signal_network
from tests.sim.stream_benches import assert_plays, recordings_plan
from tests.sim.test_export_c import assert_c_equals_the_reference

CORES = [
    (0, "parallel", {"interval": 1}),
    (6, "parallel", {"interval": 1, "interface": "plain"}),
    (7, "serial", {"family": "ice40", "bus_width": 8}),
    (12, "serial", {"interface": "plain", "voting": "folded"}),
]


@pytest.mark.parametrize(("seed", "unit", "options"), CORES)
def test_reference_equals_engine_equals_c_equals_hardware(seed, unit, options, tmp_path, monkeypatch):
    if unit == "serial":  # A front end this small is often cheaper in parallel.
        monkeypatch.setattr(ParallelDesign, "is_within_limits", False)
    network = random_signal_network(seed)
    made = directed(network, seed, limit=8)
    assert network.engine.scores(made.integers).tolist() == made.scores.tolist()
    assert_c_equals_the_reference(tmp_path, [network])
    core = Shipped.of(network, options=Options(**options))
    assert core.manifest.details["unit"] == unit
    steps = made.integers.reshape(-1, len(network.schema.inputs))
    assert_plays(core, [recordings_plan(core, made.integers), stress(core, steps, seed, 600, 2000)], tmp_path)


@pytest.mark.parametrize("unit", ["parallel", "serial"])
def test_a_value_as_wide_as_its_channel_saturates_only_at_the_lowest_reading(unit, tmp_path, monkeypatch):
    monkeypatch.setattr(ParallelDesign, "is_within_limits", unit == "parallel")
    network = network_of(FrontEnd(2, [], [Pool(0, 0, Statistic.MAXIMUM, 0, 2, bits=8)]), bits=8)
    core = Shipped.of(network, options=Options(interval=1 if unit == "parallel" else None))
    assert core.manifest.details["unit"] == unit
    windows = np.repeat([-128, -127, -5, 0, 127], 2).reshape(-1, 2, 1)
    assert_plays(core, [recordings_plan(core, windows)], tmp_path)
