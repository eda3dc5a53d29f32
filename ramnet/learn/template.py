"""Binary template matching."""

from typing import Any

import numpy as np

from ramnet.engine.planes import unpack
from ramnet.errors import InputError
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.learn.base import FrontEndSetting, Rows, Thresholds, absent_classes
from ramnet.learn.counting import CountingClassifier
from ramnet.learn.leave_out import BitCounts
from ramnet.network import Array, Network, Node, Schema
from ramnet.network.columns import Table
from ramnet.search import DISTANCES, Library
from ramnet.stages import Tanimoto
from ramnet.threads import chunks

TEMPLATES = "and", "or", "majority"


class TemplateClassifier(CountingClassifier):
    """Picks the class whose binary template is nearest. It trains in one pass, and can learn in parts.

    Each column is compared with thresholds to give bits, and each class's rows are merged into one pattern of them.

    Parameters
    ----------
    template : {"majority", "and", "or"}, default "majority"
        A template has the bits that more than half of its class's rows have, that all have, or that any has.
    distance : {"hamming", "normalised", "tanimoto"}, default "hamming"
        The bits that differ; that over the length; or that over the bits that either pattern has. With the first two a
        score is the number of bits that agree. With the last, `decision_function` gives minus the distances.
    front_end : SignalFrontEnd or ImageFrontEnd, optional
        Learn from windows of a signal, or from images, through filters that become part of the model. An earlier
        model's `network_.front_end` is kept as it is.
    thresholds : int, sequence or Encoder, optional
        A number is the most thresholds for each column. A list gives their values in the columns' own units, and a
        list of lists does so for each column in turn. An `Encoder`, such as an earlier model's, is used as it is.
        By default a column gets from 1 to 15, fewer for many columns.
    spacing : str or NoiseModel, default "round"
        How a column's thresholds are placed. "quantile" gives bins of equal numbers of rows. "round" moves those
        thresholds to nearby round binary numbers, which need smaller comparators. "even" gives bins of equal width,
        "gaussian" uses the quantiles of a normal distribution, and a `NoiseModel` follows a sensor's noise.
    project : int or KarhunenLoeve, optional
        Encode this many principal components in place of the columns.
    schema : Schema, optional
        The input rules and classes, which fix the core's ports. By default they are fitted to the data.
    n_jobs : int, optional
        The number of threads; by default RAMNET_THREADS, or all cores. The model does not depend on it.

    Attributes
    ----------
    network_ : Network
        The integer model, to save or to generate hardware from. Its parts are also in `schema_` and `encoder_`.
    classes_ : ndarray
        The labels in `np.unique`'s order, which the columns of scores and every attribute here follow. The network
        lists them by value, so it has "2" before "10".
    templates_ : ndarray of shape (classes, bits)
        Each class's template.
    class_count_ : ndarray
        The rows of each class.

    Examples
    --------
    >>> from ramnet import TemplateClassifier
    >>> model = TemplateClassifier(distance="tanimoto").fit([[1, 1, 0, 0], [0, 1, 1, 1]], ["low", "high"])
    >>> model.classes_.tolist(), model.distances([[1, 0, 0, 0]]).tolist()
    (['high', 'low'], [[1.0, 0.5]])
    >>> model.network_.predict([[1, 0, 0, 0]]).tolist()
    ['low']
    """

    method = "template"
    _counts: BitCounts

    def __init__(
        self,
        template: str = "majority",
        *,
        distance: str = "hamming",
        front_end: FrontEndSetting = None,
        thresholds: Thresholds = None,
        spacing: str | NoiseModel = "round",
        project: int | KarhunenLoeve | None = None,
        schema: Schema | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.template = template
        self.distance = distance
        self.front_end = front_end
        self.thresholds = thresholds
        self.spacing = spacing
        self.project = project
        self.schema = schema
        self.n_jobs = n_jobs

    def distances(self, X: Table) -> Array:
        """Each row's distance to the template of each of `classes_`. A class that had no rows is infinitely far."""
        table = self._check(X)
        integers, library = self.schema_.convert(table).integers, Library(self.templates_, self.distance)
        if self.front_end is not None:
            integers = self._values(integers)
        result = np.empty((len(integers), len(self.classes_)))
        for rows in chunks(len(integers), 4096):
            result[rows] = library.distances(unpack(self._planes(integers[rows]), rows.stop - rows.start))
        result[:, self.class_count_ == 0] = np.inf
        return result

    def _class_scores(self, X: Table) -> Array:
        if self.distance != "tanimoto":
            return super()._class_scores(X)
        return np.asarray(-np.minimum(self.distances(X), 2))  # No template is further than 1.

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self.template != "majority" or self.distance == "tanimoto"
        return tags

    def _reset(self, rows: Rows) -> None:
        super()._reset(rows)
        for name, value, known in ("template", self.template, TEMPLATES), ("distance", self.distance, DISTANCES):
            if value not in known:
                raise InputError(f"{name} {value!r} is unknown. Use one of {', '.join(known)}.")
        self._counts = BitCounts(len(self.encoder_), len(self.classes_), self._quota(), self._seed)

    def _derive(self, validation: Rows | None) -> None:
        sizes, counts = self._class_sizes, self._counts
        templates = self._templates(counts.ones, sizes)
        self.templates_ = self._in_public_order(templates)
        if self.distance == "tanimoto":
            self.network_ = self._tanimoto_network(templates).with_notes(**absent_classes(sizes))
        else:
            nodes = [Node([bit], np.stack([1 - wanted, wanted])) for bit, wanted in enumerate(templates.T)]
            self._finish(nodes, None, sizes)
        if validation is None:
            self._calibrate(
                counts.cross_validate(sizes, self._evidence), counts.sample.targets, counts.sample.weights, sizes
            )
        else:
            self._calibrate_on(validation, sizes)

    def _templates(self, ones: Array, class_sizes: Array) -> Array:
        sizes = class_sizes[:, None]
        enough = {"and": ones >= sizes, "or": ones > 0, "majority": 2 * ones > sizes}[self.template]
        return np.asarray(enough & (ones > 0), dtype=np.uint8)

    def _evidence(self, ones: Array, class_sizes: Array, bits: Array) -> Array:
        """For (rows, bits), the bits that agree with each template of these counts, or the Tanimoto similarity."""
        templates = self._templates(ones, class_sizes).astype(np.float64)
        shared = bits @ templates.T
        either = bits.sum(axis=1, keepdims=True) + templates.sum(axis=1) - shared
        if self.distance == "tanimoto":
            return np.where(either > 0, shared / np.maximum(either, 1), 1)
        return np.asarray(bits.shape[1] - (either - shared))

    def _tanimoto_network(self, templates: Array) -> Network:
        """A bit that is 1 adds to the score of each template that has it, and to the last score, which counts all."""
        added = np.vstack([templates, np.ones_like(templates[0])]).T
        nodes = [Node([bit], np.stack([np.zeros_like(row), row])) for bit, row in enumerate(added)]
        sizes = [int(each.sum()) if n_rows else None for each, n_rows in zip(templates, self._class_sizes, strict=True)]
        return Network(self.schema_, self.encoder_, nodes, notes=self._notes, output=Tanimoto(tuple(sizes)))
