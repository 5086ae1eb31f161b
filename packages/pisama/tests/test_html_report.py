"""The HTML report in headless Chromium, opened as a file."""

import json
import shutil
import subprocess
from datetime import datetime, timedelta, timezone

import pytest
from playwright.sync_api import expect, sync_playwright

from pisama import Agent, Trace
from pisama._reports.html import budget
from support.commands import ROOT, SCRIPTS, healthy, looping, pisama, pisama_cc, save
from support.histories import request, started, waits
from support.pages import Page
from support.spans import call, says, user
from support.transcripts import Log, session

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH"),
]
DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 390, "height": 800}
each_width = pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
CURRENT_STEP = ".step[aria-current]"
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[no_lookups])


@pytest.fixture
def show(browser, tmp_path):
    """Runs a command with --html and opens its page, which must make no request and no error."""
    report, requests, errors, pages = tmp_path / "report.html", [], [], []

    def open_page(command, *arguments, viewport=DESKTOP, **options):
        command(*arguments, "--html", report)
        pages.append(page := browser.new_page(viewport=viewport, **options))
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(report.as_uri())
        page.locator("h1, h3").first.wait_for()
        return page

    yield open_page
    for page in pages:
        page.close()
    assert (set(requests), errors) == ({report.as_uri()}, [])


def looping_session(log, name):
    for _ in range(8):
        log.bash(f"make {name} \\\n  --verbose", "nothing to do")


@pytest.fixture
def history(tmp_path):
    """Two projects. In `shop`, three of five sessions loop, and each waits for a permission."""
    for day in range(1, 8):
        log = started(tmp_path, day, "/home/dev/shop" if day <= 5 else "/home/dev/blog")
        request(log, read=day * 100_000 // 4)
        if day <= 5:
            waits(log, 400, command="git status")
        if day <= 3:
            looping_session(log, f"target{day}")
        log.say("That is all.")
        log.save()
    return pisama_cc, "analyze", tmp_path / "projects", "--workers", 1


def link(page, name):
    return page.get_by_role("link", name=name, exact=True).first


def titles(page):
    return page.locator("table.runs td.main > a")


def days(*numbers):
    return [f"The work of day {number}." for number in numbers]


def paste(page, fragment):
    page.goto(page.url.partition("#")[0] + fragment)


def boxes(page, selector):
    script = "all => all.map(each => each.getBoundingClientRect().toJSON())"
    return page.locator(selector).evaluate_all(script)


def overlap(one, other):
    across = one["left"] < other["right"] and other["left"] < one["right"]
    return across and one["top"] < other["bottom"] and other["top"] < one["bottom"]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def tab_to(page, selector):
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    raise AssertionError(f"the keyboard does not reach {selector}")


@each_width
def test_the_demo_has_lanes_issues_files_and_costs(show, viewport):
    page = show(pisama_cc, "demo", viewport=viewport)
    expect(page.get_by_role("note")).to_contain_text("scripted")
    expect(page.locator(".lane")).to_have_count(5)
    pins, marks = boxes(page, ".track .pin"), boxes(page, ".mark")
    assert len(pins) == page.locator(".issue").count() == 3
    assert not [
        pin for pin in pins for other in marks + pins if other is not pin and overlap(pin, other)
    ]
    expect(page.locator(".lane:has(.pin) .lane-name")).to_have_text(
        ["main", "Raise the timeout", "Update the docs"]
    )
    costs = page.get_by_role("region", name="Agents", exact=True).locator("tbody td:last-child")
    dollars = [float(text.lstrip("$")) for text in costs.all_text_contents()]
    assert dollars == sorted(dollars, reverse=True) and len(dollars) == 5
    expect(page.get_by_role("region", name="Files that")).to_contain_text("shop/config.py")
    cut = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert page.locator(".lane-name span").evaluate_all(cut) == 0
    assert page.locator(".issue h3").first.bounding_box()["width"] > 250
    assert fits(page)


@each_width
def test_a_sub_agent_is_followed_from_brief_to_report_and_back(show, viewport):
    page = show(pisama_cc, "demo", viewport=viewport)
    page.locator(".lane-name", has_text="Add the rate limiter").click()
    expect(page.locator(".step").first).to_contain_text("Limit checkout to 100 requests")
    expect(page.locator(".step").last).to_contain_text("Report to main")
    expect(page.locator(".diff del").first).to_have_text("- RATE_LIMIT = None")
    link(page, "Started by main").click()
    expect(page.locator(CURRENT_STEP)).to_contain_text("Follow Add the rate limiter")
    expect(page.locator(CURRENT_STEP)).to_be_in_viewport()
    assert fits(page)
    page.go_back()
    page.go_back()
    page.locator(".lane", has_text="Raise the timeout").locator(".mark.error").click()
    expect(page.locator(CURRENT_STEP)).to_contain_text("modified since read")
    page.reload()
    expect(page.locator(CURRENT_STEP)).to_be_in_viewport()


def test_every_mark_opens_a_step_of_its_own(show):
    page = show(pisama_cc, "demo")
    targets = page.locator(".mark").evaluate_all("all => all.map(mark => mark.hash)")
    assert len(set(targets)) == len(targets) > 30
    for target in targets:
        paste(page, target)
        expect(page.locator(f"{CURRENT_STEP} > a.when")).to_have_attribute("href", target)


def test_the_keyboard_reaches_marks_steps_and_proof(show):
    page = show(pisama_cc, "demo")
    tab_to(page, ".lane-name")
    for key in ("ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(CURRENT_STEP)).to_contain_text("shop/*.py")
    expect(page.locator(CURRENT_STEP)).to_be_focused()
    page.keyboard.press("j")
    expect(page.locator(f"{CURRENT_STEP} + .step summary")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".mark.current")).to_be_focused()
    proof = page.locator(".issue").nth(1).locator(".proof")
    expect(proof).to_be_hidden()
    tab_to(page, ".track .pin[aria-label^='Issue 2']")
    page.keyboard.press("Enter")
    expect(proof).to_contain_text(".jsonl:")
    expect(page.locator(CURRENT_STEP)).to_contain_text("cat > shop/config.py")  # The overwrite.
    times = proof.locator("time").all_inner_texts()
    assert times == sorted(times) and len(times) == proof.locator("li").count() > 2
    tab_to(page, ".issue.current .proof a")
    page.keyboard.press("Enter")
    expect(page.locator(CURRENT_STEP)).to_be_focused()


def test_it_follows_the_colour_scheme_and_keeps_a_choice(show):
    page = show(pisama_cc, "demo", color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
    page.click("#theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")


@each_width
def test_the_overview_leads_to_all_sessions_of_a_failure_and_to_a_lessons_proof(
    show, history, viewport
):
    page = show(*history, viewport=viewport)
    expect(page.locator("main header")).to_contain_text(
        "3 of 7 sessions had issues2 Mar 2026 to 8 Mar 20262 projects"
    )
    expect(page.locator(".bars a")).to_have_count(7)
    assert fits(page)
    page.get_by_role("region", name="Recurring failures").get_by_text("3 sessions").click()
    expect(titles(page)).to_have_text(days(3, 2, 1))
    expect(page.locator("tbody tr").first).to_contain_text("shop4 Mar 20261 failureloop")
    assert fits(page)
    titles(page).first.click()
    expect(page.locator(".proof pre").first).to_have_js_property(
        "textContent", "make target3 \\\n  --verbose"
    )
    link(page, "shop").click()
    expect(page.locator("h1")).to_have_text("shop: 3 of 5 sessions had issues")
    page.get_by_role("region", name="Lessons").get_by_text("permission prompt").click()
    expect(page.locator("details.card")).to_have_count(5)
    page.locator(".proof a").first.click()
    expect(page.locator(CURRENT_STEP)).to_contain_text("git status")


def test_filters_live_in_the_address(show, history):
    page = show(*history)
    page.keyboard.press("/")
    page.keyboard.type("work DAY")
    expect(titles(page)).to_have_count(7)
    page.get_by_role("combobox", name="Project").select_option("shop")
    page.get_by_role("button", name="Cost").click()
    expect(titles(page)).to_have_text(days(5, 4, 3, 2, 1))
    page.get_by_role("combobox", name="Level").select_option("clean")
    expect(titles(page)).to_have_text(days(5, 4))
    page.reload()
    expect(titles(page)).to_have_text(days(5, 4))
    expect(page.locator("#search")).to_have_value("work DAY")
    page.go_back()
    expect(titles(page)).to_have_count(5)
    expect(page.get_by_role("combobox", name="Level")).to_have_value("")
    page.go_forward()
    expect(titles(page)).to_have_count(2)
    page.evaluate("history.go(-4)")  # The typing was one step.
    expect(page.locator("h1")).to_contain_text("had issues")
    for query, expected in {
        "from=2026-03-03&to=2026-03-04&sort=date": days(2, 3),
        "cost=0.04&sort=-title": days(7, 6, 5, 4, 3),
        "kind=loop&q=target2": days(2),
        "level=constructor&sort=toString&page=x&q=%": [],
    }.items():
        paste(page, f"#/sessions?{query}")
        expect(titles(page)).to_have_text(expected)


def test_links_survive_a_page_of_more_sessions(show, history, tmp_path):
    page = show(*history)
    titles(page).first.click()
    issue = link(page, "Link to this issue").get_attribute("href")
    step = page.locator(".proof a").first.get_attribute("href")
    looping_session(later := started(tmp_path, 20, "/home/dev/api"), "all")
    later.save()
    page = show(*history)
    paste(page, issue)
    expect(page.locator(".issue.current")).to_contain_text("target3")
    paste(page, "#/issue/0000000000")
    expect(page.locator("h1")).to_have_text("Not in this report")
    paste(page, step)
    expect(page.locator(CURRENT_STEP)).to_contain_text("target3")


def test_the_list_has_pages_and_back_returns_to_the_place_in_it(show, tmp_path):
    for number in range(60):
        save(tmp_path / "runs" / f"{number:02}.json", looping(f"{number}.py"))
    (tmp_path / "runs" / "broken.json").write_text("{")
    page = show(pisama, "check", tmp_path / "runs", "--workers", 1)
    expect(page.locator("h1")).to_have_text("60 of 61 runs had issues")
    expect(page.get_by_role("region", name="Lessons")).to_have_count(0)
    page.get_by_text("not analysed").click()
    titles(page).click()
    expect(page.locator(".note.failure")).to_contain_text("broken.json")
    link(page, "Runs").click()
    expect(titles(page)).to_have_count(50)
    titles(page).nth(40).click()
    expect(page.locator(".timeline")).to_be_visible()
    page.go_back()
    expect(titles(page).nth(40)).to_be_in_viewport()
    link(page, "Next →").click()
    expect(titles(page)).to_have_count(11)


def test_a_clean_session_has_its_agents_and_one_with_advice_says_so(show, tmp_path):
    clean, advised = started(tmp_path, 1), started(tmp_path, 2)
    clean.delegate("Survey", "Look round.", "There are two modules, both well tested.")
    clean.say("Done.")
    advised.bash("rm -rf ~/old-sdk")
    advised.say("It is gone.")
    advised.save()
    page = show(pisama_cc, "analyze", clean.save().parent, "--workers", 1)
    expect(page.locator("td.level")).to_have_text(["1 piece of advice", "No issues found"])
    titles(page).last.click()
    expect(page.locator("tfoot")).to_contain_text("cost unknown")
    request(clean, read=1_000_000)
    page = show(pisama_cc, "analyze", clean.save())
    expect(page.locator("tfoot")).to_contain_text("at least $")


def test_81_sub_agents_have_distinct_names_and_one_can_be_highlighted(show, tmp_path):
    lead = session(tmp_path)
    children = [lead.child(f"a{n}", f"Scan part {n}.", description="Scan") for n in range(81)]
    looping_session(children[70], "scan")
    page = show(pisama_cc, "analyze", lead.save())
    names = page.locator(".lane-name[href]").all_text_contents()
    assert (len(set(names)), names[:3]) == (82, ["main", "Scan #71", "Scan #1"])
    assert (
        page.locator(".issue").first.bounding_box()["y"]
        < page.locator(".timeline").bounding_box()["y"]
    )
    page.get_by_role("combobox", name="Agent").select_option(label="Scan #60")
    expect(page.locator(".lane.current")).to_have_text("Scan #60")
    expect(page.locator(".step")).to_contain_text("Scan part 59.")


def test_10000_calls_are_drawn_in_parts_with_the_idle_day_folded(show, tmp_path):
    agents = [Agent("main"), *(Agent(f"child-{n}", parent_id="main") for n in range(9))]
    spans = [call("Read", file_path=f"{n}.py", agent=agents[n % 10].agent_id) for n in range(10000)]
    for n, span in enumerate(spans):
        span.start_time = datetime(2026, 3, 1, tzinfo=timezone.utc) + timedelta(n // 5000 * 2, n)
    page = show(pisama, "analyze", save(tmp_path / "run.json", Trace(spans=spans, agents=agents)))
    assert page.evaluate("document.querySelectorAll('*').length") < 3000
    gap, track = (boxes(page, name)[0]["width"] for name in (".overlay .gap", ".track"))
    assert gap < track / 10
    page.get_by_role("searchbox", name="Find in steps").fill("9876.py")
    expect(page.locator(".step")).to_have_count(1)
    page.locator(".step a.when").click()
    expect(page.locator(f"{CURRENT_STEP} + .step")).to_contain_text("9877.py")
    page.get_by_role("button", name="Show earlier steps").click()
    expect(page.locator(".step").first).to_contain_text("9776.py")


def test_a_teammate_known_only_by_its_messages_has_a_lane_with_them(show, tmp_path):
    lead = session(tmp_path)
    lead.teammate("reviewer")
    lead.hear("reviewer", "The parser drops the last line.")
    lead.hear("reviewer", type="idle_notification")
    page = show(pisama_cc, "analyze", lead.save())
    page.locator(".lane", has_text="reviewer").locator(".mark[title*='parser']").first.click()
    expect(page.locator(CURRENT_STEP)).to_contain_text("The parser drops the last line.")


def test_proof_in_another_session_leads_there(show, tmp_path):
    first = session(tmp_path)
    other = Log(first.path.with_name("other.jsonl"), first.family)
    other.user("Pull the latest main.")
    first.edit("cart.py", "total", "total - discount")
    other.bash("git stash && git pull", "Saved working directory")
    first.edit("cart.py", "discount", "max(0, discount)", "File has been modified since read")
    page = show(pisama_cc, "analyze", first.save().parent, "--workers", 1)
    titles(page).first.click()
    page.locator(".proof li", has_text="lead.jsonl").get_by_role("link").first.click()
    expect(page.locator("h1")).to_contain_text("Get the release ready.")
    expect(page.locator(CURRENT_STEP)).to_contain_text("cart.py")


def test_steps_that_are_left_out_name_a_command_that_shows_them(show, tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "ROOM", 0)
    for day in (1, 2):
        (log := started(tmp_path / "my logs", day)).bash("make", f"the output of day {day}")
        log.save()
    page = show(pisama_cc, "analyze", log.path.parent, "--workers", 1)
    titles(page).first.click()
    page.locator(".mark.call").click()
    expect(page.locator(CURRENT_STEP)).to_contain_text("left out")
    command = page.locator(f"{CURRENT_STEP} code").text_content()
    done = subprocess.run(["sh", "-c", f"{SCRIPTS}/{command}"], capture_output=True, text=True)
    assert "the output of day 2" in done.stdout


def langgraph_run(folder):
    from support.langgraphs import dumped, export

    (path := folder / "graph.json").write_text(
        json.dumps(dumped(export("node_raises", "recording")))
    )
    return path


@pytest.mark.parametrize(
    ("log", "nodes", "failing"),
    [
        ("n8n-execution.json", {"Start", "Orders", "Loop", "Save"}, "Save"),
        ("dify-run.sse", {"Start"}, "Fetch order"),
        (None, {"a"}, "a"),
    ],
    ids=["n8n", "dify", "langgraph"],
)
def test_a_workflow_shows_its_nodes_and_names_the_failing_one(show, tmp_path, log, nodes, failing):
    page = show(pisama, "analyze", ROOT / "examples" / log if log else langgraph_run(tmp_path))
    assert nodes <= set(page.locator(".lane-name").all_text_contents())
    expect(page.locator("header .note")).to_have_text(f"Failing node: {failing}")
    expect(page.locator(".lane:has(.pin) .lane-name").first).to_have_text(failing)
    assert all(len(text) > 10 for text in page.locator(".proof pre").all_text_contents())


HOSTILE = (
    "</script><!--<script>alert(1)</script>\"'></title></noscript></pre>"
    "<img src=//x.test/a onerror=alert(2)>[a](javascript:alert(3))#/?%"
)


@each_width
def test_hostile_text_stays_text(show, tmp_path, viewport):
    turned = "\u202e\u2066\x1b\ud800"
    trace = looping(HOSTILE + turned, HOSTILE + turned)
    trace.spans += [user(HOSTILE), says(HOSTILE), call(HOSTILE, "W" * 3000, agent=HOSTILE + turned)]
    trace.spans += [call("Read", file_path=HOSTILE + turned, agent="__proto__")]
    trace.trace_id, trace.metadata.title = HOSTILE, turned + HOSTILE
    trace.agents = [Agent("main"), Agent(HOSTILE + turned, parent_id="main", brief=HOSTILE + "!")]
    save(tmp_path / "runs" / "<!--<script>.json", trace)
    save(tmp_path / "runs" / "other.json", healthy())
    page = show(pisama, "check", tmp_path / "runs", "--workers", 1, viewport=viewport)
    expect(titles(page).first).to_contain_text(r"\u202e\u2066\x1b\ud800</script><!--<script>")
    titles(page).first.click()
    expect(page.locator("h1")).to_contain_text(HOSTILE[:60])
    expect(page.locator(".proof")).to_contain_text(HOSTILE)
    expect(page.locator(".step.reply")).to_contain_text(HOSTILE)
    assert fits(page)
    page.locator(".lane-name", has_text="script").click()
    expect(page.locator(".step.brief")).to_contain_text(HOSTILE)
    assert fits(page)
    assert page.locator("img, main script, a:not([href^='#/'])").count() == 0
    assert not set(turned) & set(Page(tmp_path / "report.html").text)


def test_without_scripts_it_says_so_and_shows_the_summary(show, history):
    text = show(*history, java_script_enabled=False).inner_text("body")
    for words in ("Scripts are off", "3 of 7 sessions had issues", "Lessons of shop", "target3"):
        assert words in text
