"""The public data sets, as paths relative to `--data`, and the motifs derived from them."""

from pathlib import Path
from typing import Any

import numpy as np

import fastscan
from benchmarks.support import internals
from benchmarks.support.processes import REPOSITORY_ROOT

EXAMPLES_DIRECTORY = REPOSITORY_ROOT / "examples"

JASPAR = "motifs/JASPAR2026_CORE_vertebrates_nr.jaspar"
JASPAR_MEME = "motifs/JASPAR2026_CORE_vertebrates_nr.meme"
HOCOMOCO = "motifs/HOCOMOCOv11_core_HUMAN_mono.pcm"
HOMER = "motifs/HOMER_known_vertebrates.motifs"
DINUCLEOTIDE_MODELS = "dependency-models/hocomoco11-di-human"

CHR20 = "genome/human_GRCh37_chr20.fa.gz"
HUMAN_3MB = "genome/human_softmasked_3Mb.fa.gz"
ECOLI = "genome/ecoli_536.fa.gz"
PLASMODIUM = "genome/pfalciparum_chr1-5.fa.gz"
FLY_PROMOTERS = "promoters/dm3_upstream2000_chr2_chrX.fa.gz"
HUMAN_PROMOTERS = "promoters/human_hg19_promoters_250bp.fa.gz"
TATA_PROMOTERS = "promoters/human_EPDnew_TATA_300bp.fa.gz"

CTCF_ID = "MA0139.2"
USF1_ID = "MA0093.4"
IRF1_SITES_ID = "MA0050.2"

# The arguments of `fastscan.learn` for each model family, by its label in the tables.
LEARN_OPTIONS_BY_FAMILY: dict[str, dict[str, Any]] = {
    "PSSMs": {"kind": "pssm"},
    "trees": {"kind": "tree"},
    "groups": {"kind": "groups"},
    "order-2 Markov models": {"kind": "markov", "order": 2},
    "two-part PSSM mixtures": {"kind": "pssm-mixture", "components": 2},
    "two-part tree mixtures": {"kind": "tree-mixture", "components": 2},
}
# Each set has about 900 sites or more, of width 11 to 21.
TRAINING_SITE_IDS = {
    "YY1": "MA0095.2",
    "NFKB1": "MA0105.3",
    "GATA2": "MA0036.2",
    "TFAP2A": "MA0003.2",
    "CTCF": "MA0531.1",
    "SRF": "MA0083.2",
    "PAX5": "MA0014.2",
    "IRF1": IRF1_SITES_ID,
}


def get_sites_path(data_directory: Path, matrix_id: str) -> Path:
    """Return the path of the aligned sites of a JASPAR matrix."""
    return data_directory / "sites" / "jaspar-later" / f"{matrix_id}.sites.gz"


def get_peaks_path(data_directory: Path, name: str) -> Path:
    """Return the path of a FASTA file of ChIP-seq peaks or controls."""
    return data_directory / "chipseq" / f"{name}.fa.gz"


def read_motifs_by_id(path: Path) -> dict[str, fastscan.Motif]:
    """Read a motif file into a dict, in file order."""
    return {motif.id: motif for motif in fastscan.read_motifs(path)}


def learn_family(data_directory: Path, family: str) -> list[fastscan.Motif]:
    """Learn one model of `family` for each of eight transcription factors, from ChIP-seq sites."""
    options = LEARN_OPTIONS_BY_FAMILY[family]
    return [
        fastscan.learn(get_sites_path(data_directory, matrix_id), **options)
        for matrix_id in TRAINING_SITE_IDS.values()
    ]


def resize_collection(pssms: list[fastscan.Motif], motif_count: int) -> list[fastscan.Motif]:
    """Truncate `pssms` to `motif_count`, or pad it with copies whose positions are shuffled."""
    generator = np.random.default_rng(0)
    motifs = pssms[:motif_count]
    for index in range(len(motifs), motif_count):
        template = pssms[index % len(pssms)]
        probabilities = np.exp2(internals.get_pssm_values(template))
        shuffled = generator.permutation(probabilities)
        motifs.append(fastscan.Motif.from_counts(shuffled, f"shuffled{index}", pseudocount=0))
    return motifs
