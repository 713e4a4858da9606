"""The text fields that the formats of hits are composed of."""

from fastscan.results.escaping import Escaper
from fastscan.results.hit_batch import REGION_STRANDS, STRANDS, HitBatch, HitSchema
from fastscan.results.text_lines import (
    Field,
    FloatField,
    HitCell,
    IntegerField,
    StringField,
    make_hit_site_field,
)
from fastscan.sequences.chunk import StringArray

START = IntegerField(HitCell.START)
ONE_BASED_START = IntegerField(HitCell.ONE_BASED_START)
END = IntegerField(HitCell.END)
SCORE = FloatField(HitCell.SCORE)
_RELATIVE_SCORE_DECIMALS = 4


def make_motif_field(schema: HitSchema, escaper: Escaper, template: str) -> StringField:
    """Return a field that fills `{motif}`, `{name}` and `{strand}` into `template`.

    The text is prepared once for each motif and strand, so that several columns cost one copy.
    """
    escape = escaper.escape
    motifs = zip(map(escape, schema.motif_ids), map(escape, schema.motif_names), strict=True)
    texts = (
        template.format(motif=motif_id, name=name, strand=strand)
        for motif_id, name in motifs
        for strand in STRANDS
    )
    return StringField(StringArray.from_strings(texts), HitCell.MOTIF_STRAND_INDEX)


def make_motif_label_field(labels: list[str], escaper: Escaper) -> StringField:
    """Return the field that has one of `labels` for each motif."""
    texts = (escaper.escape(label) for label in labels for _ in STRANDS)
    return StringField(StringArray.from_strings(texts), HitCell.MOTIF_STRAND_INDEX)


def make_sequence_field(batch: HitBatch, escaper: Escaper) -> StringField:
    """Return the name of each hit's record."""
    return StringField(escaper.escape_array(batch.chunk.names), HitCell.SEGMENT_INDEX)


def make_trailing_fields(batch: HitBatch, escaper: Escaper) -> dict[str, Field]:
    """Return the columns from `pvalue` on, by name."""
    fields: dict[str, Field] = {
        "pvalue": FloatField(batch.pvalue, is_scientific=True),
        "site": make_hit_site_field(batch),
    }
    for name in batch.schema.optional_columns:
        values = batch.optional_columns[name]
        if name == "relative_score":
            fields[name] = FloatField(values, _RELATIVE_SCORE_DECIMALS)
        else:
            fields[name] = FloatField(values, is_scientific=True)
    if batch.chunk.region_names is not None:
        region_names = escaper.escape_array(batch.chunk.region_names)
        fields["region"] = StringField(region_names, HitCell.SEGMENT_INDEX)
        fields["offset"] = IntegerField(batch.offset)
        strands = StringArray.from_strings(REGION_STRANDS)
        fields["region_strand"] = StringField(strands, batch.region_strand + 1)
        fields["distance"] = IntegerField(batch.distance)
    if batch.chunk.gene_names is not None:
        gene_names = escaper.escape_array(batch.chunk.gene_names)
        fields["gene_name"] = StringField(gene_names, HitCell.SEGMENT_INDEX)
    return fields
