"""The short way in: truth and scores, given straight to `fit` and `empirical`."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import binormal_ml as bml
from tests.samples import simulated

TRUTH, SCORES = simulated(1)
ANALYSES = pytest.mark.parametrize("analyse", [bml.fit, bml.empirical])


def figures(result):
    return result.to_frame().to_dict("list")


@ANALYSES
@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pl.Series, pa.array])
def test_one_score_of_any_kind(analyse, kind):
    expected = analyse(bml.Ratings.from_scores(TRUTH, SCORES["A"]))
    assert figures(analyse(kind(TRUTH), kind(SCORES["A"]))) == figures(expected)


@ANALYSES
@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_several_scores_are_paired(analyse, kind):
    expected = analyse(bml.PairedRatings.from_scores(TRUTH, SCORES))
    assert figures(analyse(TRUTH, kind(SCORES))) == figures(expected)


@ANALYSES
def test_a_mapping_of_one_score_gives_it_its_name(analyse):
    result = analyse(TRUTH, {"CT": SCORES["A"]})
    assert result.names == ("CT",)
    assert result.estimate().value == analyse(TRUTH, SCORES["A"]).estimate().value


@ANALYSES
def test_options_reach_the_ratings(analyse):
    labels, plain = np.where(TRUTH, "ill", "well"), analyse(TRUTH, SCORES["A"])
    turned = analyse(labels, -SCORES["A"], positive="ill", higher_is_positive=False)
    assert figures(turned) == figures(plain)


@ANALYSES
@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((TRUTH,), {}, "Give the truth and the scores"),
        ((SCORES["A"], TRUTH), {}, "truth"),
        ((TRUTH, SCORES["A"][1:]), {}, "119"),
        ((np.where(TRUTH, "ill", "well"), SCORES["A"]), {}, "positive"),
        ((bml.Ratings.from_scores(TRUTH, SCORES["A"]), "proper"), {}, "second argument"),
        ((bml.Ratings.from_scores(TRUTH, SCORES["A"]),), {"positive": 0}, "take no positive"),
    ],
    ids=["no score", "exchanged", "lengths", "labels", "positional option", "late option"],
)
def test_mistakes_are_named(analyse, data, options, message):
    with pytest.raises(bml.DataError, match=message):
        analyse(*data, **options)
