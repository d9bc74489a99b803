"""What an operating point costs, given the prevalence and the costs of the two errors."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats, Values
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.results import Columns


def probabilities(values: Any, name: str) -> Floats:
    array = checks.numbers(values, name)
    for value in array[~((array > 0) & (array < 1))].tolist():
        checks.probability(value, name)
    return array


@dataclass(frozen=True)
class Stakes:
    """Three numbers, or arrays of them. Each cost is that of an error, over the right call's."""

    prevalence: Values
    cost_false_positive: Values
    cost_false_negative: Values

    @classmethod
    def checked(cls, prevalence: Any, cost_false_positive: Any, cost_false_negative: Any) -> Self:
        if prevalence is None or cost_false_positive is None or cost_false_negative is None:
            raise DataError(
                "An expected cost needs all of the prevalence, the cost of a false positive and "
                "the cost of a false negative (--prevalence, --cost-false-positive, "
                "--cost-false-negative)."
            )
        parts = (
            probabilities(prevalence, "The prevalence"),
            checks.positive_numbers(cost_false_positive, "The cost of a false positive"),
            checks.positive_numbers(cost_false_negative, "The cost of a false negative"),
        )
        if len({part.size for part in parts} - {1}) > 1:
            raise DataError(
                "Give the prevalence and the two costs singly, or in lists of one length."
            )
        return cls(*(part[()] for part in parts))

    @property
    def slope(self) -> Values:
        """Of the isocost lines."""
        return (1 - self.prevalence) * self.cost_false_positive / self.all_negative

    @property
    def all_negative(self) -> Values:
        """The expected cost per patient of calling everyone negative. It is Halpern's λ."""
        return self.prevalence * self.cost_false_negative

    @property
    def all_positive(self) -> Values:
        return (1 - self.prevalence) * self.cost_false_positive

    def expected_cost(self, fpf: Values, tpf: Values) -> Values:
        """Per patient, at an operating point."""
        return self.all_negative * (1 - tpf) + self.all_positive * fpf

    def describe(self) -> str:
        return (
            f"prevalence {self.prevalence:.10g}, a false positive costing "
            f"{self.cost_false_positive:,.10g} and a false negative "
            f"{self.cost_false_negative:,.10g}"
        )

    def errors(self, fpf: Values, tpf: Values) -> Columns:
        """Per 1,000 patients."""
        return {
            "misses": 1000 * self.prevalence * (1 - tpf),
            "false_alarms": 1000 * (1 - self.prevalence) * fpf,
        }


def isocost_slope(
    prevalence: ArrayLike, cost_false_positive: ArrayLike, cost_false_negative: ArrayLike
) -> Values:
    """(1 − prevalence)/prevalence × cost of a false positive / cost of a false negative.

    >>> float(isocost_slope(0.2, cost_false_positive=1, cost_false_negative=8))
    0.5
    """
    return np.asarray(Stakes.checked(prevalence, cost_false_positive, cost_false_negative).slope)[
        ()
    ]
