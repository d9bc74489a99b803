"""What a column's name says. Letter case, punctuation and remarks in brackets do not matter."""

import re
from collections.abc import Sequence
from functools import lru_cache

from binormal_ml.data.checks import folded

_ID = r"( ?(u?id|idx|no|nr|num|number|name|code|path))?"
_PARTS = r"lesion|nodule|image|img|slice|sample|specimen|exam|scan|series|study|accession|file"
_PERSONS = r"patient|pat|subject|subj|participant|person|mrn"
_SCORES = r"ratings?|scores?|conf(idence)?|certainty|prob(a|ability)?|risk|logit|bi ?rads"
_CLASS = r"(actually |number of |n ?)?({})( ?(s|cases|count))?"


def _containing(words: str) -> str:
    return rf"(.* )?({words})( .*)?"


# Each pattern must match the whole name. A meaning with "?" counts if no name states the role.
_MEANINGS = {
    "truth": r"(ground ?)?truth( ?(state|label))?|gt|true ?(state|class|label)|y ?true|"
    r"(gold|reference) ?standard",
    "truth?": r"label|class|diagnosis|status|disease(d| ?status)?|outcome|actual|reference|gold|"
    r"target|(histo)?pathology|histology|biopsy|y",
    "rating": r"ratings?|scores?|y ?score",
    "rating?": r"confidence|(y |pred(icted)? )?prob(a|ability)?|value|result|prediction|bi ?rads|"
    r"category",
    "reader": rf"(reader|observer|rater){_ID}",
    "reader?": rf"(radiologist|reviewer){_ID}",
    "condition": rf"(modality|condition){_ID}",
    "condition?": rf"(treatment|test|method|model){_ID}",
    "cluster": rf"cluster{_ID}",
    "case": rf"case{_ID}",
    "case?": rf"(?!site|cent|reader|observer|rater|modality|trial|block)(.* )?(u?id|idx|no|nr)|"
    rf"number|index|(hospital|serial) number|(record|{_PERSONS}|{_PARTS}){_ID}",
    "count": r"counts?|freq(uency)?|(n ?|number ?of ?)cases",
    "count?": r"n|cases",
    "negative": _CLASS.format(
        "neg(ative)?|normal|non ?diseased|healthy|benign|control|absent|noise"
    ),
    "positive": _CLASS.format("pos(itive)?|abnormal|malignant|present|signal|cancer|diseased?"),
    # The rest give no role. They decide which questions are asked.
    "call?": r"label|class|diagnosis|status",
    "confidence": _containing("conf(idence)?|certainty"),
    "score": _containing(_SCORES),
    "part": rf"({_PARTS}).*",
    "observer": rf"(subject|subj|participant){_ID}",
    "split": _containing("split|subset|partition"),
    "description": rf"(?!{_containing(_SCORES)}$)(years?( .*)?|name|fold|trial{_ID}|block{_ID}|"
    + _containing(
        "age|sex|gender|race|ethnicity|site|cent(er|re)|hospital$|date|dob|birth|experience|type|"
        "notes?|remarks?|comments?|description"
    )
    + ")",
    "description?": r"time|rt|"
    + _containing("size|diameter|weight|height|bmi|duration|density|stage|group|batch"),
    "sum": _containing("totals?|sum|mean|average|overall|all"),
    "unrated": _containing("not (read|rated|done|assessed)|unread|unrated|unknown|missing"),
}
_ABBREVIATION = re.compile(r"([A-Z]|[A-Z]{2,}[-\da-z]*)([ _-][A-Z\d]+)*\s*(\(.*\)|\[.*\])?")
_READER = re.compile(
    r"(?i:reader|observer|rater|radiologist)([ _.-]*(\d+|[A-Z](?![A-Za-z]))|[ _.-]+[a-z](?![a-z]))"
    r"|(?i:(?<![a-z])(r|rad|obs)[ _.-]?\d+)"
)


def words(name: str) -> list[str]:
    """The words and numbers in a name: "readerID" has two, and so has "R1"."""
    bare = re.sub(r"\([^()]*\)|\[[^][]*\]|(?<=[a-z])(?=[A-Z])", " ", name[:100])
    return re.findall(r"\d+|[^\W\d_]+", bare.casefold())


@lru_cache(maxsize=16384)
def meanings(name: str) -> frozenset[str]:
    text = " ".join(words(name))
    return frozenset(key for key, pattern in _MEANINGS.items() if re.fullmatch(pattern, text))


def says(name: str, meaning: str) -> bool:
    """Whether a name has this meaning, or one of several with spaces between them."""
    return not meanings(name).isdisjoint(meaning.split())


def is_unnamed(name: str) -> bool:
    """A blank or repeated heading, or a number, which may be a row of data."""
    return bool(re.search(r"\(column \d+\)$|^Unnamed: |^[-\d.,]+$", name))


def is_abbreviation(name: str) -> bool:
    """As CT, SUVmax, APACHE II and a reader's name are."""
    return bool(_ABBREVIATION.fullmatch(name[:100]) or _READER.search(name))


def are_a_series(names: Sequence[str]) -> bool:
    """Whether the names start alike or end alike, as "test 1" and "test 2" do."""
    parts = [words(name) for name in names]
    return min(map(len, parts)) > 1 and any(len({p[end] for p in parts}) == 1 for end in (0, -1))


def readers_and_conditions(names: Sequence[str]) -> list[tuple[str, str]] | None:
    """The (condition, reader) of each column, where headings such as R1_CT name several readers.

    A column that names no reader is both, as an algorithm is.
    """
    spelling: dict[str, str] = {}
    cells = []
    for name in names:
        if found := _READER.search(name):
            rest = name.replace(found[0], " ", 1).strip(" _.-:,()") or "ratings"
            cells.append((rest, spelling.setdefault(folded(found[0]), found[0])))
        else:
            cells.append((name, name))
    return cells if len(spelling) > 1 and len(set(cells)) == len(cells) else None
