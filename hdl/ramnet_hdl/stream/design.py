"""Choosing the smallest stream core that keeps up with an interval."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache

from ramnet.errors import InputError, LimitError
from ramnet.network import Model, as_network
from ramnet.stages import Convolutions
from ramnet_hdl.core import result_beats, sample_beats, varying_result_bits
from ramnet_hdl.families import FABRICS
from ramnet_hdl.lut_ram import unclocked_memory
from ramnet_hdl.options import MAX_INTERVAL, Options
from ramnet_hdl.parts import PARTS
from ramnet_hdl.resources import Resources
from ramnet_hdl.stream.image import ImagePlanner
from ramnet_hdl.stream.pacing import Arrangement
from ramnet_hdl.stream.parallel import ParallelDesign
from ramnet_hdl.stream.serial import serial_designs
from ramnet_hdl.stream.unit import AnyUnitDesign
from ramnet_hdl.stream.voting import STREAM, VotingDesign

DEFAULT_CLOCK_HZ = 12_000_000
"""The slowest clock of the boards that we know. By default a core keeps up with its sensor even at that."""
DEFAULT_LOAD = 0.9
"""The share of a step's clocks that it then takes at most, because a sensor's own clock may run fast."""
MAX_UNITS = 32
_ULTRAPLUS = PARTS["iCE40UP5K"].size


class StreamDesign:
    """A stream core's parts and timing. Making one is quick, and elaborates nothing.

    Parameters
    ----------
    network : Network or fitted estimator
        A model with a front end.
    options : Options

    Attributes
    ----------
    unit : AnyUnitDesign
        The front-end unit, whose `kind` is "parallel", "serial" or "image".
    n_units : int
        The copies of it, which take windows in turn.
    ring_steps : int
        The steps that each one's ring buffer holds; 0 if it needs none.
    interval : int
        The fewest clocks from step to step that the core keeps up with.
    latency : int
        The most clocks from a window's last step to its result, at that interval.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> from ramnet.stages import FrontEnd, Pool, Statistic
    >>> from ramnet.windows import Windowing
    >>> from dataclasses import replace
    >>> voting = Network.from_arrays(Schema.uniform(1, ["calm", "loud"]), [[0]], [[0, 1]], votes=[1])
    >>> peak = FrontEnd(64, [], [Pool(0, 0, Statistic.MAXIMUM, 0, 64)])
    >>> network = voting.behind(peak, replace(voting.schema, windowing=Windowing(window=64, hop=32)))
    >>> StreamDesign(network, Options(interval=1)).describe()
    '2 parallel units and parallel voting'
    """

    def __init__(self, network: Model, options: Options) -> None:
        self.network = network = as_network(network)
        self.options = options = options.for_network(network)
        lowered = network.lowered(STREAM)
        if network.schema.windowing is None or not options.encoder:
            raise InputError("a stream core is for a model with a front end, and its encoder. Use `build_core`.")
        self.windowing = network.schema.windowing
        self._images = ImagePlanner(lowered, options) if isinstance(lowered.front_end, Convolutions) else None
        self._serial_units = [] if self._images else serial_designs(lowered, options)
        self._voting = cache(lambda beat_bits: VotingDesign(network, options, beat_bits))
        self._parallel_unit = cache(lambda most_clocks: ParallelDesign(lowered, options, most_clocks))

        allowed = options.interval or self._default_interval()
        chosen = self._smallest(allowed)
        self.unit, self.voting, self.n_units = chosen.unit, chosen.voting, chosen.n_units
        # A ring takes whole RAMs, so it can often be longer, and the interval shorter, for nothing.
        most_rams = chosen.rams(allowed)
        self.interval = _least(lambda each: self._keeps_up(chosen, each) and chosen.rams(each) <= most_rams, allowed)
        self.window_clocks, self.ring = chosen.window_clocks, chosen.ring(self.interval)
        self.ring_steps = self.ring.depth if self.ring else 0
        # A parallel voting part cannot wait, so its results pass through a queue.
        self.latency = chosen.latency(self.interval) + (not options.folded)
        last_beat = self.latency + result_beats(network, options).n_beats - 1
        self.queue_depth = -(-last_beat // chosen.result_clocks(self.interval)) + 1
        self.resources = chosen.resources(self.interval) + self._own_resources()

    def describe(self) -> str:
        one = "an image unit" if self._images else f"a {self.unit.kind} unit"
        units = f"{self.n_units} {self.unit.kind} units" if self.n_units > 1 else one
        if (lanes := self.unit.details().get("filter_lanes", 1)) > 1:
            units += f" of {lanes} lanes"
        ring = (
            f", {'each ' if self.n_units > 1 else ''}behind a ring of {self.ring_steps:,} steps," if self.ring else ""
        )
        return f"{units}{ring} and {self.options.voting} voting"

    def _default_interval(self) -> int:
        if self._images:
            return 1 if self._can_meet(1) else _least(self._can_meet, MAX_INTERVAL)
        if self.windowing.rate:
            allowed = min(max(int(DEFAULT_LOAD * DEFAULT_CLOCK_HZ / self.windowing.rate), 1), MAX_INTERVAL)
            return allowed if self._can_meet(allowed) else _least(self._can_meet, MAX_INTERVAL)
        unit = self._smallest(MAX_INTERVAL).unit
        rings = [way for way in self._feeds(unit, 1) if way.ring_ports]
        return _least(lambda interval: all(self._keeps_up(way, interval) for way in rings), MAX_INTERVAL)

    def _smallest(self, interval: int) -> Arrangement:
        if not (fitting := list(self._arrangements(interval))):
            raise self._refusal(interval)
        return min(fitting, key=lambda each: self._cost(each.resources(interval)))

    def _can_meet(self, interval: int) -> bool:
        return any(self._arrangements(interval))

    def _arrangements(self, interval: int) -> Iterator[Arrangement]:
        """Those that keep up: each image unit or serial unit, and the fewest parallel units that do."""
        if self._images:
            yield from (way for way in self._image_arrangements(interval) if self._keeps_up(way, interval))
            return
        for unit in self._serial_units:
            yield from (way for way in self._feeds(unit, 1) if self._keeps_up(way, interval))
        window, hop = self.windowing.window, self.windowing.hop
        n_found = 0
        for n_units in range(1, MAX_UNITS + 1):
            slowest = interval * min(n_units * hop, window) // window
            # A slower unit shares more, but is also later with its values.
            paces = {slowest, slowest // 2, 1} - {0} if slowest else set()
            units = [unit for unit in map(self._parallel_unit, sorted(paces)) if unit.is_within_limits]
            ways = [way for unit in units for way in self._feeds(unit, n_units) if self._keeps_up(way, interval)]
            yield from ways
            if (n_found := n_found + bool(ways)) == 2:
                return

    def _image_arrangements(self, interval: int) -> list[Arrangement]:
        """Images do not overlap, and their unit evens out its own work, so they need one unit and no ring."""
        assert self._images
        units = self._images.designs(interval, lambda beat_bits: self._voting(beat_bits).pause)
        return [Arrangement(unit, self._voting(unit.beat_bits)) for unit in units]

    def _feeds(self, unit: AnyUnitDesign, n_units: int) -> Iterator[Arrangement]:
        has_large_rams = self.options.family == "ice40" and self.options.ultraplus
        for ring_ports in (0, 2, 1) if has_large_rams else (0, 2):
            yield Arrangement(unit, self._voting(unit.beat_bits), n_units, ring_ports)

    def _keeps_up(self, arrangement: Arrangement, interval: int) -> bool:
        return interval >= sample_beats(self.network.schema, self.options).n_beats and arrangement.keeps_up(interval)

    def _cost(self, used: Resources) -> tuple[bool, bool, float]:
        """Whether it is for the iCE40 and outgrows the UP5K, whether it has too many block RAMs, and its size."""
        is_ice40, most_rams = self.options.family == "ice40", self.options.max_block_rams
        if most_rams is None:
            most_rams = _ULTRAPLUS.block_rams if is_ice40 else used.block_rams
        is_beyond = used.multipliers > _ULTRAPLUS.multipliers or used.large_rams > _ULTRAPLUS.large_rams
        size = used.luts + used.flip_flops / 2 + 100 * used.block_rams + 150 * (used.multipliers + used.large_rams)
        return is_ice40 and (is_beyond or used.luts > _ULTRAPLUS.luts), used.block_rams > most_rams, size

    def _refusal(self, interval: int) -> LimitError:
        options, hop = self.options, self.windowing.hop
        n_in, n_out = sample_beats(self.network.schema, options).n_beats, result_beats(self.network, options).n_beats
        if self._images:
            fastest = min(self._image_arrangements(interval), key=lambda way: way.voting.interval)
        else:
            fastest = Arrangement(unit := self._parallel_unit(1), self._voting(unit.beat_bits))
        voting_clocks, allowed = fastest.voting.interval, fastest.result_clocks(interval)
        if interval < n_in:
            cause, remedy = f"a step takes {n_in} beats", "a wider --bus-width"
        elif allowed < n_out:
            cause, remedy = f"a result takes {n_out} beats, and is due every {allowed:,} clocks", "a wider --bus-width"
        elif self._images and fastest.voting.is_bound_by_intake:
            cause = f"the last map takes {voting_clocks:,} clocks to hand over, and an image comes every {allowed:,}"
            remedy = "--voting parallel, or a model whose last layer has a multiple of four filters"
        elif self._images:
            cause = f"the folded voting part takes {voting_clocks:,} clocks, and an image comes every {allowed:,}"
            remedy = "more --lanes, or --voting parallel"
        elif allowed < voting_clocks:
            cause = f"the folded voting part takes {voting_clocks:,} clocks, and a window comes every {allowed:,}"
            remedy = "more --lanes, --voting parallel, or a model with a longer --hop"
        elif not self._parallel_unit(1).is_within_limits:
            cause, remedy = "the filters are too long to be built in parallel", "a model with shorter filters"
        else:
            cause = f"with a hop of {hop:,} it would take more than {MAX_UNITS} front-end units"
            remedy = "a model with a longer --hop"
        if not self._can_meet(MAX_INTERVAL):
            return LimitError(f"no --interval up to {MAX_INTERVAL:,} can be met: {cause}. Use {remedy}.")
        least = _least(self._can_meet, MAX_INTERVAL)
        return LimitError(f"--interval {interval} cannot be met: {cause}. Use --interval {least} or more, or {remedy}.")

    def _own_resources(self) -> Resources:
        """The counters of steps and clocks, and the queues of the results under way."""
        options, window, hop = self.options, self.windowing.window, self.windowing.hop
        bits = max(window, hop).bit_length() + 2 * self.queue_depth.bit_length() + 4 * (self.n_units - 1).bit_length()
        queued = [2]  # The width of each queue.
        if not options.back_pressure or hop > window or self.n_units > 1:
            bits += hop.bit_length()
        if not options.back_pressure:
            queued = [self.latency.bit_length()]
            bits += window.bit_length() + self.interval.bit_length() + 2 * self.latency.bit_length()
        if not options.folded:
            queued.append(varying_result_bits(self.network, options))
        control = Resources(round((1.3 if FABRICS[options.family].lut_inputs == 6 else 2.2) * bits) + 15, bits)
        return sum((unclocked_memory(self.queue_depth, width, options.family) for width in queued), control)


def _least(holds: Callable[[int], bool], most: int) -> int:
    """The least interval for which something holds that holds for `most`."""
    return 1 + bisect_left(range(1, most), True, key=holds)
