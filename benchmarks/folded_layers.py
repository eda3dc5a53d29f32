"""LUT networks of several layers on the iCEBreaker: what they take, beside the estimate.

python -m benchmarks.folded_layers

The networks have the shapes that difflogic and DWN give for MNIST. Their wiring and tables are random, since a folded
core's size and speed follow from the shape.
"""

import tempfile
from collections.abc import Sequence

import numpy as np

from benchmarks.measuring import table
from ramnet import Encoder, Network, Node, Schema
from ramnet_boards import build, choose, virtual_board
from ramnet_boards.checking import check_answers
from ramnet_hdl import estimate
from ramnet_hdl.folded import FoldedDesign
from ramnet_hdl.synthesis import synthesize

N_PIXELS, N_CLASSES, SAMPLES = 784, 10, 20
SHAPES = [([1000, 1000, 1000], 2, [127]), ([400, 200], 6, [63, 127, 191])]
"""The nodes of each layer, the wires of a node, and the thresholds of a pixel."""


def lut_network(sizes: Sequence[int], n_wires: int, thresholds: Sequence[int]) -> Network:
    """Half of each table is ones. The last layer is cut into a group for each class."""
    rng, encoder = np.random.default_rng(0), Encoder.thermometer([thresholds] * N_PIXELS)
    layers = [
        [Node(rng.choice(n_bits, n_wires, replace=False), rng.permutation(1 << n_wires) % 2) for _ in range(size)]
        for n_bits, size in zip([len(encoder), *sizes], sizes, strict=False)
    ]
    nodes = [Node(node.wires, node.table, vote=i * N_CLASSES // sizes[-1]) for i, node in enumerate(layers.pop())]
    return Network(Schema.uniform(N_PIXELS, range(N_CLASSES)), encoder, nodes, hidden=layers)


def row(sizes: Sequence[int], n_wires: int, thresholds: Sequence[int]) -> list[object]:
    network = lut_network(sizes, n_wires, thresholds)
    choice = choose(network, "icebreaker")
    with tempfile.TemporaryDirectory() as folder:
        figures = build(choice, folder).figures()
    with virtual_board(choice.gateware()) as board, board.connect(network) as host:
        images = np.random.default_rng(1).integers(256, size=(SAMPLES, N_PIXELS))
        mismatches = check_answers(host, images, scores=True).mismatches
    guess, used = estimate(network, choice.options), synthesize(network, choice.options).resources
    return [
        f"{' + '.join(f'{size:,}' for size in sizes)} nodes of {n_wires} wires",
        f"{used.luts:,} ({guess.luts:,})",
        f"{used.block_rams} ({guess.block_rams})",
        f"{FoldedDesign(network, choice.options).interval:,}",
        f"{figures['logic']['used']:,}",
        f"{figures['block_rams']['used']} ({choice.resources.block_rams})",
        figures["fmax_mhz"],
        f"{mismatches} in {SAMPLES}",
    ]


def main() -> None:
    core, board = ["Core's LUTs", "Its block RAMs", "Clocks a sample"], ["Board's logic cells", "Its block RAMs"]
    table(["Network", *core, *board, "Fmax, MHz", "Mismatches"], (row(*shape) for shape in SHAPES))


if __name__ == "__main__":
    main()
