"""Benchmarks. Each module runs as `python -m benchmarks.<name>` and prints a Markdown table."""
