"""A scan on a local Dask cluster gives the rows of one process, and replaces its output safely."""

import os
import signal

import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

from fastscan import InputError, LimitError, Scanner, scan_on_dask
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM

pytestmark = IGNORE_CONSENSUS_WARNING


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=50,
        # Without a dashboard, the scheduler still serves a health page, by default on a fixed port.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "hits"


@pytest.mark.parametrize(
    ("settings", "regions_name"), [({}, None), ({"corrected": 0.5}, None), ({}, "regions.bed")]
)
def test_rows_equal_those_of_one_process(
    client, motifs, genome_path, examples, output_directory, settings, regions_name
):
    scanner = Scanner(motifs, UNIFORM, **settings)
    regions = examples / regions_name if regions_name else None
    paths = scan_on_dask(scanner, genome_path, output_directory, client, regions=regions)
    assert paths == sorted(output_directory.iterdir())
    assert len(paths) == 8
    assert pq.read_table(output_directory) == scanner.scan(genome_path, regions).to_arrow()
    assert list(output_directory.parent.iterdir()) == [output_directory]


def test_overwrite_replaces_only_an_earlier_data_set(client, motifs, genome_path, output_directory):
    scanner = Scanner(motifs, UNIFORM)
    arguments = scanner, genome_path, output_directory, client
    output_directory.mkdir()
    scan_on_dask(*arguments, shards=5)
    with pytest.raises(InputError, match="overwrite=True"):
        scan_on_dask(*arguments)
    paths = scan_on_dask(*arguments, shards=2, overwrite=True)
    assert paths == sorted(output_directory.iterdir())

    unrelated_path = output_directory / "notes.txt"
    unrelated_path.write_text("not a shard")
    with pytest.raises(InputError, match=r"contains notes\.txt"):
        scan_on_dask(*arguments, overwrite=True)
    assert sorted(output_directory.iterdir()) == [*paths, unrelated_path]
    assert pq.read_table(paths) == scanner.scan(genome_path).to_arrow()


def test_invalid_arguments_are_rejected_before_the_client_is_used(motifs, genome_path, tmp_path):
    with pytest.raises(InputError, match="depends on the entire input"):
        scan_on_dask(Scanner(motifs, UNIFORM, qvalue=0.1), genome_path, tmp_path, None)
    with pytest.raises(LimitError, match="99,999"):
        scan_on_dask(Scanner(motifs, UNIFORM), genome_path, tmp_path, None, shards=10**6)


class FailingScanner(Scanner):
    """Fails after the second batch of a shard that begins inside a sequence.

    Without `marker_path` it raises an error. With it, the first worker that creates that file
    kills its own process.
    """

    def __init__(self, config, marker_path):
        self.__setstate__(config)
        self.marker_path = marker_path

    def __reduce__(self):
        return FailingScanner, (self.config, self.marker_path)

    def map_batches(self, function, sequences, **settings):
        first_chunk = next(iter(sequences.iter_chunks(1000, 0)))()
        for index, result in enumerate(super().map_batches(function, sequences, **settings)):
            yield result
            if index == 1 and first_chunk.preceding_base_count:
                self.inject_failure()

    def inject_failure(self):
        if self.marker_path is None:
            raise MemoryError
        try:
            self.marker_path.touch(exist_ok=False)
        except FileExistsError:
            return
        os.kill(os.getpid(), signal.SIGKILL)


def test_failed_task_keeps_the_earlier_data_set(client, motifs, genome_path, output_directory):
    scanner = Scanner(motifs, UNIFORM, chunk_size=9000)
    paths = scan_on_dask(scanner, genome_path, output_directory, client, shards=2)
    failing_scanner = FailingScanner(scanner.config, marker_path=None)
    with pytest.raises(MemoryError):
        scan_on_dask(failing_scanner, genome_path, output_directory, client, overwrite=True)
    assert sorted(output_directory.iterdir()) == paths
    assert list(output_directory.parent.iterdir()) == [output_directory]


def test_scan_completes_after_a_worker_is_killed(
    client, motifs, genome_path, output_directory, tmp_path
):
    scanner = Scanner(motifs, UNIFORM, chunk_size=9000)
    marker_path = tmp_path / "killed"
    failing_scanner = FailingScanner(scanner.config, marker_path)
    paths = scan_on_dask(failing_scanner, genome_path, output_directory, client)
    assert sorted(tmp_path.iterdir()) == [output_directory, marker_path]
    assert sorted(output_directory.iterdir()) == paths
    assert pq.read_table(output_directory) == scanner.scan(genome_path).to_arrow()
