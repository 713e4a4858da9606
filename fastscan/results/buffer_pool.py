"""Reuse text buffers, because newly allocated memory costs page faults."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray


class BufferPool:
    """Byte buffers that any thread may acquire and release."""

    def __init__(self) -> None:
        self._buffers: list[NDArray[np.uint8]] = []

    def acquire(self, capacity: int) -> NDArray[np.uint8]:
        """Return a buffer of at least `capacity` bytes."""
        with suppress(IndexError):  # Testing for an empty list first would be a race.
            buffer = self._buffers.pop()
            if len(buffer) >= capacity:
                return buffer
        # The extra capacity suits later requests, and costs nothing until it is written.
        return np.empty(capacity + capacity // 2, np.uint8)

    def release(self, text: memoryview) -> None:
        """Take back the buffer under `text`, unless `text` is a view of a `bytes` object."""
        if isinstance(text.obj, np.ndarray):
            self._buffers.append(text.obj)
