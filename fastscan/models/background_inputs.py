"""Get a command's background: from a file that holds a background or DNA, or by default."""

import itertools
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from fastscan.errors import add_error_context
from fastscan.io import PathLike
from fastscan.io.input import get_input_name, read_text_blocks
from fastscan.models.background import Background
from fastscan.models.background_files import is_fasta_text, parse_background_blocks
from fastscan.models.gc_bins import DEFAULT_GC_BIN_COUNT
lazy from fastscan.sequences import SequenceSource
lazy from fastscan.sequences.fasta.byte_source import ByteSource
lazy from fastscan.sequences.fasta.source import FastaSource
lazy from fastscan.sequences.region_source import RegionSource


def fit_default_background(
    source: SequenceSource,
    order: int = 3,
    gc_bins: int = DEFAULT_GC_BIN_COUNT,
    *,
    mask_lowercase: bool = False,
    threads: int | None = None,
) -> Background:
    """Fit the default background of every command: to the genome if `source` has regions.

    One region's hits then do not depend on the other regions.
    """
    if source.has_regions:
        source = RegionSource.from_records(source.open_reference())
    return Background.fit(source, order, gc_bins, mask_lowercase=mask_lowercase, threads=threads)


def read_or_fit_background(
    path: PathLike, fit: Callable[[SequenceSource], Background]
) -> tuple[Background, bool]:
    """Read the background file `path` or, if it is a FASTA file, call `fit` on it.

    Returns the background, and whether it was fitted. `path` may be a pipe.
    """
    with closing(read_text_blocks(path)) as blocks:
        first_block = next(blocks, "")
        if not is_fasta_text(first_block):
            tables = parse_background_blocks(path, first_block, blocks)
            with add_error_context(str(path)):
                return Background.from_tables(tables), False
        if path != "-" and Path(path).is_file():
            source = FastaSource(path)
        else:
            source = _spool_fasta(get_input_name(path), itertools.chain([first_block], blocks))
    with source:
        return fit(source), True


def _spool_fasta(name: str, blocks: Iterable[str]) -> FastaSource:
    """Copy the text of a pipe, whose start has already been read, to a temporary file."""
    content = ByteSource.create_temporary()
    content.name = name
    for block in blocks:
        content.append_bytes(memoryview(block.encode()))
    return FastaSource(content)
