"""Tests, sweeps over slopes, resampling and the multi-reader analysis."""
