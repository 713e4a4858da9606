"""The columns of FIMO's `fimo.tsv`, and no others."""

from fastscan.results import hit_fields
from fastscan.results.buffer_pool import BufferPool
from fastscan.results.hit_batch import HitBatch
from fastscan.results.hit_table_schema import HitTableSchema
from fastscan.results.text_lines import (
    Field,
    FloatField,
    format_lines,
    join_fields,
    make_hit_site_field,
)
from fastscan.results.writers.text import TextEncoder
from fastscan.results.writers.tsv import TSV_ESCAPER

COLUMNS = (
    "motif_id",
    "motif_alt_id",
    "sequence_name",
    "start",
    "stop",
    "strand",
    "score",
    "p-value",
    "q-value",
    "matched_sequence",
)


def make_encoder(schema: HitTableSchema) -> TextEncoder:
    """Prepare FIMO's format for a table of hits."""
    id_and_name = hit_fields.make_motif_field(schema.hit_schema, TSV_ESCAPER, "{motif}\t{name}")
    strand = hit_fields.make_motif_field(schema.hit_schema, TSV_ESCAPER, "{strand}")

    def format_rows(batch: HitBatch, buffer_pool: BufferPool) -> memoryview:
        qvalues = batch.optional_columns.get("qvalue")
        fields: list[Field] = [
            id_and_name,
            hit_fields.make_sequence_field(batch, TSV_ESCAPER),
            hit_fields.ONE_BASED_START,
            hit_fields.END,
            strand,
            hit_fields.SCORE,
            FloatField(batch.pvalue, is_scientific=True),
            "" if qvalues is None else FloatField(qvalues, is_scientific=True),
            make_hit_site_field(batch),
        ]
        return format_lines([*join_fields("\t", fields), "\n"], len(batch), batch, buffer_pool)

    return TextEncoder("\t".join(COLUMNS) + "\n", format_rows)
