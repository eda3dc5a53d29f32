"""How the learned classifier is fitted behind a front end, to the values of a signal's or an image's filters."""

from typing import Literal

import numpy as np

from ramnet.front_ends.examples import Examples
from ramnet.front_ends.images.front_end import ImageFrontEnd
from ramnet.front_ends.linear import FitLinear
from ramnet.learn.base import NetworkClassifier, Rows
from ramnet.learn.learned.estimator import (
    LearnedEstimator,
)
from ramnet.learn.learned.linear import ENTRY_BITS, LinearNodes
from ramnet.learn.learned.node_choice import judge_classes
from ramnet.learn.learned.teacher import taught_rows
from ramnet.learn.split import HELD_SHARE_OF_GROUPS, Split, rank_in_class
from ramnet.network import Array, Schema
from ramnet.progress import Progress, silent
from ramnet.stages import Convolutions

HURRIED_WINDOWS = 200
"""A fit that is interrupted before it has a front end makes a rough model from about this many windows."""


class FrontEndClassifier(NetworkClassifier, LearnedEstimator):
    """The part of `LearnedNTupleClassifier` that tables do not use."""

    validation_score_: float | None

    @property
    def _kind_of_inputs(self) -> Literal["columns", "taught", "convolved"]:
        if isinstance(self.front_end, ImageFrontEnd | Convolutions):
            return "convolved"
        return "columns" if self.front_end is None else "taught"

    def _learn_linear(self, rows: Rows, validation: Rows | None, rng: np.random.Generator, progress: Progress) -> None:
        sizes = self._sizes(rows.targets)
        weights = self._class_weights(sizes)[rows.targets]
        linear = LinearNodes(rows, weights / weights.mean(), len(sizes), self.n_nodes)
        try:
            linear.train(self._image_copies, rng, progress)
        finally:
            (self.encoder_, nodes, bias, _), temperature = linear.parts(self.entry_bits or ENTRY_BITS, self.tuple_size)
            self._finish(nodes, bias, sizes)
            self.validation_score_, self.held_back_by_ = None, "validation" if validation else None
            self._set_temperature(temperature)
            if validation:
                self._measure(validation)

    def _learn_signal(
        self, schema: Schema, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress
    ) -> None:
        """The front end learns from the labels too. So all is fitted twice: to measure it, and then on every window."""
        split, learn = Split.of(*rows, groups), super()._learn_signal
        share = self.held_share if split.by == "rows" else HELD_SHARE_OF_GROUPS
        kept, held = split.hold_back(share, np.random.default_rng(self._draw_seed()))
        if validation or not len(held):
            kept, held = np.arange(len(rows.targets)), held[:0]
        try:
            learn(schema, rows.take(kept), None, None if groups is None else groups[kept], progress)
        except KeyboardInterrupt:
            if not hasattr(self, "network_"):
                order = np.random.default_rng(0).permutation(len(rows.targets))
                few = order[rank_in_class(rows.targets[order]) <= HURRIED_WINDOWS // len(schema.classes)]
                learn(schema, rows.take(few), None, None, silent)
            raise
        self.held_back_by_ = "validation" if validation else split.by
        if validation or len(held):
            self._measure(validation or rows.take(held))
        if len(held):
            measured = dict(vars(self))
            try:
                learn(schema, rows, None, groups, progress)
            except KeyboardInterrupt:
                self.__dict__.update(measured)
                raise
            self.held_back_by_, self.validation_score_ = split.by, measured["validation_score_"]
            self._set_temperature(measured["temperature_"])

    def _learn_values(
        self,
        windows: Rows,
        examples: Examples,
        split: Split,
        fit_linear: FitLinear,
        validation: Rows | None,
        progress: Progress,
    ) -> None:
        schema, rng = self._values.schema, np.random.default_rng(examples.seed)
        values, origins = examples.evaluate(self._values)
        rows = taught_rows(schema, Rows(values, examples.targets[origins]), examples.class_weights, fit_linear, rng)
        self._start(schema, rows)
        try:
            self._learn(rows, None, None, progress)
        finally:
            self.held_back_by_ = self.validation_score_ = None  # They were of made-up rows.

    def _measure(self, windows: Rows) -> None:
        """Set the validation score and the temperature from windows that nothing was fitted to."""
        targets, scores = windows.targets, self.network_.engine.scores(windows.integers)
        verdict = judge_classes(
            targets, self._class_weights(self._sizes(targets))[targets], np.arange(len(targets)), scores
        )
        self.validation_score_ = float(verdict.figure)
        self._set_temperature(verdict.temperature)

    def _set_temperature(self, temperature: float) -> None:
        self.temperature_, self.network_ = temperature, self.network_.with_notes(temperature=round(temperature, 6))
