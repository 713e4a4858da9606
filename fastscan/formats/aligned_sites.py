"""Read aligned sites as weighted k-mers for learning, or as the count matrix of a motif."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.errors import InputError, LimitError, add_error_context, format_name_list, warn
from fastscan.formats.motif_building import build_motifs
from fastscan.formats.parsed_matrix import ParsedMatrix
from fastscan.formats.site_records import (
    SiteRecords,
    convert_site_table,
    parse_site_records,
    remove_flanks,
)
from fastscan.formats.source import MotifSource, get_file_stem
from fastscan.formats.weighted_sites import WeightedSites
from fastscan.io import PathLike
from fastscan.io.input import read_lines
from fastscan.models.families import MAX_WIDTH, as_float_array
from fastscan.models.kmers import BASE_CODES, as_kmers
from fastscan.models.motif import Motif
from fastscan.sequences.tables import DATA_FRAME_NAME, is_data_frame, open_table
lazy from fastscan.sequences import read_records

MAX_SITES = 100_000_000  # The limit for the sum of the weights.
MAX_FILE_CHARACTERS = 250_000_000

_BASE_CHARACTERS = "ACGTUacgtu"
_MAX_LISTED_RECORDS = 5
_JASPAR_HEADER_FIELD_COUNT = 3  # The motif's ID, its name and the number of the site.
_MIN_NONZERO_WEIGHT = 1e-100
# Many weights with a sum of about 1 are probabilities that were passed as counts.
_MAX_NORMALIZED_WEIGHT_SUM = 1.5
_MIN_NORMALIZED_WEIGHT_COUNT = 10
_UNALIGNED_HINT = "`learn_unaligned` accepts peaks"

type SitesLike = PathLike | NDArray[np.integer] | Iterable[str] | Mapping[str, str] | WeightedSites


class _EncodedRecords(NamedTuple):
    codes: NDArray[np.uint8]  # The valid records, of shape (valid_count, width).
    weights: NDArray[np.float64]  # Of the valid records.
    is_valid: NDArray[np.bool_]  # For all records.
    error_message: str | None  # Describes the invalid records, if there are any.


def read_sites(
    sites: SitesLike,
    *,
    weights: ArrayLike | None = None,
    skip_invalid: bool = False,
    allow_hits: bool = True,
) -> WeightedSites:
    """Read aligned sites from a file or from memory.

    Parameters
    ----------
    sites : path, data frame, iterable of str, mapping or ndarray
        A file ("-" for stdin) with one site per line, a table, FASTA or JASPAR's `.sites` format;
        a pandas or polars data frame with the columns of such a table;
        strings, bytes or Biopython sequences of equal length, also as the values of a mapping;
        base codes 0 to 3 of shape (site_count, width); or a one-hot array.
    weights : array_like of shape (site_count,), optional
        One weight for each record. They multiply the weights in a file.
    skip_invalid : bool
        Skip records of another length or with characters other than A, C, G, T and U, with a
        warning. By default they are an error.
    allow_hits : bool
        Accept a table with the columns `strand`, `score` and `pvalue`. Sites that a scan selected
        by their scores have dependencies that the DNA lacks.

    Returns
    -------
    WeightedSites
        The named tuple `(kmers, weights)`, without the sites of weight 0.

    Examples
    --------
    >>> import fastscan
    >>> from fastscan.learning import read_sites
    >>> read_sites(["ACG", "ACT"], weights=[2, 1]).kmers.tolist()
    [[0, 1, 2], [0, 1, 3]]
    """
    if isinstance(sites, WeightedSites):
        return _apply_weights(sites, weights, np.ones(sites.site_count, bool))
    if isinstance(sites, str | os.PathLike):
        records = parse_site_records(str(sites), _read_numbered_lines(sites))
        with add_error_context(str(sites)):
            _check_hit_table(records, allow_hits)
            return _convert_records(records, weights, skip_invalid, warning_prefix=f"{sites}: ")
    if is_data_frame(sites):
        records = convert_site_table(open_table(sites, lambda _: True))
        with add_error_context(DATA_FRAME_NAME):
            _check_hit_table(records, allow_hits)
            return _convert_records(records, weights, skip_invalid)

    names = list(sites) if isinstance(sites, Mapping) else None
    if not isinstance(sites, np.ndarray):
        sites = list(sites.values() if isinstance(sites, Mapping) else sites)
    if len(sites) == 0 or _is_base_codes(sites[0]):
        kmers = as_kmers(sites)
        return read_sites(WeightedSites(kmers, np.ones(len(kmers))), weights=weights)
    if isinstance(sites[0], str):
        texts = list(map(str, sites))
    else:  # Biopython's objects, bytes or one-hot arrays.
        texts = [sequence_bytes.tobytes().decode() for _, sequence_bytes in read_records(sites)]

    def format_location(index: int) -> str:
        return f"site {names[index] if names else index}"

    records = SiteRecords(texts, [1.0] * len(texts), format_location, [])
    return _convert_records(records, weights, skip_invalid)


def read_sites_motif(source: MotifSource) -> list[Motif]:
    """Count the weighted sites of a JASPAR `.sites` file into one motif.

    A count matrix needs no complete k-mers, so a site may contain N, which adds to no count.
    """
    records = parse_site_records(source.path, enumerate(source.lines, 1))
    motif_id, name = _find_jaspar_label(records.fasta_headers) or (source.default_id, "")
    with add_error_context(source.format_location(motif_id=motif_id)):
        encoded = _encode_records(records, _BASE_CHARACTERS + "Nn")
        if encoded.error_message:
            raise InputError(encoded.error_message)
    counts = [np.bincount(column, encoded.weights, 4)[:4].tolist() for column in encoded.codes.T]
    return build_motifs(
        source, [ParsedMatrix(motif_id, name, rows=counts, declared_type="site counts")]
    )


def get_default_id(source: object) -> str:
    """Return the ID for a model of `source`: a file's name without suffixes, or else "motif"."""
    if isinstance(source, str | os.PathLike):
        return get_file_stem(os.fspath(source))
    return "motif"


def _find_jaspar_label(headers: list[str]) -> tuple[str, str] | None:
    """Return the motif ID and name if all `headers` have the same ones, in JASPAR's layout."""
    labels = {tuple(header.split()[:2]) for header in headers}
    if len(labels) != 1 or len(headers[0].split()) != _JASPAR_HEADER_FIELD_COUNT:
        return None
    motif_id, name = labels.pop()
    return motif_id, name


def _check_hit_table(records: SiteRecords, allow_hits: bool) -> None:
    if records.is_hit_table and not allow_hits:
        raise InputError(
            "these are the hits of a scan, whose selection by score creates false dependencies "
            "between positions: pass the scanned sequences and `start` to `learn_unaligned` for a "
            "model, or to `sample_peak_sites` for a test of dependencies"
        )


def _is_base_codes(item: object) -> bool:
    """Whether `item` is a base code or a row of them, as opposed to text or a one-hot array."""
    return isinstance(item, list | tuple | np.ndarray | np.number) and np.ndim(item) < 2


def _read_numbered_lines(path: PathLike) -> list[tuple[int, str]]:
    lines = []
    character_count = 0
    for line_number, line in enumerate(read_lines(path), 1):
        character_count += len(line) + 1
        if character_count > MAX_FILE_CHARACTERS:
            raise LimitError(
                f"{path}: the file exceeds the limit of {MAX_FILE_CHARACTERS:,} characters"
            )
        # Concatenated files have byte-order marks at the start of later lines.
        lines.append((line_number, line.lstrip("\ufeff")))
    return lines


def _convert_records(
    records: SiteRecords, weights: ArrayLike | None, skip_invalid: bool, warning_prefix: str = ""
) -> WeightedSites:
    """Encode and weight `records`, and report the invalid ones as an error or a warning."""
    encoded = _encode_records(records, _BASE_CHARACTERS)
    if encoded.error_message:
        if not encoded.is_valid.any():
            raise InputError(encoded.error_message)
        if not skip_invalid:
            raise InputError(
                f"{encoded.error_message}; `skip_invalid=True` skips them, and {_UNALIGNED_HINT}"
            )
        warn(f"{warning_prefix}{encoded.error_message}; they are skipped")
    return _apply_weights(WeightedSites(encoded.codes, encoded.weights), weights, encoded.is_valid)


def _encode_records(records: SiteRecords, valid_characters: str) -> _EncodedRecords:
    """Encode the `records` that have the most frequent length and only `valid_characters`."""
    texts = remove_flanks(records.texts)
    lengths = np.array(list(map(len, texts)), np.int64)
    if not lengths.any():
        raise InputError("there are no sites")
    [(width, _)] = Counter(lengths[lengths > 0].tolist()).most_common(1)
    joined_text = "".join([text for text in texts if len(text) == width])
    characters = np.frombuffer(joined_text.encode("ascii", "replace"), np.uint8).reshape(-1, width)
    is_valid_character = np.zeros(256, bool)
    is_valid_character[list(valid_characters.encode())] = True
    has_valid_characters = is_valid_character[characters].all(axis=1)
    is_valid = np.zeros(len(texts), bool)
    is_valid[lengths == width] = has_valid_characters

    error_message = None
    invalid_indices = np.flatnonzero(~is_valid).tolist()
    if invalid_indices:
        # Only the first descriptions are shown. The others are needed only for their count.
        descriptions = [""] * len(invalid_indices)
        for rank, index in enumerate(invalid_indices[:_MAX_LISTED_RECORDS]):
            match = re.search(f"[^{valid_characters}]", texts[index])
            defect = repr(match[0]) if match else f"{lengths[index]} bases"
            descriptions[rank] = f"{records.format_location(index)} has {defect}"
        error_message = (
            f"{len(invalid_indices):,} of {len(texts):,} sites are not {width} bases of ACGT: "
            f"{format_name_list(descriptions, _MAX_LISTED_RECORDS)}"
        )
    codes = BASE_CODES[characters[has_valid_characters]]
    return _EncodedRecords(codes, np.array(records.weights)[is_valid], is_valid, error_message)


def _apply_weights(
    sites: WeightedSites, record_weights: ArrayLike | None, is_valid: NDArray[np.bool_]
) -> WeightedSites:
    """Multiply by `record_weights`, check the limits, and drop the sites of weight 0.

    `is_valid` has one entry for each record, and marks those that `sites` contains.
    """
    if sites.kmers.size == 0:
        raise InputError("there are no sites")
    if sites.width > MAX_WIDTH:
        raise LimitError(
            f"the sites are {sites.width:,} bases wide; the limit is {MAX_WIDTH}, "
            f"and {_UNALIGNED_HINT}"
        )
    weights = sites.weights
    if record_weights is not None:
        multipliers = as_float_array(record_weights, "the weights")
        if multipliers.shape != is_valid.shape:
            raise InputError(
                f"weights has shape {multipliers.shape}, "
                f"expected {len(is_valid):,} weights, one for each site"
            )
        if multipliers.min() < 0:
            raise InputError(f"weights includes {multipliers.min():g}, expected 0 or more")
        weights = weights * multipliers[is_valid]
    # The maximum is checked first because the sum could overflow.
    if weights.max() > MAX_SITES or weights.sum() > MAX_SITES:
        raise LimitError(f"the sum of the weights exceeds the limit of {MAX_SITES:,} sites")
    if not weights.max() > _MIN_NONZERO_WEIGHT:
        raise InputError("every site has a weight of 0")
    has_many_sites = np.count_nonzero(weights) >= _MIN_NORMALIZED_WEIGHT_COUNT
    if has_many_sites and weights.sum() < _MAX_NORMALIZED_WEIGHT_SUM:
        warn(
            f"the weights sum to {weights.sum():.3g} sites, so the pseudocount will dominate the "
            "model: scale them to a mean of 1"
        )
    return WeightedSites(sites.kmers, weights).select_rows(weights > 0)
