"""Formulas such as "age + site + age:site": their terms, and the parts that terms multiply.

formulaic parses a formula, and would run a part such as `log(age)` as Python. So each part is
checked against a whitelist and written anew, with x0, x1, … for its variables. formulaic runs only
that code, which holds none of the user's text.
"""

import ast
import re
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.data import checks
from binormal_ml.data.checks import spelled_as
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError

MAX_LENGTH, MAX_ORDER, MAX_CROSSINGS, MAX_DEGREE = 2000, 4, 8, 10
_SIGNS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.UAdd: "+",
    ast.USub: "-", ast.Gt: ">", ast.GtE: ">=", ast.Lt: "<", ast.LtE: "<=",
}  # fmt: skip
_FUNCTIONS = ("I", "log", "log2", "log10", "sqrt", "exp", "abs", "center")
#: The functions that take a second argument, with its keyword.
_KEYWORDS = {"C": "reference", "factor": "reference", "poly": "degree", "bs": "df"}
_CONTEXT = {"sqrt": np.sqrt, "abs": np.abs, "number": np.float64}


class Part(NamedTuple):
    """A variable, or a function of some."""

    text: str
    variables: tuple[str, ...]
    #: What formulaic is to run; empty for a variable as it stands.
    code: str = ""
    is_factor: bool = False
    reference: str | None = None

    def evaluate(self, numbers: list[Floats], specs: dict["Part", Any]) -> Floats:
        """A row for each of its columns. What the first data fix, such as knots, is in `specs`."""
        import pandas as pd
        from formulaic import ModelSpec
        from formulaic.errors import FormulaicError

        spec = specs.get(self) or ModelSpec.from_spec(f"0 + {self.code}", na_action="ignore")
        frame = pd.DataFrame({f"x{i}": values for i, values in enumerate(numbers)})
        try:
            with np.errstate(all="ignore"):
                matrix = spec.get_model_matrix(frame, context=_CONTEXT)
        except FormulaicError:
            raise DataError(f"{self.text} is not defined for every case. Use another.") from None
        specs.setdefault(self, matrix.model_spec)
        return matrix.to_numpy().T


Term = tuple[Part, ...]


def _code(node: ast.expr, names: list[str]) -> str:
    """The expression in floating point; its variables are added to `names`.

    Raises KeyError for anything that is not on the whitelist.
    """
    match node:
        case ast.Name(name):
            names.append(name)
            return f"x{len(names) - 1}"
        case ast.Constant(int() | float() as number) if number < 1e300:
            return f"number({float(number)})"
        case ast.UnaryOp(unary, operand):
            return f"({_SIGNS[type(unary)]}{_code(operand, names)})"
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            return f"(1.0 * ({_code(left, names)} {_SIGNS[type(sign)]} {_code(right, names)}))"
        case ast.Call(ast.Name(function), [operand], []) if function in _FUNCTIONS:
            return f"{function}({_code(operand, names)})"
    raise KeyError


def _checked(text: str, node: ast.expr) -> Part:
    names: list[str] = []
    match node:
        case ast.Call(ast.Name(function), [inner, *more], keywords) if function in _KEYWORDS:
            more += [{each.arg: each.value}[_KEYWORDS[function]] for each in keywords]
            [argument] = [ast.literal_eval(each) for each in more] or [None]
            code = _code(inner, names)
        case _:
            function, code = "", _code(node, names)
    if function in ("C", "factor") and code == "x0":
        return Part(
            text, (names[0],), "", True, None if argument is None else checks.label_text(argument)
        )
    if function:
        least, more_code = {"poly": (1, ""), "bs": (3, ", extrapolation='extend'")}[function]
        checks.whole_number(argument, f"The number of columns of {text}", least, MAX_DEGREE)
        code = f"{function}({code}, {_KEYWORDS[function]}={int(argument)}{more_code})"
    if not names:
        raise KeyError
    return Part(text, tuple(names), "" if code == "x0" else f"I({code})")


def _part(text: str) -> Part:
    quoted = {f"_quoted_{i}": name for i, name in enumerate(re.findall("`([^`]*)`", text))}
    stand_ins = iter(quoted)
    try:
        tree = ast.parse(re.sub("`[^`]*`", lambda _: next(stand_ins), text), mode="eval")
        part = _checked(text, tree.body)
    except DataError:
        raise
    except (KeyError, SyntaxError, TypeError, ValueError, RecursionError):
        raise DataError(
            f'{text!r} cannot be part of a formula. A term may use variables, C(x), C(x, "first '
            f'level"), poly(x, degree), bs(x, df), and arithmetic inside {", ".join(_FUNCTIONS)}. '
            "Put a name with spaces or signs between backquotes."
        ) from None
    return part._replace(variables=tuple(quoted.get(name, name) for name in part.variables))


@lru_cache(maxsize=64)
def _parsed(text: str, name: str) -> tuple[Term, ...]:
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError
    from formulaic.parser.algos import tokenize

    try:
        # Multiplying a formula out takes time that is exponential in its powers and crossings.
        tokens = [token.token for token in tokenize(text)]
        powers = [int(after) for sign, after in pairwise(tokens) if sign in ("**", "^")]
        crossings = tokens.count("*") + 2 * (sum(powers) - len(powers))
        if max(powers, default=0) > MAX_ORDER or crossings > MAX_CROSSINGS:
            raise ValueError("It crosses too many terms. Write out those that you need.")
        formula = Formula(text)
    except (FormulaicError, SyntaxError, ValueError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise DataError(f"The {name} formula {text!r} cannot be read. {reason}") from None
    if not isinstance(formula, SimpleFormula) or "1" not in list(formula):
        raise DataError(
            f"The {name} formula is {text!r}. Give its terms alone, as in age + site, and do not "
            "remove the intercept."
        )
    return tuple(
        tuple(
            Part(each.expr, (each.expr,))
            if each.eval_method.value == "lookup"
            else _part(each.expr)
            for each in term.factors
        )
        for term in formula
        if term != "1"
    )


def variable_name(study: Study, spelling: str) -> str:
    """The study's name for what a formula names: a variable, "condition" or "reader"."""
    for role in () if spelling in study.variables else ("condition", "reader", "truth"):
        if spelled_as(spelling, [role, *study.columns.get(role, ())]):
            if role == "truth":
                raise DataError(
                    f"Leave {spelling!r} out of the formula: truth, and its interaction with each "
                    "term, are always in the model."
                )
            return role
    return study.variable_name(spelling)


def terms_of(formula: str | None, name: str, study: Study) -> list[Term]:
    """Main effects first, then interactions by their order. Variables get the study's names."""
    if not isinstance(formula, str | None):
        raise DataError(f'{name} is {formula!r}; give a formula as text, such as "age + site".')
    text = (formula or "").strip().removeprefix("~").strip()
    if len(text) > MAX_LENGTH:
        raise DataError(f"The {name} formula is past the limit of {MAX_LENGTH:,} characters.")

    def resolved(part: Part) -> Part:
        return part._replace(variables=tuple(variable_name(study, each) for each in part.variables))

    return [tuple(map(resolved, term)) for term in _parsed(text, name)] if text else []
