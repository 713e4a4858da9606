"""fastscan's JSON model files. `models.storage` implements the serialization."""

from fastscan.errors import add_error_context
from fastscan.formats.source import MotifSource, NoMotifsError
from fastscan.models import storage
from fastscan.models.motif import Motif


def read_model_file(source: MotifSource) -> list[Motif]:
    """Read the motifs of a model file. The options in `source` have no effect on them."""
    text = "\n".join(source.lines)
    if storage.FORMAT_NAME not in text:
        raise NoMotifsError(
            f'{source.path}: it is JSON, but not a model file: "format" is not '
            f'"{storage.FORMAT_NAME}"'
        )
    with add_error_context(source.path):
        return [_make_motif(record) for record in storage.parse_model_file(text)]


def _make_motif(record: storage.MotifRecord) -> Motif:
    motif = Motif(
        id=record.id,
        name=record.name,
        kind=record.kind,
        components=record.components,
        mixture_weights=record.mixture_weights,
        is_weights=record.is_weights,
        counts=record.counts,
        homer_threshold=record.homer_threshold,
        min_score=record.min_score,
    )
    storage.check_record(record, factor_width=motif.width)
    return motif
