"""Read and write motif files.

Each format has a module with its reader, and a row in `registry.FILE_TYPES` with its signature.
Most readers parse their text into `ParsedMatrix` objects and pass them to `build_motifs`.
A format that is also written has a formatter beside its reader, and a row in `writing`.
"""

lazy from fastscan.formats.objects import MotifsLike
lazy from fastscan.formats.reading import read_motifs
lazy from fastscan.formats.writing import write_motifs

__all__ = ["MotifsLike", "read_motifs", "write_motifs"]
