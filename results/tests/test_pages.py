"""The HTML pages, in a real browser with no network."""

import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from nodrop_results.report import write_report
from nodrop_results.trend import update_trend

MARKUP = '<script>console.error(1)</script><a href="https://example.net">x</a>'
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browse():
    """Opens a file. Anything that the page logs, throws or fetches fails the test."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on the PATH"
    expect.set_options(timeout=PATIENCE_MS)

    @contextmanager
    def open_page(file):
        page = browser.new_page(offline=True)
        page.set_default_timeout(PATIENCE_MS)
        heard = []
        page.on("console", lambda line: line.type == "error" and heard.append(line.text))
        page.on("pageerror", lambda error: heard.append(error))
        page.on("request", lambda request: heard.append(request.url))
        page.goto(file.as_uri())
        yield page
        assert heard == [file.as_uri()]
        page.close()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, timeout=PATIENCE_MS)
        yield open_page
        browser.close()


def drawn(scope):
    return scope.locator(".plot:has(.trace path)")


def test_the_report(browse, make, tmp_path):
    latency = [make.latency(direction=direction) for direction in ("west-east", MARKUP)]
    results = [
        make.search(1e7 * n, cores=cores, latency=latency) for cores in (1, 2) for n in (1, 2)
    ]
    results += [make.soak(), make.rfc2544(), make.result(dut=MARKUP, name=MARKUP)]
    results += [make.search(cores=cores, dut=MARKUP) for cores in (1, 2)]
    write_report([make.run(results, build=MARKUP)], tmp_path / "report.html")
    with browse(tmp_path / "report.html") as page:
        expect(drawn(page)).to_have_count(page.locator("figure").count())
        titles = page.locator("section:has(figure) h2").all_inner_texts()
        assert titles == [
            *("Throughput (26.1)", "Frame loss rate (26.3)", "Throughput", "Repeats"),
            *("Speed-up", "Latency", "Searches", "Soak"),
        ]
        expect(page.locator("td", has_text=MARKUP).first).to_be_visible()
        expect(page.locator(".legendtext", has_text=MARKUP).first).to_be_attached()
        assert page.locator("main a").count() == page.locator(".modebar a").count()


def test_the_dashboard(browse, make, tmp_path):
    rng = np.random.default_rng(0)
    for night in range(20):
        levels = {MARKUP: 10e6 if night < 14 else 9e6, "a": 5e6, "b": 5e6, "closed": 5e6}
        results = [make.result(pps * rng.normal(1, 0.01), name=n) for n, pps in levels.items()]
        run = make.run(results, night, kernel=MARKUP * (night > 7), build=f"{night}{MARKUP}")
        make.store(run, tmp_path / "my runs #1")
    with browse(update_trend(tmp_path / "my runs #1").dashboard) as page:
        expect(drawn(page)).to_have_count(3)
        legend = page.locator("#series-0 .legendtext").all_text_contents()
        assert legend == ["run", "test bed changed", "level", "regression"]
        link = page.get_by_role("link", name=f"14{MARKUP}").evaluate("link => link.href")
        assert Path(unquote(urlparse(link).path)).samefile(
            tmp_path / "my runs #1/night-0014/run.json"
        )
        page.get_by_label("Filter").fill("closed")
        page.locator(".series:visible summary").click()
        expect(drawn(page.locator(".series:visible"))).to_have_count(1)
