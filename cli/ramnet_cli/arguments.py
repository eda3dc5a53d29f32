"""Arguments and options that several commands take, and the means to declare more."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer


def option(panel: str | None, flag: str, metavar: str | None, text: str, **limits: Any) -> Any:
    """An option that the help lists under the heading `panel`, or with None among the first options."""
    return typer.Option(*flag.split(), metavar=metavar, help=text, rich_help_panel=panel, **limits)


def set_parameters(command: Callable[..., None], parameters: Iterable[inspect.Parameter]) -> None:
    """Make Typer see these parameters on a wrapper that takes `**arguments`."""
    signature = vars(command)["__signature__"] = inspect.Signature(list(parameters))
    command.__annotations__ = {name: parameter.annotation for name, parameter in signature.parameters.items()}


Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file from `ramnet train` or `ramnet import`.")]
Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="A table (CSV, Excel, Parquet, ARFF, libsvm), an array file, a recording, or a folder of those or images.",
    ),
]
AsJson = Annotated[bool, option(None, "--json", None, "Print the results as JSON.")]
LabelColumn = Annotated[
    str | None,
    option(None, "--label", "COL", "The label or target column, by name or by position from 1. Several targets: A,B."),
]

COLUMNS = "Labels and columns"
LabelsFile = Annotated[
    Path | None, option(COLUMNS, "--labels", "FILE", "The labels, if they are in a file of their own.")
]
NormalLabels = Annotated[
    list[str] | None,
    option(COLUMNS, "--normal", "LABEL", "For anomaly detection: a label that means normal. May be given again."),
]
DropColumns = Annotated[
    list[str] | None, option(COLUMNS, "--drop", "COL", "Leave this column out. May be given again.")
]
KeepColumns = Annotated[
    list[str] | None,
    option(COLUMNS, "--keep", "COL", "Use this column even if it looks like row numbers, names or time stamps."),
]
RecordingColumn = Annotated[
    str | None,
    option(COLUMNS, "--group", "COL", "For a signal in a table: a new recording starts where this column changes."),
]

MaxDirected = Annotated[
    int | None,
    option(None, "--max-directed", "N", "The most directed vectors: samples made up to reach the core's corner cases."),
]
