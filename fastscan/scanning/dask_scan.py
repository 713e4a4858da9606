"""Scan shards on a Dask cluster into a Parquet data set."""

import functools
import os
import pickle
import re
import shutil
from contextlib import suppress
from pathlib import Path

lazy from distributed import Client

from fastscan.errors import InputError, LimitError, import_optional
from fastscan.io import PathLike
from fastscan.io.atomic import make_partial_path
from fastscan.results.hit_table_schema import HitTableSchema
from fastscan.results.writers import open_writer
from fastscan.scanning.qvalues import make_shard_error
from fastscan.scanning.scanner import Scanner, check_scanner
from fastscan.sequences import RegionsLike, SequencesLike, SequenceSource, open_sequences
from fastscan.sequences.pipeline import ProgressCallback

MAX_SHARDS = 99_999
_BASES_PER_SHARD = 1 << 24
_SHARDS_PER_WORKER_THREAD = 4
# A pickled scanner for a motif collection exceeds the 10 MB at which Dask warns by default.
_DASK_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "2 GB"}
_SHARD_FILE_PATTERN = re.compile(r"hits-\d{5}-of-\d{5}\.parquet")


def scan_on_dask(
    scanner: Scanner,
    sequences: SequencesLike,
    output_directory: PathLike,
    client: Client,
    *,
    regions: RegionsLike | None = None,
    shards: int | None = None,
    overwrite: bool = False,
    progress: ProgressCallback | None = None,
) -> list[Path]:
    """Scan on a Dask cluster, and write one Parquet file for each shard.

    The workers must see the input and `output_directory` under the same paths as the caller.
    Requires the `dask` extra.

    Parameters
    ----------
    scanner : Scanner
        The motifs and thresholds. `qvalue` is not supported, as it depends on the entire input.
    sequences, regions
        As for `Scanner.scan`.
    output_directory : path
        A new or empty directory. It is created or replaced only once every file is written.
    client : distributed.Client
        The connection to the cluster.
    shards : int, optional
        The number of tasks and files, at most 99,999. The default is four for each worker
        thread, or one for every 2^24 bases if that is more.
    overwrite : bool
        Whether to replace a directory that contains only the files of an earlier call.
    progress : callable, optional
        Called with 1 for each finished shard.

    Returns
    -------
    list of Path
        The Parquet files, in row order.

    Examples
    --------
    >>> import fastscan
    >>> from distributed import Client
    >>> scanner = fastscan.Scanner("examples/model.json", fastscan.Background.uniform())
    >>> with Client() as client:  # doctest: +SKIP
    ...     paths = fastscan.scan_on_dask(scanner, "examples/genome.fa", "hits", client)
    """
    check_scanner(scanner)
    import_optional("distributed", extra="dask")
    import_optional("pyarrow.parquet", extra="arrow")
    if scanner.config.thresholds.qvalue is not None:
        raise make_shard_error()
    if shards is not None and not 1 <= shards <= MAX_SHARDS:
        raise LimitError(f"shards is {shards:,}, expected 1 up to the limit of {MAX_SHARDS:,}")
    target = Path(output_directory).resolve()
    _check_replaceable(target, overwrite)
    # Taking the only shard indexes the input once, for all workers.
    source = open_sequences(sequences, regions).shard(0, 1)
    shard_count = shards or _choose_shard_count(client, source)
    file_names = [
        f"hits-{number:05}-of-{shard_count:05}.parquet" for number in range(1, shard_count + 1)
    ]
    staging_directory = make_partial_path(target)
    worker_directory = staging_directory / "written"
    complete_directory = staging_directory / "complete"
    try:
        worker_directory.mkdir(parents=True)
        complete_directory.mkdir()
        paths = [worker_directory / name for name in file_names]
        _run_tasks(client, scanner, source, paths, progress)
        # Moving the files by name leaves behind the temporary files of killed workers.
        for name in file_names:
            (worker_directory / name).rename(complete_directory / name)
        _check_replaceable(target, overwrite)
        _replace_directory(target, complete_directory, staging_directory / "backup")
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)
    return [Path(output_directory, name) for name in file_names]


def _choose_shard_count(client: Client, source: SequenceSource) -> int:
    count_by_threads = _SHARDS_PER_WORKER_THREAD * sum(client.nthreads().values())
    count_by_size = (source.base_count or 0) // _BASES_PER_SHARD
    return min(max(count_by_threads, count_by_size, 1), MAX_SHARDS)


def _run_tasks(
    client: Client,
    scanner: Scanner,
    source: SequenceSource,
    paths: list[Path],
    progress: ProgressCallback | None,
) -> None:
    """Scan one shard of `source` into each of `paths`, and raise the first error of a task."""
    distributed = import_optional("distributed", extra="dask")
    dask_config = import_optional("dask.config", extra="dask")
    # A task, unlike scattered data, is run again when the worker that held its result dies.
    with dask_config.set(_DASK_SETTINGS):
        inputs = client.submit(pickle.loads, pickle.dumps((scanner, source)), pure=False)
    futures = client.map(
        _write_shard, range(len(paths)), paths, inputs=inputs, shard_count=len(paths), pure=False
    )
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            future.result()
            if progress is not None:
                progress(1)
    finally:
        with suppress(Exception):  # The cluster itself may have failed.
            client.cancel(futures)


def _write_shard(
    shard_index: int, path: Path, inputs: tuple[Scanner, SequenceSource], shard_count: int
) -> None:
    """Scan one shard into `path`. Runs on a worker."""
    scanner, source = inputs
    if not path.parent.is_dir():
        raise InputError(f"a worker cannot access {path.parent}: all need the same file system")
    needs_entire_sequences = scanner.config.thresholds.corrected is not None
    shard = source.shard(shard_index, shard_count, whole=needs_entire_sequences)
    # Dask gives a task one thread.
    map_batches = functools.partial(scanner.map_batches, sequences=shard, threads=1)
    with open_writer(path, kind="hits") as writer:
        writer.write(HitTableSchema(scanner.config.schema, shard.region_columns), map_batches)


def _check_replaceable(directory: Path, overwrite: bool) -> None:
    """Raise an error unless `directory` is absent, empty, or a data set to `overwrite`."""
    if not directory.exists():
        return
    if os.path.ismount(directory) or directory == Path.cwd():
        raise InputError(
            f"{directory} is a mount point or the working directory, so it cannot be replaced: "
            "name a subdirectory"
        )
    for entry in directory.iterdir():
        if not (_SHARD_FILE_PATTERN.fullmatch(entry.name) and entry.is_file()):
            raise InputError(
                f"{directory} contains {entry.name}, expected a new or empty directory"
            )
        if not overwrite:
            raise InputError(f"{directory} contains an earlier scan, which overwrite=True replaces")


def _replace_directory(target: Path, replacement: Path, backup: Path) -> None:
    """Rename `replacement` to `target`. An existing `target` is restored if that fails."""
    try:
        if target.exists():
            shutil.copymode(target, replacement)
            target.rename(backup)
        replacement.rename(target)
    finally:
        if backup.exists() and not target.exists():
            backup.rename(target)
