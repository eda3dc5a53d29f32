"""The whole network as JSON, for people who write their own RTL. docs/reference/export-formats.md gives the fields."""

import json
from dataclasses import asdict
from typing import Any

from ramnet.network import Network
from ramnet.network.file import Contents
from ramnet.network.packing import input_offsets, sample_bytes
from ramnet_hdl.options import Options

ALWAYS_THERE: dict[str, Any] = {"front_end": None, "convolutions": None, "projection": None, "hidden": []}
"""Keys that readers are promised, even for a model without the stages that give them."""
_SAID_ELSEWHERE = "inputs", "classes", "targets", "windowing"


def json_files(network: Network, options: Options) -> dict[str, str]:
    """NAME_network.json, since NAME.json is a core's manifest."""
    fields = ",\n".join(f" {json.dumps(key)}: {_laid_out(value)}" for key, value in describe(network).items())
    return {f"{options.name}_network.json": f"{{\n{fields}\n}}\n"}


def _laid_out(value: Any) -> str:
    """A line for each input, bit and node."""
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return "[\n  " + ",\n  ".join(map(_laid_out, value)) + "\n ]"
    return json.dumps(value)


def describe(network: Network) -> dict[str, Any]:
    schema = network.schema
    inputs = zip(schema.inputs, input_offsets(schema), strict=True)
    fields: dict[str, Any] = {
        "format": Contents.of(schema, network.stages).format,
        "hash": network.hash,
        "task": network.task,
        "classes": list(network.classes),
        "targets": list(schema.targets),
        "answers": list(network.answers),
        "score_names": network.score_names,
        "sample_bytes": sample_bytes(schema),
        "inputs": [asdict(rule) | {"offset": offset} for rule, offset in inputs],
        "layout": {key: value for key, value in schema.to_dict().items() if key not in _SAID_ELSEWHERE},
        "windowing": schema.windowing and asdict(schema.windowing),
        "stages": [stage.kind for stage in network.stages],
        **ALWAYS_THERE,
    }
    for stage in network.stages:
        for key, value in stage.to_json().items():
            fields[key] = [*fields.get(key, []), *value] if isinstance(value, list) else value
    return fields
