"""Several readers and several modalities: Obuchowski-Rockette, with Hillis's df."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.comparison.contrast import Hypothesis
from binormal_ml.comparison.mrmc_result import MRMC, MRMCSweep
from binormal_ml.comparison.panel import Panel
from binormal_ml.curves import indices
from binormal_ml.curves.indices import Area, Index, RatingIndex
from binormal_ml.curves.polyline import placements
from binormal_ml.data import checks
from binormal_ml.data.study import SOLE_READER, Cell, Study
from binormal_ml.errors import DataError, DegenerateWarning, DirectionWarning
from binormal_ml.fitting import listing, refit, replicates, sandwich
from binormal_ml.fitting.empirical import DEFAULT_RESAMPLES, Empirical
from binormal_ml.fitting.refit import Analysis, Variants
from binormal_ml.fitting.replicates import Progress


def mrmc(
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
) -> Any:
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
    hypotheses = [Hypothesis.checked(own, alternative, margin, confidence_level) for own in wanted]
    checks.one_of(model, ("empirical", "binormal", "proper"), "model")
    ratings, cells = study.readings()
    name = None if standalone is None else checks.label_text(standalone)
    panel, design = _panel(study, ratings, cells, name)
    _check_design(panel, ratings, readers, cases)

    analysis = Analysis(ratings, wanted, model)
    tables = [analysis.of_tables(i, c.counts[:, None]) for i, c in enumerate(ratings.conditions)]
    own = Variants.join(tables, conditions=True)
    method = covariance or ("jackknife" if analysis.suits_jackknife else "bootstrap")
    covariances, notes = _covariances(analysis, method, n_resamples, rng, workers, progress)
    if (own.sources != refit.OWN_CURVE).any():  # the rule is stated once
        notes = [note.replace(refit.DEGENERATE_RULE, "The same rule holds.") for note in notes]
    cautions = [note for each in wanted for note in each.cautions(ratings.conditions)]
    notes = [*design, *_warn(analysis, own), *cautions, *notes]
    results = tuple(
        MRMC(
            index=wanted[i], model=model, covariance_method=method, readers=readers, cases=cases,
            panel=panel, ratings=ratings, column_values=own.values[0, i],
            column_covariance=covariances[i], hypothesis=hypotheses[i], adjust=adjust,
            data_notes=tuple(notes),
        )
        for i in range(len(wanted))
    )  # fmt: skip
    return MRMCSweep(results) if several else results[0]


def _panel(
    study: Study, ratings: Any, cells: list[Cell], standalone: str | None
) -> tuple[Panel, list[str]]:
    """The design, and what the user should know of how it was understood."""
    if standalone is not None and study.readers == (SOLE_READER,):
        panel = Panel.of([("ratings", name) for name, _ in cells], study.conditions, standalone)
        return panel, [f"The columns {checks.listed(panel.readers)} are taken as the readers."]
    panel = Panel.of(cells, study.readers, standalone)
    read = (ratings.cases.categories >= 0)[panel.places].any(axis=1)
    nested = len(read) > 1 and read.sum(axis=0).max() == 1
    note = "No case was read in two modalities, so they are analysed as different cases. "
    return panel, [note + "If they are the same, their ids must match."] * bool(nested)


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
        if sandwich.fewest_units([condition]) < 2:
            raise DataError(
                f"{condition.name!r} has a class of one case, which gives no variance. Leave "
                "that reader out (--reader)."
            )


def _covariances(
    analysis: Analysis, method: str, n_resamples: int, rng: Any, workers: int, progress: Progress
) -> tuple[list[Floats], list[str]]:
    """Each index's covariance over cases, between all the columns of readings."""
    checks.one_of(method, ("jackknife", "delong", "bootstrap"), "covariance")
    count = len(analysis.indices)
    if method == "delong":
        analytic = all(isinstance(index, Area | RatingIndex) for index in analysis.indices)
        if analysis.model != "empirical" or not analytic:
            raise DataError(
                "DeLong's covariance is for the empirical area, sensitivity and specificity. "
                'Use covariance="jackknife" or "bootstrap".'
            )
        curves = Empirical(analysis.ratings)
        return [curves.estimate(index).covariance for index in analysis.indices], []
    if method == "jackknife":
        left_out = replicates.leave_one_out(analysis, workers, progress)
        # Over all the cases together, as OR-DBM MRMC and MRMCaov do.
        matrices = [left_out.covariance(i, within_class=False) for i in range(count)]
        notes = left_out.variants.notes(left_out.units.multiplicity)
        return matrices, [*notes, *replicates.jackknife_cautions(analysis)]
    variants = replicates.bootstrap(analysis, n_resamples, rng, workers, progress)
    matrices = [replicates.sample_covariance(variants.values[:, i]) for i in range(count)]
    return matrices, variants.notes(np.ones(n_resamples))


def _warn(analysis: Analysis, own: Variants) -> list[str]:
    conditions, notes = analysis.ratings.conditions, []
    lacking = [
        c.name for c, s in zip(conditions, own.sources[0], strict=True) if s != refit.OWN_CURVE
    ]
    if lacking:
        notes.append(
            f"No curve could be fitted for {checks.listed(lacking)}. {refit.DEGENERATE_RULE}"
        )
        warnings.warn(notes[-1], DegenerateWarning, stacklevel=3)
    areas = [placements(condition.counts)[0] for condition in conditions]
    if below := listing.direction_notes(conditions, areas):
        notes.append(below[0] + f" Likewise {len(below) - 1} more." * (len(below) > 1))
        warnings.warn(notes[-1], DirectionWarning, stacklevel=3)
    return notes
