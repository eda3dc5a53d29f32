"""Choosing among a front end's candidate values, each at the price of the hardware that it adds."""

from collections.abc import Sequence
from copy import copy

import numpy as np
from scipy.sparse import csr_array

from ramnet.integers import Array
from ramnet.stages import FrontEnd

FILTER_PRICE, TAP_PRICE = 0.2, 1 / 200
"""Prices are in pools. A filter costs its place in a program and a ring, and a tap its place in a ROM."""
OPERATIONS_A_VALUE = 8
"""If no cap says otherwise, this many operations a step cost as much as a pool."""
LEAST_RIDGE, RIDGE_ROWS = 60, 30_000
"""The ridge is 60 + 30,000 / rows. With few rows it is large, so that many values share the work, as in an ensemble."""


class Bill:
    """What each candidate would add to the values that are already chosen: its pool, and filters that none needed."""

    def __init__(self, stage: FrontEnd, max_values: int, max_operations: float | None) -> None:
        firsts = np.cumsum([0, 0, *map(len, stage.banks)])
        n_filters = int(firsts[-1])
        needs = np.eye(n_filters + 1, n_filters, dtype=bool)  # The last row stands for the window itself.
        for number, bank in enumerate(stage.banks, start=1):
            if bank.source:
                reads = csr_array(bank.taps.any(axis=1))
                needs[firsts[number] : firsts[number + 1]] |= (
                    reads @ needs[firsts[bank.source] : firsts[bank.source + 1]]
                )
        self._needs = csr_array(needs)
        self._pooled = np.array([firsts[pool.source] + pool.channel if pool.source else -1 for pool in stage.pools])
        taps = np.array([support.size for bank in stage.banks for support in bank.supports], dtype=np.float64)
        positions = np.repeat([timing.length for timing in stage.timings[1:]], list(map(len, stage.banks)))
        self._filter_operations = taps * positions / stage.window
        self._pool_operations = np.array([len(pool) for pool in stage.pools]) / stage.window
        self._operations_left = np.inf if max_operations is None else max_operations
        operation_price = max(1 / OPERATIONS_A_VALUE, max_values / self._operations_left)
        # A filter that many others read is paid for by them all. The first to need it would else never be chosen.
        readers = np.minimum(needs.sum(axis=0), max_values)
        self._filter_prices = (FILTER_PRICE + TAP_PRICE * taps + operation_price * self._filter_operations) / readers
        self._pool_prices = 1 + operation_price * self._pool_operations
        self._is_unpaid = np.ones(n_filters, dtype=bool)
        self.max_values = max_values

    def prices(self) -> Array:
        """Of each candidate. One that would pass the cap on operations costs infinitely much."""
        prices = self._pool_prices + (self._needs @ (self._filter_prices * self._is_unpaid))[self._pooled]
        return np.where(self._operations() <= self._operations_left, prices, np.inf)

    def pay(self, candidate: int) -> None:
        self._operations_left -= self._operations()[candidate]
        self._is_unpaid = self._is_unpaid & ~self._needs[[self._pooled[candidate]]].toarray()[0]

    def _operations(self) -> Array:
        unpaid = self._needs @ (self._filter_operations * self._is_unpaid)
        return np.asarray(self._pool_operations + unpaid[self._pooled])


def select(scaled: Array, targets: Array, weights: Array, bill: Bill, first: Sequence[int] = ()) -> list[int]:
    """Columns of the (rows, candidates), by forward selection for a ridge regression on classes or (rows, targets).

    Each step takes the one that lowers the squared error most for its price, given those before it. It starts with
    those of `first` that it can afford. `scaled` is overwritten.
    """
    bill, most = copy(bill), bill.max_values
    roots = np.sqrt(weights / weights.mean()).astype(np.float32)[:, None]
    wanted = np.eye(targets.max() + 1, dtype=np.float32)[targets] if targets.ndim == 1 else targets.astype(np.float32)
    wanted = (wanted - np.average(wanted, axis=0, weights=weights).astype(np.float32)) * roots
    scaled -= (roots.T**2 @ scaled) / len(scaled)
    scaled *= roots
    ridge = LEAST_RIDGE + RIDGE_ROWS / len(scaled)
    # What is left of each candidate once the chosen ones are projected out: its products with the targets and itself.
    products, norms = scaled.T @ wanted, np.einsum("ij,ij->j", scaled, scaled) + ridge
    factors = np.zeros((most, scaled.shape[1]), dtype=np.float32)
    chosen: list[int] = []
    for step in range(most):
        prices = bill.prices()
        prices[chosen] = np.inf
        gains = np.where(np.isfinite(prices), (products**2).sum(axis=1) / norms / prices, -1)
        best = next((each for each in first if gains[each] >= 0), int(gains.argmax()))
        if gains[best] < 0:
            break
        chosen.append(best)
        bill.pay(best)
        root = np.sqrt(norms[best])
        factors[step] = (scaled[:, best] @ scaled - factors[:step, best] @ factors[:step]) / root
        products -= np.outer(factors[step], products[best] / root)
        norms = np.maximum(norms - factors[step] ** 2, ridge)
    return chosen
