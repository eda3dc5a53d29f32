"""The clock rate of a parallel MNIST core on an ECP5: `python -m benchmarks.clock DATA_FOLDER`."""

import sys

from benchmarks.datasets import load
from benchmarks.measuring import table
from benchmarks.models import model
from ramnet import Network
from ramnet_hdl import Options, synthesize
from ramnet_hdl.placement import place

MODEL = "mnist-130+120"
CORES = {
    "`plain`, `--levels 8`": Options(family="ecp5", interface="plain", levels=8),
    "`plain`, `--levels 1`": Options(family="ecp5", interface="plain", levels=1),
    "`axis`, 64 bits": Options(family="ecp5", bus_width=64),
}


def row(title: str, network: Network) -> list[object]:
    synthesis = synthesize(network, CORES[title])
    placement, used, manifest = place(synthesis), synthesis.resources, synthesis.manifest
    cells = [title, placement.part, f"{used.luts:,}", f"{used.flip_flops:,}", manifest.latency, manifest.interval]
    return [*cells, f"{placement.fmax_mhz:.0f}", f"{1000 * manifest.latency / placement.fmax_mhz:.0f}"]


def main(folder: str) -> None:
    network, (_, _, X, y) = model(MODEL, folder), load("mnist", folder)
    print(f"{MODEL}, seed 0, with its encoder: {(network.predict(X) == y).mean():.2%}")
    header = "Core", "Part", "LUTs", "Flip-flops", "Latency", "Interval", "Fmax, MHz", "Latency, ns"
    table(header, (row(title, network) for title in CORES))


if __name__ == "__main__":
    main(*sys.argv[1:])
