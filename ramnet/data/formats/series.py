"""Time series in the `.ts` format of the UCR and UEA archives: a line for each case, with colons between channels."""

import numpy as np
import pyarrow as pa

from ramnet.data.numbers import Notation, parse
from ramnet.data.source import Source, check_size
from ramnet.errors import InputError
from ramnet.network import Array

_TAGS = "@problemname", "@timestamps", "@missing", "@univariate", "@dimension", "@equallength", "@classlabel"
_TIME_STAMPS = "has a time stamp on each value, which ramnet does not read. Resample the series at even steps"


def is_ts(lines: list[str]) -> bool:
    first = next((line for line in map(str.strip, lines) if line and not line.startswith(("#", "%"))), "")
    return first.lower().startswith(_TAGS)


def holds_ts(source: Source) -> bool:
    """`is_ts` for a file that may not be text."""
    return is_ts(source.head(1 << 16).decode(source.encoding, errors="replace").splitlines())


def read_ts(source: Source, *, equal_lengths: bool) -> tuple[list[Array], pa.Array | None]:
    """Each case as (time, channels), and their labels if the file has any. A missing value is NaN."""
    check_size(source.size, source)
    flags: set[str] = set()
    cases: list[Array] = []
    labels = []
    with source.open_text() as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if line.startswith("@"):
                tag, *values = line.lower().split()
                if values[:1] == ["true"]:
                    if tag == "@timestamps":
                        raise InputError(f"{source} {_TIME_STAMPS}.")
                    flags.add(tag)
            elif line and not line.startswith(("#", "%")):
                channels = line.split(":")
                if flags & {"@classlabel", "@targetlabel"}:
                    labels.append(channels.pop())
                cases.append(_case(f"{source}, line {number}", channels, cases[0] if cases else None))
                if equal_lengths and len(cases[-1]) != len(cases[0]):
                    raise InputError(
                        f"{source}, line {number}: a series has {len(cases[-1]):,} steps, but the first has "
                        f"{len(cases[0]):,}, and a table cannot hold series of unequal length. Cut or pad them."
                    )
    return cases, pa.array(labels, pa.string()) if labels else None


def _case(place: str, channels: list[str], first: Array | None) -> Array:
    """One case as (time, channels), with as many channels as the `first`."""
    cells = [channel.split(",") for channel in channels]
    if not cells:
        raise InputError(f"{place}: the label is missing. Add it after a colon, or write @classLabel false.")
    n_steps, n_channels = len(cells[0]), len(cells) if first is None else first.shape[1]
    if len(cells) != n_channels:
        raise InputError(f"{place}: the case has {len(cells)} channels, but the first has {n_channels}. Correct it.")
    if other := next((len(channel) for channel in cells if len(channel) != n_steps), None):
        raise InputError(
            f"{place}: a channel has {other:,} steps, but the case's first has {n_steps:,}. Give them one length."
        )
    flat = [cell for channel in cells for cell in channel]
    values, missing, words = parse(pa.array(flat, pa.string()), Notation.PLAIN)
    if words.any():
        raise InputError(f"{place}: {flat[words.argmax()][:60]!r} is not a number. Correct it, or write ? for it.")
    return (np.where(missing, np.nan, values) if missing.any() else values).reshape(n_channels, n_steps).T
