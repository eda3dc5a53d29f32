"""Which core to put on a board, from estimates alone."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from ramnet.errors import CheckFailed, InputError, LimitError
from ramnet.network import Model, Network, Node, as_network
from ramnet.network.packing import sample_bytes
from ramnet.stages import DenseTable
from ramnet_boards.catalogue import BOARDS, Board, find_board
from ramnet_boards.gateware.top import Gateware, busy_bytes
from ramnet_boards.protocol import Kind, pace
from ramnet_hdl import Options, Resources, estimate
from ramnet_hdl.folded import FoldedDesign, can_fold
from ramnet_hdl.options import flag
from ramnet_hdl.parts import LANES

LINK = Resources(luts=850, flip_flops=420)
"""What the link adds to a core, at most."""
USABLE = 0.85
"""The share of a part's logic that an estimate may fill. Estimates can be 15% low, and a full part routes badly."""
_UNITS = {"luts": "LUTs", "flip_flops": "flip-flops", "block_rams": "block RAMs"}


class DoesNotFit(CheckFailed):
    """A model that is too large for a board. The message says what overflows, and what would fit.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> from ramnet_boards import DoesNotFit, choose
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> try:
    ...     choose(network, "icebreaker", reloadable=True, max_nodes=20_000)
    ... except DoesNotFit as error:
    ...     print(str(error).partition(":")[0])
    the model does not fit the icebreaker
    """


@dataclass(frozen=True)
class Choice:
    """A core for a board. `resources` is the estimate of the whole design."""

    network: Network
    board: Board
    options: Options
    baud: int
    resources: Resources

    def __str__(self) -> str:
        options = self.options
        if options.arch == "parallel":
            return "parallel core"
        kind = "trainable " if options.trainable else "reloadable " if options.reloadable else ""
        return f"{kind}folded core with {options.lanes} {'lane' if options.lanes == 1 else 'lanes'}"

    def gateware(self) -> Gateware:
        return Gateware.of(self.network, self.options, self.board, self.baud)

    @property
    def overflows(self) -> list[str]:
        """What the board has too little of."""
        if self.board.size is None:
            return []
        needs, has = asdict(self.resources), asdict(self.board.size)
        if self.options.family == "ice40":
            # Each flip-flop sits behind a LUT. About half have no logic before them, and so take a LUT of their own.
            needs["luts"] += needs["flip_flops"] // 2
        if self.board.family is None:
            needs["block_rams"] = 0  # We do not know the size of its blocks, so only the tools can count them.
        room = {name: size if name == "block_rams" else int(USABLE * size) for name, size in has.items()}
        return [
            f"{needs[name]:,} {unit} where there is room for {room[name]:,}"
            for name, unit in _UNITS.items()
            if needs[name] > room[name]
        ]

    @property
    def keeps_up(self) -> bool:
        """Whether the core is done with a sample in the time that the next takes to arrive."""
        if self.options.arch == "parallel":
            return True
        latency, clocks_per_bit = FoldedDesign(self.network, self.options).latency, self.board.clock_hz / self.baud
        request = pace(Kind.DECIDE, sample_bytes(self.network.schema))
        return busy_bytes(self.network, latency, clocks_per_bit) <= request


def choose(network: Model, board: str | Board, *, baud: int | None = None, **fields: Any) -> Choice:
    """Choose the core to build for a board, from estimates alone.

    The link is slower than any parallel core, so a folded one comes first: it is far smaller, and quicker to build.

    Parameters
    ----------
    network : Network, or a fitted estimator
    board : str or Board
        As for `find_board`.
    baud : int, optional
        The UART's rate. By default it is the board's usual one.
    **fields
        Fields of `ramnet_hdl.Options` to fix, such as `lanes=2` or `reloadable=True`.

    Returns
    -------
    Choice
        The core's `options`, the `baud`, the estimated `resources`, and `gateware()` for the Verilog.

    Raises
    ------
    DoesNotFit
        With what overflows, and the changes that would make it fit.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> from ramnet_boards import choose
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> print(choose(network, "icebreaker", reloadable=True))
    reloadable folded core with 1 lane
    """
    network, board = as_network(network), find_board(board)
    fields = {name: value for name, value in fields.items() if value is not None and value is not False}
    if choice := best_fit(network, board, baud, **fields):
        return choice
    try:
        smallest = next(_cores(network, board, baud, fields))
    except LimitError as error:
        if fields:
            raise
        raise DoesNotFit(f"the model does not fit the {board.name}: {error}") from error
    remedies = list(_remedies(smallest, fields))
    raise DoesNotFit(
        f"the model does not fit the {board.name}: a {smallest} needs {' and '.join(smallest.overflows)}.\n"
        + (f"It would fit {', or '.join(remedies)}." if remedies else "Use fewer inputs or classes.")
    )


def best_fit(network: Network, board: Board, baud: int | None = None, **fields: Any) -> Choice | None:
    """The fewest lanes that keep up with the link, else the most that fit, else the parallel core, if that fits."""
    best = None
    with suppress(LimitError):  # Too large for any board.
        for choice in _cores(network, board, baud, fields):
            if not choice.overflows:
                best = choice
                if choice.keeps_up:
                    break
    return best


def _cores(network: Network, board: Board, baud: int | None, fields: dict[str, Any]) -> Iterator[Choice]:
    """The cores that `fields` allow, smallest first; the parallel one only if no folded one fits."""
    # A slow clock allows more logic levels, and so fewer registers. That saves cells on an iCE40, where a register
    # takes a logic cell. For an ECP5 or a Gowin, Yosys would spend many LUTs on shortening the longer paths.
    levels = 4 if board.logic_family == "ice40" and board.clock_hz <= 30e6 else 2
    common = {"bus_width": 8, "scores": True, "family": board.logic_family, "levels": levels}
    rate = board.baud(baud)

    def core(**shape: Any) -> Choice:
        options = Options(**{**common, **shape, **fields})
        return Choice(network, board, options, rate, estimate(network, options) + LINK)

    must_fold = fields.get("arch") == "folded" or any(name not in (*common, "arch") for name in fields)
    may_fold = must_fold or ("arch" not in fields and can_fold(network))
    lane_counts = (fields["lanes"],) if "lanes" in fields else LANES
    folded: list[Choice] = []
    for lanes in lane_counts if may_fold else ():
        folded.append(core(arch="folded", lanes=lanes))
        yield folded[-1]
        if board.size and folded[-1].resources.block_rams > 2 * board.size.block_rams:
            break  # More lanes will not bring that down.
    nothing_fits = all(each.overflows for each in folded)
    if not folded or (nothing_fits and not must_fold and _may_fit_as_logic(network, board)):
        yield core()


def _may_fit_as_logic(network: Network, board: Board) -> bool:
    """A quick test that rules out a huge parallel core, whose estimate would take long."""
    return board.size is None or (network.table_bits <= 64 * board.size.luts and network.n_nodes <= board.size.luts)


def _remedies(smallest: Choice, fields: dict[str, Any]) -> Iterator[str]:
    """Changes with which, by the estimates, the model would fit."""
    network, board, options = smallest.network, smallest.board, smallest.options

    def fits(nodes: Sequence[Node] = (), options: Options = options, board: Board = board) -> bool:
        try:
            smaller = network.replace(nodes=nodes) if nodes else network
            options = replace(options, family=board.logic_family)
            return not Choice(smaller, board, options, 0, estimate(smaller, options) + LINK).overflows
        except InputError:
            return False

    if options.max_nodes:
        least = len(network.nodes)
        if most := _largest(range(least, options.max_nodes), lambda n: fits(options=replace(options, max_nodes=n))):
            yield f"with --max-nodes {most}"
    elif most := _largest(range(1, len(network.nodes)), lambda n: fits(network.nodes[:n])):
        yield f"trained with --nodes {most}"
    if all(isinstance(node.table, DenseTable) for node in network.nodes):
        sizes = range(2, max(len(node.wires) for node in network.nodes))
        if most := _largest(sizes, lambda n: fits([_cut(node, n) for node in network.nodes])):
            yield f"trained with --tuple-size {most} and no more than its {len(network.nodes):,} nodes"
    for name, value in fields.items():
        others = {other: fields[other] for other in fields if other != name}
        with suppress(InputError):
            if best_fit(network, board, **others):
                yield f"without {flag(name)}" if value is True else f"without {flag(name)} {value}"
    if options.trainable and (options.counter_bits or 2) > 1 and fits(options=replace(options, counter_bits=1)):
        yield "with --counter-bits 1"
    if options.arch == "parallel":
        return  # Each family's estimate of a large parallel core would take seconds.
    if larger := next((other for other in BOARDS.values() if fits(board=other)), None):
        yield f"on --board {larger.name}"


def _largest(values: range, fits: Callable[[int], bool]) -> int | None:
    """The largest of `values` that fits, if all below it do too."""
    count = bisect_left(values, True, key=lambda value: not fits(value))
    return values[count - 1] if count else None


def _cut(node: Node, n_wires: int) -> Node:
    return Node(node.wires[:n_wires], node.table.entries[: 1 << n_wires], vote=node.vote)
