"""`fastscan fimo`."""

import itertools
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, override
lazy from importlib.metadata import version

import click

from fastscan.cli.console import log_message, show_progress
from fastscan.cli.options import common
from fastscan.cli.options.base import Decorator, FiniteFloat, group_options
from fastscan.cli.outputs import register_outputs
from fastscan.errors import InputError
from fastscan.io.atomic import OutputGroup
lazy from fastscan.analysis.fimo.output import FimoResults, write_text
lazy from fastscan.analysis.fimo.search import FimoSearch, FimoSettings
lazy from fastscan.io.output import open_output
lazy from fastscan.sequences import open_sequences

_OUTPUT_NAMES = ("fimo.tsv", "fimo.gff", "best_site.narrowPeak")
_DEFAULT_DIRECTORY = "fimo_out"
_NORMAL_VERBOSITY = 2


class FimoOptions(NamedTuple):
    """FIMO's options."""

    thresh: float
    qv_thresh: bool
    no_qvalue: bool
    text: bool
    o: str | None
    oc: str | None
    bfile: str | None
    motif: tuple[str, ...]
    motif_pseudo: float
    norc: bool
    max_strand: bool
    best_site: bool
    skip_matched_sequence: bool
    parse_genomic_coord: bool
    verbosity: int
    threads: int | None

    @property
    def is_text(self) -> bool:
        """Whether text mode is on, which has no q-values."""
        return self.text or self.skip_matched_sequence


class _FimoCommand(click.Command):
    """Accepts an option as FIMO does: with one dash or two, and by any unique prefix."""

    @override
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["fimo_arguments"] = list(args)
        options = {
            flag: option
            for option in self.get_params(ctx)
            if isinstance(option, click.Option)
            for flag in (*option.opts, *option.secondary_opts)
        }
        arguments = []
        remaining_arguments = iter(args)
        for argument in remaining_arguments:
            flag = _complete_flag(argument, list(options))
            arguments.append(flag)
            if flag in options and not options[flag].is_flag:
                arguments += itertools.islice(remaining_arguments, 1)  # Its value may have dashes.
        return super().parse_args(ctx, arguments)


def _complete_flag(argument: str, flags: list[str]) -> str:
    """Return the flag that `argument` equals or abbreviates, or else `argument` itself."""
    name = argument.lstrip("-")
    if not name or name == argument or argument in flags:
        return argument
    matches = [flag for flag in flags if flag.startswith(f"--{name}")]
    return matches[0] if len(matches) == 1 else f"--{name}"


def _reject_priors(_context: click.Context, option: click.Option, value: str | None) -> None:
    if value is not None:
        raise click.UsageError(
            f"{option.opts[0]} is not supported: fastscan has no position-specific priors"
        )


def _make_flag(name: str, help_text: str) -> Decorator:
    return click.option(name, is_flag=True, help=help_text)


def _make_unsupported_option(name: str) -> Decorator:
    return click.option(name, hidden=True, expose_value=False, callback=_reject_priors)


@click.command("fimo", cls=_FimoCommand, short_help="Run with FIMO's options and output files.")
@click.argument("motif_file", metavar="MOTIFS")
@common.SEQUENCES_ARGUMENT
@group_options(
    "options",
    FimoOptions,
    click.option(
        "--thresh",
        type=FiniteFloat(min=0),
        metavar="P",
        default=1e-4,
        show_default=True,
        help="Maximum p-value of a site.",
    ),
    _make_flag("--qv-thresh", "Apply --thresh to the q-value."),
    _make_flag("--no-qvalue", "Compute no q-values."),
    _make_flag("--text", "Write TSV to stdout, by motif and position, without q-values."),
    click.option("--o", metavar="DIR", help="Output directory, which must not exist."),
    click.option("--oc", metavar="DIR", help="Output directory.  [default: fimo_out]"),
    click.option(
        "--bfile",
        "--bgfile",
        metavar="FILE",
        help="Background, of which order 0 is used: a file, --nrdb--, --uniform-- or --motif--.  "
        "[default: --nrdb--]",
    ),
    click.option(
        "--motif", metavar="ID", multiple=True, help="Use only this motif. May be repeated."
    ),
    click.option(
        "--motif-pseudo",
        type=FiniteFloat(min=0),
        metavar="N",
        default=0.1,
        show_default=True,
        help="Pseudocount, which is distributed in proportion to the background.",
    ),
    _make_flag("--norc", "Scan only the forward strand."),
    _make_flag("--max-strand", "Of the two strands of a window, report only the better one."),
    click.option(
        "--max-stored-scores",
        type=float,
        metavar="N",
        expose_value=False,
        help="Has no effect: sites are never dropped.",
    ),
    _make_flag(
        "--best-site", "Write each motif's best site in each sequence to stdout, as narrowPeak."
    ),
    _make_flag("--skip-matched-sequence", "Leave the matched sequence empty. Implies --text."),
    click.option(
        "--parse-genomic-coord/--no-pgc",
        default=True,
        help="Whether a name such as chr1:100-200 gives genomic coordinates.  [default: it does]",
    ),
    click.option(
        "--verbosity",
        type=click.IntRange(0, 5),
        metavar="N",
        default=_NORMAL_VERBOSITY,
        help="1 prints only errors and warnings.  [default: 2]",
    ),
    common.THREADS_OPTION,
)
@_make_unsupported_option("--psp")
@_make_unsupported_option("--prior-dist")
@_make_unsupported_option("--alpha")
@click.version_option(package_name="fastscan", message="fastscan %(version)s")
def run_fimo(motif_file: str, sequences: str, options: FimoOptions) -> None:
    """Find the sites of MOTIFS in SEQUENCES with FIMO's options, defaults and statistics.

    Writes fimo.tsv, fimo.gff and best_site.narrowPeak, but no HTML or XML. Options may have one
    dash. Position-specific priors (--psp, --prior-dist, --alpha) are not supported.

    \b
    Example:
      fastscan fimo --oc results --thresh 1e-5 motifs.meme promoters.fa
    """
    _check_options(options)
    inputs = [motif_file, sequences, options.bfile]
    if options.is_text or options.best_site:
        register_outputs([], inputs)
        _write_stdout(_prepare_search(motif_file, options), sequences, options)
        return
    directory = Path(options.o or options.oc or _DEFAULT_DIRECTORY)
    paths = [str(directory / name) for name in _OUTPUT_NAMES]
    with _create_directory(directory, may_exist=options.o is None), OutputGroup():
        register_outputs(paths, inputs)
        results = _find_results(_prepare_search(motif_file, options), sequences, options)
        tsv_path, gff_path, narrowpeak_path = paths
        with open_output(tsv_path) as stream:
            results.write_tsv(stream, _make_comments())
        with open_output(gff_path) as stream:
            results.write_gff(stream)
        with open_output(narrowpeak_path) as stream:
            results.write_narrowpeak(stream)
    if options.verbosity >= _NORMAL_VERBOSITY:
        log_message(
            f"wrote {', '.join(_OUTPUT_NAMES)} to {directory}; "
            "fimo.html, fimo.xml and cisml.xml are not supported"
        )


def _check_options(options: FimoOptions) -> None:
    if options.qv_thresh and (options.no_qvalue or options.is_text):
        raise click.UsageError(
            "--qv-thresh cannot be combined with --no-qvalue, --text or --skip-matched-sequence"
        )
    if options.o is not None and options.oc is not None:
        raise click.UsageError("--o and --oc cannot be combined")
    if "" in (options.o, options.oc):
        raise click.UsageError("the output directory's name is empty")


def _prepare_search(motif_file: str, options: FimoOptions) -> FimoSearch:
    settings = FimoSettings(
        motif_path=motif_file,
        motif_ids=options.motif,
        background=options.bfile,
        pseudocount=options.motif_pseudo,
        threshold=options.thresh,
        is_qvalue_threshold=options.qv_thresh,
        computes_qvalues=not (options.no_qvalue or options.is_text),
        scans_both_strands=not options.norc,
        max_strand=options.max_strand,
        best_site=options.best_site,
        parses_coordinates=options.parse_genomic_coord,
        skips_matched_sequence=options.skip_matched_sequence,
        threads=options.threads,
    )
    return FimoSearch(settings)


def _find_results(search: FimoSearch, sequences: str, options: FimoOptions) -> FimoResults:
    with open_sequences(sequences) as source, show_progress(source.base_count) as progress:
        return FimoResults(search, *search.find_sites(source, progress), options.threads)


def _write_stdout(search: FimoSearch, sequences: str, options: FimoOptions) -> None:
    with open_output(None) as stream:
        if options.best_site:
            _find_results(search, sequences, options).write_narrowpeak(stream)
            return
        with open_sequences(sequences) as source, show_progress(source.base_count) as progress:
            write_text(stream, search, source, progress)


def _make_comments() -> list[str]:
    """Return the three comment lines at the end of `fimo.tsv`."""
    command = shlex.join(["fastscan", "fimo", *click.get_current_context().meta["fimo_arguments"]])
    return [
        f"FIMO's format, written by fastscan {version('fastscan')}",
        "The format is described at https://meme-suite.org/meme/doc/fimo-output-format.html.",
        " ".join(command.splitlines()),
    ]


@contextmanager
def _create_directory(directory: Path, *, may_exist: bool) -> Iterator[None]:
    """Create `directory`, and remove it again if it is new and the block fails."""
    is_new = not directory.exists()
    if not is_new and not may_exist:
        raise InputError(f"the output directory {directory} exists: --oc overwrites it")
    directory.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        if is_new:
            with suppress(OSError):
                directory.rmdir()
        raise
