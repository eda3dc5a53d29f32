"""Which benchmarks `make bench` runs, and in which environment."""

import subprocess
import sys
from importlib import import_module

import pytest

from benchmarks.__main__ import HEADLINE, WITH_DATA, WITH_PEERS, WITHOUT_DATA, main
from tests.pages import PAGES, page_text


@pytest.fixture
def commands(monkeypatch):
    """The commands that were started. Those that name `area` fail."""
    started = []

    def call(command, **_):
        started.append(list(map(str, command)))
        return int("benchmarks.area" in command)

    monkeypatch.setattr(subprocess, "call", call)
    return started


def test_the_headline_needs_no_peers_and_goes_on_after_a_failure(commands):
    with pytest.raises(SystemExit, match=r"These failed: area\."):
        main("here")
    assert commands == [
        [sys.executable, "-m", f"benchmarks.{name}", "here", *parts] for name, parts in HEADLINE.items()
    ]


def test_only_a_benchmark_with_peers_gets_their_environment(commands):
    main("here", "noise", "wisard")
    plain, make, with_peers = commands
    assert plain == [sys.executable, "-m", "benchmarks.noise"]
    assert (make[0], make[-1]) == ("make", ".venv-bench/installed")
    assert with_peers[0].endswith(".venv-bench/bin/python")


def test_the_others_import_without_peers():
    for name in {*WITH_DATA, *WITHOUT_DATA} - set(WITH_PEERS) | set(HEADLINE):
        import_module(f"benchmarks.{name}")


def test_every_benchmark_backs_a_page_and_is_listed():
    pages, index = "".join(page.read_text() for page in PAGES), page_text("benchmarks.md")
    names = WITH_DATA + WITHOUT_DATA
    assert [name for name in names if f"benchmarks.{name}" not in pages or f"`{name}`" not in index] == []
