"""Accuracy against LUTs, beside conifer's boosted trees: `python -m benchmarks.hardware_peer DATA_FOLDER [PICTURE]`.

It needs GHDL, and the packages in requirements-hardware.txt. Each tool's settings are chosen on the same fifth of the
training rows, and then fitted to all of them. Both get inputs of one width, and go through one Yosys recipe.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from sklearn.model_selection import train_test_split

from benchmarks import boosted_trees, conifer_core
from benchmarks.datasets import TrainTest, load
from benchmarks.measuring import table
from ramnet import LearnedNTupleClassifier, Schema
from ramnet_hdl import Resources, synthesize
from ramnet_hdl.synthesis import count, map_verilog, mapped_cells

SIZES = {"Letter": ((2, 3, 5, 8, 16), (2000, 5000)), "Satimage": ((2, 4, 8, 16, 32), (600, 1800, 5000, 12_000))}
"""Our nodes for each class, and the most for the peer's rough size. For Letter at 12,000, Yosys needs over 3 GB."""
THRESHOLDS = None, 7, 15
CHECKED_ROWS = 20


class Point(NamedTuple):
    model: str
    accuracy: float
    used: Resources


Curves = dict[str, dict[str, list[Point]]]
"""By data set, then by tool."""


class Problem:
    """A data set as whole numbers, and its training rows split again into `tuning`."""

    def __init__(self, title: str, folder: str) -> None:
        X, y, X_test, y_test = load(f"uci/{title.lower()}", folder)
        classes, y = np.unique(y, return_inverse=True)
        self.split = TrainTest(
            np.asarray(X, np.uint8), y, np.asarray(X_test, np.uint8), np.searchsorted(classes, y_test)
        )
        X_fit, X_held, y_fit, y_held = train_test_split(*self.split[:2], test_size=0.2, stratify=y, random_state=0)
        self.tuning = TrainTest(X_fit, y_fit, X_held, y_held)
        self.input_bits = int(self.split.X_train.max()).bit_length()
        self.schema = Schema.uniform(X.shape[1], range(len(classes)), bits=self.input_bits)


def ours(task: Problem, sizes: tuple[int, ...]) -> Iterator[Point]:
    for size in sizes:
        n_nodes = size * len(task.schema.classes)
        learners = [LearnedNTupleClassifier(n_nodes, thresholds=each, schema=task.schema) for each in THRESHOLDS]
        best = max(learners, key=lambda learner: learner.fit(*task.tuning[:2]).score(*task.tuning[2:]))
        used = synthesize(best.fit(*task.split[:2]).network_, interface="plain").resources
        yield Point(f"{n_nodes} nodes", best.score(*task.split[2:]), used)


def peers(task: Problem, sizes: tuple[int, ...]) -> Iterator[Point]:
    def accuracy(ensemble: boosted_trees.Ensemble, split: TrainTest) -> float:
        return float((ensemble.scores(split.X_test).argmax(axis=1) == split.y_test).mean())

    tried = {
        ensemble.settings: (ensemble.size(task.input_bits), accuracy(ensemble, task.tuning))
        for ensemble in boosted_trees.candidates(*task.tuning[:2], task.input_bits, max(sizes))
    }
    bests = (max((each for each in tried if tried[each][0] <= size), key=lambda each: tried[each][1]) for size in sizes)
    for best in dict.fromkeys(bests):  # A larger size need not bring a better ensemble.
        ensemble = boosted_trees.fit(*task.split[:2], best)
        verilog = conifer_core.verilog(ensemble, task.split.X_test[:CHECKED_ROWS], task.input_bits)
        used = count(mapped_cells(map_verilog(verilog, conifer_core.TOP, "xilinx")))
        yield Point(str(best), accuracy(ensemble, task.split), used)


def rows(curves: Curves) -> Iterator[list[str]]:
    for title, tools in curves.items():
        for tool, points in tools.items():
            for point in points:
                enough = [our.used.luts for our in tools["ramnet"] if our.accuracy >= point.accuracy]
                share = "" if tool == "ramnet" else f"{min(enough) / point.used.luts:.2f}" if enough else "none"
                figures = f"{point.accuracy:.2%}", f"{point.used.luts:,}", f"{point.used.flip_flops:,}"
                yield [title, tool, point.model, *figures, share]


def plot(curves: Curves, path: str) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, (title, tools) in zip(figure.subplots(1, len(curves)), curves.items(), strict=True):
        for (tool, points), marker in zip(tools.items(), "os", strict=True):
            axes.plot([p.used.luts for p in points], [100 * p.accuracy for p in points], marker=marker, label=tool)
        axes.set(title=title, xscale="log", xlabel="LUTs (Yosys, Xilinx)", ylabel="Test accuracy (%)")
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.grid(alpha=0.3, which="both")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.savefig(path, dpi=100)


def main(folder: str, picture: str | None = None) -> None:
    curves: Curves = {}
    for title, (our_sizes, peer_sizes) in SIZES.items():
        task = Problem(title, folder)
        curves[title] = {"ramnet": list(ours(task, our_sizes)), "conifer": list(peers(task, peer_sizes))}
    table(["Data", "Tool", "Model", "Accuracy", "LUTs", "Flip-flops", "Our LUTs as a share"], rows(curves))
    if picture:
        plot(curves, picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
