"""The size and the clock rate of stream cores, beside their estimates: `python -m benchmarks.stream DATA_FOLDER`."""

import sys
from typing import Any

from benchmarks.measuring import table
from benchmarks.signals import load, trained
from ramnet import Network
from ramnet_hdl import Options, estimate, synthesize
from ramnet_hdl.options import flag
from ramnet_hdl.placement import place
from ramnet_hdl.stream import StreamDesign

CORES: list[tuple[str, dict[str, Any]]] = [
    ("bearings+fast", {"family": "xilinx", "interval": 1}),
    ("bearings+fast", {"family": "ecp5", "interval": 1}),
    ("bearings+fast", {"family": "xilinx", "interval": 10}),
    ("bearings+fast", {"family": "gowin"}),
    ("activity+icebreaker", {"family": "ice40"}),
    ("spoken-digits+icebreaker", {"family": "ice40", "voting": "folded"}),
]
HEADER = (
    "Model",
    "Options",
    "Core",
    "Interval",
    "LUTs",
    "Estimate",
    "Block RAMs",
    "Large RAMs",
    "Multipliers",
    "Fmax, MHz",
)


def row(name: str, network: Network, fields: dict[str, Any]) -> list[object]:
    """Only the ECP5's core is placed. An estimate that differs from Yosys's count follows it in brackets."""
    options = Options(**fields)
    synthesis, guess = synthesize(network, options), estimate(network, options)
    used, flags = synthesis.resources, " ".join(f"{flag(field)} {value}" for field, value in fields.items())
    blocks = [(getattr(used, kind), getattr(guess, kind)) for kind in ("block_rams", "large_rams", "multipliers")]
    return [
        *(name, f"`{flags}`", StreamDesign(network, options).describe(), f"{synthesis.manifest.interval:,}"),
        *(f"{used.luts:,}", f"{guess.luts / used.luts - 1:+.0%}"),
        *(counted if counted == guessed else f"{counted} ({guessed})" for counted, guessed in blocks),
        f"{place(synthesis).fmax_mhz:.0f}" if options.family == "ecp5" else "",
    ]


def main(folder: str) -> None:
    test = load("bearings", folder).test
    print(f"bearings+fast: {(trained('bearings+fast', folder).predict(test.X) == test.y).mean():.2%}")
    table(HEADER, (row(name, trained(name, folder), fields) for name, fields in CORES))


if __name__ == "__main__":
    main(*sys.argv[1:])
