"""Write motifs in the format that a name or a suffix selects."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from fastscan.errors import InputError, format_name_list, warn
from fastscan.formats.objects import MotifsLike
from fastscan.formats.reading import read_motifs
from fastscan.formats.text_output import WriteOptions, format_id
from fastscan.io import PathLike
from fastscan.io.output import open_output
from fastscan.io.suffixes import (
    MOTIF_FORMAT_NAMES,
    UnsupportedFormatError,
    check_suffix,
    detect_suffix_format,
)
from fastscan.models.background import Background
from fastscan.models.motif import Motif, make_motif_record
lazy from fastscan.formats.adm import format_adm
lazy from fastscan.formats.bamm import choose_bamm_order, format_bamm
lazy from fastscan.formats.homer import format_homer
lazy from fastscan.formats.meme import MEME_PREAMBLE, format_meme
lazy from fastscan.formats.plain_writers import (
    format_count_rows,
    format_jaspar,
    format_pfm,
    format_weight_rows,
)
lazy from fastscan.formats.transfac import format_transfac
lazy from fastscan.models.approximation import compute_lost_bits, get_chain_order
lazy from fastscan.models.storage import write_model_file

type MotifFormatName = Literal[
    "json",
    "meme",
    "jaspar",
    "transfac",
    "homer",
    "pfm",
    "pcm",
    "pwm",
    "dpcm",
    "dpwm",
    "adm",
    "bamm",
]

_MIN_REPORTED_BITS = 1e-6
_UNSAFE_FILE_NAME_CHARACTER = re.compile(r"[^\w.+-]|^\.")
_MAX_FILE_NAME_BYTES = 200


class _MotifWriter(NamedTuple):
    """A text format. Each function is wrapped in a lambda, so that its import stays lazy."""

    suffix: str
    format_motif: Callable[[Motif, WriteOptions], str]
    order: int | None = 0  # Of the Markov chain that the format holds. None if it varies.
    holds_weights: bool = False
    holds_collections: bool = True


_WRITERS = {
    "meme": _MotifWriter(".meme", lambda motif, _: format_meme(motif)),
    "jaspar": _MotifWriter(".jaspar", lambda motif, _: format_jaspar(motif)),
    "transfac": _MotifWriter(".transfac", lambda motif, _: format_transfac(motif)),
    "homer": _MotifWriter(".motif", lambda motif, options: format_homer(motif, options)),
    "pfm": _MotifWriter(".pfm", lambda motif, _: format_pfm(motif), holds_collections=False),
    "pcm": _MotifWriter(".pcm", lambda motif, _: format_count_rows(motif, 0)),
    "pwm": _MotifWriter(
        ".pwm", lambda motif, options: format_weight_rows(motif, 0, options), holds_weights=True
    ),
    "dpcm": _MotifWriter(".dpcm", lambda motif, _: format_count_rows(motif, 1), order=1),
    "dpwm": _MotifWriter(
        ".dpwm",
        lambda motif, options: format_weight_rows(motif, 1, options),
        order=1,
        holds_weights=True,
    ),
    "adm": _MotifWriter(
        ".adm", lambda motif, _: format_adm(motif), order=1, holds_collections=False
    ),
    "bamm": _MotifWriter(
        ".ihbcp", lambda motif, _: format_bamm(motif), order=None, holds_collections=False
    ),
}


def write_motifs(
    motifs: MotifsLike,
    path: PathLike | None,
    format: MotifFormatName | None = None,
    *,
    pvalue: float | None = None,
    background: Background | None = None,
) -> None:
    """Write motifs for fastscan or for another program.

    JSON holds every model exactly. If another format cannot hold a model's dependencies, it gets
    the marginals, and a warning says how many bits are lost.

    Parameters
    ----------
    motifs : Motif or iterable of Motif
        Motifs of any family, or anything else that `read_motifs` accepts.
    path : str, path-like or None
        The output file, which is replaced atomically. A `.gz` suffix compresses it. None or "-"
        is stdout. An existing directory gets one file for each motif, named after its ID.
    format : str, optional
        "json", "meme", "jaspar", "transfac", "homer", "pfm", "pcm", "pwm", "dpcm", "dpwm", "adm"
        or "bamm". By default the suffix of `path` selects it, or else it is JSON.
    pvalue : float, optional
        For HOMER's format, the p-value of each threshold. By default a motif keeps its
        `homer_threshold`, or else gets that of 1e-4.
    background : Background, optional
        The background of that p-value, and of the log-odds in "pwm" and "dpwm". The default is
        uniform.

    Examples
    --------
    >>> import fastscan
    >>> import tempfile
    >>> motif = fastscan.Motif.from_counts([[8, 1, 1, 0], [0, 0, 9, 1]], id="M1")
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     fastscan.write_motifs([motif], f"{directory}/motifs.jaspar")
    ...     fastscan.read_motifs(f"{directory}/motifs.jaspar")[0].counts
    array([[8., 1., 1., 0.],
           [0., 0., 9., 1.]])
    """
    format_name = choose_motif_format(path, format)
    if pvalue is not None and format_name != "homer":
        raise InputError(f"a p-value applies only to the format homer, not to {format_name}")
    if background is not None and format_name not in ("homer", "pwm", "dpwm"):
        raise InputError(f"a background applies only to homer, pwm and dpwm, not to {format_name}")
    motif_list = read_motifs(motifs)
    motifs_by_path = assign_output_files(motif_list, path, format_name)
    if format_name == "json":
        for file_path, file_motifs in motifs_by_path.items():
            write_model_file(list(map(make_motif_record, file_motifs)), file_path)
        return
    writer = _WRITERS[format_name]
    narrow_ids = [motif.id for motif in motif_list if motif.width == 1]
    if writer.order != 0 and narrow_ids:
        raise InputError(f"motif {narrow_ids[0]} has width 1, but {format_name} needs at least 2")
    options = WriteOptions(background or Background.uniform(), pvalue)
    preamble = MEME_PREAMBLE if format_name == "meme" else ""
    # All text is formatted first, so that an error leaves no file.
    text_by_path = {
        file_path: preamble + "".join(writer.format_motif(motif, options) for motif in file_motifs)
        for file_path, file_motifs in motifs_by_path.items()
    }
    _warn_about_losses(motif_list, format_name)
    for file_path, text in text_by_path.items():
        with open_output(file_path) as stream:
            stream.write(text.encode(errors="replace"))


def choose_motif_format(path: PathLike | None, format: str | None = None) -> str:
    """Return the format that `format` or the suffix of `path` names, if fastscan writes it."""
    suffix_format = None if _is_directory(path) else detect_suffix_format(path)
    format_name = format or suffix_format or "json"
    if format_name not in MOTIF_FORMAT_NAMES:
        found = f"the format is {format!r}"
        if format is None:
            found = f"the suffix of {path} selects {suffix_format}"
        raise UnsupportedFormatError(f"{found}, expected one of {', '.join(MOTIF_FORMAT_NAMES)}")
    if suffix_format is not None:
        check_suffix(path, format_name)
    return format_name


def assign_output_files(
    motifs: Sequence[Motif], path: PathLike | None, format_name: str
) -> dict[PathLike | None, Sequence[Motif]]:
    """Return the motifs of each file to write: `path` itself, or files in the directory `path`."""
    writer = _WRITERS.get(format_name)
    if path is None or not _is_directory(path):
        if writer and not writer.holds_collections and len(motifs) > 1:
            raise InputError(
                f"a {format_name} file holds one motif, but there are {len(motifs):,}: "
                "select one, or write to an existing directory"
            )
        return {path: motifs}
    motifs_by_path: dict[PathLike | None, Sequence[Motif]] = {}
    id_by_stem: dict[str, str] = {}
    for motif in motifs:
        stem = _UNSAFE_FILE_NAME_CHARACTER.sub("_", format_id(motif))
        stem = stem.encode()[:_MAX_FILE_NAME_BYTES].decode(errors="ignore")
        # Some file systems ignore case.
        if (other_id := id_by_stem.setdefault(stem.casefold(), motif.id)) != motif.id:
            raise InputError(f"the motifs {other_id} and {motif.id} have the same file name")
        motifs_by_path[Path(path, stem + (writer.suffix if writer else ".json"))] = [motif]
    return motifs_by_path


def _is_directory(path: PathLike | None) -> bool:
    return path is not None and os.fspath(path) not in ("", "-") and Path(path).is_dir()


def _warn_about_losses(motifs: Sequence[Motif], format_name: str) -> None:
    writer = _WRITERS[format_name]
    losses = []
    converted_ids = []
    for motif in motifs:
        order = choose_bamm_order(motif) if writer.order is None else writer.order
        has_dependencies = get_chain_order(motif) > order
        if has_dependencies:
            lost_bits, information = compute_lost_bits(motif, order)
            if lost_bits > _MIN_REPORTED_BITS:
                losses.append((lost_bits, information, motif.id))
        if motif.is_weights and (has_dependencies or not writer.holds_weights):
            converted_ids.append(motif.id)
    if converted_ids:
        warn(
            f"{format_name} cannot hold the weights of {format_name_list(converted_ids)}, so they "
            "are converted to probabilities proportional to 2^score"
        )
    if losses:
        descriptions = [
            f"{motif_id} loses {lost_bits:.3g} of {information:.3g} bits"
            for lost_bits, information, motif_id in sorted(losses, reverse=True)
        ]
        warn(
            f"{format_name} cannot hold all dependencies, so marginals are written: "
            f"{format_name_list(descriptions)}"
        )
