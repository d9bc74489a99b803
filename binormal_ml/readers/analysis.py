"""What every multi-reader method gives: the modalities' means, and the error of any contrast."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from binormal_ml.arrays import Floats, Values

#: A variance below this is rounding.
NO_VARIANCE = 1e-26


class ErrorTerm(NamedTuple):
    """Numbers, or arrays over indices."""

    variance: Values
    df: Values


class FTest(NamedTuple):
    statistic: float
    numerator_df: float
    df: float

    @classmethod
    def of(cls, mean_square: float, error: ErrorTerm, numerator_df: float) -> "FTest":
        """With no variance, no difference is no evidence, and any other cannot be tested."""
        ratio = 0.0 if mean_square < 1e-24 else np.nan
        if error.variance > NO_VARIANCE:
            ratio = mean_square / error.variance
        return cls(float(ratio), numerator_df, float(error.df))

    @property
    def pvalue(self) -> float:
        if np.isinf(self.df):
            return float(chdtrc(self.numerator_df, self.numerator_df * self.statistic))
        return float(fdtrc(self.numerator_df, self.df, self.statistic))


class ReaderAnalysis(ABC):
    """A contrast is an array of weights on the modalities."""

    @property
    @abstractmethod
    def means(self) -> Floats:
        """Along a last axis of modalities."""

    @abstractmethod
    def error(self, contrast: Floats) -> ErrorTerm:
        """From the contrast's own modalities alone."""

    @property
    @abstractmethod
    def same_reader(self) -> Floats:
        """The (…, r, t, t) covariance of each reader's values over cases."""

    @property
    @abstractmethod
    def of_means(self) -> Floats:
        """The (…, t, t) covariance of the modalities' means over cases, for these very readers."""

    def reference_df(self, df: Values) -> Values:
        """The degrees of freedom at which Student's t is looked up."""
        return df

    def pair(self, first: int, second: int) -> Floats:
        contrast = np.zeros(self.means.shape[-1])
        contrast[[first, second]] = 1, -1
        return contrast

    def pair_error(self, first: int, second: int) -> ErrorTerm:
        return self.error(self.pair(first, second))

    def overall_test(self) -> FTest:
        """That all the modalities are equal."""
        return self.equality_test(list(np.eye(self.means.shape[-1])))

    def equality_test(self, contrasts: Sequence[Floats]) -> FTest:
        """That these contrasts of one index are all equal; for two, the square of their t.

        It sets the pairs' squared differences against their variances. Box's (1954) numerator
        degrees of freedom allow for those variances being unequal.
        """
        count = len(contrasts)
        variances, squares, inverse_df = np.zeros((count, count)), 0.0, 0.0
        for a, b in combinations(range(count), 2):
            variance, df = self.error(contrasts[a] - contrasts[b])
            variances[a, b] = variances[b, a] = variance
            squares += float(self.means @ (contrasts[a] - contrasts[b])) ** 2
            inverse_df += variance / df
        total, centring = variances.sum() / 2, np.eye(count) - 1 / count
        if not total > NO_VARIANCE:
            return FTest.of(squares, ErrorTerm(total, np.inf), count - 1)
        covariance = -centring @ variances @ centring / 2
        box = float(np.clip(np.trace(covariance) ** 2 / np.sum(covariance**2), 1, count - 1))
        df = box * total / inverse_df if inverse_df else np.inf
        return FTest.of(squares, ErrorTerm(total, df), 1 if count == 2 else box)
