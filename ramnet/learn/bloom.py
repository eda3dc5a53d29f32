"""Long tuples in hashed tables."""

import math
from numbers import Integral

import numpy as np

from ramnet import limits
from ramnet.errors import InputError
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.learn.base import CALIBRATION_ROWS, ClassWeight, FrontEndSetting, NetworkClassifier, Rows, Thresholds
from ramnet.learn.beam import Wires
from ramnet.learn.bleaching import BleachSearch, fixed_bleach, rows_per_class
from ramnet.learn.bloom_tables import CrossValidation, HashedRows, hash_words
from ramnet.learn.histograms import whole
from ramnet.learn.split import FOLDS, Split, rank_in_class
from ramnet.learn.wiring import random_tuples
from ramnet.network import Array, Node, Schema, Test
from ramnet.progress import Progress
from ramnet.stages import BloomTable, HighestScore

TRIED_SIZES = 10, 14, 19, 26, 36, 48


class BloomClassifier(NetworkClassifier):
    """An n-tuple classifier whose tables are Bloom filters, for tuples too long for a whole table.

    Each column is compared with thresholds to give bits, and each tuple of bits is hashed to a few counters of each
    class. Training raises only the smallest of them. A class's score for a sample is the number of tuples whose
    counters all reached the bleach.

    Parameters
    ----------
    tuple_size : int, optional
        The bits of a tuple, up to 64. By default it is tuned. Given a count of `thresholds`, it counts that many bits
        for each column, as BTHOWeN does; thresholds that would not split their column are not built, so tuples are
        shorter by their share.
    n_entries : int, default 1024
        The entries of a filter, a power of two.
    n_hashes : int, default 2
        The H3 hashes at which a filter is read, up to 16.
    n_tuples : int, optional
        Draw this many tuples, each on its own. By default the tuples are a random partition of the bits.
    bleach : int, optional
        The count that an entry must reach to be kept. 1 is the standard algorithm, and by default held-back rows
        choose.
    front_end : SignalFrontEnd or ImageFrontEnd, optional
        Learn from windows of a signal, or from images, through filters that become part of the model. An earlier
        model's `network_.front_end` is kept as it is.
    thresholds : int, sequence or Encoder, optional
        A number is the most thresholds for each column. A list gives their values in the columns' own units, and a
        list of lists does so for each column in turn. An `Encoder`, such as an earlier model's, is used as it is.
        By default a column gets from 2 to 15, fewer for many columns.
    spacing : str or NoiseModel, default "gaussian"
        How a column's thresholds are placed. "quantile" gives bins of equal numbers of rows. "round" moves those
        thresholds to nearby round binary numbers, which need smaller comparators. "even" gives bins of equal width,
        "gaussian" uses the quantiles of a normal distribution, and a `NoiseModel` follows a sensor's noise.
    project : int or KarhunenLoeve, optional
        Encode this many principal components in place of the columns.
    schema : Schema, optional
        The input rules and classes, which fix the core's ports. By default they are fitted to the data.
    class_weight : "balanced" or dict, optional
        "balanced" makes every class count the same, however rare. A dict gives each label a weight.
    random_state : int or None, default 0
        The seed. The same data and seed give the same model.
    n_jobs : int, optional
        The number of threads; by default RAMNET_THREADS, or all cores. The model does not depend on it.

    Attributes
    ----------
    network_ : Network
        The integer model, to save or to generate hardware from. Its parts are also in `schema_` and `encoder_`.
    classes_ : ndarray
        The labels in `np.unique`'s order, which the columns of scores follow. The network lists
        them by value, so it has "2" before "10".
    mapping_ : list of tuples
        What each tuple reads.
    bleach_ : ndarray
        The bleach of each class, in the order of `network_.classes`, as a core takes it.
    held_back_by_ : {"validation", "groups", "stretches", "rows"} or None
        What its settings were chosen on: `X_val`, or training rows held back in these units. See `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from ramnet import BloomClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = BloomClassifier(tuple_size=14, n_entries=256).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.8
    True
    """

    method = "bloom"

    def __init__(
        self,
        tuple_size: int | None = None,
        *,
        n_entries: int = 1024,
        n_hashes: int = 2,
        n_tuples: int | None = None,
        bleach: int | None = None,
        front_end: FrontEndSetting = None,
        thresholds: Thresholds = None,
        spacing: str | NoiseModel = "gaussian",
        project: int | KarhunenLoeve | None = None,
        schema: Schema | None = None,
        class_weight: ClassWeight = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.tuple_size = tuple_size
        self.n_entries = n_entries
        self.n_hashes = n_hashes
        self.n_tuples = n_tuples
        self.bleach = bleach
        self.front_end = front_end
        self.thresholds = thresholds
        self.spacing = spacing
        self.project = project
        self.schema = schema
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _default_thresholds(self, n_values: int) -> int:
        return min(max(2048 // n_values, 2), 15)

    def _learn(self, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress) -> None:
        sizes, rng = self._sizes(rows.targets, self._row_weights), np.random.default_rng(self._seed)
        tried = TRIED_SIZES if self.tuple_size is None else [self.tuple_size]
        wirings = [self._tuples(limits.check_whole("the tuple size", n, 1, limits.MAX_WIRES), rng) for n in tried]
        n_hashes = limits.check_whole("the number of hashes", self.n_hashes, 1, 16)
        n_entries = limits.check_whole("the number of entries", self.n_entries, 2, 2**32)
        if n_entries & (n_entries - 1):
            raise InputError(f"the number of entries is {n_entries}. Give a power of two.")
        # One node at a time has 32-bit counters.
        limits.check_table_bits(max(*map(len, wirings), 32) * n_entries * len(sizes), "training this Bloom network")
        # Every node uses the same hash words: nothing is lost by it, and a folded core stores them once.
        words = np.array([hash_words(max(tried), n_entries, rng) for _ in range(n_hashes)])
        row_weights = np.ones(len(rows.targets), dtype=np.uint32) if self._row_weights is None else self._row_weights
        hashed = HashedRows(self._planes(rows.integers), rows.targets, row_weights, words, (n_entries, len(sizes)))
        order, weights = rng.permutation(len(rows.targets)), self._class_weights(sizes)
        by, tunes = validation or Split.of(*rows, groups), self.bleach is None or len(wirings) > 1
        if tunes:
            self.held_back_by_ = by.by if isinstance(by, Split) else "validation"
        elif isinstance(by, Split) and by.by == "rows":
            # The rows are counted in a random order, so the last of them calibrate at no cost.
            last = order[-min(-(-len(order) // FOLDS), CALIBRATION_ROWS) :]
            bleach = fixed_bleach(self.bleach, weights)
            scores = self._count(hashed, wirings[0], bleach, order, len(last), sizes, progress)
            self._calibrate(scores, rows.targets[last], row_weights[last], weights * sizes)
            return
        trial, outcomes = self._cross_validation(hashed, rows, by, order), []
        for done, each in enumerate(wirings):
            progress("Choosing the tuple size and the bleach" if tunes else "Calibrating", done, len(wirings))
            outcomes.append(self._judge(trial, each, sizes, weights))
        # Of equals the longest tuples win, since they need the fewest tables.
        best = max(range(len(wirings)), key=lambda i: (outcomes[i][0], i))
        _, bleach, scores = outcomes[best]
        self._count(hashed, wirings[best], bleach, order, 0, sizes, progress)
        self._calibrate(scores, trial.tested.targets, trial.tested.weights, weights * sizes)

    def _count(
        self,
        hashed: HashedRows,
        tuples: list[Wires],
        bleach: Array,
        order: Array,
        n_tested: int,
        sizes: Array,
        progress: Progress,
    ) -> Array:
        """Set `network_`. Return the scores that the last `n_tested` rows of `order` had before they were counted."""
        self.mapping_, self.bleach_, self._notes["bleach"] = tuples, bleach, bleach.tolist()
        first, last = np.split(order, [len(order) - n_tested])
        nodes, scores = [], np.zeros((n_tested, len(sizes)), dtype=np.int64)
        for done, wires in enumerate(tuples):
            progress("Counting", done, len(tuples))
            places = hashed.places(wires)
            counters = hashed.counted(places, first)
            if n_tested:
                scores += whole(counters[places[:, last]].min(axis=0)) >= bleach
                counters = hashed.counted(places, last, counters)
            nodes.append(Node(wires, BloomTable(whole(counters) >= bleach, hashed.words[:, : len(wires)])))
        self._finish(nodes, None, sizes)
        return scores

    def _tuples(self, size: int, rng: np.random.Generator) -> list[Wires]:
        n_bits = len(self.encoder_)
        if isinstance(self.thresholds, Integral) and self.n_tuples is None:
            counts, ranges = np.bincount(self.encoder_.sources), self.encoder_.value_ranges(self.schema_.ranges)
            numeric = [i for i in set(self.encoder_.sources[self.encoder_.tests == Test.ABOVE]) if ranges[i] != (0, 1)]
            unbuilt = int(np.maximum(self.thresholds - counts[numeric], 0).sum())
            size = math.ceil(size * n_bits / (n_bits + unbuilt))
        return random_tuples(n_bits, size, self.n_tuples, rng)

    def _cross_validation(self, hashed: HashedRows, rows: Rows, by: Rows | Split, order: Array) -> CrossValidation:
        """On validation rows, or on a split's folds. `order` is the random order in which rows are counted."""
        quota, none = rows_per_class(len(self.classes_)), order[:0]
        if isinstance(by, Rows):
            tested = by.take(rank_in_class(by.targets) < quota)
            always, folds = order, [(none, np.arange(len(tested.targets)))]
        elif by.by == "rows":
            ranks = rank_in_class(rows.targets[order])
            held, fold = order[ranks < quota], ranks[ranks < quota] % FOLDS
            tested, always = rows.take(held), order[ranks >= quota]
            folds = [(held[fold != f], np.flatnonzero(fold == f)) for f in range(FOLDS)]
        else:
            fold = by.folds(FOLDS, np.random.default_rng(self._seed))
            testable = order[fold[order] >= 0]
            held = testable[rank_in_class(rows.targets[testable]) < quota]
            tested, always = rows.take(held), none
            folds = [(order[fold[order] != f], np.flatnonzero(fold[held] == f)) for f in np.unique(fold[held])]
        weights = np.ones(len(tested.targets)) if isinstance(by, Rows) else hashed.weights[held]
        read = hashed._replace(planes=self._planes(tested.integers), targets=tested.targets, weights=weights)
        return CrossValidation(hashed, read, always, folds)

    def _judge(
        self, trial: CrossValidation, tuples: list[Wires], sizes: Array, weights: Array
    ) -> tuple[float, Array, Array]:
        """The weight of the rows that these tuples would get right, the bleach for that, and the rows' scores."""
        targets, row_weights = trial.tested.targets, trial.tested.weights
        if self.bleach is None:
            search = BleachSearch(targets, sizes, weights, row_weights)
            for wires in tuples:
                search.add(trial.counts(wires))
            bleach, scores = search.best()
        else:
            bleach = fixed_bleach(self.bleach, weights)
            scores = np.asarray(sum(whole(trial.counts(wires)) >= bleach for wires in tuples))
        right, tested = HighestScore().apply(scores) == targets, self._sizes(targets, row_weights)
        recalls = self._sizes(targets[right], row_weights[right]) / np.where(tested > 0, tested, 1)
        return float((recalls * sizes * weights).sum()), bleach, scores
