"""Boards that listen: the virtual microphone, the user's own source, and the reports."""

import json
import re
import shutil
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sliplib
import soundfile
from amaranth import Fragment, signed, unsigned
from amaranth.lib import data, io, stream, wiring
from amaranth.sim import Simulator
from amaranth_boards.icebreaker import ICEBreakerPlatform

from ramnet.errors import InputError
from ramnet.files import write_files
from ramnet_boards import BOARDS, Monitor, Playback, choose, monitor, virtual_board
from ramnet_boards.checking import check_reports
from ramnet_boards.importing import import_named
from ramnet_boards.link import NoAnswer
from ramnet_boards.project import Project
from ramnet_boards.protocol import REPORT_HEAD, REPORT_KIND
from tests.boards.links import small_network
from tests.boards.signals import telltale_network
from tests.pages import ROOT

STEREO = telltale_network(window=24, hop=16, rate=44_100 // 4, channels=2)
MONO = telltale_network(window=24, hop=16, rate=12_000, bits=10)
NO_UART = "amaranth_boards.tinyfpga_bx:TinyFPGABXPlatform"


@cache
def stereo_gateware():
    return choose(STEREO, "icebreaker", source="i2s").gateware()


def noise(count, channels=2, level=9000, seed=0):
    return np.random.default_rng(seed).integers(-level, level, (count, channels))


def source_of(shape):
    class Source(wiring.Component):
        steps: wiring.Out(stream.Signature(shape))

    return Source


Pair, Unsigned = source_of(data.ArrayLayout(signed(16), 2)), source_of(unsigned(10))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/adc_source.py", tmp_path)
    STEREO.save("stereo.ramnet"), MONO.save("mono.ramnet")


def test_wav_files_through_two_virtual_microphones_give_every_score(ramnet, here):
    write_files("built", stereo_gateware().files())
    for label, level in ("a", 9000), ("b", 32_000):  # The second saturates in the filter.
        Path("sounds", label).mkdir(parents=True)
        soundfile.write(f"sounds/{label}/0.wav", noise(200, level=level).astype(np.int16), 11_025)
    header, *lines = ramnet("run", "stereo.ramnet", "sounds", "--virtual", "built").out.splitlines()
    assert header.split() == ["window", "seconds", "peak", "label"]
    assert [int(line.split()[0]) for line in lines[:25]] == list(range(25))
    peaks = [float(line.split()[2].rstrip("%")) for line in lines[:25]]
    assert 15 < max(peaks[:10]) < 45 < 90 < max(peaks) <= 100
    assert [line.split() for line in lines[-2:]] == [["vectors", "25"], ["mismatches", "0"]]


def test_a_step_that_is_off_by_one_is_a_mismatch():
    playing = Playback.of(STEREO, stereo_gateware(), [noise(90)])
    playing.windows.signal[30, 1] += 1
    with virtual_board(stereo_gateware(), playing=playing) as board, board.listen(STEREO) as reports:
        checked = check_reports(reports, playing)
    assert checked.mismatches == 1
    assert checked.first_mismatch.startswith("window 1 ")


def test_the_core_hears_each_recording_at_its_own_level_and_in_its_own_window():
    """The board's rate is 0.45% off, so without care the last of these clips would be two windows late."""
    network = telltale_network(window=200, hop=200)
    gateware = replace(stereo_gateware(), listening=replace(stereo_gateware().listening, model_hash=network.hash))
    levels = np.resize([1000, 8000, 0], 450)
    tone = np.sin(2 * np.pi * 1000 * np.arange(200) / 8000)[:, None]
    playing = Playback.of(network, gateware, [np.rint(level * tone).astype(int) for level in levels])
    heard = np.sqrt(2) * np.asarray(playing.windows)[playing.nearest].std(axis=(1, 2))
    assert abs(heard - levels)[levels > 0].max() < 30
    assert heard[levels == 0].max() < 300  # The loud tone's end rings on in the filters.


def test_the_virtual_microphone_refuses_a_clock_outside_its_data_sheet():
    gateware = replace(stereo_gateware(), clock_hz=13e6)
    playing = Playback.of(STEREO, stereo_gateware(), [noise(30)])
    with (
        pytest.raises(Exception, match=r"did not start\. See (.*)") as refusal,
        virtual_board(gateware, playing=playing),
    ):
        pass
    assert "outside 0.5 to 3.2 MHz" in Path(str(refusal.value).partition("See ")[2]).read_text()


def test_an_own_source_is_stood_in_for_and_steps_that_come_too_fast_are_flagged(here):
    gateware = choose(MONO, "icebreaker", source="adc_source:Converter").gateware()
    playing = Playback.of(MONO, gateware, [noise(100, 1, 512), noise(7, 1, 512), noise(50, 1, 512, seed=1)])
    assert playing.nearest.tolist() == [0, 1, 2, 3, 4, 6, 7]
    with virtual_board(gateware, playing=playing) as board, board.listen(MONO) as reports:
        checked = check_reports(reports, playing)
        assert (checked.mismatches, board.leds()) == (0, checked.decisions[-1])
    with virtual_board(gateware, playing=replace(playing, setting=1)) as board, board.listen(MONO) as reports:
        assert next(reports).flagged


def test_the_example_reads_its_converter(here):
    """The converter puts out a zero when it is selected, and its next bit at each falling edge of its clock."""
    ports = {name: io.SimulationPort("o", 1, invert=True) for name in ("cs", "sclk_low")}
    pins = SimpleNamespace(**ports, sdata=io.SimulationPort("i", 1))
    platform = SimpleNamespace(default_clk_frequency=2.4e6, add_resources=list, request=lambda name, dir: pins)
    source, readings = import_named("adc_source:Converter", "")(), []

    async def converter(ctx):
        for code in 0xA53, 0x001, 0xFFF:
            await ctx.negedge(pins.cs.o)
            for place in reversed(range(16)):
                ctx.set(pins.sdata.i, code >> place & 1)
                await ctx.negedge(pins.sclk_low.o)
            readings.extend(await ctx.tick().sample(source.steps.payload).until(source.steps.valid))

    simulator = Simulator(Fragment.get(source, platform))
    simulator.add_clock(1e-6)
    simulator.add_testbench(converter)
    simulator.run_until(1e-3)
    assert readings == [0xA53 - 2048, -2047, 2047]


def test_a_board_without_a_uart_gets_an_own_source_and_its_leds(here):
    class Bare(ICEBreakerPlatform):
        resources = [each for each in ICEBreakerPlatform.resources if each.name != "uart"]  # noqa: RUF012

    choice = choose(MONO, replace(BOARDS["icebreaker"], platform=Bare), source="adc_source:Converter")
    pins = Project.of(choice.gateware(), choice.board, choice.source).files["ramnet.pcf"]
    assert sorted(re.findall(r"set_io ([a-z]+)", pins)) == ["clk", *["converter"] * 3, "led", "led"]
    assert not choice.options.scores
    with pytest.raises(InputError, match="Give it pins that this board has"):
        Project.of(choice.gateware(), BOARDS["ulx3s"], choice.source)


@pytest.mark.parametrize("name", ["icebreaker", "ulx3s", "tang-nano-9k", "arty-a7"])
def test_the_documented_pins_are_those_of_the_project(name):
    row = re.search(
        rf"^\| `{name}` \|.*\| (\w+) \| (\w+) \| (\w+) \|$",
        (ROOT / "docs/reference/board-designs.md").read_text().partition("## A microphone")[2],
        re.M,
    )
    platform = BOARDS[name].platform()
    platform.add_resources([BOARDS[name].microphone()])
    port = platform.request("ramnet_i2s", dir="-")
    assert row.groups() == tuple(getattr(port, wire).io.metadata[0].name for wire in ("sck", "ws", "sd"))


@pytest.mark.parametrize(
    ("network", "board", "options", "cause"),
    [
        (small_network(), "icebreaker", {"source": "i2s"}, "Train with --window"),
        (telltale_network(rate=None), "icebreaker", {"source": "i2s"}, "Train with --rate"),
        (MONO, "icebreaker", {"source": "pdm"}, "Use i2s, or module:Component"),
        (MONO, "icebreaker", {"gain": 4}, "Add --source i2s"),
        (MONO, "icebreaker", {"source": "i2s", "reloadable": True}, "Drop --reloadable"),
        (MONO, "icebreaker", {"source": "i2s", "trainable": True}, "Drop --trainable"),
        (MONO, "icebreaker", {"source": "i2s", "interval": 1000}, "Give 950 or less"),
        (MONO, "icebreaker", {"source": "i2s", "baud": 115_200}, r"--hop \d+ or more"),
        (MONO, NO_UART, {"source": "i2s"}, "microphone_pins"),
        (MONO, "icebreaker", {"source": "nowhere:Source"}, "cannot import"),
        (MONO, "icebreaker", {"source": "json:dumps"}, "not an Amaranth component"),
        (MONO, "icebreaker", {"source": "ramnet_boards.gateware.uart:Receiver"}, "no arguments"),
        (MONO, "icebreaker", {"source": "ramnet_boards.gateware.framing:Framer"}, "no stream `steps`"),
        (MONO, "icebreaker", {"source": f"{__name__}:Pair"}, "has 1 channel"),
        (MONO, "icebreaker", {"source": f"{__name__}:Unsigned"}, "can be negative"),
    ],
)
def test_what_cannot_listen_is_refused(network, board, options, cause):
    with pytest.raises(InputError, match=cause):
        choose(network, board, **options)


def report(window, decision=0, flagged=False, network=MONO):
    head = REPORT_HEAD.pack(REPORT_KIND, window, 256, bytes.fromhex(network.hash)[:8])
    packet = head + np.array([decision | flagged << 16, *[5, -6, 7, 8][: network.n_scores]], dtype="<i4").tobytes()
    return sliplib.encode(packet + zlib.crc32(packet).to_bytes(4, "little")) + sliplib.END


def test_run_shows_a_real_boards_reports_and_says_which_are_missing(ramnet, here, saying):
    damaged = report(0)[:5] + b"?" + report(0)[6:]
    port = saying(report(65_534)[9:] + report(65_535, 2) + damaged + report(1, 1) + report(2, flagged=True))
    printed = ramnet("run", "mono.ramnet", "--port", port, "--rows", 3)
    assert [line.split()[::3][:2] for line in printed.out.splitlines()[1:]] == [
        ["65535", "c"],
        ["65537", "b"],
        ["65538", "(flagged:"],
    ]
    assert "1 of the reports before window 65537" in printed.err
    printed = ramnet("run", "mono.ramnet", "--port", saying(report(3, 1)), "--rows", 1, "--json")
    assert json.loads(printed.out) == {
        "window": 3,
        "seconds": 72 / 12_000,
        "peak": 256 / 511,
        "label": "b",
        "scores": [5, -6, 7],
    }


def test_another_model_and_silence_are_errors(ramnet, here, saying, monkeypatch):
    said = ramnet("run", "mono.ramnet", "--port", saying(report(0, network=STEREO)), status=2).err
    assert f"holds model {STEREO.hash[:12]}" in said
    monkeypatch.setattr(monitor, "SPARE_SECONDS", 0.05)
    with Monitor(MONO, saying(b""), slowness=0) as reports, pytest.raises(NoAnswer, match="without --source"):
        next(reports)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--virtual", "icebreaker", "--source", "i2s"], "DATA is missing"),
        (["--port", "absent", "--source", "i2s"], "that it was built with"),
        (["steps.npy", "--virtual", "built"], "does not listen with this model"),
        (["steps.npy", "--virtual", "built", "--gain", "2"], "as it was built"),
    ],
)
def test_bad_input_to_run_is_one_line(ramnet, here, arguments, cause):
    write_files("built", stereo_gateware().files())
    np.save("steps.npy", noise(50, 1, 512))
    assert cause in ramnet("run", "mono.ramnet", *arguments, status=2).err.splitlines()[-1]
