"""The library's messages name Python keywords, and the command line's messages name options."""

import ast
import re

import pytest

import fastscan
from fastscan.cli import commands
from fastscan.cli.keywords import KEYWORD_PATTERN, translate_keywords
from tests.conftest import ROOT
from tests.support.scan_fixtures import UNIFORM, make_consensus_motif

OPTION_PATTERN = re.compile(r"(?<![\w-])(--[a-z][a-z-]*[a-z]|-[bop])(?![\w-])")
COMMAND_EXAMPLE_PATTERN = re.compile(r"`(fastscan|pip|samtools|bgzip|bedtools|bcftools) [^`]*`")


def list_library_strings():
    """List the string literals outside `cli`, with `x` for formatted values, but no docstrings."""
    strings = []
    for path in (ROOT / "fastscan").rglob("*.py"):
        if "cli" in path.relative_to(ROOT).parts:
            continue
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.JoinedStr):
                strings.append(
                    "".join(
                        getattr(part, "value", "x") if isinstance(part, ast.Constant) else "x"
                        for part in node.values
                    )
                )
            elif (
                isinstance(node, ast.Constant)
                and isinstance(node.value, str)
                and node not in docstrings
            ):
                strings.append(node.value)
    return strings


@pytest.fixture(scope="module")
def library_strings():
    return list_library_strings()


def test_library_messages_name_no_options(library_strings):
    texts = [COMMAND_EXAMPLE_PATTERN.sub("", text) for text in library_strings]
    assert [text for text in texts if OPTION_PATTERN.search(text)] == []


def test_keywords_translate_to_existing_options(library_strings):
    options = {
        flag
        for name in commands.COMMAND_NAMES
        for parameter in getattr(commands, f"run_{name}").params
        for flag in parameter.opts
    }
    keywords = {match[0] for text in library_strings for match in KEYWORD_PATTERN.finditer(text)}
    translated = {
        flag for keyword in keywords for flag in OPTION_PATTERN.findall(translate_keywords(keyword))
    }
    assert "--values" in translated
    assert translated - options == set()


def test_one_message_suits_both_interfaces(cli, tmp_path):
    path = tmp_path / "matrix.txt"
    path.write_text("1 2 3 4\n4 3 2 1\n1 1 4 4\n4 4 1 1\n")
    with pytest.raises(fastscan.InputError, match="pass `layout='rows'` or `layout='columns'`"):
        fastscan.read_motifs(path)
    assert "pass --layout rows or --layout columns" in cli("show", path).err


def test_warnings_point_at_the_calling_line(tmp_path):
    motif = make_consensus_motif("GATT")
    path = tmp_path / "repeated.fa"
    path.write_text(">a\nACGT\n>a\nACGT\n")
    with pytest.warns(fastscan.FastscanWarning) as records:
        fastscan.Scanner([motif, motif], UNIFORM, 1e-6)
        list(fastscan.Scanner(motif, UNIFORM, 0.1, threads=2).stream(path))
    assert len(records) == 3
    assert {record.filename for record in records} == {__file__}
