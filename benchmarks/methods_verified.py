"""Train each method on real data, and verify its core: `python -m benchmarks.methods_verified DATA_FOLDER`."""

import sys
import tempfile
from pathlib import Path

from benchmarks.command_line import ramnet, tables
from benchmarks.measuring import table

CASES = [
    ("uci/vehicle", "--method ntuple --tuple-size 6 --mapping information"),
    ("uci/letter", "--method ntuple --alphabet 16 --tuple-size 2"),
    ("uci/wine", "--method bayes --tuple-size 4"),
    ("uci/vehicle", "--method bloom --tuple-size 20 --entries 256"),
    ("uci/wine", "--method template"),
    ("mass-spectra", "--method bayes --select information:16 --thresholds 3"),
    ("archaeometry/romano-british-glass", "--method ntuple --project 2 --scaling fisher"),
    ("digits", "--method ntuple --tuple-size 28 --thresholds 3,7,11 --bleach 1"),
    ("digits", "--method ntuple --tuple-size 12 --thresholds 3,7,11 --bleach sample"),
    ("digits", "--method ntuple --tuple-size 28 --thresholds 3,7,11 --bleach sample"),
    ("uci/vehicle", "--method cluswisard --max-clusters 4"),
]


def row(name: str, options: str, data_folder: str) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="ramnet-") as folder:
        (train, test), model = tables(name, data_folder, folder), Path(folder, "model.ramnet")
        accuracy = ramnet("train", train, "-o", model, "--test", test, *options.split())["accuracy"]
        report = ramnet("verify", model, test)
    counts = (f"{report[key]:,}" for key in ("data_vectors", "vectors", "mismatches"))
    return [name, f"`{options}`", f"{accuracy:.1%}", *counts]


def main(data_folder: str) -> None:
    header = "Data", "`ramnet train`", "Test accuracy", "Test rows", "All vectors", "Mismatches"
    table(header, (row(*case, data_folder) for case in CASES))


if __name__ == "__main__":
    main(*sys.argv[1:])
