"""The options of `fastscan learn`, some of which `fastscan dependencies` shares."""

from typing import NamedTuple

import click

from fastscan.cli.options import common
from fastscan.cli.options.backgrounds import BackgroundOptions, make_background_options
from fastscan.cli.options.base import (
    NON_NEGATIVE_INTEGER,
    POSITIVE_FLOAT,
    POSITIVE_INTEGER,
    find_given_option,
    group_options,
)
from fastscan.cli.options.motifs import MotifOptions
from fastscan.cli.options.regions import REGION_OPTIONS, RegionOptions
from fastscan.errors import InputError, format_name_list
lazy from fastscan.learning.fitting import LearnedKind
lazy from fastscan.models.motif import Motif

type KindChoice = LearnedKind


class ModelOptions(NamedTuple):
    """The model to fit. Cross-validation chooses the hyperparameters that are None."""

    kind: KindChoice
    markov_order: int | None
    components: int | None
    groups: list[list[int]] | None
    pseudocount: float
    id: str | None
    name: str


class PeakOptions(NamedTuple):
    """How to read unaligned sequences, and which motif to look for."""

    unaligned: bool
    start: str | None
    motif: str | None
    strand: common.StrandChoice
    mask_lowercase: bool
    region_options: RegionOptions  # Its `skip_invalid` also applies to aligned sites.

    @property
    def input_paths(self) -> list[str | None]:
        """The files that these options name."""
        return [self.start, *self.region_options.input_paths]

    def check_combination(self) -> None:
        """Raise an error for an option that would have no effect."""
        if not self.unaligned and (flag := find_given_option(_PEAK_ONLY_PARAMETERS)):
            hint = "; --markov-order sets the model's order" if flag == "--order" else ""
            raise click.UsageError(f"{flag} needs --unaligned{hint}")


class RefinementOptions(NamedTuple):
    """How to discover and refine motifs in unaligned sequences."""

    motif_count: int
    control: str | None
    known: str | None
    flank: int | None
    width: int | None
    always_refine: bool
    background_options: BackgroundOptions


_PEAK_ONLY_PARAMETERS = {
    *PeakOptions._fields,
    *RefinementOptions._fields,
    *BackgroundOptions._fields,
    *RegionOptions._fields,
} - {"motif", "skip_invalid"}


def load_one_motif(path: str, motif_id: str | None) -> Motif:
    """Read the motif of the file `path` that `motif_id` selects, or else its only motif."""
    motif_ids = (motif_id,) if motif_id else ()
    motifs = MotifOptions((path,), motif_ids).load_motifs()
    if len(motifs) > 1:
        id_list = format_name_list([motif.id for motif in motifs])
        raise InputError(
            f"{path}: {len(motifs):,} motifs match ({id_list}), expected 1: "
            "select an ID with --motif"
        )
    return motifs[0]


def _parse_groups(
    _context: click.Context, _option: click.Option, texts: tuple[str, ...]
) -> list[list[int]] | None:
    try:
        groups = [[int(position) for position in text.split(",")] for text in texts]
    except ValueError:
        raise click.BadParameter("expected positions separated by commas, as in 0,1,5") from None
    return groups or None


MODEL_OPTIONS = group_options(
    "model_options",
    ModelOptions,
    click.option(
        "--kind",
        type=click.Choice(
            ["auto", "pssm", "markov", "tree", "groups", "pssm-mixture", "tree-mixture"]
        ),
        default="auto",
        show_default=True,
        help="Model family. auto selects the simplest one whose held-out result is close to the "
        "best.",
    ),
    click.option(
        "--markov-order",
        type=click.IntRange(0, 5),
        metavar="K",
        help="Order of a Markov model.  [default: chosen on held-out data]",
    ),
    click.option(
        "--components",
        type=click.IntRange(1, 16),
        metavar="N",
        help="Number of components of a mixture.  [default: chosen on held-out data]",
    ),
    click.option(
        "--group",
        "groups",
        multiple=True,
        callback=_parse_groups,
        metavar="I,J,...",
        help="0-based positions that form a group. May be repeated.  [default: learned]",
    ),
    click.option(
        "--pseudocount",
        type=POSITIVE_FLOAT,
        metavar="N",
        default=1.0,
        show_default=True,
        help="Total pseudocount for each position, a quarter for each base.",
    ),
    click.option(
        "--id",
        metavar="ID",
        help="ID of the model.  "
        "[default: that of the --start motif plus _refined, or the file name]",
    ),
    click.option("--name", metavar="NAME", default="", help="Name of the transcription factor."),
)
PEAK_OPTIONS = group_options(
    "peak_options",
    PeakOptions,
    click.option(
        "--unaligned", is_flag=True, help="Treat SITES as peaks that contain at most one site each."
    ),
    click.option(
        "--start",
        metavar="MOTIF",
        help="Refine the motif in this file on the peaks.  [default: discover a motif]",
    ),
    click.option("--motif", metavar="ID", help="ID or name of the motif, in a file of several."),
    common.make_strand_option(),
    common.MASK_LOWERCASE_OPTION,
    REGION_OPTIONS,
)
REFINEMENT_OPTIONS = group_options(
    "refinement_options",
    RefinementOptions,
    click.option(
        "--motif-count",
        type=click.IntRange(1, 50),
        metavar="N",
        default=1,
        show_default=True,
        help="Discover up to this many motifs.",
    ),
    click.option(
        "--control",
        metavar="FASTA",
        help="Discover only motifs that are also enriched over these sequences.",
    ),
    click.option(
        "--known",
        metavar="MOTIFS",
        help="Name each discovered motif after the most similar one in this file.",
    ),
    click.option(
        "--flank",
        type=NON_NEGATIVE_INTEGER,
        metavar="N",
        help="Number of positions to add on each side of the initial or discovered motif.  "
        "[default: extend or trim it to its informative positions]",
    ),
    click.option(
        "--width",
        type=POSITIVE_INTEGER,
        metavar="N",
        help="Width of a discovered motif.  [default: its informative positions]",
    ),
    click.option(
        "--always-refine",
        is_flag=True,
        help="Write the refitted model even if it is no better than the --start motif.",
    ),
    make_background_options("fitted to the peaks, or with --regions to the genome"),
)
