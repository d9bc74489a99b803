"""Simulated tables laid out as clinicians, psychologists and engineers keep them."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import binormal_ml as bml
from binormal_ml import DataError
from binormal_ml.cli.commands import commands
from tests.files.instances import Simulated, area
from tests.files.remedies import areas, offers

INPUTS = Path(__file__).parent / "inputs"


def read(name, **options):
    return bml.read(INPUTS / f"{name}.csv", **options)


def question(name, **options):
    with pytest.raises(DataError) as caught:
        read(name, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "flags", "options", "expected"),
    [
        ("detection_limit", "", {}, [0.9017]),
        (
            "several_diagnoses",
            "--positive carcinoma --negative cyst,adenoma",
            {"positive": "carcinoma", "negative": ["cyst", "adenoma"]},
            [0.8887],
        ),
        ("stacked_findings", "--where finding=nodule", {"where": {"finding": "nodule"}}, [0.9410]),
        (
            "call_and_confidence",
            "--rating confidence --call answer=yes",
            {"rating": "confidence", "call": {"answer": "yes"}},
            [0.8906],
        ),
        (
            "totals_by_site",
            "--rating band --positive confirmed --count screened --condition-column site",
            {"rating": "band", "positive": "confirmed", "count": "screened"}
            | {"condition_column": "site"},
            [0.9060, 0.8580],
        ),
        (
            "scores_without_ids",
            f"--truth-file {shlex.quote(str(INPUTS / 'truth_without_ids.csv'))} --join row",
            {"truth_file": INPUTS / "truth_without_ids.csv", "join": "row"},
            [0.9067],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "-" not in value else "",
)
def test_options_give_the_right_auc(name, flags, options, expected):
    study = read(name, **options)
    assert areas(study) == pytest.approx(expected, abs=5e-5)
    line = ["empirical", str(INPUTS / f"{name}.csv"), *shlex.split(flags)]
    result = CliRunner().invoke(commands, line + ["--condition", "north"] * (len(expected) > 1))
    assert result.exit_code == 0 and f"{expected[0]:.3f}"[:4] in result.stdout


@pytest.mark.parametrize(
    ("name", "answer", "roles"),
    [
        ("repeated_subjects", {"cluster": "subj_idx"}, {"cluster": ["subj_idx"]}),
        ("lesions_of_patients", {"cluster": "MRN"}, {"case": ["lesion_id"]}),
        ("two_probabilities", {"rating": "prob_1"}, {"truth": ["label"]}),
        ("label_and_prediction", {"truth": "label"}, {"rating": ["prob"]}),
        ("redcap", {"rating": "crp"}, {"truth": ["outcome"], "case": ["record_id"]}),
        ("id_beside_rating", {"rating": "CT"}, {}),
        ("two_truths", {"truth": "biopsy"}, {"rating": ["confidence"]}),
        ("stacked_findings", {"where": {"finding": "nodule"}}, {}),
        ("call_and_confidence", {"rating": "confidence", "call": {"answer": "yes"}}, {}),
    ],
)
def test_the_right_answer_is_offered_and_every_answer_works(name, answer, roles):
    choices = [options for options, _ in offers(question(name))]
    assert answer in choices
    assert roles.items() <= read(name, **answer).columns.items()
    for options in choices:
        # An answer to one question of two leaves the other.
        rest = {"truth": "biopsy"} if name == "two_truths" and "truth" not in options else {}
        if rest.get("truth") not in options.get("call", {"": ""}):
            assert areas(read(name, **options, **rest))


def test_one_message_has_every_question_and_the_columns_in_order():
    message = question("call_beside_pathology")
    assert message.splitlines()[1:4] == [
        "  'id' (case): 120 different numbers, 1 to 120",
        "  'diagnosis' (perhaps the truth): 0, 1",
        "  'pathology' (perhaps the truth): benign, IDC, DCIS",
    ]
    assert "--truth pathology) with positive=" in message and "--call diagnosis=1" in message
    study = read("call_beside_pathology", truth="pathology", positive="IDC,DCIS")
    frame = pd.read_csv(INPUTS / "call_beside_pathology.csv")
    assert areas(study) == pytest.approx([area(frame.pathology != "benign", frame.confidence)])


def test_the_command_is_given_to_paste(monkeypatch):
    line = ["empirical", str(INPUTS / "redcap.csv")]
    monkeypatch.setattr("sys.argv", ["binormal-ml", *line])
    assert f"binormal-ml {shlex.join(line)}" in CliRunner().invoke(commands, line).stderr


def test_a_count_of_cells_is_no_count_of_cases():
    assert {"--count ''", "--rating CRP"} <= {f for _, f in offers(question("count_is_a_marker"))}
    assert len(read("count_is_a_marker", count="", rating="CRP").truth) == 60


def test_trials_of_one_subject_are_a_cluster():
    estimate = bml.empirical(read("repeated_subjects", cluster="subj_idx")).estimate()
    assert estimate.standard_error == pytest.approx(0.0638, abs=7e-4)


def test_repeated_cases_under_unfamiliar_names():
    message = question("repeated_cases")
    assert "--reader-column doctor" in message and "--condition-column scanner" in message
    study = read("repeated_cases", reader_column="doctor", condition_column="scanner")
    assert (len(study.truth), len(study.cells)) == (60, 4)


@pytest.mark.parametrize(
    ("name", "conditions", "readers"),
    [
        ("prothrombin_time", ("Prothrombin time", "INR"), ("reader",)),
        ("severity_scores", ("APACHE II", "SAPS"), ("reader",)),
        ("readers_in_columns", ("ratings",), ("Reader 1", "Reader 2", "Reader 3")),
        ("reader_by_modality", ("CT", "MR"), ("R1", "R2", "R3")),
    ],
)
def test_wide_tables(name, conditions, readers):
    study, frame = read(name), pd.read_csv(INPUTS / f"{name}.csv")
    assert (study.conditions, study.readers) == (conditions, readers)
    expected = [area(frame.iloc[:, 1], frame[column]) for column in frame.columns[2:]]
    assert sorted(areas(study)) == pytest.approx(sorted(expected))


def test_readers_in_columns_may_be_compared_as_tests_or_stand_beside_an_algorithm():
    assert len(read("readers_in_columns", reader_column="").conditions) == 3
    frame = pd.read_csv(INPUTS / "reader_by_modality.csv").assign(AI=np.linspace(0, 1, 120))
    assert "fully crossed, with 'AI' apart" in bml.read(frame).describe()


def test_counts_in_an_unknown_layout_are_shown_how_to_lay_them_out():
    message = question("counts_by_reader")
    assert "one row per category" in message and "--truth lure" not in message


def test_a_reader_s_name_with_a_slip():
    assert "the reader 'R 1' is spelled in two ways" in question("reader_typo")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": "carcinoma"}, "'cyst', 'adenoma' is in neither class"),
        ({"positive": "carcinoma", "negative": "cyst"}, "'adenoma' is in neither class"),
        ({"positive": ["carcinoma", "adenomas"]}, "'adenomas' is not in truth"),
        ({"positive": ["carcinoma", "cyst"], "negative": "cyst,adenoma"}, "'cyst' is named as"),
    ],
)
def test_every_label_needs_one_class(options, message):
    assert message in question("several_diagnoses", **options)


def test_stages_as_numbers():
    frame = pd.DataFrame({"stage": [0, 1, 2, 3, 4, 4], "score": [1, 2, 5, 4, 6, 7]})
    study = bml.read(frame, truth="stage", positive=["3", "4"], negative=[0, 1.0, 2])
    assert study.truth.tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize(
    ("cells", "ranks"),
    [
        ("<1.00;1.00;2.5;800;>800;> 800", [1, 2, 3, 4, 5, 5]),
        ("<0,5;<1,0;1,5;2,5;≥7;7,0", [1, 1, 2, 3, 5, 4]),
        ("<LOD;0.2;0.4;<LOD;3.5;7.1", [1, 2, 3, 1, 4, 5]),
    ],
)
def test_values_beyond_a_limit_tie_beyond_all_others(cells, ranks):
    study = bml.read(pd.DataFrame({"truth": [0, 0, 0, 1, 1, 1], "value": cells.split(";")}))
    assert study.to_frame().rating.rank(method="dense").tolist() == ranks
    assert "tie beyond all the others" in study.describe()


def test_a_value_that_was_measured_beyond_the_limit():
    frame = pd.DataFrame({"truth": [0, 0, 1, 1], "value": ["<1.00", "0.4", "1.5", "2.5"]})
    with pytest.raises(DataError, match=r"row 1: '0\.4'") as caught:
        bml.read(frame)
    [(options, _)] = offers(str(caught.value))
    assert bml.read(frame, **options).to_frame().rating.tolist() == [1, 1, 1.5, 2.5]


def test_where_applies_before_the_rows_are_checked():
    s = Simulated(0)
    test = s.cases.assign(split="test", score=s.marker())
    frame = pd.concat([test.assign(split="train", truth="?", score="none"), test])
    study = bml.read(frame, where={"Split": "test"})
    assert areas(study) == [area(s.truth, test.score)]
    assert "Only: split = 'test'" in study.describe() and not study.ignored_columns
    listing = frame.drop(columns="score")
    joined = bml.read(frame.drop(columns="truth"), truth_file=listing, where={"split": "test"})
    assert areas(joined) == areas(study)


def test_a_split_is_not_pooled_unasked():
    s = Simulated(0)
    frame = s.cases.assign(split=np.where(s.sex, "train", "test"), score=s.marker())
    with pytest.raises(DataError, match="--where split=test"):
        bml.read(frame)


@pytest.mark.parametrize("lowest", [0, 1])
def test_a_call_and_its_confidence_make_one_scale(lowest):
    calls, confidence = ["old", "old", "new", "new", "late"], np.array([1, 0, 0, 1, 1]) + lowest
    frame = pd.DataFrame({"truth": [1, 0, 1, 0, 0], "said": calls, "confidence": confidence})
    with pytest.raises(DataError, match="'late'"):
        bml.read(frame, call={"said": "old"})
    study = bml.read(frame, call={"said": "old"}, missing="late")
    assert study.to_frame().rating.tolist() == [2, 1, -1, -2]


def test_calls_in_the_truth_s_own_words():
    words = np.array(["benign", "malignant"])
    truth, first, second = [0, 0, 1, 1], [0, 1, 1, 1], [0, 0, 0, 1]
    frame = pd.DataFrame({"truth": words[truth], "R1": words[first], "R2": words[second]})
    assert areas(bml.read(frame, positive="malignant")) == [0.75, 0.75]
    assert areas(bml.read(frame, positive="benign")) == [0.75, 0.75]
    scored = bml.read(frame.assign(score=[1, 2, 3, 4]), positive="malignant")
    assert areas(scored.with_rating("R1")) == [0.75]


def test_a_decision_coded_1_and_2_needs_its_order():
    frame = pd.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 3, 4], "recall": [2, 1, 1, 1]})
    study = bml.read(frame.assign(case=list("abcd")))
    with pytest.raises(DataError, match=r"Which value of 'recall' is positive.*--decision-order"):
        study.with_rating("recall")
    assert areas(study.with_rating("recall", order=[2, 1])) == [0.75]


def test_rows_are_joined_by_position_only_on_request(tmp_path):
    assert "--join row" in question(
        "scores_without_ids", truth_file=INPUTS / "truth_without_ids.csv"
    )
    (tmp_path / "truth.csv").write_text("truth\n0\n0\n1\n1\n")
    (scores := tmp_path / "scores.csv").write_text("AI\n0.1\n\n0.3\n0.2\n")
    options = {"truth_file": tmp_path / "truth.csv", "join": "row", "skip_unrated": True}
    assert bml.read(scores, **options).to_frame().truth.tolist() == [0, 1, 1]
    scores.write_text("AI\n0.1\n0.3\n0.2\n")
    with pytest.raises(DataError, match="3 rows of readings and 4 of truth"):
        bml.read(scores, **options)


def test_an_algorithm_s_table_needs_only_ids_and_scores(tmp_path):
    s = Simulated(1)
    s.panel(3, ["CT"]).frame.to_csv(panel := tmp_path / "panel.csv", index=False)
    scores = pd.DataFrame({"case": [*s.cases.case, 9999], "AI": [*s.marker(), 1]})
    scores[::-1].to_csv(path := tmp_path / "ai.csv", index=False)
    algorithm = bml.read(path, truth_file=bml.read(panel))
    assert areas(algorithm) == pytest.approx([area(s.truth, scores.AI[:-1])])
    assert "left out: 9999" in algorithm.describe()
    result = CliRunner().invoke(commands, ["mrmc", str(panel), "--standalone-file", str(path)])
    assert result.exit_code == 0 and "AI" in result.stdout


def test_a_column_that_an_option_uses_is_not_listed_as_ignored(tmp_path):
    frame = Simulated(1).panel().frame
    frame.assign(recall=frame.rating > frame.rating.median()).to_csv(path := tmp_path / "a.csv")
    assert "recall" in bml.read(path).ignored_columns
    said = CliRunner().invoke(commands, ["mrmc", str(path), "--decision", "recall"]).stderr
    assert "decision 'recall'" in said and "Ignored columns: '(column 1)'\n" in said


@pytest.mark.parametrize("name", ["reader_by_modality", "detection_limit", "prothrombin_time"])
@pytest.mark.parametrize(
    ("separator", "encoding", "title"),
    [(";", "cp1252", "Étude 2020\n\n"), ("\t", "utf-16", ""), ("|", "utf-8-sig", "Table 1\n")],
)
def test_other_ways_of_saving(name, separator, encoding, title, read_text):
    text = (INPUTS / f"{name}.csv").read_text().replace(",", separator)
    text = title + (text.replace(".", ",") if separator == ";" else text)
    pd.testing.assert_frame_equal(read_text(text, encoding).to_frame(), read(name).to_frame())
