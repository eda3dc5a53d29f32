"""Setting one class's bias so that it raises few false alarms."""

from typing import NamedTuple

import numpy as np

from ramnet.errors import InputError
from ramnet.network import Array, Network
from ramnet.network.labels import Label
from ramnet.network.probabilities import with_moved_bias
from ramnet.stages import HighestScore
from ramnet.threads import chunks


class Alarms(NamedTuple):
    network: Network
    false_alarm_rate: float
    """The share of the other classes' rows that are given the positive class."""
    detection_rate: float | None
    """The share of the positive class's rows that are; None if there were none."""
    n_negatives: int


def check_rate(rate: float) -> None:
    if not 0 <= rate < 1:
        raise InputError(f"the false-alarm rate is {rate}. Give a fraction from 0 to below 1, such as 0.01.")


def limit_false_alarms(network: Network, integers: Array, targets: Array, positive: Label, rate: float) -> Alarms:
    """The network with the highest bias for `positive` that keeps to `rate` on these rows, which it must not have seen.

    It allows one false alarm fewer than the rate would, so that the rate also holds, on average, for new rows.
    """
    check_rate(rate)
    if network.output != HighestScore():
        raise InputError(
            f"a false-alarm rate is set by a class's bias, which the {network.output.kind} output does not add. "
            "Leave out --max-false-alarm, or use another distance or method."
        )
    index = int(network.schema.class_indices([positive])[0])
    negatives = targets != index
    if not negatives.any():
        raise InputError(f"the held-back rows have no class but {positive!r}. Give rows of the other classes too.")
    scores = np.vstack([network.engine.scores(integers[rows]) for rows in chunks(len(integers), 8192)]).astype(np.int64)
    scores[:, :index] += 1  # The lower index wins a tie, so an earlier class must be beaten.
    needed = np.delete(scores, index, axis=1).max(axis=1) - scores[:, index]
    allowed = max(int(rate * (negatives.sum() + 1)) - 1, 0)
    shift = int(np.sort(needed[negatives])[allowed]) - 1
    raised = needed <= shift
    return Alarms(
        with_moved_bias(network, shift * (np.arange(len(network.classes)) == index)),
        float(raised[negatives].mean()),
        None if negatives.all() else float(raised[~negatives].mean()),
        int(negatives.sum()),
    )
