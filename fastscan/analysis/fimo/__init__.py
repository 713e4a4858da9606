"""FIMO's matrices, statistics and files, on top of `Scanner`. `fastscan fimo` is built on this.

FIMO rounds each matrix to integers and takes p-values from their exact distribution. `matrices`
does the same, so each threshold becomes one integer score for each motif, which the engine applies.
"""
