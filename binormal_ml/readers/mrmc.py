"""`mrmc`: several readers and several modalities, in any design."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, overload

from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.data import checks
from binormal_ml.data.inputs import as_study
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError, DegenerateWarning, DirectionWarning
from binormal_ml.fitting.models import EMPIRICAL, curve_model
from binormal_ml.readers.analysis import OBUCHOWSKI_ROCKETTE, U_STATISTIC, Settings, default_model
from binormal_ml.readers.endpoints import Endpoint, MatchedIndex, default_endpoint, questions_of
from binormal_ml.readers.results import MRMC, MRMCSweep, analyse
from binormal_ml.readers.standalone import panel_of
from binormal_ml.readers.subgroups import MRMCSubgroups, panel_subgroups
from binormal_ml.resampling.bootstrap import DEFAULT_RESAMPLES
from binormal_ml.resampling.variants import Progress
from binormal_ml.results import Note, NoteKind

One = Index | Endpoint | None
Several = Sequence[Index | Endpoint]
_WARNINGS = {NoteKind.DEGENERATE: DegenerateWarning, NoteKind.DIRECTION: DirectionWarning}
_NOT_RESAMPLED = Note(
    NoteKind.DESIGN,
    "Nothing was resampled, so the number of resamples and the seed were not used. For the "
    'bootstrap, give covariance="bootstrap" (--bootstrap).',
)


@overload
def mrmc(study: Any, *, index: One = None, by: None = None, **options: Any) -> MRMC: ...
@overload
def mrmc(study: Any, *, index: Several, by: None = None, **options: Any) -> MRMCSweep: ...
@overload
def mrmc(study: Any, *, index: One = None, by: str, **options: Any) -> MRMCSubgroups[MRMC]: ...
@overload
def mrmc(study: Any, *, index: Several, by: str, **options: Any) -> MRMCSubgroups[MRMCSweep]: ...
def mrmc(  # type: ignore[misc]
    study: Study | Any,
    *,
    index: One | Several = None,
    by: str | None = None,
    conditions: Sequence[str | int] | None = None,
    reference: str | None = None,
    in_sequence: bool = False,
    model: str | None = None,
    method: str = OBUCHOWSKI_ROCKETTE,
    covariance: str | None = None,
    readers: str | None = None,
    cases: str = "random",
    standalone: str | Study | Any | None = None,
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
    study
        From `read`; or a frame, which is read as `read` would.
    index
        An index or an `Endpoint`; a list of them gives an `MRMCSweep`. By default the AUC, but
        `MatchedSensitivity` for yes/no readers against an algorithm's score.
    by
        A variable of the cases or of the readers. Gives an `MRMCSubgroups`.
    conditions
        Which modalities to compare, and in what order. Differences are first minus second.
    reference
        Compare every other modality with this one, which is subtracted. With neither a reference
        nor an order, a margin is tested in both directions.
    in_sequence
        Test the endpoints in the order given, and claim nothing after the first that fails.
    model : "empirical", "binormal" or "proper"
        For the indices of curves. By default the first; but the second if they are all optimal
        costs. Sensitivity and specificity are always counts.
    method : "obuchowski-rockette", "marginal-mean" or "u-statistic"
        The second is Hillis's test for a split-plot study with equal groups. The third is iMRMC's,
        for the empirical AUC, sensitivity and specificity.
    covariance : "jackknife", "delong", "unbiased" or "bootstrap"
        By default the jackknife; but the bootstrap for one point of an empirical curve.
    readers, cases : "random" or "fixed"
        Whether the conclusion is to hold for others like them. By default both are random, except
        that two readers are fixed.
    standalone
        An algorithm to set against the readers: the name of a reader or a condition, or a study or
        frame that holds its scores, to be joined by case id.
    independent
        Confirms that readings with no case id in common are of different cases, where they look
        like the same cases under other ids.
    alternative, margin, adjust
        As in `compare`. The readers' comparisons are one family, and an algorithm's another.
    error_term : "pair" or "pooled"
        Whether a difference's error comes from its own two modalities, or from all of them.
    interval : "probit" or "wald"
        For each mean and each reader. "wald" is the conventional estimate ± t·SE.

    References
    ----------
    Obuchowski and Rockette, Commun Stat Simul Comput 1995;24:285. Hillis, Stat Med 2007;26:596
    and 2014;33:330. Obuchowski, Gallas and Hillis, Acad Radiol 2012;19:1508.
    """
    study = as_study(study).in_order(conditions)
    panel = panel_of(study, standalone, independent)
    several = isinstance(index, Sequence) and not isinstance(index, str) and len(index) > 0
    given: Any = index if several else [default_endpoint(panel) if index is None else index]
    endpoints = [each if isinstance(each, Endpoint) else Endpoint(each) for each in given]
    settings = Settings(
        model=curve_model(model or default_model([endpoint.index for endpoint in endpoints])),
        method=method, covariance=covariance, readers=readers, cases=cases, error_term=error_term,
        interval=interval, adjust=adjust, n_resamples=n_resamples, rng=rng, workers=workers,
        progress=progress,
    )  # fmt: skip
    _require_options_to_apply(endpoints, settings, margin, in_sequence)
    questions = questions_of(
        study, panel, standalone, endpoints, alternative, margin, confidence_level, reference
    )
    if in_sequence and not questions[0].pairs:
        raise DataError("There is one modality, so no test to put in sequence. Leave that out.")
    resamples = any(settings.covariance_for(each.index) == "bootstrap" for each in endpoints)
    if not resamples and (n_resamples != DEFAULT_RESAMPLES or rng != 0):
        questions[0] = replace(questions[0], notes=(*questions[0].notes, _NOT_RESAMPLED))
    results = analyse(questions, settings)
    warn_of([note for result in results for note in result.notes])
    whole: Any = results[0]
    if several:
        whole = MRMCSweep.in_order(results) if in_sequence else MRMCSweep(results)
    return whole if by is None else panel_subgroups(study, by, whole)


def warn_of(notes: Sequence[Note], stacklevel: int = 3) -> None:
    for note in dict.fromkeys(notes):
        if note.kind in _WARNINGS:
            warnings.warn(note.text, _WARNINGS[note.kind], stacklevel=stacklevel)


def _require_options_to_apply(
    endpoints: Sequence[Endpoint], settings: Settings, margin: float | None, in_sequence: bool
) -> None:
    """An option may pass over some endpoints, but never over all of them."""
    checks.flag(in_sequence, "in_sequence")
    indices = [endpoint.index for endpoint in endpoints]
    if in_sequence and len(indices) < 2:
        raise DataError("A fixed sequence needs two or more endpoints, in the order of testing.")
    if margin is not None and all(endpoint.margin is not None for endpoint in endpoints):
        raise DataError("Every endpoint has a margin of its own. Leave out margin= (--margin).")
    if settings.model != EMPIRICAL and all(isinstance(each, RatingIndex) for each in indices):
        raise DataError(
            f"The {indices[0].noun} is a count, not a property of a fitted curve. Use "
            'model="empirical" (--model empirical).'
        )
    other = settings.method == U_STATISTIC or settings.covariance not in (None, "bootstrap")
    if other and all(isinstance(each, MatchedIndex) for each in indices):
        raise DataError(
            f"The {indices[0].noun} is one point of a curve, so only the bootstrap gives its "
            "variance. Leave out the method and the covariance."
        )
