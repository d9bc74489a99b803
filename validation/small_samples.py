"""Simulated studies in which a variance rests on a few cases, or on none.

Each scenario gives outcomes whose names end in what is judged: "covers", "errs" for a test at 5%,
"errs at 2.5%" for non-inferiority, and "power", which is only reported.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

import binormal_ml as bml
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.data.study import Readings, Variable
from validation import rates
from validation.rates import Outcomes, Scenario

Generator = np.random.Generator


def _covers(limits: Any, truth: Any) -> bool:
    return bool(np.all((limits[0] - 1e-9 <= truth) & (truth <= limits[1] + 1e-9)))


@dataclass(frozen=True)
class Scores:
    """Roe and Metz's model. Each modality's area is its mean over the population of readers."""

    areas: tuple[float, ...]
    sizes: tuple[int, int]
    readers: int = 1
    b: float = 1.0
    #: Between the modalities, within class.
    correlation: float = 0.5
    cluster_size: int = 1

    @property
    def truth(self) -> np.ndarray:
        return np.repeat([False, True], self.sizes)

    @property
    def clusters(self) -> np.ndarray:
        return np.arange(sum(self.sizes)) // self.cluster_size

    def draw(self, rng: Generator) -> np.ndarray:
        """(modalities, readers, cases)"""
        truth, cluster, t, r = self.truth, self.clusters, len(self.areas), self.readers

        def correlated(*shape: int) -> np.ndarray:
            parts = rng.normal(size=(1, *shape)), rng.normal(size=(t, *shape))
            return np.sqrt(self.correlation) * parts[0] + np.sqrt(1 - self.correlation) * parts[1]

        noise = (correlated(1, len(truth))[..., cluster] + correlated(r, len(truth))) / np.sqrt(2)
        among_readers = 0.03 * (r > 1)
        means = ndtri(self.areas) * np.sqrt(1 + 1 / self.b**2 + among_readers)
        means = means[:, None, None] + np.sqrt(among_readers) * correlated(r, 1)
        return np.where(truth, means + noise / self.b, noise)

    def study(self, scores: np.ndarray, **variables: Variable) -> bml.Study:
        names, readers = tuple("AB"[: len(scores)]), tuple(map(str, range(self.readers)))
        cases = np.arange(len(self.truth))
        cells = {
            (names[i], readers[j]): Readings(cases, scores[i, j])
            for i, j in np.ndindex(scores.shape[:2])
        }
        return bml.Study(
            names, readers, cells, self.truth, dict.fromkeys(names, True), variables=variables,
            clusters=self.clusters if self.cluster_size > 1 else None,
        )  # fmt: skip

    def curves(self, rng: Generator) -> bml.Empirical:
        return bml.empirical(self.study(self.draw(rng)))

    def __str__(self) -> str:
        parts = [f"AUC {' and '.join(map(str, self.areas))}", "{} + {} cases".format(*self.sizes)]
        parts += [f"{self.readers} readers"] * (self.readers > 1) + [f"b {self.b}"] * (self.b != 1)
        parts += [f"r {self.correlation}"] * (self.correlation != 0.5)
        return ", ".join(parts + [f"clusters of {self.cluster_size}"] * (self.cluster_size > 1))


def margin(scores: Scores, rng: Generator) -> Outcomes:
    """The first modality is worse by exactly the margin."""
    gap = scores.areas[1] - scores.areas[0]
    if scores.readers > 1:
        test = bml.mrmc(scores.study(scores.draw(rng)), margin=gap).differences[0]
    else:
        test = bml.compare(scores.curves(rng), margin=gap)  # type: ignore[assignment]
    apart = "in a small class" * (min(scores.sizes) < 30) + "in a panel" * (scores.readers > 1)
    yield f"non-inferiority {apart or 'errs at 2.5%'}", test.significant


def high_areas(scores: Scores, rng: Generator) -> Outcomes:
    curves = scores.curves(rng)
    yield "AUC covers", _covers(np.array(curves.estimate().limits())[:, 0], scores.areas[0])
    yield "difference errs", not bml.compare(curves).pvalue >= 0.05


def near_perfect(scores: Scores, rng: Generator) -> Outcomes:
    """Both modalities often order every pair rightly, so that their difference has no variance."""
    test: Any = bml.compare(scores.curves(rng))
    yield (
        "difference covers",
        _covers(test.confidence_interval(), scores.areas[0] - scores.areas[1]),
    )


def fitted(scores: Scores, rng: Generator) -> Outcomes:
    """Five ratings, of which the classes share few."""
    ratings = np.digitize(scores.draw(rng)[0, 0], [0, 0.8, 1.5, 2.2])
    fit = bml.fit(scores.truth, ratings)
    truth = BinormalCurve(ndtri(scores.areas[0]) * np.hypot(1, scores.b), scores.b)
    for index in (bml.Area(), bml.TPF(0.1), bml.OptimalCost(1)):
        yield f"{index.noun} covers", _covers(fit.estimate(index).limits(), index.value(truth))


def panel(scores: Scores, rng: Generator) -> Outcomes:
    result = bml.mrmc(scores.study(scores.draw(rng)), readers="random")
    yield "mean AUC covers", _covers(np.array(result.means.limits())[:, 0], scores.areas[0])
    yield (
        "random readers " + ("err, if asked for" if scores.readers == 2 else "errs"),
        result.pvalue < 0.05,
    )


def subgroups(scores: Scores, few: int, rng: Generator) -> Outcomes:
    """One subgroup has few of the positive cases, and a third of the negative ones."""
    case, negatives = np.arange(sum(scores.sizes)), scores.sizes[0]
    small = (case < negatives // 3) | ((case >= negatives) & (case < negatives + few))
    study = scores.study(scores.draw(rng), site=Variable("case", small.astype(float)))
    readers = "fixed" if scores.readers == 1 else None
    yield (
        "subgroups errs",
        not bml.mrmc(study, by="site", readers=readers).pvalue >= 0.05,
    )


def fixed_cutoff(scores: Scores, specificity: float, rng: Generator) -> Outcomes:
    """Yes/no readings, at a prevalence of 0.1 with costs of 1 and 9."""
    threshold, spread = ndtri(specificity), 0.03 * (scores.readers > 1)
    study = scores.study((scores.draw(rng) > threshold).astype(float))
    mean = ndtri(scores.areas[0]) * np.sqrt(2 + spread)
    cost = 0.9 * (1 - specificity) + 0.9 * ndtr((threshold - mean) / np.sqrt(1 + spread))
    stakes: Any = {"prevalence": 0.1, "cost_false_positive": 1, "cost_false_negative": 9}
    result = bml.operating_costs(study, **stakes)
    limits = np.array(result.estimate.limits())[:, 0, 0]
    yield "cost covers", _covers(0.9 * (1 + limits), cost)
    yield "difference errs", not result.difference_columns()["pvalue"][0] >= 0.05


def sensitivities(
    shares: tuple[float, float], clusters: int, size: int, rng: Generator
) -> Outcomes:
    """Half of the latent variance is the patient's, and half is common to the two tests."""
    parts = [
        rng.normal(size=(t, n)).repeat(clusters * size // n, 1)
        for t in (1, 2)
        for n in (clusters, clusters * size)
    ]
    found = sum(parts) / 2 < ndtri(shares)[:, np.newaxis]
    truth = np.r_[np.ones(clusters * size), np.zeros(clusters)]
    scores = dict(zip("AB", np.c_[found, rng.random((2, clusters)) < 0.2].astype(int), strict=True))
    cluster = np.r_[np.arange(clusters).repeat(size), np.arange(clusters) + clusters]
    curves, index = (
        bml.empirical(truth, scores, cluster=cluster if size > 1 else None),
        bml.Sensitivity(1),
    )
    yield "sensitivity covers", _covers(np.array(curves.estimate(index).limits())[:, 0], shares[0])
    yield (
        "difference " + ("errs" if shares[0] == shares[1] else "power"),
        bml.compare(curves, index=index).significant,
    )
    if shares[0] < shares[1]:
        test = bml.compare(curves, index=index, margin=shares[1] - shares[0])
        yield "non-inferiority errs at 2.5%", test.significant


def empirical_costs(scores: Scores, rng: Generator) -> Outcomes:
    result = bml.compare_oop(scores.curves(rng), slopes=[0.1, 0.3, 1, 3, 10])
    for slope, pvalue in zip(result.slopes, result.pvalue, strict=True):  # type: ignore[union-attr]
        yield f"slope {slope:g} errs", not pvalue >= 0.05


def scenarios() -> Iterator[Scenario]:
    def each(
        title: str, trial: Callable[..., Outcomes], samples: int, *cases: Any
    ) -> Iterator[Scenario]:
        for case in cases:
            arguments = case if isinstance(case, tuple) else (case,)
            name = f"{title}: {', '.join(map(str, arguments))}"
            yield Scenario(name, partial(trial, *arguments), samples)

    yield from each(
        "Margin", margin, 2000,
        Scores((0.93, 0.98), (40, 40)), Scores((0.9, 0.95), (30, 30)),
        Scores((0.8, 0.85), (30, 30)),
        Scores((0.85, 0.95), (100, 30), b=0.6), Scores((0.94, 0.99), (60, 60), correlation=0.8),
        Scores((0.9, 0.95), (500, 30)), Scores((0.9, 0.95), (500, 20)),
        Scores((0.93, 0.98), (40, 40), 5), Scores((0.9, 0.95), (200, 30), 8),
        Scores((0.8, 0.85), (60, 40), 5), Scores((0.85, 0.9), (100, 100), 8),
    )  # fmt: skip
    yield from each(
        "High AUC", high_areas, 2000,
        Scores((0.98, 0.98), (25, 25)), Scores((0.97, 0.97), (200, 25), b=0.5),
        Scores((0.95, 0.95), (30, 30), b=0.4, correlation=0.9),
        Scores((0.95, 0.95), (100, 100), cluster_size=4),
        Scores((0.85, 0.85), (92, 92), cluster_size=4),
    )  # fmt: skip
    yield from each(
        "Near-perfect tests", near_perfect, 1000,
        Scores((0.985, 0.995), (30, 30), correlation=0.8), Scores((0.96, 0.99), (25, 25)),
    )  # fmt: skip
    yield from each(
        "Little overlap", fitted, 2000, Scores((0.95,), (25, 25)), Scores((0.95,), (500, 25), b=0.5)
    )
    yield from each(
        "Panel", panel, 1000,
        Scores((0.85, 0.85), (50, 50), 2), Scores((0.85, 0.85), (50, 50), 3),
        Scores((0.97, 0.97), (25, 25), 5, b=0.5), Scores((0.99, 0.99), (25, 25), 4),
    )  # fmt: skip
    yield from each(
        "Subgroups", subgroups, 1000,
        (Scores((0.88,), (90, 60)), 8), (Scores((0.95,), (90, 60), b=0.6), 8),
        (Scores((0.88, 0.88), (90, 60)), 8), (Scores((0.88,), (90, 60), 6), 8),
        (Scores((0.88, 0.88), (90, 60), 6), 8), (Scores((0.8,), (90, 60)), 30),
    )  # fmt: skip
    yield from each(
        "Cost at a fixed cutoff", fixed_cutoff, 1000,
        (Scores((0.98, 0.98), (500, 20)), 0.9), (Scores((0.98, 0.98), (25, 25)), 0.9),
        (Scores((0.9, 0.9), (100, 25)), 0.98), (Scores((0.98, 0.98), (200, 25), 5), 0.9),
        (Scores((0.95, 0.95), (100, 100), cluster_size=4), 0.9),
    )  # fmt: skip
    yield from each(
        "Sensitivities, patients × lesions", sensitivities, 1000,
        ((0.75, 0.9), 15, 4), ((0.85, 0.85), 15, 4), ((0.85, 0.85), 40, 3),
        ((0.9, 0.95), 30, 1), ((0.95, 0.95), 25, 1), ((0.88, 0.98), 30, 3),
    )  # fmt: skip
    yield from each(
        "Empirical costs", empirical_costs, 500,
        Scores((0.8, 0.8), (25, 25)), Scores((0.9, 0.9), (60, 40)), Scores((0.85, 0.85), (200, 25)),
    )  # fmt: skip


def run(quick: bool = False) -> bool:
    return rates.run("Small samples", list(scenarios()), quick)
