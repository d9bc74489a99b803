"""Simulated tables under the headings that exports, classifiers and reader studies have."""

import numpy as np
import pandas as pd
import pytest

import binormal_ml as bml
from binormal_ml import DataError
from tests.files.instances import Simulated, area
from tests.files.remedies import areas, offers

S = Simulated(0, size=60)


def choices(frame, **options):
    with pytest.raises(DataError) as caught:
        bml.read(frame, **options)
    return [offer for offer, _ in offers(str(caught.value))]


@pytest.mark.parametrize(
    ("headings", "conditions", "readers"),
    [
        ("Reader1_with_AI,Reader2_with_AI,AI score", ("with_AI", "AI score"), 3),
        ("Junior1,Junior1+AI,Senior1,Senior1+AI", ("ratings", "+AI"), 2),
        ("Rdr1.CT,rdr2.ct,Rdr1.MR,Rdr2.MR", ("CT", "MR"), 2),
        ("expert_1,expert_2,expert_3", ("ratings",), 3),
        ("Dr Ames,Dr. Bell", ("ratings",), 2),
    ],
)
def test_readers_in_headings(headings, conditions, readers):
    ratings = {name: S.rating() for name in headings.split(",")}
    study = bml.read(S.cases.assign(**ratings))
    assert (study.conditions, len(study.readers)) == (conditions, readers)
    assert sorted(areas(study)) == pytest.approx(sorted(area(S.truth, r) for r in ratings.values()))


def test_a_reader_s_time_is_no_modality():
    columns = {f"R{r} {what}": S.percent() for r in (1, 2) for what in ("score", "time")}
    assert choices(S.cases.assign(**columns))[0] == {"rating": ["R1 score", "R2 score"]}


@pytest.mark.parametrize(
    "header",
    [
        [["Case", "Truth", "Reader 1", None, "Reader 2", None], [None, None, *["CT", "MR"] * 2]],
        [["Title"], [None, None, "R1", None, "R2", None], ["Case", "Truth", *["CT", "MR"] * 2]],
    ],
)
def test_headings_in_two_rows(header, read_sheets):
    frame = S.cases.assign(**{name: S.rating() for name in ("R1_CT", "R1_MR", "R2_CT", "R2_MR")})
    study = read_sheets({"A": header + frame.to_numpy().tolist()})
    assert study.conditions == ("CT", "MR") and areas(study) == areas(bml.read(frame))
    assert f"The data start on row {len(header) + 1}" in study.describe()


def test_a_row_of_calls_is_not_taken_for_the_header(read_text):
    text = "Sample,PCR,RDT,Ct\na,Pos,Pos,21\nb,Neg,Pos,\nc,Neg,Neg,\nd,Pos,Pos,30"
    assert areas(read_text(text, truth="PCR", rating="RDT")) == [0.75]


def test_a_classifier_s_probability_for_its_own_call():
    probability = 1 / (1 + np.exp(0.5 - S.latent()))
    words = np.array(["cat", "dog"])
    frame = pd.DataFrame({"y_true": words[S.truth], "called": words[1 * (probability > 0.5)]})
    frame["score"] = np.maximum(probability, 1 - probability)
    signed, _ = choices(frame, positive="dog")
    study = bml.read(frame, positive="dog", **signed)
    assert areas(study) == pytest.approx([area(S.truth, probability)])
    named = bml.read(frame.rename(columns={"score": "conf"}), positive="dog", rating="conf")
    assert "--call" in named.describe()


def test_only_a_column_that_parts_the_repeats_is_offered():
    frame = S.panel(2).frame.rename(columns={"modality": "aided"})
    frame = frame.assign(aided=frame.aided == "MR", POM=S.rng.integers(0, 50, len(frame)))
    offered = [offer for offer in choices(frame) if "where" not in offer]
    assert offered == [{"condition_column": "aided"}, {"cluster": "case"}, {"case": ""}]


def test_a_finding_may_be_headed_as_a_truth_is():
    part = S.cases.rename(columns={"truth": "label"}).assign(prob=S.percent() / 101)
    frame = pd.concat([part.assign(pathology="edema"), part.assign(pathology="mass", label=-1)])
    assert areas(bml.read(frame, where={"pathology": "edema"})) == areas(bml.read(part))


def test_where_keeps_a_case_that_is_described_on_one_of_its_rows():
    frame = S.panel(2, site=S.site).frame
    sparse = frame.assign(site=frame.site.mask(frame.duplicated("case")))
    first, second = (bml.read(each, where={"site": "east"}) for each in (frame, sparse))
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame())


def test_an_algorithm_s_stacked_findings_follow_the_study_s():
    frame = S.panel(2, ["CT"], finding="mass").frame
    scores = [pd.DataFrame({"case": S.cases.case, "finding": f, "AI": S.marker()}) for f in "ab"]
    scores[1]["finding"] = "mass"
    study = bml.read(frame, where={"finding": "mass"})
    algorithm = bml.read(pd.concat(scores), truth_file=study)
    assert areas(algorithm) == pytest.approx([area(S.truth, scores[1].AI)])


def test_an_algorithm_may_have_a_scale_of_its_own_in_the_readers_column():
    scores = {"R1": S.percent(), "R2": S.percent(), "AI": S.percent() / 101}
    frame = pd.concat(S.cases.assign(reader=name, rating=x) for name, x in scores.items())
    assert bml.read(frame).readers == ("AI", "R1", "R2")


def test_what_describes_cases_is_not_asked_about():
    days = S.days[np.arange(60) // 2].strftime("%d.%m.%Y")
    frame = S.cases.assign(score=S.marker(), Datum=days, lesion=S.lesion, spare=np.nan)
    study = bml.read(frame)
    assert list(study.variables) == ["Datum", "lesion"] and "'spare'" in study.describe()


def test_a_treatment_is_not_taken_for_a_modality_unasked():
    frame = S.cases.assign(score=S.marker(), treatment=S.site)
    assert {"condition_column": "treatment"} in choices(frame)
    assert bml.read(frame, cluster="").conditions == ("ratings",)


@pytest.mark.parametrize("word", ["ND", "Undetermined", "BLQ", "too high"])
def test_leaving_out_a_result_is_never_advised(word):
    assert choices(S.cases.assign(score=[word, *S.marker()[1:]])) == []


def test_a_limit_in_full_width_letters():
    frame = pd.DataFrame({"truth": [0, 0, 1, 1], "value": ["＜0.5", 0.5, 0.5, 2]})
    assert areas(bml.read(frame)) == [0.875]


def test_a_reader_named_once_for_a_block_of_rows():
    frame = S.panel(2, ["CT"]).frame
    with pytest.raises(DataError, match="row 1: the reader is missing"):
        bml.read(frame.assign(reader=frame.reader.mask(frame.reader.duplicated())))


def test_a_code_for_no_rating_does_not_take_the_noes_from_a_decision():
    rating, recall = S.rating(), S.rating(2) - 1
    frame = S.cases.assign(rating=np.r_[0, rating[1:]], recall=recall)
    assert areas(bml.read(frame, missing=0).with_rating("recall")) == [area(S.truth, recall)]


def test_a_stray_reading_does_not_join_two_groups_of_readers():
    frame = Simulated(1, size=200).panel(4).frame
    own = frame.reader.isin(["R1", "R2"]) == (frame.case <= 100)
    facts = bml.read(frame[own | ((frame.reader == "R4") & (frame.case == 7))]).to_dict()
    assert (facts["design"], facts["n_missing_readings"]) == ("split-plot", 2)


def test_clusters_do_not_let_two_arms_be_pooled():
    frame = S.panel(2, patient=np.arange(60) // 2).frame.rename(columns={"modality": "arm"})
    assert {"cluster": "patient"} in choices(frame)
    assert choices(frame, cluster="patient")[0] == {"condition_column": "arm"}
    assert len(bml.read(frame, cluster="patient", condition_column="arm").truth) == 60


WORDS = np.array(["norm", "abnorm"])
NUMBERED = np.arange(1, len(S.truth) + 1)


@pytest.mark.parametrize("first", ["rownames", "Obs", "row"])
def test_row_names_are_no_test_and_a_scan_s_calls_are(first):
    called = 1 * (S.latent() > 0.5)
    frame = pd.DataFrame({first: NUMBERED, "pathology": WORDS[S.truth], "scan": WORDS[called]})
    assert areas(bml.read(frame, positive="abnorm")) == pytest.approx([area(S.truth, called)])


def test_numbers_that_never_repeat_are_a_test_only_if_nothing_else_can_be():
    frame = pd.DataFrame({"Laufnummer": NUMBERED, "truth": S.truth})
    assert bml.read(frame).conditions == ("Laufnummer",)
    with pytest.raises(DataError, match="Which columns hold ratings"):
        bml.read(frame.assign(finding=np.resize(["low", "middle", "high"], len(frame))))


def test_the_truth_and_the_tests_are_asked_about_together():
    frame = pd.DataFrame({"cancer": S.truth, "family": S.truth[::-1], "marker": S.latent()})
    offered = choices(frame)
    assert {"truth": "cancer"} in offered and {"rating": "marker"} in offered
    assert {"truth": "type"} in choices(frame.rename(columns={"cancer": "type"}))


def test_no_truth_is_offered_as_the_call():
    frame = pd.DataFrame({"culprit": S.truth, "conf_level": S.rating()})
    assert not any("call" in offer for offer in choices(frame))
    scores = pd.DataFrame({"case": NUMBERED, "confidence": S.percent()})
    findings = pd.DataFrame({"case": NUMBERED, "edema": S.truth, "fracture": S.truth[::-1]})
    assert bml.read(scores, truth_file=findings, truth="edema").conditions == ("confidence",)


def test_numbers_whose_rows_differ_in_truth_are_not_offered_as_cases():
    first = pd.DataFrame({"reader": 1, "turn": NUMBERED, "truth": S.truth, "rating": S.rating()})
    same, shuffled = (first.assign(reader=2, truth=truth) for truth in (S.truth, 1 - S.truth))
    assert {"case": "turn"} in choices(pd.concat([first, same]))
    assert {"case": "turn"} not in choices(pd.concat([first, shuffled]))


def test_a_frame_s_index_does_not_show_that_the_rows_are_independent():
    frame = pd.DataFrame({"pt": NUMBERED // 2, "truth": S.truth, "score": S.latent()})
    assert {"cluster": "pt"} in choices(frame.reset_index())


def test_a_call_is_seen_though_some_trials_have_none():
    said = np.where(NUMBERED % 10, np.where(S.latent() > 0.5, "yes", "no"), "timeout")
    frame = S.cases.assign(answer=said, confidence=S.rating())
    signed = {"rating": "confidence", "call": {"answer": "yes"}}
    assert signed in choices(frame)
    with pytest.raises(DataError, match="no call with missing="):
        bml.read(frame, **signed)
    kept = frame[said != "timeout"]
    expected = area(S.truth[kept.index], kept.confidence * np.where(kept.answer == "yes", 1, -1))
    assert areas(bml.read(frame, missing="timeout", **signed)) == pytest.approx([expected])
