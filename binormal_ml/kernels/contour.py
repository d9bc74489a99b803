"""Contours of one table's profile likelihood, for any one-curve model.

A curve is placed by an angle, atan b, and a deviate, a/√(1 + b²). Both stay finite as b goes to 0
or ∞, so a degenerate table's contours can be traced like any other's. At one angle the likelihood
has one peak in the deviate. Those peaks form the ridge. A contour spans the angles at which the
ridge is high enough, and at each of them has a point on either side of the ridge.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.kernels import bordered, newton, tables
from binormal_ml.kernels.compiler import inline, kernel
from binormal_ml.kernels.normal import clip, larger, smaller
from binormal_ml.kernels.shelf import BEST, POINTS, TRIAL
from binormal_ml.kernels.stack import Workspace

#: Rows of `scan`, a coarse survey of the ridge.
ANGLE, DEVIATE, HEIGHT = range(3)
#: Planes of `contours`, after that of the angles.
LOW, HIGH = 1, 2
#: The area is within 1e-32 of 0 or 1 at this deviate.
MAX_DEVIATE = 12.0
_DEVIANCE_TOLERANCE = 2e-4
#: In deviance.
_WELL_BELOW = 5.0
_EQUAL_SPREADS = math.pi / 4


class _Climb(NamedTuple):
    """A table whose cutoffs are to be fitted: on a given curve, or at a given angle."""

    problem: tables.Problem
    to_ridge: np.bool_


@inline
def _slice_angle(first: float, last: float, place: int, slices: int, with_chance: bool) -> float:
    """Closer toward the ends, so that points are evenly spread around an ellipse.

    Where the chance line is a corner of the model, the slice nearest to it goes through it.
    """
    turn = math.pi / (slices - 1)
    if with_chance and first < _EQUAL_SPREADS < last:
        share = (_EQUAL_SPREADS - first) / (last - first)
        if abs(math.acos(1.0 - 2.0 * share) / turn - place) <= 0.5 and 0 < place < slices - 1:
            return _EQUAL_SPREADS
    return first + (last - first) * 0.5 * (1.0 - math.cos(turn * place))


def tracer(
    log_likelihood: Callable[..., float],
    assemble: Callable[..., None],
    place: Callable[..., float],
    least_deviate: float,
    least_start: float,
    several_peaks: bool,
) -> Any:
    """The kernel that traces contours for one model.

    `place(table, size, angle, deviate, params)` fills in a curve's parameters with starting
    cutoffs, and returns the first parameter's ratio to the deviate.
    """

    @inline
    def height_at(climb: _Climb, params: Floats) -> float:
        return log_likelihood(climb.problem, params)

    @inline
    def uphill(climb: _Climb, params: Floats, step: Floats, hold: bool) -> float:
        problem = climb.problem
        assemble(problem, params, True)
        problem.system[1, bordered.WITH_SECOND] = 1e100  # so that the angle stays as it is
        cutoffs_only = hold or not climb.to_ridge
        gain = bordered.solve(problem.system, problem.size + 1, step, cutoffs_only)[0]
        if hold or not 0.0 <= gain < _DEVIANCE_TOLERANCE:
            return gain
        for k in range(problem.size + 1):
            step[k] = 0.0
        return 0.0

    @kernel
    def profile(climb: _Climb, angle: float, deviate: float) -> tuple[float, float]:
        """The highest log-likelihood, and the deviate at which it is reached."""
        problem, room = climb.problem, climb.problem.table
        cases = problem.negatives + problem.positives
        for attempt in range(2 if climb.to_ridge else 1):
            start = larger(least_start, 0.0 if attempt else deviate) if climb.to_ridge else deviate
            ratio = place(room, problem.size, angle, start, room[TRIAL])
            # The last step is none, so the climb's own height is that of its end.
            _, height, steps, _, _, _ = newton.climb(
                height_at, uphill, climb, problem.size + 1, cases, room[POINTS:]
            )
            if steps > 0 and height > -math.inf:
                return height, room[BEST, 0] / ratio
        return -math.inf, deviate

    @kernel
    def crossing(
        climb: _Climb, fixed: float, path: tuple[float, float, float], top: float, drops: Any
    ) -> float:
        """Where √(2·(top − log-likelihood)), which is all but linear, reaches its target.

        Along the ridge the unknown is the angle, and across it the deviate; `fixed` is the other.
        `path` has a point inside, a first guess and the bound. `drops` has that root at the point
        inside, and its target.
        """
        inside, trial, bound = path
        last_drop, target = drops
        last, outside, bracketed = inside, bound, False
        for _ in range(60):
            if not (trial - inside) * (outside - trial) > 0.0:
                trial = 0.5 * (inside + outside) if bracketed else bound
            angle, deviate = (trial, fixed) if climb.to_ridge else (fixed, trial)
            drop = math.sqrt(larger(0.0, 2.0 * (top - profile(climb, angle, deviate)[0])))
            if drop > target:
                outside, bracketed = trial, True
            elif trial == bound:
                return bound
            else:
                inside = trial
            secant = trial + (target - drop) * (trial - last) / (drop - last_drop)
            if abs(drop - target) < 0.005 * target + 0.002:
                return secant if (secant - inside) * (outside - secant) >= 0.0 else trial
            last, last_drop, trial = trial, drop, secant
        return inside

    @inline
    def end_of_ridge(ridge: _Climb, scan: Floats, peak: float, radius: float, side: int) -> float:
        """The outermost angle within the radius, so that a second maximum is taken in."""
        outer = inner = scan.shape[1] - 1 if side > 0 else 0
        while 2.0 * (peak - scan[HEIGHT, inner]) > radius * radius:
            outer, inner = inner, inner - side
        if inner == outer:
            return scan[ANGLE, inner]
        near, far = scan[ANGLE, inner], scan[ANGLE, outer]
        near_drop = math.sqrt(2.0 * (peak - scan[HEIGHT, inner]))
        far_drop = smaller(1e6, math.sqrt(2.0 * (peak - scan[HEIGHT, outer])))
        guess = near + (far - near) * (radius - near_drop) / (far_drop - near_drop)
        return crossing(ridge, scan[DEVIATE, inner], (near, guess, far), peak, (near_drop, radius))

    @inline
    def survey(ridge: _Climb, scan: Floats, radii: Floats) -> None:
        """Fill in the ridge at each angle of `scan`.

        The two outermost angles take longer than all the rest. Unless the model may have a peak
        there, each is passed over if the ridge has already fallen well below every contour.
        """
        last, peak, widest = scan.shape[1] - 1, -math.inf, 0.0
        for i in range(radii.shape[1]):
            widest = larger(widest, radii[1, i])
        for place in range(1, last + 2):
            j = place % (last + 1)
            if not several_peaks and place >= last:
                beside = scan[HEIGHT, last - 1 if j else 1]
                if 2.0 * (peak - beside) > widest * widest + _WELL_BELOW:
                    scan[HEIGHT, j] = -math.inf
                    continue
            scan[HEIGHT, j], scan[DEVIATE, j] = profile(ridge, scan[ANGLE, j], scan[DEVIATE, j])
            peak = larger(peak, scan[HEIGHT, j])

    @kernel
    def trace(
        counts: Floats, scan: Floats, radii: Floats, contours: Floats, space: Workspace
    ) -> None:
        """Fill `contours` (3, radii, slices) for each column of `radii`.

        A column has the root deviance that is allowed across the ridge, then that along it.

        `scan` comes with rising angles, the fitted one among them, and a deviate to start from.
        """
        rooms, work, system = space
        room = rooms[0]
        size = tables.condense(counts[0], counts[1], True, room)
        problem = tables.pose(room, size, work, system)
        ridge, across = _Climb(problem, np.bool_(True)), _Climb(problem, np.bool_(False))
        survey(ridge, scan, radii)
        peak, summit_angle, summit = -math.inf, 0.0, 0.0
        for j in range(scan.shape[1]):
            if scan[HEIGHT, j] > peak:
                peak, summit_angle, summit = scan[HEIGHT, j], scan[ANGLE, j], scan[DEVIATE, j]
        slices, spread = contours.shape[2], 1.0 / math.sqrt(problem.negatives + problem.positives)
        for i in range(radii.shape[1] if peak > -math.inf else 0):
            across_radius, along_radius = radii[0, i], radii[1, i]
            first = last = 0.0
            for side in range(-1, 2, 2):
                first, last = last, end_of_ridge(ridge, scan, peak, along_radius, side)
            for j in range(slices):
                angle = _slice_angle(first, last, j, slices, least_deviate == 0.0)
                top, centre = profile(ridge, angle, summit)
                spent = 2.0 * (peak - top) / (along_radius * along_radius)
                if spent > 1.1 + 0.02 / (along_radius * along_radius):  # a gap between two maxima
                    angle, centre = summit_angle, summit
                centre = clip(centre, least_deviate, MAX_DEVIATE)
                target = across_radius * math.sqrt(clip(1.0 - spent, 0.0, 1.0))
                contours[ANGLE, i, j] = angle
                for plane in range(LOW, HIGH + 1):
                    bound = least_deviate if plane == LOW else MAX_DEVIATE
                    edge = centre
                    if target > 0.03 * across_radius:
                        guess = centre + math.copysign(spread * target, bound - centre)
                        edge = crossing(across, angle, (centre, guess, bound), top, (0.0, target))
                        if edge != bound and edge != centre:
                            spread = abs(edge - centre) / target
                    contours[plane, i, j] = edge

    return trace
