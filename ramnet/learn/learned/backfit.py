"""The search: each node in turn is taken out, rewired and refitted to what the others get wrong."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from ramnet.engine.simd import aligned
from ramnet.learn.beam import Scored, Wires, beams
from ramnet.learn.learned import kernels
from ramnet.learn.learned.batch import draw_batch
from ramnet.learn.learned.loss import SoftmaxLoss
from ramnet.learn.learned.pool import Pool
from ramnet.learn.learned.settings import SearchSettings
from ramnet.learn.learned.swaps import SEARCHED_BLOCKS, best_swaps
from ramnet.learn.learned.transposing import columns_of
from ramnet.network import Array, Node
from ramnet.threads import thread_count

OFFSETS = 65_536
"""Uniform random numbers are drawn once. Each visit reads them from two random offsets below this."""
NODE_PRICE, WIRE_PRICE, LEAST_BIT_PRICE = 0.004, 0.0002, 0.001
"""Prices are shares of the total gradient that a node, a wire, or a LUT of the encoder must gain."""
LEAST_GRADIENT = 1e-20
THREADED_ROWS = 30_000
"""With fewer rows than this a visit is too short to be worth handing to another thread."""


class Voter(NamedTuple):
    wires: Array
    table: Array


Change = Callable[[Voter, Array, float, list[int]], Voter]
"""Makes a better node of one. It is also given each row's change in loss if the node gives 1, the sum of those
changes' sizes, and two offsets into the uniform random numbers."""


@dataclass(frozen=True)
class Sweep:
    """How one pass over the nodes searches."""

    steps: int
    """Wires that a node may change."""
    draws: int
    """Rows drawn to judge a change on."""
    rows: int
    """The size of the batch that they are drawn from, and that tables are fitted to."""
    slack: float
    """A change is kept unless it loses this share of the total gradient. Some slack finds better wiring in the end."""
    has_settled: bool
    """Whether the first sweeps, which start from random wiring, are over."""


class Backfit:
    """`voters[c]` are the nodes that vote for score c.

    In a round every score has one node refitted, against the others as they stood before the round, so that they can
    run on any number of threads with the same result. `scores` has the votes for all the pool's rows, and `weights`
    says what each counts for. `hidden` is empty, but for the subclass that searches a hidden layer.
    """

    def __init__(
        self,
        pool: Pool,
        loss: SoftmaxLoss,
        costs: Array,
        settings: SearchSettings,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> None:
        self.loss, self.settings = loss, settings
        self._pool, self._costs, self._rng, self._n_jobs = pool, costs, rng, n_jobs
        self.weights = np.zeros(len(pool.targets), dtype=np.float32)
        n_bits = 512 * len(pool.patterns) + settings.hidden_nodes
        self._uniform = rng.random(max(len(pool.targets), n_bits) + OFFSETS, dtype=np.float32)
        self._price = settings.bit_price / 2
        voters = [[self._blank_node() for _ in range(count)] for count in settings.nodes]
        self.load(voters, [self._blank_node() for _ in range(settings.hidden_nodes)])

    def _blank_node(self) -> Voter:
        size = min(self.settings.tuple_size, self._pool.n_bits)
        wires = self._rng.choice(self._pool.n_bits, size, replace=False)
        return Voter(wires.astype(np.uint32), np.zeros(1 << size, dtype=np.uint8))

    def load(self, voters: Sequence[Sequence[Voter]], hidden: Sequence[Voter]) -> None:
        self.voters, self.hidden = [list(each) for each in voters], list(hidden)
        wires, tables = map(np.array, zip(*(voter for each in voters for voter in each), strict=True))
        votes = np.repeat(np.arange(len(voters)), list(map(len, voters)))
        self.scores = self._pool.scores(wires, tables, votes, len(voters), [Node(*node) for node in hidden])
        self._count_uses()

    def _count_uses(self) -> None:
        wires = np.concatenate([node.wires for each in (*self.voters, self.hidden) for node in each])
        self._uses = np.bincount(wires, minlength=len(self._costs))

    def sweep(self, sweep: Sweep, report: Callable[[float], None]) -> None:
        """Visit every node once. `report` is told the share that is done."""
        self._visit_all(partial(self._rewired, sweep), sweep.rows, report)
        self.load(self.voters, self.hidden)

    def prune(self, n_rows: int, report: Callable[[float], None]) -> None:
        """Drop the wires that gain less than they cost, and make such nodes constant. This ends the search."""
        self._visit_all(self._pruned, n_rows, report)

    def _visit_all(self, change: Change, n_rows: int, report: Callable[[float], None]) -> None:
        self._start_batch(n_rows)
        self._visit_voters(change, report)

    def _start_batch(self, n_rows: int) -> None:
        """The batch's bits are in `_columns`, and also in the rows `_pattern_rows` of `_patterns`.

        A node may read the first `_n_readable` of them.
        """
        importance = self.loss.importance(self.scores, self._pool.targets, self.weights)
        batch = draw_batch(importance, self.weights, n_rows, self._rng)
        self._gradients = self.loss.gradients(self.scores, self._pool.targets, batch)
        self._threads = min(thread_count(self._n_jobs), len(self.voters)) if len(batch.rows) >= THREADED_ROWS else 1
        self._patterns, self._pattern_rows, self._n_readable = self._pool.patterns, batch.rows, self._pool.n_bits
        self._columns = columns_of(self._patterns, batch.rows, self._threads)

    def _visit_voters(self, change: Change, report: Callable[[float], None]) -> None:
        n_scores, n_rounds, threads = len(self.voters), max(self.settings.nodes), self._threads
        buffers = aligned((threads, len(self._pattern_rows)), np.float32)

        def visit(c: int, deltas: Array) -> Voter:
            votes = kernels.votes_of(self._columns, *self.voters[c][index])
            total = self._gradients.of_vote(c, votes, deltas)
            voter = change(self.voters[c][index], deltas, max(total, LEAST_GRADIENT), offsets[c])
            self._gradients.change_votes(c, votes, kernels.votes_of(self._columns, *voter))
            return voter

        def work(thread: int) -> list[tuple[int, Voter]]:
            mine = [c for c in range(thread, n_scores, threads) if index < len(self.voters[c])]
            return [(c, visit(c, buffers[thread])) for c in mine]

        with ThreadPoolExecutor(threads) as pool:
            for index in range(n_rounds):
                self._gradients.start_round()
                offsets = self._rng.integers(OFFSETS, size=(n_scores, 2)).tolist()
                self._adjust_price(n_rounds)
                others = [pool.submit(work, thread) for thread in range(1, threads)]
                changes = work(0) + [change for other in others for change in other.result()]
                np.subtract.at(self._uses, np.concatenate([self.voters[c][index].wires for c, _ in changes]), 1)
                np.add.at(self._uses, np.concatenate([voter.wires for _, voter in changes]), 1)
                for c, voter in changes:
                    self.voters[c][index] = voter
                report((index + 1) / n_rounds)

    def _adjust_price(self, n_rounds: int) -> None:
        """Raise the price of a LUT while the encoder is over its budget, and lower it while it is under."""
        excess = self._costs[self._uses > 0].sum() / self.settings.encoder_luts - 1
        change = 1 + min(max(2 * excess, -0.4), 0.4) / n_rounds
        self._price = min(max(self._price * change, LEAST_BIT_PRICE), self.settings.bit_price)

    def _rewired(self, sweep: Sweep, node: Voter, deltas: Array, total: float, offsets: list[int]) -> Voter:
        rows, times = kernels.draw(
            deltas, sweep.draws / total, self._uniform[offsets[0] :], min(2 * sweep.draws, 32_767)
        )
        own, prices, uniform = node.wires, np.empty(len(self._columns)), self._uniform[offsets[1] :]
        costs = self._costs[: self._n_readable]
        kernels.fill_prices(prices, costs, self._uses, own, self._price, sweep.draws, uniform, self.settings.offered)
        wires = self._search(own, rows, times, prices, offsets[1], sweep.steps)
        sums = kernels.cell_sums(self._columns, wires, deltas)
        if sweep.slack < np.inf:
            old_sums = kernels.cell_sums(self._columns, own, deltas)
            gain = (np.abs(sums).sum() - np.abs(old_sums).sum()) / total * sweep.draws
            if gain + sweep.slack * sweep.draws <= prices[wires].sum() - prices[own].sum():
                wires, sums = own, old_sums
        return Voter(wires, kernels.table_of(sums, self.settings.smoothing))

    def _search(self, start: Array, rows: Array, times: Array, prices: Array, first_block: int, steps: int) -> Array:
        """The best tuple that the beam meets in so many steps. `start` itself does not compete."""
        width = self.settings.beam_width
        best: Scored = (-np.inf, tuple(start.tolist()))

        def expand(parent: Wires) -> list[Scored]:
            wires, block = np.array(parent, dtype=np.uint32), first_block + step * SEARCHED_BLOCKS
            found = best_swaps(
                self._patterns, self._columns, self._pattern_rows, rows, times, wires, block, prices, width
            )
            return [(score, (*parent[:place], bit, *parent[place + 1 :])) for score, place, bit in found]

        step = 0
        for beam in islice(beams(best[1], expand, width, self.settings.siblings), steps):
            best, step = max(best, beam[0]), step + 1
        return np.array(best[1], dtype=np.uint32)

    def _pruned(self, node: Voter, deltas: Array, total: float, offsets: list[int]) -> Voter:
        wires, sums = node.wires, kernels.cell_sums(self._columns, node.wires, deltas)
        while len(wires) > 1:
            merged = [sums.reshape(-1, 2, 1 << place).sum(axis=1).ravel() for place in range(len(wires))]
            losses = (np.abs(sums).sum() - np.abs(merged).sum(axis=1)) / total
            saved = WIRE_PRICE + self._price * self._costs[wires] * (self._uses[wires] == 1)
            place = int(np.argmin(losses - saved))
            if losses[place] > saved[place]:
                break
            wires, sums = np.delete(wires, place), merged[place]
        if (np.abs(sums).sum() - abs(sums.sum())) / total <= NODE_PRICE:
            sums = np.full_like(sums, sums.sum())
        return Voter(wires, kernels.table_of(sums, self.settings.smoothing))
