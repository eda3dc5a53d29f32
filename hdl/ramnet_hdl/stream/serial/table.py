"""A ROM of named fields, of which each bit lies where it is cheapest: in a constant, in logic or in block RAM."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data
from numpy.typing import ArrayLike

from ramnet.integers import Array
from ramnet_hdl.block_ram import mapping
from ramnet_hdl.families import FABRICS
from ramnet_hdl.memories import Size, block_ram, to_integers, varying_columns
from ramnet_hdl.options import Family
from ramnet_hdl.signals import shape_of

MAX_LOGIC_ROWS = 1024


class Target(NamedTuple):
    """A family, and how many LUTs one of its block RAMs must save to be spent on a table."""

    family: Family
    luts_per_block: int


def address_bits(rows: int) -> int:
    return max(rows - 1, 1).bit_length()


class Table:
    """Rows of integers, given as one sequence for each field.

    A field with a `skew` lies that many rows further on, around the end of the addresses. If the address counts up
    every clock, the field then appears that many clocks later, which saves the registers that would delay it.
    """

    def __init__(self, fields: Mapping[str, ArrayLike], target: Target, skews: Mapping[str, int] | None = None) -> None:
        self._family, self._luts_per_block = target
        skews = skews or {}
        arrays = {name: np.asarray(values, dtype=np.int64) for name, values in fields.items()}
        (rows,) = set(map(len, arrays.values()))
        self.address_bits = address_bits(rows)
        self.depth = min(max(rows + max(skews.values(), default=0), 2), 1 << self.address_bits)
        self.shapes = {name: shape_of(int(values.min()), int(values.max())) for name, values in arrays.items()}
        columns = []
        for name, values in arrays.items():
            placed = np.full(self.depth, values[0])
            placed[(np.arange(rows) + skews.get(name, 0)) % self.depth] = values
            columns += [(placed >> bit & 1).astype(np.uint8) for bit in range(self.shapes[name].width)]
        self._bits = np.column_stack(columns)
        self._varying = list(varying_columns(self._bits).values())

    @cached_property
    def in_logic(self) -> dict[int, float]:
        """The columns that are made of LUTs, with about how many each takes."""
        if self.depth > MAX_LOGIC_ROWS:
            return {}
        lut_inputs = FABRICS[self._family].lut_inputs
        luts = {column: _logic_luts(self._truth_table(column), lut_inputs) for column in self._varying}
        cheapest = sorted(luts, key=luts.__getitem__)
        spent = np.cumsum([0, *map(luts.__getitem__, cheapest)])
        blocks = [mapping(self.depth, bits, self._family, rom=True).blocks for bits in range(len(luts), -1, -1)]
        count = int(np.argmin(spent + self._luts_per_block * np.array(blocks)))
        return {column: luts[column] for column in cheapest[:count]}

    @property
    def in_block_ram(self) -> list[int]:
        return [column for column in self._varying if column not in self.in_logic]

    def read(self, m: Module, name: str, address: Value, enable: Value | int = 1) -> data.View:
        """Add the ROM to `m`. Gives the row that was at `address` in the last clock in which `enable` was high."""
        made: dict[int, Value] = {}
        if stored := self.in_block_ram:
            contents = self._bits[:, stored]
            m.submodules[name] = memory = block_ram(Size(*contents.shape), to_integers(contents))
            port = memory.read_port()
            m.d.comb += [port.addr.eq(address), port.en.eq(enable)]
            made |= zip(stored, port.data, strict=True)
        if self.in_logic:
            tables = to_integers(np.array([self._truth_table(column) for column in self.in_logic]))
            register = Signal(len(tables), name=f"{name}_logic", reset_less=True)
            bits = [Const(table, 1 << self.address_bits).bit_select(address, 1) for table in tables]
            with m.If(enable):
                m.d.sync += register.eq(Cat(bits))
            made |= zip(self.in_logic, register, strict=True)
        by_contents = {self._bits[:, column].tobytes(): bit for column, bit in made.items()}
        row = Signal(data.StructLayout(self.shapes), name=f"{name}_row")
        m.d.comb += row.eq(Cat(by_contents.get(bits.tobytes(), Const(int(bits[0]), 1)) for bits in self._bits.T))
        return row

    def _truth_table(self, column: int) -> Array:
        """Addresses past the end repeat the lower half, which takes no logic."""
        bits, size = self._bits[:, column], 1 << self.address_bits
        return np.concatenate([bits, bits[self.depth - size // 2 : size // 2]])


def _logic_luts(truth_table: Array, lut_inputs: int) -> float:
    """A LUT for each distinct leaf, and a tree of multiplexers above them. A LUT6 holds three of those."""
    leaf, total = min(1 << lut_inputs, len(truth_table)), 0.0
    for level in range((len(truth_table) // leaf).bit_length()):
        size = leaf << level
        parts = {part.tobytes() for part in truth_table.reshape(-1, size)}
        if level:
            total += sum(part[: size // 2] != part[size // 2 :] for part in parts) / (3 if lut_inputs >= 6 else 1)
        else:
            total += sum(len(set(part)) > 1 for part in parts)
    return total
