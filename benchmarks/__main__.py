"""Run benchmarks: `python -m benchmarks DATA_FOLDER [NAME ... | all]`. See docs/how-to/benchmarks.md.

With no name, it prints those of the README's figures that need no peer's package.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
HEADLINE = {
    "learned": ["images", "tables"],
    "area": [],
    "tables": ["noisy", "regression"],
    "anomaly": ["tables"],
    "signals": ["activity", "bearings"],
    "images": ["accuracy", "area", "fashion-mnist", "cifar10"],
}
"""The benchmarks behind the README's figures, with the parts to run. All their data can be fetched."""
# `learned` is first, since it trains the models that the others share.
WITH_DATA = [
    "learned", "beam", "scaling", "speed", "agreement", "flow", "classical", "feature_choice", "methods_verified",
    "area", "clock", "estimates", "folded_mnist", "hardware_peer", "boards", "explore", "harness", "proofs", "c_model",
    "validation", "report_picture", "signals", "signals_scaling", "signal_boards", "stream", "signals_verified",
    "tables", "anomaly", "signal_values", "calibration", "tasks_verified", "bus_area", "images", "image_boards",
    "wisard", "cluswisard", "importing", "training_time", "signals_speed",
]  # fmt: skip
WITHOUT_DATA = [
    "noise", "search", "reading", "generation", "flipped_entries", "signals_peer", "folded_layers", "prover_agreement",
]  # fmt: skip
WITH_PEERS = [
    "speed",
    "agreement",
    "hardware_peer",
    "tables",
    "wisard",
    "cluswisard",
    "importing",
    "signals_peer",
    "signals_speed",
]
"""Those that, when they are run whole, import a package of the peers' environment."""
PEERS_ENVIRONMENT = ".venv-bench"


def passes(name: str, data_folder: str, parts: list[str], needs_peers: bool) -> bool:
    print(f"\n## {name}", flush=True)
    if needs_peers and subprocess.call(["make", "--silent", f"{PEERS_ENVIRONMENT}/installed"], cwd=ROOT):
        return False
    python = ROOT / PEERS_ENVIRONMENT / "bin/python" if needs_peers else sys.executable
    arguments = [data_folder, *parts] if name in WITH_DATA else parts
    return subprocess.call([python, "-m", f"benchmarks.{name}", *arguments]) == 0


def main(data_folder: str, *names: str) -> None:
    known = WITH_DATA + WITHOUT_DATA
    if unknown := set(names) - {"all", *known}:
        sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from all, {', '.join(known)}.")
    if names:
        chosen = known if "all" in names else names
        failed = [name for name in chosen if not passes(name, data_folder, [], name in WITH_PEERS)]
    else:
        failed = [name for name, parts in HEADLINE.items() if not passes(name, data_folder, parts, needs_peers=False)]
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main(*sys.argv[1:] or ["data"])
