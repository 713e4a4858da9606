"""Timers, data sets and output formatting, shared by the benchmarks and by `scripts/`."""
