"""Score every window of a set of peaks, and compute the posterior that it is the peak's site."""

import math
from typing import NamedTuple

from fastscan.kernels.log_sum import SCORE_FRACTION_BITS
from fastscan.kernels.runtime.jit import (
    Float64Array,
    Int32Array,
    Int32Array2D,
    Int64Array,
    Int64Array2D,
    ReadOnlyBytes,
    UInt16Array,
    helper,
    kernel,
    unsigned,
)

INVALID_WINDOW_SCORE = -(1 << 30)  # Added to the score of a window to exclude it.
_NATS_PER_SCORE_UNIT = math.log(2) / (1 << SCORE_FRACTION_BITS)
# Windows that score 14 bits or more below the best window of their peak are ignored.
_NEGLIGIBLE_SCORE_DIFFERENCE = -14 << SCORE_FRACTION_BITS


class PosteriorBuffers(NamedTuple):
    """The output arrays of `compute_site_posteriors`."""

    log_odds: Float64Array  # For each peak: ln of the mean odds of its windows.
    site_starts: Int64Array  # For each site: its column of `scores`.
    site_rows: Int64Array  # For each site: its row of `scores`.
    site_weights: Float64Array  # For each site: its posterior probability.


@kernel
def add_block_scores(
    sequence: ReadOnlyBytes,
    blocks: Int64Array2D,
    tables: Int32Array2D,
    codes: UInt16Array,
    scores: Int32Array,
) -> None:
    """Add to `scores[i]` the entry of each `tables[b]` for the bases at `i + blocks[b]`.

    Requires that `sequence` includes every position of the last window, and blocks of at most 8
    positions. Base codes are taken modulo 4. `codes` is a scratch buffer, whose length sets the
    number of windows in a tile.
    """
    for tile_start in range(0, len(scores), len(codes)):
        tile_size = min(len(codes), len(scores) - tile_start)
        for block in range(len(blocks)):
            for i in range(tile_size):
                codes[i] = 0
            for digit in range(blocks.shape[1]):
                offset = tile_start + blocks[block, digit]
                for i in range(tile_size):
                    codes[i] = (codes[i] << 2) | (sequence[unsigned(offset + i)] & 3)
            for i in range(tile_size):
                scores[unsigned(tile_start + i)] += tables[block, codes[i]]


@helper
def _find_max_score(scores: Int32Array2D, start: int, column_count: int) -> int:
    """Return the maximum over `column_count` columns of `scores`, from column `start`."""
    max_score = int(INVALID_WINDOW_SCORE)
    for row in range(len(scores)):
        for i in range(column_count):
            max_score = max(max_score, scores[row, unsigned(start + i)])
    return max_score


@helper
def _sum_relative_odds(
    scores: Int32Array2D, start: int, column_count: int, max_score: int
) -> float:
    """Sum the odds, relative to `max_score`, over `column_count` columns from column `start`."""
    total = 0.0
    for row in range(len(scores)):
        for i in range(column_count):
            difference = scores[row, unsigned(start + i)] - max_score
            if difference > _NEGLIGIBLE_SCORE_DIFFERENCE:
                total += math.exp(difference * _NATS_PER_SCORE_UNIT)
    return total


@kernel
def compute_site_posteriors(
    scores: Int32Array2D,
    offsets: Int64Array,
    window_counts: Float64Array,
    prior_log_odds: float,
    min_weight: float,
    output: PosteriorBuffers,
) -> int:
    """Write each peak's log odds and its sites' posteriors. Returns the number of sites written.

    Peak `p` has `window_counts[p]` valid windows in columns `offsets[p]:offsets[p + 1]` of the
    fixed-point `scores`, and `prior_log_odds` is the ln odds that it contains a site. Posteriors
    below `min_weight` are accumulated, and the window at which their sum reaches `min_weight`
    represents them all. With `min_weight` above 1, only the log odds are computed.

    Requires site arrays in `output` with more than `len(window_counts) / min_weight` elements:
    the posteriors of a peak sum to at most 1.
    """
    site_count = 0
    residual_weight = 0.0
    for peak in range(len(window_counts)):
        if window_counts[peak] == 0:
            output.log_odds[peak] = -math.inf
            continue
        start = offsets[peak]
        column_count = offsets[peak + 1] - start
        max_score = _find_max_score(scores, start, column_count)
        total = _sum_relative_odds(scores, start, column_count, max_score)
        log_odds = max_score * _NATS_PER_SCORE_UNIT + math.log(total / window_counts[peak])
        output.log_odds[peak] = log_odds
        if min_weight > 1:
            continue
        site_probability = 1 / (1 + math.exp(-prior_log_odds - log_odds))
        scale = site_probability / total
        for row in range(len(scores)):
            for i in range(column_count):
                difference = scores[row, unsigned(start + i)] - max_score
                if difference <= _NEGLIGIBLE_SCORE_DIFFERENCE:
                    continue
                weight = scale * math.exp(difference * _NATS_PER_SCORE_UNIT)
                if weight < min_weight:
                    residual_weight += weight
                    if residual_weight < min_weight:
                        continue
                    residual_weight -= min_weight
                    weight = min_weight
                output.site_starts[site_count] = start + i
                output.site_rows[site_count] = row
                output.site_weights[site_count] = weight
                site_count += 1
    return site_count
