"""Run fastscan, lightmotif, memelite and MOODS, compare their sites, and print the time ratios.

All scan both strands on one thread, under a uniform background. The exit status is 1 if a peer's
site is missing, extra or has a different score, except in these categories:
  borderline   the score is within the peer's rounding error of the threshold
  contains N   the window contains a character other than A, C, G or T, which memelite scores as 0
  near an end  MOODS misses sites that start less than 7 bases before an N or a record's end
"""

import sys

import fastscan
from benchmarks.support.arguments import make_parser
from benchmarks.support.machine import describe_machine
from benchmarks.support.sequences import read_dna
from benchmarks.support.tables import format_duration, format_number, print_header, print_row
from benchmarks.support.workload import Workload
from benchmarks.tools.base import Sites, Tool
from benchmarks.tools.comparison import UNEXPLAINED_CATEGORIES, compare_sites
from benchmarks.tools.fastscan_tool import Fastscan
from benchmarks.tools.selection import select_peers


def compare_peers(workload: Workload) -> list[str]:
    """Print a row for each tool, and return the names of the peers with unexplained differences."""
    fastscan_tool = Fastscan(workload)
    fastscan_seconds = fastscan_tool.measure_time()
    fastscan_sites = fastscan_tool.find_sites()

    def print_tool_row(tool: Tool, seconds: float, sites: Sites, summary: str) -> None:
        nanoseconds_per_base = 1e9 * seconds / workload.base_count
        ratio = f"{format_number(seconds / fastscan_seconds)}x"
        site_count = f"{len(sites.start):,}"
        print_row(
            [tool.name, format_duration(seconds), nanoseconds_per_base, ratio, site_count, summary]
        )

    print_header(["Tool", "Time", "ns per base", "Ratio", "Sites", "Against fastscan"])
    print_tool_row(fastscan_tool, fastscan_seconds, fastscan_sites, "")
    failed_peers = []
    for peer_class in select_peers(workload):
        peer = peer_class(workload)
        peer_sites = peer.find_sites()
        counts = compare_sites(fastscan_sites, peer_sites, peer)
        if any(counts[category] for category in UNEXPLAINED_CATEGORIES):
            failed_peers.append(peer.name)
        summary = ", ".join(f"{count:,} {category}" for category, count in counts.items())
        print_tool_row(peer, peer.measure_time(), peer_sites, summary)
    return failed_peers


def main() -> int:
    parser = make_parser(__doc__, has_data_option=False)
    parser.add_argument("motifs", help="a motif file or directory")
    parser.add_argument("fasta")
    parser.add_argument("-p", "--pvalue", type=float, default=1e-4)
    parser.add_argument(
        "--bases", type=int, default=4_000_000, help="maximum bases to scan (default: %(default)s)"
    )
    parser.add_argument("--skip", type=int, default=0, help="bases to skip first")
    options = parser.parse_args()
    try:
        motifs = fastscan.read_motifs(options.motifs)
        records = read_dna(options.fasta, options.bases, options.skip)
        workload = Workload(motifs, records, pvalue=options.pvalue).drop_unreachable_motifs()
    except (fastscan.InputError, OSError) as error:
        parser.error(str(error))
    if workload.base_count == 0:
        parser.error(f"--bases and --skip select no bases of {options.fasta}")
    if not workload.motifs:
        parser.error(f"no motif in {options.motifs} reaches --pvalue {options.pvalue:g}")
    if not select_peers(workload):
        parser.error(f"no peer supports the models in {options.motifs}")

    print(f"{describe_machine()}\n")
    print(
        f"{len(workload.motifs):,} of {len(motifs):,} motifs reach p <= {workload.pvalue:g}; "
        f"{workload.base_count:,} bases in {len(records):,} records\n"
    )
    failed_peers = compare_peers(workload)
    if failed_peers:
        print(f"\nUnexplained differences from {' and '.join(failed_peers)}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
