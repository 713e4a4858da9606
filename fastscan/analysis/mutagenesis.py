"""Saturation mutagenesis: the effect of every single-base substitution in a sequence."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from fastscan.engine.dense_engine import DenseEngine
from fastscan.errors import LimitError
from fastscan.models.kmers import get_base_code_table
from fastscan.parallel import map_in_order
from fastscan.scanning.scanner import Scanner, check_scanner
from fastscan.sequences import read_records
from fastscan.sequences.pipeline import ProgressCallback

MAX_MUTAGENESIS_CELLS = 1 << 26  # Positions times motifs: a result of 2 GiB.
_BASES = np.frombuffer(b"ACGT", np.uint8)
_MAX_BLOCK_CELLS = 1 << 16  # Positions times the larger of the motif count and the context length.


def score_mutations(
    scanner: Scanner, sequence: str | bytes | ArrayLike, *, progress: ProgressCallback | None = None
) -> NDArray[np.float64]:
    """Compute the effect on each motif of every possible substitution in one sequence.

    Parameters
    ----------
    scanner : Scanner
        The motifs and strands. Its thresholds and background are ignored.
    sequence : str, bytes or array
        The DNA itself, not a file name: characters, base codes, or a one-hot array.
    progress : callable, optional
        Called with the number of positions times motifs scored since its previous call.

    Returns
    -------
    ndarray, shape (motif_count, sequence_length, 4)
        For each motif, position and new base (A, C, G, T), the `delta` of `variants`: the change in
        the best model score of the windows that overlap the position. It is 0 for the sequence's
        own base, and NaN at a position without a valid window.

    Examples
    --------
    >>> import fastscan
    >>> motif = fastscan.Motif.from_counts([[5, 1, 1, 1], [1, 5, 1, 1]] * 4, pseudocount=0)
    >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform())
    >>> fastscan.score_mutations(scanner, "GACACACACG")[0, 3].round(2).tolist()
    [0.0, -2.32, -2.32, -2.32]
    """
    check_scanner(scanner)
    config = scanner.config
    ((_, bases),) = read_records([sequence])
    motif_count = len(config.motifs)
    if motif_count * len(bases) > MAX_MUTAGENESIS_CELLS:
        raise LimitError(
            f"the sequence has {len(bases):,} bases; with {motif_count:,} motifs the limit is "
            f"{MAX_MUTAGENESIS_CELLS // motif_count:,}"
        )
    deltas = np.empty((motif_count, len(bases), len(_BASES)))
    # The windows that overlap a position depend on the width, so each width has its own engine.
    for width in config.schema.distinct_widths.tolist():
        motif_indices = np.flatnonzero(config.schema.motif_widths == width)
        motifs = [config.motifs[index] for index in motif_indices]
        engine = DenseEngine(
            motifs,
            config.background,
            config.absolute_strand,
            config.mask_lowercase,
            model_only=True,
        )
        # Each context has its position at index `width - 1`, and one padding base at its end.
        padded_bases = np.pad(bases, (width - 1, width + 1), constant_values=ord("N"))
        contexts = sliding_window_view(padded_bases, 2 * width)[: len(bases)]
        block_length = max(_MAX_BLOCK_CELLS // max(len(motifs), 2 * width), 1)
        starts = range(0, len(bases), block_length)
        blocks = (contexts[start : start + block_length] for start in starts)
        score_block = partial(_score_block, engine, config.mask_lowercase)
        results = map_in_order(score_block, blocks, config.thread_count)
        for start, block_deltas in zip(starts, results, strict=True):
            deltas[motif_indices, start : start + block_length] = block_deltas
            if progress is not None:
                progress(block_deltas.size // len(_BASES))
    return deltas


def _score_block(
    engine: DenseEngine, mask_lowercase: bool, contexts: NDArray[np.uint8]
) -> NDArray[np.float64]:
    """Return the deltas at the center of each of `contexts`, by motif, position and base."""
    position_count, context_length = contexts.shape
    width = context_length // 2
    mutants = np.repeat(contexts[:, None], len(_BASES), axis=1)
    mutants[:, :, width - 1] = _BASES
    starts = np.arange(0, mutants.size, context_length)
    scores = engine.find_best_scores(mutants.ravel(), starts, starts + width)
    scores = scores.reshape(position_count, len(_BASES), -1)
    own_codes = get_base_code_table(mask_lowercase)[contexts[:, width - 1]]
    own_scores = scores[np.arange(position_count), own_codes % len(_BASES)]
    own_scores[own_codes >= len(_BASES)] = np.nan
    return (scores - own_scores[:, None]).transpose(2, 0, 1)
