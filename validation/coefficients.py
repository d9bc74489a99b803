"""Derive the polynomials in `binormal_ml.kernels.normal`: python -m validation.coefficients."""

from collections.abc import Callable

import mpmath
from mpmath import mpf

_MILLS_TERMS, _NODES, _REWEIGHTINGS = 10, 120, 8


def _series(function: Callable[[mpf], mpf], low: mpf, high: mpf, terms: int) -> list[mpf]:
    """The polynomial that meets a function at Chebyshev's points, from the constant term up."""
    return list(reversed(mpmath.chebyfit(function, [low, high], terms)))


def exp_series() -> list[mpf]:
    """(eˣ − 1 − x)/x², for |x| up to half of ln 2."""
    reach = mpmath.log(2) / 2
    return _series(lambda x: (mpmath.expm1(x) - x) / x**2, -reach, reach, 10)


def atanh_series() -> list[mpf]:
    """2·atanh(s)/s as a function of s², for s = (m − 1)/(m + 1) and m within a factor √2 of 1."""
    reach = (3 - 2 * mpmath.sqrt(2)) ** 2
    return _series(lambda u: 2 * mpmath.atanh(mpmath.sqrt(u)) / mpmath.sqrt(u), mpf(0), reach, 8)


def mills_fraction() -> tuple[list[mpf], list[mpf]]:
    """P and Q such that Φ(−x)/φ(x) = P(x)/(1 + x·Q(x)) for all x ≥ 0.

    Least squares of the relative error, made linear by weighting with the last denominator.
    """
    shares = [(1 - mpmath.cospi((k + mpf(0.5)) / _NODES)) / 2 for k in range(_NODES)]
    points = [4 * share / (1 - share) for share in shares]
    ratios = [mpmath.ncdf(-x) / mpmath.npdf(x) for x in points]
    below = [(1 + x / 3) ** _MILLS_TERMS for x in points]
    for _ in range(_REWEIGHTINGS):
        rows = [
            [x**k / (ratio * weight) for k in range(_MILLS_TERMS)]
            + [-(x ** (k + 1)) / weight for k in range(_MILLS_TERMS)]
            for x, ratio, weight in zip(points, ratios, below, strict=True)
        ]
        solution = list(mpmath.lu_solve(mpmath.matrix(rows), [1 / weight for weight in below]))
        top, bottom = solution[:_MILLS_TERMS], solution[_MILLS_TERMS:]
        below = [1 + x * mpmath.polyval(bottom[::-1], x) for x in points]
    return top, bottom


def main() -> None:
    with mpmath.workdps(120):
        names = ("_EXP_SERIES", "_ATANH_SERIES", "_MILLS_ABOVE", "_MILLS_BELOW")
        for name, series in zip(
            names, (exp_series(), atanh_series(), *mills_fraction()), strict=True
        ):
            print(name, "=", tuple(map(float, series)))


if __name__ == "__main__":
    main()
