"""The tutorials for a table and a camera do what they say, and so does the README."""

import re
import shlex

import pytest

from tests.pages import blocks


@pytest.fixture
def follow(ramnet, tmp_path, monkeypatch):
    """Does what a page says, and returns all that its commands printed."""
    monkeypatch.chdir(tmp_path)

    def run(page):
        printed = ""
        for language, text in blocks(page):
            if language == "python":
                exec(text, {})
                continue
            for line in text.splitlines():
                result = ramnet(*shlex.split(line, comments=True)[1:])
                printed += result.err + result.out
        return printed

    return run


def assert_accurate_and_exact(printed):
    assert float(re.search(r"(?m)^accuracy +([\d.]+)%", printed)[1]) > 90
    assert re.search(r"mismatches +0\n", printed)


def test_the_table_tutorial_runs_and_then_the_page_on_the_learned_method(follow):
    printed = follow("table.md")
    [(_, understood)] = blocks("table.md", "text")
    assert printed.startswith(understood)
    assert_accurate_and_exact(printed)
    assert "proved" in printed
    assert "accuracy" in follow("learned.md")


def test_the_camera_tutorial_runs(follow):
    printed = follow("camera.md")
    assert_accurate_and_exact(printed)
    assert "video framing, frames 64 wide and 48 high, scaled down by 3" in printed


def test_the_readmes_commands_are_those_that_the_sensor_tutorial_runs():
    [(_, commands)] = blocks("README.md")
    tutorial = "".join(text for _, text in blocks("sensor.md", "sh"))
    assert set(commands.splitlines()) <= set(tutorial.splitlines())
