from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ramnet_cli.arguments import AsJson
from ramnet_cli.commands.generate import core_files
from ramnet_cli.console import progress_bar, say, show
from ramnet_cli.outputs import Force, Outputs

if TYPE_CHECKING:
    from ramnet.network import Array

NAME = "digits"


def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Keep the model, the data and the core here.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Train on handwritten digits, generate a core, and co-simulate every test image.

    Example: ramnet demo -o demo
    """
    from ramnet_hdl import tools

    for needed in "verilator", "c++":  # Say at once if one is missing, not after the training.
        tools.find(needed)

    import shlex
    import tempfile

    import numpy as np
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    import ramnet_hdl
    import ramnet_sim
    from ramnet.learn.methods import DEFAULT_METHOD, METHODS

    pixels, digits = load_digits(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(
        pixels.astype(np.uint8), digits, test_size=0.25, stratify=digits, random_state=0
    )
    data = {"train.csv": _csv(X_train, y_train), "test.csv": _csv(X_test, y_test)}
    outputs = Outputs(force=force)
    outputs.check_folder(output, [f"{NAME}.ramnet", *core_files(NAME)])
    with progress_bar() as progress, tempfile.TemporaryDirectory(prefix="ramnet-") as scratch:
        folder = output or Path(scratch)
        outputs.write(folder, data)
        progress("training", 0, None)
        network = METHODS[DEFAULT_METHOD](random_state=0).fit(X_train, y_train).network_
        network.save(folder / f"{NAME}.ramnet")
        progress("generating the core", 0, None)
        manifest = ramnet_hdl.generate(network, folder, name=NAME)
        report = ramnet_sim.verify(network, X_test, rtl=folder, options=manifest.options, progress=progress)
    figures = {
        "method": DEFAULT_METHOD,
        "training_images": len(X_train),
        "test_images": len(X_test),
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
        say(
            f"Next, try: {shlex.join(['ramnet', 'evaluate', str(output / f'{NAME}.ramnet'), str(output / 'test.csv')])}"
        )
    else:
        say("To keep the model, the data and the Verilog: ramnet demo -o demo")


def _csv(X: "Array", y: "Array") -> str:
    from ramnet.data.writing import csv_text

    header = [*(f"x{index}" for index in range(X.shape[1])), "label"]
    return csv_text(header, [[*row, label] for row, label in zip(X.tolist(), y.tolist(), strict=True)])
