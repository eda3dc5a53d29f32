"""Stimulus and expected results for `$readmemh`, and a Verilog bench that checks a core against them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ramnet.errors import InputError
from ramnet.network import Array
from ramnet.network.packing import pack_samples
from ramnet_sim.expected import expected_results
from ramnet_sim.samples import Vectors
from ramnet_sim.shipped import Shipped
from ramnet_sim.templates import render


def vector_files(core: Shipped, batches: Sequence[Vectors]) -> dict[str, str]:
    name, schema = core.manifest.name, core.network.schema
    stimulus = [line for each in batches for line in hexadecimal(pack_samples(schema, each.integers))]
    expected = [
        line for each in batches for line in hexadecimal(core.network.pack_results(each.scores, with_scores=True))
    ]
    return _files(name, stimulus, expected, render("bench.v", name=name, count=len(stimulus), **instance(core)))


def recording_files(core: Shipped, recordings: Sequence[Array]) -> dict[str, str]:
    """The same for a stream core, from (steps, channels) port integers. Each line starts with a digit of flags."""
    name, network, steps = core.manifest.name, core.network, np.concatenate(recordings)
    lasts = np.zeros(len(steps), dtype=int)
    lasts[np.cumsum([len(each) for each in recordings]) - 1] = 1
    results, layout = expected_results(network, steps, lasts), network.result_layout(with_scores=True)
    if results.flagged.all():
        raise InputError("no recording is as long as the window, so the bench would check no answer. Give longer ones.")
    # A plain core's recordings are ended by a reset, which gives no flagged result.
    given = ~results.flagged | core.is_axis
    flags = lasts + 2 * np.bincount(results.ends[given], minlength=len(steps))
    stimulus = _flagged(flags, pack_samples(network.schema, steps))
    expected = _flagged(results.lasts[given] & core.is_axis, results.packed(network, layout)[given])
    sizes = {"n_steps": len(stimulus), "n_results": len(expected), "error_bit": layout.error.offset}
    return _files(name, stimulus, expected, render("stream_bench.v", name=name, **sizes, **instance(core)))


def _flagged(flags: Array, packed: Array) -> list[str]:
    return [f"{digit:x}{line}" for digit, line in zip(flags.tolist(), hexadecimal(packed), strict=True)]


def _files(name: str, stimulus: list[str], expected: list[str], bench: str) -> dict[str, str]:
    return {
        f"{name}_stimulus.hex": "\n".join([*stimulus, ""]),
        f"{name}_expected.hex": "\n".join([*expected, ""]),
        f"{name}_bench.v": bench,
    }


def hexadecimal(packed: Array) -> list[str]:
    """Each row of bytes as a number, highest digit first."""
    return [row[::-1].tobytes().hex() for row in packed]


def instance(core: Shipped) -> dict[str, Any]:
    """What a template needs to connect the core."""
    in_bits, out_bits = (core.manifest.port(core.pins[pin]).width for pin in ("in_data", "out_data"))
    return {
        "manifest": core.manifest,
        "axis": core.is_axis,
        "n_scores": core.network.n_scores,
        "in_bits": in_bits,
        "out_bits": out_bits,
    }
