"""`ramnet synth`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from ramnet.errors import LimitError
from ramnet_cli.arguments import AsJson, Model
from ramnet_cli.console import progress_bar, say, show
from ramnet_cli.core_options import with_core_options
from ramnet_hdl.options import Options


@with_core_options
def synth(
    options: Options,
    model: Model,
    placing: Annotated[bool, typer.Option("--place/--no-place", help="Place and route, to find the clock.")] = True,
    as_json: AsJson = False,
) -> None:
    """Count a core's LUTs, flip-flops, RAMs and multipliers with Yosys, and find its highest clock with nextpnr.

    Example: ramnet synth digits.ramnet --family ecp5 --bus-width 64
    """
    from ramnet.network import Network
    from ramnet_hdl.placement import PLACED_FAMILIES, place
    from ramnet_hdl.synthesis import synthesize
    from ramnet_hdl.tools import ToolError

    network = Network.load(model)
    with progress_bar() as progress:
        progress("Synthesizing", 0, None)
        synthesis = synthesize(network, options)
        manifest, cells = synthesis.manifest, synthesis.cells
        figures: dict[str, Any] = {
            "family": options.family,
            **asdict(synthesis.resources),
            "cells": cells if as_json else ", ".join(f"{number} {kind}" for kind, number in cells.items()),
            "latency": manifest.latency,
            "interval": manifest.interval,
            "tool": synthesis.tool,
            "recipe": synthesis.recipe,
        }
        problem = None
        if placing and options.family in PLACED_FAMILIES:
            progress("Placing and routing", 0, None)
            try:
                placement = place(synthesis)
                figures |= {"fmax_mhz": round(placement.fmax_mhz, 1), "part": placement.part, "placer": placement.tool}
            except (LimitError, ToolError) as error:
                problem = error
    show(figures, as_json)
    if problem:  # The counts stand without it.
        say(f"No Fmax: {problem}")
