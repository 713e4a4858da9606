"""Merge the rows of an annotation into genes, transcripts, and the exons of other transcripts."""

import re
from dataclasses import dataclass

from fastscan.errors import InputError
from fastscan.sequences.annotation_rows import BARE_ID, AnnotationRow, Level, get_level, parse_row
from fastscan.sequences.region_list import make_default_label
from fastscan.sequences.tables import DelimitedTable

_SYMBOL_KEYS = ("gene_name", "gene_symbol", "ref_gene_name", "gene")
_ALIAS_KEYS = ("gene_id", "locus_tag", "transcript_id")
# What groups the exons of a transcript in GFF2, which has no standard for it.
_GFF2_GROUP_KEYS = ("name", "transcriptid", "transcript", "mrna", "cds", "sequence", BARE_ID)
_ENTREZ_ID = re.compile(r"GeneID:(\d+)")
_LATER_PART = re.compile(r"([2-9]|\d\d+)(/\d+)?")

_FIND_GFF3_ID = re.compile(r"ID=(?<=[\t; ]ID=)([^;]+)").search
_FIND_GFF3_PARENT = re.compile(r"Parent=([^;]+)").search
_FIND_GTF_GENE = re.compile(r'gene_id "(?<!\wgene_id ")([^"]+)').search
_FIND_GTF_TRANSCRIPT = re.compile(r'transcript_id "(?<!\wtranscript_id ")([^"]+)').search


@dataclass(slots=True, eq=False)
class Feature:
    """A gene, a transcript, or the parts of a transcript, merged from one or more rows."""

    record_name: str
    strand: int
    start: int
    end: int
    line_number: int
    level: Level
    label: str
    parent: str  # The ID at which the search for an ancestor starts.
    gene_id: str
    symbol: str
    aliases: tuple[str, ...]
    has_own_id: bool  # Whether attributes state its identity, as opposed to a bare or missing ID.


def get_label(row: AnnotationRow, *keys: str) -> str:
    """Return the first of the attributes `keys` that `row` has, or else its coordinates."""
    return row.get_attribute(*keys) or make_default_label(row.record_name, row.start, row.end)


def _is_named_cds(row: AnnotationRow) -> bool:
    return "id" in row.attributes and row.type.upper() == "CDS"


class FeatureCollector:
    """Merges rows into features, and omits those that are known to be inside a selected one."""

    def __init__(self, table: DelimitedTable, feature_type: str | None) -> None:
        self._table = table
        self._needs_transcripts = feature_type not in (None, "gene")
        self._only_type = None if feature_type in (None, "gene", "transcript") else feature_type
        self._levels_by_type: dict[str, Level] = {}
        self._deferred_rows: list[AnnotationRow] = []  # Their parents' types may not be known yet.
        self.features: dict[tuple[object, ...], Feature] = {}
        self.genes_by_id: dict[str, Feature] = {}
        self.transcript_ids: set[str] = set()
        self.other_ids: set[str] = set()
        self.parents_by_id: dict[str, str] = {}
        self.circular_lengths: dict[str, int] = {}
        self.plain_rows: list[AnnotationRow] = []  # Only the rows before the first feature.

    def read_rows(self) -> None:
        """Consume the table."""
        self._read_lines()
        for row in self._deferred_rows:
            self._add_part(row)

    def _read_lines(self) -> None:
        get_level_of_type = self._levels_by_type.get
        transcript_ids = self.transcript_ids
        # The genes whose descendants are not needed.
        closed_genes = {} if self._needs_transcripts else self.genes_by_id
        for line_number, line in self._table.lines:
            # Nearly all rows belong to a feature that has been read, and are not parsed.
            fields = line.split("\t", 3)
            level = get_level_of_type(fields[2]) if len(fields) > 3 else None
            if level is None or level is Level.GENE:
                if line.startswith(">"):  # GFF3's sequences may follow without `##FASTA`.
                    return
            elif match := "Parent=" in line and _FIND_GFF3_PARENT(line):
                if match[1] in transcript_ids or match[1] in closed_genes:
                    if level is not Level.PART and (id_match := _FIND_GFF3_ID(line)):
                        transcript_ids.add(id_match[1])
                    continue
                if level is Level.PART and transcript_ids.issuperset(match[1].split(",")):
                    continue
            elif closed_genes and (match := _FIND_GTF_GENE(line)) and match[1] in closed_genes:
                continue
            elif level is Level.PART:
                if (match := _FIND_GTF_TRANSCRIPT(line)) and match[1] in transcript_ids:
                    continue
            elif level is Level.OTHER and self._skip_other_row(line):
                continue
            try:
                if row := parse_row(line, line_number):
                    self._add_row(row)
            except InputError as error:
                raise self._table.make_error(line_number, str(error)) from None

    def _skip_other_row(self, line: str) -> bool:
        """Record the ID of a row without a parent, and return whether nothing else is needed."""
        if not self.features or "circular" in line or "Derives_from" in line:
            return False
        if match := _FIND_GFF3_ID(line):
            self.other_ids.add(match[1])
        return True

    def _add_row(self, row: AnnotationRow) -> None:
        level = self._levels_by_type.get(row.type)
        if level is None:
            level = self._levels_by_type[row.type] = self._get_selected_level(row.type)
        if level is Level.OTHER:
            self._add_other_row(row)
            return
        if not 0 <= row.start < row.end:
            raise InputError(f"expected 1 <= start <= end, not {row.start + 1}-{row.end}")
        if level is Level.PART and _is_named_cds(row) and "parent" in row.attributes:
            self._deferred_rows.append(row)
        elif level is Level.PART:
            self._add_part(row)
        elif not _LATER_PART.fullmatch(row.attributes.get("part", "")):  # NCBI's trans-splicing.
            self._add_gene_or_transcript(row, level)

    def _get_selected_level(self, feature_type: str) -> Level:
        level = get_level(feature_type)
        if self._only_type is None:
            return level
        if feature_type.lower() != self._only_type.lower():
            return Level.OTHER
        return level or Level.TRANSCRIPT

    def _add_other_row(self, row: AnnotationRow) -> None:
        if row.attributes.get("is_circular", "").lower() == "true":
            self.circular_lengths[row.record_name] = row.end
        if identifier := row.get_attribute("id"):
            self.other_ids.add(identifier)
            if parents := row.get_parents():
                self.parents_by_id[identifier] = parents[0]
        if not self.features and self._only_type is None:
            self.plain_rows.append(row)

    def _add_gene_or_transcript(self, row: AnnotationRow, level: Level) -> None:
        if row.type.lower() != "gene" and row.attributes.get("transcript_id"):
            level = Level.TRANSCRIPT  # FlyBase has transcripts of the type pseudogene.
        own_key = "gene_id" if level is Level.GENE else "transcript_id"
        label = get_label(row, "id", own_key, "gene_id", "locus_tag", *_GFF2_GROUP_KEYS, "gene")
        parent = next(iter(row.get_parents()), "")
        # A name can recur at another locus. Only a GFF3 ID makes one feature of several rows.
        locus = row.attributes.get("locus_tag") if "id" in row.attributes else (row.start, row.end)
        feature = self._merge_row(row, level, label, parent, locus)
        if parent:
            self.parents_by_id[label] = parent
        if level is Level.TRANSCRIPT or parent in self.genes_by_id:
            self.transcript_ids.add(label)
        if level is Level.GENE:
            for identifier in (label, feature.gene_id, row.get_attribute("locus_tag")):
                if identifier:
                    self.genes_by_id.setdefault(identifier, feature)

    def _add_part(self, row: AnnotationRow) -> None:
        parents = row.get_parents()
        if _is_named_cds(row):
            # The coding sequences of one operon or contig are separate features.
            parents = [
                parent
                for parent in parents
                if parent in self.parents_by_id
                or not (parent in self.other_ids or parent == row.record_name)
            ]
        if not parents and (transcript_id := row.get_attribute("transcript_id")):
            parents = [transcript_id]
        for parent in parents:
            self._merge_row(row, Level.PART, parent, parent, row.attributes.get("gene_id"))
        if parents or "utr" in row.type.lower():
            return
        group_keys = () if row.is_gff3 else _GFF2_GROUP_KEYS
        if label := row.get_attribute("id", "gene_id", "locus_tag", *group_keys):
            parent = "" if "id" in row.attributes else label
            self._merge_row(row, Level.PART, label, parent, row.attributes.get("locus_tag"))
        else:
            self._merge_row(row, Level.PART, get_label(row, "name"), "", (row.start, row.end))

    def _merge_row(
        self, row: AnnotationRow, level: Level, label: str, parent: str, locus: object
    ) -> Feature:
        """Add a feature, or extend the one that has the same identity."""
        key = (row.record_name, row.strand, level, label, locus)
        if feature := self.features.get(key):
            length = self.circular_lengths.get(row.record_name)
            if feature.end == length and row.start == 0:
                feature.end += row.end
            elif row.end == length and feature.start == 0:
                feature.start = row.start
                feature.end += row.end
            else:
                feature.start = min(feature.start, row.start)
                feature.end = max(feature.end, row.end)
            return feature
        attributes = row.attributes
        gene_id = row.get_attribute("gene_id", "geneid")
        is_root = "id" in attributes and "parent" not in attributes
        symbol = row.get_attribute(*_SYMBOL_KEYS)
        if not symbol and (level is Level.GENE or (is_root and not gene_id)):
            symbol = row.get_attribute("name")
        aliases = [row.get_attribute(key) for key in _ALIAS_KEYS if key in attributes]
        if references := row.get_attribute("dbxref", "db_xref"):
            aliases += _ENTREZ_ID.findall(references)
        feature = self.features[key] = Feature(
            row.record_name,
            row.strand,
            row.start,
            row.end,
            row.line_number,
            level,
            label,
            parent,
            gene_id,
            symbol,
            tuple(aliases),
            has_own_id=is_root or bool(gene_id) or (level is Level.GENE and "id" in attributes),
        )
        return feature
