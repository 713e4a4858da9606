"""The block structure of BGZF, the format that bgzip writes (SAM specification, section 4.1).

A BGZF file is a series of gzip members, called blocks, whose headers state their compressed size.
"""

import re

lazy from isal import igzip_lib

MAX_BLOCK_SIZE = 1 << 16
HEADER_SIZE = 18
# As in bgzip. A block of incompressible text then still fits in `MAX_BLOCK_SIZE`.
MAX_TEXT_SIZE = 0xFF00
_COMPRESSION_LEVEL = 1

# The empty block that ends every file.
END_MARKER = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
# The fields of a block header. The first two are the same in every block.
_GZIP_MAGIC = slice(0, 4)
_EXTRA_FIELD_ID = slice(10, 16)
_SIZE_MINUS_ONE = slice(16, 18)


def is_bgzf(header: bytes | memoryview) -> bool:
    """Return whether `header` is the start of a BGZF block."""
    return (
        header[_GZIP_MAGIC] == END_MARKER[_GZIP_MAGIC]
        and header[_EXTRA_FIELD_ID] == END_MARKER[_EXTRA_FIELD_ID]
    )


def get_block_size(header: bytes) -> int:
    """Return the compressed size in bytes, including `header`, of the block that it starts."""
    return int.from_bytes(header[_SIZE_MINUS_ONE], "little") + 1


def compress_blocks(text: bytes | memoryview) -> bytes:
    """Compress `text` as consecutive blocks, without `END_MARKER`. Releases the GIL."""
    header_start = END_MARKER[: _SIZE_MINUS_ONE.start]
    parts = []
    for start in range(0, len(text), MAX_TEXT_SIZE):
        block_text = text[start : start + MAX_TEXT_SIZE]
        body = igzip_lib.compress(block_text, _COMPRESSION_LEVEL, igzip_lib.COMP_GZIP_NO_HDR)
        size_minus_one = HEADER_SIZE + len(body) - 1
        parts += [header_start, size_minus_one.to_bytes(2, "little"), body]
    return b"".join(parts)


def is_end_marker_missing(tail: bytes) -> bool:
    """Return whether a file that ends with `tail` was truncated exactly between two blocks.

    Such a file is valid gzip, so the decompressor does not report it. `tail` must have
    `MAX_BLOCK_SIZE` bytes, unless it is the entire file.
    """
    if tail.endswith(END_MARKER):
        return False
    for match in re.finditer(END_MARKER[_GZIP_MAGIC], tail):
        start = match.start()
        if start + get_block_size(tail[start : start + HEADER_SIZE]) == len(tail):
            return True
    return False
