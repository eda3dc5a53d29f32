"""All the code on docs/how-to/boards.md, with a simulated board on the port and a stand-in for its programmer."""

import json
import re
import shlex
from contextlib import ExitStack
from pathlib import Path

from ramnet import Network
from ramnet_boards import virtual_board
from ramnet_boards.gateware.top import Gateware
from tests.pages import blocks

PORT = "/dev/ttyUSB1"
SYNC_WORD = bytes.fromhex("7EAA997E")


def test_the_page_runs(ramnet, install, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    install("iceprog", f'cp "$1" "{tmp_path}/flash"')
    builds, runs, port = [], [], None
    with ExitStack() as stack:
        for language, text in blocks("boards.md"):
            if PORT in text:
                port = port or stack.enter_context(virtual_board(Gateware.read(Path("bitstream")))).port
                text = text.replace(PORT, port)
            if module := re.match(r"# (\w+\.py)\n", text):
                Path(module[1]).write_text(text)
            elif language == "python":
                exec(text, {})
            else:
                for _, command, *arguments in (shlex.split(line, comments=True) for line in text.splitlines()):
                    figures = json.loads(ramnet(command, *arguments, "--json").out)
                    {"build": builds, "run": runs}.get(command, []).append(figures)

    built = builds[0]
    assert built["fmax_mhz"] > built["clock_mhz"] == 12
    assert 0 < built["logic"]["used"] < built["logic"]["available"] == 5280
    assert Path("flash").read_bytes() == Path(built["bitstream"]).read_bytes()
    assert SYNC_WORD in Path("flash").read_bytes()[:64]
    assert len(runs) == 5
    assert all(run["mismatches"] == run["retries"] == 0 < run["vectors"] for run in runs)
    assert runs[0]["vectors"] == 450
    assert runs[0]["accuracy"] > 0.96
    assert [run["loaded"] for run in runs].count(True) == 1
    assert runs[-1]["accuracy"] > 0.8
    assert Network.load("learned.ramnet") != Network.load("start.ramnet")
