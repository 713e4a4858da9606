"""The file formats that suffixes name. An output's suffix is either honored or refused."""

from pathlib import Path

from fastscan.errors import InputError
from fastscan.io import PathLike
from fastscan.io.output import get_compression

MOTIF_FORMAT_NAMES = (
    *("json", "meme", "jaspar", "transfac", "homer"),
    *("pfm", "pcm", "pwm", "dpcm", "dpwm", "adm", "bamm"),
)

# This includes formats that fastscan never writes, so that their suffixes are refused. Suffixes
# that are absent, such as .txt and .out, accept any format.
_SUFFIXES_BY_FORMAT = {
    "tsv": ".tsv .tab",
    "csv": ".csv",
    "bed": ".bed",
    "gff3": ".gff3 .gff",
    "fimo": ".fimo",
    "parquet": ".parquet .pq",
    "mtx": ".mtx",
    "bedgraph": ".bedgraph .bdg",
    "html": ".html .htm",
    "json": ".json .jsonl .ndjson",
    "meme": ".meme",
    "jaspar": ".jaspar",
    "transfac": ".transfac .tf",
    "homer": ".homer .motif .motifs",
    "pfm": ".pfm",
    "pcm": ".pcm",
    "pwm": ".pwm",
    "dpcm": ".dpcm",
    "dpwm": ".dpwm .di",
    "adm": ".adm",
    "bamm": ".ihbcp .bamm",
    "joint bamm": ".ihbp",
    "fasta": ".fa .fasta .fna",
    "fastq": ".fq .fastq",
    "2bit": ".2bit",
    "narrowpeak": ".narrowpeak",
    "gtf": ".gtf",
    "vcf": ".vcf .bcf",
    "sam": ".sam .bam .cram",
    "wig": ".wig",
    "bigwig": ".bw .bigwig",
    "bigbed": ".bb .bigbed",
    "spreadsheet": ".xls .xlsx .ods",
    "arrow": ".arrow .feather .ipc",
    "hdf5": ".h5 .hdf5 .h5ad .loom",
    "numpy": ".npy .npz",
    "pickle": ".pkl .pickle",
    "rdata": ".rds .rda .rdata",
    "database": ".db .sqlite .duckdb",
    "xml": ".xml",
    "yaml": ".yaml .yml",
    "image": ".png .pdf .svg .jpg .jpeg .eps",
    "archive": ".zip .tar .tgz .7z .lz4",
}
_FORMAT_BY_SUFFIX = {
    suffix: name for name, suffixes in _SUFFIXES_BY_FORMAT.items() for suffix in suffixes.split()
}
_TAB_SEPARATED_FORMATS = ("bed", "bedgraph", "gff3", "fimo")  # The suffix .tsv fits these too.


class UnsupportedFormatError(InputError):
    """The requested format is unknown, cannot hold the output, or contradicts its suffix."""


def detect_suffix_format(path: PathLike | None) -> str | None:
    """Return the format that the suffix of `path` names, ignoring a compression suffix."""
    file = Path(path or "")
    suffix = Path(file.stem).suffix if get_compression(path) else file.suffix
    return _FORMAT_BY_SUFFIX.get(suffix.lower())


def check_suffix(path: PathLike | None, format: str) -> None:
    """Raise an error if the suffix of `path` names a format other than `format`."""
    suffix_format = detect_suffix_format(path)
    if suffix_format in (None, format):
        return
    if suffix_format == "tsv" and format in _TAB_SEPARATED_FORMATS:
        return
    raise UnsupportedFormatError(
        f"the suffix of {path} selects {suffix_format}, but the output format is {format}"
    )
