"""The readers of data, as `train`, `evaluate`, `predict` and `search` use them."""

from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np

from ramnet import Windows
from ramnet.data import TextOptions, read_images, read_recordings, read_samples, read_training, scan_training
from ramnet.data.patterns import Patterns
from ramnet.schema_fitting import fit_schema
from tests.fuzz.cases import damaged_somehow
from tests.fuzz.damage import damaged_arrays, damaged_file

TEXT_OPTIONS = [
    *(TextOptions(header=header, skip=skip) for header in (True, False, None) for skip in (None, 0, 1, 47)),
    *(TextOptions(separator=separator) for separator in " ,.é"),
    *(TextOptions(encoding=encoding) for encoding in ("cp1252", "utf-16-le", "utf-7")),
]
"""What a user may say about a file, rightly or not."""


def _train(path, options, schema=None, read_rows=read_training):
    """All that `train` does before it learns. It gives the schema that the model would have."""
    read = read_recordings if "window" in options else read_images if "shape" in options else read_rows
    data = read(path, schema=schema, **options)
    X = Windows.of_images(data.X, data.X.shape[1:]) if "shape" in options else data.X
    if schema is None:
        is_classifier = "task" not in options
        schema = replace(fit_schema(X, data.y if is_classifier else None), windowing=data.windowing)
    assert len(schema.convert(X).integers) == len(data.X) > 0
    assert len(data.y) == (0 if options.get("task") == "anomaly" else len(data.X))
    if schema.classes:
        schema.class_indices(data.y)
    return data.placed(schema)


def _in_chunks(path, **options):
    scan = scan_training(path, **options)
    assert sum(len(X) for X, _ in scan.chunks()) == scan.n_rows
    return scan.sample


def _score(path, options, schema, *, need_labels):
    data = read_samples(path, schema, labels=options.get("labels"), text=options.get("text"), need_labels=need_labels)
    integers = np.asarray(schema.convert(data.X).integers)
    assert len(integers) == len(data.X) > 0
    assert len(data.y) == len(data.X) or not (need_labels and schema.task != "anomaly")


class _Written:
    """Data whose files are on disk, whole."""

    def __init__(self, data, folder):
        self.files, self.options = {folder / name: file for name, file in data.files.items()}, dict(data.options)
        self.whole = {path: file.write(file.arrays) for path, file in self.files.items()}
        self.restore()
        self.path = folder if "/" in next(iter(data.files)) else next(iter(self.files))
        if "labels" in data.files:
            self.options["labels"] = folder / "labels"
        try:
            self.schema = _train(self.path, self.options)
            _score(self.path, self.options, self.schema, need_labels=True)
        except ValueError as error:
            raise AssertionError("the whole file is not read") from error

    def restore(self):
        for path, contents in self.whole.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)

    def damage(self, rng):
        self.restore()
        path, file = rng.choice(list(self.files.items()))

        def write(arrays):
            return self.whole[path] if arrays is file.arrays else file.write(arrays)

        path.write_bytes(damaged_somehow(rng, write, file.arrays, damaged_arrays, damaged_file))


@contextmanager
def reader_target(choices, folder):
    @cache
    def written(index):
        return _Written(choices[index], folder / str(index))

    def case(rng):
        data = written(rng.randrange(len(choices)))
        data.damage(rng)
        path, options, schema = data.path, data.options, data.schema
        if rng.random() < 0.1:
            options = options | {"text": rng.choice(TEXT_OPTIONS)}
        match rng.choice(
            ["train"] * 4 + ["train in chunks", "train like", "evaluate", "evaluate", "predict", "search"]
        ):
            case "train in chunks":
                _train(path, options, read_rows=_in_chunks)
            case "train like" if "drop" not in options:
                _train(path, options, schema)
            case "evaluate":
                _score(path, options, schema, need_labels=True)
            case "predict":
                _score(path, options, schema, need_labels=False)
            case "search" if not options:
                Patterns.read(path).queries(path)
            case _:
                _train(path, options)

    yield case
