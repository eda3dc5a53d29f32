"""The work behind `ramnet train`: from options to a learner, from files to rows, and the run itself."""

from typing import Annotated

import typer

GroupColumn = Annotated[
    str | None,
    typer.Option("--group", metavar="COL", help="Subject, machine or day: never an input, and held back whole."),
]
