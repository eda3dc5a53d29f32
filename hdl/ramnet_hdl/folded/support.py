"""Which networks the folded core can run, and which it can go on training."""

from collections.abc import Callable
from typing import Any

from ramnet.errors import InputError
from ramnet.network import Array, Model, Network, Node, as_network
from ramnet.stages import BackEnd, BloomTable, DenseTable, Encoder, HighestScore, NodeTable, Votes
from ramnet.stages.back_end import Unsupported
from ramnet_hdl.outputs import OUTPUTS

_HASHES: dict[type[NodeTable], Callable[[Any], Array | None]] = {
    DenseTable: lambda table: None,
    BloomTable: lambda table: table.hashes,
}
FOLDED = BackEnd(
    "the folded core",
    [Encoder, Votes, *OUTPUTS, *_HASHES],
    "Use --arch parallel or, if it comes before the encoder, --no-encoder and make the bits outside the core",
)


def hashes_of(node: Node) -> Array | None:
    """The (hashes, wires) words with which a lane finds the rows of a node's table; None if its wires are the row."""
    return _HASHES[type(node.table)](node.table)


def can_fold(network: Model) -> bool:
    """Whether the folded core knows all of a network's stages and tables. Its size is not looked at.

    Parameters
    ----------
    network : Network or fitted estimator
        For a core without an encoder, give `network.without_encoder()`.

    Examples
    --------
    >>> from ramnet import Schema
    >>> flat = Network.from_arrays(Schema.uniform(1, ["no", "yes"]), [[0]], [[0, 1]], votes=[1])
    >>> can_fold(flat), can_fold(flat.replace(hidden=[[Node([0], [1, 0])]]))
    (True, False)
    """
    try:
        as_network(network).lowered(FOLDED)
    except Unsupported:
        return False
    return True


def check_trainable(network: Network) -> None:
    """Refuse a network that counting on the chip would not keep right."""
    tables = [node.table for node in network.nodes]
    every_class = all(node.vote is None for node in network.nodes)
    if not every_class or not all(isinstance(table, DenseTable) and table.one_bit for table in tables):
        raise InputError(
            "a core learns only in plain nodes that hold a 0 or 1 for every class, and the model has others. "
            "Train with --method ntuple, or use a core that is only --reloadable."
        )
    if network.output != HighestScore():
        raise InputError(
            f"a core learns only where the highest score wins, and the model has a {network.output.kind} output. "
            "Train with --method ntuple, or use a core that is not --trainable."
        )
