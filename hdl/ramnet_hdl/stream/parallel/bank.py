"""A filter bank as a pipeline that never waits. schedule.py explains its terms."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value

from ramnet.integers import Array, Range
from ramnet_hdl.signals import delayed, pick, shape_of
from ramnet_hdl.stream.parallel.arithmetic import ACTIVATION_CLOCKS, activate, adder_tree, register
from ramnet_hdl.stream.parallel.schedule import Product, Schedule


class Map(NamedTuple):
    """A map, a position at a time. `valid` is high for one clock, with `position`. `channels` follow a clock later.

    Both are held until the next position. Nothing here has a reset: position 0 starts every reader afresh.
    """

    valid: Signal
    position: Signal
    channels: list[Signal]

    @classmethod
    def of(cls, number: int, length: int, ranges: Sequence[Range]) -> "Map":
        def signal(name: str, span: Range) -> Signal:
            return Signal(shape_of(*span), name=f"map{number}_{name}", reset_less=True)

        channels = [signal(f"channel{index}", span) for index, span in enumerate(ranges)]
        return cls(signal("valid", (0, 1)), signal("position", (0, length - 1)), channels)


class _Controls(NamedTuple):
    """What all accumulators of a bank do in a clock: add, and first take the sum before theirs or rotate."""

    add: Value
    move_on: Value
    rotate: Value


class Bank(Elaboratable):
    """Makes the map `output` from the map `source`, `schedule.latency` clocks behind it."""

    def __init__(self, schedule: Schedule, source: Map, source_ranges: Sequence[Range], output: Map) -> None:
        self._schedule, self._source, self._output = schedule, source, output
        self._sum_ranges = schedule.bank.sum_ranges(source_ranges)
        self._phase = _counter("phase", schedule.bank.stride)
        self._slot = _counter("slot", schedule.n_slots)
        self._turn = _counter("turn", schedule.n_turns)
        self._operands: dict[tuple[int, ...], Value] = {}

    def elaborate(self, platform: object) -> Module:
        m, schedule, bank = Module(), self._schedule, self._schedule.bank
        busy = self._count(m)
        # The operands and taps take a clock, the products another, and then comes the tree.
        to_sums = 2 + schedule.tree_clocks
        always_moves = bank.stride == 1 and schedule.n_slots == 1
        controls = _Controls(
            delayed(m, busy, to_sums, "add"),
            Const(1) if always_moves else delayed(m, (self._slot == 0) & (self._phase == 0), to_sums, "move_on"),
            delayed(m, (self._slot != 0) & (self._turn == 0), to_sums, "rotate"),
        )
        reached = register(m, self._source.position >= bank.reach - 1, "reached")
        completes = busy & (self._slot == schedule.n_slots - 1) & (self._phase == (bank.reach - 1) % bank.stride)
        complete = delayed(m, completes & reached, to_sums + 1, "complete")
        self._number(m, completes & reached, to_sums + ACTIVATION_CLOCKS[bank.activation] - 1)

        filters = zip(schedule.filters, bank.offsets.tolist(), self._sum_ranges, self._output.channels, strict=True)
        for chain, offset, span, channel in filters:
            shortfall = sum(product.shortfall for products in chain for product in products)
            total: Value = Const(offset + shortfall, shape_of(*span))
            n_idle = max(len(chain) * schedule.group_size - schedule.n_accumulators, 0)
            for index, products in enumerate(chain):
                total = self._group(m, products, total, controls, 0 if index else n_idle)
            m.d.comb += channel.eq(activate(m, bank, total, span, complete))
        return m

    def _count(self, m: Module) -> Value:
        """Count the phase, the slot and the turn, in step with the source's channels. Returns whether a slot is on."""
        schedule, phase, slot, turn = self._schedule, self._phase, self._slot, self._turn
        busy = Signal(reset_less=True)
        with m.If(self._source.valid):
            starts_over = (self._source.position == 0) | (phase == schedule.bank.stride - 1)
            m.d.sync += [busy.eq(1), phase.eq(Mux(starts_over, 0, phase + 1)), slot.eq(0)]
            m.d.sync += turn.eq(0 if schedule.group_size == 1 else schedule.n_turns - 1)
        with m.Elif(slot == schedule.n_slots - 1):
            m.d.sync += busy.eq(0)
        with m.Else():
            m.d.sync += [slot.eq(slot + 1), turn.eq(Mux(turn == schedule.n_turns - 1, 0, turn + 1))]
        return busy

    def _number(self, m: Module, completes: Value, clocks: int) -> None:
        """Announce each position of the output, `clocks` + 1 after the slot that completes it."""
        output = self._output
        is_first = delayed(m, self._source.position == self._schedule.bank.reach - 1, clocks + 1, "is_first")
        is_due = delayed(m, completes, clocks, "is_due")
        m.d.sync += output.valid.eq(is_due)
        with m.If(is_due):
            m.d.sync += output.position.eq(Mux(is_first, 0, output.position + 1))

    def _group(
        self, m: Module, products: Sequence[Product], incoming: Value, controls: _Controls, n_idle: int
    ) -> Value:
        """Accumulators that share an adder. Sums wrap, because only the last must be right. Returns the last.

        The first `n_idle` only fill up the group. They hold what an earlier window left, so `incoming` skips them.
        """
        sums = [Signal(incoming.shape(), name="sum", reset_less=True) for _ in range(self._schedule.group_size)]
        shifts = controls.move_on
        if products:
            own: Value = sums[0]
            if len(sums) > 1:
                own, shifts = Mux(controls.rotate, sums[-1], own), shifts | controls.rotate
            terms = [term for product in products for term in self._terms(m, product)]
            added = adder_tree(m, terms, self._schedule.tree_clocks)
            with m.If(controls.add):
                m.d.sync += sums[0].eq(Mux(controls.move_on, incoming, own) + added)
        with m.If(controls.add & shifts):
            m.d.sync += [later.eq(earlier) for earlier, later in pairwise(sums)]
            if not products:
                m.d.sync += sums[0].eq(incoming)
            if n_idle:
                with m.If(controls.move_on):
                    m.d.sync += sums[n_idle].eq(incoming)
        return sums[-1]

    def _terms(self, m: Module, product: Product) -> list[Value]:
        """The terms whose sum is a product, two clocks after its slot."""
        if product.channels not in self._operands:
            chosen = pick([self._source.channels[index] for index in product.channels], self._turn)
            self._operands[product.channels] = register(m, chosen, "operand")
        operand = self._operands[product.channels]
        if not product.digits:
            return [register(m, operand * self._look_up(m, product.taps), "product")]
        terms = []
        for place, digit in product.digits.items():
            factors, choices = np.unique(digit, return_inverse=True)
            multiples = [_multiple(operand, factor) for factor in factors.tolist()]
            term = pick(multiples, self._look_up(m, choices.reshape(digit.shape))) if multiples[1:] else multiples[0]
            terms.append(register(m, term, "product").shift_left(place))
        return terms

    def _look_up(self, m: Module, table: Array) -> Value:
        """The entry of a (phases, slots) table, a clock later. Phases past its end feed no response."""
        shape = shape_of(int(table.min()), int(table.max()))
        entries = np.pad(table, [(0, 0), (0, (1 << len(self._slot)) - table.shape[1])]).ravel().astype(np.int64)
        address = Cat(self._slot, self._phase[: (len(table) - 1).bit_length()])
        columns = (np.packbits(entries >> bit & 1, bitorder="little").tobytes() for bit in range(shape.width))
        bits = (Const(int.from_bytes(column, "little"), len(entries)).bit_select(address, 1) for column in columns)
        return register(m, Cat(bits), "tap", shape)


def _multiple(operand: Value, digit: int) -> Value:
    """`operand * digit`, less one if the digit is negative."""
    if digit == 0:
        return Const(0)
    multiple = operand.shift_left(abs(digit) - 1)
    if digit > 0:
        return multiple
    return ~multiple if multiple.shape().signed else ~Cat(multiple, 0).as_signed()


def _counter(name: str, states: int) -> Signal:
    return Signal(range(states), name=name, reset_less=True)
