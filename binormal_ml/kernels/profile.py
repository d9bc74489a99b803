"""Survey a table's profile likelihood over the plane of curves, for any one-curve model.

A curve is placed by its lean, c = (b − 1)/(b + 1), and its deviate, a/√(1 + b²). Both stay finite
as b goes to 0 or ∞, so a degenerate table is surveyed like any other. At one lean the likelihood
has one peak in the deviate, and those peaks form the ridge. The survey walks along the ridge, and
at each stop walks down both sides of it. Each step starts from the cutoffs of the one before, and
takes about two evaluations of the likelihood. `contours` then reads any contour from the survey.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from binormal_ml.arrays import Floats
from binormal_ml.kernels import bordered, newton, tables
from binormal_ml.kernels.bordered import GRADIENT, WITH_FIRST, WITH_SECOND
from binormal_ml.kernels.compiler import inline, kernel
from binormal_ml.kernels.normal import clip, larger, smaller
from binormal_ml.kernels.rows import MAX_DEVIATE, MAX_LEAN, Survey
from binormal_ml.kernels.shelf import BEST, POINTS, RESULT, TRIAL
from binormal_ml.kernels.stack import Workspace
from binormal_ml.kernels.tables import Problem

#: A search ends once it can gain less than this in deviance. What remains is then predicted.
_TOLERANCE = 0.005
#: A root deviance under this is on a flat top.
_FLAT = 0.05
#: The guides: from the last stop on the ridge, and from the last point anywhere.
_RIDGE, _LATEST = range(2)


class _Walk(NamedTuple):
    problem: Problem
    #: Each has a point's parameters, then their derivatives by the curve's first and second.
    guides: Floats
    #: Between stops on the ridge, and the most that is needed, in root deviance.
    stride: float
    reach: float


@kernel
def _remember(walk: _Walk, place: int) -> None:
    """Make the point just settled a guide to the cutoffs of its neighbours."""
    problem, guide = walk.problem, walk.guides[place]
    for k in range(problem.size + 1):
        guide[0, k] = problem.table[BEST, k]
        if k > 1:
            problem.system[k, GRADIENT] = 0.0
    for m in range(2):
        bordered.substitute(problem.system, problem.size + 1, 1.0 - m, 0.0 + m, guide[1 + m])


def surveyor(
    log_likelihood: Callable[..., float],
    assemble: Callable[..., None],
    start_cutoffs: Callable[..., None],
    scales: Callable[[float], tuple[float, float, float]],
    least: float,
    least_start: float,
) -> Any:
    """The kernel that surveys a stack of tables for one model.

    `scales(lean)` gives the model's first parameter over the deviate, its second parameter, and
    the derivative of that. The deviate is at least `least`. If there may be a false peak there, and
    so several along the ridge, the ridge is sought from `least_start` or above and walked in full.
    """

    @inline
    def uphill(problem: Problem, params: Floats, step: Floats, hold: bool) -> float:
        gain = 0.0
        for _ in range(2):
            assemble(problem, params, gain >= 0.0)
            gain = bordered.solve(problem.system, problem.size + 1, step, True)[0]
            if gain >= 0.0:
                break
        if hold or not 0.0 <= gain < _TOLERANCE:
            return gain
        for k in range(problem.size + 1):
            params[k], step[k] = params[k] + step[k], 0.0
        problem.table[RESULT, 0] = 0.5 * gain
        return 0.0

    @kernel
    def settle(walk: _Walk, place: int, lean: float, deviate: float) -> tuple[float, float, float]:
        """The log-likelihood at the best cutoffs, its slope by the deviate, and its bend."""
        problem, guide = walk.problem, walk.guides[place]
        room, size, trial = problem.table, problem.size, problem.table[TRIAL]
        ratio, second, _ = scales(lean)
        by_first, by_second = ratio * deviate - guide[0, 0], second - guide[0, 1]
        cases, height = problem.negatives + problem.positives, 0.0
        for afresh in range(2):
            for k in range(2, size + 1):
                trial[k] = guide[0, k] + by_first * guide[1, k] + by_second * guide[2, k]
            trial[0], trial[1], room[RESULT, 0] = ratio * deviate, second, 0.0
            if afresh:
                start_cutoffs(room, size, trial)
            end = newton.climb(log_likelihood, uphill, problem, size + 1, cases, room[POINTS:])
            height = end[1] + room[RESULT, 0]
            if end[3] == 0.0 and height > -math.inf:
                break
        first = problem.system[0]
        return height, ratio * first[GRADIENT], ratio * ratio * first[WITH_FIRST]

    @inline
    def find_ridge(walk: _Walk, lean: float, deviate: float) -> tuple[float, float, float, float]:
        """The deviance there, its slope by the lean, the deviate, and the bend across the ridge."""
        low, high, place = -math.inf, math.inf, _RIDGE
        height = pull = bend = move = 0.0
        for _ in range(50):
            height, pull, bend = settle(walk, place, lean, deviate)
            move = clip(pull / larger(bend, 1e-300), -1.0, 1.0)
            move = clip(deviate + move, least, MAX_DEVIATE) - deviate
            if not pull * move > _TOLERANCE:
                break
            low, high, place = (deviate, high, _LATEST) if pull > 0.0 else (low, deviate, _LATEST)
            _remember(walk, place)
            deviate = deviate + move if low < deviate + move < high else 0.5 * (low + high)
        ratio, _, rate = scales(lean)
        move, second = move if abs(move) < 0.3 else 0.0, walk.problem.system[1]
        slope = rate * (second[GRADIENT] - second[WITH_FIRST] * ratio * move)
        return -2.0 * height - pull * move, -2.0 * slope, larger(deviate + move, least), bend

    @inline
    def walk_down(walk: _Walk, stop: Floats, bend: float, side: float, nodes: Floats) -> None:
        """From a first node on the ridge, fill in the deviate as a spline in the root deviance."""
        stride, deviate = 2.0 * walk.stride, nodes[0, 1]
        steepness, root, count, place = math.sqrt(larger(bend, 1.0)), 0.0, 0, _RIDGE
        length, reach = stride / steepness, walk.reach
        nodes[0, 2] = side / steepness
        for _ in range(60):
            trial = clip(deviate + side * smaller(length, 1.0), least, MAX_DEVIATE)
            length = abs(trial - deviate)
            if length == 0.0 or root > reach or count == len(nodes) - 2:
                break
            height, pull, _ = settle(walk, place, stop[0], trial)
            reached = math.sqrt(larger(0.0, -2.0 * height - stop[1]))
            steep, rise = -side * pull / reached, reached - root
            smooth = abs(steep - steepness) * length < 0.4 * stride and rise < 2.0 * stride
            if reached > _FLAT and not smooth and length > 1e-6:
                length *= 0.5
                continue
            if reached > _FLAT and rise > 0.0:
                # No steeper than this, a cubic cannot turn back.
                steep, count = larger(steep, rise / length / 3.0), count + 1
                nodes[count - 1, 2] = side / larger(steepness, rise / length / 3.0)
                root, steepness, nodes[count, 2] = reached, steep, side / steep
            nodes[count, 0], nodes[count, 1], deviate, place = root, trial, trial, _LATEST
            length = smaller(2.0 * length, larger(stride, 0.5 * root) / steepness)
            _remember(walk, place)
        nodes[count + 1, 0] = math.inf

    @inline
    def walk_along(walk: _Walk, start: Floats, side: int, ridge: Floats, sides: Floats) -> int:
        """From the middle row of `ridge` outward. Returns the last row that was filled."""
        lean, deviate, stride = start[0], start[1], walk.stride
        row, edge = len(ridge) // 2 - side, larger(MAX_LEAN, abs(lean))
        best = before = slope_before = math.inf
        width = drift = root = 0.0
        for _ in range(3 * len(ridge)):
            trial = clip(lean + side * width, -edge, edge)
            guess = clip(deviate + drift * width, least_start if width else least, MAX_DEVIATE)
            deviance, slope, centre, bend = find_ridge(walk, trial, guess)
            width, pace = abs(trial - lean), larger(stride, root / 3.0)
            defect = deviance - before - 0.5 * side * width * (slope + slope_before)
            if width > 1e-3 * (1.0 - abs(lean)) and not abs(defect) < 0.2 * pace * (pace + root):
                width *= 0.5
                continue
            if not deviance < math.inf:
                break
            row, best = row + side, smaller(best, deviance)
            root, stop = math.sqrt(deviance - best), ridge[row]
            stop[0], stop[1], stop[2] = trial, deviance, slope
            if width:
                drift = clip(centre - deviate, -0.5, 0.5) / width
                width = smaller(2.0 * width, 2.0 * pace * larger(root, pace) / abs(slope))
            else:
                width = stride / (scales(lean)[2] * math.sqrt(_bend_along(walk.problem.system)))
            _remember(walk, _RIDGE)
            # Farther along the ridge, less is needed across it.
            rest = 0.8 * math.sqrt(larger(walk.reach**2 - root * root, 0.01))
            across = _Walk(walk.problem, walk.guides, stride, rest)
            for m in range(2 if side > 0 or trial != lean else 0):
                sides[row, m, 0, 0], sides[row, m, 0, 1] = 0.0, centre
                walk_down(across, stop, bend, 2.0 * m - 1.0, sides[row, m])
            if least > 0.0 and (side > 0 or trial != lean):
                _square(sides[row])
            lean, deviate, before, slope_before = trial, centre, deviance, slope
            width = smaller(width, smaller(start[4], 1.5 * (1.0 - abs(lean))))
            width = smaller(width, 0.7 * (1.0 - side * lean))
            if least > 0.0:  # every shape meets at the chance line
                width = smaller(width, 0.02 + 0.4 * abs(lean))
            beyond = root > walk.reach and least_start == least
            if beyond or side * lean >= edge or row == 0 or row == len(ridge) - 1:
                break
        return row

    @inline
    def survey(
        counts: Floats,
        starts: Floats,
        found: Survey,
        guides: Floats,
        space: Workspace,
    ) -> None:
        """Fill `found` for (2, n, K) counts.

        A row of `starts` has the lean and the deviate of the highest point, the stride, the reach,
        and the widest step in the lean.
        """
        (rooms, work, system), (ridge, sides, ends) = space, found
        for i in range(len(starts)):
            size = tables.condense(counts[0, i], counts[1, i], True, rooms[0])
            if size < 2:  # one rating says nothing, so any curve fits
                rooms[0, 0, 1], rooms[0, 1, 1], size = 1e-12, 1e-12, 2
            problem = tables.pose(rooms[0], size, work, system)
            walk = _Walk(problem, guides, starts[i, 2], starts[i, 3])
            for m in range(2):
                guides[_RIDGE, 0, 0] = math.nan  # no guide yet
                ends[i, m] = walk_along(walk, starts[i], 2 * m - 1, ridge[i], sides[i])

    return survey


@inline
def _square(sides: Floats) -> None:
    """Near the proper model's edge, all is smooth in the square of the deviate, and past it too."""
    for m in range(1, -1, -1):
        nodes, k = sides[m], 0
        while nodes[k, 0] < math.inf:
            nodes[k, 1], nodes[k, 2] = nodes[k, 1] * nodes[k, 1], 2.0 * nodes[k, 1] * nodes[k, 2]
            k += 1
        if nodes[k - 1, 1] < 1e-20:
            last = nodes[k - 2] if k > 1 else sides[1, 1]
            rate = last[1] / abs(last[0] - nodes[k - 1, 0])
            nodes[k - 1, 2] = -rate if m == 0 and rate >= 0.0 else 0.0


@inline
def _bend_along(system: Floats) -> float:
    """The information on a curve's second parameter, once the first has followed it."""
    own, shared = system[1, WITH_SECOND], system[1, WITH_FIRST]
    return smaller(abs(own - shared * shared / system[0, WITH_FIRST]), abs(own))
