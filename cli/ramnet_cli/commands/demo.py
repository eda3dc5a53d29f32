"""`ramnet demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import typer

from ramnet_cli.arguments import AsJson
from ramnet_cli.commands.generate import core_files
from ramnet_cli.console import progress_bar, say, show
from ramnet_cli.outputs import Force, Outputs

if TYPE_CHECKING:
    from ramnet.network import Array, Network
    from ramnet.network.columns import Table

Kind = Literal["digits", "signal"]
WINDOW = 256


def demo(
    kind: Annotated[
        Kind, typer.Argument(metavar="digits|signal", help="Handwritten digits, or a motor's simulated vibration.")
    ] = "digits",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Keep the model, the data and the core here.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Train on handwritten digits, generate a core, and co-simulate every test image.

    `demo signal` does the same with WAV files of simulated vibration, and a core that takes a converter's readings.

    Example: ramnet demo -o demo
    """
    from ramnet_hdl import tools

    for needed in "verilator", "c++":  # Say at once if one is missing, not after the training.
        tools.find(needed)

    import shlex
    import tempfile

    import ramnet_hdl
    import ramnet_sim
    from ramnet.learn.methods import DEFAULT_METHOD

    if kind == "signal":
        name, test, noun, train, most_directed = "vibration", "test", "windows", _signal, 20
    else:
        name, test, noun, train, most_directed = "digits", "test.csv", "images", _digits, None
    outputs = Outputs(force=force)
    outputs.check_folder(output, [f"{name}.ramnet", *core_files(name)])
    if kind == "signal":
        say("note: the vibration is simulated, so the accuracy says nothing about a real machine.")
    with progress_bar() as progress, tempfile.TemporaryDirectory(prefix="ramnet-") as scratch:
        folder = output or Path(scratch)
        progress("training", 0, None)
        network, n_trained, X_test, y_test = train(folder, outputs)
        network.save(folder / f"{name}.ramnet")
        progress("generating the core", 0, None)
        manifest = ramnet_hdl.generate(network, folder, name=name)
        report = ramnet_sim.verify(
            network, X_test, rtl=folder, options=manifest.options, max_directed=most_directed, progress=progress
        )
    figures = {
        **({"data": "simulated vibration"} if kind == "signal" else {}),
        "method": DEFAULT_METHOD,
        f"training_{noun}": n_trained,
        f"test_{noun}": len(X_test),
        "accuracy": float((network.predict(X_test) == y_test).mean()),
        "nodes": network.n_nodes,
        "table_bits": network.table_bits,
        "estimated_luts": ramnet_hdl.estimate(network, manifest.options).luts,
        "latency": manifest.latency,
        "interval": manifest.interval,
        "vectors": report.vectors,
        "mismatches": report.mismatches,
    }
    show(figures, as_json)
    if output:
        say(f"Next, try: {shlex.join(['ramnet', 'evaluate', str(output / f'{name}.ramnet'), str(output / test)])}")
    else:
        say(f"To keep the model, the data and the Verilog: ramnet demo {'signal ' if kind == 'signal' else ''}-o demo")


class _Trained(NamedTuple):
    network: "Network"
    n_trained: int
    X_test: "Table"
    y_test: "Array"


def _digits(folder: Path, outputs: Outputs) -> _Trained:
    import numpy as np
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    from ramnet.learn.methods import DEFAULT_METHOD, METHODS

    pixels, digits = load_digits(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(
        pixels.astype(np.uint8), digits, test_size=0.25, stratify=digits, random_state=0
    )
    outputs.write(folder, {"train.csv": _csv(X_train, y_train), "test.csv": _csv(X_test, y_test)})
    network = METHODS[DEFAULT_METHOD](random_state=0).fit(X_train, y_train).network_
    return _Trained(network, len(X_train), X_test, y_test)


def _signal(folder: Path, outputs: Outputs) -> _Trained:
    import numpy as np

    from ramnet import SignalFrontEnd
    from ramnet.data import read_recordings, read_samples
    from ramnet.learn.methods import DEFAULT_METHOD, METHODS
    from ramnet_cli.vibration import CONDITIONS, RATE, wav_files

    rng = np.random.default_rng(0)
    for part, count, n_windows in ("train", 12, 12), ("test", 5, 4):
        for condition in CONDITIONS:
            outputs.write(folder / part / condition, wav_files(condition, count, n_windows * WINDOW, rng))
    train = read_recordings(folder / "train", WINDOW)
    front_end = SignalFrontEnd(WINDOW, rate=RATE, max_values=16, max_operations=100)
    learner = METHODS[DEFAULT_METHOD](front_end=front_end, n_nodes=40, random_state=0)
    network = learner.fit(train.X, train.y, groups=train.groups).network_
    test = read_samples(folder / "test", network.schema, need_labels=True)
    return _Trained(network, len(train.X), test.X, test.y)


def _csv(X: "Array", y: "Array") -> str:
    from ramnet.data.writing import csv_text

    header = [*(f"x{index}" for index in range(X.shape[1])), "label"]
    return csv_text(header, [[*row, label] for row, label in zip(X.tolist(), y.tolist(), strict=True)])
