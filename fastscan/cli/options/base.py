"""Parameter types, and the helpers that combine click options into typed groups."""

import functools
import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import click
from click.core import ParameterSource

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class FiniteFloat(click.FloatRange):
    """A finite float in an optional range. `FloatRange` alone accepts NaN."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number

    def _describe_range(self) -> str:
        if self.min is None and self.max is None:
            return ""
        return super()._describe_range()


PROBABILITY = FiniteFloat(0, 1, min_open=True)
POSITIVE_FLOAT = FiniteFloat(min=0, min_open=True)
POSITIVE_INTEGER = click.IntRange(min=1)
NON_NEGATIVE_INTEGER = click.IntRange(min=0)


def combine_options(*options: Decorator) -> Decorator:
    """Return one decorator that adds all `options`, which `--help` lists in this order."""

    def add_options(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return add_options


def group_options(parameter: str, group_type: type[NamedTuple], *options: Decorator) -> Decorator:
    """Return a decorator that adds `options`, and passes their values as one argument.

    The command receives a `group_type` as `parameter`. Each field of that type takes the value of
    the option, or of the nested group, with the same name.
    """
    return combine_options(*options, functools.partial(_pack_arguments, parameter, group_type))


def _pack_arguments(
    parameter: str, group_type: type[NamedTuple], command: Callable[..., Any]
) -> Callable[..., Any]:
    @functools.wraps(command)
    def call_with_group(**arguments: Any) -> Any:
        arguments[parameter] = group_type._make(arguments.pop(name) for name in group_type._fields)
        return command(**arguments)

    return call_with_group


def find_given_option(names: Collection[str]) -> str | None:
    """Return the long flag of the first of the parameters `names` that the user gave."""
    context = click.get_current_context()
    for parameter in context.command.params:
        name = parameter.name or ""
        if name in names and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            return parameter.opts[-1]
    return None
