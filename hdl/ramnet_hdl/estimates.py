"""What a core will take of an FPGA, by counting and with no tool."""

from dataclasses import replace
from typing import Any

from ramnet.network import Network, Schema
from ramnet.network.integers import width
from ramnet.network.packing import input_offsets, result_bytes, sample_bytes
from ramnet_hdl import folded
from ramnet_hdl.core import cut, score_shape
from ramnet_hdl.families import FABRICS
from ramnet_hdl.options import Options
from ramnet_hdl.parallel.core import queue_depth
from ramnet_hdl.parallel.datapath import NetworkCircuit
from ramnet_hdl.resources import Resources


def estimate(network: Network, options: Options | None = None, **fields: Any) -> Resources:
    """About what `synthesize` would count, the bus included. A network that the core cannot hold is refused."""
    options = replace(options or Options(), **fields)
    network = options.core_network(network)
    schema = network.schema
    result_bits = width(0, len(schema.classes) - 1) + 2
    result_bits += options.scores * len(schema.classes) * score_shape(*network.score_range).width
    if options.arch == "folded":
        return folded.estimate(network, options) + _edge(schema, options, result_bits)
    plan = NetworkCircuit(network, options)
    datapath = plan.resources(scores=options.scores) + Resources(flip_flops=plan.latency)
    if not options.back_pressure:
        return datapath
    queue = _queue(queue_depth(schema, options, plan), result_bits, options) + Resources(flip_flops=2 * plan.latency)
    return datapath + queue + _gatherer(schema, options, plan) + _edge(schema, options, result_bits)


def _queue(depth: int, bits: int, options: Options) -> Resources:
    count_bits = depth.bit_length()
    control = Resources(luts=4 * count_bits + 4, flip_flops=3 * count_bits + 1)
    if FABRICS[options.family].lut_ram:
        return control
    return control + Resources(luts=round(0.75 * (depth - 1) * bits) + depth, flip_flops=depth * bits)


def _gatherer(schema: Schema, options: Options, plan: NetworkCircuit) -> Resources:
    """Each wire of the bus shifts as far back as the earliest beat in which the datapath reads it."""
    bus_width, n_beats = cut(sample_bytes(schema), options)
    if n_beats == 1:
        return Resources()
    used = plan.circuit.used([*plan.decision, *plan.scores])
    lengths: dict[int, int] = {}
    for number, offset in zip(plan.inputs, input_offsets(schema), strict=True):
        for place, bit in enumerate(number.word, offset):
            if bit in used:
                lengths.setdefault(place % bus_width, n_beats - place // bus_width)
    return Resources(luts=3, flip_flops=sum(lengths.values()) + 3)


def _edge(schema: Schema, options: Options, result_bits: int) -> Resources:
    """The two beat counters, and the logic that picks a result's beat and zeroes a flagged one."""
    in_beats = cut(sample_bytes(schema), options)[1]
    out_bits, out_beats = cut(result_bytes(schema, scores=options.scores), options)
    count_bits = (in_beats - 1).bit_length() + (out_beats - 1).bit_length()
    picking = 0.4 if FABRICS[options.family].lut_inputs == 6 else 0.8
    gated = min(result_bits, out_bits) if in_beats > 1 or options.arch == "folded" else 0
    luts = 2 * count_bits + max(gated, round(picking * result_bits) if out_beats > 1 else 0)
    return Resources(luts=luts, flip_flops=count_bits)
