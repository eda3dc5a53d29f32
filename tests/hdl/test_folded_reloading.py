# amaranth: UnusedElaboratable=no
"""The reloadable folded core and its host side, in Amaranth's simulator."""

import re

import numpy as np
import pytest

from ramnet import CheckFailed, InputError, LimitError, Network, Node, Schema
from ramnet_hdl import tools
from ramnet_hdl.folded import Device, FoldedCore, Status, load_writes, register_map
from ramnet_hdl.folded.registers import Command, State
from tests.hdl.benches import run
from tests.hdl.folded_bench import FLAGGED, ErrorResponse, FoldedBench
from tests.networks import random_integers, random_network


def model(seed, *, signed=False, shared=False, hashed=False, n_nodes=5, max_wires=3):
    """Networks of one schema."""
    kinds = {"n_classes": 3, "n_inputs": 4, "widths": [5, 8, 16], "projection": False, "n_hidden": 0}
    first = random_network(2, **kinds)
    drawn = random_network(
        seed, signed=signed, shared=shared, hashed=hashed, n_nodes=n_nodes, max_wires=max_wires, **kinds
    )
    return drawn.replace(schema=first.schema)


def assert_runs(bench, network):
    integers = random_integers(network, 4)
    assert bench.run(integers) == network.reference_scores(integers).tolist()


def connected(network, **options):
    bench = FoldedBench(network, reloadable=True, **options)
    return bench, Device(bench, network.schema)


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ({}, {"n_nodes": 7, "max_wires": 4}, {"lanes": 3, "max_nodes": 8, "max_tuple_size": 4}),
        ({"n_nodes": 9}, {"n_nodes": 1, "max_wires": 1}, {"lanes": 2}),
        ({}, {"shared": True, "n_nodes": 3}, {"lanes": 8, "max_nodes": 9}),
        ({"shared": True}, {"signed": True, "n_nodes": 2}, {"lanes": 2, "max_entry_bits": 11}),
        ({"hashed": True, "shared": True}, {"max_wires": 2}, {"bus_width": 8}),
        ({"n_nodes": 1, "max_wires": 1}, {"n_nodes": 1, "max_wires": 1}, {}),
    ],
)
def test_one_core_runs_one_model_and_then_another(first, second, options):
    first, second = model(1, **first), model(2, **second)
    bench, device = connected(first, **options)
    assert device.capacity == bench.core.capacity
    assert device.status() == Status(True, False, first.hash)
    assert_runs(bench, first)
    for network in second, first:
        device.load(network, check=network is second)
        bench.reset()
        assert device.status() == Status(True, False, network.hash)
        assert_runs(bench, network)


def test_tables_are_sized_by_their_type_and_not_by_the_first_model():
    schema = Schema.uniform(1, range(2), bits=1)
    zeros, least = (Network.from_arrays(schema, [[0]] * 3, [[0, entry]] * 3, votes=[1] * 3) for entry in (0, -4))
    bench, device = connected(zeros, max_entry_bits=3)
    device.load(least.replace(bias=[12, -12]))
    assert bench.run(np.array([[1]])) == [[12, -24]]


def test_the_memories_start_as_a_load_would_leave_them():
    network = model(3, n_nodes=6, signed=True)
    bench, device = connected(network, lanes=3)
    addresses, values = zip(*load_writes(network, device.capacity)[1:-1], strict=True)
    assert bench.read(addresses) == list(values)


def test_samples_are_flagged_at_every_point_of_a_load_and_after_a_reset_in_it():
    first, second = model(1, n_nodes=2, max_wires=2), model(2, n_nodes=2, max_wires=1)
    (bench, device), sample = connected(first), random_integers(first, 1)
    *writes, commit = load_writes(second, device.capacity)
    for write in writes:
        bench.write([write])
        assert bench.run(sample) == [FLAGGED]
    bench.reset()
    for write in writes[-1], commit:
        with pytest.raises(ErrorResponse):
            bench.write([write])
    assert bench.run(sample) == [FLAGGED]
    assert device.status() == Status(False, False, None)
    device.load(second)
    assert_runs(bench, second)


def test_a_load_among_samples_gives_the_old_answers_then_flags_then_the_new():
    first, second = model(1, n_nodes=7), model(2)
    bench, device = connected(first)
    integers = np.repeat(random_integers(first, 1), 30, axis=0)
    old, new = (network.reference_scores(integers[:1])[0].tolist() for network in (first, second))
    bench.send(integers)
    bench.wait(2 * bench.core.interval)
    device.load(second)
    letters = "".join("ofn?"[[old, FLAGGED, new, result].index(result)] for result in bench.receive(30))
    assert re.fullmatch("o+f+n+", letters)


def test_registers_answer_while_the_sink_is_closed_and_reading_disturbs_no_sample():
    network = model(1)
    (bench, device), integers = connected(network, lanes=2), random_integers(network, 12)
    bench.send(integers)
    for bench.sink_open in False, True:
        addresses, values = zip(*load_writes(network, device.capacity)[-12:-1], strict=True)
        assert bench.read(addresses) == list(values)
    assert bench.receive(12) == network.reference_scores(integers).tolist()


def test_an_access_outside_the_map_is_refused_and_changes_nothing():
    network = model(1, n_nodes=3, max_wires=2)
    bench, device = connected(network, lanes=3, max_tuple_size=3, pause=0)
    blocks = register_map(device.capacity)
    inside = {at: block for block in blocks.values() for lane in range(block.lanes) for at in block.addresses(lane)}
    outside = sorted(set(range(0, 1 << len(bench.axi_lite.awaddr), 4)) - set(inside))
    command, wire = blocks["command"].base, blocks["wiring"].base
    bench.write([(command, Command.BEGIN)])
    before = bench.read(inside)
    wrong = [(at, value) for at in outside for value in (None, 2**32 - 1)]
    wrong += [(at, 1) for at, block in inside.items() if block.access == "read"]
    wrong += [(wire, 1, 0b0111), (wire + 1, 1), (blocks["used"].base, 4), (blocks["used"].base, 256)]
    wrong += [(command, code) for code in (0, Command.CLEAR, 4 + Command.COMMIT)]
    for access in wrong:
        with pytest.raises(ErrorResponse):
            bench.access(*access)
    assert len(outside) > 10
    assert bench.read(inside) == before


def test_the_register_port_needs_no_bus():
    core = FoldedCore(model(1), reloadable=True, lanes=3)
    requests, responses, blocks = core.registers.requests, core.registers.responses, register_map(core.capacity)

    async def access(ctx, name, **write):
        ctx.set(requests.payload, {"address": blocks[name].base, "write": bool(write), **write})
        ctx.set(requests.valid, 1)
        await ctx.tick().until(requests.ready)
        ctx.set(requests.payload, {"address": blocks["command"].base, "write": 1, "data": 1, "byte_enables": 15})
        for _ in range(9):  # This next request is not taken while the response waits, and is then withdrawn.
            assert not ctx.get(requests.ready)
            await ctx.tick()
        assert ctx.get(responses.valid)
        response = ctx.get(responses.payload)
        ctx.set(requests.valid, 0)
        ctx.set(responses.ready, 1)
        await ctx.tick()
        ctx.set(responses.ready, 0)
        return "error" if response.error else response.data

    async def bench(ctx):
        assert await access(ctx, "lanes") == 3
        assert await access(ctx, "command", data=Command.BEGIN, byte_enables=1) == "error"
        assert await access(ctx, "status") == State.LOADED
        assert await access(ctx, "command", data=Command.BEGIN, byte_enables=15) != "error"
        assert await access(ctx, "status") == State.LOADING

    run(core, bench)


def test_a_model_in_use_cannot_be_written():
    network = model(1)
    bench, device = connected(network)
    for write in load_writes(model(2, max_wires=2), device.capacity)[1:]:
        with pytest.raises(ErrorResponse):
            bench.write([write])
    assert_runs(bench, network)


@pytest.mark.parametrize(
    ("other", "error", "message"),
    [
        (model(2, n_nodes=6), LimitError, "needs 6 nodes, but the core holds 5.*--max-nodes 6"),
        (model(2, max_wires=7), LimitError, "wires a node, but the core holds 3.*--max-tuple-size"),
        (model(2, signed=True), LimitError, "bits an entry, but the core holds 1.*--max-entry-bits"),
        (model(2, hashed=True), LimitError, "hashes a node, but the core holds 0"),
        (model(2).replace(bias=[0, 999, 0]), LimitError, "needs 11 bits a score"),
        (model(2).replace(hidden=[[Node([0], [0, 1])] * 30]), LimitError, "--max-hidden-nodes 30"),
        (model(2).replace(schema=Schema.uniform(4, range(3))), InputError, "schema.*--like"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_before_the_first_write(other, error, message):
    bench, device = connected(model(1), max_tuple_size=3, pause=0)
    clock = bench.clock
    with pytest.raises(error, match=message):
        device.load(other)
    assert bench.clock == clock


def test_a_device_refuses_another_schema_and_another_thing():
    bench, _ = connected(model(1))
    with pytest.raises(InputError, match="--like"):
        Device(bench, Schema.uniform(4, range(3)))
    bench.read = lambda addresses: [0] * len(addresses)
    with pytest.raises(InputError, match="no reloadable core"):
        Device(bench, model(1).schema)


def test_a_checked_load_that_reads_back_wrong_is_never_put_to_use():
    network = model(1)
    bench, device = connected(network)
    write = bench.write
    bench.write = lambda writes: write([*writes[:-1], (writes[-1][0], writes[-1][1] ^ 1)])
    with pytest.raises(CheckFailed, match="was written"):
        device.load(network, check=True)
    assert not device.status().loaded


def test_the_c_header_and_the_document_give_the_addresses_of_the_map(tmp_path):
    core = FoldedCore(model(1, hashed=True), reloadable=True, lanes=3, name="net")
    files, blocks = core.files(), register_map(core.capacity)
    last = "NET_WIRING_LANES - 1, NET_WIRING_WORDS - 1, NET_WIRING_PARTS - 1"
    expected = {
        f"NET_REG_WIRING({last})": blocks["wiring"].addresses(2)[-1],
        "NET_REG_TABLES(1, 1, 0)": blocks["tables"].addresses(1)[1],
        "NET_REG_BIAS(1 + 1)": blocks["bias"].addresses()[2],
        "NET_REG_COMMAND": blocks["command"].base,
        "NET_COMMAND_COMMIT": 2,
        "NET_LANES": 3,
        "NET_WIRE_OPERAND_SHIFT": 4,
        "hash[7]": int(core.schema.hash[-8:], 16),
    }
    checks = " || ".join(f"{macro} != {value}u" for macro, value in expected.items())
    (tmp_path / "net_registers.h").write_text(files["net_registers.h"])
    (tmp_path / "main.c").write_text(
        f'#include "net_registers.h"\nint main(void) {{ unsigned hash[] = NET_SCHEMA_HASH; return {checks}; }}\n'
    )
    tools.run("cc", ["-std=c99", "-Wall", "-Wextra", "-Werror", "main.c", "-o", "main"], cwd=tmp_path)
    tools.run(tmp_path / "main", [], cwd=tmp_path)
    for block in blocks.values():
        assert f"| {block.name.upper()} | `0x{block.base:X}" in files["net_registers.md"]
    assert FoldedCore(model(1)).files() == {}
