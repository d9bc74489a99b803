"""Power by plain simulation: draw the planned study many times, and analyse each as a user will."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.comparison import compare
from binormal_ml.curves.indices import RatingIndex
from binormal_ml.data import checks
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.batch import fit_many
from binormal_ml.fitting.fit import fit
from binormal_ml.inference.contrasts import Comparison
from binormal_ml.inference.estimate import Estimate
from binormal_ml.nonparametric.empirical import empirical
from binormal_ml.nonparametric.proportions import exact_limits
from binormal_ml.planning.formula import Formula, PlannedDesign, PlannedEndpoint
from binormal_ml.readers.analysis import mean_estimate
from binormal_ml.readers.covariance import Measured, of_scores
from binormal_ml.readers.mrmc import mrmc
from binormal_ml.readers.results import MRMC
from binormal_ml.resampling.variants import Progress

#: So many studies give a power of 80% with a standard error of one point.
N_STUDIES = 1600
#: A plan with more ratings than this is left to the formula, and a check of more is refused.
MOST_RATINGS, _MOST_CHECKED = 40_000, 5_000_000
_BATCH = 100


@dataclass(frozen=True)
class Simulated:
    """What the planned analysis found in simulated studies.

    Attributes
    ----------
    power, standard_error
        The share of the studies whose test succeeded, and its error from their finite number.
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


class Simulator:
    """Simulates one plan at any size, from one seed, and tells of its progress."""

    def __init__(self, n_readers: int, rng: Any, progress: Progress) -> None:
        self.n_readers, self.progress = n_readers, progress or (lambda *_: None)
        # A generator gives a seed, so that the protocol can state it.
        drawn = checks.generators(rng, 1)[0].integers(2**31)
        self.seed = int(rng if isinstance(rng, int | np.integer) else drawn)
        self.done = self.expected = 0

    def n_ratings(self, formula: Formula, n_cases: int) -> int:
        drawn = max(sum(_drawn(formula.design, each, n_cases)) for each in formula.endpoints)
        return formula.design.n_conditions * self.n_readers * drawn

    def runs(self, formula: Formula, n_cases: int, count: int, check: bool) -> Iterator[Simulated]:
        """The findings so far, after each batch. A check has other studies than its plan."""
        if (n_ratings := self.n_ratings(formula, n_cases)) > _MOST_CHECKED:
            raise DataError(
                f"A study of {n_ratings:,} ratings is past the {_MOST_CHECKED:,} that are "
                "simulated. Leave out the simulation: the formula is at its best for large studies."
            )
        design, batch = formula.design, _BATCH if n_ratings <= MOST_RATINGS else 1
        fixed = "readers" if design.readers == "fixed" else "cases" * (design.cases == "fixed")
        outcomes = np.empty((len(formula.endpoints), 2, count))
        for start in range(0, count, batch):
            end = min(start + batch, count)
            # An interval takes longer than a test, and varies so little that a batch will do.
            widths = bool(check or formula.measure == "width" or not start)
            for k, endpoint in enumerate(formula.endpoints):
                assert endpoint.truth
                sizes, seed = _drawn(design, endpoint, n_cases), [self.seed, check, start, k]
                ratings = endpoint.truth.draw(seed, (end - start, self.n_readers), sizes, fixed)
                with warnings.catch_warnings(action="ignore", category=UserWarning):
                    found = _analysed(formula, endpoint, ratings, sizes)
                    parts = [_outcomes(endpoint, each, widths) for each in found]
                outcomes[k, :, start:end] = np.hstack(parts)
            self.done += end - start
            self.expected = max(self.expected, self.done + count - end)
            self.progress(self.done, self.expected)
            success = outcomes[:, 0, :end].prod(axis=0)
            power, width = np.mean(success == 1), np.ma.masked_invalid(outcomes[:, 1, :end])
            yield Simulated(
                n_simulations=end,
                power=float(power),
                standard_error=float(np.sqrt(power * (1 - power) / end)),
                width=float(width.mean(axis=1).filled(np.nan).max()),
                n_untested=int(np.isnan(success).sum()),
            )

    def plan(
        self, formula: Formula, n_cases: int, n_checks: int
    ) -> tuple[Formula, int | None, Simulated | None]:
        """Simulate a given size; or go from the formula's size to one that meets the goal in
        simulation, with little to spare.

        Each simulation corrects the formula, which then proposes the next size. Sizes that were
        too small and large enough keep it within bounds.
        """
        target, step = formula.target or np.nan, formula.design.n_groups
        self.expected = N_STUDIES * (3 if formula.target else 1) + n_checks
        # One standard error of the power, or 1% of the width, may be spared.
        spare = -target / 100
        if formula.measure == "power":
            spare = np.sqrt(target * (1 - target) / N_STUDIES)
        short, enough = formula.design.fewest_cases - step, np.inf
        while self.n_ratings(formula, n_cases) <= MOST_RATINGS:
            last = enough - short <= max(step, short / 50)
            for found in self.runs(formula, n_cases, N_STUDIES, False):
                excess = (getattr(found, formula.measure) - target) / spare
                if not last and abs(excess) > 3 * np.sqrt(N_STUDIES / found.n_simulations):
                    break  # this size is clearly not the one
            formula = formula.corrected(self.n_readers, n_cases, found.power, found.width)
            if not formula.target or (excess >= 0 and (last or excess <= 1)):
                return formula, n_cases, found
            if excess >= 0:
                enough = n_cases
            else:
                short, enough = n_cases, np.inf if last else enough
            aim = replace(formula, target=target + spare / 2)
            guess = np.fmin(aim.least_cases(self.n_readers)[0], 2 * n_cases)
            if enough - short <= max(step, short / 50):
                guess = enough
            elif not short < guess < enough:
                guess = short + step * np.ceil(min(enough - short, short / 10) / step / 2)
            n_cases = int(guess)
        return formula, formula.least(self.n_readers) if formula.target else n_cases, None

    def finish(self) -> None:
        if self.done < self.expected:
            self.progress(self.expected, self.expected)


def _drawn(design: PlannedDesign, endpoint: PlannedEndpoint, n_cases: int) -> list[int]:
    """The class sizes. A class that the index does not count gets the least that is analysed."""
    sizes = list(map(int, design.class_sizes(n_cases)))
    if isinstance(endpoint.index, RatingIndex):
        sizes[1 - endpoint.index.group] = 2 * design.n_groups
    return sizes


def _outcomes(endpoint: PlannedEndpoint, found: Any, widths: bool) -> Any:
    """(2, studies): whether each test succeeded, and its interval's width. NaN for no test."""
    hypothesis, null = endpoint.hypothesis, endpoint.null_value
    if isinstance(found, Comparison):
        low, high = found.confidence_interval() if widths else (np.nan, found.pvalue)
        success = found.significant + 0 * found.pvalue
    else:
        low, high = found
        success = (low > null) * (hypothesis.alternative != "less") + 0 * low
        success += (high < null) * (hypothesis.alternative != "greater")
    return np.vstack([success, high - low + (np.nan if hypothesis.open_ended else 0)])


def _analysed(formula: Formula, endpoint: PlannedEndpoint, ratings: Floats, sizes: Any) -> Any:
    """Yields comparisons, or one condition's intervals: of each study, or of many at once."""
    assert endpoint.truth
    design, index, model = formula.design, endpoint.truth.index, endpoint.model
    positive, level = np.repeat([0, 1], sizes), 1 - 2 * endpoint.tail
    single, small_sample = design.n_conditions == 1, endpoint.small_sample is not False
    test = {} if single else vars(endpoint.hypothesis)

    def curves(scores: Any) -> Any:
        if model == "empirical":
            return empirical(positive, scores)
        return fit(positive, scores, model=model, small_sample=small_sample)

    def tested(*samples: Any) -> Any:
        if single:
            return samples[0].estimate_of(index).confidence_interval(level)
        return compare(*samples, index=index, independent=True, **test)

    if formula.exact:
        [group] = index.classes
        shares = np.mean(ratings[:, 0, 0, positive == group] == group, axis=1)
        yield exact_limits(shares, sizes[group], level)
        return
    one_table = ratings.dtype.kind == "i" and not (design.readers or design.independent)
    if one_table and model != "empirical" and small_sample:
        yield tested(fit_many(*_tables(positive, *ratings[:, :, 0].swapaxes(0, 1)), model=model))
        return
    for k, study in enumerate(ratings):
        try:
            if not design.readers:
                apart = single or design.independent
                yield tested(*map(curves, study[:, 0] if apart else [dict(enumerate(study[:, 0]))]))
                continue
            result = mrmc(
                _study(design, study, positive), index=index, model=model, independent=True,
                covariance=endpoint.covariance, readers=design.readers, cases=design.cases,
                standalone=str(design.algorithm) if design.standalone else None, **test,
            )  # fmt: skip
        except DataError:
            yield np.nan, np.nan
            continue
        closed_form = result.covariance_method == "jackknife" and not design.standalone
        together = closed_form and result.settings.is_mean_score(index)
        means = _means(result, ratings[k:]) if together else result.means
        yield (
            means.confidence_interval(level)
            if single
            else replace(result.differences[0], estimate=means)
        )
        if together:
            return


def _tables(positive: Any, *ratings: Any) -> Floats:
    """(2, studies, K, …) counts, from each condition's (studies, cases) ratings."""
    shape = 2, len(ratings[0]), *(int(each.max()) + 1 for each in ratings)
    places = np.ravel_multi_index((positive, np.c_[: shape[1]], *ratings), shape)
    return np.bincount(places.ravel(), minlength=np.prod(shape)).reshape(shape)


def _means(result: MRMC, ratings: Floats) -> Estimate:
    """`mrmc`'s analysis of an empirical AUC, sensitivity or specificity, for many studies."""
    panel, (m, _, r, c), scores = result.panel, ratings.shape, []
    for cell in panel.cells:
        x, truth = ratings[:, cell.modality, cell.reader % r, cell.cases % c], cell.truth * 1
        if len(panel.classes) == 1:
            scores.append((x == truth) * 1.0)
            continue
        x = x if x.dtype.kind == "i" else x.argsort().argsort()
        counts = _tables(truth, x)
        below = (counts.cumsum(axis=-1) - counts / 2) / counts.sum(axis=-1, keepdims=True)
        scores.append(np.abs(1 - truth - below[1 - truth, np.c_[:m], x]))  # placement values
    covariance = of_scores(panel, scores.__getitem__, m, "jackknife")
    measured = Measured(
        np.transpose([each.mean(axis=1) for each in scores]), covariance, "jackknife"
    )
    return mean_estimate(panel, result.index, measured, result.settings)


def _study(design: PlannedDesign, ratings: Floats, positive: Any) -> Study:
    """Readers and cases are dealt to the groups in turn."""
    import pandas as pd

    t, r, c = ratings.shape
    modality, case, reader = np.indices((t, c, r))
    read = np.where(modality == design.algorithm, reader, (reader - case) % design.n_groups) == 0
    columns = {
        "modality": modality,
        "reader": reader + r * modality * (design.separate_readers or design.standalone),
        "case": case + c * modality * design.independent,
        "truth": positive[case],
        "rating": ratings.swapaxes(1, 2),
    }
    frame = pd.DataFrame({name: values[read] for name, values in columns.items()})
    return Study.from_frame(frame, missing="")
