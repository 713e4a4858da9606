"""The report, as headless Chromium shows it."""

import re

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import fastscan
from fastscan.models.kmers import decode_kmers
from tests.support.programs import require_program
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM

pytestmark = IGNORE_CONSENSUS_WARNING

CHROMIUM_ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SITES_BY_NAME = {
    "Alpha10": "TGACTCAGCA",
    "Alpha9": "TGACTCAGCT",  # In the cluster of Alpha10.
    "Beta": "CCAATCGGAT",
    "Delta": "GGGGCGTTAA",
    "Gamma": "ATTTAGCCAC",
}
MARKUP_NAMES = [
    "<script>document.title = 'changed'</script>",
    '"><img src="missing.png" onerror="document.title = \'changed\'">',
    "</td></tr></table><!--",
    "{{ 7 * 7 }} &amp; __proto__",
    "β-catenin \u202e",
]


def make_motif(site, motif_id, name):
    counts = 97 * np.eye(4)[["ACGT".index(base) for base in site]] + 1
    return fastscan.Motif.from_counts(counts, motif_id, name)


def sample_with_site(site, seed):
    """Return 300 sequences of 200 bases, of which 200 have `site` 50 bases left of the center."""
    sequences = decode_kmers(UNIFORM.sample(300, 200, seed))
    return [text[:45] + site + text[55:] for text in sequences[:200]] + sequences[200:]


def analyze(motifs):
    """Return the arguments of `write_report`: Alpha10's site is enriched and Delta's depleted."""
    scanner = fastscan.Scanner(motifs, UNIFORM, 1e-3, threads=1)
    target = sample_with_site(SITES_BY_NAME["Alpha10"], seed=1)
    enrichment = fastscan.enrich(scanner, target, sample_with_site(SITES_BY_NAME["Delta"], seed=2))
    return scanner, enrichment, fastscan.find_positional_enrichment(scanner, target)


def get_names(page):
    return page.locator("tbody .name > bdi").all_text_contents()


@pytest.fixture(scope="module")
def results():
    sites = SITES_BY_NAME.items()
    return analyze([make_motif(site, f"M{i}.1", name) for i, (name, site) in enumerate(sites)])


@pytest.fixture(scope="module")
def browser():
    executable = require_program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=CHROMIUM_ARGUMENTS)
        yield browser
        browser.close()


@pytest.fixture
def open_page(browser):
    """Open a file. The test fails if the page requests anything else, or logs an error."""
    contexts = []
    problems = []

    def open_file(path, **options):
        context = browser.new_context(offline=True, **options)
        contexts.append(context)
        page = context.new_page()
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request))
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.goto(path.as_uri())
        return page

    yield open_file
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def page(open_page, results, tmp_path):
    fastscan.write_report(tmp_path / "report.html", *results, inputs={"Peaks": "peaks.bed"})
    return open_page(tmp_path / "report.html")


def test_page_shows_the_results_and_settings(page, results):
    _, enrichment, positions = results
    summary = page.inner_text("#summary")
    assert summary.startswith("Of 5 motifs, 2 are enriched (in 1 cluster) and 1 is depleted")
    settings = page.inner_text("#settings")
    assert all(text in settings for text in ("peaks.bed", "300 with 60,000 bases", "≤ 0.001"))
    row = page.locator("tbody tr").first
    assert row.locator(".fold").inner_text() == f"{enrichment.fold[0]:.2f}"
    shown_qvalue = float(row.locator(".enrichment").inner_text())
    assert shown_qvalue == pytest.approx(enrichment.qvalue[0], rel=0.06, abs=0)
    (window,) = positions[positions.motif == enrichment.motif[0]]
    assert row.locator(".window").inner_text().startswith(f"{window.window_start} to ")
    assert window.window_start <= -50 <= window.window_end


def test_logo_spells_the_site_and_profile_peaks_at_it(page):
    row = page.locator("tbody tr").first
    row.locator(".profile svg").wait_for()
    tall_letters = row.locator(".logo path").evaluate_all(
        "paths => paths.filter(path => path.getBoundingClientRect().height > 20)"
        ".map(path => path.getAttribute('class')).join('')"
    )
    assert tall_letters == SITES_BY_NAME[get_names(page)[0]]
    points = np.array(row.locator(".observed").get_attribute("points").split(), float)
    x_values, y_values = points.reshape(-1, 2).T
    assert x_values[y_values.argmin()] / x_values.max() == pytest.approx(0.25, abs=0.03)


def test_clusters_are_collapsed_until_expanded(page):
    assert page.inner_text("#status") == "5 motifs in 4 clusters"
    assert len(get_names(page)) == 4
    page.get_by_role("button", name="1 similar").click()
    assert sorted(get_names(page)[:2]) == ["Alpha10", "Alpha9"]
    page.get_by_role("button", name="1 similar").click()
    assert len(get_names(page)) == 4
    page.uncheck("#group")
    assert len(get_names(page)) == 5


def test_headers_sort_in_both_directions(page, results):
    _, enrichment, positions = results
    page.uncheck("#group")
    assert get_names(page) == enrichment.name.tolist()
    for header, expected in [
        ("Motif", ["Alpha9", "Alpha10", "Beta", "Delta", "Gamma"]),
        ("Fold", enrichment.name[np.argsort(-enrichment.fold)].tolist()),
        ("Depleted", enrichment.name[::-1].tolist()),
        ("Window", positions.name.tolist()),
    ]:
        button = page.locator("thead").get_by_role("button", name=header)
        button.click()
        assert get_names(page) == expected
        button.click()
        assert get_names(page) == expected[::-1]


def test_search_and_filter_select_rows(page):
    for query, expected in [
        (" alpha9", ["Alpha9"]),
        ("ALPHA", ["Alpha10", "Alpha9"]),
        ("m4.1", ["Gamma"]),
        (".*", []),
    ]:
        page.fill("#search", query)
        assert sorted(get_names(page)) == expected
    page.fill("#search", "")
    page.select_option("#direction", "depleted")
    assert get_names(page) == ["Delta"]


def test_markup_in_names_stays_text(open_page, tmp_path):
    sites = zip(SITES_BY_NAME.values(), MARKUP_NAMES, strict=True)
    motifs = [make_motif(site, f'<b>"{i}', name) for i, (site, name) in enumerate(sites)]
    title = "</title><i>a</i>"
    inputs = {"<u>": "<a href=x>\udcff"}
    fastscan.write_report(tmp_path / "report.html", *analyze(motifs), title=title, inputs=inputs)
    page = open_page(tmp_path / "report.html")
    page.uncheck("#group")
    assert sorted(get_names(page)) == sorted(MARKUP_NAMES)
    assert page.title() == page.inner_text("h1") == title
    assert r"<a href=x>\udcff" in page.inner_text("#settings")
    assert page.locator("img, a, i, u, tbody b").count() == 0
    page.fill("#search", "<script>")
    assert get_names(page) == MARKUP_NAMES[:1]


def test_table_is_readable_without_scripts_or_profiles(open_page, results, tmp_path):
    scanner, enrichment, _ = results
    fastscan.write_report(tmp_path / "report.html", scanner, enrichment[:3])
    page = open_page(tmp_path / "report.html", java_script_enabled=False)
    assert get_names(page) == enrichment.name[:3].tolist()
    assert page.locator("td.logo").first.inner_text() == SITES_BY_NAME[enrichment.name[0]]
    assert page.locator(".profile").count() == 0


def test_a_thousand_motifs_are_drawn_only_as_they_scroll_into_view(open_page, tmp_path):
    sites = decode_kmers(UNIFORM.sample(1000, 8, seed=3))
    path = tmp_path / "report.html"
    fastscan.write_report(path, *analyze([make_motif(s, f"M{i}", s) for i, s in enumerate(sites)]))
    assert path.stat().st_size < 2_000_000
    page = open_page(path)
    page.locator("tbody svg").first.wait_for()
    assert page.locator(".logo svg").count() < 50
    last_row = page.locator("tbody tr").last
    last_row.scroll_into_view_if_needed()
    last_row.locator(".logo svg").wait_for()


def test_command_reports_its_inputs_and_missing_genes(cli, open_page, examples, tmp_path):
    (tmp_path / "genes.txt").write_text("MADEUP1\nMADEUP2\nUNKNOWN\n")
    inputs = examples / "motifs.jaspar", examples / "genome.fa", "--regions", examples / "genes.gtf"
    options = "--genes", tmp_path / "genes.txt", "--downstream", 200
    assert cli("enrich", *inputs, *options, "-o", tmp_path / "report.html").status == 0
    page = open_page(tmp_path / "report.html")
    settings = page.inner_text("#settings")
    for text in ("motifs.jaspar", "genes.gtf, downstream 200", "all other genes", "UNKNOWN"):
        assert text in settings
    assert page.inner_text("#status").startswith("20 motifs")
    stdout = cli("enrich", *inputs, *options, "--format", "html").out
    assert stdout == (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not re.search(r"\b(src|href)=\"(?!data:)|url\(|@import", stdout)


def test_results_of_other_motifs_are_refused_without_output(results, tmp_path):
    scanner, enrichment, positions = results
    other_scanner = fastscan.Scanner(scanner.motifs[1:], UNIFORM, 1e-3)
    with pytest.raises(fastscan.InputError, match=r"M0\.1 of enrichment is not in scanner"):
        fastscan.write_report(tmp_path / "report.html", other_scanner, enrichment)
    with pytest.raises(fastscan.InputError, match="is not in positions"):
        fastscan.write_report(tmp_path / "report.html", scanner, enrichment, positions[:1])
    assert not any(tmp_path.iterdir())
