"""The HTML pages, in a real browser with no network. Loading is slow, so tests share pages."""

import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from nodrop_results import compare, dashboard, load_run, load_runs
from nodrop_results import run as doc
from nodrop_results.report import write_report
from nodrop_results.report.comparison import write_comparison
from nodrop_results.trend import update_trend

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[1] / "examples"
MARKUP = '</script><script>console.error(1)</script><a href="https://example.net">x</a>'
PATIENCE_MS = 60_000
DESKTOP, PHONE = {"width": 1200, "height": 800}, {"width": 390, "height": 800}

OFF_SCREEN = """(cells) => cells.filter((cell) => cell.checkVisibility())
  .filter((cell) => cell.getBoundingClientRect().right > innerWidth)
  .map((cell) => cell.textContent)"""
OVERLAPPING = """(elements) => {
  const boxes = elements.map((each) => [each.textContent, each.getBoundingClientRect()]);
  return boxes.flatMap(([text, a], i) => boxes.slice(0, i).filter(([, b]) =>
    a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1
  ).map(([other]) => [text, other]));
}"""


@pytest.fixture(scope="module")
def browse():
    """Opens a file. Anything that the page logs, throws or fetches from afar fails the test."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on the PATH"
    expect.set_options(timeout=PATIENCE_MS)

    @contextmanager
    def open_page(file, neighbours=False, **options):
        page = browser.new_page(offline=True, **{"viewport": DESKTOP} | options)
        page.set_default_timeout(PATIENCE_MS)
        heard = []
        page.on("console", lambda line: line.type == "error" and heard.append(line.text))
        page.on("pageerror", lambda error: heard.append(str(error)))
        page.on("request", lambda request: heard.append(request.url))
        page.goto(file.as_uri())
        yield page
        allowed = (file.parent if neighbours else file).as_uri()
        assert [each for each in heard if not each.startswith(allowed)] == []
        page.close()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, timeout=PATIENCE_MS)
        yield open_page
        browser.close()


@pytest.fixture(scope="module")
def loaded_report(browse, make, tmp_path_factory):
    latency = [make.latency(direction=direction) for direction in ("west-east", MARKUP)]
    searched = make.search(10e6, latency=latency, warnings=[MARKUP], mrr=make.result(10.01e6).mrr)
    searched.pdr.lower_pps, searched.pdr.upper_pps = 10.08e6, 10.1e6
    searched.trials.insert(0, doc.Trial(purpose="probe", load_pps=9, duration_s=1, sent=9, lost=0))
    searched.trials[1].ledger = doc.Ledger(
        received=10**7, refused=9 * 10**6, dropped={MARKUP: 10**6}
    )
    results = [searched, make.search(19e6, cores=2), make.search(2e6, "tester", frame_size=1518)]
    results += [make.result(1e6 * n, dut=f"dut{n}", frame_size=128) for n in range(1, 12)]
    results += [make.result(dut=MARKUP, name=MARKUP, frame_size=128), make.soak()]
    results += [make.rfc2544(1e6, frame_size=size, cores=4) for size in (64, 128, 1518)]
    file = tmp_path_factory.mktemp("report") / "report.html"
    write_report([make.run(results, build=MARKUP)], file, title=f"Q3 {MARKUP}")
    with browse(file, has_touch=True) as page:
        yield page


@pytest.fixture
def report(loaded_report):
    yield loaded_report
    loaded_report.evaluate("location.hash = 'results'")
    loaded_report.emulate_media(media="null", color_scheme="light")
    loaded_report.set_viewport_size(DESKTOP)
    loaded_report.get_by_label("Filter Results").fill("")


def drawn(scope):
    return scope.locator(".plot:has(.trace path)")


def look_at(scope, title):
    figure = scope.locator("figure:visible", has_text=title).first
    figure.scroll_into_view_if_needed()
    expect(drawn(figure)).to_have_count(1)
    return figure


def open_result(page, name="64b-1c-ethip4-ip4base-ndrpdr"):
    page.get_by_role("link", name=name).press("Enter")
    expect(page.locator("#view h1")).to_have_text(name)
    return page.locator("#view")


def texts(rows):
    return rows.evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((c) => c.textContent))"
    )


def values(figure):
    """The chart's table, opened by the keyboard."""
    figure.get_by_text("Values").press("Enter")
    expect(figure.locator(".values table")).to_be_visible()
    return texts(figure.locator(".values tr"))


def test_a_report_opens_with_its_title_and_plain_sentences(report):
    expect(report.locator("#overview h1")).to_have_text(f"Q3 {MARKUP}")
    expect(report.locator(".opening")).to_contain_text("ranged from 1.000 Mpps for dut1 to 11.000")
    expect(report.locator(".opening")).to_contain_text("In 1 of the 19 results, the test equipment")


def test_results_are_filtered_and_sorted(report):
    rows = report.locator("#section-1 tr.item:visible")
    report.get_by_label("Filter Results").fill("NDRPDR 1c")
    expect(rows).to_have_count(2)
    expect(report.locator("#section-1 output")).to_have_text("2 of 19")
    report.get_by_label("Filter Results").fill("ndrpdr")
    heading = report.get_by_role("button", name="NDR").first
    heading.press("Enter")
    assert [row[2] for row in texts(rows)] == ["19.000 Mpps", "10.000 Mpps", "≥2.000 Mpps"]
    heading.press("Enter")
    assert [row[2] for row in texts(rows)] == ["≥2.000 Mpps", "10.000 Mpps", "19.000 Mpps"]


def test_a_row_opens_its_result_and_back_returns(report):
    view = open_result(report)
    expect(view.locator(".notice")).to_have_text(MARKUP)
    expect(view).to_contain_text("10.040 Mppsbounds: offered 10.080 to 10.100 Mpps")
    rows = texts(view.locator("tbody tr"))
    assert ["refused by the DUT's full ring", "9,000,000", "45%", "1"] in rows
    assert [f"dropped ({MARKUP})", "1,000,000", "5%", "1"] in rows
    assert ["2", "search", "", "50%", "10,000,000", "20,000,000"] in [row[:6] for row in rows]
    assert values(look_at(view, "Latency"))[0][2] == f"50% of PDR, {MARKUP}"
    report.go_back()
    expect(report.get_by_role("link", name="64b-1c-ethip4-ip4base-ndrpdr")).to_be_focused()
    assert report.locator("a[href*='example.net']").count() == 0


def test_a_search_is_not_flattened_by_its_first_trial(report):
    figure = look_at(open_result(report), "The search's path")
    assert figure.locator(".legendtext").all_text_contents() == ["no loss", "loss", "NDR", "PDR"]
    tops = figure.locator(".scatterlayer .point").evaluate_all(
        "(points) => points.map((point) => point.getBoundingClientRect().top).sort((a, b) => a - b)"
    )
    assert tops[-1] - tops[1] > 100  # pixels between the trials at 9.8 and 10.1 Mpps
    # The probe was trial 1 in the terminal. The one at the edge keeps its true load.
    assert values(figure)[:2] == [["trial", "no loss", "loss"], ["trial 2", "", "20.000 Mpps"]]


def test_each_dut_has_a_colour_and_each_bar_a_value(report):
    figure = look_at(report, "MRR · Frame rate")
    colours = figure.locator(".barlayer .point path").evaluate_all(
        "(bars) => bars.map((bar) => bar.style.fill)"
    )
    assert len(set(colours)) == len(colours) == 12
    assert values(figure)[1] == ["128 B", *map(str, range(1, 12)), "10"]
    by_size = look_at(report.locator("#overview"), re.compile(r"^\s*Frame ratefwd"))
    assert values(by_size)[2][:2] == ["1518 B", "≥2"]


def test_dark_mode(report):
    def brightness():
        # A chart is drawn anew when its width changes, so its legend is found and read in one step.
        colours = report.wait_for_function(
            """(figure) => {
                const text = figure.querySelector(".legendtext");
                return text && [
                    getComputedStyle(document.body).backgroundColor, getComputedStyle(text).fill
                ];
            }""",
            arg=look_at(report, "MRR · Frame rate").element_handle(),
        ).json_value()
        return ["light" if int(re.findall(r"\d+", each)[0]) > 128 else "dark" for each in colours]

    assert brightness() == ["light", "dark"]
    report.emulate_media(color_scheme="dark")
    assert brightness() == ["dark", "light"]
    report.get_by_role("button", name="Light or dark").click()
    assert brightness() == ["light", "dark"]
    report.get_by_role("button", name="Light or dark").click()
    report.emulate_media(media="print")
    assert brightness() == ["light", "dark"]


def test_on_a_phone_results_are_on_screen_and_a_swipe_scrolls(report):
    report.set_viewport_size(PHONE)
    assert report.locator("#section-1 :is(td, th)").evaluate_all(OFF_SCREEN) == []
    sizes = look_at(report, "Frame rate against frame size").locator(".xtick text")
    assert sizes.count() >= 2
    assert sizes.evaluate_all(OVERLAPPING) == []
    view = open_result(report)
    assert view.locator(".cards td").evaluate_all(OFF_SCREEN) == []
    plot = look_at(view, "Loss against load").locator(".plot")
    assert report.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    state = "(plot) => [scrollY, plot._fullLayout.xaxis.range, plot._fullLayout.yaxis.range]"
    top, *ranges = plot.evaluate(state)
    box, touch = plot.bounding_box(), report.context.new_cdp_session(report)
    for step, kind in enumerate(("touchStart", "touchMove", "touchMove", "touchMove")):
        point = {"x": 150 + 10 * step, "y": box["y"] + 100 + 35 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    report.wait_for_function(f"scrollY < {top}")
    assert plot.evaluate(state)[1:] == ranges


def test_printed_from_a_narrow_window_every_chart_is_whole(report):
    report.set_viewport_size({"width": 700, "height": 800})
    view = open_result(report)
    look_at(view, "Latency")
    report.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert drawn(view).count() == view.locator("figure").count() == 3
    report.emulate_media(media="print")
    cut = view.locator("figure").evaluate_all(
        """(figures) => figures.flatMap((figure) => {
          const box = figure.querySelector(".plot").getBoundingClientRect();
          return [...figure.querySelectorAll(".main-svg text")].filter((text) => {
            const own = text.getBoundingClientRect();
            return own.right > Math.min(box.right + 1, innerWidth) || own.bottom > box.bottom + 1;
          }).map((text) => text.textContent);
        })"""
    )
    assert cut == []
    assert view.locator(".plot").evaluate_all(OVERLAPPING) == []
    report.evaluate("dispatchEvent(new Event('afterprint'))")


def test_the_report_of_rfc2544(browse, tmp_path):
    write_report(load_runs([EXAMPLES / "rfc2544"]), tmp_path / "report.html")
    with browse(tmp_path / "report.html", viewport=PHONE) as page:
        labels = look_at(page, "Latency by percentile").locator(".xtick text, .ytick text")
        assert labels.count() > 6
        assert labels.evaluate_all(OVERLAPPING) == []
        assert "Throughput" in look_at(page, "The search's path").locator(".legend").text_content()
        assert "NDR" not in page.locator("#overview").inner_text()
        assert page.locator("td", has_text="at most 100 µs").count() == 2
        assert page.locator(".facts td:is(.good, .bad)").count() > 5
        assert page.locator(".cards td, .facts td").evaluate_all(OFF_SCREEN) == []
        # The DUT's name is one long word.
        page.set_viewport_size(DESKTOP)
        assert page.locator(".browsable td").evaluate_all(OFF_SCREEN) == []


def test_a_flat_trend_has_a_plain_axis(browse, make, tmp_path):
    for night in range(8):
        make.store(make.run([make.result(1_625_486, "line_rate")], night), tmp_path)
    with browse(update_trend(tmp_path).dashboard, neighbours=True) as page:
        expect(drawn(page.locator("#series-0"))).to_have_count(1)
        ticks = page.locator("#series-0 .ytick text").all_text_contents()
        assert len(ticks) > 1 and max(map(len, ticks)) <= len("1.625")


def test_a_large_report_stays_within_its_budget(browse, tmp_path):
    """1,000 results may take 15 MB. What each adds is counted on 60 real ones."""
    run = load_run(EXAMPLES / "ndrpdr")
    run.results = [
        result.model_copy(update={"dut": f"dut{number % 4}", "profile": f"profile{number // 4}"})
        for number in range(20)
        for result in run.results
    ]
    write_report([run], tmp_path / "large.html")
    text = (tmp_path / "large.html").read_text()
    plotly = len(re.search('id="packed-plotly">[^<]*', text)[0])
    assert plotly + (len(text) - plotly) / 60 * 1000 < 15e6
    with browse(tmp_path / "large.html") as page:
        rows = page.locator("#section-1 tr.item:visible")
        expect(rows).to_have_count(25)
        assert page.evaluate("typeof Plotly") == "undefined"
        assert page.locator("figure").count() == 30
        look_at(page, "Frame rate")
        assert drawn(page).count() <= 6
        assert page.locator("body *:not(.plot *)").count() < 60 * 60
        page.locator("#section-1").get_by_role("button", name="Show 35 more").click()
        expect(rows).to_have_count(60)


def test_the_comparison(browse, make, tmp_path):
    steady, noisy = (1, 1.001, 0.999, 1, 1.001), (1, 1.2, 0.8, 1.1, 0.9)

    def side(night, dut, **levels):
        results = [
            make.result(pps * factor, name=name, dut=dut)
            for name, pps in levels.items()
            for factor in (noisy if name == "noisy" else steady)
        ]
        return make.run(results, night, version=f"v{night}")

    baseline = side(0, "old", same=5e6, noisy=5e6, better=5e6, worse=5e6, worst=5e6)
    candidate = side(1, MARKUP, same=5e6, noisy=5e6, better=6e6, worse=4.5e6, worst=3e6)
    candidate.environment.simulated = True
    write_comparison(compare([baseline], [candidate]), tmp_path / "comparison.html")
    with browse(tmp_path / "comparison.html", viewport=PHONE) as page:
        sides = texts(page.locator("#section-1 tr"))
        assert ["DUT", "old", MARKUP] in sides
        assert ["Runs", "night-0000", "night-0001"] in sides
        assert ["Measured", "2026-01-01 02:00 UTC", "2026-01-02 02:00 UTC"] in sides
        expect(page.locator(".notice")).to_contain_text("The candidate is simulated")
        expect(page.locator(".opening")).to_contain_text("The worst is MRR of worst: -40.0%.")
        rows = texts(page.locator("tr.item"))
        order = ["worst", "worse", "noisy", "better", "same"]
        assert [row[0].removesuffix("MRR") for row in rows] == order
        assert "too noisy to tell no change from one beyond 1%" in rows[2][-1]
        assert page.locator("td").evaluate_all(OFF_SCREEN) == []


def test_the_trend(browse, make, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    for night in range(20):
        levels = {MARKUP: 10e6 if night < 14 else 9e6, "a": 5e6, "b": 5e6, "closed": 5e6}
        results = [make.result(pps * rng.normal(1, 0.01), name=n) for n, pps in levels.items()]
        kernel = MARKUP if night > 7 else ""
        run = make.run(results, night, kernel=kernel, build=f"{night}{MARKUP}")
        make.store(run, tmp_path / "my runs #1")
    monkeypatch.setattr(dashboard, "_FIGURES_ON_PAGES", 20)
    with browse(update_trend(tmp_path / "my runs #1").dashboard, neighbours=True) as page:
        page.get_by_label("Filter").fill("closed")
        page.locator(".series:visible > summary").click()
        expect(drawn(page.locator(".series:visible"))).to_have_count(1)
        page.get_by_label("Filter").fill("regression")
        series = page.locator("#series-0")
        expect(drawn(series)).to_have_count(1)
        legend = series.locator(".legendtext").all_text_contents()
        assert legend == ["run", "test bed changed", "level", "regression"]
        assert values(series)[6][3] == "regression of 9.6%"

        # The first run is too old to have a report, so the browser makes its page.
        series.locator(".scatterlayer .point").first.click(force=True)
        expect(page.locator("#view h1")).to_have_text("The run of 2026-01-01 02:00")
        assert texts(page.locator("#view tbody tr"))[0][1] == "10.01 Mpps"
        page.go_back()

        page.set_viewport_size(PHONE)
        assert page.locator(".cards td, summary > span").evaluate_all(OFF_SCREEN) == []
        page.get_by_role("link", name=f"14{MARKUP}").click()
        expect(page.locator("header .lead")).to_contain_text(
            f"2026-01-15 · 1 run · build=14{MARKUP}"
        )
        open_result(page, "closed")
