"""The options that select and read motifs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import click

from fastscan.cli.options.base import Decorator, FiniteFloat, group_options
lazy from fastscan.formats import read_motifs
lazy from fastscan.formats.source import ValueType
lazy from fastscan.models.matrix_tables import PositionAxis
lazy from fastscan.models.motif import Motif

type ValuesChoice = ValueType
type LayoutChoice = PositionAxis

_SKIP_KEY = "fastscan.skip_invalid_motifs"


class MotifOptions(NamedTuple):
    """The motif files, how to read them, and which of their motifs to use."""

    motif_files: tuple[str, ...]
    motif_ids: tuple[str, ...] = ()
    pseudocount: float = 1.0
    values: ValuesChoice | None = None
    layout: LayoutChoice | None = None

    def load_motifs(self) -> list[Motif]:
        """Read the files, and return the motifs that `--motif` selects, in input order."""
        context = click.get_current_context()
        return read_motifs(
            list(self.motif_files),
            pseudocount=self.pseudocount,
            values=self.values,
            layout=self.layout,
            select=self.motif_ids or None,
            skip_invalid=bool(context.params.get("skip_invalid") or context.meta.get(_SKIP_KEY)),
        )


def _store_skip_invalid(context: click.Context, _: click.Parameter, value: bool) -> None:
    context.meta[_SKIP_KEY] = value


def _add_skip_invalid_option(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `--skip-invalid`, or extend the one that an option group below has added."""
    for parameter in getattr(command, "__click_params__", ()):
        if parameter.name == "skip_invalid":
            parameter.help += " Skip invalid motifs too."
            return command
    return click.option(
        "--skip-invalid",
        is_flag=True,
        expose_value=False,
        callback=_store_skip_invalid,
        help="Skip and count the invalid motifs of a collection, instead of failing.",
    )(command)


def make_motif_options(motif_files_parameter: Decorator) -> Decorator:
    """Return the group `motif_options`, with the given argument or option for `motif_files`."""
    return group_options(
        "motif_options",
        MotifOptions,
        motif_files_parameter,
        click.option(
            "--motif",
            "motif_ids",
            metavar="ID",
            multiple=True,
            help="Use only the motif with this ID or name. Case and version are ignored where that "
            "is unambiguous. May be repeated.",
        ),
        click.option(
            "--pseudocount",
            type=FiniteFloat(min=0),
            metavar="N",
            default=1.0,
            show_default=True,
            help="Total pseudocount for each position of a count matrix, a quarter for each base.",
        ),
        click.option(
            "--values",
            type=click.Choice(["counts", "probabilities", "weights", "energies"]),
            help="Type of a matrix's values, if the file format does not specify it.",
        ),
        click.option(
            "--layout",
            type=click.Choice(["rows", "columns"]),
            help="Whether the positions of an unlabeled 4x4 or 4x16 matrix are rows or columns.",
        ),
        _add_skip_invalid_option,
    )


MOTIF_OPTIONS = make_motif_options(
    click.argument("motif_files", metavar="MOTIFS...", nargs=-1, required=True)
)
