"""The subcommands. The module `NAME` defines the click command `run_NAME`."""

lazy from fastscan.cli.commands.background import run_background as run_background
lazy from fastscan.cli.commands.calibrate import run_calibrate as run_calibrate
lazy from fastscan.cli.commands.cluster import run_cluster as run_cluster
lazy from fastscan.cli.commands.compare import run_compare as run_compare
lazy from fastscan.cli.commands.convert import run_convert as run_convert
lazy from fastscan.cli.commands.dependencies import run_dependencies as run_dependencies
lazy from fastscan.cli.commands.enrich import run_enrich as run_enrich
lazy from fastscan.cli.commands.evaluate import run_evaluate as run_evaluate
lazy from fastscan.cli.commands.fimo import run_fimo as run_fimo
lazy from fastscan.cli.commands.learn import run_learn as run_learn
lazy from fastscan.cli.commands.matrix import run_matrix as run_matrix
lazy from fastscan.cli.commands.positions import run_positions as run_positions
lazy from fastscan.cli.commands.pvalues import run_pvalues as run_pvalues
lazy from fastscan.cli.commands.sample import run_sample as run_sample
lazy from fastscan.cli.commands.scan import run_scan as run_scan
lazy from fastscan.cli.commands.show import run_show as run_show
lazy from fastscan.cli.commands.track import run_track as run_track
lazy from fastscan.cli.commands.variants import run_variants as run_variants
lazy from fastscan.cli.commands.warmup import run_warmup as run_warmup

# In the order in which `fastscan --help` lists them.
COMMAND_NAMES = (
    "scan",
    "matrix",
    "enrich",
    "positions",
    "variants",
    "track",
    "background",
    "show",
    "convert",
    "compare",
    "cluster",
    "pvalues",
    "calibrate",
    "sample",
    "dependencies",
    "learn",
    "evaluate",
    "fimo",
    "warmup",
)
