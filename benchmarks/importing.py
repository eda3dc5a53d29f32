"""Models of CatBoost and torchlogix, trained here, imported and proved: `python -m benchmarks.importing DATA_FOLDER`.

The widths are chosen on the training rows. The answers are compared on the test rows, with those of the library itself.
"""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.metrics import root_mean_squared_error
from torchlogix.layers import FixedBinarization, GroupSum, LogicDense

from benchmarks.datasets import TrainTest, load
from benchmarks.measuring import table
from ramnet import Network
from ramnet.importing import from_catboost, from_torchlogix
from ramnet_hdl import estimate
from ramnet_sim import prove

PAGE = Path(__file__).parents[1] / "docs/how-to/import.md"
TREES, DEPTH, EPOCHS, BATCH_ROWS = 64, 6, 60, 64
LEAST_KEPT, MOST_RMSE_CHANGE = 0.995, 0.01
LEARNED_WIRES: dict[str, Any] = {"connections": "learnable", "connections_kwargs": {"num_candidates": 8}}
LOGIC_NETWORKS: dict[str, tuple[list[int], dict[str, Any]]] = {
    "2-input gates": ([800, 800, 800], {}),
    "4-input tables, learned wires": ([200, 100], {"lut_rank": 4, "parametrization": "warp"} | LEARNED_WIRES),
}
"""The nodes of each layer, and the options of all."""


def row(title: str, network: Network, kept: str, theirs: str, ours: str) -> list[object]:
    proof = prove(network)
    if proof.status != "proved":
        sys.exit(f"{title} was not proved: {proof.reason}")
    nodes = f"{network.n_nodes:,} of {network.notes['source_nodes']:,}"
    entry_bits = max(node.table.entry_bits for node in network.nodes)
    return [title, nodes, entry_bits, kept, theirs, ours, f"{estimate(network).luts:,}", f"{proof.seconds:.0f}"]


def class_row(title: str, network: Network, data: TrainTest, theirs: Any, least_kept: float) -> list[object]:
    ours = network.predict(data.X_test)
    if (kept := np.mean(ours == theirs)) < least_kept:
        sys.exit(f"{title} kept only {kept:.2%} of its answers.")
    return row(title, network, f"{kept:.2%}", *(f"{np.mean(each == data.y_test):.2%}" for each in (theirs, ours)))


def catboost_row(name: str, folder: str, path: Path) -> list[object]:
    X, y, X_test, y_test = load(name, folder)
    data, title = TrainTest(X.select_dtypes("number"), y, X_test.select_dtypes("number"), y_test), f"CatBoost, {name}"
    learner = CatBoostRegressor if name.startswith("regression") else CatBoostClassifier
    model = learner(iterations=TREES, depth=DEPTH, learning_rate=0.3, verbose=False, allow_writing_files=False)
    model.fit(data.X_train, y).save_model(str(path), format="json")
    network, theirs = from_catboost(path, data.X_train), model.predict(data.X_test).ravel()
    if learner is CatBoostClassifier:
        return class_row(title, network, data, theirs, LEAST_KEPT)
    before, after = (root_mean_squared_error(y_test, each) for each in (theirs, network.predict(data.X_test)))
    if abs(after / before - 1) > MOST_RMSE_CHANGE:
        sys.exit(f"{title} has an RMSE of {after:.4g}, where it had {before:.4g}.")
    return row(title, network, f"RMSE {after / before - 1:+.2%}", f"{before:.3f}", f"{after:.3f}")


def trained_logic(data: TrainTest, sizes: list[int], options: dict[str, Any]) -> Any:
    torch.manual_seed(0)
    X, y, thresholds = torch.tensor(data.X_train).float(), torch.tensor(data.y_train), [3.0, 7.0, 11.0]
    widths = [X.shape[1] * len(thresholds), *sizes]
    dense = [LogicDense(n_in, n_out, **options) for n_in, n_out in zip(widths, sizes, strict=False)]
    model = torch.nn.Sequential(FixedBinarization(thresholds), *dense, GroupSum(10, tau=sizes[-1] ** 0.5 / 5))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(X)).split(BATCH_ROWS):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(X[batch]), y[batch]).backward()
            optimizer.step()
    return model.eval()


def torchlogix_row(name: str, path: Path) -> list[object]:
    """It is saved by the very lines that the docs give."""
    data, page = load("digits", None), dict[str, Any]()
    model = trained_logic(data, *LOGIC_NETWORKS[name])
    exec(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[0], page)
    page["save_for_ramnet"](path, model, data.X_train.shape[1:])
    theirs = model(torch.tensor(data.X_test).float()).argmax(dim=1).numpy()
    return class_row(f"torchlogix, digits, {name}", from_torchlogix(path, data.X_train), data, theirs, 1)


def rows(folder: str, scratch: Path) -> Iterator[list[object]]:
    for name in LOGIC_NETWORKS:
        yield torchlogix_row(name, scratch / "logic.npz")
    for name in "regression/power-plant", "noisy-tables/adult", "uci/satimage":
        yield catboost_row(name, folder, scratch / "trees.json")


def main(folder: str) -> None:
    figures = ["Test answers kept", "Source's accuracy or RMSE", "Imported", "Estimated LUTs", "Seconds to prove"]
    with tempfile.TemporaryDirectory() as scratch:
        table(["Model", "Nodes", "Entry bits", *figures], rows(folder, Path(scratch)))


if __name__ == "__main__":
    main(*sys.argv[1:])
