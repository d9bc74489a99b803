"""The bootstrap of long tables, against analysing the same resamples in full."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import binormal_ml as bml
from binormal_ml.fitting.models import BINORMAL, EMPIRICAL, PROPER
from binormal_ml.refitting.replicates import bootstrap
from binormal_ml.refitting.variants import Analysis
from tests.samples import simulated

INDICES = (
    bml.Area(),
    bml.TPF(0.1),
    bml.FPF(0.9),
    bml.PartialArea(fpf=(0, 0.2)),
    bml.OptimalCost(2),
)


def long_pair(decimals=9):
    truth, scores = simulated(1, sizes=(3500, 3000), cutoffs=None, unread=0.05)
    return bml.PairedRatings.from_scores(truth, {k: s.round(decimals) for k, s in scores.items()})


def both_ways(ratings, indices, model, n_resamples=20):
    analysis = Analysis(ratings, indices, model)
    return (bootstrap(analysis, n_resamples, 0, in_full=full).values for full in (False, True))


@pytest.mark.parametrize("indices", [INDICES, (bml.Sensitivity(0.7),)], ids=["outline", "rating"])
@pytest.mark.parametrize("decimals", [3, 9])
def test_empirical_replicates_are_exact(decimals, indices):
    assert_allclose(*both_ways(long_pair(decimals), indices, EMPIRICAL), atol=1e-12)


@pytest.mark.parametrize("model", [BINORMAL, PROPER], ids=lambda model: model.name)
def test_binned_replicates_are_within_a_small_part_of_a_standard_error(model):
    binned, full = both_ways(long_pair(), INDICES, model)
    assert 0 < np.max(np.abs(binned - full) / full.std(axis=0)) < 0.05


def test_a_curve_near_chance_is_not_binned():
    ratings = bml.simulate(bml.Population(0.52), n_negative=2000, n_positive=2000, rng=1)
    assert_allclose(*both_ways(ratings, INDICES, BINORMAL), atol=1e-12)


def test_binned_replicates_do_not_depend_on_the_workers():
    analysis = Analysis(long_pair(), INDICES, BINORMAL)
    assert_array_equal(*(bootstrap(analysis, 250, 0, workers).values for workers in (1, 3)))
