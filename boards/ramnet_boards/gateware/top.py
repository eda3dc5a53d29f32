"""The whole board design, as portable Verilog."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import msgspec
from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ramnet.errors import InputError
from ramnet.network import Network
from ramnet_boards.catalogue import Board
from ramnet_boards.gateware.framing import Framer, Unframer
from ramnet_boards.gateware.leds import LEDS, blinking
from ramnet_boards.gateware.listener import Listener, step_clocks
from ramnet_boards.gateware.parser import Parser
from ramnet_boards.gateware.recordings import RecordingServer, block_clocks
from ramnet_boards.gateware.samples import SampleServer
from ramnet_boards.gateware.uart import Receiver, Transmitter
from ramnet_boards.microphone import Microphone
from ramnet_boards.protocol import BITS_PER_BYTE, Feature, Identity
from ramnet_boards.sources import Source
from ramnet_hdl import Options, build_core
from ramnet_hdl.edges import beats
from ramnet_hdl.folded import Capacity
from ramnet_hdl.verilog import to_verilog

MODULE = "ramnet_board"
SERVER_CLOCKS = 12
"""An upper bound on the clocks that the server adds to a core's latency."""


def busy_clocks(network: Network, latency: int) -> int:
    """How long a sample keeps the server busy, apart from sending the reply. A result drains a byte a clock."""
    return latency + network.result_layout(with_scores=True).bytes + SERVER_CLOCKS


def busy_bytes(network: Network, latency: int, clocks_per_bit: float) -> int:
    """That time as a number of bytes on the wire."""
    return math.ceil(busy_clocks(network, latency) / (BITS_PER_BYTE * clocks_per_bit))


class BoardDesign(wiring.Component):
    """The core between the UART pins `rx` and `tx`. `leds` show the latest answer. Before one, the first blinks.

    `options` must ask for scores and a bus of 8 bits.
    """

    def __init__(self, network: Network, options: Options, clock_hz: float, baud: int) -> None:
        self._clock_hz, self._clocks_per_bit = clock_hz, clock_hz / baud
        self.core = build_core(network, options)
        self.latency = block_clocks(self.core) if network.front_end else beats.latency(self.core)
        features = Feature(0)
        if options.writable:
            features |= Feature.RELOADS
        if options.trainable:
            features |= Feature.LEARNS
        busy = busy_bytes(network, self.latency, self._clocks_per_bit)
        self.identity = Identity(features, network.n_scores, busy, network.schema.hash, network.hash)
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "leds": Out(LEDS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._clocks_per_bit)
        m.submodules.unframer = unframer = Unframer()
        server = (RecordingServer if self.core.schema.windowing else SampleServer)(self.core, self.identity)
        m.submodules.parser = parser = Parser(server.payload_bytes, server.SAMPLE_KINDS)
        m.submodules.server = server
        m.submodules.framer = framer = Framer()
        m.submodules.transmitter = transmitter = Transmitter(self._clocks_per_bit)
        wiring.connect(m, receiver.received, unframer.wire)
        wiring.connect(m, unframer.symbols, parser.symbols)
        wiring.connect(m, parser.feeding, server.feeding)
        wiring.connect(m, parser.requests, server.requests)
        wiring.connect(m, server.replies, framer.symbols)
        wiring.connect(m, framer.wire, transmitter.sent)
        m.d.comb += [receiver.pin.eq(self.rx), self.tx.eq(transmitter.pin), parser.intact.eq(unframer.intact)]
        m.d.comb += self.leds.eq(Mux(server.decided, server.pattern, blinking(m, self._clock_hz)))
        return m


@dataclass(frozen=True)
class Listening:
    """What it takes to play recordings to a design that listens."""

    source: str
    """As `--source` names it."""
    gain: int | None
    """A microphone's."""
    step_clocks: int
    """The quickest pace of steps that the design keeps up with."""
    model_hash: str


@dataclass(frozen=True)
class Gateware:
    """The Verilog that is both built and simulated.

    Its module has the ports clk, rst, rx, tx and leds. One that listens to a source also has those of `Listener`.
    """

    verilog: str
    board: str
    options: Options
    clock_hz: float
    baud: int
    quiet_clocks: int
    """The longest that the design can work on a request with no activity on its pins."""
    listening: Listening | None = None

    FILE: ClassVar = "board.json"

    @classmethod
    def of(cls, network: Network, options: Options, board: Board, baud: int) -> Self:
        clock_hz = board.clock_hz
        design = BoardDesign(network, options, clock_hz, baud)
        comments = [f"A model behind a UART at {baud} baud, for a clock of {clock_hz / 1e6:g} MHz."]
        verilog = to_verilog(design, MODULE, [design.rx, design.tx, design.leds], [*comments, f"Model {network.hash}"])
        clearing = Capacity.of(network, options).tables.depth if options.trainable else 0
        quiet_clocks = busy_clocks(network, design.latency) + clearing + 1000
        return cls(verilog, board.name, options, clock_hz, baud, quiet_clocks)

    @classmethod
    def listening_to(cls, source: Source, network: Network, options: Options, board: Board, baud: int) -> Self:
        clock_hz, microphone = board.clock_hz, source if isinstance(source, Microphone) else None
        design = Listener(network, options, clock_hz, baud, microphone)
        purpose = f"A model that listens to {'an I2S microphone' if microphone else 'a stream of steps'}"
        comments = [f"{purpose}, for a clock of {clock_hz / 1e6:g} MHz. Generated by ramnet.", f"Model {network.hash}"]
        verilog = to_verilog(design, MODULE, [getattr(design, name) for name in design.signature.members], comments)
        pace = max(design.core.interval, step_clocks(network, clock_hz / baud))
        listening = Listening(source.name, microphone.gain if microphone else None, pace, network.hash)
        quiet_clocks = design.core.latency + 2 * pace + int(clock_hz / 1000)  # A millisecond for the decimator.
        return cls(verilog, board.name, options, clock_hz, baud, quiet_clocks, listening)

    def files(self) -> dict[str, str]:
        settings = {name: value for name, value in msgspec.to_builtins(self).items() if name != "verilog"}
        return {f"{MODULE}.v": self.verilog, self.FILE: json.dumps(settings, indent=2) + "\n"}

    @classmethod
    def read(cls, folder: Path) -> Self:
        """From the `files` in a folder that `ramnet build` wrote."""
        try:
            verilog, settings = ((folder / name).read_text() for name in (f"{MODULE}.v", cls.FILE))
            return msgspec.convert({**json.loads(settings), "verilog": verilog}, cls)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"{folder} is not as `ramnet build` wrote it ({error}). Build it again.") from error
