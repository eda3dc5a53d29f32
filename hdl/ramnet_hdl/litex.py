"""A memory-mapped core in a LiteX system. Only this module needs LiteX, which ramnet does not install."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from litex.gen import LiteXModule
from litex.soc.integration.soc import SoCRegion
from litex.soc.interconnect import axi, stream, wishbone
from migen import ClockSignal, Instance, ResetSignal, Signal

from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet_hdl.manifest import Manifest


class LiteXCore(LiteXModule):
    """An instance of a generated core, in the clock domain `sys`. `add_core` also puts it on a system's bus.

    Parameters
    ----------
    platform : LiteX platform
        It gets the core's Verilog as a source.
    folder : path
        Where `ramnet generate` wrote a core with `--interface wishbone` or `axi-lite`.
    name : str, optional
        The core's name, if the folder holds several.

    Attributes
    ----------
    bus : wishbone.Interface or axi.AXILiteInterface
    size : int
        The bytes of addresses that the core takes.
    irq : Signal
    sink : stream.Endpoint
        The time steps, in `data`; only if the core was generated with `--stream-input`.
    manifest : Manifest

    Examples
    --------
    >>> core = LiteXCore(platform, "rtl")  # doctest: +SKIP
    """

    def __init__(self, platform: Any, folder: PathLike, name: str | None = None) -> None:
        self.manifest = manifest = Manifest.find(folder, name)
        pins, interface = manifest.pins, manifest.options.interface
        if not manifest.options.memory_mapped:
            raise InputError(f"{manifest.name} has the interface {interface}. Generate it with --interface wishbone.")
        if interface == "wishbone":
            self.bus = wishbone.Interface(data_width=32, address_width=32, addressing="word")
            self.size = 4 << manifest.port(pins.registers["adr"]).width
        else:
            self.bus = axi.AXILiteInterface(data_width=32, address_width=32)
            self.size = 1 << manifest.port(pins.registers["awaddr"]).width
        self.irq = Signal()
        self.ev = SimpleNamespace(irq=self.irq)  # Where a LiteX system looks for a module's interrupt.

        reset = ResetSignal() if pins.reset_level else ~ResetSignal()
        signals = {pins.clock: ClockSignal(), pins.reset: reset, pins.interrupt: self.irq}
        signals |= {port: self._bus_signal(role)[: manifest.port(port).width] for role, port in pins.registers.items()}
        if pins.streams:
            self.sink = stream.Endpoint([("data", manifest.port(pins.streams["in_data"]).width)])
            signals |= {port: getattr(self.sink, role.removeprefix("in_")) for role, port in pins.streams.items()}
        connections = {f"{port.direction[0]}_{port.name}": signals[port.name] for port in manifest.ports}
        self.specials += Instance(manifest.name, **connections)
        platform.add_source(str(Path(folder, f"{manifest.name}.v").absolute()))

    def _bus_signal(self, role: str) -> Any:
        if isinstance(self.bus, wishbone.Interface):
            return getattr(self.bus, role)
        channel = role[:2] if role.startswith("a") else role[0]
        return getattr(getattr(self.bus, channel), role.removeprefix(channel))


def add_core(soc: Any, folder: PathLike, name: str | None = None, *, origin: int | None = None) -> LiteXCore:
    """Put a core on a system's bus, in a region that is not cached, and give it an interrupt if the CPU has them.

    The region, the submodule and the interrupt take the core's name, so LiteX's headers get `NAME_BASE` and
    `NAME_INTERRUPT`.

    Parameters
    ----------
    soc : LiteX SoC
    folder, name
        As for `LiteXCore`.
    origin : int, optional
        The core's base address. By default LiteX picks one in the CPU's I/O region.

    Examples
    --------
    >>> add_core(soc, "rtl", origin=0x9000_0000)  # doctest: +SKIP
    """
    core = LiteXCore(soc.platform, folder, name)
    name = core.manifest.name
    soc.add_module(name, core)
    soc.bus.add_slave(name, core.bus, SoCRegion(origin=origin, size=core.size, cached=False))
    if soc.irq.enabled:
        soc.irq.add(name, use_loc_if_exists=True)
    return core
