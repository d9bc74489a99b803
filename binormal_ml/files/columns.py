"""Which column holds what: by the options, the names and the kinds of cell, and by nothing else.

Whatever these leave open is asked, in one message.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from binormal_ml.arrays import Integers
from binormal_ml.data import checks
from binormal_ml.data.checks import folded, listed
from binormal_ml.errors import DataError
from binormal_ml.files import names
from binormal_ml.files.names import Options, option, saying, says
from binormal_ml.files.table import Roles, Table, constant_within, first_rows, n_distinct
from binormal_ml.files.values import SHORT_SCALE, texts

#: How a message of questions ends.
ANSWER = "Add your answers to the call or the command."
_MOST_SHOWN = 60
_DATE = re.compile(r"\d{4}-\d\d-\d\d\b|\d\d?([-/.])\d\d?\1\d{4}\b")
_ROLES = ("truth", "rating", "call", "case", "reader", "condition", "cluster", "count")
_NO_TRUTH = (
    "Name any other column with truth= (--truth). If the truth is kept apart, give truth_file= "
    "(--truth-file) or truth_sheet= (--truth-sheet).",
    "If each class has a column of its own scores, put them in one, with a column for the truth. "
    "If the first line holds data, add a line of column names.",
    "For counts, use one row per category, with the columns rating, negative and positive, and "
    "reader or condition if there are several. Or name such columns with rating= (--rating), "
    "positive= (--positive), and negative= (--negative) or, for totals, count= (--count).",
)


def assign(table: Table, options: Options) -> Roles:
    """The column for each role that the table has; "rating" and "call" may have several."""
    columns = _Columns(table, options)
    roles = columns.roles
    named = Counter(name for role in roles if role != "cluster" for name in roles[role])
    if twice := [name for name, uses in named.items() if uses > 1]:
        raise DataError(f"The column {listed(twice)} is named twice in the options.")
    columns.find_truth()
    columns.find_ids()
    columns.find_ratings()
    if roles["count"] and (roles["case"] or roles["cluster"]):
        raise DataError("A table of counts has no case ids or clusters. Drop one of the two.")
    if not (roles["count"] or options.columns.get("case") == []):
        columns.check_independence()
    if questions := columns.questions:
        role_of = {name: role for role in roles for name in roles[role]}
        columns.ask(
            "More is needed to read this table. Its columns are:",
            (
                f"{name!r} ({role_of.get(name, 'no role')}): {table[name].summary()}"
                for name in table.names
            ),
        )
        raise DataError("\n".join([questions.pop(), *questions, ANSWER]))
    return {role: roles[role] for role in _ROLES if roles[role]}


class _Columns:
    """The roles given so far, and the questions that they leave."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options, self.named = table, options, options.columns
        self.roles = defaultdict(list, {r: options.find(table.names, r) for r in self.named})
        self.questions: list[str] = []
        # Where one of several columns is the truth, the others may be calls or tests.
        self.rivals: list[str] = []

    def ask(self, question: str, answers: Iterable[str]) -> None:
        shown = list(islice(answers, _MOST_SHOWN + 1))
        shown[_MOST_SHOWN:] = ["and more"] * (len(shown) > _MOST_SHOWN)
        self.questions.append("\n  ".join([question, *shown]))

    def spare(self, unless: str = "") -> list[str]:
        """The columns that no role or option uses, less those whose names say one of these."""
        unused = self.table.unused(self.roles | {"where": list(self.options.where)})
        return [name for name in unused if not says(name, unless)]

    def by_name(self, role: str) -> list[str]:
        """The columns whose names best suggest a role. Only ratings are fractions."""
        if role in self.named:
            return self.roles[role]
        free = [
            name
            for name in saying(self.table.unused(self.roles), f"{role} {role}?")
            if (role in ("truth", "cluster") or name not in self.table.joined)
            and (role == "rating" or self.table[name].kind != "fraction")
        ]
        return self.options.find(free, role)

    def is_call(self, name: str) -> bool:
        """Whether a column holds no and yes, or the truth's own words."""
        column = self.table[name]
        own = {folded(x): True for t in self.roles["truth"] for x in self.table[t].labels[:99]}
        return column.size <= SHORT_SCALE and bool(column.as_calls(own, self.options.missing))

    def two_valued(self, unless: str) -> list[str]:
        """The spare columns that hold two words, or two codes such as 0 and 1, or 1 and 2."""
        return [
            name
            for name in self.spare(f"description case? split reader {unless}")
            if name not in self.table.joined
            and (column := self.table[name]).size == 2
            and (column.kind == "text" or set(column.labels) < {-1, 0, 1, 2})
        ]

    def find_truth(self) -> None:
        table, found = self.table, self.by_name("truth")
        found = [name for name in found if table[name].size > 1] or found
        rivals = []
        if not found:
            rivals = self.two_valued("score rating? panel")
        elif "truth" not in self.named and not says(found[0], "truth"):
            # A "label" or a "diagnosis" may be a reader's call, and so may the truth's own words.
            words = set(table[found[0]].labels)
            rivals = [
                name
                for name in self.two_valued("confidence rating rating? panel condition condition?")
                if says(found[0], "call?")
                or (set(table[name].labels) == words and not self.is_call(name))
            ]
        if len(found) == 1 and not set(rivals) - set(found):
            self.roles["truth"] = found
            # Counts may have a row of sums, whose label is in neither class.
            if not self.by_name("count") and (problem := self.classes(found[0]))[0]:
                self.ask(*problem)
            return
        self.roles["perhaps the truth"] = either = [n for n in table.names if n in found + rivals]
        self.rivals = either * (len(either) > 1)
        answers = [
            option("truth", name) + (classes and f" with {classes}")
            for name in either
            for classes in self.classes(name)[1]
        ]
        self.ask(
            "Which column holds the reference standard, and not a reader's or a model's call?",
            [*answers, *(() if found else _NO_TRUTH)],
        )

    def classes(self, name: str) -> tuple[str, list[str]]:
        """What is unclear about a truth's labels, if anything, and the answers."""
        column, options = self.table[name], self.options
        try:
            checks.truth_words(column.labels[:1000], options.positive, options.negative)
        except DataError as error:
            if column.classes.max() < 2:
                spelled = {folded(label): label for label in texts(column.labels)}
                return str(error), [option("positive", label) for label in spelled.values()]
            rarest = np.bincount(column.codes + 1)[1:].argmin()
            return str(error), [
                f"{option('positive')} and {option('negative')}, each with a list of labels. The "
                f"rarest, {listed(column.labels[[rarest]])}, is first on "
                f"{self.table.place(np.argmax(column.codes == rarest))}; correct any slip. If a "
                f"label means that the truth is unknown, list the others in {option('where')}."
            ]
        return "", [""]

    def find_ids(self) -> None:
        table, roles = self.table, self.roles
        ids = self.by_name("case")
        if "case" not in self.named:
            ids = [n for n in ids if not (roles["count"] or (self.is_call(n) and len(table) > 8))]
        repeats = any(table[name].size < len(table) for name in ids)
        scored = saying(table.names, "score rating?")
        for role in ("cluster", "reader", "condition"):
            found = self.by_name(role)
            if not (role == "cluster" or role in self.named or repeats):
                # With one row per case, "radiologist" may head ratings, and "treatment" a therapy.
                worded = [
                    n for n in found if scored or (table[n].kind == "text" and not self.is_call(n))
                ]
                found = saying(worded, role) if ids else saying(found, role) or worded
            if len(found) > 1:
                self.ask(f"Which column names the {role}s?", (option(role, n) for n in found))
            roles[role] = found[:1]
        if "case" not in self.named:
            ids = [name for name in ids if name not in roles["reader"] + roles["condition"]]
            if not saying(ids, "case"):
                ids += saying(roles["cluster"], "case case?")
            # The ids that best tell one reader's rows apart, and of those, the most often shared.
            if len(ids) > 1:
                cell = table.keys(roles)
                ids.sort(key=lambda n: (-n_distinct(cell, table[n].codes), table[n].size))
            roles["case"] = ids[:1]

    def find_ratings(self) -> None:
        roles, best = self.roles, self.by_name("rating")
        named = bool(roles["rating"])
        found = best if named or saying(best, "rating") else self.candidates()
        if "count" not in self.named:
            roles["count"] = self.find_count(found)
        found = [name for name in found if name not in roles["count"]]
        calls = []
        if not (named or roles["call"]) and any(map(self.may_be_confidence, found)):
            calls = self.two_valued("confidence" + " truth?" * ("truth" in self.named))
            # Beside yes and no, a third value may say that no call was made.
            calls += [n for n in saying(self.spare(), "answer") if self.table[n].size == 3]
            calls += self.rivals
        # Yes or no beside a probability is that probability, cut at a threshold.
        if len(best) == 1 and all(map(self.is_call, {*found} - {*best})):
            found = best
        if calls or not (named or self.are_tests(found)):
            return self.ask_about_ratings(found or self.spare(), calls)
        roles["rating"] = found
        if roles["call"] and len(roles["call"]) != len(found):
            raise DataError(f"Give {option('call')} one column for each of {listed(found)}.")
        headed = {} if roles["reader"] else names.readers_and_conditions(found)
        if roles["condition"] and len(found) > 1 and len(dict(headed.values())) != 1:
            self.ask(
                f"{roles['condition'][0]!r} names conditions, so which one column holds their "
                "ratings? For a column per reader, head them 'reader 1', 'reader 2' and so on.",
                [*(option("rating", name) for name in found), option("condition", "")],
            )

    def may_be_confidence(self, name: str) -> bool:
        """A classifier's probability for the class that it calls is never below one half."""
        column = self.table[name]
        return says(name, "confidence") or (
            column.kind == "fraction"
            and column.size > SHORT_SCALE
            and not (np.abs(column.numbers[:1000] - 0.75) > 0.25).any()
        )

    def candidates(self) -> list[str]:
        """The spare columns that could be ratings: numbers, calls, and labels with an order."""
        return [
            name
            for name in self.spare("description truth cluster") + self.rivals
            # R and pandas write row names in a first column that has no heading.
            if name not in (*self.table.joined, "(column 1)")
            and (
                (column := self.table[name]).kind == "fraction"
                or not says(name, "truth?" if self.is_call(name) else "truth? case case?")
            )
            and (
                column.kind != "text"
                or says(name, "rating?")
                or column.stated_order
                or self.is_call(name)
                or column.among(self.options.ordered_labels).any()
            )
        ]

    def are_tests(self, found: list[str]) -> bool:
        """Whether the names and kinds leave no doubt that each of these columns is a test."""
        table = self.table
        if any(map(names.is_unnamed, found)) or saying(found, "reader condition"):
            return False
        whole = [name for name in found if table[name].kind == "whole"]
        # Whole numbers that never repeat may be the ids that the table lacks.
        ids = [] if self.roles["case"] else [n for n in whole if table[n].size == len(table)]
        if len(found) < 2:
            is_id = ids and not saying(ids, "score rating?") and self.spare("description") != ids
            return bool(found) and not is_id
        # Where headings name readers, the rest of each must name a modality or an algorithm.
        if headed := names.readers_and_conditions(found):
            own = [name for name, (rest, reader) in headed.items() if rest == reader]
            return not (
                saying(dict(headed.values()), "sum description description?")
                or len(set(map(self.is_call, headed.keys() - own))) > 1
                or not all(names.is_abbreviation(n) or says(n, "score condition?") for n in own)
            )
        if saying(found, "sum rating rating? reader? condition?") or (
            not whole and self.are_class_scores(found)
        ):
            return False
        if len(set(map(self.is_call, found))) > 1 or saying(found, "description?"):
            return False
        if names.are_a_series(found):
            return True
        if ids:
            return False
        # Beside CT, whole numbers under a word are as likely a code or an age in any language.
        worded = [name for name in found if not names.is_abbreviation(name)]
        return not worded or (len(found) == 2 and (worded == found or worded[0] not in whole))

    def are_class_scores(self, found: list[str]) -> bool:
        """Whether a classifier's columns are one for each class, as prob_0 and prob_1 are."""
        endings = {word for name in found for word in names.words(name)[-1:]}
        truths = (set(map(folded, self.table[t].labels)) for t in self.roles["truth"])
        total = sum(self.table[name].numbers[:1000] for name in found)
        return any(map(endings.issuperset, truths)) or np.allclose(total, 1, atol=0.02)

    def ask_about_ratings(self, found: list[str], calls: list[str]) -> None:
        # The columns of several readers are offered together.
        headed, groups = names.readers_and_conditions(found + calls), defaultdict(list)
        for name in found:
            groups[headed.get(name, [name])[0]].append(name)
        alike = [
            name
            for name in filter(names.is_abbreviation, found)
            if not (name.endswith("ID") or self.is_call(name))
        ]
        together = len(alike) > 1 and not (headed or self.are_class_scores(alike))
        answers = [option("rating", alike)] * together
        for group in groups.values():
            name, column = group[0], self.table[group[0]]
            plain = option("rating", group if group[1:] else name)
            if self.may_be_confidence(name):
                answers += [
                    f"If it is confidence in a call: {plain} with {option('call', {call: label})}"
                    for call in ([] if group[1:] else calls)
                    for label in self.positive_calls(call)
                ] or [f"If it is confidence in a call, add {option('call')} for each column."]
                answers.append(f"If it runs from surely negative to surely positive: {plain}")
            elif column.kind != "text" or self.is_call(name):
                answers.append(plain)
            elif column.size <= SHORT_SCALE:
                answers.append(f"{plain}, and its labels, lowest first, in {option('order')}")
        self.ask(
            "Which columns hold ratings? Name each test to be compared. Of one probability per "
            "class, name the positive class's.",
            answers,
        )

    def positive_calls(self, name: str) -> Sequence[str]:
        """The values of a column of calls that may be the positive one."""
        column = self.table[name]
        if known := column.as_calls({}, []):
            return known[1][1:]
        return texts(list({*column.labels} & {*self.options.positive} or column.labels))

    def find_count(self, rated: list[str]) -> list[str]:
        """In a table of counts, each class lists each category once."""
        table, has_ids = self.table, self.roles["case"] or self.roles["cluster"]
        named = self.by_name("count")[:1]
        spare = (
            [] if has_ids or not self.roles["truth"] else self.spare("description score case case?")
        )
        for name in named or [n for n in spare if not names.is_abbreviation(n)][:-4:-1]:
            others = [other for other in rated if other != name]
            tallies = False
            if others and table[name].kind == "whole" and len(table) <= 100_000:
                few = all(
                    table[n].kind != "fraction" and table[n].size <= SHORT_SCALE for n in others
                )
                tallies = (
                    (few or (len(others) == 1 and len(table) > 1.5 * len(table[others[0]].labels)))
                    and n_distinct(table.keys(self.roles | {"rating": others}, "truth", "rating"))
                    == len(table)
                    and bool(named or not self.is_call(name))
                )
            if named and tallies and not has_ids:
                return named
            if tallies or (named and not has_ids):
                answers = [
                    f"If it does: {option('count', name)}",
                    f"If each row is one case: {option('count', '')}",
                ]
                self.ask(f"Does {name!r} count cases?", answers)
                break
        return []

    def check_independence(self) -> None:
        """Rows that share a patient or a case must never pass as independent."""
        table, roles = self.table, self.roles
        spare = self.spare("description score rating?") + roles["perhaps the truth"]
        spare = [name for name in spare if 1 < table[name].size < len(table)]
        if any(table[name].codes.min() < 0 for name in roles["reader"] + roles["condition"]):
            return  # these empty cells are reported with the rows' other faults
        for case in roles["case"]:
            first = first_rows(table.keys(roles, "case"), table[case].codes >= 0)
            if len(again := np.flatnonzero(first != np.arange(len(table)))):
                # Each id comes about once for each reader, condition or finding.
                n_ids = n_distinct(first)
                apart = [
                    name
                    for name in (spare if 4 * len(again) > len(table) else [])
                    if (n_keys := n_distinct(first, table[name].codes)) == len(table)
                    or n_keys > 0.9 * n_ids * table[name].size
                ]
                # A cluster explains repeats, but not those of another reader or condition.
                if roles["cluster"] and (roles["cluster"] == [case] or not apart):
                    return
                answers = self.as_role(saying([case], "observer"), "reader")
                answers += self.as_role(apart * self.keeps_truth(first), "reader", "condition")
                question = (
                    f"Why does {case!r} repeat, as on {table.place(first[again[0]], again[0])}? "
                    "Such rows are not independent. Delete any that were entered twice."
                )
                self.ask_about_groups(question, answers, apart, [case], "case")
        grouped = roles["cluster"] or "cluster" in self.named
        if not grouped and (found := list(filter(self.may_group, spare))):
            splits = saying(found, "split")
            many = [n for n in found if table[n].size > SHORT_SCALE or says(n, "case?")]
            few = [name for name in found if name not in splits + many]
            answers = self.as_role(few, "reader", "condition")
            if roles["reader"] or roles["condition"]:
                one_truth = [n for n in many if self.keeps_truth(table[n].codes)]
                answers += self.as_role(one_truth, "case")
            question = f"Are rows with the same {listed(found)} independent, and of one sample?"
            self.ask_about_groups(question, answers, splits, many, "cluster")

    def keeps_truth(self, ids: Integers) -> bool:
        return all(constant_within(self.table[name].classes, ids) for name in self.roles["truth"])

    def as_role(self, found: list[str], *roles: str) -> list[str]:
        return [
            f"If {name!r} names {role}s: {option(role, name)}"
            for name in found
            for role in roles
            if not self.roles[role]
        ]

    def ask_about_groups(
        self, question: str, answers: list[str], stacks: list[str], ids: list[str], role: str
    ) -> None:
        answers += [
            f"If {name!r} names patients with several rows: {option('cluster', name)}"
            for name in ids
        ]
        answers += [
            f"To read these rows alone: {option('where', {name: label})}"
            for name in stacks
            if self.table[name].size <= 3 * SHORT_SCALE
            for label in texts(self.table[name].labels)
        ]
        different = f"If every row is a different patient: {option(role, '')}"
        self.ask(question, [*answers[: _MOST_SHOWN - 1], different])

    def may_group(self, name: str) -> bool:
        """Whether a column may be a repeating id of patients or, without ids, of readers."""
        table, roles, column = self.table, self.roles, self.table[name]
        is_id = says(name, "case? split reader reader? condition condition?") or name.endswith("ID")
        dated = _DATE.match(str(column.labels[0]))
        explained = (
            dated
            or says(name, "description? measure")
            or any(names.are_a_series([name, rated]) for rated in roles["rating"])
        )
        if (
            (explained and not is_id)
            or says(name, "truth truth?")
            or self.is_call(name)
            or name in roles["perhaps the truth"]
            or constant_within(column.codes, table.keys(roles))
        ):
            return False
        rows, many = column.codes >= 0, column.size > SHORT_SCALE
        for case in roles["case"]:
            ids = table[case].codes
            shared = constant_within(column.codes, ids) and n_distinct(ids[rows]) > column.size
            # A few kinds of lesion or of image describe the cases, and do not group them.
            if many:
                return shared and (is_id or column.kind == "text" or says(case, "part"))
            return shared and is_id and not says(name, "part")
        # Readers who each read every case have as many rows of each class as one another.
        by_class = np.bincount(table.keys(roles | {"group": [name]}, "group", "truth"))
        balanced = len(set(by_class)) < 3 and not np.ptp(np.bincount(column.codes[rows]))
        return (is_id or many or column.kind == "text" or balanced) and rows.sum() > column.size
