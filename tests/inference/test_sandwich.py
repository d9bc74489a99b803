"""The sandwich is summed a block at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import binormal_ml as bml
from binormal_ml.inference import sandwich
from tests import naive
from tests.samples import simulated


@pytest.mark.parametrize("clustered", [False, True])
def test_no_case_is_lost_between_blocks(monkeypatch, clustered):
    monkeypatch.setattr(sandwich, "_BLOCK_VALUES", 1)
    truth, scores = simulated(2, sizes=(700, 500), cutoffs=None)
    cluster = np.random.default_rng(2).permutation(1200) // 2 if clustered else None
    influences = [naive.area_influence(truth, score) for score in scores.values()]
    ours = bml.empirical(truth, scores, cluster=cluster).estimate().covariance
    assert_allclose(ours, naive.sandwich(truth, influences, cluster))
