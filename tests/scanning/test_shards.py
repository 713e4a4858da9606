"""Concatenated shards give the rows of an unsharded scan."""

import gzip
import pickle

import pytest

from fastscan import InputError, Scanner
from fastscan.sequences import open_sequences
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM

pytestmark = IGNORE_CONSENSUS_WARNING


def round_trip_pickle(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        *[(suffix, []) for suffix in ("tsv", "bed", "gff3", "fimo", "tsv.gz")],
        ("tsv", ["--corrected", 0.5]),
        ("tsv", ["--regions", "regions.bed"]),
    ],
)
def test_concatenated_shards_equal_the_unsharded_output(
    cli, examples, genome_path, tmp_path, suffix, options
):
    options = [examples / option if option == "regions.bed" else option for option in options]
    output_path = tmp_path / f"hits.{suffix}"
    command = "scan", examples / "motifs.jaspar", genome_path, "-b", "uniform", "-o", output_path

    def run_scan(*shard_options):
        assert cli(*command, *options, *shard_options).status == 0
        return output_path.read_bytes()

    decompress = gzip.decompress if suffix.endswith("gz") else bytes
    expected = decompress(run_scan())
    assert expected.count(b"\n") > 50
    for count in (1, 5):
        outputs = [run_scan("--shard", f"{number}/{count}") for number in range(1, count + 1)]
        assert decompress(b"".join(outputs)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[
            (["-b", "uniform", "--shard", shard], "from 1 to N")
            for shard in ("0/4", "5/4", "1", "1/0", "a/b")
        ],
        (["--shard", "1/4"], "--background"),
        (["--shard", "1/4", "-b", "uniform", "--qvalue", 0.1], "--qvalue"),
    ],
)
def test_invalid_shard_option_is_a_usage_error(cli, examples, genome_path, options, message):
    result = cli("scan", examples / "motifs.jaspar", genome_path, *options)
    assert result.status == 2
    assert result.out == ""
    assert message in result.err


def test_more_shards_than_bases_give_every_hit_once(motifs):
    scanner = Scanner(motifs, UNIFORM, 1)
    source = open_sequences(["GATTACAGATTACA"])
    sites = [site for index in range(40) for site in scanner.scan(source.shard(index, 40)).site]
    assert sites == scanner.scan(source).site.tolist() != []


def test_shards_of_entire_sequences_give_the_same_correction(motifs, genome_path):
    source = open_sequences(genome_path)
    scanner = Scanner(motifs, UNIFORM, corrected=0.5)
    shards = [round_trip_pickle(source.shard(index, 4, whole=True)) for index in range(4)]
    corrected = [value for shard in shards for value in scanner.scan(shard).corrected]
    assert corrected == scanner.scan(source).corrected.tolist() != []


def test_corrected_rejects_shards_that_split_sequences(motifs, genome_path):
    shard = open_sequences(genome_path).shard(1, 4)
    scanner = Scanner(motifs, UNIFORM, corrected=0.5)
    for source in (shard, shard.shard(0, 1, whole=True)):
        with pytest.raises(InputError, match="whole=True"):
            scanner.scan(round_trip_pickle(source))


def test_qvalue_rejects_shards(motifs, genome_path):
    shard = round_trip_pickle(open_sequences(genome_path).shard(0, 4, whole=True))
    with pytest.raises(InputError, match="depends on the entire input"):
        Scanner(motifs, UNIFORM, qvalue=0.5).scan(shard)
