"""Look up the p-values of arbitrary scores, for many motifs and GC bins at once."""

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.dense_engine import decode_key_locations
from fastscan.kernels.best_keys import KEY_SCORE_SHIFT, NO_KEY
from fastscan.models.gc_bins import find_window_bins, make_gc_context
from fastscan.scanning.config import ScanConfig
from fastscan.sequences.chunk import Chunk


class PValueLookup:
    """The p-values of windows under the chains of their GC bins. Threads may share one."""

    def __init__(self, config: ScanConfig) -> None:
        self._config = config

    def get_key_pvalues(
        self, keys: NDArray[np.int64], motif_indices: NDArray[np.int64], chunk: Chunk
    ) -> NDArray[np.float64]:
        """Return the p-value of each key's window of `chunk`, or NaN for `NO_KEY`.

        `motif_indices` must broadcast to the shape of `keys`.
        """
        config = self._config
        # A matrix has a motif in each column, and the search is fastest for one motif at a time.
        has_window = keys.T != NO_KEY
        window_keys = keys.T[has_window]
        tail_indices = np.broadcast_to(motif_indices, keys.shape).T[has_window].astype(np.int64)
        if config.has_gc_bins:
            background = config.background
            context = make_gc_context(background.gc_bin_table, chunk, config.mask_lowercase)
            widths = config.schema.motif_widths.take(tail_indices)
            tail_indices *= background.gc_bin_count
            tail_indices += find_window_bins(
                context, decode_key_locations(window_keys) >> 1, widths
            )
        pvalues = np.full(keys.shape, np.nan)
        scores = window_keys >> KEY_SCORE_SHIFT
        pvalues.T[has_window] = config.tails.find_pvalues(tail_indices, scores)
        return pvalues
