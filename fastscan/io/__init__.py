"""Read input files and write output files atomically, with or without compression."""

import os

type PathLike = str | os.PathLike[str]
