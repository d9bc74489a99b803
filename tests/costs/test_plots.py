"""The figures of costs and cutoffs show the results' own numbers."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx

import binormal_ml as bml
from tests import samples

CELLS = [(modality, reader) for modality in "XY" for reader in "pqr"]
STUDY = samples.study(*samples.simulated(3, (60, 50), CELLS))


@pytest.fixture
def ax():
    return Figure().add_subplot()


def height(ax, label, position):
    x, y = next(line for line in ax.lines if line.get_label() == label).get_data()
    return np.interp(position, np.sort(x), y[np.argsort(x)])


def test_decision_curves_and_their_difference_are_in_net_benefit(ax):
    oop = bml.compare_oop(STUDY, prevalence=0.2, threshold_probability=[0.1, 0.2, 0.4])
    row = oop.to_frame().iloc[1]
    bml.plot_costs(oop, ax=ax)
    drawn = [height(ax, label, 0.2) for label in ("X", "Y", "Everyone positive")]
    assert drawn == approx([row.net_benefit1, row.net_benefit2, row.all_positive])
    difference = height(bml.plot_oop(oop, ax=Figure().add_subplot()), "Difference", 0.2)
    assert difference == approx(row.net_benefit1 - row.net_benefit2)


def test_one_prevalence_is_shown_among_its_neighbours(ax):
    oop = bml.compare_oop(STUDY, prevalence=0.2, cost_false_positive=1, cost_false_negative=4)
    low, high = bml.plot_oop(oop, ax=ax).get_xlim()
    assert low < 0.1 < 0.4 < high and height(ax, "Difference", 0.2) == approx(oop.difference[0])


def test_the_mean_optimum_and_each_readers_are_marked(ax):
    oop = bml.compare_oop(STUDY, slopes=0.7)
    bml.plot_roc(oop, ax=ax, slopes=oop.slopes, cutoffs=oop)
    drawn = np.vstack([line.get_xydata() for line in ax.lines if len(line.get_xydata()) == 1])
    wanted = np.vstack([np.c_[oop.fpf[0], oop.tpf[0]], oop.points.to_frame()[["fpf", "tpf"]]])
    assert np.sort(drawn, axis=0) == approx(np.sort(wanted, axis=0))


def test_a_cutoff_is_marked_and_named_at_its_observed_point(ax):
    curve = bml.empirical(bml.Ratings.from_counts(*samples.BARNES))
    [label] = bml.plot_roc(curve, ax=ax, cutoffs=curve.cutpoints().best()).texts
    assert (label.get_text(), label.xy) == ("≥ 4", approx((3 / 60, 34 / 50)))
