import contextlib
import io
import json
import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import binormal_ml as bml
from binormal_ml import DataError
from binormal_ml.data.study import RequestedTest

SAMPLES = {
    "CORROC2": "Film\n3\n3\nScreen\n3\n1\n1 3\n2 3\n*\n2 2\n3 1\n*\nTPF\n0.10\n",
    "ROCKIT": 'Trial\nKIT\n"Plain film" "CT"\nCLL CLL\n1 #\n2 1\n1 2\n*\n2 2\n3 3\n*\n',
    "LABROC": "Marker\nsmall\n3.5\n2.5\n*\n2.5\n1.5\n*\n",
    "LABMRMC": 'Trial\nZoe\n"A" "B"\nL S\n1 3 n1\n2 2 n2\n*\n2 1 p1\n3 2 p2\n*\n'
    "Abe\n1 3 n1\n1 3 n2\n*\n3 1 p1\n3 1 p2\n*\n#\n",
    "JROCFIT": "0 1\n0 2\n1 2\n1 3\n",
    "JROCFIT counts": "1 1 0\n0 1 1\n",
    "iMRMC": "Trial\nN0: 2\nBEGIN DATA:\n-1,a,truth,0\n-1,b,truth,0\n-1,c,truth,1\n-1,d,truth,1\n"
    "r 1,d,m,3\nr1,a,m,1\nr1,b,m,2\nr1,c,m,2\n",
}
TABLES = {
    "long": "reader,modality,case,truth,rating\n1,A,1,0,1\n1,A,2,1,2\n1,B,1,0,1.5\n1,B,2,1,3\n",
    "wide": 'case;cluster;truth;CT;MR\n1;1;no;1,5;2\n2;1;yes;"2";\n3;2;yes;3;4\n',
    "counts": "rating,negative,positive\n1,5,1\n2,3,3\n3,1,5\n",
    "crossed": "truth\t1\t2\t3\nnegative\t5\t3\t1\npositive\t1\t3\t5\n",
}
JAFROC = {
    "Truth": [["CaseID", "LesionID", "Weight"], [1, 0, 0], [2, 0, 0], [3, 1, 1], [4, 1, 1]],
    "FP": [["ReaderID", "ModalityID", "CaseID", "FP_Rating"], [1, 1, 1, 1], [1, 1, "2", 2]],
    "TP": [
        ["ReaderID", "ModalityID", "CaseID", "LesionID", "TP_Rating"],
        [1, 1, 3, 1, 2],
        [1, 1, 4, 1, 3],
    ],
}


@pytest.mark.parametrize("ending", ["\n", " \r\n\r\n"])
@pytest.mark.parametrize("name", SAMPLES)
def test_each_format(name, ending, read_text):
    study = read_text(SAMPLES[name].replace("\n", ending))
    ratings = study.ratings(study.readers[0], study.conditions[0])
    assert study.source_format == name
    assert ratings.counts.tolist() == [[1 + (name == "ROCKIT"), 1, 0], [0, 1, 1]]
    assert (ratings.case_ids is not None) == (name == "iMRMC")


def test_directions_names_and_requests(read_text):
    study = read_text(SAMPLES["CORROC2"])
    assert study.requested_test == RequestedTest("tpf", 0.1)
    assert study.higher_is_positive == {"Film": True, "Screen": False}
    assert read_text(SAMPLES["CORROC2"].replace("Film", "")).conditions == ("X", "Screen")
    study = read_text(SAMPLES["LABMRMC"], higher_is_positive={"A": False})
    assert study.readers == ("Zoe", "Abe")
    assert study.higher_is_positive == {"A": False, "B": False}
    assert "overrules" in study.describe()
    assert read_text(SAMPLES["ROCKIT"]).ratings().n_unpaired == (1, 0)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("CORROC2", "2 3", "2 4", "line 8, '2 4' is not two categories"),
        ("CORROC2", "3\n1\n1", "3\n2\n1", "category 2 of 3"),
        ("CORROC2", "0.10", "10", "line 14"),
        ("ROCKIT", "CLL CLL", "CLL DSS", "'CLL DSS'"),
        ("ROCKIT", "2 1\n", "2\n", "line 6"),
        ("LABROC", "1.5\n*", "1.5", "ends before"),
        ("LABROC", "small", "tiny", "direction codes"),
        ("LABROC", "1.5\n*", "1.5\n*\n4", "line 9"),
        ("LABMRMC", "1 3 n2\n", "", "'Abe' has 1 negative"),
        ("LABMRMC", "3 1 p1\n3 1 p2", "3 1 p2\n3 1 p1", "line 15, '3 1 p2'"),
        ("LABMRMC", "Abe", "Zoe", "twice"),
        ("JROCFIT", "1 3", "2 3", "line 4"),
        ("JROCFIT counts", "0 1 1", "0 1", "same categories"),
        ("iMRMC", "r1,b", "r1,e", "line 10: case 'e' has no truth"),
        ("iMRMC", "-1,d", "-1,a", "lines 4 and 7"),
    ],
)
def test_refusals(name, old, new, message, read_text):
    with pytest.raises(DataError, match=message):
        read_text(SAMPLES[name].replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("LABROC", "3.5\n2.5\n*\n2.5\n1.5\n*", "3.5 2.5*\n0.25D+01,1.5d0 *"),
        ("LABROC", "small\n3.5\n2.5\n*\n2.5", "Smaller is worse\n3.5, 2.5 * 2.5"),
        ("LABROC", "Marker\nsmall\n3.5", "\nS\n3.5 patient 12"),
        ("ROCKIT", '"CT"\nCLL CLL\n1 #\n2 1', '"CT" two tests\nCLL CLL codes\n1 # 17\n2 1 18'),
        ("LABMRMC", '"B"\nL S', '"B"  modalities\nL S  small means disease in B'),
        ("LABMRMC", "#\n", "# end of data\nAnalysed in May\n"),
        ("CORROC2", "Film\n3\n3", "Film\n3.\n3."),
        ("iMRMC", "BEGIN DATA:", "BEGIN DATA: reader, case, modality, score"),
    ],
)
def test_what_the_programs_themselves_accept(name, old, new, read_text):
    assert old in SAMPLES[name]
    plain, free = (read_text(text) for text in (SAMPLES[name], SAMPLES[name].replace(old, new)))
    pd.testing.assert_frame_equal(free.to_frame(), plain.to_frame())
    assert free.higher_is_positive == plain.higher_is_positive


def test_a_condition_may_be_called_small(read_text):
    assert read_text(SAMPLES["CORROC2"].replace("Film", "Small")).conditions == ("Small", "Screen")


def test_a_comma_in_a_labroc_list(read_text):
    text = SAMPLES["LABROC"].replace(".", ",")
    with pytest.raises(DataError, match="--decimal"):
        read_text(text)
    assert [len(read_text(text, decimal=mark).truth) for mark in ",."] == [4, 8]


def test_a_case_number_is_not_taken_for_a_rating(read_text):
    text = 'Trial\nKIT\n"A" "B"\nCLL CLL\n1 1 1\n2 1 2\n1 3\n*\n2 2 4\n3 3 5\n*\n'
    with pytest.raises(DataError, match="line 7, '1 3' has a value too few"):
        read_text(text)


def test_program_output_and_idle_options_are_refused(read_text):
    with pytest.raises(DataError, match="not its input"):
        read_text("R O C F I T\nMaximum likelihood estimation\nA = 1.0\n")
    with pytest.raises(DataError, match="--cluster"):
        read_text(SAMPLES["LABROC"], cluster="patient")


def test_jafroc(read_sheets):
    assert read_sheets(JAFROC).ratings().counts.tolist() == [[1, 1, 0], [0, 1, 1]]
    with pytest.raises(DataError, match="row 4 of FP"):
        read_sheets(JAFROC | {"FP": [*JAFROC["FP"], [1, 1, 3, 1]]})
    with pytest.raises(DataError, match="FROC"):
        read_sheets(JAFROC | {"FP": JAFROC["FP"][:2]})


def result_or_refusal(read):
    with contextlib.suppress(DataError):
        study = read()
        json.dumps(study.to_dict(), allow_nan=False)
        study.describe()
        study.readings()


PIECES = [*'\n\n,,;\t "*#.-01239eé²\0', "", "", "NA", "1e999", "9" * 30, "\n*\n", "truth", "case"]
EDITS = st.tuples(
    st.integers(0, 200), st.sampled_from([0, 0, 1, 1, 2, 9, 200]), st.sampled_from(PIECES)
)


@pytest.mark.parametrize("name", SAMPLES | TABLES)
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(edits=st.lists(EDITS, min_size=1, max_size=4))
def test_damaged_text(name, tmp_path_factory, edits):
    text = (SAMPLES | TABLES)[name]
    for place, length, piece in edits:
        start = place % (len(text) + 1)
        text = text[:start] + piece + text[start + length :]
    path = tmp_path_factory.getbasetemp() / "damaged.txt"
    path.write_bytes(text.encode())
    result_or_refusal(lambda: bml.read(path))


@pytest.mark.parametrize("seed", range(30))
def test_damaged_workbook(seed, read_sheets, tmp_path):
    rng = random.Random(seed)
    sheets = {name: [list(row) for row in rows] for name, rows in JAFROC.items()}
    for _ in range(2):
        row = rng.choice(rng.choice(list(sheets.values())))
        row[rng.randrange(len(row))] = rng.choice([None, "x", -1, 2.5, True, "#N/A", "CaseID"])
    result_or_refusal(lambda: read_sheets(sheets))
    buffer = io.BytesIO()
    pd.DataFrame({"truth": [0, 1], "score": [1, 2]}).to_excel(buffer, index=False)
    content = bytearray(buffer.getvalue())
    content[rng.randrange(len(content))] ^= 0xFF
    (tmp_path / "damaged.xlsx").write_bytes(content)
    result_or_refusal(lambda: bml.read(tmp_path / "damaged.xlsx"))
