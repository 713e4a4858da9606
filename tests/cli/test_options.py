"""The options repeat the library's choices, because `--help` must not import the library."""

from typing import Literal, get_args, get_origin

import pytest

from fastscan.cli import cli, commands
from fastscan.formats.source import PositionAxis, ValueType
from fastscan.learning.dependency_tests.pairwise import DependencyTest, PairCorrection
from fastscan.learning.fitting import LearnedKind
from fastscan.results.matrix_block import MatrixValue
from fastscan.results.writers import HitFormat
from fastscan.scanning.config import ScanStrand
from fastscan.significance import Method


def get_literal_values(annotation):
    """Return the values of a `Literal`, or of a union of them."""
    annotation = getattr(annotation, "__value__", annotation)  # Unwraps a `type` alias.
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    return set().union(*map(get_literal_values, get_args(annotation)))


@pytest.mark.parametrize(
    ("command_name", "parameter_name", "literal_type"),
    [
        ("scan", "format", HitFormat),
        ("scan", "method", Method),
        ("scan", "strand", ScanStrand),
        ("scan", "values", ValueType),
        ("scan", "layout", PositionAxis),
        ("matrix", "value", MatrixValue),
        ("learn", "kind", LearnedKind),
        ("dependencies", "test", DependencyTest),
        ("dependencies", "correction", PairCorrection),
    ],
)
def test_choices_equal_those_of_the_library(command_name, parameter_name, literal_type):
    parameters = cli.get_command(None, command_name).params
    choices = {parameter.name: parameter.type for parameter in parameters}[parameter_name].choices
    assert set(choices) == get_literal_values(literal_type)


def test_every_command_is_listed():
    names = {name.removeprefix("run_") for name in dir(commands) if name.startswith("run_")}
    assert set(cli.list_commands(None)) == names
