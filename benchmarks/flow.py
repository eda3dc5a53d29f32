"""Real data through `train`, `evaluate`, `generate` and `verify`: `python -m benchmarks.flow DATA_FOLDER`."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import models
from benchmarks.command_line import ramnet, tables
from benchmarks.measuring import table

SETS = "mnist", "uci/letter", "mass-spectra"
LEARNED = "mnist-270", "mnist-1000", "mnist-260+105", "mnist-1000+570"


def verified(model: Path, test: Path) -> list[str]:
    rtl = test.with_name("rtl")
    ramnet("generate", model, "-o", rtl)
    accuracy, report = ramnet("evaluate", model, test)["accuracy"], ramnet("verify", model, test, "--rtl", rtl)
    return [f"{accuracy:.2%}", *(f"{report[key]:,}" for key in ("data_vectors", "vectors", "mismatches"))]


def rows(folder: str) -> Iterator[list[str]]:
    for name in SETS:
        with tempfile.TemporaryDirectory(prefix="ramnet-") as scratch:
            (train, test), model = tables(name, folder, scratch), Path(scratch, "model.ramnet")
            for method in "ntuple", "bayes":
                ramnet("train", train, "-o", model, "--method", method)
                yield [f"{name}, `{method}`", *verified(model, test)]
            for learned in LEARNED if name == "mnist" else ():
                models.model(learned, folder)
                yield [learned, *verified(models.path(learned), test)]


if __name__ == "__main__":
    table(["Model", "Test accuracy", "Test rows", "All vectors", "Mismatches"], rows(*sys.argv[1:]))
