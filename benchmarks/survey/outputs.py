"""The time for each hit to write or convert hits in memory, on one thread, against pyarrow."""

import functools
import os
from collections.abc import Iterator

import pyarrow.csv

from benchmarks.support.inputs import Inputs
from benchmarks.support.rows import Row, SpeedupRow
from benchmarks.support.timers import Baseline, TimedFunction, measure_min_time

SUFFIXES = ("tsv", "bed", "gff3", "fimo", "tsv.gz", "parquet")


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    hits = inputs.all_jaspar.make_scanner().scan(inputs.records)

    def measure_time_per_hit(function: TimedFunction) -> float:
        return measure_min_time(function) / len(hits)

    arrow_table = hits.to_arrow()
    options = pyarrow.csv.WriteOptions(delimiter="\t")
    seconds = measure_time_per_hit(lambda: pyarrow.csv.write_csv(arrow_table, os.devnull, options))
    baseline = Baseline("pyarrow's CSV writer", seconds)
    for suffix in SUFFIXES:
        path = inputs.temporary_directory / f"null.{suffix}"
        path.symlink_to(os.devnull)
        seconds = measure_time_per_hit(functools.partial(hits.write, path, threads=1))
        yield SpeedupRow(f"Writing a hit as `.{suffix}`", seconds, baseline)
    yield SpeedupRow("`to_arrow`, for each hit", measure_time_per_hit(hits.to_arrow))
    yield SpeedupRow("`to_pandas`, for each hit", measure_time_per_hit(hits.to_pandas))
