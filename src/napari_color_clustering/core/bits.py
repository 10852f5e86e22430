"""Bit tricks for kernels, in forms that LLVM turns into one instruction or vectorizes."""

from typing import Any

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


@kernel
def every_third_bit(byte: Any) -> np.uint32:
    """Put two zeros between the bits of a byte, for a Morton code."""
    bits = np.uint32(byte)
    bits = np.uint32((bits | bits << 8) & 0x00F00F)
    bits = np.uint32((bits | bits << 4) & 0x0C30C3)
    return np.uint32((bits | bits << 2) & 0x249249)
