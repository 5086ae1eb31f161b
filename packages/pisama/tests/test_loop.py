"""`loop` and `tool_failure_cascade`, live and after the fact."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import analyze
from support.hook_events import Host, decision
from support.live import Session
from support.spans import call, run, user

LIVE = ["loop", "tool_failure_cascade"]


def read(path="a.py", text="print(1)", **more):
    return call("Read", text, file_path=path, **more)


def bash(command, output="", status="ok", **more):
    return call("Bash", output, status, command=command, **more)


def fail(number):
    return bash(f"cat {number}.ini", f"cat: {number}.ini: No such file", "error")


def edit(number):
    return call("Edit", "updated", file_path="a.py", old_string=f"v{number}", new_string="w")


def failing_test(output="1 failed"):
    return bash("pytest", output, "error")


def each(count, *makers):
    return [make(number) for number in range(count) for make in makers]


STUCK = {
    "one file": (each(5, lambda n: read()), [5]),
    "a cycle of two": (each(5, lambda n: read(), lambda n: bash("ls", "a.py")), [9]),
    "a cycle of three": (
        each(5, lambda n: read(), lambda n: read("b.py"), lambda n: failing_test()),
        [13],
    ),
    "volatile output": (
        each(5, lambda n: bash("make", f"12:00:0{n} line {n}: bad rule, pid 4{n} in 0.{n}s")),
        [5],
    ),
    "a changing description": (each(5, lambda n: bash("ls", "a", description=f"Try {n}")), [5]),
    "a changing comment": (each(5, lambda n: bash(f"# try {n}\nls  src", "a")), [5]),
    "a long result that speaks of waiting": (
        each(5, lambda n: bash("cat notes", "The rate limit is pending. " * 20)),
        [5],
    ),
    "a click that fails": (each(5, lambda n: call("click", "No such button", "error", id=1)), [5]),
    "one edit that grows the file": (
        each(5, lambda n: call("Edit", "x\n" * n, file_path="a", old_string="x", new_string="xx")),
        [5],
    ),
    "a read that is answered from memory": (
        [read(), *each(4, lambda n: read(text="File unchanged since last read."))],
        [5],
    ),
}
HEALTHY = {
    "different files": each(12, lambda n: read(f"{n}.py")),
    "paging": each(12, lambda n: read(offset=n * 100)),
    "a rerun after each edit": each(8, edit, lambda n: failing_test()),
    "a growing count": each(8, lambda n: bash("wc -l log", f"{n * 10} log")),
    "a sleep in the command": each(8, lambda n: bash("sleep 5; cat status", "busy")),
    "a sleep between checks": each(8, lambda n: bash("cat s", "busy"), lambda n: bash("sleep 5")),
    "a job that is pending": each(8, lambda n: call("mcp__ci__get", "status: queued", job=7)),
    "a long report on a running job": each(
        8, lambda n: call("mcp__ci__get", '{"state": "running", "log": "' + "step " * 200, job=7)
    ),
    "thinking aloud": each(8, lambda n: call("mcp__notes__think", "ok", thought=f"{n}", more=True)),
    "a tool named for polling": each(8, lambda n: call("get_job_status", "42%", job=7)),
    "a tool that is asked to wait": each(8, lambda n: call("computer", "ok", action="wait")),
    "a background job's output file": each(8, lambda n: read("/tmp/tasks/b1.output", "step 1")),
    "empty keys to a terminal": each(8, lambda n: call("terminal", "$", keys="")),
    "a followed log": each(8, lambda n: bash("timeout 9 tail -f log", "listening")),
    "a server that is not up yet": each(
        8, lambda n: bash(f"sleep 2; curl localhost/{n}", "Connection refused", "error")
    ),
    "failures split by a prompt": [*each(2, fail), user("Go on."), fail(3), fail(4)],
    "a waiting tool": each(8, lambda n: call("TaskOutput", "none", task_id="b1")),
    "empty input to a shell": each(8, lambda n: call("execute_bash", "", command="")),
    "a rate limit": each(8, lambda n: call("WebFetch", "429 Too Many Requests", "error", url="u")),
    "scrolling": each(8, lambda n: call("mcp__browser__scroll", "done", direction="down")),
    "keys for a terminal": each(8, lambda n: bash("tmux send-keys -t app Down")),
    "screenshots": each(8, lambda n: bash("./shot.sh"), lambda n: read("shot.png", "[image]")),
    "programs that are not there": each(
        6, lambda n: bash(f"which tool{n}", "Exit code 1", "error", exit_code=1)
    ),
    "a new prompt each time": each(8, lambda n: user("Again, please."), lambda n: read()),
    "two agents": each(2, lambda n: read(), lambda n: read(agent="child")),
    "sampled sub-agents": each(6, lambda n: call("Agent", "ok", prompt="p", description=f"#{n}")),
    "refusals": each(8, lambda n: bash("git push", "The user said no.", "blocked")),
    "cancelled siblings": [fail(0), *each(6, lambda n: bash(f"ls {n}", "", "cancelled"))],
    "failures between successes": each(8, fail, lambda n: read(f"{n}.py")),
}


@pytest.mark.parametrize("name", STUCK)
def test_a_loop_is_advised_on_and_then_denied_at_its_fifth_lap(name):
    spans, expected = STUCK[name]
    host = Host()
    replies = [host.play(span) for span in spans[: expected[0]]]
    assert Host().denied(spans)[:1] == expected
    assert any(decision(after) == "advise" for _, after in replies)
    (issue,) = analyze(run(*spans), ["repetition"]).issues
    assert (issue.type, issue.severity >= 60) == ("loop", True)


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_run_is_quiet(name):
    host = Host()
    assert not any(any(host.play(span)) for span in HEALTHY[name])
    assert not analyze(run(*HEALTHY[name]), LIVE).issues


def test_volatile_fields_of_a_result_are_no_progress():
    spans = each(5, lambda n: call("mcp__db__query", sql="select 1"))
    for number, span in enumerate(spans):
        span.output_data = {"rows": "none", "durationMs": 100 + number}
    assert Host().denied(spans) == [5]


def test_a_denial_lasts_until_something_new_happens():
    assert Host().denied([*each(6, lambda n: read()), edit(1), read()]) == [5, 6]


def test_a_file_that_someone_else_changed_may_be_read_again(tmp_path):
    (path := tmp_path / "notes").write_text("old")
    host = Host()
    assert host.denied(each(5, lambda n: read(str(path), "old"))) == [5]
    path.write_text("newer")
    assert host.denied([read(str(path), "newer")]) == []


def announce(host, name, number, **arguments):
    event = {"hook_event_name": "PreToolUse", "tool_name": name, "tool_input": arguments}
    return decision(host.send({**event, "tool_use_id": f"call-{number}"}))


@pytest.mark.parametrize(("tool", "last"), [("Read", "deny"), ("Agent", "quiet")])
def test_equal_calls_without_results_count_unless_they_start_sub_agents(tool, last):
    host = Host()
    assert [announce(host, tool, number, file_path="a.py") for number in range(5)][-1] == last


def test_a_repeat_may_run_while_a_new_call_has_no_result_yet():
    host = Host()
    host.denied(each(4, lambda n: failing_test()))
    announce(host, "Edit", 1, file_path="a.py")
    assert announce(host, "Bash", 2, command="pytest") == "quiet"


def test_a_long_loop_is_one_issue_that_cites_its_ends():
    (issue,) = analyze(run(*each(40, lambda n: read())), ["loop"]).issues
    assert issue.summary == "`Read: a.py` gave the same result 40 times with no progress"
    assert [item["step"] for item in issue.evidence[:2]] == [1, 40]


def test_a_loop_that_ends_in_a_new_result_has_recovered():
    spans = [*each(5, lambda n: failing_test()), edit(1), bash("pytest", "1 passed")]
    (issue,) = analyze(run(*spans), ["loop"]).issues
    assert (issue.outcome, issue.severity) == ("recovered", 59)


@pytest.mark.parametrize("in_a_file", [False, True])
def test_the_user_may_ask_for_up_to_twenty_reruns(tmp_path, in_a_file):
    prompt, reruns = "Is this test flaky?", each(21, lambda n: bash("pytest", "1 passed"))
    session = Session(tmp_path / "journal" if in_a_file else None)
    session.prompt(prompt)
    verdicts = [session.call("Bash", "1 passed", command="pytest").verdict for _ in reruns]
    assert verdicts == ["allow"] * 20 + ["refuse"]
    assert not analyze(run(user(prompt), *reruns[:20]), LIVE).issues


def test_a_cascade_is_advised_on_early_and_denies_only_a_retry():
    host = Host()
    advice = [decision(host.play(span)[1]) for span in each(5, fail)]
    assert advice == ["quiet", "quiet", "advise", "advise", "advise"]
    assert host.denied([fail(0), fail(9), read(), fail(0)]) == [1]


def test_a_failed_command_that_wrote_a_file_earns_a_retry():
    fix = bash("echo x > 0.ini && false", "", "error")
    assert Host().denied([*each(5, fail), fix, fail(0)]) == []


@pytest.mark.parametrize(
    ("spans", "found"),
    [
        (each(3, fail), [(45, "open")]),
        (each(6, fail), [(63, "open")]),
        ([*each(3, fail), read()], []),
        ([*each(6, fail), read()], []),
        ([*each(10, fail), read()], [(59, "recovered")]),
    ],
)
def test_a_stored_cascade_is_judged_by_its_length_and_its_end(spans, found):
    assert [(i.severity, i.outcome) for i in analyze(run(*spans), LIVE).issues] == found


def test_without_calls_both_abstain():
    result = analyze(run(user("Hello")), LIVE)
    assert {each["assessment"] for each in result.detector_assessments} == {"abstained"}


MOVES = [read, lambda: read("b.py"), lambda: edit(1), failing_test, lambda: user("Go on.")]
MOVES += [lambda: fail(1), lambda: fail(2), lambda: bash("sleep 1"), lambda: read(text="new")]


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.tuples(st.lists(st.sampled_from(MOVES), max_size=3), st.integers(1, 6))))
def test_live_and_after_the_fact_agree(stretches):
    spans = [move() for moves, laps in stretches[:5] for move in moves * laps]
    host = Host()
    said = [reply for span in spans for reply in host.play(span, obey=False) if reply]
    result = analyze(run(*spans), LIVE)
    found = result.issues + result.advice
    assert bool(said) == bool(found)
    for issue in found:
        assert any(issue.summary in reply["systemMessage"] for reply in said)
    if any(decision(reply) == "deny" for reply in said):
        assert max(issue.severity for issue in found) >= 59


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(st.sampled_from("abc"), max_size=40))
def test_no_loop_is_denied_before_the_fifth_identical_call(paths):
    for position in Host().denied([read(path) for path in paths]):
        assert paths[:position].count(paths[position - 1]) >= 5
