import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from ramnet.errors import InputError
from ramnet_hdl import tools
from ramnet_hdl.tools import cache, catalogue, conda
from tests.boards.links import small_network


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def ends(pid):
    """Whether the process is gone within a minute."""
    for _ in range(600):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.1)
    return False


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with an empty cache, whose PATH is the folder that this returns."""
    monkeypatch.setenv("RAMNET_CACHE", str(tmp_path / "my cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for name in tools.PROGRAMS:
        monkeypatch.delenv(catalogue.variable(name), raising=False)
    return tmp_path / "bin"


@pytest.fixture
def fetched(bare, monkeypatch):
    """Stands in for conda-forge, and lists what it was asked for."""
    calls = []

    async def fetch(packages, progress):
        calls.append(packages)
        time.sleep(0.2)
        for name, program in tools.PROGRAMS.items():
            if program.package in packages:
                script(catalogue.prefix() / "bin" / (program.installed_as or name).replace("*", "x"), "echo Tool 99.1")
        specs = catalogue.prefix() / "lib/gcc/target/99/specs"
        specs.parent.mkdir(parents=True, exist_ok=True)
        specs.write_text(f"%{{!static:-rpath {catalogue.prefix()}/lib}}")

    monkeypatch.setattr(conda, "_fetch", fetch)
    return calls


def test_every_tool_is_there(ramnet):
    listed = json.loads(ramnet("tools", "--json").out)
    assert all(Path(listed[name]["path"]).exists() for name in tools.PROGRAMS)
    assert tools.find("yosys-abc").path.exists()


def test_a_missing_tool_names_the_remedy(bare, ramnet):
    with pytest.raises(tools.ToolError, match=r"yosys is not installed\. Run `ramnet tools install`"):
        tools.find("yosys")
    assert "ramnet tools install" in ramnet("tools", status=2).err
    assert ramnet("demo", status=2).err == "error: verilator is not installed. Run `ramnet tools install`.\n"


def test_an_old_verilator_is_refused_until_ours_is_there(bare, fetched):
    script(bare / "verilator", "echo Verilator 5.006 2023-01-22")
    with pytest.raises(tools.ToolError, match=r"is verilator 5\.006, but .* `ramnet tools install`"):
        tools.find("verilator")
    tools.install()
    assert tools.find("verilator").version == "99.1"


def test_a_yosys_that_maps_gowins_block_ram_wrongly_is_refused(bare):
    script(bare / "yosys", "echo Yosys 0.63+12")
    with pytest.raises(tools.ToolError, match=r"is yosys 0\.63, but 0\.64 or later"):
        tools.find("yosys")


@pytest.mark.parametrize("command", [["generate", "-o", "out"], ["build", "--board", "arty-a7"]])
def test_a_limit_on_address_space_is_named_as_the_cause(tmp_path, command):
    small_network().save(tmp_path / "model")
    limited = 'ulimit -v 4000000; exec "$0" -c "from ramnet_cli.main import main; main()" "$@"'
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "AMARANTH_USE_YOSYS": "builtin", "TMPDIR": str(tmp_path)}
    done = subprocess.run(
        ["sh", "-c", limited, sys.executable, *command, "model"], cwd=tmp_path, env=environment, capture_output=True
    )
    assert done.returncode == 2
    assert re.fullmatch(rb"error: .* Wasmtime.*`ulimit -v` allows 3\.8 GiB.*ulimit -v unlimited\n", done.stderr)


@pytest.mark.parametrize("body", ["exit 1", "echo hello", "kill -SEGV $$", "/bin/sleep 600"])
def test_a_tool_that_gives_no_version_is_refused(bare, monkeypatch, body):
    monkeypatch.setattr(catalogue, "VERSION_TIMEOUT", 0.3)
    script(bare / "yosys", body)
    with pytest.raises(tools.ToolError, match="does not answer -V with a version"):
        tools.find("yosys")


def test_a_variable_chooses_the_tool(bare, monkeypatch, tmp_path, fetched):
    monkeypatch.setenv("RAMNET_CXX", str(script(tmp_path / "mine", "echo mine 14.2.0")))
    assert tools.find("c++") == tools.Tool("c++", tmp_path / "mine", "14.2.0")
    monkeypatch.setenv("RAMNET_CXX", "nowhere")
    with pytest.raises(tools.ToolError, match="Correct or unset RAMNET_CXX"):
        tools.install()
    assert not fetched


def test_place_and_route_needs_the_boards_extra(monkeypatch):
    monkeypatch.setitem(tools.PACKAGED, "icepack", ("no-such-package", "no-such-command"))
    with pytest.raises(tools.ToolError, match=r"pip install 'ramnet\[boards\]'"):
        tools.find("icepack")


def test_only_missing_tools_are_fetched_and_only_once(bare, fetched):
    script(bare / "yosys", "echo Yosys 0.64")
    with ThreadPoolExecutor(2) as pool:
        added = sorted(pool.map(lambda _: tools.install(), range(2)))
    assert added == [[], ["gcc_impl_linux-64", "gxx_impl_linux-64", "iverilog", "verilator"]]
    assert tools.install() == [] and fetched == [added[1]]
    assert tools.find("yosys").path == bare / "yosys"
    assert r"my\ cache" in next(catalogue.prefix().rglob("specs")).read_text()


def test_half_an_installation_is_not_used(bare, monkeypatch):
    async def fetch(packages, progress):
        script(catalogue.prefix() / "bin/yosys", "echo Yosys 99.1")
        raise RuntimeError("connection reset")

    monkeypatch.setattr(conda, "_fetch", fetch)
    with pytest.raises(tools.ToolError, match="connection reset\nCheck the network"):
        tools.install()
    with pytest.raises(tools.ToolError, match="not installed"):
        tools.find("yosys")


def test_a_failure_gives_the_cause_and_the_log(tmp_path):
    failing = script(tmp_path / "my tool", 'echo "got $1"; echo "ERROR: no good" >&2; exit 3')
    with pytest.raises(tools.ToolError, match=r"my tool failed with status 3: ERROR: no good\nSee .*my tool.log"):
        tools.run(failing, ["a; b"], cwd=tmp_path)
    assert tools.run(failing, ["$HOME *"], cwd=tmp_path, check=False).output == "got $HOME *\nERROR: no good\n"
    with pytest.raises(tools.ToolError, match="crashed with signal 11"):
        tools.run(script(tmp_path / "crash", "kill -SEGV $$"), cwd=tmp_path)


def test_a_hanging_tool_is_stopped_with_its_children(tmp_path, monkeypatch):
    hanging = script(tmp_path / "hang", "sleep 600 & echo $!; wait")
    with tools.start(hanging, cwd=tmp_path, log="log", pipes=True) as process:
        grandchild = int(process.stdout.readline())
    assert ends(grandchild)
    with pytest.raises(tools.ToolTimeout, match=r"hang did not finish in 0\.2 s\. See .*hang\.log"):
        tools.run(hanging, cwd=tmp_path, timeout=0.2)
    monkeypatch.setenv("RAMNET_TIMEOUT_SCALE", "soon")
    with pytest.raises(InputError, match="Set it to a number above 0"):
        tools.run(hanging, cwd=tmp_path)


def test_tools_end_when_we_are_killed(tmp_path):
    script(tmp_path / "hang", "sleep 600 & echo $!; wait")
    program = """
from pathlib import Path
from ramnet_hdl import tools
with tools.start(Path("hang"), cwd=Path(), log="log", pipes=True) as process:
    print(int(process.stdout.readline()), flush=True)
    process.wait()
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, stdout=subprocess.PIPE) as parent:
        grandchild = int(parent.stdout.readline())
        parent.send_signal(signal.SIGKILL)
    assert ends(grandchild)


def test_icarus_works_from_a_folder_with_a_space(tmp_path, monkeypatch):
    (tmp_path / "my tools").symlink_to(tools.find("iverilog").path.parent.parent)
    monkeypatch.setenv("RAMNET_IVERILOG", str(tmp_path / "my tools/bin/iverilog"))
    (tmp_path / "a.v").write_text('module a; initial $display("hello"); endmodule')
    tools.run("iverilog", ["a.v"], cwd=tmp_path)
    assert tools.run("vvp", ["a.out"], cwd=tmp_path).output == "hello\n"


def test_a_cached_folder_is_built_once(bare):
    builds = []

    def build(folder):
        time.sleep(0.1)
        builds.append(folder)

    with ThreadPoolExecutor(3) as pool:
        same, again, other = pool.map(lambda key: tools.cached_folder("x", key, build), [["ab"], ["ab"], ["a", "b"]])
    assert same == again != other and len(builds) == 2


def test_a_failed_build_leaves_its_log_and_starts_afresh(bare, tmp_path):
    with pytest.raises(tools.ToolError) as failure:
        tools.cached_folder("x", ["a"], lambda folder: tools.run(script(tmp_path / "no", "exit 1"), cwd=folder))
    log = Path(str(failure.value).partition("See ")[2])
    assert log.exists()
    assert tools.cached_folder("x", ["a"], lambda folder: None) == log.parent and not log.exists()


def test_only_our_own_unused_folders_are_pruned(bare, monkeypatch):
    monkeypatch.setattr(cache, "HELD_FOLDERS", 1)
    old, used = (tools.cached_folder("x", [key], lambda folder: None) for key in "ab")
    (users := tools.cache_folder("x") / "my work").mkdir()
    for folder in old, used, users:
        os.utime(folder, (0, 0))
    tools.cached_folder("x", ["b"], lambda folder: None)
    tools.work_folder("x")
    assert (old.exists(), used.exists(), users.exists()) == (False, True, True)


def built(kind, key):
    """A cached folder of 1,000 bytes."""
    return tools.cached_folder(kind, [key], lambda folder: (folder / "file").write_bytes(bytes(1000)))


def test_the_least_recently_used_builds_go_when_the_cache_is_full(bare, monkeypatch):
    monkeypatch.setattr(cache, "HELD_FOLDERS", 0)
    monkeypatch.setenv("RAMNET_CACHE_GIB", str(3500 / 2**30))
    (users := tools.cache_folder("photos") / ("0" * 24)).mkdir()
    (users / "large").write_bytes(bytes(10_000))
    (logs := tools.work_folder("y")).joinpath("log").write_bytes(bytes(1000))
    first, second = built("x", "a"), built("y", "b")
    for age, folder in enumerate([second, first, logs, users], 1):
        os.utime(folder, (time.time() - 100 * age,) * 2)
    built("x", "a")
    third, fourth = built("x", "c"), built("z", "d")
    assert {folder for folder in (users, logs, first, second, third, fourth) if not folder.exists()} == {logs, second}
    assert (built("y", "b") / "file").stat().st_size == 1000


def test_a_build_that_any_command_is_using_stays_however_full_the_cache_is(bare, monkeypatch):
    monkeypatch.setenv("RAMNET_CACHE_GIB", "0")
    program = """
from ramnet_hdl import tools
print(tools.cached_folder("x", ["theirs"], lambda folder: (folder / "file").write_text("built")), flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        theirs = Path(other.stdout.readline().decode().strip())
        ours = built("x", "a")
        assert (theirs / "file").exists()
        other.communicate(b"\n")
    built("x", "b")
    assert (ours / "file").exists() and not theirs.exists()
