"""BED6, followed by the other columns of the hits."""

import numpy as np

from fastscan.results import hit_fields
from fastscan.results.buffer_pool import BufferPool
from fastscan.results.escaping import make_percent_escaper
from fastscan.results.hit_batch import HitBatch
from fastscan.results.hit_table_schema import HitTableSchema
from fastscan.results.text_lines import Field, IntegerField, format_lines, join_fields
from fastscan.results.writers.text import TextEncoder

# BED defines no escapes, and its names must equal those in the FASTA file. So only the characters
# that would break or hide a row are encoded.
BED_ESCAPER = make_percent_escaper(r"[\t\r\n]|^#")
_MIN_PVALUE = 1e-10  # Gives BED's maximum score of 1000.
_BED12_COLUMN_COUNT = 12


def make_encoder(schema: HitTableSchema) -> TextEncoder:
    """Prepare BED output for a table of hits."""
    labels = schema.hit_schema.get_motif_labels(schema.motif_label)
    label_field = hit_fields.make_motif_label_field(labels, BED_ESCAPER)
    strand_and_name = hit_fields.make_motif_field(
        schema.hit_schema, BED_ESCAPER, "{strand}\t{name}"
    )
    column_count = len(schema.columns) + 1  # BED's integer score is the extra column.

    def format_rows(batch: HitBatch, buffer_pool: BufferPool) -> memoryview:
        bed_scores = np.rint(-100 * np.log10(batch.pvalue.clip(_MIN_PVALUE, 1))).astype(np.int64)
        fields: list[Field] = [
            hit_fields.make_sequence_field(batch, BED_ESCAPER),
            hit_fields.START,
            hit_fields.END,
            label_field,
            IntegerField(bed_scores),
            strand_and_name,
            hit_fields.SCORE,
            *hit_fields.make_trailing_fields(batch, BED_ESCAPER).values(),
        ]
        if column_count == _BED12_COLUMN_COUNT:
            fields.append(".")  # Otherwise bedtools would parse the row as BED12, and abort.
        return format_lines([*join_fields("\t", fields), "\n"], len(batch), batch, buffer_pool)

    return TextEncoder("", format_rows)
