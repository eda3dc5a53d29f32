"""The standard n-tuple classifier (WiSARD)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ramnet import limits
from ramnet.engine.planes import unpack
from ramnet.errors import InputError
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.learn import alphabet as symbols
from ramnet.learn import count_tables, wiring
from ramnet.learn.base import ClassWeight, FrontEndSetting, Rows, Thresholds, absent_classes
from ramnet.learn.beam import Wires
from ramnet.learn.bleaching import BleachSearch, LevelSearch, fixed_bleach, levels_reached, rows_per_class
from ramnet.learn.forgetting import ForgettingClassifier
from ramnet.learn.histograms import presented, whole
from ramnet.learn.leave_out import RowSample, TupleCounts, Unseen
from ramnet.learn.mental_images import mental_images
from ramnet.network import Array, Encoder, Network, Schema
from ramnet.network.columns import Table
from ramnet.stages import Bleaching
from ramnet.threads import map_threads

SEARCH_ROWS = 8192
DEFAULT_BITS = 10


class NTupleClassifier(ForgettingClassifier):
    """The standard n-tuple classifier (WiSARD), which trains in one pass and can learn in parts and forget.

    Each column is compared with thresholds to give bits, and each tuple of bits is an address. A class counts the
    addresses that its rows present. Its score for a sample is the number of tuples whose address it saw often enough.

    Parameters
    ----------
    tuple_size : int, optional
        The bits, or symbols, of a tuple. By default it has about 10 bits, and it can have 64.
    n_tuples : int, optional
        Draw this many tuples, each on its own. By default the tuples are a random partition of the bits.
    mapping : "random", "information" or sequence of sequences of int, optional
        The tuples: drawn at random, the default; grown by beam search for the most mutual information; or listed.
    tables : {"auto", "dense", "sparse"}, default "auto"
        A row for every address, or only for those seen. The scores are the same. By default the tables are sparse only
        where dense ones would be too large.
    bleach : int or "sample", optional
        How many of a class's training rows must have presented an address for it to count. 1 is the standard
        algorithm, and by default held-back rows choose. With "sample" it rises from 1, for each sample, until one
        class leads alone.
    bleach_levels : int or "all", optional
        How high "sample" may raise it. A core has a score for each class at each level. By default they are the
        fewest that settle nearly all the ties of held-back rows; "all" is as many as could settle any.
    alphabet : int, optional
        Read every column as a symbol from 0 to `alphabet` − 1, with no thresholds.
    beam_width : int, default 1
        How many tuples the search for wiring keeps between its steps, up to 256.
    siblings : int, optional
        How many of those may come from one tuple of the step before. By default any number.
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
        The bleach of each class, in the order of `network_.classes`, as a core takes it. With "sample" it is that
        of the first level.
    bleach_levels_ : int or None
        The levels, with "sample".
    counts_ : list of ndarray
        For each tuple, the (addresses, classes) counts, in the order of `network_.classes` too.
    keys_ : list of ndarray, or None
        With sparse tables, each tuple's addresses that were seen. `counts_` has a row for each, and no others.
    class_count_ : ndarray
        The rows of each class.
    held_back_by_ : {"validation", "groups", "stretches", "rows"} or None
        What its settings were chosen on: `X_val`, or training rows held back in these units. See `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from ramnet import NTupleClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = NTupleClassifier(tuple_size=6).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.8
    True
    """

    method = "ntuple"

    def __init__(
        self,
        tuple_size: int | None = None,
        *,
        n_tuples: int | None = None,
        mapping: Sequence[Sequence[int]] | str | None = None,
        tables: str = "auto",
        bleach: int | Literal["sample"] | None = None,
        bleach_levels: int | Literal["all"] | None = None,
        alphabet: int | None = None,
        beam_width: int = 1,
        siblings: int | None = None,
        front_end: FrontEndSetting = None,
        thresholds: Thresholds = None,
        spacing: str | NoiseModel = "round",
        project: int | KarhunenLoeve | None = None,
        schema: Schema | None = None,
        class_weight: ClassWeight = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.tuple_size = tuple_size
        self.n_tuples = n_tuples
        self.mapping = mapping
        self.tables = tables
        self.bleach = bleach
        self.bleach_levels = bleach_levels
        self.alphabet = alphabet
        self.beam_width = beam_width
        self.siblings = siblings
        self.front_end = front_end
        self.thresholds = thresholds
        self.spacing = spacing
        self.project = project
        self.schema = schema
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def counts_(self) -> list[Array]:
        """For each node, the (entries, classes) number of writes, laid out like its dense table or by `keys_`."""
        if self._is_sparse:
            return [each.cells().by_key(len(self.classes_))[1][:-1] for each in self._counts.histograms]
        return [each.dense() for each in self._counts.histograms]

    @property
    def keys_(self) -> list[Array] | None:
        """With sparse tables, each node's addresses that were seen, in rising order."""
        return [np.unique(each.cells().addresses) for each in self._counts.histograms] if self._is_sparse else None

    def mental_images(self, by: Literal["column", "bit"] = "column") -> Array:
        """What each class has learned, read back from its counts (DRASiW).

        Each address gives its count to the bits that are 1 in it. So where the tuples partition the bits, a bit gets
        the number of the class's rows that had it. The bleach plays no part.

        Parameters
        ----------
        by : {"column", "bit"}, default "column"
            Add up the bits of each column of `X`, or give each bit of `encoder_`.

        Returns
        -------
        ndarray of shape (classes, columns) or (classes, bits)
            In the order of `classes_`.

        Examples
        --------
        >>> NTupleClassifier(2).fit([[1, 1, 0], [1, 0, 0], [0, 0, 1]], ["a", "a", "b"]).mental_images().tolist()
        [[2, 1, 0], [0, 0, 1]]
        """
        check_is_fitted(self, "network_")
        tuples = zip(self._counts.wires, (each.cells() for each in self._counts.histograms), strict=True)
        return self._in_public_order(mental_images(self, tuples, len(self.classes_), by))

    def fit_schema(self, X: Table, y: ArrayLike, *, input_bits: int | None = None, signed: bool = False) -> Schema:
        schema = super().fit_schema(X, y, input_bits=input_bits, signed=signed)
        if self.alphabet is None:
            return schema
        symbols.check_symbols(schema, schema.convert(X).integers, self.alphabet)
        return schema if input_bits or signed else symbols.narrow_schema(schema, self.alphabet)

    def _check(self, X: Table, *, reset: bool = False) -> Table:
        table = super()._check(X, reset=reset)
        if self.alphabet is not None and (schema := self.schema if reset else self.schema_):
            wide = replace(schema, inputs=tuple(replace(rule, bits=64, signed=True) for rule in schema.inputs))
            symbols.check_symbols(wide, wide.convert(table).integers, self.alphabet)
        return table

    def _fit_encoder(self, rows: Rows, weights: Array | None = None) -> Encoder:
        if self.alphabet is None:
            return super()._fit_encoder(rows)
        if self.thresholds is not None or self.project is not None:
            raise InputError("an alphabet reads the columns as they are. Leave out thresholds and the projection.")
        symbols.check_symbols(self.schema_, rows.integers, self.alphabet)
        return symbols.symbol_encoder(self.schema_, self.alphabet)

    def _fitted_to_rows(self, schema: Schema) -> dict[str, str]:
        fitted = super()._fitted_to_rows(schema) if self.alphabet is None else {}
        if isinstance(self.mapping, str) and self.mapping == "information":
            fitted["wiring"] = "mapping= as a list of tuples"
        return fitted

    def _reset(self, rows: Rows) -> None:
        super()._reset(rows)
        self._check_bleach()
        self.mapping_ = self._choose_tuples(rows)
        tuples = self.mapping_
        if self.alphabet is not None:
            sources = self.encoder_.sources
            tuples = [tuple(int(bit) for i in each for bit in np.flatnonzero(sources == i)) for each in tuples]
        self._needs_sparse(tuples)
        self._counts = TupleCounts(tuples, len(self.classes_), self._quota(), self._seed)

    def _check_bleach(self) -> None:
        if isinstance(self.bleach, str) and self.bleach != "sample":
            raise InputError(f'bleach is {self.bleach!r}. Give a whole number of at least 1, or "sample".')
        if self.bleach_levels is not None and self.bleach != "sample":
            raise InputError('bleaching levels are for the bleach "sample". Use that, or leave them out.')
        if self.bleach_levels not in (None, "all"):
            limits.check_levels(self.bleach_levels, len(self.classes_))

    def _needs_sparse(self, tuples: Sequence[Wires | Array]) -> bool:
        """It refuses tuples that are too long."""
        sizes, n_classes = [len(each) for each in tuples], len(self.classes_)
        if self.bleach == "sample":
            return count_tables.is_sparse(self.tables, sizes, n_classes, entry_bits=16, most_wires=16)
        return count_tables.is_sparse(self.tables, sizes, n_classes)

    def _tuple_size(self) -> int:
        if self.tuple_size is not None:
            return limits.check_whole("the tuple size", self.tuple_size, 1)
        symbol_bits = ((self.alphabet or 2) - 1).bit_length()
        return max(DEFAULT_BITS // symbol_bits, 2 if symbol_bits <= 6 else 1)

    def _choose_tuples(self, rows: Rows) -> list[Wires]:
        n_positions = len(self.encoder_ if self.alphabet is None else self.schema_.inputs)
        if self.mapping is not None and not isinstance(self.mapping, str):
            return wiring.given_tuples(self.mapping, n_positions)
        if self.mapping not in (None, "random", "information"):
            raise InputError(f'mapping is {self.mapping!r}. Use "random" or "information", or list the tuples.')
        size, rng = self._tuple_size(), np.random.default_rng(self._seed)
        tuples = wiring.random_tuples(n_positions, size, self.n_tuples, rng)
        if self.mapping != "information":
            return tuples
        self._needs_sparse(tuples)
        width = limits.check_whole("the beam width", self.beam_width, 1, 256)
        picked = np.sort(rng.permutation(len(rows.targets))[:SEARCH_ROWS])
        values = rows.integers[picked]
        values = (unpack(self._planes(values), len(picked)) if self.alphabet is None else values).T.copy()
        return map_threads(
            lambda pool: wiring.informative_tuple(values, rows.targets[picked], pool, size, width, self.siblings),
            wiring.random_tuples(n_positions, size * wiring.POOL_FACTOR, len(tuples), rng),
            self.n_jobs,
        )

    def _tunes(self) -> bool:
        return self.bleach is None or (self.bleach == "sample" and self.bleach_levels is None)

    def _quota(self) -> int:
        return rows_per_class(len(self.classes_)) if self._tunes() else super()._quota()

    def _derive(self, validation: Rows | None) -> None:
        sizes, weights = self._class_sizes, self._class_weights(self._class_sizes)
        unseen = self._counts.unseen(sizes) if validation is None else self._validation_counts(validation)
        self._is_sparse = self._needs_sparse(self._counts.wires)
        if self._tunes():
            self.held_back_by_ = "validation" if validation else "rows"
            if unseen.in_folds and self._folds:
                self.held_back_by_ = self._folds.by
        held_back = (self._bleach_each_sample if self.bleach == "sample" else self._bleach_tables)(unseen, weights)
        self._calibrate(*held_back, weights * sizes)

    def _bleach_tables(self, unseen: Unseen, weights: Array) -> tuple[Array, Array, Array]:
        """Set `network_`, and return the scores of some held-back rows, with their classes and weights."""
        sizes, counts = self._class_sizes, self._counts
        if self.bleach is None:
            search = BleachSearch(unseen.targets, sizes, weights, unseen.weights)
            for each in unseen.counts:
                search.add(each)
            bleach, scores = search.best()
        else:
            bleach = fixed_bleach(self.bleach, weights)
            scores = np.asarray(sum(whole(each) >= bleach for each in unseen.counts))
        self.bleach_, self._notes["bleach"] = bleach, bleach.tolist()
        self.bleach_levels_: int | None = None
        nodes = count_tables.bleached_nodes(counts.histograms, counts.wires, bleach, self._is_sparse, self.n_jobs)
        self._finish(nodes, None, sizes)
        return scores, unseen.targets, unseen.weights

    def _bleach_each_sample(self, unseen: Unseen, weights: Array) -> tuple[Array, Array, Array]:
        """As `_bleach_tables`."""
        sizes, counts, factors = self._class_sizes, self._counts, weights.max() / weights
        reached = (levels_reached(each, factors) for each in unseen.counts)
        search = LevelSearch(reached, len(counts.wires), len(unseen.targets), sizes > 0)
        if self.bleach_levels == "all":
            levels = count_tables.all_levels(counts.histograms, factors)
        else:
            levels = self.bleach_levels or min(search.enough(), limits.MAX_SCORES // len(sizes))
        self.bleach_, self.bleach_levels_ = fixed_bleach(1, weights), levels
        nodes = count_tables.level_nodes(counts.histograms, counts.wires, factors, levels, self._is_sparse, self.n_jobs)
        bias = np.tile(np.where(sizes > 0, 0, -1), levels)  # A class that has no rows must not even tie.
        notes = self._notes | absent_classes(sizes)
        self.network_ = Network(self.schema_, self.encoder_, nodes, bias, notes=notes, output=Bleaching(levels))
        return search.scores(levels), unseen.targets[search.rows], unseen.weights[search.rows]

    def _validation_counts(self, validation: Rows) -> Unseen:
        sample = RowSample(self._quota(), 0, self._seed)
        integers = validation.integers[sample.admit(validation.targets)]
        planes, nodes = self._planes(integers), zip(self._counts.histograms, self._counts.wires, strict=True)
        counts = (histogram.at(presented(planes, len(integers), wires)) for histogram, wires in nodes)
        return Unseen(False, sample.targets, sample.weights, self._class_sizes, counts)
