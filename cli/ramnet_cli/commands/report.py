"""`ramnet report`."""

from pathlib import Path
from typing import Annotated

import typer

from ramnet.data import TextOptions
from ramnet_cli.arguments import Data, LabelColumn, LabelsFile, Model, NormalLabels
from ramnet_cli.console import progress_bar, say
from ramnet_cli.core_options import with_core_options
from ramnet_cli.outputs import Force, Outputs
from ramnet_cli.text_options import with_text_options
from ramnet_hdl.options import Options

Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The page to write.")]
Synth = Annotated[bool, typer.Option("--synth", help="Also count the resources with Yosys, which can take minutes.")]


@with_core_options
@with_text_options
def report(
    options: Options,
    model: Model,
    data: Data,
    output: Output,
    label: LabelColumn = None,
    labels: LabelsFile = None,
    normal: NormalLabels = None,
    synth: Synth = False,
    force: Force = False,
    *,
    text: TextOptions,
) -> None:
    """Write one self-contained HTML page for a design review.

    It shows the last results of `verify` and `prove`, so run those first.

    Example: ramnet report digits.ramnet test.csv -o report.html
    """
    from ramnet import Network
    from ramnet.files import write_file
    from ramnet_cli.report import render
    from ramnet_cli.report.hardware import Hardware
    from ramnet_cli.scoring import score_file

    Outputs(model, data, labels, force=force).check(output)
    network = Network.load(model)
    scored = score_file(
        network, data, label=label, labels=labels, text=text, need_labels=True, normal=normal or (), keep_scores=True
    )
    with progress_bar() as progress:
        hardware = Hardware.of(network, options, synth, progress)
    write_file(output, render(network, scored, hardware, model.name, data.absolute().name))
    say(f"Wrote {output}.")
