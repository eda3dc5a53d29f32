"""Between a core's streams and the beats of any bus with a valid/ready handshake.

`bus` maps the roles of `Pins.streams` to signals.
"""

from collections.abc import Mapping

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream

from ramnet_hdl.core import Core, beat_layout, packed_result
from ramnet_hdl.signals import pick, pieces


def latency(core: Core) -> int:
    """The core's latency on such a bus. Gathering beats into a sample takes a clock."""
    return core.latency + 1 if _needs_gathering(core) else core.latency


def interval(core: Core) -> int:
    """The core's interval on such a bus. A stream core has reckoned with the beats, and has few results."""
    if core.schema.windowing:
        return core.interval
    return max(core.interval, core.sample_beats, core.result_beats)


def take_samples(m: Module, core: Core, bus: Mapping[str, Signal]) -> stream.Interface:
    """Feed the core from `in_data`, `in_valid`, `in_ready`, `in_last` and, if it is there, `in_user` or `in_first`.

    Returns the bus's beats with their numbers, a stream of `beat_layout`.
    """
    if core.takes_beats:
        _number(m, core, bus, core.beats)
        return core.beats
    beats = stream.Signature(beat_layout(core.schema, core.options)).create(path=("beats",))
    _number(m, core, bus, beats)
    _gather(m, core, beats)
    if "in_first" in bus:  # A pixel is then one beat.
        m.d.comb += core.samples.payload.first.eq(bus["in_first"])
    return beats


def give_results(m: Module, core: Core, bus: Mapping[str, Signal]) -> None:
    """Send results beat by beat through the `out_*` signals. A flagged result is all zero but for the flag."""
    results, n_beats, size = core.results, core.result_beats, core.result_beat_bits
    result = results.payload
    words = packed_result(core.result_layout, result)
    beat_out = Signal(range(n_beats), name="beat_out") if n_beats > 1 else Const(0, 1)
    is_final = beat_out == n_beats - 1
    m.d.comb += [bus["out_valid"].eq(results.valid), results.ready.eq(bus["out_ready"] & is_final)]
    m.d.comb += bus["out_last"].eq(result.last & is_final)
    if "out_keep" in bus:
        m.d.comb += bus["out_keep"].eq(-1)
    if n_beats > 1:
        with m.If(bus["out_valid"] & bus["out_ready"]):
            m.d.sync += beat_out.eq(Mux(is_final, 0, beat_out + 1))
    packed = Signal(len(words), name="result_words")
    m.d.comb += packed.eq(words)
    shown = pick(pieces(packed, size), beat_out)
    flag_beat, flag_bit = divmod(core.result_layout.error.offset, size)
    flag = Cat(Const(0, flag_bit), beat_out == flag_beat)
    m.d.comb += bus["out_data"].eq(Mux(result.error, flag, shown))


def _needs_gathering(core: Core) -> bool:
    return not core.takes_beats and core.sample_beats > 1


def _number(m: Module, core: Core, bus: Mapping[str, Signal], beats: stream.Interface) -> None:
    """Number the beats. `in_last` ends a sample wherever it comes, so the next one starts afresh."""
    beat, n_beats, last = beats.payload, core.sample_beats, bus["in_last"]
    beat_in = Signal(range(n_beats), name="beat_in") if n_beats > 1 else Const(0, 1)
    is_final = beat_in == n_beats - 1
    m.d.comb += [beats.valid.eq(bus["in_valid"]), bus["in_ready"].eq(beats.ready)]
    m.d.comb += [beat.data.eq(bus["in_data"]), beat.user.eq(bus.get("in_user", 0))]
    ends = is_final | last
    m.d.comb += [beat.index.eq(beat_in), beat.end.eq(ends)]
    m.d.comb += [beat.last.eq(last), beat.error.eq(last & ~is_final)]
    if n_beats > 1:
        with m.If(beats.valid & beats.ready):
            m.d.sync += beat_in.eq(Mux(ends, 0, beat_in + 1))


def _gather(m: Module, core: Core, beats: stream.Interface) -> None:
    """Shift beats into a whole sample. A shift register needs no decoder, and synthesis drops the unread bits."""
    samples = core.samples
    beat, sample = beats.payload, samples.payload
    m.d.comb += beats.ready.eq(samples.ready)
    if not _needs_gathering(core):
        m.d.comb += [sample.data.eq(beat.data), sample.last.eq(beat.last), samples.valid.eq(beats.valid)]
        return
    earlier = Signal(len(beat.data) * (core.sample_beats - 1), name="earlier_beats", reset_less=True)
    latest = Signal(len(beat.data), name="latest_beat", reset_less=True)
    m.d.comb += sample.data.eq(Cat(earlier, latest[: len(sample.data) - len(earlier)]))
    with m.If(samples.ready):
        m.d.sync += [
            samples.valid.eq(beats.valid & beat.end),
            sample.last.eq(beat.last),
            sample.error.eq(beat.error),
        ]
    with m.If(beats.valid & beats.ready):
        m.d.sync += [earlier.eq(Cat(earlier[len(latest) :], latest)), latest.eq(beat.data)]
