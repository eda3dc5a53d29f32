"""What a core will take of an FPGA, by counting and with no tool."""

from typing import Any

from ramnet.network import Model, Network, Schema, as_network
from ramnet.network.packing import input_offsets
from ramnet_hdl import folded
from ramnet_hdl.core import REGISTER_BITS, USER_BITS, result_beats, sample_beats, varying_result_bits
from ramnet_hdl.families import FABRICS
from ramnet_hdl.lut_ram import unclocked_memory
from ramnet_hdl.options import Options
from ramnet_hdl.parallel.core import queue_depth
from ramnet_hdl.parallel.datapath import NetworkCircuit
from ramnet_hdl.resources import Resources
from ramnet_hdl.stream.frame_design import stream_design


def estimate(network: Model, options: Options | None = None, **fields: Any) -> Resources:
    """Estimate the FPGA resources of a model's core, bus included, in a moment and without a synthesis tool.

    Parameters
    ----------
    network : Network or fitted estimator
        The model.
    options : Options, optional
        The core's options; the defaults if left out.
    **fields
        Fields of `Options` to change, such as `bus_width=64`.

    Returns
    -------
    Resources
        About what `synthesize` would count for `options.family`. docs/explanations/resources.md says how close it is.

    Raises
    ------
    InputError
        If this kind of core cannot hold the model.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> estimate(network, family="ice40").block_rams
    0
    """
    network = as_network(network)
    options = (options or Options()).for_network(network, **fields)
    network = options.core_network(network)
    result_bits = varying_result_bits(network, options)
    if options.arch == "stream":
        return stream_design(network, options).resources + _edge(network, options, result_bits)
    if options.arch == "folded":
        return folded.estimate(network, options) + _edge(network, options, result_bits)
    logic = NetworkCircuit(network, options)
    datapath = logic.resources(scores=options.scores) + Resources(flip_flops=logic.latency)
    if not options.back_pressure:
        return datapath
    queue = _queue(queue_depth(network, options, logic), result_bits, options) + Resources(flip_flops=2 * logic.latency)
    return datapath + queue + _input_register(network.schema, options, logic) + _edge(network, options, result_bits)


def _queue(depth: int, bits: int, options: Options) -> Resources:
    count_bits = depth.bit_length()
    control = Resources(luts=4 * count_bits + 4, flip_flops=3 * count_bits + 1)
    return control + unclocked_memory(depth, bits, options.family)


def _input_register(schema: Schema, options: Options, logic: NetworkCircuit) -> Resources:
    """The shift register that gathers beats. Each bit of the bus is kept back to the first beat in which it is read."""
    bus_width, n_beats = sample_beats(schema, options)
    if n_beats == 1:
        return Resources()
    used = logic.circuit.used([*logic.decision, *logic.scores])
    lengths: dict[int, int] = {}
    for number, offset in zip(logic.inputs, input_offsets(schema), strict=True):
        for place, bit in enumerate(number.word, offset):
            if bit in used:
                lengths.setdefault(place % bus_width, n_beats - place // bus_width)
    return Resources(luts=3, flip_flops=sum(lengths.values()) + 3)


def _edge(network: Network, options: Options, result_bits: int) -> Resources:
    """The two beat counters, and the logic that picks a result's beat and zeroes a flagged one."""
    in_beats = sample_beats(network.schema, options).n_beats
    out_bits, out_beats = result_beats(network, options)
    count_bits = (in_beats - 1).bit_length() + (out_beats - 1).bit_length()
    mux_luts_per_bit = 0.4 if FABRICS[options.family].lut_inputs == 6 else 0.8
    gated = min(result_bits, out_bits) if in_beats > 1 or options.arch != "parallel" else 0
    # A score fills a word, so on a narrower bus its sign is picked again for each further beat.
    signs = network.n_scores * max(REGISTER_BITS // out_bits - 1, 0) if options.scores else 0
    luts = 2 * count_bits + max(gated, round(mux_luts_per_bit * (result_bits + signs)) if out_beats > 1 else 0)
    edge = Resources(luts=luts, flip_flops=count_bits)
    return edge + _peripheral(options) if options.memory_mapped else edge


def _peripheral(options: Options) -> Resources:
    """The registers of a memory-mapped core, and its bus. A reloadable core has counted the hashes already."""
    is_lut6 = FABRICS[options.family].lut_inputs == 6
    used = Resources(luts=45 if is_lut6 else 55, flip_flops=REGISTER_BITS + 20)
    # For each bit that is read: a table of the hashes, or a choice between our word and the loader's.
    used += Resources(luts=REGISTER_BITS * (1 if is_lut6 or options.writable else 2))
    if not options.stream_input:
        used += Resources(flip_flops=REGISTER_BITS + 6)
    return used + Resources(luts=10, flip_flops=USER_BITS) if options.labelled else used
