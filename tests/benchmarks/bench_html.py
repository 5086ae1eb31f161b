"""The size of the HTML report and its speed in Chromium, for whole histories and ten times more."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from copies import renamed, unpacked
from playwright.sync_api import sync_playwright

from support.pages import Page

COPIES = 10
QUERIES = ["r", "release", "fix the tests", "guardrail", "no such words"]
TIME_A_SEARCH = """query => {
    const start = performance.now();
    search.value = query;
    search.dispatchEvent(new Event("input"));
    return new Promise(done => setTimeout(() => {
        document.body.offsetHeight;  // Lays the page out.
        done(performance.now() - start);
    }));
}"""


def run(data, published):
    logs = sorted((data / "claude-code-wild" / "projects").glob("*/*.jsonl*"))
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, COPIES):
            report(write_page(Path(folder), logs, copies))


def write_page(folder, logs, copies):
    for number in range(copies):
        for log in logs:
            name = log.name.removesuffix(".gz")
            copy = folder / "projects" / f"{log.parent.name}-{number}" / f"{number}{name[1:]}"
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(renamed(unpacked(log), number))
    page = folder / "report.html"
    command = [Path(sys.executable).with_name("pisama-cc"), "analyze", folder / "projects"]
    options = ["--html", page, "--no-cache", "--fail-on", "never"]
    subprocess.run([*command, *options], check=True, capture_output=True)
    return page


def report(path):
    page = Page(path)
    steps = kept = 0
    for row in page.rows:
        own = page.transcript(row)["steps"]
        steps, kept = steps + len(own), kept + sum("parts" in step for step in own)
    print(f"{len(page.rows):,} sessions: {path.stat().st_size / 1e6:.1f} MB")
    print(f"  steps with their text: {kept:,} of {steps:,}")
    in_a_browser(path, max(page.rows, key=lambda row: row["calls"]))


def in_a_browser(path, longest):
    """The CPU time is that of the page's own thread, which a busy machine changes little."""
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        meter = tab.context.new_cdp_session(tab)
        meter.send("Performance.enable")

        def cpu_seconds():
            metrics = meter.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "ThreadTime")

        def visit(what, fragment, selector):
            started, used = time.perf_counter(), cpu_seconds() if fragment else 0
            tab.goto(path.as_uri() + fragment)
            tab.wait_for_selector(selector)
            took = time.perf_counter() - started
            print(f"  {what}: {took:.2f} s ({cpu_seconds() - used:.2f} s of CPU)")

        visit("usable", "", ".tiles")
        used = cpu_seconds()
        times = [tab.evaluate(TIME_A_SEARCH, query) for query in QUERIES]
        each = (cpu_seconds() - used) * 1000 / len(QUERIES)
        median = statistics.median(times)
        print(f"  a search: {median:.0f} ms, at most {max(times):.0f} ms ({each:.0f} ms of CPU)")
        visit(f"a session of {longest['calls']:,} calls", f"#/session/{longest['id']}", ".step")
