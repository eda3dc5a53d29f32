"""Recordings as sound, as NumPy and MATLAB arrays, and as .ts series."""

import numpy as np
import pytest
import soundfile
from scipy.io import savemat

from ramnet import InputError, LimitError
from ramnet.data import read_recordings, read_samples, read_training
from ramnet.schema_fitting import fit_schema
from ramnet.windows import Windows

RANDOM = np.random.default_rng(0)
SOUND = RANDOM.integers(-100, 100, 100).astype(np.int16) * 256
X = RANDOM.integers(-500, 500, (6, 40, 3)).astype(np.int16)
Y = np.array(["idle", "worn"] * 3)


def schema_of(data):
    return data.placed(fit_schema(data.X, data.y))


def said(data):
    return "\n".join(data.summary)


def places(data):
    return list(zip(*(cells.tolist() for _, cells in data.ids), strict=True))


@pytest.fixture
def clips(tmp_path):
    """Two classes of three clips: one is short, and one is long with its sound in the middle."""
    for name in "no/0", "no/1", "yes/0", "yes/1", "yes/short", "no/long":
        path = tmp_path / "clips" / f"{name}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, {"short": SOUND[:30], "long": np.pad(SOUND, 400)}.get(path.stem, SOUND), 8000)
    return tmp_path / "clips"


@pytest.fixture
def npz(tmp_path):
    def save(**arrays):
        np.savez(tmp_path / "data.npz", **arrays)
        return tmp_path / "data.npz"

    return save


def test_clips_are_padded_with_silence_or_cut_to_their_loudest_part(clips):
    data = read_recordings(clips, hop=25)
    assert (data.windowing.window, data.windowing.hop, data.windowing.rate) == (100, 25, 8000)
    assert np.array_equal(np.asarray(data.X)[:, :, 0], [SOUND] * 5 + [np.pad(SOUND[:30], (0, 70))])
    assert (data.y.tolist(), data.groups) == (["no"] * 3 + ["yes"] * 3, None)
    assert places(data)[2] == ("no/long.wav", 400)
    assert schema_of(data).ranges == [(-32768, 32767)]


def test_a_clip_model_cuts_a_long_recording_into_every_window(clips):
    data = read_samples(clips, schema_of(read_recordings(clips, hop=400)))
    assert places(data)[1:6] == [("no/1.wav", 0), *(("no/long.wav", at) for at in (0, 400, 800)), ("yes/0.wav", 0)]
    assert [len(stretch) for stretch in data.recordings] == [100, 100, 900, 100, 100, 100]


def test_with_a_window_sound_is_cut_like_any_recording(clips):
    data = read_recordings(clips, 50)
    assert (len(data.X), data.windowing.clips, len(set(data.groups))) == (26, False, 5)
    assert "yes/short.wav" in said(data)


@pytest.mark.parametrize(
    ("kind", "subtype"),
    [
        *(("WAV", each) for each in ("PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        ("WAVEX", "PCM_24"),
        ("RF64", "PCM_16"),
        ("FLAC", "PCM_16"),
    ],
)
def test_sound_gives_the_same_integers_however_it_was_saved(clips, tmp_path, kind, subtype):
    soundfile.write(tmp_path / "new", SOUND / 32768, 8000, subtype, format=kind)
    assert np.array_equal(read_samples(tmp_path / "new", schema_of(read_recordings(clips))).X, [SOUND[:, None]])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: soundfile.write(path, SOUND, 16000), "rate of 16000 Hz, but .* 8000 Hz"),
        (lambda path: soundfile.write(path, np.c_[SOUND, SOUND], 8000), "has 2 channels, but .* 1"),
        (lambda path: soundfile.write(path, SOUND[:0], 8000), "is empty"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:-50]), "cut short: it has 150 of the 200 bytes"),
        (lambda path: path.write_bytes(path.read_bytes()[:20]), "Copy or convert it again"),
        (lambda path: path.write_text("1,2\n"), "no WAV or FLAC header"),
        (lambda path: soundfile.write(path, SOUND / 999, 8000, "FLOAT"), "full scale is 1"),
    ],
)
def test_a_bad_sound_file_is_named_in_training_and_afterwards(clips, spoil, message):
    schema = schema_of(read_recordings(clips))
    spoil(bad := clips / "no" / "0.wav")
    for read in lambda: read_recordings(clips), lambda: read_samples(bad, schema):
        with pytest.raises(InputError, match=rf"0\.wav.*{message}"):
            read()


def test_sound_at_full_scale_is_used_and_named(clips):
    soundfile.write(clips / "no" / "0.wav", SOUND / np.abs(SOUND).max(), 8000)
    assert "full scale" not in said(read_recordings(clips))
    soundfile.write(clips / "no" / "1.wav", (SOUND / 8000).clip(-1, 1), 8000)
    assert "1 of 6 recordings clipped at full scale (no/1.wav)" in said(read_recordings(clips))


def test_folders_that_are_no_classes_of_clips_are_refused(clips, tmp_path):
    with pytest.raises(InputError, match="only one recording for each class"):
        read_recordings(clips / "no")
    with pytest.raises(InputError, match="folder of recordings, not of tables"):
        read_training(clips)
    clips.rename(tmp_path / "train")
    with pytest.raises(InputError, match="holds the parts train"):
        read_recordings(tmp_path)


def test_series_of_unequal_length_keep_their_last_value_and_lose_their_gaps(file):
    cases = ["1,9,3:4,2,6:a", "7,2:1,5:b", "5,?,3,8,1:0,0,2,9,4:b", "1,2,1:3,1,3:a"]
    data = read_recordings(file("@problemName p\n@classLabel true a b\n@data\n" + "\n".join(cases), "series.txt"))
    assert np.asarray(data.X).transpose(0, 2, 1).tolist()[:3] == [
        [[1, 9, 3], [4, 2, 6]], [[7, 2, 2], [1, 5, 5]], [[3, 8, 1], [2, 9, 4]]
    ]  # fmt: skip
    assert "cut once at missing values, leaving out 1 step (step 1 of recording 2)" in said(data)


@pytest.mark.parametrize("save", [np.savez, lambda path, **arrays: savemat(path, arrays)])
def test_an_array_of_recordings_has_labels_groups_and_a_rate(tmp_path, save):
    with (tmp_path / "data").open("wb") as stream:
        save(stream, X=X, y=Y, groups=[1, 1, 2, 2, 3, 3], rate=50)
    data = read_recordings(tmp_path / "data", 25, 15)
    assert np.array_equal(data.X, [each[start : start + 25] for each in X for start in (0, 15)])
    assert (data.y.tolist(), data.groups.tolist()) == (np.repeat(Y, 2).tolist(), list("111122223333"))
    assert (data.windowing.rate, places(data)[:3]) == (50, [(0, 0), (0, 15), (1, 0)])


def test_recordings_are_groups_only_if_they_give_several_windows(npz):
    assert read_recordings(npz(X=X, y=Y), 40).groups is None
    assert read_recordings(npz(X=X, y=Y), 20).groups.tolist() == np.repeat(range(6), 2).tolist()


@pytest.mark.parametrize(
    ("signal", "y", "channels"),
    [
        (X[:, :, 0], Y, slice(1)),
        (X.reshape(-1, 3), np.repeat(Y, 40), slice(3)),
        (X[:, :, 0].ravel(), np.repeat(Y, 40), slice(1)),
        (X, np.repeat(Y, 40).reshape(6, 40), slice(3)),
    ],
)
def test_other_shapes_give_the_same_windows(npz, signal, y, channels):
    data = read_recordings(path := npz(X=signal, y=y), 20)
    for each in data, read_samples(path, schema_of(data), need_labels=True):
        assert np.array_equal(each.X, X.reshape(12, 20, 3)[:, :, channels])
        assert each.y.tolist() == np.repeat(Y, 2).tolist()


def test_an_array_may_have_a_clock_a_label_column_or_labels_apart(tmp_path):
    steps, classes = X.reshape(-1, 3), np.arange(240) // 120
    np.save(tmp_path / "y.npy", classes)
    np.save(tmp_path / "apart.npy", np.c_[np.arange(240) + (np.arange(240) >= 30), steps])
    np.save(tmp_path / "joined.npy", np.c_[np.load(tmp_path / "apart.npy"), classes])
    for name, options in ("apart.npy", {"labels": tmp_path / "y.npy"}), ("joined.npy", {"label": "last"}):
        data = read_recordings(tmp_path / name, 30, **options)
        schema = schema_of(data)
        assert np.array_equal(schema.convert(read_samples(tmp_path / name, schema).X).integers, steps.reshape(8, 30, 3))
        assert data.recordings.lengths.tolist() == [30, 210]


def test_dropped_channels_are_left_out_of_later_arrays_too(npz):
    schema = schema_of(read_recordings(path := npz(X=X, y=Y), 40, drop=["2"]))
    assert np.array_equal(schema.convert(read_samples(path, schema).X).integers, X[:, :, [0, 2]])


def test_matlab_vectors_are_channels_whatever_number_their_file_gives_them(tmp_path):
    savemat(tmp_path / "ball.mat", {"X118_DE_time": X[0, :, :1], "X118_FE_time": X[0, :, 1:2], "X118RPM": 1796})
    savemat(tmp_path / "race.mat", {"X105_FE_time": X[1, :, 1:2], "X105_DE_time": X[1, :, :1]})
    assert np.array_equal(read_recordings(tmp_path, 40).X, X[:2, :, :2])
    savemat(tmp_path / "good.mat", {"X097_DE_time": X[2, :, :1], "X097_BA_time": X[2, :, 2:]})
    with pytest.raises(InputError, match=r"good\.mat has 2 channels \(DE_time, BA_time\).* --columns DE_time"):
        read_recordings(tmp_path, 40)
    schema = schema_of(read_recordings(tmp_path, 40, columns=["DE_time"]))
    assert np.array_equal(schema.convert(read_samples(tmp_path / "race.mat", schema).X).integers, X[1:2, :, :1])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": X, "b": X, "y": Y}, r"holds a \(6 × 40 × 3\), b .* not clear which is the signal"),
        ({"X": X}, "holds no labels"),
        ({"X": X, "y": Y[:5]}, "6 recordings with 240 steps in all, but 5 labels"),
        ({"X": X, "y": Y, "rate": 0}, "gives the sampling rate as 0"),
        ({"X": X[:, :10], "y": Y}, "has 10 steps, which is shorter than the window of 20"),
        ({"X": X * np.nan, "y": Y}, "no step with a value in every channel"),
        ({"X": RANDOM.normal(size=(400, 32)).cumsum(axis=0), "y": np.arange(400) // 200}, "recordings or steps"),
    ],
)
def test_arrays_that_cannot_be_read_one_way_are_refused(npz, arrays, message):
    with pytest.raises(InputError, match=message):
        read_recordings(npz(**arrays), 20)


def test_channels_are_limited_and_must_be_the_models(npz):
    with pytest.raises(LimitError, match="300 channels; the limit is 256"):
        read_recordings(npz(X=np.zeros((6, 3, 300)), y=Y), 3)
    schema = schema_of(read_recordings(npz(X=X, y=Y), 20))
    with pytest.raises(InputError, match="has 2 channels, but the model takes 3"):
        read_samples(npz(X=X[:, :, :2]), schema)


@pytest.mark.parametrize(
    ("values", "bits"),
    [(RANDOM.normal(size=500), 16), (10.0 ** RANDOM.uniform(-30, 9, 500), 32), (RANDOM.integers(0, 2**50, 500), 16)],
)
def test_a_channel_gets_16_bits_if_that_is_enough_and_never_over_32(values, bits):
    schema = fit_schema(Windows(values[:, None], [0], 8), ["a", "b"])
    assert schema.inputs[0].bits == bits
    assert schema.convert(values[:, None]).saturated <= 8


def test_a_missing_value_gets_no_code_in_a_channel():
    with pytest.raises(InputError, match="channel 'x0' has missing values"):
        fit_schema(Windows(np.array([[1.5], [np.nan]]), [0], 2), ["a", "b"])
