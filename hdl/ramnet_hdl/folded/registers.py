"""The register map of a reloadable core."""

from enum import IntEnum, IntFlag
from functools import partial

from ramnet.integers import width
from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.registers import HASH_WORDS, Blocks, RegisterBlock, hash_words

MAGIC = int.from_bytes(b"RAM1", "big")
"""The first register. Its last byte is the version of the map."""
OUTPUT_MAGIC = int.from_bytes(b"RAM2", "big")
"""The first register of a core whose decision is not the highest score. Its map adds SCORES and OUTPUT_HASH.

A host that does not know to check those does not know this number either, and so cannot load a model wrongly.
"""
SETS_MAGIC = int.from_bytes(b"RAM3", "big")
"""The first register of a core that holds sets of categories. Its map adds those two, SETS, CODE_BITS and MEMBERS."""
LAYERS_MAGIC = int.from_bytes(b"RAM4", "big")
"""The first register of a core with hidden layers, sparse tables or counts. Its map adds `LAYER_FIELDS` too."""

CAPACITY_FIELDS = {
    "lanes": "The lanes. Slot i belongs to lane i % LANES, and to round i / LANES.",
    "nodes": "The slots, each of which holds a node.",
    "tuple_size": "The most wires of a node.",
    "address_bits": "A node's table has 2 to this power rows.",
    "hashes": "The hashes of a node, or 0 if its wires are its address.",
    "entry_bits": "1 if entries are 0 or 1; else their width in two's complement.",
    "shared": "1 if a row has an entry for every class; 0 if it has one, and VOTES names the class.",
    "counter_bits": "The width of a counter, or 0 if the core does not learn.",
    "score_bits": "The width of the scores and the biases in two's complement.",
}
SET_FIELDS = {
    "sets": "The sets of categories that each lane holds.",
    "code_bits": "A set has a bit for each of 2 to this power codes.",
}
LAYER_FIELDS = {
    "hidden_rounds": "The rounds of hidden nodes. They come first, so slot 0 is in the round of this number.",
    "key_bits": "The width of the key in each row, or 0 if the core holds no sparse tables.",
    "bleach_levels": "The levels that each count of a row stands for, or 0 if rows hold the entries themselves.",
}
ALL_FIELDS = CAPACITY_FIELDS | SET_FIELDS | LAYER_FIELDS
ADDED_FIELDS = {MAGIC: {}, OUTPUT_MAGIC: {}, SETS_MAGIC: SET_FIELDS, LAYERS_MAGIC: SET_FIELDS | LAYER_FIELDS}
"""The sizes that each version of the map gives beyond `CAPACITY_FIELDS`."""
CUTOFF_TEXTS = {
    "threshold": "A score above it raises the alarm.",
    "margin": 'The least lead that is not answered with "unknown".',
}
MEMORY_BLOCKS = ("votes", "members", "wiring", "tables")
"""The blocks that are in block RAM."""
NO_HASH = "0" * 8 * HASH_WORDS
"""OUTPUT_HASH where the highest score wins."""
IDENTITY_WORDS = 1 + len(CAPACITY_FIELDS)
"""These registers come first in every core, so that a host can work out the rest of the map from them."""


class Command(IntEnum):
    BEGIN = 1
    COMMIT = 2
    CLEAR = 3


class State(IntFlag):
    LOADED = 1
    MODIFIED = 2
    LOADING = 4


def magic(capacity: Capacity) -> int:
    if capacity.hidden_rounds or capacity.key_bits or capacity.bleach_levels:
        return LAYERS_MAGIC
    return SETS_MAGIC if capacity.sets else OUTPUT_MAGIC if capacity.output_hash else MAGIC


def constant_words(capacity: Capacity) -> dict[str, list[int]]:
    """What the registers that never change read as, for each such block of the map."""
    words = {
        "magic": [magic(capacity)],
        **{name: [int(getattr(capacity, name))] for name in ALL_FIELDS},
        "schema_hash": hash_words(capacity.schema_hash),
        "output_hash": hash_words(capacity.output_hash or NO_HASH),
        "scores": [capacity.n_scores],
    }
    return {name: words[name] for name in register_map(capacity) if name in words}


def register_map(capacity: Capacity) -> dict[str, RegisterBlock]:
    """The blocks of a reloadable core's registers by name, in address order.

    Parameters
    ----------
    capacity : Capacity

    Examples
    --------
    >>> from ramnet_hdl import Options
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> blocks = register_map(Capacity.of(network, Options(arch="folded", reloadable=True)))
    >>> hex(blocks["command"].base), [hex(address) for address in blocks["bias"].addresses()]
    ('0x2c', ['0x80', '0x84'])
    """
    blocks = Blocks()
    add = blocks.add
    # Firmware should not have to change when a memory happens to have one lane, or words of one register.
    add_memory = partial(add, indices=("lane", "word", "part"))
    add("magic", "read", f"0x{magic(capacity):08X}.")
    for name, text in CAPACITY_FIELDS.items():
        add(name, "read", text)
    add("status", "read", "Bit 0: LOADED. Bit 1: MODIFIED since the model was loaded. Bit 2: LOADING.", 1, 1, 3)
    add("command", "command", "1: BEGIN a load. 2: COMMIT it. 3: CLEAR the counters. Reads as 0.", 1, 1, 2, greatest=3)
    add("used", "load", "The slots in use, from slot 0 on.", 1, 1, width(0, capacity.nodes), greatest=capacity.nodes)
    add("schema_hash", "read", "The schema's hash, its first eight hex digits first.", 1, HASH_WORDS)
    add("model_hash", "load", "The loaded model's hash, likewise.", 1, HASH_WORDS)
    if magic(capacity) != MAGIC:
        add("output_hash", "read", "The hash of the output stage, which a loaded model must share.", 1, HASH_WORDS)
        add("scores", "read", "The number of scores.")
    for name, text in ADDED_FIELDS[magic(capacity)].items():
        add(name, "read", text)
    score = "score" if capacity.output_hash else "class"
    but = f", but for the last, which is {capacity.cutoff.upper()}" if capacity.cutoff else ""
    add("bias", "load", f"Each {score}'s bias{but}.", 1, capacity.n_sums, capacity.score_bits)
    if cutoff := capacity.cutoff:
        add(cutoff, "live", f"{CUTOFF_TEXTS[cutoff]} Signed.", 1, 1, capacity.score_bits, signed=True)
    if bits := capacity.counter_bits:
        text = (
            "The least count that is normal."
            if capacity.learns_normal
            else "For each class, the least count that votes."
        )
        add("bleach", "live", text, 1, capacity.columns, bits, greatest=2**bits - 1)
    if capacity.learns_normal:
        add("learning", "live", "While 1, every sample is learned. BEGIN and a reset make it 0.", 1, 1, 1, greatest=1)
    if not capacity.shared:
        add_memory("votes", "load", f"For each round, the {score} of each lane's node.", 1, *capacity.votes)
    if capacity.sets:
        add_memory("members", "load", "For each set, a bit for each code.", capacity.lanes, *capacity.members)
    add_memory(
        "wiring", "load", "For each step of each round, a wire and its threshold.", capacity.lanes, *capacity.wiring
    )
    add_memory("tables", "load", "For each round, a table.", capacity.lanes, *capacity.tables)
    return blocks
