"""The kernel that reads byte ranges of a file."""

import numpy as np
import pytest

from fastscan.sequences.fasta.byte_source import ByteSource
from fastscan.sequences.fasta.range_readers import UncompressedRangeReader


@pytest.mark.parametrize("last_stop", [256, 300], ids=["inside", "beyond the end"])
def test_ranges_equal_slices_of_the_content(tmp_path, last_stop):
    content = bytes(range(256))
    (tmp_path / "file").write_bytes(content)
    bounds = np.sort(np.random.default_rng(0).integers(257, size=(30, 2))).tolist()
    ranges = [*map(tuple, bounds), (7, 7), (250, last_stop)]
    reader = UncompressedRangeReader(ByteSource(tmp_path / "file"))
    assert reader.read_ranges(ranges) == b"".join(content[start:stop] for start, stop in ranges)
