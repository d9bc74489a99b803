"""Variance components, as a paper prints them."""

from dataclasses import dataclass

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.planning.formula import MAX_READERS
from binormal_ml.planning.request import finite_number

_MAX_PILOT_CASES = 10**9


@dataclass(frozen=True, kw_only=True)
class VarianceComponents:
    """The Obuchowski-Rockette components of an earlier study, to plan from.

    For a study of one reader, give only `error` and, for two curves, `cov1`. For one condition
    read by several, give `error`, `cov2` and `reader_variance`.

    Parameters
    ----------
    error
        The variance of one reader's index over samples of cases.
    cov1, cov2, cov3
        The covariances of two such indices: of one reader in two conditions; of two readers in one
        condition; and of two readers in two conditions.
    interaction_variance, ms_interaction
        The variance of condition × reader, or the mean square from which it follows. Give one.
    n_cases, n_negative, n_positive
        The study's size: in all, or better, in each class.
    n_readers
        If given, the plan also shows what too low an interaction variance would cost.
    value
        The index, on average over the conditions. A check by simulation needs it.

    Examples
    --------
    >>> paper = VarianceComponents(
    ...     error=0.001394, cov1=0.000352, cov2=0.000347, cov3=0.000221,
    ...     interaction_variance=0.0001, n_cases=114,
    ... )
    """

    error: float
    cov1: float | None = None
    cov2: float | None = None
    cov3: float | None = None
    interaction_variance: float | None = None
    ms_interaction: float | None = None
    reader_variance: float | None = None
    n_cases: int | None = None
    n_negative: int | None = None
    n_positive: int | None = None
    n_readers: int | None = None
    value: float | None = None

    def __post_init__(self) -> None:
        checks.positive_number(self.error, "error")
        for name in ("cov1", "cov2", "cov3"):
            if getattr(self, name) is not None:
                finite_number(getattr(self, name), name, -self.error, self.error)
        for name in ("interaction_variance", "reader_variance", "value"):
            if getattr(self, name) is not None:
                finite_number(getattr(self, name), name)
        if self.ms_interaction is not None:
            finite_number(self.ms_interaction, "ms_interaction", least=0)
        if self.n_readers is not None:
            checks.whole_number(self.n_readers, "n_readers", 2, MAX_READERS)
        total_cases(self.n_cases, self.n_negative, self.n_positive, _MAX_PILOT_CASES)
        self._require_whole_set()

    def _require_whole_set(self) -> None:
        names = (
            "cov1",
            "cov2",
            "cov3",
            "interaction_variance",
            "ms_interaction",
            "reader_variance",
        )
        given = {name for name in names if getattr(self, name) is not None}
        covariances = {"cov1", "cov2", "cov3"}
        whole = (
            given <= {"cov1"}
            or given == {"cov2", "reader_variance"}
            or given - {"reader_variance"} == covariances | {"interaction_variance"}
            or given - {"reader_variance"} == covariances | {"ms_interaction"}
        )
        if not whole:
            raise DataError(
                f"Besides error, there is {checks.listed(sorted(given))}. For a reader study give "
                "cov1, cov2, cov3, and either interaction_variance or ms_interaction; or for one "
                "condition, cov2 and reader_variance."
            )

    @property
    def n_conditions(self) -> int:
        return 1 if self.cov1 is None else 2

    @property
    def has_readers(self) -> bool:
        return self.cov2 is not None

    @property
    def class_sizes(self) -> Floats:
        if self.n_negative is None:
            return np.full(2, (self.n_cases or 0) / 2)
        return np.array([self.n_negative, self.n_positive], dtype=float)

    def mean_square(self, from_cases: float) -> float:
        """Of readers, or of their interaction with two conditions, given the part due to cases."""
        if self.ms_interaction is not None:
            return self.ms_interaction
        variance = self.reader_variance if self.n_conditions == 1 else self.interaction_variance
        return max((variance or 0.0) + from_cases, 0.0)


def total_cases(
    n_cases: int | None, n_negative: int | None, n_positive: int | None, most: int
) -> int:
    """From the total, or the two classes, or all three if they agree."""
    if n_negative is None and n_positive is None and n_cases is not None:
        checks.whole_number(n_cases, "n_cases", 4, most)
        return int(n_cases)
    if n_negative is None or n_positive is None:
        raise DataError("Give n_cases, or both n_negative and n_positive.")
    checks.whole_number(n_negative, "n_negative", 2, most)
    checks.whole_number(n_positive, "n_positive", 2, most)
    if n_cases not in (None, n_negative + n_positive):
        raise DataError(
            f"n_cases is {n_cases}, but the classes add up to {n_negative + n_positive}. Give "
            "either the total or the classes."
        )
    return int(n_negative + n_positive)
