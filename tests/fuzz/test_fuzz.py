"""The first cases of every fuzzing target, and the fuzzer's own judgement. `make fuzz` runs many more."""

import os
import warnings
from contextlib import contextmanager

import pytest

from ramnet import InputError
from tests.fuzz import cases
from tests.fuzz.__main__ import outcomes
from tests.fuzz.cases import run_case
from tests.fuzz.targets import TARGETS

N_CASES = 80


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_files_are_read_or_refused(name, tmp_path):
    with TARGETS[name](tmp_path) as case:
        ends = {number: run_case(case, name, number) for number in range(N_CASES)}
    assert {number: end for number, end in ends.items() if end.kind == "fault"} == {}
    # Hardly any damage leaves a model file's hash and checksum right.
    assert {end.kind for end in ends.values()} >= ({"refused"} if name == "model-bytes" else {"read", "refused"})


def refuse(message):
    raise InputError(message)


def spin():
    while True:
        pass


@pytest.mark.parametrize(
    ("action", "kind"),
    [
        (lambda: None, "read"),
        (lambda: refuse("the file is empty. Copy it again."), "refused"),
        (lambda: refuse("the file is empty.\nCopy it again."), "fault"),
        (lambda: int("x"), "fault"),
        (lambda: warnings.warn("overflow", RuntimeWarning, stacklevel=1), "fault"),
        (spin, "fault"),
    ],
)
def test_tracebacks_warnings_and_hangs_are_faults(monkeypatch, action, kind):
    monkeypatch.setattr(cases, "CPU_SECONDS", 0.2)
    assert run_case(lambda _: action(), "any", 0).kind == kind


def test_the_long_run_goes_on_after_a_crash(monkeypatch, tmp_path):
    @contextmanager
    def crashes_once(folder):
        def case(_):
            if not (folder / "crashed").exists():
                (folder / "crashed").touch()
                os._exit(1)

        yield case

    monkeypatch.setitem(TARGETS, "crash", crashes_once)
    assert [end[:2] for _, end in outcomes("crash", range(2), tmp_path)] == [("fault", "a crash"), ("read", "")]
