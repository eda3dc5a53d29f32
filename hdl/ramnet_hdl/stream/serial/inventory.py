"""What a serial unit takes of an FPGA, by counting its parts. Each method here mirrors one module of the unit."""

from collections import defaultdict

from ramnet.stages import Activation, Statistic
from ramnet_hdl.block_ram import mapping
from ramnet_hdl.families import Weights, multipliers, weighted_luts
from ramnet_hdl.options import Options
from ramnet_hdl.resources import Resources
from ramnet_hdl.stream.serial.program import Program
from ramnet_hdl.stream.serial.table import Table, address_bits

LUTS: Weights = {
    # xilinx, ice40, ecp5, gowin
    "table": (1.22, 0.75, 0.96, 0.49),  # a LUT planned for a table
    "select": (0.5, 1.01, 1.07, 1.18),  # a bit of a choice between two
    "add": (1.31, 0.98, 0.97, 1.32),  # a bit of an adder, a counter or a comparator
    "multiply": (0, 2.42, 0, 0),  # a bit of a word times a bit of a tap, where there is no multiplier
}
"""The LUTs for one of each kind of part, fitted to Yosys."""

_ACCUMULATING = ("xilinx", "ice40")
"""Where Yosys puts a lane's adder and registers in the multiplier's block."""


class Inventory:
    """A unit's `parts` by kind, its `flip_flops`, its `block_rams` and its `multipliers`."""

    def __init__(self, program: Program, options: Options) -> None:
        self._program, self._options = program, options
        self._word, self._address = program.word.width, address_bits(program.ring_words)
        self.parts: dict[str, float] = defaultdict(float)
        self.flip_flops = self.block_rams = self.multipliers = 0
        self._unit()
        self._schedule()
        if program.groups:
            self._filtering()
        self._narrowing()
        self._pooling()
        self._sending()

    def _count(self, *, selects: float = 0, adds: float = 0, flip_flops: int = 0) -> None:
        self.parts["select"] += selects
        self.parts["add"] += adds
        self.flip_flops += flip_flops

    def _memory(self, depth: int, width: int, *, rom: bool) -> None:
        if width:
            _, blocks, banks = mapping(max(depth, 2), width, self._options.family, rom=rom)
            self.block_rams += blocks
            self._count(selects=(banks - 1) * width + (0 if rom else banks), flip_flops=(banks - 1).bit_length())

    def _table(self, table: Table) -> None:
        """With the counter that addresses it."""
        self.parts["table"] += sum(table.in_logic.values())
        self._memory(table.depth, len(table.in_block_ram), rom=True)
        if table.in_logic or table.in_block_ram:
            bits = table.address_bits
            self._count(selects=bits, adds=bits, flip_flops=bits + len(table.in_logic))

    def _unit(self) -> None:
        program, word, address = self._program, self._word, self._address
        channels = program.rings[0].channels
        self._table(program.map_table)
        self._memory(program.ring_words, word, rom=False)
        self._count(selects=20 + (channels - 1) * word, flip_flops=9 + (channels + 2) * word)
        self._count(selects=4 * address, adds=address, flip_flops=3 * address)

    def _schedule(self) -> None:
        program, window = self._program, self._program.front_end.window
        step_bits, due = address_bits(window), len({ring.due for ring in program.rings[1:]})
        counters = 1 + sum(stride.bit_count() > 1 for stride in program.strides)
        positions = sum(address_bits(-(-window // stride)) for stride in program.strides[1:])
        self._count(selects=positions + due * (1 + step_bits / 3), adds=counters * step_bits)
        self._count(flip_flops=(counters + 1) * step_bits + due)

    def _filtering(self) -> None:
        program, word, total, lanes = self._program, self._word, self._program.total.width, self._program.lanes
        for table in program.group_table, program.tap_table, program.offset_table:
            self._table(table)
        along = program.map_table.shapes["source_mask"].width
        taps, channels = (program.group_table.shapes[name].width for name in ("last_tap", "last_channel"))
        walk = self._address + along + taps + channels
        self._count(selects=walk + along + word, adds=walk + along, flip_flops=walk + along + taps + 20)
        for shape in program.tap_table.shapes.values():
            self._lane(shape.width)
        self._count(selects=(lanes - 1) * total, flip_flops=(lanes - 1) * total + lanes)

    def _lane(self, tap: int) -> None:
        family, word, total = self._options.family, self._word, self._program.total.width
        if not self._program.multiplies:
            self._count(selects=word, adds=word)
        elif not (count := multipliers(word, self._options)):
            self.parts["multiply"] += word * tap
        else:
            self.multipliers += count
            if family in _ACCUMULATING and count == 1:
                self._count(selects=total)
                return
        self._count(selects=total, adds=total, flip_flops=tap + min(word + tap, total) + total)

    def _narrowing(self) -> None:
        program, narrowing = self._program, self._program.narrowing
        total, shifted, limited = narrowing.total.width, narrowing.shifted.width, narrowing.magnitude_bits
        levels = max(each.shift for each in program.bank_sums + program.pool_sums).bit_length()
        self._count(selects=total + levels * (total + shifted) / 2 + shifted + 2 * limited, adds=shifted + limited)
        self._count(flip_flops=total + 2 * shifted + 2 * limited + 4)
        if any(bank.activation is Activation.LOG for bank in program.front_end.banks):
            self._count(selects=3 * limited)

    def _pooling(self) -> None:
        program, word, table = self._program, self._word, self._program.pool_table
        self._table(table)
        self._memory(program.n_accumulators, program.accumulator.width, rom=False)
        statistics = {pool.statistic for pool in program.front_end.pools}
        kinds = [{Statistic.ABSOLUTE_SUM}, {Statistic.COUNT}, {Statistic.MAXIMUM, Statistic.MINIMUM}]
        extras = word * sum(bool(kind & statistics) for kind in kinds)
        bits = program.accumulator.width + extras + table.shapes["last"].width
        self._count(selects=bits + table.address_bits, adds=bits, flip_flops=word + table.address_bits + 8)

    def _sending(self) -> None:
        self._table(self._program.value_table)
        self._count(selects=8 * max(self._program.value_bytes), flip_flops=9)


def estimate(program: Program, options: Options) -> Resources:
    inventory = Inventory(program, options)
    luts = weighted_luts(inventory.parts, LUTS, options.family)
    return Resources(luts, inventory.flip_flops, inventory.block_rams, inventory.multipliers)
