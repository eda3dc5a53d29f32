"""Recordings that are arrays: sound, NumPy and MATLAB files, and `.ts` series."""

import re
from collections.abc import Sequence

import numpy as np

from ramnet.data import npy
from ramnet.data.formats import arrays, is_sound, series
from ramnet.data.signals.matlab import read_matlab
from ramnet.data.signals.request import ArrayFile
from ramnet.data.signals.variables import LABEL_VARIABLES, RATE_VARIABLES, from_variables
from ramnet.data.source import Source, check_size
from ramnet.errors import InputError
from ramnet.network import Array

FULL_SCALE = 2**15
LOUDEST_FLOAT = 4
"""Sound that is stored as floats may pass full scale, which is 1, by this factor."""
_CUT_SHORT = re.compile(r"^data *: (\d+) \(should be (\d+)\)", re.MULTILINE)


def open_array_file(source: Source, channels: Sequence[str]) -> ArrayFile | None:
    """None for a table. Of a file with a variable for each channel, only the `channels` are read, if any are given."""
    head = source.head(16)
    if is_sound(head):
        return _read_sound(source)
    if source.name.lower().endswith((".wav", ".flac")):
        fault = "has no WAV or FLAC header" if head else "is empty"
        raise InputError(f"{source} {fault}. Record or convert it again, or remove it.")
    if (array := arrays.read_array(source)) is not None:
        check_size(array.nbytes, source)
        return ArrayFile(source.name, array)
    if head.startswith(b"MATLAB "):
        return from_variables(source.name, read_matlab(source), channels)
    if head.startswith(b"PK\x03\x04"):
        variables = _read_npz(source)
        return from_variables(source.name, variables, channels) if variables else None
    if series.holds_ts(source):
        return ArrayFile(source.name, *series.read_ts(source, equal_lengths=False))
    return None


def _read_sound(source: Source) -> ArrayFile:
    """Samples of any width, and floats, as 16-bit integers."""
    import soundfile

    try:
        with soundfile.SoundFile(source.path) as file:
            check_size(file.frames * file.channels * 4, source)
            samples = file.read(file.frames, "float32", always_2d=True)  # Codecs that cannot seek need the count.
            rate, log = file.samplerate, file.extra_info
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"cannot read {source}: {error.error_string} Copy or convert it again, or remove it."
        ) from None
    # A recorder that writes to a pipe cannot know the length, and states about the largest that there is.
    if (sizes := _CUT_SHORT.search(log)) and int(sizes[2]) < int(sizes[1]) < 2**31 - 2**16:
        raise InputError(
            f"{source} is cut short: it has {int(sizes[2]):,} of the {int(sizes[1]):,} bytes of sound that its header "
            "states. Copy it again, save it again from a sound editor, or remove it."
        )
    if not len(samples):
        raise InputError(f"{source} is empty: it has a header, but no sound. Record it again, or remove it.")
    if not np.isfinite(peak := np.abs(samples).max()):
        raise InputError(f"{source} has samples that are NaN or infinite. Correct them, or remove the file.")
    if peak > LOUDEST_FLOAT:
        if peak > FULL_SCALE or (samples % 1).any():
            raise InputError(f"{source} has samples up to {peak:g}, but full scale is 1. Scale them to that.")
        samples /= FULL_SCALE  # They are 16-bit integers that were saved as floats.
    integers = np.rint(samples * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
    # One sample at full scale is only a normalised recording's peak. Full scale is 127/128 with 8 bits.
    flat_tops = (np.abs(samples[1:]) >= 127 / 128) & (integers[1:] == integers[:-1])
    return ArrayFile(source.name, [integers], rate=rate, is_sound=True, n_clipped=int(flat_tops.sum()))


def _read_npz(source: Source) -> dict[str, Array]:
    """Nothing, for an archive of other files such as a workbook."""
    with npy.open_archive(source.name, source.path) as archive:
        members = {each.filename[:-4]: each for each in archive.infolist() if each.filename.endswith(".npy")}
        source.check_unpacked_size(size := sum(member.file_size for member in members.values()))
        check_size(size, source)
        names = list(members)
        if "X" in names:  # Other arrays may hold objects, which cannot be read.
            names = [name for name in names if name.lower() in ("x", "groups", *LABEL_VARIABLES, *RATE_VARIABLES)]
        return {name: npy.read_member(source.name, archive, members[name]) for name in names}
