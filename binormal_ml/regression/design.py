"""The columns of the two formulas: built from the covariates, checked, and standardised."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.regression.formulas import Part, Term
from binormal_ml.regression.sample import CLASSES, Covariate, Sample, cases_named
from binormal_ml.text import series

MAX_COLUMNS, MAX_VALUES = 100, 50_000_000
#: A column is collinear if those before it leave less than this share of its variance.
_COLLINEAR = 1e-11
Covariates = Mapping[str, Covariate]
#: Each factor's reference level, and what each function keeps from the data, such as knots.
Specs = dict[Any, Any]


class Column(NamedTuple):
    #: Such as "age:site[north]", of the term "age:site".
    name: str
    term: str = ""
    #: The term's parts and the column's own, in any order. The other formula's are matched by them.
    parts: frozenset[str] = frozenset()
    pieces: frozenset[str] = frozenset()
    #: Whether it is 0 or 1, by the levels of factors.
    is_indicator: bool = False
    #: Whether it depends only on the case, and not on the reader or the condition.
    of_cases: bool = True


def is_factor(part: Part, covariates: Covariates) -> bool:
    return part.is_factor or (not part.code and covariates[part.variables[0]].is_categorical)


def _identity(part: Part) -> str:
    """Centring a variable does not make it another."""
    return part.variables[0] if part.code in ("", "I(center(x0))") else part.text


def _numbers(covariate: Covariate, part: Part) -> Floats:
    if covariate.levels and covariate.found.dtype.kind not in "biuf":
        raise DataError(f"{part.text} needs numbers, and {covariate.name!r} holds labels.")
    return covariate.found[covariate.values] * 1.0 if covariate.levels else covariate.values


def _columns(
    terms: Sequence[Term], covariates: Covariates, specs: Specs
) -> Iterator[tuple[Column, Any]]:
    """One formula's columns with their values.

    As in R, a factor's levels are set against its reference level, if the term without that factor
    is in the formula.
    """
    present, count = [set(), *({*map(_identity, term)} for term in terms)], 0
    for term in terms:
        parts, blocks = frozenset(map(_identity, term)), []
        labels = [part.text if part.code else part.variables[0] for part in term]
        for part in term:
            own = [covariates[name] for name in part.variables]
            if is_factor(part, covariates):
                omitted = specs.get(own[0].name, 0) if parts - {own[0].name} in present else None
                levels = enumerate(own[0].levels[: MAX_COLUMNS + 2])
                blocks.append({f"[{v}]": own[0].values == k for k, v in levels if k != omitted})
                continue
            values: Any = [_numbers(each, part) for each in own]
            values = part.evaluate(values, specs) if part.code else values
            numbered = part.code.startswith(("I(poly", "I(bs"))
            blocks.append({f"[{k}]" * numbered: row for k, row in enumerate(values, 1)})
        if (count := count + math.prod(map(len, blocks))) > MAX_COLUMNS:
            raise DataError(
                f"With {':'.join(labels)!r}, the formula is past the limit of {MAX_COLUMNS} "
                "columns. Use fewer terms, or merge levels."
            )
        for chosen in product(*(block.items() for block in blocks)):
            suffixes, factors = zip(*chosen, strict=True)
            column = Column(
                ":".join(map(str.__add__, labels, suffixes)),
                ":".join(labels),
                parts,
                frozenset(map(str.__add__, map(_identity, term), suffixes)),
                all(is_factor(part, covariates) for part in term),
                all(covariates[name].of_cases for part in term for name in part.variables),
            )
            yield column, math.prod(factors)


@dataclass(frozen=True, eq=False)
class Design:
    """The columns in which μ is linear, then those in which ln σ is. Each set has an intercept.

    They are fitted as `whitening` · (values − `centre`), which within each formula are
    uncorrelated with variance 1, so that their units and origins cannot matter. Each class has its
    own coefficients for them: the negatives', then the positives'. The negatives' two intercepts
    stay at 0, which gives the latent axis its origin and its unit.
    """

    sample: Sample
    formulas: Sequence[Sequence[Term]]
    specs: Specs
    columns: Sequence[Column]
    #: The number of columns of μ, which is the place of the intercept of ln σ.
    split: int
    centre: Floats
    whitening: Floats
    #: The standardised columns, with one row per reading.
    rows: Floats

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def of_scale(self) -> Integers:
        """For each column, 0 if it belongs to μ and 1 if to ln σ."""
        return (np.arange(self.width) >= self.split).astype(np.intp)

    @cached_property
    def free(self) -> Floats:
        """A unit row for each coefficient that is estimated."""
        return np.delete(np.eye(2 * self.width), [0, self.split], axis=0)

    @cached_property
    def unstandardised(self) -> Floats:
        """Rows that give, for each class, the coefficients of the columns in their own units,
        with intercepts at the columns' means."""
        return np.array(np.split(np.kron(np.eye(2), self.whitening.T), 2))

    def describe(self) -> str:
        location, scale = (
            series(dict.fromkeys(column.term for column in columns) or ["no terms"])
            for columns in (self.columns[1 : self.split], self.columns[self.split + 1 :])
        )
        return f"{location} in the location, and {scale} in the scale"

    def rows_at(self, covariates: Covariates, count: int) -> Floats:
        """The standardised columns at other covariates."""
        columns, matrix = _matrix(self.formulas, covariates, self.specs, count)
        if not (defined := np.isfinite(matrix).all(axis=1)).all():
            term = columns[defined.argmin()].term
            raise DataError(f"{term} is not defined at every value asked for.")
        return (matrix.T - self.centre) @ self.whitening.T


def _matrix(
    formulas: Sequence[Sequence[Term]], covariates: Covariates, specs: Specs, count: int
) -> tuple[list[Column], Floats]:
    """Both formulas' columns, with a row of values for each. Each starts with its intercept."""
    columns, rows = [], []
    for terms in formulas:
        for column, values in chain(
            [(Column("baseline"), np.ones(count))], _columns(terms, covariates, specs)
        ):
            columns.append(column)
            rows.append(values)
            if (len(rows) - 2) * count > MAX_VALUES:
                raise DataError(
                    f"The columns times the {count:,} readings are past the limit of "
                    f"{MAX_VALUES:,} values. Use fewer terms."
                )
    return columns, np.array(rows, dtype=float)


def cells_of(term: Term, sample: Sample) -> tuple[Integers, list[str]]:
    """Each reading's class and combination of a term's levels, as 2·combination + class; and
    those combinations in words."""
    cell: Any = 0
    names = []
    for part in term:
        if is_factor(part, sample.covariates):
            name, values, levels, *_ = sample.covariates[part.variables[0]]
            if len(levels) < 2:
                raise DataError(f"Every reading has {name} = {levels[0]!r}. Leave the term out.")
            cell = cell * len(levels) + values
            names.append([f"{name} = {level!r}" for level in levels])
    return 2 * cell + sample.truth, [" and ".join(each) for each in product(*names)]


def _check_levels(term: Term, sample: Sample) -> None:
    cell, names = cells_of(term, sample)
    empty = np.flatnonzero(np.bincount(cell, minlength=2 * len(names)) == 0)
    if faults := [f"{names[i // 2]} has no {CLASSES[i % 2]} case" for i in empty[:5]]:
        raise DataError(
            f"{'; '.join(faults)}. A curve needs both classes. Merge levels, leave the term out, "
            "or keep only the other levels (study.where, --where)."
        )


def _check_rank(products: Floats, floors: Floats, columns: Sequence[Column], among: str) -> None:
    """Refuse the first column that those before it determine, by Gaussian elimination."""
    rest = products.copy()
    for j, column in enumerate(columns):
        if not rest[j, j] > floors[j]:
            shares = np.linalg.solve(products[:j, :j], products[:j, j]) ** 2 * np.diag(products)[:j]
            others = np.flatnonzero(shares > max(1e-8 * products[j, j], floors[j]))
            names = checks.listed(columns[i].name for i in others.tolist() if columns[i].term)
            raise DataError(
                f"Among the {among} cases, {column.name!r} is "
                f"{f'collinear with {names}' if names else 'constant'}, so its effect cannot be "
                f"estimated. Leave out the term {column.term!r}, or one that it repeats."
            )
        rest -= rest[j, :, np.newaxis] * (rest[j] / rest[j, j])


def design_of(sample: Sample, formulas: Sequence[Sequence[Term]]) -> Design:
    """From the location's terms and the scale's."""
    all_terms = dict.fromkeys(term for terms in formulas for term in terms)
    specs: Specs = {}
    for part in chain(*all_terms):  # a reference level holds wherever its factor appears
        if part.reference is not None:
            place = sample.covariates[name := part.variables[0]].place_of(part.reference)
            if specs.setdefault(name, place) != place:
                raise DataError(f"The formulas give {name!r} two reference levels. Name one.")

    columns, matrix = _matrix(formulas, sample.covariates, specs, len(sample.case))
    for column, values in zip(columns, matrix, strict=True):
        if (undefined := ~(np.abs(values) < 1e100)).any():
            raise DataError(
                f"{column.term} is not a finite number for "
                f"{cases_named(sample.study, sample.case[undefined])}. Correct the data, or use "
                "another function."
            )
    for term in all_terms:
        _check_levels(term, sample)

    split, total = columns.index(columns[0], 1), sample.counts.sum()
    centre = matrix @ sample.weight / total
    centre[0] = centre[split] = 0
    matrix -= centre[:, np.newaxis]
    pooled = 0.0
    for group, among in enumerate(CLASSES):  # each has its own coefficients
        products = matrix * (sample.weight * (sample.truth == group)) @ matrix.T
        products[:split, split:] = products[split:, :split] = 0
        # The second part is what rounding leaves of a constant.
        floors = _COLLINEAR * products.diagonal() + 1e-26 * total * centre**2
        _check_rank(products, floors, columns, among)
        pooled = pooled + products / total
    whitening = np.linalg.inv(np.linalg.cholesky(pooled))
    return Design(
        sample, formulas, specs, columns, split, centre, whitening, matrix.T @ whitening.T
    )
