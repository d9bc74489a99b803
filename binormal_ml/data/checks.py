"""Checks that turn what users pass into clean arrays, or say what is wrong with it."""

import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.errors import DataError

MAX_COUNT = 1e12
# Labels that mean one thing only, and whether each is positive.
PLAIN_WORDS = [
    {"0": False, "1": True},
    {"false": False, "true": True},
    {"no": False, "yes": True},
    {"n": False, "y": True},
    {"-": False, "+": True},
    {"neg": False, "pos": True},
    {"negative": False, "positive": True},
]
_SYNONYMS = {"0": "false", "1": "true", "false": "0", "true": "1"}


def listed(values: Iterable[Any], most: int = 12) -> str:
    """Quote values for a message, cutting a long list short."""
    shown = [repr(v.item() if isinstance(v, np.generic) else v) for v in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def places(names: Iterable[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def one_of(value: str, choices: Sequence[str], name: str) -> None:
    if value not in choices:
        raise DataError(f"{name} is {value!r}; choose one of {listed(choices)}.")


def count_stacks(negative: ArrayLike, positive: ArrayLike) -> list[NDArray[Any]]:
    """Both classes' counts as arrays of numbers of one shape, not copied if they are already."""
    stacks = [
        counts
        if type(counts) is np.ndarray and counts.dtype.kind in "iuf"
        else numbers(counts, name)
        for counts, name in ((negative, "negative"), (positive, "positive"))
    ]
    if stacks[0].shape != stacks[1].shape:
        raise DataError(
            f"The negative counts have shape {stacks[0].shape} and the positive ones "
            f"{stacks[1].shape}. Give both classes the same number of categories, with 0 where "
            "a class has no case."
        )
    return stacks


def count_tables(negative: ArrayLike, positive: ArrayLike, first_table: int = 0) -> Floats:
    """Stack both classes' counts along a new first axis. Messages number from `first_table`."""
    if np.ma.is_masked(negative) or np.ma.is_masked(positive):
        raise DataError("Some counts are masked. Give a number for each category, 0 for no case.")
    try:
        counts = np.array((negative, positive), dtype=np.float64)
    except (TypeError, ValueError):
        counts = np.array(count_stacks(negative, positive))
    valid = np.minimum(np.abs(np.rint(counts)), MAX_COUNT) == counts
    if np.count_nonzero(valid) < valid.size:
        place = np.argwhere(~valid)[0]
        value = counts[tuple(place)]
        place[1:2] += first_table
        fault = "is not a whole number"
        if np.isnan(value):
            fault = "is missing (NaN)"
        elif value < 0:
            fault = "is negative"
        elif value > MAX_COUNT:
            fault = f"is past the limit of {MAX_COUNT:g}"
        raise DataError(
            f"The count {value:g} at {('negative', 'positive')[place[0]]}{place[1:].tolist()} "
            f"{fault}. Give the number of cases in each category."
        )
    return counts


def numbers(values: ArrayLike, name: str) -> Floats:
    try:
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must be numbers, in rows of one length: {error}") from None


def fraction(value: Any, name: str) -> None:
    if not isinstance(value, int | float | np.number) or not 0 < value < 1:
        raise DataError(f"{name} is {value!r}; give a number above 0 and below 1.")


def probability(value: Any, name: str) -> None:
    """A fraction that people often give as a percentage."""
    if isinstance(value, int | float | np.number) and 1 < value < 100:
        raise DataError(
            f"{name} is {value:g}; give a number above 0 and below 1. For {value:g}%, give "
            f"{value / 100:g}."
        )
    fraction(value, name)


def positive_numbers(values: ArrayLike, name: str) -> Floats:
    array = numbers(values, name)
    valid = (array > 0) & (array < np.inf)
    if not valid.all():
        raise DataError(f"{name} is {listed(array[~valid])}; it must be positive and finite.")
    return array


def positive_number(value: Any, name: str) -> float:
    if (array := positive_numbers(value, name)).ndim:
        raise DataError(f"{name} has shape {array.shape}; give one number.")
    return float(array)


def flag(value: Any, name: str) -> None:
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise DataError(f"{name} is {value!r}; give True or False.")


def generators(rng: Any, count: int) -> list[np.random.Generator]:
    """Independent streams from one seed or generator."""
    try:
        return np.random.default_rng(rng).spawn(count)
    except (TypeError, ValueError):
        raise DataError(f"rng is {rng!r}; give a seed from 0 up, or a NumPy Generator.") from None


def whole_number(value: Any, name: str, least: int, most: int) -> None:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise DataError(f"{name} is {value!r}; give a whole number from {least} to {most:,}.")


def both_classes(n_negative: float, n_positive: float, where: str = "The data") -> None:
    if not (n_negative and n_positive):
        raise DataError(
            f"{where} hold {n_negative:.0f} negative and {n_positive:.0f} positive cases. "
            "An ROC curve needs both classes."
        )


def column(values: Any, name: str, length: int | None = None) -> NDArray[Any]:
    """One value per case."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise DataError(f"{name} must be a flat list with one value per case.") from None
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        array = np.asarray(values, dtype=object)  # or NaN among labels would become "nan"
    if array.ndim != 1:
        raise DataError(f"{name} has shape {array.shape}; give a flat list, one value per case.")
    if length is not None and len(array) != length:
        raise DataError(
            f"{name} has length {len(array)} but truth has length {length}. "
            "Give one value per case."
        )
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), array)
    return array


def aligned(columns: Iterable[Any]) -> None:
    """Columns are matched by position, which is wrong for pandas Series in different orders."""
    indexes = [c.index for c in columns if hasattr(c, "iloc")]
    if any(not index.equals(indexes[0]) for index in indexes[1:]):
        raise DataError(
            "The pandas Series have different indexes, so their rows may not correspond. "
            "Take them from one frame, or pass .to_numpy() to match them by position."
        )


def axis_labels(negative: Any, positive: Any, axis: int, labels: Any) -> Any:
    """The labels along one axis of counts, taken from pandas where it has them.

    `crosstab` and `value_counts` drop unused ratings, and sort by name or by frequency.
    """
    axes = [counts.axes[axis] for counts in (negative, positive) if hasattr(counts, "iloc")]
    if not axes:
        return labels
    texts = list(map(label_text, axes[0]))
    try:
        numeric, rising = True, all(np.diff(np.array(texts, dtype=np.float64)) > 0)
    except ValueError:
        numeric = False
        rising = getattr(axes[0], "ordered", False) and axes[0].is_monotonic_increasing
    stated = labels is not None and texts == list(map(label_text, labels))
    if not (axes[0].equals(axes[-1]) and (rising or stated)):
        raise DataError(
            f"The counts are labelled {listed(axes[0])} and {listed(axes[-1])}, which do not show "
            "one rising scale. Apply .reindex(ratings, fill_value=0) to both, with every rating "
            "from the lowest up and no total; if the ratings are words, pass them as labels= too."
        )
    return texts if labels is None and (axes[0].name or not numeric) else labels


def missing(values: NDArray[Any]) -> Booleans:
    if values.dtype.kind == "O":
        import pandas as pd

        return np.asarray(pd.isna(values))
    return np.isnan(values) if values.dtype.kind in "fmM" else np.zeros(len(values), dtype=bool)


def complete(absent: Booleans, name: str) -> None:
    if absent.any():
        raise DataError(
            f"{name} is missing (NaN) at position {listed(np.flatnonzero(absent), 5)}. "
            "Fill it in, or leave the case out yourself."
        )


def filled(values: Any, name: str, length: int | None = None) -> NDArray[Any]:
    """One value per case, with none missing."""
    complete(missing(array := column(values, name, length)), name)
    return array


def factorize(values: NDArray[Any]) -> tuple[Integers, NDArray[Any]]:
    """Each value's number among the distinct values, and those values."""
    if values.dtype.kind in "biuf":
        distinct, codes = np.unique(values, return_inverse=True)
        return codes, distinct
    import pandas as pd

    return pd.factorize(values)


def label_text(label: Any) -> str:
    """A label as people write it: 4 and 4.0 are both "4"."""
    if isinstance(label, float | np.floating):
        return str(label).removesuffix(".0")
    return str(label).strip()


def folded(label: Any) -> str:
    """A label without the letter case, spacing and closing full stop in which typists differ."""
    text = unicodedata.normalize("NFKC", label_text(label)).casefold().replace("−", "-")
    return re.sub(r"[\s_]|\.0?$", "", text)


def spelled_as(text: str, choices: Iterable[Any]) -> list[Any]:
    """The choice written so, or else the only one that differs just in letter case or spacing."""
    alike = [choice for choice in choices if folded(choice) == folded(text)]
    return alike if len(alike) == 1 else [choice for choice in alike if label_text(choice) == text]


def positive_cases(truth: Any, positive: Any = None) -> Booleans:
    """Which cases are positive. The label is inferred only where it cannot be mistaken."""
    values = filled(truth, "truth")
    if positive is None and values.dtype.kind in "biuf" and ((values == 0) | (values == 1)).all():
        is_positive = values == 1
    else:
        codes, found = factorize(values)
        if (size := len(set(map(folded, found)))) != 2:
            raise DataError(
                f"truth has {f'{size} values' if size > 1 else 'one class only'}: {listed(found)}. "
                "It must have two. Recode it, or give bml.read lists in positive= and negative=."
            )
        words = truth_words(found, [] if positive is None else [positive])
        is_positive = np.array([words[folded(label)] for label in found])[codes]
    n_positive = int(np.count_nonzero(is_positive))
    both_classes(len(values) - n_positive, n_positive)
    return is_positive


def truth_words(
    labels: Iterable[Any], positive: Iterable[Any] = (), negative: Iterable[Any] = ()
) -> dict[str, bool]:
    """Whether each label, folded, is positive. A class of one label need not be named."""
    found = {folded(label): label for label in labels}
    named = [_labels_named(given, found) for given in (negative, positive)]
    plain = next((words for words in PLAIN_WORDS if found.keys() <= words.keys()), {})
    words = dict.fromkeys(named[0], False) | dict.fromkeys(named[1], True) or plain
    rest = [word for word in found if word not in words]
    if not words:
        raise DataError(
            f"Which truth label is positive? Found {listed(found.values())}. "
            "Name it with positive= (--positive)."
        )
    if both := set(named[0]) & set(named[1]):
        raise DataError(f"{listed(both)} is named as negative and as positive. Give it one class.")
    if not all(named) and (absent := words.keys() - found.keys() - plain.keys()):
        raise DataError(f"The label {listed(absent)} is not in truth: {listed(found.values())}.")
    if len(rest) > (not all(named)):
        raise DataError(
            f"The truth {listed(found[word] for word in rest)} is in neither class. List every "
            "label in positive= (--positive) or in negative= (--negative)."
        )
    return words | dict.fromkeys(rest, not named[1])


def _labels_named(given: Iterable[Any], found: Container[str]) -> list[str]:
    """Commas separate labels, unless a label has them. True and 1 name each other."""
    words = [
        w for text in map(folded, given) for w in ([text] if text in found else text.split(","))
    ]
    return [_SYNONYMS[w] if w not in found and _SYNONYMS.get(w, w) in found else w for w in words]


def identify(
    truth: Booleans, case_ids: Any, cluster: Any
) -> tuple[NDArray[Any] | None, Integers | None]:
    """Check the case ids, and number the clusters."""
    clusters = None if cluster is None else factorize(filled(cluster, "cluster", len(truth)))[0]
    if case_ids is None:
        return None, clusters
    ids = filled(case_ids, "case_ids", len(truth)).copy()
    codes, distinct = factorize(ids)
    if len(distinct) == len(ids):
        return ids, clusters
    first = np.unique(codes, return_index=True)[1][codes]
    # An id that is itself the cluster is a patient, whose lesions may differ in truth.
    faults = {
        "has two truths, negative and positive. Correct the truth, or give different cases "
        "different ids": (truth != truth[first])
        & (clusters is None or clusters.max() + 1 != len(distinct)),
        "is in two clusters. Give each case one cluster": clusters is not None
        and clusters != clusters[first],
        "appears more than once, and repeats are not independent. Name the clusters with cluster= "
        "(--cluster), or give each case one row": clusters is None and first < np.arange(len(ids)),
    }
    for fault, wrong in faults.items():
        if np.any(wrong):
            raise DataError(f"Case {listed(dict.fromkeys(ids[wrong]), 5)} {fault}.")
    return ids, clusters
