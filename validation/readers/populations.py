"""Roe and Metz's (1997) model of a reader study, in which every true value is known."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from binormal_ml.arrays import Booleans, Floats
from binormal_ml.data.study import Readings, Study, Variable


class Population(NamedTuple):
    name: str
    #: Between the classes, in standard deviations of a score.
    separation: float
    #: Of a reader's separation, and again of its interaction with the modality.
    reader_variance: float
    #: Of case, modality × case, reader × case and error. They sum to 1.
    case_variances: tuple[float, float, float, float]


POPULATIONS = (
    Population("area 0.70, readers alike", 0.75, 0.011, (0.1, 0.1, 0.2, 0.6)),
    Population("area 0.85, readers differ", 1.5, 0.06, (0.3, 0.3, 0.2, 0.2)),
    Population("area 0.96, readers differ", 2.5, 0.112, (0.3, 0.3, 0.2, 0.2)),
)
#: Of the threshold for yes or no, between readers.
THRESHOLD_VARIANCE = 0.05


@dataclass(frozen=True)
class Sample:
    """Every reader's score of every case in every modality. The modalities are equally good."""

    population: Population
    truth: Booleans
    separations: Floats  # (modalities, readers)
    case_effects: Floats  # (modalities, cases)
    scores: Floats  # (modalities, readers, cases)
    thresholds: Floats  # (readers,)

    @classmethod
    def draw(
        cls, population: Population, shape: tuple[int, int, int], rng: np.random.Generator
    ) -> "Sample":
        t, r, n = shape
        truth, spreads = np.arange(n) % 2 == 1, np.sqrt(population.case_variances)
        readers = rng.normal(size=r) + rng.normal(size=(t, r))
        separations = population.separation + np.sqrt(population.reader_variance) * readers
        cases = spreads[0] * rng.normal(size=n) + spreads[1] * rng.normal(size=(t, n))
        noise = spreads[2] * rng.normal(size=(r, n)) + spreads[3] * rng.normal(size=shape)
        scores = separations[..., np.newaxis] * truth + cases[:, np.newaxis] + noise
        thresholds = population.separation / 2 + np.sqrt(THRESHOLD_VARIANCE) * rng.normal(size=r)
        return cls(population, truth, separations, cases, scores, thresholds)

    def true_areas(self, fixed: str | None = None) -> Floats:
        """Of each modality: for these very readers or cases, if those are fixed."""
        separation, readers = self.population.separation, 2 * self.population.reader_variance
        if fixed == "readers":
            return ndtr(self.separations / np.sqrt(2)).mean(axis=1)
        if fixed is None:
            return np.full(len(self.scores), ndtr(separation / np.sqrt(2 + readers)))
        gaps = self.case_effects[:, self.truth, None] - self.case_effects[:, None, ~self.truth]
        spread = np.sqrt(2 * sum(self.population.case_variances[2:]) + readers)
        return ndtr((separation + gaps) / spread).mean(axis=(1, 2))

    def true_sensitivities(self) -> Floats:
        spread = np.sqrt(1 + 2 * self.population.reader_variance + THRESHOLD_VARIANCE)
        return np.full(len(self.scores), ndtr(self.population.separation / 2 / spread))

    def decisions(self) -> Floats:
        return (self.scores > self.thresholds[:, np.newaxis]).astype(np.float64)

    def study(self, read: Booleans, scores: Floats | None = None, **variables: Variable) -> Study:
        scores = self.scores if scores is None else scores
        modalities = tuple("ABCDE"[: len(scores)])
        readers = tuple(f"R{j}" for j in range(scores.shape[1]))
        cells = {
            (modality, reader): Readings(np.flatnonzero(read[i, j]), scores[i, j, read[i, j]])
            for i, modality in enumerate(modalities)
            for j, reader in enumerate(readers)
            if read[i, j].any()
        }
        upward = dict.fromkeys(modalities, True)
        return Study(modalities, readers, cells, self.truth, upward, variables=variables)
