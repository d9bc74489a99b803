"""Empirical curves and their cutpoints."""

from binormal_ml.nonparametric.curves import Empirical
from binormal_ml.nonparametric.cutpoints import Cutpoints, TwoByTwo
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import MAX_LISTED_ROWS, Presenter, Sentences
from binormal_ml.report.presenters.estimates import estimate_sentence
from binormal_ml.report.traces import Trace, traces_of
from binormal_ml.text import percent

EMPIRICAL_CURVES = "Empirical ROC curves joined the observed points, and areas were trapezoidal."


class EmpiricalPresenter(Presenter[Empirical]):
    heading = "Empirical curves"

    def findings(self) -> list[str]:
        return [estimate_sentence(self.result.estimate())]

    def blocks(self, full: bool) -> list[Block]:
        curves = self.result
        title = f"Area ({curves.estimate().method}), with the one-sided test against 0.5"
        noun = "curves" if len(curves.names) > 1 else "curve"
        blocks: list[Block] = [
            f"Empirical {noun}: {curves.ratings.describe()}.",
            Table(title, without(curves.columns(), "index"), 0.95),
        ]
        for name in curves.names if full else ():
            cutpoints = curves.cutpoints(name)
            for table in (cutpoints, cutpoints.best()):
                blocks += CutpointsPresenter(table).blocks(full)
        return blocks

    def methods(self) -> Sentences:
        curves = self.result
        yield EMPIRICAL_CURVES
        if curves.variance == "delong":
            clusters = (
                ", extended to clusters [@obuchowski_clusters]" if curves.ratings.clustered else ""
            )
            yield f"The areas' variance was estimated by DeLong's method [@delong]{clusters}."
        else:
            paired = ", as were their correlations [@hanley1983]" if len(curves.names) > 1 else ""
            yield f"The areas' standard errors were Hanley and McNeil's [@hanley1982]{paired}."
        yield curves.estimate().uncertainty.description
        yield "Each area was tested against 0.5, one-sided."

    def curves(self) -> Empirical:
        return self.result

    def traces(self, confidence_level: float) -> list[Trace]:
        return traces_of([self.result], confidence_level)


class CutpointsPresenter(Presenter[Cutpoints]):
    heading = "Cutpoints"

    def _prevalence(self) -> str:
        prevalence = self.result.prevalence
        return (
            "the sample's prevalence" if prevalence is None else f"a prevalence of {prevalence:g}"
        )

    def tables(self, full: bool, title: str = "Cutpoints") -> list[Table]:
        """However many rows it has."""
        table = self.result
        if table.criterion:
            title = f"Best by {table.criterion}"
        how = f"{percent(table.confidence_level)} limits; {self._prevalence()}"
        columns = without(table.columns(), "condition")
        return [Table(f"{title}: {table.ratings.name!r} ({how})", columns, digits=3)]

    def blocks(self, full: bool) -> list[Block]:
        table = self.result
        if len(table) > MAX_LISTED_ROWS * (10 if full else 1):
            return [f"{table.ratings.name!r} has {len(table):,} cutpoints: too many to list."]
        return [*self.tables(full)]

    def methods(self) -> Sentences:
        limits = "" if self.result.ratings.clustered else ", with Clopper-Pearson intervals"
        yield f"Sensitivity and specificity were counted at each cutpoint [@grzybowski]{limits}."
        yield f"Predictive values are for {self._prevalence()}."
        if self.result.criterion:
            yield f"The best cutpoints were chosen by {self.result.criterion}."


class TwoByTwoPresenter(Presenter[TwoByTwo]):
    heading = "Cutpoints"

    def blocks(self, full: bool) -> list[Block]:
        row = self.result.row
        sign = "≥" if row.ratings.scale.higher_is_positive else "≤"
        title = f"{row.ratings.name!r}, positive if {sign} {self.result.cutpoint}"
        figures = CutpointsPresenter(row).tables(full, "At that cutpoint")
        return [Table(title, self.result.columns()), *figures]

    def methods(self) -> Sentences:
        return CutpointsPresenter(self.result.row).methods()
