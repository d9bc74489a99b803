"""What the user's options and a column's name say of it, and how a message writes an option.

In a name, letter case, punctuation and remarks in brackets do not matter.
"""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from binormal_ml.data.checks import folded, listed, spelled_as
from binormal_ml.errors import DataError
from binormal_ml.files.values import texts

_ID = r"( ?(u?id|idx|index|no|nr|num|number|name|code|path)){0,2}"
_PARTS = r"lesion|nodule|image|img|sli[cd]e|sample|specimen|exam|scan|series|study|accession|file"
_PERSONS = r"patient|pat|subject|subj|participant|person|mrn"
_SCORES = r"ratings?|scores?|conf(idence)?|certainty|prob(s|a|ability)?|preds?|risk|logit|bi ?rads"
_READERS = (
    "reader|observer|rater|radiologist|pathologist|reviewer|annotator|expert|doctor|physician|"
    "clinician|resident|junior|senior"
)
_CLASS = r"(actually |number of |n ?)?({})( ?(s|cases|count))?"


def _containing(words: str) -> str:
    return rf"(.* )?({words})( .*)?"


# Each pattern must match the whole name. A meaning with "?" counts if no name states the role.
_MEANINGS = {
    "truth": r"(ground ?)?truth( ?(state|label))?|gt( label)?|true ?(state|class|label)|y ?true|"
    r"(gold|reference) ?standard",
    "truth?": r"labels?|class|diagnosis|status|disease(d| ?status)?|outcome|actual|reference|gold|"
    r"targets?|(histo)?pathology|histology|biopsy|y( test)?",
    "rating": r"ratings?|scores?|y ?score",
    "rating?": r"confidence|(y )?(pred(icted)? )?prob(s|a|ability)?|value|result|predictions?|"
    r"bi ?rads|category",
    "reader": rf"(reader|observer|rater){_ID}",
    "reader?": rf"(radiologist|reviewer|annotator){_ID}",
    "condition": rf"(modality|condition){_ID}",
    "condition?": rf"(treatment|test|method|model){_ID}",
    "cluster": rf"cluster{_ID}",
    "case": rf"case{_ID}",
    "case?": r"(?!site|cent|reader|observer|rater|modality|trial|block|pred|prob)"
    rf"(.* )?(u?id|idx|no|nr)|number|index|path|(hospital|serial) number|"
    rf"(record|{_PERSONS}|{_PARTS}){_ID}",
    "count": r"counts?|freq(uency)?|(n ?|number ?of ?)cases",
    "count?": r"n|cases",
    "negative": _CLASS.format(
        "neg(ative)?|normal|non ?diseased|healthy|benign|control|absent|noise"
    ),
    "positive": _CLASS.format("pos(itive)?|abnormal|malignant|present|signal|cancer|diseased?"),
    # The rest give no role. They decide which questions are asked.
    "call?": r"labels?|class|diagnosis|status",
    "answer": _containing("answers?|resp(onses?)?|calls?|decisions?|choices?"),
    "confidence": _containing("conf(idence)?|certainty"),
    "score": _containing(_SCORES),
    "panel": _containing(rf"({_READERS}|r|rdr?|rad|obs|dr) (\d+|[a-z])"),
    "part": rf"index|({_PARTS}).*",
    "observer": rf"(subject|subj|participant){_ID}",
    "split": _containing("split|subset|partition") + "|(data ?)?set",
    "description": rf"(?!{_containing(_SCORES)}$)(years?( .*)?|name|fold|resample|"
    + rf"(n )?(trial|block){_ID}|row ?(names?)?|obs|unnamed 0|.+ type( .*)?|type .+|"
    + _containing(
        "age|sex|gender|race|ethnicity|site|cent(er|re)|hospital$|date|dob|birth|experience|"
        "notes?|remarks?|comments?|description"
    )
    + ")",
    "description?": r"(reading |response |reaction )?time|rt( .*)?|seconds|visit|session|seed|type|"
    + _containing("size|diameter|weight|height|bmi|duration|density|stage|group|batch"),
    "measure": _containing(
        "pressure|[sd]?bp|rate|hr|pulse|temp(erature)?|level|volume|length|thickness|area|count|"
        "dose|days|weeks|months|years|time|glucose|insulin|chol(esterol)?|income|amount"
    ),
    "sum": _containing("totals?|sum|mean|average|overall|all"),
    "unrated": _containing("not (read|rated|done|assessed)|unread|unrated|unknown|missing"),
}
_ABBREVIATION = re.compile(r"([A-Z]|[A-Z]{2,}[-\da-z]*)([ _-][A-Z\d]+)*\s*(\(.*\)|\[.*\])?")
_READER = re.compile(
    rf"(?i:{_READERS})([ _.#-]*(\d+|[A-Z](?![A-Za-z]))|[ _.-]+[a-z](?![a-z]))"
    r"|\bDr[ _.]+[A-Z][^\W_]*"
    r"|((?<![A-Za-z])|(?<=[a-z])(?=R))(?i:r|rdr?|rad|obs|dr)[ _.-]?\d+"
)
_OPTIONS = {"reader": "reader_column", "condition": "condition_column"}


@dataclass(frozen=True)
class Options:
    """`bml.read` describes each."""

    #: The columns named for each role. An empty list says that there is none.
    columns: Mapping[str, list[str]]
    positive: list[str]
    negative: list[str]
    #: The positive values of each column of calls.
    calls: list[list[str]]
    where: Mapping[str, Any]
    #: What stands for no rating. "" among them says that nothing else does.
    missing: list[str]
    higher_is_positive: Any
    order: Any
    decimal: str | None
    skip_unrated: bool
    tie_at_limit: bool
    highest_mark: bool

    def order_for(self, condition: str) -> list[str]:
        order = self.order.get(condition) if isinstance(self.order, dict) else self.order
        return texts(order.split(",") if isinstance(order, str) else order)

    @property
    def ordered_labels(self) -> list[str]:
        """The labels of every order, whichever its condition."""
        conditions = self.order if isinstance(self.order, dict) else [""]
        return [label for condition in conditions for label in self.order_for(condition)]

    def meanings(self, name: str) -> frozenset[str]:
        """The role for which a column was named, or else what its name says."""
        named = (role for role, names in self.columns.items() if spelled_as(name, names))
        return frozenset(named) or meanings(name)

    def find(self, names: Sequence[str], role: str) -> list[str]:
        """The columns named for a role, or else those whose names best suggest it."""
        if role in self.columns:
            return [column_named(given, names, role) for given in self.columns[role]]
        stated = [name for name in names if role in self.meanings(name)]
        return stated or [name for name in names if f"{role}?" in self.meanings(name)]


def column_named(given: str, names: Sequence[str], role: str) -> str:
    if found := spelled_as(str(given), names):
        return str(found[0])
    raise DataError(
        f"{option(role)} names {given!r}, but the columns are {listed(names, 40)}. Name one."
    )


def option(name: str, value: Any = None) -> str:
    """An option as Python and the command line take it: case='exam' (--case exam)."""
    name = _OPTIONS.get(name, name)
    flag = "--" + name.replace("_", "-")
    if value is None or value is True:
        return f"{name}={value or ''} ({flag})"
    given = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else texts(value)
    given = [",".join(given)] if name == "order" else given
    return f"{name}={value!r} ({' '.join(f'{flag} {shlex.quote(word)}' for word in given)})"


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


def saying(names: Iterable[str], meaning: str) -> list[str]:
    return [name for name in names if says(name, meaning)]


def is_unnamed(name: str) -> bool:
    """A blank or repeated heading, or a number, which may be a row of data."""
    return bool(re.search(r"\(column \d+\)$|^Unnamed: |^[-\d.,]+$", name))


def is_abbreviation(name: str) -> bool:
    """As CT, SUVmax, APACHE II and a reader's name are."""
    return bool(_ABBREVIATION.fullmatch(name[:100]) or _READER.search(name))


def are_a_series(names: Sequence[str]) -> bool:
    """Whether the names start alike or end alike, as "test 1" and "test 2" do."""
    parts = list(map(words, names))
    return min(map(len, parts)) > 1 and any(len({p[end] for p in parts}) == 1 for end in (0, -1))


def readers_and_conditions(names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The (condition, reader) of each column, if headings such as R1_CT name several readers.

    A column that names no reader is both, as an algorithm is.
    """
    spelling: dict[str, str] = {}
    cells = {name: (name, name) for name in names}
    for name in names:
        if found := _READER.search(name):
            rest = " ".join(name.replace(found[0], " ", 1).split()).strip(" _.-:,()") or "ratings"
            rest, reader = (spelling.setdefault(folded(part), part) for part in (rest, found[0]))
            cells[name] = rest, reader
    readers = {reader for condition, reader in cells.values() if reader != condition}
    return cells if len(readers) > 1 and len(set(cells.values())) == len(cells) else {}
