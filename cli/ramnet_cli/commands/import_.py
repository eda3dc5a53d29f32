"""`ramnet import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ramnet.data import TextOptions
from ramnet.errors import InputError
from ramnet_cli.arguments import AsJson, LabelColumn
from ramnet_cli.console import progress_bar, say, say_changes, say_notes, show
from ramnet_cli.outputs import Force, Outputs
from ramnet_cli.text_options import with_text_options

if TYPE_CHECKING:
    from ramnet import Network

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="CatBoost's JSON or ramnet's; or DWN, difflogic or torchlogix, as .npz or safetensors."
    ),
]
Output = Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The model file to write.")]
Rows = Annotated[
    Path | None,
    typer.Option("--data", metavar="DATA", help="Samples for choosing bit widths that keep the answers."),
]
EntryBits = Annotated[
    int | None, typer.Option("--entry-bits", metavar="BITS", help="Fix the width of the tables' entries: 2 to 24.")
]
MinKept = Annotated[
    float | None,
    typer.Option(
        "--min-kept",
        metavar="SHARE",
        help="Exit with 1 unless this share of DATA's answers is unchanged; 0.99 by default.",
    ),
]
FEW_ROWS = 300
"""With fewer, a model that changes one answer in a hundred could well change none of these."""


@with_text_options
def import_(
    file: File,
    output: Output,
    data: Rows = None,
    entry_bits: EntryBits = None,
    min_kept: MinKept = None,
    label: LabelColumn = None,
    as_json: AsJson = False,
    force: Force = False,
    *,
    text: TextOptions,
) -> None:
    """Bring in a model that was trained with CatBoost, DWN, difflogic or torchlogix, or exported as JSON.

    With --data, inputs and table entries get the fewest bits that keep the original model's answers on those samples.

    A label column, if there is one, is ignored. No code in FILE is run.

    Example: ramnet import catboost.json -o model.ramnet --data train.csv
    """
    from ramnet import Network
    from ramnet.data import read_samples
    from ramnet.importing import MIN_KEPT
    from ramnet.importing.conversion import check_kept, check_share, convert
    from ramnet.importing.files import read_model

    if data is None and (min_kept is not None or label is not None):
        raise InputError(f"{'--label' if min_kept is None else '--min-kept'} needs --data. Add that, or leave it out.")
    least = MIN_KEPT if min_kept is None else min_kept
    check_share(least)
    Outputs(file, data, force=force).check(output)
    source = read_model(file)
    if isinstance(source, Network):
        if entry_bits is not None:
            raise InputError("ramnet's JSON has its entries in fixed point already. Leave out --entry-bits.")
        if data:
            say("note: ramnet's JSON is in integers and keeps every score, so --data is not read.")
        network = source
    elif data is None:
        network = convert(source, None, entry_bits)
        if any(rule.kind == "real" for rule in network.schema.inputs):
            say("note: with no --data the widths are generous, and the answers kept are not counted.")
    else:
        rows = read_samples(data, source.schema, label=label, text=text)
        say_notes(rows.summary)
        with progress_bar() as progress:
            network = convert(source, rows.X, entry_bits, progress)
        say_changes(network.schema.convert(rows.X))
        if len(rows.X) < FEW_ROWS and any(rule.bits > 1 for rule in network.schema.inputs):
            say(f"note: widths that suit so few rows may change other rows' answers. Give {FEW_ROWS} or more.")
    if network.notes.get("kept", 1) >= least:
        network.save(output)
    show(_figures(network, as_json), as_json)
    check_kept(network, least)


def _figures(network: "Network", as_json: bool) -> dict[str, Any]:
    notes = network.notes
    figures = {
        "source": notes["source"],
        "task": network.task,
        "inputs": len(network.schema.inputs),
        "input_bits": max(rule.bits for rule in network.schema.inputs),
        "nodes": network.n_nodes,
        "nodes_dropped": notes.get("source_nodes", network.n_nodes) - network.n_nodes,
        "entry_bits": max(node.table.entry_bits for node in network.nodes),
        "table_bits": network.table_bits,
    }
    figures |= {key: notes[key] for key in ("rows", "kept", "kept_by_entry_bits") if key in notes}
    if "kept_by_entry_bits" in figures and not as_json:
        figures["kept_by_entry_bits"] = [f"{bits}: {share:.2%}" for bits, share in notes["kept_by_entry_bits"].items()]
    return figures | {"hash": network.hash}
