"""Fill the report's template, and write the page."""

import base64
import hashlib
from collections.abc import Mapping
from importlib import resources

import jinja2
import numpy as np

import fastscan
from fastscan.analysis.enrichment import SIGNIFICANCE_LEVEL, SIMULATED_NULL_FOLD, Enrichment
from fastscan.analysis.positional_enrichment import PositionalEnrichment
from fastscan.io import PathLike
from fastscan.io.output import open_output
from fastscan.io.suffixes import check_suffix
from fastscan.report.rows import make_rows
from fastscan.scanning.scanner import Scanner, check_scanner
from fastscan.scanning.thresholds import Thresholds

# Hides the rows until report.js has grouped them, so that the browser lays them out only once.
_LOADING_SCRIPT = 'document.documentElement.classList.add("loading");'


def write_report(
    path: PathLike,
    scanner: Scanner,
    enrichment: Enrichment,
    positions: PositionalEnrichment | None = None,
    *,
    title: str = "Motif enrichment",
    inputs: Mapping[str, str] | None = None,
) -> None:
    """Write an enrichment as one HTML page, which needs no other file and no network.

    The page has the settings, and a table of the motifs with their logos and positional profiles.
    The table is grouped by cluster, and can be sorted and searched.

    Parameters
    ----------
    path : str or path-like
        The output file, which is replaced atomically, or "-" for standard output.
    scanner : Scanner
        The scanner that gave the results.
    enrichment : Enrichment
        The result of `enrich`, or a selection of its rows.
    positions : PositionalEnrichment, optional
        The result of `find_positional_enrichment` for the same motifs and sequences. Without it,
        the page has no profiles.
    title : str
        The page's heading.
    inputs : mapping of str to str, optional
        Labels and values to list with the settings, such as the names of the input files.

    Examples
    --------
    >>> import fastscan
    >>> scanner = fastscan.Scanner("examples/motifs.jaspar", fastscan.Background.uniform(), 1e-3)
    >>> enrichment = fastscan.enrich(scanner, "examples/peaks.fa")
    >>> positions = fastscan.find_positional_enrichment(scanner, "examples/peaks.fa")
    >>> fastscan.write_report("report.html", scanner, enrichment, positions)
    """
    check_scanner(scanner)
    check_suffix(path, "html")
    rows = make_rows(scanner.motifs, enrichment, positions)
    script = _read_template_file("report.js")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page_parts = environment.from_string(_read_template_file("report.html")).generate(
        title=title,
        version=fastscan.__version__,
        style=_read_template_file("report.css"),
        script=script,
        loading_script=_LOADING_SCRIPT,
        script_sources=" ".join(map(_make_script_source, (_LOADING_SCRIPT, script))),
        settings=[*(inputs or {}).items(), *_describe_scanner(scanner)],
        enrichment=enrichment,
        positions=positions,
        rows=rows,
        significance_level=SIGNIFICANCE_LEVEL,
        null_fold=SIMULATED_NULL_FOLD,
    )
    with open_output(path) as stream:
        # Names keep the bytes that are not valid UTF-8 as surrogates.
        stream.write("".join(page_parts).encode(errors="backslashreplace"))


def _make_script_source(script: str) -> str:
    """Return the entry of the Content Security Policy that allows this inline `script`."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _read_template_file(name: str) -> str:
    return resources.files("fastscan.report").joinpath("templates", name).read_text("utf-8")


def _describe_thresholds(thresholds: Thresholds) -> str:
    conditions = {
        "p-value ≤": thresholds.pvalue,
        "score ≥": thresholds.score,
        "relative score ≥": thresholds.relative_score,
    }
    text = " and ".join(
        f"{label} each motif's own" if isinstance(value, np.ndarray) else f"{label} {value:g}"
        for label, value in conditions.items()
        if value is not None
    )
    return f"{text}, or the consensus" if thresholds.include_consensus else text


def _describe_scanner(scanner: Scanner) -> list[tuple[str, str]]:
    """Return a label and a value for each setting that determines the sites."""
    config = scanner.config
    background = scanner.background
    bins = f", {background.gc_bin_count} GC bins" if background.gc_bin_count > 1 else ""
    return [
        ("Site threshold", _describe_thresholds(config.thresholds)),
        ("Background model", f"order {background.order}, {background.gc_content:.0%} GC{bins}"),
        ("Strands", config.strand),
        ("Overlapping sites", "merged" if config.merge_overlaps else "counted separately"),
        ("Lowercase bases", "masked" if config.mask_lowercase else "scanned"),
    ]
