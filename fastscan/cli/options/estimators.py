"""The options that control how p-values are computed."""

from typing import NamedTuple

import click

from fastscan.cli.options.base import POSITIVE_INTEGER, group_options
from fastscan.cli.options.common import SEED_OPTION
lazy from fastscan.significance import Method

type MethodChoice = Method


class EstimatorOptions(NamedTuple):
    """The p-value estimator and its settings."""

    method: MethodChoice
    samples: int | None
    seed: int


ESTIMATOR_OPTIONS = group_options(
    "estimator_options",
    EstimatorOptions,
    click.option(
        "--method",
        type=click.Choice(["auto", "exact", "importance", "compound", "naive", "gaussian"]),
        default="auto",
        show_default=True,
        help="P-value estimator. auto is exact where feasible, and otherwise importance sampling.",
    ),
    click.option(
        "--samples",
        type=POSITIVE_INTEGER,
        metavar="N",
        help="Number of samples for each motif, for the sampling methods.",
    ),
    SEED_OPTION,
)
