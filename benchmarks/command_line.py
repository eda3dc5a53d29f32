"""For benchmarks that go through the `ramnet` command, as a user would."""

import contextlib
import io
import json
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.datasets import load
from ramnet_cli.main import app


def ramnet(*arguments: object) -> Any:
    """Run a command in this process, and give the figures that it prints."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        app([*map(str, arguments), "--json"], standalone_mode=False)
    return json.loads(printed.getvalue())


def tables(name: str, data_folder: str, folder: str) -> tuple[Path, Path]:
    """Write a data set as train.csv and test.csv."""
    X, y, X_test, y_test = load(name, data_folder)
    train, test = Path(folder, "train.csv"), Path(folder, "test.csv")
    for path, samples, labels in (train, X, y), (test, X_test, y_test):
        pd.DataFrame(samples).assign(label=labels).to_csv(path, index=False)
    return train, test
