"""MNIST's accuracy against the LUTs of the whole core: `python -m benchmarks.area DATA_FOLDER [MODEL ...]`.

Each core takes an image of raw pixels every clock, and is mapped by Yosys's Xilinx recipe.
"""

import sys
from statistics import mean

from benchmarks.datasets import load
from benchmarks.measuring import table
from benchmarks.models import model
from ramnet_hdl import synthesize

MODELS = "mnist-130+120", "mnist-260+105", "mnist-1000+570", "mnist-270"


def row(name: str, folder: str) -> list[object]:
    networks, (_, _, X, y) = [model(name, folder, seed) for seed in range(3)], load("mnist", folder)
    accuracies = [100 * (network.predict(X) == y).mean() for network in networks]
    cores = [synthesize(network, interface="plain") for network in networks]
    luts = [core.resources.luts for core in cores]
    return [
        name,
        f"{mean(accuracies):.2f}%",
        f"{mean(luts):,.0f}",
        f"{mean(core.resources.flip_flops for core in cores):,.0f}",
        max(core.manifest.latency for core in cores),
        "; ".join(f"{accuracy:.2f}% in {count:,}" for accuracy, count in zip(accuracies, luts, strict=True)),
    ]


def main(folder: str, *names: str) -> None:
    header = "Model", "Test accuracy", "LUTs", "Flip-flops", "Latency", "Seeds 0, 1, 2"
    table(header, (row(name, folder) for name in names or MODELS))


if __name__ == "__main__":
    main(*sys.argv[1:])
