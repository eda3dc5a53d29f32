"""Which bits of a module's ports play each part, after checking the port map against the module and the model."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from ramnet.integers import width
from ramnet.network import Network
from ramnet.network.packing import input_offsets, sample_bytes
from ramnet.stages import Alarm, ClearLead
from ramnet.stages.result import WORD_BITS
from ramnet_sim.foreign.module import Module, ModulePort
from ramnet_sim.foreign.port_map import Order, PortMap, PortMapError, suggestion

_SIGNAL = re.compile(r"\s*([!~]?)\s*(.*?)\s*(?:\[\s*(-?\d{1,9})\s*(?::\s*(-?\d{1,9})\s*)?\])?\s*", re.DOTALL)
SHOWN_NAMES = 8


class Signal(NamedTuple):
    """`bits` bits of a port, from its bit `low` on. `text` is what the port map calls it."""

    port: ModulePort
    low: int
    bits: int
    inverted: bool
    text: str

    def part(self, offset: int, bits: int) -> "Signal":
        return self._replace(low=self.low + offset, bits=bits)


class Connections:
    """Raises `PortMapError` for a map that does not fit.

    Attributes
    ----------
    controls : dict of Signal
        The 1-bit signals that are mapped, by their keys, such as "clock" and "sample.valid". Each is true when active.
    inputs : list of Signal
        One for each input that a beat carries.
    decision : Signal or None
    scores : list of Signal
        They may stop short of a threshold or a margin, which is a constant.
    signed : bool
        Whether the scores are.
    ties : list of (Signal, int)
    """

    def __init__(self, port_map: PortMap, module: Module, network: Network) -> None:
        self.map, self.module, self._network = port_map, module, network
        self._claims: list[tuple[str, Signal]] = []
        self.controls = dict(self._controls())
        self.inputs = self._inputs()
        self.n_beats = len(network.schema.inputs) // len(self.inputs)
        self.decision = self._decision()
        self.scores = self._scores()
        lowest = min(low for low, _ in network.score_ranges[: len(self.scores) or None])
        is_declared_signed = any(each.port.signed for each in self.scores)
        self.signed = (lowest < 0 or is_declared_signed) if port_map.result.signed is None else port_map.result.signed
        self._check_score_widths()
        self.ties = [self._tie(name, value) for name, value in port_map.tie.items()]
        self._check_every_input_is_driven()
        self._check_handshakes()

    @property
    def unmapped(self) -> list[ModulePort]:
        mapped = {signal.port.name for _, signal in self._claims}
        return [port for port in self.module.ports.values() if port.name not in mapped]

    def _signal(self, key: str, text: str, direction: str) -> Signal:
        ports, found = self.module.ports, _SIGNAL.fullmatch(text)
        assert found
        negation, name, left, right = ("", text, None, None) if text in ports else found.groups()
        if name not in ports:
            raise PortMapError(f"`{key}` names `{name}`, which is no port.{suggestion(name, tuple(ports))}")
        port = ports[name]
        if port.direction != direction:
            raise PortMapError(f"`{key}` needs an {direction}, but `{name}` is an {port.direction}.")
        if not port.bits:
            raise PortMapError(f"`{key}` names `{name}`, which is neither a vector of bits nor an array of them.")
        signal = Signal(port, 0, port.bits, bool(negation), text)
        if left is not None:
            ends = int(left), int(right or left)
            if not all(end in port.indices for end in ends):
                span = f"{port.indices[-1]} to {port.indices[0]}"
                raise PortMapError(f"`{key}` names `{text}`, but the indices of `{name}` go from {span}.")
            first, last = sorted(map(port.indices.index, ends))
            signal = signal.part(first * port.element_bits, (last - first + 1) * port.element_bits)
        for other_key, other in self._claims:
            overlaps = (
                other.port is port and other.low < signal.low + signal.bits and signal.low < other.low + other.bits
            )
            if overlaps and (direction == "input" or key == other_key):  # An output may be both a valid and a last.
                raise PortMapError(f"`{other_key}` and `{key}` both name `{text}`.")
        self._claims.append((key, signal))
        return signal

    def _controls(self) -> Iterator[tuple[str, Signal]]:
        port_map, sample, result = self.map, self.map.sample, self.map.result
        if bool(port_map.reset) != bool(port_map.reset_active):
            raise PortMapError('`reset` and `reset_active`, which is "high" or "low", go together. Give both.')
        if port_map.reset and port_map.reset.lstrip().startswith(("!", "~")):
            raise PortMapError(f"`reset` is `{port_map.reset}`. Give the port alone, and its level in `reset_active`.")
        for key, text, direction in (
            ("clock", port_map.clock, "input"),
            ("reset", port_map.reset, "input"),
            ("sample.valid", sample.valid, "input"),
            ("sample.ready", sample.ready, "output"),
            ("sample.last", sample.last, "input"),
            ("result.valid", result.valid, "output"),
            ("result.ready", result.ready, "input"),
            ("result.last", result.last, "output"),
            ("result.error", result.error, "output"),
        ):
            if text is not None:
                signal = self._signal(key, text, direction)
                if signal.bits != 1:
                    raise _wrong_width(key, signal, "1")
                yield key, signal._replace(inverted=port_map.reset_active == "low") if key == "reset" else signal

    def _inputs(self) -> list[Signal]:
        sample, rules, key = self.map.sample, self._network.schema.inputs, "sample.inputs"
        count = sample.per_beat or len(rules)
        if len(rules) % count:
            raise PortMapError(f"`sample.per_beat` is {count}, which does not divide the model's {len(rules)} inputs.")
        widths = [max(rule.bits for rule in rules[place::count]) for place in range(count)]
        if sample.input_bits and sample.input_bits < max(widths):
            raise PortMapError(
                f"`sample.input_bits` is {sample.input_bits}, but the model's inputs need {max(widths)}."
            )
        if isinstance(sample.inputs, str):
            return self._packed_inputs(self._signal(key, sample.inputs, "input"), widths)
        texts = self._in_the_models_order(sample.inputs) if isinstance(sample.inputs, dict) else sample.inputs
        if len(texts) != count:
            raise PortMapError(
                f"`{key}` has {len(texts)} signals, but needs {count}: {_some([r.name for r in rules])}."
            )
        signals = [self._signal(key, text, "input") for text in texts]
        for signal, rule, bits in zip(signals, rules, widths, strict=False):
            if not bits <= signal.bits <= (sample.input_bits or bits):
                remedy = f" Add `input_bits = {signal.bits}` to extend it." if signal.bits > bits else ""
                raise _wrong_width(key, signal, f"{bits} for the input {rule.name!r}", remedy)
        return signals

    def _in_the_models_order(self, by_name: dict[str, str]) -> list[str]:
        names = tuple(rule.name for rule in self._network.schema.inputs)
        for name in by_name.keys() - set(names):
            raise PortMapError(f"the model has no input {name!r}.{suggestion(name, names)} It has {_some(names)}.")
        if missing := [name for name in names if name not in by_name]:
            raise PortMapError(f"`sample.inputs` has no signal for {_some(missing)}.")
        return [by_name[name] for name in names]

    def _packed_inputs(self, signal: Signal, widths: list[int]) -> list[Signal]:
        """Side by side, or else at the offsets that a generated core has."""
        sample, schema, count = self.map.sample, self._network.schema, len(widths)
        if sample.input_bits:
            widths = [sample.input_bits] * count
        layouts = {sum(widths): [0, *accumulate(widths[:-1])]}
        if not sample.input_bits and count == len(schema.inputs) and sample.order == "lowest-first":
            layouts.setdefault(8 * sample_bytes(schema), input_offsets(schema))
        if signal.bits not in layouts:
            needed = f"{' or, padded to bytes, '.join(map(str, layouts))} for {count} inputs"
            raise _wrong_width("sample.inputs", signal, needed, " See `input_bits` and `per_beat`, or name a slice.")
        return _fields(signal, layouts[signal.bits], widths, sample.order)

    def _decision(self) -> Signal | None:
        result, network = self.map.result, self._network
        if network.task == "regression" and (result.decision is not None or not result.scores):
            raise PortMapError("a regression's values are its scores. Give `result.scores`, and no `result.decision`.")
        if result.decision is None:
            if not result.scores:
                raise PortMapError("there is nothing to compare. Give `result.decision`, `result.scores`, or both.")
            return None
        signal, needed = self._signal("result.decision", result.decision, "output"), width(0, len(network.answers) - 1)
        if not needed <= signal.bits <= WORD_BITS:
            raise _wrong_width("result.decision", signal, f"{needed} to {WORD_BITS} for {len(network.answers)} answers")
        return signal

    def _scores(self) -> list[Signal]:
        result, network, key = self.map.result, self._network, "result.scores"
        counts = [network.n_scores]
        lowest, highest = network.score_ranges[-1]
        if isinstance(network.output, Alarm | ClearLead) and lowest == highest:
            counts.insert(0, network.n_scores - 1)
        if not result.scores:
            return []
        if not isinstance(result.scores, str):
            if len(result.scores) not in counts:
                names = _some(network.score_names[: counts[0]])
                raise PortMapError(f"`{key}` has {len(result.scores)} signals, but needs {counts[0]}: {names}.")
            return [self._signal(key, text, "output") for text in result.scores]
        signal = self._signal(key, result.scores, "output")
        element = signal.port.element_bits
        bits = result.score_bits or (element if element > 1 else signal.bits // counts[0])
        if not bits or signal.bits not in [count * bits for count in counts]:
            stated = result.score_bits or element > 1
            needed = f"{counts[0]} × {bits}" if stated else f"a multiple of {counts[0]}"
            raise _wrong_width(key, signal, f"{needed} for the scores", " See `score_bits`, or name a slice.")
        return _fields(signal, range(0, signal.bits, bits), [bits] * (signal.bits // bits), result.order)

    def _check_score_widths(self) -> None:
        network = self._network
        for signal, name, (lowest, highest) in zip(
            self.scores, network.score_names, network.score_ranges, strict=False
        ):
            if lowest < 0 and not self.signed:
                raise PortMapError(f"`result.signed` is false, but {name} goes down to {lowest}.")
            needed = width(min(lowest, -1) if self.signed else 0, highest)
            if not needed <= signal.bits <= WORD_BITS:
                raise PortMapError(
                    f"`result.scores` gives {name} {signal.bits} {'signed ' if self.signed else ''}bits of "
                    f"`{signal.text}`, but it goes from {lowest} to {highest}, which needs {needed} to {WORD_BITS}."
                )

    def _tie(self, name: str, value: int) -> tuple[Signal, int]:
        signal = self._signal("tie", name, "input")
        if not -(1 << signal.bits - 1) <= value < 1 << signal.bits:
            raise PortMapError(f"`tie` gives `{name}` the value {value}, which its {signal.bits} bits cannot hold.")
        return signal, value % (1 << signal.bits)

    def _check_every_input_is_driven(self) -> None:
        if loose := [f"`{port.name}`" for port in self.unmapped if port.direction == "input"]:
            raise PortMapError(f"nothing drives {_some(loose)}. Give each input a part, or a constant under [tie].")

    def _check_handshakes(self) -> None:
        port_map, sample, result = self.map, self.map.sample, self.map.result
        is_signal = self._network.front_end is not None
        needs_valid = sample.ready or sample.last or result.valid or self.n_beats > 1
        for is_wrong, message in (
            (not port_map.clock and port_map.latency != 0, "there is no `clock`. Give it, or `latency = 0`."),
            (
                not result.valid and (is_signal or result.ready or result.sticky),
                "there is no `result.valid`, which a signal's results, `result.ready` and `result.sticky` all need.",
            ),
            (not result.valid and port_map.latency is None, "there is no `result.valid`. Give it, or a `latency`."),
            (
                not sample.valid and needs_valid,
                "there is no `sample.valid`, so the module cannot tell what is a sample.",
            ),
            (sample.ready and sample.interval, "`sample.interval` is for a module with no `sample.ready`. Drop one."),
            (result.ready and result.sticky, "`result.sticky` is for a module with no `result.ready`. Drop one."),
            (
                is_signal and not (sample.ready or sample.interval),
                "time steps need a pace. Give `sample.ready`, or the clocks from step to step as `sample.interval`.",
            ),
            (
                is_signal and not (sample.last or port_map.reset),
                "nothing starts a new recording. Give `reset`, `sample.last`, or both.",
            ),
        ):
            if is_wrong:
                raise PortMapError(message)


def _fields(signal: Signal, offsets: Sequence[int], widths: Sequence[int], order: Order) -> list[Signal]:
    return [
        signal.part(offset if order == "lowest-first" else signal.bits - offset - bits, bits)
        for offset, bits in zip(offsets, widths, strict=True)
    ]


def _wrong_width(key: str, signal: Signal, needed: str, remedy: str = "") -> PortMapError:
    return PortMapError(f"`{key}` names `{signal.text}`, whose width is {signal.bits}, but it needs {needed}.{remedy}")


def _some(names: Sequence[str]) -> str:
    rest = f" and {len(names) - SHOWN_NAMES:,} more" if len(names) > SHOWN_NAMES else ""
    return ", ".join(names[:SHOWN_NAMES]) + rest
