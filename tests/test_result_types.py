"""Every type of result is frozen, pickles, and has a frame and JSON in one vocabulary."""

import dataclasses
import json
import pickle
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import binormal_ml as bml
from binormal_ml.costs.analyses import ThreePart
from binormal_ml.readers.results import AllModels
from tests import samples
from tests.samples import BARNES, fit_counts, simulated, simulated_pair

ESTIMATE = "condition index estimate standard_error low high"
TEST = "condition versus index statistic df pvalue"
DIFFERENCE = f"{TEST} difference standard_error low high"
STAKES = {"prevalence": 0.2, "cost_false_positive": 1, "cost_false_negative": 4}
#: Other words for the common columns, which no result may use.
SYNONYMS = re.compile(
    r"name|value|modality|se|std_?err(or)?|p|p_value|z|diff|(ci_|.*_)?(lower|upper)"
)


@cache
def pair():
    return bml.fit(simulated_pair(1))


@cache
def study():
    return samples.study(*simulated(2, (30, 30), [(m, r) for m in "XY" for r in "pqr"]))


@cache
def subgroups():
    frame = pd.read_csv(Path(__file__).parents[1] / "examples" / "simulated_readers.csv")
    return bml.mrmc(bml.read(frame.assign(site=pd.factorize(frame.case)[0] % 2)), by="site")


@cache
def regression():
    path = Path(__file__).parents[1] / "examples" / "simulated_screening.csv"
    return bml.regress(bml.read(path), location="age")


def cutpoints():
    return bml.empirical(pair().ratings).cutpoints("A")


#: For each type: how to get one, and the columns that it must have.
EXAMPLES = {
    "Fit": (lambda: fit_counts(*BARNES), ESTIMATE),
    "JointFit": (pair, ESTIMATE),
    "PairedFit": (lambda: bml.fit(pair().ratings, model="proper"), ESTIMATE),
    "GivenCurves": (lambda: bml.from_parameters(pair().a, pair().b, pair().V), ESTIMATE),
    "ManyFits": (lambda: bml.fit_many(BARNES[[0, 0]], BARNES[[1, 1]]), "a b"),
    "GoodnessOfFit": (lambda: pair()["A"].goodness_of_fit, "condition statistic df pvalue"),
    "Estimate": (lambda: pair().estimate(bml.TPF(0.2)), ESTIMATE),
    "Resampled": (lambda: bml.bootstrap(pair(), n_resamples=20, rng=0), ESTIMATE),
    "Empirical": (lambda: bml.empirical(pair().ratings), f"{ESTIMATE} statistic pvalue"),
    "Cutpoints": (cutpoints, "condition positive_if tp sensitivity sensitivity_low"),
    "TwoByTwo": (lambda: cutpoints().two_by_two(3), "called positive negative"),
    "Comparison": (lambda: bml.compare(pair(), alternative="less"), DIFFERENCE),
    "CurveComparison": (lambda: bml.compare(pair(), index=bml.WholeCurve()), TEST),
    "MultipleComparison": (
        lambda: bml.compare(bml.empirical(samples.twelve("A", "B", "C"))),
        f"{DIFFERENCE} adjusted_pvalue",
    ),
    "OptimalPoints": (lambda: bml.optimal_points(pair(), slopes=[1, 2]), "condition slope fpf tpf"),
    "OOPComparison": (lambda: bml.compare_oop(pair(), slopes=[1, 2]), f"{DIFFERENCE} slope"),
    "OOPRanking": (
        lambda: bml.compare_oop(bml.fit(simulated_pair(1, names="ABC")), **STAKES),
        "condition versus prevalence expected_cost difference low high adjusted_pvalue",
    ),
    "ReaderPoints": (
        lambda: bml.optimal_points(study(), slopes=[1, 2]),
        "condition reader fpf tpf",
    ),
    "OperatingCosts": (
        lambda: bml.operating_costs(study(), at_rating=3, **STAKES),
        "condition expected_cost low high saving",
    ),
    "ChosenCutpoints": (lambda: cutpoints().best(), "condition cutoff cutoff_low sensitivity"),
    "ThreePart": (lambda: ThreePart.of(pair()), DIFFERENCE),
    "MRMC": (lambda: bml.mrmc(study()), f"reader {ESTIMATE} {DIFFERENCE}"),
    "MRMCSweep": (lambda: bml.mrmc(study(), index=[bml.Area(), bml.Sensitivity(3)]), DIFFERENCE),
    "AllModels": (lambda: AllModels.of(bml.mrmc(study())), f"model {DIFFERENCE}"),
    "MRMCSubgroups": (subgroups, f"subgroup {ESTIMATE} {DIFFERENCE}"),
    "Heterogeneity": (lambda: subgroups().interactions[0], f"variable {TEST}"),
    "Regression": (regression, "term estimate standard_error low high pvalue"),
    "TermTests": (lambda: regression().tests, "term statistic df pvalue"),
    "AdjustedCurve": (lambda: regression().adjusted, ESTIMATE),
    "CovariateCurves": (lambda: regression().at({"age": [50, 70]}), ESTIMATE),
    "Plan": (
        lambda: bml.power(bml.mrmc(study()), difference=0.05, n_readers=6, n_cases=200),
        "power",
    ),
}


@pytest.fixture(scope="module", params=EXAMPLES)
def result(request):
    result = EXAMPLES[request.param][0]()
    assert type(result).__name__ == request.param
    return result


def test_every_exported_type_has_an_example():
    exported = (getattr(bml, name) for name in bml.__all__)
    kinds = {k.__name__ for k in exported if isinstance(k, type) and issubclass(k, bml.Result)}
    assert kinds - {"Result", "CurveSet"} <= set(EXAMPLES)


def test_the_frame_is_tidy_and_in_the_common_vocabulary(result):
    frame = result.to_frame()
    assert len(frame) and set(EXAMPLES[type(result).__name__][1].split()) <= set(frame)
    for name, column in frame.items():
        assert re.fullmatch(r"[a-z][a-z0-9_]*", name) and not SYNONYMS.fullmatch(name)
        assert column.map(pd.api.types.is_scalar).all()
        if name in ("estimate", "difference", "standard_error", "low", "high", "pvalue"):
            assert column.dtype == float
    for value in {"estimate", "difference"} & set(frame) if "low" in frame else ():
        assert not ((frame[value] < frame.low) | (frame[value] > frame.high)).any()


def test_json_is_strict_and_has_the_frames_figures_under_the_same_names(result):
    facts, frame = result.to_dict(), result.to_frame()
    assert json.loads(json.dumps(facts, allow_nan=False)) == facts
    for name in set(frame.select_dtypes("number")) & set(facts):
        if isinstance(facts[name], list) or len(frame) == 1:
            column = frame[name].astype(float).replace([np.inf, -np.inf], np.nan)
            assert pd.Series(np.ravel(facts[name]), dtype=float).equals(column), name


def test_it_is_frozen(result):
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(result, dataclasses.fields(result)[0].name, None)


def test_changing_what_it_hands_out_does_not_change_it(result):
    before, frame = result.to_dict(), result.to_frame()
    frame.loc[:, frame.select_dtypes(float).columns] = 0.0
    assert result.to_dict() == before


def test_it_pickles(result):
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_frame().equals(result.to_frame())
    assert copy.summary(full=True) == result.summary(full=True)


def test_its_notes_are_records(result):
    assert all(isinstance(note.kind, bml.NoteKind) and note.text for note in result.notes)


def test_its_manuscript_table_is_text_with_a_title(result):
    table = result.manuscript_table()
    assert len(table) and table.attrs["title"]
    assert all(isinstance(cell, str) and "nan" not in cell for cell in table.to_numpy().ravel())
