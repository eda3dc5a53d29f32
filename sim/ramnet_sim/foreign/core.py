"""The user's module inside its adapter, described to the benches as a generated core is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from ramnet.errors import InputError
from ramnet.network import Array, Network
from ramnet.network.packing import input_offsets, pack_samples
from ramnet.stages import ResultLayout
from ramnet_hdl import tools
from ramnet_hdl.manifest import BusLayout, Manifest
from ramnet_hdl.options import Options, flag
from ramnet_sim.foreign import adapter
from ramnet_sim.foreign.connections import Connections
from ramnet_sim.foreign.module import read_module
from ramnet_sim.foreign.port_map import Build, PortMap, PortMapError, check_keys, parse, read_keys
from ramnet_sim.shipped import Promises, Shipped
from ramnet_sim.simulators import Design, Simulator


@dataclass(frozen=True, kw_only=True)
class ForeignCore(Shipped):
    """The manifest is the adapter's. Its latency and interval only size the plans."""

    connections: Connections
    design: Design

    @classmethod
    def read(
        cls, model: Network, files: Sequence[Path], top: str, ports: Path, options: Options, simulator: Simulator
    ) -> Self:
        for field, value in vars(options).items():
            if field != "encoder" and value != getattr(Options, field):
                raise InputError(f"{flag(field)} shapes a generated core. Drop it, or --ports.")
        network, keys, listing = options.core_network(model), read_keys(ports), ""
        try:
            module = read_module(files, top, parse(keys, Build), ports.parent, simulator, tools.work_folder("verify"))
            listing = "\n" + module.listing()
            check_keys(keys)
            connections = Connections(parse(keys, PortMap), module, network)
        except PortMapError as error:
            raise InputError(f"{ports}: {error}{listing}") from None
        wrapper, port_map = adapter.Adapter(connections, network), connections.map
        layout = _result_layout(network, connections)
        manifest = Manifest(
            name=adapter.NAME,
            hash=model.hash,
            schema_hash=model.schema.hash,
            latency=1,
            interval=1,
            options=options,
            ports=wrapper.ports,
            classes=network.classes,
            result=BusLayout(layout.bytes, 1, layout.fields),
            sample=BusLayout(connections.n_beats * wrapper.beat_bits // 8, connections.n_beats, ()),
            inputs=network.schema.inputs,
            details={},
            windowing=network.schema.windowing,
        )
        promises = Promises(
            decision=connections.decision is not None,
            last=bool(port_map.result.last),
            registered=False,
            timing=False,
            latency=port_map.latency,
            never_waits=not port_map.sample.ready and not port_map.result.ready,
            patience=port_map.timeout + (port_map.latency or 0) + (port_map.sample.interval or 0),
        )
        design = Design(adapter.NAME, {"design.sv": module.text, "adapter.sv": wrapper.verilog})
        return cls(network, manifest, module.text, model.hash, (), promises, connections=connections, design=design)

    def paced(self, latency: int, interval: int) -> Self:
        return replace(self, manifest=replace(self.manifest, latency=max(latency, 1), interval=max(interval, 1)))

    @property
    def result_layout(self) -> ResultLayout:
        return _result_layout(self.network, self.connections)

    @property
    def pins(self) -> dict[str, str]:
        return dict(adapter.PINS)

    def beats(self, integers: Array, seed: int) -> Array:
        """Each input is extended to its signal's width, by its sign if it has one."""
        schema, signals = self.network.schema, self.connections.inputs
        bits = np.unpackbits(np.pad(pack_samples(schema, integers), [(0, 0), (0, 1)]), axis=1, bitorder="little")
        zero, sources = bits.shape[1] - 1, list[int]()
        for index, (rule, offset) in enumerate(zip(schema.inputs, input_offsets(schema), strict=True)):
            sources += range(offset, offset + rule.bits)
            sources += [sources[-1] if rule.signed else zero] * (signals[index % len(signals)].bits - rule.bits)
        return np.packbits(bits[:, np.reshape(sources, (self.connections.n_beats, -1))], axis=2, bitorder="little")

    def not_checked(self, simulator: Simulator) -> Iterator[str]:
        """What a generated core is held to, and this module is not."""
        connections, port_map, network = self.connections, self.connections.map, self.network
        sample, result = port_map.sample, port_map.result
        if not connections.scores:
            yield "the scores (no result.scores), so a fault that changes no decision passes"
        elif len(connections.scores) < network.n_scores:
            yield f"the {network.score_names[-1]} itself (not among result.scores)"
        if not connections.decision and network.task != "regression":
            yield "the decision (no result.decision)"
        if port_map.latency is None:
            yield "the latency (no latency)"
        if not sample.interval:
            yield "the throughput" if sample.ready else "samples that overlap (no sample.ready or sample.interval)"
        if not result.ready:
            yield "back-pressure (no result.ready)"
        if not port_map.reset:
            yield "resets (no reset)"
        if not result.last:
            yield "TLAST on results (no result.last)"
        if network.front_end:
            yield "the front end's values, and recordings that end between two windows"
        if connections.n_beats > 1:
            yield "samples that are cut short"
        if connections.ties:
            yield f"other values of {', '.join(signal.text for signal, _ in connections.ties)}"
        if connections.unmapped:
            yield f"the ports {', '.join(port.name for port in connections.unmapped)}"
        if simulator != "icarus":
            yield "X and Z (--simulator icarus finds them)"
        yield "that synthesis builds what was simulated"

    def __str__(self) -> str:
        return f"{self.connections.module.name} (by a port map)"


def _result_layout(network: Network, connections: Connections) -> ResultLayout:
    return network.result_layout(with_scores=True) if connections.scores else ResultLayout.of([])
