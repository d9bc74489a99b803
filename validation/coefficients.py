"""Derive the polynomial in `binormal_ml.kernels.normal`: python -m validation.coefficients."""

import mpmath


def mills_coefficients(shift: float = 5.0, terms: int = 24) -> list[float]:
    """Chebyshev fit of (x + shift)·Q(x)/φ(x) in u = (x − shift)/(x + shift), lowest power first."""

    def scaled_mills_ratio(u: mpmath.mpf) -> mpmath.mpf:
        if u == 1:
            return mpmath.mpf(1)
        x = shift * (1 + u) / (1 - u)
        return (x + shift) * mpmath.ncdf(-x) / mpmath.npdf(x)

    with mpmath.workdps(60):
        return [float(c) for c in reversed(mpmath.chebyfit(scaled_mills_ratio, [-1, 1], terms))]


if __name__ == "__main__":
    print(mills_coefficients())
