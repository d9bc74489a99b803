"""Two curves compared as in the tables of Halpern et al. (1996)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from binormal_ml.comparison.compare import compare
from binormal_ml.costs.analyses import compare_oop
from binormal_ml.costs.comparison import OOPComparison
from binormal_ml.curves.indices import TPF, Area, Index
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.inference.contrasts import Comparison
from binormal_ml.results import Columns, Result, stacked

PAPER_FPFS = np.arange(1, 10) / 10
PAPER_SLOPES = (0.1, 0.5, 1, 1.5, 2, 2.5, 3)


@dataclass(frozen=True, eq=False, repr=False)
class ThreePart(Result):
    """By area, by TPF at nine FPFs, and by cost at the optimal points."""

    kind = "three_part"
    area: Comparison
    tpfs: tuple[Comparison, ...]
    oop: OOPComparison

    @classmethod
    def of(cls, *curves: CurveSet, rule: str = "minimum", confidence_level: float = 0.95) -> Self:
        def by(index: Index) -> Comparison:
            test = compare(*curves, index=index, confidence_level=confidence_level)
            assert isinstance(test, Comparison)
            return test

        oop = compare_oop(
            *curves, slopes=PAPER_SLOPES, rule=rule, confidence_level=confidence_level
        )
        assert isinstance(oop, OOPComparison)
        return cls(by(Area()), tuple(by(TPF(float(fpf))) for fpf in PAPER_FPFS), oop)

    def columns(self) -> Columns:
        tests = [test.columns() for test in (self.area, *self.tpfs)]
        costs = {name: values for name, values in self.oop.columns().items() if name in tests[0]}
        return stacked([*tests, costs])

    def facts(self) -> dict[str, Any]:
        return {"area": self.area, "tpf": self.tpfs, "oop": self.oop}
