"""Holding what a bench recorded to the reference, the stream rules and the manifest's timing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ramnet.network import Array
from ramnet_sim.cosim.plan import Episode, StimulusPlan
from ramnet_sim.cosim.protocol import Recording


class Fault(NamedTuple):
    clock: int
    text: str
    vector: int | None = None
    """The index of the vector whose result is wrong, if that is the fault."""


class Verdict(NamedTuple):
    checked: int
    """The results that were compared."""
    wrong: int
    """Those that differ or never came, and one for each episode that only broke a rule."""
    fault: Fault | None
    """The earliest."""


def judge(plan: StimulusPlan, record: Recording, *, wires: bool = True) -> Verdict:
    """With `wires`, the record must also have each result's scores from the top module's wires."""
    checked, wrong, faults = 0, 0, []
    for episode, (start, stop) in zip(plan.episodes, record.spans.tolist(), strict=True):
        taken, shown, scored = (rows[slice(*rows["clock"].searchsorted([start, stop]))] for rows in record[1:])
        check = _EpisodeCheck(plan, episode, taken["clock"], shown, scored if wires else None, stop)
        found = [*check.order_faults(), *check.value_faults(), *check.steadiness_faults(), *check.timing_faults()]
        checked += len(check.results)
        wrong += max(int(check.differs.sum()) + check.missing, bool(found))
        faults += found
    return Verdict(checked, wrong, min(faults, key=lambda fault: fault.clock, default=None))


class _EpisodeCheck:
    """One episode's record, cut into samples and results. Each method yields the first fault of each kind."""

    def __init__(
        self, plan: StimulusPlan, episode: Episode, taken: Array, shown: Array, scored: Array | None, stop: int
    ) -> None:
        self.plan, self.episode, self.shown, self.scored, self.stop = plan, episode, shown, scored, stop
        self.manifest = manifest = plan.core.manifest
        ends = episode.lengths.cumsum()
        self.arrived = taken[ends[ends <= len(taken)] - 1]
        """The clock on which each sample's last beat was taken."""
        self.began = taken[(ends - episode.lengths)[: len(self.arrived)]]
        offers = shown[np.roll(shown["ready"], 1) | (np.arange(len(shown)) == 0)]
        beats = manifest.result.beats
        self.offered = offers["clock"][::beats]
        """The clock on which each result was first valid."""
        self.delivered = shown["clock"][shown["ready"]][beats - 1 :: beats]
        count = min(len(offers) // beats, len(episode.vectors))
        self.results = offers[: count * beats].reshape(count, beats)
        self.missing = 0 if episode.cut else len(episode.vectors) - min(len(self.delivered), count)

        self.short = episode.lengths < manifest.sample.beats
        self.scores = plan.vectors.scores[episode.vectors]
        self.seen = self.results["data"].reshape(count, beats * shown["data"].shape[1])
        self.right = np.zeros_like(self.seen)
        self.layout = layout = plan.core.result_layout
        self.right[:, : layout.bytes] = layout.pack(
            plan.core.network.output.apply(self.scores[:count]), self.scores[:count]
        )
        self.right[self.short[:count], : layout.bytes] = layout.flagged()
        self.differs = (self.seen != self.right).any(axis=1)
        if scored is not None:
            known = min(count, len(scored))
            self.differs[:known] |= (scored["scores"][:known] != self.scores[:known]).any(axis=1) & ~self.short[:known]

    def name(self, sample: int) -> str:
        vectors = self.plan.vectors
        cut_short = f", cut short after {self.episode.lengths[sample]} beats," if self.short[sample] else ""
        return f"{vectors.kind} {vectors.first + self.episode.vectors[sample]}{cut_short}"

    def order_faults(self) -> Iterator[Fault]:
        """Every sample yields one result, after it came, and one pulse of scores, no later than the result."""
        if (early := _first_early(self.offered, self.arrived)) is not None:
            yield Fault(self.offered[early], "a result is valid, but no sample since the last reset is waiting for one")
        if self.missing:
            sample = len(self.episode.vectors) - self.missing
            what = "got no result" if sample < len(self.arrived) else "was never taken"
            last_move = max([*self.arrived[-1:], *self.delivered[-1:]], default=self.stop - 1)
            yield Fault(min(last_move + self.manifest.latency + 1, self.stop), f"{self.name(sample)} {what}")
        if self.scored is not None:
            if (early := _first_early(self.scored["clock"], self.arrived)) is not None:
                yield Fault(self.scored["clock"][early], "scores_valid is high, but no sample is waiting for it")
            if (early := _first_early(self.offered + 1, self.scored["clock"])) is not None:
                yield Fault(self.offered[early], "a result is valid, but scores_valid has not been high for it")

    def value_faults(self) -> Iterator[Fault]:
        for sample in np.flatnonzero(self.differs)[:1]:
            wired = self.scored["scores"][sample] if self.scored is not None and sample < len(self.scored) else None
            core = self._describe(self.seen[sample], wired)
            model = self._describe(self.right[sample], None if self.short[sample] else self.scores[sample])
            text = f"{self.name(sample)} differs\nmodel: {model}\ncore:  {core}"
            yield Fault(self.offered[sample], text, None if self.short[sample] else self.episode.vectors[sample])
        lasts = np.zeros(self.results.shape, dtype=bool)
        lasts[:, -1] = self.episode.lasts[: len(lasts)]
        for sample, beat in np.argwhere(self.results["last"] != lasts)[:1]:
            state = "low" if lasts[sample, beat] else "high"
            yield Fault(self.results["clock"][sample, beat], f"TLAST is {state} on beat {beat} for {self.name(sample)}")
        for clock in self.shown["clock"][~self.shown["kept"]][:1]:
            yield Fault(clock, "TKEEP is not all ones")

    def _describe(self, result: Array, wired: Array | None) -> str:
        fields = self.layout.unpack(result[None])
        carried = None if fields.scores is None else fields.scores[0].tolist()
        parts = [
            f"class index {fields.decisions[0]}",
        ]
        if fields.errors[0]:
            parts.append("error flag")
        if carried is not None:
            parts.append(f"scores {carried}")
        if wired is not None and wired.tolist() != carried:
            where = "" if carried is None else " on the `scores` wire"
            parts.append(f"scores {wired.tolist()}{where}")
        if self.layout.has_stray_bits(result[None])[0]:
            parts.append(f"padding not zero in {result.tobytes().hex(' ', -4)}")
        return ", ".join(parts)

    def steadiness_faults(self) -> Iterator[Fault]:
        """A beat that the sink does not take is there again on the next clock."""
        shown = self.shown
        stalled = np.flatnonzero(~shown["ready"] & (shown["clock"] < self.stop - 1))
        now, then = shown[stalled], shown[np.minimum(stalled + 1, len(shown) - 1)]
        for clock in now["clock"][then["clock"] != now["clock"] + 1][:1]:
            yield Fault(clock + 1, "TVALID falls before the beat is taken")
        for clock in then["clock"][(then["data"] != now["data"]).any(axis=1) | (then["last"] != now["last"])][:1]:
            yield Fault(clock, "a result changes while it is stalled")

    def timing_faults(self) -> Iterator[Fault]:
        """The latency holds for a sample that finds the core empty, and the interval when nothing pauses."""
        latency, interval = self.manifest.latency, self.manifest.interval
        count = min(len(self.offered), len(self.arrived), len(self.delivered) + 1)
        alone = np.append(-1, self.delivered)[:count] < self.began[:count]
        timed = (alone | (not self.plan.core.is_axis)) & ~self.short[:count]
        took = self.offered[:count] - self.arrived[:count]
        for sample in np.flatnonzero(timed & (took != latency))[:1]:
            text = f"{self.name(sample)} takes {took[sample]} clocks, but the manifest's latency is {latency}"
            yield Fault(self.offered[sample], text)
        if not self.episode.pauses.any() and not self.short.any():
            gaps = np.diff(self.offered)
            for at in np.flatnonzero(gaps != interval)[:1]:
                text = f"results come {gaps[at]} clocks apart, but the manifest's interval is {interval}"
                yield Fault(self.offered[at + 1], text)


def _first_early(effects: Array, causes: Array) -> int | None:
    """The first i for which `effects[i]` does not come after `causes[i]`, or has no cause."""
    count = min(len(effects), len(causes))
    early = np.append(effects[:count] <= causes[:count], len(effects) > count)
    return int(early.argmax()) if early.any() else None
