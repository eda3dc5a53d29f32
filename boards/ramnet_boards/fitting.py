"""Which core to put on a board, from estimates alone."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ramnet.errors import CheckFailed, InputError, LimitError
from ramnet.network import Model, Network, Node, as_network
from ramnet.stages import Bleaching, Convolutions, DenseTable
from ramnet_boards.catalogue import BOARDS, Board, find_board
from ramnet_boards.choice import Choice, overhead
from ramnet_boards.gateware.listener import step_clocks
from ramnet_boards.microphone import Microphone
from ramnet_boards.sources import Source, find_source
from ramnet_hdl import Options
from ramnet_hdl.folded import can_fold
from ramnet_hdl.options import FRAME_FIELDS, MAX_INTERVAL, flag
from ramnet_hdl.parts import LANES
from ramnet_hdl.stream import stream_design

RATE_MARGIN = 0.05
"""A stream core keeps up with steps that come this much too soon, since a sensor has a clock of its own."""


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


def choose(
    network: Model,
    board: str | Board,
    *,
    baud: int | None = None,
    source: str | None = None,
    gain: int | None = None,
    **fields: Any,
) -> Choice:
    """Choose the core to build for a board, from estimates alone.

    A serial link is slower than any parallel core, so a folded one is preferred: it is far smaller, and builds sooner.
    A model of a signal gets a stream core that keeps up with its sampling rate, with folded voting if that fits.
    A model of images gets the smallest stream core or, behind a `source`, one that takes a pixel a clock.

    Parameters
    ----------
    network : Network, or a fitted estimator
    board : str or Board
        As for `find_board`.
    baud : int, optional
        The UART's rate. By default it is the board's usual one.
    source : str, optional
        What the board listens to: "i2s", or `module:Component`. By default it takes its data over the serial port.
    gain : int, optional
        For a microphone: a power of two, 16 by default.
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
    sensor = find_source(source, network.schema, board, gain)
    if choice := best_fit(network, board, baud, source=sensor, **fields):
        return choice
    try:
        smallest = next(_cores(network, board, baud, sensor, fields))
    except LimitError as error:
        if fields:
            raise
        raise DoesNotFit(f"the model does not fit the {board.name}: {error}{_front_end_advice(network)}") from error
    smaller = "fewer nodes in its hidden layers" if network.hidden else "fewer inputs or classes"
    advice = "" if network.front_end else f"\nUse {smaller}."
    if remedies := list(_remedies(smallest, fields)):
        advice = f"\nIt would fit {', or '.join(remedies)}."
    raise DoesNotFit(
        f"the model does not fit the {board.name}: a {smallest} needs {' and '.join(smallest.overflows)}."
        + advice
        + _table_advice(network)
        + _front_end_advice(network)
    )


def fullness(network: Model, board: str | Board) -> float:
    """How much of a board a model needs, by the estimates. At 1 or less, `choose` finds a core for it.

    Parameters
    ----------
    network : Network, or a fitted estimator
    board : str or Board
        As for `find_board`.

    Returns
    -------
    float
        The share of the scarcest resource that the smallest design takes, with its serial link. So 1.5 is half as much
        again as there is room for. It is infinite if no core can hold the model, and 0 if the board's size is unknown.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> from ramnet_boards import fullness
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> fullness(network, "icebreaker") < 1
    True
    """
    network, board, least = as_network(network), find_board(board), math.inf
    with suppress(LimitError):  # Too large for any board.
        for choice in _cores(network, board, None, None, {}):
            least = min(least, choice.fullness)
            if least <= 1:
                break
    return least


def best_fit(
    network: Network, board: Board, baud: int | None = None, *, source: Source | None = None, **fields: Any
) -> Choice | None:
    """The fewest lanes that keep up with the link, else the most that fit, else the parallel core, if that fits."""
    best = None
    with suppress(LimitError):  # Too large for any board.
        for choice in _cores(network, board, baud, source, fields):
            if not choice.overflows:
                best = choice
                if choice.keeps_up:
                    break
    return best


def _cores(
    network: Network, board: Board, baud: int | None, source: Source | None, fields: dict[str, Any]
) -> Iterator[Choice]:
    """The cores that `fields` allow, smallest first; the parallel one only if no folded one fits."""
    # A slow clock allows more logic levels, and so fewer registers. That saves cells on an iCE40, where a register
    # takes a logic cell. On the other families registers are spare, so fewer of them would save nothing.
    levels = 4 if board.logic_family == "ice40" and board.clock_hz <= 30e6 else 2
    common = {"bus_width": 8, "scores": True, "family": board.logic_family, "levels": levels}
    rate, voting = board.baud(baud), network
    if network.front_end:
        common |= _stream_fields(network, board, rate, source, fields)
        fields = {name: value for name, value in fields.items() if (name, value) != ("arch", "stream")}
        if "voting" in fields:
            fields["arch"] = fields.pop("voting")
        voting = network.after_front_end()

    def core(**shape: Any) -> Choice:
        options = Options().for_network(network, **{**common, **shape, **fields})
        return Choice.of(network, board, options, rate, source)

    must_fold = fields.get("arch") == "folded" or any(name not in (*common, "arch") for name in fields)
    may_fold = must_fold or ("arch" not in fields and can_fold(voting))
    lane_counts = (fields["lanes"],) if "lanes" in fields else LANES
    if network.schema.image_shape and (common | fields)["interval"] == MAX_INTERVAL:
        lane_counts = lane_counts[:1]  # There is no pace to keep, so more lanes would only be larger.
    folded: list[Choice] = []
    for lanes in lane_counts if may_fold else ():
        try:
            folded.append(core(arch="folded", lanes=lanes))
        except LimitError:
            # With too few lanes a stream core cannot keep up, but with more, or with parallel voting, it may.
            if not network.front_end or (must_fold and lanes == lane_counts[-1]):
                raise
            continue
        yield folded[-1]
        if board.size and folded[-1].resources.block_rams > 2 * board.size.block_rams:
            break  # More lanes will not bring that down.
    nothing_fits = all(each.overflows for each in folded)
    if not folded or (nothing_fits and not must_fold and _may_fit_as_logic(voting, board)):
        yield core()


def _stream_fields(
    network: Network, board: Board, baud: int, source: Source | None, asked: dict[str, Any]
) -> dict[str, Any]:
    """The options of a stream core that follow from the board and the source."""
    windowing = network.schema.windowing
    assert windowing
    fields: dict[str, Any] = {"ultraplus": board.is_ultraplus or board.logic_family != "ice40", "interval": None}
    if board.size and board.family:
        others = overhead(network, Options(family=board.family), source)
        fields["max_block_rams"] = max(board.size.block_rams - others.block_rams, 1)
    if source:
        for name in ("reloadable", "trainable"):
            if asked.get(name):
                raise InputError(f"a board that listens takes no requests, so its model is fixed. Drop {flag(name)}.")
        fields |= {"interface": "plain", "bus_width": None, "scores": board.has_uart}
    if windowing.image:
        if given := next((name for name in FRAME_FIELDS if asked.get(name)), None):
            raise InputError(
                f"a board takes images of the model's own size, and frames them itself. Drop {flag(given)}."
            )
        # The link waits for the core. A source does not, and only the user knows if it is slower than the clock.
        return fields | {"interval": 1 if source else MAX_INTERVAL}
    if windowing.rate is None:
        return fields
    clocks = board.clock_hz / windowing.rate
    if clocks < 1:
        raise LimitError(f"its {windowing.rate:,g} steps a second are more than the board has clocks.")
    fields["interval"] = interval = min(max(int(clocks * (1 - RATE_MARGIN)), 1), MAX_INTERVAL)
    if source is None:
        return fields
    if asked.get("interval", 0) > clocks * (1 - RATE_MARGIN):
        raise InputError(f"--interval {asked['interval']} is too slow for the source. Give {interval:,} or less.")
    if board.has_uart and (needed := step_clocks(network, board.clock_hz / baud)) > interval:
        raise InputError(
            f"at {baud:,} baud, the serial port is too slow for a result every {windowing.hop:,} steps. "
            f"Train with --hop {-(-windowing.hop * needed // interval)} or more, or give a higher --baud."
        )
    return fields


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
            return not Choice.of(smaller, board, options, 0, smallest.source).overflows
        except InputError:
            return False

    def fits_at_its_rate(board: Board, hop: int) -> bool:
        assert network.schema.windowing
        schema = replace(network.schema, windowing=replace(network.schema.windowing, hop=hop))
        try:
            source = smallest.source
            if isinstance(source, Microphone):
                source = Microphone.of(schema, board.clock_hz)
            shape = {**fields, "arch": options.voting}
            return best_fit(network.replace(schema=schema), board, source=source, **shape) is not None
        except InputError:
            return False

    if network.schema.image_shape and smallest.source:
        if slowest := best_fit(network, board, source=smallest.source, **fields | {"interval": MAX_INTERVAL}):
            interval = stream_design(network, slowest.options).interval
            yield f"with --interval {interval}, and perhaps less, if the source's pixels are that many clocks apart"
        return  # A quick image core's estimates would take minutes for the other remedies.
    if options.max_nodes:
        least = len(network.nodes)
        if most := _largest(range(least, options.max_nodes), lambda n: fits(options=replace(options, max_nodes=n))):
            yield f"with --max-nodes {most}"
    elif not network.hidden and (most := _largest(range(1, len(network.nodes)), lambda n: fits(network.nodes[:n]))):
        yield f"trained with --nodes {most}"
    if not network.hidden and all(isinstance(node.table, DenseTable) for node in network.nodes):
        sizes = range(2, max(len(node.wires) for node in network.nodes))
        if most := _largest(sizes, lambda n: fits([_cut(node, n) for node in network.nodes])):
            yield f"trained with --tuple-size {most} and no more than its {len(network.nodes):,} nodes"
    for name, value in fields.items():
        others = {other: fields[other] for other in fields if other != name}
        with suppress(InputError):
            if best_fit(network, board, source=smallest.source, **others):
                yield f"without {flag(name)}" if value is True else f"without {flag(name)} {value}"
    if options.trainable and (options.counter_bits or 2) > 1 and fits(options=replace(options, counter_bits=1)):
        yield "with --counter-bits 1"
    if windowing := network.schema.windowing:
        hops = [windowing.window // parts for parts in (8, 4, 2, 1) if windowing.window // parts > windowing.hop]
        if longer := next((hop for hop in hops if fits_at_its_rate(board, hop)), None):
            yield f"trained with --hop {longer}"
    if not options.folded:
        return  # Each family's estimate of a large parallel core would take seconds.
    for other in BOARDS.values():
        if fits_at_its_rate(other, windowing.hop) if windowing else fits(board=other):
            yield f"on --board {other.name}"
            return


def _table_advice(network: Network) -> str:
    """How many keys or levels another training would leave cannot be known without it."""
    advice = ""
    if keys := sum(node.n_keys for node in network.nodes):
        advice += f"\nIts sparse tables have {keys:,} keys. A smaller --tuple-size or --method bloom takes less RAM."
    if isinstance(network.output, Bleaching):
        advice += (
            f"\nIt adds up {network.n_scores:,} scores, one for each class and level. A fixed --bleach needs fewer."
        )
    return advice


def _front_end_advice(network: Network) -> str:
    """What a smaller front end takes cannot be known without training one."""
    if network.front_end is None or network.schema.windowing is None:
        return ""
    if isinstance(network.front_end, Convolutions):
        return f"\nIts filters have {network.front_end.n_taps:,} taps. For smaller ones, train with a lower --max-taps."
    operations = -(-network.front_end.operations // network.schema.windowing.hop)
    return (
        f"\nIts front end makes {len(network.front_end.pools):,} values with {operations:,} operations for each step. "
        "For a smaller one, train with a lower --max-values or --max-operations, or a longer --hop."
    )


def _largest(values: range, fits: Callable[[int], bool]) -> int | None:
    """The largest of `values` that fits, if all below it do too."""
    count = bisect_left(values, True, key=lambda value: not fits(value))
    return values[count - 1] if count else None


def _cut(node: Node, n_wires: int) -> Node:
    table = DenseTable(node.table.kept.entries[: 1 << n_wires])
    return Node(node.wires[:n_wires], table.bleached_like(node.table), vote=node.vote)
