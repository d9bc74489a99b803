"""The maximum of a regression's likelihood with its covariance; or, if there is none, why.

Coefficients here are those of the standardised design. `results` has the users' form.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Floats
from binormal_ml.data import checks
from binormal_ml.fitting.curveset import CovarianceMethod
from binormal_ml.inference import corrections
from binormal_ml.kernels.rows import STATUSES, Status
from binormal_ml.regression.design import Design, cells_of, is_factor
from binormal_ml.regression.sample import CLASSES
from binormal_ml.results import Method, Note, NoteKind

if TYPE_CHECKING:
    from binormal_ml.kernels.likelihoods.regression import Problem

#: The expected information has a term for each reading in each category. Past this many, it is
#: taken over fewer cutoffs, but never under `_FEWEST_CUTOFFS`.
_MAX_CELLS, _FEWEST_CUTOFFS = 4_000_000, 100
#: What shows that the likelihood has no maximum: the standard error of a combination of
#: standardised coefficients, the size of one of them, and the ratio of two fitted spreads.
_LARGEST_ERROR, _FAR, _WIDEST_RATIO = 100.0, 10.0, 1e5
_NO_ESTIMATE = "The likelihood has no finite maximum, so there is no estimate."


@dataclass(frozen=True, eq=False)
class LatentFit:
    """Where the iterations ended. What does not exist is NaN."""

    design: Design
    status: Status
    log_likelihood: float
    iterations: int
    coefficients: Floats
    cutoffs: Floats
    #: The kernel's, as it was there.
    workspace: "Problem"
    #: Why there is no estimate.
    fault: str = ""
    #: "expected" or "observed".
    information: str = "observed"
    small_sample: bool = False

    @property
    def exists(self) -> bool:
        return self.status == Status.CONVERGED

    @property
    def has_run_off(self) -> bool:
        """Whether it was on its way to a limit. A spread that shrinks toward 0 may stall on the
        way, once a few cases are fitted all but exactly."""
        precision = self.workspace.cells[0]
        far = not self.exists and np.abs(self.coefficients).max() > _FAR
        return bool(far or precision.max() > _WIDEST_RATIO * precision.min())

    def faults(self) -> list[Note]:
        return [] if self.exists else [Note(NoteKind.DEGENERATE, self.fault)]

    @property
    def covariance_method(self) -> CovarianceMethod:
        if self.design.sample.unit is None:
            return CovarianceMethod.inverse_of(self.information)
        by_case = self.design.sample.study.clusters is None
        return CovarianceMethod.SANDWICH if by_case else CovarianceMethod.CLUSTERED

    @property
    def df(self) -> float:
        """Of Student's t, which goes with a sandwich; otherwise infinite."""
        if self.small_sample and self.design.sample.unit is not None:
            return self.design.sample.pooled.resampling_df
        return np.inf

    @property
    def methods(self) -> tuple[Method, ...]:
        sample, units = self.design.sample, f"{self.design.sample.unit_name}s"
        source = self.covariance_method if sample.unit is None else f"sandwich over {units}"
        sentences = {
            "ROC curves were fitted by maximum likelihood, as a probit ordinal regression "
            f"[@tosteson] with {self.design.describe()}.": True,
            "Continuous scores were not grouped.": sample.scale.continuous,
            "Readings that lacked a covariate were left out.": sample.n_left_out,
            "Readers were treated as fixed.": len(sample.study.readers) > 1,
            f"Standard errors came from the {source}.": self.exists,
            f"Student's t and F had {self.df:.0f} degrees of freedom, one less than the {units} "
            "in the smaller class.": self.exists and self.df < np.inf,
        }
        records = tuple(Method(words) for words, applies in sentences.items() if applies)
        return (*records, corrections.LEVERAGE) if self.small_sample and self.exists else records

    @cached_property
    def inverse_information(self) -> Floats:
        """The observed one."""
        return _inverse(self.design, self.workspace)

    @cached_property
    def covariance(self) -> Floats:
        """The inverse information for independent readings, and otherwise a sandwich."""
        if not self.exists:
            return np.outer(self.coefficients, self.coefficients)
        if self.design.sample.unit is not None:
            influence, fewest = self._influence, self.design.sample.pooled.units.min()
            return influence @ influence.T * (fewest / (fewest - 1) if fewest > 1 else np.nan)
        return self.inverse_information if self.information == "observed" else self._expected()

    @cached_property
    def corrected_covariance(self) -> Floats:
        """That from which intervals and tests are made."""
        sample = self.design.sample
        if not (self.small_sample and self.exists) or sample.pooled.units.min() == 1:
            return self.covariance
        influence, independent = self._influence, sample.unit is None
        plain = self.inverse_information if independent else influence @ influence.T
        weight = sample.weight if independent else 1.0
        return plain + corrections.from_leverage(influence, self._leverage(), weight)

    def _expected(self) -> Floats:
        """The inverse of the expected information."""
        from binormal_ml.kernels.likelihoods import regression

        design, cutoffs = self.design, self.cutoffs
        if len(cutoffs) > (most := max(_MAX_CELLS // len(design.rows), _FEWEST_CUTOFFS)):
            # At evenly spaced normal scores, so that the tails keep their part.
            scores = ndtri(np.arange(1, len(cutoffs) + 1) / (len(cutoffs) + 1))
            places = np.searchsorted(scores[:-1], np.linspace(scores[0], -scores[0], most))
            cutoffs = cutoffs[np.unique(places)]
        problem = _problem(design, design.free, len(cutoffs))
        edges = np.zeros(
            (regression.EDGE_ROWS + 2 * design.width, len(cutoffs) + regression.SPARE_EDGES)
        )
        regression.expected_information(
            problem, np.concatenate([self.coefficients, cutoffs]), edges
        )
        return _inverse(design, problem)

    @cached_property
    def _influence(self) -> Floats:
        """The effect of each case or cluster on each coefficient."""
        design, sample = self.design, self.design.sample
        problem = self.workspace
        precision, lower, upper, at_lower, at_upper, _ = problem.cells
        by_lower, by_upper = -precision * at_lower, precision * at_upper
        by_mean, by_spread = -(by_lower + by_upper), lower * at_lower - upper * at_upper
        members = np.array([~sample.truth, sample.truth], dtype=float)
        shares = members * sample.weight / sample.counts.sum(axis=1, keepdims=True)
        scores, carried = [], np.ascontiguousarray(problem.band.T)
        for j in range(2 * design.width):
            owner, column = divmod(j, design.width)
            score = members[owner] * design.rows[:, column]
            score *= by_mean if column < design.split else by_spread
            # The cutoffs move with the coefficients.
            score -= by_lower * carried[j][sample.category]
            score -= by_upper * carried[j, 1:][sample.category]
            # The classes' sizes are fixed by design, so their mean scores are not random.
            scores.append(sample.by_unit(score - shares @ score @ members))
        return self.inverse_information @ np.array(scores)

    def _leverage(self) -> Floats:
        """Of each case or cluster, in least squares within its class: for μ, plus for ln σ."""
        design, sample = self.design, self.design.sample
        # A reader or a condition is not a property of the case, if it varies within cases.
        kept = [column.of_cases or sample.unit is None for column in design.columns]
        columns = design.rows @ np.linalg.inv(design.whitening)[kept].T
        alike = np.equal.outer(design.of_scale[kept], design.of_scale[kept])
        leverage = np.zeros(len(columns))
        for members in (~sample.truth, sample.truth):
            own = columns[members]
            inverse = np.linalg.inv(own.T * sample.weight[members] @ own * alike)
            leverage[members] = np.einsum("ij,ij->i", own @ inverse, own)
        return sample.by_unit(leverage)


def _problem(design: Design, basis: Floats, n_cutoffs: int) -> "Problem":
    from binormal_ml.kernels.likelihoods.regression import CELL_ROWS, Problem

    sample, size = design.sample, 2 * design.width
    return Problem(
        design=design.rows,
        locations=design.split,
        group=sample.truth.astype(np.int64),
        category=sample.category,
        weight=sample.weight,
        basis=basis,
        cells=np.empty((CELL_ROWS, len(design.rows))),
        band=np.empty((n_cutoffs + 2, size + 3)),
        corner=np.zeros((size + 1, size + 1)),
        reduced=np.empty((len(basis) + 1, len(basis) + 1)),
    )


def start_of(design: Design) -> tuple[Floats, Floats]:
    """Two normals of equal spread, from the pooled normal scores; no covariate matters."""
    counts = design.sample.counts
    sizes, pooled = counts.sum(axis=1), counts[0] + counts[1]
    below = np.cumsum(pooled) / sizes.sum()
    scores = ndtri(below - pooled / (2 * sizes.sum()))
    means = counts @ scores / sizes
    spread = np.sqrt(max(1 - sizes @ means**2 / (pooled @ scores**2), 0.1))
    coefficients = np.zeros(2 * design.width)
    coefficients[design.width] = (means[1] - means[0]) / spread
    return coefficients, (ndtri(below[:-1]) - means[0]) / spread


def maximise(design: Design, coefficients: Floats, cutoffs: Floats, basis: Floats) -> LatentFit:
    """From a start, moving the coefficients only along the rows of `basis`."""
    from binormal_ml.kernels import newton
    from binormal_ml.kernels.likelihoods import regression

    problem = _problem(design, basis, len(cutoffs))
    points = np.tile(np.concatenate([coefficients, cutoffs]), (4, 1))
    status, value, iterations = regression.fit(problem, design.sample.weight.sum(), points)
    coefficients, cutoffs = np.split(points[newton.BEST].copy(), [len(coefficients)])
    status = STATUSES[int(status)]
    return LatentFit(design, status, value, int(iterations), coefficients, cutoffs, problem)


def _information(design: Design, problem: "Problem") -> Floats:
    """Of the free coefficients, with the cutoffs profiled out."""
    lower = problem.corner[:-1, :-1]
    return design.free @ (lower + lower.T - np.diag(lower.diagonal())) @ design.free.T


def _inverse(design: Design, problem: "Problem") -> Floats:
    return design.free.T @ np.linalg.inv(_information(design, problem)) @ design.free


def _separated_levels(design: Design) -> Iterator[str]:
    """The levels at which one class's ratings cannot fix a mean, or the spread about it."""
    sample, top = design.sample, len(design.sample.scale.levels) - 1
    for term in design.formulas[0]:
        if not all(is_factor(part, sample.covariates) for part in term):
            continue
        (cell, names), of_scale = cells_of(term, sample), term in design.formulas[1]
        low, high = np.full(2 * len(names), top), np.zeros(2 * len(names), np.int64)
        np.minimum.at(low, cell, sample.category)
        np.maximum.at(high, cell, sample.category)
        above = (low >= np.sort(high)[-2]) & (high == top)
        below = (high <= np.sort(low)[1]) & (low == 0)
        for i in np.flatnonzero(above | below | (of_scale & (low == high))):
            fault = f"are rated at {'least' if above[i] else 'most'} as suspicious as all others"
            if low[i] == high[i]:
                fault = f"are all rated {sample.scale.label(low[i])}"
            yield f"the {CLASSES[i % 2]} cases with {names[i // 2]} {fault}"


def _separation(design: Design, fit: LatentFit) -> str:
    """Why there was no maximum to find; empty if nothing shows that.

    Where a coefficient runs off, the likelihood flattens along its path.
    """
    information, paths = _information(design, fit.workspace), np.zeros(0)
    if np.isfinite(information).all():
        curvatures, axes = np.linalg.eigh(information)
        paths = design.free.T @ axes[:, curvatures < _LARGEST_ERROR**-2]
    if not paths.size:
        if not fit.has_run_off:
            return ""
        paths = fit.coefficients[:, np.newaxis]
    own = design.unstandardised
    shares = np.abs(own @ paths).max(axis=(0, 2)) / np.linalg.norm(own[0], axis=1)
    shares[[0, design.split]] = 0
    leading = np.flatnonzero(shares >= 0.3 * shares.max()).tolist()
    names = checks.listed(dict.fromkeys(design.columns[j].name for j in leading))
    return f"the ratings of a class fix no mean or no spread at some values of {names}"


def fit_design(design: Design) -> LatentFit:
    def failure(fault: str, status: Status = Status.DEGENERATE) -> LatentFit:
        unknown, unused = np.full(2 * design.width, np.nan), _problem(design, design.free, 0)
        return LatentFit(design, status, np.nan, 0, unknown, unknown[:0], unused, fault)

    # What leaves one curve undetermined leaves every regression so.
    if not (inside := corrections.cases_inside(design.sample.counts)).all():
        return failure(
            f"The data are degenerate, whatever the covariates: no {CLASSES[inside.argmin()]} case "
            f"is strictly inside the other class's range of ratings. {_NO_ESTIMATE} Use empirical "
            "curves (bml.empirical, binormal-ml empirical)."
        )
    # Iterating toward a limit is slow, so what can be seen beforehand is looked for first.
    if not (cause := next(_separated_levels(design), "")):
        fit = maximise(design, *start_of(design), design.free)
        cause = _separation(design, fit)
    if cause:
        return failure(
            f"The data are separated: {cause}. {_NO_ESTIMATE} Leave the term out, merge levels, "
            "or keep only other cases (study.where, --where)."
        )
    if fit.exists:
        return fit
    return failure("No maximum could be found in double precision. Use fewer terms.", fit.status)
