from benchmarks import targets
from benchmarks.support.runner import run_groups

run_groups(targets, "python -m benchmarks")
