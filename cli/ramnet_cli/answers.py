"""The columns in which commands give a model's answers."""

from ramnet.network import Array, Network
from ramnet.stages import Alarm, Value


def answer_columns(network: Network, decisions: Array, scores: Array) -> dict[str, Array]:
    """`label`; for a detector also `score`; or for regression `value`, with the target's name if there are several."""
    if isinstance(network.output, Value):
        return dict(zip(network.score_names, network.output.values(scores).T, strict=True))
    columns = {"label": network.labels(decisions)}
    return columns | {"score": scores[:, 0]} if isinstance(network.output, Alarm) else columns
