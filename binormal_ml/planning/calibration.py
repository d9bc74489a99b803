"""Power and width where the formula does not hold: from runs of the real test at nearby sizes.

Those sizes lie on a fixed grid, and results are interpolated between them. So the power is one
smooth function of the size, whichever size is asked about first.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Booleans, Floats, Values
from binormal_ml.planning.formula import Formula, Variances
from binormal_ml.planning.rehearsal import Rehearsal
from binormal_ml.planning.trial import Trial

#: Sizes on the grid, and its ratios of negatives to positives, double in so many steps.
_SIZE_STEPS, _RATIO_STEPS = 4, 2
#: A rehearsal cannot tell a power nearer than this to 0 or 1.
_RESOLUTION = 5e-4
#: Keeps the normal deviate of a power finite.
_CERTAIN = 1 - 1e-12
#: In a search, the precision changes by at most this factor at a time.
_LONGEST_STEP = 1.6


@dataclass(frozen=True, kw_only=True)
class Calibrated(Formula):
    """For the trial's number of readers. Other panels borrow the correction at `own_cases`."""

    method = "rehearsal"
    trial: Trial
    #: The variances that the trial's studies have.
    simulated: Variances
    #: For "power" and "width": the number of cases from which the formula holds.
    holds_from: dict[str, int]
    own_cases: int | None = None
    _rehearsals: dict[int, Rehearsal] = field(default_factory=dict, compare=False, repr=False)

    def is_plain(self, n_cases: Values) -> Booleans:
        return np.asarray(n_cases) >= self.holds_from[self.goal.measure]

    def is_rough(self, n_readers: Values, n_cases: Values) -> Booleans:
        return (n_readers != self.trial.n_readers) & (n_cases < self.holds_from[self.goal.measure])

    def centred(self, n_cases: int | None) -> "Calibrated":
        return replace(self, own_cases=n_cases)

    @cached_property
    def quick(self) -> Formula:
        if self.own_cases is None:
            return self.plain
        return self.matched(self.trial.n_readers, self.own_cases)

    @cached_property
    def _grid(self) -> tuple[Trial, Floats, Floats]:
        """The trial in the grid's nearest mix of cases, the grid's sizes, and their precisions."""
        design, share = self.design, self.design.positive_share
        if 0 < share < 1:
            share = 1 / (1 + 2 ** (round(_RATIO_STEPS * np.log2(1 / share - 1)) / _RATIO_STEPS))
        design = replace(design, positive_share=share, whole_classes=True)
        in_a_group = np.unique(np.round(2 ** (np.arange(20 * _SIZE_STEPS) / _SIZE_STEPS)))
        sizes = design.n_groups * in_a_group
        sizes = sizes[sizes >= design.fewest_cases]
        of_trial = replace(self.plain, design=design, variances=self.simulated)
        errors = of_trial.error(self.trial.n_readers, sizes)[0]
        precisions, distinct = np.unique(1 / errors, return_index=True)
        return replace(self.trial, design=design), sizes[distinct], precisions

    def _precision(self, n_cases: Values) -> Floats:
        return 1 / self.error(self.trial.n_readers, n_cases)[0]

    def _knots(self, measure: str) -> Floats:
        """The precisions of the grid below that at which the formula holds, and then that one."""
        last, precisions = self._precision(self.holds_from[measure]), self._grid[2]
        return np.r_[precisions[precisions < last], last]

    def _strength(self, measure: str, figure: Values) -> Values:
        """A power or a width, on a scale on which it grows in proportion to the precision."""
        return ndtri(figure) + self.goal.critical_value() if measure == "power" else 1 / figure

    def _strength_at(self, measure: str, knot: int) -> float:
        trial, sizes, _ = self._grid
        by_formula = getattr(self.plain, measure)
        if knot == len(self._knots(measure)) - 1:
            figure = by_formula(trial.n_readers, self.holds_from[measure])
            return float(self._strength(measure, figure * _CERTAIN))
        if knot not in self._rehearsals:
            self._rehearsals[knot] = Rehearsal(replace(trial, n_cases=int(sizes[knot])))
        figure = getattr(self._rehearsals[knot], measure)
        if measure == "power":
            # Where no study fails, the formula is all that there is to say how seldom one would.
            most = np.clip(by_formula(trial.n_readers, sizes[knot]), 1 - _RESOLUTION, _CERTAIN)
            figure = most if figure > 1 - _RESOLUTION else max(figure, _RESOLUTION)
        elif not figure > 0:  # no interval was made
            figure = by_formula(trial.n_readers, sizes[knot])
        return float(self._strength(measure, figure))

    def _interpolated(self, measure: str, n_cases: int) -> float:
        knots, precision = self._knots(measure), self._precision(n_cases)
        above = min(int(knots.searchsorted(precision * (1 - 1e-12))), len(knots) - 1)
        points = [(0.0, 0.0), (knots[above], self._strength_at(measure, above))]
        if above and precision < knots[above] * (1 - 1e-12):
            points[0] = knots[above - 1], self._strength_at(measure, above - 1)
        strength = np.interp(precision, *np.transpose(points))
        return ndtr(strength - self.goal.critical_value()) if measure == "power" else 1 / strength

    def _figures(self, measure: str, n_readers: Values, n_cases: Values) -> Floats:
        r, n = np.broadcast_arrays(n_readers, n_cases)
        figures, small = np.array(getattr(self.plain, measure)(r, n)), n < self.holds_from[measure]
        own = small & (r == self.trial.n_readers)
        figures[own] = [self._interpolated(measure, size) for size in n[own]]
        if (others := small & ~own).any():
            figures[others] = getattr(self.quick, measure)(r[others], n[others])
        return figures

    def power(self, n_readers: Values, n_cases: Values) -> Floats:
        return self._figures("power", n_readers, n_cases)

    def width(self, n_readers: Values, n_cases: Values) -> Floats:
        return self._figures("width", n_readers, n_cases)

    def least_cases(self, n_readers: Values) -> Floats:
        readers = np.atleast_1d(n_readers)
        least, own = self.plain.least_cases(readers), readers == self.trial.n_readers
        small = least < self.holds_from[self.goal.measure]
        if (small & own).any():
            least[own] = self._search(least[own][0])
        if self.own_cases is not None and (others := small & ~own).any():
            least[others] = super().least_cases(readers[others])
        return least

    def _search(self, guess: float) -> float:
        """Find the two knots between which the goal is met, with as few rehearsals as can be."""
        measure, step = self.goal.measure, self.design.n_groups
        knots, wanted = self._knots(measure), self._strength(measure, getattr(self.goal, measure))
        short, enough, aim = -1, len(knots) - 1, self._precision(guess)
        while enough - short > 1:
            knot = int(np.clip(np.abs(knots - aim).argmin(), short + 1, enough - 1))
            strength = self._strength_at(measure, knot)
            short, enough = (short, knot) if strength >= wanted else (knot, enough)
            factor = np.clip(wanted / max(strength, 1e-9), 1 / _LONGEST_STEP, _LONGEST_STEP)
            aim = knots[knot] * factor
        sizes = np.arange(self.design.fewest_cases, self.holds_from[measure] + step, step)
        sizes = sizes[self._precision(sizes) > (knots[short] if short >= 0 else 0)]
        return next((float(n) for n in sizes if self.meets_goal(self.trial.n_readers, n)), np.nan)
