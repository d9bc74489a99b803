"""Populations whose curves depend on covariates, and samples from them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import binormal_ml as bml
from binormal_ml.arrays import Floats
from binormal_ml.curves.binormal import BinormalCurve

Table = Mapping[str, Any]
_CUTOFFS = (-0.2, 0.6, 1.3, 2.1)


def _column(table: Table, name: str) -> Any:
    """The column that a coefficient's name stands for: a number, or a level such as site[B]."""
    if name == "baseline":
        return 1.0
    variable, _, level = name.removesuffix("]").partition("[")
    values = np.asarray(table[variable])
    return values == level if level else values


@dataclass(frozen=True, eq=False)
class Scenario:
    """Age is a standard score, a little higher in positive cases. Each letter of `sites` is
    equally likely."""

    name: str
    location: str
    scale: str
    #: The true ones, by name. Others are 0.
    coefficients: Mapping[str, float]
    #: The terms that do not change the curve.
    null_terms: tuple[str, ...]
    #: Two kinds of patient, whose curves are estimated and compared.
    points: Table
    continuous: bool = False
    sizes: tuple[int, int] = (50, 50)
    sites: str = "AB"
    conditions: str = "A"
    readers: str = "A"
    #: The most lesions in a cluster, all of one class and with the same covariates.
    lesions: int = 1
    #: Whether age is log-normal, as sizes and doses are, so that a few cases have high leverage.
    skewed: bool = False

    def _sum(self, effect: str, table: Table) -> Any:
        named = [(name.split(": "), value) for name, value in self.coefficients.items()]
        return sum(value * _column(table, term) for (kind, term), value in named if kind == effect)

    def curves(self, table: Table) -> BinormalCurve:
        ones = np.ones(len(table["age"]))
        b = np.exp(-self._sum("spread of positives", table)) * ones
        return BinormalCurve(
            b * self._sum("separation", table) / np.exp(self._sum("spread", table)), b
        )

    def frame(self, generator: np.random.Generator, sizes: tuple[int, int]) -> dict[str, Any]:
        truth = np.repeat([0, 1], sizes)
        lesions = generator.integers(1, self.lesions + 1, len(truth))
        patient = np.repeat(np.arange(len(truth)), lesions)
        case, condition, reader = np.indices(
            (len(patient), len(self.conditions), len(self.readers))
        ).reshape(3, -1)
        unit = patient[case]
        age = generator.standard_normal(len(truth)) + 0.4 * truth
        table = {
            "case": case,
            "truth": truth[unit],
            "age": (np.expm1(0.6 * age) / 0.6 if self.skewed else age)[unit],
            "site": generator.choice(list(self.sites), len(truth))[unit],
        }
        for name, levels, place in (
            ("condition", self.conditions, condition),
            ("reader", self.readers, reader),
        ):
            if len(levels) > 1:
                table[name] = np.array(list(levels))[place]
        if self.lesions > 1:
            table["cluster"] = unit
        # Readings of one patient correlate by 0.6.
        noise = math.sqrt(0.6) * generator.standard_normal(len(truth))[unit]
        noise += math.sqrt(0.4) * generator.standard_normal(len(unit))
        mean = self._sum("shift", table) + table["truth"] * self._sum("separation", table)
        log_spread = self._sum("spread", table)
        log_spread += table["truth"] * self._sum("spread of positives", table)
        latent: Floats = mean + np.exp(log_spread) * noise
        return table | {"rating": latent if self.continuous else np.digitize(latent, _CUTOFFS)}

    def draw(self, generator: np.random.Generator) -> bml.Study:
        frame = pd.DataFrame(self.frame(generator, self.sizes))
        return bml.read(frame, rating="rating", cluster="cluster" if self.lesions > 1 else None)

    def adjusted_area(self) -> float:
        positives = self.frame(np.random.default_rng(0), (0, 100_000))
        return float(self.curves(positives).area().mean())


_BASE = {"separation: baseline": 1.5, "spread of positives: baseline": 0.3}
_SHIFTS = _BASE | {"shift: age": 0.4, "shift: site[B]": 0.5}
# Site B uses the scale 1.4 times as widely, in both classes, so its curve is the same.
_STRETCH = _SHIFTS | {"spread: site[B]": math.log(1.4), "separation: site[B]": 0.4 * 1.5}
_ACCURATE = _SHIFTS | {"separation: baseline": 2.4, "separation: site[B]": -0.9}
_BY_AGE = _SHIFTS | {"separation: age": -0.3, "spread of positives: age": 0.15}
_READERS = _BASE | {"shift: age": 0.4, "shift: reader[B]": 0.4, "separation: reader[C]": -0.4}
_WEAK = _SHIFTS | {"separation: baseline": 0.9, "spread of positives: baseline": 0.1}
_PATIENTS = {"age": [-0.5, 1.0], "site": ["A", "B"]}
_CONDITIONS = {"age": [0.0, 0.0], "condition": ["A", "B"], "reader": ["A", "A"]}
_BOTH = ("age", "site")

SCENARIOS = [
    Scenario("shifts, rated", "age + site", "", _SHIFTS, _BOTH, _PATIENTS),
    Scenario("shifts, continuous", "age + site", "", _SHIFTS, _BOTH, _PATIENTS, True),
    Scenario("three sites, rated", "age + site", "site", _STRETCH, _BOTH, _PATIENTS, sites="ABC"),
    Scenario(
        "three sites, continuous", "age + site", "site", _STRETCH, _BOTH, _PATIENTS, True,
        sites="ABC",
    ),
    Scenario("accurate, rated", "age + site", "", _ACCURATE, ("age",), _PATIENTS),
    Scenario("age in both, continuous", "age + site", "age", _BY_AGE, ("site",), _PATIENTS, True),
    Scenario("300 + 50, rated", "age + site", "site", _STRETCH, _BOTH, _PATIENTS, sizes=(300, 50)),
    Scenario(
        "200 + 200, rated", "age + site", "age", _BY_AGE, ("site",), _PATIENTS, sizes=(200, 200)
    ),
    Scenario(
        "two conditions, continuous", "age + condition", "condition", _BASE | {"shift: age": 0.4},
        ("age", "condition"), _CONDITIONS, True, conditions="AB",
    ),
    Scenario(
        "four readers, rated", "age + condition + reader", "", _READERS, ("age", "condition"),
        _CONDITIONS, conditions="AB", readers="ABCD",
    ),
    Scenario("clusters, rated", "age + site", "site", _STRETCH, _BOTH, _PATIENTS, lesions=4),
    # No correction was settled on the populations from here on.
    Scenario("25 + 25, rated", "age + site", "", _SHIFTS, _BOTH, _PATIENTS, sizes=(25, 25)),
    Scenario(
        "25 + 25, continuous", "age + site", "", _WEAK, _BOTH, _PATIENTS, True, sizes=(25, 25)
    ),
    Scenario(
        "30 + 30, site in both", "age + site", "site", _STRETCH, _BOTH, _PATIENTS, True,
        sizes=(30, 30),
    ),
    Scenario("200 + 25, rated", "age + site", "", _WEAK, _BOTH, _PATIENTS, sizes=(200, 25)),
    Scenario(
        "400 + 25, skewed", "age + site", "", _SHIFTS, _BOTH, _PATIENTS, True, sizes=(400, 25),
        skewed=True,
    ),
    Scenario(
        "80 + 80, a rare site", "age + site", "site", _STRETCH, _BOTH, _PATIENTS, True,
        sizes=(80, 80), sites="AAAAAAAB",
    ),
    Scenario(
        "25 + 25 clusters, continuous", "age + site", "", _WEAK, _BOTH, _PATIENTS, True,
        sizes=(25, 25), lesions=3,
    ),
    Scenario(
        "100 + 30 clusters, skewed", "age + site", "age", _BY_AGE, ("site",), _PATIENTS,
        sizes=(100, 30), lesions=4, skewed=True,
    ),
    Scenario(
        "25 + 25, three readers", "age + condition + reader", "condition", _READERS,
        ("age", "condition"), _CONDITIONS, True, sizes=(25, 25), conditions="AB", readers="ABC",
    ),
]  # fmt: skip
