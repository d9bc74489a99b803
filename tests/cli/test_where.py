"""`--where` gives what a file of those rows alone would."""

import pandas as pd
import pytest


@pytest.fixture
def frame(folder):
    frame = pd.read_csv("simulated_readers.csv")
    frame["scan site"] = [("east", "west", "north")[i % 3] for i in pd.factorize(frame.case)[0]]
    frame["senior"] = frame.reader.isin(["R1", "R2", "R4"]).astype(int)
    frame.to_csv("all.csv", index=False)
    return frame


@pytest.mark.parametrize(
    "command",
    ["fit", "empirical", "mrmc", "compare --area --reader R1", "oop --slope 1 --reader R2"],
)
def test_where_equals_the_file_of_those_rows(results, frame, command):
    frame.query("`scan site` != 'north' and senior == 1").to_csv("part.csv", index=False)
    chosen = results(f"{command} all.csv --where 'scan site=east, west' --where senior=1")
    expected = results(f"{command} part.csv")
    for result in chosen + expected:
        result.pop("case_digests", None)
    assert chosen == expected != results(f"{command} all.csv")


def test_a_name_given_twice_keeps_both_values(results, frame):
    twice = results("mrmc all.csv --where scan_site=east --where scan_site=west")
    assert twice == results("mrmc all.csv --where scan_site=east,west")


def test_the_subgroup_is_announced(run, frame):
    assert "scan site = 'east'" in run("mrmc all.csv --where scan_site=east").stderr


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--where senior", "NAME=VALUE"),
        ("--where age=3", "'scan site'"),
        ("--where scan_site=south", "'east'"),
    ],
)
def test_a_mistake_is_named(run, frame, option, message):
    assert message in run(f"mrmc all.csv {option}", code=2).stderr
