"""Our prover against ABC, on seeded edits of small cores: `python -m benchmarks.prover_agreement`.

`prove` compares an edited core with the model. ABC compares it with the core as generated, at the ports.
"""

import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

from benchmarks.measuring import table
from ramnet import Encoder, Input, Network, Node, Schema, Windowing
from ramnet.files import write_files
from ramnet.stages import Activation, Convolution, Convolutions, FilterBank, FrontEnd, Levels, Pool, Statistic
from ramnet_hdl import Manifest, Options, render, tools
from ramnet_hdl.stream.parallel import ParallelDesign
from ramnet_sim import ProofFailed, VerificationFailed, prove, verify
from ramnet_sim.proof.symbolic.sequential import MAX_STATES
from ramnet_sim.signoff.cores import small_network, tiny_network

ABC_SECONDS = 20

_OPERAND = r"(\$signed\([^();]*\)|\{[^{};]*\}|\\\S+ (?:\[[\d:]+\])?|[\w'\[\]:]+)"
CHANGES = [
    (r"(assign .*) & ", r"\1 | "),
    (r"(assign .*) [|^] ", r"\1 & "),
    (r"(assign .*) \+ ", r"\1 - "),
    (r"(assign .*) == ", r"\1 >= "),
    (r"(assign .* [<>]) ", r"\1= "),
    (r"(assign .* =) ~ ", r"\1 "),
    (r"if \((?!_started_)[^()]*\) begin", "if (1'h0) begin"),
    *[(r"(\d+)'h(\w+)", None)] * 4,  # A bit of a constant is flipped: in a table, a threshold or a counter.
]
"""Most of these change what a core does, but not all."""
REWRITES = [
    (rf"= {_OPERAND} ([&|^+]|==) {_OPERAND};", r"= \3 \2 \1;"),
    (rf"= {_OPERAND} & {_OPERAND};", r"= ~(~\1 | ~\2);"),
    (rf"= {_OPERAND} == {_OPERAND};", r"= !(\1 < \2 || \1 > \2);"),
    (rf"= {_OPERAND} \? {_OPERAND} : {_OPERAND};", r"= !\1 ? \3 : \2;"),
]
"""None of these does."""
IDLE_LINES = r"(initial \S+|\(\* init) += .*|assign \S+ += \d+'h\w+ == .*"
"""Most registers' first values and comparisons of constants cannot matter, so an edit there would test little."""

# The source repeats a beat that was not taken, the first clock is a reset, and data counts only while it is valid.
# A stream core runs at the full rate, since that is the timing which its proof is sure to cover.
HARNESS = """
module harness(input clk, want_valid, want_last, want_ready, input [4:0] want_reset,
               input [{in_bits}-1:0] want_data, output [{out_bits}+{values_bits}+3:0] seen);
  reg started = 0, repeats = 0;
  reg [{in_bits}:0] held = 0;
  wire reset = &want_reset || !started;  // Rare in random simulation.
  wire in_valid = want_valid || repeats || {full_rate}, out_ready = want_ready || {full_rate};
  wire [{in_bits}:0] beat = repeats ? held : {{want_last && !{full_rate}, want_data}};
  wire [{in_bits}-1:0] in_data = beat;
  wire in_last = beat[{in_bits}], in_ready, out_valid, out_last, values_valid;
  wire [{out_bits}-1:0] out_data;
  wire [{values_bits}-1:0] values;
  {name} core({connections});
  {absent}
  always @(posedge clk) {{started, repeats, held}} <= {{1'b1, !reset && in_valid && !in_ready, beat}};
  assign seen = reset ? 0 : {{in_valid && in_ready, out_valid, out_valid ? {{out_last, out_data}} : {out_bits}'h0,
                              values_valid, values_valid ? values : {values_bits}'h0}};
endmodule
"""
TO_AIGER = """
read_verilog {name}.v; {expose}read_verilog harness.v; hierarchy -top harness
proc; flatten; memory_collect; memory_map; techmap; setundef -zero -undriven -init; aigmap; opt_clean
write_aiger -zinit {target}.aig
"""


class Core(NamedTuple):
    network: Network
    options: Options
    n_edits: int = 0
    is_serial: bool = False
    """So small a front end would get the parallel unit."""

    def render(self) -> tuple[Manifest, dict[str, str]]:
        with mock.patch.object(ParallelDesign, "is_within_limits", False) if self.is_serial else nullcontext():
            return render(self.network, self.options)


class Verdicts(NamedTuple):
    core: str
    seed: int
    ours: str
    """Passed, refuted or unfinished."""
    theirs: str
    """Equivalent, different or undecided; or retimed, if it is different and `breaks_only_timing`."""

    @property
    def contradict(self) -> bool:
        return (self.ours, self.theirs) in (("passed", "different"), ("refuted", "equivalent"))


def behind(stage: FrontEnd | Convolutions, windowing: Windowing, channel: Input) -> Network:
    """Nodes through which every bit of the front end's values reaches a score."""
    schema = Schema((channel,), ("a", "b"), windowing=windowing)
    values = Schema.of_ranges(stage.output_ranges(schema.ranges), "ab")
    encoder = Encoder.thermometer([range(rule.lowest, rule.highest) for rule in values.inputs])
    nodes = [Node([bit], [0, 1], vote=bit % 2) for bit in range(len(encoder))]
    return Network(values, encoder, nodes).behind(stage, schema)


def signal_network() -> Network:
    """With a pool of each kind."""
    taps = np.array([[[3], [-2], [5]], [[-7], [1], [6]]])
    bank = FilterBank(taps, np.array([1, 0]), shift=2, bits=6, activation=Activation.ABSOLUTE)
    pools = [
        Pool(1, kind % 2, kind, 0, 3, threshold=9, shift=0 if kind is Statistic.COUNT else 3, bits=3)
        for kind in Statistic
    ]
    return behind(FrontEnd(5, [bank], pools), Windowing(5, 16), Input("x", bits=4, signed=True))


def cores() -> dict[str, Core]:
    layer = Convolution(np.array([1, -2, 0, 3]).reshape(1, 2, 2, 1), Levels(np.array([2]), np.array([1]), bits=2))
    image = behind(
        Convolutions(3, 3, Levels(np.array([0]), np.array([1]), bits=2), [layer]),
        Windowing.of_image(3, 3),
        Input("x", bits=3),
    )
    rows = small_network().replace(nodes=small_network().nodes[:5])
    return {
        "parallel, plain": Core(rows, Options(interface="plain", scores=True), 60),
        "parallel, AXI4-Stream": Core(rows, Options(bus_width=16, scores=True), 60),
        "folded": Core(tiny_network(), Options(arch="folded", scores=True), 90),
        "signal, parallel unit": Core(signal_network(), Options(interval=1, scores=True), 30),
        "signal, serial unit": Core(signal_network(), Options(scores=True), 3, is_serial=True),
        "image": Core(image, Options(framing="count", scores=True), 20),
    }


def edited(verilog: str, seed: int) -> str:
    """With one edit, at one place."""
    rng = random.Random(seed)
    idle = {index for line in re.finditer(IDLE_LINES, verilog) for index in range(line.start(), line.end() + 1)}
    while True:
        pattern, replacement = rng.choice(CHANGES + REWRITES)
        if places := [place for place in re.finditer(pattern, verilog) if place.end() not in idle]:
            break
    place = rng.choice(places)
    if replacement is None:
        replacement = f"{place[1]}'h{int(place[2], 16) ^ 1 << rng.randrange(int(place[1])):x}"
    return verilog[: place.start()] + place.expand(replacement) + verilog[place.end() :]


def our_verdict(network: Network, folder: Path) -> str:
    try:
        prove(network, rtl=folder, output=folder, max_states=0 if network.front_end else MAX_STATES)
    except ProofFailed as failure:
        return failure.proof.status
    return "passed"


def harness(manifest: Manifest) -> str:
    pins, values_bits = manifest.pins, manifest.details.get("values_bits")
    wires = {pins.clock: "clk", pins.reset: "reset" if pins.reset_level else "!reset"}
    wires |= {pin: role for role, pin in pins.streams.items() if role != "out_keep"}
    wires |= {name: name for name in ("values", "values_valid") if values_bits}
    constants = {"in_ready": 1, "out_last": 0, "values": 0, "values_valid": 0}
    return HARNESS.format(
        name=manifest.name,
        in_bits=manifest.port(pins.streams["in_data"]).width,
        out_bits=manifest.port(pins.streams["out_data"]).width,
        values_bits=values_bits or 1,
        full_rate=int(bool(values_bits)),
        connections=", ".join(f".{pin}({wire})" for pin, wire in wires.items()),
        absent=" ".join(f"assign {wire} = {value};" for wire, value in constants.items() if wire not in wires.values()),
    )


def write_aiger(manifest: Manifest, folder: Path, target: str) -> None:
    name = manifest.name
    expose = f"expose {name}/w:values {name}/w:values_valid; " if manifest.windowing else ""
    script = TO_AIGER.format(name=name, expose=expose, target=target)
    write_files(folder, {"harness.v": harness(manifest), "aiger.ys": script})
    tools.run("yosys", ["-q", "aiger.ys"], cwd=folder)


def their_verdict(manifest: Manifest, folder: Path) -> str:
    write_aiger(manifest, folder, "edited")
    # Random simulation finds most differences far sooner.
    for engine in "sim3 -F 100 -W 8 -R 3", f"dprove -T {ABC_SECONDS}":
        printed = tools.run("yosys-abc", ["-c", f"miter -n generated.aig edited.aig; {engine}"], cwd=folder).output
        if "networks are equivalent" in printed.lower():
            return "equivalent"
        if "not equivalent" in printed.lower() or "was asserted" in printed:
            return "different"
    return "undecided"


def breaks_only_timing(core: Core, folder: Path) -> bool:
    """Whether simulation first fails on the latency or the interval, where `prove` says that it does not show those."""
    try:
        verify(core.network, rtl=folder, output=folder, simulator="icarus")
    except VerificationFailed as failure:
        is_claimed = core.options.for_network(core.network).arch == "parallel"
        return not is_claimed and re.search(r"\b(latency|interval)\b", str(failure)) is not None
    return False


def compare(name: str, seeds: range, folder: Path) -> Iterator[Verdicts]:
    core = cores()[name]
    manifest, files = core.render()
    write_files(folder, files)
    write_aiger(manifest, folder, "generated")
    for seed in seeds:
        write_files(folder, {f"{manifest.name}.v": edited(files[f"{manifest.name}.v"], seed)})
        ours, theirs = our_verdict(core.network, folder), their_verdict(manifest, folder)
        if (ours, theirs) == ("passed", "different") and breaks_only_timing(core, folder):
            theirs = "retimed"
        yield Verdicts(name, seed, ours, theirs)


def main() -> None:
    found: list[Verdicts] = []
    pairs = [("passed", "equivalent"), ("refuted", "different"), ("unfinished", "different")]
    pairs += [("unfinished", "equivalent"), ("passed", "retimed")]

    def rows(folder: Path) -> Iterator[list[object]]:
        for name, core in cores().items():
            own = list(compare(name, range(core.n_edits), folder))
            found.extend(own)
            counts = Counter((each.ours, each.theirs) for each in own)
            undecided = sum(each.theirs == "undecided" for each in own)
            yield [name, len(own), *(counts[pair] for pair in pairs), undecided, sum(each.contradict for each in own)]

    with tempfile.TemporaryDirectory(prefix="ramnet-") as folder:
        table(["Core", "Edits", *map(", ".join, pairs), "ABC undecided", "Contradictions"], rows(Path(folder)))
    for each in found:
        if (each.ours, each.theirs) not in pairs[:3]:
            print(f"{each.core}, seed {each.seed}: {each.ours} by us, {each.theirs} by ABC")
    if any(each.contradict for each in found):
        sys.exit("The two provers contradict each other.")


if __name__ == "__main__":
    main()
