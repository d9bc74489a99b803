"""Power by plain simulation: draw the planned study many times, and analyse each as a user will."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from binormal_ml.arrays import Floats, Values
from binormal_ml.comparison import compare
from binormal_ml.curves.indices import Area
from binormal_ml.errors import DataError
from binormal_ml.fitting.batch import fit_many
from binormal_ml.fitting.fit import fit
from binormal_ml.inference.distributions import critical_value
from binormal_ml.inference.estimate import Estimate
from binormal_ml.nonparametric.empirical import empirical
from binormal_ml.nonparametric.proportions import exact_limits
from binormal_ml.planning.formula import PlannedEndpoint, PlannedStudy
from binormal_ml.planning.simulate import study_of
from binormal_ml.planning.truth import NARROW, Truth
from binormal_ml.readers.analysis import mean_estimate
from binormal_ml.readers.covariance import Measured, of_scores
from binormal_ml.readers.mrmc import mrmc
from binormal_ml.readers.results import MRMC
from binormal_ml.resampling.variants import Progress

#: So many studies give a power of 80% with a standard error of one point, and a width to 1%.
_N_STUDIES = {"power": 1600, "width": 400}
#: A plan with more ratings than this is left to the formula, and a check of more is refused.
MOST_RATINGS, _MOST_CHECKED = 40_000, 5_000_000
#: Where a simulated panel needs the bootstrap. The usual number would take ten times as long.
PANEL_RESAMPLES = 200


@dataclass(frozen=True)
class Simulated:
    """What the planned analysis found in simulated studies.

    Attributes
    ----------
    power, standard_error
        The share of the studies whose test succeeded, and its binomial standard error.
    width
        The mean width of the two-sided interval; NaN for a one-sided test, which has none.
    n_untested
        Studies that allowed no test. They count as failures.
    """

    n_simulations: int
    power: float
    standard_error: float
    width: float
    n_untested: int


@dataclass
class Simulator:
    """Simulates a plan at any size, from one seed, and tells of its progress."""

    seed: int
    progress: Progress
    expected: int
    done: int = 0

    def run(
        self, study: PlannedStudy, n_studies: int, check: bool = False, aim: float = np.nan
    ) -> Simulated:
        """A check has other studies than its plan. A run stops once it is clearly off its aim."""
        if (n_ratings := _n_ratings(study)) > _MOST_CHECKED:
            raise DataError(
                f"A study of {n_ratings:,} ratings is past the {_MOST_CHECKED:,} that are "
                "simulated. Leave out the simulation: the formula is at its best for large studies."
            )
        batch = 200 if n_ratings <= MOST_RATINGS else 1
        found: list[Floats] = []
        for start in range(0, n_studies, batch):
            m = min(batch, n_studies - start)
            with warnings.catch_warnings(action="ignore"):
                found += [_batch(study, m, [self.seed, check, start], check)]
            success, width = np.hstack(found)
            power = np.mean(success == 1).item()
            self.done += m
            self.expected = max(self.expected, self.done + 1)
            if self.progress:
                self.progress(self.done, self.expected)
            if abs(power - aim) > 1.5 / np.sqrt(len(success)):
                break
        error = (power * (1 - power) / len(success)) ** 0.5
        mean_width = np.ma.masked_invalid(width).mean() or np.nan
        return Simulated(len(success), power, error, mean_width, int(np.isnan(success).sum()))

    def plan(self, study: PlannedStudy) -> tuple[PlannedStudy, Simulated | None]:
        """Simulate a given size; or go from the formula's size to one that meets the goal in
        simulation. Each simulation corrects the formula, which then proposes the next size."""
        n_studies, target, step = _N_STUDIES[study.measure], study.target, study.n_groups
        self.expected += n_studies * (2 if target else 1)
        needed, was_met = study.n_cases, None
        for attempt in count():
            if target:  # a little more than is needed, or half of the attempts would fall short
                study = replace(study, n_cases=step * np.round(1.02 * needed / step))
            if not _n_ratings(study) <= MOST_RATINGS:
                break
            # After a few attempts, any size that is enough will do, so that the search ends.
            choosy = attempt < 4
            aim = target if choosy and study.measure == "power" else None
            found = self.run(study, n_studies, aim=aim or np.nan)
            study = _corrected(study, outcome := getattr(found, study.measure))
            if not target:
                return study, found
            needed = study.least_cases(study.n_readers)
            spare = found.n_simulations < n_studies or study.n_cases > 1.05 * needed + step
            if (met := study.is_met_by(outcome)) and not (choosy and spare):
                return study, found
            if was_met not in (None, met):  # the last step went too far, so go only halfway back
                needed = (needed + study.n_cases / 1.02) / 2
            if not (was_met := met):
                needed = np.clip(needed, study.n_cases + step, 2 * study.n_cases)
        return study.sized() if target else study, None


def _corrected(study: PlannedStudy, outcome: float) -> PlannedStudy:
    """With the factor that gives it this power or width, as nearly as can be."""

    def scaled(log_factor: float) -> PlannedStudy:
        return replace(study, factor=np.exp(log_factor))

    best = minimize_scalar(lambda x: abs(scaled(x).outcome - outcome) + 1e-4 * x**2, bounds=(-2, 2))
    return scaled(best.x)


def _sizes(study: PlannedStudy, endpoint: PlannedEndpoint) -> Floats:
    """Of the classes. One that the index does not count gets the least that is analysed."""
    return np.where(np.isin([0, 1], endpoint.index.classes), study.class_sizes, 2 * study.n_groups)


def _n_ratings(study: PlannedStudy) -> float:
    drawn = sum(_sizes(study, each).sum() for each in study.endpoints)
    return study.n_conditions * study.n_readers * drawn


def _batch(study: PlannedStudy, m: int, seed: list[int], check: bool) -> Floats:
    """(2, m): whether each study succeeded, with NaN for no test; and the width of its interval.
    Of two endpoints, that is the wider on average."""
    fixed = "readers" if study.readers == "fixed" else "cases" * (study.cases == "fixed")
    success, widths = 1, []
    for k, each in enumerate(study.endpoints):
        assert each.truth
        sizes = _sizes(study, each).astype(int)
        ratings = each.truth.draw([*seed, k], m, study.n_readers, sizes, fixed)
        if each.truth.is_grouped and not check:
            ratings = ratings.clip(0, NARROW).astype(int) // 3
        positive = np.repeat([0, 1], sizes)
        low, high = np.hstack([*map(np.vstack, _intervals(study, each, ratings, positive))])
        beyond = {1: low - each.null_value, -1: each.null_value - high}
        success = success * sum(np.heaviside(beyond[side], 0) for side in each.sides)
        widths.append(high - low + (np.nan if each.hypothesis.open_ended else 0))
    return np.array([success, max(widths, key=np.nansum)])


def _intervals(
    study: PlannedStudy, endpoint: PlannedEndpoint, ratings: Floats, positive: Values
) -> Iterator[Any]:
    """Those that decide the test: of each study, or where it can be done, of all at once."""
    assert endpoint.truth
    index, model, level = endpoint.truth.index, study.model, 1 - 2 * endpoint.tail
    single, margin = study.n_conditions == 1, endpoint.hypothesis.margin
    rated, small_sample = ratings.dtype.kind == "i", study.small_sample is not False

    def interval(*samples: Any) -> Any:
        if single:
            return samples[0].estimate_of(index).confidence_interval(level)
        test: Any = compare(*samples, index=index, margin=margin, independent=True)
        return test.confidence_interval(level)

    def curves(scores: Any) -> Any:
        if model == "empirical":
            return empirical(positive, scores)
        return fit(positive, scores, model=model, small_sample=small_sample)

    if study.exact:
        right = (ratings[:, 0, 0] == positive)[:, positive == index.classes[0]]
        yield exact_limits(right.mean(axis=1), right.shape[1], level)
    elif study.readers:
        pair = (1, 0) if endpoint.truth.algorithm else (0, 1)  # `mrmc` puts an algorithm first
        for means in _panels(study, endpoint.truth, ratings, positive):
            if single:
                yield means.confidence_interval(level)
            else:
                yield means.contrast(*pair, bool(margin)).limits(critical_value(level))
    elif rated and model != "empirical" and small_sample and not study.independent:
        yield interval(fit_many(*_tables(positive, *ratings[:, :, 0].swapaxes(0, 1)), model=model))
    else:
        for scores in ratings[:, :, 0]:
            samples = scores if single or study.independent else [dict(enumerate(scores))]
            try:
                yield interval(*map(curves, samples))
            except DataError:  # a degenerate fit has no classical test
                yield np.nan, np.nan


def _tables(positive: Values, *ratings: Values) -> Floats:
    """(2, studies, K, …) counts, from each condition's (studies, cases) ratings."""
    shape = 2, len(ratings[0]), *(max(each.max(), 1) + 1 for each in ratings)
    places = np.ravel_multi_index((positive, np.c_[: shape[1]], *ratings), shape)
    return np.bincount(places.ravel(), minlength=np.prod(shape)).reshape(shape)


def _panels(
    study: PlannedStudy, truth: Truth, ratings: Floats, positive: Values
) -> Iterator[Estimate]:
    """The conditions' means, by `mrmc`. Readers and cases are dealt to the groups in turn."""
    _, t, r, c = ratings.shape
    modality, case, reader = np.indices((t, c, r))
    read = np.where(modality == truth.algorithm, reader, (reader - case) % study.n_groups) == 0
    layout = (
        modality,
        reader + r * modality * study.separate_readers + t,  # named unlike any condition
        case + c * modality * study.independent,
        positive[case],
    )
    for each in ratings.swapaxes(2, 3):
        result = mrmc(
            study_of(*(column[read] for column in (*layout, each))), index=truth.index,
            model=study.model, covariance=study.covariance, readers=study.readers,
            cases=study.cases, standalone=str(truth.algorithm) if study.standalone else None,
            independent=True, n_resamples=PANEL_RESAMPLES,
        )  # fmt: skip
        placed = (result.index, result.model) == (Area(), "empirical")
        if result.covariance_method == "jackknife" and (placed or ratings.dtype.kind == "i"):
            yield _all_at_once(result, truth, ratings, placed)
            return
        yield result.means


def _all_at_once(result: MRMC, truth: Truth, ratings: Values, placed: bool) -> Estimate:
    """One study's analysis, repeated on all. A case's score in the jackknife is its placement
    value for an empirical AUC, and otherwise comes from leaving a case out of its table."""
    panel, (m, _, r, c), values, scores = result.panel, ratings.shape, [], []
    for cell in panel.cells:
        x = ratings[
            :, int(panel.conditions[cell.modality]), max(cell.reader, 0) % r, cell.cases % c
        ]
        x, positive = x if x.dtype.kind == "i" else x.argsort().argsort(), cell.truth * 1
        counts = _tables(positive, x) * 1.0
        if placed:
            below = (counts.cumsum(axis=2) - counts / 2) / counts.sum(axis=2, keepdims=True)
            table = np.array([-below[1], below[0]])
        else:
            table = truth.influences(counts, -1)
        values.append(truth.index_of(counts))
        scores.append(table[positive, np.c_[:m], x])
    covariance = of_scores(panel, scores.__getitem__, m, "jackknife")
    measured = Measured(np.transpose(values), covariance, "jackknife")
    return mean_estimate(panel, result.index, measured, result.settings)
