"""Load motifs from files, directories and objects of other libraries."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from fastscan.errors import InputError, LimitError, format_name_list, warn
from fastscan.formats.objects import (
    KeyedItem,
    MotifsLike,
    convert_keyed_motif,
    convert_objects,
    iter_items,
)
from fastscan.formats.source import (
    InvalidMotif,
    MotifSource,
    NoMotifsError,
    ReadOptions,
    ValueType,
    check_motif_count,
)
from fastscan.io import PathLike
from fastscan.io.input import NotTextError, read_text_blocks
from fastscan.models.motif import Motif
lazy from fastscan.formats.registry import detect_format
lazy from fastscan.formats.selection import resolve_labels
lazy from fastscan.models.matrix_tables import PositionAxis

MAX_FILE_SIZE = 1_000_000_000  # In bytes, after decompression.
_DETECTION_LINE_COUNT = 2000
_MEMORY_SOURCE_NAME = "motifs"
_MAX_LISTED_ERRORS = 3


@dataclass
class _Collection:
    """The motifs that have been read, and the entries that could not be."""

    options: ReadOptions
    motifs: list[Motif] = field(default_factory=list)
    invalid_motifs: list[InvalidMotif] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # Issued unless there is an error.

    def add_motifs(self, motifs: list[Motif], source: MotifSource) -> None:
        self.motifs += motifs
        self.invalid_motifs += source.invalid_motifs
        check_motif_count(len(self.motifs), source.path)


def read_motifs(
    sources: MotifsLike,
    *,
    pseudocount: float = 1.0,
    values: ValueType | None = None,
    layout: PositionAxis | None = None,
    select: str | Iterable[str] | None = None,
    skip_invalid: bool = False,
) -> list[Motif]:
    """Read motif files, or convert matrices. A file's format is detected from its content.

    Parameters
    ----------
    sources : path, matrix or motif, or an iterable or mapping of these
        Files, which may be compressed, or directories. "-" is stdin. The files of a directory are
        read in order of name, and those without DNA motifs are skipped with a warning. A matrix is
        an array, a CPU tensor, nested lists or a data frame, and a motif is a `Motif` or one of
        Biopython's. A mapping's keys are the IDs, and its values may also be IUPAC strings.
    pseudocount : float, default 1
        The total added to the counts of each position.
    values : {"counts", "probabilities", "weights", "energies"}, optional
        What the numbers are, in formats that do not specify it. By default it is inferred.
    layout : {"rows", "columns"}, optional
        Whether the positions of an unlabeled 4x4 or 4x16 matrix are its rows or its columns. By
        default it is inferred.
    select : str or iterable of str, optional
        Keep only the motifs with these IDs or names. Case and a version suffix are ignored where
        that is unambiguous. Invalid motifs that are not selected are no error.
    skip_invalid : bool, default False
        Skip the invalid motifs or files of a collection, with one warning.

    Returns
    -------
    list of Motif
        The motifs in input order. A repeated ID gets the suffix `_2`, `_3`, ..., with a warning.

    Examples
    --------
    >>> import fastscan
    >>> motifs = fastscan.read_motifs("examples/motifs.jaspar")
    >>> motifs[0].kind
    'pssm'
    >>> fastscan.read_motifs({"E-box": "CANNTG", "M2": [[8, 1, 1, 0], [0, 0, 9, 1]]})
    [<Motif E-box (E-box), consensus of width 6>, <Motif M2 (M2), pssm of width 2>]
    """
    collection = _Collection(ReadOptions(pseudocount, values, layout))
    for is_object, items in itertools.groupby(iter_items(sources), _needs_conversion):
        if is_object:
            source = MotifSource(_MEMORY_SOURCE_NAME, [], collection.options)
            collection.add_motifs(convert_objects(source, list(items)), source)
            continue
        for key, item in items:
            if isinstance(item, Motif) or (key is not None and isinstance(item, str)):
                collection.motifs.append(convert_keyed_motif(key, item))
            else:
                _read_path(item, collection)
    if select is not None and collection.motifs:
        # Selecting a repeated ID by its new suffix requires renaming first.
        _deduplicate_ids(collection.motifs)
        _select_motifs(collection, [select] if isinstance(select, str) else select)
    _report_invalid_motifs(collection, skip_invalid)
    for message in collection.warnings:
        warn(message)
    return _deduplicate_ids(collection.motifs)


def _needs_conversion(keyed_item: KeyedItem) -> bool:
    key, item = keyed_item
    return not isinstance(item, Motif | str) and not (key is None and isinstance(item, os.PathLike))


def _select_motifs(collection: _Collection, queries: Iterable[str]) -> None:
    """Keep the selected entries, and the unreadable files, which may contain a selected motif."""
    entries: list[Motif | InvalidMotif] = [*collection.motifs, *collection.invalid_motifs]
    all_labels = [label for entry in entries for label in (entry.id, entry.name) if label]
    labels = resolve_labels(queries, all_labels)
    collection.motifs = [motif for motif in collection.motifs if labels & {motif.id, motif.name}]
    collection.invalid_motifs = [
        entry
        for entry in collection.invalid_motifs
        if entry.id is None or labels & {entry.id, entry.name}
    ]


def _report_invalid_motifs(collection: _Collection, skip_invalid: bool) -> None:
    errors = [entry.error for entry in collection.invalid_motifs]
    if not errors:
        return
    if not collection.motifs:
        raise errors[0]
    summary = f"{len(errors):,} of {len(errors) + len(collection.motifs):,}"
    if not skip_invalid:
        raise type(errors[0])(
            f"{errors[0]} (`skip_invalid=True` skips the invalid entries: {summary})"
        )
    warn(
        f"skipped {summary} motifs: {format_name_list(list(map(str, errors)), _MAX_LISTED_ERRORS)}"
    )


def _read_path(path: PathLike, collection: _Collection) -> None:
    name = os.fspath(path)
    if name not in ("", "-") and Path(name).is_dir():  # Path("") is the working directory.
        _read_directory(name, collection)
    else:
        _add_file(name, collection, is_in_directory=False)


def _read_directory(directory: str, collection: _Collection) -> None:
    has_motif_file = False
    skipped_names = []
    for entry in sorted(Path(directory).iterdir()):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            skipped_names.append(f"{entry.name}/")
        elif entry.exists() and not entry.is_file():  # A dangling link is an error instead.
            skipped_names.append(entry.name)
        elif _add_file(str(entry), collection, is_in_directory=True):
            has_motif_file = True
        else:
            skipped_names.append(entry.name)
    if not has_motif_file:
        message = f"{directory}: the directory contains no DNA motif file"
        if skipped_names:
            message += f", only {format_name_list(skipped_names)}"
        raise InputError(message)
    if skipped_names:
        names = format_name_list(skipped_names)
        message = f"{directory}: skipped entries that are not DNA motif files: {names}"
        collection.warnings.append(message)


def _add_file(path: str, collection: _Collection, *, is_in_directory: bool) -> bool:
    """Add the motifs or the error of a file. Return False for an unrelated file in a directory."""
    try:
        motifs, source = _read_file(path, collection.options, is_in_directory)
    except LimitError:
        raise
    except InputError as error:
        if is_in_directory and isinstance(error, NoMotifsError | NotTextError):
            return False
        collection.invalid_motifs.append(InvalidMotif(None, "", error))
    else:
        collection.add_motifs(motifs, source)
    return True


def _read_file(
    path: str, options: ReadOptions, is_in_directory: bool
) -> tuple[list[Motif], MotifSource]:
    with closing(read_text_blocks(path, MAX_FILE_SIZE)) as blocks:
        # Only the first block determines the format, so that a genome that was passed by mistake
        # is rejected before it is read in full.
        first_block = next(blocks, "")
        first_lines = _split_lines(first_block)[:_DETECTION_LINE_COUNT]
        motif_format = detect_format(MotifSource(path, first_lines, options))
        if is_in_directory and motif_format.resembles_sequences:
            raise NoMotifsError(f"{path}: not a motif file: it contains sequences")
        text_blocks = [first_block]
        motif_count = 0
        for block in blocks:
            if motif_format.motif_pattern:
                motif_count += len(re.findall(motif_format.motif_pattern, text_blocks[-1]))
                check_motif_count(motif_count, path)
            text_blocks.append(block)
    text = "".join(text_blocks)
    source = MotifSource(path, _split_lines(text), options)
    if "#" in text:
        source.warn_about_skipped_rows()
    motifs = motif_format.read(source)
    if not motifs and not source.invalid_motifs:
        raise NoMotifsError(
            f"{path}: not a motif file: it resembles {motif_format.name}, but contains no motif"
        )
    return motifs, source


def _split_lines(text: str) -> list[str]:
    # Concatenated files have a byte-order mark wherever one of them starts.
    return text.replace("\ufeff", "").split("\n")


def _deduplicate_ids(motifs: list[Motif]) -> list[Motif]:
    """Append `_2`, `_3`, ... to repeated IDs, skipping IDs that are in use, and warn once."""
    if not motifs:
        raise InputError("no motifs were given")
    used_ids = {motif.id for motif in motifs}
    if len(used_ids) == len(motifs):
        return motifs
    last_suffix_by_id: Counter[str] = Counter()
    renamings = []
    for index, motif in enumerate(motifs):
        last_suffix_by_id[motif.id] += 1
        if last_suffix_by_id[motif.id] == 1:
            continue
        while (new_id := f"{motif.id}_{last_suffix_by_id[motif.id]}") in used_ids:
            last_suffix_by_id[motif.id] += 1
        used_ids.add(new_id)
        motifs[index] = replace(motif, id=new_id)
        renamings.append(f"{motif.id} as {new_id}")
    warn(f"motifs that repeat an ID were renamed: {format_name_list(renamings)}")
    return motifs
