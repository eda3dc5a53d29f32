"""The random models that `verify` loads into a reloadable core."""

import numpy as np
import pytest

from ramnet import Test
from ramnet.stages import Alarm, BestCluster, Bleaching, ClearLead, Value
from ramnet_hdl import Options
from ramnet_hdl.folded import Capacity, load_writes
from ramnet_sim.folded.random_models import random_model
from ramnet_sim.signoff.cores import small_network
from tests.networks import (
    random_integers,
    random_network,
    random_signal_network,
    tanimoto_network,
    wisard_network,
    with_output,
    with_sets,
)

KINDS = {
    "any": lambda seed: random_network(seed, projection=False, max_wires=4),
    "sets": lambda seed: with_sets(KINDS["any"](seed), seed),
    **{
        kind.kind: lambda seed, kind=kind: with_output(KINDS["any"](seed), kind, seed)
        for kind in (Value, Alarm, ClearLead)
    },
    **{
        kind.kind: lambda seed, kind=kind: wisard_network(seed, kind).without_encoder()
        for kind in (Bleaching, BestCluster)
    },
    "tanimoto": tanimoto_network,
    "signal": lambda seed: random_signal_network(seed, n_banks=0, n_pools=3),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_random_model_can_be_loaded(kind):
    for seed in range(12):
        network = KINDS[kind](seed)
        capacity = Capacity.of(network, Options(arch="folded", reloadable=True).for_network(network))
        model = random_model(network, capacity, random_integers(network, 3, seed), np.random.default_rng(seed))
        assert load_writes(model, capacity)


def test_random_models_use_the_spare_room_and_every_test():
    network, rng = small_network(), np.random.default_rng(0)
    room = {"max_nodes": 15, "max_tuple_size": 4, "max_entry_bits": 5, "max_sets": 1}
    capacity = Capacity.of(network, Options(arch="folded", reloadable=True, **room))
    models = [random_model(network, capacity, random_integers(network, 3), rng) for _ in range(4)]
    nodes = [node for model in models for node in model.nodes]
    assert max(len(model.nodes) for model in models) == 15 and {len(node.wires) for node in nodes} == {4}
    assert max(node.table.entry_bits for node in nodes) == 5
    assert {test for model in models for _, test, _ in model.encoder} == set(Test)
