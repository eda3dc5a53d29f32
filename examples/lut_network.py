"""A two-layer LUT network that was trained elsewhere, with real-valued thresholds, brought in from arrays.

Run it with `python examples/lut_network.py`. Hardware compares fixed-point numbers, so a value just above a threshold
can round down onto it. The example reports each answer that this changes, widens the inputs, and proves the core.
"""

from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_wine

from ramnet import Network, Schema
from ramnet.network import Array
from ramnet_sim import prove

WIRES, HIDDEN, VOTING = 4, 24, 9
INTEGER_BITS = 4
"""With its sign, enough for a standardised feature."""


class Foreign(NamedTuple):
    """The arrays that another tool would hand over. A node's first wire is the lowest bit of its address."""

    thresholds: Array
    hidden_wiring: Array
    hidden_tables: Array
    wiring: Array
    tables: Array

    def bits(self, X: Array) -> Array:
        return np.asarray(X[:, :, None] > self.thresholds).reshape(len(X), -1)

    def predict(self, X: Array) -> Array:
        """In floating point, as that tool would."""
        hidden = look_up(self.bits(X), self.hidden_wiring, self.hidden_tables)
        return np.asarray(look_up(hidden, self.wiring, self.tables).sum(axis=1).argmax(axis=1))


def addresses(bits: Array, wiring: Array) -> Array:
    return np.asarray(bits[:, wiring] @ (1 << np.arange(WIRES)))


def look_up(bits: Array, wiring: Array, tables: Array) -> Array:
    return np.asarray(tables[np.arange(len(wiring)), addresses(bits, wiring)])


def train_elsewhere(X: Array, y: Array) -> Foreign:
    """Random wiring. A hidden node tells one class from the rest, and a voting node votes for its commonest class."""
    rng = np.random.default_rng(0)

    def layer(bits: Array, size: int) -> tuple[Array, Array]:
        wiring = np.array([rng.permutation(bits.shape[1])[:WIRES] for _ in range(size)])
        counts = np.zeros((size, 1 << WIRES, 3), dtype=int)
        np.add.at(counts, (np.arange(size), addresses(bits, wiring), y[:, None]), 1)
        return wiring, (2 * counts > counts.sum(axis=2, keepdims=True)).astype(int)

    thresholds = np.quantile(X, [0.3, 0.7], axis=0, method="midpoint").T
    bits = (X[:, :, None] > thresholds).reshape(len(X), -1)
    hidden_wiring, votes = layer(bits, HIDDEN)
    hidden_tables = votes[np.arange(HIDDEN), :, np.arange(HIDDEN) % 3]
    return Foreign(
        thresholds, hidden_wiring, hidden_tables, *layer(look_up(bits, hidden_wiring, hidden_tables), VOTING)
    )


def bring_in(foreign: Foreign, fraction_bits: int) -> Network:
    bits = INTEGER_BITS + fraction_bits
    return Network.from_arrays(
        Schema.uniform(
            len(foreign.thresholds), range(3), kind="real", signed=True, bits=bits, fraction_bits=fraction_bits
        ),
        foreign.wiring,
        foreign.tables,
        thresholds=foreign.thresholds,
        hidden=[(foreign.hidden_wiring, foreign.hidden_tables)],
    )


def report(foreign: Foreign, network: Network, X: Array) -> None:
    """Print each answer that fixed point changed, with the comparisons that came out otherwise."""
    before, trace = foreign.predict(X), network.trace(X)
    changed = np.flatnonzero(before != trace.decisions)
    print(f"{network.schema.inputs[0].fraction_bits} fraction bits: {len(changed)} of {len(X)} answers changed")
    for row in changed:
        print(f"  row {row}: class {before[row]} became {trace.decisions[row]}")
        for column, k in np.argwhere((foreign.bits(X)[row] != trace.bits[row]).reshape(foreign.thresholds.shape)):
            print(f"    x{column} = {X[row, column]:.3f} rounds onto its threshold {foreign.thresholds[column, k]:.3f}")


def main() -> None:
    X, y = load_wine(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    foreign = train_elsewhere(X[::2], y[::2])
    print(f"accuracy in floating point, on the rows held out: {(foreign.predict(X[1::2]) == y[1::2]).mean():.1%}")
    for fraction_bits in 2, 4, 12:
        network = bring_in(foreign, fraction_bits)
        report(foreign, network, X)
    print(f"The core of the last model is {prove(network).status} equal to it for every input.")


if __name__ == "__main__":
    main()
