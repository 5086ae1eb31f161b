import json
import os
import signal
import subprocess
from functools import partial
from xml.etree import ElementTree

import psutil
import pytest

from support.commands import ROOT, SCRIPTS, healthy, looping, pisama, results, save
from support.pages import Page

MARKUP = "\x1b[2J\x07\u202e[bold]</pre><script>alert(1)</script>]]>\x00"
SECRET = "sk-ant-api03-Abcdefghijklmnopqrstuvwx1234"


@pytest.fixture
def runs(tmp_path):
    folder = tmp_path / "runs"
    save(folder / "a-healthy.json", healthy())
    save(folder / "deep" / "looping.json", looping())
    (folder / "notes.txt").write_text("hello")
    (folder / "package.json").write_text('{"name": "site", "version": "1.0.0"}')
    return folder


def test_check_reports_each_run_and_skips_other_files(runs):
    done = pisama("check", runs, "--json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["schema_version"]) == (1, 3)
    assert [(r["trace_id"], r["status"], r["failed"], r["error"]) for r in report["results"]] == [
        ("healthy", "clean", False, None),
        ("looping", "issues", True, None),
    ]
    assert report["results"][1]["stats"]["tool_calls"] == 8
    assert report["summary"]["files_skipped"] == 2
    assert report["summary"]["by_detector"] == {"loop": {"issues": 1, "runs": 1}}


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--fail-on", "never"], 0),
        (["--fail-on", "ERROR"], 1),
        (["--fail-on", "100"], 0),
        (["--fail-on", "sometimes"], 2),
        (["--exclude-detectors", "loop"], 0),
        (["--detectors", "destructive_command"], 0),
        (["--detectors", "lop"], 2),
        (["--detectors", "loop", "--exclude-detectors", "loop"], 2),
    ],
)
def test_exit_codes(runs, flags, code):
    assert pisama("check", runs, *flags).exit_code == code


def test_a_folder_search_finds_every_kind_of_example():
    formats = {each["format"] for each in results(pisama("check", ROOT / "examples", "--json"))}
    assert formats == {"atif", "dify", "n8n", "openclaw"}


def test_nothing_to_analyse_exits_2(tmp_path):
    for path, message in ((tmp_path, "nothing to analyse"), (tmp_path / "x", "no such file")):
        done = pisama("check", path)
        assert (done.exit_code, message in done.stderr) == (2, True)


def test_a_named_file_that_is_no_trace_is_an_error(runs):
    done = pisama("check", runs / "package.json", runs / "a-healthy.json", "--json")
    bad, good = results(done)
    assert (done.exit_code, bad["status"], good["status"]) == (1, "parse_error", "clean")
    assert "not a trace; expected" in bad["error"]["message"]


def test_a_broken_file_costs_its_own_result_only(runs):
    (runs / "broken.json").write_text('{"spans": [')
    statuses = [result["status"] for result in results(pisama("check", runs, "--json"))]
    assert statuses == ["clean", "parse_error", "issues"]


def test_terminal_report_leads_with_the_verdict_and_fits_80_columns(runs, monkeypatch):
    monkeypatch.chdir(runs)
    lines = pisama("analyze", "deep/looping.json").stdout.splitlines()
    assert lines[0].startswith("✗ 1 failure")
    assert "    looping.json step 1  the first of these calls" in lines
    assert any(line.startswith("  Fix: ") for line in lines)
    assert max(map(len, lines)) <= 80


def test_quiet_and_min_severity_hide_issues_but_keep_the_exit_code(runs):
    for flags in (["--quiet"], ["--min-severity", "100"]):
        done = pisama("check", runs, *flags)
        assert (done.exit_code, "Fix:" in done.stdout) == (1, False)
        assert "2 runs: 1 with issues, 1 clean" in done.stdout


def test_analyze_json_also_has_the_fields_of_one_analysis(runs):
    report = json.loads(pisama("analyze", runs / "deep" / "looping.json", "--json").stdout)
    assert (report["trace_id"], report["issues"][0]["type"]) == ("looping", "loop")


def test_an_accepted_issue_is_silenced_by_its_id(runs, monkeypatch):
    issue_id = results(pisama("check", runs, "--json"))[1]["issues"][0]["id"]
    assert pisama("check", runs, "--ignore", issue_id).exit_code == 0
    monkeypatch.chdir(runs)
    (runs / ".pisama-ignore").write_text(f"\ufeff{issue_id.upper()}  # known\r\n")
    done = pisama("check", ".", "--json")
    assert (done.exit_code, results(done)[1]["silenced"][0]["id"]) == (0, issue_id)


def test_junit_has_a_case_for_each_run(runs, tmp_path):
    (runs / "broken.json").write_text("{")
    done = pisama("check", runs, "--json", "--junit", tmp_path / "out.xml")
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert suite.find("testcase/failure").get("type") == "loop"
    assert len(results(done)) == 3


def test_markup_and_control_codes_stay_text_and_secrets_are_masked(tmp_path):
    path = save(tmp_path / "run.json", looping(f"{MARKUP} {SECRET}", f"{MARKUP} {SECRET}"))
    done = pisama("check", path, "--junit", tmp_path / "out.xml", "--html", tmp_path / "out.html")
    junit = "".join(ElementTree.parse(tmp_path / "out.xml").getroot().itertext())
    html = Page(tmp_path / "out.html").text
    for text in (done.stdout, junit, html):
        assert r"\x1b[2J\x07\u202e[bold]" in text
        assert not {"\x1b", "\x07", "\u202e", "\x00"} & set(text)
    assert "<script>alert" not in (tmp_path / "out.html").read_text()
    assert "api03" not in done.stdout + junit + html + pisama("check", path, "--json").stdout


WRITERS = ["check --html", "check --junit", "convert -o", "scrub -o"]


@pytest.mark.parametrize("words", WRITERS)
@pytest.mark.parametrize("name", ["run.json", "result.json", "agent-1.jsonl", "other.txt", "a.log"])
def test_no_output_replaces_a_log(tmp_path, words, name):
    source = save(tmp_path / "run.json", looping())
    log = save(tmp_path / name, healthy())
    (link := tmp_path / "link.html").symlink_to(log)
    command, flag = words.split()
    for target in (log, link):
        done = pisama(command, source, flag, target)
        assert (done.exit_code, "never overwritten" in done.stderr) == (2, True)
    assert json.loads(log.read_text())["trace_id"] == "healthy"


def test_no_report_replaces_a_file_of_the_folder_that_is_checked(runs):
    assert pisama("check", runs, "--html", runs / "notes.txt").exit_code == 2
    assert (runs / "notes.txt").read_text() == "hello"


@pytest.mark.parametrize("words", WRITERS)
def test_our_own_output_is_replaced_and_keeps_its_mode(tmp_path, words):
    (command, flag), out = words.split(), tmp_path / "out.json"
    pisama(command, save(tmp_path / "a.json", looping("first.py")), flag, out)
    out.chmod(0o600)
    pisama(command, save(tmp_path / "b.json", looping("second.py")), flag, out)
    assert ("second.py" in out.read_text(), out.stat().st_mode & 0o777) == (True, 0o600)


def test_our_output_is_a_log_once_someone_else_has_written_to_it(tmp_path):
    source, out = save(tmp_path / "run.json", looping()), tmp_path / "out.json"
    pisama("convert", source, "-o", out)
    assert pisama("convert", source, "-o", save(out, healthy())).exit_code == 2


def test_a_failed_run_leaves_the_old_report_whole(tmp_path):
    (tmp_path / "empty").mkdir()
    (report := tmp_path / "out.html").write_text("old")
    assert pisama("check", tmp_path / "empty", "--html", report).exit_code == 2
    assert (report.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)


def test_explain_and_detectors():
    assert "Leaves alone:" in pisama("explain", "loop").stdout
    assert pisama("explain", "nothing").exit_code == 2
    assert "destructive_command" in pisama("detectors").stdout


@pytest.fixture
def long_check(tmp_path):
    """A check that is under way, as it has filled the pipe."""
    for number in range(300):
        save(tmp_path / f"{number}.json", looping())
    command = [SCRIPTS / "pisama", "check", tmp_path, "--workers=2", "--html", tmp_path / "o.html"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell starts background jobs with Ctrl-C ignored, and their children inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, **pipes, start_new_session=True, preexec_fn=heed) as process:
        process.stdout.readline()
        yield process
    assert not list(tmp_path.glob("*.part"))


def test_ctrl_c_ends_cleanly(long_check, tmp_path):
    os.killpg(long_check.pid, signal.SIGINT)
    assert (long_check.communicate(timeout=60)[1].strip(), long_check.returncode) == (b"", 130)
    assert not list(tmp_path.glob("*html*"))


def test_sigterm_leaves_no_worker_and_no_file(long_check, tmp_path):
    workers = psutil.Process(long_check.pid).children()
    long_check.terminate()
    assert (long_check.communicate(timeout=60)[1], long_check.returncode) == (b"", 143)
    assert len(workers) >= 2
    assert not psutil.wait_procs(workers, timeout=30)[1]
    assert not list(tmp_path.glob("*html*"))


def test_workers_end_with_a_parent_that_is_killed(long_check, tmp_path):
    long_check.kill()
    long_check.communicate(timeout=60)  # Returns once no worker holds the pipes.
    (draft,) = tmp_path.glob("*.part")
    draft.unlink()


@pytest.mark.slow
def test_a_closed_pipe_still_gives_the_report(long_check, tmp_path):
    long_check.stdout.close()
    assert (long_check.stderr.read().split()[:2], long_check.wait(60)) == ([b"HTML", b"report:"], 1)
    assert "300 runs" in (tmp_path / "o.html").read_text()


@pytest.mark.parametrize("flags", ["", "--json", "--html out.html 2>&1"])
@pytest.mark.slow
def test_a_closed_pipe_ends_cleanly(tmp_path, flags):
    for number in range(300):
        save(tmp_path / f"{number}.json", looping())
    line = f"{SCRIPTS}/pisama check . {flags} | head -1"
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True)
    assert (done.stderr, (tmp_path / "out.html").exists()) == (b"", "html" in flags)


@pytest.mark.parametrize(
    "words",
    [
        "check run.json > /dev/full",
        "check run.json --json > /dev/full",
        "check run.json --html /dev/full",
        "check run.json --junit /dev/full",
        "convert run.json > /dev/full",
        "convert run.json -o /dev/full",
        "scrub run.json -o /dev/full",
        "explain loop > /dev/full",
    ],
)
@pytest.mark.slow
def test_a_full_disk_is_a_plain_error(tmp_path, words):
    save(tmp_path / "run.json", looping())
    line = f"{SCRIPTS}/pisama {words}"
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("No space left")) == (2, 1), done.stderr
    assert "Traceback" not in done.stderr


def test_a_trace_can_come_through_a_pipe():
    command = [SCRIPTS / "pisama", "check", "/dev/stdin", "--json"]
    done = subprocess.run(command, input=looping().to_json(), capture_output=True, text=True)
    assert results(done)[0]["issues"][0]["type"] == "loop"
