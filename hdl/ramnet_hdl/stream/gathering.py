"""Gathering an image's values for a parallel voting part, as the encoder's bits."""

from collections import defaultdict
from functools import cache

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream

from ramnet.network import Network, Test
from ramnet.network.packing import input_offsets, sample_bytes
from ramnet_hdl.core import Core
from ramnet_hdl.logic.circuit import Bit, Circuit
from ramnet_hdl.options import Options
from ramnet_hdl.parallel.encoder import Number, encoded_bit
from ramnet_hdl.resources import Resources


def can_gather(network: Network) -> bool:
    """Whether its nodes read bits that each test one input."""
    return network.encoder.projection is None and len(network.used_bits) > 0


class Gathering:
    """Tests each beat's values as they pass, and keeps the bits that nodes read.

    The values at one place of all beats share their tests, so few LUTs make many bits. A token that moves on with
    each beat enables the flip-flops of that beat's bits.

    Parameters
    ----------
    network : Network
        What follows the front end. `can_gather` holds, its inputs are unsigned, and none lies in two beats.
    """

    latency = 2
    """Clocks from the last beat to the sample of bits."""

    def __init__(self, network: Network, options: Options, beat_bits: int) -> None:
        schema, encoder, used = network.schema, network.encoder, network.used_bits
        self._n_beats = -(-8 * sample_bytes(schema) // beat_bits)
        self._beat, self._circuit = Signal(beat_bits, name="tested_beat"), Circuit(options.family, 0)
        beat = self._circuit.input("tested_values", self._beat)

        @cache
        def tested(place: int, bits: int, test: int, operand: int) -> Bit:
            value = Number(beat[place : place + bits], 0, (1 << bits) - 1)
            return encoded_bit(self._circuit, f"test_{place}", value, Test(test), operand)

        offsets = input_offsets(schema)
        self._bits: list[tuple[int, Bit]] = []
        """For each bit that nodes read, its beat and its test."""
        columns = (each[used].tolist() for each in (encoder.sources, encoder.tests, encoder.operands))
        for source, test, operand in zip(*columns, strict=True):
            index, place = divmod(int(offsets[source]), beat_bits)
            self._bits.append((index, tested(place, schema.inputs[source].bits, test, operand)))
        self._tests = sorted({bit for _, bit in self._bits})

    @property
    def resources(self) -> Resources:
        kept = Resources(luts=1, flip_flops=len(set(self._bits)) + self._n_beats + 2)
        return self._circuit.resources(self._tests, 1) + kept

    def connect(self, m: Module, values: stream.Interface, core: Core) -> None:
        """Feed the core of the network `without_encoder`."""
        tests, are_valid = Signal(len(self._tests), name="tests"), Signal(name="tests_valid")
        m.d.comb += [
            self._beat.eq(values.payload),
            values.ready.eq(1),
            tests.eq(self._circuit.build(m, self._tests, 1)),
        ]
        token = Signal(self._n_beats, init=1, name="beat_token")
        m.d.sync += [are_valid.eq(values.valid), core.samples.valid.eq(are_valid & token[-1])]
        with m.If(are_valid):
            m.d.sync += token.eq(token.rotate_left(1))

        tested, in_beat = dict(zip(self._tests, tests, strict=True)), defaultdict(list)
        for index, bit in dict.fromkeys(self._bits):
            in_beat[index].append(bit)
        kept: dict[tuple[int, Bit], Value] = {}
        for index, bits in in_beat.items():
            register = Signal(len(bits), name=f"bits_of_beat{index}", reset_less=True)
            m.d.sync += register.eq(Mux(token[index], Cat(tested[bit] for bit in bits), register))
            kept |= {(index, bit): flip_flop for bit, flip_flop in zip(bits, register, strict=True)}
        m.d.comb += core.samples.payload.data.eq(Cat(kept[each] for each in self._bits))
