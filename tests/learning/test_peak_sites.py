import numpy as np
import pytest

import fastscan
from fastscan import InputError, Motif
from tests.support.learning_samples import (
    COPY_CONDITIONAL,
    MARKOV_BACKGROUND,
    encode_one_hot,
    make_consensus_motif,
    make_planted_peaks,
)

WEAK_PSSM = make_consensus_motif("GATTACAGCT", 14)


def test_pssm_sites_stay_independent_where_a_threshold_makes_them_dependent():
    peaks = make_planted_peaks(WEAK_PSSM, 5000, background=MARKOV_BACKGROUND)
    sites = fastscan.sample_peak_sites(peaks, WEAK_PSSM)
    assert sites.weights.sum() == pytest.approx(4000, rel=0.15)
    assert fastscan.dependencies(sites).pairs == []
    is_hit = fastscan.score(WEAK_PSSM, MARKOV_BACKGROUND, sites.kmers) > 9
    assert len(fastscan.dependencies(sites.kmers[is_hit]).pairs) > 5


def test_planted_dependency_is_found_without_a_start():
    tables = [np.full(4, 0.25), *(0.02 + 0.92 * encode_one_hot("GATTACAG")), COPY_CONDITIONAL]
    peaks = make_planted_peaks(Motif.from_tree([None] * 9 + [0], tables), 600)
    sites = fastscan.sample_peak_sites(peaks)
    result = fastscan.dependencies(sites)
    strongest = result.mutual_information.argmax()
    assert (result.i[strongest], result.j[strongest]) == (0, 9)
    assert result.pvalue[strongest] < 1e-10


@pytest.mark.parametrize("start", [None, WEAK_PSSM])
def test_peaks_without_the_motif_are_refused(start):
    peaks = make_planted_peaks(WEAK_PSSM, 300, site_fraction=0)
    with pytest.raises(InputError, match="enrich"):
        fastscan.sample_peak_sites(peaks, start)
