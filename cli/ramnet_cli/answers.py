"""The columns in which commands give a model's answers."""

from ramnet.network import Array, Network
from ramnet.stages import Alarm, Value


def answer_columns(network: Network, decisions: Array, scores: Array) -> dict[str, Array]:
    """`label`; for a detector also `score`; or for regression `value`, with the target's name if there are several."""
    if isinstance(network.output, Value):
        return dict(zip(network.score_names, network.output.values(scores).T, strict=True))
    columns = {"label": network.labels(decisions)}
    return columns | {"score": scores[:, 0]} if isinstance(network.output, Alarm) else columns


def score_columns(network: Network, scores: Array) -> dict[str, Array]:
    """The integers that the core gives. A regression's are named apart from its values."""
    is_value = isinstance(network.output, Value)
    names = [name.replace("value", "score", 1) if is_value else name for name in network.score_names]
    return dict(zip(names, scores.T, strict=True))


def probability_columns(network: Network, scores: Array) -> dict[str, Array]:
    names = [f"probability_{label}" for label in network.classes]
    return dict(zip(names, network.probabilities(scores).T, strict=True))
