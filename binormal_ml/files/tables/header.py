"""Finds the column names among a table's first rows, under any titles."""

from collections import Counter
from collections.abc import Sequence

from binormal_ml.files.tables import values
from binormal_ml.files.tables.options import Options

RECOGNISED = 1.5  # what a header scores that names the truth and no more
_CLASSES = {"negative", "positive"}


def locate(rows: Sequence[list[str]], options: Options) -> tuple[list[str], int, float]:
    """The header, the place of the first row under it, and how much of it is recognised."""
    widths = [max((i + 1 for i, cell in enumerate(row) if cell), default=0) for row in rows]
    if not any(widths):
        return [], len(rows), 0.0
    usual = Counter(filter(None, reversed(widths))).most_common(1)[0][0]
    best, most = 0, (-1.0, False)
    for place, row in enumerate(rows):
        words = [cell for cell in row if cell and not values.is_number(cell)]
        full = widths[place] >= usual
        numeric = len(words) < sum(map(bool, row))
        # The words in a row of data name no columns.
        if full and numeric and most[1]:
            if most[0] >= RECOGNISED:
                break
            continue
        merit = (_known(words, options) if sum(map(bool, row)) > 1 else 0.0, full)
        if widths[place] and merit > most:
            best, most = place, merit
    header = rows[best]
    filled = list(filter(None, header))
    if _CLASSES & options.roles_of(filled[0]) and all(map(values.is_number, filled[1:])):
        # "negative,30,19,8" is a row of counts whose categories have no names.
        start = header.index(filled[0])
        return [""] * start + ["truth", *map(str, range(1, len(header) - start))], best, RECOGNISED
    return header, best + 1, most[0]


def _known(words: list[str], options: Options) -> float:
    """A point for each role named, and more for the truth, which every table has."""
    roles = {role for word in words for role in options.roles_of(word)}
    return len(roles - _CLASSES) + (1.5 if roles >= _CLASSES else 0.5 * ("truth" in roles))
