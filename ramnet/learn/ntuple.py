"""The standard n-tuple classifier (WiSARD)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.engine.addresses import addresses
from ramnet.engine.planes import unpack
from ramnet.errors import InputError
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.learn import alphabet as symbols
from ramnet.learn import wiring
from ramnet.learn.base import ClassWeight, FrontEndSetting, Rows, Thresholds, calibration_quota
from ramnet.learn.beam import Wires
from ramnet.learn.bleaching import BleachSearch, fixed_bleach, rows_per_class
from ramnet.learn.counting import CountingClassifier
from ramnet.learn.histograms import AddressHistogram, whole
from ramnet.learn.leave_out import Batch, RowSample, TupleCounts, Unseen
from ramnet.network import Array, Encoder, Schema
from ramnet.network.columns import Table
from ramnet.threads import map_threads

SEARCH_ROWS = 8192
DEFAULT_BITS = 10


class NTupleClassifier(CountingClassifier):
    """The standard n-tuple classifier (WiSARD), which trains in one pass and can learn in parts.

    Each column is compared with thresholds to give bits, and each tuple of bits is an address. A class counts the
    addresses that its rows present. Its score for a sample is the number of tuples whose address it saw often enough.

    Parameters
    ----------
    tuple_size : int, optional
        The bits, or symbols, of a tuple. By default it has about 10 bits.
    n_tuples : int, optional
        Draw this many tuples, each on its own. By default the tuples are a random partition of the bits.
    mapping : "random", "information" or sequence of sequences of int, optional
        The tuples: drawn at random, the default; grown by beam search for the most mutual information; or listed.
    bleach : int, optional
        The count that an entry must reach to be kept; 1 is the standard algorithm. By default it is tuned.
    alphabet : int, optional
        Read every column as a symbol from 0 to `alphabet` − 1, with no thresholds.
    beam_width : int, default 1
        How many tuples the search for wiring keeps between its steps, up to 256.
    siblings : int, optional
        How many of those may come from one tuple of the step before. By default any number.
    front_end : SignalFrontEnd, optional
        Learn from windows of a signal, through filters that become part of the model. An earlier model's
        `network_.front_end` is kept as it is.
    thresholds : int, sequence or Encoder, optional
        The most thresholds for a column; or their values in the columns' own units, as one list for all or one for
        each; or a whole encoder. By default a column gets from 1 to 15, fewer for many columns.
    spacing : str or NoiseModel, default "round"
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
    counts_ : list of ndarray
        For each tuple, the (addresses, classes) counts, in the order of `network_.classes` too.
    class_count_ : ndarray
        The rows of each class.
    held_back_by_ : {"validation", "groups", "stretches", "rows"} or None
        What it was tuned on: `X_val`, or training rows that were held back in these units. See `fit`.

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
        bleach: int | None = None,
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
        self.bleach = bleach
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
        """For each node, the (entries, classes) number of writes, laid out like its table."""
        return [counts.dense() for counts in self._counts.histograms]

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
        self.mapping_ = self._choose_tuples(rows)
        tuples = self.mapping_
        if self.alphabet is not None:
            sources = self.encoder_.sources
            tuples = [tuple(int(bit) for i in each for bit in np.flatnonzero(sources == i)) for each in tuples]
        self._check_size([len(each) for each in tuples])
        self._counts = TupleCounts(tuples, len(self.classes_), self._quota(), self._seed)

    def _check_size(self, sizes: list[int]) -> None:
        bits = sum(1 << min(size, 512) for size in sizes) * len(self.classes_)
        limits.check_table_bits(bits, f"tuple size {max(sizes)}", "Use --method bloom or shorter tuples")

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
        self._check_size([len(each) for each in tuples])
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
        return self.bleach is None

    def _count(self, batch: Batch) -> None:
        self._counts.add(batch, self.n_jobs)

    def _derive(self, validation: Rows | None) -> None:
        sizes, counts, weights = self._class_sizes, self._counts, self._class_weights(self._class_sizes)
        unseen = counts.unseen(sizes) if validation is None else self._validation_counts(validation)
        if self.bleach is None:
            self.held_back_by_ = "validation" if validation else "rows"
            if unseen.in_folds and self._folds:
                self.held_back_by_ = self._folds.by
            search = BleachSearch(unseen.targets, sizes, weights, unseen.weights)
            for each in unseen.counts:
                search.add(each)
            bleach, scores = search.best()
        else:
            bleach = fixed_bleach(self.bleach, weights)
            scores = np.asarray(sum(whole(each) >= bleach for each in unseen.counts))
        self.bleach_, self._notes["bleach"] = bleach, bleach.tolist()
        nodes = map_threads(
            lambda node: counts.histograms[node].bleached(counts.wires[node], bleach),
            range(len(counts.wires)),
            self.n_jobs,
        )
        self._finish(nodes, None, sizes)
        self._calibrate(scores, unseen.targets, unseen.weights, weights * sizes)

    def _validation_counts(self, validation: Rows) -> Unseen:
        sample = RowSample(self._quota(), 0, self._seed)
        integers = validation.integers[sample.admit(validation.targets)]
        planes = self._planes(integers)
        presented = (addresses(planes, len(integers), wires) for wires in self._counts.wires)
        counts = map(AddressHistogram.at, self._counts.histograms, presented)
        return Unseen(False, sample.targets, sample.weights, self._class_sizes, counts)

    def _quota(self) -> int:
        """The most rows of a class that are cross-validated."""
        return (rows_per_class if self._tunes() else calibration_quota)(len(self.classes_))
