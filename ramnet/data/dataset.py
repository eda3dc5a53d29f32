"""What the readers return."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ramnet.network import Array, Schema
from ramnet.network.columns import Table


@dataclass(frozen=True)
class Placement:
    """Where a data set's columns lie in its file. The fields are those of `Schema`."""

    named: bool
    positions: tuple[int, ...]
    n_columns: int
    label: str | int | None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples `X`, as a DataFrame or a 2-D array, and their labels `y`, which are empty unless they were asked for."""

    X: Table
    y: Array
    summary: tuple[str, ...] = ()
    """What was understood of the file, in lines for the user."""
    image_shape: tuple[int, ...] | None = None
    files: tuple[str, ...] = ()
    """For images, the file of each sample."""
    placement: Placement | None = None
    ids: tuple[tuple[str, Array], ...] = ()
    """Columns that tell the samples apart, each with its name, if any were asked for."""

    def placed(self, schema: Schema) -> Schema:
        """A schema that was fitted on `X`, as one that takes files like this one, left-out columns and all."""
        if (place := self.placement) is None:
            return schema
        positions = tuple(place.positions[position] for position in schema.positions)
        return replace(schema, named=place.named, positions=positions, n_columns=place.n_columns, label=place.label)


@dataclass(frozen=True, eq=False)
class Scan:
    """A training file that has been read through once, and can be read again in chunks."""

    sample: Dataset
    """Rows drawn evenly, and rows that show every class and each column's extremes, categories and gaps."""
    n_rows: int
    chunks: Callable[[], Iterator[tuple[Table, Array]]]
    """Yields (X, y) for all rows in order, with the sample's column types."""

    @property
    def complete(self) -> bool:
        """Whether the sample is the whole file."""
        return len(self.sample.X) == self.n_rows
