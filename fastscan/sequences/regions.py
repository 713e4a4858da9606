"""Obtain `Regions` from any supported input: a file, a data frame or tuples."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, get_args

lazy import pandas
lazy import polars

from fastscan.errors import InputError
from fastscan.io import PathLike
from fastscan.sequences.annotation import parse_annotation
from fastscan.sequences.annotation_rows import is_annotation
from fastscan.sequences.gene_selection import GenesLike, select_genes
from fastscan.sequences.labels import LabelKind, check_label_kind, choose_labels
from fastscan.sequences.region_dialects import (
    find_header_above_loci,
    fits_region_row,
    is_region_header,
    split_unnamed_row,
)
from fastscan.sequences.region_list import Regions, find_centers, find_five_prime_ends
from fastscan.sequences.region_tables import RegionTable, parse_region_table
from fastscan.sequences.tables import DelimitedTable, is_data_frame, open_table

type Anchor = Literal["auto", "start", "center", "summit"]
type TableLike = PathLike | pandas.DataFrame | polars.DataFrame

DEFAULT_UPSTREAM = 1000


def read_regions(
    path: TableLike,
    skip_invalid: bool = False,
    *,
    anchor: Anchor = "auto",
    upstream: int | None = None,
    downstream: int | None = None,
    feature: str | None = None,
    genes: GenesLike | None = None,
    region_label: LabelKind = "id",
) -> Regions:
    """Read peaks or other intervals, or the promoters of a gene annotation.

    Parameters
    ----------
    path : str, path or DataFrame
        A BED, narrowPeak, MACS, HOMER, DiffBind, SAF, GFF or GTF file, a list of `chr:start-end`,
        or a table with named columns. A file may be compressed; "-" is stdin.
    skip_invalid : bool
        If true, rows that do not fit the genome are counted in a warning and kept as empty
        sequences. Otherwise the first such row is an error.
    anchor : {"auto", "start", "center", "summit"}
        The base from which `distance` is measured. "auto" is the TSS of a promoter, the summit
        where the table has one, the 5' end of a stranded row, and otherwise the center.
    upstream, downstream : int, optional
        If either is given, each row is replaced with `upstream` bases before its anchor and
        `downstream` bases from the anchor on, along its strand. The other then defaults to 0.
        For an annotation, they are those of `read_promoters`.
    feature, genes, region_label
        As for `read_promoters`. `genes` also selects the rows of a table by their labels.

    Returns
    -------
    Regions
        In file order, labeled with the name column, or else with `chrom:start-end`.

    Examples
    --------
    >>> import fastscan
    >>> next(iter(fastscan.read_regions("examples/regions.bed")))
    ('chr20_slice', 11421, 11921, 'region1')
    >>> next(iter(fastscan.read_regions("examples/regions.bed", upstream=50, downstream=50)))
    ('chr20_slice', 11621, 11721, 'region1')
    """
    if anchor not in get_args(Anchor.__value__):
        raise InputError(f"anchor is {anchor!r}, expected auto, start, center or summit")
    check_label_kind(region_label, "region_label")
    return parse_regions(
        open_region_table(path),
        skip_invalid,
        anchor=anchor,
        upstream=upstream,
        downstream=downstream,
        feature=feature,
        genes=genes,
        region_label=region_label,
    )


def open_region_table(path: TableLike) -> DelimitedTable:
    """Open a table of regions or an annotation, and read its header."""
    return open_table(path, is_region_header, split_unnamed_row, fits_region_row)


def parse_regions(
    table: DelimitedTable,
    skip_invalid: bool,
    *,
    anchor: Anchor,
    upstream: int | None,
    downstream: int | None,
    feature: str | None,
    genes: GenesLike | None,
    region_label: LabelKind,
) -> Regions:
    """Read the rows of `table`. The other parameters are those of `read_regions`."""
    if is_annotation(table):
        regions, has_genes = parse_annotation(table, feature and feature.lower())
        has_summits = False
    else:
        regions, has_summits = parse_region_table(find_header_above_loci(table))
        has_genes = False
    if has_genes:
        upstream = DEFAULT_UPSTREAM if upstream is None else upstream
        promoters = regions.make_flanks(upstream, downstream or 0)
        regions = _set_anchors(RegionTable(promoters), anchor)
    elif feature is not None:
        raise InputError(f"{table.name} has no rows of type {feature}, expected a gene annotation")
    else:
        regions = _set_anchors(RegionTable(regions, has_summits), anchor)
        if upstream is not None or downstream is not None:
            regions = regions.make_flanks(upstream or 0, downstream or 0)
    if regions.gene_names is not None and regions.gene_aliases is not None and region_label != "id":
        aliases = zip(regions.labels, regions.gene_aliases, strict=True)
        regions = replace(
            regions,
            labels=choose_labels(regions.labels, regions.gene_names, region_label),
            gene_aliases=[(label, *others) for label, others in aliases],
        )
    regions = replace(regions, skip_invalid=skip_invalid)
    return regions if genes is None else select_genes(regions, genes).selected


def read_promoters(
    path: PathLike,
    upstream: int = DEFAULT_UPSTREAM,
    downstream: int = 0,
    *,
    feature: str | None = None,
    genes: GenesLike | None = None,
    region_label: LabelKind = "id",
    skip_invalid: bool = False,
) -> Regions:
    """Read one promoter for each top-level gene, transcript or CDS of a GTF or GFF file.

    A promoter follows its feature's strand, is anchored at the feature's first base (the TSS), and
    is clipped at the ends of the record.

    Parameters
    ----------
    path : str or path
        The annotation, which may be compressed; "-" is stdin.
    upstream : int
        The number of bases before the TSS.
    downstream : int
        The number of bases from the TSS on.
    feature : str, optional
        "gene" gives one promoter for each gene, even if only its transcripts have rows.
        "transcript" gives one for each transcript of any type. Another value selects the rows of
        that type.
    genes : path or iterable of str, optional
        Keep only the promoters of these IDs or symbols; see `select_genes`.
    region_label : {"id", "name"}
        Whether the labels are the features' IDs or their gene symbols. A symbol that recurs is
        followed by `|` and the ID.
    skip_invalid : bool
        As for `read_regions`.

    Returns
    -------
    Regions
        In file order.

    Examples
    --------
    >>> import fastscan
    >>> promoters = fastscan.read_promoters("examples/genes.gtf", upstream=500, downstream=100)
    >>> next(iter(promoters))
    ('chr20_slice', 26250, 26850, 'gene1')
    """
    promoters = read_regions(
        path,
        skip_invalid,
        upstream=upstream,
        downstream=downstream,
        feature=feature,
        genes=genes,
        region_label=region_label,
    )
    if promoters.gene_names is None:
        raise InputError(
            f"{promoters.file_name or path} has no rows of type gene, transcript or CDS, "
            "expected GTF or GFF3; read_regions takes flanks around other regions"
        )
    return promoters


def as_regions(regions: object) -> Regions:
    """Convert the `regions` argument of a public function."""
    if isinstance(regions, Regions):
        return regions
    if isinstance(regions, str | os.PathLike) or is_data_frame(regions):
        return read_regions(regions)
    if not isinstance(regions, Iterable):
        raise InputError(f"regions are of type {type(regions).__name__}, expected a file or tuples")
    return Regions.from_tuples(regions)


def _set_anchors(table: RegionTable, anchor: Anchor) -> Regions:
    regions = table.regions
    if anchor in ("start", "center"):
        find_anchors = find_five_prime_ends if anchor == "start" else find_centers
        return replace(regions, anchors=find_anchors(regions.starts, regions.ends, regions.strands))
    is_summit_list = (regions.ends - regions.starts == 1).all()
    if anchor == "summit" and not (table.has_summits or is_summit_list):
        raise InputError(f"anchor is summit, but {regions.file_name} has no column of summits")
    return regions
