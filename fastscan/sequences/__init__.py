"""DNA from files, pipes and memory, as complete records or as regions, delivered in chunks.

`open_sequences` turns any input into a `SequenceSource`, and `pipeline` processes its chunks.
"""

from fastscan.sequences.base import SequenceSource
from fastscan.sequences.inputs import RegionsLike, SequencesLike, open_sequences, read_records

__all__ = ["RegionsLike", "SequenceSource", "SequencesLike", "open_sequences", "read_records"]
