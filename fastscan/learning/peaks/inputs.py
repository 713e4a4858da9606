"""Check the arguments that all functions on peaks have in common, and load the sequences."""

from typing import Literal

import numpy as np

from fastscan.errors import InputError, add_error_context
from fastscan.learning.peaks.information import MIN_MOTIF_WIDTH
from fastscan.learning.peaks.peak_set import MIN_PEAK_COUNT, PeakSet, read_peaks
from fastscan.models.background import Background
from fastscan.models.families import check_width
from fastscan.models.motif import Motif
from fastscan.parallel import resolve_thread_count
from fastscan.sequences import SequencesLike

type PeakStrand = Literal["both", "forward", "reverse"]

_IS_REVERSE_BY_STRAND = {"both": (False, True), "forward": (False,), "reverse": (True,)}


def check_motif_options(start: Motif | None, flank: int | None, width: int | None) -> None:
    """Raise an error unless the arguments that determine a model's positions are valid."""
    if flank is not None and flank < 0:
        raise InputError(f"flank is {flank}, expected 0 or more")
    if start is not None and not isinstance(start, Motif):
        raise InputError(f"start is a {type(start).__name__}, expected one Motif")
    if width is not None:
        if start is not None:
            raise InputError(f"width is {width}, but start sets the width: use flank")
        with add_error_context("the motif to discover"):
            check_width(width)


def load_peaks(
    peaks: SequencesLike,
    background: Background,
    *,
    min_width: int | None,
    strand: PeakStrand,
    mask_lowercase: bool,
    threads: int | None,
) -> PeakSet:
    """Read `peaks`, of which enough must have `min_width` consecutive bases."""
    if not isinstance(background, Background):
        raise InputError(f"background is a {type(background).__name__}, expected a Background")
    if strand not in _IS_REVERSE_BY_STRAND:
        raise InputError(f"strand is {strand!r}, expected {', '.join(_IS_REVERSE_BY_STRAND)}")
    sequences = read_peaks(peaks, mask_lowercase=mask_lowercase)
    thread_count = resolve_thread_count(threads)
    peak_set = PeakSet(sequences, background, _IS_REVERSE_BY_STRAND[strand], thread_count)
    _check_sequence_count(peak_set, min_width or MIN_MOTIF_WIDTH, "peaks")
    return peak_set


def load_controls(control: SequencesLike, peaks: PeakSet, *, mask_lowercase: bool) -> PeakSet:
    """Read the `control` sequences of `peaks`, and split those that are longer than the peaks.

    A long sequence counts once however many sites it has, so it would understate their frequency.
    """
    with add_error_context("control"):
        sequences = read_peaks(control, mask_lowercase=mask_lowercase)
    peak_length = max(peaks.lengths.mean(), MIN_MOTIF_WIDTH)
    fragments = []
    for sequence in sequences:
        fragment_count = round(len(sequence) / peak_length)
        fragments += np.array_split(sequence, fragment_count) if fragment_count > 1 else [sequence]
    controls = PeakSet(fragments, peaks.background, peaks.strands, peaks.thread_count)
    _check_sequence_count(controls, MIN_MOTIF_WIDTH, "control sequences")
    return controls


def _check_sequence_count(sequences: PeakSet, min_width: int, noun: str) -> None:
    usable_count = sequences.count_peaks_with_window(min_width)
    if usable_count < MIN_PEAK_COUNT:
        raise InputError(
            f"too few {noun}: found {usable_count} with {min_width} or more consecutive bases "
            f"among {len(sequences):,}, expected at least {MIN_PEAK_COUNT} {noun}"
        )
