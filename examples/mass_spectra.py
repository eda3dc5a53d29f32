"""Compound classes from mass spectra: rank the masses, keep 64, train, and verify the core.

Run it with `python examples/mass_spectra.py FOLDER`. FOLDER has train.csv and test.csv, with a column of intensities
for each mass and the class in `label`. docs/how-to/features.md shows the results for spectra from MassBank.
"""

import argparse
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ramnet import LearnedNTupleClassifier, Library
from ramnet.features.choice import column_scores, select_columns
from ramnet.schema_fitting import fit_schema
from ramnet_hdl import estimate, generate
from ramnet_sim import verify
from ramnet_sim.simulators import Simulator


def draw(X: pd.DataFrame, y: pd.Series, kept: list[str], path: Path) -> None:
    schema, masses = fit_schema(X, y), np.arange(1, X.shape[1] + 1)
    information = column_scores("information", schema, schema.convert(X).integers, schema.class_indices(y))
    figure, chosen = Figure(figsize=(8, 3), layout="constrained"), X.columns.isin(kept)
    axes = figure.add_subplot(xlabel="m/z", ylabel="bits", title="What each mass says about the compound's class")
    for members, colour, name in (~chosen, "0.75", "left off the port"), (chosen, "C0", "kept"):
        axes.vlines(masses[members], 0, information[members], colour, linewidth=1, label=name)
    axes.set_ylim(0)
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output", "-o", type=Path, default=Path("spectra"), help="for the model, core and picture")
    parser.add_argument("--keep", type=int, default=64, help="masses on the port")
    parser.add_argument("--nodes", type=int, default=200)
    parser.add_argument("--simulator", choices=get_args(Simulator), default="verilator")
    given = parser.parse_args()
    X, X_test = (pd.read_csv(given.folder / name) for name in ("train.csv", "test.csv"))
    y, y_test = X.pop("label"), X_test.pop("label")

    # The chemist's first resort: code each mass as peak or no peak, and look up the nearest known spectrum.
    for distance in "hamming", "tanimoto":
        nearest = Library(X > 0, distance).search(X_test > 0).indices[:, 0]
        print(f"nearest spectrum by {distance} distance: {np.mean(y.to_numpy()[nearest] == y_test):.1%}")

    # A schema that keeps some columns still takes the whole table; only the port shrinks.
    for schema in None, select_columns(X, y, "information", given.keep):
        learner = LearnedNTupleClassifier(given.nodes, entry_bits=1, schema=schema).fit(X, y)
        network = learner.network_
        size = f"{len(network.schema.inputs)} masses, {network.n_nodes} nodes"
        print(f"{size}: {learner.score(X_test, y_test):.1%}, an estimated {estimate(network).luts:,} LUTs")

    network.save(given.output / "spectra.ramnet")
    draw(X, y, network.schema.titles, given.output / "masses.png")
    generate(network, given.output, name="spectra")
    report = verify(network, X_test, rtl=given.output, simulator=given.simulator)
    print(f"{report.data_vectors} test spectra among {report.vectors:,} vectors, {report.mismatches} mismatches")


if __name__ == "__main__":
    main()
