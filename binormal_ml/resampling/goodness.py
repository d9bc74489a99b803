"""A test of fit that needs no large expected counts."""

from functools import partial

import numpy as np
from scipy.special import xlogy

from binormal_ml.arrays import Floats, Values
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.fitting import threads
from binormal_ml.fitting.goodness import GoodnessOfFit
from binormal_ml.fitting.single import Fit
from binormal_ml.refitting.chunks import Progress, run_chunks
from binormal_ml.refitting.replicates import DEFAULT_RESAMPLES, MAX_RESAMPLES


def bootstrap_goodness_of_fit(
    fit: Fit,
    *,
    n_resamples: int = DEFAULT_RESAMPLES,
    rng: int | np.random.Generator | None = None,
    workers: int = 1,
    progress: Progress = None,
) -> GoodnessOfFit:
    """Test one curve's fit by its deviance, against tables simulated from it and refitted.

    It gives a p-value where the chi-square is withheld. The options are those of `bootstrap`.
    """
    if not isinstance(fit, Fit):
        raise DataError("Goodness of fit is tested one curve at a time: give fit[condition].")
    if reason := fit.untestable():
        raise DataError(f"Goodness of fit cannot be tested: {reason}.")
    checks.whole_number(n_resamples, "n_resamples", 2, MAX_RESAMPLES)
    observed = fit.fitted_counts
    statistic = float(_deviance(observed[:, np.newaxis], fit.log_likelihood)[0])
    chunks = threads.slices(n_resamples, 10_000 // observed.shape[1])
    jobs = list(zip(chunks, checks.generators(rng, len(chunks)), strict=True))
    simulated = np.concatenate(run_chunks(partial(_simulate, fit), jobs, workers, progress))
    exact = np.isnan(simulated)
    as_large = int(np.count_nonzero(np.where(exact, 0, simulated) >= statistic - 1e-9))
    note = (
        f"Deviance against {n_resamples:,} tables simulated from the fit; {exact.sum()} were "
        "degenerate, which a limiting curve fits exactly, and count as 0."
    )
    pvalue = (as_large + 1) / (n_resamples + 1)
    return GoodnessOfFit(fit.names[0], statistic, observed.shape[1] - 3, pvalue, note, n_resamples)


def _simulate(fit: Fit, job: tuple[slice, np.random.Generator]) -> Floats:
    chunk, generator = job
    sizes, shares = fit.ratings.counts.sum(axis=1).astype(np.int64), fit.probabilities
    drawn = generator.multinomial(sizes, shares, (chunk.stop - chunk.start, 2))
    counts = drawn.swapaxes(0, 1).astype(np.float64)
    fits = fit.curve_model.fit_tables(counts, cutoffs=False, batch=True)
    return _deviance(counts, fits.log_likelihood)


def _deviance(counts: Floats, log_likelihood: Values) -> Floats:
    saturated = xlogy(counts, counts / counts.sum(axis=2, keepdims=True)).sum(axis=(0, 2))
    return np.maximum(2 * (saturated - log_likelihood), 0)
