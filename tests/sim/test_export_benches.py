"""The exported vector bench under Icarus, and the DPI-C package under Verilator."""

import re

import numpy as np
import pytest

from ramnet import Input, InputError, Network, Schema, pack_results, pack_samples
from ramnet.network.packing import unpack_samples
from ramnet.stages import Alarm, ClearLead, Value
from ramnet_hdl import Options, generate, tools
from ramnet_sim import export_model
from ramnet_sim.export.exporting import exported_files
from ramnet_sim.export.vectors import hexadecimal
from ramnet_sim.signoff import faults
from ramnet_sim.signoff.cores import small_network
from ramnet_sim.simulators import Design, build_harness
from tests.networks import random_integers, random_signal_network, with_output, with_sets

SMALL = small_network()
NAMES = sorted(["*/", 'a"b', "line\nbreak"])


def run_bench(folder, *arguments):
    tools.run("iverilog", ["-g2005", "ramnet_core_bench.v", "ramnet_core.v"], cwd=folder)
    return tools.run("vvp", ["a.out", *arguments], cwd=folder, check=False)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"interface": "plain", "encoder": False},
        {"bus_width": 16, "scores": True},
        {"arch": "folded", "bus_width": 8, "reloadable": True},
    ],
)
def test_the_bench_passes_the_core_of_a_model_with_awkward_names(tmp_path, options):
    network = SMALL.replace(schema=Schema(SMALL.schema.inputs, NAMES))
    generate(network, tmp_path, **options)
    export_model(network, tmp_path, "vectors", random_integers(SMALL, 7), rtl=tmp_path, max_directed=10)
    finished = run_bench(tmp_path, "+seed=5")
    assert finished.status == 0 and "PASS: 17 vectors" in finished.output


@pytest.mark.parametrize(
    ("options", "said"), [({}, r"sample \d+ has the scores"), ({"scores": True}, r"beat 0 of sample \d+'s result")]
)
def test_the_bench_fails_a_wrong_core(tmp_path, options, said):
    faults.write_impostor(SMALL, faults.flipped_entry(SMALL, 5, 7), tmp_path, Options(**options))
    export_model(SMALL, tmp_path, "vectors", rtl=tmp_path)
    finished = run_bench(tmp_path)
    assert finished.status != 0 and re.search(f"FAIL: {said}", finished.output) and "PASS" not in finished.output


@pytest.mark.parametrize("output", [Value, Alarm, ClearLead])
@pytest.mark.parametrize(
    ("classifier", "options"),
    [(with_sets(SMALL), Options(bus_width=16)), (random_signal_network(2, window=5, n_banks=1), Options(interval=1))],
    ids=["rows", "signal"],
)
def test_the_bench_of_each_task_passes_and_checks_the_last_score(tmp_path, output, classifier, options):
    network = with_output(classifier, output)
    generate(network, tmp_path, options)
    export_model(network, tmp_path, "vectors", rtl=tmp_path, max_directed=10)
    assert "PASS" in run_bench(tmp_path).output
    expected = tmp_path / "ramnet_core_expected.hex"
    first, rest = expected.read_text().split("\n", 1)
    expected.write_text(f"{int(first, 16) ^ 1 << 32 * network.n_scores:0{len(first)}x}\n{rest}")  # In the last score.
    assert "FAIL" in run_bench(tmp_path).output


def test_the_bench_fails_without_its_vectors_and_on_a_dead_core(tmp_path):
    generate(SMALL, tmp_path)
    export_model(SMALL, tmp_path, "vectors", rtl=tmp_path, max_directed=5)
    finished = run_bench(tmp_path, "+expected=absent.hex")
    assert finished.status != 0 and "missing or short" in finished.output
    core = tmp_path / "ramnet_core.v"
    core.write_text(core.read_text().replace("(s_axis_tvalid)", "(1'b0)", 1))
    finished = run_bench(tmp_path)
    assert finished.status != 0 and "no result came for sample 0" in finished.output


def test_the_data_comes_first_in_the_vector_files():
    X = random_integers(SMALL, 3)
    files = exported_files(SMALL, "vectors", X, max_directed=0)
    assert files["ramnet_core_stimulus.hex"].split() == hexadecimal(pack_samples(SMALL.schema, X))
    words = [
        [int(line[at : at + 8], 16) for at in range(24, -8, -8)] for line in files["ramnet_core_expected.hex"].split()
    ]
    scores = SMALL.reference_scores(X)
    assert words == (np.c_[scores.argmax(axis=1), scores].astype(np.int64) % 2**32).tolist()


@pytest.mark.parametrize(
    ("format", "settings", "said"),
    [
        ("vhdl", {}, "Use c or dpi"),
        ("c", {"max_directed": 5}, "holds no samples"),
        ("vectors", {"max_directed": 0}, "could not fail"),
        ("vectors", {"seed": -1}, "seed"),
    ],
)
def test_bad_arguments(tmp_path, format, settings, said):
    with pytest.raises(InputError, match=said):
        export_model(SMALL, tmp_path, format, **settings)
    assert not list(tmp_path.iterdir())


DPI_BENCH = """
module top;
  import m_pkg::*;
  sample_t samples[40], sample = 0;
  initial begin
    $readmemh("samples.hex", samples);
    foreach (samples[i]) begin
      $write("%h %b ", evaluate(samples[i]), encode(samples[i]));
      $display("%0d %0d", classify(samples[i]), score(evaluate(samples[i]), 2));
    end
    set_real(sample, 0, -1.3);
    set_integer(sample, 1, 64'd1 << 40);
    set_category(sample, 2, "*/");
    $display("%h", sample);
    for (int c = 0; c < CLASSES; c++) $write("%s|", label(c));
  end
endmodule
"""


def test_the_dpi_model_equals_the_reference_under_verilator(tmp_path):
    inputs = [
        Input("*/", kind="real", bits=12, signed=True, fraction_bits=4),
        Input("wide", bits=33),
        Input('"', kind="category", categories=("x", "*/")),
    ]
    rng = np.random.default_rng(0)
    network = Network.from_arrays(
        Schema(inputs, NAMES),
        [rng.permutation(35)[:5] for _ in range(9)],
        rng.integers(-99, 99, (9, 32, 3)),
        thresholds=[np.linspace(-120, 120, 17), np.arange(1, 17) << 28, [0, 1]],
    )
    integers = random_integers(network, 40)
    (tmp_path / "samples.hex").write_text("\n".join(hexadecimal(pack_samples(network.schema, integers))))
    files = exported_files(network, "dpi", options=Options(name="m"))
    design = Design("top", {"m_pkg.sv": files.pop("m_pkg.sv"), "top.sv": DPI_BENCH})
    main = '#include "Vtop.h"\nint main() { Vtop top; top.eval(); }\n'
    *lines, labels = tools.run(build_harness(design, {**files, "main.cpp": main}), cwd=tmp_path).output.split("\n", 41)

    trace = network.trace_integers(integers)
    results = hexadecimal(pack_results(trace.scores, with_scores=True))
    bits = ["".join(map(str, row[::-1])) for row in trace.bits.astype(int).tolist()]
    rows = zip(results, bits, trace.decisions, trace.scores[:, 2], strict=True)
    raw = network.integers(np.array([[-1.3, 1 << 40, "*/"]], dtype=object))
    assert lines == [*(" ".join(map(str, row)) for row in rows), *hexadecimal(pack_samples(network.schema, raw))]
    assert labels.split("|")[:-1] == NAMES


TASKS_BENCH = """
module top;
  initial for (int x = 0; x < 256; x += 51) begin
    $display("%.17g", v_pkg::value(v_pkg::evaluate({5{8'(x)}}), 2));
    $display("%s", a_pkg::label(a_pkg::classify({5{8'(x)}})), a_pkg::score(a_pkg::evaluate(0), a_pkg::THRESHOLD_INDEX));
    $display("%s %s", u_pkg::label(u_pkg::classify({5{8'(x)}})), u_pkg::label(u_pkg::UNKNOWN));
  end
endmodule
"""


def test_the_dpi_model_answers_every_task(tmp_path):
    networks = {"v": with_output(SMALL, Value), "a": with_output(SMALL, Alarm), "u": with_output(SMALL, ClearLead)}
    files = {"main.cpp": '#include "Vtop.h"\nint main() { Vtop top; top.eval(); }\n'}
    for name, network in networks.items():
        files |= exported_files(network, "dpi", options=Options(name=name))
    design = Design(
        "top", {f"{name}_pkg.sv": files.pop(f"{name}_pkg.sv") for name in networks} | {"top.sv": TASKS_BENCH}
    )
    lines = tools.run(build_harness(design, files), cwd=tmp_path).output.splitlines()
    X = unpack_samples(SMALL.schema, np.repeat(np.arange(0, 256, 51, dtype=np.uint8)[:, None], 5, axis=1))
    values, alarms, labels = (network.predict(X) for network in networks.values())
    assert list(map(float, lines[::3])) == values[:, 2].tolist()
    assert [line.split() for line in lines[1::3]] == [[alarm, str(networks["a"].bias[1])] for alarm in alarms]
    assert lines[2::3] == [f"{label} unknown" for label in labels]
