"""A small case for each fault that fuzzing, or reading beside it, has found. They hold whatever the fuzzer draws."""

import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest

from ramnet import InputError, LimitError, Network, Schema
from ramnet.data import read_recordings, read_training
from ramnet.importing import from_catboost
from ramnet.stages import Convolution, FilterBank, Levels, Value
from ramnet_hdl.driver import Update
from ramnet_hdl.driver.update import COMMAND_ADDRESS
from ramnet_hdl.folded import Device
from tests.fuzz import data_files as files
from tests.fuzz.damage import unzipped, zipped
from tests.fuzz.models import parts_of, sealed
from tests.fuzz.updates import Registers
from tests.hdl.test_driver import SCHEMA, UPDATE
from tests.sources import catboost_model, written

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

NPY = files.npy({"X": files.ROWS["X"]})
HUGE_NPY = NPY.replace(b"(48, 3), }          ", b"(999999999999, 3), }")
NPZ = files.npz(files.ROWS)
PACKED_SIZE = NPZ.index(b"PK\1\2") + 20
PARQUET = files.parquet(files.TABLE, compression="none")
ARFF = files.arff(files.TABLE)
MATLAB = files.matlab({"X": np.arange(48.0), "y": files.STEPS // 24})
VALUES_TAG = struct.pack("<2I", 9, 8 * 48)
NETWORK = Network.from_arrays(Schema.uniform(1, "ab"), [[0]], [[0, 1]], votes=[1])


def changed(data, old, new):
    assert old in data
    return data.replace(old, new, 1)


def with_member(archive, name, old, new):
    members = unzipped(archive)
    return zipped(members | {name: changed(members[name], old, new)})


def workbook(old, new):
    return with_member(files.excel(files.TABLE), "xl/worksheets/sheet1.xml", old, new)


def compressed_matlab(data):
    body = zlib.compress(data[128:])
    return data[:128] + struct.pack("<2I", 15, len(body)) + body


def saved(folder, contents, name="data"):
    (folder / name).write_bytes(contents)
    return folder / name


TABLES = {
    "a header with an open bracket": (changed(NPY, b"}", b"("), "damaged"),
    "a header of 2 GiB": (b"\x93NUMPY\2\0\xff\xff\xff\x7f" + NPY[10:], "damaged"),
    "a shape beyond the archive": (zipped({"X.npy": HUGE_NPY}), "array 'X'.*header calls for 3,000,000,000,125"),
    "a shape short of the file": (changed(NPY, b"(48,", b"(40,"), "has 272 bytes, but its header calls for 248"),
    "a member beyond the archive": (NPZ[:PACKED_SIZE] + b"\xff\xff\xff\x7f" + NPZ[PACKED_SIZE + 4 :], "larger than"),
    "text beyond Unicode": (with_member(NPZ, "y.npy", b"g\0\0\0", b"\xff" * 4), "not Unicode"),
    "IDX cut in its header": (b"\0\0\x08\x03\0\0", "3 axes, and it has 6 bytes"),
    "an unknown XML attribute": (workbook(b"summaryBelow", b"other"), "damaged.*'other'"),
    "a row far below the last": (workbook(b'<row r="9"', b'<row r="2147483647"'), "beyond Excel's last"),
    "a Parquet page": (PARQUET[:5] + bytes(20) + PARQUET[25:], "damaged"),
    "Parquet text that is not UTF-8": (changed(PARQUET, b"gloss", b"glo\xffs"), "damaged.*UTF"),
    "categories with no end": (changed(ARFF, b"{gloss,matt}", b"{" + b"a," * 60), "line 5 is not a valid ARFF"),
    "an attribute with no name": (changed(ARFF, b"@attribute id numeric", b"@attribute"), "line 3 is not a valid"),
    "a per cent sign in a cell": (changed(ARFF, b",good\n", b",5%good\n"), "5%good not found.*line 10"),
    "a label alone": (b"x\n" + b"1\n2\n" * 9, "nothing to learn from"),
}


@pytest.mark.parametrize("fault", TABLES)
def test_a_damaged_table_is_refused_with_the_cause(tmp_path, fault):
    contents, message = TABLES[fault]
    with pytest.raises(InputError, match=message) as refusal:
        read_training(saved(tmp_path, contents))
    assert "\n" not in str(refusal.value)


RECORDINGS = {
    "a member that is no array": (zipped({"X.npy": b"0123456789"}), "array 'X'.*damaged"),
    "an unknown type": (changed(MATLAB, VALUES_TAG, struct.pack("<2I", 0, 8 * 48)), "no known type"),
    "the same, compressed": (compressed_matlab(changed(MATLAB, VALUES_TAG, struct.pack("<2I", 0, 384))), "known type"),
    "a size of 4 GiB": (changed(MATLAB, VALUES_TAG, struct.pack("<2I", 9, 2**32 - 8)), "ends inside an element"),
    "no imaginary part": (MATLAB[:145] + b"\x08" + MATLAB[146:], "values are missing"),
    "a shape beyond the values": (MATLAB[:160] + struct.pack("<I", 2**20) + MATLAB[164:], "fewer values"),
}


@pytest.mark.parametrize("fault", RECORDINGS)
def test_a_damaged_recording_is_refused_with_the_cause(tmp_path, fault):
    contents, message = RECORDINGS[fault]
    with pytest.raises(InputError, match=message):
        read_recordings(saved(tmp_path, contents), 4)


@pytest.mark.parametrize(
    "contents",
    [
        files.npz(files.ROWS | {"y": (files.STEPS % 2).astype(np.longdouble)}),
        changed(ARFF, b"{gloss,matt}", b"{gloss,matt," + b",".join(b"c%d" % n for n in range(60)) + b"} % finishes"),
        changed(ARFF, b"@attribute ax numeric", b"@attribute 'ax' numeric % counts"),
        files.csv(files.NUMBERS | {"code": np.array(["a" + "9" * 5000, "a1"] * 24), "label": files.LABELS}),
    ],
    ids=["long doubles", "a comment after categories", "a comment after a type", "5,000 digits in a code"],
)
def test_an_odd_table_is_read(tmp_path, contents):
    assert len(read_training(saved(tmp_path, contents)).X) == files.N_ROWS


def test_an_infinite_group_is_read_with_no_warning(tmp_path):
    log = files.csv(files.LOG | {"subject": np.repeat([1, 2, np.inf], 16)})
    assert read_recordings(saved(tmp_path, log), 4).X.shape[:2] == (12, 4)


def test_series_with_integers_that_no_float_holds_are_read(tmp_path):
    series = files.ts(files.SIGNALS | {"X": files.SIGNALS["X"].astype(np.int64) + 2**60})
    assert read_recordings(saved(tmp_path, series)).X.shape == (6, 8, 2)


def test_sound_in_a_codec_that_cannot_seek_is_read(tmp_path):
    clip = files.sound({"samples": np.sin(np.arange(640)) / 2, "rate": 8000}, "wav", "GSM610")
    assert read_recordings(saved(tmp_path, clip, "a.wav"), 320, task="anomaly").X.shape == (2, 320, 1)


def test_a_signalling_nan_is_a_missing_value(tmp_path):
    steps = files.ROWS["X"].astype(np.float32)
    steps.view(np.uint32)[0, 0] = 0x7F80_0001
    assert Schema.uniform(3, "ab").convert(steps).filled == 1
    assert len(read_recordings(saved(tmp_path, files.npy({"X": steps})), 4, task="anomaly").X) == 11


def test_damaged_metadata_of_a_picture_gives_no_warning(tmp_path):
    whole = files.picture({"pixels": files.IMAGES["X"][0]}, "png")
    at = whole.index(b"eXIf")
    [size] = struct.unpack_from(">I", whole, at - 4)
    chunk = changed(whole[at : at + 4 + size], b"\0\1\1\x12", b"\0\x09\1\x12")  # Nine entries, and not one.
    picture = whole[:at] + chunk + struct.pack(">I", zlib.crc32(chunk)) + whole[at + 8 + size :]
    assert read_training(saved(tmp_path, picture, "a.png"), task="anomaly").X.shape == (1, 48)


def test_a_schema_for_an_endless_table_is_refused():
    with pytest.raises(LimitError, match="tables of 1,099,511,627,776 columns"):
        replace(NETWORK.schema, n_columns=2**40)


def test_a_damaged_size_is_not_blamed_on_a_limit(tmp_path):
    NETWORK.save(tmp_path / "m")
    whole = (tmp_path / "m").read_bytes()
    header = changed(whole, b'\\"n_columns\\":1,\\"named\\":false', b'\\"n_columns\\":9999999999999999 ')
    with pytest.raises(InputError, match="do not match its hash"):
        Network.load(saved(tmp_path, header))


def test_a_tensor_of_other_numbers_than_integers_is_refused(tmp_path):
    parts = parts_of(NETWORK)
    parts["tensors"]["bias"] = np.zeros(2, dtype=np.complex64)
    with pytest.raises(InputError, match="'bias' does not hold integers"):
        Network.load(saved(tmp_path, sealed(parts)))


@pytest.mark.parametrize(
    "notes",
    [{"by_winner": [["x", 0], [0, 0]]}, {"by_winner": [[0], [0]]}, {"temperature": 1e-320}, {"moved_bias": 3},
     {"absent_classes": [2]}, {"absent_classes": [0, 1]}],
)  # fmt: skip
def test_notes_that_are_no_calibration_give_no_probabilities(notes):
    calibrated = NETWORK.with_notes(temperature=1)
    assert calibrated.is_calibrated
    with pytest.raises(InputError, match="no calibration"):
        calibrated.with_notes(**notes).probabilities([[0, 1]])


def test_the_least_integer_is_not_within_a_bound():
    least, levels = -(2**63), Levels([0], [0], 4)
    for make in lambda: FilterBank([[[least]]]), lambda: Convolution([[[[least]]]], levels), lambda: Value([least]):
        with pytest.raises(InputError, match="±"):
            make()


def test_a_catboost_model_with_a_label_twice_or_an_overflow_is_refused(tmp_path):
    with pytest.raises(InputError, match="no label twice"):
        from_catboost(written(catboost_model(0, labels=("c", "b", "b", "a")), tmp_path / "m.json"))
    with pytest.raises(InputError, match="not a finite number"):
        from_catboost(written(catboost_model(0) | {"scale_and_bias": [1.7e308, 0]}, tmp_path / "m.json"))


@pytest.mark.parametrize(
    "changes",
    [{"writes": ()}, {"labels": ("one",)}, {"schema_hash": "0" * 64}]
    + [{"writes": ((address, 1),)} for address in (COMMAND_ADDRESS, UPDATE.writes[0][0] + 1, 0x8000_0000)],
)
def test_python_refuses_the_images_that_c_does_before_any_write(changes):
    registers = Registers()
    with pytest.raises(InputError):
        Device(registers, SCHEMA).load_update(Update.from_bytes(replace(UPDATE, **changes).to_bytes()))
    assert registers.writes == []
