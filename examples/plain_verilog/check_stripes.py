"""A core of your own, stripes.v, checked against a model with ramnet's scoreboard.

Run it with `python examples/plain_verilog/check_stripes.py`. This file is also the cocotb bench that it starts.
"""

import tempfile
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge
from stripes_model import MODEL  # type: ignore[import-not-found]

from ramnet_sim import Scoreboard
from ramnet_sim.simulators import Design, run_cocotb
from ramnet_sim.vectors import directed


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def every_corner(dut: Any) -> None:
    scoreboard = Scoreboard(MODEL)
    Clock(dut.clk, 10, "ns").start()
    for sample in scoreboard.expect_integers(directed(MODEL, limit=100).integers):
        await FallingEdge(dut.clk)
        dut.pixels.value, dut.start.value = int.from_bytes(sample, "little"), 1
        await FallingEdge(dut.clk)
        dut.start.value = 0
        await dut.done.rising_edge
        await FallingEdge(dut.clk)
        scoreboard.check(dut.answer.value, [dut.across.value, dut.down.value])
    scoreboard.finish()


def check(verilog: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run_cocotb(Design("stripes", {"stripes.v": verilog}), "check_stripes", folder=Path(folder), simulator="icarus")
    print("stripes.v equals the model in its answer and both scores.")


if __name__ == "__main__":
    check(Path(__file__).with_name("stripes.v").read_text())
