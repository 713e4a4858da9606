"""Analyses built on a scanner: best sites, matrices, enrichment, variants and calibration.

An analysis of hits uses `Scanner.map_batches`. An analysis of all windows uses `dense_scan`. One
with a result for each sequence combines the segments of split sequences with
`fastscan.sequences.pipeline.join_segments`.
"""
