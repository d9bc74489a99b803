"""The result of planning: one study, the other plans beside it, and a paragraph for a protocol."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from binormal_ml import __version__
from binormal_ml.arrays import Values
from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.planning.formula import (
    MAX_CASES,
    MAX_READERS,
    PlannedEndpoint,
    PlannedStudy,
    whole,
)
from binormal_ml.planning.monte_carlo import MOST_RATINGS, PANEL_RESAMPLES, Simulated
from binormal_ml.results import Columns, Method, Note, NoteKind, Plot, Result
from binormal_ml.text import capitalised, counted, figure, percent, series

_TABLED_READERS = (3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30)
_MULTIPLES = (0.5, 0.75, 1, 1.5, 2)
#: For the manuscript table: each column's heading and decimals.
_HEADINGS = {
    "n_readers": ("Readers", 0),
    "n_cases": ("Cases", 0),
    "n_negative": ("Negative", 0),
    "n_positive": ("Positive", 0),
    "n_readings": ("Readings", 0),
    "width": ("CI width", 3),
    "power": ("Power, %", 1),
    "cost": ("Cost", 0),
}
_DESIGN = (
    "n_conditions positive_share independent readers cases n_groups standalone separate_readers"
)
_HILLIS = "the formula of Hillis, Obuchowski and Berbaum (Acad Radiol 2011;18:129)"


class Assumptions(NamedTuple):
    """Where a plan's numbers came from: as sentences of a protocol, and as plain data."""

    sentences: list[str]
    facts: dict[str, Any]
    notes: list[str]
    #: Whether the formula is to be corrected by simulation.
    simulate: bool
    #: An upper confidence limit for the variance between readers, where it was estimated.
    between_readers_at_most: float = 0.0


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
    simulation, seed
        The simulation that gave the power or the width, if any.
    simulated
        The check on other simulated studies, if one was asked for.
    """

    kind = "plan"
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
    simulation: Simulated | None
    seed: int
    simulated: Simulated | None
    study: PlannedStudy
    assumptions: Assumptions

    @property
    def index(self) -> Index:
        return self.study.endpoints[0].index

    @property
    def measure(self) -> str:
        """The column by which plans are judged."""
        return self.study.measure

    @property
    def method(self) -> str:
        """How the power or the width was found: "formula", "simulation" or "exact"."""
        return "simulation" if self.simulation else "exact" if self.study.exact else "formula"

    @property
    def sized(self) -> bool:
        """Whether the size was worked out from a goal, and not given."""
        return bool(self.study.target)

    @property
    def complete(self) -> bool:
        return bool(self.n_cases)

    @cached_property
    def fewest_readers(self) -> int | None:
        """With which some number of cases reaches the goal; None if there is no such number."""
        if self.sized and self.study.readers:
            for r in self.study.panels(np.arange(MAX_READERS) + 1):
                if self.study.least_cases(r) > 0:
                    return int(r)
        return None

    @cached_property
    def _table(self) -> Columns:
        study, r = self.study, self.n_readers
        readers: Values
        cases: Values
        if self.sized:
            if self.simulation:  # other rows get as much to spare as its own
                study = replace(study, target=getattr(self, self.measure))
            readers = study.panels([*_TABLED_READERS, study.cheapest_panel()])
            cases = np.where(readers == r, study.n_cases, study.least_cases(readers))
        else:
            cases = np.multiply(study.n_cases, _MULTIPLES).round().clip(study.fewest_cases)
            grid = np.meshgrid(np.unique(cases), study.panels(np.multiply(r, (0.5, 1.5, 2))))
            cases, readers = np.reshape(grid, (2, -1))
        table, own = study.at(readers, cases).figures(), (readers == r) & (cases == study.n_cases)
        outcomes = np.where(own, getattr(self, self.measure), table[self.measure])
        table[self.measure] = outcomes.tolist()
        if self.simulation and len(own) > 1:
            table["rough"] = (~own).tolist()
        if "cost" in table:
            # Where the size was given, a cheaper plan must be no weaker.
            costs = np.where(self.sized | (outcomes >= self.power), table["cost"], np.nan)
            table["cheapest"] = (costs == np.fmin.reduce(costs)).tolist()
        return table

    def columns(self) -> Columns:
        return dict(self._table)

    @property
    def cheapest(self) -> dict[str, Any] | None:
        """The table's cheapest row, where costs were given."""
        if True not in (marks := self._table.get("cheapest", [])):
            return None
        return {name: values[marks.index(True)] for name, values in self._table.items()}

    def curves(self) -> Columns:
        """The power, or the width, against the number of cases, for a few numbers of readers."""
        study = self.study
        cases = (np.linspace(0.1, 2.5, 241) * (self.n_cases or 1000)).round()
        grid = np.meshgrid(
            np.unique(cases.clip(study.fewest_cases)),
            study.panels(np.multiply(self.n_readers, _MULTIPLES)),
        )
        return study.at(grid[1].ravel(), grid[0].ravel()).figures()

    @cached_property
    def sensitivity(self) -> Columns:
        """With other variances: what this plan would give, and the cases that the goal would need.

        Where the size was given, the goal is the power that it has with the variances as assumed.
        """
        if not self.complete or self.study.exact:
            return {}
        study = replace(self.study, target=self.study.target or self.power)
        others = {f"all × {f:g}": replace(study, factor=study.factor * f**0.5) for f in _MULTIPLES}
        if study.readers == "random" and (most := self.assumptions.between_readers_at_most):
            [each] = study.endpoints
            each = replace(each, variances=each.variances._replace(between_readers=most))
            others["readers' at its upper 80% limit"] = replace(study, endpoints=[each])
        table: Columns = {
            "variances": list(others),
            self.measure: [other.outcome for other in others.values()],
            "n_cases_needed": whole([other.sized().n_cases for other in others.values()]),
        }
        own = "as assumed", getattr(self, self.measure), self.n_cases
        for column, value in zip(table.values(), own, strict=True):
            column[_MULTIPLES.index(1)] = value
        if not self.sized and (self.power > 0.9999 or study.endpoints[0].effect <= 0):
            del table["n_cases_needed"]  # no size, or any, has such a power
        return table

    def short_columns(self) -> dict[str, Columns]:
        return {"sensitivity": self.sensitivity} if self.sensitivity else {}

    def table_columns(self) -> dict[str, Columns]:
        return {"plans": self.columns()} | self.short_columns()

    def titles(self) -> dict[str, str]:
        title = "The cases that reach the goal" if self.sized else "This plan, and others"
        other = "If the variances are not as assumed"
        return {"manuscript": title, "plans": title, "sensitivity": other}

    def manuscript_columns(self) -> dict[str, list[str]]:
        hidden = () if self.study.readers else ("n_readers", "n_readings")
        return {
            heading: [
                figure(value * (100 if name == "power" else 1), digits)
                for value in np.array(values, dtype=float)
            ]
            for name, (heading, digits) in _HEADINGS.items()
            if any(values := self._table.get(name, ())) and name not in hidden
        }

    def footnote(self) -> list[str]:
        return [f"For the protocol: {self.protocol}"]

    def plots(self) -> list[Plot]:
        return [Plot("power", self)]

    @property
    def notes(self) -> tuple[Note, ...]:
        check, study, by_formula = self.simulated, self.study, self.method == "formula"
        fewest = min(filter(None, study.class_sizes)) / study.n_groups
        cautions = {
            **dict.fromkeys(self.assumptions.notes, True),
            'Two readers are analysed as fixed, unless you give readers="random" '
            "(--random-readers). Every row of the table is for fixed readers.": (
                (self.n_readers, study.readers) == (2, "fixed")
            ),
            "With under 15 cases of a class, the formula is rough.": by_formula and fewest < 15,
            "With under five readers, the formula can promise several points too much. Check it "
            "(n_simulations=, --simulate).": (
                by_formula and study.readers == "random" and self.n_readers < 5 and self.power > 0
            ),
            f"A study of over {MOST_RATINGS:,} ratings is not simulated unless you ask. For an "
            "empirical cost, or one near a corner, do check it (n_simulations=, --simulate).": (
                by_formula and self.assumptions.simulate and self.complete
            ),
            "The check and the planned power disagree. Rely on the lower of the two.": (
                check and abs(check.power - self.power) > max(0.04, 3 * check.standard_error)
            ),
            "Some simulated studies allowed no test, and count as failures.": (
                (run := check or self.simulation) and run.n_untested
            ),
        }
        remarks = {
            "Only the plan itself was simulated. The other rows borrow its correction, and may "
            "be some points off; for a row's own figures, plan with its numbers.": self.simulation,
            "The exact power rises and falls as cases are added, so some larger sizes may fall "
            "short. The figure shows which.": study.exact and self.power > 0,
        }
        kinds: Any = {NoteKind.DESIGN: cautions, NoteKind.REMARK: remarks}
        return tuple(Note(kind, text) for kind, each in kinds.items() for text in _holding(each))

    def facts(self) -> dict[str, Any]:
        study = self.study
        endpoints = [
            {"index": each.index.label, "values": each.values, "true_value": each.true_value}
            | {"null_value": each.null_value, **vars(each.hypothesis)}
            for each in study.endpoints
        ]
        return {
            **self.attributes(*_HEADINGS, "standard_error", "df", "method", "seed", "cheapest"),
            **self.attributes("fewest_readers", "sensitivity", "prevalence", "conclusion"),
            **endpoints[0],
            "endpoints": endpoints,
            "model": study.model,
            "target_power": None,
            "target_width": None,
            f"target_{self.measure}": study.target,
            "design": {name: getattr(study, name) for name in _DESIGN.split()},
            "assumptions": self.assumptions.facts,
            "plans": self._table,
            "simulation": self.simulation and vars(self.simulation),
            "simulated": self.simulated and vars(self.simulated),
            "protocol": self.protocol,
        }

    def headline(self) -> list[str]:
        sentences = self._answer()
        if (best := self.cheapest) and self.study.readers:
            sentences.append(
                f"The cheapest plan{' with at least that power' * (not self.sized)} in the table "
                f"has {counted(best['n_readers'], 'reader')} and {best['n_cases']:,} cases, and "
                f"costs {best['cost']:,.0f}."
            )
        return sentences

    def _answer(self) -> list[str]:
        study, check, each = self.study, self.simulated, " for each condition"
        aims = ", and also ".join(map(self._aim, study.endpoints))
        readers = counted(self.n_readers, "reader") + each * study.separate_readers
        if not self.complete:
            text = f"no number of cases, up to {MAX_CASES:,}, gives {self._goal} {aims}."
            if not study.readers:
                return [capitalised(text)]
            fewest = self.fewest_readers or f"over {MAX_READERS:,}"
            return [f"With {readers}, {text} The fewest readers that would are {fewest}."]
        size = f"{self.n_cases:,} cases"
        if self.n_negative and self.n_positive:
            size += f" ({self.n_negative:,} negative, {self.n_positive:,} positive)"
        elif study.classes_known:
            size = f"{self.n_cases:,} {'negative' if self.n_negative else 'positive'} cases"
        size = f"{readers} and " * bool(study.readers) + size + each * study.independent
        sentences = [f"{size} give {self._outcome(self)} {aims}."]
        if self.prevalence:
            sentences.append(
                f"At a prevalence of {percent(self.prevalence)}, enrol {self.n_cases:,} patients "
                "to expect those numbers, and go on until they are reached."
            )
        if check:
            count = check.n_simulations
            sentences.append(f"A check on {count:,} simulated studies gave {self._outcome(check)}.")
        return sentences

    def _outcome(self, found: "Plan | Simulated") -> str:
        if self.measure == "width":
            several = len(self.study.endpoints) > 1
            return f"an expected width of {'at most ' * several}{found.width:.4g}"
        return "over 99.9% power" if found.power > 0.999 else f"{found.power:.1%} power"

    @property
    def _goal(self) -> str:
        target = self.study.target or 0
        return f"{percent(target)} power" if self.measure == "power" else f"a width of {target:g}"

    def _aim(self, endpoint: PlannedEndpoint) -> str:
        """What the test is to show, or what the interval is for."""
        hypothesis, noun, two = endpoint.hypothesis, endpoint.index.noun, len(endpoint.values) == 2
        # A reviewer needs more digits to work a formula again.
        true = f"{endpoint.true_value:z.{3 if self.simulation else 6}g}"
        if self.measure == "width":
            level = percent(hypothesis.confidence_level)
            return f"for the {level} CI of the {'difference in ' * two}{noun}"
        if not two:
            return f"to show that the {noun} is {endpoint.claim}, if it is truly {true}"
        if not hypothesis.margin:
            size = true if hypothesis.open_ended else true.lstrip("-")
            return f"to detect a difference of {size} in the {noun}"
        first, second = self.assumptions.facts.get("names") or ("the first condition", "the second")
        return (
            f"to show that the {noun} with {first} is not worse than with {second} by "
            f"{hypothesis.margin:g} or more, if the true difference is {true}"
        )

    @property
    def methods(self) -> tuple[Method, ...]:
        study = self.study
        how = "calculated from " + (_HILLIS if study.readers else "the large-sample variance")
        changes = {
            "twice its degrees of freedom for separate readers": study.separate_readers,
            "Cov2 and Cov3 counted only for readers in one group": study.n_groups > 1,
            "the effect taken on the probit scale": study.n_conditions == 1 and self.power > 0,
            f"the SE multiplied by {study.factor:.4f}, as simulation showed": study.factor != 1,
        }
        if ours := _holding(changes) * (self.method == "formula"):
            how += f", with, by the software's own rule, {series(ours)}"
        if study.exact:
            how = "summed exactly over the binomial distribution"
        if self.simulation and (truth := study.endpoints[0].truth):
            how = (
                f"found by running the planned analysis on {self.simulation.n_simulations:,} "
                f"simulated studies of this size (seed {self.seed})"
            ) + ", with the scores grouped into 34 narrow categories" * truth.is_grouped
            one_point = study.model == "empirical" and not self.index.smooth
            if study.readers and (study.covariance or "bootstrap" * one_point) == "bootstrap":
                how += f", each with {PANEL_RESAMPLES} bootstrap resamples"
        return (Method(f"The {self.measure} was {how}.", ours=bool(ours)),)

    @property
    def protocol(self) -> str:
        """A paragraph for the study's protocol, with every number behind its size."""
        study, first = self.study, self.study.endpoints[0]
        analysis = "counts" if isinstance(self.index, RatingIndex) else f"{study.model} ROC curves"
        if study.exact:
            analysis += ", with the exact (Clopper-Pearson) CI"
        elif study.readers:
            analysis += (
                f" and analysed by the method of Obuchowski and Rockette, with {study.readers} "
                f"readers and {study.cases} cases"
            )
        elif study.small_sample is False:
            analysis += ", with the classical large-sample test and CI"
        nouns = series(each.index.noun for each in study.endpoints)
        which = "separate" if study.independent else "the same"
        tests = (
            f"The test of the {each.index.noun} will be {('one', 'two')[len(each.sides) - 1]}-sided"
            f", at the {percent(each.hypothesis.alpha)} level."
            for each in study.endpoints
        )
        sentences = {
            "A standalone algorithm will be compared with readers.": study.standalone,
            f"Two conditions will be read on {which} cases.": study.n_conditions == 2,
            "Each condition will have readers of its own.": study.separate_readers,
            "Every reader will read every case.": study.readers and study.n_groups == 1,
            f"Readers and cases will be divided into {study.n_groups} equal groups, and each "
            "reader will read the cases of one group.": study.n_groups > 1,
            f"The {nouns} will be estimated from {analysis}.": True,
            **dict.fromkeys(tests, self.measure == "power"),
            **dict.fromkeys(self.assumptions.sentences, True),
            **self._correlations(first),
            f"The goal was {self._goal}.": self.sized,
        }
        made = f"The calculation was made with binormal-ml {__version__}."
        return " ".join([*_holding(sentences), *self._answer(), self.methods[0].text, made])

    def _correlations(self, endpoint: PlannedEndpoint) -> dict[str, Any]:
        """The sentence that states those of a simulation, and whether there are any to state."""
        if not (endpoint.truth and self.assumptions.simulate):
            return {}
        paired, readers = self.study.n_conditions == 2, self.study.readers
        conditions, one, other = (
            f"{r0:.3g}" if r0 == r1 else f"{r0:.3g} (negatives) or {r1:.3g} (positives)"
            for r0, r1 in endpoint.truth.correlations
        )
        parts = {
            f"{conditions} between the two conditions": paired,
            f"{one} between two readers in one condition": readers,
            f"{other} between two readers in different conditions": paired and readers,
        }
        stated = _holding(parts)
        return {f"A case's latent scores had a correlation of {series(stated or [''])}.": stated}


def _holding(statements: dict[str, Any]) -> list[str]:
    return [text for text, holds in statements.items() if holds]
