"""Command-line options that the benchmarks and scripts share."""

import argparse
from collections.abc import Iterable
from pathlib import Path


def make_parser(
    description: str | None, *, has_data_option: bool = True
) -> argparse.ArgumentParser:
    """Create an argument parser, with the option `--data` if `has_data_option` is true."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    if has_data_option:
        parser.add_argument(
            "--data",
            dest="data_directory",
            type=parse_directory,
            required=True,
            metavar="DIRECTORY",
            help="the directory of public data sets (see benchmarks/README.md)",
        )
    return parser


def parse_selection(parser: argparse.ArgumentParser, names: Iterable[str]) -> argparse.Namespace:
    """Parse the command line with two more arguments: a subset of `names`, and `--scale`."""
    valid_names = list(names)
    parser.add_argument(
        "names",
        nargs="*",
        choices=valid_names,
        metavar="NAME",
        help="run only these: %(choices)s",
    )
    parser.add_argument(
        "--scale", type=float, default=1, help="multiply input sizes by this, for a smoke test"
    )
    options = parser.parse_intermixed_args()
    options.names = options.names or valid_names
    if options.scale != 1:
        print(f"Inputs are scaled to {options.scale:g} of their stated size\n")
    return options


def parse_directory(argument: str) -> Path:
    """Convert an argument to the absolute path of an existing directory."""
    path = Path(argument)
    if not path.is_dir():
        raise argparse.ArgumentTypeError(f"{argument} is not a directory")
    return path.resolve()
