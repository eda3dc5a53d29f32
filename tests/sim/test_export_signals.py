"""The exports of models with a front end."""

import json
import re

import numpy as np
import pytest

from ramnet import Encoder, Input, Network, Node, Projection, Schema, Windowing, pack_samples
from ramnet.stages import Activation, FilterBank, FrontEnd, Pool, Statistic
from ramnet_hdl import Options, tools
from ramnet_sim.export.c import c_files
from ramnet_sim.export.description import json_files
from tests.networks import random_signal, random_signal_network
from tests.sim.test_export_c import STRICT, assert_c_equals_the_reference, included, run_c, scores_from_json


def behind(front_end, inputs, hop, projection=None):
    """Any network with this front end. The C test compares the front end's values too."""
    schema = Schema(inputs, [0, 1], windowing=Windowing(front_end.window, hop))
    values = Schema.of_ranges(front_end.output_ranges(schema.ranges), schema.classes)
    return Network(values, Encoder([0], [0], [0], projection), [Node([0], [0, 1], vote=1)]).behind(front_end, schema)


def every_pool(banks, window, **narrowing):
    timings = FrontEnd(window, banks, [Pool(0, 0, Statistic.SUM, 0, 1)]).timings
    pools = [
        Pool(source, 0, statistic, 0, timing.length, threshold=(-1) ** source * 2**32, **narrowing)
        for source, timing in enumerate(timings)
        for statistic in Statistic
    ]
    return FrontEnd(window, banks, pools)


def extreme_networks():
    wide = [Input("u", bits=32), Input("s", bits=32, signed=True)]
    banks = [FilterBank([[[127, -127]] * 3], bits=32, activation=activation) for activation in Activation]
    banks += [FilterBank([[[-127, 127]]], [sign * (2**62 - 1)], shift=62, bits=2) for sign in (1, -1)]
    yield behind(every_pool(banks, 5, bits=32), wide, 2**31 - 1)
    yield behind(every_pool([FilterBank([[[0]], [[1]]], bits=32)], 4, shift=3, bits=32), wide[:1], 1)
    # The strides' product passes 32 bits, and a lone tap's dilation passes its ring.
    far = [FilterBank([[[1]]], source=source, stride=2**20, dilation=2**20) for source in range(3)]
    yield behind(every_pool(far, 3), [Input("flag", bits=1)], 2)
    # The whole sum fits 32 bits, but its first terms do not.
    offset = FilterBank([[[0, 0]]], [2**30], bits=32)
    yield behind(every_pool([offset, FilterBank([[[2], [1], [-2]]], source=1, bits=32)], 4, bits=32), wide, 4)
    yield behind(every_pool([], 4), wide[1:], 3, Projection([[1, -2, 3, -4, 5]], [7], 1))


def test_c_equals_the_reference_whole_and_step_by_step(tmp_path):
    networks = [*map(random_signal_network, range(24)), *extreme_networks()]
    networks += [random_signal_network(hop, window=24, hop=hop, n_banks=1, n_pools=1) for hop in (1, 7, 23, 24, 25)]
    headers = [c_files(network, Options(name="m"))["m.h"] for network in networks]
    assert any("history[" in header for header in headers) and any("units[2]" in header for header in headers)
    assert_c_equals_the_reference(tmp_path, networks)


@pytest.mark.parametrize(("hop", "most"), [(8000, 200), (4000, 400), (1, 16_200)])
def test_the_state_holds_a_whole_window_only_where_that_is_smaller(hop, most):
    network = behind(every_pool([FilterBank(np.ones((2, 64, 1)), stride=8)], 8000), [Input("x", bits=16)], hop)
    header = c_files(network, Options(name="m"))["m.h"]
    assert int(re.search(r"M_STATE_BYTES (\d+)", header)[1]) <= most


def test_a_steps_channels_are_converted(tmp_path):
    rules = [Input(name, kind="real", bits=12, signed=True, fraction_bits=bits) for name, bits in (("x", 4), ("y", 8))]
    network = behind(every_pool([], 2), rules, 1)
    main = """int main(void) {
        const double raw[2][M_INPUTS] = {{1.3, -0.7}, {1e9, 2.5}};
        m_input window[M_WINDOW * M_INPUTS];
        for (size_t t = 0; t < M_WINDOW; t++) m_convert(raw[t], &window[t * M_INPUTS], NULL);
        SHOW_ALL(4, window[i]);
    }\n"""
    [line] = run_c(tmp_path, included(tmp_path, network, "m") + main)
    assert list(map(int, line.split())) == network.integers([[[1.3, -0.7], [1e9, 2.5]]]).ravel().tolist()


@pytest.mark.parametrize("hop", [1, 24])
def test_the_file_needs_no_library_and_no_memory_of_its_own(tmp_path, hop):
    included(tmp_path, random_signal_network(3, window=24, hop=hop, n_banks=5), "m")
    bare = ["-ffreestanding", "-nostdlib", "-fno-stack-protector", "-fPIC", "-shared", "-Wl,--no-undefined"]
    tools.run("cc", ["-std=c99", "-O2", *STRICT, *bare, "m.c", "-o", "m.so"], cwd=tmp_path)
    tools.run("c++", [*STRICT, "-std=c++17", "-fno-pic", "-S", "-x", "c++", "m.c"], cwd=tmp_path)
    assembly = (tmp_path / "m.s").read_text()
    exported = re.findall(r"\.globl\s+(\w+)", assembly)
    assert "m_step" in exported and all(symbol.startswith("m_") for symbol in exported)
    assert not re.search(r"\.(comm|bss|data)\b", assembly)


@pytest.mark.parametrize("seed", range(25))
def test_the_json_is_enough_to_compute_every_score(seed):
    network = random_signal_network(seed)
    model = json.loads(json_files(network, Options(name="m"))["m_network.json"])
    window, hop = model["windowing"]["window"], model["windowing"]["hop"]
    signal = random_signal(network.schema, 4 * window + hop)
    steps = [int.from_bytes(row.tobytes(), "little") for row in pack_samples(network.schema, signal)]
    scores = [scores_from_json(model, *steps[at : at + window]) for at in range(0, len(steps) - window + 1, hop)]
    assert scores == network.reference_scores(network.integers(signal)).tolist()
