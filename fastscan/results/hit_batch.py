"""Hits in the kernels' row layout, and the columns that are derived from those rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.hit_rows import MOTIF_STRAND_INDEX, POSITION, PVALUE_INDEX, SCORE
from fastscan.models.factors import SCORE_SCALE
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.labels import LabelKind, check_label_kind, choose_labels

STRANDS = "+-"  # By strand index.
REGION_STRANDS = "-.+"  # By a region's strand plus 1.


class MotifLabel(Protocol):
    """What a table of hits needs to know of a motif."""

    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def width(self) -> int: ...


class HitSchema:
    """What all hits of a scanner share: its motifs, and the columns that its thresholds add.

    `threads`, as for a `Scanner`, is the number of threads that compute a long column.
    """

    def __init__(
        self,
        motifs: Sequence[MotifLabel],
        optional_columns: Sequence[str] = (),
        threads: int | None = 1,
    ) -> None:
        self.threads = threads
        self.motif_ids = np.array([motif.id for motif in motifs], object)
        self.motif_names = np.array([motif.name for motif in motifs], object)
        self.motif_widths = np.array([motif.width for motif in motifs], np.int64)
        # `width_index` locates each motif's width in `distinct_widths`.
        self.distinct_widths, self.width_index = np.unique(self.motif_widths, return_inverse=True)
        self.max_width = int(self.motif_widths.max(initial=1))
        self.optional_columns = tuple(optional_columns)

    def get_motif_labels(self, motif_label: LabelKind) -> list[str]:
        """Return the motifs' IDs, or their names made unique."""
        check_label_kind(motif_label, "motif_label")
        return choose_labels(self.motif_ids.tolist(), self.motif_names.tolist(), motif_label)


class HitBatch:
    """Consecutive hits of one chunk.

    `rows` has the layout that `kernels.hit_rows` defines, and is sorted by position. `pvalues` is
    the table to which the rows' p-value indices refer. `optional_columns` holds an array for each
    of the schema's optional columns.
    """

    def __init__(
        self,
        schema: HitSchema,
        chunk: Chunk,
        rows: NDArray[np.int32],
        pvalues: NDArray[np.floating],
        optional_columns: dict[str, NDArray[np.float64]] | None = None,
    ) -> None:
        self.schema = schema
        self.chunk = chunk
        self.rows = rows
        self._pvalues = pvalues
        self.optional_columns = optional_columns or {}
        # Indices into `chunk.sequence`. They equal the positions until `compact_sequence` runs.
        self.site_starts: NDArray[np.integer] = rows[:, POSITION]

    def __len__(self) -> int:
        return len(self.rows)

    def __getstate__(self) -> dict[str, object]:
        # The p-value table covers every score of every motif, so pickle only the used entries.
        rows = self.rows.copy()
        rows[:, PVALUE_INDEX] = np.arange(len(rows))
        return {**vars(self), "rows": rows, "_pvalues": self.pvalue}

    def select(self, selection: NDArray[np.bool_] | NDArray[np.integer] | slice) -> HitBatch:
        """Return the hits that `selection` picks: a mask, a slice or ascending indices."""
        columns = {name: values[selection] for name, values in self.optional_columns.items()}
        batch = HitBatch(self.schema, self.chunk, self.rows[selection], self._pvalues, columns)
        batch.site_starts = self.site_starts[selection]
        return batch

    def compact_sequence(self) -> None:
        """If the hits are sparse, keep only their bases, so that the input can be freed."""
        sequence = self.chunk.sequence
        max_width = self.schema.max_width
        if 2 * len(self.rows) * max_width < len(sequence):
            sites = sequence.take(self.site_starts[:, None] + np.arange(max_width), mode="clip")
            self.chunk = self.chunk._replace(sequence=sites.ravel())
            self.site_starts = np.arange(0, sites.size, max_width)

    @cached_property
    def segment_hit_counts(self) -> NDArray[np.int64]:
        """The number of hits in each segment of the chunk."""
        segment_offsets = self.chunk.segment_offsets
        if len(segment_offsets) == 1:
            return np.array([len(self.rows)])
        first_rows = self.rows[:, POSITION].searchsorted(segment_offsets.astype(np.int32))
        return np.concatenate((first_rows[1:], [len(self.rows)])) - first_rows

    @property
    def segment_index(self) -> NDArray[np.int64]:
        """The index of each hit's segment in the chunk."""
        return np.arange(len(self.chunk.segment_offsets)).repeat(self.segment_hit_counts)

    @property
    def sequence_index(self) -> NDArray[np.int64]:
        """The index of each hit's record or region in the input."""
        return self.segment_index + self.chunk.first_sequence_index

    @property
    def start(self) -> NDArray[np.int64]:
        """The 0-based start on the record."""
        return self._convert_positions(self.chunk.segment_coordinates)

    @property
    def end(self) -> NDArray[np.int64]:
        """The exclusive end on the record."""
        return self.start + self.width

    @property
    def offset(self) -> NDArray[np.int64]:
        """`start` minus the start of the region. Requires a chunk of regions."""
        assert self.chunk.region_starts is not None
        return self._convert_positions(self.chunk.segment_coordinates - self.chunk.region_starts)

    @property
    def region_strand(self) -> NDArray[np.int8]:
        """The strand of each hit's region: 1, -1, or 0 for none. Requires a chunk of regions."""
        assert self.chunk.region_strands is not None
        return self.chunk.region_strands.repeat(self.segment_hit_counts)

    @property
    def distance(self) -> NDArray[np.int64]:
        """From the region's anchor to the site's center, along the region's strand.

        Of a site's two middle bases, the center is the downstream one. Requires a chunk of regions.
        """
        assert self.chunk.region_anchors is not None
        starts = self._convert_positions(self.chunk.segment_coordinates - self.chunk.region_anchors)
        widths = self.width
        return np.where(self.region_strand < 0, 1 - starts - widths, starts) + (widths >> 1)

    @property
    def motif_strand_index(self) -> NDArray[np.int32]:
        """`2 * motif_index + strand_index`."""
        return self.rows[:, MOTIF_STRAND_INDEX]

    @property
    def motif_index(self) -> NDArray[np.int32]:
        """The index of each hit's motif in the schema."""
        return self.motif_strand_index >> 1

    @property
    def strand_index(self) -> NDArray[np.int32]:
        """An index into `STRANDS`."""
        return self.motif_strand_index & 1

    @property
    def is_minus(self) -> NDArray[np.bool_]:
        """Whether each hit is on the minus strand."""
        return self.strand_index.astype(bool)

    @property
    def width(self) -> NDArray[np.int64]:
        """The width of each hit's motif."""
        return self.schema.motif_widths.take(self.motif_index)

    @property
    def score(self) -> NDArray[np.float64]:
        """The scores, converted from fixed point."""
        return np.multiply(self.rows[:, SCORE], 1 / SCORE_SCALE)

    @property
    def pvalue(self) -> NDArray[np.float64]:
        """The p-values for one window on one strand."""
        return self._pvalues.take(self.rows[:, PVALUE_INDEX]).astype(np.float64, copy=False)

    def _convert_positions(self, segment_coordinates: NDArray[np.int64]) -> NDArray[np.int64]:
        """Convert positions in the chunk to coordinates, given that of each segment's start."""
        shifts = segment_coordinates - self.chunk.segment_offsets
        coordinates = shifts.repeat(self.segment_hit_counts)
        coordinates += self.rows[:, POSITION]
        return coordinates
