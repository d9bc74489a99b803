"""Empirical curves: their areas, covariances and cutpoints, with no model."""
