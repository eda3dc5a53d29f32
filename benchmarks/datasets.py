"""The benchmarks' data sets. docs/how-to/benchmarks.md says how the data folder is laid out."""

import gzip
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml, load_digits
from sklearn.model_selection import train_test_split

from ramnet.errors import InputError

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
OPENML = {
    "mnist": (554, 60_000),
    "fashion-mnist": (40996, 60_000),
    "letter": (6, 16_000),
    "satimage": (182, 4435),
    "shuttle": (40685, 43_500),
    "ecoli": (39, None),
    "iris": (61, None),
    "vehicle": (54, None),
    "vowel": (307, None),
    "wine": (187, None),
}
"""The sets that are fetched when the folder lacks them: OpenML's number, and how many rows train if that is fixed."""


class TrainTest(NamedTuple):
    X_train: Any
    y_train: Any
    X_test: Any
    y_test: Any


def load(name: str, folder: Path | str | None) -> TrainTest:
    """`name` is "digits", or a path in the data folder such as "uci/letter". Images come as rows of bytes."""
    if name == "digits":
        X, y = load_digits(return_X_y=True)
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)
        return TrainTest(X_train, y_train, X_test, y_test)
    if folder is None or not (path := Path(folder, name)).is_dir():
        return _fetch(name)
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
    table = pd.read_csv(min(folder.glob(f"{part}.csv*")), float_precision="round_trip")
    if table.columns[-1] not in ("label", "target"):
        return table, None
    return table.iloc[:, :-1], table.iloc[:, -1].to_numpy()


def _fetch(name: str) -> TrainTest:
    if (title := name.rpartition("/")[2]) not in OPENML:
        raise InputError(f"{name} is not in the data folder, and has no public loader. See docs/how-to/benchmarks.md.")
    number, n_train = OPENML[title]
    table, labels = fetch_openml(data_id=number, return_X_y=True, as_frame=True)
    table = table.select_dtypes("number")  # Vowel names its speakers.
    if title == "satimage":  # OpenML has standardised its bytes. Their ranks are bytes too, in the same order.
        table = table.rank(method="dense").astype(np.uint8)
    X, y = table.to_numpy(), labels.to_numpy(dtype=str)
    if name in IMAGES:
        X, y = np.ascontiguousarray(X, dtype=np.uint8), y.astype(np.uint8)
    if n_train is None or name.startswith("uci-bthowen-split"):
        test, train = np.split(pd.Series(range(len(y))).sample(frac=1, random_state=123).to_numpy(), [len(y) // 3])
        return TrainTest(X[train], y[train], X[test], y[test])
    return TrainTest(X[:n_train], y[:n_train], X[n_train:], y[n_train:])
