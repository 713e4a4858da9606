"""Agreement with other tools' results: HOCOMOCO's tables, FIMO's output and MOODS's scores.

`pytest -s` prints the size of each difference.
"""

import csv
import functools
import re
from typing import NamedTuple

import numpy as np
import pytest

import fastscan

UNIFORM_BACKGROUND = fastscan.Background.uniform()


def iter_hit_rows(hits, *column_names):
    columns = [hits[name].tolist() for name in column_names]
    return zip(*columns, strict=True)


def compute_relative_errors(actual, expected):
    return abs(actual / expected - 1)


# HOCOMOCO


def get_gabpa_path(data_directory, suffix):
    return data_directory / "dependency-models" / "hocomoco-thresholds" / f"GABPA_HUMAN.{suffix}"


def compute_published_table(model_path):
    """Return the published scores for p-values from 1e-6 to 1e-2, those p-values and fastscan's."""
    all_scores, all_pvalues = np.loadtxt(model_path.with_suffix(".thr"), unpack=True)
    is_selected = (all_pvalues >= 1e-6) & (all_pvalues <= 1e-2)
    scores = all_scores[is_selected]
    published = all_pvalues[is_selected]
    assert len(scores) > 100

    [motif] = fastscan.read_motifs(model_path)
    actual = fastscan.score_distribution(motif, UNIFORM_BACKGROUND, method="exact").pvalue(scores)
    max_error = compute_relative_errors(actual, published).max()
    print(f"\n{model_path.name}: {len(scores)} rows, maximum difference {max_error:.2%}")
    return scores, published, actual


def enumerate_sorted_scores(weights):
    return np.sort(functools.reduce(np.add.outer, weights), axis=None)


def compute_pvalues_by_counting(weights, scores):
    """Count the k-mers that reach each score, by combining the scores of the two motif halves."""
    left_weights, right_weights = np.split(weights, 2)
    left_scores = enumerate_sorted_scores(left_weights)
    right_scores = enumerate_sorted_scores(right_weights)
    counts_below = [right_scores.searchsorted(score - left_scores).sum() for score in scores]
    return 1 - np.array(counts_below) / 4 ** len(weights)


def test_pvalues_match_hocomoco_dinucleotide_table(data_directory):
    model_path = get_gabpa_path(data_directory, "H11DI.0.A.dpwm")
    _, published, actual = compute_published_table(model_path)
    assert actual == pytest.approx(published, rel=0.02)


def test_pvalues_match_hocomoco_mononucleotide_table(data_directory):
    """One published row is over 2% from the count over all 4 ** 14 k-mers: 283 instead of 277."""
    model_path = get_gabpa_path(data_directory, "H11MO.0.A.pwm")
    scores, published, actual = compute_published_table(model_path)
    counted = compute_pvalues_by_counting(np.loadtxt(model_path, skiprows=1), scores)
    print(f"maximum difference from the count {compute_relative_errors(actual, counted).max():.2%}")

    is_accurate = compute_relative_errors(published, counted) <= 0.02
    assert np.count_nonzero(~is_accurate) == 1
    assert actual[is_accurate] == pytest.approx(published[is_accurate], rel=0.02)
    assert actual == pytest.approx(counted, rel=0.02)


# FIMO

# FIMO's `--nrdb--` frequencies. It averages complementary bases unless it is run with `--norc`.
NRDB_FREQUENCIES = np.array([0.281774, 0.222020, 0.228876, 0.267330])
FIMO_PSEUDOCOUNT = 0.1
FIMO_PVALUE = 1e-4
# Dividing FIMO's integer scores by a power of 2 is exact, so it preserves ties.
INTEGER_SCORE_DIVISOR = 64


class FimoSettings(NamedTuple):
    directory_name: str
    result_file: str
    motif_file: str
    fasta_file: str
    strand: str = "both"
    has_genomic_coordinates: bool = False


MEXR_INPUTS = ("prodoric_mx000001_meme.txt", "mibig-genes.fna")
FIMO_SETTINGS = {
    "promoters": FimoSettings(
        "fimo-mm9-promoters",
        "fimo.tsv",
        "some_vertebrates.meme",
        "mm9_tss_500bp_sampled_1000.fna.gz",
        has_genomic_coordinates=True,
    ),
    "mexr": FimoSettings("fimo-mexr", "results.tsv", *MEXR_INPUTS),
    "mexr-norc": FimoSettings("fimo-mexr", "results-norc.tsv", *MEXR_INPUTS, strand="forward"),
}


class HitKey(NamedTuple):
    """The columns of FIMO's output that identify a hit, as upper-case strings."""

    motif_id: str
    sequence_name: str
    start: str
    stop: str
    strand: str
    matched_sequence: str

    @classmethod
    def from_values(cls, *values):
        return cls._make(str(value).upper() for value in values)


class HitValues(NamedTuple):
    score: float
    pvalue: float


class MemeMatrix(NamedTuple):
    motif_id: str
    site_count: int
    probabilities: np.ndarray


class IntegerMatrix(NamedTuple):
    """FIMO's rounded matrix. A site's score is the sum of its `values` / `scale` + `offset`."""

    values: np.ndarray
    scale: float
    offset: float


def read_fimo_hits(path):
    lines = [line for line in path.read_text().splitlines() if line and not line.startswith("#")]
    hits = {}
    for row in csv.DictReader(lines, delimiter="\t"):
        key = HitKey.from_values(*(row[name] for name in HitKey._fields))
        hits[key] = HitValues(float(row["score"]), float(row["p-value"]))
    return hits


def read_meme_matrices(path):
    """Parse a MEME file without fastscan's reader."""
    _, *blocks = path.read_text().split("\nMOTIF ")
    for block in blocks:
        header, *rows = block[block.index("letter-probability") :].splitlines()
        width = int(re.search(r" w= *(\d+)", header)[1])
        site_count = int(re.search(r"nsites= *(\d+)", header)[1])
        table = np.loadtxt(rows[:width])
        yield MemeMatrix(block.split()[0], site_count, table / table.sum(axis=1, keepdims=True))


class FimoRun:
    """The inputs and hits of one published FIMO run."""

    def __init__(self, data_directory, settings):
        directory = data_directory / "reference-outputs" / settings.directory_name
        self.settings = settings
        self.motif_path = directory / settings.motif_file
        self.fasta_path = directory / settings.fasta_file
        self.hits = read_fimo_hits(directory / settings.result_file)
        self.frequencies = NRDB_FREQUENCIES
        if settings.strand == "both":
            self.frequencies = (NRDB_FREQUENCIES + NRDB_FREQUENCIES[::-1]) / 2
        self.background = fastscan.Background(self.frequencies)

    def make_integer_matrix(self, matrix):
        """Compute log-odds and round them to integers from 0 to at most 1,000, as FIMO does."""
        probabilities = add_pseudocount(matrix, base_fractions=self.frequencies)
        weights = np.log2(probabilities / self.frequencies)
        column_offset = np.floor(weights.min())
        scale = np.floor(1000 / (weights.max() - column_offset))
        values = np.floor((weights - column_offset) * scale + 0.5)
        return IntegerMatrix(values, scale, offset=column_offset * len(weights))

    def scan_with_fastscan(self, motifs, pvalue=FIMO_PVALUE):
        """Return fastscan's hits on the run's sequences, in FIMO's coordinates."""
        scanner = fastscan.Scanner(
            motifs, self.background, pvalue=pvalue, strand=self.settings.strand
        )
        column_names = ("motif", "sequence", "start", "end", "strand", "site", "score", "pvalue")
        hits = {}
        for row in iter_hit_rows(scanner.scan(self.fasta_path), *column_names):
            motif_id, record_name, start, end, strand, site, score, hit_pvalue = row
            name, origin = self._parse_record_name(record_name)
            key = HitKey.from_values(motif_id, name, origin + start, origin + end - 1, strand, site)
            hits[key] = HitValues(score, hit_pvalue)
        return hits

    def _parse_record_name(self, record_name):
        """Return the sequence name that FIMO reports, and the coordinate of the first base."""
        if not self.settings.has_genomic_coordinates:
            return record_name, 1
        chromosome, start = re.match(r"(\w+):(\d+)-", record_name).groups()
        return chromosome, int(start)


@pytest.fixture(params=FIMO_SETTINGS)
def fimo_run(request, data_directory):
    return FimoRun(data_directory, FIMO_SETTINGS[request.param])


def add_pseudocount(matrix, base_fractions):
    """Return the probabilities after dividing the pseudocount among the bases."""
    counts = matrix.probabilities * matrix.site_count + FIMO_PSEUDOCOUNT * base_fractions
    return counts / (matrix.site_count + FIMO_PSEUDOCOUNT)


def compute_tail_by_convolution(integer_matrix, frequencies):
    """Return the p-value of each integer score."""
    column_masses = [np.bincount(row, frequencies) for row in integer_matrix.values.astype(int)]
    masses = functools.reduce(np.convolve, column_masses)
    return masses[::-1].cumsum()[::-1]


def test_fimo_is_reproduced_with_its_pseudocount_and_rounding(fimo_run):
    """With FIMO's matrices, only the rounding in fastscan's p-values remains.

    With `--norc`, FIMO's background also differs between the strands; fastscan's never does.
    """
    extra_count = 0
    max_error = 0
    for matrix in read_meme_matrices(fimo_run.motif_path):
        integer_matrix = fimo_run.make_integer_matrix(matrix)
        fimo_tail = compute_tail_by_convolution(integer_matrix, fimo_run.frequencies)
        symmetric_frequencies = fimo_run.background.frequencies(1)
        expected_tail = compute_tail_by_convolution(integer_matrix, symmetric_frequencies)
        weights = integer_matrix.values / INTEGER_SCORE_DIVISOR
        hits = fimo_run.scan_with_fastscan(fastscan.Motif.from_weights(weights, matrix.motif_id))
        assert {key for key in fimo_run.hits if key.motif_id == matrix.motif_id} <= hits.keys()

        for key, hit in hits.items():
            integer_score = round(hit.score * INTEGER_SCORE_DIVISOR)
            assert hit.pvalue == pytest.approx(expected_tail[integer_score], rel=0.01)
            if key not in fimo_run.hits:
                assert FIMO_PVALUE <= fimo_tail[integer_score] < 1.01 * FIMO_PVALUE
                extra_count += 1
                continue
            fimo_hit = fimo_run.hits[key]
            score = integer_score / integer_matrix.scale + integer_matrix.offset
            assert score == pytest.approx(fimo_hit.score, abs=1e-4)
            # FIMO prints three significant digits.
            assert fimo_tail[integer_score] == pytest.approx(fimo_hit.pvalue, rel=0.005)
            max_error = max(max_error, compute_relative_errors(hit.pvalue, fimo_hit.pvalue))
    print(f"\nFIMO's matrices: {extra_count} extra, maximum p-value difference {max_error:.2%}")


def compute_weight_differences(fimo_run, matrix):
    """Return fastscan's log-odds minus FIMO's rounded log-odds, with shape (width, 4)."""
    probabilities = add_pseudocount(matrix, base_fractions=0.25)
    fastscan_weights = np.log2(probabilities / fimo_run.background.frequencies(1))
    values, scale, offset = fimo_run.make_integer_matrix(matrix)
    fimo_weights = values / scale + offset / len(values)
    return fastscan_weights - fimo_weights


@pytest.mark.filterwarnings("ignore::fastscan.errors.FastscanWarning")
def test_fimo_differs_only_by_pseudocount_and_rounding(fimo_run):
    """With `read_motifs`, the pseudocount's distribution and rounding explain each difference."""
    motifs = fastscan.read_motifs(fimo_run.motif_path, pseudocount=FIMO_PSEUDOCOUNT)
    hits = fimo_run.scan_with_fastscan(motifs, pvalue=10 * FIMO_PVALUE)
    weight_differences = {
        matrix.motif_id: compute_weight_differences(fimo_run, matrix)
        for matrix in read_meme_matrices(fimo_run.motif_path)
    }
    for key, fimo_hit in fimo_run.hits.items():
        expected_difference = sum(
            weight_differences[key.motif_id][position, "ACGT".index(base)]
            for position, base in enumerate(key.matched_sequence)
        )
        assert hits[key].score == pytest.approx(fimo_hit.score + expected_difference, abs=1e-3)

    passing_keys = {key for key, hit in hits.items() if hit.pvalue <= FIMO_PVALUE}
    missing_keys = fimo_run.hits.keys() - passing_keys
    extra_keys = passing_keys - fimo_run.hits.keys()
    scores, pvalues = np.transpose([hits[key] for key in fimo_run.hits])
    fimo_scores, fimo_pvalues = np.transpose(list(fimo_run.hits.values()))
    pvalue_errors = compute_relative_errors(pvalues, fimo_pvalues)
    print(
        f"\n--pseudocount 0.1: {len(missing_keys)} missing and {len(extra_keys)} extra of "
        f"{len(fimo_run.hits)}; maximum score difference {abs(scores - fimo_scores).max():.3f}; "
        f"p-value difference {np.median(pvalue_errors):.1%} (median), "
        f"{pvalue_errors.max():.1%} (maximum)"
    )
    for key in missing_keys | extra_keys:
        assert hits[key].pvalue == pytest.approx(FIMO_PVALUE, rel=0.05)


# MOODS

MOODS_PVALUE = 1e-3
THRESHOLD_TOLERANCE = 1e-3


def scan_with_moods(matrices, thresholds, dna):
    """Scan both strands as MOODS's command does. Return scores by (motif index, start, strand)."""
    moods_tools = pytest.importorskip("MOODS.tools")
    moods_scan = pytest.importorskip("MOODS.scan")
    scores = {}
    for motif_index, (matrix, threshold) in enumerate(zip(matrices, thresholds, strict=True)):
        strand_matrices = [matrix, moods_tools.reverse_complement(matrix, 4)]
        matches_by_strand = moods_scan.scan_dna(dna, strand_matrices, [0.25] * 4, [threshold] * 2)
        for strand, matches in zip("+-", matches_by_strand, strict=True):
            for match in matches:
                scores[motif_index, match.pos, strand] = match.score
    return scores


def assert_hits_match_moods(motifs, matrices, background, fasta_path):
    _, *sequence_lines = fasta_path.read_text().splitlines()
    dna = "".join(sequence_lines)
    thresholds = [
        fastscan.score_distribution(motif, background).threshold(MOODS_PVALUE) for motif in motifs
    ]
    moods_thresholds = [threshold - THRESHOLD_TOLERANCE for threshold in thresholds]
    moods_scores = scan_with_moods(matrices, moods_thresholds, dna)
    hits = fastscan.Scanner(motifs, background, pvalue=MOODS_PVALUE).scan([dna])
    keys = iter_hit_rows(hits, "motif_index", "start", "strand")
    scores = dict(zip(keys, hits.score, strict=True))

    assert len(scores) > 1000
    assert scores.keys() <= moods_scores.keys()
    for key in moods_scores.keys() - scores.keys():
        motif_index, _, _ = key
        assert moods_scores[key] < thresholds[motif_index] + THRESHOLD_TOLERANCE
    max_difference = max(abs(score - moods_scores[key]) for key, score in scores.items())
    print(f"\nMOODS: {len(scores):,} hits, maximum score difference {max_difference:.1g}")
    assert max_difference < 3e-4


def read_jaspar_counts(path):
    """Parse a JASPAR file without fastscan's reader, into arrays of shape (4, width)."""
    rows = [row.split() for row in re.findall(r"\[(.*)\]", path.read_text())]
    return [np.array(rows[start : start + 4], float) for start in range(0, len(rows), 4)]


@pytest.mark.parametrize(
    "frequencies", [[0.25] * 4, [0.2, 0.3, 0.3, 0.2]], ids=["uniform", "gc-rich"]
)
def test_count_matrix_scores_match_moods(examples, frequencies):
    moods_tools = pytest.importorskip("MOODS.tools")
    motif_path = examples / "motifs.jaspar"
    # MOODS distributes its pseudocount by the background, so fastscan's is added beforehand.
    moods_pseudocount = 0
    log_base = 2
    matrices = [
        moods_tools.log_odds((counts + 0.25).tolist(), frequencies, moods_pseudocount, log_base)
        for counts in read_jaspar_counts(motif_path)
    ]
    motifs = fastscan.read_motifs(motif_path)
    background = fastscan.Background(frequencies)
    assert_hits_match_moods(motifs, matrices, background, examples / "genome.fa")


def test_dinucleotide_matrix_scores_match_moods(data_directory, examples):
    model_directory = data_directory / "dependency-models" / "hocomoco11-di-human"
    paths = sorted(model_directory.iterdir())[::20]
    matrices = [np.loadtxt(path, skiprows=1).T.tolist() for path in paths]
    motifs = fastscan.read_motifs(paths)
    assert_hits_match_moods(motifs, matrices, UNIFORM_BACKGROUND, examples / "genome.fa")
