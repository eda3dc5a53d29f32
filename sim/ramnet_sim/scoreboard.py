"""A scoreboard for any bench: it holds the model's answers in order, and knows nothing of buses or simulators."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from ramnet.data import Recordings
from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet.network import Array, Model, Network, as_network
from ramnet.network.columns import Table
from ramnet.network.packing import pack_samples, sample_bytes, unpack_samples
from ramnet.network.trace import Trace
from ramnet.stages import BestCluster, Bleaching, Results
from ramnet.stages.result import WORD_BITS
from ramnet.windows import Windows
from ramnet_hdl.manifest import Manifest
from ramnet_sim.expected import due_results, windowing_of
from ramnet_sim.frames import Marks, as_frame, marks_of, port_images, tracker_for
from ramnet_sim.port_values import Mismatch as Mismatch
from ramnet_sim.port_values import as_bytes_or_integer, as_integer, bits_of, from_bits, is_frame, is_logic, value_of
from ramnet_sim.recordings import from_integers, port_recordings, windows_of
from ramnet_sim.wording import describe_result

SHOWN = 64
"""A trace shows this many values of each stage."""


class _Expected(NamedTuple):
    name: str
    integers: Array | None
    """None for a frame that ended early."""
    decision: int
    scores: list[int]


class Scoreboard:
    """Checks a core's results against its model, in a testbench of your own.

    Call `expect` with the samples that go in, and `check` or `check_packed` with each result that comes out, in order.
    End with `finish`. A wrong result raises `Mismatch`, whose message shows the sample's values after every stage.
    It knows nothing of buses or simulators, so it works with any testbench in Python.

    For a signal, give it recordings or single time steps, and it expects a result for every window that they complete.
    For images, give it frames or single pixels. With a manifest, it follows the core's framing and scaling.

    Parameters
    ----------
    network : Network or fitted estimator
        The model that the core should equal.
    manifest : Manifest or path, optional
        The NAME.json of a generated core. With it, samples and results are exactly the bus's bytes, by
        `Manifest.pack` and `Manifest.unpack`. Without it, samples are not padded to beats, and a result that is long
        enough for the scores is taken to have them.

    Attributes
    ----------
    network : Network
        The part of the model that is in the core: all of it, unless the core was generated without its encoder.
    checked : int
        The number of results that have passed.

    Examples
    --------
    >>> from ramnet import Schema
    >>> xor = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> scoreboard = Scoreboard(xor)
    >>> [sample.hex() for sample in scoreboard.expect([[0, 7], [5, 7]])]
    ['0007', '0507']
    >>> scoreboard.check(1, scores=[0, 1])
    >>> scoreboard.check_packed(bytes(4))
    >>> scoreboard.finish()
    """

    def __init__(self, network: Model, manifest: Manifest | PathLike | None = None) -> None:
        self._model = self.network = as_network(network)
        self._manifest = manifest if isinstance(manifest, Manifest | None) else Manifest.read(manifest)
        if self._manifest:
            self.network = self._manifest.options.core_network(self._model)
            own = self.network.schema.inputs, self.network.answers, self.network.schema.targets
            if own != (self._manifest.inputs, self._manifest.answers, self._manifest.targets):
                raise InputError(
                    f"the model's inputs or answers are not those of {self._manifest.name}. "
                    "Give the model that the core was made from, or one trained with --like."
                )
        self.checked = 0
        self._sent = 0
        self._queue: deque[_Expected] = deque()
        self._recording = self._steps_seen = 0
        self._recent_steps = np.zeros((0, len(self.network.schema.inputs)), dtype=self.network.schema.dtype)
        self._frames, self._recent_pixels = tracker_for(self._manifest), list[Array]()

    @property
    def pending(self) -> int:
        """The number of samples whose results have not come yet."""
        return len(self._queue)

    def expect(self, X: Table | Recordings) -> list[bytes]:
        """Expect rows of raw columns. Returns each as the port carries it, lowest byte first.

        For a signal it takes and returns recordings. Each ends with TLAST, but on a `plain` core they run on until a
        `reset`. For a model that convolves it takes images, and returns frames. If the core scales, give its frames,
        or else images, for which it makes up frames.
        """
        if self._manifest and self._manifest.frames:
            images = port_images(self._model, self._manifest.frames, cast(Table, X))
            rng = np.random.default_rng(self._sent)
            return [self._expect_recording(as_frame(self._manifest, each.steps, rng)) for each in images]
        if self.network.front_end:
            return [self._expect_recording(each.steps) for each in port_recordings(self._model, X)]
        if isinstance(X, Recordings):
            X = windows_of(X, windowing_of(self._model.schema))
        integers = self._model.integers(X)
        if self._manifest and self.network is not self._model:
            integers = self._manifest.options.core_integers(self._model, integers)
        return self.expect_integers(integers)

    def expect_integers(self, integers: Array) -> list[bytes]:
        """Like `expect`, but for (samples, inputs) integers that are already converted, as the port carries them.

        Those of a signal are one recording of (steps, channels), or (recordings, steps, channels).
        """
        if self.network.front_end:
            return [self._expect_recording(each.steps) for each in from_integers(self.network.schema, integers)]
        packed = self._pack(integers)
        self._expect(unpack_samples(self.network.schema, packed))
        return [row.tobytes() for row in packed]

    def _pack(self, integers: Array) -> Array:
        if self._manifest:
            return np.frombuffer(self._manifest.pack(integers), np.uint8).reshape(-1, self._manifest.sample_stride)
        return pack_samples(self.network.schema, integers)

    def expect_packed(self, sample: Any, *, last: Any = None, first: Any = None) -> None:
        """Expect one sample, or one time step and its TLAST, as a monitor saw it on the port. Padding is ignored.

        It may be bytes, an integer, or cocotb's signal, value or `AxiStreamFrame`. A frame has TLAST unless `last`
        says otherwise. With a manifest, it may hold several samples or steps. For video, `first` is the TUSER of its
        first pixel; an `AxiStreamFrame` brings its own.
        """
        size = sample_bytes(self.network.schema)
        last = is_frame(sample) if last is None else bool(as_integer(last, "TLAST"))
        data = as_bytes_or_integer(sample, "the sample")
        if isinstance(data, int):
            data = (data % (1 << 8 * size)).to_bytes(size, "little")
        if len(data) < size:
            raise InputError(f"a sample has {size} bytes, not {len(data)}. Use `expect_error` for a short frame.")
        stride = min(self._manifest.sample_stride, len(data)) if self._manifest else len(data)
        if len(data) % stride:
            raise InputError(
                f"{len(data)} bytes are not whole samples of {stride}. Use `expect_error` for the short end of a frame."
            )
        integers = unpack_samples(self.network.schema, np.frombuffer(data, np.uint8).reshape(-1, stride)[:, :size])
        if self._frames:
            marks = Marks(np.zeros(len(integers), dtype=bool), np.zeros(len(integers), dtype=bool))
            marks.lasts[-1] = last
            if first is not None:
                marks.firsts[0] = as_integer(first, "TUSER")
            elif is_frame(sample):
                marks.firsts[:] = np.resize(np.asarray(sample.tuser or 0), len(data))[::stride]
            self._expect_pixels(integers, marks)
        elif self.network.front_end:
            self._expect_steps(integers, last)
        else:
            self._expect(integers)

    def expect_error(self) -> None:
        """Expect the flagged result of a frame that ended inside a sample, or inside a time step."""
        if self._frames:
            self._expect_pixels(np.zeros((1, len(self.network.schema.inputs)), dtype=int), marks_of(None, 1), [0])
            return
        name = f"the end of recording {self._recording}" if self.network.front_end else f"sample {self._sent}"
        self._queue.append(_Expected(name, None, 0, [0] * self.network.n_scores))
        self._sent += 1
        self._end_recording()

    def _expect(self, integers: Array) -> None:
        names = [f"sample {self._sent + index}" for index in range(len(integers))]
        self._push(names, integers, self.network.reference_scores(integers))

    def _expect_recording(self, steps: Array) -> bytes:
        if self._manifest and self._frames:
            self._expect_pixels(steps, marks_of(self._manifest.frames, len(steps)))
        else:
            self._expect_steps(steps, last=self._manifest is None or "in_last" in self._manifest.pins.streams)
        return self._pack(steps).tobytes()

    def _expect_pixels(self, pixels: Array, marks: Marks, cut_short: Sequence[int] = ()) -> None:
        """More pixels for a core whose frames are marked."""
        assert self._frames and self._manifest and self._manifest.frames
        frames, due = self._manifest.frames, self._frames.feed(marks, cut_short)
        self._recent_pixels.append(pixels)
        if not len(due.ends):
            return
        seen = np.concatenate(self._recent_pixels)
        self._recent_pixels = [seen[-frames.n_pixels :]]
        for stop, flagged in zip(due.ends + 1 + len(seen) - len(pixels), due.flagged, strict=True):
            if flagged:
                self._queue.append(_Expected(f"image {self._sent}", None, 0, [0] * self.network.n_scores))
                self._sent += 1
                continue
            frame = seen[None, stop - frames.n_pixels : stop]
            image = frames.scaling.apply_to_pixels(frame) if frames.scaling else frame
            self._push([f"image {self._sent}"], image, self.network.reference_scores(image))

    def _expect_steps(self, steps: Array, last: bool) -> None:
        """More steps of the current recording. `last` says whether they end it."""
        windowing = windowing_of(self.network.schema)
        window, lasts = windowing.window, np.append(np.zeros(len(steps) - 1), last)
        due = due_results(windowing, lasts, steps_before=self._steps_seen)
        signal, starts = np.vstack([self._recent_steps, steps]), due.ends[~due.flagged] - window + 1
        if len(starts):
            names = [
                f"the window at step {self._steps_seen + start} of recording {self._recording}" for start in starts
            ]
            if windowing.image:
                names = [f"image {self._sent + index}" for index in range(len(starts))]
            windows = Windows(signal, starts + len(self._recent_steps), window)
            scores = self.network.reference_scores(cast(Array, windows))
            self._push(names, [signal[start : start + window] for start in windows.starts], scores)
        self._recent_steps, self._steps_seen = signal[-window:], self._steps_seen + len(steps)
        if due.flagged.any():
            self.expect_error()
        elif last:
            self._end_recording()

    def _end_recording(self) -> None:
        self._recording, self._steps_seen, self._recent_steps = self._recording + 1, 0, self._recent_steps[:0]

    def _push(self, names: Sequence[str], samples: Iterable[Array], scores: Array) -> None:
        decisions = self.network.output.apply(scores).tolist()
        self._queue.extend(map(_Expected, names, samples, decisions, scores.tolist()))
        self._sent += len(names)

    def check(self, decision: Any = None, scores: Any = None, *, error: Any = False) -> None:
        """Check the next result by its decision (an index into the model's `answers`), its scores, or both.

        Each may be an integer, or cocotb's signal or value. `scores` is a list of those, or one vector that has them
        side by side, the first lowest. cocotb's values are read as signed if any of the model's scores can be negative.
        """
        error = bool(as_integer(error, "the error flag"))
        if decision is None and scores is None and not error:
            raise InputError("there is nothing to check. Give the decision, the scores, or both.")
        if scores is None and not error and self.network.task == "regression":
            raise InputError("a regression's decision is always 0, so it checks nothing. Give the scores.")
        decision = None if decision is None else as_integer(decision, "the decision")
        self._judge(decision, None if scores is None else self._read_scores(value_of(scores)), error)

    def _read_scores(self, scores: Any) -> list[int]:
        signed, count = self.network.score_range[0] < 0, self.network.n_scores
        if not is_logic(scores):
            listed = scores if np.iterable(scores) else [scores]
            return [as_integer(score, "a score", signed=signed) for score in listed]
        bits = bits_of(scores, "a score")
        size, rest = divmod(len(bits), count)
        if rest:
            raise InputError(f"{len(bits)} bits are not {count} scores of one width. Give a list of the scores.")
        return [from_bits(bits[stop - size : stop], signed) for stop in range(len(bits), 0, -size)]

    def check_packed(self, result: Any) -> None:
        """Check the next result as the port carries it, with or without scores. Its padding must be zero.

        It may be bytes, an integer, or cocotb's signal, value or `AxiStreamFrame`. With a manifest, it may hold several
        results. Without one, an integer has no width, so a classifier's scores count only if one of them is not 0.
        """
        data, manifest = as_bytes_or_integer(result, "the result"), self._manifest
        if isinstance(data, int):
            data = self._integer_as_bytes(data)
        fields = _unpack_exactly(manifest, data) if manifest else self._unpack_by_length(data)
        for index, (decision, error) in enumerate(zip(fields.decisions.tolist(), fields.errors.tolist(), strict=True)):
            self._judge(decision, None if fields.scores is None else fields.scores[index].tolist(), error)

    def _integer_as_bytes(self, result: int) -> bytes:
        size = self.network.result_layout(with_scores=result >> WORD_BITS != 0).bytes
        size = self._manifest.result_stride if self._manifest else size
        if not -1 << 8 * size - 1 <= result < 1 << 8 * size:
            raise Mismatch(f"a result has {size} bytes, but {result:#x} has more.")
        return result.to_bytes(size, "little", signed=result < 0)

    def _unpack_by_length(self, result: bytes) -> Results:
        layout = self.network.result_layout(with_scores=True)
        if len(result) < layout.bytes:
            layout = self.network.result_layout(with_scores=False)
        if len(result) < layout.bytes:
            raise Mismatch(f"a result has at least {layout.bytes} bytes, but this one has {len(result)}.")
        row = np.frombuffer(result, dtype=np.uint8)[None]
        if layout.has_stray_bits(row)[0]:
            raise Mismatch(
                f"the padding of the result {result.hex(' ', -4)} is not zero. "
                "For a frame of several results, give the scoreboard a manifest."
            )
        return layout.unpack(row)

    def _judge(self, decision: int | None, scores: list[int] | None, error: bool) -> None:
        if not self._queue:
            given = describe_result(self.network, decision, scores, error)
            raise Mismatch(f"a result came ({given}), but no sample is waiting for one.")
        name, integers, right_decision, right_scores = self._queue.popleft()
        right_error = integers is None
        if decision not in (None, right_decision) or scores not in (None, right_scores) or error != right_error:
            sample = "window" if self.network.front_end else "sample"
            fault = "The frame has the wrong size." if self._frames else f"The frame ended inside this {sample}."
            lines = [
                f"{name} differs.",
                f"model:     {describe_result(self.network, right_decision, right_scores, right_error)}",
                f"core:      {describe_result(self.network, decision, scores, error)}",
                fault if integers is None else explain(self.network, integers),
            ]
            raise Mismatch("\n".join(lines))
        self.checked += 1

    def reset(self) -> None:
        """Forget the samples in flight, and the steps of an unfinished window, as a core does at reset."""
        self._queue.clear()
        self._frames, self._recent_pixels = tracker_for(self._manifest), []
        if self._steps_seen:
            self._end_recording()

    def finish(self) -> None:
        """End the test. Raise `Mismatch` if a result is missing, or if none was checked."""
        if self._queue:
            raise Mismatch(f"{self.pending} of the results never came, from that of {self._queue[0].name} on.")
        if not self.checked:
            raise Mismatch("no result was checked.")


def _unpack_exactly(manifest: Manifest, result: bytes) -> Results:
    if not result or len(result) % manifest.result_stride:
        raise Mismatch(f"a result has {manifest.result_stride} bytes on this bus, but this one has {len(result)}.")
    try:
        return manifest.unpack(result)
    except InputError as error:
        raise Mismatch(f"the core gave {result.hex(' ', -4)}, and {error}") from None


def explain(network: Network, integers: Array) -> str:
    """The trace of one sample's port integers as text, a line for each stage."""
    trace = network.trace_integers(np.asarray(integers)[None])
    lines = [("integers", _listed(trace.integers[0].ravel().tolist()))]
    for stage, _, outputs in trace.steps[:-1]:
        if stage.gives == "scores":
            lines += _explain_scores(network, trace)
        else:
            separator = "" if stage.gives in ("bits", "hidden") else " "
            lines.append((stage.gives, _listed(outputs[0].tolist(), separator)))
    return "\n".join(f"{title + ':':<10} {text}" for title, text in lines)


def _explain_scores(network: Network, trace: Trace) -> Iterator[tuple[str, str]]:
    yield "addresses", _listed(trace.addresses[0].tolist())
    for index, bias in enumerate(network.bias[:SHOWN].tolist()):
        is_a_class = index < len(network.classes) and not isinstance(network.output, Bleaching | BestCluster)
        title = f"class {index}" if is_a_class else network.score_names[index]
        votes = [f"{node}:{vote:+}" for node, vote in enumerate(trace.votes[0, :, index].tolist()) if vote]
        yield title, f"{trace.scores[0, index]} from bias {bias} and node:vote {_listed(votes) or 'none'}"


def _listed(values: Sequence[object], separator: str = " ") -> str:
    rest = f" … ({len(values):,} in all; `network.trace` has the rest)" if len(values) > SHOWN else ""
    return separator.join(map(str, values[:SHOWN])) + rest
