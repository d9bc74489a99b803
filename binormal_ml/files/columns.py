"""Which column holds what: by the options, the names and the kinds of cell, and by nothing else.

Whatever these leave open is asked, in one message.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from binormal_ml.data import checks
from binormal_ml.data.checks import listed
from binormal_ml.data.scale import SHORT_SCALE
from binormal_ml.errors import DataError
from binormal_ml.files import names
from binormal_ml.files.names import says
from binormal_ml.files.options import Options, column_named, option, texts
from binormal_ml.files.table import Roles, Table, constant_within, first_rows, n_distinct

#: How a message of questions ends.
ANSWER = "Add your answers to the call or the command."
_MOST_SHOWN = 60
_NO_TRUTH = (
    " If it is kept apart, give truth_file= (--truth-file) or truth_sheet= (--truth-sheet). For "
    "counts, use one row per category, with the columns rating, negative and positive, and reader "
    "or condition if there are several. Or name such columns with rating= (--rating), positive= "
    "(--positive), and negative= (--negative) or, for totals, count= (--count)."
)


def assign(table: Table, options: Options) -> Roles:
    """The column for each role that the table has; "rating" and "call" may have several."""
    roles = {role: options.find(table.names, role) for role in options.columns}
    roles["call"] = [column_named(name, table.names, "call") for name in options.call]
    named = Counter(name for role in roles if role != "cluster" for name in roles[role])
    if twice := [name for name, uses in named.items() if uses > 1]:
        raise DataError(f"The column {listed(twice)} is named twice in the options.")
    columns = _Columns(table, options, roles)
    columns.find_truth()
    columns.find_ids()
    columns.find_ratings()
    if not (roles["count"] or roles["cluster"] or options.columns.get("case") == []):
        columns.check_independence()
    return columns.settled()


def truth_column(listing: Table, case: str, options: Options) -> str:
    """The truth, in a table that lists it for each case."""
    others = listing.unused({"case": [case]})
    if len(others) == 1 and not names.is_unnamed(others[0]):
        return others[0]
    if "truth" in options.columns:
        return column_named("".join(options.columns["truth"]), others, "truth")
    columns = _Columns(listing, options, {"case": [case]})
    columns.find_truth()
    return columns.settled()["truth"][0]


class _Columns:
    """The roles given so far, and the questions that they leave."""

    def __init__(self, table: Table, options: Options, roles: Roles) -> None:
        self.table, self.options, self.roles = table, options, roles
        self.questions: list[str] = []

    def ask(self, question: str, answers: Iterable[str]) -> None:
        self.questions.append("\n  ".join([question, *list(answers)[:_MOST_SHOWN]]))

    def settled(self) -> Roles:
        if not self.questions:
            return {role: found for role, found in self.roles.items() if found}
        role_of = {name: role for role in self.roles for name in self.roles[role]}
        lines = (
            f"{name!r} ({role_of.get(name, 'no role')}): {self.table[name].summary()}"
            for name in self.table.names[:_MOST_SHOWN]
        )
        self.ask(
            f"More is needed to read this table. Its {len(self.table.names)} columns are:", lines
        )
        raise DataError("\n".join([self.questions.pop(), *self.questions, ANSWER]))

    def spare(self, unless: str = "") -> list[str]:
        """The columns that no role or option uses, less those whose names say one of these."""
        unused = self.table.unused(self.roles | {"where": list(self.options.where)})
        return [name for name in unused if not says(name, unless)]

    def by_name(self, role: str) -> list[str]:
        """The columns whose names best suggest a role. Only ratings are fractions."""
        if role in self.roles:
            return self.roles[role]
        free = [
            name
            for name in self.table.unused(self.roles)
            if says(name, f"{role} {role}?")
            and (role in ("truth", "cluster") or name not in self.table.joined)
            and (role == "rating" or self.table[name].kind != "fraction")
        ]
        return self.options.find(free, role)

    def is_call(self, name: str) -> bool:
        """Whether a column holds no and yes, or the truth's own words."""
        column = self.table[name]
        own = [label for truth in self.roles["truth"] for label in self.table[truth].labels[:99]]
        words = dict.fromkeys(map(checks.folded, own), True)
        return column.size <= SHORT_SCALE and bool(column.as_calls(words, self.options.missing))

    def divides_in_two(self, name: str) -> bool:
        """Whether a column holds two words, or two codes such as 0 and 1, or 1 and 2."""
        column = self.table[name]
        return column.size == 2 and (column.kind == "text" or not (column.numbers > 2).any())

    def find_truth(self) -> None:
        table, found = self.table, self.by_name("truth")
        remark = "" if found else _NO_TRUTH
        if not (found and ("truth" in self.roles or says(found[0], "truth"))):
            others = self.spare(
                "description case? split score rating? reader"
                + " condition condition?" * bool(found)
            )
            rivals = list(filter(self.divides_in_two, others))
            # A "label" or a "diagnosis" may be a reader's call, and so may the truth's own words.
            if found and not says(found[0], "call?"):
                words = set(table[found[0]].labels)
                rivals = [
                    n
                    for n in rivals
                    if set(table[n].labels) == words and not table[n].as_calls({}, [])
                ]
            found = [name for name in table.names if name in found + rivals]
        if remark or len(found) > 1:
            answers = [
                option("truth", name) + (f" with {classes}" if classes else "")
                for name in found
                for classes in self.classes(name)[1]
            ] + [option("truth")] * bool(remark)
            self.ask(f"Which column holds the truth, by the reference standard?{remark}", answers)
            self.roles |= {"truth": [], "perhaps the truth": found}
            return
        self.roles["truth"] = found
        # Counts may have a row of sums, whose label is in neither class.
        if not self.by_name("count") and (problem := self.classes(found[0]))[0]:
            self.ask(*problem)

    def classes(self, name: str) -> tuple[str, list[str]]:
        """What is unclear about a truth's labels, if anything, and the answers."""
        column, options = self.table[name], self.options
        try:
            checks.truth_words(column.labels[:1000], options.positive, options.negative)
        except DataError as error:
            if column.classes.max() < 2:
                spelled = {checks.folded(label): label for label in texts(column.labels)}
                return str(error), [option("positive", label) for label in spelled.values()]
            rarest = np.bincount(column.codes + 1)[1:].argmin()
            return str(error), [
                f"{option('positive')} and {option('negative')}, each with a list of labels. The "
                f"rarest, {listed(column.labels[[rarest]])}, is first on "
                f"{self.table.place(np.argmax(column.codes == rarest))}; correct any slip."
            ]
        return "", [""]

    def find_ids(self) -> None:
        table, roles = self.table, self.roles
        ids = [
            name
            for name in self.by_name("case")
            if "case" in roles
            or not (roles.get("count") or (self.is_call(name) and len(table) > 8))
        ]
        # With one row per case, "radiologist" or "test" may head a column of ratings.
        scored = any(says(name, "score rating?") for name in table.names)
        is_long = scored or any(table[name].size < len(table) for name in ids)
        for role in ("cluster", "reader", "condition"):
            found = self.by_name(role)
            if role != "cluster" and role not in roles and not is_long:
                found = [
                    name
                    for name in found
                    if (says(name, role) and not ids)
                    or (table[name].kind == "text" and not self.is_call(name))
                ]
            if len(found) > 1:
                self.ask(f"Which column names the {role}s?", (option(role, n) for n in found))
            roles[role] = found[:1]
        if "case" not in roles:
            ids = [name for name in ids if name not in roles["reader"] + roles["condition"]]
            if not (ids and says(ids[0], "case")):
                ids += [name for name in roles["cluster"] if says(name, "case case?")]
            # The ids that best tell one reader's rows apart, and of those, the most often shared.
            if len(ids) > 1:
                cell = table.keys(roles)
                ids.sort(key=lambda n: (-n_distinct(cell, table[n].codes), table[n].size))
            roles["case"] = ids[:1]

    def find_ratings(self) -> None:
        roles, counts = self.roles, self.by_name("count")[:1]
        named = roles.pop("rating", None)
        found = best = named or self.by_name("rating")
        if not (named or (found and says(found[0], "rating"))):
            found = self.candidates()
        if "count" not in roles:
            roles["count"] = self.find_count(found, counts)
        found = [name for name in found if name not in roles["count"]]
        # Yes or no beside a probability is that probability, cut at a threshold.
        if settled := bool(named) or (
            len(best) == 1 and all(map(self.is_call, {*found} - {*best}))
        ):
            found = best
        else:
            settled = self.are_tests(found)
        calls = []
        if not (named or roles["call"]) and any(says(name, "confidence") for name in found):
            unless = "description case? split score" + " truth?" * ("truth" in self.options.columns)
            others = self.spare(unless) + roles.get("perhaps the truth", [])
            calls = list(filter(self.divides_in_two, others))
        roles["rating"] = found if settled and not calls else []
        if not roles["rating"]:
            self.ask_about_ratings(found, calls)
        elif roles["call"] and len(roles["call"]) != len(found):
            raise DataError(f"Give {option('call')} one column for each of {listed(found)}.")
        elif roles["condition"] and len(found) > 1:
            cells = None if roles["reader"] else names.readers_and_conditions(found)
            if not cells or len(dict(cells)) > 1:
                self.ask(
                    f"{roles['condition'][0]!r} names conditions, so which one column holds their "
                    "ratings? For a column per reader, head them 'reader 1', 'reader 2' and so on.",
                    [*(option("rating", name) for name in found), option("condition", "")],
                )
        if roles["count"] and (roles["case"] or roles["cluster"]):
            raise DataError("A table of counts has no case ids or clusters. Drop one of the two.")

    def candidates(self) -> list[str]:
        """The spare columns that could be ratings: numbers, calls, and labels with an order."""
        table = self.table
        return [
            name
            for name in self.spare("description truth case case? cluster")
            if name not in table.joined
            and (table[name].kind == "fraction" or not says(name, "truth?"))
            # R and pandas write row names in a first column that has no heading.
            and name not in ("(column 1)", "Unnamed: 0")
            and (
                table[name].kind != "text"
                or says(name, "rating?")
                or table[name].stated_order
                or self.is_call(name)
                or table[name].among(self.options.ordered_labels).any()
            )
        ]

    def are_tests(self, found: list[str]) -> bool:
        """Whether the names and kinds leave no doubt that each of these columns is a test."""
        table = self.table
        if any(names.is_unnamed(name) or says(name, "reader condition") for name in found):
            return False
        if len(found) < 2:
            return bool(found)
        whole = [name for name in found if table[name].kind == "whole"]
        if any(says(name, "sum rating rating? reader? condition?") for name in found) or (
            not whole and self.are_class_scores(found)
        ):
            return False
        if names.are_a_series(found):
            return True
        like_ids = not self.roles["case"] and any(table[name].size == len(table) for name in whole)
        mixed = len(set(map(self.is_call, found))) > 1 and not names.readers_and_conditions(found)
        if like_ids or mixed or any(says(name, "description?") for name in found):
            return False
        # Beside CT, whole numbers under a word are as likely an age or a code in another language.
        worded = [name for name in found if not names.is_abbreviation(name)]
        return not worded or (len(found) == 2 and (worded == found or worded[0] not in whole))

    def are_class_scores(self, found: list[str]) -> bool:
        """Whether a classifier's columns are one for each class, as prob_0 and prob_1 are."""
        endings = {word for name in found for word in names.words(name)[-1:]}
        truths = (set(map(checks.folded, self.table[t].labels)) for t in self.roles["truth"])
        total = sum(self.table[name].numbers[:1000] for name in found)
        return any(map(endings.issuperset, truths)) or np.allclose(total, 1, atol=0.02)

    def ask_about_ratings(self, found: list[str], calls: list[str]) -> None:
        alike = [n for n in found if names.is_abbreviation(n) and not n.endswith("ID")]
        together = len(alike) > 1 and len(set(map(self.is_call, alike))) == 1
        answers = [option("rating", alike)] * together
        for name in found or self.spare():
            column, plain = self.table[name], option("rating", name)
            if calls and says(name, "confidence"):
                answers += [
                    f"If it is confidence in a call: {plain} with {option('call', {call: label})}"
                    for call in calls
                    for known in [self.table[call].as_calls({}, [])]
                    for label in (known[1][1:] if known else texts(self.table[call].labels))
                ]
                answers.append(f"If it runs from surely negative to surely positive: {plain}")
            elif column.kind != "text" or self.is_call(name):
                answers.append(plain)
            elif column.size <= SHORT_SCALE:
                answers.append(f"{plain}, and its labels, lowest first, in {option('order')}")
        self.ask("Which columns hold ratings? Give rating= (--rating) for each test.", answers)

    def find_count(self, rated: list[str], named: list[str]) -> list[str]:
        """In a table of counts, each class lists each category once."""
        table, has_ids = self.table, self.roles["case"] or self.roles["cluster"]
        if len(table) > 100_000:
            return []
        worded = [
            n for n in self.spare("description score case case?") if not names.is_abbreviation(n)
        ]
        for name in named or ([] if has_ids else worded[:-4:-1]):
            others = [other for other in rated if other != name]
            tallies = False
            if others and table[name].kind == "whole" and (named or not self.is_call(name)):
                roles = self.roles | {"rating": others}
                n_cells = n_distinct(table.keys(roles, "truth", "rating"))
                short = all(
                    table[n].size <= SHORT_SCALE and table[n].kind != "fraction" for n in others
                )
                few = short or (len(others) == 1 and n_cells > 1.5 * len(table[others[0]].labels))
                tallies = few and n_cells == len(table)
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
        spare = [
            name
            for name in self.spare("description score rating? truth truth?")
            if 1 < table[name].size < len(table) and not self.is_call(name)
        ]
        for case in roles["case"]:
            first = first_rows(table.keys(roles, "case"), table[case].codes >= 0)
            if len(again := np.flatnonzero(first != np.arange(len(table)))):
                apart = [
                    n for n in spare if n_distinct(first, table[n].codes) > 1.5 * n_distinct(first)
                ]
                read_again = all(constant_within(table[t].classes, first) for t in roles["truth"])
                answers = self.as_role([case] * says(case, "observer"), "reader")
                answers += self.as_role(apart * read_again, "reader", "condition")
                question = (
                    f"Why does {case!r} repeat, as on {table.place(first[again[0]], again[0])}? "
                    "Such rows are not independent. Delete any that were entered twice."
                )
                return self.ask_about_groups(question, answers, apart, [case], "case")
        if "cluster" not in self.options.columns and (found := list(filter(self.may_group, spare))):
            splits = [name for name in found if says(name, "split")]
            ids = [name for name in found if name not in splits]
            few = [n for n in ids if table[n].size <= SHORT_SCALE and not says(n, "case?")]
            answers = self.as_role(few, "reader", "condition")
            if few or roles["reader"] or roles["condition"]:
                answers += self.as_role([name for name in ids if name not in few], "case")
            question = (
                f"Are rows with the same {listed(found)} independent? Such values may be ids."
            )
            self.ask_about_groups(question, answers, splits, ids, "cluster")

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
            f"To read these rows alone: {option('where', {name: label})}"
            for name in stacks
            if self.table[name].size <= SHORT_SCALE
            for label in texts(self.table[name].labels)
        ]
        answers += [
            f"If {name!r} names patients with several rows: {option('cluster', name)}"
            for name in ids
        ]
        self.ask(question, [*answers, f"If every row is a different patient: {option(role, '')}"])

    def may_group(self, name: str) -> bool:
        """Whether a column may be a repeating id of patients or, without ids, of readers."""
        table, roles, column = self.table, self.roles, self.table[name]
        is_id = says(name, "case? split reader reader? condition") or name.endswith("ID")
        akin = any(names.are_a_series([name, rated]) for rated in roles["rating"])
        if not is_id and (akin or says(name, "description?")):
            return False
        rows, many = column.codes >= 0, column.size > SHORT_SCALE
        if constant_within(column.codes, table.keys(roles)):
            return False
        for case in roles["case"]:
            ids = table[case].codes
            shared = constant_within(column.codes, ids) and n_distinct(ids[rows]) > column.size
            return shared and (is_id or (many and (column.kind == "text" or says(case, "part"))))
        # Readers who each read every case have as many rows of each class as one another.
        by_class = np.bincount(table.keys(roles | {"group": [name]}, "group", "truth"))
        balanced = len(set(by_class)) < 3 and not np.ptp(np.bincount(column.codes[rows]))
        return (is_id or many or column.kind == "text" or balanced) and rows.sum() > column.size
