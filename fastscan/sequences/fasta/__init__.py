"""FASTA files, read sequentially or through an index.

From the top down:

- `source`: `FastaSource`, which chooses between sequential and indexed reading.
- `index`: loads, validates, builds and saves .fai and .gzi indexes.
- `reference`: `FastaReference`, random access through an index.
- `reader`: `FastaReader`, the sequential parser, with `diagnostics` for its error messages.
- `range_readers`: random access to the bytes of an uncompressed or bgzip file.
- `byte_source`: the file or pipe itself.
"""
