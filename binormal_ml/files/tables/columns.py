"""Which column holds what: by the user's options first, then by the usual names."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.files.tables import values
from binormal_ml.files.tables.table import Table, text_of

HEAD_ROWS = 200
# For each role, names that surely mean it, then names that do where none of the first is there.
_NAMES = {
    "truth": (
        "truth groundtruth truestate truthstate trueclass truelabel ytrue goldstandard "
        "referencestandard",
        "label class disease diseased diseasestatus status outcome diagnosis actual reference "
        "gold target",
    ),
    "rating": (
        "rating score ratings scores yscore",
        "confidence probability prob value result prediction birads category",
    ),
    "reader": ("reader observer rater", "radiologist reviewer"),
    "condition": ("modality condition", "treatment test method"),
    "cluster": ("cluster", ""),
    "case": ("case", "id patient subject participant image sample"),
    "count": ("count counts frequency freq ncases numberofcases", "n cases"),
    "negative": ("negative neg normal nondiseased healthy benign control absent noise", ""),
    "positive": ("positive pos abnormal malignant present signal cancer", "diseased disease"),
}
_OPTIONS = {"reader": "reader_column", "condition": "condition_column"}
_ID_ENDING = re.compile(r"(?<=.)(id|no|nr|num|number|name)$")
_CLASS_PADDING = re.compile(r"^(actually|numberof|n(?=neg|pos))|(s|cases|count)$")
_REMARK = re.compile(r"\b(notes?|remarks?|comments?|description|name|date|time)\b")
_COVARIATE = re.compile(
    r"\b(age|sex|gender|weight|height|bmi|race|ethnicity|site|cent(er|re)|hospital|year|dob|"
    r"group|arm|fold|batch|visit|session|stage|id|no|nr|num|number|index|row|mrn|accession|"
    r"record|code|study|exam|lesion|patient|subject|case|column|unnamed|size|diameter|duration)\b"
)
_READER = re.compile(r"(reader|observer|rater|radiologist).+|(r|rad|obs)\d+")


@dataclass(frozen=True)
class Options:
    """What the user says about a table; `bml.read` describes each."""

    truth: str | None = None
    rating: str | Sequence[str] | None = None
    case: str | None = None
    reader_column: str | None = None
    condition_column: str | None = None
    cluster: str | None = None
    count: str | None = None
    positive: Any = None
    higher_is_positive: bool | Mapping[str, bool] | None = None
    order: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None
    decimal: str | None = None
    skip_unrated: bool = False

    def __post_init__(self) -> None:
        if self.decimal is not None:
            checks.one_of(self.decimal, [".", ","], "decimal= (--decimal)")

    def named(self, role: str) -> list[str] | None:
        """The columns named for a role: None if it was left open, and none for ""."""
        given = None if role == "positive" else getattr(self, _OPTIONS.get(role, role), None)
        if given is None or (not np.isscalar(given) and not len(given)):
            return None
        names = [given] if np.isscalar(given) else given
        return [text for name in names if (text := " ".join(text_of(name).split()))]

    def roles_of(self, name: str) -> list[str]:
        """The roles that a column of this name could have."""
        named = [r for r in _NAMES if name.casefold() in map(str.casefold, self.named(r) or [])]
        return named or [role for role in _NAMES if _tier(name, role) is not None]


def option(role: str) -> str:
    name = _OPTIONS.get(role, role)
    return f"{name}= (--{name.replace('_', '-')})"


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its letter case, punctuation or bracketed remark."""
    return re.sub(r"\([^()]*\)|\[[^][]*\]|[\W_]", "", name[:100].casefold())


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\d_]", " ", name).casefold()


@lru_cache(maxsize=16384)
def _tier(name: str, role: str) -> int | None:
    forms = {key(name)}
    if role in ("case", "reader", "condition", "cluster"):
        forms.add(_ID_ENDING.sub("", key(name)))
    elif role in ("negative", "positive"):
        forms.add(_CLASS_PADDING.sub("", key(name)))
    return next((i for i, names in enumerate(_NAMES[role]) if forms & set(names.split())), None)


def find(names: Sequence[str], role: str, options: Options) -> list[str]:
    """The columns that the user named for a role, or else those with its usual names."""
    if (wanted := options.named(role)) is None:
        tiers = {name: tier for name in names if (tier := _tier(name, role)) is not None}
        return [name for name, tier in tiers.items() if tier == min(tiers.values())]
    found = []
    for name in wanted:
        alike = [name] if name in names else [n for n in names if n.casefold() == name.casefold()]
        if len(alike) != 1 or alike[0] in found:
            raise DataError(
                f"{option(role)} must name each column once, as the table does, but gives "
                f"{name!r}. The columns are {checks.listed(names, 40)}."
            )
        found += alike
    return found


def assign(table: Table, options: Options) -> dict[str, list[str]]:
    """The column for each role that the table has; "rating" may have several."""
    names = list(table.frame.columns)
    order = ["truth", "rating", "reader", "condition", "cluster", "case", "count"]
    roles = {role: find(names, role, options) for role in order if options.named(role) is not None}
    named = Counter(name for role in roles if role != "cluster" for name in roles[role])
    if twice := [name for name, uses in named.items() if uses > 1]:
        raise DataError(f"The column {checks.listed(twice)} is named in two options; give it one.")

    def free() -> list[str]:
        used = {name for columns in roles.values() for name in columns}
        return [name for name in names if name not in used]

    for role in (role for role in order if role not in roles):
        found = find(free(), role, options)
        if role == "case" and not found:
            found = find(roles["cluster"], role, options)
        elif role == "condition" and len(roles["rating"]) != 1:
            found = [name for name in found if _tier(name, role) == 0]
        elif role == "count":
            found = [n for n in found if not roles["case"] and not _serial(table.frame[n])]
        if len(found) > 1:
            several = ", or several for a column a condition" * (role == "rating")
            raise DataError(
                f"The columns {checks.listed(found)} could each hold the {role}. "
                f"Name one with {option(role)}{several}."
            )
        roles[role] = found
    if not roles["truth"]:
        binary = [name for name in free() if table.frame[name].iloc[:10_000].nunique() == 2]
        raise DataError(
            f"Which column holds the truth? The columns are {checks.listed(names, 40)}"
            + (f"; two values are found in {checks.listed(binary)}" if binary else "")
            + f". Name it with {option('truth')}, or add a row of column names if there is none."
        )
    # "Category" or "confidence" beside other tests may be one of them, or none.
    unsure = options.named("rating") is None and not (roles["condition"] or roles["count"])
    if unsure and roles["rating"] and _tier(roles["rating"][0], "rating"):
        rivals = _sort_columns(table, free(), options)[0]
        if numeric := [name for name in rivals if table.frame[name].dtype.kind in "biuf"]:
            raise _which_ratings(table, [*roles["rating"], *numeric])
    if not roles["rating"]:
        roles["rating"], doubts = _sort_columns(table, free(), options)
        if doubts or not roles["rating"]:
            raise _which_ratings(table, doubts)
    if not roles["case"] and not roles["count"] and options.named("case") is None:
        _refuse_repeated_cases(table, roles["truth"][0], free())
    across = len(roles["rating"]) > 1 and roles["condition"]
    if across and (roles["reader"] or not all(_READER.fullmatch(key(n)) for n in roles["rating"])):
        raise DataError(
            f"Both the column {roles['condition'][0]!r} and the columns "
            f"{checks.listed(roles['rating'])} give conditions. Name one column with "
            f'{option("rating")}, or pass "" to {option("condition")}.'
        )
    if roles["count"] and (roles["case"] or roles["cluster"]):
        raise DataError(
            f"A table of counts has no case ids or clusters. Drop {option('count')}, or those."
        )
    return {role: columns for role, columns in roles.items() if columns}


def _serial(column: pd.Series) -> bool:
    """Whether a column just numbers the rows."""
    steps = np.diff(pd.to_numeric(column.iloc[:HEAD_ROWS].astype(object), errors="coerce"))
    return len(steps) > 2 and bool((steps == 1).all())


def _sort_columns(
    table: Table, free: Sequence[str], options: Options
) -> tuple[list[str], list[str]]:
    """The columns that look like the tests of a wide table, and those that may be anything."""
    tests, doubts, binary = [], [], []
    for name in free:
        column = table.frame[name]
        sample = {text_of(v) for v in column.dropna().iloc[: 5 * HEAD_ROWS]} - values.NO_NUMBER
        numeric = column.dtype.kind in "biuf" or 2 * sum(map(values.is_number, sample)) >= len(
            sample
        )
        words, serial = _words(name), _serial(column)
        if not sample or (_REMARK.search(words) and not numeric):
            continue
        if name == table.frame.columns[0] and serial and key(name) in ("", "unnamed0"):
            continue  # the row numbers that R and pandas write
        # A number for a name may be a row of data taken for the header.
        other = _COVARIATE.search(words) or _REMARK.search(words) or values.is_number(name)
        if other or set(options.roles_of(name)) - {"condition", "rating"} or serial:
            doubts.append(name)
        elif numeric or options.order is not None or getattr(column.dtype, "ordered", False):
            tests.append(name)
            binary += [name] * (len(sample) <= 2 and len(column) > 10)
        elif 1 < len(sample) <= 12 or len(free) == 1:
            (doubts if len(free) > 1 else tests).append(name)
    return tests, doubts + binary * (len(binary) < len(tests))


def _which_ratings(table: Table, doubts: Sequence[str]) -> DataError:
    return DataError(
        f"Which columns hold ratings? The columns are {checks.listed(table.frame.columns, 40)}"
        + (f", and {checks.listed(doubts)} may not be ratings" if doubts else "")
        + f". Name one, or one for each condition, with {option('rating')}."
    )


def _refuse_repeated_cases(table: Table, truth: str, unused: Sequence[str]) -> None:
    """Two unused columns that cross as cases and readers do would be pooled in silence."""
    if len(unused) < 2:
        return
    codes = {
        name: pd.factorize(table.frame[name], use_na_sentinel=False)[0] for name in unused[:30]
    }
    classes, rows = pd.factorize(table.frame[truth])[0], len(table.frame)
    levels = {name: int(own.max()) + 1 for name, own in codes.items()}
    for case, reader in permutations(codes, 2):
        if (
            levels[case] < 5
            or levels[reader] < 2
            or not rows <= levels[case] * levels[reader] < 1.7 * rows
        ):
            continue
        one_truth = len(pd.unique(codes[case] * (classes.max() + 2) + classes)) == levels[case]
        once_each = len(pd.unique(codes[case] * levels[reader] + codes[reader])) == rows
        if one_truth and once_each:
            raise DataError(
                f"Each value of {case!r} has one truth and comes once for each {reader!r}, as a "
                f"case read several times does. Name the ids with {option('case')}, and the other "
                f'with {option("reader")} or {option("condition")}; or pass "" to '
                f"{option('case')} if the rows are different cases."
            )
