"""The checks that all public functions with a `scanner` parameter share."""

import inspect

import pytest

import fastscan
from fastscan.analysis import cluster_columns

SCANNER_FUNCTIONS = [
    function
    for function in (getattr(fastscan, name) for name in fastscan.__all__)
    if inspect.isfunction(function)
    and "scanner" in function.__code__.co_varnames[: function.__code__.co_argcount]
]


@pytest.mark.parametrize("function", SCANNER_FUNCTIONS, ids=lambda function: function.__name__)
def test_motifs_are_refused_as_a_scanner(function):
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    arguments = dict.fromkeys(names) | {"scanner": [fastscan.Motif.from_counts([[9, 0, 0, 0]])]}
    with pytest.raises(fastscan.InputError, match="scanner is of type list, expected a Scanner"):
        next(iter(function(**arguments)))


@pytest.mark.parametrize("output_name", ["dna.txt", "dna.txt.fai", "link"])
def test_output_does_not_replace_an_input(tmp_path, output_name):
    fasta = tmp_path / "dna.txt"
    fasta.write_text(">a\nACGT\n")
    (tmp_path / "link").symlink_to(fasta)
    motif = fastscan.Motif.from_counts([[9, 0, 0, 0]])
    scanner = fastscan.Scanner(motif, fastscan.Background.uniform(), 0.5)
    with pytest.raises(fastscan.InputError, match="is also an input"):
        fastscan.write_hits(scanner, fasta, tmp_path / output_name, "tsv")
    assert fasta.read_text() == ">a\nACGT\n"


def test_analyses_share_one_clustering_and_its_limit(examples, monkeypatch):
    monkeypatch.setattr(cluster_columns, "MAX_CLUSTERED_MOTIFS", 2)
    scanner = fastscan.Scanner(examples / "motifs.jaspar", fastscan.Background.uniform(), 1e-3)
    with pytest.warns(fastscan.FastscanWarning, match="its own cluster"):
        positions = fastscan.find_positional_enrichment(scanner, examples / "peaks.fa")
    assert positions.representative.tolist() == positions.motif.tolist()
    enrichment = fastscan.enrich(scanner, examples / "peaks.fa")  # A second warning would raise.
    assert len(set(enrichment.cluster)) == len(enrichment)
