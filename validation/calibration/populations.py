"""Real readers' fitted curves, cutoffs, correlations and sample sizes, taken as the truth.

`python -m validation.calibration.populations DIR` fits them anew from a corpus of real studies.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

import binormal_ml as bml
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.fitting.models import fitted_model

FILE = Path(__file__).parents[1] / "reference" / "reader_populations.json"
#: The method was settled on these studies. The others are reported apart.
SETTLED_ON = ("dobbins1", "franken", "thompson")
_SOURCES = {
    "dobbins1": "Dobbins et al., Radiology 2016",
    "franken": "Franken et al., Invest Radiol 1992",
    "penedo": "Penedo et al., Radiology 2005",
    "svahn": "Chakraborty and Svahn, Proc SPIE 2011",
    "thompson": "Thompson et al., Acad Radiol 2014",
    "vandyke": "Van Dyke et al., RSNA 1993",
    "zanca2009": "Zanca et al., Med Phys 2009",
}
SLOPES = np.array([0.1, 0.3, 1.0, 3.0, 10.0])


@dataclass(frozen=True, eq=False)
class Condition:
    """A true curve, and the cutoffs between its ratings."""

    curve: ModelCurve
    cutoffs: np.ndarray

    @cached_property
    def edges(self) -> np.ndarray:
        """The cutoffs as normal deviates, with a row a class."""
        return -ndtri(np.array(self.curve.point(self.cutoffs)))

    def with_first_parameter(self, value: float) -> "Condition":
        return replace(self, curve=type(self.curve)(value, self.curve.parameters[1]))


@dataclass(frozen=True, eq=False)
class RealScenario:
    """Two conditions whose latent variables are bivariate normal within each class."""

    name: str
    relation: str
    model: str
    conditions: tuple[Condition, Condition]
    correlations: tuple[float, float]
    sizes: tuple[int, int]

    @property
    def group(self) -> str:
        return "readers, settled on" if self.name.startswith(SETTLED_ON) else "readers, held out"

    @property
    def family(self) -> str:
        """Shared by the scenarios of one population."""
        return f"{self.name}, {self.model}, {self.sizes}"

    def true_curves(self, grouped: bool = False) -> list[ModelCurve]:
        return [condition.curve for condition in self.conditions]

    def draw(self, generator: np.random.Generator) -> bml.PairedRatings:
        shape = [len(condition.cutoffs) + 1 for condition in self.conditions]
        counts = np.zeros((2, *shape))
        for group, (size, r) in enumerate(zip(self.sizes, self.correlations, strict=True)):
            first, noise = generator.standard_normal((2, size))
            latent = (first, r * first + np.sqrt(1 - r * r) * noise)
            ratings = [
                c.edges[group].searchsorted(z) for c, z in zip(self.conditions, latent, strict=True)
            ]
            np.add.at(counts[group], tuple(ratings), 1)
        return bml.PairedRatings.from_counts(*counts)

    def __str__(self) -> str:
        return f"{self.name}, {self.sizes[0]}+{self.sizes[1]}, {self.model}, {self.relation}"


def _of_equal_cost(first: Condition, second: Condition, place: int) -> tuple[float, Condition]:
    """The second's shape, at the first's cost, for a slope at which neither is on a corner."""
    for slope in np.roll(SLOPES, -place).tolist():
        cost = bml.OptimalCost(slope)
        target = float(cost.value(first.curve))
        if target < min(slope - 1, 0) - 1e-3:
            break

    def excess(a: float) -> float:
        return float(cost.value(second.with_first_parameter(a).curve)) - target

    return slope, second.with_first_parameter(brentq(excess, -3, 12, xtol=1e-13))


def _better(condition: Condition, sizes: tuple[int, int], correlation: float) -> Condition:
    """By about as much as the area test has an even chance of showing."""
    a, b = float(condition.curve.a), float(condition.curve.b)
    variance = (b * b / sizes[0] + (1 + a * a / 2) / sizes[1]) * 2 * (1 - 0.8 * correlation)
    return condition.with_first_parameter(a + 2 * np.sqrt(variance))


def scenarios() -> Iterator[RealScenario]:
    """For each reader: one curve twice, two shapes of equal cost, and one curve and a better."""
    for place, reader in enumerate(json.loads(FILE.read_text("utf-8"))):

        def conditions(model: str, reader: Any = reader) -> list[Condition]:
            curve = fitted_model(model).curve
            return [Condition(curve(*params[:2]), np.array(params[2:])) for params in reader[model]]

        first, second = conditions("binormal")
        sizes, correlations = tuple(reader["sizes"]), tuple(reader["correlations"])
        twins = RealScenario(reader["id"], "null", "binormal", (first, first), correlations, sizes)
        slope, equal = _of_equal_cost(first, second, place)
        better = _better(first, sizes, float(np.mean(correlations)))
        yield twins
        yield replace(twins, relation=f"equal cost at slope {slope:g}", conditions=(first, equal))
        yield replace(twins, relation="one better", conditions=(first, better))
        if place % 3 == 0:
            yield replace(twins, sizes=(25, 25))
        if place % 3 == 1:
            proper = conditions("proper")[0]
            yield replace(twins, model="proper", conditions=(proper, proper))


def _fitted(corpus: Path) -> Iterator[dict[str, Any]]:
    """Each reader's first regular pair; for the studies with many modalities, the last too."""
    by_reader: dict[str, list[Any]] = {}
    for record in map(json.loads, (corpus / "paired.jsonl").read_text("utf-8").splitlines()):
        if "exact" in record:
            by_reader.setdefault(record["id"].rpartition("/")[0], []).append(record)
    for reader, records in by_reader.items():
        for record in [records[0], records[-1]] if reader.startswith("dobbins1") else records[:1]:
            pair = bml.PairedRatings.from_counts(record["negatives"], record["positives"])
            joint, proper = bml.fit(pair), bml.fit(pair, model="proper")
            curves = zip(joint.a, joint.b, joint.cutoffs, strict=True)
            yield {
                "id": record["id"],
                "source": _SOURCES[reader.partition("/")[0]],
                "sizes": [pair[0].n_negative, pair[0].n_positive],
                "correlations": joint.correlations.round(4).tolist(),
                "binormal": [np.r_[a, b, cutoffs].round(4).tolist() for a, b, cutoffs in curves],
                "proper": [fit.params.round(6).tolist() for fit in proper],
            }


if __name__ == "__main__":
    lines = ",\n".join(map(json.dumps, _fitted(Path(sys.argv[1]))))
    FILE.write_text(f"[\n{lines}\n]\n", "utf-8")
