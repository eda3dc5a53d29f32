"""Recordings as a virtual board's source gives them, and the steps that its core must then get."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
from scipy import signal

from ramnet.errors import InputError
from ramnet.network import Array, Model, Schema, as_network
from ramnet.network.packing import pack_samples
from ramnet.windows import Windowing, Windows
from ramnet_boards.gateware.top import Gateware
from ramnet_boards.microphone import Microphone
from ramnet_boards.microphone.decimation import WORD_BITS

ACOUSTIC_CORNER_HZ = 60
DIGITAL_CORNER = 3.7 / 48_000
"""The INMP441's two high-pass filters: its diaphragm's, and one whose corner is this share of its frame rate."""


@dataclass(frozen=True)
class Playback:
    """Recordings, played one after another to a virtual board that listens. Each starts with one of its windows.

    A microphone hears them at their own speed, and at the loudness that the gain brings back to their own level.
    In place of the user's own source, their steps go straight to the core, as fast as it is built to take them.

    Parameters
    ----------
    windows : Windows
        The integers of each window that the board reports, exactly.
    nearest : array
        For each window of the recordings, the board's window that is nearest to it in time.
    header, stimulus, setting
        The simulation's model of the source, the rows of bytes that it plays, and its number.

    Examples
    --------
    >>> from ramnet_boards import Playback, choose, virtual_board
    >>> gateware = choose(network, "icebreaker", source="i2s").gateware()  # doctest: +SKIP
    >>> playing = Playback.of(network, gateware, [steps])  # doctest: +SKIP
    >>> with virtual_board(gateware, playing=playing) as board, board.listen(network) as reports:  # doctest: +SKIP
    ...     assert (next(reports).scores == network.reference_scores(playing.windows[:1])).all()
    """

    windows: Windows
    nearest: Array
    header: str
    stimulus: Array
    setting: int

    @classmethod
    def of(cls, network: Model, gateware: Gateware, recordings: Sequence[Array]) -> Self:
        """Prepare recordings for a design. Each is a (steps, channels) array of the integers that the core takes."""
        network, listening = as_network(network), gateware.listening
        if listening is None or listening.model_hash != network.hash:
            raise InputError("the design does not listen with this model. Build it from the model, with --source.")
        schema, windowing = network.schema, network.schema.windowing
        assert windowing
        if listening.source != Microphone.name:
            steps, nearest, n_steps = _end_to_end(recordings, windowing, 1)
            played = "steps.h", pack_samples(schema, steps[:n_steps]), listening.step_clocks
        else:
            microphone = Microphone.of(schema, gateware.clock_hz, listening.gain)
            sound, nearest, n_steps = _end_to_end(recordings, windowing, 1 + microphone.rate_error)
            words = _words(microphone, schema, sound, n_steps)
            steps, played = (
                microphone.steps(words),
                ("microphone.h", words.astype("<i4").view(np.uint8), words.shape[1]),
            )
        return cls(Windows(steps, windowing.starts(n_steps), windowing.window), nearest, *played)


def _end_to_end(recordings: Sequence[Array], windowing: Windowing, speed: float) -> tuple[Array, Array, int]:
    """One signal, `Playback.nearest`, and the steps that a board takes of it at `speed` times the signal's rate."""
    hop, window = windowing.hop, windowing.window
    pieces, nearest = [], []
    first = length = 0  # The board's window at which the next recording starts, and the signal's steps so far.
    for recording in recordings:
        if len(recording) < window:
            continue
        nearest.append(first + np.rint(windowing.starts(len(recording)) * speed / hop).astype(np.int64))
        first = int(nearest[-1][-1]) + -(-window // hop)
        room = round(first * hop / speed) - length
        pieces.append(np.pad(recording[:room], [(0, max(room - len(recording), 0)), (0, 0)]))
        length += room
    if not pieces:
        raise InputError(f"no recording is as long as the window of {window:,} steps. Give longer ones.")
    return np.concatenate(pieces), np.concatenate(nearest), int(nearest[-1][-1]) * hop + window


def _words(microphone: Microphone, schema: Schema, sound: Array, n_steps: int) -> Array:
    """The (frames, channels) words of noiseless INMP441s that hear the sound, enough for so many steps."""
    assert schema.windowing and schema.windowing.rate
    frame_rate, decimations = microphone.frame_rate, microphone.decimations
    ratio = Fraction(frame_rate / schema.windowing.rate).limit_denominator(2000)
    scale = np.array([2.0 ** (WORD_BITS - each.bits) / each.gain for each in decimations])
    words = signal.resample_poly(sound * scale, ratio.numerator, ratio.denominator)
    # The sound starts in the middle of the first step's filter.
    n_frames = decimations[0].n_words + (n_steps - 1) * microphone.down // microphone.up
    words = np.pad(words, [(round(decimations[0].delay), max(n_frames - len(words), 0)), (0, 0)])[:n_frames]
    for corner in ACOUSTIC_CORNER_HZ, DIGITAL_CORNER * frame_rate:
        words = signal.lfilter(*signal.butter(1, corner, "highpass", fs=frame_rate), words, axis=0)
    full_scale = 1 << WORD_BITS - 1
    return np.ascontiguousarray(np.rint(words).clip(-full_scale, full_scale - 1), dtype=np.int64)
