"""A result in the terms of its task, for messages that say how a core and its model differ."""

from collections.abc import Sequence

import numpy as np

from ramnet.network import Network
from ramnet.stages import Alarm, AnyFrontEnd, Bleaching, ClearLead, Convolutions, Value


def describe_result(network: Network, decision: int | None, scores: Sequence[int] | None, error: bool = False) -> str:
    """What is given of a result, which may be wrong in any way."""
    parts = []
    if decision is not None and (decision or not isinstance(network.output, Value)):
        parts.append(_describe_decision(network, decision))
    if scores is not None:
        parts.append(describe_scores(network, scores))
    if error:
        parts.append("error flag")
    return ", ".join(parts) or "no value"


def _describe_decision(network: Network, decision: int) -> str:
    if isinstance(network.output, ClearLead) and decision == len(network.classes):
        return "unknown"
    if network.classes:
        return f"class index {decision}"
    if isinstance(network.output, Alarm) and decision in (0, 1):
        return "alarm" if decision else "no alarm"
    return f"{decision} in the decision's field"


def describe_scores(network: Network, scores: Sequence[int]) -> str:
    output, scores = network.output, list(scores)
    if len(scores) == network.n_scores:
        if isinstance(output, Value):
            values = output.values(np.array([scores]))[0].tolist()
            return (
                f"value {values[0]} (score {scores[0]})" if len(scores) == 1 else f"values {values} (scores {scores})"
            )
        if isinstance(output, Alarm):
            return f"score {scores[0]}, threshold {scores[1]}"
        if isinstance(output, ClearLead):
            return f"scores {scores[:-1]}, margin {scores[-1]}"
        if isinstance(output, Bleaching):
            return f"scores by level {np.reshape(scores, (output.levels, -1)).tolist()}"
    return f"scores {scores}"


def describe_value(front_end: AnyFrontEnd, index: int) -> str:
    if isinstance(front_end, Convolutions):
        row, column, channel = np.unravel_index(index, front_end.shapes[-1])
        return f"filter {channel} of layer {len(front_end.layers)}, at row {row}, column {column}"
    pool = front_end.pools[index]
    return f"{pool.statistic.name.lower().replace('_', ' ')} of map {pool.source}, channel {pool.channel}"
