"""Carrying out requests on a core, one at a time, and replying."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ramnet_boards.gateware.framing import SYMBOL
from ramnet_boards.gateware.parser import REQUEST
from ramnet_boards.protocol import IN_TURN, REPLY_HEAD, WITH_SAMPLE, Feature, Identity, Kind, reply_bytes
from ramnet_hdl.core import USER_BITS, Core
from ramnet_hdl.edges import beats
from ramnet_hdl.signals import pick, pieces


class Server(wiring.Component):
    """The bus adapter between packets and a `core` with scores and beats of 8 bits.

    The next sample may be fed while a request is served.

    A damaged request is not answered: its sample is ended, never learned, and its result dropped.
    `decision` is the class of the latest sample, once `decided` is high.
    """

    def __init__(self, core: Core, identity: Identity) -> None:
        self._core, self._identity = core, identity
        widths = {"in_data": 8, "out_data": 8, "in_user": USER_BITS if core.options.trainable else 0}
        widths |= dict.fromkeys(("in_valid", "in_ready", "in_last", "out_valid", "out_ready", "out_last"), 1)
        self._bus = {role: Signal(width, name=role) for role, width in widths.items() if width}
        super().__init__(
            {
                "feeding": In(stream.Signature(0)),
                "requests": In(stream.Signature(REQUEST)),
                "replies": Out(stream.Signature(SYMBOL)),
                "decision": Out(len(core.results.payload.decision)),
                "decided": Out(1),
            }
        )
        self._kind = Signal(7, name="kind")
        self._number = Signal(16, name="number")
        self._turn = Signal(16, name="turn")
        self._refused = Signal(name="refused")
        self._its_turn = Signal(name="its_turn")

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        bus, request, result, kind = self._bus, self.requests.payload, core.results.payload, self._kind
        beats.take_samples(m, core, bus)
        beats.give_results(m, core, bus)
        reloads, learns = (feature in self._identity.features for feature in (Feature.RELOADS, Feature.LEARNS))
        whole = Signal()
        index = Signal(range(REPLY_HEAD.size + max(self._lengths.values()) + 1))
        m.d.comb += [bus["in_data"].eq(request.value[-8:]), bus["in_valid"].eq(self.feeding.valid)]
        m.d.comb += self.feeding.ready.eq(bus["in_ready"])
        if reloads:
            access = core.registers.requests.payload
            m.d.comb += [access.write.eq(kind == Kind.WRITE), access.address.eq(request.argument)]
            m.d.comb += [access.data.eq(request.value), access.byte_enables.eq(-1)]
        if learns:
            # A label too wide for the port must not wrap round to one that exists.
            label = request.argument[:15] | request.argument[15:].any().replicate(15)
            m.d.comb += bus["in_user"].eq(Cat(whole & self._its_turn & (kind == Kind.LEARN), label))

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [kind.eq(request.kind), self._number.eq(request.number), whole.eq(request.whole)]
                m.d.sync += [self._its_turn.eq(request.number == self._turn), index.eq(0)]
                with m.If(self.requests.valid):
                    m.next = "dispatch"
            with m.State("dispatch"):
                m.d.sync += self._refused.eq(request.kind != Kind.IDENTIFY)
                with m.If(request.kind.matches(*map(int, WITH_SAMPLE))):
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
            with m.State("end sample"):
                m.d.comb += [bus["in_valid"].eq(1), bus["in_last"].eq(1)]
                m.d.comb += self.requests.ready.eq(bus["in_ready"])
                with m.If(bus["in_ready"]):
                    m.next = "await result"
            with m.State("await result"):
                with m.If(bus["out_valid"] & whole):
                    self._conclude(m, result.error | ((kind == Kind.LEARN) & (not learns)))
                    with m.If(~result.error):
                        m.d.sync += [self.decision.eq(result.decision), self.decided.eq(1)]
                with m.Elif(bus["out_valid"]):
                    m.next = "drain"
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
        return {kind: reply_bytes(kind, self._identity.n_scores) for kind in Kind}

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

    def _conclude(self, m: Module, failed: Value) -> None:
        """A refused request keeps the turn, so none of those that follow it is carried out."""
        m.d.sync += self._refused.eq(failed)
        with m.If(self._kind.matches(*map(int, IN_TURN)) & self._its_turn & ~failed):
            m.d.sync += self._turn.eq(self._turn + 1)
        m.next = "reply"

    def _reply(self, m: Module, index: Signal) -> None:
        core, bus, kind, symbol = self._core, self._bus, self._kind, self.replies.payload
        register = core.registers.responses.payload.data if core.options.writable else Const(0, 32)
        head = pieces(Cat(kind, self._refused, self._number, self._turn), 8)
        choices = {
            Kind.IDENTIFY: pick([*head, *(Const(byte, 8) for byte in self._identity.pack())], index),
            Kind.READ: pick([*head, *pieces(register, 8)], index[:4]),
        }
        in_result = index >= len(head)
        m.d.comb += [self.replies.valid.eq(1), symbol.end.eq(index == len(head))]
        m.d.comb += symbol.byte.eq(Mux(in_result, bus["out_data"], choices[Kind.READ]))
        with m.If(~self._refused):
            with m.Switch(kind):
                for each, length in self._lengths.items():
                    with m.Case(int(each)):
                        m.d.comb += symbol.end.eq(index == len(head) + length)
                        if each in choices:
                            m.d.comb += symbol.byte.eq(choices[each])
        with m.If(self.replies.ready):
            m.d.comb += bus["out_ready"].eq(in_result)
            m.d.sync += index.eq(index + 1)
            with m.If(symbol.end):
                m.next = "drain"
