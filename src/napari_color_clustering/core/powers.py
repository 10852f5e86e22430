"""Powers of numbers between 0 and 1, in loops that vectorize. libm's `pow` would not."""

import math

import numpy as np

from .arrays import Floats
from .jit import kernel

_LN2 = math.log(2)
_SHIFT = np.uint64(52)
_BITS_OF_ONE = np.float64(1).view(np.uint64)
_BITS_OF_ROOT_HALF = np.float64(math.sqrt(0.5)).view(np.uint64)
# The low bits of this number plus a small one hold that one, rounded. Few processors convert
# between 64-bit integers and floats in vectors.
_ROUNDER = 1.5 * 2.0**52
_BITS_OF_ROUNDER = np.float64(_ROUNDER).view(np.uint64)
_LOWEST_LOG = -1000.0
# Taylor coefficients, highest first: of log2((1 + z) / (1 - z)) / z in z², and of 2^x.
_LOG = tuple(2 / (_LN2 * (2 * n + 1)) for n in range(6, -1, -1))
_EXP = tuple(_LN2**n / math.factorial(n) for n in range(9, -1, -1))


@kernel
def power(values: Floats, exponent: float, out: Floats) -> None:
    """Set `out`, another array, to `values ** exponent`, to ten digits. Below 2⁻¹⁰⁰⁰ is 0."""
    if exponent == 1:
        for i in range(len(values)):
            out[i] = values[i]
    elif exponent in (2.0, 4.0):
        for i in range(len(values)):
            square = values[i] * values[i]
            out[i] = square * square if exponent == 4 else square
    else:
        for i in range(len(values)):
            log = exponent * _log2(values[i])
            out[i] = max(log, _LOWEST_LOG) if values[i] > 0 else _LOWEST_LOG
        for i in range(len(values)):
            out[i] = _exp2(out[i]) * (out[i] > _LOWEST_LOG)


@kernel
def _log2(value: float) -> float:
    bits = np.float64(value).view(np.uint64)
    # Splits the value into a power of two and a factor between √½ and √2.
    biased = (bits + (_BITS_OF_ONE - _BITS_OF_ROOT_HALF)) >> _SHIFT
    factor = np.uint64(bits - (biased << _SHIFT) + _BITS_OF_ONE).view(np.float64)
    whole = np.uint64(biased + _BITS_OF_ROUNDER).view(np.float64) - (_ROUNDER + 1023)
    z = (factor - 1) / (factor + 1)
    series = 0.0
    for coefficient in _LOG:
        series = series * (z * z) + coefficient
    return whole + z * series


@kernel
def _exp2(value: float) -> float:
    shifted = np.float64(value + _ROUNDER)
    rest = value - (shifted - _ROUNDER)
    series = 0.0
    for coefficient in _EXP:
        series = series * rest + coefficient
    return series * np.uint64((shifted.view(np.uint64) << _SHIFT) + _BITS_OF_ONE).view(np.float64)
