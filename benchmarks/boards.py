"""What fits where: bitstreams for the open boards, and the host code against each board's simulation.

python -m benchmarks.boards DATA_FOLDER
"""

import sys
import tempfile
from bisect import bisect_left
from collections.abc import Iterator
from itertools import cycle, islice, product

from benchmarks.datasets import TrainTest, load
from benchmarks.measuring import table
from benchmarks.models import model
from ramnet import LearnedNTupleClassifier, Network
from ramnet_boards import BOARDS, Board, build, choose, virtual_board
from ramnet_boards.checking import check_answers
from ramnet_boards.choice import Choice
from ramnet_boards.fitting import best_fit
from ramnet_boards.protocol import Kind

OPEN_BOARDS = "icebreaker", "ulx3s", "tang-nano-9k"


def builds(network: Network, split: TrainTest, n_samples: int) -> Iterator[list[object]]:
    for name in OPEN_BOARDS:
        choice = choose(network, name)
        with tempfile.TemporaryDirectory() as folder:
            figures = build(choice, folder).figures()
        used = ["{used:,} of {available:,}".format(**figures[kind]) for kind in ("logic", "block_rams")]
        clocks = f"{figures['clock_mhz']:g}", figures["fmax_mhz"]
        yield [name, figures["lanes"], *used, *clocks, *simulate(choice, split, n_samples)]


def simulate(choice: Choice, split: TrainTest, n_samples: int) -> tuple[str, str]:
    with virtual_board(choice.gateware()) as board, board.connect(choice.network) as host:
        mismatches = check_answers(host, split.X_test[:n_samples]).mismatches
        return f"{mismatches} in {n_samples}", f"{host.top_rate(Kind.DECIDE):,.0f}"


def most_nodes(network: Network, board: Board, reloadable: bool) -> int:
    """To the ten below, by the estimates, with the model's nodes repeated as often as needed."""

    def overflows(tens: int) -> bool:
        larger = network.replace(nodes=list(islice(cycle(network.nodes), 10 * tens)))
        return best_fit(larger, board, arch="folded", lanes=1, reloadable=reloadable) is None

    assert board.size
    return 10 * bisect_left(range(1, 16 * board.size.block_rams), True, key=overflows)


def main(folder: str) -> None:
    digits = load("digits", None)
    learner = LearnedNTupleClassifier(random_state=0).fit(digits.X_train.astype("uint8"), digits.y_train)
    models = {
        "Digits": (learner.network_, digits, len(digits.X_test)),
        "MNIST": (model("mnist-400", folder), load("mnist", folder), 200),
    }
    header = "Board", "Lanes", "Logic", "Block RAMs", "Clock, MHz", "Fmax, MHz", "Mismatches", "Link limit, samples/s"
    for title, (network, split, n_samples) in models.items():
        print(f"\n{title}: {network.n_nodes} nodes, {(network.predict(split.X_test) == split.y_test).mean():.2%}")
        table(header, builds(network, split, n_samples))
    kinds = list(product(models, ("fixed", "reloadable")))
    room = (
        [name, *(f"{most_nodes(models[title][0], BOARDS[name], kind == 'reloadable'):,}" for title, kind in kinds)]
        for name in (*OPEN_BOARDS, "arty-a7")
    )
    table(["Board", *map(", ".join, kinds)], room)


if __name__ == "__main__":
    main(sys.argv[1])
