"""One count matrix and one Markov model, formatted in every supported dialect."""

import itertools
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

FROZEN_MODELS_PATH = Path(__file__).parents[1] / "models" / "frozen" / "models-v1.json"

# Each position has 200 sites, which is also the default for most files without a site count.
COUNTS = np.array(
    [[180, 0, 15, 5], [2, 150, 40, 8], [50, 50, 60, 40], [0, 0, 0, 200], [120, 10, 30, 40]]
)
PROBABILITIES = COUNTS / 200
WIDTH = len(COUNTS)


class MatrixSample(NamedTuple):
    """A file for `COUNTS`, with the ID and name that it gives if it is called motifs.txt."""

    text: str
    id: str = "motifs"
    name: str = "motifs"


class MarkovSample(NamedTuple):
    """A file for a Markov model, with the probability function of that model."""

    text: str
    compute_probability: Callable


def format_rows(rows, delimiter=" ", prefix="", suffix=""):
    """Format one line per row.

    `prefix` and `suffix` may use `{number}` (from 1), `{base}` (A, C, G, T, A, ...) and `{context}`
    (the base that advances every four rows).
    """
    lines = []
    for index, row in enumerate(np.asarray(rows).tolist()):
        labels = {"number": index + 1, "base": "ACGT"[index % 4], "context": "ACGT"[index // 4 % 4]}
        numbers = delimiter.join(map(str, row))
        lines.append(prefix.format(**labels) + numbers + suffix.format(**labels))
    return "\n".join(lines) + "\n"


def get_probabilities(motif):
    """Return the tables of a single-component motif, as rows of four probabilities."""
    return np.exp2(motif.components[0].values).reshape(-1, 4)


def smooth_counts(counts, pseudocount=1):
    """Return the probabilities that a reader must derive from `counts`."""
    counts = np.array(counts)
    return (counts + pseudocount / 4) / (counts.sum(axis=1, keepdims=True) + pseudocount)


def _format_xml_rows(row_template, cell_template, symbols="ACGT"):
    lines = []
    for index, row in enumerate(PROBABILITIES.tolist()):
        cells = "".join(map(cell_template.format, symbols, row, strict=True))
        lines.append(row_template.format(cells=cells, index=index))
    return "\n".join(lines)


JASPAR = ">M1\tOne\n" + format_rows(COUNTS.T, prefix="{base}  [ ", suffix=" ]")
MEME = f"""MEME version 4

ALPHABET= ACGT

Background letter frequencies
A 0.25 C 0.25 G 0.25 T 0.25

MOTIF M1 One
letter-probability matrix: alength= 4 w= 5 nsites= 200 E= 0
{format_rows(PROBABILITIES)}URL none
"""
TRANSFAC = f"""AC  M1
XX
ID  V$ONE_01
NA  One
DE  the first of 2 3 4 5
XX
P0      A      C      G      T
{format_rows(COUNTS, "    ", "0{number}    ", "    N")}XX
//
"""
_FULL_MEME = f"""****
MEME version 5.5.0 (Release date: today)
ALPHABET "RNA" RNA-LIKE
A "Adenine" CC0000
C "Cytosine" 0000CC
G "Guanine" FFB300
U "Uracil" 008000
N "Any base" = ACGU
END ALPHABET
****
MOTIF M1 One\twidth =   5  sites = 200  llr = 9  E-value = 1.0e-001
----
\tMotif M1 One sites in FASTA format
>first pos 3
ACGUA
\tMotif M1 One position-specific scoring matrix
log-odds matrix: alength= 4 w= 5 n= 99 bayes= 8.5 E= 1.0e-001
{format_rows(COUNTS - 50)}----
letter-probability matrix: alength= 4 w= 5 nsites= 200 E= 1.0e-001
{format_rows(PROBABILITIES)}----
"""
_MEME_XML_ALPHABET = "".join(f'<letter id="letter_{base}" symbol="{base}"/>' for base in "ACGT")
_MEME_XML_ROWS = _format_xml_rows(
    "<alphabet_array>{cells}</alphabet_array>", '<value letter_id="letter_{}">{}</value>'
)
_MEME_XML = f"""<?xml version="1.0"?>
<MEME><training_set><alphabet>{_MEME_XML_ALPHABET}</alphabet></training_set><motifs>
<motif id="motif_1" name="M1" alt="One" width="5" sites="200"><probabilities><alphabet_matrix>
{_MEME_XML_ROWS}
</alphabet_matrix></probabilities></motif></motifs></MEME>
"""
_POS_ROWS = _format_xml_rows("<pos{cells}/>", ' {}="{}"')
_XMS_ROWS = _format_xml_rows(
    '<column pos="{index}">{cells}</column>',
    '<weight symbol="{}">{}</weight>',
    symbols=("adenine", "cytosine", "guanine", "thymine"),
)
_XMS = f"""<motifset xmlns="urn:xms"><motif><name>M1</name><weightmatrix>
{_XMS_ROWS}
</weightmatrix></motif></motifset>
"""
_UNIPROBE_ROWS = format_rows(PROBABILITIES.T, "\t", "{base}:\t")
_BASES_BY_POSITION = [np.repeat(list("ACGT"), row) for row in COUNTS]
_SITES = ["".join(bases) for bases in zip(*_BASES_BY_POSITION, strict=True)]

MATRIX_SAMPLES = {
    "jaspar": MatrixSample(JASPAR, "M1", "One"),
    "jaspar, compact": MatrixSample(
        JASPAR.replace("  [ ", "[").replace("One", "A::B (2)"), "M1", "A::B (2)"
    ),
    "jaspar, rna": MatrixSample(JASPAR.replace("T ", "U ").lower(), "m1", "one"),
    "jaspar, no brackets": MatrixSample(">M1 One\n" + format_rows(COUNTS.T), "M1", "One"),
    "jaspar, no name": MatrixSample(JASPAR.replace("M1\tOne", "")),
    "bare columns": MatrixSample(format_rows(COUNTS.T)),
    "bare rows": MatrixSample(format_rows(COUNTS)),
    "bare probabilities": MatrixSample(format_rows(PROBABILITIES, "\t")),
    "commas": MatrixSample(format_rows(PROBABILITIES, ", ")),
    "data frame": MatrixSample(",A,C,G,T\n" + format_rows(COUNTS, ",", "{number},")),
    "data frame, transposed": MatrixSample(
        ";0;1;2;3;4\n" + format_rows(COUNTS.T, ";", '"{base}";')
    ),
    "reversed bases": MatrixSample("T G C A\n" + format_rows(COUNTS[:, ::-1])),
    "reversed bases, transposed": MatrixSample("".join(JASPAR.splitlines(True)[:0:-1])),
    "rsat": MatrixSample("; counts\n" + format_rows(COUNTS.T, prefix="{base} | ").lower() + "//"),
    "hocomoco": MatrixSample("M1\n" + format_rows(COUNTS * 1.0), "M1", "M1"),
    "cluster-buster": MatrixSample(">M1\n# WEIGHT: 3.0\n" + format_rows(COUNTS), "M1", "M1"),
    "homer": MatrixSample(
        ">ACGTA\tOne(bZIP)/x\t6.05\t-17.8\n" + format_rows(PROBABILITIES),
        "One(bZIP)/x",
        "One(bZIP)",
    ),
    "cis-bp": MatrixSample(
        "TF\tT1\nTF Name\tOne\nGene\tG1\nMotif\tM1\nSpecies\tDanio_rerio\nPos\tA\tC\tG\tT\n"
        + format_rows(PROBABILITIES, "\t", "{number}\t"),
        "M1",
        "One",
    ),
    "uniprobe": MatrixSample(
        "Protein: One\tSeed k-mer: ACGTA\tEnrichment Score: 0.49\n" + _UNIPROBE_ROWS, "One", "One"
    ),
    "uniprobe, full": MatrixSample(
        f"1\tAC.TA\t0.49\nEnergy matrix\n{format_rows(-PROBABILITIES.T)}"
        f"Probability matrix\n{_UNIPROBE_ROWS}",
        "motifs_AC.TA",
        "motifs",
    ),
    "meme": MatrixSample(MEME, "M1", "One"),
    "meme, no name": MatrixSample(MEME.replace("M1 One", ""), "motifs_1", "motifs_1"),
    "meme, full": MatrixSample(_FULL_MEME, "M1", "One"),
    "meme xml": MatrixSample(_MEME_XML, "M1", "One"),
    "streme xml": MatrixSample(
        f'<STREME><motifs><motif id="M1" nsites="200">{_POS_ROWS}</motif></motifs></STREME>',
        "M1",
        "M1",
    ),
    "dreme xml": MatrixSample(
        f'<dreme><motifs><motif id="m01" seq="M1" length="5" nsites="200">{_POS_ROWS}'
        "</motif></motifs></dreme>",
        "M1",
        "M1",
    ),
    "xms": MatrixSample(_XMS, "M1", "M1"),
    "transfac": MatrixSample(TRANSFAC, "M1", "One"),
    "stamp": MatrixSample(
        "DE\tM1\n" + format_rows(COUNTS, "\t", "{number}\t", "\tA") + "XX\n", "M1", "M1"
    ),
    "swissregulon": MatrixSample(
        "//\nNA M1\nP0 A C G T cons inf\n"
        + format_rows(COUNTS, " ", "{number} ", " N 1.5")
        + "//\n",
        "M1",
        "M1",
    ),
    "sites": MatrixSample(
        "".join(f">M1\tOne\t{index}\nac{site}t\n" for index, site in enumerate(_SITES)), "M1", "One"
    ),
    "alignace": MatrixSample(
        "AlignACE 4.0\nMotif 1\n" + "\t0\t1\t1\n".join(_SITES) + "\n** **\nMAP Score: 5\n",
        "motifs_1",
        "motifs_1",
    ),
}

_RNG = np.random.default_rng(0)
_FIRST_BASE = np.array([0.1, 0.2, 0.3, 0.4])
_FLANKING_BASE = np.array([0.4, 0.3, 0.2, 0.1])  # The background of the TFFMs.
_ENTRY_TRANSITIONS, *_TRANSITIONS = _RNG.dirichlet([2] * 4, (WIDTH, 4))
_SECOND_ORDER_TABLES = _RNG.dirichlet([2] * 4, (WIDTH, 4, 4))
_PAIR_COUNTS = _RNG.multinomial(100, _RNG.dirichlet([1] * 16), 4).reshape(4, 4, 4)


def _make_first_order_function(first_base_probabilities, transitions):
    def compute_probability(kmer):
        pairs = itertools.pairwise(kmer)
        return first_base_probabilities[kmer[0]] * math.prod(
            table[pair] for table, pair in zip(transitions, pairs, strict=True)
        )

    return compute_probability


def _compute_bamm_probability(kmer):
    probability = _FIRST_BASE[kmer[0]] * _TRANSITIONS[0][kmer[0], kmer[1]]
    for position in range(2, WIDTH):
        probability *= _SECOND_ORDER_TABLES[position][tuple(kmer[position - 2 : position + 1])]
    return probability


def _format_bamm(*, is_joint):
    blocks = []
    for position in range(WIDTH):
        tables = [_FIRST_BASE[None], _TRANSITIONS[0], _SECOND_ORDER_TABLES[position].reshape(16, 4)]
        if is_joint:
            tables = [table * _RNG.dirichlet([2] * len(table))[:, None] for table in tables]
        blocks.append("".join(format_rows([table.ravel()]) for table in tables))
    return "\n".join(blocks)


def _format_tffm(emissions, edges):
    symbols = "".join(f"<symbol>{base}</symbol>" for base in "ACGT")
    states = "".join(
        f'<state id="{index}"><discrete>{format_rows([np.ravel(row)], ", ")}</discrete></state>'
        for index, row in enumerate(emissions)
    )
    transitions = "".join(
        f'<transition source="{source}" target="{target}">'
        f"<probability>{probability}</probability></transition>\n"
        for source, target, probability in edges
    )
    return f"<mixture><HMM><alphabet>{symbols}</alphabet>{states}{transitions}</HMM></mixture>"


def _make_detailed_tffm_edges():
    """Return (source, target, probability) for four states per position, after the background."""
    base_pairs = list(itertools.product(range(4), repeat=2))
    edges = [(previous, base, 0.99 * _FLANKING_BASE[base]) for previous, base in base_pairs]
    for position, table in enumerate([0.01 * _ENTRY_TRANSITIONS, *_TRANSITIONS]):
        for previous, base in base_pairs:
            source = 4 * position + previous
            target = 4 * (position + 1) + base
            edges.append((source, target, table[previous, base]))
    return edges


_ADM_PAIR_ROWS = np.reshape(_TRANSITIONS, (4, 16)).T
_ADM_BASE_ROWS = np.tile(_FIRST_BASE[:, None], WIDTH)
_SMOOTHED_PAIRS = _PAIR_COUNTS + 1 / 16
_compute_adm_probability = _make_first_order_function(_FIRST_BASE, _TRANSITIONS)
_compute_tffm_probability = _make_first_order_function(
    _FLANKING_BASE @ _ENTRY_TRANSITIONS, _TRANSITIONS
)

MARKOV_SAMPLES = {
    "dpcm": MarkovSample(
        ">D\n" + format_rows(_PAIR_COUNTS.reshape(4, 16)),
        _make_first_order_function(
            _SMOOTHED_PAIRS[0].sum(axis=1) / _SMOOTHED_PAIRS[0].sum(),
            _SMOOTHED_PAIRS / _SMOOTHED_PAIRS.sum(axis=2, keepdims=True),
        ),
    ),
    "adm": MarkovSample(
        format_rows(_ADM_PAIR_ROWS, suffix="\tADM_DI\t{context}{base}")
        + format_rows(_ADM_BASE_ROWS, suffix="\tADM_MONO_{base}"),
        _compute_adm_probability,
    ),
    "adm, unlabeled": MarkovSample(
        format_rows(_ADM_PAIR_ROWS) + format_rows(_ADM_BASE_ROWS[:, :1]), _compute_adm_probability
    ),
    "ihbcp": MarkovSample(_format_bamm(is_joint=False), _compute_bamm_probability),
    "ihbp": MarkovSample(_format_bamm(is_joint=True), _compute_bamm_probability),
    "tffm": MarkovSample(
        _format_tffm(
            [_FIRST_BASE, [_FLANKING_BASE] * 4, _ENTRY_TRANSITIONS, *_TRANSITIONS],
            [(state, state + 1, 1) for state in range(WIDTH + 1)],
        ),
        _compute_tffm_probability,
    ),
    "tffm, detailed": MarkovSample(
        _format_tffm([*np.eye(4)] * (WIDTH + 1), _make_detailed_tffm_edges()),
        _compute_tffm_probability,
    ),
}

SAMPLE_TEXTS = {
    dialect: sample.text for dialect, sample in (MATRIX_SAMPLES | MARKOV_SAMPLES).items()
}
