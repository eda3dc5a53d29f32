"""What a folded core can hold, and the sizes of its memories, which follow from that."""

import hashlib
import json
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Self

from ramnet import limits
from ramnet.errors import InputError, LimitError
from ramnet.integers import width
from ramnet.network import Array, Model, Network, Schema, as_network
from ramnet_hdl.folded import cuckoo
from ramnet_hdl.folded.comparisons import unread_bits
from ramnet_hdl.folded.needs import Needs, count_sums, room_for_codes
from ramnet_hdl.folded.pipeline import idle_rounds
from ramnet_hdl.folded.support import CUTOFFS, FOLDED, check_trainable, output_hash
from ramnet_hdl.memories import Size
from ramnet_hdl.options import MAX_LANES, ROOM_FIELDS, Options, flag

MAX_COUNTER_BITS = 16
DEFAULT_COUNTER_BITS = 8
MAX_MEMORY_BITS = 1 << 26
PACKED_BITS = 16
"""Short rows of a table share a word of up to this width, which every family's block RAM has."""
MEAN_HEADROOM = 4
"""A regression's bias is its targets' mean, which new data may move. A reloadable core holds so many times as much."""


@dataclass(frozen=True)
class Capacity:
    """What a folded core can hold. `Capacity.of` works it out, and a `Device` reads it from the core.

    Parameters
    ----------
    schema : Schema
        The inputs, and the classes or the targets.
    lanes, nodes : int
        There are `nodes` slots, all alike, each for one voting node. Lane i % lanes evaluates slot i, in round
        `hidden_rounds` + i // lanes.
    tuple_size : int
        The wires of a slot.
    address_bits : int
        A slot's table has 2 to this power rows.
    hashes : int
        The table is read at so many hashes of the wires, or at the wires themselves if this is 0.
    entry_bits : int
        An entry is 0 or 1 if this is 1, and else signed.
    shared : bool
        Whether a row has an entry for every score that nodes add to. If not it has one, and the slot names its score.
    counter_bits : int
        If this is not 0 the core learns, and holds counters in place of entries.
    score_bits, n_scores : int
        The width and the number of the scores.
    output_hash : str or None
        Identifies the output stage, which is logic and cannot be reloaded. None if the highest score wins.
    sets, code_bits : int, default 0
        Each lane holds so many sets of categories, each with a bit for every code of this width.
    hidden_rounds : int, default 0
        The rounds that come first, in which each lane evaluates a hidden node or waits for a layer to end.
    key_bits : int, default 0
        Each row has a key of this width beside its entries, so that a slot can hold a sparse table.
    bleach_levels : int, default 0
        If this is not 0, a row holds a count for each class. That stands for its entries at so many levels.
    unread_bits : int, default 0
        The inputs' low bits that are not stored, because the core's thresholds are fixed and ignore them.
    signal_hash : str or None, default None
        In a stream core, identifies the steps' schema and the front end, which are logic. `schema` is then the values'.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> capacity = Capacity.of(network, Options(arch="folded", reloadable=True, lanes=2, max_nodes=9))
    >>> capacity.nodes, capacity.tuple_size, capacity.rounds
    (9, 2, 5)
    """

    schema: Schema = field(repr=False)
    _: KW_ONLY
    lanes: int
    nodes: int
    tuple_size: int
    address_bits: int
    hashes: int
    entry_bits: int
    shared: bool
    counter_bits: int
    score_bits: int
    n_scores: int
    output_hash: str | None
    sets: int = 0
    code_bits: int = 0
    hidden_rounds: int = 0
    key_bits: int = 0
    bleach_levels: int = 0
    unread_bits: int = 0
    signal_hash: str | None = None

    @classmethod
    def of(cls, network: Model, options: Options) -> Self:
        """The capacity of the core that these options ask for. What cannot be built is refused."""
        whole = options.core_network(as_network(network))
        network = whole.after_front_end().lowered(FOLDED)
        _check_options(network, options)
        nodes, need = network.nodes, Needs.of(network)
        n_nodes = options.max_nodes or len(nodes)
        tuple_size = options.max_tuple_size or need.tuple_size
        entry_bits = options.max_entry_bits or need.entry_bits
        n_sets = need.sets if options.max_sets is None else options.max_sets
        code_bits = need.code_bits
        hashes, address_bits = need.hashes, need.address_bits
        if options.max_keys:
            hashes = max(hashes, cuckoo.READS)
            address_bits = max(address_bits, cuckoo.address_bits_for(options.max_keys))
        lowest, highest = network.score_range
        if options.writable:
            # Room for whatever the tables may come to hold, and for a bias as great as their sum.
            votes = n_nodes << entry_bits - 1
            bias = int(abs(network.bias).max()) * (MEAN_HEADROOM if network.task == "regression" else 1)
            highest = votes + max(votes, bias)
            lowest = -highest
            code_bits = room_for_codes(network.schema, need.code_bits)
        capacity = cls(
            network.schema,
            lanes=options.lanes,
            nodes=n_nodes,
            tuple_size=tuple_size,
            address_bits=address_bits if hashes else tuple_size,
            hashes=hashes,
            entry_bits=entry_bits,
            shared=count_sums(network) == 1 or any(node.vote is None for node in nodes),
            counter_bits=(options.counter_bits or DEFAULT_COUNTER_BITS) if options.trainable else 0,
            score_bits=min(width(min(lowest, -1), highest), limits.SCORE_BITS),
            n_scores=network.n_scores,
            output_hash=output_hash(network.output),
            sets=n_sets,
            code_bits=code_bits if n_sets else 0,
            key_bits=tuple_size if need.keys or options.max_keys else 0,
            bleach_levels=need.bleach_levels if entry_bits == 1 else 0,
            unread_bits=0 if options.writable else unread_bits(network),
            signal_hash=signal_hash(whole),
        )
        capacity = replace(capacity, hidden_rounds=_hidden_rounds(capacity, need.hidden, options))
        capacity.check(whole)
        if capacity.memory_bits > MAX_MEMORY_BITS:
            raise LimitError(
                f"the folded core needs {capacity.memory_bits / 2**20:,.1f} Mibit of memory; the limit is "
                f"{MAX_MEMORY_BITS >> 20} Mibit. Use fewer nodes, sets or lanes, shorter tuples, or --method bloom."
            )
        return capacity

    def check(self, network: Model) -> None:
        """Refuse a network that this core cannot run."""
        whole = as_network(network)
        network = whole.after_front_end().lowered(FOLDED)
        check_schema(network.schema, signal_hash(whole), self.schema_hash)
        if output_hash(network.output) != self.output_hash:
            raise InputError(
                f"the model's {network.output.kind} output differs from the core's, in its kind or its constants. "
                "The output is logic, which a load cannot change. Generate a core from this model."
            )
        if self.cutoff and network.score_ranges[-1] != (network.bias[-1],) * 2:
            raise InputError(
                f"some of the model's nodes add to its {self.cutoff}, which the folded core holds as a bias alone. "
                "Use --arch parallel."
            )
        need = Needs.of(network)
        if self.learns_normal or (self.counter_bits and (need.hidden or need.keys)):
            check_trainable(network)
        if self.bleach_levels not in (0, need.bleach_levels):
            raise InputError(
                "the core holds counts, so it takes only dense or sparse tables that were bleached from counts, and "
                "the model has others. Generate a core from this model."
            )
        slots = sum(1 if self.shared else min(len(node.classes), self.n_sums) for node in network.nodes)
        lowest, highest = network.score_range
        if self.counter_bits:
            lowest = int(network.bias.min())
            highest = max(int(network.bias[: self.n_sums].max(initial=0)) + slots, int(network.bias[-1]))
        regenerate = "Generate a core from this model"
        more_hidden = f"Generate with --max-hidden-nodes {sum(need.hidden)} --max-hidden-layers {len(need.hidden)}"
        for what, needed, held, remedy in (
            ("nodes", slots, self.nodes, f"Train with fewer --nodes, or generate with --max-nodes {slots}"),
            ("rounds for hidden layers", sum(map(self.layer_rounds, need.hidden)), self.hidden_rounds, more_hidden),
            ("keys in a sparse table", need.keys, self.keys, f"Generate with --max-keys {need.keys}"),
            ("hashes a node", need.hashes, self.hashes, regenerate),
            ("wires a node", need.tuple_size, self.tuple_size, f"Generate with --max-tuple-size {need.tuple_size}"),
            ("address bits a table", need.address_bits, self.address_bits, regenerate),
            ("bits an entry", need.entry_bits, self.entry_bits, f"Generate with --max-entry-bits {need.entry_bits}"),
            ("sets of categories", need.sets, self.sets, f"Generate with --max-sets {need.sets}"),
            ("bits a category's code", need.code_bits, self.code_bits, regenerate),
            ("bits a score", width(min(lowest, -1), highest), self.score_bits, regenerate),
        ):
            if needed > held:
                raise LimitError(f"the model needs {needed:,} {what}, but the core holds {held:,}. {remedy}.")

    @property
    def schema_hash(self) -> str:
        """What a model must share with the core, as the register of that name gives it."""
        return self.signal_hash or self.schema.hash

    @property
    def cutoff(self) -> str | None:
        """The name of the last score if that is only a bias to compare with: "threshold" or "margin"."""
        return CUTOFFS.get(self.output_hash)

    @property
    def n_sums(self) -> int:
        """The scores that nodes add to."""
        return self.n_scores - 1 if self.cutoff else self.n_scores

    @property
    def learns_normal(self) -> bool:
        """Whether the core learns a normal state. A node then adds 1 while its counter is below the bleach."""
        return bool(self.counter_bits) and self.schema.task == "anomaly"

    def bleached(self, counts: Array, bleach: Array) -> Array:
        """The entries that a node's (rows, columns) counts stand for."""
        return counts < bleach if self.learns_normal else counts >= bleach

    @property
    def voting_rounds(self) -> int:
        """The rounds for the voting nodes. In a round, each lane evaluates one node."""
        return -(-self.nodes // self.lanes)

    @property
    def rounds(self) -> int:
        """The rounds for one sample, those of hidden nodes included."""
        return self.hidden_rounds + self.voting_rounds

    def layer_rounds(self, nodes: int) -> int:
        """The rounds that a hidden layer takes, with those in which the lanes wait for its last bits."""
        return -(-nodes // self.lanes) + idle_rounds(self.hashes, self.steps)

    @property
    def lane_bits(self) -> int:
        """The bit that lane i gives in hidden round r has the number `r << lane_bits | i`."""
        return (self.lanes - 1).bit_length()

    @property
    def keys(self) -> int:
        """The most keys of a sparse table."""
        return cuckoo.most_keys(self.address_bits) if self.key_bits else 0

    @property
    def steps(self) -> int:
        """The clocks of a round: a lane tests one wire and reads its table once in each."""
        return max(self.tuple_size, self.hashes)

    @property
    def columns(self) -> int:
        """The entries in a row."""
        return self.n_sums if self.shared else 1

    @property
    def cell_bits(self) -> int:
        """The width of a cell: an entry as it is stored, a counter or a count."""
        return self.counter_bits or self.bleach_levels.bit_length() or self.entry_bits

    @property
    def cells(self) -> int:
        """The cells in a row."""
        return self.columns // (self.bleach_levels or 1)

    @property
    def row_bits(self) -> int:
        """The cells, and above them the key."""
        return self.cells * self.cell_bits + self.key_bits

    @property
    def rows_per_word(self) -> int:
        """A power of two. A word never holds rows of two nodes, and a row that learns has a word to itself."""
        fitting = 1 if self.counter_bits else max(PACKED_BITS // self.row_bits, 1)
        return 1 << min(fitting.bit_length() - 1, self.address_bits)

    @cached_property
    def value_bits(self) -> int:
        """The bits that are stored of the widest input."""
        return max(rule.bits for rule in self.schema.inputs) - self.unread_bits

    @property
    def wire_fields(self) -> dict[str, int]:
        """The fields of a wiring word from bit 0 up, with their widths."""
        fields = {"source": width(0, len(self.schema.inputs) - 1), "test": 2, "operand": self.value_bits}
        if self.sets:
            fields |= {"test": 3, "set": width(0, self.sets - 1)}
        if self.hidden_rounds:
            # A hidden bit needs no operand, so its number goes on from `source` into that field.
            number_bits = width(0, self.hidden_rounds - 1) + self.lane_bits
            fields |= {"source": max(fields["source"], number_bits - self.value_bits), "hidden": 1}
        if self.key_bits:
            fields["sparse"] = 1
        return fields | {f"hash{index}": self.address_bits for index in range(self.hashes)}

    @property
    def wiring(self) -> Size:
        """A lane's wiring: a word for each step of each round."""
        return Size(self.rounds * self.steps, sum(self.wire_fields.values()))

    @property
    def tables(self) -> Size:
        """A lane's tables, round after round."""
        rows = self.rows_per_word
        return Size((self.rounds << self.address_bits) // rows, rows * self.row_bits)

    @property
    def members(self) -> Size:
        """A lane's sets, one after the other: a bit for each code. A word never holds bits of two sets."""
        bits = min(1 << self.code_bits, PACKED_BITS)
        return Size((self.sets << self.code_bits) // bits, bits)

    @property
    def vote_bits(self) -> int:
        """The width of the number that names a slot's score. 0 if each row has an entry for every score."""
        return 0 if self.shared else width(0, self.n_sums - 1)

    @property
    def votes(self) -> Size:
        """The score that each lane's node votes for: a word for each voting round."""
        return Size(self.voting_rounds, self.lanes * self.vote_bits)

    @property
    def hidden(self) -> Size:
        """A lane's copy of the hidden nodes' bits: a word for each of their rounds."""
        return Size(self.hidden_rounds, self.lanes)

    @property
    def memory_bits(self) -> int:
        """The bits of all the core's memories."""
        samples = Size(2 * len(self.schema.inputs), self.value_bits)
        lane = [samples, self.hidden, self.members, self.wiring, self.tables]
        return sum(depth * bits for depth, bits in [self.votes, *lane * self.lanes])


def _hidden_rounds(capacity: Capacity, layers: tuple[int, ...], options: Options) -> int:
    """A reloadable core has room for its hidden nodes however they are shared among the layers."""
    if not options.writable:
        return sum(map(capacity.layer_rounds, layers))
    nodes = options.max_hidden_nodes or sum(layers)
    n_layers = min(options.max_hidden_layers or len(layers) or 1, nodes)
    return n_layers * capacity.layer_rounds(1) + (nodes - n_layers) // capacity.lanes


def _check_options(network: Network, options: Options) -> None:
    for spelling, value, limit in (
        ("--lanes", options.lanes, MAX_LANES),
        ("--max-tuple-size", options.max_tuple_size, limits.MAX_WIRES),
        ("--max-entry-bits", options.max_entry_bits, limits.SCORE_BITS),
        ("--counter-bits", options.counter_bits, MAX_COUNTER_BITS),
    ):
        if value and value > limit:
            raise LimitError(f"{spelling} is {value:,}; the limit is {limit}. Give a smaller number.")
    for name in ROOM_FIELDS:
        if getattr(options, name) is not None and not options.writable:
            raise InputError(f"{flag(name)} sizes a reloadable core. Add --reloadable.")
    if options.max_hidden_layers and not (options.max_hidden_nodes or network.hidden):
        raise InputError("--max-hidden-layers leaves no room for nodes in those layers. Add --max-hidden-nodes.")
    if options.counter_bits and not options.trainable:
        raise InputError("--counter-bits sizes a core that learns. Add --trainable.")
    if options.trainable:
        check_trainable(network)
        if options.max_hidden_nodes or options.max_keys:
            raise InputError(
                "a trainable core has no hidden layers and no sparse tables. "
                "Drop --max-hidden-nodes and --max-keys, or use --reloadable in place of --trainable."
            )
        if (options.max_entry_bits or 1) > 1:
            raise InputError("a trainable core's entries have 1 bit. Drop --max-entry-bits, and set --counter-bits.")


def signal_hash(network: Network) -> str | None:
    """SHA-256, in hex, of a signal's input rules, classes, windowing and front end."""
    if network.front_end is None:
        return None
    description = [network.schema.hash, network.front_end.to_json()]
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()


def check_schema(schema: Schema, signal_hash: str | None, core_hash: str) -> None:
    if (model_hash := signal_hash or schema.hash) != core_hash:
        ports = "inputs or targets" if schema.targets else "inputs or classes"
        parts = f"front ends, windows, hops, {ports}" if signal_hash else ports
        raise InputError(
            f"the model has schema {model_hash[:12]}, but the core has {core_hash[:12]}: their {parts} "
            "differ. Train with --like and the model that the core was made from."
        )
