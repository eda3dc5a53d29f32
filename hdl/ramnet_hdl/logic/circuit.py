"""A graph of small cells, which places its own pipeline registers and knows what it costs."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from amaranth import Cat, Const, Module, Signal, Value

from ramnet_hdl.families import FABRICS
from ramnet_hdl.logic import truth
from ramnet_hdl.options import Family
from ramnet_hdl.resources import Resources

Bit = int
"""0 and 1 are the constants; any other number names one output of a cell."""
Word = Sequence[Bit]
"""Lowest bit first."""
Build = Callable[[Module, list[Value]], Value]
"""Makes a cell's output from its inputs, one `Value` for each bit."""


@dataclass(eq=False, slots=True)
class Cell:
    name: str
    inputs: Word
    outputs: range
    build: Build
    stage: int
    """The registers between the circuit's inputs and this cell."""
    depth: int
    """The levels of logic since the last of them, this cell's included."""
    luts: float
    block_rams: int


class Circuit:
    """Logic without feedback, enables or reset. A cell runs in the earliest clock that has room for its levels.

    `levels` is the most that a clock has room for; 0 is no limit. Cells that no output needs are never built.
    """

    def __init__(self, family: Family, levels: int) -> None:
        self.family, self.fabric, self.levels = family, FABRICS[family], levels
        self._cells: list[Cell] = []
        self._drivers: dict[Bit, Cell] = {}
        self._known: dict[tuple[tuple[Bit, ...], int], Bit] = {}
        self._held: dict[Bit, tuple[int, int]] = {}
        self._steady: set[Bit] = set()
        self._names: Counter[str] = Counter()

    def cell(
        self, name: str, inputs: Word, width: int, build: Build, *, levels: int, luts: float, block_rams: int = 0
    ) -> list[Bit]:
        """Add any logic. Block RAM is read through a register, so the output of a cell with some is a clock later."""
        stage, depth = max((self._held.get(bit) or self.time(bit) for bit in inputs), default=(0, 0))
        if self.levels and depth and levels and depth + levels > self.levels:
            stage, depth = stage + 1, 0
        self._names[name] += 1
        unique = name if self._names[name] == 1 else f"{name}_part{self._names[name]}"
        outputs = range(2 + len(self._drivers), 2 + len(self._drivers) + width)
        cell = Cell(unique, tuple(inputs), outputs, build, stage, depth + levels, luts, block_rams)
        self._cells.append(cell)
        self._drivers.update(dict.fromkeys(outputs, cell))
        return list(outputs)

    def time(self, bit: Bit) -> tuple[int, int]:
        """The stage and the depth at which a bit is ready."""
        if bit < 2:
            return 0, 0
        cell = self._drivers[bit]
        return (cell.stage + 1, 1) if cell.block_rams else (cell.stage, cell.depth)

    def hold(self, bits: Iterable[Bit], depth: int = 0) -> None:
        """From now on, a cell that reads one of these bits waits for the latest of them, and for `depth` levels.

        Yosys often builds a LUT twice if it feeds both a register and other logic.
        """
        held = [bit for bit in bits if bit >= 2]
        self._held.update(dict.fromkeys(held, max([(0, depth), *map(self.time, held)])))

    def input(self, name: str, value: Value, *, steady: bool = False) -> list[Bit]:
        """A `steady` value stays as it is until the outputs have been read, so later stages need no copy of it."""
        bits = self.cell(name, (), len(value), lambda m, _: value, levels=0, luts=0)
        if steady:
            self._steady.update(bits)
        return bits

    def named(self, name: str, word: Word) -> list[Bit]:
        """The same bits, gathered in one wire of this name for people and proofs to find."""
        copies = self.cell(name, word, len(word), lambda m, bits: Cat(bits), levels=0, luts=0)
        return [bit if bit < 2 else copy for bit, copy in zip(word, copies, strict=True)]

    def lookup(self, name: str, inputs: Word, tables: Sequence[int], *, price: float = 1) -> list[Bit]:
        """One bit for each truth table. Constants, plain copies and tables that exist already take no logic.

        Each LUT is counted as `price`, but for an inverter, which synthesis puts into its neighbours.
        """
        inputs, tables = _simplified(inputs, tables)
        n = len(inputs)
        free = {0: 0, (1 << (1 << n)) - 1: 1} | {truth.variable(i, n): bit for i, bit in enumerate(inputs)}
        new = [table for table in dict.fromkeys(tables) if table not in free and (inputs, table) not in self._known]
        if new:
            size = self.fabric.lut_inputs
            luts = len(new) if n <= size else sum(truth.table_luts(table, n, self.fabric) for table in new)
            luts *= price * (n > 1)
            levels = truth.table_levels(n, size)
            bits = self.cell(name, inputs, len(new), lambda m, bits: read(new, bits), levels=levels, luts=luts)
            self._known.update({(inputs, table): bit for table, bit in zip(new, bits, strict=True)})
        return [free[table] if table in free else self._known[inputs, table] for table in tables]

    def latency(self, outputs: Iterable[Bit]) -> int:
        """The registers on every path to these outputs, the last of which follows all logic."""
        return max(self.time(bit)[0] for bit in outputs) + 1

    def resources(self, outputs: Word, latency: int) -> Resources:
        cells = self._needed(outputs)
        last_use = dict.fromkeys(outputs, latency)
        for cell in reversed(cells):
            is_wire = cell.luts == 0 and len(cell.inputs) == len(cell.outputs)
            for bit in cell.inputs:
                if not is_wire or cell.outputs[cell.inputs.index(bit)] in last_use:
                    last_use[bit] = max(last_use.get(bit, 0), cell.stage)
        return Resources(
            luts=round(self.fabric.mapping_loss * sum(cell.luts for cell in cells)),
            flip_flops=sum(
                stage - self.time(bit)[0] for bit, stage in last_use.items() if bit >= 2 and bit not in self._steady
            ),
            block_rams=sum(cell.block_rams for cell in cells),
        )

    def build(self, m: Module, outputs: Word, latency: int) -> Value:
        """Add the logic to a module. Returns the outputs, `latency` clocks after the inputs."""
        taps: dict[Cell, list[Value]] = {}

        def at(bit: Bit, stage: int) -> Value:
            if bit < 2:
                return Const(bit, 1)
            cell = self._drivers[bit]
            delayed, clocks = taps[cell], 0 if bit in self._steady else stage - cell.stage
            while len(delayed) <= clocks:
                register = Signal(len(cell.outputs), name=f"{cell.name}_d{len(delayed)}", reset_less=True)
                m.d.sync += register.eq(delayed[-1])
                delayed.append(register)
            word = delayed[clocks]
            return word if len(cell.outputs) == 1 else word[bit - cell.outputs.start]

        for cell in self._needed(outputs):
            wire = Signal(len(cell.outputs), name=cell.name)
            m.d.comb += wire.eq(cell.build(m, [at(bit, cell.stage) for bit in cell.inputs]))
            taps[cell] = [wire]
        return Cat(at(bit, latency) for bit in outputs)

    def used(self, outputs: Word) -> set[Bit]:
        """Every bit that the outputs depend on."""
        return {bit for cell in self._needed(outputs) for bit in cell.inputs}

    def _needed(self, outputs: Word) -> list[Cell]:
        wanted, needed = set(outputs), []
        for cell in reversed(self._cells):
            if not wanted.isdisjoint(cell.outputs):
                wanted.update(cell.inputs)
                needed.append(cell)
        return needed[::-1]


def read(tables: Sequence[int], inputs: Sequence[Value]) -> Value:
    """Truth tables in Amaranth. Of all ways to write one, a shifted constant is the quickest to export and simulate."""
    address = Cat(inputs)

    def bit(table: int, n: int) -> Value:
        size = 1 << n - 1
        ones, high, low, top = (1 << size) - 1, table >> size, table % (1 << size), inputs[n - 1]
        if n == 1:
            return top if table == 0b10 else ~top if table == 0b01 else Const(low, 1)
        # Yosys would make an input that forces the output into the next register's own set or reset, and registers
        # that differ in those cannot share a tile. A gate hides that.
        if high in (0, ones):
            return top | bit(low, n - 1) if high else ~top & bit(low, n - 1)
        if low in (0, ones):
            return ~top | bit(high, n - 1) if low else top & bit(high, n - 1)
        return Const(table, 1 << n).bit_select(address if n == len(inputs) else address[:n], 1)

    return Cat(bit(table, len(inputs)) for table in tables)


def _simplified(inputs: Word, tables: Sequence[int]) -> tuple[tuple[Bit, ...], Sequence[int]]:
    """The same functions without constant, repeated or ignored inputs."""
    n = len(inputs)
    used = [bit if any(truth.depends_on(table, i, n) for table in tables) else 0 for i, bit in enumerate(inputs)]
    variables = tuple(dict.fromkeys(bit for bit in used if bit >= 2))
    if len(variables) == n:
        return variables, tables
    wiring = pattern(used, variables)
    return _simplified(variables, [truth.substitute(table, wiring, len(variables)) for table in tables])


def pattern(inputs: Word, variables: Word) -> truth.Pattern:
    return tuple(bit if bit < 2 else 2 + variables.index(bit) for bit in inputs)


def constant(value: int, width: int) -> list[Bit]:
    """In two's complement."""
    return [value >> i & 1 for i in range(width)]


def padded(word: Word, width: int) -> list[Bit]:
    """An unsigned word in at least so many bits."""
    return [*word, *[0] * (width - len(word))]
