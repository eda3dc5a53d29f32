"""Every command and snippet of the pages on the folded core and on reloading it, with a simulated core on the bus."""

import shlex
from pathlib import Path

import numpy as np

from ramnet import Network
from ramnet_hdl import Manifest
from tests.hdl.folded_bench import FoldedBench
from tests.pages import blocks


def test_the_page_runs(ramnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y = np.arange(60) % 3
    X = np.random.default_rng(0).integers(3, size=(60, 3)) + 2 * np.eye(3, dtype=int)[y]
    for name, rows in ("first.csv", slice(30)), ("second.csv", slice(30, None)):
        np.savetxt(name, np.c_[X, y][rows], "%d", ",", header="a,b,c,label", comments="")
    np.savetxt("healthy.csv", np.tile(X, (2, 1)), "%d", ",", header="a,b,c", comments="")
    for language, text in blocks("folded.md") + blocks("reload.md"):
        if language == "sh":
            for line in text.splitlines():
                ramnet(*(words := shlex.split(line))[1:])
                if "--name" in words:
                    name, model = words[words.index("--name") + 1], words[2]
        else:
            bench = FoldedBench(Network.load(model), pause=0, options=Manifest.find("rtl", name).options)

            def send(sample, tuser=0, bench=bench):
                return bench.run(sample[None], [tuser >> 1 if tuser else -1])[0]

            exec(text, {"bus": bench, "send": send, "X": X, "y": y})
    assert {"net_registers.md", "net_registers.h"} <= {path.name for path in Path("rtl").iterdir()}
    assert (Network.load("learned.ramnet").predict(X) == y).mean() > 0.7
    assert set(Network.load("listened.ramnet").predict(X)) == {"normal"}
