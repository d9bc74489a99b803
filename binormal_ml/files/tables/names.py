"""What a column's name suggests."""

import re
from functools import lru_cache

# For each role, the names that state it, then names that may mean it or something else.
NAMES = {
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
STATES, HINTS = 0, 1
_ID_ENDING = re.compile(r"(?<=.)(id|no|nr|num|number|name)$")
_CLASS_PADDING = re.compile(r"^(actually|numberof|n(?=neg|pos))|(s|cases|count)$")
_PART = re.compile(r"\d{1,4}|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_REMARK = r"\([^()]*\)|\[[^][]*\]"
_ABBREVIATION = re.compile(rf"([A-Z]|[A-Z]{{2,5}}[-\da-z]*)\s*({_REMARK})?")
_DESCRIBES = re.compile(
    r"\b(age|sex|gender|weight|height|bmi|race|ethnicity|site|cent(er|re)|hospital|year|dob|"
    r"group|arm|fold|batch|visit|session|stage|size|diameter|duration|"
    r"notes?|remarks?|comments?|description|name|date|time)\b"
)
_IDENTIFIES = re.compile(
    r"\b(id|no|nr|num|number|index|row|mrn|accession|record|code|study|exam|lesion|patient|"
    r"subject|case)\b"
)


def key(name: str) -> str:
    """A name without its letter case, punctuation or bracketed remark."""
    return re.sub(rf"{_REMARK}|[\W_]", "", name[:100].casefold())


def _words(name: str) -> str:
    return re.sub(rf"{_REMARK}|(?<=[a-z])(?=[A-Z])|[\d_]", " ", name[:100]).casefold()


def suggests_description(name: str) -> bool:
    return bool(_DESCRIBES.search(_words(name)))


def suggests_covariate(name: str) -> bool:
    return suggests_description(name) or bool(_IDENTIFIES.search(_words(name)))


@lru_cache(maxsize=16384)
def tier(name: str, role: str) -> int | None:
    """Whether a name states a role, hints at it or does neither."""
    forms = {key(name)}
    if role in ("case", "reader", "condition", "cluster"):
        forms.add(_ID_ENDING.sub("", key(name)))
    elif role in ("negative", "positive"):
        forms.add(_CLASS_PADDING.sub("", key(name)))
    return next((i for i, names in enumerate(NAMES[role]) if forms & set(names.split())), None)


@lru_cache(maxsize=16384)
def suggested_roles(name: str) -> frozenset[str]:
    return frozenset(role for role in NAMES if tier(name, role) is not None)


def in_series(first: str, second: str) -> bool:
    """Whether two names differ in one part alone, as R1 and R2 do, or "CT score" and "MR score"."""
    parts = [_PART.findall(name[:100]) for name in (first, second)]
    if len(parts[0]) == len(parts[1]) == 1:
        return len(first) == len(second) == 1 and abs(ord(first) - ord(second)) == 1
    differing = sum(one != other for one, other in zip(*parts, strict=False))
    return len(parts[0]) == len(parts[1]) and differing == 1


def named_alike(first: str, second: str) -> bool:
    """Whether two names are of a series, or are both abbreviations, as CT and SUVmax are."""
    abbreviated = all(_ABBREVIATION.fullmatch(name[:100]) for name in (first, second))
    return abbreviated or in_series(first, second)
