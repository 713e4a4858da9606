"""Time each kernel on the example data: `pytest benchmarks`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import fastscan
from benchmarks.support import internals
from benchmarks.support.datasets import EXAMPLES_DIRECTORY
from benchmarks.support.sequences import read_sequences

MOTIFS = fastscan.read_motifs(EXAMPLES_DIRECTORY / "motifs.jaspar")
[TREE] = fastscan.read_motifs(EXAMPLES_DIRECTORY / "model.json")
SEQUENCES = read_sequences(EXAMPLES_DIRECTORY / "genome.fa")

pytestmark = pytest.mark.filterwarnings("ignore::fastscan.errors.FastscanWarning")


def fit_background(order: int) -> fastscan.Background:
    return fastscan.Background.fit(SEQUENCES, order)


def run_after_warmup[Result](
    benchmark: BenchmarkFixture, function: Callable[..., Result], *arguments: Any, **options: Any
) -> Result:
    function(*arguments, **options)  # Compiles the kernels, or loads them from the cache.
    return benchmark(function, *arguments, **options)


@pytest.mark.benchmark(group="encode, prefilter and rescore 300 kb")
@pytest.mark.parametrize("order", [0, 3, 5])
@pytest.mark.parametrize(
    ("motifs", "pvalue"),
    [(MOTIFS[:1], 1e-4), ([TREE], 1e-4), (MOTIFS, 1e-4), (MOTIFS, 1e-2)],
    ids=["pssm", "tree", "20 pssms", "20 pssms, many hits"],
)
def test_scan(
    benchmark: BenchmarkFixture, motifs: list[fastscan.Motif], pvalue: float, order: int
) -> None:
    scanner = fastscan.Scanner(motifs, fit_background(order), pvalue=pvalue, threads=1)
    hits = run_after_warmup(benchmark, scanner.scan, SEQUENCES)
    assert len(hits) > 0


@pytest.mark.benchmark(group="compute the threshold at 1e-4 of a model of width 15")
@pytest.mark.parametrize("order", [0, 3])
@pytest.mark.parametrize("method", ["exact", "importance"])
@pytest.mark.parametrize("motif", [MOTIFS[0], TREE], ids=["pssm", "tree"])
def test_compute_threshold(
    benchmark: BenchmarkFixture, motif: fastscan.Motif, method: internals.Method, order: int
) -> None:
    background = fit_background(order)

    def compute_threshold() -> float:
        return fastscan.score_distribution(motif, background, method).threshold(1e-4)

    assert np.isfinite(run_after_warmup(benchmark, compute_threshold))


@pytest.mark.benchmark(group="format 100,000 numbers")
@pytest.mark.parametrize("notation", ["integer", "fixed", "scientific"])
def test_format_numbers(benchmark: BenchmarkFixture, notation: str) -> None:
    values = np.random.default_rng(0).random(100_000)
    text = run_after_warmup(benchmark, internals.make_number_formatter(values, notation))
    assert bytes(text).count(b"\n") == len(values)


@pytest.mark.benchmark(group="fit a background to 300 kb")
@pytest.mark.parametrize("order", [0, 3, 5])
def test_fit_background(benchmark: BenchmarkFixture, order: int) -> None:
    background = run_after_warmup(benchmark, fastscan.Background.fit, SEQUENCES, order, threads=1)
    assert background.order == order


@pytest.mark.benchmark(group="sample 100,000 15-mers")
def test_sample_background(benchmark: BenchmarkFixture) -> None:
    kmers = run_after_warmup(benchmark, fit_background(3).sample, 100_000, 15)
    assert kmers.shape == (100_000, 15)


@pytest.mark.benchmark(group="sample 100,000 15-mers")
def test_sample_tree(benchmark: BenchmarkFixture) -> None:
    kmers = run_after_warmup(benchmark, TREE.sample, 100_000)
    assert kmers.shape == (100_000, 15)
