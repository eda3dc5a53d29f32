"""The ways in which an output can come to its answer: each level of bleaching, or each cluster of a class."""

import numpy as np

from ramnet.network import Array
from ramnet.stages import BestCluster, Bleaching, Output

TITLES: dict[type[Output], str] = {Bleaching: "deciding levels", BestCluster: "winning clusters"}


def shortfalls(output: Output, scores: Array) -> Array:
    """(samples, branches): how far the scores are from taking each branch, which is 0 if they take it.

    The last branch of bleaching is a tie at every level. Other outputs have no branches.
    """
    scores = scores.astype(np.int64)
    if isinstance(output, Bleaching):
        by_level = np.sort(scores.reshape(len(scores), output.levels, scores.shape[1] // output.levels), axis=2)
        leads = by_level[:, :, -1] - by_level[:, :, -2]
        leads_before = np.pad(leads.cumsum(axis=1), [(0, 0), (1, 0)])
        return np.asarray(leads_before + np.pad(leads == 0, [(0, 0), (0, 1)]))
    if isinstance(output, BestCluster):
        second, best = np.hsplit(np.sort(scores, axis=1)[:, -2:], 2)
        return np.asarray(np.maximum(np.where(scores == best, second, best) + 1 - scores, 0))
    return scores[:, :0]
