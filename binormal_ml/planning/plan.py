"""The result of planning: one study, the other plans beside it, and what it all rests on."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.indices import Index
from binormal_ml.planning.formula import UPPER_LEVEL, Design, Formula, Goal
from binormal_ml.results import Columns, Note, NoteKind, Result, stacked
from binormal_ml.text import percent

if TYPE_CHECKING:  # every command loads this module, for its presenter, and few need these
    from binormal_ml.planning.basis import Basis
    from binormal_ml.planning.checking import Simulated

#: What the variances are multiplied by, to show how the answer moves.
VARIANCE_FACTORS = (0.5, 0.75, 1.0, 1.5, 2.0)
#: With fewer cases of a class, large-sample variances are a rough guide.
_FEW_CASES = 15
#: A simulated power further than this from the planned one, and than its own error, is remarked on.
_AGREEMENT = 0.04
#: Curves are drawn for the tabled panels nearest to these multiples of the plan's.
_CURVE_MULTIPLES = (0.5, 0.7, 1, 1.5, 2.5)
_CURVE_POINTS = 60


class Prices(NamedTuple):
    per_case: float
    per_reading: float

    def of(self, design: Design, n_readers: Values, n_cases: Values) -> Values:
        readings = design.readings(n_readers, n_cases)
        return self.per_case * design.cases_collected(n_cases) + self.per_reading * readings


def _whole(counts: Values) -> Any:
    """Numbers of things, with None for NaN."""
    if np.ndim(counts):
        return [_whole(count) for count in counts]
    return None if np.isnan(counts) else round(float(counts))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Plan(Result):
    """A planned study. `to_frame()` is the table of readers against cases.

    Attributes
    ----------
    n_readers, n_cases
        With independent samples, `n_cases` is for each. It is None if no number of cases reaches
        the goal; `fewest_readers` then says how many readers would.
    power, width, standard_error, df
        Of the planned test and interval. The last two are always the large-sample formula's.
    simulated
        The check by simulation, if one was asked for.
    """

    kind = "plan"
    basis: "Basis"
    formula: Formula
    n_readers: int
    n_cases: int | None
    #: The rows of the table: numbers of readers, and of cases with NaN for none.
    tabled: tuple[Floats, Floats]
    prices: Prices | None = None
    simulated: "Simulated | None" = None

    @property
    def index(self) -> Index:
        return self.basis.index

    @property
    def design(self) -> Design:
        return self.formula.design

    @property
    def goal(self) -> Goal:
        return self.formula.goal

    @property
    def sized(self) -> bool:
        """Whether the size was worked out from a goal, and not given."""
        return self.goal.power is not None or self.goal.width is not None

    @property
    def complete(self) -> bool:
        return self.n_cases is not None

    def _rows(self, formula: Formula, n_readers: Values, n_cases: Values) -> Columns:
        design, reached = self.design, np.isfinite(n_cases)
        some_cases = np.where(reached, n_cases, design.fewest_cases)
        error, df = formula.error(n_readers, some_cases)
        n_negative, n_positive = design.class_sizes(
            n_cases if self.basis.classes_known else np.nan * n_cases
        )
        figures = {"standard_error": error, "df": df, "width": formula.width(n_readers, some_cases)}
        if self.goal.width is None:
            figures["power"] = formula.power(n_readers, some_cases)
        if self.prices:
            figures["cost"] = self.prices.of(design, n_readers, some_cases)
        return {
            "n_readers": _whole(n_readers),
            "n_cases": _whole(n_cases),
            "n_negative": _whole(n_negative),
            "n_positive": _whole(n_positive),
            "n_readings": _whole(design.readings(n_readers, n_cases)),
            **{
                name: np.where(reached, values, np.nan).tolist() for name, values in figures.items()
            },
        }

    @cached_property
    def _chosen(self) -> Columns:
        return self._rows(self.formula, self.n_readers, self.n_cases or np.nan)

    @property
    def n_negative(self) -> int | None:
        return self._chosen["n_negative"]

    @property
    def n_positive(self) -> int | None:
        return self._chosen["n_positive"]

    @property
    def n_readings(self) -> int | None:
        return self._chosen["n_readings"]

    @property
    def power(self) -> float:
        """NaN where the goal is a width, which is no test."""
        return self._chosen.get("power", np.nan)

    @property
    def width(self) -> float:
        return self._chosen["width"]

    @property
    def standard_error(self) -> float:
        return self._chosen["standard_error"]

    @property
    def df(self) -> float:
        return self._chosen["df"]

    @property
    def cost(self) -> float:
        return self._chosen.get("cost", np.nan)

    @cached_property
    def fewest_readers(self) -> int | None:
        """With which some number of cases reaches the goal; None if there is no such number."""
        if not self.sized or self.design.readers is None:
            return None
        return self.formula.least_readers()

    @cached_property
    def _table(self) -> Columns:
        table = self._rows(self.formula, *self.tabled)
        if (rough := self.formula.is_rough(*self.tabled)).any():
            table["rough"] = rough.tolist()
        if self.prices:
            costs = np.nan_to_num(table["cost"], nan=np.inf)
            if not self.sized:  # among those that are no weaker than the plan asked about
                costs[np.array(table["power"]) < self.power - 1e-12] = np.inf
            table["cheapest"] = (
                (np.arange(len(costs)) == costs.argmin()) & (costs < np.inf)
            ).tolist()
        return table

    @property
    def cheapest(self) -> dict[str, Any] | None:
        """The table's cheapest row, where costs were given."""
        if True not in self._table.get("cheapest", ()):
            return None
        row = self._table["cheapest"].index(True)
        return {name: values[row] for name, values in self._table.items() if name != "cheapest"}

    def columns(self) -> Columns:
        return dict(self._table)

    @cached_property
    def sensitivity(self) -> Columns:
        """With other variances: what this plan would give, and the cases that the goal would need.

        Where the size was given, the goal is the power that it has with the variances as assumed.
        """
        if self.n_cases is None:
            return {}
        matched = self.formula.matched(self.n_readers, self.n_cases)
        assumed, at_most = self.formula.variances, self.basis.between_readers_at_most
        others = {
            "as assumed" if f == 1 else f"all × {f:g}": assumed.times(f) for f in VARIANCE_FACTORS
        }
        if at_most is not None and self.design.readers == "random":
            label = f"readers' at its upper {percent(UPPER_LEVEL)} limit"
            others[label] = replace(assumed, between_readers=at_most)
        goal = self.goal if self.sized else replace(self.goal, power=self.power - 1e-12)
        rows = []
        for label, variances in others.items():
            formula = replace(matched, variances=variances, goal=goal)
            outcome = self._rows(formula, self.n_readers, self.n_cases)
            row = {"variances": label, self.measure: outcome[self.measure]}
            if self.sized or (goal.effect > 0 and self.power < 0.9999):
                row["n_cases_needed"] = _whole(formula.least_cases(self.n_readers)[0])
            if self.sized and label == "as assumed":
                row["n_cases_needed"] = self.n_cases
            rows.append(row)
        return stacked(rows)

    @property
    def measure(self) -> str:
        """The column by which plans are judged."""
        return self.goal.measure

    def curves(self) -> Columns:
        """The power, or the width, against the number of cases, for a few numbers of readers."""
        readers, cases = self.tabled
        panels = np.unique(readers)
        distances = np.abs(np.log(np.divide.outer(panels / self.n_readers, _CURVE_MULTIPLES)))
        panels = panels[np.unique(distances.argmin(axis=0))]
        usual = self.n_cases or (np.nanmedian(cases) if np.isfinite(cases).any() else 1000)
        least = max(self.design.fewest_cases, usual / 10)
        sizes = np.unique(np.r_[usual, np.linspace(least, 2.5 * usual, _CURVE_POINTS)].round())
        return stacked(
            self._rows(self.formula.quick, np.full_like(sizes, r), sizes) for r in panels
        )

    @property
    def method(self) -> str:
        """How the power or the width was found: "formula", "rehearsal" or "exact"."""
        plain = self.n_cases is None or self.formula.is_plain(self.n_cases)
        return Formula.method if plain else self.formula.method

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        notes, check = list(self.basis.notes), self.simulated
        classes = [n // self.design.n_groups for n in (self.n_negative, self.n_positive) if n]
        if self.method == "formula" and classes and min(classes) < _FEW_CASES:
            text = f"With only {min(classes)} cases of a class to read, the formula is rough."
            if not (check or self.basis.obstacle):
                text += " Check it by simulation (n_simulations=, --simulate)."
            notes.append(Note(NoteKind.SMALL_SAMPLE, text))
        if self.formula.is_rough(*self.tabled).any():
            text = (
                "Rows marked rough are other panels with few cases, and may be some points off. "
                "For one's own figures, plan with its number of readers (n_readers=, --n-readers)."
            )
            notes.append(Note(NoteKind.REMARK, text))
        if check or self.method == "rehearsal":
            notes += self.basis.enactment.notes
        if check and abs(check.power - self.power) > max(_AGREEMENT, 3 * check.standard_error):
            text = "The simulated power and the planned one disagree. Rely on the lower of the two."
            notes.append(Note(NoteKind.SMALL_SAMPLE, text))
        if check and check.n_untested:
            text = f"{check.n_untested} simulated studies allowed no test, and count as failures."
            notes.append(Note(NoteKind.REPLICATES, text))
        return tuple(notes)

    def facts(self) -> dict[str, Any]:
        goal, design = self.goal, asdict(self.design)
        del design["whole_classes"]
        return {
            **self._chosen,
            "index": self.index.label,
            "model": self.basis.model.name,
            "method": self.method,
            "values": self.basis.values,
            "true_value": goal.true_value,
            "null_value": goal.null_value,
            **vars(goal.hypothesis),
            "target_power": goal.power,
            "target_width": goal.width,
            "design": design,
            "assumptions": self.basis.assumptions(),
            "fewest_readers": self.fewest_readers,
            "plans": self.columns(),
            "cheapest": self.cheapest,
            "sensitivity": self.sensitivity,
            "simulated": self.simulated and vars(self.simulated),
            "conclusion": self.conclusion,
            "protocol": self.protocol,
        }

    @property
    def protocol(self) -> str:
        """A paragraph for the study's protocol, with the assumptions."""
        return self._presenter().protocol()
