"""The command line as a whole: help, completion, errors and exit statuses."""

import errno
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from ramnet import CheckFailed, InputError, Network
from ramnet_cli import commands
from ramnet_cli.main import SECTIONS, app
from ramnet_cli.outputs import Outputs

COMMANDS = typer.main.get_command(app).commands


def test_commands_are_listed_in_the_order_of_use(ramnet):
    listed = re.findall(r"^│ (\w+)  ", re.sub(r"\x1b\[[\d;]*m", "", ramnet().out), re.MULTILINE)
    assert listed == [name for names in SECTIONS.values() for name in names]
    assert set(listed) == {module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__)}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example_that_parses(ramnet, name):
    assert "Example" in ramnet(name, "--help").out
    examples = re.findall(rf"ramnet {name}\b(.*)", COMMANDS[name].help.partition("Example")[2])
    assert examples
    for example in examples:
        COMMANDS[name].make_context(name, shlex.split(re.split(r" [>|]", example)[0]))


def test_trains_help_starts_with_a_few_options(ramnet):
    first, *others = re.sub(r"\x1b\[[\d;]*m", "", ramnet("train", "--help").out).split("╭─ ")[2:]
    flags = re.findall(r"^│ [* ]+(--[\w-]+)", first, re.MULTILINE)
    assert flags[:5] == ["--output", "--label", "--test", "--task", "--nodes"]
    assert len(flags) <= 12
    assert [panel.split()[0] for panel in others[:2]] == ["Signals:", "Images"]
    assert "<bool>" not in first


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-c", "from ramnet_cli.main import main; main()", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "pyarrow", "numba", "sklearn", "amaranth", "cocotb", "matplotlib", "jinja2"}


@pytest.mark.parametrize(("typed", "offered"), [("ramnet pre", "predict"), ("ramnet predict --sc", "--scores")])
def test_the_shell_can_complete_commands_and_options(ramnet, monkeypatch, typed, offered):
    monkeypatch.setenv("_RAMNET_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", typed)
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
    assert ramnet().out.split() == [offered]


def test_the_version(ramnet):
    assert re.fullmatch(r"ramnet \d+\.\d+\S*\n", ramnet("--version").out)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["predic"], "Did you mean 'predict'"),
        (["predict", "m"], "DATA"),
        (["predict", "m", "d", "--score"], "--scores"),
    ],
)
def test_a_usage_error_is_two_lines(ramnet, arguments, cause):
    first, second = ramnet(*arguments, status=2).err.splitlines()
    assert first.startswith("error: ")
    assert cause in first
    assert "--help" in second


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (InputError("bad"), 2, "error: bad\n"),
        (CheckFailed("mismatch"), 1, "error: mismatch\n"),
        (OSError(errno.ENOSPC, "No space left on device", "out.v"), 2, "error: out.v: No space left on device.\n"),
        (MemoryError(), 2, "error: out of memory. Use fewer rows, fewer columns or a smaller model.\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_a_failure_is_a_line_and_a_status(ramnet, monkeypatch, error, status, said):
    def fail(path):
        raise error

    monkeypatch.setattr(Network, "load", fail)
    assert ramnet("predict", "m", "d", status=status).err == said


def test_an_output_may_not_be_an_input_by_any_name(tmp_path):
    (data := tmp_path / "data.csv").write_text("precious")
    (tmp_path / "link").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    for output in data, tmp_path / "link", tmp_path / "hard", tmp_path / ".." / tmp_path.name / "data.csv":
        with pytest.raises(InputError, match="would replace the input"):
            Outputs(None, Path("absent"), data, force=True).check(output)
    Outputs(data, force=False).check(tmp_path / "new")
