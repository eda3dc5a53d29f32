"""The C driver against the real Verilog, and the update image."""

import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest

from ramnet import Encoder, Input, InputError, Network, Node, NTupleClassifier, Schema
from ramnet.errors import CheckFailed
from ramnet.stages import Alarm, ClearLead, Value
from ramnet_hdl import Options, generate, tools
from ramnet_hdl.driver import Update
from ramnet_hdl.driver.update import HEADER, HEADER_OFFSETS
from ramnet_hdl.folded import Capacity, Device
from ramnet_sim import export_model
from tests.boards.images import telltale_detector, telltale_network
from tests.hdl.driver_bench import (
    BUSY,
    DAMAGED,
    FLAGGED,
    FLAGS,
    FOREIGN,
    NO_RESULT,
    NOT_LOADED,
    OK,
    OUT_OF_RANGE,
    REFUSED,
    TIMEOUT,
    WRONG_CORE,
    driven,
)
from tests.networks import random_integers, random_network, random_signal, random_signal_network, with_output

RELOADABLE = {"arch": "folded", "reloadable": True, "lanes": 2, "max_entry_bits": 4, "scores": True}
SCHEMA = Schema.uniform(5, ['"*/', "é\\"], bits=6, signed=True).with_spare_classes(1)


def model(seed, schema=SCHEMA):
    rng = np.random.default_rng(seed)
    nodes = [Node(rng.choice(10, 3, replace=False), rng.integers(-8, 8, 8), vote=index % 3) for index in range(5)]
    return Network(schema, Encoder.thermometer([[-9, 7]] * 5), nodes)


FIRST = with_output(model(0), ClearLead)
SECOND = with_output(model(1, SCHEMA.with_classes_named(["new"])), ClearLead)
CAPACITY = Capacity.of(FIRST, Options(**RELOADABLE))
UPDATE = Update.of(SECOND, CAPACITY)
IMAGE = UPDATE.to_bytes()


def expected(network, integers):
    scores = network.reference_scores(integers)
    return np.column_stack([np.full(len(scores), OK), network.output.apply(scores), scores]).tolist()


def check_classifies(core, network, count=12):
    integers = random_integers(network, count)
    assert [core.call("classify", *row) for row in integers] == expected(network, integers)


def resealed(image):
    """With the size and the checksum mended, so that only the structure is wrong."""
    at = HEADER_OFFSETS["size"]
    body = image[:at] + struct.pack("<I", len(image)) + image[at + 4 : -4]
    return body + struct.pack("<I", zlib.crc32(body))


def with_word(image, position, value):
    return resealed(image[:position] + struct.pack("<I", value) + image[position + 4 :])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """On AXI4-Lite, whose responses show any access that the core refuses."""
    with driven(FIRST, tmp_path_factory.mktemp("driver"), interface="axi-lite", **RELOADABLE) as core:
        assert core.code("open") == OK and core.text("identify") == FIRST.hash
        yield core


@pytest.fixture
def core(built):
    built.fault = lambda *access: None
    assert built.code("open") == built.load(Update.of(FIRST, CAPACITY).to_bytes()) == OK
    built.accesses, built.n_refused = [], 0
    return built


def test_it_classifies_loads_and_names_a_new_class(core):
    check_classifies(core, FIRST)
    assert [core.text("label", index) for index in range(6)] == ['"*/', "é\\", "spare 1", "unknown", "", ""]
    assert core.load(IMAGE + b"\xff" * 9) == OK and core.text("identify") == SECOND.hash
    assert [core.text("image_label", index) for index in (0, 1, 2, 3, 4, -1)] == [
        '"*/',
        "é\\",
        "new",
        "unknown",
        "",
        "",
    ]
    check_classifies(core, SECOND)
    half = 1 << CAPACITY.score_bits - 1
    assert [core.code("set_margin", margin) for margin in (half, -half - 1)] == [OUT_OF_RANGE] * 2
    for margin in -half, 3, half - 1:
        assert core.code("set_margin", margin) == OK and core.code("modified")
        check_classifies(core, SECOND.replace(bias=[*SECOND.bias[:-1], margin]), 4)
    assert core.n_refused == 0


def test_the_interrupt_lasts_until_the_result_is_taken(core):
    [row] = integers = random_integers(FIRST, 1)
    assert core.code("take") == NO_RESULT
    core.call("enable_interrupt", 1)
    assert not core.irq_after(5) and core.code("start", *row) == OK and core.irq_after(core.manifest.latency + 50)
    assert [core.call("take")] == expected(FIRST, integers) and not core.irq_after(5)
    assert core.code("take") == NO_RESULT
    core.call("enable_interrupt", 0)
    assert core.code("start", *row) == OK and not core.irq_after(core.manifest.latency + 50)
    check_classifies(core, FIRST, 3)  # The result that was left is dropped.


def test_an_input_that_does_not_fit_is_refused_before_any_access(core):
    assert {core.code("classify", 0, 0, 0, 0, value) for value in (32, -33)} == {OUT_OF_RANGE} and not core.accesses


def test_a_bad_image_is_refused_before_any_access(core):
    runs = HEADER.size + 8 * len(UPDATE.checks)
    damaged = [IMAGE[:size] for size in range(len(IMAGE))]
    damaged += [IMAGE[:at] + bytes([IMAGE[at] ^ 1 << at % 8]) + IMAGE[at + 1 :] for at in range(len(IMAGE))]
    damaged += [resealed(IMAGE[:size]) for size in range(HEADER.size, len(IMAGE) - 4)]
    for position in HEADER_OFFSETS["format"], HEADER_OFFSETS["n_runs"], HEADER_OFFSETS["n_labels"], runs + 4:
        damaged += [with_word(IMAGE, position, value) for value in (0x4000_0000, 0xFFFF_FFFF)]
    for image in damaged:
        assert core.load(image) == DAMAGED
        core.call("image_label", 3)
        with pytest.raises(InputError):
            Update.from_bytes(image)
    for address in 0x2C, 0x31, 0xFFFF_FFFC:  # COMMAND, between registers, and outside the map.
        assert core.load(with_word(IMAGE, runs, address)) == DAMAGED
    other_schema = with_output(model(1, Schema.uniform(5, "abc", bits=6, signed=True)), ClearLead)
    for network, options in (other_schema, {}), (model(1), {}), (SECOND, {"lanes": 1}), (SECOND, {"max_nodes": 6}):
        foreign = Update.of(network, Capacity.of(network, Options(**RELOADABLE | options)))
        assert core.load(foreign.to_bytes()) == FOREIGN
    assert not core.accesses


@pytest.mark.parametrize("fault", ["reset", "lost write"])
def test_a_load_that_goes_wrong_is_not_used(core, fault):
    def go_wrong(is_write, offset):
        if is_write and sum(access[0] for access in core.accesses) == 4:  # A word of the model's hash.
            return core.reset() if fault == "reset" else 0

    core.fault = go_wrong
    assert core.load(IMAGE) == REFUSED
    assert core.code("identify") == core.code("set_margin", 1) == NOT_LOADED
    assert core.code("classify", 0, 0, 0, 0, 0) == FLAGGED
    assert core.load(IMAGE) == OK
    check_classifies(core, SECOND, 3)


def test_a_sample_that_is_cut_off_gives_no_answer(core):
    core.fault = lambda *access: core.reset() if len(core.accesses) == 3 else None
    assert core.code("classify", 1, 2, 3, 4, 5) == REFUSED
    check_classifies(core, FIRST, 3)


@pytest.mark.parametrize("stuck, code", [(0, TIMEOUT), (1, TIMEOUT), (0xFFFF_FFFF, REFUSED)])
def test_a_dead_bus_ends_every_call(core, stuck, code):
    core.fault = lambda *access: stuck
    assert core.code("classify", 0, 0, 0, 0, 0) == core.code("wait") == code
    core.accesses.clear()
    assert core.load(IMAGE) == core.code("open") == WRONG_CORE and core.accesses == [(0, 0, 0)] * 2


def test_a_device_loads_an_image_from_python(core, tmp_path):
    (tmp_path / "update.bin").write_bytes(IMAGE)
    device, update = Device(core, SCHEMA), Update.read(tmp_path / "update.bin")
    assert update == UPDATE
    with pytest.raises(InputError, match="for another core"):
        device.load_update(Update.of(SECOND, replace(CAPACITY, lanes=1)))
    assert device.status().model_hash == FIRST.hash
    device.load_update(update)
    check_classifies(core, SECOND, 3)
    with pytest.raises(CheckFailed, match="after 0xFFFFFFFF was written"):
        device.load_update(replace(update, writes=((update.writes[-1][0], 0xFFFF_FFFF),)))


@pytest.mark.parametrize(
    "types, output",
    [([(1, False)] * 35, Alarm), ([(16, True)] * 3, Value), ([(3, False), (64, False), (17, True), (64, True)], None)],
)
def test_each_way_of_packing_and_each_task(tmp_path, types, output):
    schema = Schema([Input(f"x{i}", bits=bits, signed=signed) for i, (bits, signed) in enumerate(types)], "abc")
    middles = [[(rule.lowest + rule.highest) // 2] for rule in schema.inputs]
    nodes = [Node([index], [0, index + 1], vote=index % 3) for index in range(len(types))]
    network = Network(schema, Encoder.thermometer(middles), nodes)
    network = with_output(network, output) if output else network
    with driven(network, tmp_path, interface="wishbone", scores=True) as core:
        assert core.code("open") == OK and core.text("identify") == network.hash
        check_classifies(core, network)
    tools.run("c++", ["-x", "c++", "-fsyntax-only", "-Wall", "-Werror", "net_driver.c"], cwd=tmp_path)


@pytest.mark.parametrize("interface", ["axis", "axi-lite"])
def test_a_program_can_include_all_the_headers(tmp_path, interface):
    generate(FIRST, tmp_path, name="net", interface=interface, max_nodes=8, **RELOADABLE)
    for format in "c", "update":
        export_model(FIRST, tmp_path, format, rtl=tmp_path)
    headers = sorted(path.name for path in tmp_path.glob("*.h"))
    assert {"net.h", "net_driver.h", "net_registers.h"} < set(headers)
    sizes = "typedef char sizes[NET_NODES == 5 && NET_MAX_NODES == 8 && NET_SCORES == 4 ? 1 : -1];"
    for order in headers, headers[::-1]:
        (tmp_path / "main.c").write_text("".join(f'#include "{name}"\n' for name in order) + sizes + "\n")
        tools.run("cc", [*FLAGS, "-fsyntax-only", "main.c"], cwd=tmp_path)


def test_it_teaches_classes(tmp_path):
    rng, schema = np.random.default_rng(0), Schema.uniform(4, "abc", bits=1)
    X, y = rng.integers(2, size=(30, 4)), rng.integers(3, size=30)
    fit = NTupleClassifier(tuple_size=2, bleach=2, schema=schema).fit(X, schema.labels(y))
    with driven(fit.network_, tmp_path, interface="axi-lite", arch="folded", trainable=True, scores=True) as core:
        assert core.code("open") == core.code("clear") == OK
        assert core.code("learn", *X[0], 3) == core.code("set_bleach", 3, 1) == OUT_OF_RANGE
        assert core.code("set_bleach", 0, 256) == OUT_OF_RANGE
        assert {core.code("learn", *row, label) for row, label in zip(X, y, strict=True)} == {OK}
        assert {core.code("set_bleach", index, 2) for index in range(3)} == {OK}
        assert np.array_equal(Device(core, schema).counts(fit.network_), fit.counts_)
        check_classifies(core, fit.network_)


def test_it_teaches_a_normal_state(tmp_path):
    nodes = [Node([0, 1], [0, 1, 1, 1], vote=0)]
    network = Network(Schema.uniform(2, bits=1), Encoder.thermometer([[0], [0]]), nodes, output=Alarm())
    with driven(network, tmp_path, interface="wishbone", arch="folded", trainable=True) as core:
        assert core.code("open") == OK and core.call("learn", 1, 0) == [OK, 1, 1, 0]
        assert core.code("set_learning", 1) == core.code("classify", 0, 1) == core.code("set_learning", 0) == OK
        assert [core.call("classify", *row)[1] for row in ((1, 0), (0, 1), (1, 1), (1, 1))] == [0, 0, 1, 1]
        assert core.code("set_bleach", 2) == core.code("set_threshold", 1) == OK
        assert core.call("classify", 1, 0) == [OK, 0, 1, 1]


SIGNAL = random_signal_network(2, window=5, hop=2, n_channels=2, widths=[12], n_banks=1, n_pools=3)


def test_a_signal_loses_no_result_when_the_cpu_is_late(tmp_path):
    steps = random_signal(SIGNAL.schema, 81)
    with driven(SIGNAL, tmp_path, interface="axi-lite", scores=True, interval=4) as core:
        assert core.code("open") == core.code("step", *steps[7]) == OK
        core.call("restart")
        results, due = [], expected(SIGNAL, SIGNAL.integers(steps))
        for step in steps:
            while (code := core.code("step", *step)) == BUSY:
                results.append(core.call("take"))
            assert code == OK
        assert results
        results += [core.call("wait") for _ in due[len(results) :]]
        assert results == due and core.code("take") == NO_RESULT


def test_results_of_steps_that_come_from_a_stream(tmp_path):
    steps = random_signal(SIGNAL.schema, 5)
    with driven(SIGNAL, tmp_path, interface="wishbone", stream_input=True, scores=True, interval=4) as core:
        assert core.code("open") == OK
        for index, step in enumerate(steps):
            core.simulate(4, int.from_bytes(core.manifest.pack(step), "little"), int(index == 4))
        assert core.call("wait") == [*expected(SIGNAL, SIGNAL.integers(steps))[0], 1, 0]


def test_a_whole_picture_is_classified_whatever_came_before(tmp_path):
    network = telltale_network(4, 5, 3, bits=7)
    pictures = np.random.default_rng(0).integers(0, 128, (4, 20, 3))
    due = expected(network, pictures)
    with driven(network, tmp_path, interface="axi-lite", scores=True, interval=4) as core:
        assert core.code("open") == core.code("start", *pictures[3].flat) == core.code("step", 1, 2, 3) == OK
        assert [core.call("classify", *each.flat) for each in pictures] == due != due[::-1]
        assert {core.code("step", *pixel) for pixel in pictures[1]} == {OK} and core.call("wait") == due[1]
        core.accesses.clear()
        assert core.code("classify", *pictures[0].flat[:-1], 128) == OUT_OF_RANGE and not core.accesses


def test_a_detector_goes_on_learning_from_picture_to_picture(tmp_path):
    network = telltale_detector(3, 3, 1)
    dark, bright = [0] * 9, [255, 0, 0] * 3
    with driven(network, tmp_path, interface="wishbone", trainable=True) as core:
        assert core.code("open") == OK and core.call("classify", *dark)[1] == 1
        assert core.code("set_learning", 1) == core.code("classify", *dark) == core.code("set_learning", 0) == OK
        assert [core.call("classify", *each)[1] for each in (dark, bright, bright)] == [0, 1, 1]


def test_the_same_image_loads_an_axi_stream_core(tmp_path):
    with driven(FIRST, tmp_path, **RELOADABLE) as core:
        assert core.code("open") == core.load(IMAGE) == core.code("set_margin", 2) == OK
        assert Device(core, SCHEMA).read_back(SECOND).bias.tolist() == [*SECOND.bias[:-1], 2]
        assert core.text("identify") == SECOND.hash and core.n_refused == 0


@pytest.mark.parametrize("seed", range(8))
def test_an_image_reads_back_as_it_was_written(seed):
    network = random_network(seed, projection=False, n_hidden=0)
    update = Update.of(network, Capacity.of(network, Options(arch="folded", reloadable=True, lanes=1 + seed % 3)))
    assert Update.from_bytes(update.to_bytes()) == update
