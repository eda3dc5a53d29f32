"""The host's side of a reloadable core, over any bus that reads and writes 32-bit registers."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import CheckFailed, InputError
from ramnet.network import Array, Model, Network, Node, Schema, as_network
from ramnet_hdl.folded.capacity import Capacity, check_schema, signal_hash
from ramnet_hdl.folded.loading import bleach_writes, check_learns, cutoff_writes, load_writes
from ramnet_hdl.folded.registers import (
    ADDED_FIELDS,
    CAPACITY_FIELDS,
    IDENTITY_WORDS,
    MAGIC,
    NO_HASH,
    Command,
    State,
    register_map,
)
from ramnet_hdl.folded.support import check_trainable
from ramnet_hdl.registers import ID, LOADER_BASE_ADDRESS, Write

if TYPE_CHECKING:
    from ramnet_hdl.driver import Update


class Bus(Protocol):
    """What a `Device` needs of your bus: any object with these two methods will do.

    Addresses count bytes from the core's base. Each call makes its accesses in order, waits for them, and raises an
    exception on an error response.

    Examples
    --------
    >>> class MemoryMapped:
    ...     def __init__(self, words):  # the core's address window, as an array of uint32
    ...         self.words = words
    ...     def read(self, addresses):
    ...         return [int(self.words[address // 4]) for address in addresses]
    ...     def write(self, writes):
    ...         for address, value in writes:
    ...             self.words[address // 4] = value
    """

    def read(self, addresses: Sequence[int], /) -> list[int]:
        """The 32-bit register at each address."""

    def write(self, writes: Sequence[Write], /) -> None:
        """Write each (address, value) pair."""


class _Window(NamedTuple):
    """The registers for loading, within a memory-mapped core's."""

    bus: Bus
    base: int

    def read(self, addresses: Sequence[int], /) -> list[int]:
        return self.bus.read([self.base + address for address in addresses])

    def write(self, writes: Sequence[Write], /) -> None:
        self.bus.write([(self.base + address, value) for address, value in writes])


class Status(NamedTuple):
    """What a reloadable core holds.

    Parameters
    ----------
    loaded : bool
        Whether the core holds a whole model. If not, it flags every result.
    modified : bool
        Whether the core has learned, been cleared, or had its bleach, threshold or margin set since that model was
        loaded.
    model_hash : str or None
        That model's hash.

    Examples
    --------
    >>> Status(loaded=False, modified=False, model_hash=None).loaded
    False
    """

    loaded: bool
    modified: bool
    model_hash: str | None


class Device:
    """Load models into a reloadable or trainable core through its registers, and read back what it has learned.

    The core may be memory-mapped, or have stream ports beside its registers.

    The core orders register accesses and samples as they reach it, so wait for the results of samples that are to
    be learned before clearing or reading back.

    Parameters
    ----------
    bus : Bus
        Anything with `read(addresses)` and `write([(address, value), …])` for the core's 32-bit registers.
    schema : Schema, Network or fitted estimator
        One of the models to load or, unless it has a front end, its schema. A core that was made for other inputs or
        classes is refused.

    Attributes
    ----------
    capacity : Capacity
        As read from the core.

    Examples
    --------
    >>> device = Device(bus, network.schema)  # doctest: +SKIP
    >>> device.load(network, check=True)  # doctest: +SKIP
    >>> device.status().model_hash == network.hash  # doctest: +SKIP
    True
    """

    def __init__(self, bus: Bus, schema: Schema | Model) -> None:
        self._bus, signal = bus, None
        if not isinstance(schema, Schema):
            network = as_network(schema)
            schema, signal = network.after_front_end().schema, signal_hash(network)
        elif schema.windowing:
            raise InputError("a stream core is made for one front end, which no schema has. Give `Device` the model.")
        if bus.read([0]) == [ID] and (base := bus.read([LOADER_BASE_ADDRESS])[0]):
            self._bus = _Window(bus, base)
        [magic] = self._bus.read([0])
        if magic not in ADDED_FIELDS:
            raise InputError(
                f"the first register reads 0x{magic:08X}, not 0x{MAGIC:08X}, so this is no reloadable core. "
                "Check the base address, and generate with --reloadable."
            )
        sizes = self._bus.read(range(4, 4 * IDENTITY_WORDS, 4))
        fields: dict[str, Any] = dict(zip(CAPACITY_FIELDS, sizes, strict=True))
        fields["shared"] = bool(fields["shared"])
        self.capacity = Capacity(schema, **fields, n_scores=len(schema.classes), output_hash=None, signal_hash=signal)
        if magic != MAGIC:
            self.capacity = self._extended(ADDED_FIELDS[magic])
        self._blocks = register_map(self.capacity)
        check_schema(schema, signal, self._hash("schema_hash"))

    def _extended(self, added: Collection[str]) -> Capacity:
        """The capacity with what the longer maps add. Those registers are at the same addresses whatever they hold."""
        fields: dict[str, Any] = dict.fromkeys(added, 1)
        self._blocks = register_map(replace(self.capacity, **fields, n_scores=2, output_hash=NO_HASH))
        fields = {name: self._read(name)[0] for name in added}
        [n_scores], digest = self._read("scores"), self._hash("output_hash")
        return replace(self.capacity, **fields, n_scores=n_scores, output_hash=None if digest == NO_HASH else digest)

    def status(self) -> Status:
        """Whether the core holds a model, which, and whether it has changed since."""
        state = State(*self._read("status"))
        if State.LOADED not in state:
            return Status(False, False, None)
        return Status(True, State.MODIFIED in state, self._hash("model_hash"))

    def load(
        self, network: Model, *, counts: Sequence[Array] | None = None, bleach: ArrayLike = 1, check: bool = False
    ) -> None:
        """Replace the model; see `load_writes`. With `check`, read every word back before the model goes into use."""
        begin, *words, commit = load_writes(network, self.capacity, counts=counts, bleach=bleach)
        self._bus.write([begin, *words])
        if check:
            for (address, value), found in zip(words, self._bus.read([address for address, _ in words]), strict=True):
                if found != value:
                    raise CheckFailed(
                        f"register 0x{address:X} reads 0x{found:X} after 0x{value:X} was written. "
                        "Check the bus and the core's timing, and load again."
                    )
        self._bus.write([commit])

    def load_update(self, update: "Update") -> None:
        """Replace the model by that of an update image. Every word is read back before it goes into use."""
        update.check(self.capacity)
        update.load(self._bus)

    def set_threshold(self, threshold: int) -> None:
        """Have an anomaly detector raise the alarm for scores above this. No sample is flagged or lost meanwhile."""
        self._bus.write(cutoff_writes(self.capacity, "threshold", threshold))

    def set_margin(self, margin: int) -> None:
        """Have a classifier answer "unknown" unless a score leads by this much. No sample is flagged or lost."""
        self._bus.write(cutoff_writes(self.capacity, "margin", margin))

    def set_learning(self, learning: bool) -> None:
        """Have a trainable anomaly detector learn every sample as normal, or stop. A load or a reset stops it too."""
        check_learns(self.capacity)
        if not self.capacity.learns_normal:
            raise InputError("a classifier needs a label for each sample that it learns. Send that in TUSER or LABEL.")
        self._bus.write([(self._blocks["learning"].base, int(bool(learning)))])

    def clear(self) -> None:
        """Set every counter to 0. The wiring, the biases, the bleach and a threshold stay."""
        check_learns(self.capacity)
        self._bus.write([(self._blocks["command"].base, int(Command.CLEAR))])

    def set_bleach(self, bleach: ArrayLike) -> None:
        """Set the least count that votes: one number, or one for each class in the network's order.

        For an anomaly detector it is the least count that is normal.
        """
        self._bus.write(bleach_writes(self.capacity, bleach))

    def counts(self, network: Model) -> list[Array]:
        """The (entries, classes) counters of each node of `network`, which is the model that was loaded.

        An anomaly detector's have one column.
        """
        network, capacity, tables = as_network(network), self.capacity, self._blocks["tables"]
        check_learns(capacity)
        check_trainable(network)
        self._check_holds(network)
        counts = []
        for slot, node in enumerate(network.nodes):
            round_index, lane = divmod(slot, capacity.lanes)
            first = round_index << capacity.address_bits
            values = self._bus.read(tables.addresses(lane, range(first, first + node.table.n_rows)))
            bits = tables.contents(values).reshape(node.table.n_rows, capacity.columns, -1)
            counts.append(bits @ (1 << np.arange(capacity.counter_bits)))
        return counts

    def read_back(self, network: Model) -> Network:
        """The network that the core now computes: `network`, which was loaded, with all that has changed since.

        That is the threshold or the margin, and in a trainable core the bleached counters and the biases.
        """
        network, capacity = as_network(network), self.capacity
        self._check_holds(network)
        words = self._read("bias") + (self._read(capacity.cutoff) if capacity.cutoff else [])
        half = 1 << capacity.score_bits - 1
        bias = [(word + half) % (2 * half) - half for word in words]
        if not capacity.counter_bits:
            return network.replace(bias=bias)
        bleach = np.array(self._read("bleach"))
        nodes = [
            Node(node.wires, capacity.bleached(counts, bleach).reshape(node.table.shape), vote=node.vote)
            for node, counts in zip(network.nodes, self.counts(network), strict=True)
        ]
        # The other notes describe the training that the chip has since changed.
        notes = {key: network.notes[key] for key in ("method", "image_shape") if key in network.notes}
        return network.replace(nodes=nodes, bias=bias, notes=notes)

    def _check_holds(self, network: Network) -> None:
        if (held := self.status().model_hash) != network.hash:
            raise InputError(
                f"the core holds {f'model {held[:12]}' if held else 'no whole model'}, not {network.hash[:12]}. "
                "Give the model that was loaded, or load this one."
            )

    def _read(self, name: str) -> list[int]:
        return self._bus.read(self._blocks[name].addresses())

    def _hash(self, name: str) -> str:
        return "".join(f"{word:08x}" for word in self._read(name))
