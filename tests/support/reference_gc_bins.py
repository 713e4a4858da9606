"""The GC bin of a window, computed from its definition with exact fractions."""

import functools
from fractions import Fraction

import numpy as np

from fastscan import Background


def find_reference_bin(background, record, start, width, mask_lowercase=False):
    """Return the bin of the window [`start`, `start + width`) of the complete `record`, a str."""
    doubled_center = 2 * start + width - 1
    nearby = range(max(start + width // 2 - 60, 0), min(start + width // 2 + 60, len(record)))
    context = "".join(record[index] for index in nearby if abs(2 * index - doubled_center) <= 100)
    if not mask_lowercase:
        context = context.upper()
    base_count = sum(map(context.count, "ACGTU"))
    gc_count = sum(map(context.count, "CG"))
    return _find_count_bin(background, base_count, gc_count)


@functools.cache
def _find_count_bin(background, base_count, gc_count):
    pseudocount = 2 * max(0, 50 - base_count)
    pooled_gc = Fraction(round(10_000 * background.frequencies(1)[1:3].sum()), 10_000)
    gc = (gc_count + pseudocount * pooled_gc) / (base_count + pseudocount)
    return sum(gc >= Fraction(str(edge)) for edge in background.gc_edges)


def make_binned_background(order=1, bin_count=4, seed=0):
    """Return a random background whose bins divide 30% to 70% GC evenly."""
    generator = np.random.default_rng(seed)

    def make_chain(gc):
        table = np.ones(1)
        for _ in range(order + 1):
            table = np.outer(table, [1 - gc, gc, gc, 1 - gc]).ravel()
        return Background(table * generator.uniform(0.6, 1.4, len(table)))

    edges = np.linspace(0.3, 0.7, bin_count + 1)
    chains = [make_chain(center) for center in (edges[:-1] + edges[1:]) / 2]
    return Background.from_gc_bins(make_chain(0.47), chains, edges[1:-1])


def make_varied_dna(length, seed=0):
    """Return DNA whose GC content changes every 60 bases, with lowercase runs and runs of N."""
    generator = np.random.default_rng(seed)
    tracts = []
    for _ in range(length // 60 + 1):
        gc = generator.uniform(0.15, 0.85)
        tract = "".join(
            generator.choice(list("ACGT"), 60, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2)
        )
        kind = generator.integers(8)
        if kind == 0:
            tract = tract.lower()
        elif kind == 1:
            tract = tract[: generator.integers(60)].ljust(60, "N")
        tracts.append(tract)
    return "".join(tracts)[:length]
