"""The key of the kernel cache, which changes with any edit to a kernel and with the CPU."""

import functools
import hashlib
import sys
from pathlib import Path

import numba
from numba.core.registry import cpu_target

CHECKS_BOUNDS = bool(numba.config.BOUNDSCHECK)
_KERNELS_DIRECTORY = Path(__file__).parent.parent
_CACHE_KEY_LENGTH = 16


@functools.cache
def compute_cache_key() -> str:
    """Hash the code generator's settings and every source file under `kernels/`.

    Numba checks only the file that defines a kernel, so an edit to an inlined helper in another
    file would leave stale machine code in use.
    """
    target = cpu_target.target_context.codegen().magic_tuple()
    settings = (target, CHECKS_BOUNDS, numba.__version__, sys.version_info[:2])
    digest = hashlib.sha256(repr(settings).encode())
    for path in sorted(_KERNELS_DIRECTORY.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:_CACHE_KEY_LENGTH]
