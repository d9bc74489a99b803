"""The simulated designs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml import Population, simulate, simulate_study
from binormal_ml.curves.polyline import Polyline

WRONG_MODEL = "the wrong model"


@dataclass(frozen=True, eq=False)
class Scenario:
    n_negative: int
    n_positive: int
    area: float
    b: float
    correlation: float
    categories: int | None
    latent: str = "binormal"
    #: The second condition's area, where it differs.
    other_area: float | None = None
    conditions: int = 2
    options: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def populations(self) -> list[Population]:
        first = Population(self.area, self.b, self.categories, self.latent)
        if self.other_area is None:
            return [first] * self.conditions
        return [first, Population(self.other_area, self.b, self.categories, self.latent)]

    @cached_property
    def _true_curves(self) -> dict[bool, list[Polyline]]:
        return {g: [each.curve(g) for each in self.populations] for g in (False, True)}

    def true_curves(self, grouped: bool = False) -> list[Polyline]:
        """Of the scores or, if `grouped`, of the ratings."""
        return self._true_curves[grouped]

    @property
    def model(self) -> str:
        return "proper" if self.latent == "proper" else "binormal"

    @property
    def group(self) -> str:
        return "even cutoffs" if self.latent == self.model else WRONG_MODEL

    @property
    def family(self) -> str:
        return str(self)

    def draw(self, generator: np.random.Generator) -> Any:
        options = {"n_negative": self.n_negative, "n_positive": self.n_positive, **self.options}
        if "n_readers" in options:
            return simulate_study(*self.populations, **options, rng=generator)
        return simulate(*self.populations, correlation=self.correlation, **options, rng=generator)

    def __str__(self) -> str:
        parts = [
            f"{self.n_negative}+{self.n_positive}",
            f"area {self.area}" + (f" and {self.other_area}" if self.other_area else ""),
            f"b {self.b}",
            "" if "n_readers" in self.options else f"r {self.correlation}",
            f"{self.categories} categories" if self.categories else "continuous",
            self.latent * (self.latent != "binormal"),
            f"{self.conditions} conditions" * (self.conditions > 2),
            *(f"{name} {value}" for name, value in self.options.items()),
        ]
        return ", ".join(filter(None, parts))


PAIRED = [
    Scenario(25, 25, 0.75, 0.7, 0.5, 5),
    Scenario(25, 25, 0.85, 1.0, 0.5, None),
    Scenario(50, 50, 0.65, 1.0, 0.0, 5),
    Scenario(50, 50, 0.75, 0.4, 0.9, 5),
    Scenario(50, 50, 0.85, 0.7, 0.5, 5),
    Scenario(50, 50, 0.85, 1.3, 0.7, 7),
    Scenario(50, 50, 0.95, 0.7, 0.5, 6),
    Scenario(50, 50, 0.65, 1.3, 0.9, None),
    Scenario(50, 50, 0.85, 0.4, 0.0, None),
    Scenario(50, 50, 0.95, 1.0, 0.5, None),
    Scenario(200, 50, 0.85, 0.7, 0.7, 5),
    Scenario(500, 25, 0.9, 0.7, 0.5, 5),
    Scenario(500, 25, 0.95, 0.5, 0.5, None),
    Scenario(200, 50, 0.95, 0.4, 0.3, None),
    Scenario(50, 150, 0.75, 1.0, 0.3, 10),
    Scenario(100, 100, 0.85, 0.7, 0.6, 5),
    Scenario(100, 100, 0.75, 1.0, 0.6, None),
    Scenario(200, 200, 0.95, 1.3, 0.9, 6),
    Scenario(100, 100, 0.85, 0.7, 0.5, 5, "logistic"),
    Scenario(50, 50, 0.75, 1.0, 0.5, None, "gumbel"),
    Scenario(50, 50, 0.9, 0.7, 0.6, 5, other_area=0.75),
    Scenario(100, 50, 0.95, 1.0, 0.3, None, other_area=0.85),
    Scenario(50, 50, 0.8, 0.7, 0.5, 5, conditions=3),
    Scenario(100, 100, 0.85, 0.7, 0.7, 5, options={"unread": 0.3}),
    Scenario(150, 150, 0.85, 0.7, 0.5, 5, options={"cluster_size": 3, "cluster_correlation": 0.5}),
]
AT_CHANCE = [
    Scenario(25, 25, 0.5, 1.0, 0.5, 5),
    Scenario(200, 25, 0.5, 0.5, 0.5, None),
    Scenario(50, 50, 0.5, 1.0, 0.5, 3),
]
PROPER = [
    Scenario(25, 25, 0.85, 0.7, 0.5, 5, "proper"),
    Scenario(50, 50, 0.65, 1.0, 0.3, 5, "proper"),
    Scenario(50, 50, 0.76, 0.4, 0.5, 5, "proper"),  # all but on the edge d_a = 0
    Scenario(50, 50, 0.85, 1.0, 0.9, None, "proper"),
    Scenario(50, 50, 0.95, 0.7, 0.5, 6, "proper"),
    Scenario(200, 50, 0.75, 1.3, 0.0, 7, "proper"),
    Scenario(200, 200, 0.85, 0.5, 0.7, 5, "proper"),
]
RESAMPLED = [
    Scenario(25, 25, 0.85, 0.7, 0.5, 5),
    Scenario(50, 50, 0.75, 1.0, 0.5, 5),
    Scenario(50, 50, 0.85, 0.4, 0.8, None),
    Scenario(50, 50, 0.95, 0.7, 0.3, 6),
    Scenario(150, 50, 0.9, 1.3, 0.6, None),
]
_LOW_CORRELATION = {"case_variances": (0.1, 0.1, 0.2, 0.6), "reader_variances": (0.03, 0.03)}
READER_STUDIES = [
    Scenario(25, 25, 0.85, 1.0, 0, 5, options={"n_readers": 5}),
    Scenario(50, 50, 0.7, 1.0, 0, 5, options={"n_readers": 5}),
    Scenario(50, 50, 0.85, 0.7, 0, None, options={"n_readers": 3}),
    Scenario(100, 50, 0.85, 0.7, 0, 5, options={"n_readers": 5, **_LOW_CORRELATION}),
    Scenario(100, 100, 0.95, 1.0, 0, 7, options={"n_readers": 10}),
]
