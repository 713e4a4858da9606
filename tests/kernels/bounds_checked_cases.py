"""Tests that need NUMBA_BOUNDSCHECK=1. Only test_backends.py runs them, by naming this file."""

import numpy as np
import pytest

import fastscan
from fastscan.kernels.runtime.simd import LANES, TABLE_SIZE
from tests.support.scan_fixtures import UNIFORM, make_consensus_motif
from tests.support.simd_kernel import SCALAR_COUNT, VECTOR_COUNT, apply_intrinsics

ARGUMENT_SIZES = {
    "left_bytes": LANES,
    "right_bytes": LANES,
    "table": TABLE_SIZE,
    "vectors": VECTOR_COUNT * LANES,
}

# These execute the kernels that the other tests of the bounds-checked run do not reach.
COMMANDS = [
    "positions {examples}/motifs.jaspar {examples}/peaks.fa --merge-overlaps",
    "cluster {examples}/motifs.jaspar",
    "evaluate {examples}/model.json {examples}/peaks.fa --control {examples}/promoters.fa.gz",
    "scan {examples}/motifs.jaspar {examples}/genome.fa --regions {examples}/regions.bed",
    "matrix {examples}/motifs.jaspar {examples}/peaks.fa",
    "calibrate {examples}/motifs.jaspar {examples}/peaks.fa",
    "enrich {examples}/motifs.jaspar {examples}/peaks.fa",
    "variants {examples}/motifs.jaspar {examples}/genome.fa {examples}/variants.vcf",
    "pvalues {examples}/model.json -p 0.5 -p 1e-4 --method exact",
    "pvalues {examples}/model.json -p 1e-4 --method importance --samples 3000",
    "pvalues {examples}/model.json -p 1e-4 --method compound --samples 3000",
    "pvalues {examples}/model.json -p 1e-2 --method naive --samples 3000",
    "sample uniform -n 12 -l 130 --plant {examples}/model.json",
    "learn {examples}/sites.txt --kind tree-mixture",
    "learn --unaligned {examples}/peaks.fa --kind pssm",
    "dependencies {examples}/sites.txt",
]


@pytest.mark.parametrize("truncated_argument", ARGUMENT_SIZES)
def test_vector_access_one_byte_out_of_bounds_raises(truncated_argument):
    arrays = {name: np.zeros(size, np.uint8) for name, size in ARGUMENT_SIZES.items()}
    scalars = np.empty(SCALAR_COUNT, np.int64)
    apply_intrinsics(*arrays.values(), scalars)
    arrays[truncated_argument] = arrays[truncated_argument][:-1]
    with pytest.raises(IndexError):
        apply_intrinsics(*arrays.values(), scalars)


@pytest.mark.parametrize("command", COMMANDS)
def test_command_stays_in_bounds(cli, examples, command):
    result = cli(*(argument.format(examples=examples) for argument in command.split()))
    assert result.status == 0, result.err


def test_hit_columns_stay_in_bounds():
    scanner = fastscan.Scanner(make_consensus_motif("GATTACAG"), UNIFORM)
    hits = scanner.scan({"a": "GATTACAGCTGTAATC"}, [("a", 0, 8), ("a", 0, 16)])
    assert hits.site.tolist() == hits[::-1].site.tolist() == ["GATTACAG"] * 3
