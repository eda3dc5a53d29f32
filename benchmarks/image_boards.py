"""A model of Fashion-MNIST on a ULX3S, from raw pixels: `python -m benchmarks.image_boards DATA_FOLDER`."""

import sys
import tempfile

import numpy as np

from benchmarks.images import CASES, load, model
from benchmarks.measuring import table
from ramnet.network import Array, Network
from ramnet_boards import build, choose, virtual_board
from ramnet_boards.checking import check_answers

NAME, BOARD = "fashion-mnist-small", "ulx3s"
SIMULATED_IMAGES = 200
HEADER = "Model", "Board", "Accuracy", "Logic cells", "Block RAMs", "Fmax, MHz", "Clocks for a pixel", "Mismatches"


def measure(network: Network, images: Array, labels: Array) -> list[object]:
    """The accuracy is the model's, on all the images. Those that are simulated are spread over them."""
    choice = choose(network, BOARD)
    print(f"{choice}: about {choice.resources}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as bitstream:
        figures = build(choice, bitstream).figures()
    picked = np.linspace(0, len(images) - 1, SIMULATED_IMAGES).astype(int)
    with virtual_board(choice.gateware()) as board, board.connect(network) as host:
        checked = check_answers(host, images[picked])
    classes = network.schema.class_indices
    return [
        f"{np.mean(classes(network.predict(images)) == classes(labels)):.2%}",
        *(f"{figures[kind]['used']:,}" for kind in ("logic", "block_rams")),
        figures["fmax_mhz"],
        figures["clocks_for_a_pixel"],
        f"{checked.mismatches} in {len(picked)}",
    ]


def main(folder: str) -> None:
    data = load(CASES[NAME].data, folder)
    table(HEADER, [[NAME, BOARD, *measure(model(NAME, folder), data.X_test, data.y_test)]])


if __name__ == "__main__":
    main(sys.argv[1])
