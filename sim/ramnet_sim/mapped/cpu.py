"""What firmware does with a memory-mapped core, with the outcomes that docs/reference/memory-mapped.md promises."""

import random
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ramnet.network import Array
from ramnet.network.packing import pack_samples
from ramnet_hdl.mapped import ControlBit, RegisterMap, StatusBit
from ramnet_hdl.registers import Write
from ramnet_sim.cosim.protocol import beat_flags, beat_rows
from ramnet_sim.folded.addresses import ALL_BITS, ALL_BYTES
from ramnet_sim.frames import as_frame, marks_of
from ramnet_sim.mapped.script import Kind, Operation, Script
from ramnet_sim.shipped import Shipped

RESULT_CLOCKS = 40
"""A row's result comes within so many clocks and the latency of its last write."""
MOST_DELAY = 100
NEIGHBOURING_BYTES = 0b0001, 0b0010, 0b0100, 0b1000, 0b0011, 0b0110, 0b1100, 0b0111, 0b1110
SCORES, VALUES = 0, 1
INTERRUPTS = StatusBit.DONE | StatusBit.ERROR


class Cpu:
    """It starts by resetting the core and making its `load`, and keeps track of what the registers must then hold.

    `wires` says that the bench can see the top module's wires. If it is `in_harness`, accesses keep exact time, and a
    write's bytes need not be neighbours, as cocotbext-axi's must. While `disturbs` is set, it mixes partial writes,
    refused accesses, repeated reads and interrupts into whatever it is asked to do.
    """

    def __init__(self, core: Shipped, seed: int, *, wires: bool, in_harness: bool) -> None:
        self.core, self.options, self.map = core, core.manifest.options, register_map_of(core)
        self.blocks, self.script, self.random = self.map.blocks, Script(seed), random.Random(seed)
        self._wires, self.in_harness, self.disturbs = wires, in_harness, False
        self._sample_addresses = np.array(self.blocks["sample"].addresses() if "sample" in self.blocks else [])
        manifest, self._layout = core.manifest, core.result_layout
        self.result_clocks = manifest.latency * (2 if self.options.writable else 1) + RESULT_CLOCKS
        if manifest.windowing:  # Steps may have been waiting in the core.
            self.result_clocks += manifest.latency + 2 * core.sample_clocks
        self.script.begin("at power-up")
        self.reset()
        if core.load:
            self.script.begin("loading the model")
            self.write_loader(core.load)

    @property
    def partial_strobes(self) -> Sequence[int]:
        """All that the bench can make for a write of less than a word."""
        return range(ALL_BYTES) if self.in_harness else NEIGHBOURING_BYTES

    def chance(self, share: float) -> bool:
        return self.disturbs and self.random.random() < share

    def add(self, kind: Kind, **fields: int) -> None:
        self.script.add(Operation(kind, **fields))

    def write(self, address: int, data: int, strobes: int = ALL_BYTES, *, refused: bool = False) -> None:
        self.script.add(Operation(Kind.WRITE, address, data, strobes, refused=refused))
        self.error |= refused

    def read(self, address: int, right: int, mask: int = ALL_BITS, *, refused: bool = False) -> None:
        self.script.add(Operation(Kind.READ, address, right=right & ALL_BITS, mask=mask, refused=refused))
        self.error |= refused

    def read_block(self, name: str, words: Sequence[int]) -> None:
        for address, word in zip(self.blocks[name].addresses(), words, strict=True):
            self.read(address, word)

    def write_loader(self, writes: Sequence[Write]) -> None:
        if writes:
            addresses, words = np.array(writes).T
            self.script.add_writes(self.map.loader_base + addresses, words)

    def control(self, bits: ControlBit) -> None:
        junk = self.random.getrandbits(32) >> len(ControlBit) << len(ControlBit) if self.chance(0.3) else 0
        self.write(self.blocks["control"].base, junk | int(bits))
        self.error &= ControlBit.CLEAR not in bits
        if ControlBit.RESET in bits:
            self._forget_wires()

    def enable_interrupts(self, word: int) -> None:
        self.write(self.blocks["irq_enable"].base, word)
        self.irq_enable = word & int(INTERRUPTS)

    def reset(self, clocks: int = 2) -> None:
        """By the pin."""
        self.add(Kind.RESET, clocks=clocks)
        self.error, self.irq_enable = False, 0
        self._forget_wires()

    def _forget_wires(self) -> None:
        if not self.in_harness:  # cocotb sees the wires late. The harness goes on in the very next clock.
            self.add(Kind.IDLE, clocks=2)
        self.add(Kind.FORGET_WIRES)

    def break_off_an_access(self) -> None:
        """One that changes nothing, whether or not it is carried out."""
        address, strobes = self.random.choice([(self.blocks["id"].base, 0), (self.blocks["control"].base, ALL_BYTES)])
        self.add(Kind.BREAK_OFF, address=address, strobes=strobes, clocks=self.random.randint(1, 6))

    def expect_status(self, *, done: bool, last: bool = False, is_idle: bool = False) -> None:
        """Unless a stream core `is_idle`, READY and LATE depend on its timing."""
        right = StatusBit.DONE * done | StatusBit.ERROR * self.error | StatusBit.LAST * last
        right |= StatusBit.READY * (not self.options.stream_input)
        unknown = StatusBit.LATE if self.options.stream_input else StatusBit.READY
        mask = ALL_BITS if is_idle or not self.core.manifest.windowing else ALL_BITS ^ int(unknown)
        self.read(self.blocks["status"].base, right, mask)
        if self.disturbs:
            self.add(Kind.READ_IRQ, right=bool(right & self.irq_enable), mask=1)

    def expect_no_result(self) -> None:
        self.expect_status(done=False)
        self.read(self.blocks["result"].base, 1 << self._layout.error.offset)
        if "score" in self.blocks:
            self.read(self.random.choice(self.blocks["score"].addresses()), 0)

    def words(self, integers: Array) -> Array:
        """(samples, words), with junk in the padding."""
        return self.core.beats(integers, self.script.seed).view("<u4")[:, :, 0]

    def write_words(self, words: Array) -> None:
        """Those of SAMPLE, whole and with nothing between them."""
        self.script.add_writes(self._sample_addresses[: len(words)], words)

    def write_sample(self, words: Array) -> None:
        """A row or a time step, or its first words."""
        if self.core.manifest.windowing:
            self.poll(StatusBit.READY)
        if not self.disturbs:
            self.write_words(words)
            return
        addresses = self._sample_addresses.tolist()
        for index, (address, word) in enumerate(zip(addresses, words.tolist(), strict=False)):
            if self.chance(0.2 / len(addresses)) and (other := self.random.choice(addresses)) != address:
                self.write(other, self.random.getrandbits(32), refused=True)
            if index and not self.core.manifest.windowing and self.chance(0.3 / len(addresses)):
                self.expect_no_result()
            if self.options.interface == "wishbone" and self.chance(0.2 / len(addresses)):
                self.break_off_an_access()
                self.add(Kind.IDLE, clocks=1)
            if self.chance(min(0.3, 2 / len(addresses))):
                self._write_in_parts(address, word)
            else:
                self.write(address, word)

    def _write_in_parts(self, address: int, word: int) -> None:
        """The other bytes of each write are junk, and one part may be written twice."""
        lanes = self.random.sample(range(4), 4) if self.in_harness else list(range(4))
        bounds = [0, *sorted(self.random.sample([1, 2, 3], self.random.randint(1, 3))), 4]
        parts = [lanes[start:stop] for start, stop in pairwise(bounds)]
        self.random.shuffle(parts)
        if self.chance(0.3):
            self.write(address, word ^ ALL_BITS, sum(1 << lane for lane in parts[0]))
        for part in parts:
            mask = sum(0xFF << 8 * lane for lane in part)
            self.write(address, word & mask | self.random.getrandbits(32) & ~mask, sum(1 << lane for lane in part))

    def send(self, steps: Array, lengths: Array, flags: Array) -> None:
        """Give the stream input so many beats of each time step, with these flags on its last."""
        self.script.beats += beat_rows(self.core.beats(steps, self.script.seed), lengths, flags)
        self.add(Kind.SEND, data=int(lengths.sum()))

    def poll(self, bit: StatusBit) -> None:
        self.add(Kind.POLL, address=self.blocks["status"].base, data=bit, clocks=min(self.result_clocks, ALL_BITS))

    def await_result(self) -> None:
        if self.options.writable and self.chance(0.2):  # The lanes share their memories with this read.
            self.add(Kind.IDLE, clocks=self.random.randrange(min(self.core.manifest.latency, MOST_DELAY)))
            self.read(self.blocks[self.random.choice(["wiring", "tables"])].base, 0, mask=0)
        if self.irq_enable & (StatusBit.DONE | StatusBit.ERROR * self.error) == StatusBit.DONE and self.chance(0.7):
            self.add(Kind.AWAIT_IRQ, clocks=min(self.result_clocks, ALL_BITS))
        else:
            self.poll(StatusBit.DONE)

    def read_result(
        self,
        name: str,
        integers: Array | None,
        scores: Array | None,
        decision: int = 0,
        values: Array | None = None,
        last: bool = False,
    ) -> None:
        """Without `scores` it must be flagged. `values` are the front end's, if a whole window has been through it."""
        self.script.begin(name, integers, is_result=True, is_answer=scores is not None)
        self.await_result()
        words = [0] * self.core.network.n_scores if scores is None else scores.tolist()
        for _ in range(2 if self.chance(0.1) else 1):
            self.read(self.blocks["result"].base, 1 << self._layout.error.offset if scores is None else decision)
            if "score" in self.blocks:
                self.read_block("score", words)
        self.expect_status(done=True, last=last)
        if self._wires:
            for word in words:
                self.add(Kind.READ_WIRE, address=SCORES, right=word & ALL_BITS, mask=0 if scores is None else ALL_BITS)
            if values is not None:
                self._read_values(values)
        self.script.begin(f"after {name}")
        if self.chance(0.2):
            self.enable_interrupts(self.random.getrandbits(32))
        if self.error and self.chance(0.5):
            self.control(ControlBit.CLEAR)

    def _read_values(self, values: Array) -> None:
        """The wire gives them packed as a sample, in beats. A bench pads each beat to whole words."""
        schema, size = self.core.value_schema, self.core.values_bits // 8
        ones = [-1 if rule.signed else rule.highest for rule in schema.inputs]
        packed = pack_samples(schema, np.array([values.tolist(), ones], dtype=schema.dtype))
        beats = np.pad(packed, [(0, 0), (0, -packed.shape[1] % size)]).reshape(2, -1, size)
        words, masks = np.pad(beats, [(0, 0), (0, 0), (0, -size % 4)]).reshape(2, -1).view("<u4").tolist()
        for word, mask in zip(words, masks, strict=True):
            self.add(Kind.READ_WIRE, address=VALUES, right=word, mask=mask)

    def begin_sample(self, integers: Array) -> None:
        """One row, or one window as a recording of its own."""
        if self.options.stream_input:
            manifest = self.core.manifest
            steps = as_frame(manifest, integers, np.random.default_rng(self.script.seed))
            flags = beat_flags(*marks_of(manifest.frames, len(steps)))
            self.send(steps, np.full(len(steps), manifest.sample.beats), flags)
        else:
            for words in self.words(np.atleast_2d(integers)):
                self.write_sample(words)

    def classify(self, name: str, integers: Array, scores: Array | None) -> None:
        """Send a sample, and read its result. That is dropped afterwards."""
        network = self.core.network
        self.script.begin(f"sending {name}", integers)
        self.begin_sample(integers)
        decision = 0 if scores is None else int(network.output.apply(scores[None])[0])
        values = network.front_end.apply(integers[None])[0] if network.front_end else None
        self.read_result(name, integers, scores, decision, values, last=self.options.stream_input)
        self.control(ControlBit.RESET if network.front_end and not self.options.stream_input else ControlBit.NEXT)


def register_map_of(core: Shipped) -> RegisterMap:
    options = core.manifest.options
    return RegisterMap.of_part(core.network, options, core.capacity if options.writable else None)
