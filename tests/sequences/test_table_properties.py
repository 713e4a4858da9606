"""A corrupted BED, GTF, GFF3 or VCF file is read or raises a one-line `InputError`."""

import random

import pytest

from fastscan import read_promoters, read_regions
from fastscan.sequences.variants import read_variants
from tests.sequences.test_annotation_providers import PROVIDERS, format_rows
from tests.sequences.test_region_dialects import DIALECTS
from tests.support.reference_sequences import FUZZ_ROUND_COUNT, get_result_or_none, mutate_bytes
from tests.support.sequence_samples import (
    ANNOTATION_DIALECTS,
    BED_DIALECTS,
    VCF,
    VCF_GENOME,
    fetch_regions,
)

pytestmark = pytest.mark.filterwarnings("ignore::fastscan.errors.FastscanWarning")

SAMPLES_AND_READERS = {
    "bed": (BED_DIALECTS.values(), lambda path: fetch_regions(read_regions(path))),
    "peak tables": (DIALECTS, lambda path: fetch_regions(read_regions(path, upstream=20))),
    "providers": (
        [format_rows(rows.splitlines()) for rows, _, _ in PROVIDERS.values()],
        lambda path: read_promoters(path, feature="transcript"),
    ),
    "annotation": (
        [content for _, content in ANNOTATION_DIALECTS.values()],
        lambda path: fetch_regions(read_promoters(path, 50, 5, skip_invalid=True)),
    ),
    "vcf": ([VCF], lambda path: list(read_variants(path, VCF_GENOME, 4, skip_invalid=True))),
}


@pytest.mark.parametrize("file_format", SAMPLES_AND_READERS)
def test_mutated_table_raises_only_input_errors(write_file, file_format):
    samples, read_table = SAMPLES_AND_READERS[file_format]
    text_samples = [sample.encode() for sample in samples if isinstance(sample, str)]
    rng = random.Random(0)
    invalid_count = 0
    for _ in range(FUZZ_ROUND_COUNT):
        path = write_file(mutate_bytes(rng.choice(text_samples), rng))
        if get_result_or_none(read_table, path) is None:
            invalid_count += 1
    assert 0.1 < invalid_count / FUZZ_ROUND_COUNT < 0.95
