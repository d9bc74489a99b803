"""Empirical curves."""

from binormal_ml.nonparametric.curves import Empirical
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import Presenter, Sentences
from binormal_ml.report.presenters.cutpoints import ChosenPresenter, CutpointsPresenter
from binormal_ml.report.presenters.estimates import estimate_sentence
from binormal_ml.report.traces import Trace, traces_of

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
            blocks += CutpointsPresenter(cutpoints).blocks(full)
            blocks += ChosenPresenter(cutpoints.best()).blocks(full)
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
