"""Which calculation serves an index, given the options."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.indices import Area, Index, RatingIndex
from binormal_ml.data import checks
from binormal_ml.data.design import DesignKind
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import BINORMAL, EMPIRICAL, CurveModel
from binormal_ml.inference.multiplicity import ADJUSTMENTS
from binormal_ml.readers import measurement
from binormal_ml.readers.analysis import ReaderAnalysis
from binormal_ml.readers.checks import require_a_test
from binormal_ml.readers.concordance import unbiased_covariance
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.matched import of_matched
from binormal_ml.readers.measurement import Measurement, Resampling
from binormal_ml.readers.obuchowski_rockette import ObuchowskiRockette
from binormal_ml.readers.panel import Panel
from binormal_ml.readers.ustatistics import UStatistics
from binormal_ml.results import Note

OBUCHOWSKI_ROCKETTE, MARGINAL_MEAN, U_STATISTIC = METHODS = (
    "obuchowski-rockette",
    "marginal-mean",
    "u-statistic",
)
COVARIANCES = ("jackknife", "delong", "unbiased", "bootstrap")


def default_model(indices: Sequence[Index]) -> str:
    """The empirical curve, unless its best point is all that is wanted of it.

    That point is flattered by a fine scale and missed by a coarse one. A fitted curve's is not.
    """
    of_curves = [index for index in indices if not isinstance(index, RatingIndex)]
    only_costs = of_curves and all(index.chooses for index in of_curves)
    return (BINORMAL if only_costs else EMPIRICAL).name


class Analysed(NamedTuple):
    """One index of a panel."""

    #: The readings that the index depends on.
    panel: Panel
    values: Floats  # (cells,)
    analysis: ReaderAnalysis
    model: CurveModel
    covariance_method: str
    notes: tuple[Note, ...]


@dataclass(frozen=True, kw_only=True)
class Procedure:
    """The options of `mrmc` that all its endpoints share."""

    model: CurveModel = EMPIRICAL
    method: str = OBUCHOWSKI_ROCKETTE
    covariance: str | None = None
    readers: str = "random"
    cases: str = "random"
    error_term: str = "pair"
    interval: str = "probit"
    adjust: str = "holm"
    resampling: Resampling = field(default_factory=Resampling)

    def __post_init__(self) -> None:
        checks.one_of(self.method, METHODS, "method")
        checks.one_of(self.covariance or "jackknife", COVARIANCES, "covariance")
        checks.one_of(self.readers, ("random", "fixed"), "readers")
        checks.one_of(self.cases, ("random", "fixed"), "cases")
        checks.one_of(self.error_term, ("pair", "pooled"), "error_term")
        checks.one_of(self.interval, ("probit", "wald"), "interval")
        checks.one_of(self.adjust, ADJUSTMENTS, "adjust")
        if self.readers == self.cases == "fixed":
            raise DataError("With both readers and cases fixed, nothing is left to test. Free one.")
        others = self.covariance not in (None, "unbiased") or self.error_term != "pair"
        if self.method == U_STATISTIC and (others or self.readers != self.cases):
            raise DataError(
                "U-statistics have a variance of their own, for random readers and cases. Leave "
                'out the other options, or use covariance="unbiased" (--covariance unbiased) in '
                "place of that method."
            )

    def covariance_for(self, index: Index) -> str:
        if isinstance(index, MatchedIndex):
            return "bootstrap"
        chosen = "unbiased" if self.method == U_STATISTIC else self.covariance
        if chosen in ("delong", "unbiased") and not self._is_mean_score(index):
            what = {"delong": "DeLong's covariance is", "unbiased": "Unbiased variances are"}
            raise DataError(
                f"{what[chosen]} for the empirical area, sensitivity and specificity, not the "
                f"{self.model.name} {index.label}. Use the jackknife or the bootstrap."
            )
        one_point = self.model == EMPIRICAL and not index.smooth
        return chosen or ("bootstrap" if one_point else "jackknife")

    def _is_mean_score(self, index: Index) -> bool:
        return isinstance(index, RatingIndex) or (index == Area() and self.model == EMPIRICAL)

    def analyse(self, panel: Panel, indices: Sequence[Index]) -> list[Analysed]:
        """For a sensitivity or a specificity, the panel holds decisions.

        Indices of curves that have one kind of covariance share their fits.
        """
        done: dict[int, Analysed] = {}
        together: dict[str, list[int]] = {}
        for i, index in enumerate(indices):
            method = self.covariance_for(index)
            refits = method == "bootstrap" or (method == "jackknife" and panel.clustered)
            if isinstance(index, RatingIndex) or (self._is_mean_score(index) and not refits):
                done[i] = self._of_counts(panel, index, method)
            else:
                together.setdefault(method, []).append(i)
        for method, places in together.items():
            table, notes, values = self._of_curves(panel, [indices[i] for i in places], method)
            for k, i in enumerate(places):
                done[i] = Analysed(panel, values[k], table[k], self.model, method, notes)
        return [done[i] for i in range(len(indices))]

    def table(self, panel: Panel, indices: Sequence[Index]) -> ObuchowskiRockette:
        """Indices of curves, such as the costs at many slopes, along a leading axis."""
        return self._of_curves(panel, indices, self.covariance_for(indices[0]))[0]

    def _of_curves(
        self, panel: Panel, indices: Sequence[Index], method: str
    ) -> tuple[ObuchowskiRockette, tuple[Note, ...], Floats]:
        require_a_test(panel, (0, 1), self.readers)
        measured = measurement.of_curves(panel, tuple(indices), self.model, method, self.resampling)
        return self._table(panel, measured), measured.notes, measured.values

    def _of_counts(self, panel: Panel, index: Index, method: str) -> Analysed:
        classes: tuple[int, ...] = (0, 1)
        if isinstance(index, RatingIndex) and not isinstance(index, MatchedIndex):
            panel, classes = panel.of_cases(panel.truth == index.group), (index.group,)
        require_a_test(panel, classes, self.readers)
        if isinstance(index, MatchedIndex):
            measured = of_matched(panel, index, self.resampling)
        else:
            scores = [measurement.scores_of(cell) for cell in panel.cells]
            if self.method == U_STATISTIC:
                analysis = UStatistics.of(panel, scores)
                return Analysed(
                    panel, measurement.mean_scores(scores), analysis, EMPIRICAL, method, ()
                )
            measured = _of_scores(panel, scores, method)
        table = self._table(panel, measured)[0]
        return Analysed(panel, measured.values[0], table, EMPIRICAL, method, measured.notes)

    def _table(self, panel: Panel, measured: Measurement) -> ObuchowskiRockette:
        table = ObuchowskiRockette(
            panel.table(measured.values), measured.covariance, panel.present, panel.is_algorithm,
            self.readers, self.cases, _groups(panel) if self.method == MARGINAL_MEAN else None,
        )  # fmt: skip
        if self.error_term == "pooled" and not table.can_pool:
            raise DataError(
                "A pooled error term needs every reader in every modality, or each in one, and no "
                "algorithm. Leave the option out, and each pair has its own."
            )
        return table


def _of_scores(panel: Panel, scores: Sequence[Floats], method: str) -> Measurement:
    if method != "unbiased":
        return measurement.of_scores(panel, scores, method)
    values = measurement.mean_scores(scores)[np.newaxis]
    return Measurement(values, unbiased_covariance(panel, scores))


def unbiased_table(panel: Panel) -> ObuchowskiRockette:
    """What U-statistics come to as variance components."""
    scores = [measurement.scores_of(cell) for cell in panel.cells]
    return Procedure()._table(panel, _of_scores(panel, scores, "unbiased"))[0]


def _groups(panel: Panel) -> Integers:
    design = panel.design
    sizes = {len(group) for group in design.reader_groups}
    apart = len(panel.blocks) >= len(design.reader_groups) and panel.present.all()
    if len(sizes) > 1 or min(sizes) < 2 or not apart or design.kind == DesignKind.CROSSED:
        raise DataError(
            "The marginal-mean test is for a split-plot study whose groups have equally many "
            f"readers and no case in common. This design is {design}, with groups of "
            f"{checks.listed(map(len, design.reader_groups))}. Use the default method."
        )
    number = {reader: g for g, group in enumerate(design.reader_groups) for reader in group}
    return np.array([number[reader] for reader in panel.readers])
