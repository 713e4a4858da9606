import re

import numpy as np
import pytest

import fastscan
from fastscan import Background, InputError, LimitError
from fastscan.models.kmers import decode_kmers
from tests.support.learning_samples import make_consensus_motif, make_planted_peaks

UNIFORM = Background.uniform()
FIRST = make_consensus_motif("GATTACAGCT", 60)
SECOND = make_consensus_motif("CCGTAAGGTC", 60)


def discover(peaks, motif_count=3, **options):
    return fastscan.discover_motifs(peaks, UNIFORM, motif_count, "pssm", threads=1, **options)


def find_row(result, kmer):
    """Return the first row whose consensus contains `kmer` on either strand, or None."""
    for row, motif in enumerate(result.motifs):
        if kmer in motif.consensus or kmer in motif.reverse_complement().consensus:
            return row
    return None


def make_peaks_with_two_motifs():
    return make_planted_peaks(FIRST, 300) + make_planted_peaks(SECOND, 150, seed=1)


def test_motifs_are_found_by_enrichment_trimmed_and_named():
    known = [fastscan.Motif.from_counts(100 * SECOND.marginals, id="M2", name="Second")]
    result = discover(make_peaks_with_two_motifs(), id="set", known=known)
    assert result.motif.tolist() == ["set_1", "set_2"]
    assert result.name.tolist() == ["set_1", "Second"]
    assert result.known_motif.tolist() == ["M2", "M2"]
    assert [find_row(result, motif.consensus) for motif in (FIRST, SECOND)] == [0, 1]
    assert [motif.width for motif in result.motifs] == [10, 10]


def test_motif_that_the_control_has_too_is_omitted():
    control = make_planted_peaks(FIRST, 600, seed=2)
    result = discover(make_peaks_with_two_motifs(), control=control)
    assert len(result) == 1
    assert find_row(result, SECOND.consensus) == 0


def test_long_control_sequences_are_compared_by_site_density():
    control = "".join(make_planted_peaks(FIRST, 600, seed=2))
    assert len(discover(make_planted_peaks(FIRST, 300), control=[control])) == 0


def test_random_peaks_give_an_empty_table():
    result = discover(make_planted_peaks(FIRST, 300, site_fraction=0), known=[FIRST])
    assert result.motifs == []
    assert len(result.to_pandas()) == 0


@pytest.mark.parametrize("repeat", ["A" * 10, "A" * 20, "GA" * 5, "GA" * 12, "CAG" * 7])
def test_simple_repeat_does_not_displace_a_rarer_motif(repeat):
    peaks = make_planted_peaks(make_consensus_motif(repeat, 100), 400, length=80, seed=1)
    result = discover(peaks + make_planted_peaks(FIRST, 100, length=80), 1)
    assert find_row(result, FIRST.consensus) == 0


def test_interspersed_repeat_does_not_displace_a_rarer_motif():
    [element] = decode_kmers(UNIFORM.sample(1, 90, seed=5))
    copies = make_planted_peaks(make_consensus_motif(element, 25), 200, length=120, seed=1)
    result = discover(copies + make_planted_peaks(FIRST, 80, length=120))
    assert len(result) == 1
    assert find_row(result, FIRST.consensus) == 0


def test_composite_motif_is_separated_from_its_half():
    composite = make_consensus_motif("GATTACAGCTCCGTAAGG", 60)
    peaks = make_planted_peaks(composite, 200, length=80, seed=1)
    result = discover(peaks + make_planted_peaks(FIRST, 200, length=80), 2)
    assert sorted(motif.width for motif in result.motifs) == [10, 18]


def test_twenty_peaks_suffice_for_a_strong_motif():
    peaks = make_planted_peaks(make_consensus_motif("GATTACAGCT", 500), 20, site_fraction=1)
    assert find_row(discover(peaks, 1), "ATTACAGC") == 0


def test_progress_counts_two_steps_for_each_motif():
    steps = []
    discover(make_planted_peaks(FIRST, 100), 1, progress=steps.append)
    assert np.sum(steps) == 2


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"motif_count": 0}, LimitError, "1 to 50"),
        ({"control": ["ACGTACGT"] * 3}, InputError, "too few control sequences: found 3"),
        ({"known": [1]}, InputError, "expected a Motif"),
    ],
)
def test_invalid_input_raises(options, error_type, message):
    with pytest.raises(error_type, match=message):
        discover(make_planted_peaks(FIRST, 20), **options)


@pytest.mark.filterwarnings("ignore:.*duplicate record names")
@pytest.mark.parametrize(
    ("file_name", "patterns"),
    [("JunD", ["TGACGTCA", "TGACTCA"]), ("Oct4_mouse_top1000", ["TTGTTATGCAAA", "ATGCA[AT]AT"])],
)
def test_two_motifs_are_found_in_real_peaks(data_directory, file_name, patterns):
    result = discover(data_directory / "chipseq" / f"{file_name}.fa.gz", 2)
    # The single motif of Oct4 covers both the octamer and the palindromic site of its dimer.
    for motif, pattern in zip(result.motifs, patterns, strict=True):
        assert re.search(pattern, f"{motif.consensus} {motif.reverse_complement().consensus}")
    assert result.motifs[1].width < 15
