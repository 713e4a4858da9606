"""Reading from files, pipes, directories and objects, independent of the motif format."""

import bz2
import gzip
import lzma
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from Bio import motifs as biopython_motifs

from fastscan import FastscanWarning, InputError, LimitError, Motif, read_motifs
from fastscan.formats import reading
from tests.support.motif_samples import (
    COUNTS,
    JASPAR,
    MEME,
    SAMPLE_TEXTS,
    TRANSFAC,
    format_rows,
    get_probabilities,
    smooth_counts,
)

ENCODERS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip().encode(),
    "double spaced": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "padded": lambda text: text.replace("\n", " \t\n  ").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "two gzip members": lambda text: gzip.compress(text.encode()) + gzip.compress(b"\n"),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("encoding", ENCODERS)
def test_motifs_are_independent_of_encoding(read_content, encoding):
    for text in SAMPLE_TEXTS.values():
        (expected,) = read_content(text)
        (actual,) = read_content(ENCODERS[encoding](text))
        assert (actual.id, actual.name) == (expected.id, expected.name)
        assert (actual.components[0].values == expected.components[0].values).all()


def test_format_is_detected_from_content(read_content):
    assert read_content(JASPAR, "motifs.meme.gz")[0].id == "M1"


def test_default_id_is_file_name_without_suffixes(read_content):
    assert read_content(format_rows(COUNTS), "my MA0001.1.pfm.gz")[0].id == "my_MA0001.1"


def test_comments_are_ignored(read_content):
    assert read_content(f"# K = 8\n{JASPAR}")[0].id == "M1"
    assert read_content(f"# Söding\n{JASPAR}".encode("latin-1"))[0].id == "M1"


def test_named_pipe_is_read_once(tmp_path):
    pipe_path = tmp_path / "pipe"
    os.mkfifo(pipe_path)
    writer = threading.Thread(target=pipe_path.write_bytes, args=[gzip.compress(MEME.encode())])
    writer.start()
    assert read_motifs(pipe_path)[0].id == "M1"
    writer.join()


def test_reading_stdin_imports_only_the_required_reader():
    script = "import sys, fastscan; print(fastscan.read_motifs('-')[0].id, *sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", script], input=JASPAR, capture_output=True, text=True
    )
    motif_id, *modules = process.stdout.split()
    assert motif_id == "M1"
    assert "fastscan.formats.text_matrices" in modules
    assert not {"Bio", "fastscan.formats.xml_parsing", "fastscan.formats.meme"} & set(modules)


@pytest.mark.parametrize(
    ("keyword", "value"), [("pseudocount", -1), ("values", "x"), ("layout", "x")]
)
def test_invalid_option_raises(read_content, keyword, value):
    with pytest.raises(InputError, match=f"{keyword} is"):
        read_content(JASPAR, **{keyword: value})


@pytest.mark.parametrize(
    ("line", "line_count"), [(b"ACGT" * 15 + b"\n", 200_000), (b"ACGT", 1_000_000)]
)
def test_genome_is_rejected_before_it_is_read_in_full(read_content, line, line_count):
    # Reading to the end would report the truncation instead.
    truncated_genome = gzip.compress(b">chr1\n" + line * line_count)[:-12]
    with pytest.raises(InputError, match="swapped"):
        read_content(truncated_genome)


def test_width_and_size_limits_are_enforced(read_content, monkeypatch):
    assert read_content(format_rows(np.full((250, 4), 2.0)))[0].width == 250
    with pytest.raises(LimitError, match=r"line 1: motif M: .*limit is 250"):
        read_content(">M\n" + format_rows(np.full((251, 4), 2.0)))
    monkeypatch.setattr(reading, "MAX_FILE_SIZE", 300_000)
    with pytest.raises(LimitError, match="limit of 300,000 bytes"):
        read_content(JASPAR * 7000)


def test_large_collection_is_read_in_order(read_content):
    motif_ids = [f"M{index}" for index in range(10_000)]
    motifs = read_content("".join(JASPAR.replace("M1", motif_id) for motif_id in motif_ids))
    assert [motif.id for motif in motifs] == motif_ids
    np.testing.assert_allclose(get_probabilities(motifs[-1]), smooth_counts(COUNTS))


def test_repeated_ids_are_renamed_with_one_warning(read_content):
    with pytest.warns(FastscanWarning, match="M1 as M1_3, M1 as M1_4") as recorded_warnings:
        motifs = read_content(JASPAR * 3 + JASPAR.replace("M1", "M1_2"))
    assert len(recorded_warnings) == 1
    assert [motif.id for motif in motifs] == ["M1", "M1_3", "M1_4", "M1_2"]
    assert {motif.name for motif in motifs} == {"One"}


def test_directory_is_read_in_order_and_skipped_entries_are_named(tmp_path):
    text_by_name = {
        "b.meme": MEME.replace("M1", "B"),
        "a.jaspar": JASPAR.replace("M1", "A"),
        "README.md": "# Motifs\n> from 2024\n1. Download 2 files\n",
        "genome.bg": "A 0.3\nC 0.2\nG 0.2\nT 0.3\n",
        "logo.eps": "%!PS-Adobe-3.0\n0 0 10 10 rectfill\n",
        "meme.html": "<!DOCTYPE HTML>\n<html><meta charset=utf-8>MEME version 5",
        "logo.png": "\x89PNG\0\0",
        ".DS_Store": "\0",
    }
    for name, text in text_by_name.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "old").mkdir()
    skipped_names = "README.md, genome.bg, logo.eps, logo.png, meme.html and 1 more$"
    with pytest.warns(FastscanWarning, match=skipped_names) as recorded_warnings:
        assert [motif.id for motif in read_motifs(tmp_path)] == ["A", "B"]
    assert len(recorded_warnings) == 1
    with pytest.raises(InputError, match="contains no DNA motif file"):
        read_motifs(tmp_path / "old")
    (tmp_path / "c.jaspar").write_text(JASPAR[:-20])
    with pytest.raises(InputError, match=r"c\.jaspar, line"):
        read_motifs(tmp_path)


def test_missing_sources_raise(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        read_motifs(tmp_path / "absent")
    with pytest.raises(InputError, match="no motifs"):
        read_motifs([])


def test_read_motifs_accepts_motifs_paths_and_biopython_objects(tmp_path):
    jaspar_path = tmp_path / "a.txt"
    jaspar_path.write_text(JASPAR)
    transfac_path = tmp_path / "b.txt"
    transfac_path.write_text(TRANSFAC.replace("M1", "T1"))
    with jaspar_path.open() as stream:
        jaspar_object = biopython_motifs.read(stream, "jaspar")
    with transfac_path.open() as stream:
        transfac_object = biopython_motifs.read(stream, "transfac", strict=False)
    native_motif = Motif.from_counts(COUNTS, "native")

    for argument, expected_id in [
        (native_motif, "native"),
        (jaspar_path, "M1"),
        (str(jaspar_path), "M1"),
        (jaspar_object, "M1"),
        (transfac_object, "T1"),
    ]:
        (motif,) = read_motifs(argument)
        assert motif.id == expected_id
        np.testing.assert_allclose(get_probabilities(motif), smooth_counts(COUNTS))
    with pytest.warns(FastscanWarning, match="M1 as M1_2"):
        motifs = read_motifs(iter([jaspar_path, native_motif, jaspar_object]))
    assert [motif.id for motif in motifs] == ["M1", "native", "M1_2"]
    for invalid_argument in (None, [3], {"M": None}):
        with pytest.raises(InputError, match="expected a Motif"):
            read_motifs(invalid_argument)


def test_read_motifs_accepts_rna_and_rejects_protein():
    rna_motif = biopython_motifs.create(["ACGU", "ACGU"], alphabet="ACGU")
    assert read_motifs(rna_motif)[0].consensus == "ACGT"
    with pytest.raises(InputError, match="protein"):
        read_motifs(biopython_motifs.create(["ACDE"], alphabet="ACDEFGHIKLMNPQRSTVWY"))
