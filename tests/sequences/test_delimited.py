"""Delimiter detection and row splitting."""

import pytest

from fastscan.sequences.delimited import (
    detect_delimiter,
    split_coordinate_row,
    split_numeric_row,
    split_row,
)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a b\tc,d;e", ["a b", "c,d;e"]),
        ("a b, c;d", ["a b", "c;d"]),
        ("a;;b", ["a", "", "b"]),
        (' "a"  b ', ["a", "b"]),
        ('"a,b", "c ""d"""', ["a,b", 'c "d"']),
        ('"a\tb"\tc', ["a\tb", "c"]),
    ],
)
def test_row_is_split_at_the_detected_delimiter(line, expected):
    assert split_row(line, detect_delimiter(line)) == expected


def test_row_without_the_delimiter_is_split_at_whitespace():
    assert split_row("a b", ",") == ["a", "b"]


def test_field_over_the_csv_limit_is_split():
    field = "A" * 200_000
    assert split_row(f'"{field}",1', ",") == [field, "1"]


@pytest.mark.parametrize("delimiter", ["\t", " ", ";"])
def test_later_columns_do_not_decide_a_coordinate_rows_delimiter(delimiter):
    fields = ["chr1", "5", "9", "255,0,0"]
    assert split_coordinate_row(delimiter.join(fields)) == fields


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("1,2,3", ["1", "2", "3"]),
        ("1, 2, 3", ["1", "2", "3"]),
        ("1;2\t3", ["1", "2", "3"]),
        ("0,5 0,5", ["0,5", "0,5"]),
        ("0,5;0,5", ["0,5", "0,5"]),
    ],
)
def test_decimal_commas_are_not_delimiters(line, expected):
    assert split_numeric_row(line) == expected
