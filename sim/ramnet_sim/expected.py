"""The results that a stream core owes for a stream of time steps.

This is written from the rules in docs/reference/stream.md, and shares nothing with the generator.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.network import Array, Network, Schema
from ramnet.scaling import Scaling
from ramnet.stages import ResultLayout
from ramnet.windows import Windowing, Windows


class DueResults(NamedTuple):
    """When results are due, with a row for each."""

    ends: Array
    """The index of the step that makes it due."""
    flagged: Array
    """Whether it has the error flag in place of an answer."""
    lasts: Array
    """Whether it carries TLAST."""


def due_results(
    windowing: Windowing, lasts: ArrayLike, early: ArrayLike = (), cut_short: ArrayLike = (), steps_before: int = 0
) -> DueResults:
    """The results for the steps since a reset.

    `lasts` says of each step whether it has TLAST. `early` has the indices of the steps that came too early, and
    `cut_short` of those whose TLAST came before their last beat. The first recording began `steps_before` steps ago.
    """
    lasts = np.asarray(lasts, dtype=bool)
    steps = np.arange(len(lasts))
    recording_starts = np.maximum.accumulate(np.where(np.append(False, lasts)[:-1], steps, -steps_before))
    window_starts = steps - recording_starts - (windowing.window - 1)
    completes = (window_starts >= 0) & (window_starts % windowing.hop == 0)
    completes[np.asarray(cut_short, dtype=np.int64)] = False
    ends = np.flatnonzero(completes | lasts)
    early = np.sort(np.asarray(early, dtype=np.int64))
    has_early_step = early.searchsorted(ends, "right") > early.searchsorted(ends - windowing.window, "right")
    return DueResults(ends, ~completes[ends] | has_early_step, lasts[ends])


class ExpectedResults(NamedTuple):
    """`DueResults`, with the reference's answers. Those of a flagged result are 0."""

    ends: Array
    flagged: Array
    lasts: Array
    values: Array
    """(results, pools): what the front end gives."""
    scores: Array
    """(results, scores)."""

    def packed(self, network: Network, layout: ResultLayout) -> Array:
        """The (results, bytes) bytes on the port, without the padding of a last beat."""
        packed = layout.pack(network.output.apply(self.scores), self.scores)
        packed[self.flagged] = layout.flagged()
        return packed


def expected_results(
    network: Network, steps: Array, lasts: ArrayLike | None = None, early: ArrayLike = ()
) -> ExpectedResults:
    """What a core must give for these (steps, channels) port integers after a reset. By default none has TLAST."""
    lasts = np.zeros(len(steps)) if lasts is None else lasts
    return with_answers(network, steps, due_results(windowing_of(network.schema), lasts, early))


def with_answers(network: Network, steps: Array, due: DueResults, scaling: Scaling | None = None) -> ExpectedResults:
    """The reference's answers for the windows of these steps that are due. With `scaling` they are frames."""
    front_end = network.front_end
    assert front_end is not None
    values = np.zeros((len(due.ends), len(network.ranges[1])), dtype=np.int64)
    scores = np.zeros((len(due.ends), network.n_scores), dtype=np.int32)
    if (answered := ~due.flagged).any():
        length = scaling.frame[0] * scaling.frame[1] if scaling else front_end.window
        windows = Windows(steps, due.ends[answered] - length + 1, length)
        values[answered] = front_end.apply(scaling.apply_to_pixels(np.asarray(windows)) if scaling else windows)
        scores[answered] = network.after_front_end().reference_scores(values[answered])
    return ExpectedResults(*due, values, scores)


def windowing_of(schema: Schema) -> Windowing:
    if schema.windowing is None:
        raise InputError("this model takes rows of a table, not the steps of a signal.")
    return schema.windowing
