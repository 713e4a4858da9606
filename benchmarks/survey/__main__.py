from benchmarks import survey
from benchmarks.support.runner import run_groups

run_groups(survey, "python -m benchmarks.survey")
