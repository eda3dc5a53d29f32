"""What a folded core can hold, and the sizes of its memories, which follow from that."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

from ramnet import limits
from ramnet.errors import InputError, LimitError
from ramnet.network import Network, Schema
from ramnet.network.integers import width
from ramnet_hdl.folded.comparisons import unread_bits
from ramnet_hdl.options import Options

MAX_LANES = 64
MAX_COUNTER_BITS = 16
DEFAULT_COUNTER_BITS = 8
MAX_MEMORY_BITS = 1 << 26
PACKED_BITS = 16
"""Short rows of a table share a word of up to this width, which every family's block RAM has."""


class Size(NamedTuple):
    """`depth` words of `width` bits."""

    depth: int
    width: int


@dataclass(frozen=True)
class Capacity:
    """`nodes` slots that are all alike. Slot i is walked by lane i % lanes, in round i // lanes.

    A slot has `tuple_size` wires, and a table of 2**`address_bits` rows that is read at `hashes` hashes of them, or
    at the wires themselves if `hashes` is 0. A row has an entry for every class if `shared`, and else one. An entry is
    0 or 1 if `entry_bits` is 1, and else signed. A core with `counter_bits` learns: it holds counters, not entries.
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
    unread_bits: int = 0
    """A core whose thresholds are fixed does not store the low bits of the inputs that they ignore."""

    @classmethod
    def of(cls, network: Network, options: Options) -> Self:
        """The capacity of the core that these options ask for. What cannot be built is refused."""
        _check_foldable(network)
        _check_options(network, options)
        nodes, need = network.nodes, _Need.of(network)
        n_nodes = options.max_nodes or len(nodes)
        tuple_size = options.max_tuple_size or need.tuple_size
        entry_bits = options.max_entry_bits or need.entry_bits
        lowest, highest = network.score_range
        if options.writable:
            # Room for whatever the tables may come to hold, and for a bias as great as their sum.
            votes = n_nodes << entry_bits - 1
            highest = votes + max(votes, int(abs(network.bias).max()))
            lowest = -highest
        capacity = cls(
            network.schema,
            lanes=options.lanes,
            nodes=n_nodes,
            tuple_size=tuple_size,
            address_bits=need.address_bits if need.hashes else tuple_size,
            hashes=need.hashes,
            entry_bits=entry_bits,
            shared=any(node.vote is None for node in nodes),
            counter_bits=(options.counter_bits or DEFAULT_COUNTER_BITS) if options.trainable else 0,
            score_bits=min(width(min(lowest, -1), highest), limits.SCORE_BITS),
            unread_bits=0 if options.writable else unread_bits(network),
        )
        capacity.check(network)
        if capacity.memory_bits > MAX_MEMORY_BITS:
            raise LimitError(
                f"the folded core needs {capacity.memory_bits / 2**20:,.1f} Mibit of memory; the limit is "
                f"{MAX_MEMORY_BITS >> 20} Mibit. Use fewer nodes or lanes, shorter tuples, or --method bloom."
            )
        return capacity

    def check(self, network: Network) -> None:
        """Refuse a network that this core cannot run."""
        _check_foldable(network)
        check_schema(network.schema, self.schema.hash)
        need = _Need.of(network)
        slots = len(network.nodes) if self.shared else sum(len(node.classes) for node in network.nodes)
        lowest, highest = network.score_range
        if self.counter_bits:
            lowest, highest = int(network.bias.min()), int(network.bias.max(initial=0)) + slots
        afresh = "Generate a core from this model"
        for what, needed, held, remedy in (
            ("nodes", slots, self.nodes, f"Train with fewer --nodes, or generate with --max-nodes {slots}"),
            ("hashes a node", need.hashes, self.hashes, afresh),
            ("wires a node", need.tuple_size, self.tuple_size, f"Generate with --max-tuple-size {need.tuple_size}"),
            ("address bits a table", need.address_bits, self.address_bits, afresh),
            ("bits an entry", need.entry_bits, self.entry_bits, f"Generate with --max-entry-bits {need.entry_bits}"),
            ("bits a score", width(min(lowest, -1), highest), self.score_bits, afresh),
        ):
            if needed > held:
                raise LimitError(f"the model needs {needed:,} {what}, but the core holds {held:,}. {remedy}.")

    @property
    def n_classes(self) -> int:
        return len(self.schema.classes)

    @property
    def rounds(self) -> int:
        return -(-self.nodes // self.lanes)

    @property
    def steps(self) -> int:
        """The clocks of a round: a lane tests one wire and reads its table once in each."""
        return max(self.tuple_size, self.hashes)

    @property
    def columns(self) -> int:
        """The entries in a row."""
        return self.n_classes if self.shared else 1

    @property
    def cell_bits(self) -> int:
        """The width of an entry as it is stored."""
        return self.counter_bits or self.entry_bits

    @property
    def rows_per_word(self) -> int:
        """A power of two. A word never holds rows of two nodes, and a row that learns has a word to itself."""
        fitting = 1 if self.counter_bits else max(PACKED_BITS // (self.columns * self.cell_bits), 1)
        return 1 << min(fitting.bit_length() - 1, self.address_bits)

    @cached_property
    def value_bits(self) -> int:
        """The bits that are stored of the widest input."""
        return max(rule.bits for rule in self.schema.inputs) - self.unread_bits

    @property
    def wire_fields(self) -> dict[str, int]:
        """The fields of a wiring word from bit 0 up, with their widths."""
        hashes = {f"hash{index}": self.address_bits for index in range(self.hashes)}
        return {"source": width(0, len(self.schema.inputs) - 1), "test": 2, "operand": self.value_bits, **hashes}

    @property
    def wiring(self) -> Size:
        """A lane's wiring: a word for each step of each round."""
        return Size(self.rounds * self.steps, sum(self.wire_fields.values()))

    @property
    def tables(self) -> Size:
        """A lane's tables, round after round."""
        rows = self.rows_per_word
        return Size((self.rounds << self.address_bits) // rows, rows * self.columns * self.cell_bits)

    @property
    def vote_bits(self) -> int:
        return 0 if self.shared else width(0, self.n_classes - 1)

    @property
    def votes(self) -> Size:
        """The class that each lane's node votes for: a word for each round."""
        return Size(self.rounds, self.lanes * self.vote_bits)

    @property
    def memory_bits(self) -> int:
        samples = Size(2 * len(self.schema.inputs), self.value_bits)
        return sum(depth * bits for depth, bits in [self.votes, *[samples, self.wiring, self.tables] * self.lanes])


class _Need(NamedTuple):
    """The most that any of a network's nodes asks of a slot."""

    tuple_size: int
    address_bits: int
    hashes: int
    entry_bits: int

    @classmethod
    def of(cls, network: Network) -> Self:
        nodes = network.nodes
        return cls(
            max(len(node.wires) for node in nodes),
            max(node.shape[0] for node in nodes).bit_length() - 1,
            max(0 if node.hashes is None else len(node.hashes) for node in nodes),
            max(1 if node.one_bit else max(node.entry_bits, 2) for node in nodes),
        )


def can_fold(network: Network) -> bool:
    """Whether the folded core can run a network of this kind, whatever its size."""
    try:
        _check_foldable(network)
    except InputError:
        return False
    return True


def _check_foldable(network: Network) -> None:
    if network.hidden:
        raise InputError(
            f"the model has {len(network.layers)} layers, but the folded core runs one. Use --arch parallel."
        )
    if network.encoder.projection:
        raise InputError(
            "the model starts with a projection, which the folded core cannot hold. Use --arch parallel, or "
            "--no-encoder and make the bits outside the core."
        )


def _check_options(network: Network, options: Options) -> None:
    for flag, value, limit in (
        ("--lanes", options.lanes, MAX_LANES),
        ("--max-tuple-size", options.max_tuple_size, limits.MAX_WIRES),
        ("--max-entry-bits", options.max_entry_bits, limits.SCORE_BITS),
        ("--counter-bits", options.counter_bits, MAX_COUNTER_BITS),
    ):
        if value and value > limit:
            raise LimitError(f"{flag} is {value:,}; the limit is {limit}. Give a smaller number.")
    if not options.writable and (options.max_nodes or options.max_tuple_size or options.max_entry_bits):
        raise InputError("--max-nodes, --max-tuple-size and --max-entry-bits size a reloadable core. Add --reloadable.")
    if options.counter_bits and not options.trainable:
        raise InputError("--counter-bits sizes a core that learns. Add --trainable.")
    if options.trainable:
        check_trainable(network)
        if (options.max_entry_bits or 1) > 1:
            raise InputError("a trainable core's entries have 1 bit. Drop --max-entry-bits, and set --counter-bits.")


def check_trainable(network: Network) -> None:
    if not all(node.one_bit and node.vote is None and node.hashes is None for node in network.nodes):
        raise InputError(
            "a core learns only in plain nodes that hold a 0 or 1 for every class, and the model has others. "
            "Train with --method ntuple, or use a core that is only --reloadable."
        )


def check_schema(schema: Schema, core_hash: str) -> None:
    if schema.hash != core_hash:
        raise InputError(
            f"the model has schema {schema.hash[:12]}, but the core has {core_hash[:12]}: their inputs or classes "
            "differ. Train with --like and the model that the core was made from."
        )
