"""The Verilog that gives the user's module the two streams that the benches drive.

A sample's beat is the module's input signals side by side. A result is one beat, laid out as a generated core's.
"""

from collections.abc import Iterator
from itertools import groupby

from ramnet.network import Network
from ramnet.stages.result import WORD_BITS
from ramnet_hdl.manifest import Port
from ramnet_sim.foreign.connections import Connections, Signal

NAME = "ramnet_adapter"
PINS = {
    "clock": "aclk",
    "reset": "aresetn",
    **{f"in_{part}": f"sample_t{part}" for part in ("data", "valid", "ready", "last")},
    **{f"out_{part}": f"result_t{part}" for part in ("data", "valid", "ready", "last")},
}
_OUTPUTS = "in_ready", "out_data", "out_valid", "out_last"


class Adapter:
    def __init__(self, connections: Connections, network: Network) -> None:
        self._connections, self._network = connections, network
        self._wires = {name: f"port_{index}" for index, name in enumerate(connections.module.ports)}
        self.beat_bits = -(-sum(signal.bits for signal in connections.inputs) // 8) * 8
        self._n_scores = network.n_scores if connections.scores else 0

    @property
    def ports(self) -> tuple[Port, ...]:
        widths = {"in_data": self.beat_bits, "out_data": WORD_BITS * (1 + self._n_scores)}
        return tuple(
            Port(name, "output" if role in _OUTPUTS else "input", widths.get(role, 1)) for role, name in PINS.items()
        )

    @property
    def verilog(self) -> str:
        ports = ",\n".join(f"  {port.direction} wire [{port.width - 1}:0] {port.name}" for port in self.ports)
        lines = [*self._instance(), *self._handshakes(), *self._drivers(), *self._result()]
        body = "".join(f"  {line}\n" for line in lines)
        return f"`timescale 1ns/1ps\n// verilator lint_off ENUMVALUE\nmodule {NAME} (\n{ports}\n);\n{body}endmodule\n"

    def _bits(self, signal: Signal) -> str:
        return f"{self._wires[signal.port.name]}[{signal.low + signal.bits - 1}:{signal.low}]"

    def _read(self, signal: Signal | None, otherwise: str = "") -> str:
        if signal is None:
            return otherwise
        return f"(~{self._bits(signal)})" if signal.inverted else self._bits(signal)

    def _instance(self) -> Iterator[str]:
        module, joints = self._connections.module, []
        unmapped = self._connections.unmapped
        for port in module.ports.values():
            if port in unmapped:
                continue
            wire, size = self._wires[port.name], port.element_bits
            yield f"wire [{port.bits - 1}:0] {wire};"
            if port.unpacked:
                left, right = port.unpacked
                yield f"wire {'signed ' if port.signed else ''}[{size - 1}:0] {wire}_array [{left}:{right}];"
                for place, index in enumerate(port.indices):
                    sides = [f"{wire}_array[{index}]", f"{wire}[{place * size} +: {size}]"]
                    yield "assign {} = {};".format(*(sides if port.direction == "input" else reversed(sides)))
            joints.append(f".\\{port.name} ({wire}{'_array' if port.unpacked else ''})")
        parameters = ", ".join(f".\\{name} ({value})" for name, value in module.parameters.items())
        yield f"\\{module.name} {f'#({parameters}) ' if parameters else ''}core ({', '.join(joints)});"

    def _handshakes(self) -> Iterator[str]:
        """A module with no ready is kept to its interval, or else given one sample at a time."""
        port_map, controls = self._connections.map, self._connections.controls
        sample, latency = port_map.sample, port_map.latency or 0
        yield "reg busy = 0, was_valid = 0;"
        yield "reg [31:0] beat = 0, rest = 0;"
        yield f"reg [{latency}:0] ended = 0;"
        yield f"reg [{self.beat_bits - 1}:0] held = 0;"
        yield "wire may_send = aresetn && !busy && rest == 0;"
        yield "wire offered = may_send && sample_tvalid;"
        yield f"assign sample_tready = may_send && {self._read(controls.get('sample.ready'), '1')};"
        yield "wire taken = offered && sample_tready;"
        yield f"wire ends = taken && beat == {self._connections.n_beats - 1};"
        yield f"wire [{latency + 1}:0] ages = {{ended, ends}};"
        yield f"wire valid = {self._read(controls.get('result.valid'), f'ages[{latency}]')};"
        yield f"assign result_tvalid = aresetn && valid{' && !was_valid' if port_map.result.sticky else ''};"
        yield f"wire [{self.beat_bits - 1}:0] data = {'!offered ? held : ' if sample.hold else ''}sample_tdata;"
        yield "always @(posedge aclk) begin"
        yield "  was_valid <= valid;"
        yield "  held <= data;"
        yield f"  ended <= aresetn ? ages[{latency}:0] : 0;"
        yield "  beat <= !aresetn || ends ? 0 : beat + taken;"
        yield f"  rest <= !aresetn ? 0 : ends ? {(sample.interval or 1) - 1} : rest - (rest != 0);"
        if not sample.ready and not sample.interval:
            yield "  busy <= aresetn && (busy || ends) && !(result_tvalid && result_tready);"
        yield "end"

    def _drivers(self) -> Iterator[str]:
        """Bits that the port map leaves out of a port are 0."""
        connections, offset = self._connections, 0
        sources = {
            "clock": "aclk",
            "reset": "!aresetn",
            "sample.valid": "offered",
            "sample.last": "offered && sample_tlast",
            "result.ready": "aresetn && result_tready",
        }
        drivers = [(signal, sources[key]) for key, signal in connections.controls.items() if key in sources]
        drivers += [(signal, f"{signal.bits}'h{value:x}") for signal, value in connections.ties]
        for signal in connections.inputs:
            drivers.append((signal, f"data[{offset} +: {signal.bits}]"))
            offset += signal.bits
        drivers.sort(key=lambda driver: (driver[0].port.name, driver[0].low))
        for port, own in groupby(drivers, key=lambda driver: driver[0].port):
            parts, filled = [], 0
            for signal, source in own:
                if signal.low > filled:
                    parts.append(f"{signal.low - filled}'h0")
                parts.append(f"~({source})" if signal.inverted else f"({source})")
                filled = signal.low + signal.bits
            yield f"assign {self._wires[port.name]} = {{" + ",\n    ".join(reversed(parts)) + "};"

    def _result(self) -> Iterator[str]:
        connections, controls = self._connections, self._connections.controls
        yield f"wire [31:0] decision = {{{self._read(connections.decision, _ZERO)}}};"
        yield f"wire flagged = {self._read(controls.get('result.error'), _ZERO)};"
        yield f"wire [{WORD_BITS * (1 + self._n_scores) - 1}:0] result;"
        yield "assign result[31:0] = {flagged, decision[15:0] | {16{|decision[31:16]}}};"
        for index in range(self._n_scores):
            if index < len(connections.scores):
                score = f"{'$signed' if connections.signed else ''}({{{self._read(connections.scores[index])}}})"
            else:
                score = f"32'h{self._network.score_ranges[index][0] % (1 << WORD_BITS):x}"
            yield f"assign result[{WORD_BITS * (index + 1)} +: {WORD_BITS}] = {score};"
        yield "assign result_tdata = result_tvalid ? result : 0;"
        yield f"assign result_tlast = result_tvalid && {self._read(controls.get('result.last'), '1')};"


_ZERO = "1'b0"
