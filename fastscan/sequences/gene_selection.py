"""Select the promoters of a list of genes."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastscan.errors import InputError, format_name_list, warn
from fastscan.io import PathLike
from fastscan.sequences.column_names import TableDialect, match_dialect
from fastscan.sequences.delimited import parse_integer
from fastscan.sequences.region_list import Regions
from fastscan.sequences.tables import is_data_frame, open_table

type GenesLike = PathLike | Iterable[str]

_GENE_COLUMN_NAMES = (
    "geneid genestableid ensemblgeneid ensemblid ensembl transcriptid gene genes genename "
    "genesymbol symbol hgncsymbol externalgenename locustag entrezid id name x"
)
_DIALECTS = [TableDialect("genes", {"gene": _GENE_COLUMN_NAMES.split()}, ["gene"])]
_MAX_NAMED_GENES = 20
_TYPE_PREFIX = re.compile(r"^(gene|transcript|rna)[-:]")
# Other IDs keep their suffixes: in C. elegans, ZK6.1 and ZK6.2 are different genes.
_VERSIONED_ID = re.compile(r"(ens[a-z]*\d+|[nx][mr]_\d+)\.\d+(_\w+)?")


class GeneSelection(NamedTuple):
    """The result of `select_genes`.

    Attributes
    ----------
    selected : Regions
        The regions of the listed genes, in the annotation's order.
    others : Regions
        All other regions, which are the control of an enrichment.
    missing : list of str
        The listed genes that no region has.
    """

    selected: Regions
    others: Regions
    missing: list[str]


def select_genes(regions: Regions, genes: GenesLike) -> GeneSelection:
    """Split promoters into those of the listed genes and the others.

    A gene is found by its ID, symbol, locus tag or Entrez ID. Without an exact match, case and the
    version of an Ensembl or RefSeq ID are ignored. Missing genes are named in a warning.

    Parameters
    ----------
    regions : Regions
        Promoters, or other regions that are labeled with genes.
    genes : path or iterable of str
        A file has one gene on each line, or is a table with the genes in its first column or in
        one with a name such as `gene_id` or `symbol`.

    Returns
    -------
    GeneSelection

    Examples
    --------
    >>> import fastscan
    >>> promoters = fastscan.read_promoters("examples/genes.gtf")
    >>> fastscan.select_genes(promoters, ["gene2", "GENE1"]).selected.labels
    ['gene1', 'gene2']
    """
    source_name, gene_list = _read_genes(genes)
    exact_rows: dict[str, list[int]] = {}
    for row, label in enumerate(regions.labels):
        identifiers = [label]
        if regions.gene_names is not None and regions.gene_aliases is not None:
            identifiers += regions.gene_names[row], *regions.gene_aliases[row]
        for identifier in identifiers:
            exact_rows.setdefault(identifier, []).append(row)
    normalized_rows: dict[str, list[int]] = {}
    for identifier, rows in exact_rows.items():
        normalized_rows.setdefault(_normalize_identifier(identifier), []).extend(rows)

    is_selected = np.zeros(len(regions), bool)
    missing = []
    for gene in gene_list:
        if gene_rows := exact_rows.get(gene) or normalized_rows.get(_normalize_identifier(gene)):
            is_selected[gene_rows] = True
        else:
            missing.append(gene)
    annotation_name = regions.file_name or "the regions"
    if len(missing) == len(gene_list):
        examples = dict.fromkeys(regions.labels[:1] + (regions.gene_names or [])[:1])
        raise InputError(
            f"none of the {len(gene_list):,} genes of {source_name} ({format_name_list(missing)}) "
            f"is in {annotation_name}, expected names such as {' or '.join(examples)}"
        )
    if missing:
        warn(
            f"{len(missing):,} of the {len(gene_list):,} genes of {source_name} are not in "
            f"{annotation_name}: {format_name_list(missing, _MAX_NAMED_GENES)}"
        )
    return GeneSelection(regions.select(is_selected), regions.select(~is_selected), missing)


def _normalize_identifier(identifier: str) -> str:
    identifier = _TYPE_PREFIX.sub("", identifier.lower())
    match = _VERSIONED_ID.fullmatch(identifier)
    return match[1] if match else identifier


def _is_gene_header(fields: list[str]) -> bool:
    return not fields[0] or match_dialect(fields, _DIALECTS) is not None


def _read_genes(genes: GenesLike) -> tuple[str, list[str]]:
    """Return the name of `genes` in messages, and its distinct genes in order."""
    if isinstance(genes, str | os.PathLike) or is_data_frame(genes):
        table = open_table(genes, _is_gene_header)
        source_name = table.name
        rows = [fields for _, fields in table.rows]
        match = match_dialect(table.header or [], _DIALECTS)
        column = match.indices["gene"] if match else 0
        if match is None and table.has_index and rows and parse_integer(rows[0][0]) in (0, 1):
            column = 1  # The index holds row numbers.
        if table.header is None and len(rows) == 1:  # The list is on one line.
            names = rows[0]
        else:
            names = [name for fields in rows for name in fields[column : column + 1]]
    else:
        source_name = "the list"
        names = [str(gene).strip() for gene in genes]
    distinct_names = list(dict.fromkeys(filter(None, names)))
    if not distinct_names:
        raise InputError(f"{source_name} contains no genes")
    return source_name, distinct_names
