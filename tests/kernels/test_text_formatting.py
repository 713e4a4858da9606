"""The text kernels, compared with Python's formatting."""

import math
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastscan
from fastscan.kernels.fasta_formatting import format_fasta, get_fasta_capacity
from fastscan.kernels.number_formatting import MAX_DECIMALS
from fastscan.kernels.text_formatting import PADDING, format_count_rows
from fastscan.results.buffer_pool import BufferPool
from fastscan.results.sites import decode_sites
from fastscan.results.text_lines import (
    FloatField,
    IntegerField,
    StringField,
    format_lines,
)
from fastscan.sequences.chunk import StringArray
from tests.support.hit_files import format_hit_rows, read_tsv


def format_field(field):
    """Return the text of each value in a numeric `field`."""
    return bytes(format_lines([field, "\n"], len(field.values))).decode().split("\n")[:-1]


def assert_integers_match_python(values):
    assert format_field(IntegerField(np.array(values, np.int64))) == list(map(str, values))


def assert_floats_match_python(values, decimals):
    values = np.array(values, float)
    expected_scientific = [format(value, f"z.{decimals}e") for value in values.tolist()]
    assert format_field(FloatField(values, decimals, is_scientific=True)) == expected_scientific
    expected_fixed = [
        format(value, f"z.{decimals}f") if abs(value) * 10**decimals < 1e15 else scientific
        for value, scientific in zip(values.tolist(), expected_scientific, strict=True)
    ]
    assert format_field(FloatField(values, decimals)) == expected_fixed


def add_neighbors(values):
    """Return each value, the two adjacent floats, and its negation."""
    return [
        neighbor
        for value in values
        for neighbor in (value, math.nextafter(value, 0), math.nextafter(value, math.inf), -value)
    ]


@given(st.lists(st.integers(-(2**63), 2**63 - 1)))
def test_integers_match_python(values):
    assert_integers_match_python(values)


def test_integers_of_every_length_match_python():
    magnitudes = [10**exponent + step for exponent in range(19) for step in (-1, 0, 1)]
    negatives = [-magnitude for magnitude in magnitudes]
    assert_integers_match_python([*magnitudes, *negatives, 2**63 - 1, -(2**63)])


@given(st.lists(st.floats()), st.integers(0, MAX_DECIMALS))
def test_floats_match_python(values, decimals):
    assert_floats_match_python(values, decimals)


@pytest.mark.parametrize("decimals", [0, 1, 3, 4, 8, 9, MAX_DECIMALS])
def test_extreme_floats_and_ties_match_python(decimals):
    rng = np.random.default_rng(decimals)
    near_powers_of_ten = [
        float(f"{mantissa}e{exponent}")
        for exponent in range(-324, 309)
        for mantissa in (1, 9.9995, 9.5)
    ]
    powers_of_two = [2.0**exponent for exponent in range(-1074, 1024)]
    mantissas = rng.integers(10**decimals, 10 ** (decimals + 1), 640).tolist()
    ties = [float(f"{mantissa}5e{exponent}") for exponent, mantissa in enumerate(mantissas, -335)]
    for exponent in (-decimals - 1, -1, 0, 2):
        ties += [float(f"{mantissa}5e{exponent}") for mantissa in mantissas]
    special_values = [0.0, math.inf, math.nan, sys.float_info.max, sys.float_info.min]
    edge_cases = add_neighbors([*near_powers_of_ten, *powers_of_two, *ties, *special_values])
    assert_floats_match_python(edge_cases, decimals)
    assert_floats_match_python(rng.integers(-(2**63), 2**63, 5000).view(float), decimals)
    assert_floats_match_python(rng.integers(-(2**22), 2**22, 5000) / 2**16, decimals)


def test_too_many_decimals_raise():
    with pytest.raises(ValueError, match="0 to 14"):
        format_field(FloatField(np.ones(1), MAX_DECIMALS + 1))


@given(st.text("ACGTUacgtu", min_size=1, max_size=120), st.integers(1, 70))
def test_sites_at_every_position_on_both_strands(dna, width):
    starts = np.arange(len(dna) - width + 1).repeat(2)
    is_minus = np.arange(len(starts)) % 2 == 1
    sequence = np.frombuffer(dna.encode(), np.uint8)
    expected = [dna[start : start + width].upper().replace("U", "T") for start in starts]
    complement = str.maketrans("ACGT", "TGCA")
    expected[1::2] = [site[::-1].translate(complement) for site in expected[1::2]]
    sites = decode_sites(sequence, starts, np.full(len(starts), width), is_minus)
    assert sites.tolist() == expected


@given(st.lists(st.text(max_size=9), min_size=1), st.integers(1, 90), st.text(max_size=3))
def test_strings_and_constants_are_copied(strings, repeat_count, constant):
    strings[0] *= repeat_count
    indices = np.arange(2 * len(strings)) * 7 % len(strings)
    field = StringField(StringArray.from_strings(strings), indices)
    text = format_lines([constant, field, constant, constant, field], len(indices))
    expected = [constant + strings[index] + 2 * constant + strings[index] for index in indices]
    assert bytes(text).decode() == "".join(expected)


@pytest.mark.parametrize(("capacity", "is_reused"), [(4, False), (4000, True)])
def test_pooled_buffer_is_reused_only_if_large_enough(capacity, is_reused):
    buffer = np.zeros(capacity, np.uint8)
    buffer_pool = BufferPool()
    buffer_pool.release(buffer.data)
    text = format_lines([IntegerField(np.arange(3)), ","], 3, buffer_pool=buffer_pool)
    assert text == b"0,1,2,"
    assert (text.obj is buffer) == is_reused


@pytest.mark.parametrize("pvalue", [1, 1e-3], ids=["dense", "compacted"])
def test_hit_columns_are_derived_from_the_rows(examples, tmp_path, pvalue):
    background = fastscan.Background.uniform()
    scanner = fastscan.Scanner(fastscan.read_motifs(examples / "model.json"), background, pvalue)
    (dna,) = background.sample(1, 5000)
    hits = scanner.scan({"empty": "", "a" * 300: dna, "masked": "N" * 30, "rna": "acgu" * 9})
    hits.write(tmp_path / "hits.tsv")
    assert len(hits) > 0
    assert read_tsv(tmp_path / "hits.tsv") == format_hit_rows(hits)


@given(st.lists(st.lists(st.integers(0, 2**31 - 1), min_size=2, max_size=2), min_size=1))
def test_count_rows_match_python(rows):
    labels = ["x" * index for index in range(len(rows))]
    lines = (",".join([label, *map(str, row)]) for label, row in zip(labels, rows, strict=True))
    expected = "".join(f"{line}\n" for line in lines).encode()
    output = np.empty(len(expected) + PADDING, np.uint8)
    counts = np.array(rows, np.int32)
    length = format_count_rows(counts, *StringArray.from_strings(labels), ord(","), output)
    assert output[:length].tobytes() == expected


@pytest.mark.parametrize("record_number", [1, 9, 10**8 - 1, 10**12])
def test_fasta_headers_are_numbered_consecutively(record_number):
    bases = np.array([0, 1, 2, 3], np.uint8)
    prefix = np.frombuffer(b">seq", np.uint8)
    output = np.empty(get_fasta_capacity(len(bases), 2, len(prefix)), np.uint8)
    length = format_fasta(bases, 2 * (record_number - 1), 2, prefix, output)
    expected = f">seq{record_number}\nAC\n>seq{record_number + 1}\nGT\n"
    assert output[:length].tobytes().decode() == expected
