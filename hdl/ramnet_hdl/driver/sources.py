"""NAME_driver.h and NAME_driver.c, from a core's register description."""

from itertools import groupby
from typing import Any, NamedTuple

import jinja2

from ramnet.network import Network, Schema
from ramnet_hdl.driver import update
from ramnet_hdl.driver.text import c_string, input_type
from ramnet_hdl.folded import Capacity, register_map
from ramnet_hdl.folded.registers import Command, State
from ramnet_hdl.manifest import Manifest
from ramnet_hdl.mapped import ID, ControlBit, RegisterMap, StatusBit
from ramnet_hdl.registers import hash_words


class InputRun(NamedTuple):
    """Neighbouring inputs of one type."""

    n_inputs: int
    bits: int
    lowest: int
    highest: int


def driver_files(network: Network, manifest: Manifest) -> dict[str, str]:
    """The C driver of a core that has registers: one that is memory-mapped or reloadable. Others get no files.

    Parameters
    ----------
    network : Network
        The model, as it was given to `generate`.
    manifest : Manifest
        The core's.

    Examples
    --------
    >>> from ramnet_hdl import generate
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> list(driver_files(network, generate(network, "rtl", name="xor2", interface="wishbone")))
    ['xor2_driver.h', 'xor2_driver.c']
    """
    options = manifest.options
    if not (options.memory_mapped or options.writable):
        return {}
    values: dict[str, Any] = {
        "device": f"{options.name}_device",
        "DEVICE": f"{options.name.upper()}_DEVICE",
        "manifest": manifest,
        "options": options,
        "labels": [c_string(label) for label in network.answers],
        "mapped": options.memory_mapped,
        "capacity": None,
        "loader_base": 0,
    }
    if options.memory_mapped:
        values |= _samples_and_results(network, manifest)
    if options.writable:
        values |= _loader(Capacity.of(network, options))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["hex"] = "0x{:X}u".format
    names = "driver.h", "driver.c"
    return {f"{options.name}_{name}": environment.get_template(f"{name}.jinja").render(values) for name in names}


def _samples_and_results(network: Network, manifest: Manifest) -> dict[str, Any]:
    options, registers = manifest.options, RegisterMap.of(network, manifest.options)
    schema, layout = options.core_network(network).schema, network.result_layout(with_scores=options.scores)
    window = manifest.windowing.window if manifest.windowing else 1
    return {
        "blocks": registers.blocks,
        "loader_base": registers.loader_base,
        "ID": ID,
        "StatusBit": StatusBit,
        "ControlBit": ControlBit,
        "schema_words": hash_words(registers.schema_hash),
        "model_words": hash_words(registers.model_hash),
        "layout": layout,
        "image": manifest.windowing and manifest.windowing.image,
        "n_decisions": max(len(network.answers), 1),
        # A read takes at least three clocks, so this is several times the longest wait of a core that works.
        "polls": min(2 * (manifest.latency + window * manifest.interval) + 1000, 2**32 - 1),
        **_inputs(schema),
    }


def _inputs(schema: Schema) -> dict[str, Any]:
    types = groupby((rule.bits, rule.lowest, rule.highest) for rule in schema.inputs)
    runs = [InputRun(len(list(rules)), *key) for key, rules in types]
    c_type = input_type(schema)
    type_bits = int(c_type.removeprefix("u").removeprefix("int").removesuffix("_t"))
    is_dense = all(run.bits == 1 for run in runs)
    strides = {1 if is_dense else 8 * -(-run.bits // 8) for run in runs}
    return {
        "n_inputs": len(schema.inputs),
        "input_type": c_type,
        "wide_bits": max(type_bits, 32),
        "runs": runs,
        "fills_type": all(run.bits == type_bits for run in runs),
        # Where a register holds a whole number of inputs, they need not be packed byte by byte.
        "stride": min(strides) if len(strides) == 1 and 32 % min(strides) == 0 else None,
    }


def _loader(capacity: Capacity) -> dict[str, Any]:
    blocks = register_map(capacity)
    return {
        "capacity": capacity,
        "loader": blocks,
        "loaded_blocks": update.loaded_blocks(capacity),
        "identity": update.identity(capacity),
        "Command": Command,
        "State": State,
        "update": update,
        "signature": c_string(update.SIGNATURE.decode()),
        "schema_bytes": bytes.fromhex(capacity.schema_hash),
    }
