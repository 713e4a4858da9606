"""The XML output of MEME, STREME and DREME."""

from xml.etree.ElementTree import Element

from fastscan.errors import InputError
from fastscan.formats.meme import DEFAULT_SITE_COUNT
from fastscan.formats.motif_building import build_motifs
from fastscan.formats.parsed_matrix import ParsedMatrix, parse_row_by_base
from fastscan.formats.source import MotifSource, find_base_indices
from fastscan.formats.xml_parsing import parse_xml
from fastscan.models.motif import Motif


def read_meme_xml(source: MotifSource) -> list[Motif]:
    """Read the probabilities of each motif, with the ID that the program's text output uses."""
    root = parse_xml(source)
    symbol_by_id = {
        element.get("id"): element.get("symbol", "")
        for element in root.iterfind(".//alphabet/letter")
        if not element.get("equals")  # Ambiguity codes have this attribute.
    }
    alphabet = list(symbol_by_id.values())
    if alphabet and find_base_indices(alphabet) is None:
        raise source.make_alphabet_error("".join(alphabet))
    matrices = [
        _parse_motif(source, element, symbol_by_id) for element in root.iterfind("motifs/motif")
    ]
    return build_motifs(source, matrices)


def _parse_motif(
    source: MotifSource, element: Element, symbol_by_id: dict[str | None, str]
) -> ParsedMatrix:
    motif_id = element.get("name") or element.get("seq") or element.get("id") or source.default_id
    matrix = ParsedMatrix(motif_id, element.get("alt", ""), declared_type="probabilities")
    matrix.default_site_count = DEFAULT_SITE_COUNT
    try:
        _parse_values(source, element, symbol_by_id, matrix)
    except InputError as error:
        matrix.reject(error)
    return matrix


def _parse_values(
    source: MotifSource, element: Element, symbol_by_id: dict[str | None, str], matrix: ParsedMatrix
) -> None:
    motif_id = matrix.id
    matrix.site_count = _sum_attributes(source, motif_id, element, "nsites", "sites")
    if not matrix.site_count:
        matrix.site_count = _sum_attributes(
            source, motif_id, element, "train_pos_count", "test_pos_count"
        )
    width = _sum_attributes(source, motif_id, element, "width", "length")

    positions = [position.attrib for position in element.iterfind("pos")]  # STREME and DREME.
    if not positions:
        positions = [
            {symbol_by_id.get(value.get("letter_id"), ""): value.text or "" for value in array}
            for array in element.iterfind("probabilities/alphabet_matrix/alphabet_array")
        ]
    matrix.rows = [parse_row_by_base(source, matrix, position) for position in positions]
    if width and width != len(positions):
        raise matrix.make_error(source, f"it has {len(positions)} positions, but width {width:g}")


def _sum_attributes(source: MotifSource, motif_id: str, element: Element, *names: str) -> float:
    """Return the sum of the numeric attributes `names` of `element`. A missing one counts as 0."""
    return sum(source.parse_numbers([element.get(name, "0") for name in names], None, motif_id))
