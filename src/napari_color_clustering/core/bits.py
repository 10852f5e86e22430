"""Bit counting for kernels. LLVM recognizes these forms and emits one instruction."""

import numpy as np

from .jit import kernel

ONE = np.uint64(1)


@kernel
def count_ones(word: np.uint64) -> np.uint64:
    word = word - ((word >> ONE) & np.uint64(0x5555555555555555))
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def bit_length(word: np.uint64) -> int:
    """The position of the highest set bit, from 1, in a word below 2**53; 0 for no bit."""
    exponent = np.float64(np.int64(word)).view(np.int64) >> 52
    return max(int(exponent) - 1022, 0)
