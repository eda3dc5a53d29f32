"""`verify`: the whole co-simulation of one core."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from ramnet.data import Recordings
from ramnet.errors import CheckFailed, InputError
from ramnet.files import PathLike, check_writable
from ramnet.network import Array, Model, as_network
from ramnet.network.columns import Table
from ramnet.progress import Progress, silent
from ramnet_hdl import tools
from ramnet_hdl.options import Family, Options
from ramnet_sim import records
from ramnet_sim.cosim.image_session import ImageSession
from ramnet_sim.cosim.netlist import netlist_options
from ramnet_sim.cosim.report import Report, VerificationFailed
from ramnet_sim.cosim.session import Session
from ramnet_sim.cosim.stream_session import StreamSession
from ramnet_sim.foreign.core import ForeignCore
from ramnet_sim.foreign.session import ForeignSession, ForeignStreamSession
from ramnet_sim.mapped.session import MappedImageSession, MappedSession, MappedStreamSession
from ramnet_sim.shipped import Shipped
from ramnet_sim.simulators import WAVES, Simulator
from ramnet_sim.vectors import check_settings


def verify(
    network: Model,
    X: Table | Recordings | None = None,
    *,
    rtl: PathLike | Sequence[PathLike] | None = None,
    top: str | None = None,
    ports: PathLike | None = None,
    options: Options | None = None,
    integers: Array | None = None,
    simulator: Simulator = "verilator",
    netlist: Family | None = None,
    max_directed: int | None = None,
    seed: int = 0,
    waves: bool = False,
    output: PathLike | None = None,
    progress: Progress = silent,
) -> Report:
    """Co-simulate a core, and compare its decision and every score with the reference. See docs/how-to/verification.md.

    Parameters
    ----------
    network : Network, or a fitted estimator
    X : table, optional
        Raw columns to simulate before the directed vectors. For a signal they are whole recordings: `Recordings`,
        or whatever `Schema.cut` takes. For a model that convolves they are images, or the frames of a core that scales.
    rtl : path or list of paths, optional
        The folder that holds the core's Verilog and manifest. Without it, a core is generated. A reloadable core that
        was made from another model is loaded with this one. With `ports`, the files of your own RTL.
    top : str, optional
        The top module of your own RTL.
    ports : path, optional
        The TOML file that says what its ports do. See docs/how-to/your-rtl.md.
    options : Options, optional
        Those of the core to generate. With `rtl`, its `name` picks one of several cores.
    integers : array of shape (samples, inputs), optional
        Samples as the port carries them, in place of `X`. For a signal they are (steps, channels), or
        (recordings, steps, channels).
    simulator : {"verilator", "icarus"}
    netlist : {"xilinx", "ice40", "ecp5", "gowin"}, optional
        Synthesize the core for this family, and simulate the netlist.
    max_directed : int, optional
        The most directed vectors. With data it may be 0.
    seed : int
        Chooses the vectors, pauses and resets.
    waves : bool
        Keep a waveform even if the core passes.
    output : path, optional
        The folder for a waveform and a failing sample. By default they stay in the cache.
    progress : callable, optional
        Called with the task in hand, the steps done, and their total or None.

    Returns
    -------
    Report

    Raises
    ------
    VerificationFailed
        If the core differs from the model, breaks a rule of its interface, or can give X.
    CheckFailed
        If the files are not this model's, or there is nothing to simulate.
    InputError
        For Verilog that tools would read differently, a faulty port map, or a model that does not fit the core.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> xor = Network.from_arrays(Schema.uniform(2, ["even", "odd"], bits=1), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> report = verify(xor, [[0, 1], [1, 1]], simulator="icarus", max_directed=4)
    >>> report.data_vectors, report.mismatches
    (2, 0)
    """
    network = as_network(network)
    _check_arguments(X, integers, simulator, max_directed, seed)
    if output is not None:
        check_writable(Path(output, WAVES))

    def check(core: Shipped, kind: type[Session], report: Report) -> None:
        session = kind(network, core, report, output, progress)
        session.lint()
        session.build(simulator, netlist)
        session.play_data(X, integers)
        session.play_own_plans(max_directed)
        if core.manifest.options.memory_mapped or (core.manifest.options.writable and not netlist):
            session.play_registers()
        session.finish(waves)

    progress("generating the core" if rtl is None else "reading the core", 0, None)
    paths = [] if rtl is None else [Path(rtl)] if isinstance(rtl, str | os.PathLike) else list(map(Path, rtl))
    if top is not None or ports is not None or len(paths) > 1 or any(path.is_file() for path in paths):
        if not paths or top is None or ports is None:
            raise InputError(
                "your own RTL takes all of --rtl FILE…, --top MODULE and --ports FILE. "
                "For a generated core, give only its folder as --rtl."
            )
        if netlist:
            raise InputError("--netlist is for generated cores. Give your own netlist and its cells as --rtl files.")
        foreign = ForeignCore.read(network, paths, top, Path(ports), options or Options(), simulator)
        port_map = foreign.connections.map
        report = _report(foreign, simulator, seed, port_map.latency, port_map.sample.interval or 0)
        report.not_checked += foreign.not_checked(simulator)
        check(foreign, ForeignStreamSession if foreign.manifest.windowing else ForeignSession, report)
        return report

    with records.attempt(network, "verify") as attempt:
        options = netlist_options(options, netlist) if netlist and rtl is None else options
        core = Shipped.of(network, paths[0] if paths else None, options, may_load=True)
        attempt.begin(core)
        report = _report(core, simulator, seed, core.manifest.latency, core.manifest.interval)
        if netlist:
            report.core += f", {netlist} netlist"
        try:
            check(core, session_for(core), report)
        except VerificationFailed:
            attempt.save(report.figures())
            raise
        attempt.save(report.figures())
    return report


def session_for(core: Shipped) -> type[Session]:
    manifest, is_mapped = core.manifest, core.manifest.options.memory_mapped
    if manifest.frames:
        return MappedImageSession if is_mapped else ImageSession
    if manifest.windowing:
        return MappedStreamSession if is_mapped else StreamSession
    return MappedSession if is_mapped else Session


def _report(core: Shipped, simulator: Simulator, seed: int, latency: int | None, interval: int) -> Report:
    tool = str(tools.find("iverilog" if simulator == "icarus" else simulator))
    return Report(
        core=str(core), verilog_hash=core.verilog_hash, simulator=tool, latency=latency, interval=interval, seed=seed
    )


def _check_arguments(
    X: Table | Recordings | None, integers: Array | None, simulator: str, max_directed: int | None, seed: int
) -> None:
    if simulator not in get_args(Simulator):
        raise InputError(f"the simulator is {simulator!r}. Use {' or '.join(get_args(Simulator))}.")
    if X is not None and integers is not None:
        raise InputError("both raw columns and port integers were given. Give one or the other.")
    data = integers if X is None else X
    if (max_directed if data is None else len(data)) == 0:
        raise CheckFailed("there are no vectors, so nothing would be verified. Give at least one.")
    check_settings(seed, max_directed)
