"""A test of a model against the counts that it was fitted to."""

from dataclasses import dataclass

from binormal_ml.results import Columns, Result


@dataclass(frozen=True, repr=False)
class GoodnessOfFit(Result):
    """Where the test is withheld, its figures are NaN and `note` says why.

    `n_resamples` is None for Pearson's chi-square, and otherwise that of the parametric bootstrap.
    """

    kind = "goodness_of_fit"
    name: str
    statistic: float
    df: int
    pvalue: float
    note: str = ""
    n_resamples: int | None = None

    def columns(self) -> Columns:
        return {
            "condition": self.name,
            "statistic": self.statistic,
            "df": self.df,
            "pvalue": self.pvalue,
        }

    def facts(self) -> Columns:
        return self.columns() | {"note": self.note, "n_resamples": self.n_resamples}
