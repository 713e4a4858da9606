"""Scan directly into a file or an Arrow stream, with bounded memory."""

import functools

lazy import pyarrow

from fastscan.io import PathLike
from fastscan.io.overwrites import check_output_is_not_input
from fastscan.results.arrow import import_pyarrow
from fastscan.results.hit_table_schema import HitTableSchema
from fastscan.results.writers import HitFormat, open_writer
from fastscan.scanning.scanner import Scanner, check_scanner
from fastscan.sequences import RegionsLike, SequencesLike
from fastscan.sequences.labels import LabelKind
from fastscan.sequences.pipeline import ProgressCallback


def write_hits(
    scanner: Scanner,
    sequences: SequencesLike,
    path: PathLike,
    format: HitFormat | None = None,
    *,
    regions: RegionsLike | None = None,
    header: bool = True,
    motif_label: LabelKind = "id",
    progress: ProgressCallback | None = None,
) -> int:
    """Scan into the file that `Hits.write` would write, without holding the hits in memory.

    Parameters
    ----------
    scanner : Scanner
        The motifs and thresholds.
    sequences, regions
        As for `Scanner.scan`.
    path : str or path-like
        The output file, which is replaced atomically, or "-" for standard output.
    format : {"tsv", "bed", "gff3", "fimo", "parquet"}, optional
        Defaults to the format that the suffix of `path` names, or else to "tsv".
    header : bool
        Whether a text format begins with its header.
    motif_label : {"id", "name"}
        Whether the name column of BED has motif IDs, or factor names that are made unique.
    progress : callable, optional
        Called with the number of bases scanned since its previous call.

    Returns
    -------
    int
        The number of hits.

    Examples
    --------
    >>> import fastscan
    >>> import tempfile
    >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4)
    >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform())
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     fastscan.write_hits(scanner, ["ACACACACAC"], f"{directory}/hits.bed")
    2
    """
    check_scanner(scanner)
    with open_writer(path, format, kind="hits") as writer:
        source = scanner.open_sequences(sequences, regions)
        check_output_is_not_input(path, [source.name, regions])
        table_schema = HitTableSchema(scanner.config.schema, source.region_columns, motif_label)
        map_batches = functools.partial(scanner.map_batches, sequences=source, progress=progress)
        return writer.write(table_schema, map_batches, threads=scanner.threads, header=header)


def arrow_reader(
    scanner: Scanner,
    sequences: SequencesLike,
    regions: RegionsLike | None = None,
    *,
    progress: ProgressCallback | None = None,
) -> pyarrow.RecordBatchReader:
    """Create an Arrow stream of hits that scans as it is read. Requires the `arrow` extra.

    Parameters
    ----------
    scanner : Scanner
        The motifs and thresholds.
    sequences, regions
        As for `Scanner.scan`.
    progress : callable, optional
        Called with the number of bases scanned since its previous call.

    Returns
    -------
    pyarrow.RecordBatchReader
        The rows of `Hits.to_arrow`. The stream can be read only once.

    Examples
    --------
    >>> import fastscan
    >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4)
    >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform())
    >>> fastscan.arrow_reader(scanner, ["ACACACACAC"]).read_all()["start"].to_pylist()
    [0, 2]
    """
    check_scanner(scanner)
    pyarrow = import_pyarrow()
    source = scanner.open_sequences(sequences, regions)
    encoder = HitTableSchema(scanner.config.schema, source.region_columns).make_arrow_encoder()
    record_batches = filter(len, scanner.map_batches(encoder.encode_batch, source, progress))
    return pyarrow.RecordBatchReader.from_batches(encoder.arrow_schema, record_batches)
