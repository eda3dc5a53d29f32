"""The exports of models that convolve."""

import json
import re

import numpy as np
import pytest

from ramnet import Encoder, Input, InputError, Network, Node, Projection, Schema, Windowing, pack_samples
from ramnet.stages import Convolution, Convolutions, Levels
from ramnet_hdl import Options, generate, tools
from ramnet_hdl.driver import Update
from ramnet_sim import export_model
from ramnet_sim.export.exporting import exported_files
from ramnet_sim.export.vectors import hexadecimal
from ramnet_sim.simulators import Design, build_harness
from tests.boards.images import telltale_network
from tests.cli.test_images import write_pictures
from tests.hdl.driver_bench import OK, driven
from tests.networks import random_image_network, random_integers, with_output
from tests.sim.test_export_benches import run_bench
from tests.sim.test_export_c import OUTPUTS, STRICT, assert_c_equals_the_reference, included, scores_from_json

SMALL = telltale_network(4, 5, 3)
IMAGES = np.random.default_rng(0).integers(0, 256, (3, 4, 5, 3), dtype=np.uint8)


def extreme_networks():
    """The widest pixels, offsets and shifts; a filter and a layer with no taps; and a projection of the values."""
    inputs = [Input("u", bits=32), Input("s", bits=32, signed=True), Input("b", bits=8)]
    schema = Schema(inputs, [0, 1], windowing=Windowing.of_image(4, 6))
    pixels = Levels([2**32, 2**31, -(2**32)], [32, 24, 0], 8)
    for taps in [[[[0, 0, 0]]], [[[127, -127, 127]]], [[[-127, 127, 0]]]], np.zeros((3, 3, 3, 3), dtype=int):
        stage = Convolutions(4, 6, pixels, [Convolution(taps, Levels([200, 2**15, 2**22], [0, 8, 32], 8))])
        values = Schema.of_ranges(stage.output_ranges(schema.ranges), schema.classes)
        encoder = Encoder([0], [0], [0], Projection([[(-1) ** i for i in range(len(values.inputs))]], [7], 1))
        yield Network(values, encoder, [Node([0], [0, 1], vote=1)]).behind(stage, schema)


def test_c_equals_the_reference(tmp_path):
    networks = [*map(random_image_network, range(14)), *extreme_networks()]
    assert {len(network.front_end.layers) for network in networks} == {1, 2, 3}
    assert_c_equals_the_reference(tmp_path, networks + [with_output(SMALL, output) for output in OUTPUTS])


def test_the_file_needs_no_library_and_no_memory_of_its_own(tmp_path):
    included(tmp_path, random_image_network(3, n_layers=2), "m")
    bare = ["-ffreestanding", "-nostdlib", "-fno-stack-protector", "-fPIC", "-shared", "-Wl,--no-undefined"]
    tools.run("cc", ["-std=c99", "-O2", *STRICT, *bare, "m.c", "-o", "m.so"], cwd=tmp_path)
    tools.run("c++", [*STRICT, "-std=c++17", "-fno-pic", "-S", "-x", "c++", "m.c"], cwd=tmp_path)
    assert not re.search(r"\.(comm|bss|data)\b", (tmp_path / "m.s").read_text())


@pytest.mark.parametrize("seed", range(10))
def test_the_json_is_enough_to_compute_every_score(seed):
    network = random_image_network(seed)
    model = json.loads(exported_files(network, "json")["ramnet_core_network.json"])
    assert model["windowing"]["image"] == list(network.schema.image_shape[:2])
    integers = np.asarray(random_integers(network, 3))
    images = [
        [int.from_bytes(row.tobytes(), "little") for row in pack_samples(network.schema, each)] for each in integers
    ]
    assert [scores_from_json(model, *image) for image in images] == network.reference_scores(integers).tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"bus_width": 8, "scores": True},
        {"interface": "plain", "interval": 3},
        {"interface": "wishbone"},
        {"interface": "axi-lite", "stream_input": True, "bus_width": 16},
        {"framing": "count"},
        {"encoder": False},
    ],
)
def test_the_bench_passes_the_core(tmp_path, options):
    generate(SMALL, tmp_path, **options)
    export_model(SMALL, tmp_path, "vectors", IMAGES, rtl=tmp_path, max_directed=3)
    assert re.search(r"PASS.* 6 (results|vectors)", (finished := run_bench(tmp_path)).output), finished.output


@pytest.mark.parametrize(("options", "cause"), [({"framing": "video"}, "video"), ({"downscale": 2}, "larger frames")])
def test_there_is_no_bench_for_other_frames(options, cause):
    with pytest.raises(InputError, match=rf"{cause}\. Check it with `ramnet verify`"):
        exported_files(SMALL, "vectors", IMAGES, options=Options(**options))


def test_the_command_writes_a_line_for_each_pixel_of_the_pictures(ramnet, tmp_path):
    SMALL.save(tmp_path / "m.ramnet")
    write_pictures(tmp_path / "pictures", IMAGES, "abc")
    arguments = "--format", "vectors", "--max-directed", 0, "-o", tmp_path
    ramnet("export", tmp_path / "m.ramnet", tmp_path / "pictures", *arguments)
    lines = (tmp_path / "ramnet_core_stimulus.hex").read_text().split()
    assert [line[1:] for line in lines] == hexadecimal(IMAGES.reshape(-1, 3))
    assert "".join(line[0] for line in lines) == ("0" * 19 + "3") * 3


def test_an_update_loads_a_model_with_the_same_filters(tmp_path):
    other = telltale_network(4, 5, 3, order=-1)
    with driven(SMALL, tmp_path, interface="wishbone", reloadable=True, scores=True) as core:
        image = exported_files(other, "update", rtl=tmp_path)["net_update.bin"]
        assert Update.from_bytes(image).model_hash == other.hash and core.code("open") == core.load(image) == OK
        assert core.call("classify", *IMAGES[0].flat)[2:] == other.scores(IMAGES)[0].tolist()
    with pytest.raises(InputError, match="front end"):
        exported_files(telltale_network(4, 5, 3, seed=1), "update", rtl=tmp_path)


DPI_BENCH = """
module top;
  import m_pkg::*;
  sample_t pixels[3 * HEIGHT * WIDTH];
  image_t image;
  initial begin
    $readmemh("pixels.hex", pixels);
    for (int n = 0; n < 3; n++) begin
      foreach (image[p]) image[p] = pixels[n * HEIGHT * WIDTH + p];
      $display("%h %b", evaluate(image), encode(image));
    end
  end
endmodule
"""


def test_the_dpi_model_equals_the_reference_under_verilator(tmp_path):
    (tmp_path / "pixels.hex").write_text("\n".join(hexadecimal(IMAGES.reshape(-1, 3))))
    files = exported_files(SMALL, "dpi", options=Options(name="m"))
    design = Design("top", {"m_pkg.sv": files.pop("m_pkg.sv"), "top.sv": DPI_BENCH})
    main = '#include "Vtop.h"\nint main() { Vtop top; top.eval(); }\n'
    lines = tools.run(build_harness(design, {**files, "main.cpp": main}), cwd=tmp_path).output.splitlines()
    trace = SMALL.trace(IMAGES)
    results = hexadecimal(SMALL.pack_results(trace.scores, with_scores=True))
    bits = ["".join(map(str, row[::-1])) for row in trace.bits.astype(int).tolist()]
    assert lines == [" ".join(row) for row in zip(results, bits, strict=True)]
