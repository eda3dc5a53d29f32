"""The register file of a reloadable core."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_

from amaranth import Cat, Const, Elaboratable, Module, Mux, Shape, Signal, Value

from ramnet_hdl.core import REGISTER_BITS, register_port
from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.folded.image import MemoryImage
from ramnet_hdl.folded.memories import Ram
from ramnet_hdl.folded.registers import IDENTITY_WORDS, Command, constant_words, register_map
from ramnet_hdl.registers import RegisterBlock, address_width, hash_words
from ramnet_hdl.signals import pick, pieces


def decoded_blocks(capacity: Capacity) -> dict[str, RegisterBlock]:
    """The register map as the hardware decodes it: the constants at its start are one block, with one decoder."""
    identity = RegisterBlock("identity", 0, "read", "The magic number and the capacity.", depth=IDENTITY_WORDS)
    others = list(register_map(capacity).values())[IDENTITY_WORDS:]
    return {block.name: block for block in (identity, *others)}


class RegisterFile(Elaboratable):
    """Serves the accesses of `port` between walks: it raises `hold`, and waits until the lanes are not `busy`.

    `memories` are the lanes' RAMs for each block that has them, and `registers` are the words of the other writable
    blocks. Those start as the image's, and keep their values through a reset, as do `loaded` and `modified`.
    Only LEARNING does not. `bias` has a register for every score, a threshold or a margin included.
    `learned` is high for a clock when the lanes have learned a sample as class `label`.
    A reset ends a load, since a write may have been lost in it: the model stays unloaded until the next whole one.
    """

    def __init__(self, image: MemoryImage, capacity: Capacity, memories: Mapping[str, Sequence[Ram]]) -> None:
        self._capacity, self._memories, self._blocks = capacity, memories, decoded_blocks(capacity)
        self.port = register_port(address_width(self._blocks)).flip().create(path=("port",))
        self.busy = Signal()
        self.hold = Signal()
        self.learned = Signal()
        self.label = Signal(range(capacity.n_sums))
        self.loaded = Signal(init=1, reset_less=True)
        self._modified = Signal(name="modified", reset_less=True)
        self._loading = Signal(name="loading")
        inits = {
            "used": [image.nodes],
            "model_hash": hash_words(image.model_hash),
            "bias": [bias % (1 << capacity.score_bits) for bias in image.bias[: capacity.n_sums].tolist()],
            "bleach": [1] * capacity.n_sums,
            "learning": [0],
        }
        if capacity.cutoff:
            inits[capacity.cutoff] = [int(image.bias[-1])]
        self.registers = {
            name: [
                Signal(Shape(block.bits, block.signed), name=f"{name}{index}", init=init, reset_less=name != "learning")
                for index, init in enumerate(inits[name])
            ]
            for name, block in self._blocks.items()
            if name in inits
        }
        self.bias = self.registers["bias"] + (self.registers[capacity.cutoff] if capacity.cutoff else [])
        self._address = Signal(address_width(self._blocks), name="address")
        self._data = Signal(REGISTER_BITS, name="data")
        self._hits = {name: Signal(name=f"at_{name}") for name in self._blocks}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        requests, responses, request = self.port.requests, self.port.responses, self.port.requests.payload
        address, data, tables = self._address, self._data, self._blocks["tables"]
        writing = Signal()
        whole = Signal()
        allowed = Signal()
        failed = Signal()
        accessing = Signal()
        write = Signal()
        clearing = Signal()
        m.d.sync += [hit.eq(self._blocks[name].holds(address)) for name, hit in self._hits.items()]
        m.d.comb += [
            allowed.eq(Mux(writing, whole & self._writable(), Cat(self._hits.values()).any())),
            write.eq(accessing & writing & ~failed),
            responses.payload.error.eq(failed),
            responses.payload.data.eq(data),
        ]
        command = write & self._hits["command"]

        with m.FSM():
            with m.State("idle"):
                m.d.comb += requests.ready.eq(1)
                with m.If(requests.valid):
                    m.d.sync += [writing.eq(request.write), address.eq(request.address), data.eq(request.data)]
                    m.d.sync += whole.eq(request.byte_enables.all() & (request.address[:2] == 0))
                    m.next = "wait"
            with m.State("wait"):
                m.d.comb += self.hold.eq(1)
                with m.If(~self.busy):
                    m.next = "check"
            with m.State("check"):
                m.d.comb += self.hold.eq(1)
                m.d.sync += failed.eq(~allowed)
                m.next = "access"
            with m.State("access"):
                m.d.comb += [self.hold.eq(1), accessing.eq(1)]
                m.next = "fetch"
                if self._capacity.counter_bits:
                    with m.If(command & (data[:2] == Command.CLEAR)):
                        # The model counts as unloaded meanwhile, in case a reset leaves it half cleared.
                        m.d.sync += [self.loaded.eq(0), self._modified.eq(1), address.eq(tables.base), data.eq(0)]
                        m.next = "clear"
            if self._capacity.counter_bits:
                with m.State("clear"):
                    m.d.comb += [self.hold.eq(1), clearing.eq(1)]
                    m.d.sync += address.eq(address + tables.word_stride)
                    with m.If(tables.fields(address)[1] == tables.depth - 1):
                        m.d.sync += self.loaded.eq(1)
                        m.next = "respond"
            with m.State("fetch"):
                m.d.sync += data.eq(self._read())
                m.next = "respond"
            with m.State("respond"):
                m.d.comb += responses.valid.eq(1)
                with m.If(responses.ready):
                    m.next = "idle"

        with m.If(command & (data[:2] == Command.BEGIN)):
            m.d.sync += [self.loaded.eq(0), self._loading.eq(1)]
        with m.If(command & (data[:2] == Command.COMMIT)):
            m.d.sync += [self.loaded.eq(1), self._loading.eq(0), self._modified.eq(0)]
        if self._capacity.counter_bits:
            with m.If(self.learned | write & self._hits["bleach"]):
                m.d.sync += self._modified.eq(1)
        if self._capacity.cutoff:
            with m.If(write & self._hits[self._capacity.cutoff]):
                m.d.sync += self._modified.eq(1)
        self._write(m, accessing, write, clearing)
        if self._capacity.learns_normal:
            with m.If(command & (data[:2] == Command.BEGIN)):
                m.d.sync += self.registers["learning"][0].eq(0)
        elif self._capacity.counter_bits:
            # An n-tuple model's biases only keep the classes that have no rows yet from winning.
            for label, bias in enumerate(self.registers["bias"]):
                with m.If(self.learned & (self.label == label)):
                    m.d.sync += bias.eq(0)
        return m

    def _writable(self) -> Value:
        code, learns = self._data[:2], bool(self._capacity.counter_bits)
        when = {
            "command": pick([Const(0), Const(1), self._loading, self.loaded & learns], code),
            "load": self._loading,
            "live": self._loading | self.loaded,
        }
        return Cat(
            self._hits[name] & when[block.access] & self._in_range(block)
            for name, block in self._blocks.items()
            if block.access in when
        ).any()

    def _in_range(self, block: RegisterBlock) -> Value:
        if block.signed:
            signs = self._data[block.bits - 1 :]
            return signs.all() | ~signs.any()
        if block.greatest is None:
            return Const(1)
        return (self._data[block.bits :] == 0) & (self._data[: block.bits] <= block.greatest)

    def _read(self) -> Value:
        constants = {name: [Const(word) for word in words] for name, words in constant_words(self._capacity).items()}
        identity = [constants.pop(name)[0] for name in list(constants)[:IDENTITY_WORDS]]
        words = {
            "identity": identity,
            "status": [Cat(self.loaded, self._modified, self._loading)],
            "schema_hash": constants.pop("schema_hash"),
            **self.registers,
            **constants,
        }
        values = {name: pick(each, self._blocks[name].fields(self._address)[1]) for name, each in words.items()}
        for name, rams in self._memories.items():
            part, _, lane, _ = self._blocks[name].fields(self._address)
            values[name] = pick([pick(pieces(ram.data, REGISTER_BITS), part) for ram in rams], lane)
        return reduce(or_, (Mux(self._hits[name], value, 0) for name, value in values.items()))

    def _write(self, m: Module, accessing: Value, write: Value, clearing: Value) -> None:
        for name, registers in self.registers.items():
            word = self._blocks[name].fields(self._address)[1]
            for index, register in enumerate(registers):
                with m.If(write & self._hits[name] & (word == index)):
                    m.d.sync += register.eq(self._data)
        for name, rams in self._memories.items():
            part, word, lane, _ = self._blocks[name].fields(self._address)
            for index, ram in enumerate(rams):
                chosen = write & self._hits[name] & (lane == index)
                strobes = [chosen & (part == each) for each in range(len(ram.host_write))]
                m.d.comb += [
                    ram.host.eq(accessing & self._hits[name]),
                    ram.host_address.eq(word),
                    ram.host_data.eq(self._data),
                    ram.host_write.eq(Cat(strobe | clearing if name == "tables" else strobe for strobe in strobes)),
                ]
