"""Formulas such as "age + site + age:site", taken apart into terms and the parts of terms.

formulaic does the algebra of terms. It would run a part such as `log(age)` as Python, so parts are
evaluated here instead, and only the arithmetic and functions listed below exist.
"""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.data import checks
from binormal_ml.errors import DataError

MAX_LENGTH, MAX_ORDER, MAX_CROSSINGS, MAX_DEGREE = 2000, 4, 8, 10
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive,
    ast.Gt: np.greater, ast.GtE: np.greater_equal, ast.Lt: np.less, ast.LtE: np.less_equal,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": np.positive, "log": np.log, "log2": np.log2, "log10": np.log10, "sqrt": np.sqrt,
    "exp": np.exp, "abs": np.abs,
}  # fmt: skip
_FACTORS, _BASES = ("C", "factor"), ("poly", "bs")
_ALLOWED = (
    'A term may use variables, C(x), C(x, "first level"), poly(x, degree), bs(x, df), and '
    f"arithmetic inside {', '.join(_FUNCTIONS)} or center. Put a name with spaces or signs "
    "between backquotes."
)


@dataclass(frozen=True, eq=False)
class Part:
    """One of the things that a term multiplies: a variable, or a function of some."""

    text: str
    #: Of the numbers, or the name of the factor.
    expression: ast.expr
    #: As the formula spells them, by their names in `expression`.
    variables: Mapping[str, str]
    #: One of `_FACTORS` or `_BASES` that is applied last, if any; and its second argument.
    wrapper: str = ""
    argument: Any = None

    @property
    def makes_factor(self) -> bool:
        return self.wrapper in _FACTORS

    @property
    def is_variable(self) -> bool:
        """Whether it is one variable as it stands, which may be a factor."""
        return isinstance(self.expression, ast.Name) and self.wrapper not in _BASES

    @property
    def is_centred_variable(self) -> bool:
        match self.expression:
            case ast.Call(ast.Name("center"), [ast.Name()]):
                return not self.wrapper
        return False

    @property
    def spelling(self) -> str:
        """Of its first variable."""
        return next(iter(self.variables.values()))

    def columns(self, numbers: Mapping[str, Floats], learnt: dict[Any, Any]) -> Floats:
        """A row for each of its columns. What the first data fix, such as knots, is `learnt`."""
        named = {name: numbers[spelling] for name, spelling in self.variables.items()}
        with np.errstate(all="ignore"):
            values = _evaluate(self.expression, named, learnt)
        if self.wrapper not in _BASES or not np.isfinite(values).all():
            return values[np.newaxis]
        if not learnt.get(self.wrapper) and len(np.unique(values)) <= self.argument:
            raise DataError(f"{self.text} needs more than {self.argument} distinct values.")
        from formulaic import transforms

        state = learnt.setdefault(self.wrapper, {})
        if self.wrapper == "poly":
            return np.asarray(transforms.poly(values, self.argument, _state=state)).T
        spline = transforms.basis_spline(
            values, df=self.argument, extrapolation="extend", _state=state
        )
        return np.array(list(spline.values()))


Term = tuple[Part, ...]


def _evaluate(node: ast.expr, numbers: Mapping[str, Floats], learnt: dict[Any, Any]) -> Floats:
    if isinstance(node, ast.Name):
        return numbers[node.id]
    if isinstance(node, ast.Constant):
        return np.array(node.value, dtype=np.float64)
    function, operands = _operation(node)
    values = [_evaluate(operand, numbers, learnt) for operand in operands]
    if function is None:
        return values[0] - learnt.setdefault(ast.dump(node), values[0].mean())
    return np.asarray(function(*values), dtype=np.float64)


def _operation(node: ast.expr) -> tuple[Callable[..., Any] | None, list[ast.expr]]:
    """A node's function, None for `center`, and its operands. KeyError if it is not allowed."""
    match node:
        case ast.BinOp(left, sign, right):
            return _OPERATORS[type(sign)], [left, right]
        case ast.UnaryOp(unary, operand):
            return _OPERATORS[type(unary)], [operand]
        case ast.Compare(left, [relation], [right]):
            return _OPERATORS[type(relation)], [left, right]
        case ast.Call(ast.Name(name), [operand], []):
            return None if name == "center" else _FUNCTIONS[name], [operand]
    raise KeyError


def _names_in(node: ast.expr) -> list[str]:
    match node:
        case ast.Name(name):
            return [name]
        case ast.Constant(int() | float() as number) if abs(number) < 1e300:
            return []
    return [name for operand in _operation(node)[1] for name in _names_in(operand)]


def _unwrapped(node: ast.expr) -> tuple[ast.expr, str, Any]:
    match node:
        case ast.Call(ast.Name(wrapper), [inner, *more], keywords) if wrapper in _FACTORS + _BASES:
            expected = {"poly": "degree", "bs": "df"}.get(wrapper, "reference")
            arguments = [*more, *(keyword.value for keyword in keywords)]
            if len(arguments) > 1 or any(keyword.arg != expected for keyword in keywords):
                raise KeyError
            if wrapper in _FACTORS and not isinstance(inner, ast.Name):
                raise KeyError
            return inner, wrapper, ast.literal_eval(arguments[0]) if arguments else None
    return node, "", None


def _part(text: str, is_name: bool) -> Part:
    if is_name:
        return Part(text, ast.Name("x"), {"x": text})
    quoted: dict[str, str] = {}

    def stand_in(match: re.Match[str]) -> str:
        quoted[name := f"_quoted_{len(quoted)}"] = match[1]
        return name

    try:
        tree = ast.parse(re.sub("`([^`]*)`", stand_in, text), mode="eval")
        expression, wrapper, argument = _unwrapped(tree.body)
        names = _names_in(expression)
    except (KeyError, SyntaxError, TypeError, ValueError, RecursionError):
        names = []
    if not names:
        raise DataError(f"{text!r} cannot be part of a formula. {_ALLOWED}")
    if wrapper in _BASES:
        least = 3 if wrapper == "bs" else 1
        checks.whole_number(argument, f"The number of columns of {text}", least, MAX_DEGREE)
    return Part(text, expression, {n: quoted.get(n, n) for n in names}, wrapper, argument)


def _check_size(text: str) -> None:
    """Multiplying a formula out takes time that is exponential in these."""
    from formulaic.parser.algos import tokenize

    tokens = [token.token for token in tokenize(text)]
    powers = [after for sign, after in pairwise(tokens) if sign in ("**", "^")]
    if not all(power.isdigit() and int(power) <= MAX_ORDER for power in powers):
        raise DataError(f"A sum of terms can be raised to at most the power {MAX_ORDER}.")
    if tokens.count("*") + 2 * sum(int(power) - 1 for power in powers) > MAX_CROSSINGS:
        raise DataError("The formula crosses too many terms. Write out those that you need.")


@lru_cache(maxsize=64)
def _parsed(text: str, name: str) -> tuple[Term, ...]:
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError

    try:
        _check_size(text)
        formula = Formula(text)
    except (FormulaicError, SyntaxError, ValueError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise DataError(f"The {name} formula {text!r} cannot be read: {reason}") from None
    if not isinstance(formula, SimpleFormula):
        raise DataError(f"The {name} formula is {text!r}. Give its terms alone, as in age + site.")
    terms = [term.factors for term in formula if str(term) != "1"]
    if len(terms) == len(formula):
        raise DataError(f"The {name} formula {text!r} cannot remove the intercept.")
    return tuple(
        tuple(_part(factor.expr, factor.eval_method.value == "lookup") for factor in factors)
        for factors in terms
    )


def terms_of(formula: str | None, name: str) -> tuple[Term, ...]:
    """Main effects first, then interactions by their order."""
    if formula is not None and not isinstance(formula, str):
        raise DataError(f'{name} is {formula!r}; give a formula as text, such as "age + site".')
    text = (formula or "").strip().removeprefix("~").strip()
    if len(text) > MAX_LENGTH:
        raise DataError(f"The {name} formula is past the limit of {MAX_LENGTH:,} characters.")
    return _parsed(text, name) if text else ()
