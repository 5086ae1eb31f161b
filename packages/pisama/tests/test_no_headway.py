"""Loops of calls that differ: idle commands, dead ends, nearly equal retries, token sleeps."""

from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import Moment, analyze
from pisama.guard import Guard, GuardConfig, GuardEvent, open_journal
from support.hook_events import Host, decision
from support.spans import call, run, says, user

RULES = ["loop", "tool_failure_cascade", "recurring_error"]
LISTING = "".join(f"src/module_{letter}.py\n" for letter in "abcdefghij")
NOT_READ = "File has not been read yet. Read it first before writing to it."


def bash(command, output="", status="ok"):
    return call("Bash", output, status, command=command)


def search(number):
    return call("Grep", "No matches found", pattern=f"name{number}")


def read(number):
    return call("Read", f"text {number}", file_path=f"{number}.py")


def each(count, *makers):
    return [make(number) for number in range(count) for make in makers]


def at_once(*calls):
    reply = says("")
    for span in calls:
        span.parent_id = reply.span_id
    return [reply, *calls]


def shown(*spans, **fields):
    issues = analyze(run(*spans, **fields), RULES).issues
    return [(issue.type, issue.details.get("pattern"), issue.severity) for issue in issues]


def structured(number):
    span = call("Glob", pattern=f"*.{number}")
    span.output_data = {"filenames": [], "durationMs": number, "numFiles": 0, "truncated": False}
    return span


def empty_file(number):
    span = call("Write", file_path=f"package{number}/__init__.py", content="")
    span.output_data = {"type": "create", "content": ""}
    return span


def mixed(number):
    if number % 3:
        return bash(f"find /opt/{number} -name java")
    return bash(f"find /usr/{number}", f"find: /usr/{number}: No such file or directory", "error")


STUCK = {
    "numbered echoes": (each(20, lambda n: bash(f"echo tick{n}", f"tick{n}")), "idle", 15),
    "echoes that speak of waiting": (
        each(20, lambda n: bash("echo waiting", "waiting")),
        "idle",
        15,
    ),
    "several idle commands": (
        each(20, lambda n: bash(f"sleep 0; true && printf {n}", f"{n}")),
        "idle",
        15,
    ),
    "searches that find nothing": (each(20, search), "dead_end", 13),
    "commands that find nothing": (each(20, lambda n: bash(f"ls -R | grep x{n}")), "dead_end", 13),
    "an empty list of files": (each(20, structured), "dead_end", 13),
    "an empty answer of an API": (
        each(20, lambda n: call("search_kb", "[]", q=n)),
        "dead_end",
        13,
    ),
    "a harness's frame round no output": (
        each(20, lambda n: bash(f"grep x{n} a", "<returncode>0</returncode>\n<output>\n</output>")),
        "dead_end",
        13,
    ),
    "one result from different calls": (
        each(20, lambda n: bash(f"ls src | head -{n + 20}", LISTING)),
        "dead_end",
        14,
    ),
    "errors among empty results": (each(20, mixed), "dead_end", 13),
    "one find amid many misses": (
        [*each(8, search), read(1), *each(20, search)[8:]],
        "dead_end",
        14,
    ),
    "an edit and its undoing": (
        each(
            6,
            lambda n: call("Edit", "ok", file_path="a.py", old_string="<", new_string="<="),
            lambda n: bash("pytest", "test_low failed", "error"),
            lambda n: call("Edit", "ok", file_path="a.py", old_string="<=", new_string="<"),
        ),
        "repeat",
        13,
    ),
}
HEALTHY = {
    "a few echoes": each(9, lambda n: bash(f"echo {n}", f"{n}")),
    "echoes that write": each(20, lambda n: bash(f"echo {n} >> notes")),
    "echoes that show a variable": each(20, lambda n: bash(f"echo $V{n}", f"{n}")),
    "echoes before real commands": each(20, lambda n: bash(f"echo {n}; cat {n}.py", f"x{n}")),
    "echoes between real work": each(20, lambda n: bash(f"echo {n}", f"{n}"), read),
    "a few misses": each(9, search),
    "misses between finds": each(20, search, read),
    "misses split by a prompt": [*each(9, search), user("Try others."), *each(18, search)[9:]],
    "silent commands that change things": each(20, lambda n: bash(f"git add {n}.py")),
    "silent tools that change things": each(20, lambda n: call("mcp__crm__tag", "", id=n)),
    "one receipt for different changes": each(20, lambda n: call("mcp__db__put", LISTING, id=n)),
    "images, of which a log keeps no text": each(20, lambda n: call("Read", file_path=f"{n}.png")),
    "records that have no entries": each(20, lambda n: call("get_tickets", "[]", customer=n)),
    "changes that answer with no data": each(20, lambda n: call("mcp__db__drop", "{}", id=n)),
    "empty files that are written": each(20, empty_file),
    "equal counts": each(20, lambda n: bash(f"grep -c import {n}.py", "1")),
    "files with one licence": each(20, lambda n: call("Read", f"{LISTING * 2}{n}", path=f"{n}")),
    "waiting for a line in a log": each(20, lambda n: bash(f"sleep 9; grep done log{n}")),
}


@pytest.mark.parametrize("name", STUCK)
def test_it_is_refused_live_and_is_one_failure_afterwards(name):
    spans, pattern, first_refused = STUCK[name]
    assert Host().denied(spans)[0] == first_refused
    ((kind, found, severity),) = shown(*spans)
    assert (kind, found, severity >= 60) == ("loop", pattern, True)


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_work_is_quiet(name):
    host = Host()
    assert not any(any(host.play(span)) for span in HEALTHY[name])
    assert shown(*HEALTHY[name]) == []


def test_in_a_dead_end_another_sort_of_call_runs_and_ends_the_refusals():
    host = Host()
    assert host.denied([*each(13, search), read(1), search(20)]) == [13]


def test_a_real_command_runs_after_a_row_of_idle_ones():
    echoes = each(15, lambda n: bash(f"echo {n}", f"{n}"))
    assert Host().denied([*echoes, bash("make", "done"), bash("echo 0", "0")]) == [15]


def test_a_higher_limit_on_repeats_allows_longer_stretches():
    assert Host(loop_block_at=10).denied(each(26, search)) == [25, 26]


def test_searches_that_are_asked_for_at_once_are_one_attempt():
    assert shown(*at_once(*each(20, search))) == []
    overlapping, start = each(20, search), datetime(2026, 1, 1, tzinfo=timezone.utc)
    for span in overlapping:
        span.start_time, span.end_time = start, start + timedelta(seconds=1)
    assert shown(*overlapping) == []


@pytest.mark.parametrize(("misses", "found"), [(13, []), (25, [("loop", "dead_end", 59)])])
def test_a_dead_end_that_the_agent_left_is_shown_only_if_it_was_long(misses, found):
    assert shown(*each(misses, search), *each(10, read)) == found


def test_a_short_loop_of_calls_that_work_is_shown_only_if_the_run_ends_in_it():
    repeats = each(3, lambda n: read(0))
    assert shown(*repeats) == [("loop", "repeat", 45)]
    assert shown(*repeats, read(1)) == shown(*repeats, cut_short=True) == []
    assert shown(*each(3, lambda n: bash("make", "no rule", "error")), read(1))[0][0] == "loop"


def test_the_reader_and_the_model_each_get_advice_of_their_own():
    (issue,) = analyze(run(*each(13, search)), RULES).issues
    host = Host()
    told = [host.play(span)[0] for span in each(13, search)][-1]["systemMessage"]
    assert "agent's instructions" in issue.recommendation
    assert "Step back" in told


@pytest.mark.parametrize(
    ("command", "error", "is_refused"),
    [
        ("sleep 0; curl localhost", "Connection refused", True),
        ("sleep 0.1 && make", "no rule", True),
        ("wait; make", "no rule", True),
        ("Start-Sleep -Milliseconds 10; make", "no rule", True),
        ("sleep 1; pytest", "2 failed", True),
        ("sleep 1; curl localhost", "Connection refused", False),
        ("sleep 1m; pytest", "2 failed", False),
        ("sleep $PAUSE; make", "no rule", False),
        ("for i in 1 2 3 4 5; do curl localhost && break; sleep 0.5; done", "refused", False),
    ],
)
def test_only_a_real_pause_makes_a_failing_command_a_poll(command, error, is_refused):
    assert bool(Host().denied(each(6, lambda n: bash(command, error, "error")))) is is_refused


def build(number, error="error: unknown target"):
    return bash(f"./gradlew --console=plain --offline :app:assemble{number}", error, "error")


def test_a_sixth_nearly_equal_try_is_refused_if_the_error_never_changed():
    assert Host().denied([*each(6, build), bash("./gradlew tasks", "assemble")]) == [6]
    assert Host().denied(each(8, lambda n: build(n, f"error: {9 - n} left"))) == []


def test_one_change_to_many_files_is_no_retry():
    change = {"old_string": "timeout = 10 " * 9, "new_string": "timeout = 20 " * 9}
    edits = each(8, lambda n: call("Edit", NOT_READ, "error", file_path=f"{n}.py", **change))
    assert Host().denied(edits) == []
    assert shown(*at_once(*edits)) == []


def test_after_ten_failures_only_another_program_runs():
    failures = each(11, lambda n: bash(f"cat {n}.ini", f"{n}.ini is missing", "error"))
    assert Host().denied([*failures, bash("ls", "a.ini"), bash("cat a.ini", "x")]) == [11]
    assert shown(*failures, read(1)) == [("tool_failure_cascade", None, 59)]


def test_a_short_row_of_failures_that_the_user_ended_is_advice():
    assert shown(*each(3, build), user("Use make."), read(1)) == []


def test_a_row_of_one_error_is_reported_once():
    assert [kind for kind, _, _ in shown(*each(12, build), read(1))] == ["tool_failure_cascade"]


@pytest.mark.parametrize("name", ["numbered echoes", "one result from different calls"])
def test_a_journal_in_a_file_gives_the_same_answer(name, tmp_path):
    spans, _, first_refused = STUCK[name]
    config = GuardConfig(detection_timeout_ms=60_000)
    verdicts = []
    for number, done in enumerate(spans[:first_refused]):
        asked = call("Bash", status="in_progress", command=done.command)
        asked.span_id = done.span_id = f"call-{number}"
        for moment, span in ((Moment.BEFORE_CALL, asked), (Moment.AFTER_CALL, done)):
            with open_journal(tmp_path / "journal") as journal:
                verdicts.append(Guard(config).decide(GuardEvent(moment, [span]), journal).verdict)
    assert verdicts[::2].index("refuse") + 1 == first_refused


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from([search, search, mixed, read, lambda n: bash(f"echo {n}")])))
def test_a_read_that_shows_something_new_is_never_refused(makers):
    host = Host()
    for number, make in enumerate(makers * 3):
        before, _ = host.play(make(number))
        assert make is not read or decision(before) == "quiet"
