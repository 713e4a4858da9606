"""`fastscan warmup`."""

import importlib
from pathlib import Path
lazy import compileall
lazy import pkgutil

import click

from fastscan.cli.console import log_message, show_progress
lazy from fastscan import kernels
lazy from fastscan.kernels.runtime.jit import KERNELS
lazy from fastscan.kernels.runtime.simd import BACKEND


@click.command("warmup", short_help="Compile all kernels, for example for a container image.")
def run_warmup() -> None:
    """Compile every kernel into the disk cache, so that later runs do not need to.

    The cache is in the package directory, or in NUMBA_CACHE_DIR if that is set. It may be read-only
    afterward. Kernels are specific to the CPU model, so a different model compiles them again.
    The package's Python files are also compiled to bytecode, if its directory is writable.
    """
    # Where neither the installer nor the interpreter saves bytecode, every run would compile it.
    compileall.compile_dir(Path(kernels.__file__).parents[1], quiet=2)
    # Importing a module registers its kernels in `KERNELS`.
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        importlib.import_module(module.name)
    cache_directories = set()
    with show_progress(len(KERNELS), " kernels") as progress:
        for kernel in KERNELS:
            cache_directories.add(kernel.get_cache_directory())
            progress(1)
    if None in cache_directories:
        raise OSError("the kernels could not be saved: set NUMBA_CACHE_DIR to a writable directory")
    directory_list = ", ".join(sorted(map(str, cache_directories)))
    log_message(f"{len(KERNELS)} kernels for {BACKEND} are ready in {directory_list}")
