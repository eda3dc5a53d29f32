"""Long tuples in hashed tables."""

import math
from numbers import Integral

import numpy as np

from ramnet import limits
from ramnet.errors import InputError
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.learn.base import ClassWeight, FrontEndSetting, NetworkClassifier, Rows, Thresholds
from ramnet.learn.beam import Wires
from ramnet.learn.bleaching import BleachSearch, fixed_bleach, rows_per_class
from ramnet.learn.bloom_tables import CrossValidation, HashedRows, hash_words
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
        The count that an entry must reach to be kept; 1 is the standard algorithm. By default it is tuned.
    front_end : SignalFrontEnd, optional
        Learn from windows of a signal, through filters that become part of the model. An earlier model's
        `network_.front_end` is kept as it is.
    thresholds : int, sequence or Encoder, optional
        The most thresholds for a column; or their values in the columns' own units, as one list for all or one for
        each; or a whole encoder. By default a column gets from 2 to 15, fewer for many columns.
    spacing : str or NoiseModel, default "gaussian"
        Where they lie: at each "quantile"; near those but "round", for small comparators; at "even" steps; at the
        quantiles of a "gaussian"; or evenly once a detector's noise is stabilised.
    project : int or KarhunenLoeve, optional
        Encode this many principal components in place of the columns.
    schema : Schema, optional
        The input rules and classes, which fix the core's ports. By default they are fitted to the data.
    class_weight : "balanced" or dict, optional
        Make every class count the same, or give each label a weight.
    random_state : int or None, default 0
        The seed. The same data and seed give the same model.
    n_jobs : int, optional
        Threads; by default RAMNET_THREADS, or all cores. The model does not depend on it.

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
        What it was tuned on: `X_val`, or training rows that were held back in these units. See `fit`.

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
        sizes, rng = self._sizes(rows.targets), np.random.default_rng(self._seed)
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
        hashed = HashedRows(self._planes(rows.integers), rows.targets, words, (n_entries, len(sizes)))
        order, weights = rng.permutation(len(rows.targets)), self._class_weights(sizes)

        if self.bleach is not None and len(wirings) == 1:
            tuples, bleach = wirings[0], fixed_bleach(self.bleach, weights)
        else:
            trial, outcomes = self._cross_validation(hashed, rows, validation, groups, order), []
            for done, each in enumerate(wirings):
                progress("Choosing the tuple size and the bleach", done, len(wirings))
                outcomes.append(self._judge(trial, each, sizes, weights))
            # Of equals the longest tuples win, since they need the fewest tables.
            best = max(range(len(wirings)), key=lambda i: (outcomes[i][0], i))
            tuples, bleach = wirings[best], outcomes[best][1]
        self.mapping_, self.bleach_, self._notes["bleach"] = tuples, bleach, bleach.tolist()
        nodes = []
        for done, wires in enumerate(tuples):
            progress("Counting", done, len(tuples))
            table = hashed.counted(hashed.places(wires), order) >= bleach
            nodes.append(Node(wires, BloomTable(table, words[:, : len(wires)])))
        self._finish(nodes, None, sizes)

    def _tuples(self, size: int, rng: np.random.Generator) -> list[Wires]:
        n_bits = len(self.encoder_)
        if isinstance(self.thresholds, Integral) and self.n_tuples is None:
            counts, ranges = np.bincount(self.encoder_.sources), self.encoder_.value_ranges(self.schema_.ranges)
            numeric = [i for i in set(self.encoder_.sources[self.encoder_.tests == Test.ABOVE]) if ranges[i] != (0, 1)]
            unbuilt = int(np.maximum(self.thresholds - counts[numeric], 0).sum())
            size = math.ceil(size * n_bits / (n_bits + unbuilt))
        return random_tuples(n_bits, size, self.n_tuples, rng)

    def _cross_validation(
        self, hashed: HashedRows, rows: Rows, validation: Rows | None, groups: Array | None, order: Array
    ) -> CrossValidation:
        """`order` is the random order in which rows are counted."""
        quota, none = rows_per_class(len(self.classes_)), order[:0]
        if validation is not None:
            self.held_back_by_ = "validation"
            tested = validation.take(rank_in_class(validation.targets) < quota)
            always, folds = order, [(none, np.arange(len(tested.targets)))]
        elif (split := Split.of(*rows, groups)).by == "rows":
            self.held_back_by_ = "rows"
            ranks = rank_in_class(rows.targets[order])
            held, fold = order[ranks < quota], ranks[ranks < quota] % FOLDS
            tested, always = rows.take(held), order[ranks >= quota]
            folds = [(held[fold != f], np.flatnonzero(fold == f)) for f in range(FOLDS)]
        else:
            self.held_back_by_ = split.by
            fold = split.folds(FOLDS, np.random.default_rng(self._seed))
            testable = order[fold[order] >= 0]
            held = testable[rank_in_class(rows.targets[testable]) < quota]
            tested, always = rows.take(held), none
            folds = [(order[fold[order] != f], np.flatnonzero(fold[held] == f)) for f in np.unique(fold[held])]
        planes = self._planes(tested.integers)
        return CrossValidation(hashed, hashed._replace(planes=planes, targets=tested.targets), always, folds)

    def _judge(self, trial: CrossValidation, tuples: list[Wires], sizes: Array, weights: Array) -> tuple[float, Array]:
        """The weight of the rows that these tuples would get right, and the bleach for that."""
        targets = trial.tested.targets
        if self.bleach is None:
            search = BleachSearch(targets, sizes, weights)
            for wires in tuples:
                search.add(trial.counts(wires))
            bleach = search.best()
        else:
            bleach = fixed_bleach(self.bleach, weights)
        if self.tuple_size is not None:
            return 0, bleach
        scores = np.asarray(sum(trial.counts(wires) >= bleach for wires in tuples))
        right = HighestScore().apply(scores) == targets
        recalls = self._sizes(targets[right]) / np.maximum(self._sizes(targets), 1)
        return float((recalls * sizes * weights).sum()), bleach
