"""A multi-reader conclusion under every model, as a check on the one that was chosen."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

from binormal_ml.curves.indices import RatingIndex
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import CURVE_MODELS
from binormal_ml.readers.mrmc import mrmc
from binormal_ml.readers.results import MRMC, MRMCSweep, analyses_of
from binormal_ml.results import Columns, Note, NoteKind, Result, stacked


@dataclass(frozen=True, eq=False, repr=False)
class AllModels(Result):
    kind = "all_models"
    results: tuple[MRMC, ...]
    refusals: tuple[str, ...]

    @classmethod
    def of(cls, study: Study, result: MRMC | MRMCSweep, **resampling: Any) -> Self:
        """Repeat an analysis under the models that it did not use."""
        done, results, refusals = analyses_of(result), list[MRMC](), []
        on_curves = [each for each in done if not isinstance(each.index, RatingIndex)]
        for model in CURVE_MODELS:
            if model == done[0].model:
                results += done
                continue
            try:
                # A margin's direction depends on the index, so a sweep can hold two hypotheses.
                for hypothesis in dict.fromkeys(each.hypothesis for each in on_curves):
                    alike = [each for each in on_curves if each.hypothesis == hypothesis]
                    results += _repeated(study, alike, model, resampling)
            except DataError as error:
                refusals.append(f"The {model} model could not be used. {error}")
        if len(on_curves) < len(done):
            refusals.append("Sensitivity and specificity at a rating are counts, with no model.")
        return cls(tuple(results), tuple(refusals))

    @property
    def notes(self) -> tuple[Note, ...]:
        texts = [f"{r.model.capitalize()}: {note}" for r in self.results for note in r.data_notes]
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


def _repeated(study: Study, done: list[MRMC], model: str, resampling: dict[str, Any]) -> MRMCSweep:
    first = done[0]
    method = "bootstrap" if first.covariance_method == "bootstrap" else None
    # The notes say the same, and name the model that they concern.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return mrmc(
            study, index=[each.index for each in done], model=model, covariance=method,
            readers=first.readers, cases=first.cases, standalone=first.panel.standalone,
            adjust=first.adjust, **vars(first.hypothesis), **resampling,
        )  # fmt: skip
