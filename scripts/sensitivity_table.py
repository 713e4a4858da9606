"""Measure how often the default background finds the bound factor's site in ChIP-seq peaks."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

import fastscan
from benchmarks.support import datasets
from benchmarks.support.arguments import make_parser
from benchmarks.support.tables import print_header, print_row
from fastscan.sequences import SequenceSource, open_sequences, read_records

PVALUE = 1e-4
BED_PEAK_LENGTH = 200  # Each BED site is extended to this length.
CONTROL_CANDIDATE_COUNT = 2000  # The genomic intervals from which each peak's control is chosen.
TBP_ID = "MA0108.3"
TATA_BOX_STARTS = range(213, 226)  # 25 to 37 bases upstream of the TSS, which is at 250.

MOTIF_IDS_BY_FASTA_SET = {
    "ATOH1_peaks": "MA1467.3",
    "CEBPA_liver": "MA0102.5",
    "CTCF_GM12878_top500": "MA0139.2",
    "Jun": "MA0099.4",
    "JunD": "MA0491.3",
    "Oct4_mouse_top1000": "MA0142.1",
    "Sox2_mouse": "MA0143.5",
    "TAp73alpha": "MA0861.2",
    "TFAP2_tffm_train": "MA0003.5",
    "encode-h1/SRF_test": "MA0083.3",
    "encode-h1/USF1_test": "MA0093.4",
    "encode-h1/YY1_test": "MA0095.4",
    "encode-h1/ZNF143_test": "MA0088.3",
}
MOTIF_IDS_BY_BED_SET = {
    "CEBPA": "MA0102.5",
    "FOXA1": "MA0148.5",
    "NRF1": "MA0506.3",
    "SRF": "MA0083.3",
    "USF1": "MA0093.4",
    "YY1": "MA0095.4",
}


class PeakSet(NamedTuple):
    name: str
    motif_id: str
    peaks: SequenceSource
    controls: SequenceSource
    background: fastscan.Background  # The default of the commands.


class Genome:
    """One chromosome, from which GC-matched controls are drawn."""

    def __init__(self, path: Path) -> None:
        ((self.name, sequence),) = read_records(path)
        self.records = {self.name: sequence.tobytes().decode()}
        self._gc_counts = np.cumsum(np.isin(sequence, list(b"CGcg")), dtype=np.int32)
        self._n_counts = np.cumsum(sequence == ord("N"), dtype=np.int32)

    def draw_controls(self, peaks: SequenceSource) -> SequenceSource:
        """Draw one region without N for each peak, with its length and the nearest GC content."""
        generator = np.random.default_rng(0)
        regions = []
        for _, peak in read_records(peaks):
            starts = generator.integers(
                len(self._gc_counts) - len(peak), size=CONTROL_CANDIDATE_COUNT
            )
            starts = starts[self._n_counts[starts + len(peak)] == self._n_counts[starts]]
            gc_counts = self._gc_counts[starts + len(peak)] - self._gc_counts[starts]
            start = int(starts[abs(gc_counts - np.isin(peak, list(b"CGcg")).sum()).argmin()]) + 1
            regions.append((self.name, start, start + len(peak)))
        return open_sequences(self.records, regions)


def extract_records(regions: SequenceSource) -> SequenceSource:
    """Return the bases of `regions` as separate records, as in a FASTA file of them."""
    return open_sequences([sequence.tobytes() for _, sequence in read_records(regions)])


def load_fasta_sets(data_directory: Path, genome: Genome) -> Iterator[PeakSet]:
    for name, motif_id in MOTIF_IDS_BY_FASTA_SET.items():
        peaks = open_sequences(datasets.get_peaks_path(data_directory, name))
        controls = extract_records(genome.draw_controls(peaks))
        label = name.removeprefix("encode-h1/").partition("_")[0]
        yield PeakSet(label, motif_id, peaks, controls, fastscan.Background.fit(peaks))


def load_bed_sets(data_directory: Path, genome: Genome) -> Iterator[PeakSet]:
    background = fastscan.Background.fit(genome.records)
    for name, motif_id in MOTIF_IDS_BY_BED_SET.items():
        (path,) = (data_directory / "chipseq" / "sites-bed").glob(f"{name}_*.bed")
        centers = np.loadtxt(path, int, usecols=(1, 2)).sum(axis=1) // 2
        starts = (centers - BED_PEAK_LENGTH // 2).tolist()
        regions = [(genome.name, start, start + BED_PEAK_LENGTH) for start in starts]
        peaks = open_sequences(genome.records, regions)
        yield PeakSet(name, motif_id, peaks, genome.draw_controls(peaks), background)


def convert_to_fasta(peak_set: PeakSet) -> PeakSet:
    peaks = extract_records(peak_set.peaks)
    controls = extract_records(peak_set.controls)
    background = fastscan.Background.fit(peaks)
    return peak_set._replace(peaks=peaks, controls=controls, background=background)


def measure_peak_set(peak_set: PeakSet, motif: fastscan.Motif) -> NDArray[np.float64]:
    """Return three measures, each under the uniform and then the default background.

    They are the fraction of peaks with a hit, that of controls, and the best p-value's AUROC.
    """
    measures = []
    for background in (fastscan.Background.uniform(), peak_set.background):
        scanner = fastscan.Scanner(motif, background, PVALUE, threads=1)
        sources = (peak_set.peaks, peak_set.controls)
        fractions = [np.mean(fastscan.matrix(scanner, source).values > 0) for source in sources]
        peak_pvalues, control_pvalues = (
            np.nan_to_num(np.ravel(fastscan.matrix(scanner, source, "best-pvalue")), nan=1)
            for source in sources
        )
        pair_count = len(peak_pvalues) * len(control_pvalues)
        auroc = mannwhitneyu(control_pvalues, peak_pvalues).statistic / pair_count
        measures.append([*fractions, auroc])
    return np.ravel(measures, "F")


def count_tata_promoters(path: Path, motif: fastscan.Motif) -> None:
    """Print how many promoters have a TBP hit at the TATA box's position."""
    print_header(["Background", "Threshold", "Promoters with their TATA box"])
    backgrounds = {
        "uniform": fastscan.Background.uniform(),
        "default": fastscan.Background.fit(path),
    }
    for label, background in backgrounds.items():
        for pvalue in (PVALUE, None):
            hits = fastscan.Scanner(motif, background, pvalue).scan(path)
            count = len(set(hits.sequence_index[np.isin(hits.start, TATA_BOX_STARTS)]))
            print_row([label, f"`-p {pvalue:.0e}`" if pvalue else "default", f"{count:,}"])


def main() -> None:
    data_directory = make_parser(__doc__).parse_args().data_directory
    warnings.simplefilter("ignore", fastscan.FastscanWarning)  # Short motifs cannot reach 1e-4.
    motifs = datasets.read_motifs_by_id(data_directory / datasets.JASPAR)
    genome = Genome(data_directory / datasets.CHR20)
    bed_sets = list(load_bed_sets(data_directory, genome))
    groups = {
        "FASTA": load_fasta_sets(data_directory, genome),
        "BED": bed_sets,
        "BED as FASTA": map(convert_to_fasta, bed_sets),
    }
    measure_names = ("Peaks with a hit", "Controls with a hit", "AUROC")
    print_header(
        ["Input", "Factor", "Motif", *(f"{name}: uniform, default" for name in measure_names)]
    )

    def print_measures(labels: list[str], measures: NDArray[np.float64]) -> None:
        print_row([*labels, *(f"{pair[0]:.3f}, {pair[1]:.3f}" for pair in measures.reshape(-1, 2))])

    all_rows = []
    for group, peak_sets in groups.items():
        rows = []
        for peak_set in peak_sets:
            rows.append(measure_peak_set(peak_set, motifs[peak_set.motif_id]))
            print_measures([group, peak_set.name, peak_set.motif_id], rows[-1])
        print_measures([f"**{group}**", "**mean**", ""], np.mean(rows, axis=0))
        all_rows += rows
    print_measures(["**All**", "**mean**", ""], np.mean(all_rows, axis=0))
    print()
    tata_path = data_directory / datasets.TATA_PROMOTERS
    count_tata_promoters(tata_path, motifs[TBP_ID])
    calibration = fastscan.calibrate(
        motifs[TBP_ID], fastscan.Background.fit(tata_path), genome.records
    )
    print(f"\nUnder that fit, TBP has {calibration.ratio[0]:.1f} times its expected hits in chr20.")


if __name__ == "__main__":
    main()
