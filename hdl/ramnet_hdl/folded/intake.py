"""From the beats of the bus to the sample RAMs, one chunk a clock."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ramnet.network import Schema
from ramnet_hdl.core import sample_beats
from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.memories import Size
from ramnet_hdl.options import Options
from ramnet_hdl.signals import pick, pieces

MAX_CHUNK_BITS = 256


def learn_user(class_index: int) -> int:
    """The TUSER that has a trainable core learn a sample as this class.

    Parameters
    ----------
    class_index : int
        An anomaly detector has only the normal state, which is 0.

    Examples
    --------
    >>> bin(learn_user(2))
    '0b101'
    """
    return class_index << 1 | 1


def job_layout(schema: Schema) -> data.StructLayout:
    """A sample that is whole in the half `buffer` of the sample RAMs."""
    return data.StructLayout({"buffer": 1, "last": 1, "error": 1, "learn": 1, "label": range(len(schema.classes))})


@dataclass(frozen=True)
class Chunking:
    """How beats are cut into chunks of `chunk_bits`, and chunks become the words of a sample RAM.

    A word holds `per_word` inputs, each as wide as the widest, and each less the lowest value of its type, so that
    lanes compare unsigned numbers. A chunk makes one whole word or, if inputs differ in size, a piece of one.
    """

    capacity: Capacity
    beat_bits: int
    beats: int
    chunk_bits: int
    per_word: int

    @classmethod
    def of(cls, capacity: Capacity, options: Options, clocks: int) -> Self:
        """The narrowest chunks that load a sample in under so many clocks, as far as the bus and the inputs allow."""
        schema = capacity.schema
        beat_bits, beats = sample_beats(schema, options)
        sizes = set(_padded_sizes(schema))
        widest = math.gcd(MAX_CHUNK_BITS, beat_bits if beats > 1 else 0)
        chunk_bits = math.gcd(widest, *sizes)
        if sizes != {chunk_bits}:
            return cls(capacity, beat_bits, beats, chunk_bits, 1)
        per_word = 1
        while per_word * chunk_bits < widest and -(-len(schema.inputs) // per_word) >= clocks:
            per_word *= 2
        return cls(capacity, beat_bits, beats, per_word * chunk_bits, per_word)

    @property
    def schema(self) -> Schema:
        return self.capacity.schema

    @cached_property
    def sizes(self) -> list[int]:
        """The bits that each input takes on the bus."""
        return _padded_sizes(self.schema)

    @cached_property
    def kinds(self) -> list[tuple[int, bool]]:
        """The inputs' distinct types: bits, and whether signed."""
        return sorted({(rule.bits, rule.signed) for rule in self.schema.inputs})

    @property
    def chunks(self) -> int:
        """The clocks that a sample takes to load."""
        return -(-sum(self.sizes) // self.chunk_bits)

    @property
    def chunks_per_beat(self) -> int:
        return self.beat_bits // self.chunk_bits if self.beats > 1 else self.chunks

    @property
    def most_pieces(self) -> int:
        """The chunks that make the widest word."""
        return -(-max(self.sizes) // self.chunk_bits)

    @property
    def words(self) -> int:
        return -(-len(self.sizes) // self.per_word)

    @property
    def ram(self) -> Size:
        """A sample RAM holds two samples. The lowest address bit tells them apart."""
        return Size(2 * self.words, self.per_word * self.capacity.value_bits)


def _padded_sizes(schema: Schema) -> list[int]:
    dense = all(rule.bits == 1 for rule in schema.inputs)
    return [1 if dense else 8 * -(-rule.bits // 8) for rule in schema.inputs]


def write_layout(chunking: Chunking) -> data.StructLayout:
    """A write to the sample RAMs."""
    return data.StructLayout({"en": 1, "addr": range(chunking.ram.depth), "data": chunking.ram.width})


class Intake(wiring.Component):
    """Writes each sample into the free half of the sample RAMs, then offers it as a job and waits.

    Taking a job frees the other half. The next write comes three clocks later, which is what the walk before that job
    needs to finish reading it. Nothing is taken while `enable` is low.
    """

    def __init__(self, chunking: Chunking, beat: data.StructLayout) -> None:
        self._chunking = chunking
        super().__init__(
            {
                "beats": In(stream.Signature(beat)),
                "enable": In(1),
                "write": Out(write_layout(chunking)),
                "jobs": Out(stream.Signature(job_layout(chunking.schema))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        chunking, beat, job = self._chunking, self.beats.payload, self.jobs.payload
        chunk = Signal(range(chunking.chunks_per_beat))
        piece = Signal(range(chunking.most_pieces))
        word = Signal(range(chunking.words))
        buffer = Signal()
        free = Signal()
        take = Signal()
        ends_word = Signal()
        ends_beat = Signal()

        kinds = [self._kind(m, word, place) for place in range(chunking.per_word)]
        sizes = dict(zip(((rule.bits, rule.signed) for rule in chunking.schema.inputs), chunking.sizes, strict=True))
        last_pieces = [Const((sizes[kind] - 1) // chunking.chunk_bits) for kind in chunking.kinds]
        last_chunks = [Const(chunking.chunks_per_beat - 1), Const((chunking.chunks - 1) % chunking.chunks_per_beat)]
        m.d.comb += [
            free.eq(self.enable & ~self.jobs.valid),
            take.eq(free & self.beats.valid),
            ends_word.eq(piece == pick(last_pieces, kinds[0])),
            ends_beat.eq(chunk == pick(last_chunks, beat.index == chunking.beats - 1)),
            self.beats.ready.eq(free & ends_beat),
        ]
        with m.If(self.jobs.ready):
            m.d.sync += self.jobs.valid.eq(0)
        with m.If(take):
            m.d.sync += [chunk.eq(chunk + 1), piece.eq(piece + 1)]
            with m.If(ends_word):
                m.d.sync += [piece.eq(0), word.eq(word + 1)]
            with m.If(ends_beat):
                m.d.sync += chunk.eq(0)
            with m.If(ends_beat & beat.end):
                m.d.sync += [piece.eq(0), word.eq(0), buffer.eq(~buffer), self.jobs.valid.eq(1)]
                m.d.sync += [job.buffer.eq(buffer), job.last.eq(beat.last), job.error.eq(beat.error)]
                if len(beat.user):
                    learn, label = beat.user[0], beat.user[1:]
                    unknown = learn & (label >= chunking.capacity.n_sums)
                    m.d.sync += [job.learn.eq(learn), job.label.eq(label), job.error.eq(beat.error | unknown)]

        # A reset does not stop a word on its way, so a job that starts as the reset comes finds its sample whole.
        raw = Signal(chunking.most_pieces * chunking.chunk_bits, reset_less=True)
        raw_kinds = [Signal.like(kind, name=f"raw_kind{place}", reset_less=True) for place, kind in enumerate(kinds)]
        raw_write = Signal(reset_less=True)
        raw_address = Signal.like(self.write.addr, reset_less=True)
        offered = beat.data.word_select(chunk, chunking.chunk_bits)
        for index, bits in enumerate(pieces(raw, chunking.chunk_bits)):
            with m.If(take & (piece == index)):
                m.d.sync += bits.eq(offered)
        m.d.sync += [late.eq(kind) for late, kind in zip(raw_kinds, kinds, strict=True)]
        m.d.sync += [raw_write.eq(take & ends_word), raw_address.eq(Cat(buffer, word))]

        write = Signal.like(self.write, reset_less=True)
        inputs = zip(pieces(raw, len(raw) // chunking.per_word), raw_kinds, strict=True)
        values = [pick([self._value(bits, *each) for each in chunking.kinds], kind) for bits, kind in inputs]
        m.d.sync += [write.en.eq(raw_write), write.addr.eq(raw_address), write.data.eq(Cat(values))]
        m.d.comb += self.write.eq(write)
        return m

    def _kind(self, m: Module, word: Value, place: int) -> Signal:
        """The index in `kinds` of the type of the input at this place in the word."""
        chunking = self._chunking
        kind = Signal(range(len(chunking.kinds)), name=f"kind{place}")
        indices = [
            chunking.kinds.index((rule.bits, rule.signed))
            for rule in chunking.schema.inputs[place :: chunking.per_word]
        ]
        for bit in range(len(kind)):
            table = sum((index >> bit & 1) << at for at, index in enumerate(indices))
            m.d.comb += kind[bit].eq(Const(table, chunking.words).bit_select(word, 1))
        return kind

    def _value(self, raw: Value, bits: int, signed: bool) -> Value:
        capacity, top = self._chunking.capacity, ~raw[bits - 1] if signed else raw[bits - 1]
        return Cat(raw[: bits - 1], top, Const(0, 64))[capacity.unread_bits :][: capacity.value_bits]
