"""A matrix that pandas, polars, R or NumPy wrote or holds is read back equal, or is refused."""

import csv
import io
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastscan import InputError, Motif, read_motifs
from fastscan.learning import read_sites
from fastscan.models.kmers import decode_kmers
from tests.support.motif_samples import COUNTS, format_rows

EXAMPLE_COUNT = 250


def make_random_matrix(rng):
    width = rng.choice([1, 2, 3, 4, 4, 5, 8, 11, 15, 16, 17])
    probabilities = rng.dirichlet([0.5] * 4, width)
    match rng.integers(4):
        case 0:
            return probabilities
        case 1:
            return np.log2(4 * probabilities + 0.01)
        case 2:
            return rng.multinomial(rng.choice([6, 10, 50, 5000]), probabilities)
    return rng.multinomial(rng.integers(5, 30, width), probabilities)


def make_random_frame(matrix, rng, *, has_base_names):
    """Label `matrix`, transpose it or not, and shuffle its labeled columns."""
    template = rng.choice(["{}", "pos{}", "V{}"])
    first_number = rng.integers(2) if template != "{}" or has_base_names else 0
    positions = [template.format(first_number + index) for index in range(len(matrix))]
    frame = pd.DataFrame(matrix, positions, list("ACGT") if has_base_names else None)
    if rng.integers(2):
        frame = frame.T
        if has_base_names:
            frame = frame.iloc[rng.permutation(4)]
    return frame.iloc[:, rng.permutation(frame.shape[1])]


def format_with_pandas(matrix, rng):
    has_base_names = rng.random() < 0.6
    frame = make_random_frame(matrix, rng, has_base_names=has_base_names)
    has_index = bool(rng.integers(2)) or "A" in frame.index
    return frame.to_csv(sep=rng.choice([",", "\t", ";"]), index=has_index)


def format_with_r(matrix, rng):
    """Follow write.csv, or write.table, whose header has no field for the row names."""
    frame = make_random_frame(matrix, rng, has_base_names=True)
    delimiter = rng.choice([",", "\t", " "])
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["", *frame.columns] if delimiter == "," else frame.columns)
    writer.writerows(frame.itertuples())
    return stream.getvalue()


def format_with_numpy(matrix, rng):
    delimiter = rng.choice([",", "\t", " "])
    order = rng.permutation(4) if rng.integers(2) else np.arange(4)
    header = delimiter.join(np.array(list("ACGT"))[order]) if (order != range(4)).any() else ""
    values = matrix[:, order].T if rng.integers(2) else matrix[:, order]
    stream = io.StringIO()
    np.savetxt(stream, values, delimiter=delimiter, header=header)
    return stream.getvalue()


def format_without_header(matrix, rng):
    frame = pd.DataFrame(matrix.T if rng.integers(2) else matrix)
    return frame.to_csv(header=False, index=len(matrix) > 4 and bool(rng.integers(2)))


def assert_has_values(motif, matrix, context):
    assert motif.width == len(matrix), context
    if matrix.min() < 0:
        assert motif.is_weights, context
        assert np.allclose(motif.components[0].values, matrix.ravel()), context
    else:
        frequencies = motif.counts / motif.counts.sum(axis=1, keepdims=True)
        assert np.allclose(frequencies, matrix / matrix.sum(axis=1, keepdims=True)), context


@pytest.mark.parametrize(
    "format_matrix", [format_with_pandas, format_with_r, format_with_numpy, format_without_header]
)
def test_written_matrix_is_read_back_equal_or_refused(read_content, format_matrix):
    rng = np.random.default_rng(0)
    outcomes = Counter()
    for _ in range(EXAMPLE_COUNT):
        matrix = make_random_matrix(rng)
        text = format_matrix(matrix, rng)
        try:
            (motif,) = read_content(text)
        except InputError:
            outcomes["refused"] += 1
        else:
            assert_has_values(motif, matrix, text)
            outcomes["read"] += 1
    assert outcomes["read"] > 0.6 * EXAMPLE_COUNT


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_labeled_data_frame_is_read_by_name(library):
    rng = np.random.default_rng(1)
    for _ in range(EXAMPLE_COUNT // 5):
        matrix = rng.multinomial(50, rng.dirichlet([0.5] * 4, rng.choice([1, 4, 9, 16])))
        frame = make_random_frame(matrix, rng, has_base_names=True)
        if library == "polars":
            frame = pl.from_pandas(frame.rename_axis("base").reset_index())
        assert Motif.from_counts(frame).counts.tolist() == matrix.tolist()
        assert read_motifs(frame)[0].counts.tolist() == matrix.tolist()
        assert Motif.from_weights(frame).components[0].values.tolist() == matrix.ravel().tolist()


def test_long_table_has_one_motif_per_id(read_content):
    frame = pd.DataFrame(np.vstack([COUNTS, COUNTS[:3]]), columns=list("ACGT"))
    frame["pos"] = [1, 2, 3, 4, 5, 1, 2, 3]
    frame["motif"] = ["first"] * 5 + ["second"] * 3
    for motifs in (read_motifs(frame), read_content(frame.to_csv())):
        assert [(motif.id, motif.width) for motif in motifs] == [("first", 5), ("second", 3)]
    with pytest.raises(InputError, match="numbered 1, expected consecutive"):
        read_content(frame.drop(columns="motif").to_csv())


def test_descriptive_base_names_are_understood_and_others_refused(read_content):
    frame = pd.DataFrame(COUNTS[:, ::-1])
    for names in (
        "pT pG pC pA",
        "T_count G_count C_count A_count",
        "thymine guanine cytosine adenine",
    ):
        (motif,) = read_content(frame.to_csv(header=names.split(), index=False))
        assert motif.counts.tolist() == COUNTS.tolist()
    with pytest.raises(InputError, match="looks like a header"):
        read_content(frame.to_csv(header=["Thy", "Gua", "Cyt", "Ade"], index=False))
    with pytest.raises(InputError, match="looks like a header"):
        read_content(frame[[0, 1, 2]].to_csv(header=["A", "C", "G"]))


@pytest.mark.parametrize("library", [pd, pl])
def test_sites_in_a_data_frame_are_read_by_name(library):
    sites = read_sites(library.DataFrame({"Read count": [2, 5], "Site": ["ACG", "TTT"]}))
    assert (decode_kmers(sites.kmers), sites.weights.tolist()) == (["ACG", "TTT"], [2, 5])
    with pytest.raises(InputError, match="columns are named first, expected 'site'"):
        read_sites(library.DataFrame({"first": ["ACG"]}))


@pytest.mark.parametrize("title", ["GATA1", "GATA1 human", "GATA1 in human"])
def test_title_with_numbers_is_not_a_header(read_content, title):
    for rows in (format_rows(COUNTS), format_rows(COUNTS.T, prefix="{base} ")):
        (motif,) = read_content(f"{title}\n{rows}")
        assert (motif.id, motif.counts.tolist()) == (title.split()[0], COUNTS.tolist())


def test_header_may_omit_the_position_and_the_consensus(read_content):
    (motif,) = read_content("A C G T\n" + format_rows(COUNTS, " ", "{number} ", " N"))
    assert motif.counts.tolist() == COUNTS.tolist()
