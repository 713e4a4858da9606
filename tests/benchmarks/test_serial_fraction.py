"""The measurement of serial fractions, on work whose serial fraction is known."""

import pytest

from benchmarks.support.serial_fraction import SerialMeter, measure_known_case, project_speedup


def test_serial_time_is_attributed_to_the_main_thread_the_gil_and_locks():
    with SerialMeter() as meter:
        profile = measure_known_case(meter, main_fraction=0.1, gil_fraction=0.2, lock_fraction=0.4)
    seconds = [profile.main_seconds, profile.gil_seconds, profile.lock_seconds]
    fractions = [part / profile.total_seconds for part in seconds]
    assert fractions == pytest.approx([0.1, 0.2, 0.4], abs=0.04)


def test_projection_follows_amdahls_law():
    assert project_speedup(0.04, 32) == pytest.approx(14.29, abs=0.01)
