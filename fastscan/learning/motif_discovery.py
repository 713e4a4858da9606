"""Discover several motifs in peaks, and fit a model to each."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.motif_similarity import compare_motifs
from fastscan.errors import LimitError
from fastscan.formats import read_motifs
from fastscan.formats.aligned_sites import get_default_id
from fastscan.io import PathLike
from fastscan.learning.fitting import FitConfig, LearnedKind
from fastscan.learning.model_selection import Comparison, rename_model
from fastscan.learning.peaks.discovery import (
    DiscoveredPssm,
    find_enriched_pssms,
    iter_exclusive_peak_sets,
)
from fastscan.learning.peaks.inputs import (
    PeakStrand,
    check_motif_options,
    load_controls,
    load_peaks,
)
from fastscan.learning.peaks.refinement import RefinementConfig
from fastscan.learning.peaks.repeats import mask_repeats
from fastscan.learning.peaks.selection import select_model
from fastscan.models.background import Background
from fastscan.models.motif import Motif
from fastscan.results.table import Table
from fastscan.sequences import SequencesLike
from fastscan.sequences.pipeline import ProgressCallback

MAX_MOTIF_COUNT = 50
_MIN_NAMING_SIMILARITY = 0.7


class DiscoveredMotifs(Table):
    """A table with one row for each discovered motif, in the order of discovery.

    Attributes
    ----------
    motifs : list of Motif
        The model of each row.
    comparisons : list of Comparison
        The held-out results by which the family of each model was selected.
    motif, name, kind, consensus : ndarray of str
        The ID, name, family and consensus of the model.
    peak_fraction, control_fraction : ndarray of float64
        The fractions of held-out peaks and control sequences that have a site, after the sites
        of earlier motifs were erased.
    pvalue : ndarray of float64
        The p-value of the difference between those fractions.
    known_motif, similarity : ndarray of str, ndarray of float64
        The ID of the most similar of the `known` motifs, and its similarity. Only with `known`.

    Examples
    --------
    >>> import fastscan
    >>> background = fastscan.Background.fit("examples/peaks.fa", order=2)
    >>> fastscan.discover_motifs("examples/peaks.fa", background, 1, kind="pssm").motif.tolist()
    ['peaks']
    """

    _row_attributes = ("motifs", "comparisons")
    motifs: list[Motif]
    comparisons: list[Comparison]

    motif: NDArray[np.object_]
    name: NDArray[np.object_]
    kind: NDArray[np.object_]
    consensus: NDArray[np.object_]
    peak_fraction: NDArray[np.float64]
    control_fraction: NDArray[np.float64]
    pvalue: NDArray[np.float64]
    known_motif: NDArray[np.object_]
    similarity: NDArray[np.float64]


def discover_motifs(
    peaks: SequencesLike,
    background: Background,
    motif_count: int = 3,
    kind: LearnedKind = "auto",
    *,
    control: SequencesLike | None = None,
    known: PathLike | Iterable[Motif] | None = None,
    flank: int | None = None,
    width: int | None = None,
    strand: PeakStrand = "both",
    order: int | None = None,
    components: int | None = None,
    groups: Iterable[Iterable[int]] | None = None,
    pseudocount: float = 1.0,
    mask_lowercase: bool = False,
    id: str | None = None,
    name: str = "",
    seed: int = 0,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> DiscoveredMotifs:
    """Discover the motifs that are enriched in peaks. Each is erased before the next search.

    Parameters
    ----------
    peaks, background
        As for `fastscan.learn_unaligned`.
    motif_count : int
        The maximum number of motifs, from 1 to 50.
    control : path, list or dict, optional
        Unbound sequences. A motif must be enriched over them, as well as over shuffled peaks.
    known : path or iterable of Motif, optional
        Each model gets the name of the most similar of these, if the similarity is at least 0.7.
    kind, flank, width, strand, order, components, groups, pseudocount, mask_lowercase
        As for `fastscan.learn_unaligned`.
    id : str, optional
        The ID, by default the file name. If `motif_count` is above 1, "_1", "_2", ... is appended.
    name : str, optional
        The name of the models that match no known motif. The default is each model's ID.
    seed, threads
        As for `fastscan.learn_unaligned`.
    progress : callable, optional
        Called with 1 when a motif is found, and again when its model is fitted.

    Returns
    -------
    DiscoveredMotifs
        The models, in `motifs`, and a table of their enrichment. It is empty if no motif is
        significantly enriched in held-out peaks.

    Examples
    --------
    >>> import fastscan
    >>> background = fastscan.Background.fit("examples/peaks.fa", order=2)
    >>> known = fastscan.read_motifs("examples/motifs.jaspar")
    >>> result = fastscan.discover_motifs("examples/peaks.fa", background, 3, "pssm", known=known)
    >>> [(motif.id, motif.name) for motif in result.motifs]
    [('peaks_1', 'CTCF')]
    """
    fit_config = FitConfig(kind, order, components, groups, pseudocount, seed)
    check_motif_options(None, flank, width)
    if not 1 <= motif_count <= MAX_MOTIF_COUNT:
        raise LimitError(f"motif_count is {motif_count}, expected 1 to {MAX_MOTIF_COUNT}")
    known_motifs = None if known is None else read_motifs(known)
    unmasked_peaks = load_peaks(
        peaks,
        background,
        min_width=width,
        strand=strand,
        mask_lowercase=mask_lowercase,
        threads=threads,
    )
    controls = None
    if control is not None:
        controls = mask_repeats(
            load_controls(control, unmasked_peaks, mask_lowercase=mask_lowercase)
        )
    peak_set = mask_repeats(unmasked_peaks)
    discovered_pssms = find_enriched_pssms(
        peak_set, unmasked_peaks, controls, motif_count, seed, progress
    )

    comparisons = []
    exclusive_peak_sets = iter_exclusive_peak_sets(peak_set, discovered_pssms)
    for index, exclusive_peaks in enumerate(exclusive_peak_sets):
        config = RefinementConfig(
            fit_config=fit_config,
            initial_fit=discovered_pssms[index].make_initial_fit(),
            flank=flank,
            width=width,
            is_discovered=True,
        )
        comparison = select_model(exclusive_peaks, config)
        motif_id = id or get_default_id(peaks)
        if motif_count > 1:
            motif_id = f"{motif_id}_{index + 1}"
        comparisons.append(
            replace(comparison, model=rename_model(comparison.model, motif_id, name))
        )
        if progress is not None:
            progress(1)
    return _make_result(discovered_pssms, comparisons, known_motifs)


def _make_result(
    discovered_pssms: Sequence[DiscoveredPssm],
    comparisons: list[Comparison],
    known: list[Motif] | None,
) -> DiscoveredMotifs:
    """Name the models after the `known` motifs, and tabulate them."""
    known_ids = []
    similarities = []
    if known is not None:
        for index, comparison in enumerate(comparisons):
            match = compare_motifs([comparison.model], known, max_matches=1, threads=1)
            known_ids.append(match["target"].item())
            similarities.append(match["similarity"].item())
            if similarities[-1] >= _MIN_NAMING_SIMILARITY:
                model = replace(comparison.model, name=match["target_name"].item())
                comparisons[index] = replace(comparison, model=model)
    motifs = [comparison.model for comparison in comparisons]
    enrichments = [discovered.enrichment for discovered in discovered_pssms]
    columns = {
        "motif": np.array([motif.id for motif in motifs], object),
        "name": np.array([motif.name for motif in motifs], object),
        "kind": np.array([motif.kind for motif in motifs], object),
        "consensus": np.array([motif.consensus for motif in motifs], object),
        "peak_fraction": np.array([enrichment.peak_fraction for enrichment in enrichments]),
        "control_fraction": np.array([enrichment.control_fraction for enrichment in enrichments]),
        "pvalue": np.array([enrichment.pvalue for enrichment in enrichments]),
    }
    if known is not None:
        columns["known_motif"] = np.array(known_ids, object)
        columns["similarity"] = np.array(similarities)
    result = DiscoveredMotifs(columns)
    result.motifs = motifs
    result.comparisons = comparisons
    return result
