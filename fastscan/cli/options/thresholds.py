"""The options that decide which windows are hits."""

import math
from typing import Literal, NamedTuple

import click

from fastscan.cli.options.base import PROBABILITY, FiniteFloat, group_options
from fastscan.cli.options.common import INCLUDE_CONSENSUS_OPTION, PVALUE_OPTION
lazy from fastscan.models.background import Background
lazy from fastscan.scanning.motif_thresholds import ThresholdLike
lazy from fastscan.scanning.threshold_tables import ThresholdTable, read_threshold_table

type _Threshold = ThresholdLike


class ThresholdOptions(NamedTuple):
    """The thresholds of a `Scanner`. None stands for one that was not given."""

    pvalue: _Threshold | None = None
    corrected: float | None = None
    qvalue: float | None = None
    score: _Threshold | Literal["homer"] | None = None
    relative_score: _Threshold | None = None
    with_qvalues: bool = False
    threshold_file: str | None = None
    include_consensus: bool = False

    def read_table(self) -> ThresholdTable | None:
        """Read the file of `--thresholds`, whose columns must not repeat another option."""
        if self.threshold_file is None:
            return None
        table = read_threshold_table(self.threshold_file)
        for name in table.columns:
            if getattr(self, name) is not None:
                option = "--" + name.replace("_", "-")
                raise click.UsageError(f"--thresholds has the column {name}: remove it or {option}")
        return table

    def apply_table(self, table: ThresholdTable, background: Background) -> ThresholdOptions:
        """Return these options, with the columns of `table` as dicts by motif ID."""
        columns = {name: table.get_thresholds(name, background) for name in table.columns}
        return self._replace(**columns)  # type: ignore[arg-type]


def _parse_score(context: click.Context, option: click.Option, text: str | None) -> object:
    if text is None or text == "homer":
        return text
    return FiniteFloat().convert(text, option, context)


# For the analyses that score every window. No window reaches this score, so the scanner builds no
# prefilter and does not warn about motifs that cannot have a hit.
UNREACHABLE_THRESHOLDS = ThresholdOptions(score=math.inf)

THRESHOLD_OPTIONS = group_options(
    "thresholds",
    ThresholdOptions,
    PVALUE_OPTION,
    INCLUDE_CONSENSUS_OPTION,
    click.option(
        "--corrected",
        type=PROBABILITY,
        metavar="P",
        help="Maximum corrected p-value: the p-value times the sequence's scored windows.",
    ),
    click.option(
        "--qvalue",
        type=PROBABILITY,
        metavar="Q",
        help="Maximum q-value, computed over all scored windows of the motif.",
    ),
    click.option(
        "--with-qvalues", is_flag=True, help="Add the q-value column without filtering by it."
    ),
    click.option(
        "--score",
        callback=_parse_score,
        metavar="S|homer",
        help="Minimum score of a hit, or homer for the scores and thresholds of a HOMER file.",
    ),
    click.option(
        "--relative-score",
        type=FiniteFloat(0, 1),
        metavar="R",
        help="Minimum relative score, from 0 for the model's worst k-mer to 1 for its best.",
    ),
    click.option(
        "--thresholds",
        "threshold_file",
        metavar="FILE",
        help="Thresholds by motif: a table with the columns motif, and pvalue, score or "
        "relative_score.",
    ),
)
