"""Read k-mer frequencies from MEME, BaMM and INCLUSive background files, and write MEME's."""

import re
from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

import numpy as np

from fastscan.errors import InputError, LimitError, add_error_context
from fastscan.io import PathLike
from fastscan.io.input import get_input_name, read_text_blocks
from fastscan.io.output import open_output
from fastscan.models.families import SUM_TOLERANCE
from fastscan.models.gc_bin_comments import format_gc_bin_comments, parse_gc_bin_comments
from fastscan.models.gc_bins import BackgroundTables
from fastscan.models.kmers import decode_kmers, enumerate_kmers, infer_kmer_length
from fastscan.models.markov_chain import FrequencyTable, check_order, compute_marginals
from fastscan.sequences.delimited import split_numeric_row

MAX_FILE_SIZE = 10_000_000  # In bytes, after decompression.
_POWER_ITERATIONS = 1000
_DECLARED_ORDER = re.compile(r"^# *(?:(\d)-order Markov|(?:K|Order) *= *(\d))", re.MULTILINE)
_BASES_TO_DIGITS = str.maketrans("ACGTU", "01233")


class _DataLine(NamedTuple):
    path: PathLike
    line_number: int
    section: str  # The first token of the preceding comment line, in lowercase.
    fields: list[str]

    @property
    def location(self) -> str:
        return f"{self.path}, line {self.line_number}"

    def make_error(self, message: str) -> InputError:
        return InputError(f"{self.location}: {message}")


def write_background_file(background: BackgroundTables, path: PathLike | None) -> None:
    """Write MEME's format, with any GC bins in comment lines.

    Numbers are written in full precision, so that reading restores them exactly.
    """
    tables = compute_marginals(background.pooled)[1:]
    lines = [f"# {len(tables) - 1}-order Markov frequencies from fastscan\n"]
    lines += format_gc_bin_comments(background)
    for order, table in enumerate(tables):
        lines.append(f"# order {order}\n")
        kmers = decode_kmers(enumerate_kmers(order + 1))
        for kmer, frequency in zip(kmers, table.tolist(), strict=True):
            lines.append(f"{kmer} {frequency!r}\n")
    with open_output(path) as stream:
        stream.write("".join(lines).encode())


def read_background_file(path: PathLike) -> BackgroundTables:
    """Return the frequencies of the longest k-mers in `path`, detecting the format by content."""
    with closing(read_text_blocks(path)) as blocks:
        return parse_background_blocks(path, next(blocks, ""), blocks)


def is_fasta_text(first_block: str) -> bool:
    """Return whether the text that starts with `first_block` starts with a FASTA header."""
    return first_block.lstrip().startswith(">")


def parse_background_blocks(
    path: PathLike, first_block: str, other_blocks: Iterable[str]
) -> BackgroundTables:
    """Parse the text of the background file `path`."""
    if is_fasta_text(first_block):
        raise InputError(
            f"{path}: not a background file: it contains sequences or motifs; "
            "Background.fit fits one to a FASTA file"
        )
    text = first_block
    for block in other_blocks:
        text += block
        if len(text) > MAX_FILE_SIZE:
            raise LimitError(f"{get_input_name(path)} is over the limit of {MAX_FILE_SIZE:,} bytes")
    lines = _split_data_lines(path, text)
    if not lines:
        raise InputError(f"{path}: it is empty, expected a background")

    first_line = lines[0]
    if first_line.section == "snf":  # Single nucleotide frequencies.
        table = _parse_inclusive(lines)
    elif len(first_line.fields) == 4 and first_line.fields[0][0].isdigit():
        table = _parse_bamm(lines)
    else:
        table = _parse_meme(lines)

    # Only the declared order reveals that a file was truncated between two orders.
    if match := _DECLARED_ORDER.search(first_block):
        declared_order = int(match[1] or match[2])
        order = infer_kmer_length(len(table)) - 1
        if declared_order > order:
            raise InputError(
                f"{path}: it declares order {declared_order}, but ends at order {order}"
            )
    return parse_gc_bin_comments(path, text, table)


def _split_data_lines(path: PathLike, text: str) -> list[_DataLine]:
    data_lines = []
    section = ""
    text = text.replace("\ufeff", "")  # Concatenated files have inner byte-order marks.
    for line_number, line in enumerate(text.split("\n"), 1):
        data, _, comment = line.replace('"', "").partition("#")
        if fields := split_numeric_row(data.strip(" \t,;")):
            data_lines.append(_DataLine(path, line_number, section, fields))
        elif match := re.match(r"\s*(\w+)", comment):
            section = match[1].lower()
    return data_lines


def _parse_probabilities(line: _DataLine, fields: list[str], description: str) -> list[float]:
    """Convert `fields` to positive probabilities. `description` names one outcome in errors."""
    try:
        probabilities = [float(field) for field in fields]
    except ValueError:
        raise line.make_error(f"{' '.join(fields)[:40]!r} is not numeric") from None
    for probability in probabilities:
        if not 0 < probability <= 1 + SUM_TOLERANCE:
            raise line.make_error(
                f"{description} has probability {probability:g}, expected above 0 and at most 1"
            )
    return probabilities


def _check_total(line: _DataLine, total: float, description: str) -> None:
    if abs(total - 1) > SUM_TOLERANCE:
        raise line.make_error(f"{description} sum to {total:.4g}, expected 1")


def _check_order_at(line: _DataLine, order: int) -> None:
    with add_error_context(line.location):
        check_order(order)


def _parse_meme(lines: list[_DataLine]) -> FrequencyTable:
    """Parse lines of a k-mer and its frequency. The longest k-mers define the chain."""
    table_by_length: dict[int, FrequencyTable] = {}
    last_line_by_length: dict[int, _DataLine] = {}
    for line in lines:
        kmer = line.fields[0].upper()
        if len(line.fields) != 2 or kmer.strip("ACGTU"):
            raise line.make_error(
                f"found {' '.join(line.fields)[:40]!r}, "
                "expected a background's DNA k-mer and its frequency"
            )
        length = len(kmer)
        if length not in table_by_length:
            _check_order_at(line, length - 1)
            table_by_length[length] = np.zeros(4**length)
        table = table_by_length[length]
        code = int(kmer.translate(_BASES_TO_DIGITS), 4)
        if table[code]:
            raise line.make_error(f"the k-mer {kmer} is listed twice")
        (table[code],) = _parse_probabilities(line, line.fields[1:], f"the k-mer {kmer}")
        last_line_by_length[length] = line

    for length, table in table_by_length.items():
        last_line = last_line_by_length[length]
        if not table.all():
            missing_kmer = decode_kmers(enumerate_kmers(length))[table.argmin()]
            raise last_line.make_error(
                f"the background has only {np.count_nonzero(table)} of the {len(table)} k-mers "
                f"of length {length}: {missing_kmer} is missing"
            )
        _check_total(last_line, table.sum(), f"the frequencies of the k-mers of length {length}")
    return table_by_length[max(table_by_length)]


def _parse_bamm(lines: list[_DataLine]) -> FrequencyTable:
    """Parse one line per order, of conditional (`.hbcp`) or joint (`.hbp`) probabilities."""
    table = np.ones(1)
    for order, line in enumerate(lines):
        context_count = len(table)
        if len(line.fields) != 4 * context_count:
            raise line.make_error(
                f"found {len(line.fields)} numbers, expected {4 * context_count} "
                f"for order {order} of a BaMM background"
            )
        _check_order_at(line, order)
        rows = np.reshape(_parse_probabilities(line, line.fields, "a k-mer"), (-1, 4))
        # BaMM's smoothing leaves the conditionals slightly unnormalized, and its joint
        # probabilities inherit that, so the closer of the two interpretations is checked.
        total = rows.sum()
        mean_row_total = total / context_count
        is_joint = abs(total - 1) < abs(mean_row_total - 1)
        _check_total(line, total if is_joint else mean_row_total, "the probabilities")
        table = (table[:, None] * rows / rows.sum(axis=1, keepdims=True)).ravel()
    return table


def _parse_inclusive(lines: list[_DataLine]) -> FrequencyTable:
    """Return the stationary distribution of the transition matrix.

    The context frequencies in the file are only counted, because they have few digits.
    """
    transition_lines = [line for line in lines if line.section == "transition"]
    context_count = sum(len(line.fields) for line in lines if line.section == "oligo")
    order = infer_kmer_length(len(transition_lines))
    _check_order_at(lines[-1], order)
    has_expected_contexts = context_count == 4**order if order else context_count <= 4
    if len(transition_lines) != 4**order or not has_expected_contexts:
        raise lines[-1].make_error(
            f"the background is incomplete: it has {len(transition_lines)} rows of transitions "
            f"for {context_count} contexts"
        )

    rows = []
    for line in transition_lines:
        if len(line.fields) != 4:
            raise line.make_error(f"found {len(line.fields)} numbers, expected 4")
        row = _parse_probabilities(line, line.fields, "a base")
        _check_total(line, sum(row), "the probabilities")
        rows.append(row)
    transitions = np.array(rows)
    transitions /= transitions.sum(axis=1, keepdims=True)

    table = transitions / len(transitions)
    if order > 0:
        for _ in range(_POWER_ITERATIONS):
            context_frequencies = table.reshape(4, -1).sum(axis=0)
            table = context_frequencies[:, None] * transitions
    return table.ravel()
