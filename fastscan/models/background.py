"""The background model: a stationary Markov chain that is symmetric between the strands."""

import bisect
import functools
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.errors import InputError, add_error_context
from fastscan.io import PathLike
from fastscan.models.factors import FactorSum, FactorValues, Scopes, round_to_fixed_point
from fastscan.models.families import as_float_array
from fastscan.models.gc_bins import (
    DEFAULT_GC_BIN_COUNT,
    BackgroundTables,
    as_gc_edges,
    as_gc_weights,
    check_gc_bin_count,
    make_bin_table,
)
from fastscan.models.kmers import KmerArray, KmersLike, as_kmers, infer_kmer_length
from fastscan.models.markov_chain import (
    MAX_ORDER,
    FrequencyTable,
    check_order,
    compute_marginals,
    fit_frequencies,
    make_consistent,
)
lazy from fastscan.models.background_files import read_background_file, write_background_file
lazy from fastscan.models.background_fit import fit_background_tables
lazy from fastscan.models.sampling import MarkovChainSampler
lazy from fastscan.parallel import resolve_thread_count
lazy from fastscan.sequences import RegionsLike, SequencesLike, open_sequences
lazy from fastscan.sequences.pipeline import ProgressCallback

MIN_PROBABILITY = 1e-18  # Keeps the log probability of the widest window within a 32-bit score.


class Background:
    """An immutable Markov chain of order 0 to 5, with `B(x) = B(reverse complement of x)`.

    A background may also have one chain for each bin of local GC content, as `fit` gives it. Its
    own chain is then the *pooled* chain, which defines scores and `frequencies`. A window's p-value
    is taken under the chain of its bin: that of the 100 bases around its center.

    Parameters
    ----------
    frequencies : array_like of 4 ** (order + 1) positive numbers
        The frequencies of the k-mers of length `order + 1`, in alphabetical order. They are
        normalized, averaged over both strands and made stationary, so that the probability of a
        k-mer does not depend on its offset in a window.

    Attributes
    ----------
    order : int
        The number of preceding bases that a base depends on.
    gc_edges : tuple of float
        The GC fractions between the bins. A bin includes its lower edge. Empty without bins.
    gc_weights : tuple of float
        The fraction of the DNA in each bin.

    Examples
    --------
    >>> import fastscan
    >>> fastscan.Background([0.3, 0.2, 0.2, 0.3])
    <Background of order 0, 40.0% GC>
    """

    def __init__(self, frequencies: ArrayLike) -> None:
        table = _as_kmer_table(frequencies, "frequencies")
        if not table.min() > MIN_PROBABILITY * table.sum():
            raise InputError(f"background frequencies must be above {MIN_PROBABILITY}")
        self._tables = compute_marginals(make_consistent(table))  # Indexed by k-mer length.
        for marginal_table in self._tables:
            marginal_table.flags.writeable = False
        self._gc_chains: tuple[Background, ...] = ()
        self.gc_edges: tuple[float, ...] = ()
        self.gc_weights: tuple[float, ...] = (1.0,)

    @classmethod
    def from_gc_bins(
        cls,
        pooled: Background,
        chains: Sequence[Background],
        edges: ArrayLike,
        weights: ArrayLike | None = None,
    ) -> Self:
        """Combine chains into a background with GC bins.

        Parameters
        ----------
        pooled : Background
            The chain that defines scores.
        chains : sequence of Background
            The chain of each bin, from the lowest GC content up, of the same order as `pooled`.
        edges : array_like of len(chains) - 1 numbers
            The increasing GC fractions between the bins. They are rounded to 4 decimals.
        weights : array_like of len(chains) numbers, optional
            The fraction of the DNA in each bin, which only `sample` uses. They default to equal.

        Returns
        -------
        Background

        Examples
        --------
        >>> from fastscan import Background
        >>> chains = [Background([3, 2, 2, 3]), Background([2, 3, 3, 2])]
        >>> Background.from_gc_bins(Background.uniform(), chains, edges=[0.5])
        <Background of order 0, 50.0% GC, 2 GC bins>
        """
        check_gc_bin_count(len(chains))
        for index, chain in enumerate(chains):
            if chain.order != pooled.order:
                raise InputError(f"GC bin {index} has order {chain.order}, expected {pooled.order}")
        background = cls(pooled._tables[-1])
        background.gc_edges = as_gc_edges(edges, len(chains))
        background.gc_weights = as_gc_weights(weights, len(chains))
        if len(chains) > 1:
            background._gc_chains = tuple(chain.pooled for chain in chains)
        return background

    @classmethod
    @functools.cache
    def uniform(cls) -> Self:
        """Return the background in which every base has probability 1/4.

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Background.uniform()
        <Background of order 0, 50.0% GC>
        """
        return cls(np.full(4, 0.25))

    @classmethod
    def fit(
        cls,
        sequences: SequencesLike,
        order: int = 3,
        gc_bins: int = DEFAULT_GC_BIN_COUNT,
        *,
        regions: RegionsLike | None = None,
        mask_lowercase: bool = False,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> Self:
        """Fit a background to both strands of `sequences`.

        Strongly enriched 6-mers are downweighted, so that the chains do not absorb a peak set's
        motif. Each order is shrunk toward the order below, and each bin toward the pooled chain, so
        that a small input cannot cause overfitting. An input of more than 8.4 million bases is
        subsampled evenly and reproducibly.

        Parameters
        ----------
        sequences : path, or list or dict of str
            A FASTA file, or DNA in any other form that `Scanner.scan` accepts.
        order : int, default 3
            The Markov order, from 0 to 5.
        gc_bins : int, default 8
            The number of bins of local GC content, from 1 to 16. With 1, there is only one chain.
        regions : Regions or path, optional
            Fit only to these regions. Each base of their union counts once.
        mask_lowercase : bool, default False
            Whether to ignore lowercase bases.
        threads : int, optional
            The number of threads. The default is one per available CPU.
        progress : callable, optional
            Called with the number of bases read or skipped since its previous call.

        Returns
        -------
        Background

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Background.fit("examples/peaks.fa", order=2).order
        2
        """
        check_order(order)
        check_gc_bin_count(gc_bins)
        thread_count = resolve_thread_count(threads)
        source = open_sequences(sequences, regions).merge_regions()
        tables = fit_background_tables(
            source, order, gc_bins, mask_lowercase, thread_count, progress
        )
        return cls.from_tables(tables)

    @classmethod
    def from_counts(cls, counts: ArrayLike) -> Self:
        """Fit one chain to k-mer counts, with the same shrinkage as the pooled chain of `fit`.

        Parameters
        ----------
        counts : array_like of 4 ** (order + 1) numbers
            The counts on one strand of the k-mers of length `order + 1`, in alphabetical order.

        Returns
        -------
        Background

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Background.from_counts([3e6, 2e6, 2e6, 3e6])
        <Background of order 0, 40.0% GC>
        """
        return cls(fit_frequencies(_as_kmer_table(counts, "counts"), shrink=True))

    @classmethod
    def read(cls, path: PathLike) -> Background:
        """Read a background file. The format is detected from the content.

        Parameters
        ----------
        path : str or path-like
            A background of MEME, BaMM (`.hbcp` or `.hbp`) or INCLUSive, which may be compressed.
            "-" is stdin.

        Returns
        -------
        Background

        Examples
        --------
        >>> import fastscan
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     fastscan.Background([3, 2, 2, 3]).write(f"{directory}/dna.bg")
        ...     fastscan.Background.read(f"{directory}/dna.bg")
        <Background of order 0, 40.0% GC>
        """
        tables = read_background_file(path)
        with add_error_context(str(path)):
            return Background.from_tables(tables)

    def write(self, path: PathLike) -> None:
        """Write in MEME's background format, with enough digits for `read` to restore it exactly.

        GC bins are stored in comment lines, so other programs read the pooled chain.

        Parameters
        ----------
        path : str or path-like
            The output file, which is replaced atomically. "-" is stdout.
        """
        chains = [chain._tables[-1] for chain in self._gc_chains]
        tables = BackgroundTables(self._tables[-1], chains, self.gc_edges, self.gc_weights)
        write_background_file(tables, path)

    @property
    def order(self) -> int:
        """The number of preceding bases that a base depends on."""
        return len(self._tables) - 2

    @property
    def gc_content(self) -> float:
        """The fraction of G and C in the pooled chain."""
        return float(self._tables[1][1:3].sum())

    @property
    def gc_bin_count(self) -> int:
        """The number of GC bins, which is 1 for a single chain."""
        return len(self.gc_edges) + 1

    @property
    def gc_chains(self) -> tuple[Background, ...]:
        """The chain of each GC bin, from the lowest GC content up."""
        return self._gc_chains or (self,)

    @property
    def pooled(self) -> Background:
        """The pooled chain, as a background without GC bins."""
        return self._pooled_copy if self._gc_chains else self

    def frequencies(self, length: int) -> FrequencyTable:
        """Return the probabilities of all k-mers of one length.

        Parameters
        ----------
        length : int
            The k-mer length, from 0 to `order + 1`.

        Returns
        -------
        numpy.ndarray of shape (4 ** length,)
            The probabilities in alphabetical order of the k-mers. The array is read-only.

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Background([4, 1, 3, 2]).frequencies(1).tolist()
        [0.3, 0.2, 0.2, 0.3]
        """
        if not 0 <= length <= self.order + 1:
            raise InputError(f"length is {length}, expected 0 to {self.order + 1}")
        return self._tables[length]

    def log2_prob(self, words: KmersLike) -> NDArray[np.float64]:
        """Return the log2 probability of each k-mer.

        It is the probability of the first `order` bases times the transitions inside the k-mer.

        Parameters
        ----------
        words : str, sequence of str, or integer array of shape (count, width)
            K-mers of one length, as strings or as base codes (0 to 3 for A, C, G and T).

        Returns
        -------
        numpy.ndarray of shape (count,)

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Background.uniform().log2_prob(["ACGTA"]).tolist()
        [-10.0]
        """
        kmers = as_kmers(words)
        kmer_count, width = kmers.shape
        context_length = min(width, self.order)
        context_count = width - context_length + 1
        context_codes = np.zeros((kmer_count, context_count), np.uint16)
        for offset in range(context_length):
            context_codes = (context_codes << 2) | kmers[:, offset : offset + context_count]
        transition_codes = (context_codes[:, :-1] << 2) | kmers[:, context_length:]

        log_tables = self._compute_log_tables()
        initial_terms = log_tables[context_length][context_codes[:, 0]]
        transition_terms = _compute_log_transitions(log_tables)[transition_codes]
        return initial_terms + transition_terms.sum(axis=1)

    def sample(self, count: int, length: int, seed: int = 0) -> KmerArray:
        """Draw random sequences from the chain.

        With GC bins, each tract of 1,000 bases is drawn from the chain of one random bin, which
        is chosen with the probabilities `gc_weights`.

        Parameters
        ----------
        count : int
            The number of sequences. A higher count adds rows without changing the first ones.
        length : int
            The number of bases in each sequence.
        seed : int, default 0
            The random seed.

        Returns
        -------
        numpy.ndarray of uint8, shape (count, length)
            Base codes: 0 to 3 for A, C, G and T.

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Background.uniform().sample(2, 50, seed=1).shape
        (2, 50)
        """
        return self.sequence_sampler.sample_sequences(count, length, seed)

    # The members below are for the other modules of fastscan.

    @cached_property
    def sampler(self) -> MarkovChainSampler:
        """The sampler that draws DNA from the pooled chain."""
        return MarkovChainSampler([self._tables[1:]])

    @cached_property
    def sequence_sampler(self) -> MarkovChainSampler:
        """The sampler that draws DNA from the chains of all GC bins."""
        return MarkovChainSampler([chain._tables[1:] for chain in self.gc_chains], self.gc_weights)

    @cached_property
    def gc_bin_table(self) -> NDArray[np.uint8]:
        """The bin for each number of bases in a window's context, and of G and C among them."""
        return make_bin_table(self.gc_edges, self.gc_content)

    def find_gc_bin(self, gc: float) -> int:
        """Return the index of the bin that contains the GC fraction `gc`."""
        if not 0 <= gc <= 1:
            raise InputError(f"gc is {gc}, expected a fraction from 0 to 1")
        return bisect.bisect_right(self.gc_edges, gc)

    def get_gc_chain(self, gc: float | None) -> Background:
        """Return the chain of the bin that contains `gc`, or the pooled chain for None."""
        return self.pooled if gc is None else self.gc_chains[self.find_gc_bin(gc)]

    def reduce_order(self, order: int) -> Background:
        """Return the chain of at most `order` that has the same frequencies of short k-mers."""
        check_order(min(order, MAX_ORDER))
        if order >= self.order:
            return self
        pooled = Background(self._tables[order + 1])
        if not self._gc_chains:
            return pooled
        chains = [chain.reduce_order(order) for chain in self._gc_chains]
        return Background.from_gc_bins(pooled, chains, self.gc_edges, self.gc_weights)

    @staticmethod
    @functools.lru_cache(1024)
    def get_factor_scopes(order: int, width: int) -> Scopes:
        """Return the scopes of the factors of a chain of `order` over `width` positions."""
        size = min(order + 1, width)
        return tuple(tuple(range(start, start + size)) for start in range(width - size + 1))

    def make_factors(self, width: int) -> FactorSum:
        """Return the log2 probability of a window of `width` bases, as a sum of factors."""
        return _make_window_factors(self._compute_log_tables(), self.order, width)

    def get_fixed_point_factors(self, width: int) -> FactorSum:
        """Return the fixed-point form of `make_factors(width)`, exactly as scores use it."""
        return _get_fixed_point_factors(self, width)

    def get_fixed_point_terms(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Return the fixed-point log2 probabilities of the first `order` bases and of transitions.

        The tables are indexed by the codes of k-mers of length `order` and `order + 1`.
        """
        log_tables = self._fixed_point_log_tables
        return log_tables[self.order], _compute_log_transitions(log_tables)

    def get_fixed_point_range(self, width: int) -> tuple[int, int]:
        """Return the lowest and highest fixed-point log2 probability of `width` bases."""
        return _get_fixed_point_range(self, width)

    @classmethod
    def from_tables(cls, tables: BackgroundTables) -> Self:
        """Construct a background from plain data."""
        pooled = cls(tables.pooled)
        if not tables.chains:
            return pooled
        chains = [cls(chain) for chain in tables.chains]
        return cls.from_gc_bins(pooled, chains, tables.edges, tables.weights)

    @cached_property
    def _pooled_copy(self) -> Background:
        return Background(self._tables[-1])

    def _compute_log_tables(self) -> list[NDArray[np.float64]]:
        return [np.log2(table) for table in self._tables]

    @cached_property
    def _fixed_point_log_tables(self) -> list[NDArray[np.int32]]:
        # Rounding the k-mer frequencies, not the conditionals, keeps both strands exactly equal.
        return [round_to_fixed_point(table) for table in self._compute_log_tables()]

    def __reduce__(self) -> tuple[Any, ...]:
        if self._gc_chains:
            arguments = (self.pooled, self._gc_chains, self.gc_edges, self.gc_weights)
            return Background.from_gc_bins, arguments
        return Background, (self._tables[-1],)

    def __repr__(self) -> str:
        bins = f", {self.gc_bin_count} GC bins" if self._gc_chains else ""
        return f"<Background of order {self.order}, {self.gc_content:.1%} GC{bins}>"


def _as_kmer_table(values: ArrayLike, parameter_name: str) -> FrequencyTable:
    """Validate `values` as one non-negative number per k-mer, for a supported order."""
    table = as_float_array(values, f"background {parameter_name}").ravel()
    order = max(infer_kmer_length(len(table)) - 1, 0)
    if len(table) != 4 ** (order + 1):
        raise InputError(f"background has {len(table)} {parameter_name}, expected 4, 16, 64, ...")
    check_order(order)
    if table.min() < 0:
        raise InputError(f"background {parameter_name} contain a negative number")
    return table


def _compute_log_transitions(log_tables: list[FactorValues]) -> FactorValues:
    """Return the log probability of the last base of each longest k-mer, given the other bases."""
    return log_tables[-1] - np.repeat(log_tables[-2], 4)


def _make_window_factors(log_tables: list[FactorValues], order: int, width: int) -> FactorSum:
    scopes = Background.get_factor_scopes(order, width)
    initial_table = log_tables[len(scopes[0])]
    transition_tables = np.tile(_compute_log_transitions(log_tables), len(scopes) - 1)
    return FactorSum(scopes, np.concatenate([initial_table, transition_tables]))


@functools.lru_cache(64)
def _get_fixed_point_factors(background: Background, width: int) -> FactorSum:
    return _make_window_factors(background._fixed_point_log_tables, background.order, width)


@functools.lru_cache(1024)
def _get_fixed_point_range(background: Background, width: int) -> tuple[int, int]:
    log_tables = background._fixed_point_log_tables
    # One max-sum pass finds both extremes: the first row maximizes the negated log probability.
    signs = np.array([[-1], [1]])
    transitions = signs * _compute_log_transitions(log_tables)
    best_by_suffix = signs * log_tables[min(width, background.order)]
    for _ in range(width - background.order):
        extended = best_by_suffix.repeat(4, axis=1) + transitions
        best_by_suffix = extended.reshape(2, 4, -1).max(axis=1)
    negated_lowest, highest = best_by_suffix.max(axis=1).tolist()
    return -negated_lowest, highest
