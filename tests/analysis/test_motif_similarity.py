"""`compare` and `cluster`."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

import fastscan
from fastscan import InputError, LimitError, Motif, cluster_motifs, compare_motifs
from fastscan.analysis import motif_clusters, motif_similarity
from tests.support import generators
from tests.support.reference_similarity import compute_best_similarity, compute_similarity


def make_motifs(seed, count):
    rng = np.random.default_rng(seed)
    families = generators.FAMILIES
    return [
        generators.make_motif(
            rng, families[index % len(families)], rng.integers(2, 13), id=f"m{index}"
        )
        for index in range(count)
    ]


def make_consensus_motif(consensus, motif_id):
    counts = np.eye(4)[["ACGT".index(base) for base in consensus]] * 50
    return Motif.from_counts(counts, motif_id)


@pytest.mark.parametrize("threads", [1, 3])
def test_similarity_and_alignment_match_reference(monkeypatch, threads):
    monkeypatch.setattr(motif_similarity, "_PAIRS_PER_TASK", 40)
    queries = {motif.id: motif for motif in make_motifs(0, 6)}
    targets = {motif.id: motif for motif in make_motifs(1, 19)}
    matches = compare_motifs(
        list(queries.values()), list(targets.values()), max_matches=None, threads=threads
    )
    assert matches.query.tolist() == np.repeat(list(queries), len(targets)).tolist()
    assert np.all(np.diff(matches.similarity.reshape(len(queries), -1)) <= 0)
    for row in range(len(matches)):
        query = queries[matches.query[row]].marginals
        target = targets[matches.target[row]].marginals
        expected = pytest.approx(matches.similarity[row], abs=2e-5)
        assert compute_best_similarity(query, target) == expected
        oriented = target if matches.strand[row] == "+" else target[::-1, ::-1]
        assert compute_similarity(query, oriented, matches.offset[row]) == expected


def test_identical_motif_precedes_longer_and_shorter_ones():
    targets = [
        make_consensus_motif("TTACAG", "suffix"),
        make_consensus_motif("CTGTAATCGG", "reversed_extension"),
        make_consensus_motif("GATTACAG", "identical"),
    ]
    matches = compare_motifs(make_consensus_motif("GATTACAG", "query"), targets)
    assert matches.target.tolist() == ["identical", "reversed_extension", "suffix"]
    assert matches.similarity[0] == 1
    assert matches.strand.tolist() == ["+", "-", "+"]
    assert matches.offset.tolist() == [0, -2, 2]
    assert matches.overlap.tolist() == [8, 8, 6]


def test_uniform_motif_matches_nothing():
    uniform = Motif.from_counts(np.ones((5, 4)), "uniform")
    motifs = [uniform, make_consensus_motif("GATTACAG", "specific")]
    assert compare_motifs(uniform, motifs).similarity.tolist() == [0, 0]
    assert len(compare_motifs(uniform, motifs, min_similarity=0.1)) == 0


def test_clusters_are_average_linkage_with_medoids():
    motifs = make_motifs(2, 14)
    similarities = np.array(
        [
            [compute_best_similarity(query.marginals, target.marginals) for target in motifs]
            for query in motifs
        ]
    )
    distances = 1 - (similarities + similarities.T) / 2
    labels = fcluster(linkage(squareform(distances, checks=False), "average"), 0.6, "distance")
    clusters = cluster_motifs(motifs, min_similarity=0.4)
    assert 2 < np.bincount(labels).max() < len(motifs)
    assert np.array_equal(clusters.cluster[:, None] == clusters.cluster, labels[:, None] == labels)
    assert list(dict.fromkeys(clusters.cluster)) == list(range(1, labels.max() + 1))
    for index, representative in enumerate(clusters.representative):
        is_member = labels == labels[index]
        totals = distances[:, is_member].sum(axis=1)
        assert totals[int(representative[1:])] == pytest.approx(totals[is_member].min(), abs=1e-4)


def test_one_motif_is_its_own_cluster():
    clusters = cluster_motifs(make_consensus_motif("GATTACAG", "only"))
    assert (clusters.cluster.tolist(), clusters.representative.tolist()) == ([1], ["only"])


def test_invalid_arguments_raise(monkeypatch):
    motifs = make_motifs(3, 3)
    with pytest.raises(InputError, match="no motifs"):
        compare_motifs(motifs, [])
    with pytest.raises(InputError, match="max_matches"):
        compare_motifs(motifs, motifs, max_matches=0)
    with pytest.raises(InputError, match="min_similarity is 80"):
        cluster_motifs(motifs, min_similarity=80)
    monkeypatch.setattr(motif_clusters, "MAX_CLUSTERED_MOTIFS", 2)
    with pytest.raises(LimitError, match="limit for clustering is 2"):
        cluster_motifs(motifs)


def test_commands_match_a_dependency_model_with_its_matrix(cli, examples):
    files = examples / "model.json", examples / "motifs.jaspar"
    rows = cli("compare", *files, "--max-matches", 2).rows
    assert [row["target_name"] == "CTCF" for row in rows] == [True, False]
    assert float(rows[0]["similarity"]) > 0.8 > float(rows[1]["similarity"])
    rows = cli("cluster", *files).rows
    assert [row["name"] for row in rows if row["cluster"] == "1"] == ["CTCF (made up)", "CTCF"]


def test_jaspar_clusters_separate_ap1_from_creb(data_directory):
    motifs = fastscan.read_motifs(data_directory / "motifs/JASPAR2026_CORE_vertebrates_nr.jaspar")
    clusters = cluster_motifs(motifs)
    cluster_by_name = dict(zip(clusters.name, clusters.cluster, strict=True))
    assert len({cluster_by_name[name] for name in ("FOSL1", "BATF", "BATF3", "NFE2")}) == 1
    assert len({cluster_by_name[name] for name in ("FOSL1", "CREB1", "SP1", "USF1", "TBP")}) == 5
