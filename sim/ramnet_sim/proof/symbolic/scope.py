"""The timings that are searched for each kind of core, and the words for what they cover and what they do not."""

from ramnet_hdl.manifest import Manifest
from ramnet_sim.proof.claims import Claims
from ramnet_sim.proof.symbolic.benches import Source, Timing

FULL_RATE = Timing(Source.EAGER)
ONE_AT_A_TIME = Timing(Source.PATIENT, stalls=True, cuts=True)
SLOW_STEPS = Timing(Source.AT_REST, stalls=True)
EVERY_TIMING = Timing(Source.FREE, stalls=True, cuts=True)


class Scope:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._options = manifest, manifest.options
        self._sample, self._step = ("image", "pixel") if manifest.frames else ("window", "time step")
        if not manifest.windowing:
            self._sample = self._step = "sample"
        self._checks_frames = manifest.frames is not None and manifest.frames.framing != "count"

    @property
    def timings(self) -> list[Timing]:
        """Those whose states grow only with the clocks that a sample takes. `EVERY_TIMING` has far more."""
        if self._manifest.windowing:
            return [FULL_RATE, SLOW_STEPS]
        return [EVERY_TIMING] if self._options.memory_mapped else [FULL_RATE, ONE_AT_A_TIME]

    @property
    def covers_resets(self) -> bool:
        """A reset does not stop the walk of a core that learns. And a CPU that may do anything may load a model."""
        return not (self._options.trainable or (self._options.writable and self._options.memory_mapped))

    def wording(self, timing: Timing) -> str:
        """A clause that follows "when"."""
        slowly = f"each {self._step} comes after the core has finished with the one before"
        if self._options.memory_mapped:
            wordings = {FULL_RATE: "the CPU never pauses", SLOW_STEPS: slowly}
            return wordings.get(timing, "the CPU pauses anywhere between its accesses")
        if not self._options.back_pressure:
            wordings = {FULL_RATE: f"{self._step}s come exactly the interval apart", SLOW_STEPS: slowly}
            return wordings.get(timing, f"{self._step}s come at least the interval apart")
        cuts = "" if self._checks_frames else ", and TLAST comes on any beat"
        return {
            FULL_RATE: "the source never idles and the sink never stalls",
            ONE_AT_A_TIME: "one sample is under way at a time, with any idles, stalls and short frames",
            SLOW_STEPS: f"{slowly}, with any stalls",
            EVERY_TIMING: f"the source idles and the sink stalls in any pattern{cuts}",
        }[timing]

    def claims(self, timings: list[Timing]) -> Claims:
        """After these searches."""
        options, claims = self._options, Claims()
        if self._manifest.windowing:
            claims.shown.append(f"the front end's values are the model's for every {self._sample}, at full width")
        claims.shown += [f"every {self._sample} gets the model's result when {self.wording(each)}" for each in timings]
        if self.covers_resets:
            claims.shown.append("this holds after a reset at any time, even of one clock")
        else:
            claims.leave_out("a reset other than the first")
        if EVERY_TIMING not in timings:
            ends_recordings = self._manifest.windowing and options.takes_axis and not self._checks_frames
            claims.leave_out("other timings, and TLAST" if ends_recordings else "other timings")
        if self._checks_frames:
            claims.leave_out("frames of the wrong size")
        if not options.back_pressure:
            claims.leave_out(f"{self._step}s that come early")
        if options.memory_mapped:
            claims.leave_out("irq, TLAST, and accesses other than whole words to send a sample and then get its result")
        if options.writable:
            claims.leave_out("any use of the registers for loading but one load before the first sample")
        if options.trainable:
            claims.leave_out("learning")
        claims.not_shown.append("the manifest's latency and interval")
        return claims
