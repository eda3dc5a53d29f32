"""The folded core: a network in block RAM, walked by a few lanes."""

from dataclasses import replace
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value, signed
from amaranth.lib import wiring

from ramnet.network import Model, as_network
from ramnet_hdl.core import Core
from ramnet_hdl.folded import documents
from ramnet_hdl.folded.accumulators import Accumulators
from ramnet_hdl.folded.control import RegisterFile
from ramnet_hdl.folded.design import FoldedDesign
from ramnet_hdl.folded.image import MemoryImage
from ramnet_hdl.folded.intake import Intake
from ramnet_hdl.folded.lane import Lane
from ramnet_hdl.folded.memories import Ram, Rom
from ramnet_hdl.folded.registers import ALL_FIELDS, register_map
from ramnet_hdl.folded.sequencer import Sequencer
from ramnet_hdl.options import Options
from ramnet_hdl.registers import address_width


class FoldedCore(Core):
    """A small core that keeps its model in block RAM, and takes many clocks for a sample.

    It has a few *lanes*, each of which evaluates one node at a time, at a clock for each of the node's wires. One pass
    through all the nodes is a *walk*. The next sample loads meanwhile.

    Parameters
    ----------
    network : Network or fitted estimator
        The model.
    options : Options, optional
        The core's options; the defaults if left out.
    **fields
        Fields of `Options` to change, such as `lanes=4`.

    Attributes
    ----------
    beats : stream, in
        Samples, a beat at a time. A trainable core reads the `user` of a sample's last beat.
    results : stream, out
        As for `ParallelCore`.
    registers : register port, in
        Only if the core is reloadable or trainable. `ramnet_hdl.edges.AxisEdge` puts buses on all three.
    settled : signal, out
        In a core that learns a normal state: low from a reset until the walk that was under way has ended.
    capacity : Capacity
        The largest model that it can hold.
    latency, interval : int
        In clocks. `latency` is that of an idle core; a sample that comes early waits its turn.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> core = FoldedCore(network, bus_width=8, reloadable=True, max_nodes=50)
    >>> core.sample_beats, core.interval
    (2, 100)
    """

    def __init__(self, network: Model, options: Options | None = None, **fields: Any) -> None:
        options = replace(options or Options(), arch="folded", **fields)
        network = options.core_network(as_network(network))
        self._design = design = FoldedDesign(network, options)
        self.capacity, self.latency, self.interval = design.capacity, design.latency, design.interval
        self.settled = Signal(init=1)
        super().__init__(
            network,
            options,
            signed(self.capacity.score_bits),
            beats=True,
            address_bits=address_width(register_map(self.capacity)) if options.writable else 0,
        )

    def files(self) -> dict[str, str]:
        has_own_port = self.options.writable and not self.options.memory_mapped
        return documents.register_files(self.options.name, self.capacity) if has_own_port else {}

    def details(self) -> dict[str, Any]:
        return {
            "capacity": {name: getattr(self.capacity, name) for name in ALL_FIELDS},
            "schema_hash": self.capacity.schema_hash,
            "output_hash": self.capacity.output_hash,
            "walk_clocks": self.capacity.wiring.depth,
            "load_clocks": self._design.chunking.chunks,
        }

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, capacity, image = self._design, self.capacity, MemoryImage.of(self.network, self.capacity)
        m.submodules.intake = intake = Intake(design.chunking, self.beats.payload.shape())
        m.submodules.walk = walk = Sequencer(capacity, design.interval, design.n_stages)
        wiring.connect(m, wiring.flipped(self.beats), intake.beats)
        wiring.connect(m, intake.jobs, walk.jobs)
        m.d.comb += intake.enable.eq(walk.settled)

        contents = {"wiring": image.wiring, "tables": image.tables}
        if not capacity.shared:
            contents["votes"] = [image.votes]
        if capacity.sets:
            contents["members"] = [image.members] * capacity.lanes
        memories: dict[str, list[Any]] = {
            name: [
                Ram(words, learns=name == "tables" and self.options.trainable) if self.options.writable else Rom(words)
                for words in lanes
            ]
            for name, lanes in contents.items()
        }
        if self.options.writable:
            final = walk.stages[-1]
            m.submodules.control = control = RegisterFile(image, capacity, memories)
            wiring.connect(m, wiring.flipped(self.registers), control.port)
            m.d.comb += [control.busy.eq(walk.busy), walk.loaded.eq(control.loaded)]
            m.d.comb += [control.learned.eq(final.ends_walk & final.job.learn), control.label.eq(final.job.label)]
            m.d.comb += walk.nodes.eq(control.registers["used"][0])
            if capacity.learns_normal:
                m.d.comb += walk.learning.eq(control.registers["learning"][0])
                m.d.comb += self.settled.eq(walk.settled)
            hold, bias, bleach = control.hold, control.bias, control.registers.get("bleach", [])
        else:
            m.d.comb += [walk.loaded.eq(1), walk.nodes.eq(image.nodes)]
            hold, bias, bleach = Const(0), [Const(each) for each in image.bias.tolist()], []

        lanes = []
        for index, (wires, tables) in enumerate(zip(memories["wiring"], memories["tables"], strict=True)):
            m.submodules[f"lane{index}"] = lane = Lane(
                index,
                capacity,
                design.chunking,
                wiring=wires,
                tables=tables,
                members=memories["members"][index] if capacity.sets else None,
                stages=walk.stages,
                write=intake.write,
                bleach=bleach,
            )
            m.d.comb += wires.address.eq(walk.wire)
            lanes.append(lane)
        entries = [lane.entries for lane in lanes]
        if capacity.hidden_rounds:
            m.d.comb += [lane.hidden_bits.eq(Cat(row[0] for row in entries)) for lane in lanes]
        votes = None if capacity.shared else memories["votes"][0]
        m.submodules.tally = accumulators = Accumulators(
            capacity,
            stages=walk.stages,
            ends_first_round=walk.ends_first_round,
            entries=entries,
            votes=votes,
            bias=bias,
        )

        # A walk cannot stall. Of two unfinished samples, one has the scores' register and the other the sums.
        unfinished = Signal(range(3))
        m.d.sync += unfinished.eq(
            unfinished + (walk.jobs.valid & walk.jobs.ready) - (self.results.valid & self.results.ready)
        )
        m.d.comb += walk.may_start.eq(~unfinished[1] & ~hold & walk.settled)
        self._deliver(m, walk, Cat(accumulators.sums))
        return m

    def _deliver(self, m: Module, walk: Sequencer, sums: Value) -> None:
        """Move finished sums to the scores' register, and offer their result once the decision is made."""
        design, final, result = self._design, walk.stages[-1], self.results.payload
        summed = Signal()
        last = Signal()
        error = Signal()
        held = Signal()
        deciding = Signal(design.decision_clocks)
        m.d.sync += deciding.eq(deciding << 1)
        with m.If(summed & ~held):
            m.d.sync += [summed.eq(0), held.eq(1), deciding[0].eq(1)]
            m.d.sync += [design.scores.eq(sums), result.last.eq(last), result.error.eq(error)]
        with m.If(final.ends_walk & walk.settled):
            m.d.sync += [summed.eq(1), last.eq(final.job.last), error.eq(final.job.error)]
        with m.If(deciding[-1]):
            m.d.sync += self.results.valid.eq(1)
        with m.If(self.results.valid & self.results.ready):
            m.d.sync += [self.results.valid.eq(0), held.eq(0)]
        m.d.comb += [
            self.scores.eq(design.scores),
            self.scores_valid.eq(deciding[0]),
            result.decision.eq(design.circuit.build(m, design.decision, design.decision_clocks)),
        ]
        # Nothing reads the sums and the registers of constant scores, so synthesis drops them.
        m.d.comb += [self.scores[index].eq(score) for index, score in self.constant_scores.items()]
        if self.options.scores:
            m.d.comb += result.scores.eq(self.scores)
