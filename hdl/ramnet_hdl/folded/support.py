"""Which networks the folded core can run, and which it can go on training."""

import hashlib
import json

from ramnet.errors import InputError
from ramnet.network import Model, Network, as_network
from ramnet.stages import (
    Alarm,
    BackEnd,
    BloomTable,
    ClearLead,
    DenseTable,
    Encoder,
    HiddenLayer,
    HighestScore,
    Output,
    SparseTable,
    Votes,
)
from ramnet.stages.back_end import Unsupported
from ramnet_hdl.outputs import OUTPUTS

FOLDED = BackEnd(
    "the folded core",
    [Encoder, HiddenLayer, Votes, *OUTPUTS, DenseTable, BloomTable, SparseTable],
    "Use --arch parallel or, if it comes before the encoder, --no-encoder and make the bits outside the core",
)


def can_fold(network: Model) -> bool:
    """Whether the folded core knows all of a network's stages and tables. Its size is not looked at.

    Parameters
    ----------
    network : Network or fitted estimator
        For a core without an encoder, give `network.without_encoder()`.

    Examples
    --------
    >>> from ramnet import Projection, Schema, Test
    >>> flat = Network.from_arrays(Schema.uniform(1, ["no", "yes"]), [[0]], [[0, 1]], votes=[1])
    >>> projecting = Encoder([0], [Test.ABOVE], [0], Projection([[3]], [0]))
    >>> can_fold(flat), can_fold(flat.replace(encoder=projecting))
    (True, False)
    """
    try:
        as_network(network).lowered(FOLDED)
    except Unsupported:
        return False
    return True


def output_hash(output: Output) -> str | None:
    """SHA-256, in hex, of an output stage's kind and constants. None if the highest score wins."""
    if output == HighestScore():
        return None
    settings, tensors = output.save()
    description = [output.kind, settings, {name: tensor.tolist() for name, tensor in tensors.items()}]
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()


CUTOFFS = {output_hash(Alarm()): "threshold", output_hash(ClearLead()): "margin"}
"""For the outputs whose last score is only a bias to compare with: its name, by the output's hash."""


def check_trainable(network: Network) -> None:
    """Refuse a network that counting on the chip would not keep right."""
    if network.output not in (HighestScore(), Alarm()):
        raise InputError(
            "a core learns only where the highest score wins, or an alarm is raised, and the model has a "
            f"{network.output.kind} output. Use --reloadable in place of --trainable."
        )
    if network.hidden:
        raise InputError(
            "a core learns only in a network of one layer, and the model has hidden layers. "
            "Use --reloadable in place of --trainable."
        )
    if any(isinstance(node.table, SparseTable) for node in network.nodes):
        raise InputError(
            "a core cannot add keys to the model's sparse tables, so it cannot learn in them. "
            "Train with a smaller --tuple-size, or use --reloadable in place of --trainable."
        )
    is_plain = all(isinstance(node.table, DenseTable) and node.table.one_bit for node in network.nodes)
    votes = {node.vote for node in network.nodes}
    if network.output == Alarm() and not (is_plain and votes == {0}):
        raise InputError(
            "a core learns a normal state only in plain nodes whose entries are 0 for seen and 1 for never seen, and "
            "the model has others. Train with --entry-bits 1, or use a core that is only --reloadable."
        )
    if network.output == HighestScore() and not (is_plain and votes == {None}):
        raise InputError(
            "a core learns only in plain nodes that hold a 0 or 1 for every class, and the model has others. "
            "Train with --method ntuple, or use a core that is only --reloadable."
        )
