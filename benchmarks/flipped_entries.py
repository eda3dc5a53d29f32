"""Whether `verify` alone catches any flipped table bit of the digits core: `python -m benchmarks.flipped_entries`.

A flipped entry changes a score of each sample that reads it, and `verify` compares every score. So it is enough that
its vectors read every entry that any input can. Some that only one vector reads are then really flipped.
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.datasets import load
from benchmarks.measuring import table
from ramnet import LearnedNTupleClassifier, Network, Node
from ramnet.network import Array
from ramnet_hdl import Options
from ramnet_sim import VerificationFailed, verify
from ramnet_sim.signoff import faults
from ramnet_sim.vectors import directed

FLIPS = 3


def digits_model() -> Network:
    """The model of `ramnet demo`."""
    X, y, _, _ = load("digits", None)
    return LearnedNTupleClassifier(entry_bits=1).fit(X.astype(np.uint8), y).network_


def reachable(network: Network, node: Node, bits: Array) -> set[int]:
    """A node's addresses, by trying each value of each pixel. `bits[v]` is the encoding of pixels that are all v."""
    wires = np.array(node.wires)
    parts, pixels = bits[:, wires] << np.arange(len(wires)), network.encoder.sources[wires]
    return set(map(sum, product(*(set(parts[:, pixels == pixel].sum(axis=1).tolist()) for pixel in set(pixels)))))


def is_caught(network: Network, index: int, row: int) -> bool:
    with tempfile.TemporaryDirectory(prefix="ramnet-") as folder:
        faults.write_impostor(network, faults.flipped_entry(network, index, row), Path(folder), Options())
        try:
            return not verify(network, rtl=folder).passed
        except VerificationFailed as failure:
            return "differs" in str(failure)


def main() -> None:
    network = digits_model()
    vectors = directed(network).integers
    sweep = network.encoder.apply(np.arange(256, dtype=np.uint8)[:, None].repeat(len(network.schema.inputs), axis=1))
    bits, reads = network.encoder.apply(vectors), dict[tuple[int, int], int]()
    for index, node in enumerate(network.nodes):
        counts = np.bincount(node.addresses(bits).astype(int), minlength=node.table.n_rows)
        reads |= {(index, row): counts[row] for row in reachable(network, node, sweep)}
    rarest = sorted(reads, key=reads.__getitem__)[:FLIPS]
    read, caught = np.count_nonzero(list(reads.values())), sum(is_caught(network, *entry) for entry in rarest)
    figures = len(vectors), network.table_bits, len(reads), read, len(rarest), caught
    header = "Vectors", "Table entries", "Reachable", "Read", "Rarest flipped in the Verilog", "Caught"
    table(header, [[f"{figure:,}" for figure in figures]])
    if read < len(reads) or caught < len(rarest):
        sys.exit("A flipped bit can go unnoticed.")


if __name__ == "__main__":
    main()
