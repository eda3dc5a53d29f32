"""How the time and memory of `fit` grow with the rows, on an idle machine: `python -m benchmarks.scaling DATA_FOLDER`.

The larger sets are ten copies of the rows, with each number moved by up to 1 so that they are not duplicates.
"""

import sys
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.datasets import load
from benchmarks.measuring import in_own_process, table
from ramnet.learn.methods import METHODS


def fit_seconds(method: str, name: str, folder: str, copies: int) -> float:
    X, y, _, _ = load(name, folder)
    n_rows, X, y = len(y), pd.concat([X] * copies, ignore_index=True), np.tile(y, copies)
    numbers = X.select_dtypes("number").columns
    X.loc[n_rows:, numbers] += np.random.default_rng(0).integers(-1, 2, (len(X) - n_rows, len(numbers)))
    X = X.to_numpy() if len(numbers) == X.shape[1] else X
    METHODS[method]().fit(X[:200], y[:200])  # Loads the compiled code.
    start = time.perf_counter()
    METHODS[method]().fit(X, y)
    return time.perf_counter() - start


def rows(folder: str) -> Iterator[list[str]]:
    for method in "learned", "ntuple", "bayes":
        for name in "uci/letter", "uci/shuttle", "noisy-tables/adult":
            (short, small), (long, large) = (
                in_own_process(partial(fit_seconds, method, name, folder, copies)) for copies in (1, 10)
            )
            yield [
                f"`{method}`, {name.rpartition('/')[2].title()}",
                f"{short:.2f}",
                f"{long / short:.1f}",
                f"{small:.0f}",
                f"{large / small:.1f}",
            ]


if __name__ == "__main__":
    table(
        ["", "Seconds", "Time at 10× rows ÷ time at 1×", "Peak MB", "Memory at 10× rows ÷ memory at 1×"],
        rows(*sys.argv[1:]),
    )
