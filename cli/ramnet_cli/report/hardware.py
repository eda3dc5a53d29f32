# amaranth: UnusedElaboratable=no
"""What the page says about the core: its stages, timing and resources, and the checks that it has been through."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from ramnet import InputError, Network, Node
from ramnet.network.integers import width
from ramnet.progress import Progress
from ramnet_hdl import Options, Resources, render
from ramnet_hdl.core import score_shape
from ramnet_hdl.edges import edge_type
from ramnet_hdl.estimates import estimate
from ramnet_hdl.families import FABRICS
from ramnet_hdl.generator import build_edge
from ramnet_hdl.synthesis import Synthesis, synthesize
from ramnet_sim import records


@dataclass(frozen=True)
class DiagramBlock:
    """A block of the diagram, and the width of what leaves it."""

    title: str
    facts: list[str]
    output: str


@dataclass(frozen=True)
class Hardware:
    options: Options
    stages: list[DiagramBlock]
    refusal: str | None = None
    """Why this core cannot hold the model. The figures below are then absent."""
    latency: int = 0
    interval: int = 0
    sample_beats: int = 0
    estimates: dict[str, Resources] = field(default_factory=dict)
    synthesis: Synthesis | None = None
    checks: dict[str, records.Figures] = field(default_factory=dict)
    """The last outcome of each check of the very Verilog that these options give."""

    @classmethod
    def of(cls, network: Network, options: Options, synth: bool, progress: Progress) -> Self:
        stages = _stages(options.core_network(network), options)
        estimates = {}
        try:
            edge = build_edge(network, options)
            for done, family in enumerate(FABRICS):
                progress("estimating resources", done, len(FABRICS))
                estimates[str(family)] = estimate(network, options, family=family)
        except InputError as error:
            return cls(options, stages, refusal=str(error))
        progress("synthesizing", 0, None)
        synthesis = synthesize(network, options) if synth else None
        checks = {}
        if records.exist(network, options):  # Only then is the Verilog worth the time that it takes.
            progress("generating the core", 0, None)
            checks = records.load(network, options, render(network, options)[1][f"{options.name}.v"])
        return cls(
            options, stages, None, edge.latency, edge.interval, edge.core.sample_beats, estimates, synthesis, checks
        )


def _stages(network: Network, options: Options) -> list[DiagramBlock]:
    inputs, n_classes = network.schema.inputs, len(network.classes)
    port = [f"{len(inputs):,} × {_span(rule.bits for rule in inputs)} bits", edge_type(options).title]
    stages = [DiagramBlock("Inputs", port, f"{sum(rule.bits for rule in inputs):,}")]
    if (projection := network.encoder.projection) is not None:
        bits = [width(*ends) for ends in network.value_ranges]
        matrix = "{} × {} matrix".format(*projection.matrix.shape)
        stages.append(DiagramBlock("Projection", [matrix, f"{_span(bits)}-bit values"], f"{sum(bits):,}"))
    if options.encoder:
        n_values = len(set(network.encoder.sources[network.used_bits].tolist()))
        facts = [f"{len(network.used_bits):,} tests", f"of {n_values:,} values"]
        stages.append(DiagramBlock("Encoder", facts, f"{len(network.used_bits):,}"))
    stages += [DiagramBlock("Hidden nodes", _nodes(layer), f"{len(layer):,}") for layer in network.hidden]
    votes = sum(len(node.classes) * node.entry_bits for node in network.nodes)
    lanes = [f"walked by {options.lanes} lane{'s' * (options.lanes > 1)}"] * (options.arch == "folded")
    stages.append(DiagramBlock("Voting nodes", _nodes(network.nodes) + lanes, f"{votes:,}"))
    score_bits = score_shape(*network.score_range).width
    scores = [f"{n_classes:,} × {score_bits} bits", "{:,} to {:,}".format(*network.score_range)]
    stages.append(DiagramBlock("Sums", scores, f"{n_classes * score_bits:,}"))
    stages.append(
        DiagramBlock("Arg-max", [f"{n_classes:,} classes", "lowest wins a tie"], str(width(0, n_classes - 1)))
    )
    return stages


def _nodes(nodes: Sequence[Node]) -> list[str]:
    hashed = ", hashed" * any(node.hashes is not None for node in nodes)
    wires, bits = _span(len(node.wires) for node in nodes), _span(node.entry_bits for node in nodes)
    return [f"{len(nodes):,} × {wires} wire{'s' * (wires != '1')}", f"{bits}-bit entries{hashed}"]


def _span(numbers: Iterable[int]) -> str:
    lowest, *others = sorted(set(numbers))
    return f"{lowest}–{others[-1]}" if others else str(lowest)
