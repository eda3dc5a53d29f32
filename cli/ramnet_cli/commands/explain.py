"""`ramnet explain`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ramnet.data import TextOptions
from ramnet.errors import InputError
from ramnet_cli.arguments import AsJson, Data, LabelColumn, Model, RecordingColumn
from ramnet_cli.console import printable, progress_bar, say, say_changes, say_notes
from ramnet_cli.text_options import with_text_options

if TYPE_CHECKING:
    from ramnet.network import Network
    from ramnet.network.columns import Table

Row = Annotated[
    int, typer.Option("--row", metavar="N", help="The sample or window to explain, from 1, in the order of `predict`.")
]
BackgroundFile = Annotated[
    Path | None,
    typer.Option("--background", metavar="FILE", help="The samples that set the baseline; by default DATA's."),
]
Against = Annotated[
    str | None, typer.Option("--against", metavar="CLASS", help="The class to compare with; by default the runner-up.")
]
Target = Annotated[
    str | None, typer.Option("--target", metavar="NAME", help="Which of several targets; by default the first.")
]
Top = Annotated[int, typer.Option("--top", metavar="K", min=1, help="How many reasons to print. --json gives all.")]


@with_text_options
def explain(
    model: Model,
    data: Data,
    row: Row = 1,
    background: BackgroundFile = None,
    against: Against = None,
    target: Target = None,
    top: Top = 10,
    label: LabelColumn = None,
    group: RecordingColumn = None,
    as_json: AsJson = False,
    *,
    text: TextOptions,
) -> None:
    """Say why one sample got its answer, in its own columns and units.

    It gives each column's contribution, and the condition behind it. With the baseline they add up to the answer.

    Example: ramnet explain iris.ramnet flowers.csv --row 12
    """
    from ramnet import Network, Windows
    from ramnet.explaining.background import Background, Reservoir
    from ramnet.network.columns import take_rows

    if row < 1:
        raise InputError(f"--row is {row}, but samples are counted from 1.")
    network, others, sample, n_rows = Network.load(model), Reservoir(), None, 0
    for X in _parts(network, data, label, group, text):
        if n_rows < row <= n_rows + len(X):
            place = slice(row - n_rows - 1, row - n_rows)
            sample = X[place] if isinstance(X, Windows) else take_rows(X, place)
        n_rows += len(X)
        if background is None:
            others.add(network.schema.convert(X).integers)
    if sample is None:
        unit = "windows" if network.schema.is_signal else "samples"
        raise InputError(f"--row is {row:,}, but {data} has {n_rows:,} {unit}. Give a number from 1 to {n_rows:,}.")
    if background is None:
        compared = Background.chosen(network, others.integers, "the data")
    else:
        for X in _parts(network, background, label, group, text):
            others.add(network.schema.convert(X).integers)
        compared = Background.given(network, others.integers)
    explanation = network.explain(sample, background=compared, against=against, target=target)
    if not network.schema.is_signal:
        say_changes(network.schema.convert(sample))
    if target is None and len(network.schema.targets) > 1:
        say(f"note: the model has {len(network.schema.targets)} targets. Choose another with --target")
    if as_json:
        print(json.dumps({"row": row, **explanation.to_json()}, indent=2))
    else:
        print("\n".join(printable(line).replace("\n", " ") for line in explanation.lines(top)))


def _parts(
    network: "Network", path: Path, label: str | None, group: str | None, text: TextOptions
) -> Iterator["Table"]:
    """A file's samples: a table's in chunks, and a signal's windows at once."""
    from ramnet.data.samples import SampleFile
    from ramnet.data.signals.reading import read_for_model
    from ramnet_cli.scoring import check_no_group

    if network.schema.is_signal:
        with progress_bar() as progress:
            data = read_for_model(
                path, network.schema, label=label, need_labels=False, group=group, text=text, progress=progress
            )
        notes = list(data.summary)
        yield data.X
    else:
        check_no_group(group)
        file = SampleFile(path, network.schema, label=label, labels=None, text=text)
        yield from (part.X for part in file.chunks(need_labels=False))
        notes = list(file.describe_skipped())
    say_notes(notes)
