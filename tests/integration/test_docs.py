"""The examples in the manual and in public docstrings run, and the manual's links resolve."""

import doctest
import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastscan
from scripts import generate_reference
from tests.conftest import ROOT

README = ROOT / "README.md"
MANUAL_PAGES = sorted((ROOT / "docs").rglob("*.md"))
CODE_BLOCK_PATTERN = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
LINK_PATTERN = re.compile(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)")
SIMPLE_COMMAND_PATTERN = re.compile(r"fastscan [\w ./=:,+'\"-]*(?: #.*)?")
SHELL_STATE_PATTERN = re.compile(r"\$|<<|^(cd|export|for|if|while|source) |[|&(]\s*$", re.MULTILINE)
# `head` drains its input, because the upstream commands would otherwise fail with a broken pipe.
BASH_PRELUDE = 'set -euo pipefail; head() { command head "$@"; cat > /dev/null; }\n'

allow_warnings = pytest.mark.filterwarnings("default::fastscan.errors.FastscanWarning")


def get_page_id(page):
    return str(page.relative_to(ROOT))


def run_bash(script):
    process = subprocess.run(
        ["bash", "-c", BASH_PRELUDE + script], stdin=subprocess.DEVNULL, capture_output=True
    )
    assert process.returncode == 0, f"{script}\n{process.stderr.decode(errors='replace')}"


def run_shell_block(script, cli):
    """Run simple `fastscan` commands in this process to avoid their startup, the rest in bash."""
    if SHELL_STATE_PATTERN.search(script):
        run_bash(script)
        return
    lines = script.replace("\\\n", " ").splitlines()
    for is_simple, commands in itertools.groupby(
        lines, lambda line: bool(SIMPLE_COMMAND_PATTERN.fullmatch(line))
    ):
        if not is_simple:
            run_bash("\n".join(commands))
            continue
        for command in commands:
            result = cli(*shlex.split(command, comments=True)[1:])
            assert result.status == 0, f"{command}\n{result.err}"


def run_page_examples(page, cli):
    """Run the `sh` and `python` blocks of `page` in order, with one Python namespace."""
    markdown = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for block in CODE_BLOCK_PATTERN.finditer(markdown):
        indent, language, code = block.groups()
        code = re.sub(f"(?m)^{indent}", "", code)
        assert language not in ("bash", "shell", "py"), (
            f"a block has the language {language!r}, expected 'sh' or 'python' so that it runs"
        )
        if language == "sh":
            run_shell_block(code, cli)
        elif language == "python":
            # The padding makes tracebacks report line numbers of the page.
            padding = "\n" * markdown.count("\n", 0, block.start(3))
            exec(compile(padding + code, str(page), "exec"), namespace)


def run_doctest(name, docstring):
    """Run the examples of `docstring` without the globals of its module, as a user would."""
    test = doctest.DocTestParser().get_doctest(docstring, {"fastscan": fastscan}, name, None, 0)
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    report = []
    result = runner.run(test, out=report.append)
    assert result.failed == 0, "".join(report)
    return result.attempted


def read_prose(page):
    return CODE_BLOCK_PATTERN.sub("", page.read_text(encoding="utf-8"))


def find_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", read_prose(page))
    return {generate_reference.make_anchor(heading) for heading in headings}


def find_links(page):
    """Return the target path and the anchor of each relative link in `page`."""
    prose = re.sub(r"`[^`\n]*`", "", read_prose(page))
    return [
        ((page.parent / path).resolve() if path else page, anchor)
        for path, anchor in LINK_PATTERN.findall(prose)
    ]


@pytest.fixture
def working_directory(tmp_path, monkeypatch, examples):
    """A current directory with a copy of examples/, and this environment's programs on PATH."""
    shutil.copytree(examples, tmp_path / "examples", ignore=shutil.ignore_patterns("*.fai"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    return tmp_path


@pytest.fixture(scope="module")
def public_docstrings():
    """The docstring of each entry in the API reference by name, empty if it is missing."""
    docstrings = {}
    for entry in generate_reference.find_public_objects():
        for name, definition in (entry, *generate_reference.iter_member_entries(entry)):
            docstrings[name] = definition.docstring.value if definition.docstring else ""
    return docstrings


@allow_warnings
@pytest.mark.parametrize("page", [README, *MANUAL_PAGES], ids=get_page_id)
def test_page_examples_run(page, working_directory, cli):
    run_page_examples(page, cli)


@pytest.mark.parametrize(
    "block",
    [
        "```sh\nfastscan show missing.jaspar\n```",
        "```sh\nfastscan show missing.jaspar | head -3\ntrue\n```",
        "- item\n\n  ```python\n  assert False\n  ```",
    ],
)
def test_failing_page_example_is_detected(block, working_directory, cli):
    page = working_directory / "page.md"
    page.write_text(block)
    with pytest.raises(AssertionError):
        run_page_examples(page, cli)


def test_readme_output_matches_demo_scan(working_directory, cli):
    rows = cli("scan", "examples/motifs.jaspar", "examples/promoters.fa.gz").out.splitlines()
    blocks = CODE_BLOCK_PATTERN.findall(README.read_text(encoding="utf-8"))
    readme_output = next(code for _, language, code in blocks if language == "text")
    *readme_rows, summary = readme_output.splitlines()
    expected_rows = rows[: len(readme_rows)]
    assert [row.split() for row in readme_rows] == [row.split() for row in expected_rows]
    assert summary == f"... {len(rows) - 1:,} hits in all"


@pytest.mark.parametrize(
    "page", [README, *MANUAL_PAGES, *sorted(ROOT.glob("[a-z]*/README.md"))], ids=get_page_id
)
def test_links_resolve(page):
    for target, anchor in find_links(page):
        assert target.exists(), f"{target} does not exist"
        assert not anchor or anchor in find_anchors(target), f"{target} has no heading {anchor}"


def test_readme_links_to_every_manual_page():
    linked_paths = {target for target, _ in find_links(README)}
    assert [page for page in MANUAL_PAGES if page not in linked_paths] == []


def test_every_public_name_has_docstring(public_docstrings):
    assert [name for name, docstring in public_docstrings.items() if not docstring] == []


def test_reference_includes_result_classes_and_excludes_internals(public_docstrings):
    expected_names = {"fastscan.Matrix", "Calibration.summary", "Comparison.chosen"}
    assert expected_names <= public_docstrings.keys()
    assert any(name.endswith(".shard") for name in public_docstrings)
    assert not {"Scanner.config", "HitBatch"} & public_docstrings.keys()


@allow_warnings
def test_docstring_examples_pass(public_docstrings, working_directory, subtests):
    example_count = 0
    for name, docstring in public_docstrings.items():
        if ">>>" in docstring:
            with subtests.test(name):
                example_count += run_doctest(name, docstring)
    assert example_count > 0


def test_failing_docstring_example_is_detected():
    with pytest.raises(AssertionError, match="Expected"):
        run_doctest("example", ">>> 1 + 1\n3\n")


def test_reference_check_detects_outdated_page(tmp_path, monkeypatch):
    monkeypatch.setattr(generate_reference, "REFERENCE_DIRECTORY", tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    assert generate_reference.main([]) == 0
    monkeypatch.setenv("COLUMNS", "50")
    assert generate_reference.main(["--check"]) == 0

    (tmp_path / "cli.md").write_text("outdated\n")
    assert generate_reference.main(["--check"]) == 1
    assert (tmp_path / "cli.md").read_text() == "outdated\n"
