"""The benchmarks' data sets. docs/how-to/benchmarks.md says how the data folder is laid out."""

import gzip
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

IMAGES = "mnist", "fashion-mnist"
NOISY_TABLES = [
    f"noisy-tables/{name}"
    for name in (
        "adult",
        "attrition",
        "caravan",
        "diamonds",
        "flights",
        "lending-club",
        "mlc-churn",
        "phoneme",
        "wa-churn",
    )
]
REGRESSIONS = [
    f"regression/{name}" for name in ("concrete", "energy", "power-plant", "kin8nm", "california", "protein")
]
ANOMALIES = [f"anomaly/{name}" for name in ("thyroid", "annthyroid", "cardio", "shuttle")]


class TrainTest(NamedTuple):
    X_train: Any
    y_train: Any
    X_test: Any
    y_test: Any


def set_folder(name: str, data_folder: Path | str | None) -> Path:
    """The folder of a set such as "uci/letter", which is fetched if the data folder, by default "data", lacks it."""
    data_folder = Path(data_folder or "data")
    if (data_folder / name).is_dir():
        return data_folder / name
    from benchmarks.sources import fetch  # Not in the processes whose memory is measured.

    return fetch(name, data_folder)


def load(name: str, folder: Path | str | None) -> TrainTest:
    """`name` is "digits", or a path in the data folder such as "uci/letter". Images come as rows of bytes."""
    if name == "digits":
        X, y = load_digits(return_X_y=True)
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)
        return TrainTest(X_train, y_train, X_test, y_test)
    path = set_folder(name, folder)
    if name in IMAGES:
        return TrainTest(*_idx(path, "train"), *_idx(path, "t10k"))
    return TrainTest(*_csv(path, "train"), *_csv(path, "test"))


def as_bits(images: TrainTest) -> TrainTest:
    """Each pixel as 0 or 1."""
    X, y, X_test, y_test = images
    return TrainTest((X > 127).astype(np.uint8), y, (X_test > 127).astype(np.uint8), y_test)


def _idx(folder: Path, part: str) -> tuple[Any, Any]:
    def read(name: str, header: int) -> Any:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), dtype=np.uint8, offset=header).copy()

    return read(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 784), read(f"{part}-labels-idx1-ubyte.gz", 8)


def _csv(folder: Path, part: str) -> tuple[Any, Any]:
    """The last column is `label` or `target`, but for normal rows alone, which have neither."""
    table = pd.read_csv(min(folder.glob(f"{part}.csv*")))
    if table.columns[-1] not in ("label", "target"):
        return table, None
    return table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
