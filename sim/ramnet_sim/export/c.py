"""The model as C, and as a SystemVerilog package that calls that C."""

from dataclasses import replace
from enum import IntEnum
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ramnet.network import Array, Input, Network, Test
from ramnet.network.labels import Lookup, as_number, loose
from ramnet.network.packing import sample_bytes
from ramnet.stages import (
    Alarm,
    BackEnd,
    BestCluster,
    Bleaching,
    BloomTable,
    ClearLead,
    Convolutions,
    DenseTable,
    Encoder,
    FrontEnd,
    HiddenLayer,
    HighestScore,
    Output,
    Projection,
    SparseTable,
    Tanimoto,
    Value,
    Votes,
)
from ramnet.stages.encoder import set_members
from ramnet.stages.layer import hash_words
from ramnet_hdl.core import result_beats, sample_beats
from ramnet_hdl.driver.text import input_type
from ramnet_hdl.options import Options
from ramnet_sim.export.c_convolutions import convolution_values
from ramnet_sim.export.c_front_end import front_end_values
from ramnet_sim.templates import render


class Check(IntEnum):
    """The encoder's tests, and two more that let every operand have its value's C type."""

    ABOVE = Test.ABOVE
    EQUAL = Test.EQUAL
    BIT = Test.BIT
    MEMBER = Test.MEMBER
    CONSTANT = 4
    SIGNED_ABOVE = 5


class Spellings(NamedTuple):
    """The ways in which the model finds a category."""

    text: str | None = None
    loose: str | None = None
    number: float = 0.0
    by_real: bool = False
    by_integer: bool = False


_OUTPUT_TEMPLATES: dict[type[Output], str] = {
    HighestScore: "highest_score",
    Tanimoto: "tanimoto",
    ClearLead: "clear_lead",
    Bleaching: "bleaching",
    BestCluster: "best_cluster",
    Alarm: "alarm",
    Value: "value",
}
"""Its .c.jinja defines NAME_decide, and its .h.jinja, if any, adds to the header. Other stages are in model.c.jinja."""
_TABLES = DenseTable, BloomTable, SparseTable
C_EXPORT = BackEnd(
    "the C export", [FrontEnd, Convolutions, Projection, Encoder, HiddenLayer, Votes, *_OUTPUT_TEMPLATES, *_TABLES]
)


def c_files(network: Network, options: Options) -> dict[str, str]:
    """NAME.c, which needs no other file, and NAME.h for its callers. `options` are those of the core."""
    values = _interface(network, options)
    lowered = values["network"]
    values |= _rules(lowered) | _tests(lowered) | _sets(lowered) | _nodes(lowered)
    return {f"{options.name}.c": render("model.c", **values), f"{options.name}.h": render("model.h", **values)}


def dpi_files(network: Network, options: Options) -> dict[str, str]:
    name, values = options.name, _interface(network, options)
    wrapper = {f"{name}_dpi.c": render("dpi.c", **values), f"{name}_pkg.sv": render("package.sv", **values)}
    return c_files(network, options) | wrapper


def _is_mixed(network: Network) -> bool:
    """Whether unsigned 64-bit inputs meet signed ones."""
    return network.schema.dtype.kind == "O"


def _interface(model: Network, options: Options) -> dict[str, Any]:
    network = model.lowered(C_EXPORT)
    name, schema, projection = options.name, network.schema, network.encoder.projection
    result_stride = result_beats(network, options).stride
    values = {
        "network": network,
        "model_hash": model.hash,
        "name": name,
        "NAME": name.upper(),
        "output_template": _OUTPUT_TEMPLATES[type(network.output)],
        "n_decisions": network.ranges[-1][0][1] + 1,
        "projection": projection,
        "mixed": _is_mixed(network),
        "dense": all(rule.bits == 1 for rule in schema.inputs),
        "input_type": input_type(schema),
        "value_type": "int64_t" if projection else input_type(schema),
        "front_end": network.front_end,
        # What NAME_scores takes, and the row of integers that the projection or the encoder takes.
        "whole": "inputs",
        "whole_sample": f"inputs[{name.upper()}_INPUTS]",
        "row_type": f"{name}_input",
        "row_size": f"{name.upper()}_INPUTS",
        "sample_bytes": sample_bytes(schema),
        "layout": network.result_layout(with_scores=True),
        "short_layout": network.result_layout(with_scores=False),
        "options": options,
        "sample_stride": sample_beats(schema, options).stride,
        "result_stride": result_stride,
        "field_mask": network.result_layout(with_scores=options.scores).mask(result_stride),
    }
    if network.front_end and schema.windowing:
        if isinstance(network.front_end, Convolutions):
            values |= convolution_values(network.front_end)
            whole, length = "image", f"{name.upper()}_PIXELS"
        else:
            values |= front_end_values(network.front_end, schema, schema.windowing)
            whole, length = "window", f"{name.upper()}_WINDOW"
        values |= {
            "whole": whole,
            "whole_steps": length,
            "value_type": "int64_t" if projection else values["pooled_type"],
            "whole_sample": f"{whole}[{length} * {name.upper()}_INPUTS]",
            "row_type": f"{name}_pooled",
            "row_size": f"{name.upper()}_POOLS",
        }
    return values


def _rules(network: Network) -> dict[str, Any]:
    """Inputs whose rules differ only in name share one, so that an image's pixels cost a byte each."""
    distinct: dict[Input, int] = {}
    indices = [distinct.setdefault(replace(rule, name=""), len(distinct)) for rule in network.schema.inputs]
    starts = accumulate((len(rule.categories) for rule in distinct), initial=0)
    fills = [rule.fill % 2**64 if _is_mixed(network) else rule.fill for rule in distinct]
    return {
        "rules": list(zip(distinct, starts, fills, strict=False)),
        "rule_indices": indices,
        "categories": [spellings for rule in distinct for spellings in _spellings(rule.categories)],
    }


def _spellings(categories: tuple[str, ...]) -> list[Spellings]:
    lookup = Lookup(categories)
    spellings = []
    for code, text in enumerate(categories):
        if "\0" in text:
            spellings.append(Spellings())  # No C string can equal it.
            continue
        number = float(as_number(text) or 0)
        exact = abs(number) < 2**53
        spellings.append(
            Spellings(
                text,
                # The trailing space rules out an exact match, which would hide that a spelling is ambiguous.
                loose(text) if lookup.index(loose(text) + " ") == code else None,
                number if exact else 0.0,
                by_real=exact and lookup.index(number) == code,
                by_integer=exact and number.is_integer() and lookup.index(int(number)) == code,
            )
        )
    return spellings


def _tests(network: Network) -> dict[str, Any]:
    encoder = network.encoder
    wraps = _is_mixed(network) and not encoder.projection
    tests, operands = [], []
    for source, test, operand in encoder:
        lowest, highest = network.value_ranges[source]
        if test == Test.MEMBER:
            operand = 0  # Its members are in `_sets`.
        elif test != Test.BIT and not lowest <= operand <= highest:
            operand = int(test == Test.ABOVE and operand < lowest)
            test = Check.CONSTANT
        elif wraps and test == Test.ABOVE and lowest < 0:
            test = Check.SIGNED_ABOVE
        tests.append(int(test))
        operands.append(operand % 2**64 if wraps else operand)
    return {"Check": Check, "tests": tests, "operands": np.array(operands, dtype=object)}


def _sets(network: Network) -> dict[str, Any]:
    masks = [operand for _, test, operand in network.encoder if test == Test.MEMBER]
    starts = list(accumulate((mask.bit_length() for mask in masks), initial=0))
    bits = np.zeros(starts[-1], dtype=np.uint8)
    for start, mask in zip(starts, masks, strict=False):
        bits[start:][set_members(mask)] = 1
    return {"set_starts": starts, "set_bits": np.packbits(bits, bitorder="little")}


def _nodes(network: Network) -> dict[str, Any]:
    nodes = [node for layer in network.layers for node in layer]
    tables = [node.table.kept for node in nodes]
    nothing = np.zeros(0, dtype=np.uint8)
    hashes = [hash_words(table).ravel() for table in tables]
    words = [
        np.pad(each.stored, (0, -len(each.stored) % 4)).view("<u4") if each.one_bit else nothing for each in tables
    ]
    entries = [nothing if table.one_bit else table.stored for table in tables]
    one_bit = [int(table.one_bit) for table in tables]
    # These fields, and the code that reads them, are left out of a model that has no use for them.
    optional: dict[str, Any] = {}
    is_sparse = [int(isinstance(table, SparseTable)) for table in tables]
    keys = [table.keys if isinstance(table, SparseTable) else nothing for table in tables]
    if any(is_sparse):
        optional |= {"first_key": _starts(keys), "n_keys": list(map(len, keys)), "is_sparse": is_sparse}
    if any(levels := [node.table.levels for node in nodes]):
        optional["levels"] = levels
    return {
        "nodes": {
            "table": np.where(one_bit, _starts(words), _starts(entries)),
            "first_wire": _starts([node.wires for node in nodes]),
            "first_hash_word": _starts(hashes),
            "first_class": [node.classes.start for node in nodes],
            "n_classes": [table.n_columns for table in tables],
            "n_wires": [len(node.wires) for node in nodes],
            "n_hashes": [len(hash_words(table)) for table in tables],
            "one_bit": one_bit,
            **optional,
        },
        "keys": np.concatenate(keys),
        "layer_starts": _starts(network.layers),
        "wires": [wire for node in nodes for wire in node.wires],
        "hash_words": np.concatenate(hashes),
        "table_words": np.concatenate(words),
        "table_entries": np.concatenate(entries),
    }


def _starts(parts: Any) -> Array:
    """Where each part begins when they are laid end to end."""
    return np.cumsum([0, *map(len, parts)])[:-1]
