"""The options that `train` shares with `explore` and `features`."""

from pathlib import Path
from typing import Annotated, Literal

from ramnet_cli.arguments import COLUMNS, option

TaskOption = Annotated[
    Literal["classification", "regression", "anomaly"] | None,
    option(None, "--task", "TASK", "classification (the default); regression; or anomaly, which learns normal data."),
]
GroupColumn = Annotated[
    str | None,
    option(
        COLUMNS,
        "--group",
        "COL",
        "The column that names the subject, machine or day. It is no input, and validation holds back whole groups.",
    ),
]

SIGNALS = "Signals: sensor logs and sound"
Window = Annotated[
    int | None,
    option(
        SIGNALS,
        "--window",
        "N",
        "Treat rows as time steps, and learn filters over windows of N steps. For WAV files it is optional.",
    ),
]
Hop = Annotated[
    int | None, option(SIGNALS, "--hop", "N", "The steps from one window to the next; by default a window.")
]
Rate = Annotated[float | None, option(SIGNALS, "--rate", "HZ", "The sampling rate, if the data does not give it.")]

IMAGES = "Images"
Convolve = Annotated[
    bool, option(IMAGES, "--convolve", None, "Learn convolution filters. The core then takes a stream of pixels.")
]
ImageShape = Annotated[
    str | None,
    option(IMAGES, "--image-shape", "HxW", "Each row of the table is an image of this size, such as 28x28 or 32x32x3."),
]
Augment = Annotated[
    bool, option(IMAGES, "--augment", None, "Also train on distorted copies of the images, or of a signal's windows.")
]

VALIDATION = "Validation and testing"
ValidationFile = Annotated[
    Path | None, option(VALIDATION, "--validation", "DATA", "Tune on this data, and not on held-back training rows.")
]
ValidationLabels = Annotated[
    Path | None, option(VALIDATION, "--validation-labels", "FILE", "The labels of --validation, if they are apart.")
]
TestFile = Annotated[
    Path | None, option(None, "--test", "DATA", "Measure the finished model on this data, which is never trained on.")
]
TestLabels = Annotated[
    Path | None, option(VALIDATION, "--test-labels", "FILE", "The labels of --test, if they are apart.")
]

PORTS = "The core's input port, and retraining for a deployed core"
InputBits = Annotated[
    int | None,
    option(PORTS, "--input-bits", "BITS", "Give every input this width, such as that of your ADC.", min=1, max=64),
]
Signed = Annotated[bool, option(PORTS, "--signed", None, "Make every input two's complement.")]
SchemaFile = Annotated[
    Path | None,
    option(PORTS, "--schema", "FILE", "A JSON file that fixes each input's type and scale, and the list of classes."),
]
