"""The normal distribution, without branches or calls to libm so that loops over it vectorise."""

import math

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.kernels.compiler import inline, packs
from binormal_ml.kernels.compiler.packs import LANES, Real, lane_count, where

#: Stands for an infinite deviate. Its density is 0, and 0 times it is not NaN.
INFINITE = 1e100
LOG_DENSITY_AT_ZERO = -0.5 * math.log(2 * math.pi)
DENSITY_AT_ZERO = 1 / math.sqrt(2 * math.pi)

_LN2 = math.log(2)
_LN2_HIGH = float(np.float32(_LN2))  # times an exponent, this is exact
_LN2_LOW = -1.904654299957768e-09
_BIASED = 2.0**52 + 1023  # a whole number added to it lands in the low bits, as an exponent
# From validation/coefficients.py. As tuples, whose lengths the compiler knows, they are unrolled.
_EXP_SERIES = (
    0.5000000000000001, 0.16666666666666669, 0.041666666666624164,
    0.008333333333330065, 0.0013888888917196719, 0.00019841269863040545,
    2.4801521322368692e-05, 2.7557268480310024e-06, 2.7620075879983367e-07,
    2.5100375832561234e-08,
)  # fmt: skip
_ATANH_SERIES = (
    2.0, 0.6666666666666765, 0.3999999999930234,
    0.2857142876064168, 0.22222197056726048, 0.18183631680229329,
    0.1531252814836419, 0.14809710360655276,
)  # fmt: skip
_MILLS_ABOVE = (
    1.2533141373155, 2.0089059278856567, 1.5871422253294174,
    0.7963535624639841, 0.27728601777461115, 0.06926367979547196,
    0.012421716215998933, 0.001549330060818967, 0.00012310128040696422,
    4.8343524419932855e-06,
)  # fmt: skip
_MILLS_BELOW = (
    2.400759584768125, 2.68188528427645, 1.840814802461059,
    0.8625669696463196, 0.2894615300858817, 0.07080334117871136,
    0.012544817496070488, 0.001554164413263097, 0.00012310128040695896,
    4.834352441993287e-06,
)  # fmt: skip


@inline
def padded(array: Floats, size: int) -> int:
    """How far to loop so that vectorising leaves no scalar remainder. Packs need no padding."""
    return (size + LANES - 1) & -LANES if lane_count(array) == 1 else size


@inline
def _polynomial(coefficients: tuple[float, ...], x: Real) -> Real:
    """Horner's rule for the even and the odd powers: two chains, which the processor overlaps."""
    square, top = x * x, len(coefficients) - 2
    even, odd = coefficients[top], coefficients[top + 1]
    for k in range(top - 2, -1, -2):
        even, odd = even * square + coefficients[k], odd * square + coefficients[k + 1]
    return even + odd * x


@inline
def exp(x: Real) -> Real:
    """eˣ for x up to 700; 0 below −700."""
    rounded = x * (1 / _LN2) + _BIASED
    power = rounded - _BIASED
    rest = (x - power * _LN2_HIGH) - power * _LN2_LOW
    two_to_power = packs.low_bits_to_exponent(rounded)
    value = (1.0 + rest + rest * rest * _polynomial(_EXP_SERIES, rest)) * two_to_power
    return where(x < -700.0, 0.0, value)


@inline
def log(x: Real) -> Real:
    """ln x for a positive normal number."""
    shifted = packs.past_root_two(x)  # so that the mantissa is between √½ and √2
    power = packs.plus_two_to_52(packs.exponent_to_low_bits(shifted)) - _BIASED
    mantissa = packs.from_root_half(packs.fraction_bits(shifted))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return power * _LN2 + ratio * _polynomial(_ATANH_SERIES, ratio * ratio)


@inline
def clip(x: Real, low: Real, high: Real) -> Real:
    return where(x < low, low, where(x > high, high, x))


@inline
def larger(x: Real, y: Real) -> Real:
    return where(x > y, x, y)


@inline
def smaller(x: Real, y: Real) -> Real:
    return where(x < y, x, y)


@inline
def mills_ratio(x: Real) -> Real:
    """Φ(−x)/φ(x) for x ≥ 0."""
    x = smaller(x, 1e25)  # its tenth power must be finite
    return _polynomial(_MILLS_ABOVE, x) / (1.0 + x * _polynomial(_MILLS_BELOW, x))


@inline
def density_and_tail(z: Real) -> tuple[Real, Real]:
    """φ(z), and the signed nearer tail: Φ(z) below zero and Φ(z) − 1 above."""
    density = DENSITY_AT_ZERO * exp(-0.5 * z * z)
    return density, math.copysign(density * mills_ratio(abs(z)), -z)


#: Signed tails at −∞ and +∞. The sign of the zero tells the side.
TAIL_BELOW, TAIL_ABOVE = 0.0, -0.0


@inline
def between(lower_tail: Real, upper_tail: Real) -> Real:
    """Φ(upper) − Φ(lower) from signed tails, with no cancellation in either tail."""
    crossing = 0.5 * (math.copysign(1.0, lower_tail) - math.copysign(1.0, upper_tail))
    return (upper_tail - lower_tail) + crossing


#: The rows of the array that `tabulate` works on.
DEVIATE, DENSITY, TAIL = range(3)


@inline
def tabulate(edges: Floats, first: int, last: int) -> None:
    """Fill in φ and the signed tail of the deviates between two columns, which become −∞ and ∞.

    Up to LANES columns past the last are overwritten.
    """
    for k in range(first + 1, first + 1 + padded(edges, last - first - 1)):
        edges[DENSITY, k], edges[TAIL, k] = density_and_tail(edges[DEVIATE, k])
    edges[DEVIATE, first], edges[DENSITY, first], edges[TAIL, first] = -INFINITE, 0.0, TAIL_BELOW
    edges[DEVIATE, last], edges[DENSITY, last], edges[TAIL, last] = INFINITE, 0.0, TAIL_ABOVE


@inline
def rough_quantile(p: Real) -> Real:
    """Φ⁻¹(p) within 0.0005, for starting values (Abramowitz and Stegun 26.2.23)."""
    t = math.sqrt(-2.0 * log(where(p < 0.5, p, 1.0 - p)))
    above = 2.515517 + t * (0.802853 + t * 0.010328)
    below = 1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308))
    return math.copysign(t - above / below, p - 0.5)
