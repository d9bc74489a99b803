"""The test of two costs has no cliff, even where an optimum moves onto a corner."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import ndtri

import binormal_ml as bml
from tests.samples import simulated_pair

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SLOPES = np.geomspace(0.1, 10, 60)


def weak_pair(seed, model="binormal"):
    """A weak, hooked condition, whose optimum is on a corner at many slopes, beside a good one."""
    rng, truth = np.random.default_rng(seed), np.repeat([0, 1], 50)
    shared, *own = rng.normal(size=(3, 100))
    scores = {
        name: np.digitize(
            (shared + noise) * np.where(truth, spread, 0.7) + mean * truth, range(-1, 3)
        )
        for name, noise, mean, spread in zip("AB", own, (1.2, 0.4), (0.9, 0.45), strict=True)
    }
    return bml.fit(truth, scores, model=model)


def figures(fit, slopes):
    """The deviate of p, and the limits."""
    costs = bml.compare_oop(fit, slopes=slopes)
    return np.array([-ndtri(np.maximum(costs.pvalue, 1e-3) / 2), *costs.confidence_interval()])


@pytest.mark.parametrize(
    ("seed", "model"), [*((seed, "binormal") for seed in range(6)), (6, "proper"), (7, "proper")]
)
def test_the_steepest_steps_vanish_between_close_slopes(seed, model):
    fit = weak_pair(seed, model)
    coarse = figures(fit, SLOPES)
    assert np.isfinite(coarse).all()
    for row, most in enumerate((0.02, 0.002, 0.002)):
        slopes, values = SLOPES, coarse
        for _ in range(3):  # to within 0.002% of the slope
            step = np.abs(np.diff(values[row])).argmax()
            slopes = np.geomspace(slopes[step], slopes[step + 1], 17)
            values = figures(fit, slopes)
        assert np.abs(np.diff(values[row])).max() < most


def test_p_does_not_stick_at_any_level():
    pvalues = np.concatenate(
        [bml.compare_oop(weak_pair(s), slopes=SLOPES).pvalue for s in range(6)]
    )
    middling = pvalues[(pvalues > 1e-3) & (pvalues < 0.5)]
    assert len(middling) > 100
    assert np.unique(middling.round(8), return_counts=True)[1].max() <= 2
    assert not np.isclose(middling[:, np.newaxis], [0.05, 0.01], atol=1e-6).any()


@pytest.mark.parametrize("slope", [0.3, 1, 3])
@pytest.mark.parametrize("fit", [weak_pair(1), bml.fit(simulated_pair(2))], ids=["weak", "usual"])
def test_the_limits_widen_smoothly_with_the_level_and_reach_zero_at_p(fit, slope):
    test = bml.compare(fit, index=bml.OptimalCost(slope))
    levels = 1 - np.geomspace(0.5, 0.002, 200)
    steps = np.diff([test.confidence_interval(level) for level in levels], axis=0) * [-1, 1]
    assert steps.min() >= -1e-9 and steps.max() < 0.01
    if 1e-6 < test.pvalue < 0.99:
        low, high = test.confidence_interval(1 - test.pvalue * 1.01)
        assert low * high > 0
        assert np.abs(test.confidence_interval(1 - test.pvalue)).min() == approx(0, abs=1e-6)
