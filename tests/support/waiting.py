"""Wait for other threads and processes."""

import time

TIMEOUT_SECONDS = 120  # After this long, a test is considered to hang.


def wait_until(condition):
    """Poll until `condition()` is true, and fail after `TIMEOUT_SECONDS`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
