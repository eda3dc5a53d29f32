import os
import shutil

import pytest

from ramnet_boards import monitor
from tests.boards.links import small_network


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Hides any real programmer or Vivado. `install(name, script)` gives one a stand-in."""
    which = shutil.which

    def find(name, *arguments, **options):
        return which(
            tmp_path / name if name in ("iceprog", "openFPGALoader", "vivado") else name, *arguments, **options
        )

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    monkeypatch.setattr(shutil, "which", find)
    return install


@pytest.fixture
def small(tmp_path, monkeypatch):
    """The name of a small model's file, in a new working folder."""
    monkeypatch.chdir(tmp_path)
    small_network().save("small.ramnet")
    return "small.ramnet"


@pytest.fixture
def saying(monkeypatch):
    """`saying(bytes)` gives a port on which they arrive as soon as it is opened."""
    master, slave = os.openpty()
    open_port = monitor.open_port

    def saying(said):
        monkeypatch.setattr(monitor, "open_port", lambda name: (open_port(name), os.write(master, said))[0])
        return os.ttyname(slave)

    yield saying
    os.close(master), os.close(slave)
