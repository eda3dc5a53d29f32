"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file from `ramnet train`.")]
Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="A table (CSV, Excel, Parquet, ARFF, libsvm), an array file, a recording, or a folder of those or images.",
    ),
]
LabelColumn = Annotated[
    str | None,
    typer.Option(
        "--label", metavar="COL", help="The label or target column, by name or position from 1. Several targets: A,B."
    ),
]
LabelsFile = Annotated[
    Path | None, typer.Option("--labels", metavar="FILE", help="The labels, if they are in a file of their own.")
]
NormalLabels = Annotated[
    list[str] | None,
    typer.Option("--normal", metavar="LABEL", help="For anomalies: the label that is normal. May be given again."),
]
DropColumns = Annotated[
    list[str] | None, typer.Option("--drop", metavar="COL", help="Leave this column out. May be given again.")
]
KeepColumns = Annotated[
    list[str] | None,
    typer.Option("--keep", metavar="COL", help="Learn from this column even if it looks like row numbers or names."),
]
RecordingColumn = Annotated[
    str | None,
    typer.Option("--group", metavar="COL", help="For a signal in a table: a column whose changes end a recording."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]


def option(panel: str, flag: str, metavar: str | None, text: str, **limits: Any) -> Any:
    """An option that the help lists under the heading `panel`."""
    return typer.Option(*flag.split(), metavar=metavar, help=text, rich_help_panel=panel, **limits)
