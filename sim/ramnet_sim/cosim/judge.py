"""Holding what a bench recorded to the reference, the stream rules and the manifest's timing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ramnet.network import Array
from ramnet.network.packing import sample_bytes, unpack_samples
from ramnet_sim.cosim.plan import Episode, StimulusPlan
from ramnet_sim.cosim.protocol import Recording
from ramnet_sim.cosim.timing import Clocks, exact_timing_faults, stated_latency_faults, stream_timing_faults
from ramnet_sim.expected import ExpectedResults
from ramnet_sim.wording import describe_result, describe_scores, describe_value

SHOWN_VALUES = 4


class Fault(NamedTuple):
    clock: int
    text: str
    integers: Array | None = None
    """The sample or the window whose result is wrong, if that is the fault."""
    name: str | None = None
    """What the text calls it."""


class Verdict(NamedTuple):
    checked: int
    """The results that were compared."""
    wrong: int
    """Those that differ or never came, and one for each episode that only broke a rule."""
    fault: Fault | None
    """The earliest."""
    answers: int = 0
    """The results that were compared and should not be flagged."""


def judge(plan: StimulusPlan, record: Recording, *, wires: bool = True) -> Verdict:
    """With `wires`, the record must also have each result's scores, and a front end's values, from the top's wires."""
    checked, wrong, answers, faults = 0, 0, 0, []
    for episode, expected, span in zip(plan.episodes, plan.expected, record.spans.tolist(), strict=True):
        if not plan.core.promises.registered:  # The first clock of the next reset may already show it.
            span = span[0], span[1] - 1
        part = Recording(np.array(span), *(rows[slice(*rows["clock"].searchsorted(span))] for rows in record[1:]))
        check = _EpisodeCheck(plan, episode, expected, part, wires)
        found = [*check.order_faults(), *check.value_faults(), *check.steadiness_faults(), *check.timing_faults()]
        checked += len(check.results)
        answers += len(check.answered)
        wrong += max(int(check.differs.sum()) + check.missing, bool(found))
        faults += found
    return Verdict(checked, wrong, min(faults, key=lambda fault: fault.clock, default=None), answers)


class _EpisodeCheck:
    """One episode's record, cut into samples and results. Each method yields the first fault of each kind."""

    def __init__(
        self, plan: StimulusPlan, episode: Episode, expected: ExpectedResults, record: Recording, wires: bool
    ) -> None:
        self.plan, self.episode, self.expected, self.manifest = plan, episode, expected, plan.core.manifest
        self.promises = plan.core.promises
        self.shown, self.scored, self.stop = record.shown, record.scored if wires else None, record.spans[1]
        taken, shown, beats = record.taken["clock"], record.shown, self.manifest.result.beats
        ends = episode.lengths.cumsum()
        arrived = taken[ends[ends <= len(taken)] - 1]
        offers = shown[np.roll(shown["ready"], 1) | (np.arange(len(shown)) == 0)]
        self.clocks = Clocks(
            began=taken[(ends - episode.lengths)[: len(arrived)]],
            arrived=arrived,
            offered=offers["clock"][::beats],
            delivered=shown["clock"][shown["ready"]][beats - 1 :: beats],
        )
        self.due = arrived[expected.ends[expected.ends < len(arrived)]]
        """The clock on which each result fell due."""
        count = min(len(offers) // beats, len(expected.ends))
        self.results = offers[: count * beats].reshape(count, beats)
        self.missing = 0 if episode.cut else len(expected.ends) - min(len(self.clocks.delivered), count)

        self.seen = self.results["data"].reshape(count, beats * shown["data"].shape[1])
        self.right = np.zeros_like(self.seen)
        self.layout = layout = plan.core.result_layout
        self.right[:, : layout.bytes] = expected.packed(plan.core.network, layout)[:count]
        if not self.promises.decision:
            self.right[:, : layout.decision.bits // 8] = 0
        self.differs = (self.seen != self.right).any(axis=1)
        self.values = self._unpack_values(record.pooled["data"]) if wires and plan.core.values_bits else None
        self.answered = np.flatnonzero(~expected.flagged[:count])
        """The results that are not flagged. Only these have values."""
        if self.scored is not None:
            known = self.answered[self.answered < len(self.scored)]
            self.differs[known] |= (self.scored["scores"][known] != expected.scores[known]).any(axis=1)
        if self.values is not None:
            known = self.answered[: len(self.values)]
            self.differs[known] |= (self.values[: len(known)] != expected.values[known]).any(axis=1)

    def _unpack_values(self, beats: Array) -> Array:
        schema = self.plan.core.value_schema
        size = -(-sample_bytes(schema) // beats.shape[1]) * beats.shape[1]
        return unpack_samples(schema, beats.ravel()[: beats.size // size * size].reshape(-1, size))

    def name(self, result: int) -> str:
        return self.plan.name(self.episode, self.expected.ends[result], self.expected.flagged[result])

    def order_faults(self) -> Iterator[Fault]:
        """Each result comes once, after it fell due, and has one pulse of scores, no later than itself."""
        _, arrived, offered, delivered = self.clocks
        sample = "window" if self.manifest.windowing else "sample"
        if (early := _first_early(offered + (not self.promises.registered), self.due)) is not None:
            yield Fault(offered[early], f"a result is valid, but no {sample} since the last reset is waiting for one")
        last_move = max([*arrived[-1:], *delivered[-1:]], default=self.stop - 1)
        overdue = min(last_move + self.manifest.latency + 1, self.stop)
        waited = f" in {self.promises.patience:,} clocks, which `timeout` can raise" if self.promises.patience else ""
        if self.missing and (result := len(self.expected.ends) - self.missing) < len(self.due):
            yield Fault(overdue, f"{self.name(result)} got no result{waited}")
        elif self.missing:
            yield Fault(overdue, f"{self.plan.name(self.episode, len(arrived))} was never taken{waited}")
        if self.scored is not None:
            if (early := _first_early(self.scored["clock"], self.due)) is not None:
                yield Fault(self.scored["clock"][early], f"scores_valid is high, but no {sample} is waiting for it")
            if (early := _first_early(offered + 1, self.scored["clock"])) is not None:
                yield Fault(offered[early], "a result is valid, but scores_valid has not been high for it")
        if self.values is not None and len(self.values) < len(self.answered):
            clock = offered[self.answered[len(self.values)]]
            yield Fault(clock, "a result is valid, but values_valid has not been high for it")

    def value_faults(self) -> Iterator[Fault]:
        expected = self.expected
        for result in np.flatnonzero(self.differs)[:1]:
            flagged = expected.flagged[result]
            wired = self.scored["scores"][result] if self.scored is not None and result < len(self.scored) else None
            lines = [
                f"{self.name(result)} differs",
                f"model: {self._describe(self.right[result], None if flagged else expected.scores[result])}",
                f"core:  {self._describe(self.seen[result], wired)}",
                *self._describe_values(result),
            ]
            integers = None if flagged else self.plan.integers(self.episode, expected.ends[result])
            yield Fault(self.clocks.offered[result], "\n".join(lines), integers, self.name(result).rstrip(","))
        lasts = np.zeros(self.results.shape, dtype=bool)
        lasts[:, -1] = expected.lasts[: len(lasts)]
        for result, beat in np.argwhere((self.results["last"] != lasts) & self.promises.last)[:1]:
            state = "low" if lasts[result, beat] else "high"
            yield Fault(self.results["clock"][result, beat], f"TLAST is {state} on beat {beat} for {self.name(result)}")
        for clock in self.shown["clock"][~self.shown["kept"]][:1]:
            yield Fault(clock, "TKEEP is not all ones")

    def _describe(self, result: Array, wired: Array | None) -> str:
        fields = self.layout.unpack(result[None])
        carried = None if fields.scores is None else fields.scores[0].tolist()
        network = self.plan.core.network
        decision = fields.decisions[0] if self.promises.decision else None
        parts = [describe_result(network, decision, carried, fields.errors[0])]
        if wired is not None and wired.tolist() != carried:
            where = "" if carried is None else " on the `scores` wire"
            parts.append(describe_scores(network, wired.tolist()) + where)
        if self.layout.has_stray_bits(result[None])[0]:
            parts.append(f"padding not zero in {result.tobytes().hex(' ', -4)}")
        return ", ".join(parts)

    def _describe_values(self, result: int) -> Iterator[str]:
        front_end = self.plan.core.network.front_end
        if front_end is None or self.values is None or result not in self.answered[: len(self.values)]:
            return
        found, right = self.values[self.answered.searchsorted(result)], self.expected.values[result]
        wrong = np.flatnonzero(found != right)
        yield f"{len(wrong):,} of the front end's {len(right):,} values differ"
        for index in wrong[:SHOWN_VALUES]:
            yield f"value {index} ({describe_value(front_end, index)}): model {right[index]}, core {found[index]}"

    def steadiness_faults(self) -> Iterator[Fault]:
        """A beat that the sink does not take is there again on the next clock."""
        shown = self.shown
        following = shown["clock"] + shown["repeats"] + 1
        stalled = np.flatnonzero(~shown["ready"] & (following < self.stop))
        now, then = shown[stalled], shown[np.minimum(stalled + 1, len(shown) - 1)]
        for clock in following[stalled][then["clock"] != following[stalled]][:1]:
            yield Fault(clock, "TVALID falls before the beat is taken")
        for clock in then["clock"][(then["data"] != now["data"]).any(axis=1) | (then["last"] != now["last"])][:1]:
            yield Fault(clock, "a result changes while it is stalled")

    def timing_faults(self) -> Iterator[Fault]:
        faults = stream_timing_faults if self.manifest.windowing else exact_timing_faults
        if not self.promises.timing:
            faults = stated_latency_faults
        return (Fault(*each) for each in faults(self.plan, self.episode, self.expected, self.clocks))


def _first_early(effects: Array, causes: Array) -> int | None:
    """The first i for which `effects[i]` does not come after `causes[i]`, or has no cause."""
    count = min(len(effects), len(causes))
    early = np.append(effects[:count] <= causes[:count], len(effects) > count)
    return int(early.argmax()) if early.any() else None
