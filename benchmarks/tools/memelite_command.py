"""Scan with memelite from files to a file: `memelite_command.py MEME_FILE FASTA OUTPUT`."""

import sys

import memelite
import pandas


def main() -> None:
    motif_path, fasta_path, output_path = sys.argv[1:]
    hits = pandas.concat(memelite.fimo(motif_path, fasta_path))
    hits.to_csv(output_path, sep="\t", index=False)


if __name__ == "__main__":
    main()
