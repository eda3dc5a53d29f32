"""The Xilinx LUTs that a CPU's bus adds to small cores: `python -m benchmarks.bus_area DATA_FOLDER`.

Each core is synthesized bare, with its Amaranth streams as ports, and then behind each bus.
"""

import sys
from collections.abc import Iterator
from typing import Any

from amaranth import Cat, Elaboratable, Module, Signal

from benchmarks import signals
from benchmarks.datasets import load
from benchmarks.measuring import table
from ramnet import LearnedNTupleClassifier, Network, NTupleClassifier, SignalFrontEnd
from ramnet_hdl import Options, build_core, estimate, synthesize
from ramnet_hdl.core import Core
from ramnet_hdl.options import flag
from ramnet_hdl.synthesis import count, map_verilog, mapped_cells
from ramnet_hdl.verilog import to_verilog

BUSES = "axi-lite", "wishbone"
MOST_LUTS = 150
CORES: list[tuple[str, dict[str, Any]]] = [
    ("digits", {}),
    ("digits", {"scores": True}),
    ("iris", {"arch": "folded"}),
    ("digits", {"arch": "folded", "reloadable": True}),
    ("iris", {"arch": "folded", "trainable": True}),
    ("bearings", {}),
]


class Bare(Elaboratable):
    """A core whose ports are the signals that a bus needs. TLAST and its error stay 0, as they do behind registers."""

    def __init__(self, core: Core) -> None:
        source, result = core.beats if core.takes_beats else core.samples, core.results.payload
        fields = [name for name, _ in source.payload.shape() if name not in ("last", "error")]
        inputs = [source.valid, core.results.ready, *(source.payload[name] for name in fields)]
        outputs = [source.ready, core.results.valid, result.decision, result.error, result.scores.as_value()]
        if core.options.writable:
            requests, responses = core.registers.requests, core.registers.responses
            inputs += [requests.valid, requests.payload.as_value(), responses.ready]
            outputs += [requests.ready, responses.valid, responses.payload.as_value()]
        self._core, self._inputs, self._outputs = core, Cat(inputs), Cat(outputs)
        self.ports = Signal(len(self._inputs), name="inputs"), Signal(len(self._outputs), name="outputs")

    def elaborate(self, platform: object) -> Module:
        m, (inputs, outputs) = Module(), self.ports
        m.submodules.core = self._core
        m.d.comb += [self._inputs.eq(inputs), outputs.eq(self._outputs)]
        return m


def models(folder: str) -> dict[str, Network]:
    digits, iris, bearings = load("digits", folder), load("uci/iris", folder), signals.load("bearings", folder)
    front_end = SignalFrontEnd(bearings.windowing.window, max_values=8, max_operations=8)
    listener = LearnedNTupleClassifier(20, entry_bits=1, front_end=front_end, random_state=0)
    return {
        "digits": LearnedNTupleClassifier(60, entry_bits=1, random_state=0).fit(*digits[:2]).network_,
        "iris": NTupleClassifier(tuple_size=4, random_state=0).fit(*iris[:2]).network_,
        "bearings": listener.fit(bearings.train.X[::8], bearings.train.y[::8]).network_,
    }


def rows(networks: dict[str, Network], added: list[int]) -> Iterator[list[object]]:
    for name, fields in CORES:
        network = networks[name]
        options = Options().for_network(network, interface=BUSES[0], **fields)
        top = Bare(build_core(network, options))
        bare = count(mapped_cells(map_verilog(to_verilog(top, "bare", top.ports), "bare", "xilinx"))).luts
        luts = [synthesize(network, options, interface=bus).resources.luts for bus in BUSES]
        added += [each - bare for each in luts]
        flags = " ".join(flag(field) if value is True else f"{flag(field)} {value}" for field, value in fields.items())
        miss = estimate(network, options).luts / luts[0] - 1
        yield [name, flags and f"`{flags}`", f"{bare:,}", *(f"{each - bare:+}" for each in luts), f"{miss:+.0%}"]


def main(folder: str) -> None:
    added: list[int] = []
    table(("Model", "Options", "LUTs with no bus", "AXI4-Lite", "Wishbone", "Estimate"), rows(models(folder), added))
    if max(added) > MOST_LUTS:
        sys.exit(f"A bus adds {max(added)} LUTs; the limit is {MOST_LUTS}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
