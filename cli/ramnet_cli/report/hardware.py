# amaranth: UnusedElaboratable=no
"""What the page says about the core: its stages, timing and resources, and the checks that it has been through."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from ramnet import InputError, Network
from ramnet.integers import hull, width
from ramnet.progress import Progress
from ramnet_hdl import Options, Resources, render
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
        options = options.for_network(network)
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
    """The port, and then each stage of the core's network."""
    inputs = network.schema.inputs
    port = [f"{len(inputs):,} × {_span(rule.bits for rule in inputs)} bits", edge_type(options).title]
    title = "Pixel" if network.schema.image_shape else "Time step" if network.front_end else "Inputs"
    blocks = [DiagramBlock(title, port, f"{sum(rule.bits for rule in inputs):,}")]
    for stage, ranges, following in zip(network.stages, network.ranges[1:], [*network.stages[1:], None], strict=True):
        if stage.gives == "bits" and not options.encoder:
            continue  # It only hands on the port's bits.
        facts, bits = [stage.describe()], sum(width(*ends) for ends in ranges)
        if following and following.layer:  # The core makes only the bits that some node reads.
            bits = len({wire for node in following.layer for wire in node.wires})
        if stage.layer and options.folded:
            facts.append("in 1 lane" if options.lanes == 1 else f"in {options.lanes} lanes")
        if stage.gives == "scores":
            facts.append("from {:,} to {:,}".format(*hull(ranges)))
        if following is None and network.output.always_gives_scores:
            bits = sum(width(*ends) for ends in network.score_ranges) + (len(network.answers) > 1)
        blocks.append(DiagramBlock(stage.kind.capitalize(), facts, f"{bits:,}"))
    return blocks


def _span(numbers: Iterable[int]) -> str:
    lowest, *others = sorted(set(numbers))
    return f"{lowest}–{others[-1]}" if others else str(lowest)
