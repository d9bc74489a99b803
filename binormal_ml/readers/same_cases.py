"""Cases that may be the same under different ids."""

import re
from itertools import takewhile

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data import checks
from binormal_ml.data.design import cases_in, linked_blocks
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.readers.panel import ALGORITHM, Cell, Panel

#: Ratings of different cases agree this far, as a normal deviate, once in three million times.
_BEYOND_CHANCE = 5.0
_REMEDY = "If the cases do differ, say so with independent=True (--independent)."


def require_matched_ids(study: Study, panel: Panel) -> None:
    """Ask, where sets of readings share no case and yet look like readings of the same cases."""
    for kind in study.unmatched:
        if len(names := getattr(study, kind)) > 1:
            raise DataError(
                f"Nothing says which cases the {kind} {checks.listed(names)} share. Give a row a "
                f"reading, and name the column of case ids with case= (--case). {_REMEDY}"
            )
    cells = [cell for cell in panel.cells if cell.reader != ALGORITHM]
    blocks = [[cells[i] for i in block] for block in linked_blocks([c.cases for c in cells])]
    if len(blocks) == 1 or study.case_ids is None or study.weights is not None:
        return
    ids = [checks.label_text(case) for case in study.case_ids.tolist()]
    first, *others = (_Block(block, ids, panel) for block in blocks)
    for other in others:
        if evidence := first.same_ids(other) or first.same_ratings(other):
            raise DataError(
                f"{first.name!r} and {other.name!r} share no case id, but {evidence}. If they are "
                f"the same cases, give each one id throughout. {_REMEDY}"
            )


class _Block:
    """Cells that share cases. The cases are in the order of their ids."""

    def __init__(self, cells: list[Cell], ids: list[str], panel: Panel) -> None:
        cases = cases_in([cell.cases for cell in cells])
        order = sorted(range(len(cases)), key=lambda i: _natural(ids[cases[i]]))
        self.name, self.ids = cells[0].name, [ids[case] for case in cases[order]]
        self.truth, self.suspicion = panel.truth[cases][order], _mean_ranks(cells, cases)[order]
        # An id may differ in letter case or padding, or by a label of its modality or reader.
        self.spellings = [
            {
                (_natural(core), truth): name
                for core, truth, name in zip(cores, self.truth, self.ids, strict=True)
            }
            for cores in (self.ids, _without_affixes(self.ids))
        ]

    def same_ids(self, other: "_Block") -> str:
        for ours, theirs in zip(self.spellings, other.spellings, strict=True):
            common = [key for key in ours if key in theirs]
            if len(common) >= 0.9 * min(len(self.ids), len(other.ids)):
                pair = f"{ours[common[0]]!r} and {theirs[common[0]]!r}"
                return f"their ids pair off with the same truth, as {pair} do"
        return ""

    def same_ratings(self, other: "_Block") -> str:
        if not np.array_equal(self.truth, other.truth):
            return ""
        ours, theirs = (_within_class(block.suspicion, self.truth) for block in (self, other))
        spread = np.sqrt((ours @ ours) * (theirs @ theirs) / len(ours))
        if ours @ theirs <= _BEYOND_CHANCE * spread:
            return ""
        return (
            f"in the order of their ids ({self.ids[0]!r} beside {other.ids[0]!r}) the truth is the "
            "same, and the ratings agree far beyond chance"
        )


def _natural(text: str) -> tuple[str | int, ...]:
    parts = re.split(r"(\d+)", re.sub(r"\.0$", "", text.casefold()))
    return tuple(int(p) if i % 2 else re.sub(r"[\W_]", "", p) for i, p in enumerate(parts))


def _without_affixes(ids: list[str]) -> list[str]:
    """Less the words that all of them start or end with. A number is never cut in two."""
    start, end = _common_start(ids), _common_start([text[::-1] for text in ids])
    return [text[start : len(text) - end] for text in ids]


def _common_start(texts: list[str]) -> int:
    alike = takewhile(lambda pair: pair[0] == pair[1], zip(min(texts), max(texts), strict=False))
    return len("".join(letter for letter, _ in alike).rstrip("0123456789"))


def _mean_ranks(cells: list[Cell], cases: Integers) -> Floats:
    total, count = np.zeros((2, len(cases)))
    for cell in cells:
        sizes, rows = cell.tallied.counts.sum(axis=0), np.searchsorted(cases, cell.cases)
        total[rows] += ((np.cumsum(sizes) - sizes / 2) / sizes.sum())[cell.categories]
        count[rows] += 1
    return total / count


def _within_class(values: Floats, truth: np.ndarray) -> Floats:
    means = np.bincount(truth, values, 2) / np.maximum(np.bincount(truth, None, 2), 1)
    return values - means[truth.astype(np.intp)]
