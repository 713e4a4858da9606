"""A scanner in several threads or processes, and streams that are abandoned."""

import gc
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import fastscan
from fastscan import Background, Scanner
from fastscan.parallel import map_in_order
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING
from tests.support.waiting import TIMEOUT_SECONDS, wait_until

pytestmark = IGNORE_CONSENSUS_WARNING


@pytest.fixture(scope="module")
def scanner(examples):
    motifs = fastscan.read_motifs(examples / "motifs.jaspar")
    return Scanner(motifs, Background.uniform(), 1e-3, threads=2, chunk_size=9000)


@pytest.fixture
def genome(examples):
    return examples / "genome.fa"


def list_hits(scanner, sequences):
    hits = scanner.scan(sequences)
    return list(zip(hits.start.tolist(), hits.pvalue.tolist(), hits.site.tolist(), strict=True))


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_pickled_scanner_works_in_child_processes(scanner, genome, start_method):
    expected = list_hits(scanner, genome)
    stream = scanner.stream(genome)
    first_hit_count = len(next(stream))  # The stream's threads are now running during the fork.
    with multiprocessing.get_context(start_method).Pool(2) as pool:
        results = pool.starmap_async(list_hits, [(scanner, genome)] * 2).get(TIMEOUT_SECONDS)
        hits = pool.apply_async(scanner.scan, [genome]).get(TIMEOUT_SECONDS)
    assert results == [expected] * 2
    assert hits.to_arrow() == scanner.scan(genome).to_arrow()
    assert first_hit_count + sum(map(len, stream)) == len(expected)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_inherited_scanner_works_in_a_forked_child(scanner, genome):
    expected = list_hits(scanner, genome)

    def compare_hits():
        sys.exit(0 if list_hits(scanner, genome) == expected else 1)

    child = multiprocessing.get_context("fork").Process(target=compare_hits)
    child.start()
    child.join(TIMEOUT_SECONDS)
    assert child.exitcode == 0


def test_scanner_is_thread_safe(scanner, genome):
    rng = np.random.default_rng(0)
    inputs = [["".join(rng.choice(list("ACGT"), length))] for length in range(40, 4000, 40)]
    inputs[::20] = [genome] * 5
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(partial(list_hits, scanner), inputs))
    assert results == [list_hits(scanner, sequences) for sequences in inputs]


@pytest.mark.parametrize("attribute", ["motifs", "background", "threads", "pvalue"])
def test_scanner_is_immutable(scanner, attribute):
    with pytest.raises(AttributeError):
        setattr(scanner, attribute, None)


@pytest.mark.parametrize("case", ["closed", "deleted", "reference cycle", "deleted arrow reader"])
def test_abandoned_stream_leaves_no_thread(scanner, genome, case):
    threads_before = set(threading.enumerate())
    if case == "deleted arrow reader":
        references = [fastscan.arrow_reader(scanner, genome)]
    else:
        references = [scanner.stream(genome)]
    next(iter(references[0]))
    assert set(threading.enumerate()) > threads_before
    if case == "closed":
        references[0].close()
    elif case == "reference cycle":
        references.append(references)
        del references
        gc.collect()
    else:
        del references
    assert set(threading.enumerate()) == threads_before


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_stream_can_be_collected_in_its_worker_thread():
    threads_before = set(threading.enumerate())
    references = []
    has_started = threading.Event()

    def drop_last_reference(index):
        if index == 1:
            has_started.wait()
            references.clear()

    references.append(map_in_order(drop_last_reference, range(9), 2))
    next(references[0])
    has_started.set()
    wait_until(lambda: set(threading.enumerate()) == threads_before)
