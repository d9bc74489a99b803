"""Workbooks, encodings, and truth that is kept apart from the readings."""

import shlex
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlwt
from click.testing import CliRunner

import binormal_ml as bml
from binormal_ml import DataError
from binormal_ml.cli.commands import commands
from tests.files.instances import MISLEADING, Simulated
from tests.files.remedies import areas, offers
from tests.files.test_tables import LONG, PAIR, PANEL, WIDE, csv

TRUTHS = WIDE[["case", "truth"]].assign(site=list("ab" * 6))[::-1]
MARKS = {
    "Truth": [["CaseID", "LesionID", "Weight", "Paradigm"], [1, 0, 0, "ROC"]]
    + [[case, int(case > 4), int(case > 4)] for case in range(2, 9)],
    "FP": [["ReaderID", "ModalityID", "CaseID", "FP_Rating"], [1, 1, 3, 3], [1, 1, 4, 4]],
    "TP": [["ReaderID", "ModalityID", "CaseID", "LesionID", "TP_Rating"]]
    + [[1, 1, case, 1, case - 3] for case in range(5, 9)],
}


def rows(frame):
    return [list(frame), *frame.to_numpy().tolist()]


def is_the_pair(study):
    return np.array_equal(study.ratings().table, PAIR.table)


def offered(read, pattern=None):
    with pytest.raises(DataError, match=pattern) as caught:
        read()
    return [options for options, _ in offers(str(caught.value))]


def test_xls_and_ods(tmp_path):
    book = xlwt.Workbook()
    page = book.add_sheet("data")
    for i, row in enumerate(rows(LONG)):
        for j, cell in enumerate(row):
            page.write(i + 2, j + 1, cell)
    book.save(tmp_path / "data.xls")
    LONG.to_excel(tmp_path / "data.ods", index=False, engine="odf")
    for kind in ("XLS", "ODS"):
        study = bml.read(tmp_path / f"data.{kind.lower()}")
        assert is_the_pair(study) and study.source_format.startswith(f"{kind} sheet")


def test_a_sheet_with_data_is_never_passed_over(read_sheets):
    key = [["code", "meaning"], *([k, "a grade"] for k in range(1, 6))]
    assert "'Key' is not read" in read_sheets({"Key": key, "A": rows(WIDE)}).describe()
    sheets = {"Leser 1": rows(WIDE), "Leser 2": rows(WIDE.drop(columns="truth"))}
    [options] = offered(lambda: read_sheets(sheets), "'Leser 1', 'Leser 2'")
    assert is_the_pair(read_sheets(sheets, **options))
    assert is_the_pair(read_sheets(sheets, truth_sheet="Leser 1"))


@pytest.mark.parametrize(
    ("stored", "refused"), [("<v />", True), ("<v>0</v>", True), ("<v>4</v>", False)]
)
def test_a_formula_needs_its_value(stored, refused, read_sheets, tmp_path):
    table = rows(WIDE)
    table[-1][-1] = "=C13-1"
    with pytest.raises(DataError, match="'D13'"):
        read_sheets({"A": table})
    with zipfile.ZipFile(tmp_path / "data.xlsx") as old:
        parts = {name: old.read(name).decode() for name in old.namelist()}
    with zipfile.ZipFile(path := tmp_path / "stored.xlsx", "w") as new:
        for name, part in parts.items():
            new.writestr(name, part.replace("<v></v>", "<v />").replace("<v />", stored))
    if refused:
        assert offered(lambda: bml.read(path), "'D13'") == []
    else:
        assert is_the_pair(bml.read(path))


def test_a_formula_without_a_value_in_ods(tmp_path):
    from odf import opendocument, table

    WIDE.to_excel(path := tmp_path / "data.ods", index=False, engine="odf")
    book = opendocument.load(path)
    book.getElementsByType(table.TableRow)[-1].addElement(table.TableCell(formula="of:=1+1"))
    book.save(path)
    with pytest.raises(DataError, match="formulas with no value"):
        bml.read(path)


def test_the_truth_from_another_file_or_sheet(tmp_path, read_text, read_sheets):
    readings = LONG.drop(columns="truth")
    (listing := tmp_path / "truth.csv").write_text(csv(TRUTHS, sep=";"))
    for study in (
        read_text(csv(readings), truth_file=listing),
        read_sheets({"Truth": rows(TRUTHS), "Reads": rows(readings)}, truth_sheet="truth"),
        bml.read(WIDE.drop(columns="truth"), truth_file=TRUTHS.assign(dose=range(12))),
    ):
        assert is_the_pair(study) and study.variables["site"].levels == ("a", "b")
    names = {"case": "Fall", "truth": "Histologie"}
    frames = (frame.rename(columns=names) for frame in (readings, TRUTHS.drop(columns="site")))
    assert is_the_pair(bml.read(next(frames), truth_file=next(frames)))
    with pytest.raises(DataError, match="row 11: case '12' has no truth"):
        bml.read(readings, truth_file=TRUTHS[1:])
    with pytest.raises(DataError, match="conflicting truth"):
        bml.read(readings, truth_file=pd.concat([TRUTHS, TRUTHS[:1].assign(truth=0)]))


@pytest.mark.parametrize("separator", " \t,")
def test_row_names_from_r(separator, read_text):
    lines = csv(
        WIDE.assign(name=[f"{i * i}" for i in range(12)]).set_index("name").reset_index(),
        sep=separator,
        quoting=2,
    )
    assert is_the_pair(read_text(lines.removeprefix('"name"' + separator)))


@pytest.mark.parametrize("separator", " \t")
def test_decimal_commas_and_blank_last_cells_from_r(separator, read_text):
    frame = WIDE.assign(CT=WIDE.CT / 4, MR=WIDE.MR.mask(WIDE.case % 5 == 2) / 4)
    frame.index = frame.case.astype(str).rename(None)
    for names in (True, False):
        text = frame.to_csv(sep=separator, decimal=",", index=names, index_label=False)
        pd.testing.assert_frame_equal(
            read_text(text).to_frame().iloc[:, :5], bml.read(frame).to_frame()
        )


@pytest.mark.parametrize("paradigm", [["FROC", "FCTRL-X-MOD"], ["ROI", "FCTRL"], ["", ""]])
def test_an_unknown_jafroc_paradigm_is_refused(paradigm, read_sheets):
    header, first, second, *rest = MARKS["Truth"]
    sheets = MARKS | {"Truth": [header, [*first[:3], paradigm[0]], [*second, paradigm[1]], *rest]}
    if not any(paradigm):
        sheets["FP"] = [[*row, "ModalityID2" if row[1] != 1 else 2] for row in MARKS["FP"]]
    with pytest.raises(DataError, match=r"paradigm|needs the columns"):
        read_sheets(sheets, highest_mark=True)


@pytest.mark.parametrize("reader", ["truth", "-1"])
def test_imrmc_data_frame(reader, read_text):
    truths = WIDE.assign(reader=reader, modality="truth", rating=WIDE.truth)
    frame = pd.concat([truths, PANEL])[["reader", "case", "modality", "rating"]]
    frame.columns = ["readerID", "caseID", "modalityID", "score"]
    for study in (bml.read(frame), read_text(frame.to_csv())):
        assert study.readers == ("R2", "R10") and is_the_pair(study.select("R2"))


@pytest.mark.parametrize(
    ("name", "encoding"), [("Dvořák", "cp1250"), ("Иванов", "cp1251"), ("Muñoz", "cp1252")]
)
def test_a_name_is_never_garbled(name, encoding, read_text):
    text = csv(LONG.assign(reader=name))
    assert {"encoding": encoding} in offered(lambda: read_text(text, encoding))
    assert read_text(text.encode(encoding), encoding=encoding).readers == (name,)
    assert read_text(text.replace(name, "Müller"), "cp1252").readers == ("Müller",)


def test_a_turkish_name_is_not_garbled(read_text):
    content = csv(LONG.assign(reader="Yılmaz")).encode("cp1254")
    assert offered(lambda: read_text(content), "may be garbled")
    assert read_text(content, encoding="cp1254").readers == ("Yılmaz",)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "UTF-16", "latin1", "shift_jis"])
def test_an_encoding_is_known_by_python_s_names(encoding, read_text):
    assert is_the_pair(read_text(csv(WIDE).encode(encoding), encoding=encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "no such"])
def test_a_wrong_encoding_is_named(encoding, read_text):
    with pytest.raises(DataError, match=f"not text in {encoding}"):
        read_text(csv(LONG.assign(reader="Müller")), "cp1252", encoding=encoding)


def test_an_unmarked_case_has_the_lowest_rating(read_sheets):
    assert areas(read_sheets(MARKS)) == [0.75]
    assert areas(read_sheets(MARKS, skip_unrated=True)) == [0.5]
    old = MARKS | {"Truth": [row[:3] for row in MARKS["Truth"]]}
    choices = offered(lambda: read_sheets(old), "FROC")
    assert [areas(read_sheets(old, **options)) for options in choices] == [[0.75], [0.5]]


def test_a_split_plot_has_no_unmarked_cases_outside_each_block(read_sheets):
    truth = [["CaseID", "LesionID", "ReaderID", "Paradigm"], [1, 0, "A", "ROC"]]
    truth += [[2, 1, "A", "SPLIT-PLOT-C"], [3, 0, "B"], [4, 1, "B"]]
    false = [MARKS["FP"][0], ["A", 1, 1, 1], ["B", 1, 3, 4]]
    true = [MARKS["TP"][0], ["A", 1, 2, 1, 2], ["B", 1, 4, 1, 3]]
    assert len(read_sheets({"Truth": truth, "FP": false, "TP": true}).to_frame()) == 4


def test_free_response_marks_in_columns_known_by_place(read_sheets):
    sheets = {
        "Truth": [["Fall", "Herd", "Gewicht"], *(r[:3] for r in MARKS["Truth"][1:]), [8, 2, 1]],
        "NL": [["Arzt", "Gerät", "Fall", "BIRADS"], *MARKS["FP"][1:], [1, 1, 3, 1], [1, 1, 5, 5]],
        "LL": [["Arzt", "Gerät", "Fall", "Herd", "BIRADS"], *MARKS["TP"][1:], [1, 1, 8, 2, 1]],
    }
    [options] = offered(lambda: read_sheets(sheets), "holds FROC data")
    ratings = read_sheets(sheets, **options).to_frame().sort_values("case").rating
    assert ratings.tolist() == [2, 2, 3, 4, 5, 3, 4, 5]


@pytest.mark.parametrize("kind", ["code -1", "unnamed count", "not read", "id", "reader's call"])
def test_the_flags_in_a_message_do_what_its_options_do(kind, tmp_path):
    MISLEADING[kind](Simulated(0)).frame.to_csv(path := tmp_path / "data.csv", index=False)
    refusal = CliRunner().invoke(commands, ["empirical", str(path)])
    choices = list(offers(refusal.stderr))
    assert refusal.exit_code == 2 and choices
    for options, flags in choices:
        result = CliRunner().invoke(commands, ["empirical", str(path), *shlex.split(flags)])
        lines = bml.read(path, **options).describe().splitlines()
        assert result.exit_code == 0 and all(line in result.stderr for line in lines)
