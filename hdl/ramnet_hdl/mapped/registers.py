"""The register map of a memory-mapped core."""

from dataclasses import dataclass, replace
from enum import IntFlag
from typing import Self

from ramnet.network import Model, Network, as_network
from ramnet_hdl.core import USER_BITS, sample_beats
from ramnet_hdl.folded.capacity import Capacity, signal_hash
from ramnet_hdl.folded.registers import register_map
from ramnet_hdl.options import Options
from ramnet_hdl.registers import HASH_WORDS, ID, Blocks, RegisterBlock, address_width


class StatusBit(IntFlag):
    """The bits of STATUS. IRQ_ENABLE has DONE and ERROR in the same places.

    Examples
    --------
    >>> StatusBit.DONE in StatusBit(3)
    True
    """

    READY = 1
    DONE = 2
    ERROR = 4
    LATE = 8
    LAST = 16


class ControlBit(IntFlag):
    """The bits of CONTROL.

    Examples
    --------
    >>> int(ControlBit.RESET | ControlBit.CLEAR)
    6
    """

    NEXT = 1
    CLEAR = 2
    RESET = 4


@dataclass(frozen=True)
class RegisterMap:
    """The registers of a memory-mapped core. `RegisterMap.of` works them out.

    Parameters
    ----------
    own : dict of str to RegisterBlock
        The blocks for samples, results and status, by name.
    schema_hash, model_hash : str
        What those registers read at power-up.
    capacity : Capacity or None
        That of a reloadable core. Its *loader*, the registers of `ramnet_hdl.folded.register_map`, then fills the upper
        half of the addresses.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> registers = RegisterMap.of(network, Options(interface="wishbone"))
    >>> hex(registers.blocks["result"].base), registers.blocks["sample"].addresses(), registers.address_bits
    ('0x10', [128], 8)
    """

    own: dict[str, RegisterBlock]
    schema_hash: str
    model_hash: str
    capacity: Capacity | None

    @classmethod
    def of(cls, network: Model, options: Options) -> Self:
        """The map of the core that `generate` makes from a model with these options."""
        network = as_network(network)
        options = options.for_network(network)
        capacity = Capacity.of(network, options) if options.writable else None
        return cls.of_part(options.core_network(network), options, capacity)

    @classmethod
    def of_part(cls, network: Network, options: Options, capacity: Capacity | None) -> Self:
        """The same, from the part of the model that is in the core."""
        return cls(_own_blocks(network, options), signal_hash(network) or network.schema.hash, network.hash, capacity)

    @property
    def loader(self) -> dict[str, RegisterBlock]:
        """The loader's blocks, with addresses from `loader_base`. Empty if the core is not reloadable."""
        return register_map(self.capacity) if self.capacity else {}

    @property
    def loader_base(self) -> int:
        """Where the loader starts, or 0 if there is none."""
        return 1 << max(address_width(self.own), address_width(self.loader)) if self.capacity else 0

    @property
    def blocks(self) -> dict[str, RegisterBlock]:
        """Every block, with its address from the core's base. Where a name is taken, the loader's gets `loader_`."""
        blocks, base = dict(self.own), self.loader_base
        for name, block in self.loader.items():
            free_name = f"loader_{name}" if name in self.own or name == "magic" else name
            blocks[free_name] = replace(block, name=free_name, base=base + block.base)
        return blocks

    @property
    def address_bits(self) -> int:
        """The width of a byte address."""
        return address_width(self.blocks)


def _own_blocks(network: Network, options: Options) -> Blocks:
    blocks, words = Blocks(), ("word",)
    sample = "time step" if network.schema.windowing else "sample"
    status = "Bit 1: DONE, a result waits. Bit 2: ERROR, an access was refused."
    if options.stream_input:
        status += " Bit 3: LATE, a time step had to wait while a result did. Bit 4: LAST, the result has TLAST."
    else:
        status = f"Bit 0: READY for a {sample}. {status}"
    control = "Bit 0: NEXT, drop the result. Bit 1: CLEAR ERROR and LATE. Bit 2: RESET the core. Reads as 0."
    blocks.add("id", "read", f"0x{ID:08X}.")
    blocks.add("status", "read", status, 1, 1, len(StatusBit))
    blocks.add("control", "write", control, 1, 1, len(ControlBit))
    blocks.add("irq_enable", "write", "Which of DONE and ERROR, in their places in STATUS, raise irq.", 1, 1, 3)
    blocks.add("result", "read", "Bits 0 to 15: the decision. Bit 16: the error flag, also without DONE.", 1, 1, 17)
    blocks.add("loader_base", "read", "The offset of the registers for loading, or 0 if there are none.")
    if options.labelled:
        blocks.add(
            "label", "command", "The class as which the next sample is learned. Reads as 0.", 1, 1, USER_BITS - 1
        )
    # These two lie where the loader has them within its own map, so a reloadable core can pass reads on.
    blocks.add("schema_hash", "read", "The schema's hash, its first eight hex digits first.", 1, HASH_WORDS, least=0x40)
    blocks.add("model_hash", "read", "The hash of the model in the core, likewise.", 1, HASH_WORDS)
    if options.scores:
        blocks.add("score", "read", "Each score, signed; 0 with the error flag.", 1, network.n_scores, indices=words)
    if not options.stream_input:
        n_words = sample_beats(network.schema, options).n_beats
        blocks.add("sample", "command", f"A packed {sample}, from word 0 on. Reads as 0.", 1, n_words, indices=words)
    return blocks
