"""`ramnet export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ramnet.data import TextOptions
from ramnet_cli.arguments import AsJson, LabelColumn, LabelsFile, MaxDirected, Model
from ramnet_cli.console import printable, progress_bar, say_changes, say_notes, show
from ramnet_cli.core_options import with_core_options
from ramnet_cli.outputs import Force, Outputs
from ramnet_cli.text_options import with_text_options
from ramnet_hdl.options import Options

_ENDINGS = {
    "c": (".c", ".h"),
    "dpi": (".c", ".h", "_dpi.c", "_pkg.sv"),
    "vectors": ("_stimulus.hex", "_expected.hex", "_bench.v"),
    "json": ("_network.json",),
}
"""Of the files that may take long to make, to check before that. Any others are checked before they are written."""


@with_core_options
@with_text_options
def export(
    options: Options,
    model: Model,
    format: Annotated[
        Literal["c", "dpi", "vectors", "json", "update"],
        typer.Option(
            metavar="FORMAT",
            help="c: the model in C99. dpi: that, in a SystemVerilog DPI-C package. vectors: $readmemh files and a "
            "testbench. json: the whole model. update: an image that loads the model into --rtl's reloadable core.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the files.")],
    data: Annotated[
        Path | None, typer.Argument(metavar="DATA", help="With --format vectors: your own samples to include.")
    ] = None,
    rtl: Annotated[Path | None, typer.Option(metavar="DIR", help="Match the generated core in this folder.")] = None,
    max_directed: MaxDirected = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The random seed of the directed vectors.")] = 0,
    label: LabelColumn = None,
    labels: LabelsFile = None,
    force: Force = False,
    as_json: AsJson = False,
    *,
    text: TextOptions,
) -> None:
    """Write the reference model for your own testbenches and firmware, or an update for a deployed core.

    Example: ramnet export digits.ramnet --format c --name digits -o firmware
    """
    from ramnet.network import Network
    from ramnet_sim.export.exporting import exported_files
    from ramnet_sim.shipped import Shipped

    network, X = Network.load(model), None
    outputs = Outputs(model, data, labels, force=force)
    core_options = options
    if format in _ENDINGS:
        core_options = Shipped.of(network, rtl, options, may_load=True).manifest.options if rtl else options
        outputs.check_folder(output, [core_options.name + ending for ending in _ENDINGS[format]])
    if data:
        from ramnet.data import read_samples  # It loads pandas.

        given = read_samples(data, network.schema, label=label, labels=labels, text=text)
        say_notes(given.summary)
        say_changes(network.schema.convert(given.X))
        X = given.recordings if given.recordings and core_options.encoder else given.X
    with progress_bar() as progress:
        progress("exporting", 0, None)
        files = exported_files(network, format, X, rtl=rtl, options=options, max_directed=max_directed, seed=seed)
    outputs.write(output, files)
    paths = [str(output / name) for name in files]
    if as_json:
        show({"files": paths, "hash": network.hash}, as_json)
    else:
        print(printable("\n".join(paths)))
