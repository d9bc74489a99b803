"""Regression on simulated studies: calibration, and random studies that must all get an answer."""

from validation.regression import calibration, stress


def run(effort: float = 1.0) -> bool:
    """Print both studies, and say whether every target is met. `effort` scales the samples."""
    sturdy = stress.run(int(10_000 * effort))
    return calibration.run(effort) and sturdy
