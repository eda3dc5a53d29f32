"""Nodes with 1-bit tables: from the training rows to a schedule of sweeps, and from its result to a network's parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from ramnet.features.cost import comparator_luts
from ramnet.learn.choice import Candidate, Fold, Judge, Parts, compact, excess, node_luts
from ramnet.learn.learned import copies
from ramnet.learn.learned import settings as defaults
from ramnet.learn.learned.backfit import Backfit
from ramnet.learn.learned.hidden import LayeredBackfit, hidden_layer
from ramnet.learn.learned.loss import SoftmaxLoss
from ramnet.learn.learned.pool import Pool
from ramnet.learn.learned.schedule import Schedule
from ramnet.learn.rows import MakeCopies, Rows
from ramnet.network import Array, Encoder, Node, Schema
from ramnet.progress import Progress

FEWEST_ROWS, ENOUGH_ROWS, DECISIVE = 100, 1000, 2.5
"""Folds are tried until enough rows have judged or, after the fewest, the difference is so many standard errors."""
MOST_FOLDS = 5
ROWS_TO_HALVE, FEWEST_NODES = 2500, 16
"""Fewer held-back rows cannot show that half the nodes do as well. Nor is a class of so few nodes halved."""


@dataclass(frozen=True, eq=False, kw_only=True)
class OneBitSearch:
    """One task. The `encoder` has only bits that vary, shuffled so that any block of them is a fair sample."""

    schema: Schema
    encoder: Encoder
    rows: Rows
    validation: Rows | None
    folds: Sequence[Fold]
    judge: Judge
    class_weights: Array
    row_weights: Array | None
    hidden_nodes: int
    tuple_size: int
    beam_width: int
    siblings: int | None
    inputs: Literal["columns", "taught", "convolved"]
    """The user's own; a signal's values, in rows that a teacher made up; or an image's values."""
    augmented_shape: Sequence[int] | None
    """If the columns are an image's pixels, and distorted copies are wanted."""
    convolved_copies: MakeCopies | None
    n_jobs: int | None
    progress: Progress

    @property
    def default_nodes(self) -> int:
        n_classes = len(self.schema.classes)
        if self.inputs == "taught":
            return defaults.default_signal_nodes(n_classes)
        if self.inputs == "convolved":
            return defaults.default_image_nodes(len(self.rows.targets), n_classes, len(self.schema.inputs))
        return defaults.default_nodes(len(self.rows.targets), n_classes)

    def schedule(self, n_nodes: int, fold: Fold, rng: np.random.Generator, *, with_copies: bool = True) -> Schedule:
        n_rows, n_bits, held = (
            len(self.rows.targets),
            len(self.encoder),
            fold.held[:0] if self.validation else fold.held,
        )
        sizes = np.bincount(self.rows.targets, minlength=len(self.schema.classes))
        n_copies, image_copies = self._copies(n_nodes) if with_copies else (0, None)
        pool = Pool(
            self.schema, self.encoder, self.rows, held, self.validation, n_copies=n_copies, image_copies=image_copies,
            rng=rng, n_jobs=self.n_jobs, progress=self.progress,
        )  # fmt: skip
        n_distinct = n_rows * (1 + n_copies) if image_copies else n_rows
        nodes = defaults.share_out(n_nodes, sizes)
        settings = defaults.derive(nodes, n_distinct, n_bits, self.tuple_size, self.beam_width, self.siblings)
        if self.inputs != "columns":
            settings = defaults.taught(settings) if self.inputs == "taught" else defaults.convolved(settings)
        if self.hidden_nodes:
            settings = defaults.layered(settings, self.hidden_nodes)
        loss = SoftmaxLoss(settings.temperature, settings.margin, max(nodes), self.class_weights)
        costs = comparator_luts(self.encoder, self.schema.ranges, 6 if self.tuple_size > 4 else 4)
        costs = np.append(costs, np.zeros(self.hidden_nodes))  # Reading a hidden node takes no comparator.
        search = (LayeredBackfit if self.hidden_nodes else Backfit)(pool, loss, costs, settings, rng, self.n_jobs)
        return Schedule(search, pool, self.row_weights, self.progress)

    def _copies(self, n_nodes: int) -> tuple[int, MakeCopies | None]:
        """How many altered copies of each row there are and, unless they are jittered, what makes them."""
        n_rows, n_bits, shape = len(self.rows.targets), len(self.encoder), self.augmented_shape
        if self.inputs != "columns":
            return defaults.default_convolved_copies(n_rows) if self.convolved_copies else 0, self.convolved_copies
        count = defaults.default_copies(n_rows, n_bits, n_nodes, images=shape is not None)
        if shape is None:
            return count, None
        strength = defaults.default_distortion(
            n_nodes / len(self.schema.classes), has_hidden_layer=self.hidden_nodes > 0
        )
        return count, lambda part, rng: copies.distorted(self.rows.integers[part], shape, strength, rng)

    def parts(self, schedule: Schedule) -> Parts:
        """Of its best model so far. Constant nodes become biases."""
        assert schedule.best is not None
        voters = schedule.best.voters
        bias = np.array([sum(voter.table.all() for voter in each) for each in voters], dtype=np.int64)
        nodes = [Node(*v, vote=c) for c, each in enumerate(voters) for v in each if v.table.min() < v.table.max()]
        nodes, bits, n_bits = nodes or [Node([0], [0, 0], vote=0)], list(self.encoder), len(self.encoder)
        if all(max(node.wires) < n_bits for node in nodes):
            return Parts(*compact(bits, nodes, self.encoder), bias - bias.min())
        layer, nodes = hidden_layer(nodes, schedule.best.hidden, n_bits)
        encoder, layer = compact(bits, layer, self.encoder)
        return Parts(encoder, nodes, bias - bias.min(), (layer,))

    def can_judge_half_of(self, n_nodes: int) -> bool:
        return len(self.folds[0].held) >= ROWS_TO_HALVE and n_nodes > FEWEST_NODES * len(self.schema.classes)

    def candidate(self, n_nodes: int, rival: Candidate, rng: np.random.Generator) -> Candidate:
        """The search on the first fold is the one that goes on to learn all rows, if it is chosen.

        A search is judged by its last sweep. Its best was picked by the same few rows, which would flatter it.
        """
        first, scores = None, []
        for count, fold in enumerate(self.folds[:MOST_FOLDS], start=1):
            schedule = self.schedule(n_nodes, fold, rng.spawn(1)[0] if first else rng)
            scores.append(schedule.search_while_it_gains().held_scores)
            first = first or schedule
            verdict = self.judge(np.concatenate([each.held for each in self.folds[:count]]), np.vstack(scores))
            more, noise = excess(verdict.errors, rival.verdict.errors)
            if len(verdict.errors) >= (ENOUGH_ROWS if abs(more) <= DECISIVE * noise else FEWEST_ROWS):
                break
        assert first is not None
        encoder, nodes, *_ = self.parts(first)
        luts = comparator_luts(encoder, self.schema.ranges, 6).sum() + sum(node_luts(len(n.wires), 1) for n in nodes)
        return Candidate(verdict, float(luts), first, partial(self.parts, first), partial(self._finish, first))

    def _finish(self, schedule: Schedule) -> Parts:
        schedule.finish_on_all_rows()
        return self.parts(schedule)
