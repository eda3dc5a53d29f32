"""The search with a hidden layer, whose nodes are refitted like the voters: to what their readers get wrong."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ramnet.engine.planes import BLOCK
from ramnet.engine.simd import aligned
from ramnet.learn.learned import kernels
from ramnet.learn.learned.backfit import LEAST_GRADIENT, OFFSETS, Backfit, Change, Sweep, Voter
from ramnet.learn.learned.loss import Flip
from ramnet.learn.learned.transposing import patterns_of
from ramnet.network import Array, Node

Reader = tuple[int, Voter]
"""A voter, after its class."""


class LayeredBackfit(Backfit):
    """Hidden nodes read the encoder's bits. Voters read both: hidden node i is their bit `pool.n_bits + i`.

    A hidden node serves voters of any class, so hidden nodes are visited one at a time, before the voters' rounds.
    """

    def sweep(self, sweep: Sweep, report: Callable[[float], None]) -> None:
        if sweep.has_settled and sweep.slack > 0:
            self._employ_unread_nodes()
        super().sweep(sweep, report)

    def _employ_unread_nodes(self) -> None:
        """Each becomes a copy of a bit that voters read, and they read the copy instead. No score changes."""
        n_bits, voters = self._pool.n_bits, [voter for each in self.voters for voter in each]
        reads = np.bincount(np.hstack([voter.wires for voter in voters]), minlength=len(self._costs))
        unread, direct = np.flatnonzero(reads[n_bits:] == 0), reads[:n_bits]
        if not (count := min(len(unread), int(np.count_nonzero(direct)))):
            return
        copied = self._rng.choice(n_bits, count, replace=False, p=direct / direct.sum())
        new_wires = np.arange(len(self._costs), dtype=np.uint32)
        for index, bit in zip(unread, copied, strict=False):
            others, table = self._blank_node()
            wires = np.array([bit, *others[others != bit]][: len(others)], dtype=np.uint32)
            self.hidden[index] = Voter(wires, np.arange(len(table), dtype=np.uint8) & 1)
            new_wires[bit] = n_bits + index
        self.voters = [[Voter(new_wires[wires], table) for wires, table in each] for each in self.voters]
        self._count_uses()

    def _visit_all(self, change: Change, n_rows: int, report: Callable[[float], None]) -> None:
        self._start_batch(n_rows)
        self._add_hidden_columns()
        self._visit_hidden(change)
        planes = self._columns.reshape(len(self._columns), -1, BLOCK // 64).swapaxes(0, 1)
        self._patterns = patterns_of(np.ascontiguousarray(planes))
        self._pattern_rows, self._n_readable = np.arange(len(self._pattern_rows), dtype=np.uint32), len(self._costs)
        self._visit_voters(change, report)

    def _add_hidden_columns(self) -> None:
        n_bits, encoded = self._pool.n_bits, self._columns
        self._columns = aligned((-(-len(self._costs) // 512) * 512, encoded.shape[1]), np.uint64)
        self._columns[:n_bits], self._columns[n_bits:] = encoded[:n_bits], 0
        for bit, node in enumerate(self.hidden, n_bits):
            self._columns[bit] = kernels.votes_of(self._columns, *node)

    def _visit_hidden(self, change: Change) -> None:
        n_bits, deltas = self._pool.n_bits, aligned((len(self._pattern_rows),), np.float32)
        readers: dict[int, list[Reader]] = defaultdict(list)
        for c, voters in enumerate(self.voters):
            for voter in voters:
                for wire in voter.wires.tolist():
                    readers[wire].append((c, voter))
        self._gradients.start_round()
        for bit, node in enumerate(self.hidden, n_bits):
            if not readers[bit]:
                continue
            flip = self._flip(bit, readers[bit])
            total = self._gradients.of_hidden_bit(flip, self._columns[bit], deltas)
            new = change(node, deltas, max(total, LEAST_GRADIENT), self._rng.integers(OFFSETS, size=2).tolist())
            column = kernels.votes_of(self._columns, *new)
            self._gradients.flip_hidden_bit(flip, column ^ self._columns[bit])
            self._uses[node.wires] -= 1
            self._uses[new.wires] += 1
            self.hidden[bit - n_bits], self._columns[bit] = new, column

    def _flip(self, bit: int, readers: Sequence[Reader]) -> Flip:
        gained, lost = [], []
        for _, (wires, table) in readers:
            flipped = table[np.arange(len(table)) ^ 1 << wires.tolist().index(bit)]
            gained.append(kernels.votes_of(self._columns, wires, flipped & ~table))
            lost.append(kernels.votes_of(self._columns, wires, table & ~flipped))
        return Flip(np.array([c for c, _ in readers]), np.array(gained), np.array(lost))


def hidden_layer(nodes: Sequence[Node], hidden: Sequence[Voter], n_bits: int) -> tuple[list[Node], list[Node]]:
    """A network's hidden layer, and the voting `nodes` wired to it.

    A network's voters read that layer alone, so each encoder bit that they read gets a node of one wire, which copies
    it. In a parallel core that takes no LUT.
    """
    read: Array = np.unique([wire for node in nodes for wire in node.wires])
    layer = [Node([bit], [0, 1]) if bit < n_bits else Node(*hidden[bit - n_bits]) for bit in read.tolist()]
    return layer, [node.rewired(np.searchsorted(read, node.wires)) for node in nodes]
