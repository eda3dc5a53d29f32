"""Our own JSON, as `ramnet export --format json` writes it. docs/reference/export-formats.md gives the fields."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ramnet.errors import InputError
from ramnet.integers import Array, exact
from ramnet.network import Network, Schema
from ramnet.network.labels import in_order
from ramnet.stages import (
    STAGES,
    Activation,
    BloomTable,
    Convolution,
    Convolutions,
    DenseTable,
    Encoder,
    FilterBank,
    FrontEnd,
    HiddenLayer,
    Levels,
    Node,
    NodeTable,
    Output,
    Pool,
    Projection,
    SparseTable,
    Stage,
    Statistic,
    Test,
    Votes,
)
from ramnet.stages.encoder import set_operand
from ramnet.stages.stage import Saved

Json = Mapping[str, Any]


def read_exported(model: Json) -> Network:
    """The network, which has the JSON's hash unless that was exported without its `layout`."""
    # Each hidden layer takes the next of these.
    model = {**model, "hidden": iter(model.get("hidden", []))}
    stages = [_stage(kind, model) for kind in model["stages"]]
    network = Network.from_stages(_schema(model), stages, {"method": "imported", "source": "ramnet"})
    if "layout" in model and model.get("hash") not in (None, network.hash):
        raise InputError(
            "its contents do not match its hash. Export it again or, if you changed it on purpose, delete its `hash`."
        )
    return network


def _schema(model: Json) -> Schema:
    inputs = [{key: value for key, value in rule.items() if key != "offset"} for rule in model["inputs"]]
    ports = {key: model[key] for key in ("classes", "targets", "windowing") if model.get(key)} | {"inputs": inputs}
    if "layout" in model:
        return Schema.from_dict(model["layout"] | ports)
    # Only spare classes can be out of order, and only unnamed columns are called x0, x1 and so on.
    classes = tuple(model["classes"])
    n_spare = next(count for count in range(len(classes) + 1) if _is_in_order(classes[: len(classes) - count]))
    schema = Schema.from_dict(ports | {"spare_classes": n_spare})
    return replace(schema, named=[rule.name for rule in schema.inputs] != [f"x{at}" for at in range(len(inputs))])


def _is_in_order(classes: tuple[Any, ...]) -> bool:
    return in_order(classes) == classes


def _stage(kind: str, model: Json) -> Stage:
    stage = next((stage for stage in STAGES if stage.kind == kind), None)
    if stage in _READERS:
        return _READERS[stage](model)
    if stage is None or not issubclass(stage, Output):
        raise InputError(f"it has a stage that this ramnet does not know, {kind!r:.60}. Upgrade ramnet.")
    return stage.load(Saved(model["output"], {}))


def _front_end(model: Json) -> FrontEnd:
    stage = model["front_end"]
    banks = [FilterBank(**bank | {"activation": Activation[bank["activation"].upper()]}) for bank in stage["banks"]]
    pools = [Pool(**pool | {"statistic": Statistic[pool["statistic"].upper()]}) for pool in stage["pools"]]
    return FrontEnd(stage["window"], banks, pools)


def _convolutions(model: Json) -> Convolutions:
    def levels(part: Json) -> Levels:
        return Levels(part["offsets"], part["shifts"], part["bits"])

    stage = model["convolutions"]
    layers = [Convolution(layer["taps"], levels(layer)) for layer in stage["layers"]]
    return Convolutions(stage["height"], stage["width"], levels(stage["pixels"]), layers)


def _encoder(model: Json) -> Encoder:
    return Encoder.of_bits(
        (bit["value"], Test[bit["test"].upper()], set_operand(bit["members"]) if "members" in bit else bit["operand"])
        for bit in model["bits"]
    )


def _hidden_layer(model: Json) -> HiddenLayer:
    return HiddenLayer([_node(node, is_flat=True) for node in next(model["hidden"], [])])


def _votes(model: Json) -> Votes:
    def nodes() -> Iterator[Node]:
        for node in model["nodes"]:
            vote = node.get("vote", node["classes"][0] if len(node["classes"]) == 1 else None)
            yield _node(node, is_flat=vote is not None, vote=vote)

    return Votes(list(nodes()), model["bias"])


def _node(node: Json, *, is_flat: bool, vote: int | None = None) -> Node:
    columns = [_column(column, node["entries"]) for column in node["tables"]]
    [entries] = columns if is_flat else [np.stack(columns, axis=1)]
    table: NodeTable
    if "keys" in node:
        table = SparseTable([int(key, 16) for key in node["keys"]], entries)
    else:
        table = BloomTable(entries, node["hashes"]) if node["hashes"] else DenseTable(entries)
    return Node(node["wires"], table.bleached(node["levels"]) if "levels" in node else table, vote=vote)


def _column(column: str | list[int], n_rows: int) -> Array:
    if not isinstance(column, str):
        return exact(column, "a table")
    packed = np.frombuffer(bytes.fromhex(column)[::-1], dtype=np.uint8)
    if len(packed) != (n_rows + 7) // 8:
        raise InputError(f"a table of {n_rows:,} entries has {len(column):,} hexadecimal digits. Export it again.")
    return np.unpackbits(packed, count=n_rows, bitorder="little")


_READERS: dict[type[Stage] | None, Callable[[Json], Stage]] = {
    FrontEnd: _front_end,
    Convolutions: _convolutions,
    Projection: lambda model: Projection(**model["projection"]),
    Encoder: _encoder,
    HiddenLayer: _hidden_layer,
    Votes: _votes,
}
"""The inverse of each stage's `to_json`. Outputs need none, since their JSON is their saved settings."""
