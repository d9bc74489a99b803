"""The normal distribution, without branches or calls to libm so that loops over it vectorise."""

import math

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.kernels import packs
from binormal_ml.kernels.compile import inline, kernel
from binormal_ml.kernels.packs import LANES, Real, where

#: Stands for an infinite deviate. Its density is 0, and 0 times it is not NaN.
INFINITE = 1e100
LOG_DENSITY_AT_ZERO = -0.5 * math.log(2 * math.pi)
DENSITY_AT_ZERO = 1 / math.sqrt(2 * math.pi)

_LN2 = math.log(2)
_LN2_HIGH = float(np.float32(_LN2))  # times an exponent, this is exact
_LN2_LOW = -1.904654299957768e-09
_BIASED = 2.0**52 + 1023  # a whole number added to it lands in the low bits, as an exponent
# Tuples, whose lengths the compiler knows: it unrolls the loop over them.
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(2, 14))
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in range(12))
_MILLS_SHIFT = 5.0
# From validation/coefficients.py.
_MILLS_SERIES = (
    1.9280810471531575, -1.66786659518896, 1.2415470615738775,
    -0.7859110755465564, 0.4136447157321585, -0.17325473408686237,
    0.05212550242204108, -0.007503282824110726, -0.001999962068763271,
    0.0013658591836822514, -0.00014883252059344195, -0.00012473575030704642,
    4.1812674011026156e-05, 9.975019887056722e-06, -6.940506858753588e-06,
    -8.364769829555506e-07, 1.0865133209531299e-06, 9.714014063729512e-08,
    -1.6895078588786814e-07, -1.7716963082651302e-08, 2.3233082810126316e-08,
    3.314020668482012e-09, -1.9658975117262993e-09, -3.5573872689803867e-10,
)  # fmt: skip


@inline
def padded(array: Floats, size: int) -> int:
    """How far to loop so that vectorising leaves no scalar remainder. Packs need no padding."""
    return (size + LANES - 1) & -LANES if array.itemsize == 8 else size


@inline
def _polynomial(coefficients: tuple[float, ...], x: Real) -> Real:
    """Horner's rule in four independent chains, which the processor overlaps."""
    x2 = x * x
    x4 = x2 * x2
    top = len(coefficients) - 4
    p0, p1 = coefficients[top], coefficients[top + 1]
    p2, p3 = coefficients[top + 2], coefficients[top + 3]
    for k in range(top - 4, -1, -4):
        p0, p1 = p0 * x4 + coefficients[k], p1 * x4 + coefficients[k + 1]
        p2, p3 = p2 * x4 + coefficients[k + 2], p3 * x4 + coefficients[k + 3]
    return (p0 + p1 * x) + (p2 + p3 * x) * x2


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
    power = packs.plus_two_to_52(packs.exponent_to_low_bits(x)) - _BIASED
    mantissa = packs.with_exponent_zero(packs.fraction_bits(x))
    high = mantissa > math.sqrt(2.0)
    centre = where(high, 2.0, 1.0)
    ratio = (mantissa - centre) / (mantissa + centre)
    logarithm = ratio * _polynomial(_ATANH_SERIES, ratio * ratio)
    return where(high, power + 1.0, power) * _LN2 + logarithm


@inline
def clip(x: Real, low: Real, high: Real) -> Real:
    return where(x < low, low, where(x > high, high, x))


@inline
def mills_ratio(x: Real) -> Real:
    """Φ(−x)/φ(x) for x ≥ 0."""
    reciprocal = 1.0 / (x + _MILLS_SHIFT)
    return reciprocal * _polynomial(_MILLS_SERIES, 1.0 - 2.0 * _MILLS_SHIFT * reciprocal)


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


@kernel
def tabulate(z: Floats, density: Floats, tail: Floats, size: int) -> None:
    for k in range(padded(z, size)):
        density[k], tail[k] = density_and_tail(z[k])


@inline
def rough_quantile(p: Real) -> Real:
    """Φ⁻¹(p) within 0.0005, for starting values (Abramowitz and Stegun 26.2.23)."""
    t = math.sqrt(-2.0 * log(where(p < 0.5, p, 1.0 - p)))
    above = 2.515517 + t * (0.802853 + t * 0.010328)
    below = 1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308))
    return math.copysign(t - above / below, p - 0.5)
