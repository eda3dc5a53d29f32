"""`ramnet info`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ramnet.errors import LimitError
from ramnet_cli.arguments import AsJson, Model
from ramnet_cli.console import abridged, printable, say, show, show_table
from ramnet_cli.core_options import with_core_options
from ramnet_cli.input_summary import show_inputs
from ramnet_hdl.options import Options

if TYPE_CHECKING:
    from ramnet.network import Network
    from ramnet_cli.front_end_summary import FrontEndSummary

MOST_BANKS = MOST_SETS = 12


@with_core_options
def info(options: Options, model: Model, as_json: AsJson = False) -> None:
    """Show a model's size, stages and input types, and estimate its core's resources without synthesis.

    Example: ramnet info digits.ramnet --family ice40
    """
    from ramnet.network import Network
    from ramnet_cli.front_end_summary import FrontEndSummary
    from ramnet_cli.image_summary import ImageSummary
    from ramnet_hdl.estimates import estimate

    network = Network.load(model)
    options, front_end = options.for_network(network), FrontEndSummary.of(network)
    image = ImageSummary.of(network)
    figures: dict[str, Any] = {
        "task": network.task,
        "method": network.notes.get("method", "unknown"),
        "inputs": len(network.schema.inputs),
        "encoder_bits": len(network.used_bits),
        "nodes": network.n_nodes,
        "tuple_size": max(len(node.wires) for layer in network.layers for node in layer),
        "table_bits": network.table_bits,
        "entry_bits": max(node.table.entry_bits for node in network.nodes),
        "wiring_bits": network.wiring_bits,
        "hash": network.hash,
        "schema_hash": network.schema.hash,
    }
    try:
        resources = estimate(network, options)
    except LimitError as error:
        resources = None
        say(f"No estimate for a {options.arch} core: {error}")
    stages = [{"kind": stage.kind, "description": stage.describe()} for stage in network.stages]
    answer, sets = _answer_figures(network), _category_sets(network)
    if as_json:
        core = {"family": options.family, "arch": options.arch}
        rules = [asdict(rule) for rule in network.schema.inputs]
        estimated = resources and core | asdict(resources)
        details = {"classes": network.classes, "stages": stages, "input_rules": rules, "estimate": estimated}
        summary = front_end or image
        show(figures | answer | details | {"sets": sets, "front_end": summary and summary.to_json()}, as_json)
        return
    if network.classes:
        figures["classes"] = f"{len(network.classes)}: {abridged([str(label) for label in network.classes], 12)}"
    if targets := answer.pop("targets", None):
        answer = {"targets": len(targets)}
    figures |= {key: value for key, value in answer.items() if value not in (None, ())}
    if resources:
        figures["estimate"] = f"{resources} ({options.arch}, {options.family})"
    show(figures, as_json)
    print()
    show({f"{number}. {stage['kind']}": stage["description"] for number, stage in enumerate(stages, 1)}, as_json)
    if targets:
        print()
        rows = [
            [each["name"], f"score * 2^{-each['fraction_bits']}", each["scale"], each["lowest"], each["highest"]]
            for each in targets
        ]
        show_table(["target", "value", "scale", "lowest", "highest"], rows)
    if sets:
        print("\nSets of categories that the nodes test:")
        for each in sets[:MOST_SETS]:
            print(printable(f"{each['input']} in {{{abridged(each['members'], 10)}}}"))
        if len(sets) > MOST_SETS:
            print(f"… of {len(sets):,} sets. --json gives them all.")
    if front_end:
        _show_front_end(front_end)
    if image:
        print()
        show(image.lines(), as_json)
        print()
        show_table(*image.layer_table())
    print()
    show_inputs(network.schema.inputs)


def _answer_figures(network: "Network") -> dict[str, Any]:
    """A value's scale, an alarm's threshold, or the margin of "unknown"."""
    import numpy as np

    from ramnet.stages import Alarm, ClearLead, Value

    output, notes = network.output, network.notes
    if isinstance(output, Value):
        ends = output.values(np.array(network.score_ranges).T).T.tolist()
        targets = [
            {"name": name, "fraction_bits": bits, "scale": 2.0**-bits, "lowest": lowest, "highest": highest}
            for name, bits, (lowest, highest) in zip(network.schema.targets, output.fraction_bits, ends, strict=True)
        ]
        return {"targets": targets}
    if isinstance(output, Alarm):
        rate, normal = notes.get("max_false_alarm"), network.schema.normal
        return {"threshold": int(network.bias[1]), "max_false_alarm": rate, "normal_labels": normal}
    if isinstance(output, ClearLead):
        return {"margin": int(network.bias[-1]), "unknown_rate": notes.get("unknown_rate")}
    return {}


def _category_sets(network: "Network") -> list[dict[str, Any]]:
    """Each set that a node tests: its input, and its members by name."""
    from ramnet.stages.encoder import Test, set_members

    voting, sets = network.after_front_end(), []
    for source, test, operand in voting.encoder.take(voting.used_bits):
        if test != Test.MEMBER:
            continue
        name, names = f"value {source}", {}
        if not (network.front_end or voting.encoder.projection):
            rule, name = network.schema.inputs[source], network.schema.titles[source]
            names = dict(enumerate(rule.categories))
            if rule.kind == "category":
                names |= {len(names): "(unseen)"} | ({rule.fill: "(missing)"} if rule.missing is None else {})
        sets.append({"input": name, "members": [names.get(code, str(code)) for code in set_members(operand)]})
    return sets


def _show_front_end(front_end: "FrontEndSummary") -> None:
    lines = front_end.lines()
    if front_end.channels_read:
        lines["channels read"] += f": {abridged(front_end.channels_read, 8)}"
    print()
    show(lines, as_json=False)
    header, rows = front_end.bank_table()
    if rows:
        print()
        show_table(header, rows[:MOST_BANKS])
    if len(rows) > MOST_BANKS:
        print(f"… of {len(rows)} banks. --json gives every bank, filter and value.")
