"""Accuracy against LUTs, beside conifer's boosted trees: `python -m benchmarks.hardware_peer DATA_FOLDER [PICTURE]`.

It needs GHDL, and the packages in requirements-hardware.txt. Each tool's settings are chosen on the same fifth of the
training rows, and then fitted to all of them. Both get inputs of one width, and go through one Yosys recipe.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from pandas.api.types import is_numeric_dtype
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split

from benchmarks import boosted_trees, conifer_core
from benchmarks.datasets import TrainTest, load
from benchmarks.measuring import table
from ramnet import LearnedNTupleClassifier, LearnedNTupleRegressor, Schema
from ramnet.network import Array
from ramnet_hdl import Resources, synthesize
from ramnet_hdl.synthesis import count, map_verilog, mapped_cells

THRESHOLDS = None, 7, 15
CHECKED_ROWS = 20


class Point(NamedTuple):
    model: str
    figure: float
    used: Resources


Curves = dict["Problem", dict[str, list[Point]]]
"""By problem, then by tool."""


@dataclass(frozen=True)
class Problem:
    """A data set, our nodes in all, and the most for the peer's rough size. The figure is the accuracy."""

    name: str
    our_sizes: tuple[int, ...]
    peer_sizes: tuple[int, ...]
    figure_name: ClassVar[str] = "accuracy, %"
    entry_bits: ClassVar[int | None] = 1
    better: ClassVar[int] = 1
    """Whether a higher or a lower figure is."""
    grid: ClassVar[boosted_trees.Grid] = boosted_trees.Grid()

    @property
    def title(self) -> str:
        return self.name.rpartition("/")[2].capitalize()

    def prepared(self, data: TrainTest) -> TrainTest:
        """Columns as whole numbers, and targets as both tools take them."""
        classes, y = np.unique(data.y_train, return_inverse=True)
        X, X_test = np.asarray(data.X_train, np.uint8), np.asarray(data.X_test, np.uint8)
        return TrainTest(X, y, X_test, np.searchsorted(classes, data.y_test))

    def learner(self, n_nodes: int, thresholds: int | None, X: Array, y: Array) -> Any:
        schema = Schema.uniform(X.shape[1], range(y.max() + 1), bits=input_bits(X))
        return LearnedNTupleClassifier(n_nodes, entry_bits=self.entry_bits, thresholds=thresholds, schema=schema)

    def our_figure(self, learner: Any, X: Array, y: Array) -> float:
        return float(100 * learner.score(X, y))

    def peer_figure(self, ensemble: boosted_trees.Ensemble, X: Array, y: Array) -> float:
        return float(100 * (ensemble.scores(X).argmax(axis=1) == y).mean())


class NoisyProblem(Problem):
    figure_name, entry_bits = "AUC, %", None
    grid = boosted_trees.Grid(bins=(32, 256), leaf_bits=(3, 4, 6), most_rounds=64, objective="binary:logistic")

    def prepared(self, data: TrainTest) -> TrainTest:
        y, y_test = (labels == max(data.y_train) for labels in (data.y_train, data.y_test))
        return as_bytes(TrainTest(data.X_train, y.astype(int), data.X_test, y_test.astype(int)))

    def our_figure(self, learner: Any, X: Array, y: Array) -> float:
        return float(100 * roc_auc_score(y, learner.decision_function(X)))

    def peer_figure(self, ensemble: boosted_trees.Ensemble, X: Array, y: Array) -> float:
        return float(100 * roc_auc_score(y, ensemble.values(X)))


class Regression(Problem):
    figure_name, better = "RMSE, % of the spread", -1
    grid = boosted_trees.Grid(
        rates=(0.35, 0.7), least_gains=(0.2, 1), bins=(32, 256), leaf_bits=(5, 6, 8), most_rounds=64,
        objective="reg:squarederror",
    )  # fmt: skip

    def prepared(self, data: TrainTest) -> TrainTest:
        y, y_test = ((values - data.y_train.mean()) / data.y_train.std() for values in (data.y_train, data.y_test))
        return as_bytes(TrainTest(data.X_train, y, data.X_test, y_test))

    def learner(self, n_nodes: int, thresholds: int | None, X: Array, y: Array) -> Any:
        return LearnedNTupleRegressor(n_nodes, thresholds=thresholds)

    def our_figure(self, learner: Any, X: Array, y: Array) -> float:
        return float(100 * root_mean_squared_error(y, learner.predict(X)))

    def peer_figure(self, ensemble: boosted_trees.Ensemble, X: Array, y: Array) -> float:
        return float(100 * root_mean_squared_error(y, ensemble.values(X)))


PROBLEMS = [
    # For Letter at 12,000, Yosys needs over 3 GB.
    Problem("uci/letter", (52, 78, 130, 208, 416), (2000, 5000)),
    Problem("uci/satimage", (12, 24, 48, 96, 192), (600, 1800, 5000, 12_000)),
    NoisyProblem("noisy-tables/adult", (4, 8, 16, 32, 64), (600, 1800)),
    Regression("regression/california", (4, 8, 16, 32, 64), (1800, 5000)),
]


def input_bits(X: Array) -> int:
    return int(X.max()).bit_length()


def as_bytes(data: TrainTest) -> TrainTest:
    """Each column as its place among 255 quantiles. Categories, which conifer lacks, go by their mean target."""
    columns = []
    for name in data.X_train:
        both = data.X_train[name], data.X_test[name]
        if not is_numeric_dtype(both[0]):
            means = pd.Series(data.y_train).groupby(both[0].to_numpy()).mean()
            both = both[0].map(means), both[1].map(means)
        known = np.unique(both[0].dropna())
        edges = known[1:] if len(known) <= 255 else np.unique(np.nanquantile(both[0], np.arange(1, 255) / 255))
        columns.append([np.searchsorted(edges, each.to_numpy(float), side="right").astype(np.uint8) for each in both])
    X, X_test = map(np.column_stack, zip(*columns, strict=True))
    return TrainTest(X, data.y_train, X_test, data.y_test)


def ours(problem: Problem, data: TrainTest, tuning: TrainTest) -> Iterator[Point]:
    for size in problem.our_sizes:
        learners = [problem.learner(size, each, *data[:2]).fit(*tuning[:2]) for each in THRESHOLDS]
        best = max(learners, key=lambda learner: problem.better * problem.our_figure(learner, *tuning[2:]))
        network = best.fit(*data[:2]).network_
        model = f"{network.n_nodes} {'1-bit' if network.nodes[0].table.one_bit else 'signed'} nodes"
        yield Point(model, problem.our_figure(best, *data[2:]), synthesize(network, interface="plain").resources)


def peers(problem: Problem, data: TrainTest, tuning: TrainTest) -> Iterator[Point]:
    bits, sizes = input_bits(data.X_train), problem.peer_sizes
    tried = {
        ensemble.settings: (ensemble.size(bits), problem.better * problem.peer_figure(ensemble, *tuning[2:]))
        for ensemble in boosted_trees.candidates(*tuning[:2], bits, max(sizes), problem.grid)
    }
    bests = (max((each for each in tried if tried[each][0] <= size), key=lambda each: tried[each][1]) for size in sizes)
    for best in dict.fromkeys(bests):  # A larger size need not bring a better ensemble.
        ensemble = boosted_trees.fit(*data[:2], best)
        verilog = conifer_core.verilog(ensemble, data.X_test[:CHECKED_ROWS], bits)
        used = count(mapped_cells(map_verilog(verilog, conifer_core.TOP, "xilinx")))
        yield Point(str(best), problem.peer_figure(ensemble, *data[2:]), used)


def curves_of(problem: Problem, folder: str) -> dict[str, list[Point]]:
    data = problem.prepared(load(problem.name, folder))
    strata = None if isinstance(problem, Regression) else data.y_train
    X_fit, X_held, y_fit, y_held = train_test_split(*data[:2], test_size=0.2, stratify=strata, random_state=0)
    tuning = TrainTest(X_fit, y_fit, X_held, y_held)
    return {"ramnet": list(ours(problem, data, tuning)), "conifer": list(peers(problem, data, tuning))}


def rows(problem: Problem, tools: dict[str, list[Point]]) -> Iterator[list[str]]:
    for tool, points in tools.items():
        for point in points:
            enough = [our.used.luts for our in tools["ramnet"] if problem.better * (our.figure - point.figure) >= 0]
            share = "" if tool == "ramnet" else f"{min(enough) / point.used.luts:.2f}" if enough else "none"
            yield [
                tool,
                point.model,
                f"{point.figure:.2f}",
                f"{point.used.luts:,}",
                f"{point.used.flip_flops:,}",
                share,
            ]


def plot(curves: Curves, path: str) -> None:
    figure = Figure(figsize=(9, 6.4), layout="constrained")
    for axes, (problem, tools) in zip(figure.subplots(2, 2).flat, curves.items(), strict=True):
        for (tool, points), marker in zip(tools.items(), "os", strict=True):
            axes.plot([p.used.luts for p in points], [p.figure for p in points], marker=marker, label=tool)
        axes.set(title=problem.title, xscale="log", xlabel="LUTs (Yosys, Xilinx)", ylabel=f"Test {problem.figure_name}")
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.grid(alpha=0.3, which="both")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.savefig(path, dpi=100)


def main(folder: str, picture: str | None = None) -> None:
    curves: Curves = {}
    for problem in PROBLEMS:
        curves[problem] = curves_of(problem, folder)
        header = [problem.title, "Model", f"Test {problem.figure_name}", "LUTs", "Flip-flops", "Our LUTs as a share"]
        table(header, rows(problem, curves[problem]))
    if picture:
        plot(curves, picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
