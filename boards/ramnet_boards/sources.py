# amaranth: UnusedElaboratable=no
"""What a board can listen to: an I2S microphone, or the user's own Amaranth component."""

from dataclasses import dataclass

from amaranth import Elaboratable, Module, Signal, Value
from amaranth.lib import data, stream

from ramnet.errors import InputError
from ramnet.network import Schema
from ramnet_boards.catalogue import Board
from ramnet_boards.gateware.steps import packed_step
from ramnet_boards.importing import import_named
from ramnet_boards.microphone import Microphone
from ramnet_hdl import Options, Resources

I2S = Microphone.name


@dataclass(frozen=True)
class OwnSource:
    """A component that takes no arguments, and gives time steps or pixels on its stream `steps`.

    See docs/how-to/boards.md.
    """

    name: str
    component: type[Elaboratable]
    schema: Schema

    def __post_init__(self) -> None:
        self._made()  # Only to check it, which is why the first line turns Amaranth's warning off.

    def _made(self) -> tuple[Elaboratable, list[Value]]:
        """A new instance, and its reading for each channel."""
        try:
            component = self.component()
        except TypeError as error:
            raise InputError(f"cannot make {self.name}: {error}. It must take no arguments.") from error
        if not isinstance(steps := getattr(component, "steps", None), stream.Interface):
            raise InputError(f"{self.name} has no stream `steps`. Declare `steps: Out(stream.Signature(shape))`.")
        is_array = isinstance(steps.payload.shape(), data.ArrayLayout)
        readings, n_channels = list(steps.payload) if is_array else [steps.payload], len(self.schema.inputs)
        if len(readings) != n_channels or not all(isinstance(reading, Value) for reading in readings):
            raise InputError(
                f"the steps of {self.name} are {steps.payload.shape()!r}, but the model has {n_channels} "
                f"{'channel' if n_channels == 1 else 'channels'}. Make them ArrayLayout(signed(bits), {n_channels})."
            )
        for reading, rule in zip(readings, self.schema.inputs, strict=True):
            if rule.signed and not reading.shape().signed:
                raise InputError(
                    f"{self.name} gives {reading.shape()!r} for the channel {rule.name!r}, which can be negative. "
                    f"Give it a shape such as signed({rule.bits})."
                )
        return component, readings

    def attach(self, m: Module) -> tuple[Value, Value]:
        """Add it to `m`, and give its packed step, and whether that is valid."""
        component, readings = self._made()
        m.submodules.source = component
        if isinstance(component.steps.ready, Signal):
            m.d.comb += component.steps.ready.eq(1)
        return packed_step(m, self.schema, readings), component.steps.valid

    def resources(self, options: Options) -> Resources:
        """Only the tools can count them."""
        return Resources()


Source = Microphone | OwnSource


def find_source(name: str | None, schema: Schema, board: Board, gain: int | None = None) -> Source | None:
    """The source that `--source` names, set up for a model and a board."""
    if gain is not None and name != I2S:
        raise InputError("--gain is for a microphone. Add --source i2s, or leave it out.")
    if name is None:
        if not board.has_uart:
            raise InputError(
                f"{board.name} has no UARTResource number 0 to take data from. Add one to its platform, "
                "or have it listen to a sensor with --source."
            )
        return None
    if name != I2S and ":" not in name:
        raise InputError(f"there is no source {name!r}. Use i2s, or module:Component.")
    if schema.windowing is None:
        raise InputError(
            "--source is for a model of a signal or of images, and this one takes rows. "
            "Train with --window or --convolve."
        )
    if schema.image_shape and name == I2S:
        raise InputError(
            "--source i2s is a microphone, and this model takes images. Give a source of pixels as module:Component, "
            "or leave out --source to send images over the serial port."
        )
    if schema.is_signal and schema.windowing.rate is None:
        raise InputError("the model does not know its sampling rate, which a source must keep to. Train with --rate.")
    if name == I2S:
        board.microphone()
        return Microphone.of(schema, board.clock_hz, gain)
    found = import_named(name, "module:Component")
    if not (isinstance(found, type) and issubclass(found, Elaboratable)):
        raise InputError(f"{name} is not an Amaranth component's class. Give a subclass of wiring.Component.")
    return OwnSource(name, found, schema)
