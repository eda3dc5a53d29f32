"""Cores with one small fault each, passed off as a model's own, for the checks to find."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import ramnet_hdl
from ramnet.files import write_files
from ramnet.network import Encoder, Network, Node
from ramnet_hdl.options import Options


def flipped_entry(network: Network, index: int, row: int) -> Network:
    """The lowest bit of the first entry in a row of a voting node's table is flipped."""
    node = network.nodes[index]
    table = node.table.entries.copy()
    table.reshape(len(table), -1)[row, 0] ^= 1
    return _with_node(network, index, Node(node.wires, node.table.with_entries(table), vote=node.vote))


def swapped_wires(network: Network, index: int) -> Network:
    """A voting node's first and last wires have changed places."""
    first, *middle, last = network.nodes[index].wires
    return _with_node(network, index, network.nodes[index].rewired([last, *middle, first]))


def raised_threshold(network: Network, bit: int) -> Network:
    """The operand of one of the encoder's bits is one too high."""
    return _with_operand(network, bit, int(network.encoder.operands[bit]) + 1)


def toggled_member(network: Network, bit: int, code: int) -> Network:
    """A code has joined or left the set that one of the encoder's bits tests."""
    return _with_operand(network, bit, int(network.encoder.operands[bit]) ^ 1 << code)


def _with_operand(network: Network, bit: int, operand: int) -> Network:
    encoder = network.encoder
    operands = np.array(encoder.operands.tolist(), dtype=object)
    operands[bit] = operand
    return network.replace(encoder=Encoder(encoder.sources, encoder.tests, operands, encoder.projection))


def _with_node(network: Network, index: int, node: Node) -> Network:
    return network.replace(nodes=[*network.nodes[:index], node, *network.nodes[index + 1 :]])


def write_impostor(network: Network, faulty: Network, folder: Path, options: Options) -> None:
    """Write the core of `faulty` with the hash of `network`, so that only its logic gives it away."""
    _, files = ramnet_hdl.render(faulty, options)
    write_files(folder, {name: text.replace(faulty.hash, network.hash) for name, text in files.items()})


def write_reversed_ties(network: Network, folder: Path) -> None:
    """Write a plain core, edited so that the highest class index wins a tie."""
    lines = ["wire signed [31:0] top0 = s0;", "wire [31:0] index0 = 0;"]
    for c in range(1, network.n_scores):
        lines.append(f"wire signed [31:0] top{c} = s{c} >= top{c - 1} ? s{c} : top{c - 1};")
        lines.append(f"wire [31:0] index{c} = s{c} >= top{c - 1} ? {c} : index{c - 1};")
    write_with_decision(network, folder, f"index{network.n_scores - 1}", lines)


def write_with_decision(network: Network, folder: Path, decision: str, lines: Sequence[str] = ()) -> None:
    """Write a plain core whose decision is a Verilog expression of the scores s0, s1, … and of the wires in `lines`."""
    manifest, files = ramnet_hdl.render(network, Options(interface="plain"))
    name, result = f"{manifest.name}.v", "{scores, edited}" if manifest.options.scores else "edited"
    scores = [f"wire signed [31:0] s{c} = scores[{32 * c} +: 32];" for c in range(network.n_scores)]
    added = [*scores, *lines, f"wire [31:0] edited = {decision};", f"assign out_data = {result};", "endmodule"]
    top, rest = files[name].split("endmodule", 1)
    write_files(folder, files | {name: re.sub(r"assign out_data = .*;", "", top) + "\n".join(added) + rest})
