"""`export_model`: the files of each format."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from ramnet.errors import InputError
from ramnet.files import PathLike, write_files
from ramnet.network import Model, Network, as_network
from ramnet.network.columns import Table
from ramnet_hdl.options import Options
from ramnet_sim import samples
from ramnet_sim.expected import windowing_of
from ramnet_sim.export.c import c_files, dpi_files
from ramnet_sim.export.description import json_files
from ramnet_sim.export.update import update_files
from ramnet_sim.export.vectors import recording_files, vector_files
from ramnet_sim.recordings import port_recordings
from ramnet_sim.shipped import Shipped
from ramnet_sim.vectors import DEFAULT_LIMIT, check_settings, directed

Format = Literal["c", "dpi", "vectors", "json", "update"]

DIRECTED_CLOCKS = 1_000_000
"""Unless the user asks for more, the directed vectors take about this many clocks at most."""


def export_model(
    network: Model, folder: PathLike, format: Format, X: Table | None = None, **settings: Any
) -> list[Path]:
    """Write a model in a form that other testbenches and firmware can use. See docs/how-to/export.md.

    Parameters
    ----------
    network : Network or fitted estimator
        The model.
    folder : path
        Where the files go. It is made if it does not exist.
    format : {"c", "dpi", "vectors", "json", "update"}
        "c" is the model in C99, and "dpi" adds a SystemVerilog package that calls it. "vectors" is stimulus and
        expected results for `$readmemh`, with a self-checking testbench. "json" describes the whole model. "update" is
        the data that loads the model into a deployed reloadable core.
    X : array or DataFrame, optional
        For "vectors": your own samples, as raw columns, recordings or images. They come before the directed vectors,
        which ramnet makes up to reach the core's corner cases.
    **settings
        `rtl` is the folder of the generated core that the files should match; "update" needs it. If that core is
        reloadable, it may have been made from another model. Without `rtl`, `options` gives the core's `Options`.
        For "vectors", `max_directed` limits the directed vectors, and `seed` chooses them.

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
) -> Mapping[str, str | bytes]:
    """The contents of each file by name, to go with the core in the folder `rtl`, or else with one that has `options`.

    The vectors are the raw columns `X`, and then directed ones. docs/how-to/export.md says what the other formats take
    from the core.
    """
    if format not in get_args(Format):
        raise InputError(f"the format is {format!r}. Use {' or '.join(get_args(Format))}.")
    if format == "vectors":
        check_settings(seed, max_directed)
        if X is None and max_directed == 0:
            raise InputError("there are no vectors, so the bench could not fail. Give DATA, or drop --max-directed 0.")
        core = Shipped.of(network, rtl, options, may_load=True)
        if core.network.schema.image_shape:
            return _image_files(network, core, X, max_directed, seed)
        return (_recording_files if core.network.front_end else _vector_files)(network, core, X, max_directed, seed)
    if X is not None or max_directed is not None:
        raise InputError(
            f"the format {format} holds no samples. Drop DATA and --max-directed, or use --format vectors."
        )
    if format == "update":
        return update_files(network, rtl, options or Options())
    if rtl is None:
        options = (options or Options()).for_network(network)
    else:
        options = Shipped.of(network, rtl, options, may_load=True).manifest.options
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
        raise InputError("the data has no rows, so the bench could not fail. Give some, or drop --max-directed 0.")
    return vector_files(core, batches)


def _recording_files(model: Network, core: Shipped, X: Table | None, limit: int | None, seed: int) -> dict[str, str]:
    """The user's recordings; each directed window as a recording; and one of several hops, made from those windows."""
    recordings = [] if X is None else [each.steps for each in port_recordings(model, X)]
    if limit := _directed_windows(model, core, limit):
        windows = directed(model, seed, limit).integers
        _, window, n_channels = windows.shape
        hop = min(windowing_of(model.schema).hop, 4 * window)
        recordings += [*windows, np.resize(windows, (window + 2 * hop + 1, n_channels))]
    return recording_files(core, recordings)


def _image_files(model: Network, core: Shipped, X: Table | None, limit: int | None, seed: int) -> dict[str, str]:
    """The user's images and the directed ones. Each is a recording, which TLAST ends, but `plain` has no TLAST."""
    frames = core.manifest.frames
    if frames and (frames.framing == "video" or frames.scaling):
        cause = "takes larger frames" if frames.scaling else "has --framing video"
        raise InputError(
            f"the exported bench sends images of the model's size, each ended by TLAST, but this core {cause}. "
            "Check it with `ramnet verify`, or use a core without --framing video, --downscale and --frame-width."
        )
    images = [] if X is None else list(np.asarray(model.schema.convert(X).integers))
    if limit := _directed_windows(model, core, limit):
        images += list(np.asarray(directed(model, seed, limit).integers))
    if not images:
        raise InputError("the data has no images, so the bench could not fail. Give some, or drop --max-directed 0.")
    return recording_files(core, images if core.manifest.options.back_pressure else [np.concatenate(images)])


def _directed_windows(model: Network, core: Shipped, asked: int | None) -> int:
    if asked is not None:
        return asked
    return max(min(DIRECTED_CLOCKS // core.sample_clocks, samples.batch_size(model, core), DEFAULT_LIMIT), 4)
