import gzip

import numpy as np
import pytest

from fastscan import Background, InputError, LimitError
from tests.support.background_samples import (
    BACKGROUND_SAMPLES,
    BAMM_BACKGROUND,
    FROZEN_BACKGROUND_PATH,
    INCLUSIVE_BACKGROUND,
    MEME_BACKGROUND,
    PAIR_FREQUENCIES,
    TRANSITIONS,
)
from tests.support.motif_samples import format_rows


@pytest.fixture
def read_background(tmp_path):
    """A function that saves a text as the gzip-compressed file dna.bg and reads it."""

    def read_from_text(text):
        path = tmp_path / "dna.bg"
        path.write_bytes(gzip.compress(text.encode()))
        return Background.read(path)

    return read_from_text


def replace_cg_line(replacement):
    return MEME_BACKGROUND.replace("CG 0.015625\n", replacement)


@pytest.mark.parametrize("dialect", BACKGROUND_SAMPLES)
def test_every_dialect_gives_the_same_chain(read_background, dialect):
    background = read_background(BACKGROUND_SAMPLES[dialect])
    np.testing.assert_allclose(background.frequencies(2), PAIR_FREQUENCIES.ravel())


def test_output_equals_frozen_file(tmp_path, capfd):
    background = Background.read(FROZEN_BACKGROUND_PATH)
    assert background.log2_prob("AAA").tolist() == pytest.approx([np.log2(0.125 * 0.4)])
    background.write(tmp_path / "copy.bg")
    background.write("-")
    assert (tmp_path / "copy.bg").read_text() == MEME_BACKGROUND
    assert capfd.readouterr().out == MEME_BACKGROUND


@pytest.mark.parametrize("gamma_shape", [0.01, 5])
@pytest.mark.parametrize("order", range(6))
def test_round_trip_is_exact(tmp_path, order, gamma_shape):
    counts = np.random.default_rng(order).gamma(gamma_shape, 1e9, 4 ** (order + 1))
    background = Background.from_counts(counts)
    background.write(tmp_path / "dna.bg")
    restored = Background.read(tmp_path / "dna.bg")
    for length in range(order + 2):
        assert (restored.frequencies(length) == background.frequencies(length)).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        (">chr1\nACGT\n", "fits one to a FASTA file"),
        (replace_cg_line(""), "line 22: .*15 of the 16 k-mers .*CG is missing"),
        (replace_cg_line("CG 0\n"), "line 14: the k-mer CG has probability 0"),
        (replace_cg_line("CG nan\n"), "line 14: the k-mer CG has probability nan"),
        (replace_cg_line("CG 0,015625\n"), "line 14: '0,015625' is not"),
        (replace_cg_line("CC 0.015625\n"), "line 14: the k-mer CC is listed twice"),
        (replace_cg_line("CG 0.5\n"), "line 23: .*sum to 1.484"),
        (
            MEME_BACKGROUND.replace("C 0.1875", "D 0.1875"),
            "line 4: found 'D 0.1875', expected .*DNA k-mer",
        ),
        (MEME_BACKGROUND.replace("# 1-order", "# 2-order"), "order 2, but .* order 1"),
        (BAMM_BACKGROUND.replace("K = 1", "K = 2"), "order 2, but .* order 1"),
        (BAMM_BACKGROUND.replace(" 0.125\n", "\n"), "line 4: found 15 numbers, expected 16"),
        (format_rows(TRANSITIONS), "line 2: found 4 numbers, expected 16"),
        (INCLUSIVE_BACKGROUND.rstrip().rpartition("\n")[0], "incomplete"),
        (INCLUSIVE_BACKGROUND.partition("#transition")[0], "incomplete"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_file_raises_with_location(read_background, text, message):
    with pytest.raises(InputError, match=f"dna.bg.*{message}"):
        read_background(text)


def test_order_and_size_limits_are_enforced(read_background):
    with pytest.raises(LimitError, match="order is 6, expected 0 to 5"):
        read_background("AAAAAAA 0.1\n")
    with pytest.raises(LimitError, match="10,000,000 bytes"):
        read_background("A 0.25\n" * 2_000_000)
