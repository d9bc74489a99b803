"""Bring the things to be compared together: one paired result, or independent ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.data.paired import position
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.given import GivenCurves
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.intervals import side_by_side
from binormal_ml.nonparametric.curves import Empirical
from binormal_ml.refitting.uncertainty import on_new_cases
from binormal_ml.results import joined

Sample = CurveSet | Empirical | Estimate
Selection = Sequence[str | int] | None


@dataclass(frozen=True)
class Samples:
    """Results whose conditions are numbered in one run, and the places of those chosen."""

    parts: Sequence[Sample]
    all_names: tuple[str, ...]
    places: list[int]

    @classmethod
    def of(cls, parts: Sequence[Sample], conditions: Selection = None) -> Self:
        """Several parts must be independent samples, and are refused if they share cases."""
        for part in parts:
            if not isinstance(part, Sample):
                raise DataError(
                    f"Expected the result of bml.fit, bml.empirical or bml.from_parameters, not "
                    f"{type(part).__name__}. Options are given by keyword, as in index=bml.Area()."
                )
        if not parts:
            raise DataError("Give a paired result, or two or more independent ones.")
        for first, second in combinations([part.identity for part in parts if part.identity], 2):
            if shared := first.overlap(second):
                raise DataError(
                    f"The samples are not independent: {shared}. Analyse them together, as paired "
                    "ratings. If the cases do differ, give them different ids, or load a saved fit "
                    "with independent=True (--independent)."
                )
        names = _distinct_names(parts)
        places = [position(names, c) for c in (names if conditions is None else conditions)]
        if len(set(places)) < len(places):
            raise DataError(f"conditions is {checks.listed(conditions or ())}; name each once.")
        return cls(parts, names, places)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.all_names[i] for i in self.places)

    @property
    def design(self) -> str:
        if len(self.parts) > 1:
            return "independent samples"
        if isinstance(first := self.parts[0], GivenCurves) and first.regions[0].modelled:
            return "curves of one regression"
        return "paired" if self.parts[0].identity else "covariance as given"

    @property
    def of_one_model(self) -> bool:
        models = {part.curve_model if isinstance(part, CurveSet) else None for part in self.parts}
        return len(models) == 1 and None not in models

    def curves(self, purpose: str) -> GivenCurves:
        """The chosen conditions, as one set of model curves."""
        fitted = [part for part in self.parts if isinstance(part, CurveSet)]
        if len(fitted) < len(self.parts):
            raise DataError(
                f"{purpose} needs fitted curves, from bml.fit or bml.from_parameters. Empirical "
                "curves are compared by one index, such as bml.Area() or bml.OptimalCost(slope)."
            )
        if not self.of_one_model:
            models = " and ".join(dict.fromkeys(part.model for part in fitted))
            raise DataError(f"{purpose} needs curves of one model; these are {models}.")
        curves = GivenCurves.gathered(fitted, self.places, self.names)
        if curves.faults() and not curves.small_sample:
            raise DataError(
                "A degenerate fit has no classical test; leave out small_sample=False "
                f"(--large-sample). {joined(note for part in fitted for note in part.faults())}"
            )
        return curves

    def estimate(self, index: Index | None) -> Estimate:
        """Of every condition, chosen or not."""
        parts = [p if isinstance(p, Estimate) else p.estimate(index) for p in self.parts]
        if any(part.index != (index or parts[0].index) for part in parts):
            labels = checks.listed(part.index.label for part in parts)
            raise DataError(f"The estimates are of {labels}; compare one index, the one resampled.")
        parts = [on_new_cases(part) for part in parts]
        return Estimate(
            names=self.all_names,
            uncertainty=side_by_side([part.uncertainty for part in parts]),
            method="; ".join(dict.fromkeys(part.method for part in parts)),
            notes=tuple(note for part in parts for note in part.notes),
        )


def _distinct_names(parts: Sequence[Sample]) -> tuple[str, ...]:
    names = [name for part in parts for name in part.names]
    if len(set(names)) == len(names):
        return tuple(names)
    if len(names) == 2:
        return "first", "second"
    return tuple(f"{name} ({i})" for i, name in enumerate(names, 1))
