"""Compare the hits of a scan with the windows of the reference scanner."""

import numpy as np

from tests.support.reference_scan import SCORE_SCALE

# The reference adds a mixture's components in floating point. All other scores must match exactly.
_MIXTURE_TOLERANCE = 4 / SCORE_SCALE


def get_score_tolerances(motifs):
    """Return the permitted difference from the reference score, in bits, for each motif."""
    return np.array([_MIXTURE_TOLERANCE if len(motif.components) > 1 else 0 for motif in motifs])


def get_hit_keys(hits):
    """Return the fields of each hit that correspond to `Window.key`."""
    columns = (hits.sequence_index, hits.start, hits.motif_index, hits.strand, hits.site)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def compute_pvalues(scanner, motif_indices, scores):
    """Return the p-value of each score under its motif's distribution."""
    pvalues = np.empty(len(scores))
    for index, distribution in enumerate(scanner.distributions):
        is_motif = motif_indices == index
        pvalues[is_motif] = distribution.pvalue(scores[is_motif])
    return pvalues


def make_pvalue_predicate(scanner, max_pvalue):
    """Return an `is_hit` function for `assert_hits_match` that applies a p-value threshold."""

    def is_hit(motif_indices, scores):
        return compute_pvalues(scanner, motif_indices, scores) <= max_pvalue * (1 + 1e-9)

    return is_hit


def assert_hits_match(hits, windows, scanner, is_hit):
    """Assert that `hits` are the `windows` for which `is_hit(motif_indices, scores)` is true.

    A mixture's window may be present or absent if its score is within tolerance of the threshold.
    """
    hit_keys = get_hit_keys(hits)
    motif_indices = np.array([window.motif for window in windows], int)
    scores = np.array([window.score for window in windows])
    tolerances = get_score_tolerances(scanner.motifs)[motif_indices]
    is_expected = is_hit(motif_indices, scores - tolerances)
    is_permitted = is_hit(motif_indices, scores + tolerances)
    hit_key_set = set(hit_keys)
    for index in np.flatnonzero(is_expected != is_permitted):
        is_expected[index] = windows[index].key in hit_key_set
    assert hit_keys == [windows[index].key for index in np.flatnonzero(is_expected)]
    assert (abs(hits.score - scores[is_expected]) <= tolerances[is_expected]).all()
    assert (hits.end - hits.start).tolist() == [len(site) for site in hits.site]
    assert (hits.pvalue == compute_pvalues(scanner, hits.motif_index, hits.score)).all()


def assert_pvalue_hits_match(hits, windows, scanner, max_pvalue):
    """Assert that `hits` are the `windows` whose p-value is at most `max_pvalue`."""
    assert_hits_match(hits, windows, scanner, make_pvalue_predicate(scanner, max_pvalue))
