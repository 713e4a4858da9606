"""Live comparisons with lightmotif, memelite and MOODS, and the classification of differences."""

import importlib.util
import re
import subprocess
import sys

import pytest

import fastscan
from benchmarks.support.processes import REPOSITORY_ROOT
from benchmarks.support.sequences import read_dna
from benchmarks.support.workload import Workload
from benchmarks.tools.comparison import compare_sites
from benchmarks.tools.fastscan_tool import Fastscan
from benchmarks.tools.lightmotif_tool import LIGHTMOTIF_INTERPRETER, Lightmotif
from benchmarks.tools.moods_tool import Moods

requires_lightmotif = pytest.mark.skipif(
    not LIGHTMOTIF_INTERPRETER.exists(), reason="requires lightmotif: run scripts/setup-peers"
)


def require_package(name):
    is_missing = importlib.util.find_spec(name) is None
    return pytest.mark.skipif(is_missing, reason=f"requires {name}: run scripts/setup peers")


def delete_best_site(sites):
    return sites.delete_rows(sites.score.argmax())


@pytest.mark.parametrize(
    "peer_class",
    [
        pytest.param(Lightmotif, marks=requires_lightmotif),
        pytest.param(Moods, marks=require_package("MOODS")),
    ],
)
def test_compare_sites_counts_each_category(examples, peer_class):
    motifs = fastscan.read_motifs(examples / "motifs.jaspar")[:2]
    workload = Workload(motifs, read_dna(examples / "promoters.fa.gz", 100_000))
    fastscan_sites = Fastscan(workload).find_sites()
    peer = peer_class(workload)
    peer_sites = peer.find_sites()
    site_count = len(fastscan_sites.start)
    assert site_count > 20
    assert compare_sites(fastscan_sites, peer_sites, peer) == {"same": site_count}

    counts = compare_sites(fastscan_sites, delete_best_site(peer_sites), peer)
    assert counts == {"same": site_count - 1, "missing": 1}

    counts = compare_sites(delete_best_site(fastscan_sites), peer_sites, peer)
    assert counts == {"same": site_count - 1, "extra": 1}

    shifted_sites = peer_sites._replace(score=peer_sites.score + 0.01)
    assert compare_sites(fastscan_sites, shifted_sites, peer) == {"different score": site_count}


@requires_lightmotif
@require_package("memelite")
@require_package("MOODS")
def test_all_peers_report_the_same_sites(examples):
    inputs = [examples / "motifs.jaspar", examples / "promoters.fa.gz"]
    command = [sys.executable, "-m", "benchmarks.peers", *inputs, "--bases", "100000"]
    process = subprocess.run(command, cwd=REPOSITORY_ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr

    matches = re.findall(r"^\| (\w+) \|.*\| (\d+) same", process.stdout, re.MULTILINE)
    same_counts = {peer_name: int(count) for peer_name, count in matches}
    assert same_counts.keys() == {"lightmotif", "memelite", "MOODS"}
    assert min(same_counts.values()) > 200
