"""The upper tail of a score over a trellis, under up to eight Markov chains at once.

The chains share the trellis and its scores, and differ only in its edge probabilities. A *mass* is
a row of floats with a probability for each chain. A k-mer's *deficit* is the highest score minus
its own. An *entry* of a tail has a deficit, and the p-values that hold from there to the next one.

All arithmetic rounds identically on every CPU, so that every machine computes the same entries.
"""
