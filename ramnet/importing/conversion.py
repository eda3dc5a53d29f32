"""From a source to a `Network`: the entries in fixed point, and the share of the source's answers that is kept."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ramnet import limits
from ramnet.errors import CheckFailed, InputError
from ramnet.importing.pruning import Circuit, pruned
from ramnet.importing.rules import rules_and_bits
from ramnet.importing.source import Lut, Source
from ramnet.integers import Array
from ramnet.network import Encoder, Network, Node, Schema
from ramnet.network.columns import Table
from ramnet.progress import Progress, silent
from ramnet.stages import Value

ENTRY_WIDTHS = range(2, 25)
WIDTH_WITHOUT_DATA = 16
VALUE_TOLERANCE = 0.01
"""A value is kept if it is this close to the source's, in standard deviations of the source's values on the data."""
LEAST_DEVIATION = 1e-3
"""For data whose values hardly vary: the deviation is at least this share of all that the nodes could add."""
SCORE_REACH = 2 ** (limits.SCORE_BITS - 2)
"""Half of what a score holds, which leaves room for the rounding of every entry."""


def convert(
    source: Source, X: Table | None = None, entry_bits: int | None = None, progress: Progress = silent
) -> Network:
    """The network. Its notes say where it came from and, with `X`, the share of those rows' answers that it `kept`."""
    is_counting = all(lut.table.dtype == bool for lut in source.votes)
    if entry_bits is not None:
        limits.check_whole("the number of entry bits", entry_bits, min(ENTRY_WIDTHS), max(ENTRY_WIDTHS))
        if is_counting:
            raise InputError(
                "this network's votes are single bits, so there is no entry width to choose. Leave it out."
            )
    values = None if X is None else source.values(X)
    if values is not None and not values.size:
        raise InputError("the data has no rows. Give some that are like those the model will see.")
    rules, bits = rules_and_bits(source, X, values)
    schema = replace(source.schema, inputs=tuple(rules))
    circuit = pruned(Circuit(bits, source.hidden, source.votes, source.bias), schema.ranges)
    # The source's index of each of our scores.
    order = np.argsort(schema.class_indices(np.array(source.classes, dtype=object))) if source.classes else None
    if order is not None:
        circuit = _reordered(circuit, order, break_ties=is_counting)

    def with_width(width: int) -> Network:
        return _network(schema, circuit) if is_counting else _in_fixed_point(schema, circuit, width)

    notes: dict[str, Any] = {"method": "imported", "source": source.library, "source_nodes": source.n_nodes}
    if values is None:
        return with_width(entry_bits or WIDTH_WITHOUT_DATA).with_notes(**notes)
    share_kept = _judge(source.scores(values), order, circuit, X)
    if is_counting or entry_bits:
        best = with_width(entry_bits or 1)
        return best.with_notes(**notes, rows=values.shape[1], kept=share_kept(best))
    kept: dict[int, float] = {}
    for width in ENTRY_WIDTHS:
        progress(f"{width}-bit entries", 0, None)
        network = with_width(width)
        kept[width] = share_kept(network)
        if max(kept, key=kept.__getitem__) == width:
            best = network
        if kept[width] == 1:
            break
    return best.with_notes(**notes, rows=values.shape[1], kept=max(kept.values()), kept_by_entry_bits=kept)


def check_share(min_kept: float) -> None:
    if not 0 <= min_kept <= 1:
        raise InputError(f"the share to keep is {min_kept:g}. Give one from 0 to 1, such as 0.95 for 95%.")


def check_kept(network: Network, min_kept: float) -> None:
    if (kept := network.notes.get("kept", 1)) < min_kept:
        rows = network.notes["rows"]
        raise CheckFailed(
            f"only {round(kept * rows):,} of {rows:,} answers are kept, which is under {100 * min_kept:g}%. "
            "Use wider entries, or accept less with --min-kept (min_kept in Python)."
        )


def _judge(scores: Array, order: Array | None, circuit: Circuit, X: Table) -> Callable[[Network], float]:
    """A function that gives the share of the answers in the source's `scores` that a network keeps."""
    if order is not None:
        decisions = np.argsort(order)[scores.argmax(axis=1)]
        return lambda network: float((network.decide(X) == decisions).mean())
    span = sum(np.ptp(lut.table, axis=0) for lut in circuit.votes)
    tolerance = VALUE_TOLERANCE * np.maximum(scores.std(axis=0), LEAST_DEVIATION * span)
    tolerance = np.where(span > 0, tolerance, np.abs(scores[0]) / 2**20)  # A constant target is only rounded.

    def share(network: Network) -> float:
        errors = np.abs(network.predict(X).reshape(scores.shape) - scores)
        return float((errors <= tolerance).all(axis=1).mean())

    return share


def _reordered(circuit: Circuit, order: Array, *, break_ties: bool) -> Circuit:
    """With the classes in our order.

    Counts are often tied, and a tie must still go to the source's first class. So they move up by some bits, and a
    bias in the bits below decides among equals.
    """
    if (order == np.arange(len(order))).all():
        return circuit
    factor, places = 1 << (len(order) - 1).bit_length() if break_ties else 1, np.argsort(order).tolist()
    votes = [
        Lut(wires, table[:, order] * factor) if vote is None else Lut(wires, table * factor, places[vote])
        for wires, table, vote in circuit.votes
    ]
    bias = circuit.bias[order] * factor + (len(order) - 1 - order if break_ties else 0)
    return circuit._replace(votes=votes, bias=bias)


def _middle(table: Array, axis: int) -> Array:
    return np.asarray((table.min(axis=axis, keepdims=True) + table.max(axis=axis, keepdims=True)) / 2)


def _in_fixed_point(schema: Schema, circuit: Circuit, width: int) -> Network:
    """With entries of `width` bits. Tables are first centred on 0, so that their range is all used."""
    tables, bias = [], circuit.bias.copy()
    largest, total = np.zeros((2, len(bias)))
    for lut in circuit.votes:
        table = lut.table
        if schema.classes and lut.vote is None:  # What a node adds to every class changes no decision.
            table = table - _middle(table, axis=1)
        middle = _middle(table, axis=0)
        tables.append(table - middle)
        bias[lut.scores] += middle[0]
        reach = np.abs(tables[-1]).max(axis=0)
        largest[lut.scores] = np.maximum(largest[lut.scores], reach)
        total[lut.scores] += reach
    steps = np.maximum(largest / (2 ** (width - 1) - 1), (total + np.abs(bias)) / SCORE_REACH)
    steps[steps == 0] = 1 if schema.targets else 0
    # Classes are only compared, so any common step will do. A value's step is a power of two.
    fraction_bits = -np.ceil(np.log2(steps)).astype(int) if schema.targets else None
    steps = np.full_like(steps, steps.max() or 1) if fraction_bits is None else np.ldexp(1.0, -fraction_bits)
    votes = [
        lut._replace(table=np.rint(table / steps[lut.scores])) for lut, table in zip(circuit.votes, tables, strict=True)
    ]
    # Rounding makes small tables constant. Adding others up now could make their entries too wide.
    rounded = pruned(circuit._replace(votes=votes, bias=np.rint(bias / steps)), schema.ranges, add_up=False)
    return _network(schema, rounded, None if fraction_bits is None else Value(tuple(fraction_bits)))


def _network(schema: Schema, circuit: Circuit, output: Value | None = None) -> Network:
    """Of a circuit whose entries are whole numbers."""
    hidden = [[Node(lut.wires, lut.table[:, 0]) for lut in layer] for layer in circuit.hidden]
    nodes = [
        Node(wires, (table if vote is None else table[:, 0]).astype(np.int64), vote=vote)
        for wires, table, vote in circuit.votes
    ]
    return Network(schema, Encoder.of_bits(circuit.bits), nodes, circuit.bias.astype(np.int64), hidden, output=output)
