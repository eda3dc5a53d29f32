"""Recordings in a logger's table, and in a folder of tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramnet import InputError, LimitError, Schema
from ramnet.data import read_recordings, read_samples
from ramnet.schema_fitting import fit_schema
from ramnet.windows import Windowing

N = 240
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.integers(-500, 500, (N, 2))
STEPS = np.arange(N)
JUMP = STEPS >= 70


def log(**columns):
    """Two channels after the `columns`, and a label that changes halfway."""
    return pd.DataFrame({**columns, "ax": NOISE[:, 0], "ay": NOISE[:, 1], "label": np.repeat(["sit", "walk"], N // 2)})


@pytest.fixture
def saved(file):
    return lambda table, name=None, **options: file(table.to_csv(index=False, **options), name)


def schema_of(data):
    return Schema.from_dict(data.placed(fit_schema(data.X, data.y)).to_dict())


def stretches(data):
    return list(zip(data.recordings.firsts.tolist(), data.recordings.lengths.tolist(), strict=True))


def said(data):
    return "\n".join(data.summary)


def test_windows_share_the_steps_and_those_of_mixed_labels_are_dropped(saved):
    data = read_recordings(saved(log()), 50, 10)
    starts = [start for start in range(0, N - 49, 10) if not start < 120 < start + 50]
    assert np.array_equal(data.X, [NOISE[start : start + 50] for start in starts])
    assert data.y.tolist() == ["sit"] * 8 + ["walk"] * 8
    assert len(data.X.signal) == N
    assert "4 windows of mixed labels dropped" in said(data)
    assert data.groups is None


@given(st.data())
def test_no_window_crosses_a_group_a_jump_a_missing_step_or_a_label(tmp_path_factory, draws):
    window, hop = draws.draw(st.integers(1, 12)), draws.draw(st.integers(1, 15))
    ends, jumps, gaps = (draws.draw(st.sets(st.integers(1, N - 1), max_size=3)) for _ in range(3))
    who, skipped = (np.cumsum(np.isin(STEPS, list(each))) for each in (ends, jumps))
    table = log(ms=20 * (STEPS + skipped), who=who).astype({"ay": "Int64"})
    table.loc[list(gaps), "ay"] = pd.NA
    table.to_csv(path := tmp_path_factory.mktemp("log") / "log.csv", index=False)
    expected, first = [], 0
    for step in range(N):
        first = step + 1 if step in gaps else step if step in ends | jumps else first
        start = step + 1 - window
        if start >= first and (start - first) % hop == 0 and not start < 120 <= step:
            expected.append(start)
    data = read_recordings(path, window, hop, group="who")
    assert np.array_equal(data.X, [NOISE[start : start + window] for start in expected])
    assert data.groups.tolist() == [str(who[start]) for start in expected]
    assert dict(data.ids)["start"].tolist() == [start - np.searchsorted(who, who[start]) for start in expected]


def stamps(seconds, start, spelling):
    return (pd.Timestamp(start) + pd.to_timedelta(np.round(seconds * 1000), unit="ms")).strftime(spelling)


SECONDS = (STEPS + JUMP) / 50
CLOCKS = {
    "Time (s)": (SECONDS.round(2), 50),
    "millis": (np.round(SECONDS * 1000 + RANDOM.integers(0, 3, N)).astype(int), 50),
    "t_us": ((2**32 - 2_000_000 + np.round(SECONDS * 1e6).astype(int)) % 2**32, 50),
    "timestamp": (1_700_000_000_000 + np.round(SECONDS * 1000).astype(int), 50),
    "when": (stamps(SECONDS, "2024-05-31 23:59:58", "%Y-%m-%dT%H:%M:%S.%f"), 50),
    "at": (stamps(SECONDS, "2024-05-31 23:59:58", "%d.%m.%Y %H:%M:%S,%f"), 50),
    "clock": (stamps(SECONDS, "2024-05-31 10:59:58", "%M:%S.%f"), 50),
    "time": (np.where(JUMP, STEPS - 70, STEPS) * 0.02, None),
    "q": (7 + 3 * (STEPS + JUMP), None),
    "seq": ((STEPS + JUMP + 100) % 256, None),
    "ms": (np.floor((STEPS + 9 * JUMP) * 1.25).astype(int), 800),
}


@pytest.mark.parametrize("name", CLOCKS)
def test_a_clock_is_no_channel_shows_one_lost_step_and_gives_the_rate_if_its_unit_is_clear(saved, name):
    values, rate = CLOCKS[name]
    data = read_recordings(path := saved(log(**{name: values})), 16)
    assert list(data.X.signal.columns) == ["ax", "ay"]
    assert stretches(data) == stretches(read_samples(path, schema_of(data))) == [(0, 70), (70, 170)]
    assert f"cut once at a jump in the clock, column {name!r} (step 70)" in said(data)
    assert data.windowing.rate == (rate and pytest.approx(rate, rel=0.003))


@pytest.mark.parametrize(
    "values",
    [20 * STEPS + RANDOM.integers(0, 12, N), 80 * (STEPS // 4), 20 * STEPS + 15 * (STEPS == 99), 1000 * (STEPS // 50)],
    ids=["jitter", "bursts", "one late stamp", "whole seconds"],
)
def test_an_uneven_clock_that_loses_no_time_cuts_nothing(saved, values):
    data = read_recordings(saved(log(ms=values)), 16)
    assert (data.X.shape[2], stretches(data)) == (2, [(0, N)])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("temperature", 20 + STEPS / 100),
        ("c", 20 + STEPS / 100 + RANDOM.normal(0, 0.02, N)),
        ("c", 1000 + STEPS // 20),
        ("c", 4.2 - STEPS / 1000 * 0.9),
        ("c", np.sin(STEPS / 60)),
        ("DE_time", RANDOM.normal(size=N)),
        ("sensor", STEPS // 30 % 3),
    ],
)
def test_a_channel_that_drifts_stays_a_channel(saved, name, values):
    data = read_recordings(saved(log(**{name: values})), 16)
    assert (list(data.X.signal.columns), stretches(data)) == ([name, "ax", "ay"], [(0, N)])


def test_a_copy_of_the_label_text_and_a_lone_subject_are_no_channels(saved):
    data = read_recordings(saved(log(activity_id=STEPS // 120, status=RANDOM.choice(["ok", "low"], N), subject=3)), 16)
    assert list(data.X.signal.columns) == ["ax", "ay"]
    assert set(data.groups) == {"3"}


def test_a_dropped_clock_still_cuts_and_columns_chooses_channels(saved):
    path = saved(log(ms=CLOCKS["millis"][0]))
    assert stretches(read_recordings(path, 16, drop=["ms"])) == [(0, 70), (70, 170)]
    data = read_recordings(path, 16, columns=["ay"])
    assert (list(data.X.signal.columns), stretches(data)) == (["ay"], [(0, 70), (70, 170)])


@pytest.mark.parametrize("header", [True, False])
def test_a_model_remembers_the_column_that_ends_a_recording(saved, header):
    table = log(who=np.where(JUMP, 7, 4))
    schema = schema_of(read_recordings(saved(table, header=header), 50, group="1"))
    data = read_samples(saved(table.drop(columns="label"), header=header), schema)
    assert [cells.tolist() for _, cells in data.ids] == [["4", "7", "7", "7"], [0, 0, 50, 100]]
    assert np.array_equal(schema.convert(data.X).integers, [NOISE[at : at + 50] for at in (0, 70, 120, 170)])


def test_devices_that_take_turns_are_separate_recordings(saved):
    data = read_recordings(
        saved(log(ms=20 * (STEPS // 2) + 5000 * (STEPS % 2), device=["left", "right"] * (N // 2))), 60
    )
    assert np.array_equal(data.X, [NOISE[0:120:2], NOISE[120::2], NOISE[1:120:2], NOISE[121::2]])
    assert (data.groups.tolist(), data.windowing.rate) == (["left", "left", "right", "right"], 50)


def test_the_stretches_of_a_log_with_many_restarts_are_groups(saved):
    data = read_recordings(saved(log(t=STEPS % 40)), 20)
    assert data.groups.tolist() == np.repeat(range(6), 2).tolist()


def test_steps_with_no_label_give_no_window(saved):
    table = log()
    table.loc[100:139, "label"] = ""
    data = read_recordings(saved(table), 20)
    assert data.y.tolist() == ["sit"] * 5 + ["walk"] * 5
    assert "2 windows with no label dropped" in said(data)


def test_without_a_clock_an_empty_row_or_a_repeated_header_cuts_but_double_spacing_does_not(file):
    lines = log().to_csv(index=False).splitlines()
    for between in ",,", "", lines[0]:
        assert stretches(read_recordings(file("\n".join([*lines[:71], between, *lines[71:]])), 16))[0] == (0, 70)
    assert stretches(read_recordings(file("\n\n".join(lines)), 16)) == [(0, N)]


def test_a_missing_step_changes_no_input_rule(saved):
    table = log().astype({"ax": float})
    whole = schema_of(read_recordings(saved(table), 16))
    table.loc[[5, 6], "ax"] = np.nan, np.inf
    data = read_recordings(saved(table), 16)
    assert schema_of(data).ranges == whole.ranges == [(-32768, 32767)] * 2
    assert "cut once at missing values, leaving out 2 steps (step 5)" in said(data)


def test_each_table_of_a_folder_is_a_recording(tmp_path):
    for name, rows in {
        "sit/a": STEPS[:50],
        "sit/b": STEPS[50:100],
        "walk/a": STEPS[100:230],
        "walk/b": STEPS[230:],
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        log(ms=20 * STEPS).iloc[rows, :-1].to_csv(tmp_path / f"{name}.csv", index=False)
    data = read_recordings(tmp_path, 40)
    assert data.groups.tolist() == ["sit/a.csv", "sit/b.csv", "walk/a.csv", "walk/a.csv", "walk/a.csv"]
    assert "1 recording skipped (shorter than the window of 40 steps): walk/b.csv" in said(data)
    log(ms=10 * STEPS).iloc[:50, :-1].to_csv(tmp_path / "walk/b.csv", index=False)
    with pytest.raises(InputError, match=r"different sampling rates.* 100 Hz near .*walk/b.csv, but 50 Hz"):
        read_recordings(tmp_path, 40)


def test_a_rate_must_agree_with_the_clock_and_with_the_model(saved):
    path = saved(log(ms=20 * STEPS))
    assert read_recordings(saved(log()), 16, rate=104).windowing.rate == 104
    with pytest.raises(InputError, match="rate of 50 Hz, but --rate is 100 Hz"):
        read_recordings(path, 16, rate=100)
    with pytest.raises(InputError, match="rate of 100 Hz, but the model takes 50 Hz"):
        read_samples(saved(log(ms=10 * STEPS)), schema_of(read_recordings(path, 16)))


@pytest.mark.parametrize(
    ("table", "window", "message"),
    [
        (log(), 241, "has 240 steps, which is shorter than the window of 241"),
        (log(), 130, "no window of 130 steps with one label throughout"),
        (log().sample(frac=1, random_state=0), 30, "keep the rows in the order of time"),
        (log(t=STEPS % 40), 50, "longest of its 6 unbroken stretches has 40 steps.*cut 5 times at a jump in the clock"),
        (log(ms=400 * (STEPS // 20) + STEPS % 20 / 100), 50, "only stamped in bursts, delete that column"),
        (log()[:150], 50, "no whole window of 50 steps for the class walk"),
        (log(), None, "needs a window"),
    ],
)
def test_data_that_gives_no_windows_is_refused_with_the_cause(saved, table, window, message):
    with pytest.raises(InputError, match=message):
        read_recordings(saved(table), window)


def test_limits_are_checked_before_the_file_is_opened():
    with pytest.raises(InputError, match="the hop is 0"):
        read_recordings("absent.csv", 16, 0)
    with pytest.raises(InputError, match="the hop is 0"):
        read_recordings("absent.wav", hop=0)
    with pytest.raises(LimitError, match="the limit is 1,048,576"):
        read_recordings("absent.csv", 2**20 + 1)


@pytest.mark.parametrize("need_labels", [False, True])
def test_a_model_of_arrays_takes_the_columns_beside_a_clock_and_a_group(saved, need_labels):
    schema = replace(Schema.uniform(2, ["sit", "walk"], bits=16, signed=True), windowing=Windowing(50, 50))
    table = log(ms=20 * (STEPS + JUMP), subject="ann")
    data = read_samples(saved(table if need_labels else table.drop(columns="label")), schema, need_labels=need_labels)
    assert np.array_equal(schema.convert(data.X).integers, [NOISE[at : at + 50] for at in (0, 70, 120, 170)])
    with pytest.raises(InputError, match="one column more than the model takes"):
        read_samples(saved(table.drop(columns="label").assign(az=NOISE[:, 0])), schema)
