"""What `info` and the report say about a signal's front end. It is all worked out from the taps and the pools."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from ramnet.front_ends.responses import Band, channel_shares, gains, impulse_responses, value_shares
from ramnet.integers import Array
from ramnet.network import Network
from ramnet.stages import FrontEnd, Statistic
from ramnet.windows import Windowing


@dataclass(frozen=True)
class BankSummary:
    """`length` counts its taps along its source. `stride` and `reach` are in steps of the signal."""

    source: int
    length: int
    stride: int
    reach: int
    activation: str
    channels: list[list[str]]
    """For each filter, the signal's channels that it depends on."""
    pass_bands: list[Band | None]
    """For each filter. It has none if its path from the window is not linear, or if it passes nothing."""
    n_values: int


@dataclass(frozen=True)
class ValueSummary:
    """A pool, with the steps of the window that it depends on: from `start` up to but not including `stop`."""

    source: int
    channel: int
    statistic: str
    start: int
    stop: int


@dataclass(frozen=True)
class FrontEndSummary:
    windowing: Windowing
    channels: list[str]
    channels_read: list[str]
    operations_a_step: float
    banks: list[BankSummary]
    values: list[ValueSummary]

    @classmethod
    def of(cls, network: Network) -> Self | None:
        front_end, windowing = network.front_end, network.schema.windowing
        names = [rule.name for rule in network.schema.inputs]
        if not isinstance(front_end, FrontEnd) or windowing is None:
            return None

        def named(shares: Array) -> list[str]:
            return [names[index] for index in np.flatnonzero(shares)]

        shares, responses = channel_shares(front_end, len(names)), impulse_responses(front_end, len(names))
        n_values, banks, values = Counter(pool.source for pool in front_end.pools), [], []
        for number, bank in enumerate(front_end.banks, start=1):
            bands: list[Band | None] = [None] * len(bank)
            if number in responses:
                bands = [
                    Band.of(gains(each), windowing.rate or 1) if each.any() else None for each in responses[number]
                ]
            _, stride, reach = front_end.timings[number]
            channels, activation = list(map(named, shares[number])), bank.activation.name.lower()
            banks.append(
                BankSummary(
                    bank.source, bank.taps.shape[1], stride, reach, activation, channels, bands, n_values[number]
                )
            )
        for pool in front_end.pools:
            _, stride, reach = front_end.timings[pool.source]
            steps = pool.start * stride, (pool.stop - 1) * stride + reach
            values.append(ValueSummary(pool.source, pool.channel, pool.statistic.name.lower(), *steps))
        read = named(value_shares(front_end, len(names)).sum(axis=0))
        return cls(windowing, names, read, front_end.operations / windowing.hop, banks, values)

    @property
    def frequency_unit(self) -> str:
        return "Hz" if self.windowing.rate else "cycles a step"

    def to_json(self) -> dict[str, Any]:
        return {"frequency_unit": self.frequency_unit, **asdict(self), "windowing": self.windowing.to_dict()}

    def seconds(self, steps: int) -> str:
        """The time that these steps take, or nothing if the rate is unknown."""
        if not self.windowing.rate:
            return ""
        seconds = steps / self.windowing.rate
        scale, unit = (1, "s") if seconds >= 1 or not steps else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
        return f"{rounded(seconds * scale)} {unit}"

    def steps(self, steps: int) -> str:
        return f"{steps:,} ({self.seconds(steps)})" if self.windowing.rate else f"{steps:,}"

    def lines(self) -> dict[str, str]:
        """The whole front end in a few lines."""
        window, hop, rate = self.windowing.window, self.windowing.hop, self.windowing.rate
        statistics = Counter(value.statistic for value in self.values)
        kinds = [f"{statistics[name]} {name.replace('_', ' ')}" for name in STATISTICS if statistics[name]]
        stretches = Counter((value.start, value.stop) for value in self.values)
        commonest = [f"{count} over {start:,}–{stop - 1:,}" for (start, stop), count in stretches.most_common(3)]
        others = len(self.values) - sum(count for _, count in stretches.most_common(3))
        operations = rounded(self.operations_a_step)
        if hop != window:  # The second figure is the one that --max-operations limits.
            operations += f", or {rounded(self.operations_a_step * hop / window)} for each step of a window"
        return {
            "sampling rate": f"{rate:,g} Hz" if rate else "unknown",
            "window, in steps": self.steps(window),
            "hop, in steps": self.steps(hop),
            "channels read": f"{len(self.channels_read)} of {len(self.channels)}",
            "operations a step": operations,
            "values": f"{len(self.values):,}: {', '.join(kinds)}",
            "pooled, in steps": ", ".join([*commonest, f"{others} elsewhere"] if others else commonest),
        }

    def bank_table(self) -> tuple[list[str], list[list[str]]]:
        """A header, and a row for each bank. Its pass bands are given from the lowest edge to the highest."""
        header = ["bank", "reads", "filters", "taps", "stride", "reach", f"pass bands, {self.frequency_unit}"]
        rows = []
        for number, bank in enumerate(self.banks, start=1):
            edges = [edge for band in bank.pass_bands if band for edge in (band.low, band.high)]
            span = f"{rounded(min(edges))}–{rounded(max(edges))}" if edges else "-"
            source = f"bank {bank.source}" if bank.source else "window"
            sizes = [f"{len(bank.channels):,}", f"{bank.length:,}", self.steps(bank.stride), self.steps(bank.reach)]
            rows.append([str(number), source, *sizes, span, bank.activation, f"{bank.n_values:,}"])
        return [*header, "activation", "values"], rows


STATISTICS = [statistic.name.lower() for statistic in Statistic]


def rounded(number: float) -> str:
    """Three figures, or the whole number if that has more."""
    return f"{number:,.0f}" if number >= 100 else np.format_float_positional(number, 3, fractional=False, trim="-")
