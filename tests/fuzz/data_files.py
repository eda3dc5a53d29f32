"""Small whole data files of every format, as named arrays and a function that writes them."""

import gzip
import io
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import scipy.io
import soundfile
from PIL import Image

from tests.fuzz.damage import unzipped, zipped

N_ROWS, WINDOW = 48, 4
_rng = np.random.default_rng(0)


class File(NamedTuple):
    write: Callable[[dict], bytes]
    arrays: dict


class Data(NamedTuple):
    """The `files` by their paths. They are read as one folder, or else the first is read with `labels` beside it."""

    files: dict[str, File]
    options: dict


def _written(save, *arguments, **options):
    save(buffer := io.BytesIO(), *arguments, **options)
    return buffer.getvalue()


def _rows(columns):
    return list(zip(*(column.tolist() for column in columns.values()), strict=False))


def csv(columns, separator=",", point=".", *, header=True, above="", encoding="utf-8"):
    rows = [list(columns)] * header + _rows(columns)
    text = "".join(separator.join(str(cell).replace(".", point) for cell in row) + "\n" for row in rows)
    return (above + text).encode(encoding)


def gzipped_csv(columns):
    return gzip.compress(csv(columns), mtime=0)


def excel(columns):
    book = openpyxl.Workbook()
    for row in [list(columns), *_rows(columns)]:
        book.active.append(row)
    members = unzipped(_written(book.save))
    del members["docProps/core.xml"], members["xl/theme/theme1.xml"]  # One has the time, and the other is only large.
    return zipped(members)


def parquet(columns, **options):
    return _written(lambda buffer: pyarrow.parquet.write_table(pa.table(columns), buffer, **options))


def arff(columns):
    def kind(column):
        return "{" + ",".join(np.unique(column)) + "}" if column.dtype.kind == "U" else "numeric"

    attributes = "".join(f"@attribute {name} {kind(column)}\n" for name, column in columns.items())
    return csv(columns, header=False, above=f"% parts\n@relation parts\n{attributes}@data\n")


def libsvm(columns):
    rows = ([label, *(f"{at}:{cell}" for at, cell in enumerate(cells, 1) if cell)] for *cells, label in _rows(columns))
    return "".join(" ".join(map(str, row)) + "\n" for row in rows).encode()


def ts(arrays):
    cases = (":".join(",".join(map(str, channel)) for channel in case.T) for case in arrays["X"])
    lines = [f"{case}:{label}\n" for case, label in zip(cases, arrays["y"], strict=False)]
    return "".join(["@problemName taps\n@timeStamps false\n@classLabel true a b\n@data\n", *lines]).encode()


def npy(arrays):
    return _written(np.save, *arrays.values())


def npz(arrays):
    return zipped({f"{name}.npy": _written(np.save, array) for name, array in arrays.items()})


def idx(arrays):
    [array] = arrays.values()
    code = {"u1": 0x08, "i1": 0x09, "i2": 0x0B, "f4": 0x0D, "f8": 0x0E}[array.dtype.str[1:]]
    big_endian = np.array(array.shape, ">u4").tobytes() + array.astype(array.dtype.newbyteorder(">")).tobytes()
    return bytes([0, 0, code, array.ndim]) + big_endian


def matlab(arrays, *, as_struct=False, **options):
    if as_struct:  # Its text is a cell array.
        arrays = {"run": {name: each.astype(object) if name == "y" else each for name, each in arrays.items()}}
    return b"MATLAB 5.0 MAT-file".ljust(116) + _written(scipy.io.savemat, arrays, **options)[116:]


def sound(arrays, format, subtype):
    return _written(soundfile.write, arrays["samples"], int(arrays["rate"]), subtype, format=format)


def picture(arrays, format, mode=None):
    image, exif = Image.fromarray(arrays["pixels"]), Image.Exif()
    exif[0x0112] = 3  # The picture is upside down.
    return _written((image.convert(mode) if mode else image).save, format, exif=exif)


def _one(name, write, arrays, labels=None, **options):
    return Data({name: File(write, arrays)} | ({"labels": File(*labels)} if labels else {}), options)


def _classes(suffix, write, make_arrays, **options):
    paths = [f"{label}/{number}.{suffix}" for label in ("good", "worn") for number in range(2)]
    return Data({path: File(write, make_arrays()) for path in paths}, options)


def _numbers(*shape, dtype="u1"):
    return _rng.integers(100, size=shape).astype(dtype)


def _channels():
    return {"ax": _numbers(N_ROWS, dtype="i2"), "ay": _rng.normal(size=N_ROWS).round(2)}


def _clip(n_channels):
    return {"samples": _rng.uniform(-0.9, 0.9, (N_ROWS, n_channels)), "rate": np.array(8000)}


STEPS = np.arange(N_ROWS)
LABELS, IN_RUNS = np.resize(["good", "worn", "worn"], N_ROWS), np.repeat(["good", "worn"], N_ROWS // 2)
NUMBERS = _channels() | {"label": LABELS}
TABLE = {"id": STEPS + 1, "subject": STEPS // 12, "finish": _rng.choice(["matt", "gloss"], N_ROWS)} | NUMBERS
VALUES = _channels() | {"target": _rng.normal(size=N_ROWS).round(3)}
LOG = {"time_ms": 20 * STEPS, "subject": STEPS // 16} | _channels() | {"label": IN_RUNS}
DATED = {"date": np.datetime64("2024-05-06T07:08:09.000") + 20 * STEPS} | _channels() | {"label": IN_RUNS}
TIMED = {"clock": np.array([f"07:08:{step:02}.5" for step in STEPS])} | _channels() | {"label": IN_RUNS}
ROWS = {"X": _numbers(N_ROWS, 3), "y": LABELS, "groups": STEPS // 12}
SIGNALS = {"X": _numbers(6, 8, 2, dtype="i2"), "y": LABELS[:6], "groups": STEPS[:6] // 2, "rate": np.array(50)}
VARIABLES = {"t": STEPS / 50} | _channels() | {"y": IN_RUNS}
IMAGES = {"X": _numbers(6, 4, 4, 3), "y": LABELS[:6]}
PIXELS = {f"pixel{at}": _numbers(N_ROWS) for at in range(4)} | {"label": LABELS}
PICTURES = [
    ("png", "L"), ("png", "P"), ("png", "RGBA"), ("png", "I;16"), ("jpeg", "RGB"), ("jpeg", "CMYK"), ("gif", "P"),
    ("bmp", "RGB"), ("ppm", "L"), ("ppm", "1"), ("tiff", "RGB"), ("tiff", "F"), ("webp", "RGB"),
]  # fmt: skip
SOUNDS = [("wav", "PCM_16", 1), ("wav", "PCM_U8", 1), ("wav", "PCM_24", 2), ("wav", "FLOAT", 1), ("flac", "PCM_16", 2)]
REGRESSION, ANOMALY = {"task": "regression"}, {"task": "anomaly"}

DATA = {
    "delimited": [
        _one("t.csv", csv, TABLE),
        _one("t.csv", csv, TABLE | {"label": IN_RUNS}, **ANOMALY),
        _one("t.csv", csv, VALUES, **REGRESSION),
        _one("t.csv", csv, _channels(), **ANOMALY),
        _one("t.csv", csv, DATED),
        _one("t.csv", partial(csv, separator=";", point=",", above="Parts\n\n"), TABLE),
        _one("t.txt", partial(csv, separator=" ", header=False, above="# parts\n"), NUMBERS),
        _one("t.txt", partial(csv, separator="\t", encoding="utf-16"), NUMBERS),
        _one("t.csv.gz", gzipped_csv, NUMBERS),
        _one("t.csv", csv, _channels(), (csv, {"label": LABELS})),
        _one("t.csv", csv, _channels(), (csv, {"mass": VALUES["target"], "size": VALUES["ay"]}), **REGRESSION),
    ],
    "table-folders": [_classes("csv", csv, _channels), _classes("csv", csv, _channels, window=WINDOW)],
    "excel": [_one("t.xlsx", excel, {name: column[::4] for name, column in each.items()}) for each in (TABLE, DATED)],
    "parquet": [
        _one("t.parquet", parquet, TABLE),
        _one("t.parquet", partial(parquet, compression="none", store_schema=False), VALUES, **REGRESSION),
        _one("t.parquet", partial(parquet, compression="none", use_dictionary=False), DATED, window=WINDOW),
    ],
    "arff": [_one("t.arff", arff, TABLE)],
    "libsvm": [_one("t.svm", libsvm, NUMBERS)],
    "ts": [_one("t.ts", ts, SIGNALS, window=None), _one("t.ts", ts, SIGNALS)],
    "arrays": [
        _one("t.npz", npz, ROWS),
        _one("t.npz", npz, ROWS, drop=["1"]),
        _one("t.npz", npz, ROWS | {"y": VALUES["target"]}, **REGRESSION),
        _one("t.npy", npy, {"X": _numbers(N_ROWS, 3, dtype="f4")}, (npy, {"y": LABELS})),
        _one("t.npy", npy, {"X": _numbers(N_ROWS, 3)}, **ANOMALY),
        _one("t.npy", npy, {"X": np.column_stack([ROWS["X"], STEPS % 2])}, label="last"),
        _one("t-idx3-ubyte", idx, {"X": _numbers(6, 4, 4)}, (idx, {"y": _numbers(6) % 2})),
    ],
    "logs": [
        _one("t.csv", csv, LOG, window=WINDOW),
        _one("t.csv", csv, LOG, window=WINDOW, **ANOMALY),
        _one("t.csv", csv, DATED, window=WINDOW),
        _one("t.csv", csv, TIMED, window=WINDOW),
        _one("t.csv", csv, {"seq": STEPS} | VALUES, window=WINDOW, **REGRESSION),
        _one("t.csv", partial(csv, header=False), _channels(), (csv, {"label": IN_RUNS}), window=WINDOW),
    ],
    "signal-arrays": [
        _one("t.npz", npz, SIGNALS, window=WINDOW),
        _one("t.npz", npz, SIGNALS | {"y": VALUES["target"][:6]}, window=WINDOW, **REGRESSION),
        _one("t.npz", npz, VARIABLES, window=WINDOW),
        _one("t.npy", npy, {"X": _numbers(N_ROWS, 2)}, window=WINDOW, **ANOMALY),
        _classes("npy", npy, lambda: {"X": _numbers(N_ROWS, 2, dtype="f4")}, window=WINDOW),
    ],
    "matlab": [
        _one("t.mat", matlab, SIGNALS, window=WINDOW),
        _one("t.mat", partial(matlab, do_compression=True), VARIABLES, window=WINDOW),
        _one("t.mat", partial(matlab, as_struct=True), SIGNALS, window=WINDOW),
    ],
    "sound": [
        _classes(suffix, partial(sound, format=suffix, subtype=subtype), partial(_clip, n_channels), window=window)
        for suffix, subtype, n_channels in SOUNDS
        for window in (None, WINDOW)
    ],
    "pictures": [
        _classes(suffix, partial(picture, format=suffix, mode=mode), lambda: {"pixels": _numbers(4, 4, 3)}, **options)
        for suffix, mode in PICTURES
        for options in ({}, {"shape": None})
    ],
    "image-arrays": [
        _one("t.npz", npz, IMAGES, shape=None),
        _one("t.npz", npz, IMAGES | {"X": _numbers(6, 16, dtype="f4")}, shape=(4, 4)),
        _one("t.csv", csv, PIXELS, shape=(2, 2)),
    ],
}
"""By target. The options `window` and `shape` choose the readers of signals and of images to convolve."""
