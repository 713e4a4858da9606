"""Sequential reading of FASTA files and pipes."""

import bz2
import gzip
import io
import lzma
import sys
from codecs import BOM_UTF8

import pytest
from Bio import SeqIO

from fastscan import FastscanWarning, InputError
from fastscan.sequences import open_sequences, read_records
from tests.support.reference_sequences import (
    assemble_records,
    compress_bgzf,
    format_fasta,
    make_named_pipe,
    make_sequence,
)

LENGTHS = [0, 1, 59, 60, 61, 0, 0, 333, 120, 5, 64, 0]
RECORDS = [(f"r{index}", make_sequence(length, index)) for index, length in enumerate(LENGTHS)]
FASTA = format_fasta(RECORDS)
DIALECTS = {
    "clean": FASTA,
    "crlf": format_fasta(RECORDS, line_ending="\r\n"),
    "cr": format_fasta(RECORDS, line_ending="\r"),
    "bom": BOM_UTF8 + FASTA,
    "concatenated with boms": FASTA.replace(b">", BOM_UTF8 + b">"),
    "trailing spaces": format_fasta(RECORDS, line_ending=" \t\n"),
    "indented": b" " + format_fasta(RECORDS, line_ending="\n  "),
    "blank lines": b"\n\n" + format_fasta(RECORDS, line_ending="\n\n"),
    "ragged": FASTA.replace(b"AC", b"A\nC"),
    "inner spaces": FASTA.replace(b"AC", b"A C"),
    "one line": format_fasta(RECORDS, line_length=10**6),
    "one base per line": format_fasta(RECORDS, line_length=1),
    "no final newline": FASTA[:-1],
    "comments": b";first > 1\n" + format_fasta(RECORDS, line_ending="\n; note: 12 EF\n"),
    "descriptions": format_fasta([(f" {name}\tof a > b; é", bases) for name, bases in RECORDS]),
    "gzip": gzip.compress(FASTA),
    "two gzip members": gzip.compress(FASTA[:99]) + gzip.compress(FASTA[99:]),
    "bgzip": compress_bgzf(FASTA),
    "bgzip, then gzip": compress_bgzf(FASTA[:99]) + gzip.compress(FASTA[99:]),
    "bzip2": bz2.compress(FASTA),
    "xz": lzma.compress(FASTA),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects_give_the_same_records(write_file, monkeypatch, dialect):
    for file_name, block_size in [("in.fa", 1), ("in.fa", 67), ("in.fa.gz", 1 << 18)]:
        monkeypatch.setattr("fastscan.io.input.BLOCK_SIZE", block_size)
        source = open_sequences(write_file(DIALECTS[dialect], file_name))
        for chunk_size, overlap in [(1, 0), (7, 19), (60, 1), (10**5, 30)]:
            assert assemble_records(source, chunk_size, overlap) == RECORDS
        assert source.base_count == sum(LENGTHS)
        assert assemble_records(source.shard(0, 1), 50, 5) == RECORDS


@pytest.mark.parametrize("overlap", [0, 1, 11])
def test_records_are_independent_of_chunk_size(write_file, overlap):
    file_source = open_sequences(write_file(FASTA))
    for source in (file_source, file_source.shard(0, 1), open_sequences(dict(RECORDS))):
        for chunk_size in [*range(1, 131), *range(330, 336), *range(710, 717)]:
            assert assemble_records(source, chunk_size, overlap) == RECORDS


def test_short_records_are_packed_without_splitting(write_file):
    records = [(f"p{index}", "ACGT" * 5) for index in range(40_000)]
    for sequences in (write_file(format_fasta(records)), dict(records)):
        pending_chunks = open_sequences(sequences).iter_chunks(100_000, 9)
        chunks = [pending_chunk() for pending_chunk in pending_chunks]
        assert len(chunks) == 9
        assert not any(chunk.is_continued for chunk in chunks)


@pytest.mark.parametrize(
    ("record_count", "prefix"), [(70_000, "n"), (300, "n" * 9000)], ids=["many", "long"]
)
def test_full_name_buffer_ends_a_chunk(write_file, record_count, prefix):
    records = [(f"{prefix}{index}", "A") for index in range(record_count)]
    assert assemble_records(open_sequences(write_file(format_fasta(records))), 10**6) == records


def test_names_are_preserved_as_text(write_file):
    names = ["001", "HLA-A*01:01", "p::chr1:0-28(+)", "größe_基因", "a>b;c=$", "1e5"]
    content = format_fasta((name, "A") for name in names) + b">caf\xe9\nA\n>\nC\n"
    expected = [*names, b"caf\xe9".decode(errors="surrogateescape"), "7"]
    assert [name for name, _ in read_records(write_file(content))] == expected


@pytest.mark.parametrize("unique_count", [0, 5000])
def test_duplicate_names_warn_once(write_file, unique_count):
    unique_records = [(f"x{index}", "G") for index in range(unique_count)]
    records = [("a", "AC" * 900), *unique_records, ("b", ""), ("a", "T")]
    source = open_sequences(write_file(format_fasta(records)))
    with pytest.warns(FastscanWarning, match=r"duplicate record names \(a\)") as warnings:
        assert assemble_records(source) == assemble_records(source) == records
    assert len(warnings) == 1


def test_duplicate_name_search_is_bounded(write_file, monkeypatch):
    monkeypatch.setattr("fastscan.sequences.duplicate_names.MAX_COMPARED_NAMES", 10)
    records = [(f"x{index % 50}", "ACGT") for index in range(100)]
    assert assemble_records(open_sequences(write_file(format_fasta(records))), 10) == records


INVALID_FILES = [
    (b">p\nMKVLAAGIVG\n", "line 2: 'L' is not a DNA character; is this protein"),
    (b">a\r\nACGT\r\n\r\nAC7T\r\n", "line 4: '7' is not a DNA character"),
    (b">a\rACGT\rAC\xc3\xa9\r", r"line 3: '\\xe9' is not a DNA character"),
    (b"@read\nACGT\n+\nIIII\n", "line 1: .* FASTQ"),
    (b">a\nACGT\n@read\nACGT\n+\nIIII\n", "line 3: .*FASTQ"),
    (b"\nACGTACGT\n", "line 2: .* no header"),
    (b">a\nACGT>b\nACGT\n", "line 2: .* joined without a newline"),
    (b">MA0001.1 AGL3\nA  [ 0 3 79 ]\n", "line 2: .*motifs come first"),
    (b">M1\n0.1 0.2 0.3 0.4\n", "line 2: .*motifs come first"),
    (b"MEME version 4\n", "motifs come first"),
    (b"chr1\t10\t20\n", "`regions`"),
    (b"1\t10\t20\tpeak\n", "`regions`"),
    (b"##fileformat=VCFv4.2\n", "VCF"),
    (b"LOCUS       X\n", "GenBank"),
    (b"\x43\x27\x41\x1a\0\0\0\0", "2bit"),
    (b"\x7fELF\2\1\1\0\0", "binary"),
    (b">a\nACGT\n" + bytes(99), "line 3: .* binary"),
    (">a\nACGT\n".encode("utf-16"), "UTF-16"),
    (b"", "no sequences"),
    (b"\n;only this\n", "no sequences"),
    (gzip.compress(FASTA)[:-20], "truncated"),
    (gzip.compress(FASTA)[:-8] + bytes(8), "cannot be decompressed"),
    (compress_bgzf(FASTA)[:-28], "truncated"),
    (compress_bgzf(FASTA)[:-60], "truncated"),
    (compress_bgzf(FASTA) + compress_bgzf(FASTA)[:-28], "truncated"),
    (b">" + b"n" * 20_000, "line 1: a name is over the limit of 10,000"),
]


@pytest.mark.parametrize(
    ("content", "message"), INVALID_FILES, ids=[message for _, message in INVALID_FILES]
)
def test_invalid_fasta_raises(write_file, content, message):
    path = write_file(content, "in.fa")
    with pytest.raises(InputError, match=rf"in\.fa.*{message}"):
        assemble_records(open_sequences(path))
    with pytest.raises(InputError, match=rf"in\.fa.*{message}"):
        open_sequences(path).open_reference()


@pytest.mark.parametrize("dialect", ["clean", "gzip", "bgzip"])
def test_pipe_can_be_read_only_once(tmp_path, dialect):
    source = open_sequences(make_named_pipe(tmp_path, DIALECTS[dialect]))
    assert source.base_count is None
    with pytest.raises(InputError, match="pipe"):
        source.shard(0, 2)
    assert assemble_records(source) == RECORDS
    with pytest.raises(InputError, match="only once"):
        assemble_records(source)


def test_pipe_truncated_between_bgzip_blocks_raises(tmp_path):
    with pytest.raises(InputError, match="truncated"):
        assemble_records(open_sequences(make_named_pipe(tmp_path, DIALECTS["bgzip"][:-28])))


@pytest.mark.parametrize("dialect", ["clean", "gzip", "bgzip"])
def test_spooled_pipe_is_rereadable_and_leaves_no_file(tmp_path, monkeypatch, dialect):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(DIALECTS[dialect])))
    with open_sequences("-").make_rereadable() as source:
        assert assemble_records(source) == assemble_records(source) == RECORDS
        region_source = open_sequences(source, [("r7", 3, 99)])
        assert assemble_records(region_source) == [("r7", dict(RECORDS)["r7"][3:99])]
        assert not list(tmp_path.iterdir())
    assert not sys.stdin.closed
    with pytest.raises(InputError):
        assemble_records(source)


@pytest.mark.parametrize(
    "file_name", ["genome/pfalciparum_chr1-5.fa.gz", "chipseq/Oct4_mouse_top1000.fa.gz"]
)
def test_public_files_match_biopython(data_directory, file_name):
    path = data_directory / file_name
    with gzip.open(path, "rt") as stream:
        expected = [(record.id, bytes(record.seq)) for record in SeqIO.parse(stream, "fasta")]
    assert [(name, sequence.tobytes()) for name, sequence in read_records(path)] == expected
