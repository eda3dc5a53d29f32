"""The exported C model of each method, on all of MNIST's test set: `python -m benchmarks.c_model DATA_FOLDER`."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.datasets import load
from benchmarks.measuring import table
from benchmarks.models import model
from ramnet.learn.methods import METHODS
from ramnet.network import Array, Network
from ramnet_hdl import tools
from ramnet_sim import export_model

STRICT = ["-std=c99", "-O1", "-Wall", "-Wextra", "-Werror", "-pedantic"]
SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
MAIN = """
#include <stdio.h>
#include "ramnet_core.h"

int main(void) {
    FILE *pixels = fopen("pixels", "rb"), *answers = fopen("answers", "wb");
    double raw[RAMNET_CORE_INPUTS];
    ramnet_core_input inputs[RAMNET_CORE_INPUTS];
    int32_t answer[1 + RAMNET_CORE_CLASSES];
    while (fread(raw, sizeof raw, 1, pixels)) {
        ramnet_core_convert(raw, inputs, NULL);
        ramnet_core_scores(inputs, answer + 1);
        answer[0] = (int32_t)ramnet_core_decide(answer + 1);
        fwrite(answer, sizeof answer, 1, answers);
    }
    return fclose(pixels) | fclose(answers);
}
"""


def mismatches(network: Network, X: Array, folder: Path) -> int:
    X.astype(np.float64).tofile(folder / "pixels")
    (folder / "main.c").write_text(MAIN)
    export_model(network, folder, "c")
    tools.run("cc", [*STRICT, *SANITIZED, "main.c", "ramnet_core.c", "-o", "main"], cwd=folder)
    # The model has no heap, and the leak check cannot run in some containers.
    tools.run(folder / "main", cwd=folder, env={"ASAN_OPTIONS": "detect_leaks=0"})
    answers = np.fromfile(folder / "answers", dtype=np.int32).reshape(len(X), -1)
    scores = network.reference_scores(network.integers(X))
    return int((answers != np.c_[scores.argmax(axis=1), scores]).any(axis=1).sum())


def rows(data_folder: str, folder: Path) -> Iterator[list[object]]:
    X, y, X_test, _ = load("mnist", data_folder)
    for method, learner in METHODS.items():
        network = model("mnist-1000", data_folder) if method == "learned" else learner().fit(X, y).network_
        wrong = mismatches(network, X_test, folder)
        yield [f"`{method}`", f"{network.n_nodes:,}", f"{len(X_test):,}", wrong]
        if wrong:
            sys.exit("The C model differs from the reference.")


def main(data_folder: str) -> None:
    with tempfile.TemporaryDirectory(prefix="ramnet-") as folder:
        table(["Method", "Nodes", "Images", "Mismatches in class or any score"], rows(data_folder, Path(folder)))


if __name__ == "__main__":
    main(*sys.argv[1:])
