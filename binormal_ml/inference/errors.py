"""The sampling error of some values: their covariance, and the variance of any contrast."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.inference.distributions import Test, wald_test, without_rounding


class ErrorTerm(NamedTuple):
    """A variance and its degrees of freedom: numbers, or arrays over the leading axes."""

    variance: Values
    df: Values


class Errors:
    """Of values with any leading axes and a last axis of conditions.

    A contrast is an array of weights on the conditions. A reader study's errors are a subclass,
    because there the variance of a contrast does not follow from one matrix.
    """

    #: Of the Student's t that tests use; infinite for the normal.
    df: Values = np.inf
    covariance: Floats
    #: Of a difference's least variance, the share that its Wald statistic is given.
    least_share = 1.0

    def __init__(self, covariance: Floats, df: Values = np.inf) -> None:
        self.covariance, self.df = covariance, df

    @property
    def own(self) -> ErrorTerm:
        """Of each condition's value."""
        return ErrorTerm(np.diagonal(self.covariance, axis1=-2, axis2=-1), self.df)

    def of(self, weights: Floats, least: Values = 0.0) -> ErrorTerm:
        """Of a contrast, whose variance is taken to be at least `least`."""
        return ErrorTerm(np.maximum(variance_of(self.covariance, weights), least), self.df)

    def of_pair(self, weights: Floats, least: Values = 0.0) -> ErrorTerm:
        """The same for one condition less another."""
        return self.of(weights, least)

    def reference_df(self, df: Values) -> Values:
        """The degrees of freedom at which Student's t is looked up."""
        return df

    def loadings(self, weights: Floats) -> Floats:
        """A contrast's error as weights on independent deviates, along a last axis.

        They give its correlation between one slope and the next, which a band needs.
        """
        raise NotImplementedError

    def equality_test(self, values: Floats, places: Sequence[int], least: Floats) -> Test:
        """That these conditions all have one value."""
        covariance = self.covariance[np.ix_(places, places)]
        return wald_test(values[places, np.newaxis], covariance, self.df, least[places].mean())


class Widened(Errors):
    """With a further variance for each condition, which it shares with no other."""

    def __init__(self, errors: Errors, added: Floats) -> None:
        diagonal = added[..., np.newaxis] * np.eye(added.shape[-1])
        super().__init__(errors.covariance + diagonal, errors.df)
        self._errors, self._added = errors, added

    def loadings(self, weights: Floats) -> Floats:
        return np.hstack([self._errors.loadings(weights), weights * np.sqrt(self._added)])


def variance_of(covariance: Floats, weights: Floats) -> Values:
    """Of a contrast. A condition that it leaves out may have no covariance."""
    used = np.flatnonzero(weights)
    terms = covariance[..., used[:, np.newaxis], used] * np.outer(weights[used], weights[used])
    return without_rounding(terms.sum(axis=(-2, -1)), np.trace(terms, axis1=-2, axis2=-1))


def pair_weights(count: int, first: int, second: int) -> Floats:
    weights = np.zeros(count)
    weights[first], weights[second] = 1, -1
    return weights
