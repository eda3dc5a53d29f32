"""One table in hardware: LUTs if it is small, else a ROM in block RAM."""

import numpy as np
from amaranth import Cat, Module, Mux, Value
from amaranth.lib.memory import Memory

from ramnet.network import Array
from ramnet_hdl.block_ram import block_rams
from ramnet_hdl.logic.circuit import Bit, Circuit, Word
from ramnet_hdl.logic.truth import truth_tables

LOGIC_ADDRESS_BITS = 8
LOGIC_BITS = 1024
"""A table is logic if it is within either of these."""
ROM_ADDRESS_BITS = 12
"""A deeper table keeps several entries in each word: every tool is slow on a file with a line for each entry."""


def variables(inputs: Word) -> tuple[Bit, ...]:
    return tuple(sorted({bit for bit in inputs if bit >= 2}))


def readdressed(table: Array, inputs: Word, address: Word) -> Array:
    """The (entries, columns) table that `inputs` address, as a table of `address`, which has all their variables."""
    if tuple(inputs) == tuple(address):
        return table
    axes = {bit: np.arange(2).reshape(2, *[1] * place) for place, bit in enumerate(address)}
    cube = table.reshape(*[2] * len(inputs), -1)[tuple(axes.get(bit, bit) for bit in reversed(inputs))]
    return np.broadcast_to(cube, (*[2] * len(address), table.shape[1])).reshape(-1, table.shape[1])


def read_table(circuit: Circuit, name: str, inputs: Word, table: Array) -> list[Word]:
    """The word that each column of a table of non-negative (entries, columns) holds at an address."""
    address = list(dict.fromkeys(bit for bit in inputs if bit >= 2))
    table = readdressed(table, inputs, address)
    widths = [highest.bit_length() for highest in table.max(axis=0).tolist()]
    if len(address) <= LOGIC_ADDRESS_BITS or len(table) * sum(widths) <= LOGIC_BITS:
        tables = [each for column, width in zip(table.T, widths, strict=True) for each in truth_tables(column, width)]
        bits = iter(circuit.lookup(name, address, tables))
    else:
        planes = [column >> place & 1 for column, width in zip(table.T, widths, strict=True) for place in range(width)]
        bits = iter(_rom(circuit, name, address, np.stack(planes, axis=1, dtype=np.uint8, casting="unsafe")))
    return [[next(bits) for _ in range(width)] for width in widths]


def _rom(circuit: Circuit, name: str, address: Word, planes: Array) -> list[Bit]:
    """The row of (entries, bits) at an address."""
    select, address = address[:-ROM_ADDRESS_BITS], address[-ROM_ADDRESS_BITS:]
    rows = planes.reshape(1 << len(address), -1)
    varies = (rows != rows[0]).any(axis=0)
    word = rows[0].tolist()
    if width := int(varies.sum()):
        packed = np.packbits(rows[:, varies], axis=1, bitorder="little")

        def build(m: Module, bits: list[Value]) -> Value:
            init = [int.from_bytes(row.tobytes(), "little") for row in packed]
            memory = Memory(shape=width, depth=len(init), init=init, attrs={"rom_style": "block"})
            m.submodules[f"{name}_rom"] = memory
            port = memory.read_port(domain="comb")  # Synthesis takes in the register that follows, with its zeros.
            m.d.comb += port.addr.eq(Cat(bits))
            return port.data

        blocks = block_rams(len(rows), width, circuit.family, rom=True)
        luts = width * (circuit.family == "ice40")
        stored = circuit.cell(name, address, width, build, levels=1, luts=luts, block_rams=blocks)
        for place, bit in zip(np.flatnonzero(varies).tolist(), stored, strict=True):
            word[place] = bit
    return _select(circuit, f"{name}_entry", select, word) if select else word


def _select(circuit: Circuit, name: str, index: Word, entries: Word) -> list[Bit]:
    """One of the entries that lie side by side in a word."""
    n = len(index)

    def build(m: Module, bits: list[Value]) -> Value:
        word = Cat(bits[n:])
        for upper in reversed(bits[:n]):
            word = Mux(upper, word[len(word) // 2 :], word[: len(word) // 2])
        return word

    luts = sum(bit >= 2 for bit in entries) * (0.35 if circuit.fabric.lut_inputs == 6 else 0.75)
    return circuit.cell(name, [*index, *entries], len(entries) >> n, build, levels=(n + 1) // 2, luts=luts)
