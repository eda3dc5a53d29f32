"""Cores with one small fault each, passed off as a model's own, for the checks to find."""

import re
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
    encoder = network.encoder
    operands = np.array(encoder.operands.tolist(), dtype=object)
    operands[bit] += 1
    return network.replace(encoder=Encoder(encoder.sources, encoder.tests, operands, encoder.projection))


def _with_node(network: Network, index: int, node: Node) -> Network:
    return network.replace(nodes=[*network.nodes[:index], node, *network.nodes[index + 1 :]])


def write_impostor(network: Network, faulty: Network, folder: Path, options: Options) -> None:
    """Write the core of `faulty` with the hash of `network`, so that only its logic gives it away."""
    _, files = ramnet_hdl.render(faulty, options)
    write_files(folder, {name: text.replace(faulty.hash, network.hash) for name, text in files.items()})


def write_reversed_ties(network: Network, folder: Path) -> None:
    """Write a plain core, edited so that the highest class index wins a tie."""
    manifest, files = ramnet_hdl.render(network, Options(interface="plain"))
    name, count = f"{manifest.name}.v", network.n_scores
    lines = ["wire signed [31:0] top0 = scores[31:0];", "wire [31:0] index0 = 0;"]
    for c in range(1, count):
        score = f"$signed(scores[{32 * c} +: 32])"
        lines.append(f"wire signed [31:0] top{c} = {score} >= top{c - 1} ? {score} : top{c - 1};")
        lines.append(f"wire [31:0] index{c} = {score} >= top{c - 1} ? {c} : index{c - 1};")
    lines += [f"assign out_data = index{count - 1};", "endmodule"]
    top, rest = files[name].split("endmodule", 1)
    write_files(folder, files | {name: re.sub(r"assign out_data = .*;", "", top) + "\n".join(lines) + rest})
