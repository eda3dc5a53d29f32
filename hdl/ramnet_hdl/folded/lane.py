"""A lane: tests one wire a clock, and gives the entries of one node a round."""

from collections.abc import Sequence
from itertools import pairwise

from amaranth import Cat, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import data

from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.folded.comparisons import Compare
from ramnet_hdl.folded.cuckoo import FIRST_ROW
from ramnet_hdl.folded.intake import Chunking
from ramnet_hdl.folded.memories import Ram, Rom
from ramnet_hdl.folded.pipeline import COMPARE, GATHER, SAMPLE, entry_stage, table_stage
from ramnet_hdl.memories import block_ram
from ramnet_hdl.signals import delayed, pick, pieces


class Lane(Elaboratable):
    """Follows the `stages` of a walk through its own `wiring`, `tables` and copy of the sample, which `write` fills.

    `members` holds its sets, and is None if the core has none.
    `entries` is a node's row while the step that ends the node is at `entry_stage`. Lane `index` of a writable core
    gives zeros for a slot that is not in use. A lane with counters compares them with `bleach`, and learns.
    In a round of hidden nodes, it stores `hidden_bits`, which has the lowest bit of every lane's `entries`.
    """

    def __init__(
        self,
        index: int,
        capacity: Capacity,
        chunking: Chunking,
        *,
        wiring: Rom | Ram,
        tables: Rom | Ram,
        members: Rom | Ram | None,
        stages: Sequence[data.View],
        write: data.View,
        bleach: Sequence[Value],
    ) -> None:
        self._index, self._capacity, self._chunking = index, capacity, chunking
        self._wiring, self._tables, self._stages, self._write, self._bleach = wiring, tables, stages, write, bleach
        self._members = members
        self.entries = Signal(capacity.columns * capacity.entry_bits, reset_less=True)
        self.hidden_bits = Signal(capacity.lanes)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.wiring, m.submodules.tables = self._wiring, self._tables
        capacity, stage = self._capacity, table_stage(self._capacity.hashes)
        wire = Signal(data.StructLayout(capacity.wire_fields), reset_less=True)
        m.d.sync += wire.eq(self._wiring.data)
        bit = self._test(m, wire)
        if capacity.hidden_rounds:
            bit = Mux(delayed(m, wire.hidden, GATHER - SAMPLE, "is_hidden"), self._hidden_bit(m, wire), bit)
        address = self._hash(m, wire, bit) if capacity.hashes else self._gather(m, bit, capacity.address_bits)

        row = Signal(capacity.row_bits, reset_less=True)
        low = capacity.rows_per_word.bit_length() - 1
        m.d.comb += self._tables.address.eq(Cat(address[low:], self._stages[stage].round))
        m.d.sync += row.eq(pick(pieces(self._tables.data, len(row)), delayed(m, address[:low], 1, "row_index")))

        entries, key = row[: capacity.cells * capacity.cell_bits], row[capacity.cells * capacity.cell_bits :]
        held = self._counts(m) if capacity.bleach_levels else self.entries
        if capacity.counter_bits:
            counters = pieces(row, capacity.counter_bits)
            entries = Cat(count >= least for count, least in zip(counters, self._bleach, strict=True))
            entries = ~entries if capacity.learns_normal else entries
            self._learn(m, counters)
        if capacity.hashes:
            first_read = self._stages[GATHER + 4].ends_node
            later = entries & held
            if capacity.key_bits:
                is_sparse, wires = self._key(m, wire, bit)
                later = Mux(is_sparse, Mux(key == wires, entries, held), later)
            entries = Mux(first_read, entries, later)
        if isinstance(self._tables, Ram):
            entries = Mux(self._stages[stage + 2].in_use[self._index], entries, 0)
        m.d.sync += held.eq(entries)
        return m

    def _counts(self, m: Module) -> Signal:
        """A register for a row of counts. `entries` says which of them reach each level."""
        capacity = self._capacity
        held = Signal(capacity.cells * capacity.cell_bits, name="counts", reset_less=True)
        counts = pieces(held, capacity.cell_bits)
        m.d.comb += self.entries.eq(Cat(count > level for level in range(capacity.bleach_levels) for count in counts))
        return held

    def _test(self, m: Module, wire: data.View) -> Value:
        """The bit of the wire that is at SAMPLE, when it reaches GATHER."""
        m.submodules.sample = sample = block_ram(self._chunking.ram)
        read, write = sample.read_port(), sample.write_port()
        low = self._chunking.per_word.bit_length() - 1
        m.d.comb += [write.en.eq(self._write.en), write.addr.eq(self._write.addr), write.data.eq(self._write.data)]
        source = Mux(wire.hidden, 0, wire.source) if self._capacity.hidden_rounds else wire.source
        m.d.comb += read.addr.eq(Cat(self._stages[SAMPLE].job.buffer, source[low:]))
        value = Signal(self._capacity.value_bits, reset_less=True)
        bit = Signal(reset_less=True)
        m.d.sync += value.eq(pick(pieces(read.data, len(value)), delayed(m, wire.source[:low], 1, "place")))
        test, operand = (delayed(m, wire[name], COMPARE - SAMPLE, name) for name in ("test", "operand"))
        above = value > operand
        outcomes = [above, ~above, value == operand, (value & operand).any()]
        if self._members is None:
            m.d.sync += bit.eq(pick(outcomes, test))
            return bit
        code_bits = self._capacity.code_bits
        m.d.sync += bit.eq(pick([*outcomes, value[code_bits:] == operand[code_bits:]], test))
        is_listed = self._is_listed(m, self._members, delayed(m, wire.set, COMPARE - SAMPLE, "set"), value[:code_bits])
        return bit & (is_listed | delayed(m, test != Compare.MEMBER, 1, "needs_no_set"))

    def _is_listed(self, m: Module, members: Rom | Ram, number: Value, code: Value) -> Value:
        """Whether a set has a code, a clock later. The comparator takes that clock too, so sets add no latency."""
        m.submodules.members = members
        low = len(members.data).bit_length() - 1
        m.d.comb += members.address.eq(Cat(code[low:], number))
        return pick(list(members.data), delayed(m, code[:low], 1, "code"))

    def _hidden_bit(self, m: Module, wire: data.View) -> Value:
        """The hidden node's bit that the wire at SAMPLE names, when that reaches GATHER."""
        capacity, leaving = self._capacity, self._stages[entry_stage(self._capacity.hashes)]
        m.submodules.hidden = hidden = block_ram(capacity.hidden)
        read, write = hidden.read_port(), hidden.write_port()
        number = Mux(wire.hidden, Cat(wire.source, wire.operand), 0)
        m.d.comb += [
            write.en.eq(leaving.ends_node & (leaving.round < capacity.hidden_rounds)),
            write.addr.eq(leaving.round),
            write.data.eq(self.hidden_bits),
            read.addr.eq(number[capacity.lane_bits :]),
        ]
        bit = pick(list(read.data), delayed(m, number[: capacity.lane_bits], 1, "hidden_lane"))
        return delayed(m, bit, GATHER - SAMPLE - 1, "hidden_bit")

    def _gather(self, m: Module, bit: Value, steps: int) -> Signal:
        """The last `steps` values of `bit`, the oldest lowest."""
        address = Signal(steps, reset_less=True)
        m.d.sync += address.eq(Cat(address[1:], bit))
        return address

    def _key(self, m: Module, wire: data.View, bit: Value) -> tuple[Signal, Signal]:
        """Whether a node is sparse, and its wires' bits, for as long as its rows come from the table."""
        is_sparse = Signal(reset_less=True)
        key = Signal(self._capacity.key_bits, reset_less=True)
        # Two registers on the way in spare a second copy of the whole key.
        gathered = self._gather(m, delayed(m, bit, 2, "key_bit"), self._capacity.steps)
        was_sparse = delayed(m, wire.sparse, GATHER + 3 - SAMPLE, "was_sparse")
        with m.If(self._stages[GATHER + 3].ends_node):
            m.d.sync += [is_sparse.eq(was_sparse), key.eq(gathered)]
        return is_sparse, key

    def _hash(self, m: Module, wire: data.View, bit: Value) -> Signal:
        """A node's hashes, one a clock, while those of the next node are summed."""
        bits, count = self._capacity.address_bits, self._capacity.hashes
        sums = [Signal(bits, name=f"sum{index}", reset_less=True) for index in range(count)]
        queue = [Signal(bits, name=f"queue{index}", reset_less=True) for index in range(count)]
        is_sparse = delayed(m, wire.sparse, GATHER - SAMPLE, "sparse") if self._capacity.key_bits else None
        for index, total in enumerate(sums):
            start = Mux(is_sparse, FIRST_ROW, 0) if index and is_sparse is not None else 0
            word = delayed(m, wire[f"hash{index}"], GATHER - SAMPLE, f"hash{index}")
            m.d.sync += total.eq(Mux(self._stages[GATHER].starts_node, start, total) ^ Mux(bit, word, 0))
        with m.If(self._stages[GATHER + 1].ends_node):
            m.d.sync += [place.eq(total) for place, total in zip(queue, sums, strict=True)]
        with m.Else():
            m.d.sync += [ahead.eq(behind) for ahead, behind in pairwise(queue)]
        return queue[0]

    def _learn(self, m: Module, counters: Sequence[Value]) -> None:
        """Write the row back with the label's counter raised.

        The write lands four clocks after the read. Only the next sample can read that row again, and the interval
        is longer than that, so nothing has to be forwarded.
        """
        tables, stage = self._tables, table_stage(self._capacity.hashes)
        assert isinstance(tables, Ram)
        read, written = self._stages[stage + 2], self._stages[stage + 3]
        raised = Signal.like(tables.update_data, reset_less=True)
        for label, (old, new) in enumerate(zip(counters, pieces(raised, len(counters[0])), strict=True)):
            m.d.sync += new.eq(old + ((read.job.label == label) & ~old.all()))
        m.d.comb += [
            tables.update.eq(written.ends_node & written.job.learn),
            tables.update_address.eq(delayed(m, tables.address, 3, "row_address")),
            tables.update_data.eq(raised),
        ]
