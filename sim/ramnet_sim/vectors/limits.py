"""The limit that an output holds scores to: an alarm's threshold, or the margin of a clear lead."""

import numpy as np

from ramnet.network import Array
from ramnet.stages import Alarm, ClearLead, Output

SIDES = -1, 0, 1
"""The excesses at which a wrong comparison with the limit shows."""
TITLES: dict[type[Output], str] = {Alarm: "alarm threshold sides", ClearLead: "margin sides"}


def excesses(output: Output, scores: Array) -> Array:
    """(samples, comparisons): by how much the score passes the threshold, or each class's lead the margin.

    Other outputs have no such comparison.
    """
    scores = scores.astype(np.int64)
    if isinstance(output, Alarm):
        return scores[:, :1] - scores[:, 1:]
    if isinstance(output, ClearLead):
        merits = output.merits(scores)
        second, best = np.hsplit(np.sort(merits, axis=1)[:, -2:], 2)
        return np.asarray(merits - np.where(merits == best, second, best) - scores[:, -1:])
    return scores[:, :0]
