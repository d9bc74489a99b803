"""Subgroups of cases and of readers, and the test between them."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import binormal_ml as bml
from tests.readers.studies import area, crossed, jackknifed, with_readers_random

# Small subgroups have degenerate tables, and readers below chance.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FRAME = crossed(1, readers="pqrstu", sizes=(36, 30)).assign(
    site=lambda rows: np.where(rows.case % 2, "east", "west"),
    lesion=lambda rows: np.where(rows.truth, np.where(rows.case % 3, "mass", "calcium"), None),
    grade=lambda rows: np.where(rows.reader < "r", "junior", "senior"),
    size=lambda rows: rows.case % 3,
    age=lambda rows: 30 + (7 * rows.case) % 41,
)
STUDY = bml.read(FRAME, rating="rating", cluster="")


@pytest.mark.parametrize("by", ["site", "grade"])
@pytest.mark.parametrize("options", [{}, {"method": "u-statistic"}, {"model": "proper"}])
def test_a_subgroup_is_the_study_cut_down_to_it(by, options):
    result = bml.mrmc(STUDY, by=by, **options)
    assert (
        list(result) == sorted(set(FRAME[by])) == list(result.to_frame().subgroup.dropna().unique())
    )
    for level in result:
        assert result[level].pvalue == approx(bml.mrmc(STUDY.where({by: level}), **options).pvalue)
    assert result.overall.pvalue == bml.mrmc(STUDY, **options).pvalue and 0 < result.pvalue < 1


@pytest.mark.parametrize(("by", "first"), [("site", "east"), ("lesion", "calcium")])
def test_the_test_between_cases_is_of_each_readers_difference_of_differences(by, first):
    def gap(rows):
        everywhere = rows[by].isna()
        return area(rows[everywhere | (rows[by] == first)]) - area(rows[rows[by] != first])

    values, covariance = jackknifed(FRAME, gap)
    contrast = np.kron([1, -1], np.eye(6))
    mean, error, df = with_readers_random(contrast @ values, contrast @ covariance @ contrast.T)
    [test] = bml.mrmc(STUDY, by=by).interactions
    assert (test.statistic, test.df) == approx(((mean / error) ** 2, df))
    assert test.pvalue == approx(2 * stats.t.sf(abs(mean) / error, df))


def test_between_readers_with_fixed_cases_it_is_welchs_test():
    result = bml.mrmc(STUDY, by="grade", cases="fixed")
    theirs = stats.ttest_ind(
        *(-np.diff(result[k].values, axis=0)[0] for k in result), equal_var=False
    )
    assert result.pvalue == approx(theirs.pvalue)


def test_a_real_interaction_is_found():
    worse = (FRAME.modality == "Y") & (FRAME.site == "east") & (FRAME.truth == 1)
    frame = FRAME.assign(rating=np.where(worse, np.maximum(FRAME.rating - 2, 1), FRAME.rating))
    result = bml.mrmc(bml.read(frame, rating="rating", cluster=""), by="site")
    assert result.pvalue < 0.01 and result.interactions[0].significant


def test_specificity_is_not_split_by_a_lesions_type():
    result = bml.mrmc(STUDY, by="lesion", index=[bml.Sensitivity(3), bml.Specificity(3)])
    assert [test.label for test in result.interactions] == ["sensitivity at rating 3"]
    assert "set against all the negative" in str(result.notes)


def test_a_subgroup_that_supports_no_analysis_is_named_and_the_others_go_on():
    frame = FRAME.assign(site=np.where(FRAME.case < 3, "north", FRAME.site))
    result = bml.mrmc(
        bml.read(frame, rating="rating", cluster=""),
        by="site",
        index=[bml.Area(), bml.Specificity(3)],
    )
    assert [test.subgroups for test in result.interactions] == [
        ("east", "west"),
        ("east", "north", "west"),
    ]
    assert any(n.kind == bml.NoteKind.DESIGN and "north" in n.text for n in result.notes)


@pytest.mark.parametrize(("by", "message"), [("age", "a few bands"), ("colour", "no variable")])
def test_a_variable_that_makes_no_subgroups_is_refused(by, message):
    with pytest.raises(bml.DataError, match=message):
        bml.mrmc(STUDY, by=by)
