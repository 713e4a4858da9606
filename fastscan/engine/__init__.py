"""Compile motifs and cutoffs into kernel tables, and run the kernels on arrays. No I/O."""
