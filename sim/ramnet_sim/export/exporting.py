"""`export_model`: the files of each format."""

from pathlib import Path
from typing import Any, Literal, get_args

from ramnet.errors import InputError
from ramnet.files import PathLike, write_files
from ramnet.network import Model, Network, as_network
from ramnet.network.columns import Table
from ramnet_hdl.options import Options
from ramnet_sim import samples
from ramnet_sim.export.c import c_files, dpi_files
from ramnet_sim.export.description import json_files
from ramnet_sim.export.vectors import vector_files
from ramnet_sim.shipped import Shipped
from ramnet_sim.vectors import check_settings, directed

Format = Literal["c", "dpi", "vectors", "json"]

DIRECTED_CLOCKS = 1_000_000
"""Unless the user asks for more, the directed vectors take about this many clocks at most."""


def export_model(
    network: Model, folder: PathLike, format: Format, X: Table | None = None, **settings: Any
) -> list[Path]:
    """Write the reference model for other benches and for firmware. docs/export.md describes the files.

    Parameters
    ----------
    network : Network, or a fitted estimator
    folder : path
    format : "c", "dpi", "vectors" or "json"
    X : array or DataFrame, optional
        For "vectors", raw columns to put before the directed vectors.
    **settings
        `rtl`, the folder of the core that the files go with, or else `options`, the `Options` of that core; and for
        "vectors", `max_directed` and `seed`.

    Returns
    -------
    list of Path
        The files written.

    Examples
    --------
    >>> from ramnet import BayesClassifier
    >>> model = BayesClassifier().fit([[0], [1]], ["no", "yes"])
    >>> [path.name for path in export_model(model, "out", "c", options=Options(name="door"))]
    ['door.c', 'door.h']
    """
    files = exported_files(as_network(network), format, X, **settings)
    write_files(folder, files)
    return [Path(folder, name) for name in files]


def exported_files(
    network: Network,
    format: Format,
    X: Table | None = None,
    *,
    rtl: PathLike | None = None,
    options: Options | None = None,
    max_directed: int | None = None,
    seed: int = 0,
) -> dict[str, str]:
    """The text of each file by name, to go with the core in the folder `rtl`, or else with one that has `options`.

    The vectors are the raw columns `X`, and then directed ones. docs/export.md says what the other formats take
    from the core.
    """
    if format not in get_args(Format):
        raise InputError(f"the format is {format!r}. Use {' or '.join(get_args(Format))}.")
    if format == "vectors":
        check_settings(seed, max_directed)
        return _vector_files(network, Shipped.of(network, rtl, options), X, max_directed, seed)
    if X is not None or max_directed is not None:
        raise InputError(
            f"the format {format} holds no samples. Drop DATA and --max-directed, or use --format vectors."
        )
    options = (options or Options()) if rtl is None else Shipped.of(network, rtl, options).manifest.options
    files = {"c": c_files, "dpi": dpi_files, "json": json_files}[format]
    return files(options.core_network(network), options)


def _vector_files(model: Network, core: Shipped, X: Table | None, limit: int | None, seed: int) -> dict[str, str]:
    size = samples.batch_size(model, core)
    batches = [] if X is None else list(samples.from_columns(model, core, X, size))
    if limit is None:
        limit = samples.directed_limit(core, DIRECTED_CLOCKS, size)
    if limit:
        made = directed(core.network, seed, limit)
        batches.append(samples.Vectors(made.integers, made.scores, "vector"))
    if not batches:
        raise InputError("there are no vectors, so the bench could not fail. Give DATA, or drop --max-directed 0.")
    return vector_files(core, batches)
