"""Write the dialects that `text_matrices` reads: JASPAR's, MOODS's and HOCOMOCO's."""

import numpy as np
from numpy.typing import NDArray

from fastscan.formats.text_output import (
    WriteOptions,
    format_id,
    format_name,
    format_numbers,
    format_rows,
)
from fastscan.models.approximation import fit_chain, get_chain_order, get_counts
from fastscan.models.factors import Regrouping
from fastscan.models.kmers import BASES
from fastscan.models.motif import Motif


def format_jaspar(motif: Motif) -> str:
    """Format the counts as four labeled rows."""
    rows = [
        f"{base}  [ {format_numbers(row, ' ')} ]\n"
        for base, row in zip(BASES, get_counts(motif).T.tolist(), strict=True)
    ]
    return _format_title(motif) + "".join(rows)


def format_pfm(motif: Motif) -> str:
    """Format the counts as four rows without labels."""
    return format_rows(get_counts(motif).T.tolist())


def format_count_rows(motif: Motif, order: int) -> str:
    """Format one row of counts for each position (`order` 0) or adjacent pair (`order` 1)."""
    return _format_title(motif) + format_rows(get_counts(motif, order).tolist())


def format_weight_rows(motif: Motif, order: int, options: WriteOptions) -> str:
    """Format one row of weights for each position (`order` 0) or adjacent pair (`order` 1)."""
    return _format_title(motif) + format_rows(_compute_weights(motif, order, options).tolist())


def _format_title(motif: Motif) -> str:
    return f">{format_id(motif)}\t{format_name(motif)}\n"


def _compute_weights(motif: Motif, order: int, options: WriteOptions) -> NDArray[np.float64]:
    """Return the motif's own weights if they fit, or else log-odds in bits."""
    has_own_weights = motif.is_weights and get_chain_order(motif) <= order
    if has_own_weights:
        factors = motif.components[0]
    else:
        background = options.background.reduce_order(min(order, options.background.order))
        factors = fit_chain(motif, order) + -background.make_factors(motif.width)
    blocks = tuple(tuple(range(start, start + order + 1)) for start in range(motif.width - order))
    block_indices = [max(scope[-1] - order, 0) for scope in factors.scopes]
    weights = Regrouping(factors.scopes, blocks, block_indices).build_tables(factors.values)
    weights = weights.reshape(len(blocks), -1)
    if has_own_weights and motif.min_score is not None:
        _, highest = motif.score_range
        deficits = weights.max(axis=1, keepdims=True) - weights
        weights[deficits > highest - motif.min_score + 1] = -np.inf
    return weights
