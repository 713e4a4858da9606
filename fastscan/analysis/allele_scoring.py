"""Find the motifs with a hit at a variant, and score their best sites on both haplotypes."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.pvalue_lookup import PValueLookup
from fastscan.engine.dense_engine import decode_key_locations, decode_key_scores
from fastscan.kernels import allele_hits
from fastscan.kernels.best_keys import NO_KEY
from fastscan.results.hit_batch import HitBatch
from fastscan.results.packed_columns import MISSING_TEXT, LabelColumn, PackedBatch, PackedColumn
from fastscan.results.text_lines import SiteField
from fastscan.scanning.scanner import Scanner
from fastscan.sequences.allele_batches import AlleleBatch
from fastscan.sequences.chunk import Chunk, StringArray
from fastscan.sequences.chunk_source import ChunkSource
from fastscan.sequences.haplotypes import Edits

_ALLELE_NAMES = ("ref", "alt")
_ALLELE_INDICES = np.array([[0], [1]])
_INPUT_STRING_COLUMNS = ("chrom", "id", "ref", "alt")
_SITE_COLUMN_TYPES = {
    "score": float,
    "pvalue": float,
    "start": np.int64,
    "strand": object,
    "site": object,
}
COLUMN_TYPES: Mapping[str, type] = {
    "chrom": object,
    "pos": np.int64,
    "id": object,
    "ref": object,
    "alt": object,
    "motif": object,
    "name": object,
    "delta": float,
    **{
        f"{allele_name}_{name}": dtype
        for name, dtype in _SITE_COLUMN_TYPES.items()
        for allele_name in _ALLELE_NAMES
    },
    "effect": object,
}

_STRAND_LABELS = StringArray.from_strings(["+", "-", MISSING_TEXT])
_MISSING_STRAND = 2
# Index 1: REF lacks a hit. Index 2: ALT lacks one.
_EFFECT_LABELS = StringArray.from_strings(["retained", "gained", "lost"])
_MISSING_START = -1
# Every row repeats its alleles, so long alleles need batches of few rows.
_MAX_BATCH_BYTES = 7 << 19
_ROW_BYTES = 128  # Without the strings from the input.


class _Pairs(NamedTuple):
    """Each edit and motif with a hit, in that order. Arrays of shape (2, count) are by allele."""

    edit_indices: NDArray[np.int64]
    motif_indices: NDArray[np.int64]
    keys: NDArray[np.int64]  # Of the best hit, or `NO_KEY`.
    pvalues: NDArray[np.float64]


class _Haplotypes(NamedTuple):
    """A chunk from `Edits.make_chunk`, and the span of each segment as indices of its sequence."""

    alleles: AlleleBatch
    chunk: Chunk
    span_starts: NDArray[np.int64]
    span_ends: NDArray[np.int64]


class AlleleScorer:
    """Computes the rows of `variants` for batches of edits. Any number of threads may use it."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._config = config = scanner.config
        self._score_engine = scanner.engines.get_dense_engine()
        self._model_engine = scanner.engines.get_dense_engine(model_only=True)
        self._pvalue_lookup = PValueLookup(config)
        self._motif_ids = StringArray.from_strings(config.schema.motif_ids)
        self._motif_names = StringArray.from_strings(config.schema.motif_names)

    def iter_effects(self, edits: Edits) -> Iterator[PackedBatch]:
        """Yield the rows for `edits`, in non-empty batches of bounded size."""
        if len(edits.records) == 0:
            return
        chunk = edits.make_chunk(self._config.overlap)
        span_starts = chunk.segment_offsets + self._config.overlap
        span_ends = span_starts + edits.span_lengths.ravel()
        haplotypes = _Haplotypes(edits.alleles, chunk, span_starts, span_ends)
        pairs = self._find_pairs(haplotypes)
        for start, stop in _plan_batches(edits.alleles, pairs.edit_indices):
            batch_pairs = _Pairs._make(column[..., start:stop] for column in pairs)
            yield self._make_batch(haplotypes, batch_pairs)

    def _find_pairs(self, haplotypes: _Haplotypes) -> _Pairs:
        """Scan both haplotypes of each edit, for the hits that overlap its span."""
        widths = self._config.schema.motif_widths

        def select_hits(batch: HitBatch) -> tuple[NDArray[Any], ...]:
            output = np.empty((allele_hits.SPAN_HIT_FIELD_COUNT, len(batch)), np.int64)
            rows = np.ascontiguousarray(batch.rows)
            spans = haplotypes.span_starts, haplotypes.span_ends
            last_columns = np.full(len(widths), -1)
            count = allele_hits.select_span_hits(rows, *spans, widths, last_columns, output)
            cells, keys, hit_rows = output[:, :count].copy()
            return cells, keys, batch.select(hit_rows).pvalue

        parts = self._scanner.map_batches(select_hits, ChunkSource(haplotypes.chunk), threads=1)
        cells, keys, pvalues = map(np.concatenate, zip(*parts, strict=True))
        pairs = np.empty((allele_hits.PAIR_FIELD_COUNT, len(cells)), np.int64)
        pair_pvalues = np.empty((2, len(cells)))
        hits = cells.argsort(), cells, keys, pvalues
        count = allele_hits.merge_cells(*hits, len(widths), pairs, pair_pvalues)
        pairs = pairs[:, :count]
        return _Pairs(
            pairs[allele_hits.EDIT_INDEX],
            pairs[allele_hits.MOTIF_INDEX],
            pairs[allele_hits.REF_KEY :],
            pair_pvalues[:, :count],
        )

    def _make_batch(self, haplotypes: _Haplotypes, pairs: _Pairs) -> PackedBatch:
        """Make one row for each of `pairs`. Arrays have the shape (2, row_count)."""
        chunk = haplotypes.chunk
        keys = pairs.keys.copy()
        pvalues = pairs.pvalues.copy()
        segments = 2 * pairs.edit_indices + _ALLELE_INDICES
        widths = self._config.schema.motif_widths[pairs.motif_indices]
        # The first window start, the end of the starts, and the motif.
        ranges = [
            (haplotypes.span_starts[segments] - (widths - 1)).ravel(),
            haplotypes.span_ends[segments].ravel(),
            np.concatenate([pairs.motif_indices] * 2),
        ]
        model_keys = self._model_engine.find_paired_best_keys(chunk.sequence, *ranges)
        ref_model_scores, alt_model_scores = decode_key_scores(model_keys).reshape(2, -1)
        lacks_hit = keys == NO_KEY
        cells = np.flatnonzero(lacks_hit)
        ranges = [array[cells] for array in ranges]
        best_keys = self._score_engine.find_paired_best_keys(chunk.sequence, *ranges)
        keys.ravel()[cells] = best_keys
        pvalues.ravel()[cells] = self._pvalue_lookup.get_key_pvalues(best_keys, ranges[-1], chunk)

        columns = _make_allele_columns(haplotypes.alleles, pairs.edit_indices)
        columns["motif"] = LabelColumn(self._motif_ids, pairs.motif_indices)
        columns["name"] = LabelColumn(self._motif_names, pairs.motif_indices)
        columns["delta"] = alt_model_scores - ref_model_scores
        columns["effect"] = LabelColumn(_EFFECT_LABELS, lacks_hit[0] + 2 * lacks_hit[1])
        columns |= _make_site_columns(chunk, segments, keys, pvalues, widths)
        return PackedBatch(columns, len(widths))


def _plan_batches(
    alleles: AlleleBatch, edit_indices: NDArray[np.int64]
) -> Iterator[tuple[int, int]]:
    """Split the rows of `edit_indices` into ranges of about `_MAX_BATCH_BYTES` of output."""
    string_lengths = np.diff(alleles.strings.offsets)
    string_indices = [getattr(alleles, name) for name in _INPUT_STRING_COLUMNS]
    row_sizes = string_lengths[string_indices].sum(axis=0) + _ROW_BYTES
    batch_indices = row_sizes[edit_indices].cumsum() // _MAX_BATCH_BYTES
    batch_starts = np.flatnonzero(np.diff(batch_indices, prepend=-1))
    return pairwise([*batch_starts.tolist(), len(edit_indices)])


def _make_allele_columns(
    alleles: AlleleBatch, edit_indices: NDArray[np.int64]
) -> dict[str, PackedColumn]:
    """Return the columns that are copied from the input."""
    columns: dict[str, PackedColumn] = {"pos": alleles.pos[edit_indices]}
    for name in _INPUT_STRING_COLUMNS:
        columns[name] = LabelColumn(alleles.strings, getattr(alleles, name)[edit_indices])
    return columns


def _make_site_columns(
    chunk: Chunk,
    segments: NDArray[np.int64],
    keys: NDArray[np.int64],
    pvalues: NDArray[np.float64],
    widths: NDArray[np.int64],
) -> dict[str, PackedColumn]:
    """Decode the `keys` of windows in the `segments` of `chunk`, by allele and row."""
    locations = decode_key_locations(keys)
    positions = locations >> 1
    strands = locations & 1
    starts = positions + (chunk.segment_coordinates - chunk.segment_offsets)[segments]
    signed_widths = widths * (1 - 2 * strands)
    lacks_window = keys == NO_KEY
    if lacks_window.any():
        positions[lacks_window] = 0
        signed_widths[lacks_window] = 0
        strands[lacks_window] = _MISSING_STRAND
        starts[lacks_window] = _MISSING_START
    scores = decode_key_scores(keys)
    columns: dict[str, PackedColumn] = {}
    for index, name in enumerate(_ALLELE_NAMES):
        columns[f"{name}_score"] = scores[index]
        columns[f"{name}_pvalue"] = pvalues[index]
        columns[f"{name}_start"] = starts[index]
        columns[f"{name}_strand"] = LabelColumn(_STRAND_LABELS, strands[index])
        columns[f"{name}_site"] = SiteField(chunk.sequence, positions[index], signed_widths[index])
    return columns
