"""The work behind `ramnet train`: from options to a learner, from files to rows, and the run itself."""

from typing import Annotated, Literal

import typer

from ramnet_cli.arguments import option

TaskOption = Annotated[
    Literal["classification", "regression", "anomaly"] | None,
    typer.Option("--task", metavar="T", help="classification (the default), regression, or anomaly from normal data."),
]
GroupColumn = Annotated[
    str | None,
    typer.Option("--group", metavar="COL", help="Subject, machine or day: never an input, and held back whole."),
]
SIGNALS = "Signals"
Window = Annotated[
    int | None, option(SIGNALS, "--window", "N", "Rows are time steps, and N of them are a sample. Clips need none.")
]
Hop = Annotated[int | None, option(SIGNALS, "--hop", "H", "Steps from one window to the next; the window by default.")]
Rate = Annotated[float | None, option(SIGNALS, "--rate", "HZ", "Steps a second, if the data does not say.")]
IMAGES = "Images"
Convolve = Annotated[bool, option(IMAGES, "--convolve", None, "Learn filters that slide over the images.")]
ImageShape = Annotated[str | None, option(IMAGES, "--image-shape", "HxW", "The rows are such images; HxWx3 in colour.")]
