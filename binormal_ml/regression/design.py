"""The columns of one formula: built from covariates, checked, and standardised for fitting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.regression.covariates import Covariate
from binormal_ml.regression.formulas import Part, Term
from binormal_ml.regression.sample import Sample

MAX_COLUMNS, MAX_VALUES = 100, 50_000_000
CLASSES = ("negative", "positive")
#: A column is collinear if those before it leave less than this share of its variance.
_COLLINEAR = 1e-11
Covariates = Mapping[str, Covariate]


class Column(NamedTuple):
    #: Such as "age:site[north]".
    name: str
    #: What it multiplies, by which it is known in the other formula.
    pieces: frozenset[str]
    term: str
    #: The labels of the term's parts, in any order.
    parts: frozenset[str]
    #: Whether it is 0 or 1, by the levels of factors.
    is_indicator: bool
    #: Whether it depends only on the case, and not on the reader or the condition.
    of_cases: bool


def factor_of(part: Part, covariates: Covariates) -> Covariate | None:
    if not part.is_variable:
        return None
    covariate = covariates[part.spelling]
    return covariate if covariate.is_categorical or part.makes_factor else None


def _label(part: Part, covariates: Covariates) -> str:
    return covariates[part.spelling].name if part.is_variable else part.text


def _identity(part: Part, covariates: Covariates) -> str:
    """Centring a variable does not make it another."""
    return covariates[part.spelling].name if part.is_centred_variable else _label(part, covariates)


def _term_name(term: Term, covariates: Covariates) -> str:
    return ":".join(_label(part, covariates) for part in term)


def cells_of(factors: Sequence[Covariate]) -> tuple[Integers, list[str]]:
    """Each reading's combination of levels, and those combinations in words."""
    cell = np.ravel_multi_index([f.values for f in factors], [len(f.levels) for f in factors])
    names = product(*([f"{f.name} = {level!r}" for level in f.levels] for f in factors))
    return np.asarray(cell), [" and ".join(parts) for parts in names]


@dataclass(frozen=True, eq=False)
class Coding:
    """How terms become columns. A factor's levels are set against its reference, as in R."""

    terms: tuple[Term, ...]
    learnt: dict[Part, dict[Any, Any]] = field(default_factory=dict)

    def _levels(self, term: Term, part: Part, covariates: Covariates) -> list[int]:
        """Those that get a column: all, unless the term without this factor is in the model."""
        factor = factor_of(part, covariates)
        assert factor is not None
        rest = {_identity(other, covariates) for other in term if other is not part}
        present = [{_identity(each, covariates) for each in other} for other in self.terms]
        omitted = factor.reference if not rest or rest in present else None
        return [level for level in range(len(factor.levels)) if level != omitted]

    def _names(self, term: Term, part: Part, covariates: Covariates) -> list[str]:
        label = _label(part, covariates)
        if factor := factor_of(part, covariates):
            return [f"{label}[{factor.levels[k]}]" for k in self._levels(term, part, covariates)]
        return [f"{label}[{k + 1}]" for k in range(part.argument)] if part.wrapper else [label]

    def columns(self, covariates: Covariates) -> list[Column]:
        columns: list[Column] = []
        for term in self.terms:
            name = _term_name(term, covariates)
            names = [self._names(term, part, covariates) for part in term]
            if len(columns) + math.prod(map(len, names)) > MAX_COLUMNS:
                raise DataError(
                    f"With {name!r}, the formula is past the limit of {MAX_COLUMNS} columns. Use "
                    "fewer terms, or merge levels."
                )
            parts = frozenset(_identity(part, covariates) for part in term)
            is_indicator = all(factor_of(part, covariates) for part in term)
            owners = {covariates[s].belongs_to for part in term for s in part.variables.values()}
            same = {part.text: _identity(part, covariates) for part in term if not part.is_variable}
            for each in product(*names):
                pieces = frozenset(same.get(piece, piece) for piece in each)
                columns.append(
                    Column(":".join(each), pieces, name, parts, is_indicator, owners == {"case"})
                )
        return columns

    def _values(self, term: Term, part: Part, covariates: Covariates) -> Any:
        if factor := factor_of(part, covariates):
            return [factor.values == level for level in self._levels(term, part, covariates)]
        numbers = {}
        for spelling in part.variables.values():
            if (found := covariates[spelling].numbers) is None:
                raise DataError(f"{part.text} needs numbers, and {spelling!r} holds labels.")
            numbers[spelling] = found
        return part.columns(numbers, self.learnt.setdefault(part, {}))

    def fill(self, matrix: Floats, covariates: Covariates) -> None:
        """Write each column's values into a row of the matrix. One that is undefined is NaN."""
        matrix[:], place = np.nan, 0
        for term in self.terms:
            for first, *others in product(*(self._values(term, p, covariates) for p in term)):
                matrix[place] = first
                for other in others:
                    matrix[place] *= other
                place += 1


@dataclass(frozen=True, eq=False)
class Design:
    """One formula's columns. They are fitted as `whitening` · (values − `centre`), which in the
    data are uncorrelated with variance 1, so that their units and origins cannot matter."""

    coding: Coding
    columns: Sequence[Column]
    centre: Floats
    whitening: Floats

    @classmethod
    def of(cls, terms: tuple[Term, ...], sample: Sample) -> tuple["Design", Floats]:
        """The design, and the sample's standardised values with a row a column."""
        coding, count = Coding(terms), len(sample.truth)
        if not terms:
            return cls(coding, (), np.zeros(0), np.zeros((0, 0))), np.zeros((0, count))
        columns = coding.columns(sample.covariates)
        if len(columns) * count > MAX_VALUES:
            raise DataError(
                f"{len(columns)} columns by {count:,} readings is past the limit of "
                f"{MAX_VALUES:,} values. Use fewer terms."
            )
        for term in terms:
            _check_levels(term, sample)
        values = np.empty((len(columns), count))
        coding.fill(values, sample.covariates)
        _check_defined(values, columns, sample)
        total = sample.counts.sum()
        centre = values @ sample.weight / total
        values -= centre[:, np.newaxis]
        products = _checked_products(values, centre, columns, sample)
        whitening = np.linalg.inv(np.linalg.cholesky(products / total))
        return cls(coding, columns, centre, whitening), whitening @ values

    def at(self, covariates: Covariates, count: int) -> Floats:
        """The standardised values at other covariates."""
        values = np.empty((len(self.columns), count))
        self.coding.fill(values, covariates)
        for column, row in zip(self.columns, values, strict=True):
            if not np.isfinite(row).all():
                raise DataError(f"{column.term} is not defined at every value asked for.")
        return self.whitening @ (values - self.centre[:, np.newaxis])


def _check_defined(values: Floats, columns: Sequence[Column], sample: Sample) -> None:
    if (defined := np.abs(values) < 1e100).all():
        return
    first = int(np.argmin(defined.all(axis=1)))
    raise DataError(
        f"{columns[first].term} is not a finite number for {sample.cases_named(~defined[first])}. "
        "Correct the data, or use another function."
    )


def _check_levels(term: Term, sample: Sample) -> None:
    factors = [factor for part in term if (factor := factor_of(part, sample.covariates))]
    for factor in factors:
        if len(factor.levels) < 2:
            raise DataError(
                f"Every reading has {factor.name} = {factor.levels[0]!r}. Leave the term out."
            )
    if not factors:
        return
    cell, names = cells_of(factors)
    counts = np.bincount(2 * cell + sample.truth, minlength=2 * len(names)).reshape(-1, 2)
    absent = [f"{CLASSES[row.argmin()]} case" if row.any() else "case" for row in counts]
    faults = [f"{names[i]} has no {absent[i]}" for i in np.flatnonzero(counts.min(axis=1) == 0)]
    if faults:
        more = f"; and {len(faults) - 5} more" if len(faults) > 5 else ""
        raise DataError(
            f"{'; '.join(faults[:5])}{more}. A curve needs both classes. Merge levels, leave the "
            "term out, or keep only the other levels (study.where, --where)."
        )


def _first_collinear(products: Floats, floors: Floats) -> tuple[int, Integers] | None:
    """The first column that those before it determine, and those that it depends on."""
    rest = products.copy()
    for j in range(len(rest)):
        if not rest[j, j] > floors[j]:
            weights = np.linalg.solve(products[:j, :j], products[:j, j])
            shares = weights**2 * np.diag(products)[:j]
            return j, np.flatnonzero(shares > max(1e-8 * products[j, j], floors[j]))
        rest -= rest[j, :, np.newaxis] * (rest[j] / rest[j, j])
    return None


def _checked_products(
    centred: Floats, centre: Floats, columns: Sequence[Column], sample: Sample
) -> Floats:
    """The columns' sums of products. Each class has its own coefficients, so each must tell every
    column from the others."""
    total, within = np.zeros((len(columns), len(columns))), []
    for group, size in enumerate(sample.counts.sum(axis=1)):
        weighted = centred * (sample.weight * (sample.truth == group))
        products, sums = weighted @ centred.T, weighted.sum(axis=1)
        total += products
        # The second part is what rounding leaves of a constant.
        floors = _COLLINEAR * products.diagonal() + 1e-26 * size * centre**2
        within.append(_first_collinear(products - sums[:, np.newaxis] * sums / size, floors))
    for group, found in enumerate(within):
        if found is not None:
            place, others = found
            both = all(each is not None and each[0] == place for each in within)
            among = "Within each class" if both else f"Among the {CLASSES[group]} cases"
            fault = "constant"
            if len(others):
                fault = f"collinear with {checks.listed(columns[i].name for i in others)}"
            raise DataError(
                f"{among}, {columns[place].name!r} is {fault}, so its effect cannot be "
                f"estimated. Leave the term {columns[place].term!r} out, or one that it repeats."
            )
    return total
