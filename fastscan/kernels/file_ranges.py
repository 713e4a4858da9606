"""Read many ranges of a file in one call, as each `os.pread` would acquire the GIL."""

from numba import types

from fastscan.kernels.runtime.jit import Int64Array, UInt8Array, kernel

_pread = types.ExternalFunction(
    "pread", types.intp(types.intc, types.voidptr, types.uintp, types.int64)
)


@kernel
def read_file_ranges(
    descriptor: int, starts: Int64Array, stops: Int64Array, output: UInt8Array
) -> int:
    """Concatenate byte ranges in `output`, and return how many were read before any short read.

    Requires that `output` can hold them all.
    """
    offset = 0
    for index in range(len(starts)):
        target = output[offset : offset + stops[index] - starts[index]]
        if _pread(descriptor, target.ctypes.data, len(target), starts[index]) != len(target):
            return index
        offset += len(target)
    return len(starts)
