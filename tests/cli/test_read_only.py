"""A read-only installation with no home folder, as in a container."""

import os
import subprocess
import sys

PROGRAM = """
import numba
from ramnet import Network
from ramnet.engine.simd import scratch
from ramnet_cli.main import main

assert isinstance(scratch._cache, numba.core.caching.NullCache)
try:
    main(["train", "data.csv", "-o", "model", "--method", "bayes"])
except SystemExit as stop:
    assert not stop.code
print(*Network.load("model").predict([[3], [200]]))
"""


def test_training_and_predicting_need_no_cache(tmp_path):
    values = [value * 37 % 256 for value in range(100)]
    (tmp_path / "data.csv").write_text("x,label\n" + "".join(f"{x},{'high' if x > 127 else 'low'}\n" for x in values))
    # Permissions would not stop root, but no folder can be made below a file. numba may then look only in the home.
    nowhere = str(tmp_path / "data.csv")
    environment = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "RAMNET_CACHE")}
    environment |= {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, "NUMBA_CACHE_LOCATOR_CLASSES": "UserWideCacheLocator"}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("low high\n")
