"""Contours that are filled in from a few points agree with those that are traced in full."""

import numpy as np
import pytest

import binormal_ml as bml
from binormal_ml.fitting.contours import CONTOUR_SLICES, TRACED_SLICES, filled_in
from binormal_ml.fitting.models import BinormalModel

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(("categories", "size"), [(3, 15), (5, 30), (7, 3000), (None, 20)])
def test_limits_are_those_of_the_full_trace(categories, size, monkeypatch):
    population = bml.Population(0.85, 0.7, categories)

    def limits():
        samples = [
            bml.simulate(population, n_negative=size, n_positive=size, rng=seed)
            for seed in range(8)
        ]
        return np.array(
            [
                fit.estimate(index).confidence_interval(level)
                for fit in map(bml.fit, samples)
                for index in (bml.Area(), bml.TPF(0.1))
                for level in (0.8, 0.95, 0.999)
            ]
        )

    quick = limits()
    monkeypatch.setattr(BinormalModel, "smooth_contours", False)
    full = limits()
    assert (quick != full).any()
    assert (np.abs(quick - full) <= 0.002 * np.diff(full)).all()


def test_an_ellipse_is_filled_in_exactly_and_one_that_is_cut_off_is_not():
    def ellipse(slices):
        turn = np.linspace(0, np.pi, slices)
        half, middle = 0.3 * np.sin(turn).round(15), 1 + 0.2 * np.cos(turn)
        return np.array([0.7 - 0.1 * np.cos(turn), middle - half, middle + half])[:, np.newaxis]

    whole = ellipse(TRACED_SLICES)
    cut = np.minimum(whole, 1.25)
    filled, rough = filled_in(np.concatenate([whole, cut], axis=1), np.array([2.0, 2.0]))
    np.testing.assert_allclose(filled[:, :1], ellipse(CONTOUR_SLICES), atol=1e-12)
    assert rough.tolist() == [False, True]
