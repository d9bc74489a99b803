"""Naiman's bound, where it is exact: on an arc of a great circle."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

from binormal_ml.inference.bands import Tube, stretches


@pytest.mark.parametrize("df", [np.inf, 7])
def test_the_bound_is_exact_on_an_arc(df):
    """The largest |statistic| is the radius, times the cosine of its angle from the arc."""
    angles = np.linspace(0, 1.2, 30)
    signs = np.where(angles < 0.5, 2, -3)[:, np.newaxis]  # neither size nor sign matters
    tube = Tube.along(signs * np.c_[np.cos(angles), np.sin(angles)], df)

    def beyond(radius):
        return stats.chi2.sf(radius**2, 2) if np.isinf(df) else stats.f.sf(radius**2 / 2, 2, df)

    outside = integrate.quad(lambda angle: beyond(2.5 / np.cos(angle)), 0, (np.pi - 1.2) / 2)[0]
    assert tube.length == approx(1.2)
    assert tube.pvalue(2.5) == approx((1.2 * beyond(2.5) + 2 * outside) / np.pi, rel=0.01)
    assert tube.pvalue(tube.critical_value(0.9)) == approx(0.1)
    assert tube.pvalue(0.0) == 1


def test_stretches_end_where_the_state_changes():
    def state(x):
        return np.sign(np.sin(x))

    grid = np.linspace(1, 8, 12)
    ends, states = stretches(state, grid, state(grid))
    assert ends == approx([1, np.pi, 2 * np.pi, 8], abs=2e-5) and list(states) == [1, -1, 1]
