"""Threshold scans: from motifs, thresholds and a sequence source to batches of hits.

A scan passes through these modules, in this order:

- `scanner`: `Scanner` validates its arguments and stores them in a `config.ScanConfig`.
- `pipeline`: scans each chunk on a worker thread, as a planner directs. `multiple_testing` has
  the planner for the thresholds that depend on the input. The chunks and the threads come from
  `fastscan.sequences.pipeline`.
- `fastscan.engine.threshold_engine`: calls the kernel.

To write a file, the writer passes its encoder to `Scanner.map_batches`, so that the worker threads
format the hits too.
"""
