"""Several readers and several modalities: Obuchowski-Rockette, with Hillis's df."""

import warnings
from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves import indices
from binormal_ml.curves.indices import Area, Index, RatingIndex
from binormal_ml.curves.polyline import placements
from binormal_ml.data import checks
from binormal_ml.data.study import SOLE_READER, Cell, Study
from binormal_ml.errors import DataError, DegenerateWarning, DirectionWarning
from binormal_ml.fitting.fitted import direction_notes
from binormal_ml.fitting.models import EMPIRICAL, Source, curve_model
from binormal_ml.inference import small_samples
from binormal_ml.inference.contrasts import Hypothesis
from binormal_ml.nonparametric.delong import DeLong
from binormal_ml.readers.panel import Panel
from binormal_ml.readers.results import MRMC, MRMCSweep
from binormal_ml.refitting import replicates
from binormal_ml.refitting.replicates import DEFAULT_RESAMPLES, Progress
from binormal_ml.refitting.variants import DEGENERATE_RULE, Analysis, Variants
from binormal_ml.results import Note, NoteKind


@overload
def mrmc(study: Study, *, index: Index | None = None, **options: Any) -> MRMC: ...
@overload
def mrmc(study: Study, *, index: Sequence[Index], **options: Any) -> MRMCSweep: ...
def mrmc(  # type: ignore[misc]
    study: Study,
    *,
    index: Index | Sequence[Index] | None = None,
    model: str = "empirical",
    covariance: str | None = None,
    readers: str = "random",
    cases: str = "random",
    standalone: str | None = None,
    alternative: str | None = None,
    margin: float | None = None,
    confidence_level: float = 0.95,
    adjust: str = "holm",
    n_resamples: int = DEFAULT_RESAMPLES,
    rng: Any = 0,
    workers: int = 1,
    progress: Progress = None,
) -> MRMC | MRMCSweep:
    """Compare modalities in a study in which every reader reads every modality.

    Parameters
    ----------
    index
        By default the area. Several, such as `OptimalCost` at each of a range of slopes, share
        one set of fits and give an `MRMCSweep`.
    model : "empirical", "binormal" or "proper"
    covariance : "jackknife", "delong" or "bootstrap"
        By default the jackknife; but the bootstrap for one point of an empirical curve.
    readers, cases : "random" or "fixed"
        Whether the conclusion is to hold for others like them.
    standalone
        The reader or condition that is an algorithm, to be set against the other readers.
    alternative, margin, adjust
        As in `compare`, for the differences between modalities.
    """
    if not isinstance(study, Study):
        raise DataError(f"Expected a Study, from bml.read, not {type(study).__name__}.")
    several = isinstance(index, Sequence) and not isinstance(index, str) and len(index) > 0
    wanted = tuple(map(indices.checked, index if several else [index]))  # type: ignore[arg-type]
    hypotheses = [Hypothesis.checked(i, alternative, margin, confidence_level) for i in wanted]
    chosen = curve_model(model)
    ratings, cells = study.readings()
    name = None if standalone is None else checks.label_text(standalone)
    panel, design = _panel(study, ratings, cells, name)
    _check_design(panel, ratings, readers, cases)

    analysis = Analysis(ratings, wanted, chosen)
    observed = analysis.as_observed()
    method = covariance or ("jackknife" if analysis.suits_jackknife else "bootstrap")
    covariances, notes = _covariances(analysis, method, n_resamples, rng, workers, progress)
    cautions = [note for each in wanted for note in each.cautions(ratings.conditions)]
    notes = [*design, *_warn(analysis, observed), *cautions, *notes]
    results = tuple(
        MRMC(
            index=wanted[i], curve_model=chosen, covariance_method=method, readers=readers,
            cases=cases, panel=panel, ratings=ratings, column_values=observed.values[0, i],
            column_covariance=covariances[i], hypothesis=hypotheses[i], adjust=adjust,
            data_notes=tuple(notes),
        )
        for i in range(len(wanted))
    )  # fmt: skip
    return MRMCSweep(results) if several else results[0]


def _panel(
    study: Study, ratings: Any, cells: list[Cell], standalone: str | None
) -> tuple[Panel, list[Note]]:
    """The design, and what the user should know of how it was understood."""
    if standalone is not None and study.readers == (SOLE_READER,):
        panel = Panel.of([("ratings", name) for name, _ in cells], study.conditions, standalone)
        text = f"The columns {checks.listed(panel.readers)} are taken as the readers."
        return panel, [Note(NoteKind.DESIGN, text)]
    panel = Panel.of(cells, study.readers, standalone)
    read = (ratings.cases.categories >= 0)[panel.places].any(axis=1)
    if len(read) == 1 or read.sum(axis=0).max() > 1:
        return panel, []
    text = (
        "No case was read in two modalities, so they are analysed as different cases. If they are "
        "the same, their ids must match."
    )
    return panel, [Note(NoteKind.DESIGN, text)]


def _check_design(panel: Panel, ratings: Any, readers: str, cases: str) -> None:
    checks.one_of(readers, ("random", "fixed"), "readers")
    checks.one_of(cases, ("random", "fixed"), "cases")
    if readers == cases == "fixed":
        raise DataError("With both readers and cases fixed, nothing is left to test. Free one.")
    if readers == "random" and len(panel.readers) < 2:
        raise DataError(
            'One reader cannot stand for others. Use readers="fixed" (--fixed-readers), or compare '
            "that reader's conditions with compare."
        )
    for condition in ratings.conditions:
        if small_samples.fewest_units([condition]) < 2:
            raise DataError(
                f"{condition.name!r} has a class of one case, which gives no variance. Leave "
                "that reader out (--reader)."
            )


def _covariances(
    analysis: Analysis, method: str, n_resamples: int, rng: Any, workers: int, progress: Progress
) -> tuple[list[Floats], list[Note]]:
    """Each index's covariance over cases, between all the columns of readings."""
    checks.one_of(method, ("jackknife", "delong", "bootstrap"), "covariance")
    count = len(analysis.indices)
    if method == "delong":
        analytic = all(isinstance(index, Area | RatingIndex) for index in analysis.indices)
        if analysis.model != EMPIRICAL or not analytic:
            raise DataError(
                "DeLong's covariance is for the empirical area, sensitivity and specificity. "
                'Use covariance="jackknife" or "bootstrap".'
            )
        return [DeLong(index, analysis.ratings).covariance for index in analysis.indices], []
    if method == "jackknife":
        left_out = replicates.leave_one_out(analysis, workers, progress)
        # Over all the cases together, as OR-DBM MRMC and MRMCaov do.
        matrices = [left_out.covariance(i, within_class=False) for i in range(count)]
        notes = left_out.variants.notes(left_out.units.multiplicity)
        return matrices, [*notes, *replicates.jackknife_cautions(analysis)]
    variants = replicates.bootstrap(analysis, n_resamples, rng, workers, progress)
    matrices = [replicates.sample_covariance(variants.values[:, i]) for i in range(count)]
    return matrices, variants.notes(np.ones(n_resamples))


def _warn(analysis: Analysis, observed: Variants) -> list[Note]:
    conditions, notes = analysis.ratings.conditions, []
    if lacking := [
        conditions[i].name for i in np.flatnonzero(observed.sources[0] != Source.OWN_CURVE)
    ]:
        text = f"No curve could be fitted for {checks.listed(lacking)}. {DEGENERATE_RULE}"
        notes.append(Note(NoteKind.DEGENERATE, text))
        warnings.warn(text, DegenerateWarning, stacklevel=3)
    areas = [placements(condition.counts)[0] for condition in conditions]
    if below := direction_notes(conditions, areas):
        text = below[0].text + (f" Likewise {len(below) - 1} more." if len(below) > 1 else "")
        notes.append(Note(NoteKind.DIRECTION, text))
        warnings.warn(text, DirectionWarning, stacklevel=3)
    return notes
