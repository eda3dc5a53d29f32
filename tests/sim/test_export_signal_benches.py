"""The exported bench of a stream core under Icarus, and a signal model's DPI-C package under Verilator."""

import re

import numpy as np
import pytest

from ramnet import InputError, pack_samples
from ramnet_hdl import Options, generate, tools
from ramnet_sim import export_model
from ramnet_sim.export.exporting import exported_files
from ramnet_sim.export.vectors import hexadecimal
from ramnet_sim.simulators import Design, build_harness
from tests.networks import random_integers, random_signal, random_signal_network
from tests.sim.test_export_benches import run_bench


def small(hop=3):
    return random_signal_network(5, window=5, hop=hop, n_channels=3, widths=[12], n_banks=1, n_pools=3)


def exported(network, folder, **options):
    """Two recordings that end between windows, and the directed ones."""
    generate(network, folder, **options)
    recordings = random_signal(network.schema, 26).reshape(2, 13, -1)
    export_model(network, folder, "vectors", recordings, rtl=folder, max_directed=4)


@pytest.mark.parametrize(
    ("hop", "options"),
    [
        (3, {"interval": 2}),
        (7, {"interval": 1, "interface": "plain", "scores": True}),
        (3, {"interface": "plain", "voting": "folded"}),
        (5, {"bus_width": 16, "scores": True, "reloadable": True}),
        (3, {"encoder": False}),
    ],
)
def test_the_bench_passes_the_core(tmp_path, hop, options):
    exported(small(hop), tmp_path, **options)
    finished = run_bench(tmp_path, "+seed=5")
    assert finished.status == 0 and "PASS" in finished.output, finished.output


def test_the_files_hold_the_recordings_and_their_flags():
    network = small()
    steps = random_signal(network.schema, 9)
    files = exported_files(network, "vectors", steps, max_directed=0)
    flags, packed = zip(*((line[0], line[1:]) for line in files["ramnet_core_stimulus.hex"].split()), strict=True)
    assert ("".join(flags), list(packed)) == ("000020023", hexadecimal(pack_samples(network.schema, steps)))
    results = network.pack_results(network.reference_scores(np.array([steps[:5], steps[3:8]])), with_scores=True)
    [flagged] = hexadecimal(network.result_layout(with_scores=True).flagged()[None])
    assert files["ramnet_core_expected.hex"].split() == [
        *(f"0{each}" for each in hexadecimal(results)),
        f"1{flagged}",
    ]
    with pytest.raises(InputError, match="window"):
        exported_files(network, "vectors", steps[:4], max_directed=0)


def test_the_bench_fails_on_each_kind_of_difference(tmp_path):
    exported(small(), tmp_path, interval=2)

    def said(name, right, wrong):
        path = tmp_path / name
        path.write_text(re.sub(right, wrong, original := path.read_text(), count=1))
        finished = run_bench(tmp_path)
        path.write_text(original)
        assert finished.status != 0 and "PASS" not in finished.output
        return finished.output

    assert "result 0 has the scores" in said("ramnet_core_expected.hex", "^0.", "07")
    assert "beat 0 of result 0" in said("ramnet_core_expected.hex", ".\n", "f\n")
    assert "TLAST is wrong in result 3" in said("ramnet_core_expected.hex", "(?m)^1", "0")
    assert "a result came for no window" in said("ramnet_core_stimulus.hex", "(?m)^2", "0")
    assert "result 0 never came" in said("ramnet_core.v", r"\(s_axis_tvalid\)", "(1'b0)")


DPI_BENCH = """
module top;
  import m_pkg::*;
  sample_t steps[10 * WINDOW];
  window_t window;
  initial begin
    $readmemh("steps.hex", steps);
    for (int start = 0; start + WINDOW <= 10 * WINDOW; start += HOP) begin
      foreach (window[t]) window[t] = steps[start + t];
      $display("%h %b %0d", evaluate(window), encode(window), classify(window));
    end
  end
endmodule
"""


def test_the_dpi_model_equals_the_reference_under_verilator(tmp_path):
    network = small()
    steps = random_integers(network, 10).reshape(50, -1)
    (tmp_path / "steps.hex").write_text("\n".join(hexadecimal(pack_samples(network.schema, steps))))
    files = exported_files(network, "dpi", options=Options(name="m"))
    design = Design("top", {"m_pkg.sv": files.pop("m_pkg.sv"), "top.sv": DPI_BENCH})
    main = '#include "Vtop.h"\nint main() { Vtop top; top.eval(); }\n'
    lines = tools.run(build_harness(design, {**files, "main.cpp": main}), cwd=tmp_path).output.splitlines()

    trace = network.trace(steps)
    results = hexadecimal(network.pack_results(trace.scores, with_scores=True))
    bits = ["".join(map(str, row[::-1])) for row in trace.bits.astype(int).tolist()]
    assert lines == [" ".join(map(str, row)) for row in zip(results, bits, trace.decisions, strict=True)]
