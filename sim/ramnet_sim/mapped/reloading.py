"""The scenarios of a memory-mapped core that loads other models, or learns. See scenarios.py for the arguments."""

import numpy as np

from ramnet.network import Array, Network
from ramnet_hdl.core import USER_BITS
from ramnet_hdl.folded import load_writes
from ramnet_hdl.folded.image import MemoryImage
from ramnet_hdl.folded.registers import Command, State, constant_words
from ramnet_hdl.mapped import ControlBit
from ramnet_hdl.registers import hash_words
from ramnet_sim.folded.addresses import ALL_BITS, ALL_BYTES
from ramnet_sim.folded.check import scrambled
from ramnet_sim.folded.counters import Counters
from ramnet_sim.folded.random_models import random_model
from ramnet_sim.mapped.cpu import Cpu
from ramnet_sim.mapped.loader import Loader

MOST_MODELS = 48
SAMPLES_A_MODEL = 6


def play_all(cpu: Cpu, samples: Array, most_writes: int) -> None:
    as_generated(cpu, most_writes)
    loader = Loader(cpu, most_words=most_writes // 100)
    loader.march()
    loader.refusals(most_writes // 50)
    loader.at_random(most_writes // 100)
    random_models(cpu, samples, most_writes)
    other = scrambled(cpu.core.network)
    cut_off_loads(cpu, other, samples, most_writes)
    loading(cpu, other, samples, most_writes)
    cutoffs(cpu, other, samples)
    learning(cpu, other, samples, most_writes)


def as_generated(cpu: Cpu, most_writes: int) -> None:
    """The capacity, and the model that the core starts with."""
    cpu.script.begin("reading the registers for loading")
    capacity, base = cpu.core.capacity, cpu.map.loader_base
    for name, constants in (constant_words(capacity) | {"command": [0]}).items():
        for address, word in zip(cpu.map.loader[name].addresses(), constants, strict=True):
            cpu.read(base + address, word)
    _expect_loader(cpu, State.LOADED)
    _, *words, _ = load_writes(cpu.core.network, capacity)
    for address, word in cpu.random.sample(words, min(len(words), most_writes // 50)):
        cpu.read(base + address, word)


def random_models(cpu: Cpu, samples: Array, most_writes: int) -> None:
    """Each classifies a few samples. A core that learns also learns some of them, with any bleach."""
    if not len(samples):
        return
    core, capacity, rng = cpu.core, cpu.core.capacity, np.random.default_rng(cpu.script.seed)
    cost = capacity.memory_bits // 8 + SAMPLES_A_MODEL * (core.sample_clocks + core.manifest.latency)
    for number in range(min(most_writes // (2 * cost), MOST_MODELS)):
        chosen = samples[rng.integers(len(samples), size=SAMPLES_A_MODEL)]
        model = random_model(core.network, capacity, chosen, rng)
        cpu.script.begin(f"loading random model {number}")
        cpu.write_loader(load_writes(model, capacity))
        if capacity.counter_bits and number % 2:
            counters = Counters(model, capacity.counter_bits)
            _set_bleach(cpu, counters, rng.integers(min(1 << capacity.counter_bits, 4), size=capacity.columns))
            for index, sample in enumerate(chosen):
                label = int(rng.integers(-1, capacity.n_sums))
                _learn(cpu, counters, f"sample {index} of random model {number}", sample, label, by_label=True)
            _expect_counts(cpu, model, counters, 2 * cost)
        else:
            _expect_model(cpu, f"of random model {number}", model, chosen)


def cut_off_loads(cpu: Cpu, other: Network, samples: Array, most_writes: int) -> None:
    """After each word if `most_writes` allows, and else after some. The CPU stops, resets the core, or is reset."""
    writes, command = load_writes(other, cpu.core.capacity), cpu.blocks["command"].base
    cuts = list(range(1, len(writes)))
    affordable = max(most_writes // (len(writes) // 2 + 8), 3)
    if affordable < len(cuts):
        cuts = [1, *cpu.random.sample(cuts[1:-1], affordable - 2), cuts[-1]]
    affordable_samples = max(most_writes // cpu.core.sample_clocks // 16, 1) if len(samples) else 0
    for index, cut in enumerate(cuts):
        name = f"a load that is cut off after {cut} words"
        cpu.script.begin(name)
        cpu.write_loader(writes[:cut])
        if index % 3 == 0:
            _expect_loader(cpu, State.LOADING, State.LOADING | State.LOADED)
        else:
            if index % 3 == 1:
                cpu.break_off_an_access()
                cpu.reset(1)
            else:
                cpu.control(ControlBit.RESET)
            cpu.write(command, Command.COMMIT, refused=True)
            _expect_loader(cpu, State(0), State.LOADING | State.LOADED)
        if index < affordable_samples:
            cpu.classify(f"a sample after {name}", samples[0], None)


def loading(cpu: Cpu, other: Network, samples: Array, most_writes: int) -> None:
    """A whole load, with partial writes that must not count, read back before it goes into use."""
    begin, *words, commit = load_writes(other, cpu.core.capacity)
    base = cpu.map.loader_base
    cpu.script.begin("loading another model")
    cpu.write_loader([begin, *words])
    cpu.script.begin("partial writes during a load")
    for strobes in cpu.partial_strobes:
        address, word = cpu.random.choice(words)
        cpu.write(base + address, word ^ ALL_BITS, strobes, refused=True)
        cpu.read(base + address, word)
    cpu.script.begin("reading a load back")
    for address, word in cpu.random.sample(words, min(len(words), most_writes // 8)):
        cpu.read(base + address, word)
    cpu.write_loader([commit])
    cpu.expect_status(done=False)
    cpu.script.begin("after a load and a reset")
    cpu.reset()
    _expect_loader(cpu, State.LOADED)
    cpu.read_block("model_hash", hash_words(other.hash))
    _expect_model(cpu, "after a load", other, samples)


def cutoffs(cpu: Cpu, network: Network, samples: Array) -> None:
    """A threshold or a margin goes to both ends of its range, and back to that of the loaded `network`."""
    if not (name := cpu.core.capacity.cutoff):
        return
    half, address = 1 << cpu.core.capacity.score_bits - 1, cpu.blocks[name].base
    for value in -half, half - 1, int(network.bias[-1]):
        cpu.script.begin(f"setting the {name} to {value}")
        cpu.write(address, value & ALL_BITS)
        if half < 2**31:
            cpu.write(address, half, refused=True)
        cpu.read(address, value)
        _expect_loader(cpu, State.LOADED | State.MODIFIED)
        _expect_model(cpu, f"with a {name} of {value}", network.replace(bias=[*network.bias[:-1], value]), samples[:1])


def learning(cpu: Cpu, network: Network, samples: Array, most_writes: int) -> None:
    """The loaded `network` is cleared, and learns each sample twice over, among others that it only classifies."""
    capacity, blocks = cpu.core.capacity, cpu.blocks
    if not capacity.counter_bits or not len(samples):
        return
    counters = Counters(network, capacity.counter_bits)
    cpu.script.begin("clearing the counters")
    cpu.write(blocks["command"].base, Command.CLEAR)
    counters.clear()
    for bleach in 1, min(2, (1 << capacity.counter_bits) - 1):
        _set_bleach(cpu, counters, np.full(capacity.columns, bleach))
        for index, sample in enumerate(samples):
            for label in cpu.random.randrange(capacity.n_sums), -1:
                _learn(cpu, counters, f"sample {index} while learning", sample, label, by_label=bleach == 1)
    if "label" in blocks:
        _bad_labels(cpu, counters, samples[0], most_writes)
    _expect_counts(cpu, network, counters, most_writes)


def _set_bleach(cpu: Cpu, counters: Counters, bleach: Array) -> None:
    counters.bleach = bleach
    for address, count in zip(cpu.blocks["bleach"].addresses(), bleach.tolist(), strict=True):
        cpu.write(address, count)


def _learn(cpu: Cpu, counters: Counters, name: str, sample: Array, label: int, *, by_label: bool) -> None:
    """It is only classified if `label` is negative. `by_label` chooses, where a core has both LABEL and LEARNING."""
    blocks = cpu.blocks
    cpu.script.begin("learning")
    if "learning" in blocks and not (by_label and "label" in blocks):
        cpu.write(blocks["learning"].base, label >= 0)
    elif label >= 0:
        cpu.write(blocks["label"].base, label)
    cpu.classify(name, sample, counters.run(sample[None], [label])[0])


def _expect_counts(cpu: Cpu, network: Network, counters: Counters, most_writes: int) -> None:
    capacity = cpu.core.capacity
    cpu.script.begin("reading the counters")
    image, tables = MemoryImage.of(network, capacity, counters.counts), cpu.blocks["tables"]
    used = -(-image.nodes // capacity.lanes) * capacity.tables.depth // capacity.rounds
    words = [each for lane, rows in enumerate(image.tables) for each in tables.writes(rows[:used], lane)]
    for address, word in sorted(words, key=lambda each: each[1] == 0)[: most_writes // 8]:
        cpu.read(address, word)


def _bad_labels(cpu: Cpu, counters: Counters, sample: Array, most_writes: int) -> None:
    """None of them teaches the core anything."""
    address, n_classes = cpu.blocks["label"].base, cpu.core.capacity.n_sums
    unknown = [n_classes, *(1 << place for place in reversed(range(USER_BITS - 1)) if 1 << place > n_classes)]
    for label in unknown[: max(most_writes // 200, 2)]:
        cpu.write(address, label)
        cpu.classify(f"a sample with the label {label}", sample, None)
    cpu.script.begin("labels that RESET drops, or that are refused")
    cpu.write(address, 0)
    cpu.control(ControlBit.RESET)
    too_wide = [(1 << place, ALL_BYTES) for place in range(USER_BITS - 1, 32)]
    partial = [(0, strobes) for strobes in cpu.partial_strobes if strobes.bit_count() == 3]
    for label, strobes in cpu.random.sample(too_wide + partial, min(most_writes // 100, len(too_wide + partial))):
        cpu.write(address, label, strobes, refused=True)
        cpu.expect_status(done=False)
        cpu.control(ControlBit.CLEAR)
    for _ in range(2):
        cpu.classify("a sample whose label was dropped", sample, counters.run(sample[None], [-1])[0])


def _expect_loader(cpu: Cpu, state: State, mask: int = ALL_BITS) -> None:
    cpu.read(cpu.blocks["loader_status"].base, state, mask)


def _expect_model(cpu: Cpu, when: str, network: Network, samples: Array) -> None:
    for index, scores in enumerate(network.reference_scores(samples) if len(samples) else ()):
        cpu.classify(f"sample {index} {when}", samples[index], scores)
