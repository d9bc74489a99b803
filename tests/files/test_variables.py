import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import binormal_ml as bml
from binormal_ml import DataError


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    cases = pd.DataFrame(
        {
            "case": [f"P{i}" for i in range(24)],
            "truth": [0, 1] * 12,
            "site": np.repeat(["west", "east", "north"], 8),
            "age": [np.nan, *rng.integers(40, 44, 23)],
            "Lesion type": [None, "mass", None, "calcification"] * 6,
        }
    )
    readers = pd.DataFrame({"reader": ["R1", "R2", "R3"], "years": [12, 3, 12]})
    frame = cases.merge(readers, "cross").merge(pd.DataFrame({"modality": ["CT", "MR"]}), "cross")
    frame["rating"] = rng.integers(1, 5, len(frame)) + frame.truth
    frame["Recall"] = np.where(frame.rating > 3, "Yes", "No")
    return frame.sample(frac=1, random_state=2)


def test_variables_belong_to_cases_or_to_readers(frame, read_text):
    for study in (bml.read(frame), read_text(frame.to_csv(index=False, sep=";", decimal=","))):
        study = pickle.loads(pickle.dumps(study))
        assert list(study.variables) == ["site", "age", "Lesion type", "years"]
        by_case = frame.groupby("case").first().loc[study.case_ids]
        assert study.variables["site"].values.tolist() == by_case.site.tolist()
        assert study.variables["site"].levels == ("east", "north", "west")
        np.testing.assert_array_equal(study.variables["age"].values, by_case.age)
        assert (study.variables["Lesion type"].missing == ~study.truth).all()
        assert study.variables["years"].belongs_to == "reader"
        assert study.select(["R2", "R3"]).variables["years"].values.tolist() == [3, 12]


@pytest.mark.parametrize(
    ("wanted", "query"),
    [
        ({"site": "east"}, "site == 'east'"),
        ({"Site": ["EAST", "west"], "years": "12"}, "site != 'north' and years == 12"),
        ({"age": ["41.0", 42]}, "age in (41, 42)"),
        ({"lesion_type": ["mass", None]}, "`Lesion type` != 'calcification'"),
    ],
)
def test_where_is_the_same_as_reading_those_rows(frame, wanted, query):
    part, expected = bml.read(frame).where(**wanted), bml.read(frame.query(query))
    pd.testing.assert_frame_equal(part.to_frame(), expected.to_frame(), check_dtype=False)
    assert sorted(part.case_ids[part.truth]) == sorted(expected.case_ids[expected.truth])
    recalls = part.with_rating("recall").to_frame()
    assert recalls.rating.tolist() == ["Yes" if r > 3 else "No" for r in part.to_frame().rating]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"centre": "east"}, "'site', 'age'"),
        ({"site": "south"}, "'east', 'north', 'west'"),
        ({"Recall": "Yes"}, "constant neither"),
        ({"site": "east", "age": None}, "no reading"),
    ],
)
def test_where_refuses_with_the_choices(frame, wanted, message):
    with pytest.raises(DataError, match=message):
        bml.read(frame).where(wanted)


def test_the_frame_holds_every_reading(frame):
    tidy = bml.read(frame).to_frame().rename(columns={"condition": "modality"})
    both = tidy.merge(frame, on=["modality", "reader", "case", "truth", "rating", "site", "years"])
    assert len(both) == len(tidy) == len(frame)


def test_one_class_is_read_but_gives_no_curve(frame):
    study = bml.read(frame.query("truth == 1"))
    assert study.truth.all()
    with pytest.raises(DataError, match="both classes"):
        study.ratings("R1")
    assert not bml.read(frame.query("truth == 0")).truth.any()
    assert bml.read(frame.assign(truth="cancer"), positive="cancer").truth.all()


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow(frame, convert):
    frame = frame.reset_index(drop=True)
    pd.testing.assert_frame_equal(bml.read(convert(frame)).to_frame(), bml.read(frame).to_frame())


def test_a_polars_enum_gives_the_order():
    grades = pl.Series(["low", "high", "high"], dtype=pl.Enum(["low", "high"]))
    frame = pl.LazyFrame({"truth": [False, True, False], "rating": grades})
    assert bml.Study.from_frame(frame).ratings().counts.tolist() == [[1, 1], [0, 1]]
