"""The SIMD backends that this CPU can run, determined without fastscan's own detection."""

import platform

from llvmlite import binding

# The CPU model that selects each x86 backend, in order of preference.
_X86_CPU_NAMES = {
    "avx512vbmi": "icelake-server",
    "avx512bw": "skylake-avx512",
    "avx2": "haswell",
    "ssse3": "core2",
}


def get_supported_backends():
    """Return the names of the backends that this CPU can run, in order of preference."""
    if platform.machine().lower() in ("aarch64", "arm64"):
        return ["neon"]
    features = binding.get_host_cpu_features()
    return [*(name for name in _X86_CPU_NAMES if features.get(name)), "portable"]


def make_backend_environment(backend):
    """Return the environment variables that make Numba compile for `backend`."""
    if backend == "neon":
        return {}
    if backend == "portable":
        return {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    return {"NUMBA_CPU_NAME": _X86_CPU_NAMES[backend], "NUMBA_CPU_FEATURES": f"+{backend}"}
