"""The stream rules of a small core of any architecture, proved by induction from its ports alone."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ramnet.errors import CheckFailed, InputError, LimitError
from ramnet.files import PathLike
from ramnet.network import Model, as_network
from ramnet_hdl.options import Options
from ramnet_sim.export.vectors import hexadecimal, instance
from ramnet_sim.proof.invariant import InvariantSearch
from ramnet_sim.proof.netlist import Netlist, check_lint
from ramnet_sim.proof.solving import TIMEOUT, Deadline, Unproved
from ramnet_sim.shipped import Shipped
from ramnet_sim.templates import render

MAX_FIELD_BITS = 5
"""With TLAST, all values of so many bits fill the lanes of a 64-bit word."""

RULES = {
    "rule_reset": "TVALID is low after reset",
    "rule_steady": "outputs are steady while stalled",
    "rule_not_repeated": "no result comes without a sample",
    "rule_not_lost": "every sample is taken and answered in time",
    "rule_in_order": "each result is that of its own sample",
}
COVERS = {
    "cover_stall": "a result is stalled, then taken",
    "cover_overlap": "two samples are under way at once",
    "cover_full": "the sink and the source are both stalled",
    "cover_reset": "a reset comes while a result waits",
    "cover_short_frame": "a short frame is answered",
}
_CHOICES = ["want_reset", "want_valid", "want_short", "want_pick", "out_ready"]
_FLAGS = r"(.*\.)?error(_line)?|earlier_out"
"""Error flags travel with a sample as its data does. To tell states apart by them would only multiply the states."""
_SHOWN = ["reset", *(f"{end}_{pin}" for end in ("in", "out") for pin in ("valid", "ready", "last", "data"))]


@dataclass(frozen=True)
class StreamProof:
    states: int
    """The control states in the invariant."""
    traces: dict[str, str]
    """For each of `COVERS`, a table of the ports at each clock on a way to it."""


def prove_stream_rules(
    network: Model, *, rtl: PathLike | None = None, options: Options | None = None, timeout: float = TIMEOUT
) -> StreamProof:
    """Prove the handshake rules of a small AXI4-Stream core of either architecture. docs/how-to/proof.md lists them.

    Parameters
    ----------
    network : Network, or a fitted estimator
        Its inputs may have 5 bits in all.
    rtl : path, optional
        The folder that holds the core's Verilog and manifest. Without it, a core is generated.
    options : Options, optional
        Those of the core to generate. With `rtl`, its `name` picks one of several cores.
    timeout : float
        In seconds.

    Returns
    -------
    StreamProof
        `states` counts the invariant's control states, and `traces` has a way to reach each cover.

    Raises
    ------
    CheckFailed
        If a rule may be broken, a cover cannot be reached, or the time is up.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> xor = Network.from_arrays(Schema.uniform(2, ["even", "odd"], bits=1), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> "cover_stall" in prove_stream_rules(xor, options=Options(levels=0)).traces
    True
    """
    core, deadline = Shipped.of(as_network(network), rtl, options), Deadline(timeout)
    if core.manifest.options.memory_mapped:
        raise InputError(f"{core} gives its results through registers, so it has no stream rules. Use `verify`.")
    covers = [name for name in COVERS if name != "cover_short_frame" or core.manifest.sample.beats > 1]
    watched, traces = [*RULES, *covers], {}
    depth = 2 * (core.manifest.latency + core.manifest.interval) + 8
    try:
        monitor = _monitor(core, watched)
        check_lint(core, deadline)
        netlist = Netlist(f"{core.verilog}\n{monitor}", "stream_rules", "clock", deadline)
        search = InvariantSearch(netlist, _CHOICES, ["value", "value_last"], watched, depth, netlist.matching(_FLAGS))
        for index, step in search.steps(deadline):
            if (name := watched[index]) in RULES:
                raise CheckFailed(f"{core} may break the rule that {RULES[name]}:\n{search.trace(step, _SHOWN)}")
            if name not in traces:
                traces[name] = search.trace(step, _SHOWN)
    except Unproved as error:
        raise CheckFailed(f"the proof of the stream rules is unfinished: {error}.") from None
    for name in covers:
        if name not in traces:
            raise CheckFailed(f"in {core} it never happens that {COVERS[name]}, so the rules may hold for no reason.")
    return StreamProof(len(search.states), traces)


def _monitor(core: Shipped, outputs: list[str]) -> str:
    inputs = core.network.schema.inputs
    field_bits = sum(rule.bits for rule in inputs)
    if not core.is_axis:
        raise InputError("a plain core has no handshakes, and so no stream rules. Use `ramnet prove`.")
    if field_bits > MAX_FIELD_BITS:
        raise LimitError(f"the inputs have {field_bits} bits; the limit is {MAX_FIELD_BITS}. Use a smaller model.")
    # In the order of the fields' bit patterns, the first input changing fastest.
    values = [[*range(rule.highest + 1), *range(rule.lowest, 0)] for rule in inputs]
    integers = np.array(list(product(*reversed(values))))[:, ::-1]
    results = core.network.pack_results(
        core.network.reference_scores(integers), with_scores=core.manifest.options.scores
    )
    facts = {
        "outputs": outputs,
        "results": hexadecimal(results),
        "field_bits": field_bits,
        "error_bit": core.result_layout.error.offset,
    }
    return render("streams.v", **instance(core), **facts)
