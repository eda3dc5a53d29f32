"""Stimulus and expected results for `$readmemh`, and a Verilog bench that checks a core against them."""

from collections.abc import Sequence
from typing import Any

from ramnet.network import Array
from ramnet.network.packing import pack_samples
from ramnet_sim.samples import Vectors
from ramnet_sim.shipped import Shipped
from ramnet_sim.templates import render


def vector_files(core: Shipped, batches: Sequence[Vectors]) -> dict[str, str]:
    name, schema = core.manifest.name, core.network.schema
    stimulus = [line for each in batches for line in hexadecimal(pack_samples(schema, each.integers))]
    expected = [
        line for each in batches for line in hexadecimal(core.network.pack_results(each.scores, with_scores=True))
    ]
    return {
        f"{name}_stimulus.hex": "\n".join([*stimulus, ""]),
        f"{name}_expected.hex": "\n".join([*expected, ""]),
        f"{name}_bench.v": render("bench.v", name=name, count=len(stimulus), **instance(core)),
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
