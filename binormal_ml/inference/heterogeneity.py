"""Whether a difference is the same in every subgroup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from binormal_ml.inference.contrasts import Comparison
from binormal_ml.inference.estimate import Estimate
from binormal_ml.results import Columns, Note, Result, stacked


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Heterogeneity(Result):
    """The test that `condition` − `versus` is the same in each of `subgroups`.

    With no `versus`, it is of the condition's own index. The statistic is F on `numerator_df`
    and `df`. Where `df` is infinite, `numerator_df` times it is chi-square.
    """

    kind = "heterogeneity"
    variable: str
    subgroups: tuple[str, ...]
    label: str
    condition: str
    versus: str | None
    statistic: float
    numerator_df: float
    df: float
    pvalue: float
    confidence_level: float = 0.95

    @property
    def significant(self) -> bool:
        return bool(self.pvalue < 1 - self.confidence_level)

    def columns(self) -> Columns:
        names = ("statistic", "numerator_df", "df", "pvalue")
        return {
            "variable": self.variable,
            "condition": self.condition,
            "versus": self.versus,
            "index": self.label,
        } | {name: getattr(self, name) for name in names}

    def facts(self) -> Columns:
        return self.columns() | {"subgroups": self.subgroups, "conclusion": self.conclusion}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AcrossSubgroups(Result):
    """Each subgroup's estimates and differences side by side, and the tests between them."""

    kind = "subgroups"
    variable: str
    #: By subgroup, and for the whole study.
    parts: Mapping[str, Sequence[Estimate | Comparison]]
    whole: Sequence[Estimate | Comparison]
    interactions: tuple[Heterogeneity, ...]
    #: How the tests allowed for cases and readers, in words.
    method: str
    confidence_level: float = 0.95
    notes: tuple[Note, ...] = ()

    def columns(self) -> Columns:
        rows = [
            {"variable": self.variable, "subgroup": level} | part.columns()
            for level, parts in self.parts.items()
            for part in parts
        ]
        return stacked([*rows, *(test.columns() for test in self.interactions)])

    def facts(self) -> Columns:
        return {
            name: getattr(self, name) for name in ("variable", "parts", "interactions", "method")
        }
