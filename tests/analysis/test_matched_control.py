"""The control that `enrich` draws from a genome matches the regions, and avoids them."""

import numpy as np
import pytest
from scipy import stats

import fastscan
from benchmarks.support import datasets
from fastscan.analysis.fragments import FragmentSet
from fastscan.analysis.matched_control import draw_genomic_control
from fastscan.models.kmers import decode_kmers
from fastscan.sequences import open_sequences, read_records
from tests.support.reference_enrichment import count_gc
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM

pytestmark = IGNORE_CONSENSUS_WARNING


def sample_dna(gc_fraction, length, seed):
    background = fastscan.Background([1 - gc_fraction, gc_fraction, gc_fraction, 1 - gc_fraction])
    return decode_kmers(background.sample(1, length, seed))[0]


@pytest.fixture(scope="module")
def genome():
    """Mostly AT-rich DNA, with N, and with GC-rich DNA that has CpG in one record only."""
    return {
        "islands": sample_dna(0.65, 200_000, 1),
        "empty": "",
        "without_cpg": sample_dna(0.65, 300_000, 2).replace("CG", "CC").replace("CG", "GG"),
        "at_rich": "N" * 100_000 + sample_dna(0.35, 1_000_000, 3),
    }


@pytest.fixture(scope="module")
def regions():
    """Regions of two lengths: 40 with CpG islands' composition and 120 AT-rich ones."""
    islands = [("islands", start, start + 500) for start in range(0, 200_000, 5000)]
    return islands + [("at_rich", start, start + 150) for start in range(200_000, 800_000, 5000)]


def draw_control(examples, genome, regions, seed=0, threads=1):
    config = fastscan.Scanner(examples / "model.json", UNIFORM, threads=threads).config
    return draw_genomic_control(config, FragmentSet(config, open_sequences(genome, regions)), seed)


def list_intervals(source):
    return list(zip(source.names.tolist(), source.starts, source.ends, strict=True))


def measure_gc(source):
    texts = [sequence.tobytes().decode() for _, sequence in read_records(source)]
    return [count_gc(text) / len(text) for text in texts]


def test_control_matches_length_gc_and_cpg(examples, genome, regions):
    control = draw_control(examples, genome, regions)
    intervals = list_intervals(control)
    assert len(intervals) >= 2 * len(regions)
    is_long = control.ends - control.starts == 500
    assert is_long.mean() == pytest.approx(0.25, abs=0.03)
    assert {name for name, start, end in intervals if end - start == 500} == {"islands"}
    assert {name for name, start, end in intervals if end - start != 500} == {"at_rich"}
    target_gc = measure_gc(open_sequences(genome, regions))
    assert stats.ks_2samp(measure_gc(control), target_gc).statistic < 0.12


def test_control_overlaps_neither_itself_nor_the_regions(examples, genome, regions):
    regions = [*regions, ("islands", 100, 700), ("islands", 199_900, 200_000)]
    coverage = {name: np.zeros(len(sequence), bool) for name, sequence in genome.items()}
    for name, start, end in regions:
        coverage[name][start:end] = True
    for name, start, end in list_intervals(draw_control(examples, genome, regions)):
        assert not coverage[name][start:end].any()
        coverage[name][start:end] = True


def test_control_depends_on_the_seed_but_not_on_threads(examples, genome, regions):
    expected = list_intervals(draw_control(examples, genome, regions))
    assert list_intervals(draw_control(examples, genome, regions, threads=2)) == expected
    assert list_intervals(draw_control(examples, genome, regions, seed=1)) != expected


def test_regions_that_cover_the_genome_get_a_simulated_control(examples):
    scanner = fastscan.Scanner(examples / "model.json", UNIFORM, 1e-3)
    with pytest.warns(fastscan.FastscanWarning, match="the control is simulated"):
        result = fastscan.enrich(scanner, {"a": sample_dna(0.5, 900, 1)}, regions=[("a", 0, 900)])
    assert result.control_kind == "simulated"


@pytest.mark.parametrize("control_kind", ["genomic", "simulated"])
def test_random_genomic_dna_has_few_enriched_motifs(data_directory, control_kind):
    sequences = data_directory / datasets.CHR20
    starts = np.random.default_rng(0).choice(80_000, 2000, replace=False) * 250 + 1_000_000
    regions = [("chr20", start, start + 250) for start in starts.tolist()]
    background = fastscan.Background.fit(sequences, regions=regions)
    if control_kind == "simulated":
        sequences = [sequence.tobytes() for _, sequence in read_records(sequences, regions)]
        regions = None
    motifs = fastscan.read_motifs(data_directory / datasets.JASPAR)[::3]
    result = fastscan.enrich(fastscan.Scanner(motifs, background, 1e-3), sequences, regions=regions)
    assert result.control_kind == control_kind
    assert (result.qvalue < 0.05).mean() <= 0.03
