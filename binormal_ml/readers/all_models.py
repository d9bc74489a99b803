"""A multi-reader conclusion under every model, as a check on the one that was chosen."""

from dataclasses import dataclass, replace
from typing import Any, Self

from binormal_ml.errors import DataError
from binormal_ml.fitting.models import CURVE_MODELS, CurveModel
from binormal_ml.readers.procedure import OBUCHOWSKI_ROCKETTE, U_STATISTIC
from binormal_ml.readers.request import Readings, Request
from binormal_ml.readers.results import MRMC
from binormal_ml.readers.subgroups import MRMCSubgroups
from binormal_ml.readers.sweep import MRMCSweep, analyses_of
from binormal_ml.results import Columns, Note, NoteKind, Result, stacked


@dataclass(frozen=True, eq=False, repr=False)
class AllModels(Result):
    kind = "all_models"
    results: tuple[MRMC, ...]
    refusals: tuple[str, ...]

    @classmethod
    def of(cls, result: MRMC | MRMCSweep | MRMCSubgroups[Any]) -> Self:
        """Repeat an analysis under the models that it did not use."""
        whole = result.overall if isinstance(result, MRMCSubgroups) else result
        done, results, refusals = analyses_of(whole), list[MRMC](), []
        on_curves = [each for each in done if has_curves(each)]
        for name, model in CURVE_MODELS.items():
            if model == done[0].procedure.model:
                results += on_curves or done
                continue
            try:
                results += _request(on_curves, model).results() if on_curves else ()
            except DataError as error:
                refusals.append(f"The {name} model could not be used. {error}")
        if len(on_curves) < len(done):
            refusals.append("Yes/no decisions are counts, with no model.")
        return cls(tuple(results), tuple(refusals))

    @property
    def notes(self) -> tuple[Note, ...]:
        texts = [
            f"{result.model.capitalize()}: {note}"
            for result in self.results
            for note in result.data_notes
            if note.kind in (NoteKind.DEGENERATE, NoteKind.REPLICATES)
        ]
        return tuple(
            Note(NoteKind.REMARK, text) for text in dict.fromkeys([*texts, *self.refusals])
        )

    def columns(self) -> Columns:
        rows = []
        for result in self.results:
            how = {"model": result.model, "covariance_method": result.covariance_method}
            verdicts = [{"verdict": test.verdict} for test in result.differences]
            rows.append(how | MRMCSweep((result,)).columns() | stacked(verdicts))
        return stacked(rows)

    def facts(self) -> dict[str, Any]:
        return {"results": self.results, "refusals": self.refusals}


def has_curves(result: MRMC) -> bool:
    """Whether a model could be fitted in place of the analysis's own."""
    return result.decisions is None and not result.readings.yes_or_no.any()


def _request(done: list[MRMC], model: CurveModel) -> Request:
    procedure = done[0].procedure
    procedure = replace(
        procedure,
        model=model,
        method=OBUCHOWSKI_ROCKETTE if procedure.method == U_STATISTIC else procedure.method,
        covariance="bootstrap" if procedure.covariance == "bootstrap" else None,
    )
    shared = {id(each.readings): Readings(each.readings) for each in done}
    return Request(
        tuple(each.endpoint for each in done),
        tuple(each.hypothesis for each in done),
        tuple(shared[id(each.readings)] for each in done),
        procedure,
        notes=(),
    )
