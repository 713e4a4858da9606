"""Describe the CPU, its SIMD backends and the installed packages."""

import importlib.metadata
import os
import platform
from pathlib import Path

from benchmarks.support import internals

# The environment variables that restrict Numba to each x86 backend.
BACKEND_ENVIRONMENTS = {
    backend: {"NUMBA_CPU_NAME": cpu_name, "NUMBA_CPU_FEATURES": cpu_features}
    for backend, cpu_name, cpu_features in (
        ("avx512vbmi", "icelake-server", "+avx512bw,+avx512vbmi"),
        ("avx512bw", "skylake-avx512", "+avx512bw"),
        ("avx2", "haswell", "+avx2"),
        ("ssse3", "nehalem", "+ssse3"),
        ("portable", "generic", ""),
    )
}


def list_supported_backends() -> list[str]:
    """Return the keys of `BACKEND_ENVIRONMENTS` that this CPU supports."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return []
    features = internals.TARGET_FEATURES.split(",")
    return [name for name in BACKEND_ENVIRONMENTS if name == "portable" or f"+{name}" in features]


def format_versions(*packages: str) -> str:
    """List the installed version of each package."""
    return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)


def describe_machine() -> str:
    """Return one line with the CPU, the SIMD backend and the versions of Python and Numba."""
    return (
        f"{_get_cpu_model()}, {os.cpu_count()} CPUs, backend {internals.BACKEND}; "
        f"{platform.system()}, Python {platform.python_version()}, {format_versions('numba')}"
    )


def _get_cpu_model() -> str:
    cpuinfo_path = Path("/proc/cpuinfo")
    if cpuinfo_path.exists():
        for line in cpuinfo_path.read_text().splitlines():
            key, _, value = line.partition(":")
            if key.strip() == "model name":
                return value.strip()
    return platform.machine()
