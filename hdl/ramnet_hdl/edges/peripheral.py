"""A core behind registers, with no bus names."""

from functools import reduce
from operator import or_

from amaranth import Cat, Const, Elaboratable, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ramnet.errors import InputError
from ramnet_hdl.core import REGISTER_BITS, USER_BITS, Core, register_port
from ramnet_hdl.edges import beats
from ramnet_hdl.mapped.registers import ControlBit, RegisterMap, StatusBit
from ramnet_hdl.registers import ID, hash_words
from ramnet_hdl.signals import delayed, pick, pieces

LANES = REGISTER_BITS // 8
_INTERRUPTS = StatusBit.DONE | StatusBit.ERROR


class Peripheral(wiring.Component):
    """A core with the registers of its `RegisterMap`. docs/reference/memory-mapped.md has the rules.

    A result is not copied: it stays on the core's port until it is dropped. An access waits only for what the core
    does by itself, and is refused where it would have to wait for the CPU.

    Parameters
    ----------
    core : Core
        One whose options name a CPU's bus. It becomes a submodule.

    Attributes
    ----------
    registers : register port, in
    irq : signal, out
    in_data, in_valid, in_ready, in_last : signals
        The time steps, only with `stream_input`. Video also has `in_first`.
    map : RegisterMap

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> from ramnet_hdl import ParallelCore
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> len(Peripheral(ParallelCore(network, interface="wishbone")).registers.requests.payload.address)
    8
    """

    def __init__(self, core: Core) -> None:
        self.core, options = core, core.options
        if not options.memory_mapped:
            raise InputError(f"the core was built for {options.interface}. Give it interface='axi-lite' or 'wishbone'.")
        self.map = RegisterMap.of_part(core.network, options, core.capacity if options.writable else None)
        steps = {"in_data": In(core.sample_beat_bits), "in_valid": In(1), "in_ready": Out(1), "in_last": In(1)}
        if options.framing == "video":
            steps["in_first"] = In(1)
        self._step_roles = list(steps)
        ports = {"registers": In(register_port(self.map.address_bits)), "irq": Out(1)}
        super().__init__(ports | steps if options.stream_input else ports)

    def elaborate(self, platform: object) -> Module:
        m, core, own = Module(), self.core, self.map.own
        requests, responses = self.registers.requests, self.registers.responses
        request = requests.payload
        at = {name: block.holds(request.address) for name, block in own.items()}
        writes = requests.valid & requests.ready & request.write
        control = Signal(len(ControlBit))
        status = Signal(len(StatusBit))
        irq_enable = Signal.like(status)
        next_result, clear, reset = control
        ready, done, _, _, last = status
        error = Signal()
        late = Signal()
        m.submodules.core = ResetInserter(reset)(core)

        writable = at["control"] | at["irq_enable"]
        m.d.sync += control.eq(Mux(writes & at["control"] & request.byte_enables[0], request.data, 0))
        with m.If(writes & at["irq_enable"] & request.byte_enables[0]):
            m.d.sync += irq_enable.eq(request.data & _INTERRUPTS.value)
        m.d.sync += [self.irq.eq((status & irq_enable).any()), error.eq(error & ~clear)]
        with m.If(responses.valid & responses.payload.error):
            m.d.sync += error.eq(1)
        m.d.comb += [done.eq(core.results.valid), status[2:4].eq(Cat(error, late))]

        if core.options.stream_input:
            # RESET leaves the count of a step's beats alone, since it does not stop the source.
            steps = {role: getattr(self, role) for role in self._step_roles}
            beats.take_samples(m, core, steps)
            m.d.sync += late.eq(late & ~clear | self.in_valid & ~self.in_ready & done)
            m.d.comb += [last.eq(done & core.results.payload.last), core.results.ready.eq(next_result)]
            copying = Const(0)
        else:
            sample = _SampleRegister(core, self.map, request, writes)
            m.submodules.sample = ResetInserter(reset)(sample)
            m.d.comb += [ready.eq(sample.ready), core.results.ready.eq(next_result | sample.drops_result)]
            writable, copying = writable | sample.accepts, sample.copying

        value = self._constant(m, request.address) | self._variable(m, request.address, status, irq_enable)
        self._serve(m, Mux(request.write, writable, Cat(at.values()).any()), value, copying)
        return m

    def _serve(self, m: Module, is_allowed: Value, value: Value, copying: Value) -> None:
        """Answer each request: with `value` as it is a clock later, or with the loader's response."""
        requests, responses = self.registers.requests, self.registers.responses
        request = requests.payload
        failed = Signal(reset_less=True)
        word = Signal(REGISTER_BITS, reset_less=True)
        m.d.comb += [responses.payload.error.eq(failed), responses.payload.data.eq(word)]
        loader = self.core.registers if self.map.capacity else None
        if loader:
            hashes = (self.map.own[name].holds(request.address) for name in ("schema_hash", "model_hash"))
            is_for_loader = request.address[-1] | Cat(hashes).any() & ~request.write
            passed = loader.requests.payload
            # Our own map may be the larger, and then the loader's has a gap after it.
            is_for_loader &= request.address[len(passed.address) : -1] == 0
            m.d.comb += [getattr(passed, name).eq(getattr(request, name)) for name, _ in passed.shape()]
        with m.FSM():
            with m.State("idle"):
                m.d.comb += requests.ready.eq(~copying)
                m.d.sync += failed.eq(~is_allowed)
                with m.If(requests.valid & requests.ready):
                    m.next = "read"
                    if loader:
                        with m.If(is_for_loader):  # It is idle whenever we are.
                            m.d.comb += loader.requests.valid.eq(1)
                            m.next = "loader"
            with m.State("read"):
                m.d.sync += word.eq(value)
                m.next = "respond"
            if loader:
                with m.State("loader"):
                    m.d.comb += loader.responses.ready.eq(1)
                    m.d.sync += [word.eq(loader.responses.payload.data), failed.eq(loader.responses.payload.error)]
                    with m.If(loader.responses.valid):
                        m.next = "respond"
            with m.State("respond"):
                m.d.comb += responses.valid.eq(1)
                with m.If(responses.ready):
                    m.next = "idle"

    def _constant(self, m: Module, address: Value) -> Value:
        """A clock after its address, a register that never changes, and 0 for any other.

        They are one table of at most 32 words, so that each bit fits a LUT6 together with a score's sign.
        """
        own, words = self.map.own, {"id": [ID], "loader_base": [self.map.loader_base]}
        if not self.map.capacity:
            words |= {"schema_hash": hash_words(self.map.schema_hash), "model_hash": hash_words(self.map.model_hash)}
        table = {own[name].base // 4 + index: word for name in words for index, word in enumerate(words[name])}
        row, zero_row = Signal(range(max(table) + 1), reset_less=True), own["control"].base // 4
        m.d.sync += row.eq(Mux(address[2 + len(row) :].any(), zero_row, address[2:]))
        return pick([Const(table.get(index, 0)) for index in range(1 << len(row))], row)

    def _variable(self, m: Module, address: Value, status: Value, irq_enable: Value) -> Value:
        """The same for the registers that change."""
        core, own, result = self.core, self.map.own, self.core.results.payload
        is_good, flagged = core.results.valid & ~result.error, 1 << core.result_layout.error.offset
        values = {"status": status, "irq_enable": irq_enable, "result": Mux(is_good, result.decision, flagged)}
        chosen = {name: own[name].holds(address) for name in values}
        if core.options.scores:
            index = delayed(m, own["score"].fields(address)[1], 1, "score_index")
            values["score"], chosen["score"] = pick(list(result.scores), index), own["score"].holds(address) & is_good
        return reduce(or_, (Mux(delayed(m, chosen[name], 1, f"at_{name}"), values[name], 0) for name in values))


class _SampleRegister(Elaboratable):
    """SAMPLE and LABEL. It holds only one word, which goes to the core as a beat when all its bytes have been written.

    `accepts` says that the `request` is a write that it allows, and `writes` that a write is taken in this clock.
    While `copying`, the core has yet to take a word that is not the sample's last, and the next access must wait.
    """

    def __init__(self, core: Core, registers: RegisterMap, request: data.View, writes: Value) -> None:
        self._core, self._blocks, self._request, self._writes = core, registers.own, request, writes
        self.ready = Signal()
        self.accepts = Signal()
        self.copying = Signal()
        self.drops_result = Signal()

    def elaborate(self, platform: object) -> Module:
        m, core, request, block = Module(), self._core, self._request, self._blocks["sample"]
        word = Signal(REGISTER_BITS, reset_less=True)
        written = Signal(LANES)
        is_whole = Signal()
        is_taken = Signal()
        user = Signal(USER_BITS)
        bus = {"in_data": word, "in_valid": is_whole, "in_ready": is_taken, "in_last": Const(0), "in_user": user}
        beat = beats.take_samples(m, core, bus).payload
        m.d.comb += [is_whole.eq(written.all()), self.copying.eq(is_whole & ~beat.end)]
        ends_sample = is_whole & is_taken & beat.end

        is_next = self.ready & (request.address[2:] == (block.base >> 2 | beat.index))
        lanes = Signal(LANES)
        m.d.comb += [self.accepts.eq(is_next), lanes.eq(Mux(self._writes & is_next, request.byte_enables, 0))]
        m.d.sync += written.eq(Mux(is_whole & is_taken, 0, written | lanes))
        for lane, byte, new in zip(lanes, pieces(word, 8), pieces(request.data, 8), strict=True):
            with m.If(lane):
                m.d.sync += byte.eq(new)

        if core.schema.windowing:
            is_busy = core.samples.valid
        else:
            is_busy = Signal()
            m.d.sync += [is_busy.eq(ends_sample | is_busy & ~core.results.valid), self.drops_result.eq(lanes.any())]
            is_busy = is_busy & ~core.results.valid
        m.d.comb += self.ready.eq(~is_busy & ~(is_whole & beat.end))

        if label := self._blocks.get("label"):
            fits = request.byte_enables.all() & (request.data[label.bits :] == 0)
            with m.If(ends_sample):
                m.d.sync += user[0].eq(0)
            with m.If(label.holds(request.address) & self.ready & fits):
                m.d.comb += self.accepts.eq(1)
                with m.If(self._writes):
                    m.d.sync += user.eq(Cat(1, request.data))
        return m
