"""The stated limits of a model. They are checked before memory is allocated."""

import os
from numbers import Integral

from ramnet.errors import InputError, LimitError

MAX_CLASSES = 1024
MAX_COLUMNS = 65_536
MAX_TABLE_COLUMNS = 2**20
"""With those that are no inputs."""
MAX_NODES = 1_000_000
MAX_WIRES = 64
MAX_SCORES = 2**20
"""Of a model that has several for each class."""
MAX_SET_CODES = 4096
"""A set test can hold the numbers below this."""
MAX_TARGETS = 64
SCORE_BITS = 32
MAX_WINDOW = 2**20
"""The steps of a window, and also its steps times its channels."""
MAX_HOP = 2**31 - 1
MAX_CHANNELS = 256
MAX_CHANNEL_BITS = 32
MAX_TAP = 127
TABLE_LIMIT_VARIABLE = "RAMNET_MAX_TABLE_GIB"


def check_classes(count: int) -> None:
    if count > MAX_CLASSES:
        raise LimitError(
            f"there are {count:,} classes; the limit is {MAX_CLASSES:,}. Check the label column, or merge rare classes."
        )


def check_levels(levels: object, n_classes: int = 2) -> int:
    """The levels of bleaching for each sample."""
    return check_whole("the number of bleaching levels", levels, 1, MAX_SCORES // n_classes)


def check_bleached_columns(count: int) -> None:
    """The levels times the classes of all bleached tables. Each such column has two 64-bit bounds in memory."""
    check_table_bits(128 * count, "bleaching at so many levels", "Use fewer levels or nodes")


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise LimitError(f"there are {count:,} input columns; the limit is {MAX_COLUMNS:,}. Drop or pool some.")


def check_window(steps: object, channels: int = 1) -> int:
    """The steps of a window of so many channels."""
    if channels > MAX_CHANNELS:
        raise LimitError(
            f"the signal has {channels:,} channels; the limit is {MAX_CHANNELS}. "
            "Check that time runs down the rows, as (steps, channels), or drop some channels."
        )
    if (count := check_whole("the window", steps, 1)) * channels > MAX_WINDOW:
        raise LimitError(
            f"a window has {count * channels:,} readings ({count:,} steps × {channels} channels); the limit is "
            f"{MAX_WINDOW:,}. Use a shorter window, or a lower sampling rate."
        )
    return count


def gibibytes(variable: str, default: float) -> float:
    """A limit that the environment may change."""
    try:
        return float(os.environ.get(variable, default))
    except ValueError:
        raise InputError(f"{variable} is {os.environ[variable]!r}. Set it to a number of GiB.") from None


def most_table_bits() -> float:
    return gibibytes(TABLE_LIMIT_VARIABLE, 1) * 2**33


def check_table_bits(bits: int, what: str = "the network", remedy: str = "Use fewer or smaller nodes") -> None:
    """Refuse tables of more than 1 GiB in all, or of more than the environment allows."""
    if bits > (limit := most_table_bits()):
        raise LimitError(
            f"{what} needs {bits / 2**33:,.4g} GiB of tables; the limit is {limit / 2**33:g} GiB. "
            f"{remedy}, or raise {TABLE_LIMIT_VARIABLE}."
        )


def check_whole(name: str, value: object, lowest: int, highest: int | None = None) -> int:
    """An option that must be a whole number in a range."""
    if not isinstance(value, Integral) or int(value) < lowest or (highest is not None and int(value) > highest):
        allowed = f"of at least {lowest}" if highest is None else f"from {lowest} to {highest:,}"
        raise InputError(f"{name} is {value!r}. Give a whole number {allowed}.")
    return int(value)
