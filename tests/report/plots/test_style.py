"""Plots follow Matplotlib's settings, take `color=` and `label=`, and fit a journal's column."""

import io
from functools import partial

import matplotlib
import pytest
from matplotlib import cycler, pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text

import binormal_ml as bml
from binormal_ml.report.figures import render
from binormal_ml.results import Plot

SERIES = {"plot_roc": 2, "plot_oop": 1, "plot_readers": 2, "plot_forest": 2}


@pytest.fixture(scope="module")
def results(example, paired_fit):
    readers = bml.mrmc(example("simulated_readers"))
    return dict(
        zip(SERIES, (paired_fit, bml.compare_oop(paired_fit), readers, readers), strict=True)
    )


@pytest.fixture(params=SERIES)
def plot(request, results):
    matplotlib.use("agg")
    yield partial(getattr(bml, request.param), results[request.param]), SERIES[request.param]
    pyplot.close("all")


def series(ax, count):
    return ax.get_legend_handles_labels()[0][:count]


def entries(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_settings_are_followed(plot):
    draw, count = plot
    usual = [line.get_linewidth() for line in draw().lines]
    settings = {
        "axes.prop_cycle": cycler(color=["red", "green"]),
        "figure.figsize": (3, 5),
        "lines.linewidth": 2 * matplotlib.rcParams["lines.linewidth"],
        "font.size": 13,
        "legend.fontsize": 6,
    }
    with matplotlib.rc_context(settings):
        ax = draw()
        assert ax.xaxis.label.get_size() == ax.get_xticklabels()[0].get_size() == 13
    assert [line.get_color() for line in series(ax, count)] == ["red", "green"][:count]
    assert [line.get_linewidth() / 2 for line in ax.lines] == pytest.approx(usual)
    assert tuple(ax.figure.get_size_inches()) == (3, 5)
    assert ax.get_legend().get_texts()[0].get_size() == 6


def test_colour_and_label_for_each_series(plot):
    draw, count = plot
    colours, names = ["teal", (1, 0, 0)][:count], ["$d'$", "two"][:count]
    ax = draw(color=colours, label=names)
    assert [line.get_color() for line in series(ax, count)] == colours
    assert entries(ax)[:count] == names


def test_one_colour_and_label_for_all(plot):
    draw, count = plot
    ours = entries(draw())[:count]
    ax = draw(color=(0, 0.5, 0), label="Site 1")
    assert {line.get_color() for line in series(ax, count)} == {(0, 0.5, 0)}
    expected = ["Site 1"] if count == 1 else [f"Site 1: {entry}" for entry in ours]
    assert entries(ax)[:count] == expected


@pytest.mark.parametrize("option", [{"color": "reed"}, {"color": ["red"] * 5}, {"label": [*"abc"]}])
def test_wrong_colours_and_labels_are_refused(plot, option):
    with pytest.raises(bml.DataError, match=f"{next(iter(option))} must be"):
        plot[0](**option)


@pytest.mark.parametrize("size", [(3.3, 3.3), (7, 4)])
def test_text_is_legible_and_whole_at_a_journals_widths(plot, size):
    figure = Figure(size, layout="constrained")
    ax = plot[0](ax=figure.subplots())
    figure.draw_without_rendering()
    assert min(text.get_size() for text in figure.findobj(Text) if text.get_text()) >= 7
    boxes = [part.get_window_extent() for part in (ax.xaxis.label, ax.yaxis.label, ax.get_legend())]
    for box in boxes:
        assert not box.width or figure.bbox.padded(1).count_contains(box.corners()) == 4
    assert not boxes[0].overlaps(boxes[2])
    assert min(ax.bbox.size) > 1.8 * figure.dpi


@pytest.mark.parametrize(("panels", "inches"), [(1, 3.5), (2, 7), (3, 7)])
def test_files_are_one_or_two_columns_wide(paired_fit, panels, inches):
    file, _ = render([("", Plot("roc", paired_fit))] * panels, "png")
    assert pyplot.imread(io.BytesIO(file)).shape[1] == 300 * inches
