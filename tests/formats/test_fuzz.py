"""Every parser must answer a mutated file with a valid model or with an `InputError`.

For a longer run: FUZZ_EXAMPLES=20000 pytest tests/formats/test_fuzz.py
"""

import os
import random
import re
from pathlib import Path

import numpy as np
import pytest

from fastscan import Background, InputError, read_motifs
from tests.support.background_samples import BACKGROUND_SAMPLES, BASE_FREQUENCIES
from tests.support.motif_samples import FROZEN_MODELS_PATH, SAMPLE_TEXTS
from tests.support.reference_models import enumerate_kmers

pytestmark = pytest.mark.filterwarnings("ignore::fastscan.FastscanWarning")

EXAMPLE_COUNT = int(os.environ.get("FUZZ_EXAMPLES", 100))
MIN_ACCEPTED_COUNT = 3
MAX_ENUMERATED_WIDTH = 6
MOTIF_TEXTS = SAMPLE_TEXTS | {"json": FROZEN_MODELS_PATH.read_text()}
CASE_TEXTS = {
    path.name: path.read_text()
    for path in sorted((Path(__file__).parent / "cases" / "motifs").iterdir())
    if path.stem in ("consensus-led", "extra-block", "index-column", "iupac", "r-write-csv")
}
FUZZED_TEXTS = (
    MOTIF_TEXTS
    | CASE_TEXTS
    | {
        "consensus table": "name\tconsensus\nEbox\tCANNTG\nAP1\tTGA[CG]TCA\nGATA\tWGATAR\n",
        "long table": "motif,pos,A,C,G,T\na,1,9,1,0,0\na,2,0,0,5,5\nb,1,1,1,1,7\nb,2,7,1,1,1\n",
        "json, version 2": """{"format": "fastscan-motifs", "version": 2, "motifs": [{"id": "M",
        "width": 1, "values": "weights", "counts": [[1, 2, 3, 4]], "homer_threshold": 1.5,
        "min_score": 0.5,
        "components": [{"factors": [{"positions": [0], "table": [1, 2, -9, 3]}]}]}]}
    """,
    }
)
REPLACEMENT_TOKENS = [
    *("", " ", "\n", "\n\n", "\t", ",", ";", ">", "#", "[", "]", "{", "}", '"', "=", "<", "/>"),
    *("0", "1", "-1", "4", "16", "0.5", "1e308", "-1e308", "1e-320", "9" * 400, "nan", "inf"),
    *("A", "T", "N", "MOTIF", "P0", "XX", "//", "null", "true", "[]", "{}", "é", "²", "٣", "\x1c"),
]
LINE_PATTERN = r"[^\n]*\n"
TOKEN_PATTERN = r"[\w.+-]+|\W"
MUTATIONS = ("truncate", "delete", "duplicate", "replace all", "replace", "replace")


def mutate_text(text, rng):
    """Apply one to four random edits to the lines or tokens of `text`."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        units = re.findall(rng.choice([LINE_PATTERN, TOKEN_PATTERN, TOKEN_PATTERN]), text) or [""]
        index = rng.randrange(len(units))
        match rng.choice(MUTATIONS):
            case "truncate":
                del units[index:]
            case "delete":
                del units[index]
            case "duplicate":
                units.insert(index, rng.choice(units))
            case "replace all":
                return text.replace(units[index], rng.choice(REPLACEMENT_TOKENS))
            case "replace":
                units[index] = rng.choice(REPLACEMENT_TOKENS)
        text = "".join(units)
    return text


def read_mutants(read_file, text, path):
    """Return the results of `read_file` for the mutants of `text` that it accepts.

    Checks the message of each rejection. Both outcomes must occur, so that neither these checks
    nor the caller's can pass vacuously.
    """
    rng = random.Random(text)
    results = []
    rejected_count = 0
    for attempt in range(10 * EXAMPLE_COUNT):
        if attempt >= EXAMPLE_COUNT and len(results) >= MIN_ACCEPTED_COUNT:
            break
        mutant = mutate_text(text, rng)
        if mutant == text:
            continue
        path.write_text(mutant)
        try:
            results.append(read_file(path))
        except InputError as error:
            rejected_count += 1
            message = str(error)
            assert message.startswith(str(path))
            assert "\n" not in message
            assert len(message) < len(str(path)) + 350
    assert len(results) >= MIN_ACCEPTED_COUNT, "too few mutants were accepted"
    assert rejected_count > 0, "no mutant was rejected"
    return results


def test_fuzzing_fails_if_reader_rejects_or_accepts_everything(tmp_path):
    def reject_file(path):
        raise InputError(f"{path}: rejected")

    with pytest.raises(AssertionError, match="too few mutants were accepted"):
        read_mutants(reject_file, MOTIF_TEXTS["jaspar"], tmp_path / "mutant")
    with pytest.raises(AssertionError, match="no mutant was rejected"):
        read_mutants(lambda path: [], MOTIF_TEXTS["jaspar"], tmp_path / "mutant")


@pytest.mark.parametrize("dialect", FUZZED_TEXTS)
def test_mutated_motif_file_gives_valid_motifs_or_input_error(tmp_path, dialect):
    for motifs in read_mutants(read_motifs, FUZZED_TEXTS[dialect], tmp_path / "mutant"):
        assert motifs
        for motif in motifs:
            assert np.isfinite(motif.model_score("A" * motif.width)).all()
            if not motif.is_weights and motif.width <= MAX_ENUMERATED_WIDTH:
                probabilities = np.exp2(motif.log2_prob(enumerate_kmers(motif.width)))
                assert probabilities.sum() == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("dialect", BACKGROUND_SAMPLES)
def test_mutated_background_gives_similar_chain_or_input_error(tmp_path, dialect):
    text = BACKGROUND_SAMPLES[dialect]
    for background in read_mutants(Background.read, text, tmp_path / "mutant"):
        assert background.frequencies(1).sum() == pytest.approx(1)
        # Only edits that keep the probabilities normalized are accepted, and those are small.
        np.testing.assert_allclose(background.frequencies(1), BASE_FREQUENCIES, atol=0.05)


def read_factor_values(path):
    return [motif.components[0].values.tolist() for motif in read_motifs(path)]


@pytest.mark.parametrize("dialect", sorted(MOTIF_TEXTS.keys() - {"sites", "alignace"}))
def test_corrupted_number_never_changes_motif_silently(tmp_path, dialect):
    text = MOTIF_TEXTS[dialect]
    path = tmp_path / "motifs"
    path.write_text(text)
    expected = read_factor_values(path)
    numbers = list(re.finditer(r"(?<![\w.=])\d[\d.]*(?![\w.])", text))
    rejected_count = 0
    for number in random.Random(0).sample(numbers, min(len(numbers), EXAMPLE_COUNT // 4)):
        for corrupted in (f"{number[0]}x", f"x{number[0]}", "NA", "#DIV/0!"):
            path.write_text(text[: number.start()] + corrupted + text[number.end() :])
            try:
                actual = read_factor_values(path)
            except InputError:
                rejected_count += 1
            else:
                assert actual == expected, corrupted
    assert rejected_count > 0, "no number of the matrix was corrupted"


@pytest.mark.parametrize(
    "repeat_unit", ["1", "1 ", "1,", ".", " ", ">", ">A\n", "A", "ID x\n", "[", "x ="]
)
@pytest.mark.parametrize("prefix", ["", ">A ", "MEME version 4\nMOTIF ", "XX\n", "{", "1 2 3 4\n"])
def test_long_repeats_are_rejected_without_backtracking(read_content, prefix, repeat_unit):
    """A pattern that backtracks would take hours here."""
    with pytest.raises(InputError):
        read_content(f"{prefix}{repeat_unit * 50_000}z\n1 2 3\n")
