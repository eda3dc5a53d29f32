"""NAME.json: what a bench, a driver or a user needs to know about NAME.v."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet.network import Array, Input, Schema
from ramnet.network.labels import label_array
from ramnet.network.packing import pack_samples
from ramnet.stages import Field as Field
from ramnet.stages import ResultLayout, Results, Value
from ramnet.stages.output import Task
from ramnet.windows import Windowing
from ramnet_hdl.edges import Pins, edge_type
from ramnet_hdl.frames import Frames
from ramnet_hdl.options import Options

FORMAT = "ramnet core 1"


@dataclass(frozen=True)
class Port:
    """A port of the top module."""

    name: str
    direction: Literal["input", "output"]
    width: int


@dataclass(frozen=True)
class BusLayout:
    """A sample or a result: its size without a last beat's padding, its beats, and its fields."""

    bytes: int
    beats: int
    fields: tuple[Field, ...]


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """A generated core's ports, timing and bit layouts. `generate` returns one, and `read` and `find` load one.

    Parameters
    ----------
    format : str
        The version of the file.
    name : str
        The top module's name.
    hash, schema_hash : str
        Of the model that was given, and of its input rules and classes; also where the core leaves out its encoder.
    latency : int
        Clocks from the edge that takes a sample's last beat to the edge that can take its result's first.
    interval : int
        Clocks from one sample to the next, when neither side waits.
    options : Options
        As given to `generate`.
    ports : tuple of Port
        The `name`, `direction` and `width` of each.
    classes : tuple
        The label of each class index. Only a classifier has any.
    task : {"classification", "regression", "anomaly"}
    answers : tuple
        The label of each decision: the classes and perhaps "unknown", or "normal" and "anomaly". Empty for regression.
    targets : tuple of str
        For regression, the name of the value in each score.
    fraction_bits : tuple of int
        For each target: its value is its score / 2**fraction_bits.
    result, sample : BusLayout
        The `bytes`, `beats` and `fields` of each.
    inputs : tuple of Input
        The rule that converts a column to each field of a sample.
    details : dict
        What is particular to the architecture.
    windowing : Windowing or None
        A stream core's `window`, `hop` and `rate`. Its `sample` is one time step, `interval` is the fewest clocks from
        step to step that it keeps up with, and `latency` is the most from a window's last step at that pace.

    Examples
    --------
    >>> from ramnet_hdl import generate
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> manifest = generate(network, "rtl", bus_width=64)
    >>> manifest.pack(network.integers([[0, 7], [5, 7]])).hex(" ", 8)
    '0007000000000000 0507000000000000'
    >>> results = manifest.unpack(bytes.fromhex("0100000000000000 0000000000000000"))
    >>> results.decisions.tolist(), manifest.predictions(results).tolist()
    ([1, 0], ['yes', 'no'])
    """

    format: str = FORMAT
    name: str
    hash: str
    schema_hash: str
    latency: int
    interval: int
    options: Options
    ports: tuple[Port, ...]
    classes: tuple[Any, ...]
    task: Task = "classification"
    answers: tuple[Any, ...] = ()
    targets: tuple[str, ...] = ()
    fraction_bits: tuple[int, ...] = ()
    result: BusLayout
    sample: BusLayout
    inputs: tuple[Input, ...]
    details: dict[str, Any]
    windowing: Windowing | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "answers", self.answers or self.classes)  # Release 0.1.0 wrote only the classes.
        if len(self.fraction_bits) != len(self.targets):
            raise ValueError("it needs fraction bits for each target")

    @property
    def title(self) -> str:
        """What the core is, in words."""
        return {"classification": "a classifier", "regression": "a regressor", "anomaly": "an anomaly detector"}[
            self.task
        ]

    @property
    def pins(self) -> Pins:
        """Which port is the clock, which the reset and at what level, and the role of each of the others."""
        return edge_type(self.options).pins_for(self.options)

    @cached_property
    def frames(self) -> Frames | None:
        """For images: the `framing`, `height` and `width` of the frames on the bus, and their `scaling`, if any."""
        return Frames.of(self.windowing, self.options)

    @property
    def sample_stride(self) -> int:
        """The bytes that a sample takes on the bus, with the padding of its last beat."""
        return self._stride(self.sample, self.options.sample_width)

    @property
    def result_stride(self) -> int:
        """The bytes that a result takes on the bus, with the padding of its last beat."""
        return self._stride(self.result, self.options.result_width)

    def _stride(self, layout: BusLayout, bus_width: int | None) -> int:
        return layout.beats * bus_width // 8 if bus_width else layout.bytes

    @cached_property
    def _schema(self) -> Schema:
        return Schema(self.inputs)

    def pack(self, integers: ArrayLike) -> bytes:
        """The bytes to send to the core for some samples, each padded with zeros to whole beats.

        Parameters
        ----------
        integers : array of shape (samples, inputs), or (inputs,) for one sample
            The port's integers, as `network.integers(X)` gives them. A core without an encoder takes bits.
            A stream core takes a recording of (steps, channels), as `network.schema.convert_rows(X)` gives it.
            Images may also be (..., height, width, channels).

        Returns
        -------
        bytes
            `sample_stride` bytes for each sample. The first is the lowest byte of the first beat.

        Raises
        ------
        InputError
            If the number of inputs is wrong, or a value is no integer that its input can carry.
        """
        rows, count = _as_rows(integers), len(self.inputs)
        if self.frames and rows.ndim > 2 and rows.shape[-1] == count:
            rows = rows.reshape(-1, count)
        if rows.ndim != 2 or rows.shape[1] != count:
            what = "integers" if self.options.encoder else "bits"
            source = "network.integers(X)" if self.options.encoder else "network.trace(X).bits[:, network.used_bits]"
            raise InputError(
                f"{self.name} takes {count} {what} for each sample, but the array's shape is {rows.shape}. "
                f"Give `{source}`."
            )
        packed = pack_samples(self._schema, rows)
        return np.pad(packed, [(0, 0), (0, self.sample_stride - packed.shape[1])]).tobytes()

    def unpack(self, data: bytes | bytearray | memoryview | Array) -> Results:
        """The results in the bytes that the core sent.

        Parameters
        ----------
        data : bytes, or any other buffer
            `result_stride` bytes for each result. An array, such as a DMA buffer, is read as it lies in memory.

        Returns
        -------
        Results
            The arrays `decisions` (indices into `answers`), `errors` and `scores`. `scores` is None unless the core
            has them on its port. Where `errors` is set, the other two mean nothing.

        Raises
        ------
        InputError
            If the bytes end inside a result, or cannot be results of this core.
        """
        try:
            octets = np.frombuffer(memoryview(data).tobytes(), dtype=np.uint8)  # type: ignore[arg-type]
        except TypeError:
            raise InputError(f"results to unpack must be bytes, not {type(data).__name__}. Join them first.") from None
        if len(octets) % self.result_stride:
            raise InputError(
                f"each result of {self.name} takes {self.result_stride} bytes on the bus, and {len(octets):,} bytes "
                "are not a whole number of them. Give every beat of each result, with its padding."
            )
        rows = octets.reshape(-1, self.result_stride)
        layout = ResultLayout(self.result.fields)
        results, n_decisions = layout.unpack(rows), max(len(self.answers), 1)
        for cause, wrong in (
            ("its padding is not zero", layout.has_stray_bits(rows)),
            (
                f"its {'class index' if self.classes else 'decision'} is not below {n_decisions}",
                results.decisions >= n_decisions,
            ),
        ):
            if wrong.any():
                raise InputError(
                    f"result {wrong.argmax()} cannot be from {self.name}: {cause}. "
                    "Check that the manifest is this core's, and that the bytes start at a result's first beat."
                )
        return results

    def predictions(self, results: Results) -> Array:
        """What `network.predict` gives for the samples of these results.

        Parameters
        ----------
        results : Results
            As `unpack` gives them.

        Returns
        -------
        array
            A label for each result. For regression, floats in the targets' own units: (results,) for one target, and
            (results, targets) for several.

        Raises
        ------
        InputError
            If a result is flagged, since it has no answer.
        """
        if results.errors.any():
            raise InputError(
                f"result {results.errors.argmax()} is flagged, so it has no answer. "
                "Leave out the results where `errors` is set."
            )
        if self.task != "regression":
            return np.take(label_array(self.answers), results.decisions)
        assert results.scores is not None
        values = Value(self.fraction_bits).values(results.scores)
        return values[:, 0] if len(self.targets) == 1 else values

    def to_json(self) -> str:
        """The text of NAME.json."""
        return msgspec.json.format(msgspec.json.encode(self), indent=2).decode() + "\n"

    def port(self, name: str) -> Port:
        """The port with this name."""
        return next(port for port in self.ports if port.name == name)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """The manifest in this file."""
        try:
            manifest = msgspec.json.decode(Path(path).read_bytes(), type=cls)
            if manifest.format != FORMAT or manifest.name != manifest.options.name:
                raise ValueError(f"it is not in the format {FORMAT!r}")
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}. Write it with `ramnet generate`.") from error
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise InputError(f"{path} is not a core's manifest: {error}. Run `ramnet generate` again.") from error
        return manifest

    @classmethod
    def find(cls, folder: PathLike, name: str | None = None) -> Self:
        """The manifest of the core NAME in a folder, or of the only core there."""
        folder = Path(folder)
        if name is None:
            names = sorted(path.stem for path in folder.glob("*.json") if path.with_suffix(".v").is_file())
            if not names:
                raise InputError(f"there is no NAME.v with its NAME.json in {folder}. Run `ramnet generate` first.")
            if len(names) > 1:
                raise InputError(f"{folder} holds several cores: {', '.join(names)}. Choose one with --name.")
            name = names[0]
        manifest = cls.read(folder / f"{name}.json")
        if manifest.name != name:
            raise InputError(f"{name}.json describes a core named {manifest.name}. Generate it with --name {name}.")
        return manifest


def _as_rows(integers: ArrayLike) -> Array:
    """An array with a row for each sample. NumPy alone would make floats of a list with -1 and 2**63 in it."""
    rows = np.array(integers, dtype=object, ndmin=2) if isinstance(integers, list | tuple) else np.atleast_2d(integers)
    if rows.dtype == object and not all(isinstance(value, int | np.integer | np.bool_) for value in rows.flat):
        raise InputError("samples to pack must be rows of integers, all of one length. Use `network.integers(X)`.")
    return rows
