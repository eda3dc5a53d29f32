"""The memories that hold a model, and the port through which the register map reaches them."""

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value

from ramnet.network import Array
from ramnet_hdl.core import REGISTER_BITS
from ramnet_hdl.memories import Size, block_ram, to_integers, varying_columns


class Rom(Elaboratable):
    """`data` is the word at `address`, a clock later. Constant and repeated bits take no memory."""

    def __init__(self, contents: Array) -> None:
        self._contents = contents
        self.address = Signal(range(max(len(contents), 2)))
        self.data = Signal(contents.shape[1])

    def elaborate(self, platform: object) -> Module:
        m = Module()
        columns, stored = varying_columns(self._contents), {}
        if columns:
            kept = self._contents[:, list(columns.values())]
            m.submodules.words = words = block_ram(Size(*kept.shape), to_integers(kept))
            read = words.read_port()
            m.d.comb += read.addr.eq(self.address)
            stored = dict(zip(columns, read.data, strict=True))
        m.d.comb += self.data.eq(Cat(stored.get(bits.tobytes(), Const(int(bits[0]), 1)) for bits in self._contents.T))
        return m


class Ram(Elaboratable):
    """`data` is the word at `address`, a clock later, except that the host reads `host_address` while `host` is high.

    Each 32 bits of a word are a memory of their own, which the host writes with `host_data` under a bit of
    `host_write`. If it `learns`, the core writes whole words through the `update` signals.
    """

    def __init__(self, contents: Array, *, learns: bool = False) -> None:
        self._contents, self._learns = contents, learns
        depth, width = contents.shape
        self.address = Signal(range(max(depth, 2)))
        self.data = Signal(width)
        self.host = Signal()
        self.host_address = Signal.like(self.address)
        self.host_data = Signal(min(width, REGISTER_BITS))
        self.host_write = Signal(-(-width // REGISTER_BITS))
        self.update = Signal()
        self.update_address = Signal.like(self.address)
        self.update_data = Signal(width)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        read_address = Signal.like(self.address)
        write_address = Signal.like(self.address)
        m.d.comb += read_address.eq(Mux(self.host, self.host_address, self.address))
        m.d.comb += write_address.eq(self._either(self.update_address, self.host_address))
        for index, host_write in enumerate(self.host_write):
            bits = slice(REGISTER_BITS * index, REGISTER_BITS * (index + 1))
            part = self._contents[:, bits]
            m.submodules[f"part{index}"] = words = block_ram(Size(*part.shape), to_integers(part))
            read, write = words.read_port(), words.write_port()
            m.d.comb += [
                read.addr.eq(read_address),
                self.data[bits].eq(read.data),
                write.addr.eq(write_address),
                write.data.eq(self._either(self.update_data[bits], self.host_data)),
                write.en.eq(self._either(Const(1), host_write)),
            ]
        return m

    def _either(self, learned: Value, hosted: Value) -> Value:
        return Mux(self.update, learned, hosted) if self._learns else hosted
