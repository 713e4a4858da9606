"""Enrichment detects planted motifs, and is not confounded by length, GC content or duplicates."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import fastscan
from fastscan.analysis import cluster_columns
from fastscan.analysis.enrichment_statistics import compare_counts, compute_log10_binomial_tail
from fastscan.analysis.fragments import FragmentSet
from fastscan.analysis.gc_strata import StratifiedCounter, StratifiedCounts, get_first_cells
from fastscan.models.kmers import decode_kmers
from fastscan.plots.enrichment import make_enrichment_figure
from fastscan.sequences import open_sequences
from tests.support import generators, reference_enrichment, reference_scan
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM, write_fasta

pytestmark = [
    IGNORE_CONSENSUS_WARNING,
    pytest.mark.filterwarnings("ignore:the sequences and the control hardly"),
]
PLANTED_INDEX = 16
PLANTED_ID = "m6"


@pytest.fixture(scope="module")
def scanner():
    """One motif of each family, followed by 40 PSSMs."""
    rng = np.random.default_rng(0)
    motifs = [generators.make_motif(rng, family, 9, family) for family in generators.FAMILIES]
    motifs += [generators.make_motif(rng, "pssm", 8 + i % 7, f"m{i}") for i in range(40)]
    return fastscan.Scanner(motifs, UNIFORM, 1e-3, threads=2)


def sample_sequences(gc_fraction, count, length, seed):
    background = fastscan.Background([1 - gc_fraction, gc_fraction, gc_fraction, 1 - gc_fraction])
    return decode_kmers(background.sample(count, length, seed))


def plant_consensus(sequences, motif, count):
    """Overwrite the first `count` sequences with the consensus of `motif`, from position 9."""
    end = 9 + motif.width
    planted = [sequence[:9] + motif.consensus + sequence[end:] for sequence in sequences[:count]]
    return planted + sequences[count:]


@pytest.mark.parametrize(
    ("target_parameters", "control_parameters"),
    [
        ((0.65, 500, 200), (0.35, 500, 200)),
        ((0.45, 500, 200), (0.52, 500, 200)),
        ((0.5, 3000, 30), (0.5, 100, 2000)),
        ((0.4, 100, 2000), (0.6, 3000, 30)),
        ((0.5, 300, 100), (0.5, 1, 500_000)),
    ],
)
def test_only_the_planted_motif_is_enriched(scanner, target_parameters, control_parameters):
    target = sample_sequences(*target_parameters, seed=1)
    control = sample_sequences(*control_parameters, seed=3)
    assert fastscan.enrich(scanner, target, control).qvalue.min() > 0.05

    sites = decode_kmers(scanner.motifs[PLANTED_INDEX].sample(20 * len(target)))
    sites_per_sequence = max(len(target[0]) // 200, 1)
    target = [
        "".join(sites[index * sites_per_sequence : (index + 1) * sites_per_sequence]) + sequence
        for index, sequence in enumerate(target)
    ]
    result = fastscan.enrich(scanner, target, control)
    assert result.motif[0] == PLANTED_ID
    assert result.qvalue[0] < 1e-4
    assert result.fold[0] > 2


@pytest.mark.parametrize("family", ["pssm", "markov2", "tree", "groups", "tree-mixture"])
def test_every_family_is_detected_against_a_simulated_control(scanner, family):
    motif = scanner.motifs[generators.FAMILIES.index(family)]
    target = plant_consensus(sample_sequences(0.6, 200, 60, seed=1), motif, 150)
    result = fastscan.enrich(scanner, target)
    assert result.motif[0] == family
    assert result.qvalue[0] < 1e-4


def test_gc_content_alone_is_not_enrichment(scanner):
    assert fastscan.enrich(scanner, sample_sequences(0.65, 1000, 200, seed=1)).qvalue.min() > 0.05


@pytest.mark.parametrize("length", [40, 300])
def test_heterogeneous_gc_content_is_not_enrichment_under_a_fitted_background(scanner, length):
    count = 150_000 // length
    target = sample_sequences(0.25, count, length, seed=1)
    target += sample_sequences(0.75, count, length, seed=2)
    fitted_scanner = fastscan.Scanner(scanner.motifs[10:], fastscan.Background.fit(target), 1e-3)
    assert fastscan.enrich(fitted_scanner, target).qvalue.min() > 0.05


@pytest.mark.parametrize(("control_gc", "control_length"), [(0.52, 300), (0.45, 30), (0.75, 300)])
def test_cutoffs_by_gc_bin_are_not_enrichment(scanner, control_gc, control_length):
    target = sample_sequences(0.45, 1500, 300, seed=1)
    control = sample_sequences(control_gc, 450_000 // control_length, control_length, seed=2)
    background = fastscan.Background.fit(target + control)
    assert background.gc_bin_count > 1
    binned_scanner = fastscan.Scanner(scanner.motifs[10:], background, 1e-3, threads=1)
    result = fastscan.enrich(binned_scanner, target, control)
    assert min(result.qvalue.min(), result.depletion_qvalue.min()) > 0.01


def test_swapping_the_sets_turns_enrichment_into_depletion(scanner):
    planted = plant_consensus(
        sample_sequences(0.5, 400, 100, 1), scanner.motifs[PLANTED_INDEX], 200
    )
    plain = sample_sequences(0.5, 900, 100, seed=2)
    enriched = fastscan.enrich(scanner, planted, plain)
    depleted = fastscan.enrich(scanner, plain, planted)
    assert enriched.motif[0] == depleted.motif[-1] == PLANTED_ID
    assert depleted.depletion_qvalue[-1] == pytest.approx(enriched.qvalue[0], rel=1e-6, abs=0)
    assert depleted.fold[-1] == pytest.approx(1 / enriched.fold[0])
    assert enriched.qvalue[0] < 1e-10 < enriched.depletion_qvalue[0]


def test_sizes_fractions_and_expected_sites_match_a_count_matrix(scanner):
    target = plant_consensus(sample_sequences(0.5, 800, 200, 1), scanner.motifs[PLANTED_INDEX], 400)
    control = sample_sequences(0.5, 2400, 200, seed=2)
    result = fastscan.enrich(scanner, target, control)
    ids = [motif.id for motif in scanner.motifs]
    columns = [ids.index(motif_id) for motif_id in result.motif]
    counts, control_counts = (
        fastscan.matrix(scanner, sequences).values[:, columns] for sequences in (target, control)
    )
    assert np.array_equal(result.sites, counts.sum(axis=0))
    assert np.array_equal(result.control_sites, control_counts.sum(axis=0))
    np.testing.assert_allclose(result.fraction, (counts > 0).mean(axis=0))
    np.testing.assert_allclose(result.control_fraction, (control_counts > 0).mean(axis=0))
    np.testing.assert_allclose(result.expected_sites, result.control_sites / 3, rtol=0.1)
    assert set(zip(result.sequence_count, result.control_count, strict=True)) == {(800, 2400)}
    assert result.target_summary == (800, 160_000, 0)
    assert result.control_kind == "given"
    assert np.array_equal(result.cluster, fastscan.cluster_motifs(scanner.motifs).cluster[columns])


def test_sites_follow_the_scanners_strand_and_merging(scanner):
    genome = {"b": sample_sequences(0.5, 1, 40_000, seed=1)[0]}
    regions = [("b", start, start + 2000, ".", ".", "-") for start in range(0, 20_000, 2000)]
    options = {"strand": "sense", "merge_overlaps": True, "chunk_size": 700}
    merging_scanner = fastscan.Scanner(scanner.motifs[10:14], UNIFORM, 0.05, **options)
    result = fastscan.enrich(merging_scanner, genome, regions=regions)
    expected = Counter(merging_scanner.scan(genome, regions).motif)
    assert dict(zip(result.motif, result.sites, strict=True)) == expected
    assert result.control_sites.all()


def test_ranking_is_kept_where_pvalues_underflow(scanner):
    frequent, rarer = scanner.motifs[PLANTED_INDEX], scanner.motifs[PLANTED_INDEX - 1]
    target = plant_consensus(sample_sequences(0.5, 9000, 100, seed=1), frequent, 9000)
    target[:6000] = [sequence + rarer.consensus for sequence in target[:6000]]
    result = fastscan.enrich(scanner, target, sample_sequences(0.5, 9000, 100, seed=2))
    assert result.motif[:2].tolist() == [frequent.id, rarer.id]
    assert result.pvalue[0] == result.pvalue[1] > 0
    assert result.log10_pvalue[0] < result.log10_pvalue[1] < -308


@pytest.mark.parametrize(
    ("successes", "trials", "probability"),
    [(30, 70, 0.2), (3000, 4000, 0.2), (2000, 2000, 0.5), (530_000, 1_000_000, 0.5)],
)
def test_log_binomial_tail_equals_the_sum_of_its_terms(successes, trials, probability):
    terms = stats.binom.logpmf(np.arange(successes, trials + 1), trials, probability)
    tail = compute_log10_binomial_tail(*np.array([[successes], [trials], [probability]], float))
    assert tail.item() == pytest.approx(special.logsumexp(terms) / np.log(10), abs=1e-3)


def test_progress_adds_up_to_the_bases_of_the_sequences(scanner):
    increments = []
    fastscan.enrich(scanner, sample_sequences(0.5, 70, 101, seed=1), progress=increments.append)
    assert sum(increments) == 7070


def test_too_many_motifs_to_cluster_are_listed_singly(scanner, monkeypatch):
    monkeypatch.setattr(cluster_columns, "MAX_CLUSTERED_MOTIFS", 10)
    scanner = fastscan.Scanner(scanner.motifs, scanner.background, 1e-3)  # Not yet clustered.
    sequences = sample_sequences(0.5, 20, 100, seed=1)
    with pytest.warns(fastscan.FastscanWarning, match="limit for clustering is 10"):
        result = fastscan.enrich(scanner, sequences[:10], sequences[10:])
    assert np.array_equal(result.representative, result.motif)


def test_plot_shows_one_motif_of_each_cluster(scanner):
    enriched, depleted = scanner.motifs[PLANTED_INDEX], scanner.motifs[PLANTED_INDEX + 1]
    copy = fastscan.Motif.from_counts(100 * enriched.marginals, "copy")
    result = fastscan.enrich(
        fastscan.Scanner([enriched, copy, depleted], UNIFORM, 1e-3),
        plant_consensus(sample_sequences(0.5, 300, 60, seed=1), enriched, 200),
        plant_consensus(sample_sequences(0.5, 300, 60, seed=2), depleted, 200),
    )
    figure = make_enrichment_figure(result)
    labels = [label.get_text() for label in figure.axes[1].get_yticklabels()]
    assert labels == [f"{result.motif[0]} (+1)", depleted.id]
    assert figure.get_suptitle().startswith("2 of 3 motifs are enriched and 1 depleted")


@pytest.mark.parametrize("sequence", ["A", "ACG", "GC" * 50_000, "A" * 100_000], ids=len)
def test_degenerate_input_gives_finite_qvalues(scanner, sequence):
    background = fastscan.Background.fit([sequence], 5)
    fitted_scanner = fastscan.Scanner(scanner.motifs[10:13], background, 1e-3)
    assert np.isfinite(fastscan.enrich(fitted_scanner, [sequence]).qvalue).all()


def test_duplicates_and_tandem_repeats_are_not_enrichment(scanner):
    consensus = scanner.motifs[PLANTED_INDEX].consensus
    target = sample_sequences(0.5, 300, 300, seed=1)
    control = sample_sequences(0.5, 300, 300, seed=2)
    target[0] = consensus * 3 + target[0]
    duplicates = [target[0], target[0].lower(), reference_scan.reverse_complement(target[0])] * 100
    expected = fastscan.enrich(scanner, target, control)
    result = fastscan.enrich(scanner, target + duplicates, control)
    assert (result.sequences, result.duplicate_count, expected.duplicate_count) == (300, 300, 0)
    assert result.to_pandas().equals(expected.to_pandas())

    result = fastscan.enrich(scanner, [*target, consensus * 300], control)
    assert result.sites[result.motif == PLANTED_ID] > 400
    assert result.qvalue.min() > 0.05


@pytest.mark.parametrize(
    ("strand", "mask_lowercase", "chunk_size"), [("both", False, None), ("reverse", True, 333)]
)
def test_stratified_counts_equal_the_reference(scanner, strand, mask_lowercase, chunk_size):
    rng = np.random.default_rng(1)
    sequences = [
        generators.make_dna(rng, 40) + generators.make_edge_case_dna(rng, length)
        for length in (0, 300, 90)
    ]
    sequences = ["", sequences[0], *sequences, "NN", *sample_sequences(0.5, 1, 9000, 1), "ACGTA"]
    motifs = scanner.motifs[10:14]
    options = {"strand": strand, "mask_lowercase": mask_lowercase, "chunk_size": chunk_size}
    scanner = fastscan.Scanner(motifs, UNIFORM, 0.05, threads=2, **options)
    fragment_set = FragmentSet(scanner.config, open_sequences(sequences))
    counts = StratifiedCounter(scanner, fragment_set).count()

    records = [reference_enrichment.normalize_bases(text, mask_lowercase) for text in sequences]
    fragments = reference_enrichment.find_distinct_fragments(records)
    assert (len(fragment_set), fragment_set.duplicate_count) == (len(fragments), 1)
    texts = [records[index][starts.start : starts.stop] for index, starts in fragments]
    lengths = np.array([len(text) - text.count("N") for text in texts])
    assert fragment_set.composition.base_counts.tolist() == lengths.tolist()
    assert fragment_set.composition.cpg_counts.tolist() == [text.count("CG") for text in texts]
    assert counts.strong_hits.any()

    hits = scanner.scan(sequences)
    first_cells = get_first_cells(scanner.config.schema.motif_widths)
    for motif_index, motif in enumerate(motifs):
        expected_hits = Counter()
        expected_strong_hits = Counter()
        weighted_counts = np.zeros(len(fragments), int)
        for fragment, (index, starts) in enumerate(fragments):
            is_selected = (hits.motif_index == motif_index) & (hits.sequence_index == index)
            for start, pvalue in zip(
                hits.start[is_selected], hits.pvalue[is_selected], strict=True
            ):
                if starts.start <= start < starts.stop:
                    cell = reference_enrichment.classify_window(records[index], start, motif.width)
                    expected_hits[cell] += 1
                    expected_strong_hits[cell] += int(pvalue <= 1e-4)
                    weighted_counts[fragment] += 4 if pvalue <= 1e-4 else 1
        cells = slice(first_cells[motif_index], first_cells[motif_index] + motif.width + 1)
        for table, expected in [
            (counts.hits, expected_hits),
            (counts.strong_hits, expected_strong_hits),
            (counts.windows, reference_enrichment.count_windows(records, motif.width)),
        ]:
            assert Counter(dict(np.ndenumerate(table[:, cells]))) == expected
        terms = weighted_counts, weighted_counts**2, weighted_counts * lengths, weighted_counts > 0
        sums = counts.fragment_sums[..., motif_index].sum(axis=1)
        assert sums.tolist() == [term.sum() for term in terms]


@pytest.mark.parametrize("is_strong", [False, True])
def test_independent_hits_give_the_binomial_pvalue(is_strong):
    def make_counts(hit_count, window_count):
        """The counts of fragments of one window, so that each has at most one hit."""
        weight = 4 if is_strong else 1
        sums = hit_count * np.reshape([weight, weight**2, weight, 1], (4, 1, 1))
        cells = np.reshape([hit_count, hit_count * is_strong, window_count], (3, 1, 1))
        return StratifiedCounts(*cells, sums, *np.full((2, 1), float(window_count)))

    sets = make_counts(30, 1000), make_counts(40, 4000)
    statistics = compare_counts(*sets, np.array([0]))
    assert 10 ** statistics.log10_pvalue.item() == pytest.approx(stats.binom.sf(29, 70, 0.2))
    assert 10 ** statistics.log10_depletion_pvalue[0] == pytest.approx(stats.binom.cdf(30, 70, 0.2))
    assert statistics.fold.item() == pytest.approx((30 + 0.5) / (40 + 2) * 4)
    assert statistics.expected_hits.item() == pytest.approx(10)
    statistics = compare_counts(*sets, np.array([0]), null_fold=2)
    assert 10 ** statistics.log10_pvalue.item() == pytest.approx(stats.binom.sf(29, 70, 1 / 3))


def test_results_are_independent_of_threads_chunk_size_and_source(scanner, tmp_path):
    target = sample_sequences(0.5, 3, 300_000, seed=1)
    control = sample_sequences(0.5, 5000, 100, seed=2)
    target_path = write_fasta(tmp_path / "target.fa", dict(enumerate(target)))
    serial_scanner = fastscan.Scanner(scanner.motifs, UNIFORM, 1e-3, threads=1, chunk_size=5000)
    result = fastscan.enrich(scanner, target, control)
    serial_result = fastscan.enrich(serial_scanner, target_path, control)
    assert result.to_pandas().equals(serial_result.to_pandas())
    np.testing.assert_allclose(result.qvalue, stats.false_discovery_control(result.pvalue))


def test_command_ranks_ctcf_first_against_control_regions(cli, examples, tmp_path):
    control_path = tmp_path / "control.bed"
    rows = [f"chr20_slice\t{start}\t{start + 500}\n" for start in range(0, 299_000, 500)]
    control_path.write_text("".join(rows))
    plot_path = tmp_path / "plot.svg"
    inputs = examples / "motifs.jaspar", examples / "genome.fa"
    regions = "--regions", examples / "regions.bed", "--control-regions", control_path
    result = cli("enrich", *inputs, *regions, "--plot", plot_path)
    assert len(result.rows) == 20
    assert result.rows[0]["name"] == "CTCF"
    assert float(result.rows[0]["qvalue"]) < 0.001
    assert plot_path.stat().st_size > 0


def test_command_writes_the_same_rows_as_tsv_and_parquet(cli, examples, tmp_path):
    inputs = examples / "motifs.jaspar", examples / "peaks.fa", "--control", examples / "genome.fa"
    rows = cli("enrich", *inputs).rows
    assert rows[0]["name"] == "CTCF"
    cli("enrich", *inputs, "-o", tmp_path / "result.parquet")
    table = pd.read_parquet(tmp_path / "result.parquet")
    assert table.sites.tolist() == [int(row["sites"]) for row in rows]


def test_command_rejects_a_control_without_bases(cli, examples, tmp_path):
    control_path = write_fasta(tmp_path / "empty.fa", {"a": "NNNN"})
    inputs = examples / "motifs.jaspar", examples / "genome.fa"
    result = cli("enrich", *inputs, "--control", control_path)
    assert result.status == 1
    assert "no bases to scan in" in result.err
    assert "empty.fa" in result.err


def test_command_compares_listed_genes_with_the_other_promoters(cli, examples, tmp_path):
    genes_path = tmp_path / "genes.txt"
    genes_path.write_text("MADEUP1\ngene2\nMADEUP3\nUNKNOWN\n")
    inputs = examples / "motifs.jaspar", examples / "genome.fa", "--regions", examples / "genes.gtf"
    result = cli("enrich", *inputs, "--genes", genes_path)
    assert (result.rows[0]["sequence_count"], result.rows[0]["control_count"]) == ("3", "9")
    assert "UNKNOWN" in result.err

    # An explicit control is read in full, except for the promoters of the listed genes.
    control = "--control-regions", examples / "genes.gtf"
    assert cli("enrich", *inputs, "--genes", genes_path, *control).rows[0]["control_count"] == "9"

    genes_path.write_text("".join(f"gene{number}\n" for number in range(1, 13)))
    result = cli("enrich", *inputs, "--genes", genes_path)
    assert result.status == 1
    assert "lists every gene" in result.err
