"""`ramnet verify`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ramnet.data import TextOptions
from ramnet.errors import CheckFailed, InputError
from ramnet_cli.arguments import AsJson, LabelColumn, LabelsFile, MaxDirected, Model
from ramnet_cli.console import printable, progress_bar, say_changes, say_notes, show
from ramnet_cli.core_options import with_core_options
from ramnet_cli.outputs import Force, Outputs
from ramnet_cli.text_options import with_text_options
from ramnet_cli.verdicts import JUnit, Verdict, recorded
from ramnet_hdl.options import Family, Options, flag

if TYPE_CHECKING:
    from ramnet_sim import Report

HDL_SUFFIXES = ".v", ".sv", ".vh", ".svh", ".vhd", ".vhdl"


@with_core_options
@with_text_options
def verify(
    options: Options,
    model: Model,
    data: Annotated[
        Path | None,
        typer.Argument(metavar="DATA", help="Samples or recordings to simulate, besides the directed vectors."),
    ] = None,
    more_files: Annotated[list[Path] | None, typer.Argument(metavar="FILE", hidden=True)] = None,
    rtl: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR | FILE…",
            help="Check the core in this folder, not a newly generated one. With --ports: your own RTL's files.",
        ),
    ] = None,
    top: Annotated[str | None, typer.Option(metavar="MODULE", help="The top module of your own RTL.")] = None,
    ports: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file that describes its ports.")] = None,
    simulator: Annotated[
        Literal["verilator", "icarus"],
        typer.Option(metavar="NAME", help="verilator, or icarus, which is slower but also finds X and Z."),
    ] = "verilator",
    netlist: Annotated[
        Family | None, typer.Option(metavar="FAMILY", help="Simulate Yosys's netlist for xilinx, ice40, ecp5 or gowin.")
    ] = None,
    max_directed: MaxDirected = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The random seed of the vectors, stalls and resets.")] = 0,
    waves: Annotated[bool, typer.Option("--waves", help="Save a waveform even if the core passes.")] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="The folder for a waveform; by default the cache."),
    ] = None,
    integers: Annotated[
        bool, typer.Option("--integers", help="DATA is an .npy file of raw port values, such as a counterexample.")
    ] = False,
    label: LabelColumn = None,
    labels: LabelsFile = None,
    junit: JUnit = None,
    force: Force = False,
    as_json: AsJson = False,
    *,
    text: TextOptions,
) -> None:
    """Simulate a core's Verilog, and compare its answer and every score with the model's.

    Example: ramnet verify digits.ramnet test.csv --rtl rtl
    """
    import ramnet_sim
    from ramnet.data import read_samples
    from ramnet.network import Network
    from ramnet_sim.cosim.session import MISMATCH
    from ramnet_sim.samples import load_integers
    from ramnet_sim.simulators import WAVES

    data, rtl = _sort_files(data, more_files or [], rtl or [])
    outputs = Outputs(model, data, labels, ports, *rtl, force=force)
    outputs.check(junit)
    with recorded("verify", model, junit, as_json) as verdict:
        if integers and data is None:
            raise InputError("--integers says what DATA holds, but there is no DATA. Name the .npy file after MODEL.")
        outputs.check_folder(output, [WAVES, MISMATCH])
        network = Network.load(model)
        X = None
        if data and not integers:
            samples = read_samples(data, network.schema, label=label, labels=labels, text=text)
            say_notes(samples.summary)
            X = samples.recordings or samples.X
            say_changes(network.schema.convert(samples.X))
        settings: dict[str, Any] = {"rtl": rtl or None, "top": top, "ports": ports}
        settings |= {"simulator": simulator, "netlist": netlist, "max_directed": max_directed}
        try:
            with progress_bar() as progress:
                report = ramnet_sim.verify(
                    network,
                    X,
                    integers=load_integers(data) if data and integers else None,
                    options=options,
                    seed=seed,
                    waves=waves,
                    output=output,
                    progress=progress,
                    **settings,
                )
        except ramnet_sim.VerificationFailed as failure:
            _show(failure.report, verdict, as_json)
            given = {**settings, "integers": integers or None, "label": label, "labels": labels, "seed": seed or None}
            given |= vars(text)
            given["simulator"] = None if simulator == "verilator" else simulator
            raise CheckFailed(f"{failure}\nreplay: {replay_command(model, data, options, **given)}") from None
        _show(report, verdict, as_json)


def _sort_files(data: Path | None, more: list[Path], rtl: list[Path]) -> tuple[Path | None, list[Path]]:
    """An option takes one value, so the second file of `--rtl a.v b.v` arrives as an argument."""
    arguments = [data, *more] if data else more
    sources = [path for path in arguments if rtl and path.suffix.lower() in HDL_SUFFIXES]
    others = [path for path in arguments if path not in sources]
    if len(others) > 1:
        raise InputError(
            f"both {others[0]} and {others[1]} are given as DATA. Give one, and --rtl before each file of RTL."
        )
    return others[0] if others else None, rtl + sources


def replay_command(model: Path, data: Path | None, options: Options, **settings: object) -> str:
    """The `ramnet verify` command with these arguments, as a shell takes it. Settings that are None are left out."""
    changed = {field: value for field, value in vars(options).items() if value != getattr(Options, field)}
    words = ["ramnet", "verify", str(model)]
    if data:
        words.append(str(data))
    for name, value in (settings | changed).items():
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif value is not None:
            for each in value if isinstance(value, list) else [value]:
                words += [flag(name), str(each)]
    return shlex.join(words)


def _show(report: "Report", verdict: Verdict, as_json: bool) -> None:
    figures = report.figures()
    verdict.checks, verdict.not_checked, verdict.figures = report.checks, report.not_checked, figures
    if not as_json:
        names = "core", "simulator", "latency", "interval", "waves"
        stated = figures | {"interval": report.interval or None}
        lines = {name: stated[name] for name in names if stated[name] is not None}
        counts = {name: figures[name] for name in ("data_vectors", "vectors", "mismatches")}
        figures = lines | {name: str(covered) for name, covered in report.coverage.items()} | counts
    show(figures, as_json)
    if report.not_checked and not as_json:
        print(printable("\n  ".join(["not checked:", *report.not_checked])))
