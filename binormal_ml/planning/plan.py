"""The result of planning: one study, the other plans beside it, and its paragraph for a protocol."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from binormal_ml import __version__
from binormal_ml.arrays import Values
from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.planning.formula import (
    MAX_CASES,
    MAX_READERS,
    Assumptions,
    Formula,
    PlannedDesign,
    PlannedEndpoint,
)
from binormal_ml.planning.monte_carlo import Simulated
from binormal_ml.results import Columns, Method, Note, NoteKind, Plot, Result, stacked
from binormal_ml.text import capitalised, counted, figure, percent, series

_TABLED_READERS = (3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30)
#: A check further than this from the planned power, and than its own error, is remarked on.
_AGREEMENT = 0.04
#: With fewer cases of a class, large-sample variances are a rough guide.
_FEW_CASES = 15
#: For the manuscript table: each column's heading, multiplier and decimals.
_HEADINGS = {
    "n_readers": ("Readers", 1, 0),
    "n_cases": ("Cases", 1, 0),
    "n_negative": ("Negative", 1, 0),
    "n_positive": ("Positive", 1, 0),
    "n_readings": ("Readings", 1, 0),
    "width": ("CI width", 1, 3),
    "power": ("Power, %", 100, 1),
    "cost": ("Cost", 1, 0),
}
_HILLIS = "the formula of Hillis, Obuchowski and Berbaum (Acad Radiol 2011;18:129)"


def _whole(count: float) -> int | None:
    return None if np.isnan(count) else round(count)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Plan(Result):
    """A planned study. `to_frame()` is the table of readers against cases.

    Attributes
    ----------
    n_readers, n_cases
        With independent samples, `n_cases` is for each. It is None if no number of cases reaches
        the goal; `fewest_readers` then says how many readers would.
    power, width
        Of the planned test and interval. The power is NaN where the goal is a width.
    standard_error, df
        Always the large-sample formula's.
    method
        How the power or the width was found: "formula", "simulation" or "exact".
    simulated
        The check on other simulated studies, if one was asked for.
    """

    kind = "plan"
    method: str
    n_readers: int
    n_cases: int | None
    n_negative: int | None
    n_positive: int | None
    n_readings: int | None
    standard_error: float
    df: float
    width: float
    power: float = np.nan
    cost: float = np.nan
    prevalence: float | None
    simulated: Simulated | None

    formula: Formula
    assumptions: Assumptions
    #: The simulation that gave the power or the width, and its seed.
    simulation: Simulated | None
    seed: int

    @property
    def index(self) -> Index:
        return self.formula.endpoints[0].index

    @property
    def design(self) -> PlannedDesign:
        return self.formula.design

    @property
    def complete(self) -> bool:
        return self.n_cases is not None

    @cached_property
    def fewest_readers(self) -> int | None:
        """With which some number of cases reaches the goal; None if there is no such number."""
        if self.formula.target and self.design.readers:
            # The answer is usually among the first.
            for panels in np.split(self.design.panels(np.arange(MAX_READERS) + 1), [8, 32, 128]):
                if (enough := np.isfinite(self.formula.least_cases(panels))).any():
                    return int(panels[enough][0])
        return None

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        formula, design, r, n = self.formula, self.design, self.n_readers, self.n_cases or np.nan
        others = r * np.array([0.5, 1.5, 2])
        if formula.target:
            others = [*_TABLED_READERS, formula.cheapest_panel() or r, self.fewest_readers or r]
        panels = np.union1d(r, design.panels(others) if design.readers else r)
        if formula.target:
            sizes = zip(panels, np.where(panels == r, n, formula.least_cases(panels)), strict=True)
        else:
            cases = np.maximum(n * np.array([0.5, 0.75, 1, 1.5, 2]), design.fewest_cases)
            sizes = product(panels, np.unique(cases.round()))  # type: ignore[assignment]
        rows = [figures(formula, *size) for size in sizes]
        # Where the size was given, a cheaper plan must be no weaker.
        least = 0 if self.formula.target else self.power - 1e-6
        costs = [
            row.get("cost", np.nan) if row.get("power", 1) >= least else np.nan for row in rows
        ]
        for row, cost in zip(rows, costs, strict=True):
            own = (row["n_readers"], row["n_cases"]) == (self.n_readers, self.n_cases)
            row |= self.attributes(*row) if own else {}
            if self.simulation and len(rows) > 1:
                row["rough"] = not own
            if formula.prices:
                row["cheapest"] = bool(cost == np.fmin.reduce(costs))
        return rows

    def columns(self) -> Columns:
        return stacked(self._rows)

    @property
    def cheapest(self) -> dict[str, Any] | None:
        """The table's cheapest row, where costs were given."""
        return next((dict(row) for row in self._rows if row.get("cheapest")), None)

    @cached_property
    def sensitivity(self) -> Columns:
        """With other variances: what this plan would give, and the cases that the goal would need.

        Where the size was given, the goal is the power that it has with the variances as assumed.
        """
        formula, rows = self.formula, []
        if not self.n_cases or formula.exact:
            return {}
        if not formula.target:
            formula = replace(formula, target=self.power - 1e-6)
        others = {
            f"all × {f:g}": replace(
                formula, test_factor=formula.test_factor * f**0.5,
                width_factor=formula.width_factor * f**0.5,
            )
            for f in (0.5, 0.75, 1, 1.5, 2)
        }  # fmt: skip
        if self.design.readers == "random" and (most := self.assumptions.between_readers_at_most):
            [each] = formula.endpoints
            each = replace(each, variances=each.variances._replace(between_readers=most))
            others["readers' at its upper 80% limit"] = replace(formula, endpoints=(each,))
        for label, other in others.items():
            row = (
                label,
                float(other.outcome(self.n_readers, self.n_cases)),
                other.least(self.n_readers),
            )
            if label == "all × 1":
                row = "as assumed", getattr(self, formula.measure), self.n_cases
            rows.append(
                dict(zip(("variances", formula.measure, "n_cases_needed"), row, strict=True))
            )
        return stacked(rows)

    def short_columns(self) -> dict[str, Columns]:
        return {"sensitivity": self.sensitivity} if self.sensitivity else {}

    def table_columns(self) -> dict[str, Columns]:
        return {"plans": self.columns()} | self.short_columns()

    def titles(self) -> dict[str, str]:
        title = "The cases that reach the goal" if self.formula.target else "This plan, and others"
        other = "If the variances are not as assumed"
        return {"manuscript": title, "plans": title, "sensitivity": other}

    def manuscript_columns(self) -> dict[str, list[str]]:
        hidden = () if self.design.readers else ("n_readers", "n_readings")
        return {
            heading: [figure(scale * value, digits) for value in np.array(values, dtype=float)]
            for name, (heading, scale, digits) in _HEADINGS.items()
            if (values := self.columns().get(name)) and name not in hidden
            if name == "n_cases" or any(values)
        }

    def footnote(self) -> list[str]:
        return [f"For the protocol: {self.protocol}"]

    def plots(self) -> list[Plot]:
        return [Plot("power", self)]

    @property
    def notes(self) -> tuple[Note, ...]:
        check, formula = self.simulated, self.formula
        fewest = min(filter(None, (self.n_negative, self.n_positive)), default=np.inf)
        cautions = {
            f"With only {fewest} cases of a class, the formula is rough.": self.method == "formula"
            and fewest / self.design.n_groups < _FEW_CASES,
            "The check and the planned power disagree. Rely on the lower of the two.": check
            and abs(check.power - self.power) > max(_AGREEMENT, 3 * check.standard_error),
            "Some simulated studies allowed no test, and count as failures.": any(
                each and each.n_untested for each in (check, self.simulation)
            ),
        }
        remarks = {
            "Only the plan itself was simulated. The other rows borrow its correction, and may "
            "be some points off; for a row's own figures, plan with its numbers.": self.simulation,
            "The exact power rises and falls as cases are added, so some larger sizes may fall "
            "short. The figure shows which.": formula.exact and formula.measure == "power",
        }
        return (
            *(Note(NoteKind.DESIGN, text) for text in self.assumptions.notes),
            *(Note(NoteKind.SMALL_SAMPLE, text) for text, holds in cautions.items() if holds),
            *(Note(NoteKind.REMARK, text) for text, holds in remarks.items() if holds),
        )

    def facts(self) -> dict[str, Any]:
        formula = self.formula
        endpoints = [
            {"index": each.index.label, **vars(each.hypothesis)}
            | {
                name: getattr(each, name)
                for name in ("model", "values", "true_value", "null_value")
            }
            for each in formula.endpoints
        ]
        return {
            **self.attributes(*_HEADINGS, "standard_error", "df", "method", "seed", "cheapest"),
            **self.attributes(
                "fewest_readers", "sensitivity", "prevalence", "conclusion", "protocol"
            ),
            **endpoints[0],
            "endpoints": endpoints,
            "target_power": None,
            "target_width": None,
            f"target_{formula.measure}": formula.target,
            "design": asdict(self.design),
            "assumptions": self.assumptions.facts,
            "plans": self.columns(),
            "simulation": self.simulation and vars(self.simulation),
            "simulated": self.simulated and vars(self.simulated),
        }

    def headline(self) -> list[str]:
        sentences = self._answer()
        if (best := self.cheapest) and self.design.readers:
            among = "" if self.formula.target else " in the table with at least that power"
            sentences.append(
                f"The cheapest plan{among} has {counted(best['n_readers'], 'reader')} and "
                f"{best['n_cases']:,} cases, and costs {best['cost']:,.0f}."
            )
        return sentences

    def _answer(self) -> list[str]:
        design, formula, check = self.design, self.formula, self.simulated
        aims = " and ".join(_aim(each, formula.measure) for each in formula.endpoints)
        each = " for each condition"
        readers = counted(self.n_readers, "reader") + each * design.separate_readers
        if not self.n_cases:
            text = f"no number of cases, up to {MAX_CASES:,}, gives {self._goal()} {aims}."
            if not design.readers:
                return [capitalised(text)]
            remedy = f"The fewest readers that would are {self.fewest_readers}."
            none = f"Nor would {MAX_READERS:,} readers."
            return [f"With {readers}, {text} {remedy if self.fewest_readers else none}"]
        size = f"{self.n_cases:,} cases"
        if self.n_negative and self.n_positive:
            size += f" ({self.n_negative:,} negative, {self.n_positive:,} positive)"
        elif self.n_negative is not None:
            size = f"{self.n_cases:,} {'negative' if self.n_negative else 'positive'} cases"
        size = f"{readers} and " * bool(design.readers) + size + each * design.independent
        power = "over 99.9%" if self.power > 0.999 else f"{self.power:.1%}"
        outcome = f"{power} power" if formula.measure == "power" else _width(self.width)
        sentences = [f"{size} give {outcome} {aims}."]
        if self.prevalence:
            sentences.append(
                f"At a prevalence of {percent(self.prevalence)}, enrol {self.n_cases:,} patients"
                f"{each * design.independent} to expect those numbers, and go on until they are "
                "reached."
            )
        if check:
            found = f"the mean width was {check.width:.3g}"
            if formula.measure == "power":
                found = f"the power was {check.power:.1%} (SE {100 * check.standard_error:.1f})"
            sentences.append(f"In a check on {check.n_simulations:,} simulated studies, {found}.")
        return sentences

    def _goal(self) -> str:
        target = self.formula.target or 0
        return f"{percent(target)} power" if self.formula.measure == "power" else _width(target)

    @property
    def methods(self) -> tuple[Method, ...]:
        formula, design = self.formula, self.design
        found = "The power was" if formula.measure == "power" else "The expected width was"
        if self.simulation:
            return (
                Method(
                    f"{found} found by running the planned analysis on "
                    f"{self.simulation.n_simulations:,} simulated studies of this size (seed "
                    f"{self.seed})."
                ),
            )
        if formula.exact:
            return (Method(f"{found} summed exactly over the binomial distribution."),)
        source = _HILLIS if design.readers else "the large-sample variance"
        changes = {
            "with twice its degrees of freedom for separate readers": design.separate_readers,
            "with Cov2 and Cov3 counted only for readers in one group": design.n_groups > 1,
            "on the probit scale": design.n_conditions == 1 and formula.measure == "power",
            f"with the error multiplied by {formula.test_factor:.4f}, as simulation of a smaller "
            "study showed": formula.test_factor != 1,
        }
        text = f"{found} calculated from {source}"
        if ours := [change for change, made in changes.items() if made]:
            text += f", by the software's own rule {series(ours)}"
        return (Method(f"{text}.", ours=bool(ours)),)

    @property
    def protocol(self) -> str:
        """A paragraph for the study's protocol, with every number behind its size."""
        design, endpoints = self.design, self.formula.endpoints
        analysis = "from counts"
        if self.formula.exact:
            analysis = "with the exact (Clopper-Pearson) CI"
        elif not isinstance(self.index, RatingIndex):
            analysis = f"from {endpoints[0].model} ROC curves"
        if design.readers:
            analysis += (
                f" and analysed by the method of Obuchowski and Rockette, with {design.readers} "
                f"readers and {design.cases} cases"
            )
        elif endpoints[0].small_sample is False:
            analysis += ", with the classical large-sample test and CI"
        which = "separate" if design.independent else "the same"
        sentences = {
            "A standalone algorithm will be compared with readers of the same cases.": design.standalone,
            f"Two conditions will be read on {which} cases.": design.n_conditions - design.standalone == 2,
            "Each condition will have readers of its own.": design.separate_readers,
            "Every reader will read every case.": design.readers and design.n_groups == 1,
            f"Readers and cases will be divided into {design.n_groups} equal groups, and each "
            "reader will read the cases of one group.": design.n_groups > 1,
            f"The {series(each.index.noun for each in endpoints)} will be estimated {analysis}.": True,
            **{_test(each): self.formula.measure == "power" for each in endpoints},
            **dict.fromkeys(self.assumptions.sentences, True),
            f"The goal was {self._goal()}.": self.formula.target,
            **dict.fromkeys([*self._answer(), self.methods[0].text], True),
            f"The calculation was made with binormal-ml {__version__}.": True,
        }  # fmt: skip
        return " ".join(text for text, holds in sentences.items() if holds)


def figures(formula: Formula, n_readers: Values, n_cases: Values) -> dict[str, Any]:
    """A row of the table of plans. The number of cases is NaN where none is enough."""
    design, size = formula.design, (n_readers, np.nan_to_num(n_cases, nan=MAX_CASES))
    classes = design.class_sizes(n_cases if design.classes_known else np.nan)
    counts = n_readers, n_cases, *classes, design.readings(n_readers, n_cases)
    error, df = max(formula.error(each, *size) for each in formula.endpoints)
    found = {"standard_error": error, "df": df, "width": formula.width(*size)}
    found[formula.measure] = formula.outcome(*size)
    if formula.prices:
        found["cost"] = formula.cost(*size)
    return dict(zip(_HEADINGS, map(_whole, counts), strict=False)) | {
        name: float(value + 0 * n_cases) for name, value in found.items()
    }


def _width(width: float) -> str:
    return f"an expected width of {width:.4g}"


def _test(endpoint: PlannedEndpoint) -> str:
    hypothesis = endpoint.hypothesis
    sides = "two-sided" if hypothesis.alternative == "two-sided" else "one-sided"
    level = percent(hypothesis.alpha)
    return f"The test of the {endpoint.index.noun} will be {sides}, at the {level} level."


def _aim(endpoint: PlannedEndpoint, measure: str) -> str:
    """What the test is to show, or what the interval is for."""
    hypothesis, noun, two = endpoint.hypothesis, endpoint.index.noun, len(endpoint.values) == 2
    true = f"{round(endpoint.true_value, 9):z.3g}"
    if measure == "width":
        level = percent(hypothesis.confidence_level)
        return f"for the {level} CI of the {'difference in ' * two}{noun}"
    if not two:
        side = {"two-sided": "differs from", "greater": "is above", "less": "is below"}
        claim = f"{side[hypothesis.alternative]} {endpoint.null_value:z.6g}"
        return f"to show that the {noun} {claim}, if it is truly {true}"
    if hypothesis.margin is None:
        size = true if hypothesis.open_ended else true.lstrip("-")
        return f"to detect a difference of {size} in the {noun}"
    first, second = endpoint.names
    return (
        f"to show that the {noun} with {first} is not worse than with {second} by "
        f"{hypothesis.margin:g} or more, if the true difference is {true}"
    )
