"""The report in a real browser, at a phone's width."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.report.conftest import HOSTILE

PHONE = {"width": 375, "height": 800}
IS_DRAWN = "chart => chart.querySelector('.scatterlayer path[d]') !== null"


@pytest.fixture(scope="module")
def opened(study):
    """The page, and everything untoward that it has done so far."""
    chromium = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if not chromium:
        pytest.skip("Chromium is not installed")
    address, faults = (study[0] / "reports/index.html").as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport=PHONE, offline=True)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        yield page, faults
        browser.close()


def section(page, market, title):
    return page.locator(f"#market-{market} section", has=page.locator(f"h3:text-is('{title}')"))


def test_every_view_of_every_chart_is_drawn_with_no_error_or_request(opened):
    page, faults = opened
    drawn = page.eval_on_selector_all(".chart", f"charts => charts.map({IS_DRAWN})")
    assert len(drawn) > 25
    assert all(drawn)
    undrawn = page.eval_on_selector_all(
        "select",
        f"""selects => selects.flatMap(select => [...select.options].reverse().filter(option => {{
            option.selected = true;
            select.dispatchEvent(new Event("change"));
            return !({IS_DRAWN})(select.closest("section").querySelector(".chart"));
        }}).map(option => option.text))""",
    )
    assert undrawn == []
    assert faults == []


def test_the_page_fits_a_phone(opened):
    page, _ = opened
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    overflow = "tables => tables.filter(table => table.scrollWidth > table.clientWidth).length"
    assert page.eval_on_selector_all("#answer .scroll", overflow) == 0


def test_symbols_stay_text(opened):
    page, faults = opened
    weights = section(page, "basket", "Weights over time")
    assert weights.locator(".legend button").all_text_contents() == list(HOSTILE)
    weights.locator(".nsewdrag").hover(force=True)
    weights.locator(".hoverlayer .legendtext").first.wait_for()
    assert all(symbol in weights.locator(".hoverlayer").text_content() for symbol in HOSTILE)
    assert section(page, "basket", "Trades").locator(".ytitle").text_content() in HOSTILE
    assert HOSTILE[0] in section(page, "basket", "Data findings").inner_text()
    assert page.locator("img, .chart svg a").count() == 0
    assert faults == []


def test_the_page_starts_with_the_answer_and_says_each_verdict(opened):
    page, _ = opened
    assert page.locator("h1").inner_text().startswith("No agent is shown to beat")
    said = section(page, "minutes", "Verdicts").inner_text()
    assert "trend beats buy_and_hold" in said
    assert "idle never left cash" in said
    assert "trend lost everything" in section(page, "ruin", "Verdicts").inner_text()
    assert "really equal weights" in section(page, "basket", "Verdicts").inner_text()
    assert "boltzmann: dqn" in section(page, "minutes", "Exploration compared").text_content()


def test_a_name_in_the_legend_hides_its_line_and_band(opened):
    wealth = section(opened[0], "minutes", "Wealth")
    before = wealth.locator(".scatterlayer .trace").count()
    wealth.get_by_role("button", name="idle").click()
    assert wealth.locator(".scatterlayer .trace").count() == before - 3
