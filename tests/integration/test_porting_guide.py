"""Each call of another library in the porting guide finds the sites of its fastscan equivalent."""

import json
import re
import subprocess
import sys

import pytest

from benchmarks.tools.lightmotif_tool import LIGHTMOTIF_INTERPRETER
from tests.conftest import ROOT
from tests.support.programs import require_program

GUIDE = (ROOT / "docs/guides/porting-code.md").read_text(encoding="utf-8")
PRINT_SITES = "print(json.dumps(sorted((m, s, int(start)) for m, s, start in sites)))"


def find_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_blocks(interpreter, blocks):
    """Run the guide's first block and then `blocks`, and return the `sites` of each."""
    steps = [f"{block}\n{PRINT_SITES}" for block in blocks]
    script = "\n".join(["import json", find_blocks(GUIDE, "python")[0], *steps])
    process = subprocess.run([interpreter, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return [set(map(tuple, json.loads(line))) for line in process.stdout.splitlines()]


@pytest.fixture(scope="module")
def fastscan_sites():
    titles = re.findall(r"(?m)^## (.*)", GUIDE)
    sites = run_blocks(sys.executable, find_blocks(GUIDE, "python")[1:])
    return dict(zip(titles, sites, strict=True))


@pytest.mark.parametrize("library", ["MOODS", "memelite", "lightmotif"])
def test_equivalents_find_the_same_sites(fastscan_sites, library):
    sections = [section for section in GUIDE.split("\n## ") if section.startswith(library)]
    assert sections
    if library == "lightmotif":
        interpreter = require_program(LIGHTMOTIF_INTERPRETER)
    else:
        pytest.importorskip(library)
        interpreter = sys.executable
    all_sites = run_blocks(interpreter, [find_blocks(text, "python3")[0] for text in sections])
    for section, expected in zip(sections, all_sites, strict=True):
        title = section.splitlines()[0]
        print(f"\n{title}: {len(expected)} sites")
        assert len(expected) > 100
        # MOODS rounds the thresholds that it derives from p-values.
        max_difference_count = len(expected) // 1000 if "p-value" in title else 0
        assert len(fastscan_sites[title] ^ expected) <= max_difference_count
