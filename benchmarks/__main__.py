"""Every benchmark in turn, or those named: `python -m benchmarks DATA_FOLDER [NAME ...]`.

See docs/how-to/benchmarks.md.
"""

import subprocess
import sys

# `learned` is first, since it trains the models that the others share.
WITH_DATA = [
    "learned", "beam", "scaling", "speed", "agreement", "flow", "classical", "feature_choice", "methods_verified",
    "area", "clock", "estimates", "folded_mnist", "hardware_peer", "boards", "explore", "harness", "proofs", "c_model",
    "validation", "report_picture", "signals", "signals_scaling", "signal_boards", "stream", "signals_verified",
    "tables", "anomaly", "signal_values", "calibration", "tasks_verified", "bus_area", "images", "image_boards",
    "wisard", "cluswisard", "importing",
]  # fmt: skip
WITHOUT_DATA = ["noise", "search", "reading", "generation", "flipped_entries", "signals_peer", "folded_layers"]


def main(folder: str, *names: str) -> None:
    known, failed = WITH_DATA + WITHOUT_DATA, []
    if unknown := set(names) - set(known):
        sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from {', '.join(known)}.")
    for name in names or known:
        print(f"\n## {name}", flush=True)
        if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *([folder] if name in WITH_DATA else [])]):
            failed.append(name)
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main(*sys.argv[1:] or ["data"])
