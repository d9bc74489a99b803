"""Which column holds what. The user's word settles it; a name must be borne out by the cells."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from binormal_ml.data.checks import listed
from binormal_ml.data.variables import plain_order
from binormal_ml.errors import DataError
from binormal_ml.files.tables import conditions, counts, evidence, repeats
from binormal_ml.files.tables.candidates import FEW_ROWS, numbers_rows
from binormal_ml.files.tables.names import HINTS, STATES, key, suggests_covariate, tier
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.table import Roles, Table
from binormal_ml.files.tables.values import are_whole

_ROLES = ("cluster", "case", "truth", "rating", "reader", "condition", "count")
_READER = re.compile(r"(reader|observer|rater|radiologist).+|(r|rad|obs)\d+")


def assign(table: Table, options: Options) -> Roles:
    """The column for each role that the table has; "rating" may have several."""
    roles = {r: options.find(table.names, r) for r in _ROLES if options.named(r) is not None}
    named = Counter(name for role in roles if role != "cluster" for name in roles[role])
    if twice := [name for name, uses in named.items() if uses > 1]:
        raise DataError(f"The column {listed(twice)} is named in two options; give it one.")
    for role in _ROLES:
        if role not in roles:
            roles[role] = _suggested(table, roles, role, options)
        if role == "truth":
            _check_truth(table, roles, options)
    roles = {role: names for role, names in roles.items() if names}
    if "count" not in roles and options.named("count") is None:
        counts.refuse_unnamed(table, roles, options)
    if options.named("rating") is None or "rating" not in roles:
        roles["rating"] = conditions.choose(table, roles, options)
    if "count" in roles and options.named("count") is None:
        counts.refuse_measurement(table, roles)
    if "count" not in roles and "cluster" not in roles:
        repeats.refuse_unnamed(table, roles, options)
    _check_combination(roles)
    return roles


def truth_column(listing: Table, case: str, options: Options) -> str:
    """The truth, in a table that lists it for each case."""
    others = [name for name in listing.names if name != case]
    if options.named("truth"):
        return options.find(others, "truth")[0]
    if len(others) == 1:
        return others[0]
    roles: Roles = {"case": [case], "cluster": []}
    roles["truth"] = _suggested(listing, roles, "truth", options)
    _check_truth(listing, roles, Options())
    return roles["truth"][0]


def _suggested(table: Table, roles: Roles, role: str, options: Options) -> list[str]:
    free = [n for n in table.unused(roles) if n not in table.joined and role in options.roles_of(n)]
    found = options.find([name for name in free if _bears_out(table, roles, role, name)], role)
    if role == "case" and not found:
        return options.find(roles["cluster"], role)
    # Two columns that group the rows alike give the same numbers.
    if role == "case" and len(found) > 1:
        codes = [table[name].codes for name in found]
        if evidence.n_distinct(*codes) == min(map(evidence.n_distinct, codes)):
            return found[:1]
    if len(found) > 1:
        choices = [option(role, name) for name in found]
        if role == "rating":
            choices.append(f"{option(role, found)} for a column a condition")
        raise DataError(
            f"The columns {listed(found)} could each hold the {role}. Give {', or '.join(choices)}."
        )
    return found


def _bears_out(table: Table, roles: Roles, role: str, name: str) -> bool:
    column, is_hint = table[name], tier(name, role) == HINTS
    if role == "case" and roles.get("count"):
        return False  # it numbers the rows
    if role == "case":
        return len(column.labels) > 2 or len(table) <= 8 or not is_hint
    if role == "truth" and is_hint:
        # A few stray labels are slips, to be reported with their lines.
        sizes = np.sort(np.bincount(column.classes + 1)[1:])
        return len(column.labels) <= 3 or sizes[-2:].sum() >= 0.9 * sizes.sum()
    if role == "count":
        numbers = column.counts()
        plausible = not is_hint or (are_whole(numbers) and numbers.min() >= 0)
        return plausible and not roles["case"] and not numbers_rows(numbers)
    if role not in ("reader", "condition"):
        return True
    if role == "condition" and is_hint and len(roles["rating"]) != 1:
        return False  # "test" or "method" may be one of several tests
    classes = table[roles["truth"][0]].classes
    if roles["case"] and not evidence.constant_within(column.codes, table[roles["case"][0]].codes):
        return True
    if len(table) > 4 and classes.any() and evidence.constant_within(classes, column.codes):
        return False  # such as a medical condition
    may_rate = column.is_numeric and len(table) > 8
    if may_rate and (
        (is_hint and not roles["rating"]) or evidence.follows_truth(column.numbers, classes)
    ):
        raise DataError(
            f"The numbers in {name!r} may be ratings. If they name "
            f"{role}s, give {option(role, name)}. If not, give {option(role, '')}."
        )
    return True


def _check_truth(table: Table, roles: Roles, options: Options) -> None:
    """A column called "diagnosis" or "label" may be the reader's call, and another the truth."""
    truth = roles["truth"][0] if roles["truth"] else None
    if truth and (options.named("truth") or tier(truth, "truth") == STATES):
        return
    sample = table.sample()
    binary = [n for n in sample.unused(roles) if sample[n].classes.max() == 1]
    if truth is None:
        raise DataError(
            f"Which column holds the truth? The columns are {listed(table.names, 40)}"
            + (f"; two values are found in {listed(binary)}" if binary else "")
            + f". Name it with {option('truth', binary[0] if len(binary) == 1 else None)}, or add "
            f"a row of column names if there is none. For counts in a column for each "
            f"class, name the positive class with {option('positive')}. If the truth is kept "
            f"apart, give {option('truth_file')} or {option('truth_sheet')}."
        )
    if roles["case"] and roles["case"] != roles["cluster"]:
        case = table[roles["case"][0]].codes
        binary = [name for name in binary if evidence.constant_within(table[name].classes, case)]
    rivals = [name for name in binary if _rivals_truth(sample, name, truth, options)]
    if rivals:
        raise DataError(
            f"Which column holds the truth? {listed([truth, *rivals])} each divide the cases in "
            "two, and differ on some, as a reader's call and the reference standard do. Give "
            + ", or ".join(option("truth", name) for name in [*rivals, truth])
            + "."
        )


def _rivals_truth(sample: Table, name: str, truth: str, options: Options) -> bool:
    rival, classes = sample[name], sample[truth].classes
    if "rating" in options.roles_of(name) or evidence.constant_within(classes, rival.classes):
        return False
    words = {str(label).casefold() for label in rival.labels}
    same_words = words == {str(label).casefold() for label in sample[truth].labels}
    if same_words and not plain_order(words):
        return True
    if suggests_covariate(name) or options.roles_of(name) - {"truth", "negative", "positive"}:
        return False
    for rating in options.find(sample.names, "rating"):
        numbers = sample[rating].numbers
        ours, _ = evidence.separation(numbers, classes)
        theirs, error = evidence.separation(numbers, rival.classes)
        # A reader's call is often that reader's rating, cut at a threshold.
        if (ours == 0.5 and len(sample) >= FEW_ROWS) or theirs > max(2 * error, ours):
            return True
    return evidence.associated(rival.classes, classes)


def _check_combination(roles: Roles) -> None:
    rated: Sequence[str] = roles["rating"]
    by_reader = "reader" not in roles and all(_READER.fullmatch(key(name)) for name in rated)
    if len(rated) > 1 and "condition" in roles and not by_reader:
        raise DataError(
            f"Both the column {roles['condition'][0]!r} and the columns {listed(rated)} give "
            f"conditions. Name one column, as with {option('rating', rated[0])}, or give "
            f"{option('condition', '')}."
        )
    if "count" in roles and ("case" in roles or "cluster" in roles):
        raise DataError(
            f"A table of counts has no case ids or clusters. Drop {option('count')}, or give "
            f"{option('case' if 'case' in roles else 'cluster', '')}."
        )
