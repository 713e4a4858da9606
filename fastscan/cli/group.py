"""The top-level click group."""

import click

from fastscan.cli import commands


class _LazyGroup(click.Group):
    """A group that imports only the subcommand that is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(commands.COMMAND_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in commands.COMMAND_NAMES:
            return None
        return getattr(commands, f"run_{cmd_name}")


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fastscan")
def cli() -> None:
    """Find transcription-factor binding sites in DNA, with calibrated p-values.

    \b
    Example:
      fastscan scan motifs.jaspar promoters.fa -o hits.tsv
    """
