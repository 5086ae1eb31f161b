"""The HTML report in headless Chromium."""

import shutil
from datetime import datetime, timedelta, timezone

import pytest

from pisama import Agent, Trace
from support.commands import healthy, looping, pisama, pisama_cc, save
from support.spans import call
from support.transcripts import session

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH"),
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[no_lookups])


@pytest.fixture
def show(browser, tmp_path):
    """Runs a command with --html and opens its page, which must make no request and no error."""
    report, requests, errors = tmp_path / "report.html", [], []

    def open_page(command, *arguments, **options):
        command(*arguments, "--html", report)
        page = browser.new_page(**options)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(report.as_uri())
        return page

    yield open_page
    assert (set(requests), errors) == ({report.as_uri()}, [])


def test_the_demo_has_lanes_issues_files_and_costs(show):
    page = show(pisama_cc, "demo")
    assert page.locator(".lanes li").count() == 5
    assert page.locator(".plot .pin").count() == page.locator(".issue").count() >= 3
    assert page.locator(".plot path.spawn, .plot path.result").count() >= 2
    text = page.inner_text("main")
    assert "Files that several agents touched" in text
    assert "$" in page.locator("table").last.inner_text()


def test_a_pin_opens_its_evidence_by_keyboard(show):
    page = show(pisama_cc, "demo")
    evidence = page.locator(".issue .evidence").nth(1)
    assert not evidence.is_visible()
    for _ in ("theme", "zoom", "timeline", "first pin", "second pin"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    evidence.wait_for(state="visible")
    assert ".jsonl:" in evidence.inner_text()


def test_it_follows_the_colour_scheme_and_can_switch(show):
    page = show(pisama_cc, "demo", color_scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(15, 18, 23)"
    page.click("#theme")
    assert page.evaluate(background) == "rgb(246, 247, 249)"


def test_transcript_text_stays_text(show, tmp_path):
    markup = '"></pre></title><img src=x onerror=alert(1)><script>alert(2)</script>'
    trace = looping(markup, markup)
    trace.metadata.title, trace.agents = markup, [Agent("main", name=markup)]
    page = show(pisama, "analyze", save(tmp_path / "run.json", trace))
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert markup in page.inner_text("h1")
    assert markup in page.inner_text(".evidence")


def test_many_runs_get_an_overview_with_fixes(show, tmp_path):
    for name, trace in (("a", healthy()), ("b", looping()), ("c", looping())):
        save(tmp_path / "runs" / f"{name}.json", trace)
    page = show(pisama, "check", tmp_path / "runs")
    assert page.inner_text("h1") == "2 of 3 runs had issues"
    runs, issues, _, fix = page.locator("table").first.locator("td").all_inner_texts()
    assert (runs, issues, len(fix) > 20) == ("2", "2", True)
    page.click("table a")
    page.locator(".run .timeline").first.wait_for(state="visible")


def test_50_agents_and_10000_calls_make_a_small_page_with_the_idle_day_folded(show, tmp_path):
    agents = [Agent("main"), *(Agent(f"child-{n}", parent_id="main") for n in range(49))]
    spans = [call("Read", file_path=f"{n}.py", agent=agents[n % 50].agent_id) for n in range(10000)]
    for n, span in enumerate(spans):
        span.start_time = datetime(2026, 3, 1, tzinfo=timezone.utc) + timedelta(n // 5000 * 2, n)
    page = show(pisama, "analyze", save(tmp_path / "run.json", Trace(spans=spans, agents=agents)))
    assert page.locator(".lanes li").count() == 50
    assert page.evaluate("document.querySelectorAll('*').length") < 1000
    gap, plot = (page.locator(name).bounding_box()["width"] for name in (".plot .gap", ".plot"))
    assert gap < plot / 10


def test_a_teammate_known_only_by_its_messages_has_a_lane_with_them(show, tmp_path):
    lead = session(tmp_path)
    lead.teammate("reviewer")
    lead.hear("reviewer", "The parser drops the last line.")
    lead.hear("reviewer", type="idle_notification")
    page = show(pisama_cc, "analyze", lead.save())
    assert page.locator(".plot path.message:not(.head)").count() == 1
    bars = "".join(path.get_attribute("d") for path in page.locator(".plot path.life").all())
    assert bars.count("M") == 2
