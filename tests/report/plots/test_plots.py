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
    first, second = (labelled(ax)[name] for name in ("A (area 0.878)", "B (area 0.887)"))
    assert np.trapezoid(first.get_ydata(), first.get_xdata()) == pytest.approx(0.8784, abs=1e-4)
    assert first.get_linestyle() != second.get_linestyle()
    stars = [own.get_xydata() for own in ax.lines if own.get_marker() == "*"]
    oop = bml.compare_oop(paired_fit, slopes=1)
    np.testing.assert_allclose(np.vstack(stars), np.c_[oop.fpf[0], oop.tpf[0]])
    assert len(ax.collections) == 2 and dict(matplotlib.rcParams.copy()) == settings


def test_a_binormal_curve_is_straight_on_deviate_axes(ax, paired_fit):
    bml.plot_roc(paired_fit, ax=ax, axes="deviate")
    x, y = ax.transScale.transform(labelled(ax)["A (area 0.878)"].get_xydata()).T
    np.testing.assert_allclose(y, paired_fit.a[0] + paired_fit.b[0] * x, atol=1e-6)


def test_overlays_share_a_colour_only_with_their_own_fit(ax, paired_fit, degenerate_fit):
    bml.plot_roc(paired_fit, bml.empirical(paired_fit.ratings), ax=ax)
    bml.plot_roc(degenerate_fit, ax=ax)
    colours = [line.get_color() for line in labelled(ax).values()]
    assert colours[:2] == colours[2:4] and len(set(colours)) == 3
    assert ax.get_legend().get_texts()[-1].get_text() == "ratings (no fitted curve)"


def test_many_scores_are_thinned(ax):
    rng = np.random.default_rng(0)
    truth = rng.random(200_000) < 0.5
    curve = bml.empirical(bml.Ratings.from_scores(truth, rng.normal(truth)))
    [line] = labelled(bml.plot_roc(curve, ax=ax)).values()
    assert len(line.get_xdata()) < 2500
    area = np.trapezoid(line.get_ydata(), line.get_xdata())
    assert area == pytest.approx(curve.estimate().value, abs=1e-4)


def test_names_are_drawn_as_typed():
    names = ["_low", r"$\no{$"]
    curves = bml.from_parameters([1, 2], [1, 1], np.eye(4) / 100, names=names)
    figure, file = Figure(), io.StringIO()
    bml.plot_roc(curves, ax=figure.add_subplot(121))
    bml.plot_oop(bml.compare_oop(curves), ax=figure.add_subplot(122))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    assert all(f"{name} (area" in file.getvalue() for name in names)


def test_cost_plot_shows_the_difference_and_its_band(ax, paired_fit):
    oop = bml.compare_oop(paired_fit)
    lines = labelled(bml.plot_oop(oop, ax=ax)).values()
    for line, values in zip(lines, (oop.difference, oop.simultaneous_band.low), strict=True):
        np.testing.assert_allclose(np.interp(oop.slopes, *line.get_data()), values, atol=1e-3)


def test_reader_plots(example):
    result, axes = bml.mrmc(example("simulated_readers"), margin=0.05), Figure().subplots(3)
    curves = labelled(bml.plot_readers(result, ax=axes[0])).values()
    areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in curves]
    assert areas == pytest.approx(result.means.value, abs=1e-3)
    means = labelled(bml.plot_forest(result, ax=axes[1]))["MR"].get_xdata()
    assert means == pytest.approx([*result.values[1], result.means.value[1]])
    lines = labelled(bml.plot_forest(result, ax=axes[2], differences=True))
    assert lines["CT − MR"].get_xdata()[:-1] == pytest.approx(result.values[0] - result.values[1])
    assert lines["Margin, 0.05"].get_xdata()[0] == -0.05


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
