"""The options that restrict a command to regions."""

from typing import NamedTuple

import click

from fastscan.cli.options.base import NON_NEGATIVE_INTEGER, Decorator, group_options
lazy from fastscan.sequences import SequenceSource, open_sequences
lazy from fastscan.sequences.annotation_rows import is_annotation
lazy from fastscan.sequences.gene_selection import GeneSelection, select_genes
lazy from fastscan.sequences.labels import LabelKind
lazy from fastscan.sequences.regions import Anchor, Regions, open_region_table, parse_regions
lazy from fastscan.sequences.tables import DelimitedTable

# NamedTuple evaluates its annotations, but not the values of these aliases.
type _AnchorChoice = Anchor
type LabelChoice = LabelKind

_LABEL_CHOICE = click.Choice(["id", "name"])


class RegionOptions(NamedTuple):
    """The file of regions, and how to read it."""

    regions: str | None = None
    upstream: int | None = None
    downstream: int | None = None
    anchor: _AnchorChoice = "auto"
    feature: str | None = None
    genes: str | None = None
    region_label: LabelChoice = "id"
    skip_invalid: bool = False

    @property
    def input_paths(self) -> list[str | None]:
        """The files that these options name."""
        return [self.regions, self.genes]

    def open_sequences(self, sequences: str | SequenceSource) -> SequenceSource:
        """Open `sequences`, restricted to the regions if there are any."""
        if self.regions is None:
            self._reject_dependent_options()
            return open_sequences(sequences)
        table = open_region_table(self.regions)
        return open_sequences(sequences, self._parse_regions(table, self.feature, self.genes))

    def read_control_regions(self, path: str) -> Regions:
        """Read the control regions in `path`. `feature` applies only if it is an annotation."""
        table = open_region_table(path)
        feature = self.feature if is_annotation(table) else None
        return self._parse_regions(table, feature, None)

    def read_gene_selection(self) -> GeneSelection | None:
        """Read the promoters of `--genes` and the other promoters, or return None without it."""
        if self.regions is None or self.genes is None:
            return None
        table = open_region_table(self.regions)
        return select_genes(self._parse_regions(table, self.feature, None), self.genes)

    def _parse_regions(
        self, table: DelimitedTable, feature: str | None, genes: str | None
    ) -> Regions:
        return parse_regions(
            table,
            self.skip_invalid,
            anchor=self.anchor,
            upstream=self.upstream,
            downstream=self.downstream,
            feature=feature,
            genes=genes,
            region_label=self.region_label,
        )

    def _reject_dependent_options(self) -> None:
        for name, default in self._field_defaults.items():
            if name != "skip_invalid" and getattr(self, name) != default:
                raise click.UsageError(f"--{name.replace('_', '-')} needs --regions")


def make_motif_label_option(subject: str) -> Decorator:
    """Return the option `--motif-label`, for a command in which it labels `subject`."""
    return click.option(
        "--motif-label",
        type=_LABEL_CHOICE,
        default="id",
        show_default=True,
        help=f"Label {subject} with motif IDs or with factor names, made unique.",
    )


REGION_OPTIONS = group_options(
    "region_options",
    RegionOptions,
    click.option(
        "--regions",
        metavar="FILE",
        help="Read only the rows of this BED file or peak table, or the promoters of this GTF or "
        "GFF file.",
    ),
    click.option(
        "--upstream",
        type=NON_NEGATIVE_INTEGER,
        metavar="N",
        help="Read N bases before each region's anchor, along its strand.  "
        "[default: 1000 for promoters]",
    ),
    click.option(
        "--downstream",
        type=NON_NEGATIVE_INTEGER,
        metavar="N",
        help="Read N bases from each region's anchor on.  [default: 0 for promoters]",
    ),
    click.option(
        "--anchor",
        type=click.Choice(["auto", "start", "center", "summit"]),
        default="auto",
        show_default=True,
        help="The origin of distances and flanks. auto is the TSS, the summit, the 5' end of a "
        "stranded row, or else the center.",
    ),
    click.option(
        "--feature",
        type=click.Choice(["gene", "transcript"]),
        help="Take one promoter for each of these.  [default: each top-level feature]",
    ),
    click.option(
        "--genes",
        metavar="FILE",
        help="Take only the promoters of the gene IDs or symbols in this file.",
    ),
    click.option(
        "--region-label",
        type=_LABEL_CHOICE,
        default="id",
        show_default=True,
        help="Label promoters with their IDs or with their gene symbols.",
    ),
    click.option(
        "--skip-invalid",
        is_flag=True,
        help="Skip and count the rows that do not match the genome, instead of failing.",
    ),
)
