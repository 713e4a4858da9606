"""Truncated, concatenated or incorrectly exported files must not be read as different motifs."""

import numpy as np
import pytest

from fastscan import FastscanWarning, InputError
from tests.support.motif_samples import format_rows

CONSENSUS = "GATTACAG"
COUNTS = np.array([[97 if base == consensus else 1 for base in "ACGT"] for consensus in CONSENSUS])
ROWS = format_rows(COUNTS)
NUMBERED_ROWS = format_rows(COUNTS, prefix="{number} ")
LABELED_ROWS = format_rows(COUNTS.T, prefix="{base} ")
PROBABILITY_ROWS = format_rows(COUNTS / 100)


def format_transfac(motif_id):
    return f"AC {motif_id}\nXX\nID name\nXX\nP0 A C G T\n{NUMBERED_ROWS}XX\n//\n"


def drop_last_lines(text, line_count):
    return "".join(text.splitlines(keepends=True)[:-line_count])


def summarize_motifs(motifs):
    return [(motif.id, motif.consensus) for motif in motifs]


@pytest.mark.parametrize("line_count", range(2, 10))
@pytest.mark.parametrize("prefix", ["", format_transfac("a")], ids=["first", "second"])
def test_transfac_truncated_between_lines_raises(read_content, prefix, line_count):
    with pytest.raises(InputError, match=r"line \d+: motif b: .*truncated"):
        read_content(prefix + drop_last_lines(format_transfac("b"), line_count))


def test_titled_matrix_may_start_with_consecutive_counts(read_content):
    assert summarize_motifs(read_content(f">a\n1 2 3 4\n{ROWS}")) == [("a", "T" + CONSENSUS)]


def test_homer_truncated_between_lines_warns(read_content):
    text = f">{CONSENSUS}\tname\t5.5\n{PROBABILITY_ROWS}"
    assert summarize_motifs(read_content(text)) == [("name", CONSENSUS)]
    with pytest.warns(FastscanWarning, match="motif name: .*truncated"):
        read_content(drop_last_lines(text, 1))


@pytest.mark.parametrize(
    ("text", "expected_ids"),
    [
        (drop_last_lines(format_transfac("a"), 1), ["a"]),
        (f"ID a\nP0 A C G T\n{NUMBERED_ROWS}", ["a"]),
        (format_transfac("a").rstrip() + format_transfac("b"), ["a", "b"]),
        (f"\ufeff>a\n{ROWS}\ufeff>b\n{ROWS}", ["a", "b"]),
        (f">a\n{ROWS}//\n{ROWS}", ["a", "motifs_2"]),
        (" ".join(f'"V{number}"' for number in range(1, 9)) + f"\n{LABELED_ROWS}", ["motifs"]),
        (f">GATA GATA1 0.95\n{LABELED_ROWS}", ["GATA"]),
    ],
)
def test_complete_motifs_keep_their_rows_and_ids(read_content, text, expected_ids):
    expected = [(motif_id, CONSENSUS) for motif_id in expected_ids]
    assert summarize_motifs(read_content(text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2,3\n" + format_rows(COUNTS, ","), "line 1: .*numbering"),
        (format_rows(COUNTS[:4], prefix="{number} "), "numbering"),
        (
            f"MOTIF a\nletter-probability matrix:\n{PROBABILITY_ROWS}NA NA NA NA\n1 0 0 0\n",
            "line 11: motif a: 'NA' is not a number",
        ),
    ],
)
def test_numbering_or_missing_row_raises(read_content, text, message):
    with pytest.raises(InputError, match=message):
        read_content(text)
