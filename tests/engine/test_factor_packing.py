"""The packing of factors into blocks, and of blocks into runs of bases."""

import pytest

from fastscan import LimitError
from fastscan.engine.factor_packing import BaseRun, assign_blocks, check_table_size, pack_factors


def test_scattered_factors_are_assigned_before_single_positions():
    blocks, block_indices = assign_blocks(((0,), (1,), (2,), (3,), (0, 5)), 3)
    assert blocks == ((0, 1, 5), (2, 3))
    assert block_indices == [0, 0, 1, 1, 0]


def test_runs_end_at_gaps_and_at_the_maximum_length():
    scopes = ((0, 1, 2, 3, 4, 8),)
    assert pack_factors((scopes,)).runs == [BaseRun(4, 5, 0, False), BaseRun(8, 1, 0, True)]
    assert pack_factors((scopes,), max_run_length=4).runs == [
        BaseRun(3, 4, 0, False),
        BaseRun(4, 1, 0, False),
        BaseRun(8, 1, 0, True),
    ]


def test_table_beyond_32_bit_offsets_raises():
    check_table_size(2**31 - 1)
    with pytest.raises(LimitError, match="2,147,483,647"):
        check_table_size(2**31)
