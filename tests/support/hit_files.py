"""Parsers of the output formats that share no code with the writers."""

import csv
import io
from urllib.parse import unquote

FORMAT_BY_COLUMN = {
    "score": "z.3f",
    "relative_score": ".4f",
    "pvalue": ".3e",
    "corrected": ".3e",
    "qvalue": ".3e",
}


def get_column_lists(table):
    """Return each column of `table` as a list, by name."""
    return {name: table[name].tolist() for name in table.columns}


def format_hit_rows(hits):
    """Return each hit as a dict of strings, formatted by Python."""
    columns = [
        [format(value, FORMAT_BY_COLUMN.get(name, "")) for value in values]
        for name, values in get_column_lists(hits).items()
    ]
    return [dict(zip(hits.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def convert_to_fimo_row(row):
    """Convert a row of `format_hit_rows` to FIMO's columns."""
    return {
        "motif_id": row["motif"],
        "motif_alt_id": row["name"],
        "sequence_name": row["sequence"],
        "start": str(int(row["start"]) + 1),
        "stop": row["end"],
        "strand": row["strand"],
        "score": row["score"],
        "p-value": row["pvalue"],
        "q-value": row.get("qvalue", ""),
        "matched_sequence": row["site"],
    }


def read_text(path):
    """Read a file without translating newlines or rejecting invalid UTF-8."""
    return path.read_bytes().decode(errors="surrogateescape")


def read_tsv(path):
    """Return a dict for each row."""
    return list(csv.DictReader(io.StringIO(read_text(path), newline=""), delimiter="\t"))


def read_gff3(path):
    """Return a dict for each feature, with the column names and coordinates of `Hits`."""
    header, *lines = path.read_bytes().decode().splitlines()
    assert header == "##gff-version 3"
    rows = []
    for line in lines:
        sequence, source, kind, start, end, score, strand, phase, attributes = line.split("\t")
        assert (source, kind, phase) == ("fastscan", "TF_binding_site", ".")
        row = {"sequence": sequence, "start": str(int(start) - 1), "end": end, "score": score}
        row["strand"] = strand
        row |= dict(attribute.split("=") for attribute in attributes.split(";"))
        rows.append(
            {name.lower(): unquote(text, errors="surrogateescape") for name, text in row.items()}
        )
    return rows


def read_bed(path, hit_columns):
    """Return a dict for each row, with the names in `hit_columns` and `bed_score`."""
    names = ["sequence", "start", "end", "motif", "bed_score", "strand"]
    names += hit_columns[hit_columns.index("name") :]
    line_end = "\t.\n" if len(names) == 12 else "\n"
    lines = read_text(path).split(line_end)[:-1]
    return [dict(zip(names, line.split("\t"), strict=True)) for line in lines]
