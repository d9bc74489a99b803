"""`mrmc`: several readers and several modalities, in any design."""

import warnings
from collections.abc import Sequence
from typing import Any, TypedDict, Unpack, overload

from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError, DegenerateWarning, DirectionWarning
from binormal_ml.fitting.models import EMPIRICAL, curve_model
from binormal_ml.inference.contrasts import Hypothesis
from binormal_ml.readers.endpoints import Endpoint, MatchedIndex
from binormal_ml.readers.measurement import Resampling
from binormal_ml.readers.procedure import OBUCHOWSKI_ROCKETTE, U_STATISTIC, Procedure, default_model
from binormal_ml.readers.request import Panels, Request
from binormal_ml.readers.results import MRMC
from binormal_ml.readers.subgroups import MRMCSubgroups, in_subgroups
from binormal_ml.readers.sweep import MRMCSweep
from binormal_ml.refitting.chunks import Progress
from binormal_ml.refitting.replicates import DEFAULT_RESAMPLES
from binormal_ml.results import NoteKind

One = Index | Endpoint | None
Several = Sequence[Index | Endpoint]
_WARNINGS = {NoteKind.DEGENERATE: DegenerateWarning, NoteKind.DIRECTION: DirectionWarning}


class Options(TypedDict, total=False):
    model: str | None
    method: str
    covariance: str | None
    readers: str
    cases: str
    standalone: str | Study | None
    independent: bool
    alternative: str | None
    margin: float | None
    confidence_level: float
    adjust: str
    error_term: str
    interval: str
    n_resamples: int
    rng: Any
    workers: int
    progress: Progress


@overload
def mrmc(
    study: Study, *, index: One = None, by: None = None, **options: Unpack[Options]
) -> MRMC: ...
@overload
def mrmc(
    study: Study, *, index: Several, by: None = None, **options: Unpack[Options]
) -> MRMCSweep: ...
@overload
def mrmc(
    study: Study, *, index: One = None, by: str, **options: Unpack[Options]
) -> MRMCSubgroups[MRMC]: ...
@overload
def mrmc(
    study: Study, *, index: Several, by: str, **options: Unpack[Options]
) -> MRMCSubgroups[MRMCSweep]: ...
def mrmc(
    study: Study,
    *,
    index: One | Several = None,
    by: str | None = None,
    model: str | None = None,
    method: str = OBUCHOWSKI_ROCKETTE,
    covariance: str | None = None,
    readers: str = "random",
    cases: str = "random",
    standalone: str | Study | None = None,
    independent: bool = False,
    alternative: str | None = None,
    margin: float | None = None,
    confidence_level: float = 0.95,
    adjust: str = "holm",
    error_term: str = "pair",
    interval: str = "probit",
    n_resamples: int = DEFAULT_RESAMPLES,
    rng: Any = 0,
    workers: int = 1,
    progress: Progress = None,
) -> MRMC | MRMCSweep | MRMCSubgroups[MRMC] | MRMCSubgroups[MRMCSweep]:
    """Compare modalities over several readers. The design is found from the readings.

    Parameters
    ----------
    index
        An index or an `Endpoint`; a list of them gives an `MRMCSweep`. By default the area, but
        `MatchedSensitivity` for yes/no readers against an algorithm's score.
    by
        A variable of the cases or of the readers. Gives an `MRMCSubgroups`.
    model : "empirical", "binormal" or "proper"
        For the indices of curves. By default the first; but the second if they are all optimal
        costs. Sensitivity and specificity are always counts.
    method : "obuchowski-rockette", "marginal-mean" or "u-statistic"
        The second is Hillis's test for a split-plot study with equal groups. The third is iMRMC's,
        for the empirical area, sensitivity and specificity.
    covariance : "jackknife", "delong", "unbiased" or "bootstrap"
        By default the jackknife; but the bootstrap for one point of an empirical curve.
    readers, cases : "random" or "fixed"
        Whether the conclusion is to hold for others like them.
    standalone
        An algorithm to set against the readers: the name of a reader or a condition, or a study
        that holds its scores, to be joined by case id.
    independent
        Confirms that readings with no case id in common are of different cases, where they look
        like the same cases under other ids.
    alternative, margin, adjust
        As in `compare`, for the differences between modalities.
    error_term : "pair" or "pooled"
        Whether a difference's error comes from its own two modalities, or from all of them.
    interval : "probit" or "wald"
        For each mean and each reader. "wald" is the conventional estimate ± t·SE.

    References
    ----------
    Obuchowski and Rockette, Commun Stat Simul Comput 1995;24:285. Hillis, Stat Med 2007;26:596
    and 2014;33:330. Obuchowski, Gallas and Hillis, Acad Radiol 2012;19:1508.
    """
    panels = Panels(study, standalone, independent)
    several = isinstance(index, Sequence) and not isinstance(index, str) and len(index) > 0
    given: Any = index if several else [panels.default_endpoint() if index is None else index]
    endpoints = tuple(each if isinstance(each, Endpoint) else Endpoint(each) for each in given)
    model = model or default_model([endpoint.index for endpoint in endpoints])
    procedure = Procedure(
        model=curve_model(model), method=method, covariance=covariance, readers=readers,
        cases=cases, error_term=error_term, interval=interval, adjust=adjust,
        resampling=Resampling(n_resamples, rng, workers, progress),
    )  # fmt: skip
    _require_options_to_apply(endpoints, procedure)
    hypotheses = tuple(
        Hypothesis.checked(
            e.index, alternative, margin if e.margin is None else e.margin, confidence_level
        )
        for e in endpoints
    )
    readings = tuple(map(panels.readings_for, endpoints))
    request = Request(
        endpoints, hypotheses, readings, procedure, panels.notes(), panels.main.standalone
    )
    results = request.results()
    for note in dict.fromkeys(note for result in results for note in result.data_notes):
        if note.kind in _WARNINGS:
            warnings.warn(note.text, _WARNINGS[note.kind], stacklevel=2)
    whole: Any = MRMCSweep(results) if several else results[0]
    return whole if by is None else in_subgroups(request, study, by, whole)


def _require_options_to_apply(endpoints: Sequence[Endpoint], procedure: Procedure) -> None:
    """An option may pass over some endpoints, but never over all of them."""
    indices = [endpoint.index for endpoint in endpoints]
    if procedure.model != EMPIRICAL and all(isinstance(each, RatingIndex) for each in indices):
        raise DataError(
            f"The {indices[0].label} is a count, not a property of a fitted curve. Use "
            'model="empirical" (--model empirical).'
        )
    other = procedure.method == U_STATISTIC or procedure.covariance not in (None, "bootstrap")
    if other and all(isinstance(each, MatchedIndex) for each in indices):
        raise DataError(
            f"The {indices[0].label} is one point of a curve, so only the bootstrap gives its "
            "variance. Leave out the method and the covariance."
        )
