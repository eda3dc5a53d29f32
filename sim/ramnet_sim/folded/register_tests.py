"""The cocotb test of reloading and learning. `check_registers` leaves its files in the folder that it runs in."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import cocotb
import numpy as np
from cocotb.task import bridge
from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiStreamFrame

from ramnet.network import Array, Network
from ramnet.network.packing import unpack_samples
from ramnet_hdl.folded import USER_BITS, Device, Status, learn_user, load_writes, register_map
from ramnet_sim.folded.counters import Counters
from ramnet_sim.folded.driver import BusError, FoldedDriver
from ramnet_sim.frames import as_frame
from ramnet_sim.scoreboard import Mismatch

SAMPLES_A_STEP = 16
"""The samples that each step of reloading is judged on."""


class RegisterBench:
    def __init__(self, dut: Any) -> None:
        self.dut = dut
        seed = int(os.environ["COCOTB_RANDOM_SEED"])
        self.driver = FoldedDriver(dut, "core.json", idle=0.2, stall=0.3, seed=seed)
        self.first, self.second = Network.load("first.ramnet"), Network.load("second.ramnet")
        with np.load("samples.npz") as stored:
            self.integers, self.labels = unpack_samples(self.first.schema, stored["packed"]), stored["labels"]
        if self.first.front_end:
            self.integers = self.integers.reshape(len(self.labels), self.first.front_end.window, -1)
        self.random = np.random.default_rng(seed)
        self._scores: list[bytes] = []

    async def start(self) -> None:
        power_up = cocotb.start_soon(self._check_power_up())
        await self.driver.start()
        await power_up
        cocotb.start_soon(self._watch_scores())
        self.device = await bridge(Device)(self.driver, self.first)
        if os.environ["RAMNET_LOAD_FIRST"]:
            await bridge(self.device.load)(self.first)

    async def _check_power_up(self) -> None:
        await RisingEdge(self.driver.clock)
        pins = self.driver.manifest.pins.registers
        if any(str(self.dut[pins[role]].value) != "0" for role in ("bvalid", "rvalid")):
            raise Mismatch("BVALID or RVALID is not low at power-up.")

    async def _watch_scores(self) -> None:
        while True:
            await RisingEdge(self.driver.clock)
            if self.dut.scores_valid.value:
                self._scores.append(self.dut.scores.value.to_bytes(byteorder="little"))

    def _frame(self, row: int, user: int) -> AxiStreamFrame:
        """TUSER counts on a sample's last beat, so the others carry junk."""
        manifest = self.driver.manifest
        if manifest.windowing:
            return AxiStreamFrame(manifest.pack(as_frame(manifest, self.integers[row], self.random)))
        beats = manifest.sample.beats
        users = np.append(self.random.integers(1 << USER_BITS, size=beats - 1), user)
        sample = manifest.pack(self.integers[row])
        return AxiStreamFrame(sample, tuser=users.repeat(manifest.sample_stride // beats).tolist())

    async def answers(self, rows: Sequence[int], users: Sequence[int] = ()) -> list[list[int] | None]:
        """The scores of these samples, or None for a flagged one. Each result must go with its scores."""
        samples = [self._frame(row, user) for row, user in zip(rows, users or [0] * len(rows), strict=True)]
        self._scores.clear()
        results = await self.driver.run(samples)
        layout = self.first.result_layout(with_scores=self.driver.manifest.options.scores)
        answers: list[list[int] | None] = []
        for row, result, wires in zip(rows, results, self._scores, strict=True):
            scores = np.frombuffer(wires, dtype="<i4")
            flagged = result == layout.flagged().tobytes().ljust(len(result), b"\0")
            right = layout.pack(self.first.output.apply(scores[None]), scores[None]).tobytes()
            if not flagged and result != right.ljust(len(result), b"\0"):
                raise Mismatch(f"sample {row} has the scores {scores.tolist()}, but the result {result.hex(' ', -4)}.")
            answers.append(None if flagged else scores.tolist())
        return answers

    async def expect(self, what: str, rows: Sequence[int], scores: Sequence[Any], users: Sequence[int] = ()) -> None:
        for row, found, right in zip(rows, await self.answers(rows, users), scores, strict=True):
            require(f"{what}, sample {row}", found, right)

    async def expect_model(self, what: str, network: Network, count: int) -> None:
        integers = self.integers[:count]
        await self.expect(what, range(len(integers)), network.reference_scores(integers).tolist())

    async def expect_status(self, what: str, status: Status) -> None:
        require(f"{what}, the status", await bridge(self.device.status)(), status)

    async def expect_refusal(self, what: str, access: Callable[[], object]) -> None:
        try:
            await bridge(access)()
        except BusError:
            return
        raise Mismatch(f"the core accepted {what}.")


def require(what: str, found: object, right: object) -> None:
    if found != right:
        raise Mismatch(f"{what}: the core gave {found or 'a flagged result'}, not {right or 'a flagged result'}.")


@cocotb.test()
async def registers(dut: Any) -> None:
    await reload_and_learn(RegisterBench(dut))


async def reload_and_learn(bench: RegisterBench) -> None:
    await bench.start()
    await bench.expect_status("as generated", Status(True, False, bench.first.hash))
    await bench.expect_model("as generated", bench.first, SAMPLES_A_STEP)
    await break_off_a_load(bench)
    await load_among_samples(bench)
    if bench.device.capacity.cutoff:
        await move_the_cutoff(bench)
    if counter_bits := bench.device.capacity.counter_bits:
        counters = Counters(bench.second, counter_bits)
        if bench.device.capacity.learns_normal:
            await learn_without_labels(bench, counters)
        if bench.driver.manifest.options.labelled:
            await learn_labels(bench, counters)
        np.savez("counts.npz", *counters.counts)  # The core's own have just been found equal.


async def break_off_a_load(bench: RegisterBench) -> None:
    writes, driver = load_writes(bench.second, bench.device.capacity), bench.driver
    await bench.expect_refusal("a write to a model in use", lambda: driver.write(writes[-2:-1]))
    await bench.expect_refusal("a write to an identity register", lambda: driver.write([(0, 0)]))
    await bridge(driver.write)(writes[:SAMPLES_A_STEP])
    await bench.expect("half loaded", [0, 0], [None, None])
    await driver.reset()
    await bench.expect_refusal("the end of a load that a reset broke off", lambda: driver.write(writes[-1:]))
    await bench.expect("half loaded and reset", [0, 0], [None, None])
    await bench.expect_status("half loaded and reset", Status(False, False, None))


async def load_among_samples(bench: RegisterBench) -> None:
    """Results are flagged, then the second model's."""
    load = cocotb.start_soon(bridge(bench.device.load)(bench.second, check=True))
    right, loaded = bench.second.reference_scores(bench.integers[:1])[0].tolist(), False
    while not load.done():
        for found in await bench.answers([0, 0, 0]):
            loaded |= found is not None
            require("while loading, sample 0", found, right if loaded else None)
    await load
    await bench.driver.reset()
    await bench.expect_status("reloaded and reset", Status(True, False, bench.second.hash))
    await bench.expect_model("reloaded and reset", bench.second, SAMPLES_A_STEP)


async def move_the_cutoff(bench: RegisterBench) -> None:
    """A threshold or a margin goes to both ends of its range and back. Samples get the old one, then the new."""
    device, network, name = bench.device, bench.second, str(bench.device.capacity.cutoff)
    setter = device.set_threshold if name == "threshold" else device.set_margin
    half, address = 1 << device.capacity.score_bits - 1, register_map(device.capacity)[name].base
    *sums, own = network.reference_scores(bench.integers[:1])[0].tolist()
    held = own
    for value in -half, half - 1, own:
        write = cocotb.start_soon(bridge(setter)(value))
        while not write.done():
            for found in await bench.answers([0, 0]):
                held = value if found == [*sums, value] else held
                require(f"while the {name} is set to {value}, sample 0", found, [*sums, held])
        await write
        held, moved = value, network.replace(bias=[*network.bias[:-1], value])
        await bench.expect_model(f"with a {name} of {value}", moved, 2)
        require(f"the {name}, read back", (await bridge(device.read_back)(network)).bias.tolist(), moved.bias.tolist())
    if half < 2**31:
        await bench.expect_refusal(f"too high a {name}", lambda: bench.driver.write([(address, half)]))
        await bench.expect_refusal(f"too low a {name}", lambda: bench.driver.write([(address, 2**32 - half - 1)]))
    await bench.expect_status(f"with another {name}", Status(True, True, network.hash))


async def expect_learning(bench: RegisterBench, counters: Counters, what: str, rows: Array, users: Array) -> None:
    """Send samples with these TUSERs. One that is to be learned with a label out of range must be flagged."""
    learns, labels = users & 1 == 1, users >> 1
    flagged = learns & (labels >= bench.device.capacity.n_sums)
    scores = counters.run(bench.integers[rows], np.where(learns & ~flagged, labels, -1)).tolist()
    expected = [None if is_flagged else each for each, is_flagged in zip(scores, flagged, strict=True)]
    await bench.expect(what, rows.tolist(), expected, users.tolist())


async def try_every_user_bit(bench: RegisterBench, counters: Counters) -> None:
    """Each bit of the label, first without the bit that says "learn" and then with it.

    The counters start empty and the sample is always the same, so the next result shows which class was learned.
    """
    labels = [0, *(1 << place for place in range(USER_BITS - 1))]
    edges = [bench.device.capacity.n_sums - 1, bench.device.capacity.n_sums]
    learning = [learn_user(label) for label in (*labels, *edges) if learn_user(label) < 1 << USER_BITS]
    users = np.array([*(user - 1 for user in learning), *learning, 0])
    await bridge(bench.device.clear)()
    counters.clear()
    await expect_learning(bench, counters, "while learning with each bit of TUSER", np.zeros_like(users), users)


async def learn_without_labels(bench: RegisterBench, counters: Counters) -> None:
    """A detector learns every sample once while LEARNING is set, and none after it is cleared or after a reset."""
    device, rows = bench.device, np.arange(len(bench.integers))

    async def expect(what: str, rows: Array, label: int) -> None:
        await bench.expect(what, rows.tolist(), counters.run(bench.integers[rows], [label] * len(rows)).tolist())

    await bridge(device.clear)()
    counters.clear()
    await bridge(device.set_learning)(True)
    await bench.driver.reset()
    await expect("after a reset has ended learning", rows[[0, 0]], -1)
    await bridge(device.set_learning)(True)
    await expect("while learning every sample", rows, 0)
    await bridge(device.set_learning)(False)
    await expect("after learning every sample", rows[:SAMPLES_A_STEP], -1)
    await expect_counts(bench, counters)


async def learn_labels(bench: RegisterBench, counters: Counters) -> None:
    """Learn every sample once, among others that are only classified or have a label out of range."""
    device, n_classes, rng = bench.device, bench.device.capacity.n_sums, np.random.default_rng(0)
    await try_every_user_bit(bench, counters)
    await bridge(device.clear)()
    counters.clear()
    for bleach, part in enumerate(np.array_split(np.arange(len(bench.labels)), 2), start=1):
        counters.bleach = min(bleach, (1 << device.capacity.counter_bits) - 1)
        await bridge(device.set_bleach)(counters.bleach)
        places = rng.integers(len(part) + 1, size=len(part) // 4 + 2)
        rows = np.insert(part, places, rng.integers(len(bench.labels), size=len(places)))
        labels = np.insert(bench.labels[part], places, np.resize([n_classes, -1, -1, -1, 1 << 14, -1], len(places)))
        users = np.array([learn_user(label) if label >= 0 else 0 for label in labels.tolist()])
        await expect_learning(bench, counters, "while learning", rows, users)
    await expect_counts(bench, counters)


async def expect_counts(bench: RegisterBench, counters: Counters) -> None:
    device, network = bench.device, bench.second
    await bench.driver.reset()
    await bench.expect_status("after learning", Status(True, True, network.hash))
    counts = await bridge(device.counts)(network)
    for index, (found, right) in enumerate(zip(counts, counters.counts, strict=True)):
        if wrong := np.argwhere(found != right).tolist():
            place = tuple(wrong[0])
            raise Mismatch(f"node {index} counts {found[place]} at (address, class) {place}, not {right[place]}.")
    await bench.expect_model("read back", await bridge(device.read_back)(network), SAMPLES_A_STEP)
