"""The sets that `enrich` and `evaluate` compare."""

import pytest


@pytest.fixture
def gene_arguments(examples, tmp_path):
    """The arguments that select 3 of the 12 example genes."""
    genes = tmp_path / "genes.txt"
    genes.write_text("gene1\ngene2\ngene5\n")
    files = (examples / "motifs.jaspar", examples / "genome.fa")
    return (*files, "-b", "uniform", "--regions", examples / "genes.gtf", "--genes", genes)


@pytest.mark.parametrize(
    ("command", "expected"),
    [("enrich", "3 sequences with 9 control"), ("evaluate", "3 positives and 9 negatives")],
)
def test_control_is_the_promoters_of_unlisted_genes(
    cli, examples, gene_arguments, command, expected
):
    default_result = cli(command, *gene_arguments)
    assert expected in default_result.err
    result = cli(command, *gene_arguments, "--control-regions", examples / "genes.gtf")
    assert "excluded as promoters of listed genes: 3" in result.err
    assert result.rows == default_result.rows


def test_control_of_only_listed_genes_is_an_error(cli, gene_arguments, tmp_path):
    control_regions = tmp_path / "control.bed"
    control_regions.write_text("chr20_slice\t25750\t26750\n")
    result = cli("enrich", *gene_arguments, "--control-regions", control_regions)
    assert result.status == 1
    assert "expected other regions as the control" in result.err


def test_enrich_counts_merged_sites(cli, gene_arguments):
    def count_sites(*options):
        return sum(int(row["sites"]) for row in cli("enrich", *gene_arguments, *options).rows)

    hit_count = len(cli("scan", *gene_arguments, "-p", 1e-3, "--merge-overlaps").rows)
    assert count_sites("--merge-overlaps") == hit_count < count_sites()
