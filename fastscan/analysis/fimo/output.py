"""Write `fimo.tsv`, `fimo.gff` and `best_site.narrowPeak`, with FIMO's order and number formats."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cached_property
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.fimo.search import FimoSearch
from fastscan.analysis.fimo.sites import Sites
from fastscan.parallel import map_in_order, resolve_thread_count
from fastscan.results.hit_batch import STRANDS
from fastscan.results.text_lines import Field, IntegerField, StringField, format_lines, join_fields
from fastscan.results.writers.fimo import COLUMNS
from fastscan.sequences import SequenceSource
from fastscan.sequences.chunk import StringArray
from fastscan.sequences.pipeline import ProgressCallback

_TSV_HEADER = ("\t".join(COLUMNS) + "\n").encode()
_BLOCK_SIZE = 1 << 15
_GFF_SCORE_FACTOR = -4.342  # FIMO's approximation of -10 / ln(10).
_MAX_GFF_SCORE = 1000
_NARROWPEAK_DISPLAY_SCORE = "450"
_NARROWPEAK_MISSING_VALUE = "-1"
_STRAND_TEXTS = StringArray.from_strings(STRANDS)


class LineFormatter:
    """Formats sites. Each number is formatted once for each table entry, not for each site.

    `qvalues` are indexed by table entry. Only the entries in `used_entries` can be formatted.
    """

    def __init__(
        self,
        search: FimoSearch,
        used_entries: NDArray[np.intp],
        qvalues: NDArray[np.float64] | None = None,
    ) -> None:
        self._search = search
        self._text_indices = np.zeros(len(search.table.pvalues), np.int64)
        self._text_indices[used_entries] = np.arange(len(used_entries))
        self._pvalues = search.table.pvalues[used_entries]
        self._score_texts = _format_numbers("%g", search.table.scores[used_entries])
        self._pvalue_texts = _format_numbers("%.3g", self._pvalues)
        self._qvalue_texts = None
        if qvalues is not None:
            self._qvalue_texts = _format_numbers("%.3g", qvalues[used_entries])
        self._ids = StringArray.from_strings(search.motif_ids)
        self._alternate_ids = StringArray.from_strings(search.alternate_ids)

    @cached_property
    def _gff_score_texts(self) -> StringArray:
        with np.errstate(divide="ignore"):
            scores = np.minimum(_GFF_SCORE_FACTOR * np.log(self._pvalues), _MAX_GFF_SCORE)
        return _format_numbers("%3.3g", scores)

    def format_tsv(self, sites: Sites) -> memoryview:
        """Return the lines of `fimo.tsv`."""
        fields = [
            StringField(self._ids, sites.motif_indices),
            StringField(self._alternate_ids, sites.motif_indices),
            _make_name_field(sites),
            IntegerField(sites.starts),
            self._make_stop_field(sites),
            StringField(_STRAND_TEXTS, sites.strand_indices),
            *self._make_statistic_fields(sites, missing_qvalue=""),
            _make_sequence_field(sites),
        ]
        return format_lines([*join_fields("\t", fields), "\n"], len(sites.starts))

    def format_narrowpeak(self, sites: Sites) -> memoryview:
        """Return the lines of `best_site.narrowPeak`."""
        fields = [
            _make_name_field(sites),
            IntegerField(sites.starts - 1),
            self._make_stop_field(sites),
            StringField(self._ids, sites.motif_indices),
            _NARROWPEAK_DISPLAY_SCORE,
            StringField(_STRAND_TEXTS, sites.strand_indices),
            *self._make_statistic_fields(sites, missing_qvalue=_NARROWPEAK_MISSING_VALUE),
            IntegerField((self._search.widths[sites.motif_indices] - 1) // 2),
        ]
        return format_lines([*join_fields("\t", fields), "\n"], len(sites.starts))

    def format_gff(self, sites: Sites, ranks: NDArray[np.int64]) -> memoryview:
        """Return the lines of `fimo.gff`. `ranks` number each record's sites of each motif."""
        name = _make_name_field(sites)
        strand = StringField(_STRAND_TEXTS, sites.strand_indices)
        motif_id = StringField(self._ids, sites.motif_indices)
        id_suffixes = StringArray.from_strings(
            f"-{text}" if text else "" for text in self._search.alternate_ids
        )
        _, pvalue, qvalue = self._make_statistic_fields(sites, missing_qvalue="")
        columns = [
            name,
            "fimo\tnucleotide_motif",
            IntegerField(sites.starts),
            self._make_stop_field(sites),
            self._make_entry_field(self._gff_score_texts, sites),
            strand,
            ".\t",
        ]
        fields: list[Field] = join_fields("\t", columns)
        fields += ["Name=", motif_id, "_", name, strand]
        fields += [";Alias=", StringField(self._alternate_ids, sites.motif_indices)]
        fields += [";ID=", motif_id, StringField(id_suffixes, sites.motif_indices)]
        fields += ["-", IntegerField(ranks), "-", name, ";pvalue=", pvalue]
        if self._qvalue_texts is not None:
            fields += [";qvalue=", qvalue]
        fields += [";sequence=", _make_sequence_field(sites), ";\n"]
        return format_lines(fields, len(sites.starts))

    def _make_stop_field(self, sites: Sites) -> Field:
        return IntegerField(sites.starts + self._search.widths[sites.motif_indices] - 1)

    def _make_statistic_fields(self, sites: Sites, missing_qvalue: str) -> list[Field]:
        """Return the score, the p-value and the q-value."""
        qvalue: Field = missing_qvalue
        if self._qvalue_texts is not None:
            qvalue = self._make_entry_field(self._qvalue_texts, sites)
        score = self._make_entry_field(self._score_texts, sites)
        return [score, self._make_entry_field(self._pvalue_texts, sites), qvalue]

    def _make_entry_field(self, texts: StringArray, sites: Sites) -> Field:
        # The formatter copies its strings, so it gets only those that these sites use.
        indices, site_indices = np.unique(self._text_indices[sites.entries], return_inverse=True)
        return StringField(texts.take(indices), site_indices)


class FimoResults:
    """All sites of a search, in memory."""

    def __init__(
        self,
        search: FimoSearch,
        sites: Sites,
        qvalues: NDArray[np.float64] | None,
        threads: int | None,
    ) -> None:
        self._sites = sites
        self._thread_count = resolve_thread_count(threads)
        used_entries = np.flatnonzero(np.bincount(sites.entries))
        self._formatter = LineFormatter(search, used_entries, qvalues)
        # FIMO's start of a site on the minus strand is its higher coordinate.
        first_bases = sites.starts + sites.strand_indices * (search.widths[sites.motif_indices] - 1)
        pvalues = search.table.pvalues[sites.entries]
        self._pvalue_order = np.lexsort((first_bases, pvalues))

    def write_tsv(self, stream: BinaryIO, comments: Iterable[str]) -> None:
        """Write all sites by p-value and start, and then `comments`."""
        stream.write(_TSV_HEADER)
        self._write_rows(stream, self._formatter.format_tsv, self._pvalue_order)
        footer = "".join(f"# {comment}\n" for comment in comments)
        stream.write(f"\n{footer}".encode(errors="surrogateescape"))

    def write_narrowpeak(self, stream: BinaryIO) -> None:
        """Write the best site of each motif in each record, in the order of `write_tsv`."""
        is_best = np.zeros(len(self._pvalue_order), bool)
        is_best[self._sites.find_best()] = True
        rows = self._pvalue_order[is_best[self._pvalue_order]]
        self._write_rows(stream, self._formatter.format_narrowpeak, rows)

    def write_gff(self, stream: BinaryIO) -> None:
        """Write all sites by motif, record and p-value."""
        sites = self._sites
        record_count = int(sites.record_indices.max(initial=0)) + 1
        groups = sites.motif_indices.astype(np.int64) * record_count + sites.record_indices
        rows = self._pvalue_order[groups[self._pvalue_order].argsort(stable=True)]
        groups = groups[rows]
        ranks = np.arange(len(rows)) - groups.searchsorted(groups) + 1

        def format_block(block: slice) -> memoryview:
            return self._formatter.format_gff(sites.select(rows[block]), ranks[block])

        stream.write(b"##gff-version 3\n")
        self._write_blocks(stream, format_block, len(rows))

    def _write_rows(
        self, stream: BinaryIO, format_sites: Callable[[Sites], memoryview], rows: NDArray[np.intp]
    ) -> None:
        self._write_blocks(
            stream, lambda block: format_sites(self._sites.select(rows[block])), len(rows)
        )

    def _write_blocks(
        self, stream: BinaryIO, format_block: Callable[[slice], memoryview], row_count: int
    ) -> None:
        blocks = (slice(start, start + _BLOCK_SIZE) for start in range(0, row_count, _BLOCK_SIZE))
        with closing(map_in_order(format_block, blocks, self._thread_count)) as texts:
            for text in texts:
                stream.write(text)


def write_text(
    stream: BinaryIO, search: FimoSearch, source: SequenceSource, progress: ProgressCallback | None
) -> None:
    """Write FIMO's `--text` output: by motif, and then in input order, without q-values.

    The input is read once. The lines of all motifs but the first wait in a temporary file.
    """
    formatter = LineFormatter(search, np.arange(len(search.table.pvalues)))
    motif_count = len(search.motif_ids)

    def format_by_motif(sites: Sites) -> tuple[memoryview, NDArray[np.intp]]:
        """Return the lines sorted by motif, and each motif's offset in them."""
        if not len(sites.starts):
            return memoryview(b""), np.zeros(motif_count + 1, np.intp)
        sites = sites.select(sites.motif_indices.argsort(stable=True))
        text = formatter.format_tsv(sites)
        line_starts = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)
        return text, line_starts[sites.motif_indices.searchsorted(np.arange(motif_count + 1))]

    stream.write(_TSV_HEADER)
    batch_offsets = []
    with (
        tempfile.TemporaryFile() as spool,
        closing(search.map_sites(format_by_motif, source, progress)) as batches,
    ):
        for text, offsets in batches:
            stream.write(text[: offsets[1]])
            if offsets[1] < len(text):
                batch_offsets.append(offsets[1:] - offsets[1] + spool.tell())
                spool.write(text[offsets[1] :])
        for motif_index in range(motif_count - 1):
            for offsets in batch_offsets:
                start, stop = offsets[motif_index : motif_index + 2].tolist()
                if start < stop:
                    spool.seek(start)
                    stream.write(spool.read(stop - start))


def _format_numbers(template: str, numbers: NDArray[np.float64]) -> StringArray:
    return StringArray.from_strings(map(template.__mod__, numbers.tolist()))


def _make_name_field(sites: Sites) -> Field:
    indices, site_indices = np.unique(sites.name_indices, return_inverse=True)
    names = StringArray.from_strings(map(sites.names.__getitem__, indices.tolist()))
    return StringField(names, site_indices)


def _make_sequence_field(sites: Sites) -> Field:
    return StringField(sites.get_matched_sequences(), np.arange(len(sites.starts)))
