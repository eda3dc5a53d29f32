"""The register writes that load a network, its counts and its bleach into a core."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError, LimitError
from ramnet.integers import exact, width
from ramnet.network import Array, Model, Network, as_network
from ramnet_hdl.core import REGISTER_BITS
from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.folded.image import MemoryImage, to_bits
from ramnet_hdl.folded.registers import Command, register_map
from ramnet_hdl.folded.support import check_trainable
from ramnet_hdl.registers import Write, hash_words


def load_writes(
    network: Model, capacity: Capacity, *, counts: Sequence[Array] | None = None, bleach: ArrayLike = 1
) -> list[Write]:
    """The writes, in order, that load a network into a core. A network that does not fit is refused.

    Parameters
    ----------
    network : Network or fitted estimator
    capacity : Capacity
        The core's.
    counts : list of arrays of shape (rows, classes), optional
        For a trainable core, each node's counts, to go on from where training stopped: an estimator's `counts_`, or
        what `Device.counts` gave. Without them the counters start from the network's entries.
        An anomaly detector's have one column.
    bleach : int or array of shape (classes,), default 1
        The least count that votes. With `counts`, it must give the network's entries.

    Returns
    -------
    list of (address, value)
        Byte offsets from the core's base, and 32-bit values.

    Examples
    --------
    >>> from ramnet_hdl import Options
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> writes = load_writes(network, Capacity.of(network, Options(arch="folded", reloadable=True)))
    >>> writes[0], writes[-1]  # BEGIN and COMMIT
    ((44, 1), (44, 2))
    """
    network = as_network(network)
    capacity.check(network)
    blocks = register_map(capacity)
    if counts is not None:
        counts = _checked_counts(network, capacity, counts, bleach)
    elif np.any(np.asarray(bleach) != 1):
        raise InputError("a bleach other than 1 would change the network. Give its counts too.")
    image = MemoryImage.of(network, capacity, counts)
    rounds = -(-image.nodes // capacity.lanes)
    writes = [(blocks["command"].base, int(Command.BEGIN)), (blocks["used"].base, image.nodes)]
    writes += zip(blocks["model_hash"].addresses(), hash_words(image.model_hash), strict=True)
    writes += blocks["bias"].writes(to_bits(image.bias[: capacity.n_sums], capacity.score_bits))
    if capacity.cutoff:
        writes += cutoff_writes(capacity, capacity.cutoff, image.bias[-1])
    if capacity.counter_bits:
        writes += bleach_writes(capacity, bleach)
    if not capacity.shared:
        writes += blocks["votes"].writes(image.votes[:rounds])
    for lane in range(capacity.lanes if image.sets else 0):
        writes += blocks["members"].writes(image.members[: image.sets * len(image.members) // capacity.sets], lane)
    for name, memories in (("wiring", image.wiring), ("tables", image.tables)):
        for lane, contents in enumerate(memories):
            writes += blocks[name].writes(
                contents[: (capacity.hidden_rounds + rounds) * len(contents) // capacity.rounds], lane
            )
    return [*writes, (blocks["command"].base, int(Command.COMMIT))]


def cutoff_writes(capacity: Capacity, name: str, value: ArrayLike) -> list[Write]:
    """The write that sets the "threshold" or the "margin"."""
    if capacity.cutoff != name:
        option = "--task anomaly" if name == "threshold" else "--unknown"
        raise InputError(f"the core has no {name}. Generate it from a model that was trained with {option}.")
    number, half = exact(value, f"the {name}"), 1 << capacity.score_bits - 1
    if number.shape:
        raise InputError(f"the {name} is {number.tolist()}. Give one whole number, in the units of the scores.")
    if not -half <= int(number) < half:
        raise LimitError(
            f"the {name} is {int(number):,}, but the core's scores go from {-half:,} to {half - 1:,}. "
            "Give a number within those."
        )
    return [(register_map(capacity)[name].base, int(number) % (1 << REGISTER_BITS))]


def check_learns(capacity: Capacity) -> None:
    if not capacity.counter_bits:
        raise InputError("the core has no counters. Generate it with --trainable.")


def bleach_writes(capacity: Capacity, bleach: ArrayLike) -> list[Write]:
    """The writes that set the least count that votes: one number, or one for each class."""
    check_learns(capacity)
    levels, greatest = exact(bleach, "the bleach"), (1 << capacity.counter_bits) - 1
    if levels.shape not in ((), (capacity.columns,)) or levels.min() < 0:
        several = "" if capacity.learns_normal else f", or one for each of {capacity.columns} classes"
        raise InputError(f"the bleach is {levels.tolist()}. Give a count{several}.")
    if levels.max() > greatest:
        raise LimitError(
            f"the bleach is {levels.max()}, but the counters stop at {greatest}. "
            f"Generate with --counter-bits {width(0, int(levels.max()))}."
        )
    values = np.broadcast_to(levels, capacity.columns).tolist()
    return list(zip(register_map(capacity)["bleach"].addresses(), values, strict=True))


def _checked_counts(network: Network, capacity: Capacity, counts: Sequence[Array], bleach: ArrayLike) -> list[Array]:
    """The counts, capped at the counters' width. With the bleach, they must make the network's tables."""
    check_trainable(network)
    levels = np.array([level for _, level in bleach_writes(capacity, bleach)])
    counts = [exact(table, "the counts") for table in counts]
    tables = [node.table.matrix for node in network.nodes]
    fit = [each.shape for each in counts] == [table.shape for table in tables] and min(map(np.min, counts)) >= 0
    if not fit or not all(map(np.array_equal, (capacity.bleached(each, levels) for each in counts), tables)):
        raise InputError("these counts and this bleach do not make the network's tables. Take all three from one fit.")
    return [each.clip(max=(1 << capacity.counter_bits) - 1) for each in counts]
