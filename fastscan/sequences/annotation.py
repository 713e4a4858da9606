"""The feature hierarchy of a GTF or GFF file, reduced to the features that have promoters.

`FeatureCollector` keeps the genes, the transcripts, and the exons of any transcript without a row.
`_Hierarchy` then finds the gene of each, and selects the top-level features or the transcripts.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fastscan.errors import warn
from fastscan.sequences.annotation_features import Feature, FeatureCollector, get_label
from fastscan.sequences.annotation_rows import BARE_ID, AnnotationRow, Level
from fastscan.sequences.region_list import Regions
from fastscan.sequences.tables import DelimitedTable

_MAX_HIERARCHY_DEPTH = 8  # Also ends a cycle of parents.


class Annotation(NamedTuple):
    """Features with their 5' ends as anchors, or the rows of a file that has no genes."""

    regions: Regions
    has_genes: bool


def parse_annotation(table: DelimitedTable, feature_type: str | None) -> Annotation:
    """Read the features that `feature_type`, the `feature` of `read_promoters`, selects."""
    collector = FeatureCollector(table, feature_type)
    collector.read_rows()
    if not collector.features:
        return Annotation(_convert_plain_rows(table.name, collector.plain_rows), has_genes=False)
    hierarchy = _Hierarchy(collector)
    if feature_type is None or feature_type == "gene":
        features = hierarchy.select_top_level(must_group=feature_type == "gene")
    else:
        features = hierarchy.select_transcripts()
    features.sort(key=lambda feature: feature.line_number)
    if unstranded := [feature for feature in features if not feature.strand]:
        warn(
            f"{table.name}: skipped {len(unstranded):,} features that have no strand, "
            f"and so no promoter; the first is on line {unstranded[0].line_number}"
        )
        features = [feature for feature in features if feature.strand]
    for feature in features:
        # GFF3 numbers the bases after the origin of a circular record beyond its length.
        length = collector.circular_lengths.get(feature.record_name)
        if length and feature.strand < 0 and feature.end > length:
            feature.start = 0
            feature.end -= length
    regions = Regions(
        names=[feature.record_name for feature in features],
        starts=np.array([feature.start for feature in features], np.int64),
        ends=np.array([feature.end for feature in features], np.int64),
        labels=[feature.label for feature in features],
        file_name=table.name,
        line_numbers=np.array([feature.line_number for feature in features], np.int64),
        strands=np.array([feature.strand for feature in features], np.int8),
        gene_names=[feature.symbol or feature.gene_id or feature.label for feature in features],
        gene_aliases=[(feature.gene_id, *feature.aliases) for feature in features],
    )
    return Annotation(regions, has_genes=True)


def _convert_plain_rows(file_name: str, rows: list[AnnotationRow]) -> Regions:
    return Regions(
        names=[row.record_name for row in rows],
        starts=np.array([row.start for row in rows], np.int64),
        ends=np.array([row.end for row in rows], np.int64),
        labels=[get_label(row, "id", "name", BARE_ID) for row in rows],
        file_name=file_name,
        line_numbers=np.array([row.line_number for row in rows], np.int64),
        strands=np.array([row.strand for row in rows], np.int8),
    )


class _Hierarchy:
    """Finds the gene of each collected feature."""

    def __init__(self, collector: FeatureCollector) -> None:
        self._collector = collector
        self._genes: list[Feature] = []
        self._descendants: list[Feature] = []  # At most one level below a gene.
        for feature in collector.features.values():
            if feature.level is Level.GENE and self._find_parent_gene(feature) is None:
                self._genes.append(feature)
            elif not self._is_in_transcript(feature):
                self._descendants.append(feature)
        # For each record and strand: the sorted starts, and the gene that reaches furthest so far.
        self._intervals: dict[tuple[str, int], tuple[list[int], list[Feature]]] = {}
        if self._descendants:
            self._index_genes()

    def select_top_level(self, must_group: bool) -> list[Feature]:
        """Return the genes, and the features outside them.

        Those are grouped by their gene IDs if `must_group` is true or the file has gene rows.
        """
        features = list(self._genes)
        genes_without_rows: dict[tuple[str, int, str], Feature] = {}
        for feature in self._descendants:
            if self._find_gene(feature) is not None:
                continue
            if feature.gene_id and (must_group or self._genes):
                key = (feature.record_name, feature.strand, feature.gene_id)
                gene = genes_without_rows.setdefault(key, feature)
                gene.label = feature.gene_id
                gene.start = min(gene.start, feature.start)
                gene.end = max(gene.end, feature.end)
            else:
                features.append(feature)
        return [*features, *genes_without_rows.values()]

    def select_transcripts(self) -> list[Feature]:
        """Return the transcripts, with the names of their genes, and the genes that have none."""
        genes_by_feature = {feature: self._find_gene(feature) for feature in self._descendants}
        genes_with_transcript_rows = {
            gene for feature, gene in genes_by_feature.items() if feature.level > Level.PART
        }
        transcripts = []
        for feature, gene in genes_by_feature.items():
            if gene is not None:
                is_in_gene_directly = self._collector.genes_by_id.get(feature.parent) is gene
                # Exons whose IDs show no transcript of their own belong to the gene's transcripts.
                is_linked = feature.parent and gene.has_own_id
                is_represented = gene in genes_with_transcript_rows and not is_linked
                if feature.level is Level.PART and (is_in_gene_directly or is_represented):
                    continue
                feature.gene_id = gene.gene_id or gene.label
                feature.symbol = gene.symbol or feature.symbol
                feature.aliases += (gene.label, *gene.aliases)
            transcripts.append(feature)
        represented_genes = {genes_by_feature[feature] for feature in transcripts}
        return transcripts + [gene for gene in self._genes if gene not in represented_genes]

    def _iter_ancestor_ids(self, feature: Feature) -> Iterator[str]:
        identifier: str | None = feature.parent
        for _ in range(_MAX_HIERARCHY_DEPTH):
            if not identifier:
                return
            yield identifier
            identifier = self._collector.parents_by_id.get(identifier)

    def _is_in_transcript(self, feature: Feature) -> bool:
        return any(
            identifier in self._collector.transcript_ids
            and (feature.level is Level.PART or identifier != feature.label)
            for identifier in self._iter_ancestor_ids(feature)
        )

    def _find_parent_gene(self, feature: Feature) -> Feature | None:
        if not feature.parent:
            return None
        genes = map(self._collector.genes_by_id.get, self._iter_ancestor_ids(feature))
        return next((gene for gene in genes if gene is not None and gene is not feature), None)

    def _find_gene(self, feature: Feature) -> Feature | None:
        """Return the gene row that `feature` belongs to, or else set its `gene_id` if it can."""
        if gene := self._find_parent_gene(feature):
            return gene
        for identifier in (feature.gene_id, *feature.aliases):
            if gene := self._collector.genes_by_id.get(identifier):
                return gene
        is_transcript = feature.level > Level.PART
        if is_transcript and feature.parent not in self._collector.other_ids:
            feature.gene_id = feature.gene_id or feature.parent
        # Gene finders leave the relation implicit, so that only the coordinates show it.
        starts, genes = self._intervals.get((feature.record_name, feature.strand), ([], []))
        index = bisect_right(starts, feature.start) - 1
        if index < 0 or genes[index].end < feature.end:
            return None
        gene = genes[index]
        has_same_extent = (gene.start, gene.end) == (feature.start, feature.end)
        return gene if has_same_extent or not (gene.has_own_id and feature.has_own_id) else None

    def _index_genes(self) -> None:
        genes_by_strand: dict[tuple[str, int], list[Feature]] = {}
        for gene in sorted(self._genes, key=lambda gene: gene.start):
            genes_by_strand.setdefault((gene.record_name, gene.strand), []).append(gene)
        for key, genes in genes_by_strand.items():
            furthest_genes = list(accumulate(genes, _choose_later_end))
            self._intervals[key] = [gene.start for gene in genes], furthest_genes


def _choose_later_end(left: Feature, right: Feature) -> Feature:
    return left if left.end > right.end else right
