"""What a memory-mapped core must do besides classifying: its map, its interrupt, loading and learning.

`samples` are port integers: rows, or windows. Where there are none, because a window takes too long, a scenario leaves
out whatever needs one. `most_writes` bounds a scenario's length.
"""

import numpy as np

from ramnet.network import Array
from ramnet_hdl.mapped import ID, ControlBit, StatusBit
from ramnet_hdl.registers import hash_words
from ramnet_sim.cosim.protocol import FIRST, LAST
from ramnet_sim.folded.addresses import ALL_BITS, ALL_BYTES, register_bits, unmapped_addresses
from ramnet_sim.mapped import reloading
from ramnet_sim.mapped.cpu import INTERRUPTS, Cpu
from ramnet_sim.mapped.script import Kind

SLOW_LATENCY = 100
"""With this latency, a few accesses are sure to come before the result."""
WRITE_CLOCKS = 3
"""What a write takes with no delays."""
WHOLE_MAP_BITS = 12
"""A map with no more address bits has each of its gaps tried."""


def play_all(cpu: Cpu, samples: Array, most_writes: int, *, may_load: bool = True) -> None:
    cpu.disturbs = True
    identity(cpu)
    cpu.add(Kind.PACE, clocks=2)
    interrupts(cpu)
    impatience(cpu, samples)
    timed_accesses(cpu, samples, most_writes)
    cpu.add(Kind.PACE, clocks=2)
    refusals(cpu, samples, most_writes)
    next_sample(cpu, samples)
    back_to_back(cpu, samples)
    lateness(cpu, most_writes)
    resets(cpu, samples, most_writes)
    if cpu.options.writable and may_load:
        reloading.play_all(cpu, samples, most_writes)


def identity(cpu: Cpu) -> None:
    cpu.script.begin("reading the registers after a reset")
    cpu.expect_status(done=False, is_idle=True)
    _read_constants(cpu)
    cpu.read_block("irq_enable", [0])
    cpu.read_block("schema_hash", hash_words(cpu.map.schema_hash))
    cpu.read_block("model_hash", hash_words(cpu.map.model_hash))
    for name in "score", "label", "sample":
        if block := cpu.blocks.get(name):
            cpu.read(block.addresses()[-1], 0)
    cpu.script.begin("a read before any result")
    cpu.expect_no_result()


def _read_constants(cpu: Cpu) -> None:
    for name, word in {"id": ID, "control": 0, "loader_base": cpu.map.loader_base}.items():
        cpu.read_block(name, [word])


def refusals(cpu: Cpu, samples: Array, most_writes: int) -> None:
    """Each sets ERROR, and changes nothing else: a result that waits stays."""
    blocks, bits, is_waiting = cpu.blocks, cpu.map.address_bits, False
    if len(samples) and not cpu.core.manifest.windowing:
        cpu.script.begin("a sample whose result is left waiting")
        cpu.write_sample(cpu.words(samples[:1])[0])
        cpu.await_result()
        is_waiting = True
    gaps = unmapped_addresses(blocks, bits)
    if bits <= WHOLE_MAP_BITS:
        gaps = [address for address in range(0, 1 << bits, 4) if not register_bits(blocks, address)]
    read_only = [
        block.addresses()[end] for block in blocks.values() if block.access in ("read", "load") for end in (0, -1)
    ]
    accesses = [(kind, address) for address in gaps for kind in ("read of", "write to")]
    accesses = cpu.random.sample(accesses, min(len(accesses), most_writes // 16))
    writes = cpu.random.sample(read_only, min(len(read_only), most_writes // 16))
    for kind, address in accesses + [("write to", address) for address in writes]:
        cpu.script.begin(f"a {kind} 0x{address:X}, which the map does not allow")
        if kind == "read of":
            cpu.read(address, 0, refused=True)
        else:
            cpu.write(address, ALL_BITS, refused=True)
        cpu.expect_status(done=is_waiting)
        cpu.control(ControlBit.CLEAR)
    # After a reset STATUS is nearly all zeros, so a decoder that adds it to another register would not show.
    cpu.script.begin("reading the constants while ERROR is set")
    cpu.write(blocks["id"].base, 0, refused=True)
    _read_constants(cpu)
    cpu.control(ControlBit.CLEAR)
    cpu.script.begin("after refused accesses")
    cpu.read_block("irq_enable", [cpu.irq_enable])
    cpu.control(ControlBit.RESET)
    cpu.expect_no_result()


def interrupts(cpu: Cpu) -> None:
    """ERROR's. DONE's is used wherever the CPU waits for a result."""
    control, irq_enable = cpu.blocks["control"].base, cpu.blocks["irq_enable"].base
    cpu.script.begin("the interrupt for ERROR")
    cpu.write(cpu.blocks["id"].base, 0, refused=True)
    for word in StatusBit.DONE, ALL_BITS, ALL_BITS ^ int(INTERRUPTS), StatusBit.ERROR:
        cpu.enable_interrupts(word)
        cpu.read_block("irq_enable", [cpu.irq_enable])
        cpu.expect_status(done=False)
    cpu.script.begin("writes to CONTROL and IRQ_ENABLE without their lowest byte")
    for strobes in (0, 0b1110) if cpu.in_harness else (0b1110,):
        cpu.write(control, ALL_BITS, strobes)
        cpu.write(irq_enable, 0, strobes)
    cpu.expect_status(done=False)
    cpu.script.begin("RESET, which leaves ERROR and IRQ_ENABLE")
    cpu.control(ControlBit.RESET | ControlBit.NEXT)
    cpu.expect_status(done=False)
    cpu.script.begin("CLEAR")
    cpu.control(ControlBit.CLEAR)
    cpu.expect_status(done=False)
    cpu.script.begin("the reset pin, which clears ERROR and IRQ_ENABLE")
    cpu.write(cpu.blocks["id"].base, 0, refused=True)
    cpu.reset(1)
    cpu.read_block("irq_enable", [0])
    cpu.expect_status(done=False)


def impatience(cpu: Cpu, samples: Array) -> None:
    """A read and a write while a slow core works on a row."""
    manifest, network = cpu.core.manifest, cpu.core.network
    if manifest.windowing or manifest.latency < SLOW_LATENCY:
        return
    cpu.script.begin("accesses before the result")
    cpu.add(Kind.PACE, clocks=0)
    cpu.write_sample(cpu.words(samples[:1])[0])
    cpu.read(cpu.blocks["status"].base, 0, StatusBit.READY | StatusBit.DONE)
    cpu.read(cpu.blocks["result"].base, 1 << cpu.core.result_layout.error.offset)
    cpu.write(cpu.blocks["sample"].base, ALL_BITS, refused=True)
    scores = network.reference_scores(samples[:1])
    cpu.read_result("the sample after early accesses", samples[0], scores[0], int(network.output.apply(scores)[0]))
    cpu.control(ControlBit.NEXT | ControlBit.CLEAR)


def timed_accesses(cpu: Cpu, samples: Array, most_writes: int) -> None:
    """One access on each clock before a row's result. Only the harness keeps such exact time.

    A parallel core takes the last word at once, so its accesses go on past the very clock of the result.
    """
    manifest, network, blocks = cpu.core.manifest, cpu.core.network, cpu.blocks
    if manifest.windowing or not cpu.in_harness:
        return
    scores, first_done = network.reference_scores(samples[:1]), manifest.latency - WRITE_CLOCKS
    delays = range(first_done if cpu.options.folded else first_done + 2)
    moments = [(delay, name) for delay in delays for name in ("status", "sample", "label") if name in blocks]
    cpu.add(Kind.PACE, clocks=0)
    for delay, name in cpu.random.sample(moments, min(len(moments), most_writes // (8 * cpu.core.sample_clocks))):
        cpu.script.begin(f"an access to {name.upper()} {delay} clocks after a sample")
        cpu.write_words(cpu.words(samples[:1])[0])
        cpu.add(Kind.IDLE, clocks=delay)
        if name == "status":  # A read sees the core a clock later than a write does.
            both = StatusBit.READY | StatusBit.DONE
            cpu.read(blocks[name].base, both if delay >= first_done else 0, both)
        else:  # With no strobes, a write to SAMPLE that is taken leaves the result.
            cpu.write(blocks[name].base, 0, ALL_BYTES if name == "label" else 0, refused=delay <= first_done)
        cpu.read_result("the sample after an early access", samples[0], scores[0], int(network.output.apply(scores)[0]))
        cpu.control(ControlBit.NEXT | ControlBit.CLEAR)


def next_sample(cpu: Cpu, samples: Array) -> None:
    """Any one byte of the next row drops the result that waits."""
    for lane in () if cpu.core.manifest.windowing or not len(samples) else range(4):
        cpu.script.begin(f"a write to byte {lane} of SAMPLE while a result waits")
        cpu.write_sample(cpu.words(samples[:1])[0])
        cpu.await_result()
        cpu.write(cpu.blocks["sample"].base, 0, 1 << lane)
        cpu.expect_no_result()
        cpu.control(ControlBit.RESET)


def back_to_back(cpu: Cpu, samples: Array) -> None:
    """A row follows another, unread, on the first clock that a parallel core allows. Only the harness is so exact."""
    manifest, network = cpu.core.manifest, cpu.core.network
    if manifest.windowing or cpu.options.folded or not cpu.in_harness:
        return
    first, second = cpu.words(samples[[0, -1]])
    scores = network.reference_scores(samples[-1:])
    cpu.add(Kind.PACE, clocks=0)
    for count in range(4):  # The core's queue counts samples, so the pair comes after more and more of them.
        cpu.control(ControlBit.RESET)
        for _ in range(count):
            cpu.classify("a sample after RESET", samples[-1], scores[0])
        cpu.write_words(first)
        cpu.add(Kind.IDLE, clocks=max(manifest.latency - WRITE_CLOCKS + 1, 0))
        cpu.add(Kind.FORGET_WIRES)
        cpu.write_words(second)
        cpu.read_result("a sample right after another", samples[-1], scores[0], int(network.output.apply(scores)[0]))
    cpu.control(ControlBit.NEXT)


def lateness(cpu: Cpu, most_writes: int) -> None:
    """Recordings of one step each, whose results nobody takes, until the core has to stop the stream."""
    manifest = cpu.core.manifest
    count = 2 * (manifest.latency // manifest.interval) + 32
    if not cpu.options.stream_input or count * manifest.interval > 10 * most_writes:
        return

    def send(n_recordings: int) -> None:
        steps = np.zeros((n_recordings, len(manifest.inputs)), dtype=np.int64)
        cpu.send(steps, np.full(n_recordings, manifest.sample.beats), np.full(n_recordings, LAST | FIRST))

    def drop(n_results: int) -> None:
        for _ in range(n_results):
            cpu.poll(StatusBit.DONE)
            cpu.control(ControlBit.NEXT)

    cpu.script.begin("NEXT just as more results fall due")
    cpu.add(Kind.PACE, clocks=0)
    send(1)
    cpu.poll(StatusBit.DONE)
    send(2)
    cpu.control(ControlBit.NEXT)
    drop(2)
    cpu.add(Kind.PACE, clocks=2)
    cpu.script.begin("a CPU that is late")
    send(count)
    cpu.poll(StatusBit.LATE)
    drop(count)
    cpu.read(cpu.blocks["status"].base, StatusBit.LATE, StatusBit.LATE | StatusBit.DONE)
    cpu.control(ControlBit.CLEAR | ControlBit.RESET)
    cpu.expect_status(done=False, is_idle=True)


def resets(cpu: Cpu, samples: Array, most_writes: int) -> None:
    """One on each clock of a sample's way, as far as `most_writes` allows. The next sample must not notice."""
    network, latency = cpu.core.network, cpu.core.manifest.latency
    clocks = latency + (cpu.core.sample_clocks if cpu.options.stream_input else 0) + 2
    count = min(2 * clocks, most_writes // (8 * (latency + cpu.core.sample_clocks))) if len(samples) else 0
    scores = network.reference_scores(samples) if count else samples
    cpu.add(Kind.PACE, clocks=0)
    for moment in cpu.random.sample(range(2 * clocks), count):
        (delay, by_the_pin), index = divmod(moment, 2), cpu.random.randrange(len(samples))
        cpu.script.begin(f"a reset {delay} clocks after a sample")
        cpu.begin_sample(cpu.random.choice(list(samples)))
        cpu.add(Kind.IDLE, clocks=delay)
        if by_the_pin or cpu.options.stream_input:
            cpu.reset(1)
        else:
            cpu.control(ControlBit.RESET)
        cpu.classify(f"a sample after a reset that came {delay} clocks after another", samples[index], scores[index])
    for delay in range(1, WRITE_CLOCKS + 1) if count and "sample" in cpu.blocks else ():
        cpu.script.begin(f"a reset {delay} clocks into the write of a last word")
        cpu.write_sample(cpu.words(np.atleast_2d(samples[0]))[0, :-1])
        cpu.add(Kind.BREAK_OFF, address=cpu.blocks["sample"].addresses()[-1], strobes=ALL_BYTES, clocks=delay)
        cpu.reset(1)
        cpu.classify("a sample after a reset in a write", samples[-1], scores[-1])
    cpu.add(Kind.PACE, clocks=2)
