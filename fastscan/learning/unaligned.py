"""Learn a model from peaks, and choose its family and size on held-out peaks."""

from collections.abc import Iterable
from dataclasses import replace

from fastscan.errors import InputError
from fastscan.learning.fitting import FitConfig, LearnedKind
from fastscan.learning.model_selection import Comparison, rename_model
from fastscan.learning.motif_discovery import discover_motifs
from fastscan.learning.peaks.em import PeakFit
from fastscan.learning.peaks.inputs import PeakStrand, check_motif_options, load_peaks
from fastscan.learning.peaks.refinement import START, RefinementConfig
from fastscan.learning.peaks.repeats import is_simple_repeat, mask_repeats
from fastscan.learning.peaks.selection import select_model
from fastscan.models.background import Background
from fastscan.models.motif import Motif
from fastscan.sequences import SequencesLike
from fastscan.sequences.pipeline import ProgressCallback


def learn_unaligned(
    peaks: SequencesLike,
    background: Background,
    start: Motif | None = None,
    kind: LearnedKind = "auto",
    *,
    flank: int | None = None,
    width: int | None = None,
    strand: PeakStrand = "both",
    always_refine: bool = False,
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
) -> Motif:
    """Fit a model to unaligned sequences, each of which contains at most one site.

    Parameters
    ----------
    peaks : path, list or dict
        At least 10 sequences of up to 100,000 bases, in any form that `Scanner.scan` accepts.
    background : Background
        The model of the DNA outside the sites.
    start : Motif, optional
        The motif to refine. By default, one is discovered as by `fastscan.discover_motifs`, and
        `InputError` is raised if none is enriched.
    kind, order, components, groups, pseudocount
        As for `fastscan.learn`. `groups` counts positions in the widened motif.
    flank : int, optional
        The number of positions to add on each side of the initial motif. By default, the motif is
        extended or trimmed to its informative positions, or with `groups` extended by 4.
    width : int, optional
        The exact width of a discovered motif. It overrides `flank`, and excludes `start`.
    strand : {"both", "forward", "reverse"}
        The strands on which sites may lie.
    always_refine : bool
        Return a refined model even if it is not significantly better than `start`.
    mask_lowercase : bool
        Exclude lower-case bases.
    id, name : str, optional
        The ID and name of the model. They default to the ID of `start` with "_refined" appended
        and its name, or without `start` to the file name.
    seed : int
        The seed for folds, shuffles and the initialization of mixtures.
    threads : int, optional
        The number of threads, by default one for each CPU. It does not affect the result.
    progress : callable, optional
        Called with 1 for each step: a discovered motif, a fitted model or a fold.

    Returns
    -------
    Motif
        The selected model, fitted to all peaks. If no refined model separates held-out peaks from
        their shuffles significantly better than `start`, the result is `start`, with a warning.

    Examples
    --------
    >>> import fastscan
    >>> background = fastscan.Background.fit("examples/peaks.fa", order=2)
    >>> fastscan.learn_unaligned("examples/peaks.fa", background, kind="pssm", width=15).width
    15
    """
    comparison = validate_unaligned(
        peaks,
        background,
        start,
        kind,
        flank=flank,
        width=width,
        strand=strand,
        always_refine=always_refine,
        order=order,
        components=components,
        groups=groups,
        pseudocount=pseudocount,
        mask_lowercase=mask_lowercase,
        id=id,
        name=name,
        seed=seed,
        threads=threads,
        progress=progress,
    )
    return comparison.model


def validate_unaligned(
    peaks: SequencesLike,
    background: Background,
    start: Motif | None = None,
    kind: LearnedKind = "auto",
    *,
    flank: int | None = None,
    width: int | None = None,
    strand: PeakStrand = "both",
    always_refine: bool = False,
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
) -> Comparison:
    """Fit a model to unaligned sequences, and report each candidate's held-out result.

    Parameters
    ----------
    peaks, background, start, kind, flank, width, strand, always_refine
        As for `fastscan.learn_unaligned`.
    order, components, groups, pseudocount, mask_lowercase, id, name, seed, threads, progress
        As for `fastscan.learn_unaligned`.

    Returns
    -------
    Comparison
        The model that `fastscan.learn_unaligned` returns for the same arguments, and the results.
        `held_out` is the AUROC of peaks against their dinucleotide shuffles. Gains are over
        `start`, or without one over the PSSM.

    Examples
    --------
    >>> import fastscan
    >>> from fastscan.learning import validate_unaligned
    >>> background = fastscan.Background.fit("examples/peaks.fa", order=2)
    >>> validate_unaligned("examples/peaks.fa", background, kind="pssm").chosen.held_out > 0.8
    True
    """
    check_motif_options(start, flank, width)
    if start is None:
        discovered = discover_motifs(
            peaks,
            background,
            1,
            kind,
            flank=flank,
            width=width,
            strand=strand,
            order=order,
            components=components,
            groups=groups,
            pseudocount=pseudocount,
            mask_lowercase=mask_lowercase,
            id=id,
            name=name,
            seed=seed,
            threads=threads,
            progress=progress,
        )
        if not discovered.comparisons:
            raise InputError("no motif is enriched in the peaks over their shuffles")
        return discovered.comparisons[0]

    fit_config = FitConfig(kind, order, components, groups, pseudocount, seed)
    peak_set = load_peaks(
        peaks,
        background,
        min_width=start.width,
        strand=strand,
        mask_lowercase=mask_lowercase,
        threads=threads,
    )
    if not is_simple_repeat(start):
        peak_set = mask_repeats(peak_set)
    config = RefinementConfig(
        fit_config=fit_config,
        initial_fit=PeakFit(start),
        flank=flank,
        allow_divergence=always_refine,
    )
    comparison = select_model(peak_set, config, progress)
    default_id = start.id if comparison.chosen.kind == START.kind else f"{start.id}_refined"
    model = rename_model(comparison.model, id or default_id, name or start.name)
    return replace(comparison, model=model)
