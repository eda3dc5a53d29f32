"""Every command and snippet of docs/folded.md, with a simulated core on the bus."""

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
    for language, text in blocks("folded.md"):
        if language == "sh":
            for line in text.splitlines():
                ramnet(*shlex.split(line)[1:])
        else:
            name, model = ("learner", "start.ramnet") if "learn_user" in text else ("net", "first.ramnet")
            bench = FoldedBench(Network.load(model), pause=0, options=Manifest.find("rtl", name).options)
            send = lambda sample, tuser, bench=bench: bench.run(sample[None], [tuser >> 1])  # noqa: E731
            exec(text, {"bus": bench, "send": send, "X": X, "y": y})
    assert {"net_registers.md", "net_registers.h"} <= {path.name for path in Path("rtl").iterdir()}
    assert (Network.load("learned.ramnet").predict(X) == y).mean() > 0.7
