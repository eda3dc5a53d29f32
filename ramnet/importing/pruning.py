"""Dropping constant, repeated and unused nodes, and the wires that make no difference. No score changes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ramnet.errors import InputError
from ramnet.importing.rules import Bit
from ramnet.importing.source import Lut
from ramnet.integers import Array, Range
from ramnet.network import Test

CONSTANT = -1


class Circuit(NamedTuple):
    """A network's bits and nodes, whose voting entries may still be real."""

    bits: Sequence[Bit]
    hidden: Sequence[Sequence[Lut]]
    votes: Sequence[Lut]
    bias: Array


class Signal(NamedTuple):
    """What has become of a bit: the bit `place` of those that are kept, or `CONSTANT` for 0; perhaps inverted."""

    place: int
    inverted: bool = False


def pruned(circuit: Circuit, ranges: Sequence[Range], *, add_up: bool = True) -> Circuit:
    """The same scores from fewer nodes. With `add_up`, voting nodes that have the same wires become one."""
    places: dict[Bit, int] = {}
    signals = [
        Signal(CONSTANT if _is_never_true(bit, ranges) else places.setdefault(bit, len(places))) for bit in circuit.bits
    ]
    hidden = []
    for layer in circuit.hidden:
        kept, signals = _distinct([_simplified(lut, signals) for lut in layer])
        hidden.append(kept)
    votes: dict[object, Lut] = {}
    bias = circuit.bias.copy()
    for index, lut in enumerate(_simplified(lut, signals) for lut in circuit.votes):
        key = (lut.wires, lut.vote) if add_up else index
        if not lut.wires:
            bias[lut.scores] += lut.table[0]
        else:
            votes[key] = lut._replace(table=lut.table.astype(bias.dtype) + (votes[key].table if key in votes else 0))
    if not votes:
        raise InputError(
            "the model gives the same answer for every input, so there is no logic to build. Train it more."
        )
    return _without_unused(Circuit(list(places), hidden, list(votes.values()), bias))


def _is_never_true(bit: Bit, ranges: Sequence[Range]) -> bool:
    source, test, operand = bit
    return test == Test.ABOVE and operand >= ranges[source][1]


def _simplified(lut: Lut, signals: Sequence[Signal]) -> Lut:
    """The node on the bits that are kept: in rising order, each once, and only those that change what it gives."""
    read = [signals[wire] for wire in lut.wires]
    wires = sorted({signal.place for signal in read} - {CONSTANT})
    addresses = np.arange(1 << len(wires))
    old_addresses = np.zeros_like(addresses)
    for position, (place, inverted) in enumerate(read):
        bit = 0 if place == CONSTANT else addresses >> wires.index(place) & 1
        old_addresses |= (bit ^ inverted) << position
    table = lut.table[old_addresses]
    for position in reversed(range(len(wires))):
        low, high = table.reshape(-1, 2, 1 << position, table.shape[1]).swapaxes(0, 1)
        if (low == high).all():
            table = low.reshape(-1, table.shape[1])
            del wires[position]
    return Lut(tuple(wires), table, lut.vote)


def _distinct(layer: Sequence[Lut]) -> tuple[list[Lut], list[Signal]]:
    """A hidden layer's nodes that are neither constant, nor equal or opposite to an earlier one."""
    kept, signals, places = list[Lut](), [], dict[object, int]()
    for lut in layer:
        first = bool(lut.table[0, 0])
        if not lut.wires:
            signals.append(Signal(CONSTANT, first))
            continue
        place = places.setdefault((lut.wires, (lut.table ^ first).tobytes()), len(kept))
        if place == len(kept):
            kept.append(lut)
        signals.append(Signal(place, first != bool(kept[place].table[0, 0])))
    return kept, signals


def _without_unused(circuit: Circuit) -> Circuit:
    layers, luts = list[list[Lut]](), circuit.votes
    for before in (*reversed(circuit.hidden), None):
        used = sorted({wire for lut in luts for wire in lut.wires})
        places = {wire: place for place, wire in enumerate(used)}
        layers.insert(0, [lut._replace(wires=tuple(places[wire] for wire in lut.wires)) for lut in luts])
        if before is not None:
            luts = [before[wire] for wire in used]
    return Circuit([circuit.bits[wire] for wire in used], layers[:-1], layers[-1], circuit.bias)
