"""What is asked of a reader of recordings, and what each format's reader gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from ramnet.data.dataset import Placement
from ramnet.data.goal import Goal
from ramnet.data.signals.clock import Clock
from ramnet.data.signals.recordings import Recordings
from ramnet.data.text import TextOptions
from ramnet.files import PathLike
from ramnet.network import Array, Schema
from ramnet.progress import Progress, silent


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user said about the data. The fields are the parameters of `read_recordings` and `read_samples`."""

    window: int | None
    goal: Goal
    schema: Schema | None = None
    label: str | None = None
    labels: PathLike | None = None
    need_labels: bool = True
    group: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    columns: Sequence[str] = ()
    ids: Sequence[str] = ()
    line_numbers: bool = False
    text: TextOptions | None = None
    progress: Progress = silent

    def wanted_columns(self, names: Sequence[str]) -> list[str]:
        """`columns`, in which an entry that is not one of the `names` may be a list with commas."""
        return [part for entry in self.columns for part in ([entry] if entry in names else entry.split(","))]


@dataclass(frozen=True, eq=False)
class ArrayFile:
    """What one file holds. `X` is an array of any shape, or a (steps, channels) array for each recording."""

    name: str
    X: Array | list[Array]
    y: Array | pa.Array | None = None
    groups: Array | None = None
    rate: float | None = None
    channels: tuple[str, ...] | None = None
    is_sound: bool = False
    n_clipped: int = 0


@dataclass(kw_only=True)
class Contents:
    """A file's or folder's recordings, with the missing steps still in them."""

    name: str
    recordings: Recordings
    missing: Array
    """A mask of the steps at which some channel has no value."""
    clocks: Sequence[Clock] = ()
    breaks: dict[str, Array] = field(default_factory=dict)
    """For each other kind of break in a recording, in words, the steps that come after one."""
    rate: float | None = None
    """The rate that the file states."""
    is_sound: bool = False
    group_origin: str | None = None
    placement: Placement | None = None
    summary: list[str] = field(default_factory=list)
    """What was understood of the data, for training."""
    notes: list[str] = field(default_factory=list)
    """What any reader of the data should be told."""
