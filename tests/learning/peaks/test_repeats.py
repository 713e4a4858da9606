import pytest

from fastscan import Background
from fastscan.learning.peaks.peak_set import NON_BASE_CODE, PeakSet, read_peaks
from fastscan.learning.peaks.repeats import is_simple_repeat, mask_repeats
from fastscan.models.kmers import reverse_complement
from tests.support.learning_samples import BOTH_STRANDS, make_consensus_motif

UNIFORM = Background.uniform()


def find_masked_bases(sequences):
    peaks = mask_repeats(PeakSet(sequences, UNIFORM, BOTH_STRANDS, thread_count=1))
    return [sequence == NON_BASE_CODE for sequence in peaks.sequences]


def test_only_the_tandem_repeat_is_masked():
    [is_masked] = find_masked_bases(read_peaks(["GATCCTGGTC" + "CA" * 10 + "TTGGACTGCG"]))
    assert is_masked[10:30].all()
    assert not is_masked[:8].any()
    assert not is_masked[32:].any()


def test_first_of_two_duplicates_is_kept_on_either_strand():
    [sequence] = UNIFORM.sample(1, 200)
    first, second = find_masked_bases([sequence, reverse_complement(sequence)])
    assert not first.any()
    assert second.mean() > 0.85


def test_both_diverged_copies_are_masked():
    first, unrelated = UNIFORM.sample(2, 300)
    second = first.copy()
    second[::15] = (second[::15] + 1) % 4
    second[::45] = first[::45]
    second[1::15] = (second[1::15] + 1) % 4
    masks = find_masked_bases([first, second, unrelated])
    assert [mask.mean() > 0.5 for mask in masks] == [True, True, False]


@pytest.mark.parametrize(
    ("consensus", "expected"),
    [("AAAAAATAAAAA", True), ("GAGAGAGA", True), ("TATAAAA", False), ("GGGGCGGGG", False)],
)
def test_simple_repeat_is_told_from_a_motif_of_low_complexity(consensus, expected):
    assert is_simple_repeat(make_consensus_motif(consensus)) == expected
