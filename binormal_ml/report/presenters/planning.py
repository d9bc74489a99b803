"""Planned studies."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from binormal_ml import __version__
from binormal_ml.curves.indices import Area
from binormal_ml.planning.formula import MAX_CASES, MAX_READERS
from binormal_ml.planning.plan import Plan
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import Picture, Presenter, Sentences
from binormal_ml.text import capitalised, number, percent

_HEADINGS = {
    "n_readers": "readers",
    "n_cases": "cases",
    "n_negative": "negative",
    "n_positive": "positive",
    "n_readings": "readings",
    "n_cases_needed": "cases needed",
}
_COMPONENTS = {
    "error": "error variance",
    "cov1": "Cov1",
    "cov2": "Cov2",
    "cov3": "Cov3",
    "interaction_variance": "condition × reader variance",
    "ms_interaction": "condition × reader mean square",
    "reader_variance": "reader variance",
    "standard_error": "standard error",
}
_CORRECTIONS = {
    "rehearsal": (
        "As the large-sample formula does not hold for such a study, the {measure} was found by "
        "running the planned analysis on simulated studies of about this size."
    ),
    "exact": "The {measure} was summed over the binomial distribution of the count.",
}


class _PlanTable(Table):
    def _heading(self, name: str) -> str:
        return _HEADINGS.get(name) or super()._heading(name)

    def _show(self, name: str, value: Any) -> str:
        if value is None and name.startswith("n_"):
            return "–"
        if name == "df" and value == np.inf:
            return "∞"
        return "" if value is False else super()._show(name, value)


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}" if count == 1 else f"{count:,} {thing}s"


def _share(power: float) -> str:
    return "over 99.9%" if power > 0.999 else f"{100 * power:.1f}%"


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


class PlanPresenter(Presenter[Plan]):
    heading = "Plan of the study"
    answers = True

    @property
    def _index(self) -> str:
        index = self.result.index
        return "area under the curve" if index == Area() else index.label.replace(", ", " over ")

    def _size(self) -> str:
        plan = self.result
        text = _counted(plan.n_cases or 0, "case")
        if plan.n_negative is not None:
            text += f" ({plan.n_negative:,} negative, {plan.n_positive:,} positive)"
        if plan.design.independent:
            text += " for each condition"
        if plan.design.readers is None:
            return text
        each = " for each condition" if plan.design.separate_readers else ""
        return f"{_counted(plan.n_readers, 'reader')}{each} and {text}"

    def _aim(self) -> str:
        """What the test is to show."""
        goal, two = self.result.goal, self.result.design.n_conditions == 2
        true, margin = f"{goal.true_value:z.3g}", goal.hypothesis.margin
        if two and margin is None:
            size = f"{abs(goal.true_value):.3g}" if not goal.hypothesis.open_ended else true
            return f"to detect a difference of {size} in the {self._index}"
        if two:
            return (
                f"to show that the first condition's {self._index} is not worse than the second's "
                f"by {margin:g} or more, if first minus second is truly {true}"
            )
        side = {"two-sided": "differs from", "greater": "is above", "less": "is below"}
        return (
            f"to show that the {self._index} {side[goal.hypothesis.alternative]} "
            f"{goal.null_value:z.3g}, if it is truly {true}"
        )

    def _interval(self, width: float) -> str:
        plan = self.result
        of = "difference in " if plan.design.n_conditions == 2 else ""
        level = percent(plan.goal.hypothesis.confidence_level)
        return f"a {level} interval for the {of}{self._index} with an expected width of {width:.3g}"

    def _answer(self) -> str:
        plan = self.result
        if not plan.complete:
            return self._out_of_reach()
        if plan.goal.width is not None:
            return f"{self._size()} give {self._interval(plan.width)}."
        return f"{self._size()} give {_share(plan.power)} power {self._aim()}."

    def _out_of_reach(self) -> str:
        plan, goal = self.result, self.result.goal
        wanted = (
            self._interval(goal.width)
            if goal.width
            else f"{percent(goal.power or 0)} power {self._aim()}"
        )
        text = f"no number of cases, up to {MAX_CASES:,}, gives {wanted}."
        if plan.design.readers is None:
            return capitalised(text)
        text = f"With {_counted(plan.n_readers, 'reader')}, {text}"
        if plan.fewest_readers is None:
            return f"{text} Nor would {MAX_READERS:,} readers."
        return f"{text} The fewest readers that would are {plan.fewest_readers}."

    def findings(self) -> list[str]:
        plan, sentences = self.result, [self._answer()]
        if (best := plan.cheapest) and plan.design.readers is not None:
            among = "" if plan.sized else " in the table with at least that power"
            sentences.append(
                f"The cheapest plan{among} has {_counted(best['n_readers'], 'reader')} and "
                f"{_counted(best['n_cases'], 'case')}, and costs {best['cost']:,.0f}."
            )
        return [*sentences, *self._simulation()]

    def _simulation(self) -> Sentences:
        if (check := self.result.simulated) is None:
            return
        where = f"In {check.n_simulations:,} simulated studies of this size"
        if self.result.goal.width is not None:
            yield f"{where}, the interval's mean width was {number(check.width, 3)}."
        else:
            yield (
                f"{where}, the planned test succeeded in {100 * check.power:.1f}% (standard error "
                f"{100 * check.standard_error:.1f})."
            )

    def tables(self, full: bool) -> list[Table]:
        return self._tables(True)

    def _tables(self, full: bool) -> list[Table]:
        plan, hidden = self.result, [] if full else ["standard_error", "df"]
        if plan.design.readers is None:
            hidden.append("n_readers")
        if not plan.basis.classes_known:
            hidden += ["n_negative", "n_positive"]
        title = "The fewest cases that reach the goal" if plan.sized else "This plan, and others"
        digits = {"power": 3, "cost": 0}
        tables: list[Table] = [
            _PlanTable(title, without(plan.columns(), *hidden), other_digits=digits)
        ]
        if plan.sensitivity:
            title = "If the variances are not as assumed"
            tables.append(_PlanTable(title, plan.sensitivity, other_digits=digits))
        return tables

    def blocks(self, full: bool) -> list[Block]:
        return [*self._tables(full), f"For the protocol: {self.protocol()}"]

    def protocol(self) -> str:
        assumed = self.result.basis.assumptions()
        basis = self._conjectures if assumed["source"] == "conjectures" else self._pilot
        software = f"The calculation was made with binormal-ml {__version__}"
        if self.result.design.readers is not None:
            software += (
                ", by the method of Hillis, Obuchowski and Berbaum (Acad Radiol 2011;18:129)"
            )
        sentences = [*self._design(), *basis(assumed), self._answer(), *self._correction()]
        return " ".join([*sentences, *self._simulation(), f"{software}."])

    def _correction(self) -> Sentences:
        if text := _CORRECTIONS.get(self.result.method):
            yield text.format(measure=self.result.measure)

    def _design(self) -> Sentences:
        plan, design, hypothesis = self.result, self.result.design, self.result.goal.hypothesis
        if design.standalone:
            yield "A standalone algorithm will be set against readers of the same cases."
        elif design.n_conditions == 2:
            which = "separate" if design.independent else "the same"
            yield f"Two conditions will be read on {which} cases."
        if design.n_groups > 1:
            yield (
                f"Readers and cases will be divided into {design.n_groups} equal groups, and each "
                "reader will read the cases of one group."
            )
        elif design.readers is not None:
            yield "Every reader will read every case."
        if design.separate_readers:
            yield "Each condition will have readers of its own."
        curves = f"The {self._index} will be estimated from {plan.basis.model.name} ROC curves"
        if design.readers is None:
            yield f"{curves}."
        else:
            yield (
                f"{curves} and analysed by the method of Obuchowski and Rockette, with readers "
                f"{design.readers} and cases {design.cases}."
            )
        if plan.goal.width is None:
            sides = "two-sided" if hypothesis.alternative == "two-sided" else "one-sided"
            yield f"The test will be {sides}, at the {percent(hypothesis.alpha)} level."

    def _pilot(self, assumed: dict[str, Any]) -> Sentences:
        size = _counted(assumed["n_cases"], "case")
        if (readers := assumed["n_readers"] or 1) > 1:
            size = f"{_counted(readers, 'reader')} and {size}"
        figures = [
            f"{_COMPONENTS[name]} {value:.3g}"
            for name, value in assumed["components"].items()
            if name in _COMPONENTS
        ]
        study = "a pilot" if assumed["source"] == "pilot" else "an earlier study"
        variances = "Variances of the area" if assumed["of_area"] else "Variances"
        yield f"{variances} were taken from {study} of {size}: {_joined(figures)}."
        if assumed["of_area"]:
            yield f"Those of the {self._index} follow from binormal curves fitted to its ratings."

    def _conjectures(self, assumed: dict[str, Any]) -> Sentences:
        plan, described = self.result, list(map(_population, assumed["populations"]))
        yield f"The scores were assumed to be {'; and, in the second condition, '.join(described)}."
        if plan.index != Area() or plan.basis.model.name == "empirical":
            values = _joined([number(value, 3) for value in plan.basis.values])
            yield f"The {self._index} of {plan.basis.model.name} curves is then {values}."
        if plan.design.n_conditions == 2 and not plan.design.independent:
            negative, positive = assumed["correlation"]
            value = f"{negative:g}"
            if negative != positive:
                value += f" among negatives and {positive:g} among positives"
            yield f"The correlation between a case's two scores was taken as {value}."
        if readers := assumed["variability"]:
            yield from self._variability(readers)

    def _variability(self, readers: dict[str, float]) -> Iterator[str]:
        spread = f"95% of readers were taken to lie within a range of {readers['reader_range']:g}"
        agreement = (
            f"Two readers' scores for a case had a correlation of {readers['reader_correlation']:g}"
        )
        if self.result.design.n_conditions == 2:
            spread += f", and their differences within one of {readers['difference_range']:g}"
            agreement += (
                f" in one condition, and {readers['cross_correlation']:.2g} between the two"
            )
        yield from (f"In accuracy, {spread}.", f"{agreement}.")

    def methods(self) -> Sentences:
        plan = self.result
        if plan.design.readers is None:
            yield "The study's size was planned from the large-sample variance of its estimate."
        else:
            yield "The study's size was planned by the method of Hillis et al. [@hillis_power]."
        yield from self._correction()
        if plan.index.reference:
            yield f"It was planned for the {self._index} [@{plan.index.reference}]."

    def pictures(self, axes: str) -> list[Picture]:
        plan = self.result
        caption = "Power" if plan.goal.width is None else "The interval's expected width"
        caption += " against the number of cases."
        if plan.complete:
            caption += " The filled marker is the plan."
        if plan.method == "rehearsal":
            caption += " The lines are the formula's, scaled to agree with it."
        if plan.sized:
            caption += " The dotted line is the goal."
        return [Picture("plot_power", [plan], caption)]


def _population(population: dict[str, Any]) -> str:
    shape = "proper binormal" if population["latent"] == "proper" else population["latent"]
    grouping = "continuous"
    if population["categories"]:
        grouping = f"in {population['categories']} categories"
    return f"{shape} with area {population['area']:g} and b = {population['b']:g}, {grouping}"
