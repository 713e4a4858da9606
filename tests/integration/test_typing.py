"""mypy accepts every example of the manual, and rejects wrong calls."""

import annotationlib
import doctest
import inspect
import re
import subprocess
import sys
import textwrap

import fastscan
from tests.conftest import ROOT

PYTHON_BLOCK_PATTERN = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
PRELUDE = """import fastscan
motifs = fastscan.read_motifs("motifs.jaspar")
background = fastscan.Background.uniform()
scanner = fastscan.Scanner(motifs, background)
hits = scanner.scan("dna.fa")
"""
WRONG_CALLS = [
    "fastscan.Scaner(motifs, background)",
    "fastscan.Scanner(42, background)",
    "fastscan.Scanner(motifs, 'uniform')",
    "fastscan.Scanner(motifs, background, p_value=1e-4)",
    "fastscan.Scanner(motifs, background, pvalue='1e-4')",
    "fastscan.Scanner(motifs, background, score={'MA0139.2': 'high'})",
    "fastscan.Scanner(motifs, background, strand='+')",
    "fastscan.Scanner(motifs, background, method='exat')",
    "fastscan.read_motifs('motifs.txt', values='count')",
    "fastscan.read_regions('peaks.bed', anchor='middle')",
    "fastscan.matrix(scanner, 'dna.fa', value='counts')",
    "fastscan.matrix(motifs, 'dna.fa')",
    "fastscan.learn(['ACGT'], kind='pwn')",
    "fastscan.calibrate(None, background, 'dna.fa')",
    "fastscan.enrich(scanner, 'dna.fa').p_value",
    "scanner.scan(42)",
    "scanner.scan('dna.fa', progress=True)",
    "scanner.distributions[0].pvalue(5.0).upper()",
    "hits.pvalues",
    "hits[:5].scores",
    "hits[0].start.upper()",
    "[hit.chrom for hit in hits]",
    "hits.write('hits.bed', format='bed12')",
]


def iter_public_functions():
    for name in fastscan.__all__:
        member = getattr(fastscan, name)
        if not inspect.isclass(member):
            yield name, member
            continue
        for attribute, value in vars(member).items():
            if attribute == "__init__" or not attribute.startswith("_"):
                function = getattr(value, "__func__", getattr(value, "fget", value))
                if inspect.isfunction(function):
                    yield f"{name}.{attribute}", function


def get_annotations(function):
    return annotationlib.get_annotations(function, format=annotationlib.Format.STRING)


def test_public_signatures_have_no_any():
    assert [
        (name, parameter)
        for name, function in iter_public_functions()
        if "For use within fastscan" not in (function.__doc__ or "")
        for parameter, annotation in get_annotations(function).items()
        if re.search(r"\bAny\b", annotation)
    ] == []


def test_result_classes_are_exported():
    returned_names = {
        word
        for name, function in iter_public_functions()
        if "." not in name
        for word in re.findall(r"(?<![\w.])[A-Z]\w+", get_annotations(function)["return"])
    }
    assert (
        returned_names - {*fastscan.__all__, "Generator", "Iterator", "NDArray", "Path", "None"}
        == set()
    )


def test_mypy_accepts_the_examples_and_rejects_wrong_calls(tmp_path):
    sources = {}
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        blocks = PYTHON_BLOCK_PATTERN.findall(page.read_text(encoding="utf-8"))
        if blocks and page.name != "api.md":
            name = re.sub(r"\W", "_", str(page.relative_to(ROOT)))
            sources[name] = "\n".join(textwrap.dedent(code) for _, code in blocks)
    classes = [(name, getattr(fastscan, name)) for name in fastscan.__all__]
    for name, member in [*classes, *iter_public_functions()]:
        examples = doctest.DocTestParser().get_examples(member.__doc__ or "")
        if examples:
            code = "".join(example.source for example in examples)
            sources["docstring_" + name.replace(".", "_")] = f"import fastscan\n{code}"
    assert len(sources) > 40
    sources["wrong_calls"] = PRELUDE + "\n".join(WRONG_CALLS)
    paths = [tmp_path / f"{name}.py" for name in sources]
    for path, source in zip(paths, sources.values(), strict=True):
        path.write_text(source, encoding="utf-8")

    # Examples reuse variable names, and define functions without annotations.
    options = ["--allow-redefinition", "--allow-untyped-defs", "--follow-imports=silent"]
    command = [sys.executable, "-m", "mypy", *options, "--cache-dir=.mypy_cache/examples", *paths]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    errors = re.findall(r"(?m)(\w+)\.py:(\d+): error: (.*)", process.stdout)
    assert [error for error in errors if error[0] != "wrong_calls"] == []
    rejected_lines = {sources[name].splitlines()[int(number) - 1] for name, number, _ in errors}
    assert rejected_lines == set(WRONG_CALLS), process.stderr
