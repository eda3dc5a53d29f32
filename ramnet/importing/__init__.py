"""Models that were trained elsewhere, as a `Network`. See docs/how-to/import.md."""

from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet.importing.conversion import check_kept, check_share, convert
from ramnet.importing.files import read_model
from ramnet.network import Network
from ramnet.network.columns import Table

__all__ = ["from_catboost", "from_difflogic", "from_dwn", "from_json", "from_torchlogix"]

MIN_KEPT = 0.99


def from_catboost(
    path: PathLike, X: Table | None = None, *, entry_bits: int | None = None, min_kept: float = MIN_KEPT
) -> Network:
    """A CatBoost classifier or regressor, from `model.save_model(path, format="json")`.

    Parameters
    ----------
    path : path
    X : array or DataFrame, optional
        Rows like those that the model will see. The inputs' fixed point and the least entry width that keep the
        source's answers are chosen on them, and `notes["kept"]` is the share kept. Without them, inputs have 32 bits
        and entries 16.
    entry_bits : int, from 2 to 24, optional
        The width of the entries, in place of that choice.
    min_kept : float, default 0.99
        `CheckFailed` is raised if a smaller share of the answers on `X` is kept.

    Examples
    --------
    >>> import json, pathlib
    >>> age = {"feature_id": "age", "feature_index": 0, "flat_feature_index": 0}
    >>> split = {"split_type": "FloatFeature", "float_feature_index": 0, "border": 37.5}
    >>> trees = [{"splits": [split], "leaf_values": [1.25, 3.25]}]
    >>> model = {"features_info": {"float_features": [age]}, "oblivious_trees": trees}
    >>> _ = pathlib.Path("trees.json").write_text(json.dumps(model))
    >>> from_catboost("trees.json").predict([[37], [38]]).tolist()
    [1.25, 3.25]
    """
    return _from("CatBoost", path, X, entry_bits, min_kept)


def from_dwn(
    path: PathLike, X: Table | None = None, *, entry_bits: int | None = None, min_kept: float = MIN_KEPT
) -> Network:
    """A Differentiable Weightless Neural Network of `LUTLayer` layers, saved as docs/how-to/import.md shows.

    Parameters
    ----------
    path : path
        An .npz or a safetensors file.
    X, entry_bits, min_kept
        As for `from_catboost`. Only a last layer with `ste=False` has an entry width to choose.

    Examples
    --------
    >>> import numpy as np
    >>> layer = {"0.mapping": [[0], [0]], "0.luts": [[0.7, -0.2], [-0.4, 0.9]]}
    >>> np.savez("dwn.npz", layers=["LUTLayer", "GroupSum"], shape=[1], thresholds=[0.3], k=2, ste=True, **layer)
    >>> from_dwn("dwn.npz").predict([[0.25], [0.35]]).tolist()
    [0, 1]
    """
    return _from("DWN", path, X, entry_bits, min_kept)


def from_difflogic(path: PathLike, X: Table | None = None, *, min_kept: float = MIN_KEPT) -> Network:
    """A difflogic network of `LogicLayer` layers, saved as docs/how-to/import.md shows.

    Parameters
    ----------
    path : path
        An .npz or a safetensors file.
    X, min_kept
        As for `from_catboost`.

    Examples
    --------
    >>> import numpy as np
    >>> equal_and_unequal = {"0.indices": [[0, 0], [1, 1]], "0.weights": np.eye(16)[[9, 6]]}
    >>> np.savez("gates.npz", layers=["LogicLayer", "GroupSum"], shape=[2], k=2, **equal_and_unequal)
    >>> from_difflogic("gates.npz").predict([[1, 1], [0, 1]]).tolist()
    [0, 1]
    """
    return _from("difflogic", path, X, None, min_kept)


def from_torchlogix(path: PathLike, X: Table | None = None, *, min_kept: float = MIN_KEPT) -> Network:
    """A torchlogix network of `LogicDense` layers, saved as docs/how-to/import.md shows.

    Parameters
    ----------
    path : path
        An .npz or a safetensors file.
    X, min_kept
        As for `from_catboost`.

    Examples
    --------
    >>> import numpy as np
    >>> first_or_second = {"0.connections.indices": [[0, 0], [1, 1]], "0.luts": [[0, 0, 1, 1], [0, 1, 0, 1]]}
    >>> np.savez("gates.npz", layers=["LogicDense", "GroupSum"], shape=[2], k=2, **first_or_second)
    >>> from_torchlogix("gates.npz").predict([[1, 0], [0, 1]]).tolist()
    [0, 1]
    """
    return _from("torchlogix", path, X, None, min_kept)


def from_json(path: PathLike) -> Network:
    """The network that `ramnet export --format json` wrote, with the same scores and hash.

    Parameters
    ----------
    path : path

    Examples
    --------
    >>> from ramnet import Schema
    >>> from ramnet_sim import export_model
    >>> schema = Schema.uniform(2, ["no", "yes"], bits=1)
    >>> network = Network.from_arrays(schema, [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> [path] = export_model(network, "out", "json")
    >>> from_json(path).scores([[0, 1]]).tolist()
    [[0, 1]]
    """
    return _from("ramnet", path, None, None, MIN_KEPT)


def _from(library: str, path: PathLike, X: Table | None, entry_bits: int | None, min_kept: float) -> Network:
    check_share(min_kept)
    model = read_model(path)
    found = ["ramnet"] if isinstance(model, Network) else model.library.split(" and ")
    if library not in found:
        function = "from_json" if found == ["ramnet"] else f"from_{found[0].lower()}"
        raise InputError(f"{path} holds a model of {found[0]}, and not of {library}. Use {function}.")
    network = model if isinstance(model, Network) else convert(model, X, entry_bits)
    check_kept(network, min_kept)
    return network
