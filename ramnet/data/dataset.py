"""What the readers return."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from ramnet.data.signals.recordings import Recordings
from ramnet.network import Array, Schema
from ramnet.network.columns import Table
from ramnet.network.labels import Label
from ramnet.network.schema import PixelColumns
from ramnet.windows import Windowing


@dataclass(frozen=True)
class Placement:
    """Where a data set's columns lie in its file. The fields are those of `Schema`."""

    named: bool
    positions: tuple[int, ...]
    n_columns: int
    label: str | int | tuple[str | int, ...] | None
    groups: tuple[str | int, ...] = ()
    pixel_columns: PixelColumns | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples that were read from a file, with their labels and groups. Pass `X` and `y` to an estimator's `fit`.

    Attributes
    ----------
    X : DataFrame, array or Windows
        A row or, for a signal, a window for each sample, in the order of the file. Images to convolve are an array of
        (images, height, width, channels).
    y : array
        The labels, or a regression's floats: (rows,) for one target, and (rows, targets) for several. It is empty
        unless they were asked for, and also for anomalies in training, or in a file with no labels.
    summary : tuple of str
        What was understood of the file, in lines for the user.
    image_shape : tuple of int or None
        The shape of a sample, if the samples are images.
    files : tuple of str
        For images, the file of each sample.
    placement : Placement or None
        Where the columns of `X` lie in the file; see `placed`.
    groups : array or None
        The subject, machine or recording of each sample, to pass to an estimator's `fit`.
    ids : tuple of (str, array)
        Columns that tell the samples apart, each with its name, if any were asked for. For a signal the last two are
        `recording` and `start`.
    recordings : Recordings or None
        For a signal, the unbroken stretches that the windows lie in.
    windowing : Windowing or None
        For a signal, how the windows were cut; and that of the images from `read_images`.
    targets, normal : tuple
        In training: the names of a regression's targets, and the normal labels that a detector should remember.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ramnet.data import read_training
    >>> _ = Path("walks.csv").write_text("who,rms,label\\nann,0.2,still\\nann,1.5,walk\\nbo,0.3,still\\n")
    >>> data = read_training("walks.csv", group="who")
    >>> list(data.X.columns), data.y.tolist(), data.groups.tolist()
    (['rms'], ['still', 'walk', 'still'], ['ann', 'ann', 'bo'])
    """

    X: Table
    y: Array
    summary: tuple[str, ...] = ()
    image_shape: tuple[int, ...] | None = None
    files: tuple[str, ...] = ()
    placement: Placement | None = None
    groups: Array | None = None
    ids: tuple[tuple[str, Array], ...] = ()
    recordings: Recordings | None = None
    windowing: Windowing | None = None
    targets: tuple[str, ...] = ()
    normal: tuple[Label, ...] = ()

    def placed(self, schema: Schema) -> Schema:
        """A schema that was fitted on `X`, as one that takes files like this one, left-out columns and all."""
        if self.targets or self.normal:
            schema = replace(schema, targets=self.targets, normal=self.normal)
        if self.windowing:
            schema = replace(schema, windowing=self.windowing)
        if (place := self.placement) is None:
            return schema
        positions = tuple(place.positions[position] for position in schema.positions)
        return replace(schema, **{**vars(place), "positions": positions})


@dataclass(frozen=True, eq=False)
class Scan:
    """A training file that has been read through once, and can be read again in chunks.

    Attributes
    ----------
    sample : Dataset
        Rows drawn evenly, and rows that show every class and each column's extremes, categories and missing values.
    n_rows : int
        The rows in the whole file.
    parts : callable
        Yields a `Dataset` for each chunk of the file, in order, with the sample's column types.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ramnet.data import scan_training
    >>> _ = Path("walks.csv").write_text("rms,label\\n0.2,still\\n1.5,walk\\n0.3,still\\n")
    >>> scan = scan_training("walks.csv")
    >>> scan.n_rows, scan.complete, [len(X) for X, y in scan.chunks()]
    (3, True, [3])
    """

    sample: Dataset
    n_rows: int
    parts: Callable[[], Iterator[Dataset]]

    @classmethod
    def of(cls, whole: Dataset) -> Self:
        """The scan of a file that has been read whole."""
        return cls(whole, len(whole.X), lambda: iter([whole]))

    def chunks(self) -> Iterator[tuple[Table, Array]]:
        """The `X` and `y` of each of the `parts`."""
        return ((part.X, part.y) for part in self.parts())

    @property
    def complete(self) -> bool:
        """Whether the sample is the whole file."""
        return len(self.sample.X) == self.n_rows
