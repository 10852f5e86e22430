"""Numba kernels and their thin drivers: arrays in, arrays out.

Pixels and distinct colors are *rows*, (N, C) in the image's dtype. Arithmetic is done on
*points*, (D, N) float64 with one contiguous line per axis, because that is what vectorizes.
Centers are (K, D) float64.
"""
