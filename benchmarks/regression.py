"""Regressions on simulated studies, beside R's `ordinal::clm` with the same terms."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import binormal_ml as bml
from benchmarks import peers
from benchmarks.library import Setting
from benchmarks.timing import Row, best_time

_CLM = """
job <- function() for (i in 1:{repeats}) {{
    d$ordered <- ordered(d$rating)
    vcov(suppressWarnings(ordinal::clm(ordered ~ truth * (age + site), scale = ~ truth * site,
                                       data = d, link = "probit")))
}}
"""


def simulated_frame(size: int, continuous: bool = False) -> pd.DataFrame:
    generator = np.random.default_rng(0)
    truth, age = generator.integers(0, 2, size), generator.normal(60, 10, size)
    site = generator.choice(["east", "north", "west"], size)
    mean = 0.02 * (age - 60) + 0.4 * (site == "west") + truth * (1.5 - 0.02 * (age - 60))
    score = mean + np.exp(0.3 * truth) * generator.standard_normal(size)
    rating = score if continuous else np.digitize(score, [-0.2, 0.6, 1.3, 2.1]) + 1
    columns = {"case": np.arange(size), "truth": truth, "rating": rating}
    return pd.DataFrame(columns | {"age": age, "site": site})


def _from_study(study: bml.Study) -> bml.Regression:
    """As far as `clm` goes: the coefficients and their covariance."""
    model = bml.regress(study, "age + site", "site")
    assert np.isfinite(model.covariance).all()
    return model


def _from_frame(frame: pd.DataFrame) -> bml.Regression:
    return _from_study(bml.read(frame))


def _summary(frame: pd.DataFrame) -> str:
    return _from_frame(frame).summary()


def regressions(setting: Setting) -> Iterator[Row]:
    for size, repeats in ((400, 20), (100_000, 1)):
        frame, job = simulated_frame(size), f"`regress`, {size:,} rated cases"
        seconds = peers.time_in_r("ordinal", _CLM.format(repeats=repeats), frame)
        beside = ("`ordinal::clm`", seconds and seconds / repeats)
        yield Row(f"{job}, from the frame", best_time(partial(_from_frame, frame)), *beside)
        yield Row(
            f"{job}, from the study", best_time(partial(_from_study, bml.read(frame))), *beside
        )
    frame = simulated_frame(100_000, continuous=True)
    for name, work in (("from the frame", _from_frame), ("with tests and summary", _summary)):
        seconds = best_time(partial(work, frame))
        tracemalloc.start()
        work(frame)
        remark = f"allocates {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
        tracemalloc.stop()
        yield Row(f"`regress`, 100,000 continuous scores, {name}", seconds, remark=remark)
