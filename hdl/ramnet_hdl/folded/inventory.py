"""What a folded core takes of an FPGA, by counting its parts. Each method here mirrors one module of the core."""

from collections import defaultdict

from ramnet.network import Array, Network
from ramnet_hdl.block_ram import mapping
from ramnet_hdl.core import REGISTER_BITS, constant_scores
from ramnet_hdl.families import FABRICS, Weights, weighted_luts
from ramnet_hdl.folded.accumulators import FAN_IN
from ramnet_hdl.folded.control import decoded_blocks
from ramnet_hdl.folded.design import FoldedDesign
from ramnet_hdl.folded.image import MemoryImage
from ramnet_hdl.folded.pipeline import table_stage
from ramnet_hdl.folded.registers import MEMORY_BLOCKS
from ramnet_hdl.memories import Size, varying_columns
from ramnet_hdl.options import Options
from ramnet_hdl.registers import HASH_WORDS, address_width
from ramnet_hdl.resources import Resources

LUTS: Weights = {
    # xilinx, ice40, ecp5, gowin
    "core": (21, 34, 34, 34),  # the handshakes of any core
    "port": (302, 461, 374, 374),  # the register file and its bus, with the hashes
    "read": (0.35, 0.75, 1.05, 1.05),  # a bit that the port can read
    "count": (0.76, 1.31, 1.5, 1.5),  # a bit of a counter
    "slice": (0.86, 1.05, 1.0, 1.0),  # a LUT planned for the multiplexer that slices a beat
    "select": (1.23, 0.66, 1.01, 1.01),  # one planned for another multiplexer
    "compare": (0.66, 1.67, 1.95, 1.95),  # a bit of a comparator
    "gate": (0.93, 0.69, 0.73, 0.73),
    "add": (1.14, 1.29, 1.3, 1.3),  # a bit of an adder of votes
    "learn": (2.48, 3.28, 3.75, 3.75),  # a bit of a counter that a lane raises and bleaches
    "decide": (0.99, 1.16, 1.18, 1.18),  # a LUT planned for the sums and the decision
}
"""The LUTs for one of each kind of part. benchmarks/estimate_weights.py fits them to Yosys."""


class Inventory:
    """A core's `parts` by kind, its `flip_flops` and its `block_rams`."""

    def __init__(self, network: Network, options: Options) -> None:
        self._options = options
        self._design = design = FoldedDesign(network, options)
        self._capacity = capacity = design.capacity
        self._lut6 = FABRICS[options.family].lut_inputs >= 6
        decision = design.circuit.resources(design.decision, design.decision_clocks)
        self.parts: dict[str, float] = defaultdict(float, core=1, decide=decision.luts)
        varying = set(range(capacity.n_scores)) - set(constant_scores(network, options))
        self._n_held, self._n_added = len(varying), len(varying & set(range(capacity.n_sums)))
        self.flip_flops = decision.flip_flops + self._n_held * capacity.score_bits + design.decision_clocks + 9
        self.block_rams = 0
        image = MemoryImage.of(network, capacity)
        self._intake()
        self._sequencer()
        for wiring, tables in zip(image.wiring, image.tables, strict=True):
            self._lane(wiring, tables)
            if capacity.sets:
                self._sets(image.members)
            if capacity.hidden_rounds:
                self._hidden()
        self._accumulators(image.votes)
        if options.writable:
            self._register_file()

    def _select(self, choices: int, bits: float, part: str = "select") -> None:
        """A multiplexer of `choices` words."""
        if choices > 1:
            self.parts[part] += FABRICS[self._options.family].multiplexer_luts(choices) * bits

    def _counter(self, states: int) -> None:
        bits = (states - 1).bit_length()
        self.parts["count"] += bits
        self.flip_flops += bits

    def _memory(self, size: Size, *, rom: bool) -> None:
        if size.width:
            _, blocks, banks = mapping(max(size.depth, 2), size.width, self._options.family, rom=rom)
            self.block_rams += blocks
            self._select(banks, size.width)
            self.flip_flops += (banks - 1).bit_length()
            self.parts["gate"] += 0 if rom or banks == 1 else banks

    def _model_memory(self, contents: Array) -> int:
        """A `Ram` or a `Rom`. Returns the bits of a word that can change."""
        depth, width = contents.shape
        if not self._options.writable:
            width = len(varying_columns(contents))
            self._memory(Size(depth, width), rom=True)
            return width
        for start in range(0, width, REGISTER_BITS):
            self._memory(Size(depth, min(width - start, REGISTER_BITS)), rom=False)
            self.parts["gate"] += 1
        self.parts["gate"] += (depth - 1).bit_length()
        return int(width)

    def _intake(self) -> None:
        chunking, kinds = self._design.chunking, len(self._design.chunking.kinds)
        address_bits, word_bits = (chunking.ram.depth - 1).bit_length(), chunking.ram.width
        for states in chunking.chunks_per_beat, chunking.most_pieces, chunking.words:
            self._counter(states)
        self._select(chunking.chunks_per_beat, min(chunking.chunk_bits, word_bits), "slice")
        kind_bits = (kinds - 1).bit_length() * chunking.per_word
        if kinds > 1:
            # The flip-flops' own resets clear the bits that a narrower input lacks, so each kind takes only a decoder.
            self.parts["gate"] += 2 * kinds * chunking.per_word + kind_bits * chunking.words / (40 if self._lut6 else 8)
        self.flip_flops += 2 * (word_bits + address_bits + 1) + kind_bits

    def _sequencer(self) -> None:
        capacity, design = self._capacity, self._design
        for states in capacity.wiring.depth, capacity.steps, capacity.rounds, design.interval:
            self._counter(states)
        carried = 5
        if self._options.writable:
            carried += 1 + capacity.lanes
        if capacity.counter_bits:
            carried += capacity.n_sums.bit_length()
        bits = carried * design.n_stages + (capacity.rounds - 1).bit_length() * (table_stage(capacity.hashes) + 1)
        self.flip_flops += bits
        if capacity.hidden_rounds:
            # The round goes on to where the hidden bits are written, and is compared there and for the votes.
            round_bits = (capacity.rounds - 1).bit_length()
            self.parts["count"] += 3 * round_bits
            self.flip_flops += 4 * round_bits
        if self._options.writable:
            self._counter(capacity.nodes)
            self.parts["compare"] += capacity.nodes.bit_length() * min(capacity.lanes, 2)

    def _lane(self, wiring: Array, tables: Array) -> None:
        capacity, chunking, writable = self._capacity, self._design.chunking, self._options.writable
        source_bits, value_bits = capacity.wire_fields["source"], capacity.value_bits
        wire_bits, word_bits = self._model_memory(wiring), self._model_memory(tables)
        self._memory(chunking.ram, rom=False)
        self._select(chunking.per_word, value_bits)
        test_end = source_bits + capacity.wire_fields["test"]
        tests, operands = wiring[:, source_bits:test_end], wiring[:, test_end:][:, :value_bits]
        # Where every operand has the same bit, that place of the comparator is half as large.
        self.parts["compare"] += value_bits if writable else (value_bits + len(varying_columns(operands))) / 2
        if writable or tests.any():
            self.parts["gate"] += 0.85 * value_bits
        row_bits = min(word_bits, capacity.row_bits)
        entry_bits, hash_bits = capacity.columns * capacity.entry_bits, capacity.hashes * capacity.address_bits
        if capacity.bleach_levels:
            entry_bits = capacity.cells * capacity.cell_bits
            self.parts["gate"] += capacity.columns
        self._select(capacity.rows_per_word, row_bits)
        if hash_bits:
            self.parts["gate"] += 1.5 * hash_bits + entry_bits
        self.flip_flops += wire_bits + 2 * max(wire_bits - source_bits, 0) + value_bits + 3 * hash_bits + 1
        self.flip_flops += capacity.address_bits + row_bits + min(entry_bits, row_bits)
        if capacity.key_bits:
            self.parts["gate"] += capacity.key_bits * (0.4 if self._lut6 else 0.7) + entry_bits
            self.flip_flops += capacity.steps + capacity.key_bits + 6
        if capacity.counter_bits:
            address_bits = (len(tables) - 1).bit_length()
            self.parts["learn"] += capacity.columns * capacity.counter_bits
            self._select(2, address_bits)
            self.flip_flops += row_bits + 3 * address_bits

    def _sets(self, members: Array) -> None:
        capacity = self._capacity
        self._model_memory(members)
        self._select(capacity.members.width, 1)
        self.parts["gate"] += 2  # The test of the upper bits is a part of that for equality.
        self.flip_flops += capacity.members.width.bit_length()

    def _hidden(self) -> None:
        capacity = self._capacity
        self._memory(capacity.hidden, rom=False)
        self._select(capacity.lanes, 1)
        self.parts["gate"] += capacity.wire_fields["source"] + capacity.hidden_rounds.bit_length() + 1
        self.flip_flops += capacity.lane_bits + 3

    def _accumulators(self, votes: Array) -> None:
        capacity, n_scores = self._capacity, self._n_added
        if not capacity.shared and (vote_bits := self._model_memory(votes)):
            self.flip_flops += vote_bits
            self.parts["gate"] += n_scores * capacity.lanes * capacity.entry_bits
        terms, bits = capacity.lanes, capacity.entry_bits
        while terms > 1:
            groups = -(-terms // FAN_IN)
            self.parts["add"] += (bits + 1 if bits > 1 else 1) * (terms - groups) * n_scores
            terms, bits = groups, min(bits + (min(terms, FAN_IN) - 1).bit_length(), capacity.score_bits)
            self.flip_flops += terms * bits * n_scores
        # Above an unsigned term's bits, a Xilinx carry chain counts without LUTs.
        adding = bits if self._lut6 and capacity.entry_bits == 1 else capacity.score_bits
        if self._options.writable:
            adding += capacity.score_bits  # The bias comes from a register.
        self.parts["decide"] += n_scores * adding
        self.flip_flops += self._n_held * capacity.score_bits

    def _register_file(self) -> None:
        capacity, blocks = self._capacity, decoded_blocks(self._capacity)
        self.parts["port"] = 1
        self.flip_flops += address_width(blocks) + REGISTER_BITS + len(blocks) + 10
        self.flip_flops += HASH_WORDS * REGISTER_BITS + capacity.nodes.bit_length()
        held_bits = capacity.n_scores * capacity.score_bits + capacity.n_sums * capacity.counter_bits
        self.flip_flops += held_bits
        self.parts["gate"] += 20 + 4 * capacity.n_sums if capacity.counter_bits else capacity.n_scores
        self.parts["read"] += held_bits
        for name in set(MEMORY_BLOCKS) & set(blocks):
            self.parts["read"] += blocks[name].lanes * blocks[name].bits


def estimate(network: Network, options: Options) -> Resources:
    """Estimate a folded core without its bus, which `ramnet_hdl.estimate` adds. The block RAMs are exactly Yosys's.

    Parameters
    ----------
    network : Network
        The part of the model that is in the core.
    options : Options

    Examples
    --------
    >>> from ramnet import Schema
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> estimate(network, Options(arch="folded", reloadable=True)).block_rams
    4
    """
    inventory = Inventory(network, options)
    luts = weighted_luts(inventory.parts, LUTS, options.family)
    return Resources(luts, inventory.flip_flops, inventory.block_rams)
