"""A pytest plugin that reports how kernels were compiled, and which ones the tests executed.

Load it with `-p tests.support.kernel_report --kernel-report=PATH`. Calls in subprocesses are not
recorded.
"""

import functools
import importlib
import json
import pkgutil
from pathlib import Path

from fastscan import kernels
from fastscan.kernels.runtime import cache, jit, simd

_executed_kernels = set()
_call_kernel = jit.Kernel.__call__
_get_entry_point = jit.Kernel.entry_point.func


def _call_and_record(kernel, *arguments):
    result = _call_kernel(kernel, *arguments)
    _executed_kernels.add(kernel)
    return result


def _call_entry_point_and_record(kernel, *arguments):
    result = _get_entry_point(kernel)(*arguments)
    _executed_kernels.add(kernel)
    return result


def _get_recording_entry_point(kernel):
    return functools.partial(_call_entry_point_and_record, kernel)


def _get_kernel_names(kernel_set):
    return sorted(f"{kernel.__module__}.{kernel.__name__}" for kernel in kernel_set)


def pytest_addoption(parser):
    parser.addoption("--kernel-report", type=Path, required=True, help="the JSON file to write")


def pytest_configure():
    jit.Kernel.__call__ = _call_and_record
    jit.Kernel.entry_point = property(_get_recording_entry_point)


def pytest_sessionfinish(session):
    # A kernel is registered on import, and the tests may not have imported its module.
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        importlib.import_module(module.name)
    report = {
        "backend": simd.BACKEND,
        "checks_bounds": cache.CHECKS_BOUNDS,
        "executed": _get_kernel_names(_executed_kernels.intersection(jit.KERNELS)),
        "not_executed": _get_kernel_names(set(jit.KERNELS) - _executed_kernels),
    }
    session.config.getoption("--kernel-report").write_text(json.dumps(report))
