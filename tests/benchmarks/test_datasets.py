"""The benchmarks fetch the sets that the data folder lacks. A local server stands in for every publisher."""

import functools
import hashlib
import http.server
import io
import threading
import zipfile
from urllib.parse import unquote

import numpy as np
import pooch
import pytest
import scipy.io
from sklearn.datasets import load_wine

from benchmarks import datasets, signals
from benchmarks.sources import RECIPES, checksums
from benchmarks.sources.downloads import UCI
from benchmarks.sources.signals import ACTIVITY, BEARING_FILES, BEARINGS
from ramnet import InputError

WINE = f"{UCI}/wine/wine.data"


@pytest.fixture(autouse=True)
def publish(tmp_path_factory, monkeypatch):
    """`publish(url, contents)` makes the local server answer for that address, and lists its checksum."""
    root, retrieve = tmp_path_factory.mktemp("server"), pooch.retrieve
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=root)

    def add(url, contents):
        path = root / unquote(url.removeprefix("https://"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
        monkeypatch.setitem(checksums.CHECKSUMS, url, hashlib.sha256(contents).hexdigest())
        return path

    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        local = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(
            pooch, "retrieve", lambda url, *more, **named: retrieve(local + url.partition("://")[2], *more, **named)
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield add
        server.shutdown()


def wine_file():
    """As the UCI repository has it, with the label first. scikit-learn's copy differs in a few cells."""
    X, y = load_wine(return_X_y=True)
    return "".join(f"{label + 1},{','.join(map(str, row))}\n" for row, label in zip(X, y, strict=True)).encode()


def test_a_missing_set_is_fetched_once_and_split(publish, tmp_path):
    served = publish(WINE, wine_file())
    X, y, X_test, y_test = datasets.load("uci-bthowen-split/wine", tmp_path)
    assert (X.shape, X_test.shape, set(y)) == ((119, 13), (59, 13), {1, 2, 3})
    assert (X_test.iloc[0, 0], y_test[0]) == (13.49, 3)  # The first test row of BTHOWeN's split.
    served.unlink()
    assert len(datasets.load("uci/wine", tmp_path).y_test) == 60
    assert sorted(path.name for path in tmp_path.iterdir()) == ["downloads", "uci", "uci-bthowen-split"]


def test_a_set_that_is_not_the_measured_one_is_noted(publish, tmp_path, monkeypatch, capsys):
    publish(WINE, wine_file())
    monkeypatch.setitem(
        checksums.DIGESTS, "uci/wine", checksums.digest(datasets.set_folder("uci/wine", tmp_path / "a"))
    )
    capsys.readouterr()
    datasets.load("uci/wine", tmp_path / "b")
    assert "differs" not in capsys.readouterr().err
    publish(WINE, wine_file().replace(b"14.23", b"14.24"))
    datasets.load("uci/wine", tmp_path / "c")
    assert "uci/wine differs" in capsys.readouterr().err


@pytest.mark.parametrize(("damage", "cause"), [("replace", "does not match"), ("remove", "404")])
def test_a_bad_download_is_refused_and_leaves_no_set(publish, tmp_path, damage, cause):
    served = publish(WINE, wine_file())
    if damage == "replace":
        served.write_bytes(wine_file()[:-20])
    else:
        served.unlink()
    with pytest.raises(InputError, match=rf"wine\.data could not be fetched.*{cause}"):
        datasets.load("uci/wine", tmp_path)
    assert not (tmp_path / "uci/wine").exists()


def test_activity_windows_lie_within_an_activity_and_are_split_by_subject(publish, tmp_path):
    steps = np.arange(3 * 600).reshape(600, 3)
    with zipfile.ZipFile(contents := io.BytesIO(), "w") as archive:
        archive.writestr("RawData/labels.txt", "1 1 5 11 202\n1 1 7 203 400\n1 1 4 401 527\n2 2 1 1 128\n")
        for recording in "exp01_user01", "exp02_user02":
            for sensor, step in ("acc", 1 / 720), ("gyro", -3.0543e-4):
                with archive.open(f"RawData/{sensor}_{recording}.txt", "w") as file:
                    np.savetxt(file, steps * step)
    publish(ACTIVITY, contents.getvalue())
    train, test, _ = signals.load("activity", tmp_path)
    assert np.asarray(train.X)[:, 0].tolist() == [[30, 31, 32, -30, -31, -32], [222, 223, 224, -222, -223, -224]]
    assert (train.y.tolist(), test.y.tolist(), test.groups.tolist()) == (["standing"] * 2, ["walking"], [2])


def test_bearings_test_on_the_highest_load(publish, tmp_path):
    for first in BEARING_FILES.values():
        for number in range(first, first + 4):
            scipy.io.savemat(contents := io.BytesIO(), {f"X{number:03}_DE_time": np.full((4200, 1), number / 256)})
            publish(f"{BEARINGS}/{number}.mat", contents.getvalue())
    train, test, _ = signals.load("bearings", tmp_path)
    assert set(np.asarray(train.X)[train.y == "IR007"].ravel()) == {105, 106, 107}
    assert set(np.asarray(test.X)[test.y == "IR007"].ravel()) == {108}
    assert set(train.y) == set(test.y) == set(BEARING_FILES)


def test_a_set_with_no_recipe_is_named(tmp_path):
    with pytest.raises(InputError, match=r"mass-spectra is not in .*, and cannot be fetched"):
        datasets.load("mass-spectra", tmp_path)


def test_the_readmes_sets_have_recipes_and_digests():
    from benchmarks.learned import EIGHT

    tables = [*EIGHT, *datasets.NOISY_TABLES, *datasets.REGRESSIONS, *datasets.ANOMALIES]
    assert {*tables, *datasets.IMAGES, "cifar10", "signals/activity", "signals/bearings"} <= set(RECIPES)
    assert set(RECIPES) == set(checksums.DIGESTS)
