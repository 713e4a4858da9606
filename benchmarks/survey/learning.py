"""`dependencies` and `learn` on aligned sites, on one thread."""

from collections.abc import Iterator

import fastscan
from benchmarks.support import datasets, internals
from benchmarks.support.inputs import Inputs
from benchmarks.support.processes import FASTSCAN_COMMAND, measure_command
from benchmarks.support.rows import Row, SpeedupRow

SITE_WIDTH = 20


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    # No real set of this width has so many sites, so they are sampled from a model of IRF1.
    sites_path = datasets.get_sites_path(inputs.data_directory, datasets.IRF1_SITES_ID)
    real_sites = internals.read_site_codes(sites_path)[:, :SITE_WIDTH]
    model = fastscan.learn(real_sites, "tree-mixture", components=3)
    sites = internals.decode_kmers(model.sample(max(inputs.scale_count(5000), 100)))
    path = inputs.write_sequences("sites.fa", sites)
    for subcommand in ("dependencies", "learn"):
        usage = measure_command([*FASTSCAN_COMMAND, subcommand, path, "--threads", 1], repeats=2)
        label = f"`{subcommand}`, {len(sites):,} sites of width {SITE_WIDTH}, one thread"
        yield SpeedupRow(label, usage.seconds)
