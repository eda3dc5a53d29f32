"""Memory-mapped cores on both buses, in Amaranth's simulator."""

import re
import shlex
from itertools import count

import numpy as np
import pytest

from ramnet import Network, Schema, pack_samples
from ramnet.errors import InputError
from ramnet.stages import Alarm, ClearLead, Value
from ramnet_hdl import Options
from ramnet_hdl.folded import Device, load_writes
from ramnet_hdl.mapped import ID, ControlBit, RegisterMap, StatusBit
from tests.hdl.benches import beats, lut_network
from tests.hdl.mapped_bench import BUSES, FLAGGED, Replay, result_words, simulate
from tests.networks import random_integers, random_signal, random_signal_network, with_output
from tests.pages import blocks

READY, DONE, ERROR, LATE, LAST = StatusBit
NETWORK = lut_network(7, 3, n_inputs=9, wires=3)
SAMPLES = random_integers(NETWORK, 6)
EXPECTED = result_words(NETWORK, SAMPLES)
NO_RESULT = [FLAGGED, 0, 0, 0]
RELOADABLE = {"arch": "folded", "reloadable": True}
on_both_buses = pytest.mark.parametrize("interface", BUSES)


@pytest.mark.parametrize(
    ("network", "fields"),
    [
        (NETWORK, {"interface": "axi-lite"}),
        (NETWORK, {"interface": "wishbone", "arch": "folded", "lanes": 2}),
        (lut_network(5, 2, n_inputs=3, wires=2), {"interface": "wishbone", "levels": 0}),
        (lut_network(5, 2, n_inputs=3, wires=2), {"interface": "axi-lite", "arch": "folded"}),
        (lut_network(3, 2, n_inputs=30, wires=4), {"interface": "wishbone", "arch": "folded", "encoder": False}),
        (with_output(NETWORK, Value), {"interface": "wishbone"}),
        (with_output(NETWORK, Alarm), {"interface": "axi-lite", **RELOADABLE}),
        (with_output(NETWORK, ClearLead), {"interface": "wishbone", **RELOADABLE}),
    ],
)
def test_a_cpu_identifies_the_core_and_gets_every_score(network, fields):
    options, samples = Options(**fields), random_integers(network, 8)
    part = options.core_network(network)

    async def script(cpu):
        assert cpu.blocks == RegisterMap.of(network, Options(scores=True, **fields)).blocks
        assert await cpu.read("id") == ID
        assert (await cpu.hash("model_hash"), await cpu.hash("schema_hash")) == (part.hash, part.schema.hash)
        found = [await cpu.classify(sample) for sample in options.core_integers(network, samples)]
        assert found == result_words(network, samples)
        assert await cpu.read("status") == READY | DONE

    simulate(network, script, **fields)


@on_both_buses
def test_there_is_no_result_before_its_time_and_none_after(interface):
    async def script(cpu):
        assert await cpu.result() == NO_RESULT
        assert await cpu.classify(SAMPLES[0]) == await cpu.result() == EXPECTED[0]
        first, *others = cpu.writes(SAMPLES[1])
        await cpu.access(*first)
        assert await cpu.result() == NO_RESULT
        for write in others:
            await cpu.access(*write)
        assert (await cpu.read("status"), await cpu.read("result")) == (0, FLAGGED)
        await cpu.access(*first)  # The core is busy.
        assert await cpu.poll(DONE) == READY | DONE | ERROR
        assert await cpu.result() == EXPECTED[1]
        await cpu.write("control", ControlBit.NEXT | ControlBit.CLEAR)
        assert (await cpu.read("status"), await cpu.result()) == (READY, NO_RESULT)

    simulate(NETWORK, script, interface=interface, arch="folded")


@pytest.mark.parametrize(
    ("n_inputs", "fields"),
    [
        (9, {"interface": "axi-lite"}),
        (9, {"interface": "wishbone"}),
        (3, {"interface": "axi-lite", **RELOADABLE}),
        (270, {"interface": "wishbone", **RELOADABLE}),  # SAMPLE takes more addresses than the loader.
    ],
)
def test_every_address_outside_the_map_and_every_wrong_write_is_refused(n_inputs, fields):
    network = lut_network(2, 3, n_inputs, wires=2)
    [sample] = random_integers(network, 1)

    async def script(cpu):
        listed = {a for block in cpu.blocks.values() for lane in range(block.lanes) for a in block.addresses(lane)}
        writable = {cpu.blocks[name].base for name in ("control", "irq_enable", "sample")}
        [result] = result_words(network, sample[None])
        assert await cpu.classify(sample) == result
        for address in range(0, 1 << cpu.edge.registers.address_bits, 4 if n_inputs < 100 else 28):
            for value, is_allowed in (None, address in listed), (0xFFFFFFFF, address in writable):
                if value is None or not is_allowed:
                    word = await cpu.access(address, value)
                    assert is_allowed or value or word == 0
                    assert cpu.refused in (None, not is_allowed)
                    assert await cpu.read("status") == READY | DONE | (0 if is_allowed else ERROR), hex(address)
                    await cpu.write("control", ControlBit.CLEAR)
        assert await cpu.result() == result == await cpu.classify(sample)

    simulate(network, script, **fields)


@on_both_buses
def test_the_interrupt_follows_the_bits_that_are_enabled(interface):
    async def script(cpu):
        async def irq():
            await cpu.wait()
            return cpu.ctx.get(cpu.edge.irq)

        await cpu.classify(SAMPLES[0])
        await cpu.write("irq_enable", 255, lanes=14)
        assert not await irq()
        await cpu.write("irq_enable", 255, lanes=1)
        assert await cpu.read("irq_enable") == DONE | ERROR
        await cpu.write("control", ControlBit.NEXT, lanes=14)
        assert await irq()
        await cpu.write("control", ControlBit.NEXT)
        assert not await irq()
        await cpu.write("id", 0)
        assert await irq()
        await cpu.write("irq_enable", DONE)
        assert not await irq()

    simulate(NETWORK, script, interface=interface)


@on_both_buses
@pytest.mark.parametrize("arch", ["parallel", "folded"])
def test_either_reset_at_any_clock_leaves_an_idle_core(interface, arch):
    async def script(cpu):
        for clocks in range(0, cpu.edge.latency + 8, 1 if arch == "parallel" else 3):
            *before, last = cpu.writes(SAMPLES[0])[: 1 + clocks % 3 if clocks < 6 else None]
            for by_pin in False, True:
                for write in before:
                    await cpu.access(*write)
                if by_pin and clocks < 3:
                    cpu.offer(*last)
                else:
                    await cpu.access(*last)
                await cpu.wait(clocks if clocks > 2 else clocks % 2)
                await (cpu.reset() if by_pin else cpu.write("control", ControlBit.RESET))
                assert await cpu.read("status") == READY
            assert await cpu.classify(SAMPLES[1]) == EXPECTED[1]

    simulate(NETWORK, script, interface=interface, arch=arch)


def test_an_abandoned_wishbone_cycle_does_not_end_the_next():
    async def script(cpu):
        for name in "id", "loader_magic":
            for clocks in range(1, 8):
                cpu.offer(cpu.blocks[name].base)
                await cpu.wait(clocks)
                cpu.set(**{"cyc" if clocks % 2 else "stb": 0})
                assert not cpu.get("ack")
                await cpu.wait()
                assert await cpu.read("result") == FLAGGED

    simulate(NETWORK, script, interface="wishbone", **RELOADABLE)


@on_both_buses
def test_a_load_cut_off_at_any_word_flags_results_until_a_whole_one(interface):
    first, second = (lut_network(2, 2, n_inputs=3, wires=2, seed=seed) for seed in (1, 2))
    samples = random_integers(first, 6)
    assert result_words(first, samples) != result_words(second, samples)

    async def script(cpu):
        registers = cpu.edge.registers
        writes = [(registers.loader_base + address, word) for address, word in load_writes(second, registers.capacity)]
        for cut in range(1, len(writes)):
            for write in writes[:cut]:
                await cpu.access(*write)
            if cut % 2:
                await cpu.write("control", ControlBit.RESET)
            assert await cpu.classify(samples[0]) == [FLAGGED, 0, 0]
        for write in writes:
            await cpu.access(*write)
        assert await cpu.hash("model_hash") == second.hash
        assert [await cpu.classify(sample) for sample in samples] == result_words(second, samples)
        assert await cpu.read("status") == READY | DONE

    simulate(first, script, interface=interface, **RELOADABLE)


@on_both_buses
def test_a_label_has_one_sample_learned(interface):
    blank = Network.from_arrays(Schema.uniform(5, range(3), bits=1), [[0, 1], [3, 4]], np.zeros((2, 4, 3), dtype=int))
    zeros, ones = np.zeros(5, dtype=int), np.ones(5, dtype=int)

    async def script(cpu):
        await cpu.write("label", 2)
        assert await cpu.classify(zeros) == await cpu.classify(ones) == await cpu.classify(ones) == [0, 0, 0, 0]
        assert await cpu.classify(zeros) == [2, 0, 0, 2]
        await cpu.write("label", 3)
        assert await cpu.classify(ones) == NO_RESULT
        for value, lanes in (1 << 15 | 1, 15), (1, 1):
            await cpu.write("label", value, lanes)
            assert await cpu.read("status") & ERROR
            await cpu.write("control", ControlBit.CLEAR)
        assert await cpu.classify(ones) == await cpu.classify(ones) == [0, 0, 0, 0]

    simulate(blank, script, interface=interface, arch="folded", trainable=True)


def test_a_device_finds_the_loader_from_the_cores_base():
    first, second = (lut_network(2, 2, n_inputs=3, wires=2, seed=seed) for seed in (1, 2))
    device = Device(Replay(first, interface="wishbone", **RELOADABLE), first.schema)
    device.load(second)
    assert device.status().model_hash == second.hash
    with pytest.raises(InputError, match="generate with --reloadable"):
        Device(Replay(first, interface="wishbone"), first.schema)


def test_the_page_runs(ramnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NETWORK.save("net.ramnet")
    [(_, command), (_, program)] = blocks("memory-mapped.md")
    ramnet(*shlex.split(command)[1:])
    exec(program, {"bus": Replay(NETWORK, interface="wishbone"), "X": SAMPLES})
    for name, block in RegisterMap.of(NETWORK, Options(interface="wishbone", scores=True)).blocks.items():
        assert f"| {name.upper()} | `0x{block.base:X}" in (tmp_path / "rtl/net_registers.md").read_text()
        macro = rf"#define NET_REG_{name.upper()}(\(word\))? \(0x{block.base:X}\b"
        assert re.search(macro, (tmp_path / "rtl/net_registers.h").read_text())


def test_options_that_do_not_go_with_a_cpus_bus_are_refused():
    with pytest.raises(InputError, match="wishbone has 32 bits"):
        Options(interface="wishbone", bus_width=64)
    with pytest.raises(InputError, match="--interface axi-lite or wishbone"):
        Options(stream_input=True)
    with pytest.raises(InputError, match="--stream-input is for a model of a signal"):
        Options(interface="wishbone", stream_input=True).for_network(NETWORK)


def window_results(network, steps):
    windowing = network.schema.windowing
    windows = [steps[start : start + windowing.window] for start in windowing.starts(len(steps))]
    return result_words(network, np.array(windows))


@pytest.mark.parametrize(
    ("n_channels", "fields"),
    [
        (1, {"interface": "axi-lite"}),
        (3, {"interface": "wishbone"}),
        (3, {"interface": "axi-lite", "reloadable": True}),
    ],
)
def test_a_stream_core_refuses_steps_while_its_results_are_left_waiting(n_channels, fields):
    network = random_signal_network(1, window=4, hop=2, n_channels=n_channels, widths=[12], n_banks=1, n_pools=3)
    steps = random_signal(network.schema, 30)

    async def script(cpu):
        await cpu.send(steps[5])
        await cpu.write("control", ControlBit.RESET)
        found, n_stops = [], 0

        async def collect():
            await cpu.wait(cpu.edge.latency)
            while await cpu.read("status") & DONE:
                found.append(await cpu.result())
                await cpu.write("control", ControlBit.NEXT)

        for step in steps:
            await cpu.wait(cpu.edge.interval)
            if not await cpu.read("status") & READY:
                n_stops += 1
                await cpu.access(*cpu.writes(step)[0])
                assert await cpu.read("status") == DONE | ERROR
                await cpu.write("control", ControlBit.CLEAR)
                await collect()
                await cpu.poll(READY)
            await cpu.send(step)
        await collect()
        await collect()
        assert n_stops > 0
        assert found == window_results(network, steps)
        assert await cpu.read("status") == READY

    simulate(network, script, **fields)


@pytest.mark.parametrize(("interface", "bus_width"), [("axi-lite", None), ("wishbone", 8)])
def test_a_stream_port_waits_for_a_late_cpu_and_says_so(interface, bus_width):
    network = random_signal_network(1, window=4, hop=2, n_channels=1, widths=[12], n_banks=1, n_pools=3)
    steps = random_signal(network.schema, 25)
    sent = [beat for step in beats(pack_samples(network.schema, steps), bus_width) for beat in step]

    async def script(cpu):
        edge, found, statuses = cpu.edge, [], []

        async def collect():
            await cpu.wait(edge.latency)
            while (status := await cpu.read("status")) & DONE:
                found.append(await cpu.result())
                statuses.append(status)
                await cpu.write("control", ControlBit.NEXT | ControlBit.CLEAR)

        for index, beat in enumerate(sent, 1):
            cpu.ctx.set(edge.s_axis_tdata, beat)
            cpu.ctx.set(edge.s_axis_tlast, index == len(sent))
            for clock in count(1):
                cpu.ctx.set(edge.s_axis_tvalid, 1)
                is_taken = cpu.ctx.get(edge.s_axis_tready)
                await cpu.wait()
                cpu.ctx.set(edge.s_axis_tvalid, 0)
                if is_taken:
                    break
                assert clock < 1000
                if clock % 200 == 0:
                    await collect()
        await collect()
        await collect()
        assert found == [*window_results(network, steps), [FLAGGED] + [0] * network.n_scores]
        assert statuses[:2] == [DONE | LATE, DONE]
        assert [status & LAST for status in statuses] == [0] * (len(found) - 1) + [LAST]

    simulate(network, script, interface=interface, stream_input=True, bus_width=bus_width)
