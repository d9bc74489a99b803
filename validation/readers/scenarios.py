"""The designs and analyses that are simulated. In each, no modality is better than another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import binormal_ml as bml
from binormal_ml.arrays import Booleans, Integers
from binormal_ml.data.study import Variable
from validation.rates import Outcomes
from validation.readers.populations import Population, Sample

#: Whether a reading exists, from the numbers of its modality, its reader and its pair of cases
#: (a negative and a positive), and a uniform random number.
Plan = Callable[[Integers, Integers, Integers, Any], Any]
#: For each thing judged, whether each of a sample's intervals or tests erred.
Errors = dict[str, Any]
_CUTOFFS = np.array([-0.2, 0.25, 0.6, 1.0])


def _everything(*_: Any) -> bool:
    return True


@dataclass(frozen=True)
class Scenario:
    name: str
    #: Modalities, readers and cases. Half the cases are positive.
    shape: tuple[int, int, int]
    plan: Plan = _everything
    options: dict[str, Any] = field(default_factory=dict)
    #: Its share of the usual number of samples.
    share: float = 1.0

    def read(self, rng: np.random.Generator) -> Booleans:
        i, j, k = np.indices(self.shape, sparse=True)
        return np.broadcast_to(self.plan(i, j, k // 2, rng.random(self.shape)), self.shape)

    def outcomes(self, population: Population, rng: np.random.Generator) -> Outcomes:
        return ((f"{name} errs", erred) for name, erred in self.errors(population, rng).items())

    def errors(self, population: Population, rng: np.random.Generator) -> Errors:
        sample = Sample.draw(population, self.shape, rng)
        fixed = next((name for name in ("readers", "cases") if name in self.options), None)
        fixed = "readers" if self.shape[1] == 2 else fixed
        scores, truths = sample.scores, sample.true_areas(fixed)
        if "index" in self.options:
            scores, truths = sample.decisions(), sample.true_sensitivities()
        elif "model" in self.options:
            scores = np.digitize(scores, _CUTOFFS * (1 + population.separation) / 1.3).astype(float)
        return _errors(
            bml.mrmc(sample.study(self.read(rng), scores), adjust="none", **self.options), truths
        )


def _errors(result: bml.MRMC, truths: Any) -> Errors:
    low, high = result.means.limits()
    limits = np.array([test.confidence_interval() for test in result.differences])
    gaps = np.array([truths[a] - truths[b] for a, b in result.pairs])
    errors = {
        "mean": ~((low <= truths) & (truths <= high)),
        "difference": ~((limits[:, 0] <= gaps) & (gaps <= limits[:, 1])),
    }
    return errors | ({"F test": not result.pvalue >= 0.05} if len(gaps) > 1 else {})


class Standalone(Scenario):
    """The first modality is an algorithm, as good as the average reader."""

    def errors(self, population: Population, rng: np.random.Generator) -> Errors:
        matched = "index" in self.options
        if matched:  # one curve for all, on which each reader has a point
            population = population._replace(reader_variance=0)
        sample, read = Sample.draw(population, self.shape, rng), self.read(rng).copy()
        read[0, 0], read[0, 1:] = True, False
        scores = sample.decisions() if matched else sample.scores.copy()
        equal = population.separation / np.sqrt(1 + population.reader_variance)
        scores[0, 0] = sample.scores[0, 0] + (equal - sample.separations[0, 0]) * sample.truth
        result = bml.mrmc(
            sample.study(read, scores), standalone="A", adjust="none", rng=rng, **self.options
        )
        return _errors(result, sample.true_sensitivities() if matched else sample.true_areas())


@dataclass(frozen=True)
class Subgroups(Scenario):
    belongs_to: str = "case"
    #: The subgroups' relative sizes.
    sizes: tuple[int, ...] = (1, 1)
    positives_only: bool = False

    def errors(self, population: Population, rng: np.random.Generator) -> Errors:
        sample, (_, r, n) = Sample.draw(population, self.shape, rng), self.shape
        cycle = np.repeat(np.arange(len(self.sizes), dtype=float), self.sizes)
        values = cycle[
            (np.arange(n) // 2 if self.belongs_to == "case" else np.arange(r)) % len(cycle)
        ]
        scores = sample.scores
        if self.belongs_to == "case":  # some kinds of lesion are harder, in every modality alike
            scores = scores - 0.3 * values * sample.truth
        if self.positives_only:
            values[~sample.truth] = np.nan
        group = Variable("case" if self.belongs_to == "case" else "reader", values)
        result = bml.mrmc(sample.study(self.read(rng), scores, group=group), by="group")
        return {"subgroups": not result.pvalue >= 0.05}


def _split(i: Integers, j: Integers, k: Integers, u: Any) -> Any:
    return j % 3 == k % 3


def _dropouts(i: Integers, j: Integers, k: Integers, u: Any) -> Any:
    return (i == 0) | (j > 1)


def _own_cases(i: Integers, j: Integers, k: Integers, u: Any) -> Any:
    return j == k % 6


def _cases_apart(i: Integers, j: Integers, k: Integers, u: Any) -> Any:
    return i == k % 2


def _two_share(i: Integers, j: Integers, k: Integers, u: Any) -> Any:
    return (i > 0) == k % 2


def _readers_apart(i: Integers, j: Integers, k: Integers, u: Any) -> Any:
    return i == j % 2


def _three_and_rest(i: Integers, j: Integers, k: Integers, u: Any) -> Any:
    return i == (j > 2)


def _missing(i: Integers, j: Integers, k: Integers, u: Any) -> Any:
    return u > 0.15


def _two_of_three(i: Integers, j: Integers, k: Integers, u: Any) -> Any:
    return i != j % 3


_SENSITIVITY, _U = {"index": bml.Sensitivity()}, {"method": "u-statistic"}
_MATCHED = {"index": bml.MatchedSensitivity(), "n_resamples": 200}
SCENARIOS = (
    Scenario("crossed", (2, 5, 100)),
    Scenario("crossed, 3 modalities, 25 + 25 cases", (3, 5, 50)),
    Scenario("crossed, two readers", (2, 2, 100)),
    Scenario("split-plot", (2, 9, 180), _split),
    Scenario("cases within readers", (2, 6, 300), _own_cases),
    Scenario("cases within modalities", (2, 5, 200), _cases_apart),
    Scenario("two of 3 modalities share cases", (3, 5, 200), _two_share),
    Scenario("readers within modalities, 5 and 5", (2, 10, 100), _readers_apart),
    Scenario("readers within modalities, 3 and 7", (2, 10, 100), _three_and_rest),
    Scenario("15% of readings missing", (2, 5, 100), _missing),
    Scenario("2 of 7 readers left", (2, 7, 100), _dropouts),
    Scenario("3 modalities, each reader in two", (3, 9, 100), _two_of_three),
    Scenario("crossed, fixed readers", (2, 5, 100), options={"readers": "fixed"}),
    Scenario("split-plot, fixed readers", (2, 9, 180), _split, {"readers": "fixed"}),
    Scenario("crossed, fixed cases", (2, 5, 100), options={"cases": "fixed"}),
    Scenario("crossed, sensitivity", (2, 5, 100), options=_SENSITIVITY),
    Scenario("split-plot, sensitivity", (2, 9, 180), _split, _SENSITIVITY),
    Scenario("crossed, binormal", (2, 5, 100), options={"model": "binormal"}, share=0.5),
    Scenario("crossed, unbiased", (2, 5, 100), options={"covariance": "unbiased"}),
    Scenario("split-plot, marginal-mean", (2, 9, 180), _split, {"method": "marginal-mean"}),
    Scenario("crossed, U-statistics", (2, 5, 100), options=_U),
    Scenario("split-plot, U-statistics", (2, 9, 180), _split, _U),
    Standalone("algorithm", (2, 6, 100)),
    Standalone("algorithm and 2 modalities", (3, 6, 100)),
    Standalone("algorithm at the readers' points", (2, 6, 200), options=_MATCHED, share=0.5),
    Subgroups("2 subgroups of cases", (2, 6, 160), share=0.75),
    Subgroups("3 unequal subgroups of cases", (2, 6, 240), sizes=(3, 2, 1), share=0.75),
    Subgroups("2 types of lesion", (2, 6, 160), positives_only=True, share=0.75),
    Subgroups("4 and 8 readers", (2, 12, 100), belongs_to="reader", sizes=(1, 2), share=0.75),
)
