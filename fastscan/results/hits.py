"""The result of a scan."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from importlib.util import find_spec
from itertools import accumulate
from typing import Any, Self, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray
lazy import pandas
lazy import pyarrow

from fastscan.errors import import_optional
from fastscan.parallel import map_in_order, resolve_thread_count
from fastscan.results.arrow import import_pyarrow
from fastscan.results.hit_batch import REGION_STRANDS, STRANDS, HitBatch, HitSchema
from fastscan.results.hit_table_schema import HitTableSchema
from fastscan.results.huge_pages import allocate_array
from fastscan.results.rows import Hit, make_row_type
from fastscan.results.table import CATEGORICAL_COLUMNS, Table, check_same_columns, convert_labels
from fastscan.sequences.chunk import REGION_COLUMNS, StringArray
lazy from fastscan.results import hit_selection
lazy from fastscan.results.sites import decode_sites

_MIN_ROWS_FOR_THREADS = 200_000
_INDEX_COLUMNS = ("sequence_index", "motif_index")  # Readable, but never written to a file.
_MAX_ROWS_TO_EXPAND = 1 << 16  # To read one row of more, only its own values are computed.


class Hits(Table[Hit]):
    """Binding sites, sorted by sequence, start, motif and strand (`+` before `-`).

    `Scanner.scan` and `best_sites` return this table. Each column is a NumPy array, available as
    `hits.start` or `hits["start"]`, and is computed on first use. The columns `corrected`, `qvalue`
    and `relative_score` exist only with the threshold of that name, `region`, `offset`,
    `region_strand` and `distance` only with regions, and `gene_name` only with an annotation.

    Rows are selected and iterated as in any `Table`. A selection has the order of its indices.

    Examples
    --------
    >>> import fastscan
    >>> motifs = fastscan.read_motifs("examples/model.json")
    >>> hits = fastscan.Scanner(motifs, fastscan.Background.uniform()).scan("examples/genome.fa")
    >>> hits.columns
    ('sequence', 'start', 'end', 'strand', 'motif', 'name', 'score', 'pvalue', 'site')
    >>> bool((hits.pvalue <= 1e-4).all())
    True
    >>> best_hit = hits[hits.pvalue.argsort()][0]
    >>> best_hit.pvalue == hits.pvalue.min().item()
    True
    """

    _kind = "hits"
    _row_base = Hit

    def __init__(
        self, schema: HitSchema, batches: Sequence[HitBatch], region_columns: tuple[str, ...] = ()
    ) -> None:
        self.schema = schema
        self.batches = batches
        self.region_columns = region_columns

    @classmethod
    def concatenate(cls, tables: Iterable[Hits]) -> Hits:
        """Join hits that have the same columns, from one scanner or from several.

        Parameters
        ----------
        tables : iterable of Hits
            At least one table, such as the batches of `Scanner.stream`.

        Returns
        -------
        Hits
            All rows, in the given order. Each keeps its `sequence_index`. With several scanners,
            `motif_index` counts their distinct motifs.

        Examples
        --------
        >>> import fastscan
        >>> scanner = fastscan.Scanner("examples/model.json", fastscan.Background.uniform())
        >>> hits = fastscan.Hits.concatenate(scanner.stream("examples/genome.fa"))
        >>> len(hits) == len(scanner.scan("examples/genome.fa"))
        True
        """
        tables = check_same_columns(tables)
        schemas = list(dict.fromkeys(table.schema for table in tables))
        if len(schemas) == 1:
            batches = list(tables[0]._chain_batches(tables))
            return Hits(schemas[0], batches, tables[0].region_columns)
        schema, index_maps = hit_selection.merge_schemas(schemas)
        index_map_by_schema = dict(zip(schemas, index_maps, strict=True))
        batches = [
            hit_selection.change_schema(batch, schema, index_map_by_schema[table.schema])
            for table in tables
            for batch in table.batches
        ]
        return Hits(schema, batches, tables[0].region_columns)

    def __len__(self) -> int:
        return sum(map(len, self.batches))

    @property
    def columns(self) -> tuple[str, ...]:
        """The column names, in output order."""
        return self.table_schema.columns

    @property
    def table_schema(self) -> HitTableSchema:
        """The description of the columns that the file writers use."""
        return HitTableSchema(self.schema, self.region_columns)

    @cached_property
    def sequence(self) -> NDArray[np.object_]:
        """The name of the record."""
        return self._concatenate(lambda batch: _expand_names(batch, batch.chunk.names), object)

    @cached_property
    def start(self) -> NDArray[np.int64]:
        """The 0-based start, on the forward strand."""
        return self._concatenate(lambda batch: batch.start, np.int64)

    @cached_property
    def end(self) -> NDArray[np.int64]:
        """The exclusive end, on the forward strand."""
        return self._concatenate(lambda batch: batch.end, np.int64)

    @cached_property
    def strand(self) -> NDArray[np.str_]:
        """The strand, `+` or `-`."""
        symbols = np.array(list(STRANDS))
        return self._concatenate(lambda batch: symbols.take(batch.strand_index), symbols.dtype)

    @cached_property
    def motif(self) -> NDArray[np.object_]:
        """The motif's ID."""
        return self.schema.motif_ids[self.motif_index]

    @cached_property
    def name(self) -> NDArray[np.object_]:
        """The transcription factor's name."""
        return self.schema.motif_names[self.motif_index]

    @cached_property
    def score(self) -> NDArray[np.float64]:
        """The score in bits, or in a weight matrix's units."""
        return self._concatenate(lambda batch: batch.score, np.float64)

    @cached_property
    def pvalue(self) -> NDArray[np.float64]:
        """The p-value for one window on one strand."""
        return self._concatenate(lambda batch: batch.pvalue, np.float64)

    @cached_property
    def site(self) -> NDArray[np.object_]:
        """The matched bases in upper case, in the motif's orientation."""
        return self._concatenate(_decode_sites, object)

    @cached_property
    def corrected(self) -> NDArray[np.float64]:
        """The p-value times the number of scored windows in the sequence."""
        return self._concatenate_optional_column("corrected")

    @cached_property
    def qvalue(self) -> NDArray[np.float64]:
        """The Benjamini-Hochberg q-value over the motif's scored windows."""
        return self._concatenate_optional_column("qvalue")

    @cached_property
    def relative_score(self) -> NDArray[np.float64]:
        """The model score, scaled from 0 for the worst k-mer to 1 for the best."""
        return self._concatenate_optional_column("relative_score")

    @cached_property
    def region(self) -> NDArray[np.object_]:
        """The name of the region."""
        self._check_column_exists("region")
        return self._concatenate(
            lambda batch: _expand_names(batch, batch.chunk.region_names), object
        )

    @cached_property
    def offset(self) -> NDArray[np.int64]:
        """`start` minus the start of the region."""
        self._check_column_exists("offset")
        return self._concatenate(lambda batch: batch.offset, np.int64)

    @cached_property
    def region_strand(self) -> NDArray[np.str_]:
        """The strand of the region: `+`, `-`, or `.` for none."""
        self._check_column_exists("region_strand")
        signs = self._concatenate(lambda batch: batch.region_strand, np.int8)
        return np.array(list(REGION_STRANDS))[signs + 1]

    @cached_property
    def distance(self) -> NDArray[np.int64]:
        """From the region's anchor to the site's center. Upstream is negative."""
        self._check_column_exists("distance")
        return self._concatenate(lambda batch: batch.distance, np.int64)

    @cached_property
    def gene_name(self) -> NDArray[np.object_]:
        """The symbol of the promoter's gene, or else its ID."""
        self._check_column_exists("gene_name")
        return self._concatenate(lambda batch: _expand_names(batch, batch.chunk.gene_names), object)

    @cached_property
    def sequence_index(self) -> NDArray[np.int64]:
        """The index of the record, or of the region, in the input."""
        return self._concatenate(hit_selection.get_sequence_indices, np.int64)

    @cached_property
    def motif_index(self) -> NDArray[np.int32]:
        """The index of the motif in `Scanner.motifs`."""
        return self._concatenate(lambda batch: batch.motif_index, np.int32)

    def to_arrow(self) -> pyarrow.Table:
        """Convert all columns to an Arrow table. Requires the `arrow` extra.

        Returns
        -------
        pyarrow.Table
            Bytes in names that are not valid UTF-8 are replaced with backslash escapes.
        """
        encoder = self.table_schema.make_arrow_encoder()
        record_batches = [encoder.encode_batch(batch) for batch in self.batches]
        return import_pyarrow().Table.from_batches(record_batches, encoder.arrow_schema)

    def to_pandas(self) -> pandas.DataFrame:
        """Convert all columns to a data frame. Requires the `pandas` extra.

        Returns
        -------
        pandas.DataFrame
            Labels such as `sequence`, `strand` and `motif` are categorical. If pyarrow is
            installed, it is built without a Python object for each hit.
        """
        import_optional("pandas", extra="pandas")
        if find_spec("pyarrow"):
            labels = [name for name in self.columns if name in CATEGORICAL_COLUMNS]
            return convert_labels(self.to_arrow().to_pandas(categories=labels))
        return super().to_pandas()

    @staticmethod
    def _chain_batches(tables: Sequence[Hits]) -> Iterator[HitBatch]:
        """Yield the hits of `tables`, which have one schema."""
        for table in tables:
            yield from table.batches

    def _get_row(self, index: int) -> Hit:
        row_count = len(self)
        if row_count > _MAX_ROWS_TO_EXPAND or not -row_count <= index < row_count:
            return super()._get_row(index)
        columns = self.columns
        return make_row_type(Hit, columns)(*[getattr(self, name).item(index) for name in columns])

    def _get_batches(self) -> Sequence[HitBatch]:
        return self.batches

    def _get_title(self) -> str:
        return f"Hits: {len(self):,} sites of {len(self.schema.motif_ids):,} motifs"

    def _select_rows(self, indices: NDArray[np.intp]) -> Self:
        batches = hit_selection.select_hits(self.batches, indices)
        return cast("Self", Hits(self.schema, batches, self.region_columns))

    def _has_column(self, name: str) -> bool:
        return name in self.columns or name in _INDEX_COLUMNS

    def _check_column_exists(self, name: str) -> None:
        if name not in self.columns:
            requirement = "regions" if name in REGION_COLUMNS else f"a {name} threshold"
            if name == "gene_name":
                requirement = "a gene annotation"
            raise AttributeError(f"the column {name} exists only after a scan with {requirement}")

    def _concatenate_optional_column(self, name: str) -> NDArray[np.float64]:
        self._check_column_exists(name)
        return self._concatenate(lambda batch: batch.optional_columns[name], np.float64)

    def _concatenate(
        self, get_values: Callable[[HitBatch], NDArray[Any]], dtype: DTypeLike
    ) -> NDArray[Any]:
        """Concatenate `get_values(batch)` over all batches, holding one for each thread."""
        column = allocate_array(len(self), dtype)

        def fill_column(start_and_batch: tuple[int, HitBatch]) -> None:
            start, batch = start_and_batch
            column[start : start + len(batch)] = get_values(batch)

        # Creating objects needs the GIL.
        is_parallel = len(column) >= _MIN_ROWS_FOR_THREADS and not column.dtype.hasobject
        thread_count = resolve_thread_count(self.schema.threads) if is_parallel else 1
        starts = accumulate(map(len, self.batches), initial=0)
        list(map_in_order(fill_column, zip(starts, self.batches, strict=False), thread_count))
        return column


def _decode_sites(batch: HitBatch) -> NDArray[np.object_]:
    return decode_sites(batch.chunk.sequence, batch.site_starts, batch.width, batch.is_minus)


def _expand_names(batch: HitBatch, segment_names: StringArray | None) -> NDArray[np.object_]:
    """Return the name of each hit's segment, decoding only the names that have hits."""
    assert segment_names is not None
    if len(batch.chunk.segment_offsets) == 1:
        return np.array(segment_names.tolist(), object).repeat(len(batch))
    segments_with_hits = np.flatnonzero(batch.segment_hit_counts)
    names = np.array(segment_names.take(segments_with_hits).tolist(), object)
    return names.repeat(batch.segment_hit_counts[segments_with_hits])
