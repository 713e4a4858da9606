"""Write the encoded blocks of a table in order."""

from collections.abc import Callable, Iterable
from contextlib import closing

from fastscan.io.output import OutputStream
from fastscan.parallel import map_in_order

# A file system serializes most of a write, so more threads would only hold more buffers.
_MAX_THREAD_COUNT = 4


def write_blocks(
    stream: OutputStream,
    blocks: Iterable[memoryview],
    threads: int,
    release: Callable[[memoryview], object] = memoryview.release,
) -> None:
    """Write `blocks`, and pass each to `release` afterwards.

    Worker threads write to a file, each block at its offset. The calling thread writes to a pipe or
    to standard output.
    """
    if threads == 1 or not stream.is_positional:
        for block in blocks:
            stream.write(block)
            release(block)
        return

    def write_block(located_block: tuple[memoryview, int]) -> None:
        block, offset = located_block
        stream.write_range(block, offset)
        release(block)

    located_blocks = ((block, stream.reserve_range(len(block))) for block in blocks if block)
    thread_count = min(threads, _MAX_THREAD_COUNT)
    with closing(map_in_order(write_block, located_blocks, thread_count, 1)) as writes:
        for _ in writes:
            pass
