import hashlib
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import binormal_ml as bml
from binormal_ml import DataError

TRUTH = [0] * 6 + [1] * 6
A = [1, 1, 2, 2, 3, 4, 2, 3, 4, 4, 5, 5]
B = [1, 2, 1, 3, 4, 3, 1, 3, 3, 5, 4, 4]
WIDE = pd.DataFrame({"case": range(1, 13), "truth": TRUTH, "CT": A, "MR": B})
LONG = WIDE.melt(["case", "truth"], var_name="modality", value_name="rating")
PANEL = pd.concat([LONG.assign(reader="R10"), LONG.assign(reader="R2")], ignore_index=True)
PAIR = bml.PairedRatings.from_scores(TRUTH, {"CT": A, "MR": B})
COUNTS = [[3000, 19, 8], [5, 6, 1200]]


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


@pytest.mark.parametrize("frame", [WIDE, LONG, LONG.sample(frac=1, random_state=1)])
def test_layouts_agree(frame, read_text, read_sheets):
    sheet = {"data": [list(frame), *frame.values.tolist()]}
    for study in (bml.Study.from_frame(frame), read_text(csv(frame)), read_sheets(sheet)):
        assert study.conditions == ("CT", "MR")
        assert np.array_equal(study.ratings().table, PAIR.table)


@pytest.mark.parametrize("repeats", [1, 12])  # long files take a quicker path
@pytest.mark.parametrize(
    "save",
    [
        lambda f: csv(f, sep=";", decimal=","),
        lambda f: csv(f, sep="\t", decimal=","),
        lambda f: csv(f, decimal=","),
        lambda f: csv(f, sep=" "),
        lambda f: csv(f, quoting=1),
        lambda f: csv(f).replace(",", " , "),
        lambda f: csv(f).replace("\n", ",\r\n") + ",,,,\r\n",
        lambda f: csv(f).replace("\n", ",\n").replace(",\n", "\n", 1),
        lambda f: csv(f).replace("\n", "\r\r"),
        lambda f: "\ufeffsep=;\n" + csv(f, sep=";"),
        lambda f: "Reader study, 2020\nReader:,Dr Ames\n\n" + csv(f).upper(),
        lambda f: csv(f.assign(Remarks='a "long"\nnote')),
        lambda f: f.to_csv(),
        lambda f: csv(f.astype({"case": float, "truth": float})),
    ],
)
def test_ways_of_saving(save, repeats, read_text):
    frame = pd.concat([WIDE] * repeats, ignore_index=True)
    frame = frame.assign(case=frame.index + 1, CT=frame.CT / 4)
    pair = read_text(save(frame)).ratings()
    assert np.array_equal(pair.table, PAIR.table * repeats)
    assert pair[0].scale.levels.tolist() == [0.25, 0.5, 0.75, 1, 1.25]
    assert pair.case_ids.tolist() == frame.case.tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding, read_text):
    text = "truth,score\ngutartig,1\nbösartig,2\nbösartig,–\n"
    study = read_text(text, encoding, positive="bösartig", skip_unrated=True)
    assert study.ratings().counts.tolist() == [[1, 0], [0, 1]]


def test_details_as_wide_as_the_table(read_text):
    study = read_text("Source,PACS\nYear,2020\ntruth,score\n0,1\n1,2")
    assert study.ratings().counts.tolist() == [[1, 0], [0, 1]]


def test_typeset_minus_signs(read_text):
    text = "truth,score\n" + "".join(f"{i % 2},−{i}.5\n" for i in range(40))
    assert read_text(text).ratings().scale.levels[0] == -39.5


def test_faults_come_together_with_their_lines(read_text):
    text = (
        "\ufeffcase;reader;truth;score\n007;R1;0;0,5\n7;R1;1;2,5\nP3;R1;1;n/a\n007;R2;1;1,0\n;;;\n"
    )
    with pytest.raises(DataError, match="2 faults") as caught:
        read_text(text.replace("\n", "\r\n"))
    assert "line 4: the rating is missing" in str(caught.value)
    assert "lines 2 and 5: case '007' has a conflicting truth" in str(caught.value)


def test_padded_id_late_in_a_file_stays_distinct(read_text):
    text = "case,truth,score\n" + "".join(f"{i},{i % 2},{i}\n" for i in range(300)) + "007,0,1"
    assert {"7", "007"} <= set(read_text(text).ratings().case_ids)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("truth,score\n", "no rows"),
        ("truth,score\nill,1\nill,2", "--positive ill"),
        ("truth,score\nnormal,1\ncancer,2", "'normal', 'cancer'.*--positive"),
        ("truth,score\n0,1\n0,2\n1,4a\n1,5", "(?s)line 4: '4a'.*--order"),
        ("truth,score\n0,1\n0,1\n1,2\n1,2\n9,3", "rarest, 9, is first on line 6"),
        ('truth,score,note\n0,1,"a\nb"\n\n1,x,', "line 5: 'x'"),
        ("truth,score\n0,0,5\n1,1\n1,2,5", "line 2, 3 fields.*decimal comma"),
        ('truth,score\n0,1\n1,"2\n1,3', "line 3, a quotation mark"),
        ("truth;score\n0;987\n1;1.234", "(?s)line 3: '1.234'.*ambiguous.*--decimal"),
        ('truth,score\n0,987\n1,"1,234"', "ambiguous"),
        ("truth,score\n0,1\n1,inf", "line 3"),
        ("truth,score\n" + "0,x\n1,y\n" * 500, "and 990 more"),
        ("truth,rating,score\n0,1,1\n1,2,2", "--rating"),
        ("y1,y2,d\n1,2,0\n2,3,1\n4,4,1", "--truth d"),
        ("truth,Alter,CT\n0,50,1\n1,60,2\n1,61,3", "--rating CT"),
        ("truth CT MR\n0 1.2 2.5\n0  1.18\n1 3.1 2.2", "line 3, 2 fields"),
        ("reader,case,score\ntruth,1,0\ntruth,2,1", "holds no rating"),
        ("truth,rating,count\n,low,3\n,high,4", "'truth' .no role.: empty"),
        ("rating,negative,positive\nno,22,0\nmild,34,2\nsome,15,7\nmuch,-1,1", "not a count"),
        ("truth,k,CT\n0,1,1\n1,2,2\n1,3,3\n0,4,3", "--rating CT"),
        ("reader,truth,score\nAl,0,1\nal,1,2", "lines 2 and 3: the reader 'al'"),
        ("7,disease,3\n4,none,1\n9,disease,2\n5,none,1", "Which columns hold ratings"),
        ("rating,negative,positive\n1,60%,10%\n2,40%,90%", "is not a count"),
        ("negative,positive\n1,2\n3,4", "look like counts"),
        ("rating,negative,positive\n1,2,-1\n2,3,0.5", "(?s)line 2.*line 3"),
        ("site,truth,rating,count\na,0,1,5\nb,0,1,6\na,1,2,5", "--count count"),
    ],
)
def test_refusals(text, message, read_text):
    with pytest.raises(DataError, match=message):
        read_text(text)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["987", "1.234"], {"decimal": ","}, [987, 1234]),
        (["987", "1.234"], {"decimal": "."}, [1.234, 987]),
        (["0,5", "1,234"], {}, [0.5, 1.234]),
        (["1,234", "2,345"], {}, [1.234, 2.345]),
        (["1.234", "2.345,5"], {}, [1234, 2345.5]),
        (["5%", "12,5 %"], {}, [5, 12.5]),
    ],
)
def test_numbers(cells, options, expected, read_text):
    study = read_text("truth;score\n0;{}\n1;{}".format(*cells), **options)
    assert study.ratings().scale.levels.tolist() == expected


def test_labels_order_and_direction(read_text):
    text = "Dx,BI-RADS\nnormal,1\nnormal,3\nCancer,4A\ncancer,3"
    options = {"truth": "dx", "positive": "cancer", "order": [1, 2, 3, "4a"]}
    ratings = read_text(text, **options).ratings()
    assert ratings.counts.tolist() == [[1, 0, 1, 0], [0, 0, 1, 1]]
    assert ratings.scale.rule(3) == "≥ 4a"
    pair = bml.read(LONG, higher_is_positive={"MR": False}).ratings()
    assert [c.scale.rule(1) for c in pair] == ["≥ 2", "≤ 4"]


def test_ordered_categories_and_a_named_index():
    grades = pd.Categorical(["low", "high", "high"], ["low", "high"], ordered=True)
    frame = pd.DataFrame({"case": list("abc"), "truth": [False, True, False], "grade": grades})
    ratings = bml.read(frame.set_index("case")).ratings()
    assert ratings.counts.tolist() == [[1, 1], [0, 1]]
    assert ratings.case_ids.tolist() == ["a", "b", "c"]


def test_missing_readings_are_matched_by_case():
    blank = LONG.assign(rating=LONG.rating.mask(LONG.index.isin([0, 23])))
    for frame in (blank, blank.dropna()):
        study = bml.read(frame)
        assert (study.ratings().n_paired, study.ratings().n_unpaired) == (10, (1, 1))
        assert "Missing readings: 2" in study.describe()


@pytest.mark.parametrize("frame", [WIDE, LONG])
def test_repeats_need_clusters(frame):
    tripled = pd.concat([frame] * 3)
    with pytest.raises(DataError, match="--cluster"):
        bml.read(tripled)
    pair = bml.read(tripled, cluster="case").ratings()
    assert np.array_equal(pair.table, 3 * PAIR.table)
    assert np.bincount(pair.cases.cluster).tolist() == [3] * 12


def test_readers_are_selected_and_never_pooled():
    study = pickle.loads(pickle.dumps(bml.read(PANEL)))
    assert study.readers == ("R2", "R10")
    with pytest.raises(DataError, match="pooled"):
        study.ratings()
    with pytest.raises(DataError, match="'R2', 'R10'"):
        study.select(readers="R3")
    assert study.ratings("R10", ["MR", "CT"]).names == ("MR", "CT")
    assert np.array_equal(study.ratings("R2", "MR").counts, PAIR["MR"].counts)


def test_readings_skip_empty_cells():
    study = bml.read(PANEL.query("reader == 'R2' or modality == 'MR'"))
    pair, cells = study.readings()
    assert cells == [("CT", "R2"), ("MR", "R2"), ("MR", "R10")]
    assert pair.cases.categories.tolist() == (np.array([A, B, B]) - 1).tolist()
    assert study.to_dict()["n_empty_cells"] == 1


@pytest.mark.parametrize("across", ["modality", "reader"])
def test_wide_panels(across):
    keys = [name for name in PANEL if name not in (across, "rating")]
    study = bml.read(PANEL.pivot(index=keys, columns=across, values="rating"))
    assert np.array_equal(study.ratings("R2").table, PAIR.table)


def test_rows_without_ids_are_not_paired_by_position():
    study = bml.read(LONG.drop(columns="case"))
    with pytest.raises(DataError, match="--case"):
        study.ratings()
    assert study.ratings(conditions="CT").case_ids is None


@pytest.mark.parametrize(
    "text",
    [
        "rating,negative,positive\n3,8,1200\n2,19,6\n1,3000,5",
        "Grade;Normal;Abnormal;Total\n1;3.000;5;3.005\n2;19;6;25\n3;8;1.200;1.208\nTotal;3.027;1.211;",
        "category,negatives,positives\n4b,8,1200\n4a,19,6\n3,3000,5",
        "truth,1,2,3\n1,5,6,1200\n0,3000,19,8",
        ",1,2,3\n0,3000,19,8\n1,5,6,1200",
        "Title\n,low,middle,high,Total\nnegative,3000,19,8,3027\npositive,5,6,1200,1211",
        "negative,3000,19,8\npositive,5,6,1200",
        "truth,rating,count\n0,1,3000\n0,2,19\n0,3,8\n1,1,5\n1,2,6\n1,3,1200",
    ],
)
def test_counts(text, read_text):
    ratings = read_text(text).ratings()
    assert ratings.counts.tolist() == COUNTS
    assert ratings.case_ids is None


def test_counts_stay_counts_and_conditions_apart(read_text):
    study = read_text("modality,rating,neg,pos\nCT,1,1000000000,0\nCT,2,1,5\nMR,1,4,1\nMR,2,1,4")
    assert study.ratings(conditions="CT").counts.tolist() == [[1e9, 1], [0, 5]]
    with pytest.raises(DataError, match="--condition"):
        study.ratings()


def test_paired_counts():
    cells = WIDE.groupby(["truth", "CT", "MR"]).size().rename("count")
    assert np.array_equal(bml.read(cells.to_frame()).ratings().table, PAIR.table)


def test_a_column_whose_name_says_so_is_no_test(read_text):
    study = read_text("truth,age,CT\n0,50,1\n1,60,2\n1,61,3")
    assert (study.conditions, list(study.variables)) == (("CT",), ["age"])


def test_a_score_may_be_called_total():
    study = bml.read(WIDE.drop(columns="case").rename(columns={"CT": "total"}), rating="total")
    assert (study.conditions, list(study.variables)) == (("total",), ["MR"])


def test_description(read_text):
    text = csv(WIDE.assign(age=50))
    facts = json.loads(json.dumps(read_text(text, rating=["mr", "ct"]).to_dict(), allow_nan=False))
    assert facts["sha256"] == hashlib.sha256(text.encode()).hexdigest()
    assert (facts["conditions"], facts["variables"]) == (["MR", "CT"], {"age": "case"})
    assert (facts["n_negative"], facts["n_positive"], facts["format"]) == (6, 6, "CSV, wide")


def test_sheets(read_sheets):
    rows = [["Title"], [], [None, "truth", "score"], [None, "0", " 1,5"], [None, 1, 2]]
    assert read_sheets({"Notes": [["Hello"]], "A": rows}).ratings().scale.label(0) == "1.5"
    with pytest.raises(DataError, match="--sheet"):
        read_sheets({"A": rows, "B": rows})
    with pytest.raises(DataError, match="row 6: '#DIV/0!'"):
        read_sheets({"A": rows, "B": [*rows, [None, 1, "#DIV/0!"]]}, sheet="b")


def test_limits(monkeypatch, tmp_path, read_text, read_sheets):
    monkeypatch.setattr("binormal_ml.files.workbook.MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(DataError, match="unpacked"):
        read_sheets({"A": [[1]]})
    monkeypatch.setattr("binormal_ml.files.delimited.MAX_ROWS", 5)
    with pytest.raises(DataError, match="5 rows"):
        read_text(csv(WIDE))
    monkeypatch.setattr("binormal_ml.files.reading.MAX_BYTES", 10)
    with pytest.raises(DataError, match="10 bytes"):
        read_text(csv(WIDE))
    with pytest.raises(DataError, match="Cannot read"):
        bml.read(tmp_path / "absent.csv")
