"""Which of the user's own cutoffs to use, for a curve's optimal points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting.regions import Thresholds
from binormal_ml.results import Columns, Note, NoteKind

_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Advice:
    """At each slope, the cutoff with the least fitted cost.

    A cutoff that, as observed, does worse than calling everyone alike is passed over.
    """

    ratings: Ratings
    slopes: Floats
    #: The first category that each candidate calls positive: from all positive, to none.
    categories: Integers
    #: The candidates' FPFs and TPFs, in two rows, by which they are judged.
    fitted: Floats

    @classmethod
    def of_fit(cls, thresholds: Thresholds, curve: ModelCurve, slopes: Floats) -> "Advice":
        fpf, tpf = curve.point(thresholds.cutoffs)
        categories = np.r_[0, thresholds.categories, thresholds.ratings.counts.shape[1]]
        fitted = np.array([np.r_[1, fpf, 0], np.r_[1, tpf, 0]])
        return cls(thresholds.ratings, slopes, categories, fitted)

    @classmethod
    def of_counts(cls, ratings: Ratings, slopes: Floats) -> "Advice":
        """Where no curve is fitted, the observed points speak for themselves."""
        used = np.flatnonzero(ratings.counts.any(axis=0))
        categories = np.r_[0, used[1:], ratings.counts.shape[1]]
        return cls(ratings, slopes, categories, _points(ratings, categories))

    @cached_property
    def _observed(self) -> Floats:
        return _points(self.ratings, self.categories)

    @cached_property
    def _choices(self) -> Integers:
        """The candidate of least fitted cost, and the one that is advised."""
        choices = []
        for slope in self.slopes:
            fitted, observed = [slope, -1] @ self.fitted, [slope, -1] @ self._observed
            sound = observed <= min(slope - 1, 0) + _ROUNDING
            choices.append([fitted.argmin(), np.where(sound, fitted, np.inf).argmin()])
        return np.transpose(choices)

    @property
    def observed_point(self) -> Floats:
        """The FPFs and the TPFs at the advised cutoffs."""
        return self._observed[:, self._choices[1]]

    def _rules(self, choices: Integers) -> list[str]:
        scale = self.ratings.scale
        return [scale.rule(k) if k else "all positive" for k in self.categories[choices]]

    def beyond_data(self, fpf: Floats, tpf: Floats) -> Booleans:
        """Whether a point is stricter, or laxer, than every observed one."""
        curve = Polyline.from_counts(self.ratings.counts)
        inner = np.flatnonzero(~np.isin(curve.fpf + curve.tpf, (0, 2)))
        if not len(inner):
            return np.ones(len(fpf), dtype=bool)
        (least, most), (lowest, highest) = curve.fpf[inner[[0, -1]]], curve.tpf[inner[[0, -1]]]
        # Along the square's sides the FPF cannot tell points apart, and the TPF does.
        stricter = tpf < lowest - _ROUNDING if least == 0 else fpf < least - _ROUNDING
        laxer = tpf > highest + _ROUNDING if most == 1 else fpf > most + _ROUNDING
        return stricter | laxer

    def columns(self) -> Columns:
        best, advised = self._choices
        return {
            "positive_if": self._rules(advised),
            "sensitivity": self._observed[1, advised],
            "specificity": 1 - self._observed[0, advised],
            "fitted_sensitivity": self.fitted[1, advised],
            "fitted_specificity": 1 - self.fitted[0, advised],
            "passed_over": best != advised,
        }

    def notes(self, name: str) -> list[Note]:
        """Only for one slope; over several, the column `passed_over` says the same."""
        best, advised = self._choices
        if len(self.slopes) > 1 or best[0] == advised[0]:
            return []
        text = (
            f"For {name!r}, the fitted curve favours the cutoff {self._rules(best)[0]}, but on "
            "these cases it costs more than calling everyone "
            f"{'negative' if self.slopes[0] >= 1 else 'positive'}. It is not advised."
        )
        return [Note(NoteKind.REMARK, text)]


def _points(ratings: Ratings, categories: Integers) -> Floats:
    curve = Polyline.from_counts(ratings.counts)
    return np.array([curve.fpf[-1 - categories], curve.tpf[-1 - categories]])
