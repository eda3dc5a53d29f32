"""How any learner works behind a front end: that is fitted first, and its values are then learned as a table."""

from typing import Any, ClassVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from ramnet.errors import InputError
from ramnet.front_ends.examples import Examples
from ramnet.front_ends.images.crops import Crops
from ramnet.front_ends.images.front_end import FilterTraining, ImageFrontEnd
from ramnet.front_ends.linear import FitLinear
from ramnet.front_ends.signal import Choice, SignalFrontEnd
from ramnet.learn import images, signals
from ramnet.learn.rows import MakeCopies, Rows
from ramnet.learn.split import HeldBackBy, Split
from ramnet.network import Array, Network, Schema
from ramnet.progress import Progress, silent
from ramnet.stages import AnyFrontEnd, Convolutions, FrontEnd
from ramnet.stages.output import Task
from ramnet.windows import Windows

FRONT_END_FOLDS = 3
FrontEndSetting = SignalFrontEnd | ImageFrontEnd | AnyFrontEnd | None


class FrontEndLearner(BaseEstimator):
    """The part of `NetworkEstimator` that knows of front ends. It needs only `_start` and `_learn` from the rest."""

    task: ClassVar[Task]
    front_end: FrontEndSetting
    n_jobs: int | None
    network_: Network
    held_back_by_: HeldBackBy | None
    _notes: dict[str, Any]
    _image_copies: MakeCopies | None = None
    """While `_learn` is given the values of images that may be augmented: the values of altered copies of some."""

    def _start(self, schema: Schema, rows: Rows) -> None:
        raise NotImplementedError

    def _learn(self, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress) -> None:
        """Train, and set `network_`."""
        raise NotImplementedError

    def _draw_seed(self) -> int:
        return int(check_random_state(getattr(self, "random_state", 0)).randint(2**31))

    def _learn_signal(
        self, schema: Schema, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress
    ) -> None:
        """Fit the front end, train on its values, and set `network_`."""
        self.__dict__.pop("network_", None)
        setting = self.front_end
        assert isinstance(setting, SignalFrontEnd | FrontEnd)
        augment = bool(getattr(setting, "augment", False) or getattr(self, "augment", False))
        self.schema_ = schema  # Class weights are given by label.
        strata = self._strata(rows.targets)
        weights = self._class_weights(np.bincount(strata, minlength=len(schema.classes)))
        split, seed = Split.of(rows.integers, strata, groups), self._draw_seed()
        examples = Examples(
            windows=Windows.of(rows.integers), ranges=schema.ranges, targets=strata, class_weights=weights,
            folds=split.folds(FRONT_END_FOLDS, np.random.default_rng(seed)), augment=augment, seed=seed,
            n_jobs=self.n_jobs,
        )  # fmt: skip
        if isinstance(setting, FrontEnd):
            stage, fit_linear = Choice(setting)
        else:
            stage, fit_linear = self._choose_front_end(setting, examples, rows, progress)
        self._values = signals.Values(stage, schema)
        try:
            self._learn_values(rows, examples, split, fit_linear, validation, progress)
        finally:
            if hasattr(self, "network_"):
                self.schema_, self.network_ = schema, self._values.join(self.network_, prune=stage is not setting)

    def _learn_images(
        self,
        setting: ImageFrontEnd | Convolutions,
        schema: Schema,
        rows: Rows,
        validation: Rows | None,
        groups: Array | None,
        progress: Progress,
    ) -> None:
        """Train the filters, train on their values, and set `network_`. After an interrupt, that is a rough one."""
        if not (schema.windowing and schema.windowing.image):
            raise InputError("convolving needs a schema whose `windowing` is that of images: `Windowing.of_image`.")
        self.__dict__.pop("network_", None)
        self.schema_, rng = schema, np.random.default_rng(self._draw_seed())
        rows, held_by = rows._replace(integers=cast(Array, Windows.of(rows.integers))), None
        if validation is None and self.task != "anomaly":
            split = Split.of(rows.integers, self._strata(rows.targets), groups)
            kept, held = images.hold_back(split, rng)
            if len(held):
                rows, validation, groups, held_by = rows.take(kept), rows.take(held), None, split.by
        augment = bool(getattr(setting, "augment", False) or getattr(self, "augment", False))
        crops = images.crops_for(schema.windowing, augment=augment)
        if isinstance(setting, Convolutions):
            self._learn_image_values(setting, crops, rows, validation, groups, progress)
        else:
            weights = self._class_weights(np.bincount(self._strata(rows.targets), minlength=len(schema.classes)))
            learned, judged = (
                images.pictures_of(Windows.of(each.integers), each.targets, weights, rows.targets)
                for each in (rows, validation or rows.take(slice(0)))
            )
            training = FilterTraining(setting, learned, crops, rng, has_targets=self.task != "anomaly")
            try:
                training.train(judged, self.n_jobs, progress)
            except KeyboardInterrupt:
                few = rows.take(np.sort(rng.permutation(len(rows.targets))[: images.MOST_HELD]))
                self._learn_image_values(training.stage(), crops._replace(most_pixels=0), few, validation, None, silent)
                raise
            self._learn_image_values(training.stage(), training.crops, rows, validation, groups, progress)
        self.held_back_by_ = held_by or self.held_back_by_

    def _learn_image_values(
        self,
        stage: Convolutions,
        crops: Crops,
        rows: Rows,
        validation: Rows | None,
        groups: Array | None,
        progress: Progress,
    ) -> None:
        schema, pictures = self.schema_, Windows.of(rows.integers)
        values = signals.Values(stage, schema)
        self._image_copies = (lambda part, rng: values(crops(pictures[part], rng))) if crops.most_pixels else None
        try:
            self._start(values.schema, rows := Rows(values(pictures), rows.targets))
            self._notes["mirrored"] = crops.mirrored
            self._learn(rows, validation and Rows(values(validation.integers), validation.targets), groups, progress)
        finally:
            del self._image_copies
            if hasattr(self, "network_"):
                self.schema_, self.network_ = schema, values.join(self.network_, prune=stage is not self.front_end)

    def _choose_front_end(self, setting: SignalFrontEnd, examples: Examples, rows: Rows, progress: Progress) -> Choice:
        return setting.choose(examples, progress)

    def _learn_values(
        self,
        windows: Rows,
        examples: Examples,
        split: Split,
        fit_linear: FitLinear,
        validation: Rows | None,
        progress: Progress,
    ) -> None:
        """Train on the front end's values, as on a table."""
        used, groups = split.apart()
        rows = Rows(self._values(examples.windows[used]), windows.targets[used])
        self._start(self._values.schema, rows)
        self._learn(rows, validation and Rows(self._values(validation.integers), validation.targets), groups, progress)
        if self.held_back_by_ == "groups":
            self.held_back_by_ = split.by

    def _strata(self, targets: Array) -> Array:
        """Each row's class, or what stands for one where rows are held back or drawn."""
        return np.zeros(len(targets), dtype=np.int64)

    def _class_weights(self, sizes: Array) -> Array:
        """What one row of each class, or stratum, counts for."""
        return np.ones(len(sizes))
