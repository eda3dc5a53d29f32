"""A front-end unit: the part of a stream core that turns the steps of one window into the front end's values."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from amaranth import Cat, Const, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ramnet.integers import Array
from ramnet.network import Network, Schema
from ramnet.network.packing import input_offsets, sample_bytes
from ramnet.stages import FrontEnd
from ramnet_hdl.options import Options
from ramnet_hdl.resources import Resources


class AnyUnitDesign(ABC):
    """A unit's sizes and timing. Making one is quick, and elaborates nothing.

    Attributes
    ----------
    window : int
        The steps of a window, or the pixels of an image.
    schema, value_schema : Schema
        Of a step, and of the values.
    """

    kind: str
    """What the manifest calls it."""
    beat_bits: int
    """The width of `values`: a multiple of 8."""
    gaps: Array
    """For each step of a window, the most clocks from the edge that takes it to the edge that can take the next.

    1 is no pause. The last is the gap to the next window's first step. They hold however late the steps come, if
    `values` never waits, and a window's last step comes only when the values before have left. Their sum is the
    clocks for a window, and they tell how far it falls behind a steady source.
    """
    latency: int
    """The most clocks from the edge that takes a window's last step to the edge that can take its values' last beat."""
    buffers_values = False
    """Whether `gaps` and `latency` also hold while values are still leaving, and wait as long as it was told."""

    def __init__(self, network: Network, options: Options) -> None:
        assert network.front_end is not None
        self.window, self.options = network.front_end.window, options
        self.schema, self.value_schema = network.schema, network.after_front_end().schema

    @property
    def n_beats(self) -> int:
        """The beats of a window's values."""
        return -(-8 * sample_bytes(self.value_schema) // self.beat_bits)

    def details(self) -> dict[str, int]:
        """What sets it apart from other designs of its kind, for the manifest."""
        return {}

    @property
    @abstractmethod
    def resources(self) -> Resources:
        """About what it takes of `options.family`."""

    @abstractmethod
    def build(self) -> "Unit":
        """A new unit. A core may have several."""


class UnitDesign(AnyUnitDesign):
    """The design of a unit for a signal.

    Attributes
    ----------
    front_end : FrontEnd
    map_ranges : list of list of Range
        Of each channel of each map.
    """

    def __init__(self, network: Network, options: Options) -> None:
        super().__init__(network, options)
        assert isinstance(network.front_end, FrontEnd)
        self.front_end = network.front_end
        self.map_ranges = self.front_end.map_ranges(network.ranges[0])


class Unit(wiring.Component):
    """Works on one window at a time, in the `sync` domain.

    1. `steps` takes one packed step a beat. Every `window` steps are a window. `ready` does not depend on `valid`.
    2. `values` gives each window's values as a packed sample of `value_schema`, in `n_beats` beats, lowest first.
       It may be made to wait at any beat, for any time.
    3. `abort` forgets the unfinished window. It is high for one clock, in which no step is offered, and only when
       some but not all of a window's steps have been taken. Finished windows still give their values.
    4. A reset of one clock forgets everything. After a reset or an abort, a step can be taken in the next clock.
       An image unit may first wait out the gap of the step before the abort.
    """

    def __init__(self, design: AnyUnitDesign) -> None:
        super().__init__(
            {
                "steps": In(stream.Signature(8 * sample_bytes(design.schema))),
                "abort": In(1),
                "values": Out(stream.Signature(design.beat_bits)),
            }
        )


def unpacked(schema: Schema, sample: Value) -> list[Value]:
    """Each input of a packed step or sample, with its own width and sign."""
    fields = [sample[offset:][: rule.bits] for rule, offset in zip(schema.inputs, input_offsets(schema), strict=True)]
    return [field.as_signed() if rule.signed else field for rule, field in zip(schema.inputs, fields, strict=True)]


def packed(schema: Schema, inputs: Sequence[Value]) -> Value:
    """The inverse of `unpacked`, with padding bits that mean nothing."""
    offsets = [*input_offsets(schema), 8 * sample_bytes(schema)]
    fields = []
    for value, start, stop in zip(inputs, offsets, offsets[1:], strict=False):
        fill = value[-1] if value.shape().signed else Const(0, 1)
        fields.append(Cat(value, fill.replicate(stop - start))[: stop - start])
    return Cat(fields)
