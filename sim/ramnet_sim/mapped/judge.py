"""Holding the outcomes of a script to what it expects."""

import numpy as np

from ramnet.network import Array
from ramnet_sim.cosim.judge import Fault, Verdict
from ramnet_sim.folded.addresses import register_bits
from ramnet_sim.mapped.cpu import SCORES, Cpu
from ramnet_sim.mapped.script import Kind, Operation
from ramnet_sim.wording import describe_result, describe_scores


def judge(cpu: Cpu, outcomes: Array, stop: str) -> Verdict:
    """`stop` is the bench's reason for not going on, if it had one."""
    script = cpu.script
    operations = script.operations[: len(outcomes)]
    is_wrong = (outcomes["value"] ^ operations["right"]) & operations["mask"] != 0
    shows_refusals = (operations["kind"] == Kind.READ_WIRE) | (cpu.options.interface == "axi-lite")
    is_wrong |= shows_refusals & (outcomes["refused"] != operations["refused"])
    wrong, starts = np.flatnonzero(is_wrong), np.array([passage.start for passage in script.passages])
    n_wrong = len(np.unique(starts.searchsorted(wrong, "right")))
    is_cut_short = bool(stop) or len(outcomes) < len(script)
    results = [each for each in script.passages if each.is_result and each.start < len(outcomes)]
    fault = None
    if len(wrong) or is_cut_short:
        first = int(wrong[0]) if len(wrong) else len(outcomes)
        passage, span = script.passage_of(first)
        if len(wrong):
            text = _describe_result(cpu, operations[span], outcomes[span]) if passage.is_result else ""
            text = (
                f" differs\n{text}"
                if text
                else f": {_describe(cpu, Operation(*operations[first].tolist()), outcomes[first])}"
            )
        else:
            text = f": {stop or 'the simulation ended'}"
        clock = int(outcomes["clock"][min(first, len(outcomes) - 1)]) if len(outcomes) else 0
        fault = Fault(clock, passage.name + text, passage.integers, passage.name)
    return Verdict(len(results), n_wrong + is_cut_short, fault, sum(each.is_answer for each in results))


def _describe_result(cpu: Cpu, operations: Array, outcomes: Array) -> str:
    """The model's and the core's, or nothing if they are equal."""
    network, kinds, addresses = cpu.core.network, operations["kind"], operations["address"]
    result = np.flatnonzero((kinds == Kind.READ) & (addresses == cpu.blocks["result"].base))
    if not len(result):
        return ""
    registers = np.arange(result[0] + 1, len(kinds))[: network.n_scores if "score" in cpu.blocks else 0]
    wires = np.flatnonzero((kinds == Kind.READ_WIRE) & (addresses == SCORES) & (operations["mask"] != 0))

    def describe(words: Array) -> str:
        signed = words.astype("<u4").view("<i4")
        flag, word = 1 << cpu.core.result_layout.error.offset, int(words[result[0]])
        carried, wired = signed[registers].tolist() or None, signed[wires].tolist()
        text = describe_result(network, word & ~flag, carried, bool(word & flag))
        if wired and wired != carried:
            text += f", {describe_scores(network, wired)}{' on the `scores` wire' if carried else ''}"
        return text

    right, found = describe(operations["right"]), describe(outcomes["value"])
    return "" if right == found else f"model: {right}\ncore:  {found}"


def _describe(cpu: Cpu, operation: Operation, outcome: Array) -> str:
    value, refused = int(outcome["value"]) & operation.mask, bool(outcome["refused"])
    right = operation.right & operation.mask
    if operation.kind == Kind.READ_IRQ:
        return f"irq is {value}, not {right}"
    if operation.kind == Kind.READ_WIRE:
        wire = "scores" if operation.address == SCORES else "values"
        if refused:
            return f"a result is there, but {wire}_valid has not been high for it"
        return f"a word of the `{wire}` wire is 0x{value:X}, not 0x{right:X}"
    names = (name.upper() for name, block in cpu.blocks.items() if register_bits({name: block}, operation.address))
    register = f"{next(names, 'the gap')} at 0x{operation.address:X}"
    if value != right:
        return f"{register} reads 0x{value:X}, not 0x{right:X}"
    access = "a write to" if operation.kind == Kind.WRITE else "a read of"
    return f"{access} {register} gets {'SLVERR, not OKAY' if refused else 'OKAY, not SLVERR'}"
