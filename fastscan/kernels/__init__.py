"""Numba kernels. They take arrays and numbers, fill the caller's buffers and return counts."""
