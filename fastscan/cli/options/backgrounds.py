"""The options that choose a background model."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import click

from fastscan.cli.console import log_message
from fastscan.cli.options.base import Decorator, group_options
lazy from fastscan.models.background import Background
lazy from fastscan.models.background_inputs import fit_default_background, read_or_fit_background
lazy from fastscan.sequences import SequenceSource

DEFAULT_ORDER = 3
DEFAULT_GC_BINS = 8

ORDER_OPTION = click.option(
    "--order",
    type=click.IntRange(0, 5),
    metavar="K",
    help=f"Markov order of the fitted background.  [default: {DEFAULT_ORDER}]",
)
GC_BINS_OPTION = click.option(
    "--gc-bins",
    type=click.IntRange(1, 16),
    metavar="N",
    help="Number of bins of local GC content in the fitted background, each with its own chain. "
    f"[default: {DEFAULT_GC_BINS}]",
)
SCORE_BACKGROUND_OPTION = click.option(
    "--score-background",
    metavar="FILE|uniform",
    help="Compute scores against this background instead; uniform gives FIMO's scores. The "
    "p-values still use -b.",
)


class BackgroundOptions(NamedTuple):
    """The file that `-b` names, and the settings of a background that is fitted."""

    background: str | None
    order: int | None
    gc_bins: int | None

    def load_or_fit(
        self, source: SequenceSource, *, mask_lowercase: bool, threads: int | None
    ) -> Background:
        """Load the named background, or else fit the default one for `source`.

        Fitting reads `source`, so it must be rereadable if the caller reads it afterward.
        """
        fit = partial(self.fit, mask_lowercase=mask_lowercase, threads=threads)
        if self.background is None:
            background = fit(source)
            bins = f" with {background.gc_bin_count} GC bins" if background.gc_edges else ""
            log_message(
                f"fitted an order-{background.order} background{bins} to the "
                f"{'genome' if source.has_regions else 'input'}; to compare runs, "
                "save one with `fastscan background` and pass it with -b"
            )
            return background
        background, is_fitted = _load_or_fit_named(self.background, fit)
        if not is_fitted and (self.order is not None or self.gc_bins is not None):
            flag = "--gc-bins" if self.order is None else "--order"
            raise click.UsageError(
                f"{flag} applies only to a fitted background: remove either {flag} or -b"
            )
        return background

    def fit(
        self, source: SequenceSource, *, mask_lowercase: bool, threads: int | None
    ) -> Background:
        """Fit the default background for `source`, with these options' order and GC bins."""
        order = DEFAULT_ORDER if self.order is None else self.order
        gc_bins = self.gc_bins or DEFAULT_GC_BINS
        return fit_default_background(
            source, order, gc_bins, mask_lowercase=mask_lowercase, threads=threads
        )


def make_background_option(default_description: str) -> Decorator:
    """Return the option `-b`, with the command's default in its help."""
    return click.option(
        "-b",
        "--background",
        metavar="FILE|uniform",
        help="Background model, as saved by `fastscan background`, or a FASTA file to fit one "
        "to.  "
        f"[default: {default_description}]",
    )


def make_background_options(default_description: str) -> Decorator:
    """Return the group `background_options`, for a command that can fit a background."""
    background_option = make_background_option(default_description)
    return group_options(
        "background_options", BackgroundOptions, background_option, ORDER_OPTION, GC_BINS_OPTION
    )


def load_background(name: str) -> Background:
    """Load the background in the file `name`, fit one to a FASTA file, or return the uniform."""
    background, _ = _load_or_fit_named(name, fit_default_background)
    return background


def _load_or_fit_named(
    name: str, fit: Callable[[SequenceSource], Background]
) -> tuple[Background, bool]:
    if name == "uniform":
        return Background.uniform(), False
    return read_or_fit_background(name, fit)


def load_background_or_uniform(name: str | None) -> Background:
    """Load the background of a command that has no sequences to fit one to."""
    if name is not None:
        return load_background(name)
    log_message("using the uniform background; -b FILE loads one saved by `fastscan background`")
    return Background.uniform()
