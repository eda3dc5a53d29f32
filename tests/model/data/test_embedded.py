"""A number inside text is refused with its cause, and codes, names and dates that have digits are not."""

import random
import re

import pytest

from ramnet import Input, InputError, Schema
from ramnet.data import read_samples, read_training
from ramnet.data.embedded import check_no_embedded_numbers
from ramnet.data.formats import open_data


@pytest.fixture
def check(file):
    """Fills the template for each of 60 rows, and checks the column."""

    def run(template, is_label=False):
        rng = random.Random(0)
        cells = [
            rng.choice(template.split("|")).format(
                n=n,
                time=f"12:01:{n:02}",
                day=rng.randint(1, 28),
                few=rng.randint(1, 4),
                count=rng.randrange(1000),
                signed=rng.randint(-99, 99),
                real=f"{rng.gauss(0, 2):.2f}",
                word=rng.choice(["still", "shake"]),
            )
            for n in range(60)
        ]
        sheet = open_data(file("v\tlabel\n" + "".join(f"{cell}\t1\n" for cell in cells)), None, None, None)
        [block] = sheet.blocks()
        return check_no_embedded_numbers(sheet, block, 0, is_label=is_label)

    return run


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{time}.345 -> {real}", "time prefix '12:01:00.345 ->'"),
        ("{time} -> {word}", "time prefix"),
        ("[{time}]{few}", "time prefix '[12:01:00]'"),
        ("2024-05-04 {time} {signed}", "time prefix '2024-05-04 12:01:00'"),
        ("May  4 {time} logger: {count}", "time prefix"),
        ("{n} -> {few}", "a prefix"),
        ("ax:{real}", "a name"),
        ("ch1={few}", "a name"),
        ("Temp: 2{few} C", "a name"),
        ("{few}_{word}", "joined to text"),
        ("{real}_{word}", "joined to text"),
        ("{word}_{day}", "joined to text"),
        ("X{signed}", "joined to text"),
        ("T{real}", "joined to text"),
        ("tensor({count})", "joined to text"),
        ("{count} m/s^2", "joined to text"),
        ("<5|<5|{count}", "joined to text"),
        ("2{few} °C", "a unit"),
        ("{real}V", "a unit"),
        ("${count}", "a unit"),
        ("1{count}/{day}", "several numbers"),
        ("{real} {real}", "several numbers"),
    ],
)
def test_a_number_inside_text_is_refused_with_its_cause(check, template, cause):
    with pytest.raises(InputError, match=rf"line \d+, column 'v': .*{re.escape(cause)}.*--keep 1"):
        check(template)


@pytest.mark.parametrize(
    "template",
    [
        *["A1{few}|B{few}", "2|3|5more|5more|5more", "8GB|16GB|512MB", "{day}0-{day}9", "<0|0<=X<200|>=200"],
        *["1_low|2_mid|3_high", "{few}A|{few}B", "36 months|60 months", "v1.{few}", "S{n}", "#{n}", "{count}.png"],
        *["192.168.1.{count}", "{time}.345", "2024-05-04T{time}+02:00", "5/4/2024 {time} PM", "{day} May 2024"],
        *["Sat May  4 {time} 2024", "{day}.5.24", "{few}:00-1{few}:00"],
    ],
)
def test_codes_names_and_dates_pass(check, template):
    assert check(template) is None


def test_registrations_pass(file):
    rng = random.Random(0)
    planes = [f"N{rng.randrange(100, 999)}{rng.choice(['JB', 'UA', 'DL', 'AA', ''])}" for _ in range(400)]
    rows = "".join(f"{rng.choice(planes)},{n % 2}\n" for n in range(1500))
    assert read_training(file("plane,label\n" + rows)).X["plane"].nunique() > 300


def test_a_label_may_hold_a_size_but_not_a_reading(check):
    for template in "{few}V", "class:{few}", "gesture_{day}", "1_walk|2_run|3_sit":
        check(template, is_label=True)
    for template in "{few}_{word}", "{count}_{word}", "{time} -> {word}", "{real}:1|{real}:2":
        with pytest.raises(InputError, match="--keep 1 takes the cells as classes"):
            check(template, is_label=True)


def test_a_model_names_the_prefix_too(file):
    with pytest.raises(InputError, match=re.escape("line 1, column 1: '10:15:00.020 -> 17' starts with the time pre")):
        read_samples(file("10:15:00.020 -> 17,5\n"), Schema([Input("a"), Input("b")], [0, 1]))
