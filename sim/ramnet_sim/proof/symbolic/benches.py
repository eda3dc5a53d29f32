"""Benches that send samples, and check that each gets one result, in order.

Any one sample may be picked. Its bits are variables, always the same ones, and those of all others are unknown. If its
result is the same terms on every path, then every sample of every run gets that function of its own bits.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product
from typing import NamedTuple

from ramnet.network import Array
from ramnet_sim.proof.gate_graph import Literal
from ramnet_sim.proof.solving import Unproved
from ramnet_sim.proof.specification.stages import ERROR_BIT, WORD_BITS
from ramnet_sim.proof.symbolic.buses import bits_of, master_of
from ramnet_sim.proof.symbolic.simulator import Simulator
from ramnet_sim.proof.symbolic.terms import UNKNOWN
from ramnet_sim.shipped import Shipped

MOST_OWED = 1024
READY, DONE, ERROR = 0, 1, 2
"""Places in a memory-mapped core's STATUS."""
NEXT = 1


class Source(Enum):
    """When a beat may come."""

    EAGER = auto()  # Always, and as soon as it can.
    AT_REST = auto()  # When no result is owed and no register changes any more, or at any time after that.
    PATIENT = auto()  # At any time at which no result is owed.
    FREE = auto()


class Timing(NamedTuple):
    """What a bench may do."""

    source: Source
    stalls: bool = False
    cuts: bool = False
    """Whether TLAST may come on any beat."""


Kind = str
PICKED, OTHER, FLAGGED = "picked", "other", "flagged"


class Beat(NamedTuple):
    """A beat on offer: whether it has TLAST where none is due, and whether it starts the picked sample."""

    cuts: bool = False
    picks: bool = False


class Move(NamedTuple):
    beat: Beat | None
    ready: Literal = UNKNOWN


@dataclass
class State:
    """A table's sample counts as a window of one step."""

    in_beat: int = 0
    step: int = 0
    """Of the recording, less a multiple of the hop."""
    picked_step: int = -1
    """How many steps of the picked window have been taken, or -1 if none has been picked."""
    untaken: Beat | None = None
    pause: int = 0
    """The clocks for which the source of a plain port must still wait."""
    owed: tuple[tuple[Kind, Literal], ...] = ()
    """The kind and the TLAST of each result to come."""
    out_beat: int = 0
    is_offered: bool = False
    """Whether a result is known to be waiting."""
    is_invited: bool = False
    """Whether the CPU has seen READY since its last sample."""
    is_at_rest: bool = False


class StreamBench:
    """For a core with two streams, or plain ports.

    `sample` has the variables of (steps, beats, bits), and `result` gains each beat of their result.
    """

    def __init__(self, simulator: Simulator, core: Shipped) -> None:
        manifest, terms = core.manifest, simulator.terms
        self.simulator, self._manifest, self._pins = simulator, manifest, core.pins
        self._window, self._hop = (manifest.windowing.window, manifest.windowing.hop) if manifest.windowing else (1, 1)
        self._framing = manifest.frames.framing if manifest.frames else "count"
        self._master = master_of(simulator, core)
        self.sample: Array = terms.variables(self._window * 8 * manifest.sample_stride)
        self.sample = self.sample.reshape(self._window, manifest.sample.beats, -1)
        self._picked_last = int(terms.variables(1)[0])
        self.result: dict[int, list[Literal]] = {}
        self.timing = Timing(Source.EAGER)
        self.state: State | None = State()
        self._set("in_user", 0)

    def power_up(self, load: Iterable[tuple[int, Sequence[Literal]]]) -> None:
        """A clock of reset, and then the writes of a load."""
        self._set("in_valid", 0)
        self._reset()
        self.simulator.allow_loading(True)
        for address, data in load:
            self._master.access(address, data)
        self.simulator.allow_loading(False)

    def reset_from_anywhere(self) -> None:
        """Leave the core in one state that stands for all that can follow a reset, whatever came before that."""
        for role in "reset", "in_valid", "in_data", "in_last", "in_first", "out_ready":
            self._set(role, UNKNOWN)
        self._master.rest(UNKNOWN if self._manifest.options.memory_mapped else 0)
        self.simulator.generalize()
        self._reset()
        self._master.rest()

    def _reset(self) -> None:
        self._set("reset", self._manifest.pins.reset_level)
        self.simulator.clock()
        self._set("reset", 1 - self._manifest.pins.reset_level)

    def moves(self) -> list[Move]:
        """The last one is the quickest way to the picked sample's result."""
        state, timing = self._now, self.timing
        readies = [UNKNOWN] if not state.owed else [0, 1] if timing.stalls and "out_ready" in self._pins else [1]
        return [Move(beat, ready) for beat in self._beats() for ready in readies]

    def _beats(self) -> list[Beat | None]:
        state, source = self._now, self.timing.source
        if state.untaken:
            return [state.untaken]
        must_wait = {Source.AT_REST: state.owed or not state.is_at_rest, Source.PATIENT: state.owed}.get(source)
        if must_wait or state.pause:
            return [None]
        beats: list[Beat | None] = [None] if source in (Source.PATIENT, Source.FREE) else []
        picks = [False, True] if state.picked_step < 0 and not state.in_beat and not state.step % self._hop else [False]
        is_final = state.in_beat == self._manifest.sample.beats - 1
        may_cut = "in_last" in self._pins and self._framing == "count" and (self._manifest.windowing or not is_final)
        cuts = [True, False] if self.timing.cuts and may_cut else [False]
        return beats + [Beat(*each) for each in product(cuts, picks)]

    def play(self, move: Move) -> bool:
        state = self._now
        self._set("out_ready", move.ready)
        last = self._offer(move.beat)
        self.simulator.clock()
        is_taken = move.beat is not None and self._is_high("in_ready")
        # A source that waits for rest is kept waiting too. So a core that never comes to rest fails, and is not passed.
        wants_to_send = move.beat is not None or self.timing.source is Source.AT_REST
        was_owed, is_offered = bool(state.owed), self._watch_result(move.ready)
        state.untaken, state.pause = None if is_taken else move.beat, max(state.pause - 1, 0)
        state.is_at_rest = self.timing.source is Source.AT_REST and self.simulator.is_at_rest and not move.beat
        if move.beat and is_taken and self.state:
            self._took(move.beat, last)
        return not is_offered if was_owed else wants_to_send and not is_taken

    def _offer(self, beat: Beat | None) -> Literal:
        """Returns TLAST."""
        state = self._now
        self._set("in_valid", int(beat is not None))
        self._set("in_data", self._data(beat) if beat else UNKNOWN)
        self._set("in_first", int(state.step % self._window == 0) if beat else UNKNOWN)
        last = self._last(beat) if beat else UNKNOWN
        self._set("in_last", last)
        return last

    def _picked_step(self, beat: Beat) -> int | None:
        """The step of the picked window that this beat belongs to, if it does."""
        step = 0 if beat.picks else self._now.picked_step
        return step if 0 <= step < self._window else None

    def _data(self, beat: Beat) -> list[Literal]:
        step = self._picked_step(beat)
        if step is None:
            return [UNKNOWN] * self.sample.shape[2]
        data: list[Literal] = self.sample[step, self._now.in_beat].tolist()
        return data

    def _last(self, beat: Beat) -> Literal:
        state, manifest = self._now, self._manifest
        if beat.cuts or state.in_beat < manifest.sample.beats - 1:
            return int(beat.cuts)
        if not manifest.windowing:
            return UNKNOWN if self._picked_step(beat) is None else self._picked_last
        return int(
            manifest.frames is not None and self._framing != "count" and not (state.step + 1) % manifest.frames.packet
        )

    def _took(self, beat: Beat, last: Literal) -> None:
        """Count a beat, and note the result that it makes due."""
        state, is_picked = self._now, self._picked_step(beat) is not None
        is_final = state.in_beat == self._manifest.sample.beats - 1
        state.in_beat = 0 if is_final or beat.cuts else state.in_beat + 1
        state.picked_step += beat.picks + (is_picked and is_final)
        state.step += is_final
        if not self._manifest.options.back_pressure:
            state.pause = self._manifest.interval - 1
        if is_final and state.step >= self._window and not (state.step - self._window) % self._hop:
            kind = PICKED if is_picked and state.picked_step == self._window else OTHER
            state.owed += ((kind, last),)
        elif beat.cuts:
            state.owed += ((FLAGGED, 1),)
        if state.step >= max(self._window, self._hop):
            state.step -= self._hop
        if beat.cuts:
            state.step = 0
            if is_picked and state.picked_step < self._window:
                self.state = None
        if len(state.owed) > MOST_OWED:
            raise Unproved("the core takes samples without giving their results")

    def _watch_result(self, ready: Literal) -> bool:
        """Returns whether a beat is offered."""
        state, is_offered = self._now, self._is_high("out_valid")
        if state.is_offered and not is_offered:
            raise Unproved("a result is withdrawn before it is taken")
        if not is_offered:
            return False
        if not state.owed:
            raise Unproved("a result comes without a sample")
        last = state.owed[0][1] if state.out_beat == self._manifest.result.beats - 1 else 0
        if "out_last" in self._pins and last != UNKNOWN and self._word("out_last") != [last]:
            raise Unproved("a result has the wrong TLAST")
        if "out_keep" in self._pins and set(self._word("out_keep")) != {1}:
            raise Unproved("TKEEP is not all ones")
        self._check(self._word("out_data"))
        state.is_offered = not ready
        if ready:
            self._gave(self._manifest.result.beats)
        return True

    def _check(self, data: list[Literal]) -> None:
        """The next beat of the oldest result."""
        kind, beat = self._now.owed[0][0], self._now.out_beat
        if kind == FLAGGED and data != bits_of(1 << ERROR_BIT >> beat * len(data), len(data)):
            raise Unproved("a sample that is cut short does not get the flagged result")
        if kind == PICKED and self.result.setdefault(beat, data) != data:
            raise Unproved("a sample's result depends on the timing, or on other samples")

    def _gave(self, n_beats: int) -> None:
        state = self._now
        state.out_beat = (state.out_beat + 1) % n_beats
        if not state.out_beat:
            (kind, _), state.owed = state.owed[0], state.owed[1:]
            if kind == PICKED:
                self.state = None

    @property
    def _now(self) -> State:
        assert self.state is not None
        return self.state

    def _set(self, role: str, literals: Literal | Sequence[Literal]) -> None:
        if role in self._pins:
            self.simulator.set(self._pins[role], literals)

    def _word(self, role: str) -> list[Literal]:
        return self.simulator.word(self._pins[role])

    def _is_high(self, role: str) -> bool:
        """A plain port is always ready."""
        return role not in self._pins or self.simulator.is_high(self._pins[role])


class CpuBench(StreamBench):
    """For a memory-mapped core. A move is an access or an idle clock, or a clock of the port for time steps.

    The CPU polls for READY, writes a sample, polls for DONE, and reads the result before it sends any more.
    """

    def moves(self) -> list[Move]:
        """While a result is owed, `ready` says whether the CPU attends to it."""
        if self._now.owed:
            return [Move(None, ready) for ready in ([0, 1] if self.timing.stalls else [1])]
        return [Move(beat) for beat in self._beats() if not (beat and beat.cuts)]

    def play(self, move: Move) -> bool:
        state = self._now
        if not (move.ready == 1 if state.owed else move.beat and not self._manifest.options.stream_input):
            return super().play(move) and not state.owed
        self._offer(None)
        state.is_at_rest = False
        if move.beat:
            return self._write_sample(move.beat)
        if not state.is_offered:
            state.is_offered = self._has_status(DONE)
            return not state.is_offered
        self._read_result()
        return False

    def _watch_result(self, ready: Literal) -> bool:
        return False

    def _write_sample(self, beat: Beat) -> bool:
        state = self._now
        if not state.is_invited:
            state.untaken, state.is_invited = beat, self._has_status(READY)
            return not state.is_invited
        self._access("sample", state.in_beat, self._data(beat))
        self._took(beat, 0)
        state.untaken, state.is_invited = None, state.in_beat > 0
        return False

    def _read_result(self) -> None:
        state, n_words = self._now, 8 * self._manifest.result.bytes // WORD_BITS
        self._check(self._access("score", state.out_beat - 1) if state.out_beat else self._access("result"))
        if state.out_beat == n_words - 1:
            state.is_offered = False
            if self._manifest.windowing:
                self._access("control", data=bits_of(NEXT))
        self._gave(n_words)

    def _has_status(self, place: int) -> bool:
        status = self._access("status")
        if max(status) > 1 or status[ERROR]:
            raise Unproved("STATUS depends on data, or says that an access was refused")
        return bool(status[place])

    def _access(self, name: str, index: int = 0, data: Sequence[Literal] | None = None) -> list[Literal]:
        return self._master.access(self._manifest.details["registers"][name] + 4 * index, data)
