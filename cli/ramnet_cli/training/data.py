"""From the user's files to a schema and rows of integers."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ramnet import InputError, Network, Schema, Windows
from ramnet.data import (
    Dataset,
    Scan,
    TextOptions,
    read_images,
    read_recordings,
    read_samples,
    read_training,
    scan_training,
)
from ramnet.data.goal import Goal
from ramnet.data.labels import some
from ramnet.data.signals.opening import holds_clips
from ramnet.data.signals.shapes import may_be_signal
from ramnet.data.targets import target_bands
from ramnet.features.choice import choose_columns
from ramnet.learn.counting import CountingClassifier
from ramnet.learn.estimator import NetworkEstimator, Rows
from ramnet.network import Array
from ramnet.network.columns import find_columns
from ramnet.network.normal import normal_labels
from ramnet.stages.output import Task
from ramnet_cli.console import progress_bar, say, say_changes, say_notes

SMALLEST_PHOTOGRAPH = 16


@dataclass(frozen=True)
class TrainingFile:
    """The options that say what to read."""

    path: Path
    _: KW_ONLY
    label: str | None = None
    labels: Path | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    columns: Sequence[str] = ()
    schema: Path | None = None
    like: Path | None = None
    select: str | None = None
    image_shape: str | None = None
    group: str | None = None
    text: TextOptions | None = None
    input_bits: int | None = None
    signed: bool = False
    window: int | None = None
    hop: int | None = None
    rate: float | None = None
    task: Task | None = None
    normal: Sequence[str] = ()
    spare_classes: int = 0
    convolve: bool = False

    @cached_property
    def goal(self) -> Goal:
        """The task and the normal labels: by the options, or else by the fixed schema."""
        goal = Goal.of(self.fixed_schema(), self.task, self.normal)
        if self.schema and goal.task == "anomaly" and self.task is None:
            raise InputError(
                f'{self.schema} lists neither "classes" nor "targets". Add one of them, or give --task anomaly.'
            )
        return goal

    @cached_property
    def is_signal(self) -> bool:
        """Whether the data is recordings: by the options, by the fixed schema, or as clips."""
        if (fixed := self.fixed_schema()) and (fixed.windowing or self.like):
            return fixed.is_signal
        return not self.convolve and (self.window is not None or holds_clips(self.path, self.text))

    @cached_property
    def convolves(self) -> bool:
        """Whether the data is images to convolve: by the option, or by the fixed schema."""
        if (fixed := self.fixed_schema()) is None:
            return self.convolve
        if self.convolve and not fixed.image_shape:
            flag = "--like" if self.like else "--schema"
            raise InputError(
                f"{self.like or self.schema} is not for images to convolve. Leave out {flag} or --convolve."
            )
        return fixed.image_shape is not None

    def check(self) -> None:
        """Refuse options that contradict each other."""
        if self.schema and self.like:
            raise InputError("--schema and --like both fix the schema. Give one of them.")
        if (self.schema or self.like) and (self.drop or self.columns or self.select):
            raise InputError("a fixed schema says which columns are used. Leave out --drop, --columns and --select.")
        if (self.schema or self.like) and (self.input_bits or self.signed):
            raise InputError("a fixed schema gives each input its width. Leave out --input-bits and --signed.")
        if self.like and self.spare_classes:
            raise InputError("--like keeps the model's classes, the spare ones too. Leave out --spare-classes.")

    def check_kind_of_data(self) -> None:
        """Refuse options that do not apply to this task, or to a table, a signal or images."""
        if self.select and self.goal.task == "anomaly":
            raise InputError(
                "--select does not apply to --task anomaly, which has no label to select by. Use --columns."
            )
        if self.convolves:
            given = {"--window": self.window, "--hop": self.hop, "--rate": self.rate, "--select": self.select}
            for flag, setting in (given | {"--columns": self.columns or None}).items():
                if setting is not None:
                    raise InputError(f"{flag} does not apply to images that are convolved. Leave it out.")
        elif self.is_signal:
            for flag, value in {"--select": self.select, "--image-shape": self.image_shape}.items():
                if value is not None:
                    raise InputError(f"{flag} does not apply to a signal. Leave it out; --columns chooses channels.")
        elif self.like and self.window is not None:
            raise InputError(f"{self.like} takes single rows, not windows. Leave out --window or --like.")
        elif self.hop is not None or self.rate is not None:
            raise InputError("--hop and --rate describe a signal. Give --window too, or leave them out.")

    def fixed_schema(self) -> Schema | None:
        self.check()
        if self.like:
            return Network.load(self.like).schema
        try:
            stated = json.loads(self.schema.read_bytes()) if self.schema else None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{self.schema} is not JSON ({error}). docs/reference/model.md shows a schema file."
            ) from error
        return Schema.from_dict(stated) if self.schema else None  # type: ignore[arg-type]

    def scan(self, schema: Schema | None, *, in_chunks: bool) -> Scan:
        read: Callable[..., Scan | Dataset] = scan_training if in_chunks else read_training
        if self.is_signal:
            read = partial(read_recordings, window=self.window, hop=self.hop, rate=self.rate, columns=self.columns)
        elif self.convolves:
            read = partial(read_images, shape=_shape(self.image_shape) if self.image_shape else None)
        with progress_bar() as progress:
            data = read(
                self.path, label=self.label, labels=self.labels, group=self.group, drop=self.drop, keep=self.keep,
                task=self.task, normal=self.normal, schema=schema, text=self.text, progress=progress,
            )  # fmt: skip
        return data if isinstance(data, Scan) else Scan.of(data)


class Part(NamedTuple):
    """Rows in the order of their file, and a number for each one's group if there are groups."""

    rows: Rows
    groups: Array | None


@dataclass(frozen=True)
class TrainingData:
    schema: Schema
    """The schema to save, which takes files like the training file."""
    rows: Rows
    """All rows or, if there are `parts`, a sample."""
    groups: Array | None
    """A number for the group of each of `rows`."""
    parts: Callable[[], Iterator[Part]] | None
    n_rows: int
    image_shape: tuple[int, ...] | None
    """If the inputs are the pixels of an image. Those of a model that convolves are a pixel's channels."""
    source: TrainingFile

    @classmethod
    def read(cls, source: TrainingFile, learner: NetworkEstimator) -> Self:
        source.check_kind_of_data()
        fixed = source.fixed_schema()
        scan = source.scan(fixed, in_chunks=isinstance(learner, CountingClassifier))
        data = scan.sample
        for line in data.summary:
            say(line)
        if source.convolves:
            data = replace(data, X=Windows.of_images(data.X, data.X.shape[1:]), image_shape=None)
        schema = _name_new_classes(fixed, data) if fixed else _fit_schema(source, data, learner)
        if source.spare_classes:
            schema = schema.with_spare_classes(source.spare_classes)
        if data.windowing:
            schema = replace(schema, windowing=data.windowing)
        elif data.image_shape and may_be_signal(data) and not (fixed or source.image_shape):
            steps, width = data.image_shape
            say(
                f"note: the samples are taken for images. If they are signals of {width} channels, use --window {steps}"
            )
        elif _are_photographs(data.image_shape) and not fixed:
            say("note: for photographs, --convolve takes longer but is usually far more accurate")
        converted = schema.convert(data.X)
        if scan.complete:
            say_changes(converted)
        shape = _shape(source.image_shape) if source.image_shape and not source.convolves else data.image_shape
        if shape and math.prod(shape) != len(schema.inputs):
            if source.image_shape:
                raise InputError(f"images of {source.image_shape} do not make up the {len(schema.inputs)} inputs.")
            shape = None
        placed = data.placed(schema)
        if fixed and source.label and schema.flat.named and not source.label.isdecimal() and len(schema.targets) < 2:
            placed = replace(placed, label=source.label)
        numbers: dict[str, int] = {}

        def numbered(groups: Array | None) -> Array | None:
            return None if groups is None else np.array([numbers.setdefault(each, len(numbers)) for each in groups])

        def parts() -> Iterator[Part]:
            return (Part(Rows.of(schema, part.X, part.y), numbered(part.groups)) for part in scan.parts())

        rows = Rows(converted.integers, _targets(schema, data))
        return cls(placed, rows, numbered(data.groups), None if scan.complete else parts, scan.n_rows, shape, source)

    def read_test(self, path: Path | None, labels: Path | None) -> Dataset | None:
        """Another labelled file. It is read before training, so that a fault in it costs no time."""
        if path is None and labels:
            raise InputError(f"{labels} would label no samples. Give its --test or --validation file too.")
        if path is None:
            return None
        label = self.source.label if self.schema.label is None and labels is None else None
        data = read_samples(path, self.schema, label=label, labels=labels, need_labels=True, text=self.source.text)
        say_notes(data.summary if data.windowing else ())
        if self.schema.task == "anomaly":
            normal_labels(set(data.y.tolist()), self.schema.normal)  # Refuses labels that do not say.
        return data

    def read_validation(self, path: Path | None, labels: Path | None) -> Rows | None:
        """Another file's rows, to tune on. For anomalies, only the normal ones."""
        if (data := self.read_test(path, labels)) is None:
            return None
        rows = Rows(self.schema.convert(data.X).integers, _targets(self.schema, data))
        if self.schema.task != "anomaly" or not len(data.y):
            return rows
        normal = set(normal_labels(set(data.y.tolist()), self.schema.normal))
        if not normal:
            raise InputError(f"{path} has no normal samples to set the threshold on. Give a file that has some.")
        return rows.take(np.flatnonzero([label in normal for label in data.y.tolist()]))


def _are_photographs(shape: tuple[int, ...] | None) -> bool:
    return shape is not None and shape[2:] == (3,) and min(shape[:2]) >= SMALLEST_PHOTOGRAPH


def _targets(schema: Schema, data: Dataset) -> Array:
    """What `Rows` has for the schema's task."""
    if schema.classes:
        return schema.class_indices(data.y)
    return data.y.reshape(len(data.y), -1) if schema.targets else np.zeros(len(data.X), dtype=np.int64)


def _name_new_classes(schema: Schema, data: Dataset) -> Schema:
    if not schema.spare_classes:
        return schema
    named = schema.with_classes_named(data.y.tolist())
    for index, (old, new) in enumerate(zip(schema.classes, named.classes, strict=True)):
        if new != old:
            say(f"note: the new class {new!r} takes the place of {old}, with index {index}")
    return named


def _fit_schema(source: TrainingFile, data: Dataset, learner: NetworkEstimator) -> Schema:
    if data.windowing:  # The reader has chosen the channels.
        return learner.fit_schema(data.X, data.y, input_bits=source.input_bits, signed=source.signed)
    schema = learner.fit_schema(data.X, data.y)
    if source.columns:
        schema = schema.select(_named_inputs(source.columns, data.placed(schema)))
    if source.select:
        method, _, count = source.select.rpartition(":")
        if not count.isdecimal() or not method:
            raise InputError(f"--select is {source.select!r}. Give a method and a count, such as information:16.")
        classes = target_bands(data.y) if schema.targets else schema.class_indices(data.y)
        schema = schema.select(choose_columns(method, int(count), schema, schema.convert(data.X).integers, classes))
        say(f"selected: {some(data.placed(schema).titles, 20)}")
    if source.input_bits or source.signed:
        # Only the columns that stay have to fit the converter's width.
        used = list(schema.positions)
        X = data.X[:, used] if isinstance(data.X, np.ndarray) else data.X.iloc[:, used]
        rules = learner.fit_schema(X, data.y, input_bits=source.input_bits, signed=source.signed).inputs
        schema = replace(
            schema, inputs=tuple(replace(new, name=old.name) for new, old in zip(rules, schema.inputs, strict=True))
        )
    return schema


def _named_inputs(choices: Sequence[str], schema: Schema) -> list[int]:
    """Inputs by name, or by their column's position from 1 in the file if it has no header."""
    names = schema.titles
    wanted = [part for choice in choices for part in ([choice] if choice in names else choice.split(","))]
    return sorted(find_columns(list(dict.fromkeys(wanted)), names))


def _shape(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d{1,6}([xX×]\d{1,6}){1,2}", text):
        raise InputError(f"--image-shape is {text!r}. Give height and width, such as 28x28, or 32x32x3 for colour.")
    return tuple(map(int, re.findall(r"\d+", text)))
