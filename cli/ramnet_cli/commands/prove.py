from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ramnet.errors import CheckFailed
from ramnet_cli.arguments import AsJson, Model
from ramnet_cli.commands.verify import replay_command
from ramnet_cli.console import progress_bar, show
from ramnet_cli.core_options import with_core_options
from ramnet_cli.outputs import Force, Outputs
from ramnet_cli.verdicts import JUnit, Verdict, recorded
from ramnet_hdl.options import Options

if TYPE_CHECKING:
    from ramnet_sim import Proof


@with_core_options
def prove(
    options: Options,
    model: Model,
    rtl: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Prove the core in this folder, not a newly generated one.")
    ] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="Give up, and exit with 1, after this.")] = 1800,
    max_states: Annotated[
        int,
        typer.Option(
            metavar="N",
            help="For a folded, stream or memory-mapped core: give up the search through every timing after so many "
            "states, and prove only some timings.",
        ),
    ] = 100_000,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Where a counterexample goes, if not in the cache."),
    ] = None,
    junit: JUnit = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Prove that a core gives the model's result for every input, and say under which conditions.

    Example: ramnet prove digits.ramnet --rtl rtl
    """
    from ramnet.network import Network
    from ramnet_sim.proof import proving

    outputs = Outputs(model, force=force)
    outputs.check(junit)
    with recorded("prove", model, junit, as_json) as verdict:
        outputs.check_folder(output, [proving.COUNTEREXAMPLE])
        network = Network.load(model)
        try:
            with progress_bar() as progress:
                proof = proving.prove(
                    network,
                    rtl=rtl,
                    options=options,
                    timeout=timeout,
                    max_states=max_states,
                    output=output,
                    progress=progress,
                )
        except proving.ProofFailed as failure:
            _show(failure.proof, verdict, as_json)
            if sample := failure.proof.counterexample:
                replay = replay_command(model, sample, options, integers=True, rtl=rtl)
                raise CheckFailed(f"{failure}\nreplay: {replay}") from None
            raise
        _show(proof, verdict, as_json)


def _show(proof: "Proof", verdict: Verdict, as_json: bool) -> None:
    figures = proof.figures()
    verdict.checks, verdict.not_checked, verdict.figures = ["every input"], list(proof.not_shown), figures
    lines = {
        name: figures[name] for name in ("core", "status", "counterexample", "seconds") if figures[name] is not None
    }
    show(figures if as_json else lines, as_json)
    for heading, claims in ("Shown", proof.shown), ("Not shown, so left to `ramnet verify`", proof.not_shown):
        if claims and not as_json:
            print(f"\n{heading}:", *claims, sep="\n- ")
