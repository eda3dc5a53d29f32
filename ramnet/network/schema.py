"""The schema: the input rules and the class list, which together fix the ports."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field, replace
from functools import cached_property
from itertools import cycle
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError, LimitError
from ramnet.integers import Array, Range, hull, smallest_dtype, width
from ramnet.network.columns import Table, as_table, column, find_columns, names_to_match
from ramnet.network.inputs import Converted, Input
from ramnet.network.labels import ClassList, Label, class_indices, in_order, label_array
from ramnet.stages.output import Task
from ramnet.windows import Windowing, Windows


@dataclass(frozen=True)
class PixelColumns:
    """Where an image lies in a row of a table: a column for each channel of each pixel, in the order of the stream.

    `positions` and `n_columns` are as in `Schema`. There are `names` if the table had a header.
    """

    positions: tuple[int, ...]
    n_columns: int
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        vars(self).update(positions=tuple(self.positions), names=tuple(self.names))


@dataclass(frozen=True)
class Schema:
    """What a model takes and what it answers: a rule for each input, and the list of classes.

    These fix a core's ports, so models of one schema can take each other's place. The schema also says where the inputs
    are found in a table. Training fits one to the data, unless you give your own.

    Parameters
    ----------
    inputs : sequence of Input
        In the order of the port.
    classes : sequence of numbers or text
        In the order of their indices: by value if all are numbers, and else as text. Only a classifier has any.
        Spare classes come after them; see `with_spare_classes`.
    targets : sequence of str
        For regression, the name of each value that is predicted. With no classes and no targets, the task is to detect
        anomalies.
    normal : sequence of numbers or text
        For anomalies, the labels that mean "normal" in labelled data, where the labels themselves do not say so.
    named : bool
        Whether a table that has column names is matched by name.
    positions, n_columns
        Any other table has `n_columns` columns, of which input i is number `positions[i]`. By default the columns
        are the inputs.
    label : str or int, or a sequence of them, optional
        The name of the training file's label column or, if it had no header, its position from 0. Several targets
        have one each.
    groups : sequence of str or int
        For a signal: the training file's columns whose changes end a recording, by name or, if it had no header, by
        position among the `n_columns`.
    windowing : Windowing, optional
        For a signal: how samples are cut from a recording. The inputs are then its channels, and a table's rows are
        time steps. For images that are convolved, the inputs are a pixel's channels.
    pixel_columns : PixelColumns, optional
        For such images, if they were the rows of a table in training.

    Examples
    --------
    >>> schema = Schema([Input("level", bits=12), Input("tilt", kind="real", fraction_bits=4)], ["good", "worn"])
    >>> converted = schema.convert([[5000, 1.5]])
    >>> converted.integers.tolist(), converted.saturated
    ([[4095, 24]], 1)
    """

    inputs: tuple[Input, ...]
    classes: tuple[Label, ...] = ()
    _: KW_ONLY
    targets: tuple[str, ...] = ()
    normal: tuple[Label, ...] = ()
    named: bool = True
    positions: tuple[int, ...] = ()
    n_columns: int = 0
    label: str | int | tuple[str | int, ...] | None = None
    groups: tuple[str | int, ...] = ()
    windowing: Windowing | None = None
    pixel_columns: PixelColumns | None = None
    spare_classes: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        classes = self.class_list
        object.__setattr__(self, "spare_classes", classes.n_spare)
        object.__setattr__(self, "inputs", tuple(self.inputs))
        object.__setattr__(self, "classes", classes)
        object.__setattr__(self, "targets", tuple(self.targets))
        object.__setattr__(self, "normal", tuple(self.normal))
        if isinstance(self.label, list):
            object.__setattr__(self, "label", tuple(self.label))
        object.__setattr__(self, "groups", tuple(self.groups))
        object.__setattr__(self, "positions", tuple(map(int, self.positions)) or tuple(range(len(self.inputs))))
        object.__setattr__(self, "n_columns", int(self.n_columns) or len(self.inputs))
        limits.check_columns(len(self.inputs))
        if self.n_columns > limits.MAX_TABLE_COLUMNS:
            raise LimitError(
                f"the schema takes tables of {self.n_columns:,} columns; the limit is {limits.MAX_TABLE_COLUMNS:,}. "
                "Leave out the columns that are no inputs."
            )
        limits.check_classes(len(classes))
        if not self.inputs:
            raise InputError("there are no input columns. A model needs at least one.")
        if self.windowing:
            limits.check_window(self.windowing.window, len(self.inputs))
        if self.pixel_columns and not (self.image_shape and len(self.flat.inputs) == self.sample_size):
            raise InputError("`pixel_columns` is for images, and must list a column for each channel of each pixel.")
        name, count = Counter(rule.name for rule in self.inputs).most_common(1)[0]
        if count > 1:
            raise InputError(f"column {name!r} appears {count} times. Give each column a name of its own.")
        inside = {position for position in self.positions if 0 <= position < self.n_columns}
        if not len(inside) == len(self.positions) == len(self.inputs):
            raise InputError(f"each input needs a position of its own among the {self.n_columns} columns.")
        if type(self.named) is not bool or not all(isinstance(each, str | int) for each in self.label_columns):
            raise InputError("`named` must be true or false, and `label` a column's name or position.")
        if not all(isinstance(each, str) or (type(each) is int and 0 <= each < self.n_columns) for each in self.groups):
            raise InputError("`groups` must list columns by name or by position.")
        if not all(isinstance(label, Label) for label in classes + self.normal):
            raise InputError("class labels must be numbers or text.")
        if len(classes) == 1:
            raise InputError("there is only 1 class. A classifier needs rows of at least two classes.")
        if classes.fixed != in_order(classes.fixed) or len(set(map(str, classes))) < len(classes):
            raise InputError(f"classes must be distinct and in order. List them as {list(in_order(classes.fixed))}.")
        limits.check_whole("the number of targets", len(self.targets), 0, limits.MAX_TARGETS)
        if classes and self.targets:
            raise InputError("a schema has classes or targets, and not both. Leave one of them out.")
        if not all(isinstance(name, str) for name in self.targets) or len(set(self.targets)) < len(self.targets):
            raise InputError("each target needs a name of its own, in text.")
        if self.normal and self.task != "anomaly":
            raise InputError("`normal` is for anomalies, whose schema has no classes and no targets. Leave it out.")
        if isinstance(self.label, tuple) and not 1 < len(self.label) == len(self.targets):
            raise InputError("`label` may be a list only for several targets, with a column for each.")

    @property
    def task(self) -> Task:
        """The task: "classification" if there are classes, "regression" if there are targets, and else "anomaly"."""
        return "classification" if self.classes else "regression" if self.targets else "anomaly"

    @property
    def image_shape(self) -> tuple[int, int, int] | None:
        """The height, the width and the channels of a sample, if it is an image that is convolved."""
        return (*self.windowing.image, self.n_columns) if self.windowing and self.windowing.image else None

    @property
    def is_signal(self) -> bool:
        """Whether the samples are windows that are cut from recordings."""
        return self.windowing is not None and self.windowing.image is None

    @property
    def sample_size(self) -> int:
        """The numbers in a row of an array."""
        return math.prod(self.image_shape or [self.n_columns])

    @cached_property
    def flat(self) -> Self:
        """The schema by which a table is read. For images it has an input for each channel of each pixel."""
        if self.image_shape is None:
            return self
        limits.check_columns(self.sample_size)
        table = self.pixel_columns or PixelColumns(tuple(range(self.sample_size)), self.sample_size)
        names = table.names or [f"x{index}" for index in range(self.sample_size)]
        inputs = tuple(replace(rule, name=name) for name, rule in zip(names, cycle(self.inputs)))
        layout: dict[str, Any] = {"positions": table.positions, "n_columns": table.n_columns}
        return replace(self, inputs=inputs, named=bool(table.names), windowing=None, pixel_columns=None, **layout)

    @property
    def class_list(self) -> ClassList:
        """`classes`, which say how many of them are spare, so that a schema that is made from them has those too."""
        return self.classes if isinstance(self.classes, ClassList) else ClassList(self.classes)

    def with_spare_classes(self, count: int) -> Self:
        """The schema with so many more classes, which a later model may name without changing the hash.

        >>> first = Schema.uniform(1, ["good", "worn"]).with_spare_classes(2)
        >>> later = first.with_classes_named(["cracked", "good"])
        >>> later.classes, later.hash == first.hash
        (('good', 'worn', 'cracked', 'spare 2'), True)
        """
        if not self.classes:
            raise InputError("only a classifier can have spare classes. Leave them out.")
        return replace(self, classes=self.class_list.with_spare(count))

    def with_classes_named(self, labels: Iterable[Label]) -> Self:
        """The schema in which each of these labels that was no class has taken the first free spare class."""
        return replace(self, classes=self.class_list.naming(labels))

    @property
    def label_columns(self) -> tuple[str | int, ...]:
        """`label`, as a tuple of any length."""
        return () if self.label is None else self.label if isinstance(self.label, tuple) else (self.label,)

    @property
    def label_positions(self) -> list[int]:
        """Those of the `label_columns` that are given by position."""
        return [column for column in self.label_columns if isinstance(column, int)]

    @classmethod
    def uniform(cls, n_inputs: int, classes: Sequence[Label] = (), *, targets: Sequence[str] = (), **rule: Any) -> Self:
        """Unnamed columns that share one rule: `Schema.uniform(784, range(10), bits=8)`."""
        limits.check_columns(n_inputs)
        inputs = tuple(Input(f"x{i}", **rule) for i in range(n_inputs))
        return cls(inputs, _as_tuple(classes), targets=tuple(targets), named=False)

    @classmethod
    def of_ranges(cls, ranges: Sequence[Range], classes: Sequence[Label], targets: Sequence[str] = ()) -> Self:
        """Unnamed columns of whole numbers, each with the narrowest type that holds its range."""
        inputs = [
            Input(f"x{i}", bits=max(width(lowest, highest), 2), signed=lowest < 0)
            for i, (lowest, highest) in enumerate(ranges)
        ]
        return cls(tuple(inputs), _as_tuple(classes), targets=tuple(targets), named=False)

    def select(self, inputs: Sequence[int]) -> Self:
        """The schema with only these inputs on the port. It still takes the same tables."""
        return replace(
            self, inputs=tuple(self.inputs[i] for i in inputs), positions=tuple(self.positions[i] for i in inputs)
        )

    @cached_property
    def hash(self) -> str:
        """SHA-256, in hex, of the input rules, the classes or targets, and a signal's windowing.

        Spare classes count, but their names do not.
        """
        classes = [*map(str, self.class_list.fixed), *[None] * self.spare_classes]
        ports: list[Any] = [[asdict(rule) for rule in self.inputs], classes]
        if self.targets:
            ports.append(self.targets)
        if self.windowing:
            ports.append(self.windowing.to_dict())
        return hashlib.sha256(json.dumps(ports, sort_keys=True).encode()).hexdigest()

    @cached_property
    def titles(self) -> list[str]:
        """What a user calls each input: its name or, in a file with no header, its column's position from 1."""
        if self.named:
            return [rule.name for rule in self.inputs]
        labels = [] if self.image_shape else self.label_positions
        others = [at for at in range(self.n_columns + len(labels)) if at not in labels]
        return [str(others[position] + 1) for position in self.positions]

    @cached_property
    def ranges(self) -> list[tuple[int, int]]:
        """The lowest and highest integer that the port can carry for each input."""
        return [(rule.lowest, rule.highest) for rule in self.inputs]

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of the port's integers. It is `object` only when unsigned 64-bit inputs meet signed ones."""
        return smallest_dtype(*hull(self.ranges))

    def class_indices(self, labels: ArrayLike, *, allow_unknown: bool = False) -> Array:
        """Each label's class index; `1`, `1.0` and `"1"` all find the same class. An allowed unknown one is -1."""
        return class_indices(self.classes, labels, allow_unknown=allow_unknown)

    def labels(self, indices: ArrayLike) -> Array:
        """The label of each class index."""
        return np.take(label_array(self.classes), np.asarray(indices))

    def locate(self, table: Table) -> Sequence[int]:
        """Where each input is among the table's columns."""
        if self.named and (names := names_to_match(table, self.titles)) is not None:
            return find_columns(self.titles, names)
        if table.shape[1] != self.n_columns:
            raise InputError(
                f"the data has {table.shape[1]} columns, but the model takes {self.n_columns}. "
                "Give the columns that it was trained on, in the same order."
            )
        return self.positions

    def convert(self, X: Table) -> Converted:
        """Raw columns as the port's (samples, inputs) integers, with counts of the values that had to change.

        The integers of a signal are `Windows`, which `cut` finds in `X`.
        """
        if self.windowing is None:
            return self.convert_rows(X)
        windows = self.cut(X)
        converted = self.convert_rows(windows.signal)
        return converted._replace(integers=cast(Array, replace(windows, signal=converted.integers)))

    def cut(self, X: Table) -> Windows:
        """The windows of a signal, which may be given in any of these ways.

        - `Windows`, or an array of (recordings, steps, channels). Each recording gives the windows that fit in it.
        - A table of (steps, channels), which is one recording.
        - If there is one channel, also (recordings, steps) or (steps,).

        Images are `Windows`, or an array or a table with an image in each row, flattened or not.
        """
        if self.windowing is None:
            raise InputError("this model takes rows of a table, not windows of a signal.")
        if isinstance(X, Windows):
            if X.length != self.windowing.window:
                raise InputError(f"the windows have {X.length:,} steps, but the model takes {self.windowing.window:,}.")
            return X
        if self.image_shape:
            is_like_training = self.pixel_columns and hasattr(X, "iloc")
            return Windows.of_images(X.iloc[:, list(self.flat.locate(X))] if is_like_training else X, self.image_shape)
        if np.ndim(X) == 3:
            return Windows.cut(X, self.windowing)
        table = as_table(np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X)
        has_named_channels = self.named and names_to_match(table, self.titles) is not None
        if self.n_columns == 1 and table.shape[1] > 1 and not has_named_channels:
            return Windows.cut(np.asarray(table)[:, :, None], self.windowing)
        return Windows(table, self.windowing.starts_or_refuse(len(table)), self.windowing.window)

    def convert_rows(self, X: Table) -> Converted:
        """`convert` for each row of a table, also where rows are the time steps of a signal."""
        table = as_table(X)
        positions = self.locate(table)
        kind = table.dtype.kind if isinstance(table, np.ndarray) else "O"
        groups = self._integer_groups if kind in "biu" else self._float_groups if kind == "f" else None
        if groups and len(groups) == 1 and self.is_whole_table:
            return groups[0][0].convert(table)
        if groups:
            parts = [(members, rule.convert(table[:, columns])) for rule, members, columns in groups]
        else:
            parts = [(i, rule.convert(column(table, positions[i]))) for i, rule in enumerate(self.inputs)]
        integers = np.empty((len(table), len(self.inputs)), dtype=self.dtype)
        for members, part in parts:
            integers[:, members] = part.integers
        return Converted(integers, *(sum(counts) for counts in zip(*(part[1:] for _, part in parts), strict=True)))

    @cached_property
    def is_whole_table(self) -> bool:
        """Whether the inputs are all of a table's columns, in their order."""
        return self.positions == tuple(range(self.n_columns))

    @cached_property
    def only_saturates_bytes(self) -> bool:
        """Whether the input rules leave a table of bytes as it is, but for lowering values that are too high."""
        unscaled = all(rule.is_quantity and not rule.fraction_bits for rule in self.inputs)
        return self.is_whole_table and self.dtype == np.uint8 and unscaled

    @cached_property
    def _integer_groups(self) -> list[tuple[Input, Any, Array]]:
        return self._group(lambda rule: rule.missing is None)

    @cached_property
    def _float_groups(self) -> list[tuple[Input, Any, Array]]:
        return self._group(lambda rule: rule.missing)

    def _group(self, on_missing: Callable[[Input], object]) -> list[tuple[Input, Any, Array]]:
        """Inputs that one rule can convert together, so that an image takes one step: rule, inputs, columns."""
        groups: dict[object, list[int]] = {}
        for index, rule in enumerate(self.inputs):
            key = rule.kind, rule.bits, rule.signed, rule.fraction_bits, rule.categories, on_missing(rule)
            groups.setdefault(key, []).append(index)
        positions = np.array(self.positions)
        return [(self.inputs[members[0]], members, positions[members]) for members in groups.values()]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as in a model file or a `--schema` file."""
        data = asdict(self) | {"classes": tuple(self.classes)}
        if self.windowing is None:
            del data["windowing"]  # The hash of a model for tables was fixed before there were signals.
        else:
            data["windowing"] = self.windowing.to_dict()
        for name in ("groups", "targets", "normal", "pixel_columns", "spare_classes"):
            if not data[name]:
                del data[name]
        return data

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`. Fields that have a default may be left out, and classes may come in any order.

        Only the spare classes, which are the last `spare_classes` of them, keep their places.
        """
        try:
            inputs = tuple(Input(**rule) for rule in data["inputs"])
            windowing = Windowing(**data["windowing"]) if data.get("windowing") else None
            fields = dict(data)
            if data.get("pixel_columns"):
                fields["pixel_columns"] = PixelColumns(**data["pixel_columns"])
            given = ClassList(fields.get("classes", ()), fields.pop("spare_classes", 0))
            classes = ClassList(in_order(given.fixed) + given[len(given.fixed) :], given.n_spare)
            fields.update(inputs=inputs, classes=classes, windowing=windowing)
            return cls(**fields)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f'the schema is malformed ({error}). It needs "inputs", a list of rules with names, and '
                '"classes" or, for regression, "targets".'
            ) from error


def _as_tuple(classes: Sequence[Label]) -> tuple[Label, ...]:
    """A `ClassList` stays one."""
    return classes if isinstance(classes, tuple) else tuple(classes)
