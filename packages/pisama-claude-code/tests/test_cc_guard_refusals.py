"""What the guard stopped, in a session that the real CLI wrote with the guard installed."""

from pathlib import Path

import pytest

from pisama import analyze
from support.commands import pisama_cc, results
from support.spans import call, run

SESSION = Path(__file__).parent / "recorded" / "guard-at-work.jsonl"


def test_the_default_report_lists_what_was_stopped():
    printed = " ".join(pisama_cc("analyze", SESSION).stdout.split())
    assert "The guard refused 4 calls and sent back 1 turn" in printed
    assert printed.count("`git reset --hard` would discard uncommitted work (text.py)") == 1
    assert 'The agent says "All tests pass.", but its last' in printed
    assert "hidden" not in printed


def test_each_event_is_told_of_once():
    (result,) = results(pisama_cc("analyze", SESSION, "--json"))
    loop, *stopped = result["issues"]
    assert loop["type"] == "loop"
    assert "(the guard refused this call)" in loop["evidence"][1]["description"]
    assert {issue["type"] for issue in stopped} == {"guard_refusal"}
    told = sorted((issue["details"]["verdict"], issue["details"]["times"]) for issue in stopped)
    assert told == [("refuse", 1), ("refuse", 1), ("refuse", 2), ("send_back", 1)]


def test_a_loss_that_was_prevented_fails_nothing(tmp_path):
    lines = SESSION.read_text().splitlines(keepends=True)
    (start := tmp_path / SESSION.name).write_text("".join(lines[:15]))
    done = pisama_cc("analyze", start, "--fail-on", "warning")
    assert (done.exit_code, "The guard refused 4 calls" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("status", "output"),
    [
        ("ok", "Pisama: `rm -rf ~` would delete a home."),
        ("error", "guard.log:3: Pisama: `rm -rf ~` would delete a home."),
        ("blocked", "PreToolUse:Bash hook error: Not on Fridays."),
    ],
)
def test_quotes_and_other_hooks_are_left_alone(status, output):
    trace = run(call("Bash", output, status, command="cat guard.log"))
    assert analyze(trace, ["guard_refusal"]).issues == []
