"""The engine behind every host: its moments, and its journal in memory and in a file."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import Issue, Level, Moment, SpanStatus, analyze, cite, detector
from pisama.guard import Guard, GuardConfig, GuardEvent, Journal, open_journal
from support.hook_events import Host
from support.spans import call, run, says

UNHURRIED = {"detection_timeout_ms": 60_000, "log_detections": False}


def cycle(length, laps, agent="main"):
    return [
        call("Read", "x", agent=agent, file_path=f"{n % length}.py") for n in range(length * laps)
    ]


def events(span):
    """The two events of a call, with spans of their own as a host would make them."""
    asked = replace(span, status=SpanStatus.IN_PROGRESS, output_data=None, error_message=None)
    return GuardEvent(Moment.BEFORE_CALL, [asked]), GuardEvent(Moment.AFTER_CALL, [replace(span)])


def in_memory(spans, *detectors):
    guard, journal = Guard(GuardConfig(**UNHURRIED), detectors), Journal()
    return [guard.decide(event, journal) for span in spans for event in events(span)]


def in_a_file(spans, path):
    guard, decisions = Guard(GuardConfig(**UNHURRIED)), []
    for event in (event for span in spans for event in events(span)):
        with open_journal(path) as journal:
            decisions.append(guard.decide(event, journal))
    return decisions


def told(decisions):
    return [(decision.verdict, decision.message, decision.fault) for decision in decisions]


@pytest.mark.parametrize("length", [12, 50])
def test_a_long_cycle_is_refused_live_and_found_afterwards(length):
    spans = cycle(length, 5)
    assert Host().denied(spans)[0] == 4 * length + 1
    (issue,) = analyze(run(*spans), ["loop"]).critical_issues
    assert issue.details["cycle_length"] == length


def test_a_longer_cycle_is_left_alone_at_both_moments():
    assert Host().denied(cycle(51, 6)) == []
    assert analyze(run(*cycle(51, 6)), ["loop"]).issues == []


def test_a_file_holds_the_longest_cycle_beside_a_busy_sub_agent(tmp_path):
    guard, path = Guard(GuardConfig(**UNHURRIED)), tmp_path / "journal"
    *laps, fifth = cycle(50, 5)[:201]
    with open_journal(path) as journal:
        for span in [*laps, *cycle(2000, 1, "child")]:
            for event in events(span):
                guard.decide(event, journal)
    with open_journal(path) as journal:
        assert len(journal.steps) < 1500
        assert guard.decide(events(fifth)[0], journal).verdict == "refuse"


LONG = "a line of output\n" * 600
MOVES = [
    lambda: call("Read", "x", file_path="a.py"),
    lambda: call("Read", "x", agent="child", file_path="a.py"),
    lambda: call("Read", "File unchanged since last read.", file_path="a.py"),
    lambda: call("Bash", f"{LONG}1 failed{LONG}", "error", command="pytest"),
    lambda: call("Bash", f"{LONG}2 failed{LONG}", "error", command="pytest"),
    lambda: call("Bash", "10.0.0.1", command="dig +short db"),
    lambda: call("Bash", "10.0.0.2", command="dig +short db"),
    lambda: call("Bash", "no \ud800", "error", command="make"),
    lambda: call("Bash", "", command="sleep 1"),
    lambda: call("Bash", "Refused.", "blocked", command="rm -rf ~"),
    lambda: call("AskUserQuestion", "Yes."),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(
    st.lists(st.tuples(st.lists(st.sampled_from(MOVES), max_size=2), st.integers(1, 6)), max_size=3)
)
def test_both_journals_give_the_same_verdicts(tmp_path_factory, stretches):
    spans = [move() for moves, laps in stretches for move in moves * laps]
    stored = in_a_file(spans, tmp_path_factory.mktemp("guard") / "journal")
    assert [(each.verdict, each.fault) for each in stored] == [
        (each.verdict, None) for each in in_memory(spans)
    ]


ONE_EVENT = """
import sys
from pisama import Moment, Span, SpanKind, SpanStatus
from pisama.guard import Guard, GuardConfig, GuardEvent, open_journal
guard = Guard(GuardConfig(detection_timeout_ms=60_000), load_on_use=True)
span = Span(name="Read", kind=SpanKind.TOOL, input_data={"file_path": sys.argv[2]})
with open_journal(sys.argv[1]) as journal:
    print(guard.decide(GuardEvent(Moment.BEFORE_CALL, [span]), journal).verdict)
"""


def start(path, file, seed="0"):
    command = [sys.executable, "-c", ONE_EVENT, path, file]
    env = os.environ | {"PYTHONHASHSEED": seed}
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)


def test_each_event_may_be_a_new_process(tmp_path):
    said = [start(tmp_path / "journal", "a.py", seed).communicate()[0] for seed in "12345"]
    assert [each.split()[0] for each in said] == ["allow", "allow", "allow", "advise", "refuse"]


LIGHT_HELPERS = {"calls", "first_tests", "signs"}


def test_processes_at_once_lose_no_event(tmp_path):
    for process in [start(tmp_path / "journal", f"{n}.py") for n in range(8)]:
        process.communicate()
    with open_journal(tmp_path / "journal") as journal:
        assert sorted(span.path for span in journal.trace.spans) == [f"{n}.py" for n in range(8)]


def test_the_file_is_private_and_holds_no_secret(tmp_path):
    secret = "ghp_" + "a1B2" * 9
    spans = [call("Bash", f"bad {secret}", "error", command=f"login {secret}") for _ in range(5)]
    decisions = in_a_file(spans, path := tmp_path / "new" / "journal")
    assert decisions[-2].verdict == "refuse"
    assert secret.encode() not in path.read_bytes()
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_the_file_takes_whatever_a_hosts_json_can_hold(tmp_path):
    odd = {"command": "make \ud800", "ratio": float("nan"), "size": 10**30}
    spans = [call("Bash", "no \ud800", "error", **odd) for _ in range(6)]
    assert told(in_a_file(spans, tmp_path / "journal")) == told(in_memory(spans))


def test_another_file_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "notes").write_text("not a journal")
    with pytest.raises(ValueError, match="notes: cannot be used as a journal"), open_journal(path):
        pass
    assert path.read_text() == "not a journal"


def test_a_crash_leaves_the_file_as_it_was(tmp_path):
    in_a_file(cycle(2, 1), path := tmp_path / "journal")
    with pytest.raises(KeyError), open_journal(path) as journal:
        Guard().decide(events(call("Read", file_path="c.py"))[0], journal)
        raise KeyError
    with open_journal(path) as journal:
        assert [span.path for span in journal.trace.spans] == ["0.py", "1.py"]


def test_the_journal_is_bounded_in_steps_and_in_size():
    guard, journal = Guard(GuardConfig(**UNHURRIED)), Journal()
    large = [call("Read", "x" * 100_000, file_path=f"large{n}") for n in range(200)]
    for span in [*cycle(3000, 1), *large]:
        for event in events(span):
            guard.decide(event, journal)
        assert len(journal.steps) < 1000
    assert sum(len(span.output_text) for span in journal.trace.spans) < 7_000_000


@detector(fix="Run uv lock.", moments=["before_call", "stored"])
def lock_file(trace):
    for span in trace.calls:
        if span.path.endswith(".lock"):
            evidence = [cite(span, "the edit")]
            yield Issue("lock_file", "A lock file is edited", Level.FAILURE, 1.0, evidence)


def test_a_rule_over_a_whole_trace_speaks_live_of_the_current_call_alone():
    spans = [call("Edit", "ok", file_path=path) for path in ("uv.lock", "app.py")]
    decisions = in_memory(spans, lock_file)
    assert [each.verdict for each in decisions] == ["refuse", "allow", "allow", "allow"]
    assert decisions[0].message.startswith("Pisama: A lock file is edited. Run uv lock.")


def test_a_rule_without_a_live_moment_is_no_part_of_a_guard():
    with pytest.raises(ValueError, match="'lock_file' cannot run before a call"):
        Guard(detectors=[replace(lock_file, moments=(Moment.STORED,))])


@detector(fix="Run the tests.", moments=["end_of_turn"])
def untested(trace):
    if not any(span.command == "pytest" for span in trace.calls):
        evidence = [cite(trace.spans[-1], "the reply")]
        yield Issue("untested", "No test ran", Level.FAILURE, 1.0, evidence)


def test_the_end_of_a_turn_sees_the_calls_so_far():
    guard, journal = Guard(GuardConfig(**UNHURRIED), [untested]), Journal()

    def end_turn():
        return guard.decide(GuardEvent(Moment.END_OF_TURN, [says("Done.")]), journal)

    assert told([end_turn()]) == [("send_back", "Pisama: No test ran. Run the tests.", None)]
    for event in events(call("Bash", "1 passed", command="pytest")):
        guard.decide(event, journal)
    assert end_turn().verdict == "allow"
