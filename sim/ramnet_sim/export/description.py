"""The whole network as JSON, for people who write their own RTL. docs/export.md gives the fields."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from ramnet.network import Array, Network, Node, Test
from ramnet.network.packing import input_offsets, sample_bytes

FORMAT = 1


def json_files(network: Network, name: str) -> dict[str, str]:
    """NAME_network.json, since NAME.json is a core's manifest."""
    fields = ",\n".join(f" {json.dumps(key)}: {_laid_out(value)}" for key, value in describe(network).items())
    return {f"{name}_network.json": f"{{\n{fields}\n}}\n"}


def _laid_out(value: Any) -> str:
    """A line for each input, bit and node."""
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return "[\n  " + ",\n  ".join(map(_laid_out, value)) + "\n ]"
    return json.dumps(value)


def describe(network: Network) -> dict[str, Any]:
    schema, encoder, projection = network.schema, network.encoder, network.encoder.projection
    bits = zip(encoder.sources.tolist(), encoder.tests, encoder.operands.tolist(), strict=True)
    return {
        "format": FORMAT,
        "hash": network.hash,
        "classes": list(network.classes),
        "sample_bytes": sample_bytes(schema),
        "inputs": [
            asdict(rule) | {"offset": offset} for rule, offset in zip(schema.inputs, input_offsets(schema), strict=True)
        ],
        "projection": projection
        and {"matrix": projection.matrix.tolist(), "offset": projection.offset.tolist(), "shift": projection.shift},
        "bits": [
            {"value": value, "test": Test(test).name.lower(), "operand": operand} for value, test, operand in bits
        ],
        "hidden": [[_node(node) for node in layer] for layer in network.hidden],
        "nodes": [{"classes": list(node.classes)} | _node(node) for node in network.nodes],
        "bias": network.bias.tolist(),
        "score_ranges": network.score_ranges,
    }


def _node(node: Node) -> dict[str, Any]:
    columns = node.table.reshape(node.shape[0], -1).T
    return {
        "wires": node.wires,
        "hashes": None if node.hashes is None else node.hashes.tolist(),
        "entries": node.shape[0],
        "entry_bits": node.entry_bits,
        "tables": [_hexadecimal(column) if node.one_bit else column.tolist() for column in columns],
    }


def _hexadecimal(bits: Array) -> str:
    """The number whose bit a is entry a, as in a LUT's INIT."""
    return np.packbits(bits, bitorder="little")[::-1].tobytes().hex()
