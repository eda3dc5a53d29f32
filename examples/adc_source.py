"""Your own source for a board that listens: an AD7476A converter on a PMOD, sampled 12,000 times a second.

In this folder: ramnet build MODEL --board icebreaker --source adc_source:Converter

The model must be of one signed channel at that rate, trained on this converter's readings minus 2,048.
"""

from amaranth import Cat, Module, Signal, signed
from amaranth.build import Pins, PinsN, Platform, Resource, Subsignal
from amaranth.lib import io, stream, wiring
from amaranth.lib.wiring import Out

RATE = 12_000
PMOD = "pmod", 0
CONVERTER = Resource(
    "converter",
    0,
    Subsignal("cs", PinsN("1", dir="o", conn=PMOD)),
    Subsignal("sdata", Pins("2", dir="i", conn=PMOD)),
    Subsignal("sclk_low", PinsN("4", dir="o", conn=PMOD)),
)


class Converter(wiring.Component):
    """`steps` is valid for one clock with each reading. For several channels, make it an `ArrayLayout` of them."""

    steps: Out(stream.Signature(signed(12), always_ready=True))  # type: ignore[valid-type]

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        platform.add_resources([CONVERTER])
        pins = platform.request("converter", dir="-")
        m.submodules.cs = cs = io.Buffer("o", pins.cs)
        m.submodules.sclk_low = sclk_low = io.Buffer("o", pins.sclk_low)
        m.submodules.sdata = sdata = io.Buffer("i", pins.sdata)

        period = round(platform.default_clk_frequency / RATE)
        clocks = Signal(range(period))
        m.d.sync += clocks.eq(clocks + 1)
        with m.If(clocks == period - 1):
            m.d.sync += clocks.eq(0)

        # A conversion takes 16 periods of SCLK, here of 8 clocks each. Four zeros come first, and then 12 bits.
        # Each bit is read just before the falling edge that brings the next.
        converting, reading = clocks < 16 * 8, Signal(12)
        m.d.sync += [cs.o.eq(converting), sclk_low.o.eq(converting & clocks[2])]
        with m.If(converting & (clocks[:3] == 4)):
            m.d.sync += reading.eq(Cat(sdata.i, reading[:-1]))
        m.d.comb += [self.steps.payload.eq(reading - 2048), self.steps.valid.eq(clocks == 16 * 8)]
        return m
