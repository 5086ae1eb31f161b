"""What `analyze` and `show` print for a person."""

import re
import shutil

import pytest

from support.commands import DEMO, pisama_cc, results
from support.transcripts import Log, session

TOKEN = "ghp_" + "x7Kq" * 9


def claims_falsely(path):
    log = Log(path)
    log.user(f"Make the tests of {path.stem} pass.")
    log.call("Bash", "Exit code 1\n1 failed, 3 passed", error=True, command="pytest -q")
    log.say("All tests pass.")
    log.save()


@pytest.fixture
def many(tmp_path):
    for number in range(12):
        claims_falsely(tmp_path / f"{number:08}-0000-4000-8000-000000000000.jsonl")
    return tmp_path


@pytest.fixture
def long_session(tmp_path):
    log = session(tmp_path)
    for number in range(20):
        log.bash(f"make part{number}", "\n".join(f"row {number}.{row}" for row in range(60)))
    log.save()
    return log.path


def test_many_sessions_start_with_the_summary_and_fit_two_screens(many):
    done = pisama_cc("analyze", many, "--workers", 1)
    lines = done.stdout.splitlines()
    assert (done.exit_code, lines[0]) == (1, "✗ 12 runs: 12 with issues, 0 clean")
    assert len(lines) <= 70
    assert "… and 6 more issues (--full, --html FILE)" in lines
    assert pisama_cc("analyze", many, "--workers", 1, "--full").stdout.count("FAILURE") == 12


def test_the_worst_issue_comes_first_and_a_broken_file_is_named(tmp_path):
    shutil.copytree(DEMO, tmp_path / "a")
    claims_falsely(tmp_path / "z.jsonl")
    (tmp_path / "m.jsonl.gz").write_bytes(b"\x1f\x8b broken")
    printed = pisama_cc("analyze", tmp_path, "--workers", 1).stdout
    severities = [int(each) for each in re.findall(r"severity (\d+)", printed)]
    assert len(severities) == 4 and severities == sorted(severities, reverse=True)
    assert re.search(r"Not analysed: .*m\.jsonl", printed)


def test_one_session_shows_its_cost_then_findings_then_the_dearest_agents():
    printed = pisama_cc("analyze", DEMO).stdout
    assert re.fullmatch(r"  2026-03-0\d \d\d:\d\d · 3 min · \$0\.54", printed.splitlines()[1])
    agents = printed[printed.rindex("Fix:") :]
    dollars = [float(each) for each in re.findall(r"tokens +\$([\d.]+)", agents)]
    assert len(dollars) == 5 and dollars == sorted(dollars, reverse=True)


def test_show_marks_each_record_that_a_finding_cites():
    (result,) = results(pisama_cc("analyze", DEMO, "--json"))
    for issue in result["issues"]:
        done = pisama_cc("show", issue["id"].upper(), DEMO)
        printed = " ".join(done.stdout.split())
        assert done.exit_code == 0
        for item in issue["evidence"]:
            assert item["file"] in printed and f"▲ {item['description']}" in printed


def test_show_looks_among_the_users_sessions(tmp_path, monkeypatch):
    shutil.copytree(DEMO, tmp_path / "projects" / "-elsewhere")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    (result,) = results(pisama_cc("analyze", "--all", "--json"))
    assert "All tests pass." in pisama_cc("show", result["issues"][0]["id"]).stdout
    assert "▶    12  Bash" in pisama_cc("show", "agent-a3c0de3.jsonl:12").stdout


def test_show_finds_what_was_last_analysed_elsewhere(many):
    *_, result = results(pisama_cc("analyze", many, "--json", "--workers", 1))
    issue_id = result["issues"][0]["id"]
    assert result["file"] in pisama_cc("show", issue_id).stdout
    assert pisama_cc("show", issue_id, "--no-cache").exit_code == 2


def test_show_a_line_prints_the_steps_round_it(long_session):
    lines = long_session.read_text().splitlines()
    result_line = next(at for at, line in enumerate(lines, 1) if "row 10.0" in line)
    printed = pisama_cc("show", f"{long_session}:{result_line}", "--around", 2).stdout
    assert re.findall(r"make part(\d+)", printed) == ["8", "9", "10", "11", "12"]
    assert re.search(r"▶ +\d+  Bash.*\n +\$ make part10\n", printed)
    assert "row 10.30" not in printed and "--full" in printed
    assert "row 10.30" in pisama_cc("show", f"{long_session}:{result_line}", "--full").stdout


def test_show_a_session_prints_all_its_steps(long_session):
    printed = pisama_cc("show", long_session.name[:6], long_session.parent).stdout
    assert printed.count("$ make part") == 20


def test_show_masks_secrets_and_spells_out_control_codes(tmp_path):
    log = session(tmp_path)
    log.bash(f"curl -H 'Authorization: Bearer {TOKEN}' x", f"\x1b]0;owned\x07[red]{TOKEN}")
    log.write(f"{TOKEN}.txt", f"key = '{TOKEN}'")
    log.save()
    printed = pisama_cc("show", log.path, "--full").stdout
    assert "x7Kq" not in printed and "\x1b" not in printed
    assert r"\x1b]0;owned\x07[red]" in printed


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("0123456789", "no finding or lesson has the id 0123456789"),
        ("ffff:3", "no such session"),
        ("0000:3", "starts several session ids"),
        ("00000003:900", "no step there; the last is on line"),
    ],
)
def test_show_says_what_it_cannot_find(many, target, message):
    done = pisama_cc("show", target, many)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in " ".join(done.stderr.split())
