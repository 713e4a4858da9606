"""Open the sequences and the control that a command compares."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import click
lazy import numpy as np

from fastscan.cli.console import log_message
from fastscan.cli.options.regions import RegionOptions
from fastscan.errors import InputError
lazy from fastscan.sequences import SequenceSource, open_sequences
lazy from fastscan.sequences.regions import Regions

type _Source = SequenceSource  # NamedTuple evaluates its annotations, but not an alias's value.


CONTROL_REGIONS_OPTION = click.option(
    "--control-regions",
    metavar="FILE",
    help="Use these regions of --control, or else of SEQUENCES, as the control. The file is read "
    "like that of --regions.",
)


class SequenceSets(NamedTuple):
    """The sequences to compare. `control` is None if no option selects one."""

    target: _Source
    control: _Source | None
    missing_genes: list[str]


@contextmanager
def open_sequence_sets(
    sequences: str, control: str | None, control_regions: str | None, region_options: RegionOptions
) -> Iterator[SequenceSets]:
    """Open both sets. With `--genes`, a control in `sequences` excludes the listed promoters."""
    with ExitStack() as stack:
        records = stack.enter_context(open_sequences(sequences).make_rereadable())
        control_records = stack.enter_context(open_sequences(control)) if control else None
        yield _select_sequence_sets(records, control_records, control_regions, region_options)


def _select_sequence_sets(
    records: SequenceSource,
    control: SequenceSource | None,
    control_regions: str | None,
    region_options: RegionOptions,
) -> SequenceSets:
    selection = region_options.read_gene_selection()
    if control_regions:
        regions = region_options.read_control_regions(control_regions)
        if selection is not None and control is None:
            regions = _exclude_listed_promoters(regions, selection.selected)
        control = open_sequences(control or records, regions)
    if selection is None:
        return SequenceSets(region_options.open_sequences(records), control, [])
    if control is None:
        if not len(selection.others):
            raise InputError(
                f"{region_options.genes} lists every gene of {region_options.regions}, so none is "
                "left as the control: omit --genes, or give --control or --control-regions"
            )
        control = open_sequences(records, selection.others)
    return SequenceSets(open_sequences(records, selection.selected), control, selection.missing)


def _exclude_listed_promoters(regions: Regions, promoters: Regions) -> Regions:
    """Return the `regions` whose coordinates differ from those of all `promoters`."""
    listed_intervals = {promoter[:3] for promoter in promoters}
    is_listed = np.array([region[:3] in listed_intervals for region in regions], bool)
    if not is_listed.any():
        return regions
    if is_listed.all():
        raise InputError(
            f"every region of {regions.file_name} is the promoter of a gene in --genes, "
            "expected other regions as the control"
        )
    log_message(f"control regions excluded as promoters of listed genes: {is_listed.sum():,}")
    return regions.select(~is_listed)
