"""Reference implementations of the sequence readers, and helpers to compare readers with them."""

import os
import random
import re
import struct
import threading
import zlib
from typing import NamedTuple

from fastscan import InputError

UPPERCASE_CHARACTERS = "ACGTURYSWKMBDHVNX-."
FUZZ_ROUND_COUNT = int(os.environ.get("FUZZ_ROUNDS", "400"))  # Use 50000 for a long run.

_MUTATION_TOKENS = [
    *(b"\n", b"\r", b"\t", b" ", b">", b";", b'"', b",", b"#", b"-", b".", b"\0", b"\xff"),
    *(b"\xef\xbb\xbf", b"9" * 30, b"0", b"1e+05", b"\xc2\xb2", b"<", b"=", b"%0A", b"A" * 70),
]


def parse_fasta(content):
    """Return each record's (name, bases), or None if `content` is not valid FASTA."""
    records = []
    for raw_line in re.split(rb"\r\n|\r|\n", content):
        line = re.sub(rb"^([ \t]|\xef\xbb\xbf)*", b"", raw_line)
        if b"\0" in line:
            return None
        if line.startswith(b">"):
            tokens = re.findall(rb"[^\x00- ]+", line[1:])
            name = tokens[0].decode(errors="surrogateescape") if tokens else str(len(records))
            records.append([name, ""])
            continue
        bases = re.sub(rb"[ \t]|;.*", b"", line).decode("latin-1")
        if not bases:
            continue
        if not records or set(bases) - set(UPPERCASE_CHARACTERS + UPPERCASE_CHARACTERS.lower()):
            return None
        records[-1][1] += bases
    return [tuple(record) for record in records] or None


def count_reference_kmers(strings, length, mask_lowercase=False):
    """Count the k-mers of `length` bases in `strings`, in alphabetical order."""
    counts = [0] * 4**length
    for string in strings:
        bases = (string if mask_lowercase else string.upper()).replace("U", "T")
        for start in range(len(bases) - length + 1):
            kmer = bases[start : start + length]
            if set(kmer) <= set("ACGT"):
                counts[int("".join(str("ACGT".index(base)) for base in kmer), 4)] += 1
    return counts


def make_sequence(length, seed=0, alphabet="ACGT" * 6 + "acgtNnUuR-"):
    """Make a random string, by default with lowercase and ambiguous characters."""
    return "".join(random.Random(seed).choices(alphabet, k=length))


def format_fasta(records, line_length=60, line_ending="\n"):
    """Format (name, bases) pairs as the bytes of a FASTA file."""
    lines = []
    for name, bases in records:
        lines.append(f">{name}")
        lines += [bases[start : start + line_length] for start in range(0, len(bases), line_length)]
    return "".join(line + line_ending for line in lines).encode()


def compress_bgzf(content, block_size=100):
    """Compress `content` as BGZF, according to section 4.1 of the SAM specification."""
    blocks = [content[start : start + block_size] for start in range(0, len(content), block_size)]
    compressed = b""
    for block in [*blocks, b""]:
        deflated = zlib.compress(block, wbits=-15)
        gzip_header = struct.pack("<4BI2BH", 31, 139, 8, 4, 0, 0, 255, 6)
        extra_field = struct.pack("<2sHH", b"BC", 2, len(deflated) + 25)
        trailer = struct.pack("<II", zlib.crc32(block), len(block))
        compressed += gzip_header + extra_field + deflated + trailer
    return compressed


def make_named_pipe(directory, content):
    """Create a named pipe in `directory`, and start a thread that writes `content` to it."""
    path = directory / "pipe"
    os.mkfifo(path)
    threading.Thread(target=path.write_bytes, args=[content], daemon=True).start()
    return path


class AssembledSequence(NamedTuple):
    name: str
    start: int
    bases: str
    label: str | None


def assemble_sequences(sources, chunk_size, overlap):
    """Join the chunks of `sources` into sequences, and assert every invariant of `Chunk`.

    `sources` are consecutive shards, or one complete input. Chunks are fetched in reverse order.
    """
    pending_chunks = [
        pending_chunk
        for source in sources
        for pending_chunk in source.iter_chunks(chunk_size, overlap)
    ]
    reversed_chunks = [pending_chunk() for pending_chunk in reversed(pending_chunks)]
    sequences = []
    overlaps = []
    is_continued = False
    for chunk in reversed(reversed_chunks):
        text = chunk.sequence.tobytes().decode()
        segments = text[: chunk.core_length].split("\n")
        separator_ends = [separator.end() for separator in re.finditer("\n", text)]
        names = chunk.names.tolist()
        labels = chunk.region_names.tolist() if chunk.region_names else [None] * len(names)
        assert len(text) <= chunk_size + overlap + 1
        assert chunk.segment_lengths.tolist() == [len(segment) for segment in segments]
        assert chunk.base_count == sum(map(len, segments))
        assert chunk.segment_offsets.tolist() == [0, *separator_ends]
        assert len(names) == len(segments) == len(chunk.segment_coordinates)
        assert bool(chunk.preceding_base_count) == is_continued
        for index, segment in enumerate(segments):
            coordinate = int(chunk.segment_coordinates[index])
            if index == 0 and is_continued:
                previous = sequences.pop()
                assert (previous.name, previous.label) == (names[0], labels[0])
                assert len(previous.bases) == chunk.preceding_base_count
                assert coordinate == previous.start + chunk.preceding_base_count
                assert segment
                sequence = previous._replace(bases=previous.bases + segment)
            else:
                sequence = AssembledSequence(names[index], coordinate, segment, labels[index])
            assert chunk.first_sequence_index + index == len(sequences)
            assert not chunk.region_names or chunk.region_starts[index] == sequence.start
            sequences.append(sequence)
        overlaps.append((len(sequences) - 1, len(sequences[-1].bases), text[chunk.core_length :]))
        is_continued = chunk.is_continued
    assert not is_continued
    for sequence_index, start, overlap_bases in overlaps:
        assert overlap_bases == sequences[sequence_index].bases[start : start + overlap]
    return sequences


def assemble_records(source, chunk_size=1000, overlap=7):
    """Return the (name, bases) of each sequence that `assemble_sequences` finds in `source`."""
    sequences = assemble_sequences([source], chunk_size, overlap)
    return [(sequence.name, sequence.bases) for sequence in sequences]


def mutate_bytes(content, rng):
    """Apply 1 to 4 random insertions, replacements, deletions or truncations to `content`."""
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        index = rng.randrange(len(content) + 1)
        tokens = [rng.choice(_MUTATION_TOKENS), rng.choice(_MUTATION_TOKENS)]
        replacement = rng.choice([*tokens, rng.randbytes(1), b""])
        deleted_count = rng.choice([0, 0, 1, 1, 3, 40, 10**6])
        content[index : index + deleted_count] = replacement
    return bytes(content)


def get_result_or_none(function, *arguments):
    """Return `function(*arguments)`, or None for an `InputError`, which must be a single line."""
    try:
        return function(*arguments)
    except InputError as error:
        assert "\n" not in str(error)
        return None
