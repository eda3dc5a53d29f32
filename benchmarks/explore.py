"""Search for Letter's best model on an iCEBreaker, and build it: `python -m benchmarks.explore DATA_FOLDER [TIME]`.

The search takes ten minutes unless TIME says otherwise. Its plot becomes docs/images/pareto.png.
"""

import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks.command_line import ramnet, tables
from benchmarks.measuring import table
from ramnet.files import write_file
from ramnet.threads import thread_count
from ramnet_hdl.explore.results import PLOT

PICTURE = Path(__file__).parents[1] / "docs" / "images" / PLOT


def main(data_folder: str, time: str = "10m") -> None:
    with tempfile.TemporaryDirectory(prefix="ramnet-") as folder:
        train, test = tables("uci/letter", data_folder, folder)
        found = ramnet("explore", train, "--board", "icebreaker", "--time", time, "--test", test, "-o", folder)
        write_file(PICTURE, Path(folder, PLOT).read_bytes())
        built = ramnet(*shlex.split(found["next"])[1:], "-o", Path(folder, "bitstream"))
    best = found["best"]
    parts = {name.replace("_", " "): part for name, part in built.items() if isinstance(part, dict)}
    used = ", ".join(f"{part['used']:,g} of {part['available']:,g} {name}" for name, part in parts.items())
    rows = {
        "Search": f"{found['trials']} trials in {time}, {thread_count()} at once",
        "Best model": f"`{Path(best['model']).stem}`, {best['arch']} core",
        "Accuracy": f"{best['score']:.1%} on held-back rows, {found['test_accuracy']:.1%} on the test rows",
        "Estimate": f"{best['luts']:,} LUTs, {best['block_rams']} block RAMs",
        "Placed and routed": f"{used}; {built['fmax_mhz']:.0f} MHz",
    }
    table(["Letter on the iCEBreaker", ""], rows.items())


if __name__ == "__main__":
    main(*sys.argv[1:3])
