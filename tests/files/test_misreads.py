"""Tables that invite a misreading, with each remedy followed, and tables that must simply open."""

import re

import numpy as np
import pandas as pd
import pytest

import binormal_ml as bml
from binormal_ml import DataError
from tests.files.instances import MISLEADING, ORDINARY, Simulated, area
from tests.files.remedies import areas, offers, outcome

SEEDS = range(4)  # each in another language
T = "rating,negative,positive\n1,30,5\n2,19,6\n3,8,5\n4,2,12\n5,1,22\n"
T_AREA = 0.861


def labelled(*labels):
    rows = zip(labels, [30, 19, 8, 2, 1], [5, 6, 5, 12, 22], strict=True)
    return "rating,negative,positive\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows)


def outcomes(make, path):
    for seed in SEEDS:
        instance = make(Simulated(seed))
        instance.frame.to_csv(path, index=False)
        yield outcome(path, instance)


@pytest.mark.parametrize("kind", MISLEADING)
def test_a_misleading_table_is_read_rightly_or_its_remedy_is(kind, tmp_path):
    assert set(outcomes(MISLEADING[kind], tmp_path / "data.csv")) <= {"read", "asked"}


@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_table_needs_no_option(kind, tmp_path):
    assert set(outcomes(ORDINARY[kind], tmp_path / "data.csv")) == {"read"}


@pytest.mark.parametrize(
    "text",
    [
        T + "Overall,60,50",
        T + ",60,50",
        T.replace("\n", "\nGesamt,60,50\n", 1),
        "truth,1,2,3,4,5,\n0,30,19,8,2,1,60\n1,5,6,5,12,22,50",
        ",1,2,3,4,5,Σ\nnegative,30,19,8,2,1,60\npositive,5,6,5,12,22,50\n,35,25,13,14,23,110",
        "Stufe,negative,positive,\n1,30,5,35\n2,19,6,25\n3,8,5,13\n4,2,12,14\n5,1,22,23",
        labelled("0.05-0.1", "0.1-0.25", "0.25-0.5", "0.5-0.75", "0.75-1"),
        labelled("I", "II", "III", "IV", "V") + "Alle,60,50",
    ],
)
def test_sums_and_order_of_counts(text, read_text):
    assert areas(read_text(text)) == pytest.approx([T_AREA], abs=5e-4)


def test_ranges_need_their_order_where_a_class_lacks_one(read_text):
    text = "truth,rating,count\n0,<2,9\n0,>30,1\n1,<2,2\n1,2-30,3\n1,>30,7"
    with pytest.raises(DataError, match="--order"):
        read_text(text)
    assert read_text(text, order="<2,2-30,>30").ratings().counts.tolist() == [[9, 0, 1], [2, 3, 7]]


def test_cumulative_counts_are_refused(read_text):
    with pytest.raises(DataError, match="cumulative"):
        read_text("rating,negative,positive\n≥1,16,7\n≥2,7,7\n≥3,2,6")


def test_a_last_category_that_one_class_lacks_is_no_sum(read_text):
    text = "truth,rating,count\n0,1,9\n0,2,4\n0,3,1\n1,2,2\n1,3,5\n1,4,7"
    assert read_text(text).ratings().counts.sum() == 28


def test_classes_and_sums_in_another_language(read_text):
    text = "Stufe;gesund;krank;Summe\n1;30;5;35\n2;19;6;25\n3;11;39;50\nSumme;60;50;110"
    assert read_text(text, positive="krank").ratings().counts.tolist() == [[30, 19, 11], [5, 6, 39]]


def test_a_category_that_holds_half_of_each_class_is_kept(read_text):
    text = "rating,negative,positive\nlow,7,1\nmiddle,10,5\nhigh,2,1\ntop,1,3"
    assert read_text(text).ratings().counts.sum() == 30


CELLS = "disease,rating,pop\n" + "".join(
    f"{k // 5},{k % 5 + 1},{n}\n" for k, n in enumerate([33, 6, 6, 11, 2, 3, 2, 2, 11, 33])
)
CODED = "truth,score\n" + "0,1\n0,2\n0,3\n1,3\n1,4\n" * 2 + "0,{}\n"
PATIENTS = "case,patient,truth,score\n" + "".join(
    f"{i},{i // 2},{i % 2},{i}.5\n" for i in range(12)
)


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        (T + "Not read,9,1", [110, 120]),
        (labelled("none", "low", "some", "high", "sure") + "not read,9,1", [110, 120]),
        ("id,truth,rating,n\n1,0,1,9\n2,0,2,5\n3,1,1,2\n4,1,2,7", [23, 4]),
        (T + "Total,61,50", [110, 221]),
        (T + "6,60,50", [110, 220]),
        (CELLS, [109, 10]),
        (CODED.format(999), [10, 11]),
        (CODED.format(-9), [10, 11]),
        (CODED.format("kA"), [10]),
        (CODED.format(""), [10]),
        ("truth,score\nill,1\nill,2", [2]),
        ("a,score\n0,1\n0,3\n1,2\n1,4", [4]),
        ("case,truth,score\n1,0,1\n1,0,2\n2,1,3", [3, 3]),
        (PATIENTS, [12, 12]),
        ("case,truth,rating,score\n1,0,1,1\n2,1,2,3", [2, 2]),
    ],
)
def test_every_reading_that_is_offered_works(text, sizes, read_text):
    with pytest.raises(DataError) as caught:
        read_text(text)
    facts = [read_text(text, **options).to_dict() for options, _ in offers(str(caught.value))]
    assert [fact["n_negative"] + fact["n_positive"] for fact in facts] == sizes


def test_all_cases_beside_the_positives(read_text):
    text = "Stufe,Fälle,krank\n1,11,2\n2,29,11\n3,6,5"
    with pytest.raises(DataError, match="Which counts the rest") as caught:
        read_text(text, positive="krank")
    studies = [read_text(text, positive="krank", **o) for o, _ in offers(str(caught.value))]
    assert [s.ratings().counts[0].tolist() for s in studies] == [[9, 18, 1], [11, 29, 6]]


def test_a_test_with_units_in_its_cells_is_not_passed_over():
    s = Simulated(3)
    frame = s.cases.assign(US=s.marker(), CT=[f"{x} mm" for x in s.marker()])
    with pytest.raises(DataError, match="mm' in 'CT' is not a finite number"):
        bml.read(frame)


def test_rows_entered_twice_are_not_counted_twice():
    s = Simulated(0)
    frame = pd.DataFrame({"Kennung": s.ids, "truth": s.truth, "score": s.marker()})
    with pytest.raises(DataError, match="same 'Kennung'"):
        bml.read(pd.concat([frame, frame[:4]]))


@pytest.mark.parametrize(
    ("scale", "extra", "is_code"),
    [
        (range(1, 6), 8, True),
        (range(1, 6), 55, True),
        (range(1, 6), 0, False),
        (range(1, 8), 9, False),
        (range(-2, 3), -1, False),
        (range(0, 96, 5), 99, False),
        (range(0, 96, 5), -1, True),
    ],
)
def test_a_code_is_known_by_the_scale_alone(scale, extra, is_code):
    frame = pd.DataFrame({"rating": [*scale, *scale, extra] * 2})
    frame["truth"] = frame.index % 2
    if is_code:
        with pytest.raises(DataError, match=f"--missing {extra}"):
            bml.read(frame)
    assert len(bml.read(frame, missing="" if is_code else None).truth) == len(frame)


def test_named_counts_give_the_published_fit(read_text):
    fit = bml.fit(read_text(CELLS, count="pop"))
    assert (fit.a, fit.b) == pytest.approx((1.6568, 0.7130), abs=1e-4)


@pytest.mark.parametrize(
    "labels", [("1-5", "11-20", "21-50", "51-99", "6-10"), ("high", "low", "middle", "none", "top")]
)
def test_categories_sorted_as_text_are_not_taken_in_that_order(labels, read_text):
    text = labelled(*labels).replace("8,5", "1,9")
    with pytest.raises(DataError, match="--order"):
        read_text(text)
    assert read_text(text, order=labels[::-1]).ratings().counts[0].tolist() == [1, 2, 1, 19, 30]


@pytest.mark.parametrize("separator", "\t;,")
def test_thousands_or_decimals(separator, read_text):
    scores = ["420", "610", "950", "880", "1.250", "2.400"]
    rows = [f"{i // 3}{separator}{score}\n" for i, score in enumerate(scores)]
    text = f"truth{separator}score\n" + "".join(rows)
    with pytest.raises(DataError, match="ambiguous") as caught:
        read_text(text)
    found = [areas(read_text(text, **options))[0] for options, _ in offers(str(caught.value))]
    assert found == pytest.approx([2 / 9, 8 / 9])


def test_thousands_far_down_a_file(read_text):
    with pytest.raises(DataError, match=r"line 602: '2\.000' in 'score' is ambiguous"):
        read_text("truth\tscore\n" + "0\t420\n1\t880\n" * 300 + "1\t2.000")


@pytest.mark.parametrize("size", [10, 400])
@pytest.mark.parametrize("mark", ".,")
def test_each_number_is_what_float_reads(size, mark, read_text):
    rng = np.random.default_rng(size)
    texts = [f"{x:.17g}" for x in rng.random(size)]
    texts += [f"0.00000000000000000{k}" for k in range(123, 129)]
    rows = "".join(f"{i % 2};{text.replace('.', mark)}\n" for i, text in enumerate(texts))
    assert read_text("truth;score\n" + rows).to_frame().rating.tolist() == list(map(float, texts))


def test_a_code_is_not_left_out_of_other_columns_unless_it_is_off_their_scale():
    s = Simulated(1)
    frame = s.cases.assign(rating=s.rating(), age=s.age, density=s.rating(4))
    frame.loc[:2, ["rating", "age", "density"]] = 99
    study = bml.read(frame, missing=99)
    assert [v.missing.sum() for v in study.variables.values()] == [0, 3]
    with pytest.raises(DataError, match="--missing 99"):
        bml.read(frame.assign(rating=s.rating())).with_rating("density")


def test_the_column_that_explains_the_faults_is_named():
    frame = Simulated(2).panel().frame.rename(columns={"modality": "Arm"})
    with pytest.raises(DataError, match="--condition-column Arm"):
        bml.read(frame)


def test_the_description_gives_each_scale():
    frame = pd.DataFrame({"truth": [0, 0, 1, 1], "A": [1, 2, 2, 5], "B": [0.1, 0.2, 0.3, 0.9]})
    line = "Ratings: 'A' 1 to 5, 3 categories; 'B' 0.1 to 0.9, 4 categories"
    assert line in bml.read(frame, rating=["A", "B"]).describe()


def test_yes_and_no_need_no_order(read_text):
    study = read_text("truth,Recall\n0,No\n0,Yes\n1,yes\n1,Yes", rating="Recall")
    assert areas(study) == [area([0, 0, 1, 1], [0, 1, 1, 1])]


@pytest.mark.parametrize("names", [list("pqr"), [1, 2, 3]])
@pytest.mark.parametrize("seed", range(3))
def test_readers_stacked_without_ids_are_not_pooled(names, seed):
    frame = Simulated(seed).panel(3, ["CT"]).frame[["truth", "rating"]]
    frame = frame.assign(okuyucu=np.repeat(names, len(frame) // 3)).sample(frac=1, random_state=1)
    with pytest.raises(DataError, match="same 'okuyucu'") as refusal:
        bml.read(frame)
    studies = [bml.read(frame, **offer) for offer, _ in offers(str(refusal.value))]
    shapes = [(len(s.conditions), len(s.readers), 3 * len(s.truth) // len(frame)) for s in studies]
    assert shapes == [(1, 3, 3), (3, 1, 3), (1, 1, 3)]


def roles_or_questions(instance):
    """How a table is read, apart from its values."""
    try:
        study = bml.read(instance.frame, missing="", **instance.options)
    except DataError as error:
        return [sorted(options) for options, _ in offers(str(error))], re.findall(
            r"\n  ('.*' \(.*\)):", str(error)
        )
    return study.columns, study.conditions, study.readers


# Here a chance tie among ten counts changes the kind of their cells, from unique to repeating.
UNSTABLE = {"nothing named"}


@pytest.mark.parametrize("kind", sorted((MISLEADING | ORDINARY).keys() - UNSTABLE))
def test_roles_do_not_depend_on_how_good_the_tests_are(kind):
    separations = [(0, 0), (0.3, 0.5), (1, 2), (3, 3.5)]
    first, *others = (
        roles_or_questions((MISLEADING | ORDINARY)[kind](SameKinds(seed, 0, 150, separation)))
        for seed, separation in enumerate(separations * 2)
    )
    assert all(other == first for other in others)


class SameKinds(Simulated):
    def any_test(self):
        return self.percent
