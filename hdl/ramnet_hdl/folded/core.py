"""The folded core: a network in block RAM, walked by a few lanes."""

from dataclasses import replace
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value, signed
from amaranth.lib import wiring

from ramnet.network import Network
from ramnet_hdl.core import Core
from ramnet_hdl.folded import documents
from ramnet_hdl.folded.control import Control
from ramnet_hdl.folded.design import FoldedDesign
from ramnet_hdl.folded.image import Image
from ramnet_hdl.folded.intake import Intake
from ramnet_hdl.folded.lane import Lane
from ramnet_hdl.folded.registers import CAPACITY_FIELDS, address_width, register_map
from ramnet_hdl.folded.store import Ram, Rom
from ramnet_hdl.folded.tally import Tally
from ramnet_hdl.folded.walk import Walk
from ramnet_hdl.options import Options


class FoldedCore(Core):
    """A `Core` that takes `beats`. Each lane tests one wire a clock, while the next sample loads.

    `options` and `fields` are those of `Options`, as in `FoldedCore(network, lanes=4, reloadable=True)`.
    A reloadable core has the member `registers`. A trainable one is reloadable too, and reads the `user` of a
    sample's last beat. `latency` is that of an idle core; a sample that comes early waits its turn.
    """

    def __init__(self, network: Network, options: Options | None = None, **fields: Any) -> None:
        options = replace(options or Options(), arch="folded", **fields)
        self._network = options.core_network(network)
        self._plan = plan = FoldedDesign(self._network, options)
        self.capacity, self.latency, self.interval = plan.capacity, plan.latency, plan.interval
        super().__init__(
            self._network.schema,
            options,
            signed(self.capacity.score_bits),
            beats=True,
            address_bits=address_width(register_map(self.capacity)) if options.writable else 0,
        )

    def files(self) -> dict[str, str]:
        name = self.options.name
        if not self._plan.writable:
            return {}
        return {
            f"{name}_registers.h": documents.c_header(name, self.capacity),
            f"{name}_registers.md": documents.markdown(name, self.capacity),
        }

    def details(self) -> dict[str, Any]:
        return {
            "capacity": {name: getattr(self.capacity, name) for name in CAPACITY_FIELDS},
            "walk_clocks": self.capacity.wiring.depth,
            "load_clocks": self._plan.chunking.chunks,
        }

    def elaborate(self, platform: object) -> Module:
        m = Module()
        plan, capacity, image = self._plan, self.capacity, Image.of(self._network, self.capacity)
        m.submodules.intake = intake = Intake(plan.chunking, self.beats.payload.shape())
        m.submodules.walk = walk = Walk(capacity, plan.interval, plan.n_stages)
        wiring.connect(m, wiring.flipped(self.beats), intake.beats)
        wiring.connect(m, intake.jobs, walk.jobs)
        m.d.comb += intake.enable.eq(walk.settled)

        contents = {"wiring": image.wiring, "tables": image.tables} | (
            {} if capacity.shared else {"votes": [image.votes]}
        )
        stores: dict[str, list[Any]] = {
            name: [
                Ram(words, learns=name == "tables" and self.options.trainable) if plan.writable else Rom(words)
                for words in lanes
            ]
            for name, lanes in contents.items()
        }
        if plan.writable:
            final = walk.stages[-1]
            m.submodules.control = control = Control(self._network, capacity, image.nodes, stores)
            wiring.connect(m, wiring.flipped(self.registers), control.port)
            m.d.comb += [control.busy.eq(walk.busy), walk.loaded.eq(control.loaded)]
            m.d.comb += [control.learned.eq(final.ends_walk & final.job.learn), control.label.eq(final.job.label)]
            m.d.comb += walk.nodes.eq(control.registers["used"][0])
            hold, bias, bleach = control.hold, control.registers["bias"], control.registers.get("bleach", [])
        else:
            m.d.comb += [walk.loaded.eq(1), walk.nodes.eq(image.nodes)]
            hold, bias, bleach = Const(0), [Const(each) for each in self._network.bias.tolist()], []

        entries = []
        for index, (wires, tables) in enumerate(zip(stores["wiring"], stores["tables"], strict=True)):
            m.submodules[f"lane{index}"] = lane = Lane(
                index,
                capacity,
                plan.chunking,
                wiring=wires,
                tables=tables,
                stages=walk.stages,
                write=intake.write,
                bleach=bleach,
            )
            m.d.comb += wires.address.eq(walk.wire)
            entries.append(lane.entries)
        votes = None if capacity.shared else stores["votes"][0]
        m.submodules.tally = tally = Tally(capacity, stages=walk.stages, entries=entries, votes=votes, bias=bias)

        # A walk cannot stall. Of two unfinished samples, one has the scores' register and the other the sums.
        unfinished = Signal(range(3))
        m.d.sync += unfinished.eq(
            unfinished + (walk.jobs.valid & walk.jobs.ready) - (self.results.valid & self.results.ready)
        )
        m.d.comb += walk.may_start.eq(~unfinished[1] & ~hold & walk.settled)
        self._deliver(m, walk, Cat(tally.sums))
        return m

    def _deliver(self, m: Module, walk: Walk, sums: Value) -> None:
        """Move finished sums to the scores' register, and offer their result once the arg-max has run through."""
        plan, final, result = self._plan, walk.stages[-1], self.results.payload
        summed = Signal()
        last = Signal()
        error = Signal()
        held = Signal()
        deciding = Signal(plan.deciding)
        m.d.sync += deciding.eq(deciding << 1)
        with m.If(summed & ~held):
            m.d.sync += [summed.eq(0), held.eq(1), deciding[0].eq(1)]
            m.d.sync += [plan.scores.eq(sums), result.last.eq(last), result.error.eq(error)]
        with m.If(final.ends_walk & walk.settled):
            m.d.sync += [summed.eq(1), last.eq(final.job.last), error.eq(final.job.error)]
        with m.If(deciding[-1]):
            m.d.sync += self.results.valid.eq(1)
        with m.If(self.results.valid & self.results.ready):
            m.d.sync += [self.results.valid.eq(0), held.eq(0)]
        m.d.comb += [
            self.scores.eq(plan.scores),
            self.scores_valid.eq(deciding[0]),
            result.decision.eq(plan.circuit.build(m, plan.decision, plan.deciding)),
        ]
        if self.options.scores:
            m.d.comb += result.scores.eq(plan.scores)
