"""Fit a stack of tables a shelf at a time, so that no slow climb holds up the others.

A `room` is a 2-D array of reals: a table's counts, the points of its climb and its result. A shelf
is a row of rooms whose tables are all of one size. Each lane of each room is a slot for one table.
Starts and covariances take the same work for every table, and are found room by room. Climbs do
not, so they pass through one further room, where a lane takes the next table as soon as it is free.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.kernels import newton
from binormal_ml.kernels.compiler import inline, packs
from binormal_ml.kernels.compiler.packs import (
    LANES,
    Mask,
    Real,
    any_lane,
    lane_count,
    lane_view,
    slot_view,
    where,
)
from binormal_ml.kernels.newton import RUNNING
from binormal_ml.kernels.rows import FAILED, PAIRED_PARAMS, SIZE, STATUS

#: Rows of a room, after the two of its counts: the climb's progress, a row of results without the
#: parameters, and the points of the Newton loop. A model may add rows of its own.
CLIMB, RESULT, POINTS = 2, 3, 4
BEST, TRIAL, STEP = POINTS + newton.BEST, POINTS + newton.TRIAL, POINTS + newton.STEP
ROWS = POINTS + 4
#: Columns of the CLIMB row, as in `newton.Progress`; then where the lane's table came from.
ENDING, HEIGHT, STEPS, LAST_GAIN, _LENGTH, _CORRECTIONS, _SOURCE = range(7)
#: The statuses of a row of results whose table has not been looked at, and has not been fitted.
UNSEEN, WAITING = -2, -1
_NONE = -1
_MOST_SLOTS, _MOST_BYTES = 512, 800_000


class Shelf(NamedTuple):
    """Rooms in use, with tables of one `size`, and the arrays in which their likelihood works."""

    rooms: Floats
    used: int
    size: int
    work: Any
    system: Floats


def empty_rooms(rows: int, columns: int, packed: bool) -> Floats:
    """One room of floats; or as many of packs as stay in the cache, and one more for climbing."""
    columns = max(columns, PAIRED_PARAMS)
    if not packed:
        return np.zeros((1, rows, columns))
    slots = min(_MOST_SLOTS, _MOST_BYTES // (8 * rows * columns))
    return packs.zeros((max(slots // LANES, 4) + 1, rows, columns), packed)


@inline
def fit_all(
    load: Callable[..., None],
    fit_shelf: Callable[..., int],
    data: Any,
    observed: bool,
    results: Floats,
    first_param: int,
    space: tuple[Floats, Floats, Floats],
) -> None:
    """Fit each table whose row of `results` is UNSEEN, in one pass over them for each size.

    `load(data, i, row, slot)` puts table i in a slot, and gives its row a size and a status,
    WAITING if it is to be fitted. `fit_shelf(shelf, observed)` fills each room's RESULT and BEST
    rows, and returns the number of parameters. A row gets as many of those as it holds.
    """
    rooms, work, system = space
    lanes = lane_count(rooms)
    slots = lanes * (len(rooms) - 1) if lanes > 1 else 1
    size, i = _NONE, 0
    while i < len(results):
        filled = 0
        while i < len(results) and filled < slots:
            row, slot = results[i], slot_view(rooms, filled)
            due = size == _NONE or row[SIZE] == size
            if row[STATUS] == UNSEEN or (row[STATUS] == WAITING and due):
                load(data, i, row, slot)
                if row[STATUS] == WAITING and (size == _NONE or row[SIZE] == size):
                    size, slot[CLIMB, _SOURCE] = int(row[SIZE]), i
                    filled += 1
            i += 1
        if filled:
            used = (filled + lanes - 1) // lanes
            for spare in range(filled, used * lanes):  # a real table keeps its lane out of trouble
                source = int(slot_view(rooms, filled - 1)[CLIMB, _SOURCE])
                load(data, source, results[source], slot_view(rooms, spare))
            parameters = fit_shelf(Shelf(rooms, used, size, work, system), observed)
            for place in range(filled):
                _record(slot_view(rooms, place), parameters, results, first_param)
        if i == len(results) and size != _NONE:
            size, i = _NONE, 0


@inline
def _record(slot: Floats, parameters: int, results: Floats, first_param: int) -> None:
    row = results[int(slot[CLIMB, _SOURCE])]
    for k in range(first_param):
        row[k] = slot[RESULT, k]
    for k in range(len(row) - first_param):
        row[first_param + k] = slot[BEST, k] if k < parameters else math.nan


@inline
def request_climb(room: Floats, wanted: Mask) -> None:
    """Say which lanes are to climb from the room's TRIAL point."""
    room[CLIMB, ENDING] = where(wanted, RUNNING, FAILED)
    room[CLIMB, HEIGHT], room[CLIMB, STEPS] = -math.inf, 0.0


@inline
def climb_all(
    log_likelihood: Callable[..., Real],
    newton_step: Callable[..., Real],
    pose: Callable[..., tuple[Any, Real]],
    shelf: Shelf,
    cells: int,
    parameters: int,
) -> None:
    """Make each requested climb, leaving its end in BEST and how it went in CLIMB.

    `pose(shelf, room)` returns the `problem` and `cases` of `newton.maximise`. The room that it is
    given holds the first `cells` columns of the counts, and nothing else of the table's own room.
    """
    climb = packs.by_kind(shelf.rooms, _climb_alone, _climb_in_packs)
    climb(log_likelihood, newton_step, pose, shelf, cells, parameters)


@inline
def _climb_alone(
    log_likelihood: Any, newton_step: Any, pose: Any, shelf: Shelf, cells: int, parameters: int
) -> None:
    room = shelf.rooms[0]
    if room[CLIMB, ENDING] == RUNNING:
        for k in range(parameters):
            room[BEST, k] = room[TRIAL, k]
        problem, cases = pose(shelf, room)
        points = room[POINTS:]
        progress = newton.climb(log_likelihood, newton_step, problem, parameters, cases, points)
        _note(room[CLIMB], progress)


@inline
def _climb_in_packs(
    log_likelihood: Any, newton_step: Any, pose: Any, shelf: Shelf, cells: int, parameters: int
) -> None:
    rooms, room = shelf.rooms, shelf.rooms[shelf.used]
    notes, points = room[CLIMB], room[POINTS:]
    notes[ENDING], notes[_SOURCE] = FAILED, _NONE
    place, slots = 0, shelf.used * LANES
    while True:
        for lane in range(LANES):
            climber = lane_view(room, lane)
            if climber[CLIMB, ENDING] != RUNNING:
                _hand_back(climber, rooms, parameters)
                while place < slots and slot_view(rooms, place)[CLIMB, ENDING] != RUNNING:
                    place += 1
                if place < slots:
                    _take(climber, rooms, place, cells, parameters)
                    place += 1
        if not any_lane(notes[ENDING] == RUNNING):
            return
        problem, cases = pose(shelf, room)
        progress = (notes[0], notes[1], notes[2], notes[3], notes[4], notes[5])
        _note(
            notes,
            newton.advance(
                log_likelihood, newton_step, problem, parameters, cases, points, progress
            ),
        )


@inline
def _note(notes: Floats, progress: newton.Progress) -> None:
    notes[0], notes[1], notes[2], notes[3], notes[4], notes[5] = progress


@inline
def _take(climber: Floats, rooms: Floats, place: int, cells: int, parameters: int) -> None:
    slot = slot_view(rooms, place)
    for k in range(cells):
        climber[0, k], climber[1, k] = slot[0, k], slot[1, k]
    for k in range(parameters):
        climber[TRIAL, k] = climber[BEST, k] = slot[TRIAL, k]
    notes = climber[CLIMB]
    notes[ENDING], notes[HEIGHT], notes[_SOURCE] = RUNNING, -math.inf, place
    notes[STEPS] = notes[LAST_GAIN] = notes[_LENGTH] = notes[_CORRECTIONS] = 0.0


@inline
def _hand_back(climber: Floats, rooms: Floats, parameters: int) -> None:
    if climber[CLIMB, _SOURCE] != _NONE:
        slot = slot_view(rooms, int(climber[CLIMB, _SOURCE]))
        for k in range(parameters):
            slot[BEST, k] = climber[BEST, k]
        for k in range(_LENGTH):
            slot[CLIMB, k] = climber[CLIMB, k]
        climber[CLIMB, _SOURCE] = _NONE
