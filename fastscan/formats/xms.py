"""XMS, the XML format of NestedMICA."""

from xml.etree.ElementTree import Element

from fastscan.errors import InputError
from fastscan.formats.motif_building import build_motifs
from fastscan.formats.parsed_matrix import ParsedMatrix, parse_row_by_base
from fastscan.formats.source import MotifSource
from fastscan.formats.xml_parsing import parse_xml
from fastscan.models.matrix_tables import BASE_BY_NAME
from fastscan.models.motif import Motif


def read_xms(source: MotifSource) -> list[Motif]:
    """Read the probabilities of each motif."""
    matrices = [_parse_motif(source, element) for element in parse_xml(source).iter("motif")]
    return build_motifs(source, matrices)


def _parse_motif(source: MotifSource, element: Element) -> ParsedMatrix:
    tokens = element.findtext("name", "").split() or [source.default_id]
    matrix = ParsedMatrix(tokens[0], " ".join(tokens[1:]), declared_type="probabilities")
    try:
        _parse_columns(source, element, matrix)
    except InputError as error:
        matrix.reject(error)
    return matrix


def _parse_columns(source: MotifSource, element: Element, matrix: ParsedMatrix) -> None:
    for index, column in enumerate(element.iterfind("weightmatrix/column")):
        text_by_symbol = {cell.get("symbol", "").lower(): cell.text or "" for cell in column}
        if len(text_by_symbol) > 4:
            initials = [symbol[:1].upper() for symbol in text_by_symbol]
            raise source.make_alphabet_error("".join(initials))
        if column.get("pos", str(index)) != str(index):
            raise matrix.make_error(source, f"column {index} is missing or out of order")
        text_by_base = {
            BASE_BY_NAME.get(symbol, symbol): text for symbol, text in text_by_symbol.items()
        }
        matrix.rows.append(parse_row_by_base(source, matrix, text_by_base))
