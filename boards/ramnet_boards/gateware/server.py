"""Carrying out requests on a core, one at a time, and replying."""

from abc import abstractmethod
from typing import ClassVar

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ramnet_boards.gateware import leds
from ramnet_boards.gateware.framing import SYMBOL
from ramnet_boards.gateware.parser import REQUEST
from ramnet_boards.protocol import IN_TURN, REPLY_HEAD, Identity, Kind, reply_bytes
from ramnet_hdl.core import USER_BITS, Core
from ramnet_hdl.signals import pick, pieces


class Server(wiring.Component):
    """The bus adapter between packets and a `core` with scores and beats of 8 bits.

    This is what all servers share: the identity, the registers, the turn and the replies. A subclass serves the
    requests of its `SAMPLE_KINDS`, whose payloads have `payload_bytes` bytes.
    `pattern` is what the LEDs show of the latest result, once `decided` is high.
    """

    SAMPLE_KINDS: ClassVar[tuple[Kind, ...]]
    payload_bytes: int

    def __init__(self, core: Core, identity: Identity) -> None:
        self._core, self._identity = core, identity
        widths = {"in_data": 8, "out_data": 8, "in_user": USER_BITS if core.options.labelled else 0}
        widths |= dict.fromkeys(("in_valid", "in_ready", "in_last", "out_valid", "out_ready", "out_last"), 1)
        self._bus = {role: Signal(width, name=role) for role, width in widths.items() if width}
        super().__init__(
            {
                "feeding": In(stream.Signature(0)),
                "requests": In(stream.Signature(REQUEST)),
                "replies": Out(stream.Signature(SYMBOL)),
                "pattern": Out(len(leds.pattern(core.network, core.results.payload))),
                "decided": Out(1),
            }
        )
        self._kind = Signal(7, name="kind")
        self._number = Signal(16, name="number")
        self._turn = Signal(16, name="turn")
        self._refused = Signal(name="refused")
        self._its_turn = Signal(name="its_turn")
        self._whole = Signal(name="whole")

    @abstractmethod
    def _connect(self, m: Module) -> None:
        """Join `feeding` and the core."""

    @abstractmethod
    def _serve(self, m: Module) -> None:
        """The states from "end sample", which takes the request, to "reply" or "idle"."""

    @abstractmethod
    def _result_byte(self, index: Value) -> Value:
        """Byte `index` of a reply, where that is in a result. The bus's `out_ready` takes it."""

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        bus, request, kind, reloads = self._bus, self.requests.payload, self._kind, core.options.writable
        index = Signal(range(REPLY_HEAD.size + max(self._lengths.values()) + 1))
        self._connect(m)
        if reloads:
            access = core.registers.requests.payload
            m.d.comb += [access.write.eq(kind == Kind.WRITE), access.address.eq(request.argument)]
            m.d.comb += [access.data.eq(request.value), access.byte_enables.eq(-1)]
        if core.options.labelled:
            # A label too wide for the port must not wrap round to one that exists.
            label = request.argument[:15] | request.argument[15:].any().replicate(15)
            m.d.comb += bus["in_user"].eq(Cat(self._whole & self._its_turn & (kind == Kind.LEARN), label))

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [kind.eq(request.kind), self._number.eq(request.number), self._whole.eq(request.whole)]
                m.d.sync += [self._its_turn.eq(request.number == self._turn), index.eq(0)]
                with m.If(self.requests.valid):
                    m.next = "dispatch"
            with m.State("dispatch"):
                m.d.sync += self._refused.eq(request.kind != Kind.IDENTIFY)
                with m.If(request.kind.matches(*map(int, self.SAMPLE_KINDS))):
                    m.next = "end sample"
                if reloads:
                    inside = request.argument[len(access.address) :] == 0
                    with m.Elif((request.kind == Kind.WRITE) & ~self._its_turn):
                        m.d.comb += self.requests.ready.eq(1)
                        m.d.sync += self._refused.eq(0)
                        m.next = "reply"
                    with m.Elif(request.kind.matches(int(Kind.READ), int(Kind.WRITE)) & inside):
                        m.next = "access"
                with m.Else():
                    m.d.comb += self.requests.ready.eq(1)
                    m.next = "reply"
            self._serve(m)
            if reloads:
                self._access(m)
            with m.State("reply"):
                self._reply(m, index)
            with m.State("drain"):
                m.d.comb += bus["out_ready"].eq(1)
                if reloads:
                    m.d.comb += core.registers.responses.ready.eq(1)
                with m.If(~bus["out_valid"]):
                    m.next = "idle"
        return m

    @property
    def _lengths(self) -> dict[Kind, int]:
        kinds = Kind.IDENTIFY, *self.SAMPLE_KINDS, Kind.READ, Kind.WRITE
        return {kind: reply_bytes(kind, self._identity.n_scores) for kind in kinds}

    def _access(self, m: Module) -> None:
        """The states that read or write a register. The core keeps its response until the reply has gone."""
        port = self._core.registers
        with m.State("access"):
            m.d.comb += port.requests.valid.eq(1)
            with m.If(port.requests.ready):
                m.d.comb += self.requests.ready.eq(1)
                m.next = "await response"
        with m.State("await response"):
            with m.If(port.responses.valid):
                self._conclude(m, port.responses.payload.error)

    def _show_result(self, m: Module) -> None:
        m.d.sync += [self.pattern.eq(leds.pattern(self._core.network, self._core.results.payload)), self.decided.eq(1)]

    def _conclude(self, m: Module, failed: Value) -> None:
        """A refused request keeps the turn, so none of those that follow it is carried out."""
        m.d.sync += self._refused.eq(failed)
        in_turn = (int(kind) for kind in IN_TURN if kind in self._lengths)
        with m.If(self._kind.matches(*in_turn) & self._its_turn & ~failed):
            m.d.sync += self._turn.eq(self._turn + 1)
        m.next = "reply"

    def _reply(self, m: Module, index: Signal) -> None:
        core, kind, symbol = self._core, self._kind, self.replies.payload
        register = core.registers.responses.payload.data if core.options.writable else Const(0, 32)
        head = pieces(Cat(kind, self._refused, self._number, self._turn), 8)
        choices = {
            Kind.IDENTIFY: pick([*head, *(Const(byte, 8) for byte in self._identity.pack())], index),
            Kind.READ: pick([*head, *pieces(register, 8)], index[:4]),
        }
        in_result = index >= len(head)
        m.d.comb += [self.replies.valid.eq(1), symbol.end.eq(index == len(head))]
        m.d.comb += symbol.byte.eq(Mux(in_result, self._result_byte(index), choices[Kind.READ]))
        with m.If(~self._refused):
            with m.Switch(kind):
                for each, length in self._lengths.items():
                    with m.Case(int(each)):
                        m.d.comb += symbol.end.eq(index == len(head) + length)
                        if each in choices:
                            m.d.comb += symbol.byte.eq(choices[each])
        with m.If(self.replies.ready):
            m.d.comb += self._bus["out_ready"].eq(in_result)
            m.d.sync += index.eq(index + 1)
            with m.If(symbol.end):
                m.next = "drain"
