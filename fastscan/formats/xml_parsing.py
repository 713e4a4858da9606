"""XML parsing for the readers of MEME XML, TFFM and XMS."""

import re
lazy from xml.etree import ElementTree

from fastscan.formats.source import MotifSource

_START_TAG = re.compile(r"<(?:\w{1,40}:)?(?P<local_name>\w{1,40})")


def find_root_tag(source: MotifSource) -> str:
    """Return the lowercase name of the first start tag, or "". The XML may be incomplete."""
    match = _START_TAG.search("\n".join(source.lines))
    return match["local_name"].lower() if match else ""


def parse_xml(source: MotifSource) -> ElementTree.Element:
    """Return the root element, with the namespace removed from every tag.

    The parser fetches no external resources, and limits entity expansion.
    """
    text = "\n".join(source.lines)
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        parser_line_number, _ = error.position
        leading_line_count = text[: text.index("<")].count("\n")
        reason = str(error).partition(": line")[0]
        line_number = parser_line_number + leading_line_count
        raise source.make_error(f"the XML is malformed: {reason}", line_number) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root
