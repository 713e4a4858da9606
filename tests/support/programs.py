"""Find the external programs that tests compare with. CI installs them, and fails on a skip."""

import shutil

import pytest


def require_program(name):
    """Return the path of the program `name`, or skip the test if it is not installed."""
    path = shutil.which(name)
    if path is None:
        pytest.skip(f"needs the program {name}")
    return path
