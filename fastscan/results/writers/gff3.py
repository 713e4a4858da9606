"""GFF3: a `TF_binding_site` feature for each hit, with the other columns as attributes."""

from fastscan.results import hit_fields
from fastscan.results.buffer_pool import BufferPool
from fastscan.results.escaping import make_percent_escaper
from fastscan.results.hit_batch import HitBatch
from fastscan.results.hit_table_schema import HitTableSchema
from fastscan.results.text_lines import Field, format_lines, join_fields
from fastscan.results.writers.text import TextEncoder

_SEQUENCE_ID_ESCAPER = make_percent_escaper(r"[^a-zA-Z0-9.:^*$@!+_?|-]")
# Besides the reserved characters, this encodes a space at either end, which parsers would strip.
_ATTRIBUTE_ESCAPER = make_percent_escaper(
    r"[\x00-\x1f\x7f-\x9f%;=&,\u2028\u2029\udc80-\udcff]|^ | $"
)


def make_encoder(schema: HitTableSchema) -> TextEncoder:
    """Prepare GFF3 output for a table of hits."""
    strand_phase_and_names = hit_fields.make_motif_field(
        schema.hit_schema, _ATTRIBUTE_ESCAPER, "{strand}\t.\tName={name};motif={motif}"
    )

    def format_rows(batch: HitBatch, buffer_pool: BufferPool) -> memoryview:
        fields: list[Field] = [
            hit_fields.make_sequence_field(batch, _SEQUENCE_ID_ESCAPER),
            "fastscan\tTF_binding_site",
            hit_fields.ONE_BASED_START,
            hit_fields.END,
            hit_fields.SCORE,
            strand_phase_and_names,
        ]
        line = join_fields("\t", fields)
        for name, field in hit_fields.make_trailing_fields(batch, _ATTRIBUTE_ESCAPER).items():
            line += [f";{name}=", field]
        return format_lines([*line, "\n"], len(batch), batch, buffer_pool)

    return TextEncoder("##gff-version 3\n", format_rows)
