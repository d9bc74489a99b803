import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import binormal_ml as bml


@pytest.fixture
def ax():
    return Figure().subplots()


def labelled(ax):
    return {line.get_label(): line for line in ax.lines if not line.get_label().startswith("_")}


def test_curves_are_the_fitted_ones_and_differ_in_grey(ax, paired_fit):
    settings = dict(matplotlib.rcParams.copy())
    assert bml.plot_roc(paired_fit, ax=ax, slopes=[1]) is ax
    first, second = (labelled(ax)[name] for name in ("A (AUC 0.878)", "B (AUC 0.887)"))
    assert np.trapezoid(first.get_ydata(), first.get_xdata()) == pytest.approx(0.8784, abs=1e-4)
    assert first.get_linestyle() != second.get_linestyle()
    stars = [own.get_xydata() for own in ax.lines if own.get_marker() == "*"]
    oop = bml.compare_oop(paired_fit, slopes=1)
    np.testing.assert_allclose(np.vstack(stars), np.c_[oop.fpf[0], oop.tpf[0]])
    assert len(ax.collections) == 2 and dict(matplotlib.rcParams.copy()) == settings


def test_a_binormal_curve_is_straight_on_deviate_axes(ax, paired_fit):
    bml.plot_roc(paired_fit, ax=ax, axes="deviate")
    x, y = ax.transScale.transform(labelled(ax)["A (AUC 0.878)"].get_xydata()).T
    np.testing.assert_allclose(y, paired_fit.a[0] + paired_fit.b[0] * x, atol=1e-6)


def test_overlays_share_a_colour_only_with_their_own_fit(ax, paired_fit, degenerate_fit):
    bml.plot_roc(paired_fit, bml.empirical(paired_fit.ratings), ax=ax)
    bml.plot_roc(degenerate_fit, ax=ax)
    colours = [line.get_color() for line in labelled(ax).values()]
    assert colours[:2] == colours[2:4] and len(set(colours)) == 3
    assert ax.get_legend().get_texts()[-1].get_text() == "ratings (no fitted curve)"


def test_many_scores_make_a_small_file(ax):
    rng, file = np.random.default_rng(0), io.StringIO()
    truth = rng.random(200_000) < 0.5
    bml.plot_roc(bml.empirical(truth, rng.normal(truth)), ax=ax).figure.savefig(file, format="svg")
    assert len(file.getvalue()) < 100_000


def test_names_are_drawn_as_typed():
    names = ["_low", r"$\no{$"]
    curves = bml.from_parameters([1, 2], [1, 1], np.eye(4) / 100, names=names)
    figure, file = Figure(), io.StringIO()
    bml.plot_roc(curves, ax=figure.add_subplot(121))
    bml.plot_oop(bml.compare_oop(curves), ax=figure.add_subplot(122))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    assert all(f"{name} (AUC" in file.getvalue() for name in names)


def test_cost_plot_shows_the_difference_and_its_band(ax, paired_fit):
    oop = bml.compare_oop(paired_fit)
    lines = labelled(bml.plot_oop(oop, ax=ax)).values()
    for line, values in zip(lines, (oop.difference, oop.simultaneous_band.low), strict=True):
        np.testing.assert_allclose(np.interp(oop.slopes, *line.get_data()), values, atol=1e-3)


def test_reader_plots(example):
    result, axes = (
        bml.mrmc(example("simulated_readers"), margin=0.05, conditions=["CT", "MR"]),
        Figure().subplots(3),
    )
    curves = labelled(bml.plot_readers(result, ax=axes[0])).values()
    areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in curves]
    assert areas == pytest.approx(result.means.value, abs=1e-3)
    means = labelled(bml.plot_forest(result, ax=axes[1]))["MR"].get_xdata()
    assert means == pytest.approx([*result.values[1], result.means.value[1]])
    lines = labelled(bml.plot_forest(result, ax=axes[2], differences=True))
    assert lines["CT − MR"].get_xdata()[:-1] == pytest.approx(result.values[0] - result.values[1])
    assert lines["Margin"].get_xdata()[0] == -0.05


@pytest.mark.parametrize("plot", ["plot_roc", "plot_oop", "plot_forest", "plot_readers"])
def test_other_things_are_refused(plot):
    with pytest.raises(bml.DataError, match="not str"):
        getattr(bml, plot)("study.csv")


def test_many_pairs_of_modalities_get_a_row_each(ax, example):
    study = example("simulated_readers").ratings("R1")
    columns = {name: study.cases.categories[i % 2] for i, name in enumerate("wxyz")}
    frame = pd.DataFrame({"truth": study.cases.truth, **columns})
    result = bml.mrmc(bml.read(frame, rating=list(columns)), readers="fixed")
    [line] = labelled(bml.plot_forest(result, ax=ax, differences=True)).values()
    assert list(line.get_xdata()) == [test.difference for test in result.differences]
    assert ax.get_yticklabels()[-1].get_text() == "y − z"


@pytest.mark.parametrize("count", [2, 30])
@pytest.mark.parametrize("standalone", [None, "AI"])
def test_forest_plots_line_up(count, standalone):
    rng, truth = np.random.default_rng(0), np.arange(40) % 2
    readings = [(f"R{i}", name) for i in range(count) for name in ("CT", "MR")]
    frame = pd.concat(
        pd.DataFrame({"case": range(40), "truth": truth, "rating": rng.normal(truth)}).assign(
            reader=reader, modality=name
        )
        for reader, name in readings + [("AI", "AI")] * bool(standalone)
    )
    result, axes = bml.mrmc(frame, standalone=standalone), Figure().subplots(1, 2)
    rows = []
    for ax, differences in zip(axes, (False, True), strict=True):
        bml.plot_forest(result, ax=ax, differences=differences)
        rows.append(
            {t.get_text(): t.get_position()[1] / ax.get_ylim()[0] for t in ax.get_yticklabels()}
        )
    assert len(rows[0]) == count + 1 and rows[0] == pytest.approx(rows[1])


def test_a_panels_costs_are_drawn_on_its_mean_curves(ax, example):
    study = example("simulated_readers")
    curves = labelled(bml.plot_roc(bml.compare_oop(study, slopes=1), ax=ax)).values()
    areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in curves]
    assert areas == pytest.approx(bml.mrmc(study, model="binormal").means.value, abs=1e-3)
    assert "mean TPF at each FPF" in ax.get_label()


def test_captions_give_the_direction(example):
    study, axes = example("simulated_readers"), Figure().subplots(3)
    for ax, costs in zip(
        axes, ({}, {"prevalence": 0.1, "threshold_probability": 0.1}), strict=False
    ):
        values = labelled(bml.plot_oop(bml.compare_oop(study, **costs), ax=ax))["Difference"]
        # MR is the better test, whether a lower or a higher value is better.
        assert ("below 0 favour MR" in ax.get_label()) == (np.median(values.get_ydata()) < 0)
    result = bml.mrmc(study, index=bml.Sensitivity(4), reference="CT")
    assert "from CT to MR" in bml.plot_operating_points(result, ax=axes[2]).get_label()
