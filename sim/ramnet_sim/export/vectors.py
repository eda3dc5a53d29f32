"""Stimulus and expected results for `$readmemh`, and a Verilog bench that checks a core against them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ramnet.errors import InputError
from ramnet.network import Array
from ramnet.network.packing import pack_samples
from ramnet_hdl.mapped import ControlBit, StatusBit
from ramnet_sim.expected import expected_results
from ramnet_sim.samples import Vectors
from ramnet_sim.shipped import Shipped
from ramnet_sim.templates import render


def vector_files(core: Shipped, batches: Sequence[Vectors]) -> dict[str, str]:
    schema = core.network.schema
    stimulus = [line for each in batches for line in hexadecimal(pack_samples(schema, each.integers))]
    expected = [
        line for each in batches for line in hexadecimal(core.network.pack_results(each.scores, with_scores=True))
    ]
    return _files(core, "bench.v", stimulus, expected)


def recording_files(core: Shipped, recordings: Sequence[Array]) -> dict[str, str]:
    """The same for a stream core, from (steps, channels) port integers. Each line starts with a digit of flags."""
    network, steps, has_tlast = core.network, np.concatenate(recordings), core.manifest.options.interface == "axis"
    lasts = np.zeros(len(steps), dtype=int)
    lasts[np.cumsum([len(each) for each in recordings]) - 1] = 1
    results, layout = expected_results(network, steps, lasts), network.result_layout(with_scores=True)
    if results.flagged.all():
        raise InputError("no recording is as long as the window, so the bench would check no answer. Give longer ones.")
    # Other cores' recordings are ended by a reset, which gives no flagged result.
    given = ~results.flagged | has_tlast
    flags = lasts + 2 * np.bincount(results.ends[given], minlength=len(steps))
    stimulus = _flagged(flags, pack_samples(network.schema, steps))
    expected = _flagged(results.lasts[given] & has_tlast, results.packed(network, layout)[given])
    return _files(core, "stream_bench.v", stimulus, expected)


def _flagged(flags: Array, packed: Array) -> list[str]:
    return [f"{digit:x}{line}" for digit, line in zip(flags.tolist(), hexadecimal(packed), strict=True)]


def _files(core: Shipped, template: str, stimulus: list[str], expected: list[str]) -> dict[str, str]:
    manifest, name = core.manifest, core.manifest.name
    values = {
        "name": name,
        "model_hash": core.model_hash or manifest.hash,
        "n_samples": len(stimulus),
        "n_results": len(expected),
        "n_writes": len(core.load),
        "error_bit": core.result_layout.error.offset,
    }
    if manifest.options.memory_mapped:
        template, offsets = "mapped_bench.v", manifest.details["registers"]
        values |= {"manifest": manifest, "n_scores": core.network.n_scores, "uses_registers": True}
        values |= {"offsets": offsets, "StatusBit": StatusBit, "ControlBit": ControlBit}
        loader_base = offsets.get("loader_magic", 0)
    else:
        values |= instance(core) | {"uses_registers": bool(core.load)}
        loader_base = 0
    lines = {f"{name}_stimulus.hex": stimulus, f"{name}_expected.hex": expected}
    if core.load:
        writes = (f"{loader_base + address:08x}_{value:08x}" for address, value in core.load)
        lines[f"{name}_load.hex"] = ["// Written by `ramnet export`.", *writes]
    files = {file: "\n".join([*each, ""]) for file, each in lines.items()}
    return files | {f"{name}_bench.v": render(template, **values)}


def hexadecimal(packed: Array) -> list[str]:
    """Each row of bytes as a number, highest digit first."""
    return [row[::-1].tobytes().hex() for row in packed]


def instance(core: Shipped) -> dict[str, Any]:
    """What a template needs to connect a core with streams."""
    in_bits, out_bits = (core.manifest.port(core.pins[pin]).width for pin in ("in_data", "out_data"))
    return {
        "manifest": core.manifest,
        "axis": core.is_axis,
        "uses_registers": False,
        "n_scores": core.network.n_scores,
        "in_bits": in_bits,
        "out_bits": out_bits,
    }
