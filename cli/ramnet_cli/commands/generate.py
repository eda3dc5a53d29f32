"""`ramnet generate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ramnet_cli.arguments import AsJson, Model
from ramnet_cli.console import progress_bar, show
from ramnet_cli.core_options import with_core_options
from ramnet_cli.outputs import Force, Outputs
from ramnet_hdl.options import Options


@with_core_options
def generate(
    options: Options,
    model: Model,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the core's files.")],
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a model's core as Verilog, with a JSON file that describes its ports.

    Example: ramnet generate digits.ramnet -o rtl --name digits --bus-width 64
    """
    from ramnet.network import Network
    from ramnet_hdl.generator import render

    outputs = Outputs(model, force=force)
    outputs.check_folder(output, core_files(options.name))
    network = Network.load(model)
    with progress_bar() as progress:
        progress("Generating", 0, None)
        manifest, files = render(network, options)
    outputs.write(output, files)
    figures: dict[str, Any] = {
        "verilog": str(output / f"{options.name}.v"),
        "manifest": str(output / f"{options.name}.json"),
        "latency": manifest.latency,
        "interval": manifest.interval,
        "hash": manifest.hash,
    }
    if manifest.fraction_bits:
        figures["fraction_bits"] = manifest.fraction_bits
    show(figures, as_json)


def core_files(name: str) -> list[str]:
    """The files of every core, to check before it is generated. Any others are checked before they are written."""
    endings = ".v", ".json", ".veo", "_pkg.vhd", "_constants.sv", ".core", "_ooc.tcl", "_selftest.v"
    return [name + ending for ending in endings]
