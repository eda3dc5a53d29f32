"""What every core looks like from inside: Amaranth streams, with no bus names."""

from dataclasses import replace
from typing import Any, NamedTuple

from amaranth import Cat, Const, Shape, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ramnet.errors import LimitError
from ramnet.integers import width
from ramnet.network import Network, Schema
from ramnet.network.packing import sample_bytes
from ramnet.stages import ResultLayout
from ramnet.stages.result import WORD_BITS
from ramnet_hdl.options import MAX_SIGNAL_BITS, Options

REGISTER_BITS = 32
USER_BITS = 16
"""The width of the label that goes with a sample into a trainable core."""


class Beats(NamedTuple):
    """A sample or a result on the bus: `n_beats` beats of `bits` bits."""

    bits: int
    n_beats: int

    @property
    def stride(self) -> int:
        """The bytes that they take on the bus, padding included."""
        return self.bits * self.n_beats // 8


def sample_beats(schema: Schema, options: Options) -> Beats:
    return _beats(sample_bytes(schema), options.sample_width)


def result_beats(network: Network, options: Options) -> Beats:
    return _beats(network.result_layout(with_scores=options.scores).bytes, options.result_width)


def _beats(n_bytes: int, beat_bits: int | None) -> Beats:
    bits = beat_bits or 8 * n_bytes
    return Beats(bits, -(-8 * n_bytes // bits))


def sample_layout(schema: Schema, *, video: bool = False) -> data.StructLayout:
    """A whole packed sample. `last` and `error` pass through to its result. In `video`, `first` starts a frame."""
    members = {"data": 8 * sample_bytes(schema), "last": 1, "error": 1}
    return data.StructLayout(members | {"first": 1} if video else members)


def beat_layout(schema: Schema, options: Options) -> data.StructLayout:
    """Beat number `index` of a sample. `end` marks the sample's final beat, and `error` one that came too soon."""
    bits, beats = sample_beats(schema, options)
    user_bits = USER_BITS if options.labelled else 0
    return data.StructLayout({"data": bits, "index": range(beats), "end": 1, "last": 1, "error": 1, "user": user_bits})


def result_payload(network: Network, score_shape: Shape, options: Options) -> data.StructLayout:
    """`scores` is empty unless the options ask for them. With `error`, the decision and the scores mean nothing."""
    [(lowest, highest)] = network.ranges[-1]
    scores = data.ArrayLayout(score_shape, network.n_scores if options.scores else 0)
    return data.StructLayout({"decision": range(lowest, highest + 1), "last": 1, "error": 1, "scores": scores})


def constant_scores(network: Network, options: Options) -> dict[int, int]:
    """The scores that never change in this core, by index: an alarm's threshold, or that of a class with no node."""
    ranges = [] if options.writable else network.score_ranges
    return {index: lowest for index, (lowest, highest) in enumerate(ranges) if lowest == highest}


def varying_result_bits(network: Network, options: Options) -> int:
    """The bits of a `result_payload` that take room in a queue."""
    shape = score_shape(*network.score_range)
    n_constant = len(constant_scores(network, options)) if options.scores else 0
    return int(result_payload(network, shape, options).size - n_constant * shape.width)


def register_port(address_bits: int) -> wiring.Signature:
    """Access to 32-bit registers, as a bus adapter sees it: the streams `requests` and `responses`.

    1. `address` counts bytes. `data` and `byte_enables` matter only with `write`.
    2. Each request gets one response, two or more clocks later. No request is taken until that has been taken.
    3. A request that has not been taken may still be changed or withdrawn.
    4. With `error`, nothing was changed. Otherwise a read's response has the register in `data`.
    """
    request = {"write": 1, "address": address_bits, "data": REGISTER_BITS, "byte_enables": REGISTER_BITS // 8}
    response = {"data": REGISTER_BITS, "error": 1}
    return wiring.Signature(
        {
            "requests": Out(stream.Signature(data.StructLayout(request))),
            "responses": In(stream.Signature(data.StructLayout(response))),
        }
    )


def packed_result(layout: ResultLayout, result: data.View) -> Value:
    """A `result_payload` with each field where the output stage puts it. The error flag is left at 0."""
    parts, end = [], 0
    for field, value in zip((layout.decision, *layout.scores), (result.decision, *result.scores), strict=True):
        parts += [Const(0, field.offset - end), _extended(value, field.bits)]
        end = field.offset + field.bits
    return Cat(*parts, Const(0, 8 * layout.bytes - end))


def score_words(scores: data.View) -> Value:
    """A signed 32-bit word for each score."""
    return Cat(_extended(score, WORD_BITS) for score in scores)


def _extended(value: Value, bits: int) -> Value:
    fill = value[-1] if value.shape().signed else Const(0, 1)
    return Cat(value, fill.replicate(bits - len(value)))


def score_shape(lowest: int, highest: int) -> Shape:
    return signed(width(min(lowest, -1), highest))


def check_sample_bits(bits: int) -> None:
    if bits > MAX_SIGNAL_BITS:
        raise LimitError(
            f"a sample has {bits:,} bits; the limit is {MAX_SIGNAL_BITS:,}. "
            "Drop or pool columns, or use --no-encoder, or --arch folded with --bus-width."
        )


class Core(wiring.Component):
    """A model between streams, in the `sync` domain. Every sample yields one result, in order.

    Ports: `samples`, a stream of `sample_layout`, or else `beats`, one of `beat_layout`; `results`, a stream of
    `result_payload`; and for benches `scores`, with `scores_valid` high for one clock for each result, no later than
    it. A core that is given `address_bits` also has `registers`, a `register_port`.
    """

    network: Network
    """The part of the model that is in the core."""
    latency: int
    """Clocks from the edge that takes a sample, or its last beat, to the edge that can take its result."""
    interval: int
    """Clocks from one sample to the next when neither side waits."""

    def __init__(
        self,
        network: Network,
        options: Options,
        score_shape: Shape,
        *,
        beats: bool = False,
        address_bits: int = 0,
    ) -> None:
        if network.output.always_gives_scores:
            options = replace(options, scores=True)
        self.network, self.options, self.takes_beats = network, options, beats
        self.constant_scores = constant_scores(network, options)
        self.schema = schema = network.schema
        self.result_layout = network.result_layout(with_scores=options.scores)
        self.sample_beat_bits, self.sample_beats = sample_beats(schema, options)
        self.result_beat_bits, self.result_beats = result_beats(network, options)
        check_sample_bits(self.sample_beat_bits if beats else 8 * sample_bytes(schema))
        source = beat_layout(schema, options) if beats else sample_layout(schema, video=options.framing == "video")
        super().__init__(
            {
                "beats" if beats else "samples": In(stream.Signature(source)),
                "results": Out(stream.Signature(result_payload(network, score_shape, options))),
                "scores": Out(data.ArrayLayout(score_shape, network.n_scores)),
                "scores_valid": Out(1),
                **({"registers": In(register_port(address_bits))} if address_bits else {}),
            }
        )

    def bench_wires(self) -> dict[str, Value]:
        """What benches read in the top module, by name. They cost no logic."""
        return {"scores": score_words(self.scores), "scores_valid": self.scores_valid}

    def files(self) -> dict[str, str]:
        """Files to write beside the Verilog: name and text."""
        return {}

    def details(self) -> dict[str, Any]:
        """Plain data for the manifest."""
        return {}
