"""Every stage and table type, crossed with every back end.

The table in docs/explanations/architecture.md holds the decision for each pair: the back end gives the reference's
results, or it refuses the model by name. A new stage fails here until it has a row there, and an example below.
"""

import inspect
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from ramnet import Encoder, Network, Node, Projection, Schema, Test, Windowing
from ramnet.stages import (
    STAGES,
    Alarm,
    BestCluster,
    Bleaching,
    BloomTable,
    ClearLead,
    Convolution,
    Convolutions,
    DenseTable,
    FilterBank,
    FrontEnd,
    HiddenLayer,
    HighestScore,
    Levels,
    NodeTable,
    Pool,
    SparseTable,
    Stage,
    Statistic,
    Tanimoto,
    Unsupported,
    Value,
    Votes,
)
from ramnet.stages.encoder import set_operand
from ramnet_hdl import Options, ParallelCore
from ramnet_hdl.folded import FoldedCore
from ramnet_sim import prove, verify
from ramnet_sim.shipped import Shipped
from ramnet_sim.vectors import directed
from tests.networks import random_integers, tanimoto_network, with_output
from tests.pages import page_text
from tests.sim.stream_benches import assert_plays, recordings_plan
from tests.sim.test_export_c import assert_c_equals_the_reference

SCHEMA = Schema.uniform(2, "abc", bits=4)
ENCODER = Encoder.thermometer([[3, 9], [7]])
VOTES = Votes([Node([0, 2], [0, 3, -2, 1], vote=0), Node([1, 2], [0, 1, 1, 0], vote=1)], [0, 0, 0])
BLOOM = Votes([Node([0, 1, 2], BloomTable([[0, 1, 1], [1, 1, 0]], [[1, 0, 1], [0, 1, 1]]))], [0, 0, 0])
SPARSE = Votes(
    [Node([0, 1, 2] * 3, SparseTable([0, 0o111, 0o555], [[0, 2, 1], [3, 0, 1], [1, 1, 4], [0, -1, 0]]))], [0] * 3
)
COUNTS = [[1, 1, 0], [2, 3, 2], [0, 1, 2], [3, 0, 3]]
BLEACHED = Votes([Node(wires, DenseTable(COUNTS).bleached(3)) for wires in ([0, 2], [2, 1])], [0] * 9)
CLUSTERS = Votes([Node([0, 2], [[0, 2, 2, 1], [3, 0, 1, 3], [0, 1, 0, 4], [5, 1, 0, 2]])], [0] * 4)
HIDDEN = HiddenLayer([Node([0, 2], [0, 1, 1, 0]), Node([1], [1, 0]), Node([1, 2], [0, 0, 0, 1])])


def chain(*stages):
    return Network.from_stages(SCHEMA, [*stages, HighestScore()])


def behind_a_front_end(network):
    """Each input becomes the peak of a channel, over a window of three steps and after a filter that only delays."""
    count = len(network.schema.inputs)
    delay = FilterBank(np.stack([np.zeros((count, count), dtype=int), np.eye(count, dtype=int)], axis=1))
    front_end = FrontEnd(3, [delay], [Pool(1, channel, Statistic.MAXIMUM, 0, 2) for channel in range(count)])
    return network.behind(front_end, replace(network.schema, windowing=Windowing(3, 2)))


def behind_convolutions(network):
    """Each input becomes the brightest pixel of a channel, in an image of 2 × 2."""
    count = len(network.schema.inputs)
    levels = Levels([0] * count, [0] * count, bits=4)
    stage = Convolutions(2, 2, levels, [Convolution(np.eye(count, dtype=int)[:, None, None], levels)])
    return network.behind(stage, replace(network.schema, windowing=Windowing.of_image(2, 2)))


PLAIN = chain(ENCODER, VOTES)
EVERY_TEST = Encoder([0, 0, 1, 1], [Test.MEMBER, Test.EQUAL, Test.BIT, Test.ABOVE], [set_operand([1, 2, 9]), 4, 1, 7])
EXAMPLES = {
    FrontEnd: behind_a_front_end(PLAIN),
    Convolutions: behind_convolutions(PLAIN),
    Projection: chain(Projection([[3, -1], [-2, 5]], [1, 0], 1), ENCODER, VOTES),
    Encoder: chain(EVERY_TEST, Votes([*VOTES.nodes, Node([3], [0, 2], vote=2)], VOTES.bias)),
    HiddenLayer: chain(ENCODER, HIDDEN, VOTES),
    Votes: PLAIN,
    HighestScore: PLAIN,
    Tanimoto: tanimoto_network(3, n_classes=3, n_bits=9),
    **{output: with_output(PLAIN, output) for output in (ClearLead, Value, Alarm)},
    Bleaching: Network.from_stages(SCHEMA, [ENCODER, BLEACHED, Bleaching(3)]),
    BestCluster: Network.from_stages(SCHEMA, [ENCODER, CLUSTERS, BestCluster([2, 1, 0, 1])]),
    DenseTable: PLAIN,
    BloomTable: chain(ENCODER, BLOOM),
    SparseTable: chain(ENCODER, SPARSE),
}


def engine(network, folder):
    trace = network.trace_integers(random_integers(network, 70))
    assert network.scores(trace.integers).tolist() == trace.scores.tolist()
    assert network.decide(trace.integers).tolist() == trace.decisions.tolist()


def core(kind, arch):
    def check(network, folder):
        if network.front_end:  # `verify` would choose the stream core.
            kind(network)
        report = verify(network, options=Options(arch=arch, scores=True), simulator="icarus", max_directed=60)
        assert report.vectors > 0 and report.mismatches == 0

    return check


def stream_core(network, folder):
    check_stream_core(network if network.front_end else behind_a_front_end(network))


@cache  # Several kinds share an example.
def check_stream_core(network):
    core = Shipped.of(network, options=Options(arch="stream", interval=1))
    with TemporaryDirectory() as folder:
        assert_plays(core, [recordings_plan(core, directed(network, limit=30).integers)], Path(folder))


def c_export(network, folder):
    assert_c_equals_the_reference(folder, [network])


def proof(network, folder):
    assert prove(network, max_states=0).status == ("partly proved" if network.front_end else "proved")


def directed_vectors(network, folder):
    made = directed(network, limit=600)
    assert made.scores.tolist() == network.reference_scores(made.integers).tolist()
    hit, total = made.coverage["table entries"]
    assert hit == total > 0


BACK_ENDS = {
    "Engine": engine,
    "Parallel core": core(ParallelCore, "parallel"),
    "Folded core": core(FoldedCore, "folded"),
    "Stream core": stream_core,
    "C export": c_export,
    "Proof": proof,
    "Directed vectors": directed_vectors,
}


def decisions():
    """{class name: {back end: "yes" or "refused"}}, from the docs."""
    section = page_text("architecture.md").split("## What each back end takes")[1].split("\n## ")[0]
    header, _, *rows = (re.split(r" *\| *", line)[1:-1] for line in section.splitlines() if line.startswith("|"))
    return {row[0].strip("`"): dict(zip(header[1:], row[1:], strict=True)) for row in rows}


def concrete_kinds(base):
    for kind in base.__subclasses__():
        if kind.__module__.startswith("ramnet") and not inspect.isabstract(kind):
            yield kind
        yield from concrete_kinds(kind)


def test_every_stage_and_table_has_a_decision_for_every_back_end():
    assert set(concrete_kinds(Stage)) == set(STAGES)
    kinds = {*STAGES, *concrete_kinds(NodeTable)}
    assert set(EXAMPLES) == kinds
    assert set(decisions()) == {kind.__name__ for kind in kinds}
    for row in decisions().values():
        assert set(row) == set(BACK_ENDS) and set(row.values()) <= {"yes", "refused"}
    for kind, network in EXAMPLES.items():
        assert kind in {*map(type, network.stages), *(type(node.table) for node in network.nodes)}


@pytest.mark.parametrize("back_end", BACK_ENDS)
@pytest.mark.parametrize("kind", EXAMPLES, ids=lambda kind: kind.__name__)
def test_a_back_end_equals_the_reference_or_refuses_as_the_docs_say(kind, back_end, tmp_path):
    if decisions()[kind.__name__][back_end] == "yes":
        BACK_ENDS[back_end](EXAMPLES[kind], tmp_path)
    else:
        with pytest.raises(Unsupported, match=kind.kind):
            BACK_ENDS[back_end](EXAMPLES[kind], tmp_path)


@dataclass(frozen=True)
class Inverter(Stage):
    """A stage that no back end knows. If `expands`, it offers a hidden layer in its place."""

    kind, reads, gives = "inverter", ("bits",), "hidden"
    expands: bool

    def output_ranges(self, inputs):
        return list(inputs)

    def apply(self, inputs):
        return 1 - inputs

    def expand(self):
        return [HiddenLayer([Node([bit], [1, 0]) for bit in range(len(ENCODER))])] if self.expands else []

    def save(self):
        return HighestScore().save()

    describe = to_json = load = None


class WrappingTable(NodeTable):
    """A table that no back end knows."""

    kind = "wrapping"

    def check_wires(self, n_wires):
        pass

    def rows_read(self, addresses):
        return addresses.astype(np.int64)[:, None] % self.n_rows

    def read(self, addresses):
        return self.matrix[addresses % self.n_rows]

    with_entries = None


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_an_unknown_stage_or_table_is_refused_by_name(back_end, tmp_path):
    with pytest.raises(Unsupported, match="inverter stage"):
        BACK_ENDS[back_end](chain(ENCODER, Inverter(expands=False), VOTES), tmp_path)
    with pytest.raises(Unsupported, match="wrapping tables"):
        BACK_ENDS[back_end](chain(ENCODER, Votes([Node([0, 1], WrappingTable([0, 1, 1]), vote=0)], [0] * 3)), tmp_path)


@pytest.mark.parametrize("back_end", [name for name in BACK_ENDS if name != "Folded core"])
def test_a_stage_that_expands_into_known_ones_needs_no_back_end_of_its_own(back_end, tmp_path):
    BACK_ENDS[back_end](chain(ENCODER, Inverter(expands=True), VOTES), tmp_path)
