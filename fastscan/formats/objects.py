"""Motifs as other libraries hold them. Only attributes are used, so no library is imported."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Protocol

import numpy as np

from fastscan.errors import InputError, add_error_context
from fastscan.formats.source import MotifSource, check_motif_count, find_base_indices
from fastscan.io import PathLike
from fastscan.models.motif import Motif
lazy from fastscan.formats.blocks import TextBlock
lazy from fastscan.formats.consensus import make_consensus_motif
lazy from fastscan.formats.layouts import find_common_layout, orient_unlabeled_block
lazy from fastscan.formats.motif_building import build_motifs
lazy from fastscan.formats.parsed_matrix import ParsedMatrix
lazy from fastscan.formats.table_matrices import convert_matrix_table
lazy from fastscan.models.matrix_inputs import (
    SupportsDLPack,
    convert_matrix,
    copy_array,
    is_base_mapping,
)
lazy from fastscan.sequences.tables import is_data_frame, open_table


class BiopythonMotif(Protocol):
    """A motif of `Bio.motifs`."""

    @property
    def counts(self) -> Mapping[str, Iterable[float]] | None: ...


class SupportsArray(Protocol):
    """A NumPy array, a data frame or a CPU tensor."""

    def __array__(self) -> object: ...


type MotifLike = (
    Motif
    | BiopythonMotif
    | SupportsArray
    | SupportsDLPack
    | Iterable[Iterable[float]]
    | Mapping[str, Iterable[float]]
)
type MotifsLike = (
    MotifLike | PathLike | Iterable[MotifLike | PathLike] | Mapping[str, MotifLike | str]
)
type KeyedItem = tuple[str | None, Any]  # The key is the motif's ID, if it comes from a mapping.


def iter_items(motifs: Any) -> Iterator[KeyedItem]:
    """Yield the paths and the objects in `motifs`."""
    if isinstance(motifs, Motif | str | bytes | os.PathLike) or _is_single_object(motifs):
        yield None, motifs
    elif isinstance(motifs, Mapping):
        yield from ((str(key), item) for key, item in motifs.items())
    elif _is_array(motifs):
        array = copy_array(motifs, "the motifs")
        yield from ((None, matrix) for matrix in (array if array.ndim == 3 else [array]))
    elif isinstance(motifs, Iterable):
        yield from ((None, item) for item in motifs)
    else:
        yield None, motifs


def _is_array(item: object) -> bool:
    """Return whether `item` implements an array protocol, and is no array of other objects."""
    has_protocol = hasattr(item, "__array__") or hasattr(item, "__dlpack__")
    return has_protocol and getattr(getattr(item, "dtype", None), "kind", "f") not in "OUS"


def _is_biopython_motif(item: object) -> bool:
    return hasattr(item, "counts") and not isinstance(item, Motif) and not is_data_frame(item)


def _is_single_object(item: Any) -> bool:
    if isinstance(item, list | tuple):
        first_row: Any = item[0] if item else None
        is_row = isinstance(first_row, list | tuple) or getattr(first_row, "ndim", None) == 1
        return is_row and len(first_row) > 0 and isinstance(first_row[0], Real)
    return _is_biopython_motif(item) or is_data_frame(item) or is_base_mapping(item)


def convert_objects(source: MotifSource, items: list[KeyedItem]) -> list[Motif]:
    """Convert matrices and Biopython motifs, by the rules for the matrices of a file."""
    check_motif_count(len(items), source.path)
    matrices = []
    unlabeled_matrices = []
    for index, (key, item) in enumerate(items):
        if key is None and is_data_frame(item):
            matrices += convert_matrix_table(source, open_table(item, lambda _: True))
            continue
        matrix = ParsedMatrix(key or source.get_numbered_id(index, len(items)))
        matrices.append(matrix)
        try:
            if _is_biopython_motif(item):
                _fill_from_biopython(source, item, matrix, key)
            else:
                unlabeled_matrices.append((_make_block(source, item, matrix), matrix))
        except InputError as error:
            matrix.reject(error)
    # A labeled matrix says nothing about the layout of the arrays beside it.
    array_blocks = [block for block, _ in unlabeled_matrices if block.layout is None]
    default_layout = source.options.layout or find_common_layout(array_blocks)
    for block, matrix in unlabeled_matrices:
        try:
            orient_unlabeled_block(source, block, matrix, default_layout)
        except InputError as error:
            matrix.reject(error)
    return build_motifs(source, matrices)


def convert_keyed_motif(key: str | None, item: Motif | str) -> Motif:
    """Return a `Motif`, or the motif of a consensus string, with `key` as its ID."""
    if isinstance(item, str):
        with add_error_context(f"motif {key}"):
            return make_consensus_motif(item, key or item)
    if key is None or key == item.id:
        return item
    return replace(item, id=key, name=key if item.name == item.id else item.name)


def _make_block(source: MotifSource, item: Any, matrix: ParsedMatrix) -> TextBlock:
    if not (_is_array(item) or isinstance(item, list | tuple) or _is_single_object(item)):
        raise matrix.make_error(
            source,
            f"it is of type {type(item).__name__}, "
            "expected a Motif, a matrix, a Biopython motif or a path",
        )
    with add_error_context(source.format_location(motif_id=matrix.id)):
        values, layout = convert_matrix(item, "its values")
        if values.ndim != 2 or not values.size:
            raise InputError(f"it has shape {values.shape}, expected (width, 4) or (4, width)")
    if source.options.value_type is None and np.any(values < 0):
        matrix.declared_type = "weights"
    return TextBlock(rows=values.tolist(), has_fasta_header=True, layout=layout)


def _fill_from_biopython(
    source: MotifSource, motif: Any, matrix: ParsedMatrix, key: str | None
) -> None:
    """Use `motif.counts`, so that the pseudocount is fastscan's instead of Biopython's."""
    transfac_tags = motif if isinstance(motif, dict) else {}  # A TRANSFAC motif is a dict.
    matrix.name = str(getattr(motif, "name", "") or transfac_tags.get("ID") or "")
    own_id = getattr(motif, "matrix_id", None) or transfac_tags.get("AC") or matrix.name
    matrix.id = str(key or own_id or matrix.id)
    matrix.declared_type = "frequencies"
    if not isinstance(motif.counts, dict):
        raise matrix.make_error(source, "it has no counts")
    alphabet = list(motif.counts)
    base_indices = find_base_indices(alphabet)
    if base_indices is None:
        raise source.make_alphabet_error("".join(alphabet))
    counts_by_base = [motif.counts[alphabet[index]] for index in base_indices]
    matrix.rows = list(zip(*counts_by_base, strict=True))
